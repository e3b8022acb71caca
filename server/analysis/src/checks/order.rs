//! `unsorted-nodes` and `cycle`: a node comes after those whose results it reads.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_graph::{Name, Part};

use super::names::read_at;
use super::{Report, Subject};
use crate::fixes::sorting;
use crate::{Finding, ItemView, ScopeView, code};

/// The most nodes visited in looking for cycles in one graph.
const MOST_VISITS: usize = 10_000;

pub(super) fn check<'a>(subject: Subject<'a>, scope: &ScopeView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let scope = &if scope.is_main() { subject.as_written.main() } else { scope.clone() };
    let (mut budget, mut in_cycles, mut early) = (MOST_VISITS, FxHashSet::default(), Vec::new());
    for item in scope.noted() {
        for finding in item.findings() {
            let Finding::Unsorted(name) = *finding else { continue };
            if in_cycles.contains(&item.id()) {
                continue;
            }
            match cycle(&item, name, &mut budget) {
                Some(nodes) => {
                    in_cycles.extend(nodes.iter().map(|(node, _)| node.id()));
                    reports.push(cycle_report(&item, name, &nodes));
                }
                None => early.push((item.clone(), name)),
            }
        }
    }
    let (item, name) = early.first()?;
    let others = early.iter().map(|(_, name)| *name).collect::<FxHashSet<_>>().len() - 1;
    let more = match others {
        0 => String::new(),
        1 => ", and so is 1 other value".into(),
        _ => format!(", and so are {others} other values"),
    };
    let message = format!("{} is read before the node that makes it{more}", name.quoted());
    let mut report = Report::on(item, read_at(item, *name), code::UNSORTED_NODES, Severity::Error, message);
    let mut seen = FxHashSet::default();
    for (_, name) in early.iter().filter(|(_, name)| seen.insert(*name)).take(6) {
        report = report.note(scope.own_value(*name)?.place()?, format!("{} is made here", name.quoted()));
    }
    reports.push(report.repair(sorting(scope.graph().id)));
    Some(())
}

/// The nodes by which `name` depends on `reader`, each with the value that it passes on, starting with `reader`.
fn cycle<'a>(reader: &ItemView<'a>, name: Name, budget: &mut usize) -> Option<Vec<(ItemView<'a>, Name)>> {
    let scope = reader.scope();
    // For each value reached, the value that is made from it.
    let mut feeds = FxHashMap::from_iter([(name, None)]);
    let mut waiting = std::collections::VecDeque::from([name]);
    while let Some(name) = waiting.pop_front() {
        *budget = budget.checked_sub(1)?;
        let Some(definer) = scope.own_value(name).and_then(|value| value.definer()) else { continue };
        if definer.id() == reader.id() {
            let path = std::iter::successors(Some(name), |name| *feeds.get(name)?);
            return path.map(|name| Some((scope.own_value(name)?.definer()?, name))).collect();
        }
        // A cycle is found from its first node, so nothing before the reader can be part of it.
        for read in definer.reads().iter().filter(|_| definer.order() > reader.order()) {
            feeds.entry(read.name()).or_insert_with(|| {
                waiting.push_back(read.name());
                Some(name)
            });
        }
    }
    None
}

fn cycle_report<'a>(item: &ItemView<'a>, name: Name, nodes: &[(ItemView<'a>, Name)]) -> Report<'a> {
    let mut names: Vec<_> = nodes.iter().take(6).map(|(_, name)| name.quoted()).collect();
    names.extend((nodes.len() > 6).then(|| "…".into()));
    let first = names.first().cloned().unwrap_or_default();
    let message = match nodes.len() {
        1 => format!("{first} is computed from itself"),
        _ => format!("{first} is computed from itself, in the cycle {} → {first}", names.join(" → ")),
    };
    let report = Report::on(item, read_at(item, name), code::CYCLE, Severity::Error, message);
    nodes.windows(2).take(11).fold(report, |report, pair| {
        report.note(pair[1].0.id().at(Part::Op), format!("{} is made from {}", pair[1].1.quoted(), pair[0].1.quoted()))
    })
}
