//! Failures that the caller can avoid, or that a runtime only warns of, prove nothing against the model.

use tensorlint_formats::Severity;
use tensorlint_graph::Role;
use tensorlint_ops::Aspect;

use crate::diagnostics::declaration_mismatch;
use crate::drafting::{Checked, Draft, Merging};
use crate::engine::{ItemView, ValueView};
use crate::trail::{Effect, Step};

/// The most values that are looked at upstream of a node.
const MOST_SEARCHED: usize = 2_000;

/// Makes a warning of an error that rests on an input's default, or on a declaration that no runtime enforces.
pub(super) fn settle(checked: Checked<'_>, draft: &mut Draft<'_>) {
    if draft.severity != Severity::Error || !matches!(draft.merging, Merging::Failure | Merging::Declaration) {
        return;
    }
    let is_about_elements = |step: &&Step<'_>| matches!(step.lead.aspect, Aspect::Element(_) | Aspect::Value);
    let default = draft.steps().filter(is_about_elements).find(|step| is_default(checked, &step.lead.value));
    if let Some(name) = default.map(|step| step.lead.value.quoted()) {
        draft.message += &format!("; that is with the default of the input {name}, which a caller may replace");
        draft.severity = Severity::Warning;
    } else if is_static_output(checked, draft) {
        draft.message += "; the input is dynamic and this output is not, so ONNX Runtime warns at every such run";
        draft.severity = Severity::Warning;
    } else if draft.with_merged().all(is_declared_shape) && draft.steps().any(is_carried) {
        draft.message += "; no runtime holds a Loop's body to that declaration";
        draft.severity = Severity::Warning;
    }
}

fn is_declared_shape(draft: &Draft<'_>) -> bool {
    let is_in_a_loop = |item: &ItemView<'_>| item.scope().enclosing_nodes().any(|node| node.is("Loop"));
    draft.code == declaration_mismatch::CODE
        && draft.item.as_ref().is_some_and(is_in_a_loop)
        && draft.leads.iter().all(|lead| lead.aspect != Aspect::DType)
}

/// Whether the step is at a value that a Loop carries, whose shape onnx's inference does not follow.
fn is_carried(step: &Step<'_>) -> bool {
    step.item.has_role(Role::Input) && step.item.scope().parent().is_some_and(|parent| parent.is("Loop"))
}

/// Whether `value` is an input of the model that is taken to hold its default.
fn is_default(checked: Checked<'_>, value: &ValueView<'_>) -> bool {
    // Up to IR version 3 every initializer has to be listed as an input, and runtimes take them all for constants.
    checked.model().header.ir_version.is_none_or(|version| version > 3)
        && value.scope().is_main()
        && value.definer().is_some_and(|definer| definer.has_role(Role::Input))
        && value.fact().is_constant()
        && !checked.inference.options().inputs.contains_key(&value.name())
}

/// Whether any of `values` is computed from an input's default.
pub(super) fn rests_on_a_default<'a>(checked: Checked<'a>, mut values: Vec<ValueView<'a>>) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(value) = values.pop().filter(|_| seen.len() < MOST_SEARCHED) {
        if is_default(checked, &value) {
            return true;
        }
        if let Some(definer) = value.definer().filter(|definer| seen.insert(definer.key())) {
            values.extend(definer.reads());
        }
    }
    false
}

/// Whether only outputs contradict a size, and that is the size which the user gave to a dynamic dim.
fn is_static_output(checked: Checked<'_>, draft: &Draft<'_>) -> bool {
    let is_of_an_output = |draft: &Draft<'_>| {
        let is_output = |value: &ValueView<'_>| {
            value.scope().is_main() && value.declarations().iter().all(|it| it.has_role(Role::Output))
        };
        draft.code == declaration_mismatch::CODE && draft.leads.iter().all(|lead| is_output(&lead.value))
    };
    let is_bound_dim = |step: &Step<'_>| match (step.item.decl(), step.lead.aspect) {
        (Some((Role::Input, input)), Aspect::Dim(axis)) if step.item.scope().is_main() => {
            input.ty.shape().and_then(|dims| dims.get(axis)).is_some_and(|dim| dim.as_i64().is_none())
        }
        _ => false,
    };
    let is_on_its_own_axis = |step: &Step<'_>| step.effect != Effect::Made && step.effect != Effect::Moved;
    checked.is_onnx()
        && draft.with_merged().all(is_of_an_output)
        && draft.steps().any(is_bound_dim)
        && draft.steps().all(is_on_its_own_axis)
}
