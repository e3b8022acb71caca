//! From drafts to diagnostics: merging, the user's own severities and ignores, the cap on floods, and offsets.

use rustc_hash::FxHashSet;
use tensorlint_formats::{Severity, TextFault};
use tensorlint_graph::{Code, Part, code};

use super::diagnostic::{Diagnostic, Related};
use super::directives::Directives;
use super::{Floods, branches, merge, overridable};
use crate::diagnostics::{pinned_dim, too_many_diagnostics};
use crate::drafting::{Checked, Draft, Merging};
use crate::editing::InvolvedCalls;
use crate::engine::ItemView;
use crate::trail::Note;
use crate::trail::{self, MOST_NOTES};

/// The most errors and warnings shown for one model, and again the most infos and hints.
const MOST_SHOWN: usize = 200;
/// The most merged drafts that are listed as related locations.
const MOST_ECHOES: usize = 3;

/// The diagnostics for the reader's `faults` and the checks' `drafts`.
pub(crate) fn publish(
    checked: Checked<'_>,
    directives: &Directives,
    faults: Vec<TextFault>,
    drafts: Vec<Draft<'_>>,
    floods: Floods,
) -> Vec<Diagnostic> {
    let severities = &checked.inference.options().severities;
    let severity = |code: Code, own: Severity| {
        severities.get(&code).copied().unwrap_or(Some(own)).filter(|_| !directives.ignores_everywhere(code))
    };
    let mut shown = Vec::new();
    for fault in faults {
        let Some(severity) = severity(fault.code, fault.severity) else { continue };
        if !directives.ignores(fault.code, &fault.range) {
            shown.push(Diagnostic::of_text_fault(checked.index, TextFault { severity, ..fault }));
        }
    }

    let mut drafts = merge::merge(drafts, floods);
    drafts.retain_mut(|draft| {
        if draft.is_conditional {
            branches::settle(checked, draft);
        }
        overridable::settle(checked, draft);
        let Some(chosen) = severity(draft.code, draft.severity) else { return false };
        draft.severity = chosen;
        true
    });
    drafts.sort_by_key(|draft| draft.severity);
    let (mut counts, mut left_out) = ([0, 0], 0);
    for draft in drafts {
        let count = &mut counts[usize::from(draft.severity > Severity::Warning)];
        if *count == MOST_SHOWN * checked.flood_scale {
            left_out += 1;
            continue;
        }
        let range = checked.source.locate(draft.place).unwrap_or_default();
        if !directives.ignores(draft.code, &range) {
            *count += 1;
            shown.push(Diagnostic { range, ..diagnostic_of(checked, draft) });
        }
    }
    adopt_literals(&mut shown);
    if let Some(severity) = severity(too_many_diagnostics::CODE, Severity::Info).filter(|_| left_out > 0) {
        let message = format!("at least {left_out} more diagnostics are not shown, past the limit of {MOST_SHOWN}");
        let range = shown.iter().map(|shown| shown.range.clone()).max_by_key(|range| range.start).unwrap_or_default();
        let fixes = Vec::new();
        shown.push(Diagnostic::of_text_fault(
            checked.index,
            TextFault { code: too_many_diagnostics::CODE, severity, message, range, fixes },
        ));
    }
    shown
}

/// Folds the reader's warning of a number that wraps into the error whose trail ends at it.
fn adopt_literals(shown: &mut Vec<Diagnostic>) {
    for index in (0..shown.len()).rev() {
        if shown[index].code != code::INVALID_LITERAL || shown[index].severity != Severity::Warning {
            continue;
        }
        let (start, said) = (shown[index].range.start, format!("; before that, {}", shown[index].message));
        let follows = |other: &&mut Diagnostic| {
            other.severity == Severity::Error && other.related.iter().any(|step| step.range.contains(&start))
        };
        if let Some(error) = shown.iter_mut().find(follows) {
            error.message += &said;
            shown.remove(index);
        }
    }
}

/// The diagnostic for a draft that is to be shown, but for its range.
fn diagnostic_of(checked: Checked<'_>, mut draft: Draft<'_>) -> Diagnostic {
    draft.complete();
    adopt_cause(&mut draft);
    let involved = involved_calls(&draft);
    let mut notes = std::mem::take(&mut draft.related);
    notes.extend(call_notes(&draft));
    notes.truncate(MOST_NOTES);
    let mut echoes = echoes(&draft);
    echoes.truncate(MOST_NOTES - notes.len());
    let said: FxHashSet<_> = notes.iter().map(|note| note.place.item).collect();
    for trail in &mut draft.trails {
        trail.retain(|step| !said.contains(&step.item.id()) && step.item.id() != draft.place.item);
    }
    notes.extend(trail::notes(&draft.trails, MOST_NOTES - notes.len() - echoes.len().min(1)));
    notes.extend(echoes);
    notes.truncate(MOST_NOTES);
    let locate = |note: Note| Some(Related { range: checked.source.locate(note.place)?, message: note.message });
    Diagnostic {
        code: draft.code,
        severity: draft.severity,
        node: draft.label(),
        message: draft.message,
        range: 0..0,
        related: notes.into_iter().filter_map(locate).collect(),
        elsewhere: draft.elsewhere,
        is_unnecessary: draft.is_unnecessary,
        source: checked.index,
        item: Some(draft.item.as_ref().map_or(draft.place.item, ItemView::id)),
        fixes: draft.fixes,
        involved,
    }
}

fn involved_calls(draft: &Draft<'_>) -> InvolvedCalls {
    let mut involved = InvolvedCalls::default();
    for draft in draft.with_merged() {
        let on_trails = draft.trails.iter().flatten().map(|step| &step.item);
        draft.item.iter().chain(on_trails).for_each(|item| involved.add(item));
    }
    involved
}

/// Leads a failure with the warning that explains it, and prefers that warning's fixes.
fn adopt_cause(draft: &mut Draft<'_>) {
    let is_cause = |other: &&mut Draft<'_>| other.merging == Merging::Cause && other.code != pinned_dim::CODE;
    let Some(cause) = draft.merged.iter_mut().find(is_cause).filter(|_| draft.merging != Merging::Cause) else {
        return;
    };
    cause.complete();
    draft.message = format!("{}; before that, {}", draft.message, cause.message);
    draft.related.insert(0, Note { place: cause.place, message: cause.message.clone() });
    draft.fixes.splice(0..0, cause.fixes.drain(..));
}

/// The calls in which a function's node is at fault, unless it is so whatever the call.
fn call_notes(draft: &Draft<'_>) -> Vec<Note> {
    let instances = || draft.with_merged().filter(|other| other.place == draft.place);
    let calls: Option<Vec<_>> = instances().map(|other| other.item.as_ref()?.scope().call()).collect();
    let calls = calls.unwrap_or_default();
    let enclosing =
        std::iter::successors(calls.first().and_then(|call| call.scope().call()), |call| call.scope().call());
    let mut seen = FxHashSet::default();
    let distinct = calls.iter().copied().filter(|call| seen.insert(call.id())).take(MOST_ECHOES);
    let note = |call: &ItemView<'_>| {
        Some(Note { place: call.id().at(Part::Op), message: format!("in this call of {}", call.node()?.op.quoted()) })
    };
    distinct.chain(enclosing.take(2)).filter_map(note).collect()
}

/// Where else the same fault shows.
fn echoes(draft: &Draft<'_>) -> Vec<Note> {
    let mut seen = FxHashSet::from_iter([draft.place]);
    let others = draft.merged.iter().filter(|other| other.merging != Merging::Cause && seen.insert(other.place));
    // A node after the fault may have had nothing but unknown sizes to go on.
    let others = others.filter(|other| other.merging != Merging::Failure || !has_unknown_sizes(other));
    let note = |other: &Draft<'_>| match other.merging {
        Merging::OncePer(_) if other.message == draft.message => {
            Note { place: other.place, message: "also here".into() }
        }
        _ => Note { place: other.place, message: format!("also: {}", other.message) },
    };
    others.take(MOST_ECHOES).map(note).collect()
}

fn has_unknown_sizes(draft: &Draft<'_>) -> bool {
    draft.leads.iter().filter_map(|lead| lead.value.shape()).flatten().any(|dim| !dim.is_printable())
}
