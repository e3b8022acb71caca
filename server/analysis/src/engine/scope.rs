//! What is known of one graph, and the worklist that keeps it current.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, LazyLock, Weak};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_dims::Condition;
use tensorlint_execute::Cancelled;
use tensorlint_graph::{AttrValue, Decl, Fact, Function, Graph, ItemId, Literal, Name, Node, Role, TensorType, limits};
use tensorlint_ops::{Applied, Functions, Reach, Witness};

use super::context::{Context, Pass};
use super::ids::Ids;
use super::item_fault::ItemFault;
use super::store::{Map, Set, Slab};

pub(super) type SlotId = u32;
pub(super) type ValueId = u32;

/// Stands for an operand or result that is left out.
pub(super) const NO_VALUE: ValueId = u32::MAX;

/// Below this many nodes, evaluating a whole graph takes only a few milliseconds, so no fact is held.
pub(crate) const HELD_FROM_NODES: usize = 8_000;
/// The most conditions that are searched to spare gathering them afresh.
const MOST_SEARCHED_CONDITIONS: usize = 256;

pub(super) static UNKNOWN: LazyLock<Arc<Fact>> = LazyLock::new(Arc::default);

#[derive(Clone, Default)]
pub(super) enum Item {
    #[default]
    Free,
    Node(Arc<Node>),
    Decl(Role, Arc<Decl>),
}

impl Item {
    pub(super) fn decl(&self) -> Option<&Arc<Decl>> {
        if let Item::Decl(_, decl) = self { Some(decl) } else { None }
    }

    pub(super) fn id(&self) -> ItemId {
        match self {
            Item::Free => ItemId::NONE,
            Item::Node(node) => node.id,
            Item::Decl(_, decl) => decl.id,
        }
    }
}

/// A node or a declaration, linked to its values.
#[derive(Clone, Default)]
pub(super) struct Slot {
    pub(super) item: Item,
    /// Ascends through inputs, locals, nodes and outputs, with gaps to insert into.
    pub(super) order: u64,
    /// A node's operands and then what its subgraphs capture; the value of an output.
    pub(super) reads: Ids,
    pub(super) defines: Ids,
    pub(super) notes: Option<Arc<Notes>>,
}

/// What most items have none of.
#[derive(Clone, Default)]
pub(super) struct Notes {
    pub(super) faults: Vec<ItemFault>,
    pub(super) conditions: Vec<Condition>,
    pub(super) witnesses: Vec<Witness>,
    pub(super) bodies: Vec<Body>,
    /// What the node's use of an operand says of that operand's type.
    pub(super) deductions: Vec<(usize, TensorType)>,
    /// For another framework's op, the one ONNX op that it comes to.
    pub(super) principal: Option<Applied>,
    /// Some check wants to look at the item when diagnostics are drawn up.
    pub(super) is_watched: bool,
}

impl Notes {
    /// The conditions that must hold whenever the item runs.
    fn needs(&self) -> impl Iterator<Item = &Condition> {
        let bodies = self.bodies.iter().filter(|body| body.reach == Reach::Always);
        self.conditions.iter().chain(bodies.flat_map(|body| body.scope.conditions.iter().map(|entry| &entry.0)))
    }
}

/// A subgraph or a call, as last evaluated.
#[derive(Clone)]
pub(super) struct Body {
    /// The attribute that holds it; empty for a call.
    pub(super) attribute: Name,
    pub(super) function: Option<Arc<Function>>,
    pub(super) reach: Reach,
    pub(super) scope: Arc<Scope>,
}

/// A name, and the items that mention it. Only the definers are in graph order.
#[derive(Clone, Default)]
pub(super) struct Entry {
    pub(super) name: Name,
    pub(super) definers: Ids,
    pub(super) users: Ids,
    /// Outputs and value infos.
    pub(super) declarers: Ids,
    /// `None` if nothing defines it, here or in an outer scope.
    pub(super) fact: Option<Arc<Fact>>,
}

/// What a scope is given from outside.
pub(super) struct Surroundings<'a> {
    pub(super) context: Context,
    /// Facts for the graph's inputs, by name.
    pub(super) arguments: Arc<FxHashMap<Name, Fact>>,
    /// Looks a name up in the enclosing scopes.
    pub(super) outer: &'a dyn Fn(Name) -> Option<Arc<Fact>>,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) graph: Arc<Graph>,
    pub(super) context: Context,
    pub(super) arguments: Arc<FxHashMap<Name, Fact>>,
    /// Those that its calls were last checked against.
    functions: Weak<Functions>,
    pub(super) slots: Slab<Slot>,
    pub(super) values: Slab<Entry>,
    pub(super) slot_of: Map<ItemId>,
    pub(super) value_of: Map<Name>,
    /// Slots with faults or witnesses, and watched ones.
    pub(super) noted: Set,
    /// Slots with bodies.
    pub(super) nesting: Set,
    /// Slots with conditions or bodies.
    pub(super) requiring: Set,
    /// Slots with deductions.
    pub(super) deducing: Set,
    /// Slots whose results keep the facts of an earlier version.
    pub(super) held: Set,
    /// Values that are defined and never read.
    pub(super) unused: Set,
    /// Values that are read and not defined in this scope.
    pub(super) free: Set,
    /// Each distinct condition that must hold whenever the graph runs, in graph order, with the first item to need it.
    pub(super) conditions: Arc<[(Condition, ItemId)]>,
    pub(super) conditions_are_stale: bool,
    /// Slots that have to be evaluated. Empty after a complete update.
    pub(super) dirty: Set,
    /// The same in any order, less those that an update has queued; perhaps also some that have been freed since.
    pub(super) unqueued: Vec<SlotId>,
}

impl Scope {
    /// Brings the scope up to date. If it is cancelled, the next update carries on from where this one stopped.
    pub(super) fn update(
        &mut self,
        graph: &Arc<Graph>,
        around: Surroundings<'_>,
        pass: &mut Pass<'_>,
    ) -> Result<(), Cancelled> {
        let is_new = self.slot_of.is_empty();
        if is_new && graph.nodes.len() >= HELD_FROM_NODES {
            rayon::join(|| self.relink(graph), || decode_small_tensors(graph));
        } else {
            self.relink(graph);
        }
        let mut stale: Vec<SlotId> = Vec::new();
        if !is_new && self.context != around.context {
            stale.extend(self.slot_of.values());
        } else if !is_new {
            if !Arc::ptr_eq(&self.arguments, &around.arguments) && self.arguments != around.arguments {
                stale.extend(graph.inputs.iter().filter_map(|decl| self.slot_of.get(decl.id)));
            }
            if self.functions.as_ptr() != Arc::as_ptr(&pass.functions) {
                stale.extend(self.nesting.iter().filter(|&slot| self.calls_an_old_function(slot, &pass.functions)));
            }
        }
        if !pass.control.holds_facts {
            stale.extend(self.held.iter());
        }
        for slot in stale {
            self.touch(slot);
        }
        (self.context, self.arguments) = (around.context, around.arguments);
        self.functions = Arc::downgrade(&pass.functions);
        for value in self.free.iter().collect::<Vec<_>>() {
            self.set_fact(value, (around.outer)(self.values[value].name));
        }
        self.settle(pass)?;
        if std::mem::take(&mut self.conditions_are_stale) {
            self.conditions = self.gather_conditions();
        }
        Ok(())
    }

    /// Whether the item, at any depth, has called a version of a function other than that in `functions`.
    fn calls_an_old_function(&self, slot: SlotId, functions: &Functions) -> bool {
        self.slots[slot].notes.iter().flat_map(|notes| &notes.bodies).any(|body| {
            body.function.as_ref().is_some_and(|function| !functions.has(function))
                || body.scope.nesting.iter().any(|inner| body.scope.calls_an_old_function(inner, functions))
        })
    }

    /// Whether an update to `graph` would have nothing to do, if the context and the arguments stay.
    pub(super) fn is_current(&self, graph: &Arc<Graph>, functions: &Functions) -> bool {
        Arc::ptr_eq(&self.graph, graph)
            && self.dirty.is_empty()
            && self.held.is_empty()
            && !self.conditions_are_stale
            && !self.nesting.iter().any(|slot| self.calls_an_old_function(slot, functions))
    }

    /// Marks a slot for evaluation.
    pub(super) fn touch(&mut self, slot: SlotId) {
        if !self.dirty.has(slot) {
            self.dirty.set(slot, true);
            self.unqueued.push(slot);
        }
    }

    /// Stores a value's fact and, if it is new, marks the items that read it.
    pub(super) fn set_fact(&mut self, value: ValueId, fact: Option<Arc<Fact>>) {
        let entry = &self.values[value];
        if entry.fact.as_ref().map(Arc::as_ptr) == fact.as_ref().map(Arc::as_ptr) || entry.fact == fact {
            return;
        }
        self.values[value].fact = fact;
        for index in 0..self.values[value].users.len() {
            self.touch(self.values[value].users[index]);
        }
    }

    /// Evaluates the dirty slots in graph order, and with them whatever their results change.
    fn settle(&mut self, pass: &mut Pass<'_>) -> Result<(), Cancelled> {
        // A cold start marks everything at once; sorting that is far cheaper than passing it through the heap.
        let mut waiting: Vec<_> = self.unqueued.drain(..).map(|slot| Reverse((self.slots[slot].order, slot))).collect();
        // They come as a few sorted runs, which this sort merges.
        waiting.sort();
        let mut woken = BinaryHeap::new();
        let may_hold = pass.control.holds_facts && pass.depth == 0 && self.graph.nodes.len() >= HELD_FROM_NODES;
        while let Some(Reverse((_, slot))) = if woken.peek() > waiting.last() { woken.pop() } else { waiting.pop() } {
            if !self.dirty.has(slot) {
                continue;
            }
            let evaluation = self.visit(slot, pass);
            // A visit that was cancelled half-way has no result worth keeping.
            if pass.control.is_cancelled() {
                self.unqueued.extend(waiting.iter().chain(&woken).map(|Reverse((_, slot))| *slot).chain([slot]));
                return Err(Cancelled);
            }
            pass.visits += 1;
            self.store(slot, evaluation, may_hold);
            woken.extend(self.unqueued.drain(..).map(|slot| Reverse((self.slots[slot].order, slot))));
        }
        self.unqueued = Vec::new();
        Ok(())
    }

    /// The item whose definition of `value` counts: the first.
    pub(super) fn definer(&self, value: ValueId) -> Option<SlotId> {
        self.values[value].definers.first().copied()
    }

    /// Whether `value` is defined in this scope, but not before `order`.
    pub(super) fn is_defined_late(&self, value: ValueId, order: u64) -> bool {
        self.definer(value).is_some_and(|definer| self.slots[definer].order >= order)
    }

    /// The fact of `value` as an item at `order` sees it. `None` if nothing defines it.
    pub(super) fn fact_at(&self, value: ValueId, order: u64) -> Option<&Arc<Fact>> {
        if self.is_defined_late(value, order) { Some(&UNKNOWN) } else { self.values[value].fact.as_ref() }
    }

    /// The facts of the graph's outputs.
    pub(super) fn outputs(&self) -> Vec<Fact> {
        let fact = |name| Some(Fact::clone(self.values[self.value_of.get(name)?].fact.as_ref()?));
        self.graph.outputs.iter().map(|decl| fact(decl.name).unwrap_or_default()).collect()
    }

    /// The members of `set` in graph order.
    pub(super) fn sorted(&self, set: &Set) -> Vec<SlotId> {
        let mut slots: Vec<_> = set.iter().map(|slot| (self.slots[slot].order, slot)).collect();
        slots.sort_unstable();
        slots.into_iter().map(|(_, slot)| slot).collect()
    }

    /// Notes that the item `id` had the notes `old` and now has `new`. Unless it is, or becomes, the first to need
    /// some condition, the graph's conditions stay as they are.
    pub(super) fn note_changed_conditions(&mut self, id: ItemId, order: u64, old: Option<&Notes>, new: Option<&Notes>) {
        let needs = || [old, new].map(|notes| notes.into_iter().flat_map(Notes::needs));
        let is_needed_earlier = |condition: &Condition| {
            let first = self.conditions.iter().take(MOST_SEARCHED_CONDITIONS).find(|entry| entry.0 == *condition);
            let first = first.filter(|entry| entry.1 != id).and_then(|entry| self.slot_of.get(entry.1));
            first.is_some_and(|first| self.slots[first].order < order)
        };
        let [before, after] = needs();
        if !self.conditions_are_stale && !before.eq(after) && !needs().into_iter().flatten().all(is_needed_earlier) {
            self.conditions_are_stale = true;
        }
    }

    fn gather_conditions(&self) -> Arc<[(Condition, ItemId)]> {
        let (mut seen, mut gathered) = (FxHashSet::default(), Vec::new());
        for slot in self.sorted(&self.requiring).into_iter().map(|slot| &self.slots[slot]) {
            let Some(notes) = &slot.notes else { continue };
            let fresh = notes.needs().filter(|&condition| seen.insert(condition));
            gathered.extend(fresh.map(|condition| (condition.clone(), slot.item.id())));
        }
        gathered.into()
    }
}

/// Inference is sure to want these, and a text decodes its tensors only when asked.
fn decode_small_tensors(graph: &Graph) {
    let initializers = graph.locals.iter().filter_map(|decl| decl.data.as_ref());
    let attributes = graph.nodes.iter().flat_map(|node| &node.attributes);
    let constants =
        attributes.filter_map(|it| if let AttrValue::Tensor(literal) = &it.value { Some(literal) } else { None });
    let is_wanted = |literal: &&Arc<Literal>| !literal.is_decoded() && literal.count() <= limits::FOLDED_ELEMENTS;
    let wanted: Vec<_> = initializers.chain(constants).filter(is_wanted).collect();
    wanted.par_iter().with_max_len(256).for_each(|literal| _ = literal.tensor());
}
