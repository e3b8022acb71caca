//! Following an edit to the graph: unlinking the items that went, and linking those that came.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_graph::{Graph, ItemId, List, Name, Role};
use tensorlint_ops::Reach;

use super::scope::{Body, Entry, Item, NO_VALUE, Notes, Scope, Slot, SlotId, ValueId};
use super::store::Set;

/// The width of the stretch of order keys that each of a graph's four lists has to itself.
const BAND: u64 = 1 << 61;

/// What linking has left to do at its end.
#[derive(Default)]
struct Relinking {
    /// Values that gained or lost a mention.
    mentioned: Set,
    /// Values that gained or lost a definer or a declaration while other items held on to them.
    redefined: Vec<ValueId>,
    /// The bodies of nodes that went, to start from if they come back with only something nested changed.
    bodies: FxHashMap<ItemId, Arc<Notes>>,
}

impl Scope {
    /// Makes `graph` the scope's graph, and marks every item whose surroundings that changes.
    pub(super) fn relink(&mut self, graph: &Arc<Graph>) {
        if Arc::ptr_eq(&self.graph, graph) {
            return;
        }
        let old = std::mem::replace(&mut self.graph, graph.clone());
        let mut work = Relinking::default();
        // Everything goes before anything comes, since an item may have moved from one list to another.
        let decls = [(0, Role::Input), (1, Role::Local), (3, Role::Output)].map(|(band, role)| {
            (band, role, self.unlink_list(old.decls(role), graph.decls(role), &|decl| decl.id, &mut work))
        });
        let nodes = self.unlink_list(&old.nodes, &graph.nodes, &|node| node.id, &mut work);
        for (band, role, added) in decls {
            self.link_list(graph.decls(role), added, band, &|decl| Item::Decl(role, decl.clone()), &mut work);
        }
        self.link_list(&graph.nodes, nodes, 2, &|node| Item::Node(node.clone()), &mut work);

        work.redefined.sort_unstable();
        work.redefined.dedup();
        for value in work.redefined {
            if self.values[value].definers.len() > 1 {
                self.values[value].definers.sort_by_key(|&slot| self.slots[slot].order);
            }
            let entry = &self.values[value];
            let mentions: Vec<_> = entry.definers.iter().chain(&entry.users).copied().collect();
            mentions.into_iter().for_each(|slot| self.touch(slot));
        }
        for value in work.mentioned.iter() {
            self.classify(value);
        }
    }

    /// Unlinks the items of `old` that are not in `new`. Gives the stretch of `new` that holds every unlinked item.
    fn unlink_list<T>(
        &mut self,
        old: &List<T>,
        new: &List<T>,
        id: &dyn Fn(&T) -> ItemId,
        work: &mut Relinking,
    ) -> Range<usize> {
        let Some(changed) = old.diff(new) else { return 0..0 };
        // Two edits far apart give one long stretch. What stands unchanged within it, in the same order, stays linked.
        let added = new.range(changed.new.clone()).take_while(|_| !changed.old.is_empty());
        let positions: FxHashMap<_, usize> = added.map(Arc::as_ptr).zip(0..).collect();
        let mut next = 0;
        let mut stays = |item: &Arc<T>| {
            let position = positions.get(&Arc::as_ptr(item)).filter(|&&position| position >= next);
            position.map(|position| next = position + 1).is_some()
        };
        let gone: Vec<_> =
            old.range(changed.old).filter(|item| !stays(item)).filter_map(|item| self.slot_of.get(id(item))).collect();
        self.unlink(&gone, work);
        changed.new
    }

    /// Links the items in `changed` that are not linked yet.
    fn link_list<T>(
        &mut self,
        new: &List<T>,
        changed: Range<usize>,
        band: u64,
        item: &dyn Fn(&Arc<T>) -> Item,
        work: &mut Relinking,
    ) {
        if changed.is_empty() {
            return;
        }
        let order_at =
            |scope: &Scope, index: usize| Some(scope.slots[scope.slot_of.get(item(new.get(index)?).id())?].order);
        let mut span = changed.clone();
        let mut low = span.start.checked_sub(1).and_then(|index| order_at(self, index)).unwrap_or(band * BAND);
        let mut high = order_at(self, span.end).unwrap_or((band + 1) * BAND);
        // When a gap is used up, spread the neighbours out, as many as it takes to leave room again.
        while high - low <= span.len() as u64 * if span == changed { 2 } else { 1 << 20 } {
            let reach = span.len().max(8);
            span = span.start.saturating_sub(reach)..(span.end + reach).min(new.len());
            low = span.start.checked_sub(1).and_then(|index| order_at(self, index)).unwrap_or(band * BAND);
            high = order_at(self, span.end).unwrap_or((band + 1) * BAND);
        }
        let step = (high - low) / (span.len() as u64 + 1);
        self.slot_of.reserve(changed.len());
        self.value_of.reserve(changed.len());
        for (listed, order) in new.range(span).map(item).zip((1..).map(|count| low + count * step)) {
            match self.slot_of.insert_if_absent(listed.id(), self.slots.next_key()) {
                Some(slot) => self.slots[slot].order = order,
                None => self.link(listed, order, work),
            }
        }
    }

    fn value_named(&mut self, name: Name) -> ValueId {
        if name.is_empty() {
            return NO_VALUE;
        }
        self.value_of.get(name).unwrap_or_else(|| {
            let value = self.values.insert(Entry { name, ..Entry::default() });
            self.value_of.insert_if_absent(name, value);
            value
        })
    }

    /// Gives `item` the next slot.
    fn link(&mut self, item: Item, order: u64, work: &mut Relinking) {
        let mut slot = Slot { order, notes: work.bodies.remove(&item.id()), ..Slot::default() };
        let mut declares = NO_VALUE;
        match &item {
            Item::Node(node) => {
                let captures = node.subgraphs().flat_map(|graph| graph.captures());
                slot.reads = node.inputs.iter().copied().chain(captures).map(|name| self.value_named(name)).collect();
                slot.defines = node.outputs.iter().map(|&name| self.value_named(name)).collect();
            }
            Item::Decl(role, decl) if *role == Role::Input || decl.data.is_some() => {
                slot.defines.push(self.value_named(decl.name))
            }
            Item::Decl(role, decl) => {
                declares = self.value_named(decl.name);
                if *role == Role::Output {
                    slot.reads.push(declares);
                }
            }
            Item::Free => {}
        }
        let (reads, defines) = (slot.reads.clone(), slot.defines.clone());
        let slot = self.slots.insert(Slot { item, ..slot });
        self.touch(slot);
        for &value in reads.iter().filter(|&&value| value != NO_VALUE) {
            let users = &mut self.values[value].users;
            if users.is_empty() {
                work.mentioned.set(value, true);
            }
            users.push(slot);
        }
        for (value, is_definition) in defines.iter().map(|&value| (value, true)).chain([(declares, false)]) {
            if value == NO_VALUE {
                continue;
            }
            let entry = &mut self.values[value];
            // Where only this edit's own items mention the value, they are all marked already.
            if !entry.definers.is_empty() || !entry.users.is_empty() {
                work.redefined.push(value);
            }
            if is_definition {
                entry.definers.push(slot);
            } else {
                entry.declarers.push(slot);
            }
            work.mentioned.set(value, true);
        }
    }

    fn unlink(&mut self, gone: &[SlotId], work: &mut Relinking) {
        let mut values = Vec::new();
        for &id in gone {
            let slot = self.slots.remove(id);
            self.slot_of.remove(slot.item.id());
            values.extend(&slot.reads);
            let declared = if let Item::Decl(_, decl) = &slot.item { self.value_of.get(decl.name) } else { None };
            let redefined = slot.defines.iter().copied().chain(declared).filter(|&value| value != NO_VALUE);
            values.extend(redefined.clone());
            work.redefined.extend(redefined);
            self.held.set(id, false);
            self.dirty.set(id, false);
            let Some(notes) = slot.notes else { continue };
            [&mut self.noted, &mut self.nesting, &mut self.requiring, &mut self.deducing]
                .into_iter()
                .for_each(|set| set.set(id, false));
            self.note_changed_conditions(slot.item.id(), slot.order, Some(&notes), None);
            if !notes.bodies.is_empty() {
                // Until they are evaluated again, they need nothing.
                let bodies = notes.bodies.iter().map(|body| Body { reach: Reach::Never, ..body.clone() }).collect();
                work.bodies.insert(slot.item.id(), Arc::new(Notes { bodies, ..Notes::default() }));
            }
        }
        values.sort_unstable();
        values.dedup();
        let mut gone = gone.to_vec();
        gone.sort_unstable();
        for value in values.into_iter().filter(|&value| value != NO_VALUE) {
            let entry = &mut self.values[value];
            for mentions in [&mut entry.definers, &mut entry.users, &mut entry.declarers] {
                mentions.retain(|slot| gone.binary_search(slot).is_err());
            }
            work.mentioned.set(value, true);
        }
    }

    /// Files a value under unused or free, or forgets it if nothing mentions it any more.
    fn classify(&mut self, value: ValueId) {
        let entry = &self.values[value];
        let (name, is_defined, is_used) = (entry.name, !entry.definers.is_empty(), !entry.users.is_empty());
        let is_forgotten = !is_defined && !is_used && entry.declarers.is_empty();
        self.unused.set(value, is_defined && !is_used);
        self.free.set(value, is_used && !is_defined);
        if is_forgotten {
            self.value_of.remove(name);
            self.values.remove(value);
        } else if !is_defined && !is_used {
            self.values[value].fact = None;
        }
    }
}
