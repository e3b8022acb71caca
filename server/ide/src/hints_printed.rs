//! Inlay hints for a statement that prints its results' types: what it does not say itself.

use tensorlint_analysis::{ItemView, ValueView};
use tensorlint_graph::{Dialect, Node, Part};

use crate::hints::{Hint, HintKind, HintOptions, label};
use crate::snapshot::View;

/// The most operands and results of one node that get hints.
const MOST: usize = 16;

/// Whether `item` is in another framework's file, and has a result's type printed on its own line.
pub(crate) fn prints_its_type(view: &View<'_>, item: &ItemView<'_>, node: &Node) -> bool {
    let line = view.line_of(node.id.at(Part::Whole));
    let is_beside = |claim: &ItemView<'_>| view.line_of(claim.id().at(Part::Type)) == line;
    node.dialect() != Dialect::Onnx
        && item.outputs().iter().take(MOST).any(|value| value.declarations().iter().any(is_beside))
}

/// The types of its operands, which may be defined far away, and the results of which more is known than is printed.
pub(crate) fn of_node(view: &View<'_>, item: &ItemView<'_>, node: &Node, options: &HintOptions) -> Vec<Hint> {
    let hint = |part: Part, value: &ValueView<'_>| {
        let label = label(view, value, options.values)?;
        Some(Hint { offset: view.locate(node.id, part)?.end, label: format!(": {label}"), kind: HintKind::Type })
    };
    let operand = |index| hint(Part::Input(index), &item.input(index).filter(|value| !value.name().is_inline())?);
    let result = |index| {
        let value = item.output(index)?;
        let shown = label(view, &value, options.values)?;
        let is_printed =
            |claim: &ItemView<'_>| claim.decl().is_some_and(|(_, decl)| view.dialect().type_name(&decl.ty) == shown);
        hint(Part::Output(index), &value).filter(|_| !value.declarations().iter().any(is_printed))
    };
    let results = (0..node.outputs.len().min(MOST)).filter_map(result);
    results.chain((0..node.inputs.len().min(MOST)).filter_map(operand)).collect()
}
