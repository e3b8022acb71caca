//! What the cursor is on.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_analysis::{ItemView, ScopeView, ValueView};
use tensorlint_dims::Dim;
use tensorlint_graph::{Decl, Function, Node, Opset, Part};

use crate::snapshot::{View, touches};

/// Something that can be asked about.
pub(crate) enum Subject<'a> {
    Value(ValueView<'a>),
    /// An axis of a declaration's type.
    Dim(ItemView<'a>, usize),
    /// A node's operator or label.
    Op(ItemView<'a>),
    Attribute(ItemView<'a>, usize),
    /// The name of a graph or function.
    Graph(ScopeView<'a>),
    Opset(Opset),
}

impl<'a> View<'a> {
    /// What is at `offset`, and its range.
    pub fn subject(&self, offset: usize) -> Option<(Subject<'a>, Range<usize>)> {
        let place = self.source.place_at(offset)?;
        let range = self.source.locate(place).filter(|range| touches(range, offset))?;
        if let Part::Opset(index) = place.part {
            let model = self.source.model();
            let mut headers = [&*model.header].into_iter().chain(model.functions.iter().map(|it| &it.header));
            return Some((Subject::Opset(*headers.find(|header| header.id == place.item)?.opsets.get(index)?), range));
        }
        let Some(item) = self.item(place.item) else {
            return Some((Subject::Graph(self.scope(place.item).filter(|_| place.part == Part::Name)?), range));
        };
        let subject = match (place.part, item.decl()) {
            (Part::Dim(axis), Some(_)) => Subject::Dim(item, axis),
            (_, Some((_, decl))) => Subject::Value(item.scope().value(decl.name)?),
            (Part::Input(index), None) => Subject::Value(item.input(index)?),
            (Part::Output(index), None) => Subject::Value(item.output(index)?),
            (Part::Op | Part::Name, None) => Subject::Op(item),
            (Part::Attribute(index) | Part::AttributeName(index) | Part::AttributeValue(index), None) => {
                // All the blank space of a subgraph is inside an attribute's value.
                let is_graph =
                    matches!(item.node()?.attributes.get(index)?.value, tensorlint_graph::AttrValue::Graph(_));
                (!is_graph || place.part == Part::AttributeName(index)).then_some(Subject::Attribute(item, index))?
            }
            _ => return None,
        };
        Some((subject, range))
    }

    /// The function of the model that `node` calls.
    pub fn callee(&self, node: &Node) -> Option<&'a Arc<Function>> {
        self.inference.model().functions.iter().find(|function| calls(node, function))
    }
}

/// Whether `node` names `function`.
pub(crate) fn calls(node: &Node, function: &Function) -> bool {
    (node.op, node.canonical_domain(), node.overload) == (function.body.name, function.domain, function.overload)
}

/// The dims written in a declaration.
pub(crate) fn declared_dims(decl: &Decl) -> &[Dim] {
    decl.ty.dims().unwrap_or_default()
}
