//! What the cursor is on.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_analysis::{ItemView, ScopeView, Tracer, ValueView};
use tensorlint_dims::Dim;
use tensorlint_formats::origins::Origin;
use tensorlint_graph::{Decl, Function, Node, Opset, Part};

use crate::Snapshot;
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

impl Snapshot<'_> {
    /// Where the node at `offset` came from. On an operand, the node that makes it.
    pub fn origin_at(self, offset: usize) -> Option<Origin> {
        let view = self.view_at(offset)?;
        let offset = offset + view.text().get_bytes_at(offset)?.take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let of_line = || Some(Subject::Op(view.item(view.source.place_at(offset)?.item)?));
        let subject = view.subject(offset).map(|(subject, _)| subject).filter(|it| matches!(it, Subject::Value(_)));
        view.origin_of(&subject.or_else(of_line)?)
    }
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

    /// Where the node of an operator came from, or the one that makes a value.
    pub fn origin_of(&self, subject: &Subject<'a>) -> Option<Origin> {
        let item = match subject {
            Subject::Op(item) => item.clone(),
            Subject::Value(value) => value.definer()?,
            _ => return None,
        };
        let origins = self.snapshot.document.origins();
        Tracer { origins: &origins, source: self.source, inference: self.inference }.of(&item)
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
