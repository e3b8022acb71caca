//! `pinned-dim`, and nodes whose needs of a dynamic dim cannot all be met.

use rustc_hash::FxHashSet;
use tensorlint_dims::{Condition, Dim, Symbol, Verdict};
use tensorlint_formats::Severity;
use tensorlint_graph::{Name, Part};
use tensorlint_ops::{Fault, Level};

use super::{Kind, Report, Subject, arrange};
use crate::{ItemView, code};

/// The most verdicts reported. Each takes a trace of its node.
const MOST_VERDICTS: usize = 100;

pub(super) fn check<'a>(subject: Subject<'a>, reports: &mut Vec<Report<'a>>) {
    let verdicts = &subject.inference.solved().verdicts;
    // An earlier need that a later one conflicts with is told as part of that conflict.
    let mut told = FxHashSet::default();
    for (index, verdict) in verdicts.iter().take(MOST_VERDICTS) {
        if let Verdict::Conflicts(earlier) = verdict
            && earlier.iter().all(|index| !told.contains(index))
        {
            told.extend(earlier.iter().copied());
            reports.extend(conflict(subject, *index, earlier));
        }
    }
    for (index, verdict) in verdicts.iter().take(MOST_VERDICTS).filter(|(index, _)| !told.contains(index)) {
        if let Verdict::Pins(symbol, size) = verdict {
            reports.extend(pin(subject, *index, symbol, *size));
        }
    }
}

/// The node that needs the condition at `index`, and what it would report were that false.
fn need<'a>(subject: Subject<'a>, index: usize) -> Option<(&'a Condition, ItemView<'a>, Fault)> {
    let (condition, id) = subject.inference.conditions().get(index)?;
    let (item, fault) = subject.inference.main().item(*id)?.requirement(condition)?;
    let fault = fault.unwrap_or_else(|| {
        let (left, right) = condition.sides();
        let relation = if matches!(condition, Condition::AtMost(..)) { "be at most" } else { "match" };
        let label = item.node().map(|node| node.label()).unwrap_or_default().quoted();
        Fault::new(Level::Fails, code::SHAPE_MISMATCH, format!("{label} needs {left} to {relation} {right}"))
    });
    Some((condition, item, fault))
}

fn spell(symbol: &Symbol) -> String {
    let name = Name::new(symbol.name()).quoted();
    symbol.axis().map_or(name.clone(), |axis| format!("axis {axis} of {name}"))
}

fn conflict<'a>(subject: Subject<'a>, index: usize, earlier: &[usize]) -> Option<Report<'a>> {
    let (condition, item, fault) = need(subject, index)?;
    let mut report = Report::of_fault(&item, &fault)?;
    let symbols: Vec<_> = condition.symbols().iter().filter(|symbol| symbol.is_printable()).map(spell).collect();
    let symbols = if symbols.is_empty() { "the inputs".into() } else { symbols.join(" and ") };
    let pinned = subject.inference.solved().verdicts.iter().find_map(|(index, verdict)| match verdict {
        Verdict::Pins(symbol, size) if earlier.contains(index) => Some((symbol, size)),
        _ => None,
    });
    report.message += &match pinned {
        Some((symbol, size)) => format!("; an earlier node works only when {} is {size}", spell(symbol)),
        None if earlier.is_empty() => format!("; no size of {symbols} makes that work"),
        None => format!("; no size of {symbols} suits both this and the nodes before it"),
    };
    for (_, other, fault) in earlier.iter().rev().take(3).filter_map(|&index| need(subject, index)) {
        if other.key() != item.key() {
            report = report.note(other.id().at(Part::Op), format!("at other sizes, {}", fault.message));
        }
        report.leads.extend(Report::of_fault(&other, &fault)?.leads);
    }
    Some(report.detail(move |report| {
        arrange::rearrange(report, &item);
    }))
}

fn pin<'a>(subject: Subject<'a>, index: usize, symbol: &'a Symbol, size: i64) -> Option<Report<'a>> {
    let (condition, item, fault) = need(subject, index)?;
    let mut report = Report::of_fault(&item, &fault)?;
    let at_size = |dim: &Dim| dim.substitute(&|other| (other == symbol).then(|| size.into())).as_i64();
    let (left, right) = condition.sides();
    if size == 0 && [left, right].iter().all(|side| side.as_i64().is_none() && at_size(side) == Some(0)) {
        report.message += &format!("; it fails unless {} is 0 and the tensors are empty", spell(symbol));
        return Some(report);
    }
    report.message = format!("{} is dynamic, but only {size} works: {}", spell(symbol), report.message);
    (report.code, report.severity) = (code::PINNED_DIM, Severity::Warning);
    Some(report.kind(Kind::Failure).detail(move |report| {
        report.repairs.extend(arrange::free_dim(&item, symbol, size));
        arrange::rearrange(report, &item);
    }))
}
