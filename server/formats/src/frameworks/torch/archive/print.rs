//! Printing an archive's program as text.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::RawValue;
use tensorlint_dims::Dim;
use tensorlint_graph::{Dialect, Name, limits};

use super::schema::{self, Argument, Graph, Held, Listing, Node, Program, Returned, Size, TensorMeta, one_of};
use super::sizes::{SizeReader, guard_over_dims};
use super::spelling::{self, identifier, quoted};
use crate::TEXT_LIMIT;
use crate::frameworks::torch::guards::{self, Guard};
use crate::frameworks::torch::{RANGES_TITLE, types};
use crate::origins::traces::TraceReader;
use crate::origins::{Lineage, Origin, Recorded};

const INDENT: &str = "            ";
const MOST_GUARDS: usize = 1000;

/// Where a program's tensors are.
pub(super) struct Stored<'a> {
    /// The archive's own name.
    pub file: &'a str,
    pub weights: Listing,
    pub constants: Listing,
}

#[derive(Default)]
pub(super) struct Printed {
    pub text: String,
    /// The text shows only one frame of each.
    pub origins: Recorded,
}

/// An error goes on from "its models/model.json ".
pub(super) fn program(program: &Program<'_>, stored: &Stored<'_>, printed: &mut Printed) -> Result<(), String> {
    let (taken, postponed, traces, origin) = Default::default();
    let Printed { text, origins } = printed;
    let mut printer = Printer { text, origins, traces, origin, sizes: SizeReader::new(), taken, postponed };
    printer.main(program, stored)?;
    while let Some((name, graph, depth)) = printer.postponed.pop() {
        printer.subgraph(&name, &parse_graph(graph, depth)?, depth)?;
    }
    printer.constraints(program);
    Ok(())
}

fn parse_graph(graph: &RawValue, depth: usize) -> Result<Graph<'_>, String> {
    if depth > limits::NESTING {
        return Err(format!("nests graphs more than {} deep, the limit", limits::NESTING));
    }
    serde_json::from_str(graph.get()).map_err(|error| format!("has a damaged subgraph: {error}"))
}

struct Printer<'a, 't> {
    text: &'t mut String,
    origins: &'t mut Recorded,
    traces: TraceReader,
    /// That of the node that is being printed.
    origin: Option<Origin>,
    sizes: SizeReader,
    /// The names in use, which those of an inlined graph must avoid.
    taken: FxHashSet<String>,
    /// The subgraphs that are printed after the present graph, each with its name and its depth.
    postponed: Vec<(String, &'a RawValue, usize)>,
}

/// A graph while it is printed.
struct Scope<'a, 'g> {
    graph: &'g Graph<'a>,
    depth: usize,
    /// Only in an inlined graph: how each of its values is printed.
    renamed: Option<FxHashMap<String, String>>,
}

impl Scope<'_, '_> {
    fn spelt(&self, name: &str) -> Result<String, String> {
        match self.renamed.as_ref().and_then(|renamed| renamed.get(name)) {
            Some(printed) => Ok(printed.clone()),
            None => identifier(name).map(str::to_owned),
        }
    }
}

impl<'a> Printer<'a, '_> {
    fn line(&mut self, indent: &str, line: std::fmt::Arguments<'_>) {
        // Writing to a string does not fail.
        let _ = writeln!(self.text, "{indent}{line}");
    }

    fn main(&mut self, program: &Program<'a>, stored: &Stored<'_>) -> Result<(), String> {
        let (graph, signature) = (&program.graph_module.graph, &program.graph_module.signature);
        let mut scope = Scope { graph, depth: 0, renamed: None };
        let held: Vec<(String, String)> = signature.input_specs.iter().filter_map(|spec| name_and_key(spec)).collect();
        self.line("", format_args!("ExportedProgram:\n    class GraphModule(torch.nn.Module):"));
        self.signature(&scope, &held.iter().map(|(name, _)| name.as_str()).collect())?;
        for (name, key) in &held {
            let annotation = self.annotation(&scope, &Argument::Tensor(schema::Named { name: name.clone() }));
            self.line(INDENT, format_args!("{}{annotation} = {}", identifier(name)?, place_of(key, stored)));
        }
        self.nodes(&mut scope)?;
        let mut results = Vec::new();
        for spec in &signature.output_specs {
            match one_of(spec) {
                Some(Returned::UserOutput { arg }) => results.push(spelling::argument(arg, &|name| scope.spelt(name))?),
                Some(Returned::LossOutput { arg }) => results.push(scope.spelt(&arg.name)?),
                None => {}
            }
        }
        self.end(&results);
        Ok(())
    }

    fn subgraph(&mut self, name: &str, graph: &Graph<'a>, depth: usize) -> Result<(), String> {
        let mut scope = Scope { graph, depth, renamed: None };
        self.line("", format_args!("\n    class {name}(torch.nn.Module):"));
        self.signature(&scope, &FxHashSet::default())?;
        self.nodes(&mut scope)?;
        let results = graph.outputs.iter().map(|output| spelling::argument(output, &|name| scope.spelt(name)));
        self.end(&results.collect::<Result<Vec<_>, _>>()?);
        Ok(())
    }

    /// An input that is a Python constant is part of the graph by now, and is left out.
    fn signature(&mut self, scope: &Scope<'a, '_>, held: &FxHashSet<&str>) -> Result<(), String> {
        let mut parameters = String::new();
        for input in scope.graph.inputs.iter().filter_map(|input| one_of::<Argument<'_>>(input)) {
            if let Some(name) = spelling::name_of(&input).filter(|name| !held.contains(name)) {
                parameters += &format!(", {}{}", identifier(name)?, self.annotation(scope, &input));
            }
            self.require_room(parameters.len())?;
        }
        self.line("        ", format_args!("def forward(self{parameters}):"));
        Ok(())
    }

    fn end(&mut self, results: &[String]) {
        let comma = if results.len() == 1 { "," } else { "" };
        self.line(INDENT, format_args!("return ({}{comma})", results.join(", ")));
    }

    /// A short graph can name one long type or name again and again.
    fn require_room(&self, more: usize) -> Result<(), String> {
        if self.text.len() + more > TEXT_LIMIT {
            Err("takes more than 1 GiB as text, the limit".into())
        } else {
            Ok(())
        }
    }

    fn nodes(&mut self, scope: &mut Scope<'a, '_>) -> Result<(), String> {
        let graph = scope.graph;
        if graph.nodes.len() > limits::NODES {
            return Err(format!("has more than {} nodes, the limit", limits::NODES));
        }
        if scope.renamed.is_none() {
            let defined = graph.nodes.iter().flat_map(|node| &node.outputs).chain(&graph.inputs);
            let values = defined.filter_map(|value| one_of(value)).flat_map(spelling::members);
            self.taken = values.filter_map(|value| spelling::name_of(&value).map(str::to_owned)).collect();
        }
        let mut last_comment = None;
        for node in &graph.nodes {
            self.origin = self.origin_of(node);
            let comment = self.origin.as_ref().and_then(Origin::frame).map(spelling::comment);
            if let Some(comment) = comment.as_ref().filter(|_| comment != last_comment) {
                self.line("\n", format_args!("{INDENT}{comment}"));
            }
            last_comment = comment.or(last_comment);
            match plain_region(node) {
                Some((body, operands)) => self.inline(scope, node, body, operands)?,
                None => self.call(scope, node)?,
            }
            self.require_room(0)?;
        }
        Ok(())
    }

    fn origin_of(&mut self, node: &Node<'_>) -> Option<Origin> {
        let frames = self.traces.frames(node.metadata.stack_trace.as_deref()?)?;
        let modules = self.traces.modules_of_stack(node.metadata.nn_module_stack.as_deref().unwrap_or_default());
        Some(Origin { frames, modules, lineage: Lineage::Same })
    }

    fn note_origin(&mut self, result: &str) {
        if let Some(origin) = &self.origin {
            self.origins.add(Name::EMPTY, Name::new(result), origin);
        }
    }

    fn call(&mut self, scope: &mut Scope<'a, '_>, node: &Node<'a>) -> Result<(), String> {
        let mut arguments = Vec::new();
        for operand in &node.inputs {
            let mut argument = spelling::argument(operand.arg, &|name| scope.spelt(name))?;
            if let Some(Argument::Graph { name, graph }) = one_of(operand.arg) {
                argument = self.fresh(identifier(&name)?);
                self.line(INDENT, format_args!("{argument} = self.{argument}"));
                self.postponed.push((argument.clone(), graph, scope.depth + 1));
            }
            if operand.is_by_keyword() {
                argument = format!("{} = {argument}", identifier(&operand.name)?);
            }
            arguments.push(argument);
        }
        let call = format!("{}({})", spelling::target(&node.target)?, arguments.join(", "));
        let outputs: Vec<Argument<'_>> = node.outputs.iter().filter_map(|output| one_of(output)).collect();
        let gives_tuple = node.target.contains("higher_order");
        if let [only] = &outputs[..]
            && spelling::name_of(only).is_some()
            && !gives_tuple
        {
            return self.assign(scope, only, &call);
        }
        let whole = self.fresh(identifier(node.name.as_deref().unwrap_or("results"))?);
        self.line(INDENT, format_args!("{whole} = {call}"));
        self.note_origin(&whole);
        let is_one_list = outputs.len() == 1;
        for (position, output) in outputs.into_iter().enumerate() {
            let is_list = spelling::name_of(&output).is_none();
            for (index, member) in spelling::members(output).iter().enumerate() {
                let value = match (is_list, is_one_list) {
                    (false, _) => format!("{whole}[{position}]"),
                    (true, true) => format!("{whole}[{index}]"),
                    (true, false) => format!("{whole}[{position}][{index}]"),
                };
                self.assign(scope, member, &value)?;
            }
        }
        Ok(())
    }

    /// Prints the nodes of `body` in the place of the `node` that runs it on its operands from `first` on.
    fn inline(
        &mut self,
        scope: &mut Scope<'a, '_>,
        node: &Node<'a>,
        body: &'a RawValue,
        first: usize,
    ) -> Result<(), String> {
        let graph = parse_graph(body, scope.depth + 1)?;
        let mut renamed = FxHashMap::default();
        for (input, operand) in graph.inputs.iter().zip(&node.inputs[first..]) {
            if let Some(name) = one_of(input).as_ref().and_then(spelling::name_of) {
                renamed.insert(name.to_owned(), spelling::argument(operand.arg, &|name| scope.spelt(name))?);
            }
        }
        let mut inner = Scope { graph: &graph, depth: scope.depth + 1, renamed: Some(renamed) };
        self.nodes(&mut inner)?;
        self.origin = None;
        let results = node.outputs.iter().filter_map(|output| one_of(output)).flat_map(spelling::members);
        for (result, output) in results.zip(&graph.outputs) {
            self.assign(scope, &result, &spelling::argument(output, &|name| inner.spelt(name))?)?;
        }
        Ok(())
    }

    /// Prints nothing for a result that has no name.
    fn assign(&mut self, scope: &mut Scope<'a, '_>, result: &Argument<'_>, value: &str) -> Result<(), String> {
        let Some(name) = spelling::name_of(result) else { return Ok(()) };
        if let Some(renamed) = &mut scope.renamed {
            renamed.insert(name.to_owned(), self.fresh(identifier(name)?));
        }
        let annotation = self.annotation(scope, result);
        let spelt = scope.spelt(name)?;
        self.line(INDENT, format_args!("{spelt}{annotation} = {value}"));
        self.note_origin(&spelt);
        self.require_room(0)
    }

    fn fresh(&mut self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while self.taken.contains(&name) {
            name = format!("{name}_{}", self.taken.len());
        }
        self.taken.insert(name.clone());
        name
    }

    /// A colon and the type of a value, or nothing if that is not recorded.
    fn annotation(&mut self, scope: &Scope<'a, '_>, value: &Argument<'_>) -> String {
        let name = spelling::name_of(value).unwrap_or_default();
        let ty = match value {
            Argument::SymInt(_) => {
                let size = scope.graph.sym_int_values.get(name).map_or(Dim::UNKNOWN, |size| self.sizes.dim(size));
                format!("Sym({size})")
            }
            Argument::SymFloat(_) => "Sym(float)".into(),
            Argument::SymBool(_) => "Sym(bool)".into(),
            _ => {
                let Some(meta) = scope.graph.tensor_values.get(name) else { return String::new() };
                let dtype = schema::dtype(meta.dtype).map_or("other", |dtype| Dialect::Torch.dtype_name(dtype));
                // One more than the limit, so that the reader of the text names that.
                let dims = meta.sizes.iter().take(limits::RANK + 1).map(|size| self.sizes.dim(size).to_string());
                format!("{dtype}[{}]", dims.collect::<Vec<_>>().join(", "))
            }
        };
        format!(": \"{ty}\"")
    }

    /// The range of each symbol, and those guards that do not follow from the ranges.
    fn constraints(&mut self, program: &Program<'a>) {
        let mut ranges = Vec::new();
        for (name, range) in program.range_constraints.iter().filter(|(name, _)| identifier(name).is_ok()) {
            let greatest = range.max_val.map_or("int_oo".into(), |greatest| greatest.to_string());
            ranges.push(format!("{name}: VR[{}, {greatest}]", range.min_val.unwrap_or(0)));
        }
        let ranges = format!("{RANGES_TITLE}{}}}", ranges.join(", "));
        self.line("\n", format_args!("{ranges}"));

        let (ranges, values) = (types::Ranges::read(&ranges), &program.graph_module.graph.tensor_values);
        let mut dim_at = |input: &str, axis: usize| Some(self.sizes.dim(values.get(input)?.sizes.get(axis)?));
        let mut kept = Vec::new();
        for code in program.guards_code.iter().flat_map(|guard| guard.split(" and ")).take(MOST_GUARDS) {
            let guard = guard_over_dims(code, &mut dim_at).and_then(|it| Guard::parse(&it, &|dim| ranges.dim(dim)));
            kept.extend(guard.filter(|guard| guard.condition().holds().is_none()).map(|guard| guard.to_string()));
        }
        if !kept.is_empty() {
            self.line(guards::TITLE, format_args!("{}", kept.join("; ")));
        }
    }
}

fn name_and_key(spec: &RawValue) -> Option<(String, String)> {
    Some(match one_of(spec)? {
        Held::Parameter { arg, parameter_name: key }
        | Held::Buffer { arg, buffer_name: key }
        | Held::TensorConstant { arg, tensor_constant_name: key } => (arg.name, key),
    })
}

/// The call that stands for the tensor which is stored under `key`. See [`super::weights`].
fn place_of(key: &str, stored: &Stored<'_>) -> String {
    let in_weights = stored.weights.config.get(key).map(|listed| ("weights", listed));
    let found = in_weights.or_else(|| stored.constants.config.get(key).map(|listed| ("constants", listed)));
    let Some((folder, listed)) = found.filter(|(_, listed)| !listed.use_pickle) else {
        return "archive.pickled()".into();
    };
    let Some(layout) = listed.tensor_meta.as_ref().and_then(layout_of) else { return "archive.pickled()".into() };
    let member = format!("data/{folder}/{}", listed.path_name);
    format!("archive.tensor({}, {}{layout})", quoted(stored.file), quoted(&member))
}

/// The further arguments of a tensor that does not fill its member row by row.
fn layout_of(meta: &TensorMeta) -> Option<String> {
    let number = |size: &Size| if let Size::Number(number) = size { Some(*number) } else { None };
    let sizes: Vec<i64> = meta.sizes.iter().map(number).collect::<Option<_>>()?;
    let strides: Vec<i64> = meta.strides.iter().map(number).collect::<Option<_>>()?;
    if meta.layout != schema::STRIDED || sizes.len() != strides.len() || sizes.len() > limits::RANK {
        return None;
    }
    let (mut usual, mut is_usual) = (1i64, true);
    for (&size, &stride) in sizes.iter().zip(&strides).rev() {
        is_usual &= size == 1 || stride == usual;
        usual = usual.saturating_mul(size);
    }
    let offset = number(&meta.storage_offset)?;
    let offset = if offset == 0 { String::new() } else { format!(", offset = {offset}") };
    Some(if is_usual { offset } else { format!("{offset}, strides = {strides:?}") })
}

/// The body of a `no_grad` region, or of one that turns autocast off, and where its operands start. Neither changes
/// what the body computes.
fn plain_region<'a>(node: &Node<'a>) -> Option<(&'a RawValue, usize)> {
    let argument = |position: usize| one_of::<Argument<'a>>(node.inputs.get(position)?.arg);
    let position = match node.target.strip_prefix("torch.ops.higher_order.")? {
        "wrap_with_set_grad_enabled" => 1,
        "wrap_with_autocast" if matches!(argument(2)?, Argument::Bool(false)) => 4,
        _ => return None,
    };
    if let Argument::Graph { graph, .. } = argument(position)? { Some((graph, position + 1)) } else { None }
}
