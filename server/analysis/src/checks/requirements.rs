//! `pinned-dim`, and nodes whose needs of a dynamic dim cannot all be met.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tensorlint_dims::{Comparison, Condition, Dim, Symbol, SymbolKind, Verdict};
use tensorlint_formats::Severity;
use tensorlint_graph::{Decl, Name, Part};
use tensorlint_ops::{Fault, Level};

use super::{Kind, Report, Subject, arrange, frozen};
use crate::{ItemView, ValueView, code};

/// The most verdicts reported. Each takes a trace of its node.
const MOST_VERDICTS: usize = 100;
/// The most conditions that are searched for those which leave a dim only a few sizes.
const MOST_SEARCHED: usize = 2_000;
/// The most of those that are looked into.
const MOST_NARROWED: usize = 8;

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
    // After a pin or an error, what else is asked of a dim most likely follows from that.
    if verdicts.is_empty() && reports.iter().all(|report| report.severity != Severity::Error) {
        let searched = 0..subject.inference.conditions().len().min(MOST_SEARCHED);
        // One slip narrows a dim at every node after it, so only the first warning is shown.
        let found: Vec<_> = searched.filter_map(|index| narrowed(subject, index)).take(MOST_NARROWED).collect();
        reports.extend(found.into_iter().min_by_key(|report| report.severity));
    }
}

/// The report for a condition that leaves dynamic dims more than one size, but only a few.
fn narrowed(subject: Subject<'_>, index: usize) -> Option<Report<'_>> {
    let (condition, _) = subject.inference.conditions().get(index)?;
    let is_named = |dim: &Dim| dim.as_symbol().is_some_and(|symbol| symbol.kind() == SymbolKind::Named);
    let (left, right) = condition.sides();
    let (left, right) = if left.as_i64().is_some() { (right, left) } else { (left, right) };
    let symbols = || {
        let symbols = condition.symbols();
        symbols
            .iter()
            .all(|symbol| symbol.kind() == SymbolKind::Named)
            .then(|| symbols.iter().map(spell).collect::<Vec<_>>())
    };
    let (severity, lead) = match (condition, right.as_i64()) {
        (Condition::Broadcasts(..), Some(size)) if is_named(left) => {
            let severity = if follows_transpose(&need(subject, index)?.1) { Severity::Warning } else { Severity::Info };
            (severity, format!("{} is dynamic, but only 1 and {size} work", symbols()?.first()?))
        }
        (Condition::Broadcasts(..), None) if is_named(left) && is_named(right) => {
            let has_both =
                |input: &Arc<Decl>| input.ty.shape().is_some_and(|it| it.contains(left) && it.contains(right));
            subject.inference.model().graph.inputs.iter().take(MOST_VERDICTS).any(has_both).then_some(())?;
            follows_transpose(&need(subject, index)?.1).then_some(())?;
            (Severity::Warning, format!("{} are dynamic, but must be equal or 1", symbols()?.join(" and ")))
        }
        (Condition::Broadcasts(..), None) if left.compare(right) == Comparison::Different => (
            Severity::Warning,
            symbols().map(|_| format!("{left} and {right} always differ, so one of them must be 1"))?,
        ),
        (Condition::Equal(..), Some(size)) if left.as_symbol().is_some_and(|it| it.kind() == SymbolKind::Data) => {
            (Severity::Info, format!("{left} depends on the data, but only {size} works"))
        }
        (Condition::Equal(..), Some(_)) => {
            let [first, second] = &symbols()?[..] else { return None };
            frozen::leading_axes(&need(subject, index)?.1).filter(|&axes| axes == 2)?;
            (Severity::Warning, format!("{first} and {second} are dynamic, but their product is fixed"))
        }
        _ => return None,
    };
    let (_, item, fault) = need(subject, index)?;
    let mut report = Report::of_fault(&item, &fault)?.kind(Kind::Alone);
    (report.code, report.severity, report.message) =
        (code::PINNED_DIM, severity, format!("{lead}: {}", report.message));
    Some(report.detail(move |report| {
        report.repairs.extend(frozen::free_leading_axes(&item));
        if report.severity <= Severity::Warning {
            arrange::rearrange(report, &item);
        }
    }))
}

/// Whether `item` is a MatMul of something just transposed, where batch axes that differ are a sign of a wrong perm.
fn follows_transpose(item: &ItemView<'_>) -> bool {
    let is_transposed = |value: ValueView<'_>| {
        let upstream = std::iter::successors(value.definer(), |item| item.input(0)?.definer());
        upstream.take(3).any(|item| item.is("Transpose"))
    };
    item.is("MatMul") && item.reads().into_iter().any(is_transposed)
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
        // A -1 beside the frozen size takes up the slack, and the failure comes later.
        let upstream = report.trails.iter().flatten().filter(|step| step.is_change()).map(|step| &step.item);
        let freed = [&item].into_iter().chain(upstream).find_map(|item| frozen::free_dim(item, symbol, size));
        report.repairs.extend(freed);
        arrange::rearrange(report, &item);
    }))
}
