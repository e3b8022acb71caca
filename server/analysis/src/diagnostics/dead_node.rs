//! No output depends on a node. The same walk finds the initializers that nothing reads.

use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::{HiddenNames, Severity};
use tensorlint_graph::{AttrValue, Code, Name, Node, Part, Role, TextKind};

use super::unused_initializer;
use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan};
use crate::engine::{ItemFault, ItemView, ScopeView, ValueView};

pub const CODE: Code = Code::new("dead-node");

pub(crate) const DEFINITION: Definition =
    Definition { check_graph: Some(check), ..Definition::new(CODE, Severity::Hint, Group::Structure, PAGE) };

const PAGE: &str = r"No output depends on this node.

Editors fade it. The fix removes it, with the nodes and initializers that only it needs. That is unsafe if it
removes weights or an unknown op, or if the model has an error, which may be why the node is unused.

```bad
g (float[N] X) => (float[N] Y) {
  spare = Neg (X)
  Y = Relu (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)
}
```
";

/// The most unused values of one graph that are looked at: a few more than are ever shown.
const MOST_UNREAD: usize = 210;
/// The most items that are faded for feeding only those.
const MOST_FEEDERS: usize = 400;
/// The longest list of integers that is taken for sizes, axes or pads rather than for a table.
const LONGEST_PARAMETER: usize = 16;

fn check<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if !checked.is_onnx() || checked.model().kind == TextKind::Nodes || scope.graph().outputs.is_empty() {
        return;
    }
    if scope.unused().next().is_none() {
        return;
    }
    let hidden = checked.document.hidden_names();
    let unread = first_unread(scope, &hidden, MOST_UNREAD * checked.flood_scale);
    if unread.is_empty() || drafts.len() >= checked.most_drafts() {
        return;
    }
    let is_safe = drafts.iter().all(|draft| draft.severity != Severity::Error);
    let mut walk =
        Walk { hidden: &hidden, dead_reads: FxHashMap::default(), budget: MOST_FEEDERS * checked.flood_scale };
    for item in unread {
        let dead = walk.with_feeders(item.clone());
        let feeders: Vec<_> = dead[1..].iter().filter(|feeder| feeder.node().is_some()).cloned().collect();
        let draft = match item.node() {
            Some(_) => DEFINITION.on(&item, Part::Whole, format!("{} is never used", name_of(&item))),
            None => {
                let message = format!("the initializer {} is never used", name_of(&item));
                unused_initializer::DEFINITION.on(&item, Part::Name, message)
            }
        };
        drafts.push(draft.unnecessary().when_shown(move |draft| draft.fixes.push(removal(&dead, is_safe))));
        for feeder in feeders {
            let message = format!("{} is used only by nodes that no output depends on", name_of(&feeder));
            drafts.push(DEFINITION.on(&feeder, Part::Whole, message).unnecessary());
        }
    }
}

fn name_of(item: &ItemView<'_>) -> String {
    item.outputs().first().map(ValueView::quoted).unwrap_or_default()
}

/// The first items of which nothing reads any result, in order.
fn first_unread<'a>(scope: &ScopeView<'a>, hidden: &HiddenNames, most: usize) -> Vec<ItemView<'a>> {
    let mut first = BinaryHeap::new();
    for value in scope.unused() {
        let Some(item) = value.definer() else { continue };
        // A node is looked at once, by its first result, however many it has.
        let is_first_result =
            item.node().is_none_or(|node| node.outputs.iter().find(|it| !it.is_empty()) == Some(&value.name()));
        let is_early = first.len() < most || first.peek().is_some_and(|&(last, _)| item.order() < last);
        if is_first_result
            && is_early
            && is_removable(&item, hidden)
            && item.outputs().iter().all(|it| it.use_count() == 0)
        {
            first.push((item.order(), item.id()));
            if first.len() > most {
                first.pop();
            }
        }
    }
    first.into_sorted_vec().into_iter().filter_map(|(_, id)| scope.item(id)).collect()
}

/// A node that could be read, or an initializer that is not also an input, unless a part of the model that the text
/// cannot show names it.
fn is_removable(item: &ItemView<'_>, hidden: &HiddenNames) -> bool {
    if !hidden.is_empty() && item.outputs().iter().any(|value| hidden.contains(value.name())) {
        return false;
    }
    match item.node() {
        Some(node) => !node.broken && !item.faults().iter().any(|fault| matches!(fault, ItemFault::Duplicate(_))),
        None => item.has_role(Role::Local),
    }
}

/// A walk upstream from what nothing reads.
struct Walk<'h> {
    hidden: &'h HiddenNames,
    /// How often dead nodes read each value.
    dead_reads: FxHashMap<Name, usize>,
    budget: usize,
}

impl Walk<'_> {
    /// `unread`, and what is dead once it is gone.
    fn with_feeders<'a>(&mut self, unread: ItemView<'a>) -> Vec<ItemView<'a>> {
        let mut dead = Vec::new();
        let mut waiting = BTreeMap::from([(unread.order(), unread)]);
        let mut seen = FxHashSet::default();
        while let Some((_, item)) = waiting.pop_last() {
            for value in item.reads().iter().filter(|value| value.scope().is_same_graph(item.scope())) {
                *self.dead_reads.entry(value.name()).or_default() += 1;
                if let Some(feeder) = value.definer()
                    && self.budget > 0
                    && self.is_dead(&feeder)
                    && seen.insert(feeder.id())
                {
                    self.budget -= 1;
                    waiting.insert(feeder.order(), feeder);
                }
            }
            dead.push(item);
        }
        dead
    }

    fn is_dead(&self, item: &ItemView<'_>) -> bool {
        let has_only_dead_readers =
            |it: &ValueView<'_>| it.use_count() == self.dead_reads.get(&it.name()).copied().unwrap_or(0);
        is_removable(item, self.hidden) && item.outputs().iter().all(has_only_dead_readers)
    }
}

fn removal(dead: &[ItemView<'_>], safe: bool) -> Fix {
    let mut plan = Plan::default();
    for item in dead {
        plan.remove(item);
    }
    let name = name_of(&dead[0]);
    let title = if dead.len() == 1 { format!("Remove {name}") } else { format!("Remove {name} and what only it uses") };
    Fix::Graph { title, safe: safe && !dead.iter().any(holds_something_of_value), edits: plan.finish() }
}

/// Whether removing `item` may lose weights, or an effect that only an unknown op's own runtime knows of.
fn holds_something_of_value(item: &ItemView<'_>) -> bool {
    let Some(node) = item.node() else { return true };
    let is_unknown = item.schema().is_none() && item.bodies().next().is_none();
    is_unknown || has_weights(node)
}

fn has_weights(node: &Node) -> bool {
    node.attributes.iter().any(|attribute| match &attribute.value {
        AttrValue::Tensor(literal) if literal.dtype.is_float() => literal.count() > 1,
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
    })
}
