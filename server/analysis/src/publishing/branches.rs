//! Failures in subgraphs that may not run.
//!
//! Exporters write branches that work only for the sizes or settings at which they are taken, so such a failure proves
//! nothing about the model, unless onnx's own inference sees it too: then no runtime loads the model.

use tensorlint_formats::Severity;
use tensorlint_graph::{Value, code};
use tensorlint_ops::{Reach, Trait};

use crate::drafting::{Checked, Draft};
use crate::engine::{ItemView, ScopeView, ValueView};

/// Gives a conditional failure its severity.
pub(super) fn settle(checked: Checked<'_>, draft: &mut Draft<'_>) {
    let Some(item) = &draft.item else { return };
    if draft.code == code::INVALID_ATTRIBUTE || fails_in_both_branches(draft, item.scope()) {
        return;
    }
    // onnx's inference has neither the user's bindings nor the sizes that the graph computes.
    // Nor does it follow a loop from trip to trip.
    let is_beyond_onnx = checked.inference.options().has_bindings()
        || item.scope().trip().is_some_and(|trip| trip > 0)
        || draft.steps().any(|it| it.item.has(Trait::Measures));
    let is_about_types = matches!(draft.code, code::SHAPE_MISMATCH | code::RANK_MISMATCH | code::INVALID_AXIS);
    let is_in_branch = item.scope().enclosing_nodes().any(|node| node.is("If"));
    if is_in_branch && (is_beyond_onnx || item.scope().enclosing_nodes().any(tests_sizes)) {
        draft.severity = Severity::Info;
    } else if is_about_types && !is_beyond_onnx && !item.has(Trait::CheckedOnlyWhenRun) {
        return;
    } else {
        draft.severity = Severity::Warning;
    }
    draft.message += if is_in_branch { "; it fails if this branch is taken" } else { "; it fails if this body runs" };
}

fn fails_in_both_branches(draft: &Draft<'_>, branch: &ScopeView<'_>) -> bool {
    let Some(parent) = branch.parent() else { return false };
    let is_in_other_branch = |item: &ItemView<'_>| {
        item.scope().parent().is_some_and(|own| own.key() == parent.key()) && !item.scope().is_same_graph(branch)
    };
    parent.is("If")
        && parent.scope().reach() == Reach::Always
        && draft.merged.iter().any(|other| other.is_conditional && other.item.as_ref().is_some_and(is_in_other_branch))
}

/// Whether `node` is an If that picks its branch by the sizes of things.
fn tests_sizes(node: &ItemView<'_>) -> bool {
    node.is("If") && node.input(0).is_some_and(|condition| is_from_sizes(&condition, 5))
}

fn is_from_sizes(value: &ValueView<'_>, depth: usize) -> bool {
    let Some(definer) = value.definer() else { return false };
    if matches!(value.fact().value, Value::Sizes(_)) || definer.has(Trait::Measures) {
        return true;
    }
    depth > 0 && (0..3).filter_map(|index| definer.input(index)).any(|operand| is_from_sizes(&operand, depth - 1))
}
