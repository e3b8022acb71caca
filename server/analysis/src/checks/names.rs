//! `undefined-value`, `duplicate-name` and `outer-output`: every value is defined exactly once.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_formats::Severity;
use tensorlint_graph::{Dialect, Edit, ItemId, Name, Node, Part, Role};

use super::spelling::closest;
use super::{Kind, Report, Subject};
use crate::fixes::Plan;
use crate::trail::Note;
use crate::{Finding, ItemView, Repair, ScopeView, ValueView, code};

/// How many of the nodes before a misspelt name, and of each list of declarations, are searched for what was meant.
const SEARCHED: usize = 500;
/// The most nodes of a graph whose labels are compared, since that is done afresh at every keystroke.
const MOST_LABELS: usize = 20_000;

pub(super) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    for finding in item.findings().iter().filter(|_| item.scope().call().is_none()) {
        match *finding {
            Finding::Undefined(name) => reports.push(undefined(item, name)),
            Finding::Duplicate(name) => reports.extend(duplicate(item, name)),
            _ => {}
        }
    }
    Some(())
}

/// Where `item` reads `name`.
pub(super) fn read_at(item: &ItemView<'_>, name: Name) -> Part {
    let Some(node) = item.node() else { return Part::Name };
    node.inputs.iter().position(|&input| input == name).map_or(Part::Op, Part::Input)
}

fn undefined<'a>(item: &ItemView<'a>, name: Name) -> Report<'a> {
    let is_declared = item.scope().value(name).is_some_and(|value| {
        value.declarations().iter().any(|declaration| matches!(declaration.decl(), Some((Role::Local, _))))
    });
    let message = match item.node() {
        None => format!("no node makes the output {}", name.quoted()),
        Some(_) if is_declared => {
            format!("{} has a declared type, but no data and no node that makes it", name.quoted())
        }
        Some(_) => format!("{} is not defined", name.quoted()),
    };
    let report = Report::on(item, read_at(item, name), code::UNDEFINED_VALUE, Severity::Error, message);
    let item = item.clone();
    report.kind(Kind::Once(name)).detail(move |report| {
        let Some(meant) = meant(&item, name).filter(|_| !is_declared) else {
            name_last_result(report, &item, name);
            return;
        };
        report.message += &format!("; did you mean {}?", meant.quoted());
        let users = item.scope().value(name).map(|value| value.users()).unwrap_or_default();
        let mut plan = Plan::default();
        if users.iter().all(|user| plan.rewire(user, name, meant).is_some()) {
            report.repairs.push(Repair::risky(format!("Write {}", meant.quoted()), plan.finish()));
        }
    })
}

/// For an output that no node makes, offers to give its name to the last node's result, if nothing reads that.
fn name_last_result(report: &mut Report<'_>, output: &ItemView<'_>, name: Name) -> Option<()> {
    let last = output.decl().and(output.scope().nodes().next_back())?;
    let [result] = &last.outputs()[..] else { return None };
    let place = result.place().filter(|_| result.use_count() == 0)?;
    report.related.push(Note { place, message: format!("nothing reads {}", result.name().quoted()) });
    let title = format!("Rename {} to {}", result.name().quoted(), name.quoted());
    report.repairs.push(Repair::risky(title, vec![Edit::Rename(place, name)]));
    Some(())
}

/// The name in reach of `item` that `name` is likeliest to be a misspelling of. One that nothing reads wins a tie.
fn meant(item: &ItemView<'_>, name: Name) -> Option<Name> {
    let mut names = Vec::new();
    for reader in std::iter::successors(Some(item), |inner| inner.scope().parent()) {
        let (scope, graph) = (reader.scope(), reader.scope().graph());
        let is_before = |other: &ItemView<'_>| other.order() < reader.order();
        let unused = scope.unused().take(SEARCHED).filter(|value| value.definer().is_some_and(|it| is_before(&it)));
        let mut unused: Vec<_> = unused.map(|value| value.name()).collect();
        unused.sort_by_key(|name| name.as_str());
        names.extend(unused);
        let end = graph.nodes.partition_point(|node| scope.item(node.id).is_some_and(|other| is_before(&other)));
        let near: Vec<_> = graph.nodes.range(end.saturating_sub(SEARCHED)..end).collect();
        names.extend(near.iter().rev().flat_map(|node| node.outputs.iter().copied()));
        let initializers = graph.locals.iter().take(SEARCHED).filter(|decl| decl.data.is_some());
        names.extend(graph.inputs.iter().take(SEARCHED).chain(initializers).map(|decl| decl.name));
    }
    closest(&name, names.iter().map(|name| name.as_str())).map(Name::new)
}

fn duplicate<'a>(item: &ItemView<'a>, name: Name) -> Option<Report<'a>> {
    let value = item.scope().value(name)?;
    let message = format!("{} is defined twice; each value needs a name of its own", name.quoted());
    Some(redefined(item, name, message).note(value.place()?, "first defined here"))
}

/// A report on the second definition of `name`, which the nodes after it are taken to mean.
fn redefined<'a>(item: &ItemView<'a>, name: Name, message: String) -> Report<'a> {
    let result = item.node().and_then(|node| node.outputs.iter().rposition(|&output| output == name));
    let part = result.map_or(Part::Name, Part::Output);
    let (report, item) = (Report::on(item, part, code::DUPLICATE_NAME, Severity::Error, message), item.clone());
    report.detail(move |report| {
        let Some(value) = item.scope().value(name) else { return };
        report.repairs.extend(rename(&item, part, &value));
    })
}

fn rename(item: &ItemView<'_>, part: Part, value: &ValueView<'_>) -> Option<Repair> {
    let (name, mut plan) = (value.name(), Plan::default());
    let (users, definers) = (value.users(), value.definers());
    let next = definers.iter().map(ItemView::order).find(|&order| order > item.order());
    let is_last_of_output = next.is_none() && item.scope().is_main() && users.iter().any(|user| user.decl().is_some());
    // The model's outputs keep their names, so there it is the earlier definition that gives way.
    let (renamed, place, end) = match is_last_of_output {
        true => (definers.first().filter(|first| first.node().is_some())?, value.place()?, Some(item.order())),
        false => (item, item.id().at(part), next),
    };
    let fresh = plan.fresh(item.scope(), &name);
    plan.push(Edit::Rename(place, fresh));
    let means_it = |user: &&ItemView<'_>| user.order() > renamed.order() && end.is_none_or(|end| user.order() <= end);
    for user in users.iter().filter(means_it).filter(|_| renamed.node().is_some()) {
        plan.rewire(user, name, fresh);
    }
    let which = if is_last_of_output { "the first" } else { "this" };
    Some(Repair::risky(format!("Rename {which} {} to {}", name.quoted(), fresh.quoted()), plan.finish()))
}

/// Two nodes of one graph with the same label, which onnx's checker lets pass and ONNX Runtime does not.
pub(super) fn check_labels<'a>(
    subject: Subject<'a>,
    scope: &ScopeView<'a>,
    reports: &mut Vec<Report<'a>>,
) -> Option<()> {
    let nodes = &scope.graph().nodes;
    // A function's nodes are given new labels as it is inlined.
    (subject.source.model().dialect == Dialect::Onnx && nodes.len() <= MOST_LABELS && scope.function().is_none())
        .then_some(())?;
    let (mut firsts, mut repeats) = (FxHashMap::default(), Vec::new());
    firsts.reserve(nodes.len());
    for node in nodes.iter().filter(|node| !node.name.is_empty() && !node.broken) {
        let first = *firsts.entry(node.name).or_insert(node.id);
        repeats.extend((first != node.id).then_some((node, first)));
    }
    let &(node, first) = repeats.first()?;
    let message = format!("two nodes have the label {}, so ONNX Runtime refuses the model", node.name.quoted());
    let report = Report::on(&scope.item(node.id)?, Part::Name, code::DUPLICATE_NAME, Severity::Error, message);
    reports.push(report.note(first.at(Part::Name), "first used here").detail(move |report| {
        let mut number = 1;
        let mut relabel = |(node, _): &(&Arc<Node>, ItemId)| loop {
            number += 1;
            let label = Name::new(&format!("{}_{number}", node.name));
            if firsts.insert(label, node.id).is_none() {
                return Edit::Rename(node.id.at(Part::Name), label);
            }
        };
        report
            .repairs
            .push(Repair::safe("Give each node a label of its own", repeats.iter().map(&mut relabel).collect()));
    }));
    Some(())
}

/// What a subgraph may not do with the names of the graphs around it.
pub(super) fn check_subgraph<'a>(_: Subject<'a>, scope: &ScopeView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let (parent, graph) = (scope.parent()?, scope.graph());
    for reader in std::iter::successors(Some(parent), |inner| inner.scope().parent()) {
        let outer = reader.scope().graph();
        // Whichever side is smaller is walked: either may be nearly the whole model.
        let walked = if graph.nodes.len() <= outer.nodes.len() + outer.locals.len() { graph } else { outer };
        let decls = walked.inputs.iter().chain(walked.locals.iter()).map(|decl| decl.name);
        for name in decls.chain(walked.nodes.iter().flat_map(|node| node.outputs.iter().copied())) {
            reports.extend(shadowing(scope, reader, name));
        }
    }
    for decl in graph.outputs.iter() {
        let (item, name) = (scope.item(decl.id)?, decl.name);
        if scope.own_value(name).is_some() || item.input(0).is_none_or(|value| value.definer().is_none()) {
            continue;
        }
        let message =
            format!("{} belongs to an enclosing graph, but a subgraph must make its own outputs", name.quoted());
        let scope = scope.clone();
        reports.push(Report::on(&item, Part::Name, code::OUTER_OUTPUT, Severity::Error, message).detail(
            move |report| {
                let fresh = Plan::default().fresh(&scope, &format!("{name}_{}", scope.graph().name));
                let copy = Node::new("Identity", &[name], &[fresh]);
                let Some(last) = scope.graph().nodes.iter().next_back() else { return };
                let edits = vec![Edit::InsertAfter(last.id, copy), Edit::Rename(report.place, fresh)];
                report.repairs.push(Repair::safe(format!("Pass {} through an Identity", name.quoted()), edits));
            },
        ));
    }
    Some(())
}

fn shadowing<'a>(scope: &ScopeView<'a>, reader: &ItemView<'a>, name: Name) -> Option<Report<'a>> {
    let outer = reader.scope().own_value(name)?;
    outer.definer().filter(|definer| definer.order() < reader.order())?;
    let inner = scope.own_value(name)?.definer().filter(|definer| definer.node().is_some_and(|node| !node.broken))?;
    let message =
        format!("{} is already defined in an enclosing graph, and a subgraph may not reuse it", name.quoted());
    Some(redefined(&inner, name, message).note(outer.place()?, "first defined here"))
}
