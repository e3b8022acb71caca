//! MXNet's symbol JSON.
//!
//! Every variable is an input, since weights and data look alike. A node's first result has the node's name, and the
//! others are `NAME_output1` and so on, as in MXNet.

mod edited;

use std::ops::Range;
use std::sync::Arc;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use rustc_hash::FxHashSet;
use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, Attribute, DType, Dialect, Name, Type};

use self::edited::{Layout, NodeLayout, SymbolFile, later_results_used, name_of};
use super::builder::Builder;
use super::pieces::{Printed, Spanned, Statement, Written};
use super::spans::Stretches;
use super::untyped::attribute_value;
use crate::Context;
use crate::source::{Graphs, no_graphs};

/// By the code in `__dtype__`.
const DTYPES: [DType; 13] = {
    use DType::*;
    [Float, Double, Float16, Uint8, Int32, Int8, Int64, Bool, Int16, Uint16, Uint32, Uint64, Bfloat16]
};

const JSON: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// An object with `nodes` whose `inputs` are lists and whose variables have the op `null`. TVM's graph executor keeps
/// the same layout for compiled functions.
pub(crate) fn recognises(head: &str) -> bool {
    let has = |key: &str, value: &str| {
        let mut rests = head.match_indices(key).map(|(at, _)| head[at + key.len()..].trim_start());
        rests.any(|rest| rest.strip_prefix(':').is_some_and(|rest| rest.trim_start().starts_with(value)))
    };
    head.trim_start_matches('\u{feff}').trim_start().starts_with('{')
        && has("\"nodes\"", "[")
        && has("\"inputs\"", "[")
        && (has("\"op\"", "\"null\"") || head.contains("\"mxnet_version\""))
        && !head.contains("\"tvm_op\"")
}

pub(crate) fn read(text: &str, _: &Context) -> Arc<dyn Graphs> {
    let mut builder = Builder::new(Dialect::MxNet, text);
    match parse_to_ast(text, &CollectOptions::default(), &JSON).map(|parsed| parsed.value) {
        Ok(Some(Value::Object(root))) if is_compiled(&root) => return no_graphs(),
        Ok(Some(Value::Object(root))) => return Arc::new(read_symbol(builder, text, &root)),
        Ok(_) => builder.syntax_error(0..0, "expected an object with the key `nodes`"),
        Err(error) => {
            let range = error.range();
            builder.syntax_error(range.start..range.end, format!("this is not valid JSON: {}", error.kind()));
        }
    }
    Arc::new(vec![builder.finish()])
}

fn is_compiled(root: &Object<'_>) -> bool {
    root.get_object("attrs").is_some_and(|attributes| attributes.get("dltype").is_some())
}

fn span(piece: &impl Ranged) -> Range<usize> {
    piece.start()..piece.end()
}

fn list<'a, 't>(object: &'a Object<'t>, key: &str) -> &'a [Value<'t>] {
    object.get_array(key).map_or(&[], |array| &array.elements)
}

/// The node and the result that `[node, result, version]` refers to.
fn reference(entry: &Value<'_>) -> Option<(usize, usize)> {
    let number = |at: usize| entry.as_array()?.elements.get(at)?.as_number_lit()?.value.parse().ok();
    number(0).zip(number(1))
}

fn read_symbol(mut builder: Builder<'_>, text: &str, root: &Object<'_>) -> SymbolFile {
    for key in ["nodes", "heads"].into_iter().filter(|key| root.get_array(key).is_none()) {
        builder.syntax_error(root.start()..root.start() + 1, format!("expected a list under the key `{key}`"));
    }
    let numpy = root.get_object("attrs").and_then(|attributes| list(attributes, "is_np_shape").get(1)?.as_number_lit());
    let unknown_size = if numpy.is_some_and(|flag| flag.value != "0") { -1 } else { 0 };
    let layout = Layout { results: result_names(root), unknown_size, nodes: Vec::new() };
    let (mut stretches, mut nodes) = (Stretches::default(), Vec::new());
    let mut symbol = Symbol { builder: &mut builder, layout: &layout };
    for (index, node) in list(root, "nodes").iter().enumerate() {
        let (before, id_before) = (symbol.builder.counts(), symbol.builder.last_id());
        symbol.node(index, node);
        stretches.push(text, span(node));
        let items = before..symbol.builder.counts();
        nodes.push(NodeLayout { items, id_before, name: name_of(node), later_results_used: later_results_used(node) });
    }
    for head in list(root, "heads") {
        symbol.operand(head).map(|name| symbol.builder.output(name));
    }
    SymbolFile { source: builder.finish(), stretches, layout: Arc::new(Layout { nodes, ..layout }) }
}

/// For each node, the names of its results up to the last that is used. Nodes may share a name; results may not.
fn result_names(root: &Object<'_>) -> Vec<Vec<Name>> {
    let nodes = list(root, "nodes");
    let uses = nodes.iter().filter_map(Value::as_object).flat_map(|node| list(node, "inputs"));
    let (mut counts, mut budget) = (vec![1; nodes.len()], span(root).len() + (1 << 12));
    for (node, result) in uses.chain(list(root, "heads")).filter_map(reference) {
        if let Some(count) = counts.get_mut(node).filter(|count| result >= **count && result - **count < budget) {
            budget -= result + 1 - *count;
            *count = result + 1;
        }
    }
    let mut taken = FxHashSet::from_iter([Name::EMPTY]);
    let names = |(index, (node, count)): (usize, (&Value<'_>, usize))| {
        let written = node.as_object().and_then(|node| node.get_string("name")).map_or("", |name| &name.value);
        let mut unique = |name: &str| {
            let numbered = (index..).map(|number| Name::new(&format!("{name}#{number}")));
            [Name::new(name)].into_iter().chain(numbered).find(|&name| taken.insert(name)).unwrap_or_default()
        };
        let first = unique(written);
        let stem: String = first.chars().take(256).collect();
        [first].into_iter().chain((1..count).map(|result| unique(&format!("{stem}_output{result}")))).collect()
    };
    nodes.iter().zip(counts).enumerate().map(names).collect()
}

struct Symbol<'b, 't> {
    builder: &'b mut Builder<'t>,
    layout: &'b Layout,
}

impl Symbol<'_, '_> {
    fn operand(&mut self, entry: &Value<'_>) -> Option<Spanned<Name>> {
        let found = match reference(entry) {
            None => Err("expected a reference of the form `[node, result, version]`".into()),
            Some((node, result)) => match self.layout.results.get(node) {
                None => Err(format!("there is no node {node}: the file has {}", self.layout.results.len())),
                Some(names) => names.get(result).ok_or_else(|| format!("{} has no result {result}", names[0].quoted())),
            },
        };
        let name = found.map_err(|message| self.builder.syntax_error(span(entry), message)).ok()?;
        Some(Spanned::new(*name, span(entry)))
    }

    fn node(&mut self, index: usize, node: &Value<'_>) {
        let (whole, object) = (span(node), node.as_object());
        let opening = whole.start..whole.start + 1;
        let [op, name] = ["op", "name"].map(|key| object?.get_string(key));
        let named = name.map_or(opening.clone(), span);
        let results = self.layout.results[index].iter().map(|&name| Spanned::new(name, named.clone())).collect();
        let mut statement = Statement { whole, results, ..Statement::default() };
        let (Some(object), Some(op), Some(_)) = (object.filter(|it| it.get_array("inputs").is_some()), op, name) else {
            self.builder.syntax_error(opening, "expected a node with an `op`, a `name` and a list of `inputs`");
            self.builder.node(Statement { broken: true, ..statement });
            return;
        };
        statement.op = Spanned::new(&*op.value, op.start() + 1..op.end() - 1);
        // Older releases write `attr` and `param`.
        let groups = ["attrs", "attr", "param"].into_iter().filter_map(|key| object.get_object(key));
        for property in groups.flat_map(|group| &group.properties) {
            match property.value.as_string_lit() {
                Some(text) if text.value == "None" => {}
                Some(text) => statement.attributes.push(attribute(property, &text.value)),
                None => {
                    self.builder.syntax_error(span(&property.value), "expected a string: MXNet quotes every attribute");
                    statement.broken = true;
                }
            }
        }
        if let Some(printed) = self.variable_type(&statement).filter(|_| statement.results.len() == 1) {
            self.builder.input(statement.results.remove(0), printed);
            return;
        } else if op.value == "null" {
            self.builder.syntax_error(named, "a variable has one result, but another of this one is used");
            statement.broken = true;
        }
        for entry in list(object, "inputs") {
            let operand = self.operand(entry);
            statement.broken |= operand.is_none();
            statement.operands.push(operand.unwrap_or_default().into());
        }
        self.builder.node(statement);
    }

    /// The type of a variable. Zeros of an open shape, such as a first hidden state, count as one: they too take their
    /// shape from their use.
    fn variable_type(&self, statement: &Statement) -> Option<Printed> {
        let find = |name: &str| statement.attributes.iter().find(|written| written.attribute.name == name);
        let is_variable = statement.op.value == "null";
        let shape = find(if is_variable { "__shape__" } else { "shape" });
        let sizes = match shape.map(|written| &written.attribute.value) {
            Some(AttrValue::Int(size)) => Some(std::slice::from_ref(size)),
            Some(AttrValue::Ints(sizes)) if !sizes.is_empty() || self.layout.unknown_size != 0 => Some(&sizes[..]),
            _ => None,
        };
        if !is_variable && (statement.op.value != "_zeros" || !sizes?.contains(&self.layout.unknown_size)) {
            return None;
        }
        let dtype = match find(if is_variable { "__dtype__" } else { "dtype" }).map(|it| &it.attribute.value) {
            Some(AttrValue::Int(code)) => usize::try_from(*code).ok().and_then(|code| DTYPES.get(code).copied()),
            Some(AttrValue::String(name)) => Dialect::MxNet.dtype_named(name),
            _ => (!is_variable).then_some(DType::Float),
        };
        let dim = |&size: &i64| if size > self.layout.unknown_size { size.into() } else { Dim::UNKNOWN };
        let ty = Type::tensor(dtype, sizes.map(|sizes| sizes.iter().map(dim).collect()));
        Some(Printed { ty, range: shape.map_or(0..0, |written| written.value.clone()), dims: Vec::new() })
    }
}

fn attribute(property: &ObjectProp<'_>, text: &str) -> Written {
    Written {
        attribute: Attribute::new(property.name.as_str(), attribute_value(text)),
        whole: span(property),
        name: span(&property.name),
        value: property.value.start() + 1..property.value.end() - 1,
    }
}
