//! Hovers: each answers the question at hand, and the one that comes next.

mod dim;
mod graph;
mod op;
mod value;

use std::ops::Range;

use tensorlint_analysis::ItemView;
use tensorlint_formats::origins::Origin;
use tensorlint_graph::{Part, Role};

use crate::snapshot::View;
use crate::subject::Subject;
use crate::{Markup, Snapshot, show};

impl Snapshot<'_> {
    /// What there is to say of the thing at `offset`, and that thing's range.
    pub fn hover(self, offset: usize) -> Option<(Range<usize>, Markup)> {
        let view = self.view_at(offset)?;
        let (subject, range) = view.subject(offset)?;
        let origin = view.origin_of(&subject);
        let mut markup = match subject {
            Subject::Value(found) => value::describe(&view, &found),
            Subject::Dim(item, axis) => dim::describe(&view, &item, axis)?,
            Subject::Op(item) => op::describe(&view, &item)?,
            Subject::Attribute(item, index) => op::describe_attribute(&item, index)?,
            Subject::Graph(scope) => graph::describe(&view, &scope)?,
            Subject::Opset(opset) => op::describe_opset(opset)?,
        };
        if let Some(origin) = origin {
            describe_origin(&origin, &mut markup);
        }
        if !self.is_current {
            markup.paragraph().text("As of an earlier edit: the file is still being analysed.");
        }
        Some((range, markup))
    }
}

fn describe_origin(origin: &Origin, markup: &mut Markup) {
    let Some(frame) = origin.frame() else { return };
    markup.paragraph().text("Exported from ").code(&format!("{}:{}", frame.file_name(), frame.line));
    if let Some(module) = origin.module() {
        markup.text(", in ").code(module);
    }
    match &frame.code {
        Some(code) => markup.text(": ").code(code),
        None => markup.text("."),
    };
}

/// Names an item and its line: "`MatMul` on line 7".
fn cite(view: &View<'_>, item: &ItemView<'_>, markup: &mut Markup) {
    match (item.node(), item.decl()) {
        (Some(node), _) => markup.code(&show::operator(node)),
        (_, Some((Role::Input, _))) => markup.text("an input"),
        (_, Some((Role::Output, _))) => markup.text("an output"),
        _ if view.source.model().dialect != tensorlint_graph::Dialect::Onnx => markup.text("a constant"),
        _ => markup.text("an initializer"),
    };
    if let Some(line) = view.line_of(item.id().at(Part::Whole)) {
        markup.text(&format!(" on line {line}"));
    }
}
