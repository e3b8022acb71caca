//! `dead-node` and `unused-initializer`: what no output depends on.

use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::{HiddenNames, Severity};
use tensorlint_graph::{AttrValue, DType, Dialect, Edit, Name, Node, Part, Role, TextKind};

use super::{Report, Subject};
use crate::fixes::Plan;
use crate::{ItemView, Repair, ScopeView, ValueView, code};

/// The most unused values of one graph that are looked at: a few more than are ever shown.
const MOST_ROOTS: usize = 210;
/// The most items that are faded for feeding only those.
const MOST_FEEDERS: usize = 400;
/// The longest list of integers that is taken for sizes, axes or pads rather than for a table.
const LONGEST_PARAMETER: usize = 16;

pub(super) fn check<'a>(subject: Subject<'a>, scope: &ScopeView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let (model, graph) = (subject.source.model(), scope.graph());
    if model.dialect != Dialect::Onnx || model.kind == TextKind::Nodes || graph.outputs.is_empty() {
        return None;
    }
    let mut first = BinaryHeap::new();
    let hidden = subject.document.hidden_names();
    // A node is looked at once, by its first result, however many it has.
    let by_first_result = |value: ValueView<'a>| {
        let is_first = |node: &Arc<Node>| node.outputs.iter().find(|name| !name.is_empty()) == Some(&value.name());
        value.definer().filter(|item| item.node().is_none_or(is_first))
    };
    for item in scope.unused().filter_map(by_first_result) {
        let is_early = first.len() < MOST_ROOTS || first.peek().is_some_and(|&(last, _)| item.order() < last);
        if is_early && is_removable(&item, &hidden) && item.outputs().iter().all(|value| value.use_count() == 0) {
            first.push((item.order(), item.id()));
            if first.len() > MOST_ROOTS {
                first.pop();
            }
        }
    }
    let roots = first.into_sorted_vec();
    let is_safe = roots.is_empty() || reports.iter().all(|report| report.severity != Severity::Error);
    let (mut dead_reads, mut budget) = (FxHashMap::default(), MOST_FEEDERS);
    for root in roots
        .iter()
        .filter_map(|&(_, id)| scope.item(id))
        .take_while(|_| reports.len() < super::MOST_REPORTS)
        .collect::<Vec<_>>()
    {
        let dead = with_feeders(root, &hidden, &mut dead_reads, &mut budget);
        for (position, item) in
            dead.iter().enumerate().filter(|(position, item)| *position == 0 || item.node().is_some())
        {
            let (item, dead) = (item.clone(), if position == 0 { dead.clone() } else { Vec::new() });
            let mut report = report(&item, position == 0)?;
            report.is_unnecessary = true;
            reports.push(report.detail(move |report| report.repairs.extend(removal(&dead, is_safe))));
        }
    }
    Some(())
}

/// A node that checks nothing by running, or an initializer that is not also an input, unless a part of the model that
/// the text cannot show names it.
fn is_removable(item: &ItemView<'_>, hidden: &HiddenNames) -> bool {
    if !hidden.is_empty() && item.outputs().iter().any(|value| hidden.contains(value.name())) {
        return false;
    }
    match (item.node(), item.decl()) {
        (Some(node), _) => !node.broken && item.findings().iter().all(|it| !matches!(it, crate::Finding::Duplicate(_))),
        (_, decl) => matches!(decl, Some((Role::Local, _))),
    }
}

/// `root`, and what is dead once it is gone. `dead_reads` counts how often dead nodes read each value.
fn with_feeders<'a>(
    root: ItemView<'a>,
    hidden: &HiddenNames,
    dead_reads: &mut FxHashMap<Name, usize>,
    budget: &mut usize,
) -> Vec<ItemView<'a>> {
    let (mut dead, mut waiting) = (Vec::new(), BTreeMap::from([(root.order(), root)]));
    let mut seen = FxHashSet::default();
    while let Some((_, item)) = waiting.pop_last() {
        for value in item.reads().iter().filter(|value| value.scope().graph().id == item.scope().graph().id) {
            *dead_reads.entry(value.name()).or_default() += 1;
            let is_dead =
                |value: &ValueView<'_>| value.use_count() == dead_reads.get(&value.name()).copied().unwrap_or(0);
            let feeder = value
                .definer()
                .filter(|it| *budget > 0 && is_removable(it, hidden) && it.outputs().iter().all(is_dead));
            if let Some(feeder) = feeder.filter(|feeder| seen.insert(feeder.id())) {
                *budget -= 1;
                waiting.insert(feeder.order(), feeder);
            }
        }
        dead.push(item);
    }
    dead
}

fn report<'a>(item: &ItemView<'a>, is_root: bool) -> Option<Report<'a>> {
    let name = item.outputs().first()?.name().quoted();
    let (code, message) = match item.node() {
        None => (code::UNUSED_INITIALIZER, format!("the initializer {name} is never used")),
        Some(_) if is_root => (code::DEAD_NODE, format!("{name} is never used")),
        Some(_) => (code::DEAD_NODE, format!("{name} is used only by nodes that no output depends on")),
    };
    Some(Report::on(item, if item.node().is_some() { Part::Whole } else { Part::Name }, code, Severity::Hint, message))
}

fn removal(dead: &[ItemView<'_>], safe: bool) -> Option<Repair> {
    let name = dead.first()?.outputs().first()?.name().quoted();
    let mut plan = Plan::default();
    dead.iter().for_each(|item| plan.remove(item));
    let edits: Vec<Edit> = plan.finish();
    let title = if dead.len() == 1 { format!("Remove {name}") } else { format!("Remove {name} and what only it uses") };
    Some(Repair::Graph { title, safe: safe && !dead.iter().any(holds_something_of_value), edits })
}

/// Whether removing `item` may lose weights, or an effect that only an unknown op's own runtime knows of.
fn holds_something_of_value(item: &ItemView<'_>) -> bool {
    let Some(node) = item.node() else { return true };
    let is_unknown = item.resolved().is_none_or(|resolved| resolved.schema.is_none()) && item.bodies().next().is_none();
    is_unknown || has_weights(node)
}

fn has_weights(node: &Node) -> bool {
    let is_weights = |value: &AttrValue| match value {
        AttrValue::Tensor(literal) if literal.ty().dtype().is_some_and(DType::is_float) => literal.count() > 1,
        AttrValue::Tensor(literal) => literal.count() > LONGEST_PARAMETER,
        AttrValue::Floats(values) => values.len() > 1,
        AttrValue::Ints(values) => values.len() > LONGEST_PARAMETER,
        AttrValue::Strings(values) => values.len() > LONGEST_PARAMETER,
        AttrValue::Graph(graph) => {
            graph.locals.iter().any(|decl| decl.data.is_some()) || graph.nodes.iter().any(|inner| has_weights(inner))
        }
        AttrValue::Int(_)
        | AttrValue::Float(_)
        | AttrValue::String(_)
        | AttrValue::Type(_)
        | AttrValue::Reference(..) => false,
        _ => true,
    };
    node.attributes.iter().any(|attribute| is_weights(&attribute.value))
}
