//! What kernels saw go wrong: while folding constants, and while probing.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Part};
use tensorlint_ops::{Aspect, Reach};

use crate::checks::{Kind, Report, Subject};
use crate::execute::{Origin, Probe, Said, Spot, escapes};
use crate::fixes::compute_in;
use crate::trail::Lead;
use crate::{ItemView, Repair, code};

/// The headline for a kernel's witness.
fn headline(item: &ItemView<'_>, code: &str, witness: &str) -> Option<String> {
    let (op, result) = (item.node()?.op, item.output(0)?);
    let (name, dtype) = (result.name().quoted(), result.fact().dtype()?);
    Some(match code {
        code::LOSSY_CAST => format!("{name} does not fit the {dtype} that {op} makes of it: {witness}"),
        code::INTEGER_OVERFLOW => format!("{op} overflows {dtype} in {name}: {witness}"),
        code::DIVISION_OVERFLOW if dtype.bits() < 32 => format!("{witness} in {name}"),
        code::DIVISION_OVERFLOW => format!("{witness} in {name}, which kills ONNX Runtime's process"),
        code::NON_FINITE if witness.ends_with("NaN") => format!("NaN first appears in {name}: {witness}"),
        code::NON_FINITE => format!("infinity first appears in {name}: {witness}"),
        _ => format!("in the {op} that makes {name}, {witness}"),
    })
}

fn warning<'a>(item: &ItemView<'a>, code: &'static str, message: String) -> Report<'a> {
    let constants = item.reads().into_iter().filter(|value| value.fact().constant().is_some());
    let report = Report::on(item, Part::Op, code, Severity::Warning, message);
    constants.fold(report, |report, value| report.following(Lead::new(&value, Aspect::Value)))
}

/// Faults among constants, which folding finds at every keystroke. Casts and quotients have checks of their own.
pub(in crate::checks) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let is_cast = item.events().iter().any(|event| event.code == code::LOSSY_CAST);
    for event in item.events().iter().filter(|_| item.scope().reach() != Reach::Never && !is_cast) {
        let kind = match event.code {
            code::INTEGER_OVERFLOW if !wraps_on_purpose(item) => Kind::Cause,
            code::DIVISION_OVERFLOW => Kind::Cause,
            code::NON_FINITE if escapes(item) => Kind::Alone,
            _ => continue,
        };
        let (report, item) = (warning(item, event.code, headline(item, event.code, &event.witness)?), item.clone());
        reports.push(report.kind(kind).detail(move |report| {
            let wider = (report.code == code::INTEGER_OVERFLOW).then(|| compute_in(&item, 0, DType::Int64)).flatten();
            report.repairs.extend(wider.map(|edits| Repair::risky("Compute in int64", edits)));
        }));
    }
    Some(())
}

/// Hashes and random generators count on wide unsigned integers wrapping.
fn wraps_on_purpose(item: &ItemView<'_>) -> bool {
    item.output(0)
        .and_then(|result| result.fact().dtype())
        .is_some_and(|dtype| !dtype.is_signed() && dtype.bits() >= 32)
}

/// Adds what the probe found, unless a report that needs no run already says it.
pub(crate) fn add_probed<'a>(subject: Subject<'a>, probe: &Probe, reports: &mut Vec<Report<'a>>) {
    let found: Vec<_> = probe.spots.iter().filter_map(|spot| of_spot(subject, spot, reports)).collect();
    reports.extend(found);
    // A graph that cannot run, or runs at one odd size only, has that fault to thank, and one fault is one report.
    let is_faulty = reports.iter().any(|report| report.severity == Severity::Error || report.code == code::PINNED_DIM);
    if let Some(shortfall) = probe.shortfall.filter(|_| !is_faulty) {
        let message = format!("the spot-checks did not cover the whole graph: {shortfall}");
        let place = subject.inference.model().graph.id.at(Part::Name);
        reports.push(Report::at(place, code::PROBE_INCOMPLETE, Severity::Info, message));
    }
}

fn of_spot<'a>(subject: Subject<'a>, spot: &Spot, reports: &[Report<'a>]) -> Option<Report<'a>> {
    let item = subject.inference.item(spot.item)?;
    let mentions = |report: &Report<'_>| {
        report.place.item == spot.item || report.related.iter().any(|note| note.place.item == spot.item)
    };
    let is_said = reports.iter().any(|report| report.severity <= Severity::Warning && mentions(report));
    // Folding has seen this very event, and the check for it has had its say.
    let is_folded = item.events().iter().any(|event| event.code == spot.code);
    let follows_cast =
        || item.reads().iter().any(|value| value.fact().constant().is_some() && super::as_written(value).is_none());
    let is_cast = spot.code == code::NON_FINITE && (item.is("Cast") || item.is("CastLike") || follows_cast());
    // Tiny probabilities and weights vanish in float16 all the time, and are not missed.
    let is_flushed = spot.code == code::LOSSY_CAST
        && spot.witness.trim_end_matches('0').trim_end_matches('-').ends_with("becomes ")
        && item.output(0)?.fact().dtype()?.is_float();
    if is_flushed || is_said || is_folded || is_cast || (spot.code == code::INTEGER_OVERFLOW && wraps_on_purpose(&item))
    {
        return None;
    }
    let said =
        if spot.kind == Said::Numbers { headline(&item, spot.code, &spot.witness)? } else { spot.witness.clone() };
    let message = match spot.origin {
        _ if spot.code == code::INTERNAL_ERROR => said,
        Origin::Constant => said,
        Origin::Bounded => format!("{said}, on a sample input"),
        Origin::Free | Origin::Steered => format!("{said}; every sample input went wrong here"),
    };
    let is_proved =
        spot.kind == Said::Refusal && spot.origin == Origin::Constant && item.scope().reach() == Reach::Always;
    let mut report = warning(&item, spot.code, message);
    if is_proved {
        report.severity = Severity::Error;
    }
    Some(report)
}
