//! Drafts for what the spot-checks found.

use tensorlint_formats::Severity;
use tensorlint_graph::{Part, code};
use tensorlint_ops::Reach;

use crate::diagnostics::{self, pinned_dim, probe_incomplete};
use crate::drafting::{Checked, Draft};
use crate::mending::constants;
use crate::running::{Evidence, Origin, RunFault, SpotChecks};

/// Adds what the spot-checks found, unless a draft that needs no run already says it.
pub(crate) fn add_spot_checks<'a>(checked: Checked<'a>, spot_checks: &SpotChecks, drafts: &mut Vec<Draft<'a>>) {
    let found: Vec<_> = spot_checks.faults.iter().filter_map(|fault| of_run_fault(checked, fault, drafts)).collect();
    drafts.extend(found);
    // A graph that cannot run, or runs at one odd size only, has that fault to thank for the shortfall.
    let is_faulty = drafts.iter().any(|draft| draft.severity == Severity::Error || draft.code == pinned_dim::CODE);
    if let Some(shortfall) = spot_checks.shortfall
        && !is_faulty
    {
        let message = format!("the spot-checks did not cover the whole graph: {shortfall}");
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
        Origin::Constant => {}
        Origin::Bounded => message += ", on a sample input",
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
