//! Drafts for what the spot-checks found.

use tensorlint_formats::Severity;
use tensorlint_graph::{Part, code};
use tensorlint_ops::Reach;

use crate::diagnostics::{self, pinned_dim, probe_incomplete};
use crate::drafting::{Checked, Draft};
use crate::mending::{constants, widening};
use crate::running::{Evidence, Harm, Origin, RunFault, Shortfall, SpotChecks};

/// Adds what the spot-checks found, unless a draft that needs no run already says it.
pub(crate) fn add_spot_checks<'a>(checked: Checked<'a>, spot_checks: &SpotChecks, drafts: &mut Vec<Draft<'a>>) {
    for fault in &spot_checks.faults {
        let draft = of_run_fault(checked, fault, drafts).map(|draft| with_harm(checked, draft, fault, spot_checks));
        drafts.extend(draft);
    }
    // A graph that cannot run, or runs at one odd size only, has that fault to thank for the shortfall.
    let is_faulty = drafts.iter().any(|draft| draft.severity == Severity::Error || draft.code == pinned_dim::CODE);
    if let Some(shortfall) = spot_checks.shortfall.filter(|it| *it != Shortfall::WeightsAreInputs)
        && !is_faulty
    {
        let message = format!("the spot-checks did not cover the whole graph: {}", shortfall.reason());
        drafts.push(probe_incomplete::DEFINITION.at(checked.model().graph.id.at(Part::Name), message));
    }
}

fn of_run_fault<'a>(checked: Checked<'a>, fault: &RunFault, drafts: &[Draft<'a>]) -> Option<Draft<'a>> {
    let item = checked.inference.item(fault.item)?;
    let mentions_it = |draft: &Draft<'_>| {
        draft.place.item == fault.item || draft.related.iter().any(|note| note.place.item == fault.item)
    };
    let is_said = drafts.iter().any(|draft| draft.severity <= Severity::Warning && mentions_it(draft));
    // If folding has seen the same, the check for it has had its say.
    if is_said || item.witness(fault.code).is_some() {
        return None;
    }
    let mut message = match &fault.evidence {
        Evidence::Witness(witness) => diagnostics::definition_of(fault.code)?.word_witness?(&item, witness)?,
        Evidence::Failure(message) | Evidence::Remark(message) => message.clone(),
    };
    match fault.origin {
        _ if fault.code == code::INTERNAL_ERROR => {}
        Origin::Constant | Origin::Range => {}
        Origin::Given => message += ", on the given inputs",
        Origin::Sizes => message += ", at each size that was tried",
        Origin::Bounded => message += ", on a sample input",
        Origin::Learned => message += ", on each sample input",
        Origin::AnyInput | Origin::RightInput => message += "; every sample input went wrong here",
    }
    let draft = constants::warning(&item, fault.code, message);
    let is_certain = fault.origin == Origin::Constant
        && item.scope().reach() == Reach::Always
        && !super::overridable::rests_on_a_default(checked, item.reads());
    Some(if is_certain && matches!(fault.evidence, Evidence::Failure(_)) {
        draft.severity(Severity::Error)
    } else {
        draft
    })
}

/// Says what comes of an infinity, and offers to avoid one that is an overflow.
fn with_harm<'a>(checked: Checked<'a>, mut draft: Draft<'a>, fault: &RunFault, spot_checks: &SpotChecks) -> Draft<'a> {
    if let Some((node, what)) = fault.harm.and_then(Harm::consequence)
        && let Some(item) = checked.inference.item(node)
    {
        draft.message += &format!("; {} {what}", item.op_name());
        draft = draft.note(node.at(Part::Op), format!("this {what}"));
    }
    if let Some((item, inputs)) = draft.item.as_ref().zip(spot_checks.inputs.clone())
        && fault.is_overflow()
        && checked.is_onnx()
    {
        draft.fixes.extend(widening::compute_in_float32(item, inputs));
    }
    draft
}
