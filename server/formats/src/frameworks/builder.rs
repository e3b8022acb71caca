//! Building a model from a framework's file, while recording where each piece is written.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::Code;
use tensorlint_graph::code;
use tensorlint_graph::{
    AttrValue, Attribute, Decl, Dialect, Graph, Header, ItemId, Literal, Model, Name, Node, Opset, Part, Place, Tensor,
    Type, limits,
};

use super::excerpt::Excerpt;
use super::marks::{Kind, Mark, Marks};
use super::pieces::{Operand, Printed, Spanned, Statement};
use super::spans::{Counts, MOST_PROBLEMS, Patch, SpannedModel};
use crate::{Severity, TextFault};

/// The most characters of an inline argument that go into its name.
const LONGEST_INLINE: usize = 60;

/// Gathers one graph. Nodes must come after those that define their operands.
pub(super) struct Builder<'t> {
    text: &'t str,
    dialect: Dialect,
    domain: Name,
    version: i64,
    extent: Range<usize>,
    name: Name,
    inputs: Vec<Decl>,
    outputs: Vec<Decl>,
    locals: Vec<Decl>,
    nodes: Vec<Node>,
    faults: Vec<TextFault>,
    guards: Vec<Condition>,
    marks: Vec<Mark>,
    /// How many inline arguments have had each text.
    inlined: FxHashMap<String, usize>,
    /// The serial number of the first of each.
    first_serial: usize,
    last_id: u32,
}

/// What has been gathered of the graph around a subgraph.
pub(super) struct Outer {
    subgraph: ItemId,
    decls: [Vec<Decl>; 3],
    nodes: Vec<Node>,
}

const GRAPH: ItemId = ItemId(1);

impl<'t> Builder<'t> {
    pub fn new(dialect: Dialect, text: &'t str) -> Builder<'t> {
        let (inputs, outputs, locals, nodes, faults, marks, inlined) = Default::default();
        Builder {
            text,
            dialect,
            domain: dialect.domain(),
            version: 1,
            extent: 0..text.len(),
            name: Name::new("main"),
            inputs,
            outputs,
            locals,
            nodes,
            faults,
            guards: Vec::new(),
            marks,
            inlined,
            first_serial: 0,
            last_id: GRAPH.0,
        }
    }

    /// Gives out the ids after `last_id` from here on, and inline names that no item up to it has.
    pub fn go_on_from(&mut self, last_id: u32) {
        (self.last_id, self.first_serial) = (last_id, last_id as usize);
    }

    pub fn last_id(&self) -> u32 {
        self.last_id
    }

    pub fn counts(&self) -> Counts {
        Counts {
            inputs: self.inputs.len(),
            outputs: self.outputs.len(),
            locals: self.locals.len(),
            nodes: self.nodes.len(),
        }
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// Says which stretch of the file holds this graph, if not all of it.
    pub fn extent(&mut self, range: Range<usize>) {
        self.extent = range;
    }

    /// Sets the version of the framework's ops, which adapters can ask for.
    pub fn version(&mut self, version: i64) {
        self.version = version;
    }

    /// See [`Source::guards`].
    pub fn guards(&mut self, guards: Vec<Condition>) {
        self.guards = guards;
    }

    pub fn name_graph(&mut self, name: Spanned<Name>) {
        self.name = name.value;
        self.mark(GRAPH.at(Part::Name), name.range);
    }

    /// Records where a piece is written. An empty range records nothing.
    pub fn mark(&mut self, place: Place, range: Range<usize>) {
        self.mark_as(Kind::Piece, place, range);
    }

    fn mark_as(&mut self, kind: Kind, place: Place, range: Range<usize>) {
        if !range.is_empty() && self.text.get(range.clone()).is_some() {
            self.marks.push(Mark { place, kind, range });
        }
    }

    /// Records a further range that stands for a piece, as an edge does for an operand.
    pub fn mention(&mut self, place: Place, range: Range<usize>) {
        self.mark_as(Kind::Mention, place, range);
    }

    pub fn fault(&mut self, fault: TextFault) {
        if self.faults.len() < MOST_PROBLEMS {
            self.faults.push(fault);
        }
    }

    pub fn syntax_error(&mut self, range: Range<usize>, message: impl Into<String>) {
        self.error(code::SYNTAX_ERROR, range, message.into());
    }

    /// Says that something goes unchecked.
    pub fn remark(&mut self, code: Code, range: Range<usize>, message: &str) {
        self.fault(TextFault { code, severity: Severity::Info, message: message.into(), range, fixes: vec![] });
    }

    /// Reports that the file asks for more than a limit allows.
    pub fn limit_exceeded(&mut self, range: Range<usize>, message: impl Into<String>) {
        self.error(code::LIMIT_EXCEEDED, range, message.into());
    }

    pub fn error(&mut self, code: Code, range: Range<usize>, message: String) {
        let boundary = |at: usize| (0..=at.min(self.text.len())).rev().find(|&at| self.text.is_char_boundary(at));
        let (start, end) = (boundary(range.start).unwrap_or(0), boundary(range.end).unwrap_or(0));
        self.fault(TextFault { code, severity: Severity::Error, message, range: start..end.max(start), fixes: vec![] });
    }

    fn item(&mut self, whole: Range<usize>, is_written: bool) -> ItemId {
        self.last_id = self.last_id.saturating_add(1);
        let id = ItemId(self.last_id);
        self.mark_as(if is_written { Kind::WrittenItem } else { Kind::Piece }, id.at(Part::Whole), whole);
        id
    }

    fn decl(&mut self, name: Spanned<Name>, mut printed: Printed, data: Option<Arc<Literal>>) -> Decl {
        let (at, ty) = (&name.range, &printed.range);
        let whole = match (at.is_empty(), ty.is_empty()) {
            (_, true) => at.clone(),
            (true, false) => ty.clone(),
            (false, false) => at.start.min(ty.start)..at.end.max(ty.end),
        };
        let id = self.item(whole, !name.value.is_inline());
        if printed.ty.shape().is_some_and(|dims| dims.len() > limits::RANK) {
            let range = if ty.is_empty() { at.clone() } else { ty.clone() };
            self.limit_exceeded(range, format!("this type has more than {} axes, the limit", limits::RANK));
            return Decl { id, name: name.value, ty: Arc::new(printed.ty.without_shape()), data: None };
        }
        self.mark(id.at(Part::Name), name.range);
        self.mark(id.at(Part::Type), printed.range);
        printed.dims.drain(..).enumerate().for_each(|(axis, range)| self.mark(id.at(Part::Dim(axis)), range));
        Decl { id, name: name.value, ty: Arc::new(printed.ty), data }
    }

    pub fn input(&mut self, name: Spanned<Name>, printed: Printed) -> ItemId {
        let decl = self.decl(name, printed, None);
        self.inputs.push(decl);
        ItemId(self.last_id)
    }

    pub fn output(&mut self, name: Spanned<Name>) -> ItemId {
        let decl = self.decl(name, Printed::default(), None);
        self.outputs.push(decl);
        ItemId(self.last_id)
    }

    /// The type that the file prints for a node's result, which inference checks and completes its own from.
    pub fn claim(&mut self, name: Spanned<Name>, printed: Printed) -> ItemId {
        let decl = self.decl(name, printed, None);
        self.locals.push(decl);
        ItemId(self.last_id)
    }

    pub fn constant(&mut self, name: Spanned<Name>, literal: Arc<Literal>) -> ItemId {
        let decl = self.decl(name, Printed { ty: literal.ty(), ..Printed::default() }, Some(literal));
        self.locals.push(decl);
        ItemId(self.last_id)
    }

    /// A value that is no input and whose elements the file does not give, such as a weight that is only named.
    pub fn given(&mut self, name: Spanned<Name>, ty: Type) -> ItemId {
        self.typed("given", name, ty)
    }

    fn typed(&mut self, op: &str, name: Spanned<Name>, ty: Type) -> ItemId {
        self.node(Statement {
            whole: name.range.clone(),
            op: Spanned::new(op, 0..0),
            results: vec![name],
            attributes: vec![Attribute::new("type", AttrValue::Type(Arc::new(ty))).into()],
            ..Statement::default()
        })
    }

    pub fn node(&mut self, statement: Statement) -> ItemId {
        let Statement { whole, op, label, operands, results, attributes, broken } = statement;
        if self.nodes.len() >= limits::NODES {
            if self.faults.iter().all(|fault| fault.code != code::LIMIT_EXCEEDED) {
                self.limit_exceeded(whole, format!("the graph has more than {} nodes, the limit", limits::NODES));
            }
            return ItemId::NONE;
        }
        let id = self.item(whole, !results.first().is_some_and(|result| result.value.is_inline()));
        let mut node = Node { id, domain: self.domain, op: op.value, broken, ..Node::default() };
        self.mark(id.at(Part::Op), op.range);
        if let Some(label) = label {
            node.name = label.value.as_str().into();
            self.mark(id.at(Part::Name), label.range);
        }
        for (index, written) in attributes.into_iter().enumerate() {
            self.mark(id.at(Part::Attribute(index)), written.whole);
            self.mark(id.at(Part::AttributeName(index)), written.name);
            self.mark(id.at(Part::AttributeValue(index)), written.value);
            node.attributes.push(written.attribute);
        }
        if operands.iter().any(|operand| !operand.keyword.is_empty()) {
            let keywords = operands.iter().map(|operand| operand.keyword.as_str().into()).collect();
            node.attributes.push(Attribute::new(Node::KEYWORDS, AttrValue::Strings(keywords)));
        }
        for (index, operand) in operands.into_iter().enumerate() {
            node.inputs.push(operand.value.value);
            self.mark(id.at(Part::Input(index)), operand.value.range);
        }
        for (index, result) in results.into_iter().enumerate() {
            node.outputs.push(result.value);
            self.mark(id.at(Part::Output(index)), result.range);
        }
        self.nodes.push(node);
        id
    }

    /// A new name for the argument that is written at `range`: its own text.
    pub fn inline_name(&mut self, range: Range<usize>) -> Spanned<Name> {
        let mut characters = self.text.get(range.clone()).unwrap_or_default().chars();
        let shown = characters.by_ref().take(LONGEST_INLINE).map(|it| if it.is_whitespace() { ' ' } else { it });
        let mut text: String = shown.collect();
        text.extend(characters.next().map(|_| '…'));
        self.titled(text, range)
    }

    fn titled(&mut self, text: String, range: Range<usize>) -> Spanned<Name> {
        let count = self.inlined.get(&text).map_or(self.first_serial, |count| count + 1);
        let name = Name::inline(&text, count);
        self.inlined.insert(text, count);
        Spanned::new(name, range)
    }

    /// A constant that is written where it is used.
    pub fn literal(&mut self, range: Range<usize>, tensor: Tensor) -> Spanned<Name> {
        let name = self.inline_name(range);
        self.constant(name.clone(), Literal::of(tensor));
        name
    }

    /// A vector of int64 that is written as expressions over the inputs' dim names.
    pub fn sizes(&mut self, range: Range<usize>, dims: Vec<Dim>) -> Spanned<Name> {
        let name = self.inline_name(range);
        self.typed(Node::SIZES, name.clone(), Type::tensor(None, dims));
        name
    }

    /// The result of an op that is written where it is used.
    pub fn inline(&mut self, op: &str, range: Range<usize>, operands: Vec<Operand>) -> Spanned<Name> {
        let name = self.inline_name(range);
        self.unwritten(op, name, operands)
    }

    /// As [`Builder::inline`], for a value that the text at `range` only implies, and that is shown as `title`.
    pub fn hidden(&mut self, op: &str, title: &str, range: Range<usize>, operands: Vec<Operand>) -> Spanned<Name> {
        let name = self.titled(title.into(), range);
        self.unwritten(op, name, operands)
    }

    fn unwritten(&mut self, op: &str, name: Spanned<Name>, operands: Vec<Operand>) -> Spanned<Name> {
        let (whole, op, results) = (name.range.clone(), Spanned::new(op, 0..0), vec![name.clone()]);
        self.node(Statement { whole, op, operands, results, ..Statement::default() });
        name
    }

    /// The graph that `build` gathers, for an attribute of a node.
    pub fn subgraph<T>(&mut self, whole: Range<usize>, build: impl FnOnce(&mut Self) -> T) -> (Arc<Graph>, T) {
        let outer = self.open_subgraph(whole);
        let built = build(self);
        (self.close_subgraph(outer), built)
    }

    /// Gathers what follows in a graph of its own, until [`Builder::close_subgraph`].
    pub fn open_subgraph(&mut self, whole: Range<usize>) -> Outer {
        let subgraph = self.item(whole, false);
        let decls = [&mut self.inputs, &mut self.outputs, &mut self.locals].map(take);
        Outer { subgraph, decls, nodes: take(&mut self.nodes) }
    }

    pub fn close_subgraph(&mut self, outer: Outer) -> Arc<Graph> {
        let graph = self.take_graph(outer.subgraph, Name::new("body"));
        ([self.inputs, self.outputs, self.locals], self.nodes) = (outer.decls, outer.nodes);
        graph.into()
    }

    fn take_graph(&mut self, id: ItemId, name: Name) -> Graph {
        let [inputs, outputs, locals] =
            [&mut self.inputs, &mut self.outputs, &mut self.locals].map(|it| take(it).into());
        Graph { id, name, inputs, outputs, locals, nodes: take(&mut self.nodes).into() }
    }

    /// Moves all that has been recorded from the text that was read to the file that it is a part of.
    fn place_in_file(&mut self, in_file: impl Fn(&Range<usize>) -> Range<usize>) {
        let faulty = self.faults.iter_mut().map(|fault| &mut fault.range);
        for range in self.marks.iter_mut().map(|mark| &mut mark.range).chain(faulty).chain([&mut self.extent]) {
            *range = in_file(range);
        }
    }

    /// What has been gathered, where the text that was read is only a part of the file.
    pub fn into_patch(mut self, in_file: impl Fn(&Range<usize>) -> Range<usize>) -> Patch {
        self.place_in_file(in_file);
        let graph = self.take_graph(GRAPH, self.name);
        Patch { graph, marks: self.marks, faults: self.faults, last_id: self.last_id }
    }

    /// As [`Builder::finish`], where the text that was read is an excerpt of the file.
    pub fn finish_excerpt(mut self, excerpt: &Excerpt) -> SpannedModel {
        self.mark(GRAPH.at(Part::Whole), self.extent.clone());
        self.place_in_file(|range| excerpt.in_file(range));
        self.into_source()
    }

    pub fn finish(mut self) -> SpannedModel {
        self.mark(GRAPH.at(Part::Whole), self.extent.clone());
        self.into_source()
    }

    fn into_source(mut self) -> SpannedModel {
        self.faults.sort_by_key(|fault| fault.range.start);
        let graph = self.take_graph(GRAPH, self.name);
        let header = Header { opsets: vec![Opset { domain: self.domain, version: self.version }], ..Header::default() };
        let model = Model { dialect: self.dialect, header: header.into(), graph: graph.into(), ..Model::default() };
        let mut marks = Marks::default();
        marks.add(self.marks);
        SpannedModel {
            model,
            extent: self.extent,
            faults: self.faults,
            guards: self.guards,
            marks,
            last_id: self.last_id,
        }
    }
}
