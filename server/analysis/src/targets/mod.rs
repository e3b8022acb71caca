//! `unsupported-on-target` and `differs-on-target`: what the frameworks named by `--target` make of the graph.
//!
//! Which nodes may diverge is found as they are evaluated. What is left for here needs the graph around them.

mod model;
mod provisos;
mod repair;

use rustc_hash::FxHashMap;
use tensorlint_formats::Severity;
use tensorlint_graph::{Dialect, Fact, ItemId, Name};
use tensorlint_ops::targets::{Divergence, divergences};
use tensorlint_ops::{Outcome, Reach, Site, Target};

pub(crate) use self::model::check_model;
use crate::checks::{Kind, Report, Subject};
use crate::{Finding, ItemView, Repair, code};

/// Whether any of `targets` may depart from ONNX at a node.
pub(crate) fn watches(site: &Site<'_>, outcome: &Outcome, targets: &[Target]) -> bool {
    let diverges = |&target: &Target| !divergences(site, &outcome.outputs, target).is_empty();
    !targets.is_empty() && !outcome.has_error() && targets.iter().any(diverges)
}

fn targets_of<'a>(subject: Subject<'a>) -> &'a [Target] {
    // Another framework's graph is not ONNX, so ONNX is nothing for it to depart from.
    if subject.inference.model().dialect == Dialect::Onnx { &subject.inference.options().targets } else { &[] }
}

/// One report for a node, which says what each target does.
pub(crate) fn check<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let (node, targets) = (item.node()?, targets_of(subject));
    let is_error = |finding: &Finding| matches!(finding, Finding::Fault(fault) if fault.level.is_error());
    if targets.is_empty() || item.scope().reach() == Reach::Never || item.findings().iter().any(is_error) {
        return None;
    }
    let mut found: Vec<(Target, Divergence)> =
        targets.iter().filter_map(|&target| Some((target, gravest(item, target)?))).collect();
    found.sort_by_key(|(_, divergence)| divergence.fault.level);
    let first = found.first()?.1.clone();
    // A remark is not worth adding to a warning.
    let is_remark = first.topic.is_some();
    found.retain(|(_, divergence)| divergence.topic.is_some() == is_remark);

    let mut report = Report::of_fault(item, &first.fault)?;
    report.message = found.iter().map(|(_, divergence)| &*divergence.fault.message).collect::<Vec<_>>().join("; ");
    report.kind = first.topic.as_deref().map_or(Kind::Alone, |topic| Kind::Once(Name::new(topic)));
    for (target, divergence) in found {
        if !is_remark && divergence.rewrite.is_some() {
            report.repairs.push(rewriting(node.id, target));
        }
    }
    reports.push(report);
    Some(())
}

/// The gravest way in which `target` departs from ONNX at a node.
fn gravest(item: &ItemView<'_>, target: Target) -> Option<Divergence> {
    let fact = |result| item.output(result).map_or(Fact::UNKNOWN, |value| value.fact().clone());
    let outputs: Vec<Fact> = (0..item.node()?.outputs.len()).map(fact).collect();
    let counts = |divergence: &Divergence| divergence.provisos.iter().all(|&proviso| provisos::holds(item, proviso));
    item.with_site(|site| divergences(&site, &outputs, target))?.into_iter().find(counts)
}

/// The portable form of a node. It may hold sizes, so it is offered only if it is the same for every input.
fn rewriting(node: ItemId, target: Target) -> Repair {
    Repair::later(move |grounds| {
        grounds.guaranteed().agreed(node, |item| repair::of(item, &gravest(item, target)?.rewrite?))
    })
}

/// Where ONNX's own behaviour at a node already has a warning, leaves one report: the target's if it is an error, and
/// else that warning, with what the target does added.
pub(crate) fn join_with_warnings(reports: &mut Vec<Report<'_>>) {
    const WARNINGS: [&str; 6] = [
        code::POOLING_WINDOW,
        code::RESIZE_LENGTH,
        code::TRUNCATING_DIVISION,
        code::DIVISION_OVERFLOW,
        code::INTEGER_OVERFLOW,
        code::LOSSY_CAST,
    ];
    let key = |report: &Report<'_>| report.item.as_ref().map(ItemView::key);
    let is_ours = |report: &Report<'_>| matches!(report.code, code::UNSUPPORTED_ON_TARGET | code::DIFFERS_ON_TARGET);
    let ours = reports.iter().enumerate().filter(|(_, report)| is_ours(report));
    let ours: FxHashMap<_, _> = ours.filter_map(|(index, report)| Some((key(report)?, index))).collect();
    let mut is_kept = vec![true; reports.len()];
    for index in 0..reports.len() {
        let is_warning = WARNINGS.contains(&reports[index].code);
        let Some(&other) = key(&reports[index]).filter(|_| is_warning).and_then(|key| ours.get(&key)) else { continue };
        if reports[other].severity == Severity::Error {
            is_kept[index] = false;
        } else if std::mem::take(&mut is_kept[other]) {
            reports[index].message = format!("{}; {}", reports[index].message, reports[other].message);
        }
    }
    let mut is_kept = is_kept.into_iter();
    reports.retain(|_| is_kept.next().unwrap_or(true));
}
