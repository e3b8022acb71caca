//! From reports to diagnostics: merging, the user's own severities and ignores, the cap on floods, and offsets.

use rustc_hash::FxHashSet;
use tensorlint_formats::{Problem, Severity};
use tensorlint_graph::Part;

use super::directives::Directives;
use super::{Kind, Report, Subject, branches, merge};
use crate::fixes::Involved;
use crate::trail::{self, MOST_NOTES, Note};
use crate::{Diagnostic, Related, Repair, code};

/// The most errors and warnings shown for one model, and again the most infos and hints.
const MOST_SHOWN: usize = 200;
/// The most merged reports that are listed as related locations.
const MOST_ECHOES: usize = 3;

/// The diagnostics for the reader's `problems` and the checks' `reports`.
pub(crate) fn publish(subject: Subject<'_>, problems: Vec<Problem>, reports: Vec<Report<'_>>) -> Vec<Diagnostic> {
    let directives = Directives::of(subject);
    let severities = &subject.inference.options().severities;
    let severity = |code: &str, own: Severity| {
        severities.get(code).copied().unwrap_or(Some(own)).filter(|_| !directives.ignores_everywhere(code))
    };
    let mut shown = Vec::new();
    for problem in problems {
        let Some(severity) = severity(problem.code, problem.severity) else { continue };
        if !directives.ignores(problem.code, &problem.range) {
            shown.push(of_problem(subject, Problem { severity, ..problem }));
        }
    }

    let mut reports = merge::merge(reports);
    reports.iter_mut().filter(|report| report.is_conditional).for_each(|report| branches::settle(subject, report));
    reports.retain_mut(|report| severity(report.code, report.severity).map(|own| report.severity = own).is_some());
    reports.sort_by_key(|report| report.severity);
    let (mut counts, mut left_out) = ([0, 0], 0);
    for report in reports {
        let count = &mut counts[usize::from(report.severity > Severity::Warning)];
        if *count == MOST_SHOWN {
            left_out += 1;
            continue;
        }
        let range = subject.source.locate(report.place).unwrap_or_default();
        if !directives.ignores(report.code, &range) {
            *count += 1;
            shown.push(Diagnostic { range, ..complete(subject, report) });
        }
    }
    adopt_literals(&mut shown);
    if let Some(severity) = severity(code::TOO_MANY_DIAGNOSTICS, Severity::Info).filter(|_| left_out > 0) {
        let message = format!("at least {left_out} more diagnostics are not shown, past the limit of {MOST_SHOWN}");
        let range = shown.iter().map(|shown| shown.range.clone()).max_by_key(|range| range.start).unwrap_or_default();
        let fixes = Vec::new();
        shown.push(of_problem(subject, Problem { code: code::TOO_MANY_DIAGNOSTICS, severity, message, range, fixes }));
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

fn of_problem(subject: Subject<'_>, problem: Problem) -> Diagnostic {
    Diagnostic {
        code: problem.code,
        severity: problem.severity,
        message: problem.message,
        range: problem.range,
        node: None,
        related: Vec::new(),
        is_unnecessary: false,
        source: subject.index,
        repairs: problem.fixes.into_iter().map(Repair::Text).collect(),
        involved: Involved::default(),
    }
}

/// The diagnostic for a report that is to be shown, but for its range.
fn complete(subject: Subject<'_>, mut report: Report<'_>) -> Diagnostic {
    report.run_detail();
    adopt_cause(&mut report);
    let involved = involved_calls(&report);
    let mut notes = std::mem::take(&mut report.related);
    notes.extend(call_notes(&report));
    notes.truncate(MOST_NOTES);
    let mut echoes = echoes(&report);
    echoes.truncate(MOST_NOTES - notes.len());
    let said: FxHashSet<_> = notes.iter().map(|note| note.place.item).collect();
    for trail in &mut report.trails {
        trail.retain(|step| !said.contains(&step.item.id()) && step.item.id() != report.place.item);
    }
    notes.extend(trail::notes(&report.trails, MOST_NOTES - notes.len() - echoes.len().min(1)));
    notes.extend(echoes);
    notes.truncate(MOST_NOTES);
    let locate = |note: Note| Some(Related { range: subject.source.locate(note.place)?, message: note.message });
    Diagnostic {
        code: report.code,
        severity: report.severity,
        node: report.label(),
        message: report.message,
        range: 0..0,
        related: notes.into_iter().filter_map(locate).collect(),
        is_unnecessary: report.is_unnecessary,
        source: subject.index,
        repairs: report.repairs,
        involved,
    }
}

fn involved_calls(report: &Report<'_>) -> Involved {
    let mut involved = Involved::default();
    for report in [report].into_iter().chain(&report.merged) {
        let on_trails = report.trails.iter().flatten().map(|step| &step.item);
        report.item.iter().chain(on_trails).for_each(|item| involved.add(item));
    }
    involved
}

/// Leads a failure with the warning that explains it, and prefers that warning's repairs.
fn adopt_cause(report: &mut Report<'_>) {
    let is_cause = |other: &&mut Report<'_>| other.kind == Kind::Cause && other.code != code::PINNED_DIM;
    let Some(cause) = report.merged.iter_mut().find(is_cause).filter(|_| report.kind != Kind::Cause) else { return };
    cause.run_detail();
    report.message = format!("{}; before that, {}", report.message, cause.message);
    report.related.insert(0, Note { place: cause.place, message: cause.message.clone() });
    report.repairs.splice(0..0, cause.repairs.drain(..));
}

/// The calls in which a function's node is at fault, unless it is so whatever the call.
fn call_notes(report: &Report<'_>) -> Vec<Note> {
    let instances = || [report].into_iter().chain(&report.merged).filter(|other| other.place == report.place);
    let calls: Option<Vec<_>> = instances().map(|other| other.item.as_ref()?.scope().call()).collect();
    let calls = calls.unwrap_or_default();
    let enclosing =
        std::iter::successors(calls.first().and_then(|call| call.scope().call()), |call| call.scope().call());
    let mut seen = FxHashSet::default();
    let distinct = calls.iter().copied().filter(|call| seen.insert(call.id())).take(MOST_ECHOES);
    let note = |call: &crate::ItemView<'_>| {
        Some(Note { place: call.id().at(Part::Op), message: format!("in this call of {}", call.node()?.op.quoted()) })
    };
    distinct.chain(enclosing.take(2)).filter_map(note).collect()
}

/// Where else the same fault shows.
fn echoes(report: &Report<'_>) -> Vec<Note> {
    let mut seen = FxHashSet::from_iter([report.place]);
    let others = report.merged.iter().filter(|other| other.kind != Kind::Cause && seen.insert(other.place));
    // A node after the fault may have had nothing but unknown sizes to go on.
    let others = others.filter(|other| other.kind != Kind::Failure || !other.message.contains(" ?"));
    let note = |other: &Report<'_>| match other.kind {
        Kind::Once(_) if other.message == report.message => Note { place: other.place, message: "also here".into() },
        _ => Note { place: other.place, message: format!("also: {}", other.message) },
    };
    others.take(MOST_ECHOES).map(note).collect()
}
