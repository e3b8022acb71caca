//! Failures in subgraphs that may not run.
//!
//! Exporters write branches that work only for the sizes or settings at which they are taken, so such a failure proves
//! nothing about the model, unless onnx's own inference sees it too: then no runtime loads the model.

use tensorlint_formats::Severity;
use tensorlint_graph::Value;

use super::{Report, Subject};
use crate::{ItemView, ScopeView, ValueView, code};

/// Ops whose sizes onnx's inference does not compare, so that they fail only when they run.
const CHECKED_WHEN_RUN: &[&str] = &["Conv", "ConvTranspose", "Einsum", "Gather", "PRelu", "Reshape", "Tile"];

/// Gives a conditional failure its severity.
pub(super) fn settle(subject: Subject<'_>, report: &mut Report<'_>) {
    let Some(item) = &report.item else { return };
    let options = subject.inference.options();
    let is_bound = !options.dims.is_empty() || !options.inputs.is_empty();
    let is_computed = report.trails.iter().flatten().any(|step| step.item.is("Shape") || step.item.is("Size"));
    let is_static = matches!(report.code, code::SHAPE_MISMATCH | code::RANK_MISMATCH | code::INVALID_AXIS)
        && !CHECKED_WHEN_RUN.iter().any(|op| item.is(op));
    let guards = || std::iter::successors(item.scope().parent(), |parent| parent.scope().parent());
    let is_in_branch = guards().any(|parent| parent.is("If"));
    report.severity = if report.code == code::INVALID_ATTRIBUTE || fails_in_both_branches(report, item.scope()) {
        return;
    } else if is_in_branch && (is_bound || is_computed || guards().any(tests_sizes)) {
        Severity::Info
    } else if is_static && !is_computed && !is_bound {
        return;
    } else {
        Severity::Warning
    };
    report.message += if is_in_branch { "; it fails if this branch is taken" } else { "; it fails if this body runs" };
}

fn fails_in_both_branches(report: &Report<'_>, scope: &ScopeView<'_>) -> bool {
    let is_certain =
        |parent: &&ItemView<'_>| parent.is("If") && parent.scope().reach() == tensorlint_ops::Reach::Always;
    let Some(parent) = scope.parent().filter(is_certain) else { return false };
    let is_sibling = |other: &ScopeView<'_>| {
        other.parent().is_some_and(|own| own.key() == parent.key()) && other.graph().id != scope.graph().id
    };
    report
        .merged
        .iter()
        .any(|other| other.is_conditional && other.item.as_ref().is_some_and(|it| is_sibling(it.scope())))
}

/// Whether `node` is an If that picks its branch by the sizes of things.
fn tests_sizes(node: &ItemView<'_>) -> bool {
    fn is_from_sizes(value: &ValueView<'_>, depth: usize) -> bool {
        let Some(definer) = value.definer() else { return false };
        let operands = || (0..3).filter_map(|operand| definer.input(operand));
        matches!(value.fact().value, Value::Sizes(_))
            || definer.is("Shape")
            || definer.is("Size")
            || (depth > 0 && operands().any(|operand| is_from_sizes(&operand, depth - 1)))
    }
    node.is("If") && node.input(0).is_some_and(|condition| is_from_sizes(&condition, 5))
}
