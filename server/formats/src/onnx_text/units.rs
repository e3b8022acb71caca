//! The tree of units that a text is split into.
//!
//! A *unit* is a node, a declaration or a definition, with the white space and comments before it. Its lists of
//! declarations and nodes are *holes*, each filled by a *run* of further units. Only lengths are stored, so an edit
//! leaves every other unit as it is, and versions of a document share them.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_graph::{Decl, Function, Graph, ItemId, List, Model, Node, Role};

use crate::TextFault;

const CHUNK: usize = 128;

/// All that the reading of a unit depends on, besides the text from its start on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    pub holds: Holds,
    /// How many subgraphs lie around the unit.
    pub depth: u8,
}

/// What a run holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    /// The whole text, as one unit.
    Root,
    Functions,
    Declarations {
        role: Role,
        of_function: bool,
    },
    /// `owner_indent` is the column of the node whose subgraph this is.
    Nodes {
        owner_indent: Option<u16>,
    },
}

/// What a unit was lowered to.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    /// Text that is no item at all.
    Junk,
    Node(Arc<Node>),
    Decl(Arc<Decl>),
    Function(Arc<Function>),
    Model(Arc<Model>),
}

#[derive(Clone, Debug)]
pub(crate) struct Unit {
    /// The id of the node or declaration, or of a definition's header.
    pub id: ItemId,
    /// The bytes before the first token.
    pub lead: u32,
    pub len: u32,
    /// How far from its start the text was examined to read it.
    pub reach: u32,
    pub item: Item,
    pub extra: Option<Arc<Extra>>,
}

/// What few units have.
#[derive(Debug, Default)]
pub(crate) struct Extra {
    pub holes: Vec<Hole>,
    /// With ranges counted from the unit's start.
    pub faults: Vec<TextFault>,
}

#[derive(Clone, Debug)]
pub(crate) struct Hole {
    /// Counted from the unit's start.
    pub offset: usize,
    /// The index, among the unit's own tokens, of the bracket that opens it.
    pub opener: usize,
    pub run: Run,
    /// The graph whose body this is.
    pub graph: Option<Arc<Graph>>,
}

impl Unit {
    pub fn holes(&self) -> &[Hole] {
        self.extra.as_ref().map_or(&[], |extra| &extra.holes)
    }

    pub fn faults(&self) -> &[TextFault] {
        self.extra.as_ref().map_or(&[], |extra| &extra.faults)
    }

    /// Its id and those of its graphs.
    pub fn own_ids(&self) -> impl Iterator<Item = ItemId> {
        std::iter::once(self.id).chain(self.holes().iter().filter_map(|hole| Some(hole.graph.as_ref()?.id)))
    }
}

/// Totals over consecutive units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub units: usize,
    /// The units that are not junk.
    pub items: usize,
    pub len: usize,
    pub reach: usize,
    /// At any depth.
    pub nodes: usize,
    /// At any depth.
    pub faults: usize,
}

impl Totals {
    pub fn of(unit: &Unit) -> Self {
        let nested = unit.holes().iter().map(|hole| hole.run.totals());
        Self {
            units: 1,
            items: usize::from(!matches!(unit.item, Item::Junk)),
            len: unit.len as usize,
            reach: unit.reach as usize,
            nodes: usize::from(matches!(unit.item, Item::Node(_))) + nested.clone().map(|run| run.nodes).sum::<usize>(),
            faults: unit.faults().len() + nested.map(|run| run.faults).sum::<usize>(),
        }
    }

    fn then(self, next: Self) -> Self {
        Self {
            units: self.units + next.units,
            items: self.items + next.items,
            len: self.len + next.len,
            reach: self.reach.max(self.len + next.reach),
            nodes: self.nodes + next.nodes,
            faults: self.faults + next.faults,
        }
    }
}

#[derive(Debug)]
struct Chunk {
    units: Vec<Unit>,
    totals: Totals,
    /// The ids at any depth, as sorted ranges. Ids are given out in order, so there are few.
    ids: Vec<Range<u32>>,
}

impl Chunk {
    fn new(units: Vec<Unit>) -> Arc<Self> {
        let mut ids: Vec<Range<u32>> = Vec::with_capacity(units.len());
        for unit in &units {
            ids.extend(unit.own_ids().map(|id| id.0..id.0.saturating_add(1)));
            let nested = unit.holes().iter().flat_map(|hole| hole.run.slots.iter());
            ids.extend(nested.flat_map(|slot| slot.chunk.ids.iter().cloned()));
        }
        ids.sort_unstable_by_key(|range| range.start);
        ids.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        ids.shrink_to_fit();
        let totals = units.iter().fold(Totals::default(), |sum, unit| sum.then(Totals::of(unit)));
        Arc::new(Self { units, totals, ids })
    }

    fn has(&self, id: ItemId) -> bool {
        self.ids.get(self.ids.partition_point(|range| range.end <= id.0)).is_some_and(|range| range.start <= id.0)
    }
}

#[derive(Debug)]
struct Slot {
    /// Over this chunk and all before it.
    through: Totals,
    /// From the chunk's least id to its greatest, so that a search seldom has to visit the chunk.
    ids: Range<u32>,
    chunk: Arc<Chunk>,
}

/// The lowered items of a run.
#[derive(Clone, Debug)]
pub(crate) enum Items {
    Nodes(List<Node>),
    Decls(List<Decl>),
    Functions(List<Function>),
}

/// The units of one list. Cloning is cheap.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub scope: Scope,
    pub items: Items,
    slots: Arc<[Slot]>,
    /// From its least id to its greatest.
    ids: Range<u32>,
}

/// A unit and where it stands in its run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Found<'a> {
    pub unit: &'a Unit,
    pub index: usize,
    /// Counted from the run's start.
    pub offset: usize,
}

impl Run {
    pub fn new(scope: Scope) -> Self {
        let items = match scope.holds {
            Holds::Nodes { .. } => Items::Nodes(List::default()),
            Holds::Declarations { .. } => Items::Decls(List::default()),
            Holds::Root | Holds::Functions => Items::Functions(List::default()),
        };
        Self { scope, items, slots: Arc::default(), ids: 0..0 }
    }

    pub fn totals(&self) -> Totals {
        self.before(self.slots.len())
    }

    fn before(&self, slot: usize) -> Totals {
        slot.checked_sub(1).map_or_else(Totals::default, |last| self.slots[last].through)
    }

    fn in_slots(&self, slots: impl Iterator<Item = usize>) -> impl Iterator<Item = Found<'_>> {
        slots.flat_map(|slot| {
            let Totals { units, mut len, .. } = self.before(slot);
            self.slots[slot].chunk.units.iter().enumerate().map(move |(index, unit)| {
                len += unit.len as usize;
                Found { unit, index: units + index, offset: len - unit.len as usize }
            })
        })
    }

    /// The units that end after `offset`.
    pub fn after(&self, offset: usize) -> impl Iterator<Item = Found<'_>> {
        let first = self.slots.partition_point(|slot| slot.through.len <= offset);
        self.in_slots(first..self.slots.len()).skip_while(move |found| found.offset + found.unit.len as usize <= offset)
    }

    /// The first unit for which text at or after `offset` was examined.
    pub fn first_reaching(&self, offset: usize) -> Option<Found<'_>> {
        let first = self.slots.partition_point(|slot| slot.through.reach <= offset);
        self.in_slots(first..self.slots.len()).find(|found| found.offset + found.unit.reach as usize > offset)
    }

    /// The units that have faults, or hold units that do.
    pub fn with_faults(&self) -> impl Iterator<Item = Found<'_>> {
        let count = if self.totals().faults == 0 { 0 } else { self.slots.len() };
        let slots = (0..count).filter(|&slot| self.slots[slot].through.faults > self.before(slot).faults);
        self.in_slots(slots).filter(|found| found.unit.extra.is_some())
    }

    /// The unit that has `id`, or holds the one that does.
    pub fn holder_of(&self, id: ItemId) -> Option<Found<'_>> {
        let slot = self.slot_of(id)?;
        let holds = |unit: &Unit| {
            unit.own_ids().any(|own| own == id) || unit.holes().iter().any(|hole| hole.run.slot_of(id).is_some())
        };
        self.in_slots(slot..slot + 1)
            .find(|found| found.unit.id == id || found.unit.extra.is_some() && holds(found.unit))
    }

    fn slot_of(&self, id: ItemId) -> Option<usize> {
        if !self.ids.contains(&id.0) {
            return None;
        }
        let has_it = |slot: &Slot| slot.ids.contains(&id.0) && slot.chunk.has(id);
        // Ids ascend through a text, except where it has been edited.
        let guess = self.slots.partition_point(|slot| slot.ids.end <= id.0);
        if self.slots.get(guess).is_some_and(has_it) { Some(guess) } else { self.slots.iter().position(has_it) }
    }

    /// This run with `units` in place of those in `range`.
    pub fn spliced(&self, range: Range<usize>, units: Vec<Unit>) -> Self {
        if range.is_empty() && units.is_empty() {
            return self.clone();
        }
        let slot_of = |index| self.slots.partition_point(|slot| slot.through.units <= index);
        let first = slot_of(range.start).min(self.slots.len().saturating_sub(1));
        let end = (slot_of(range.end) + 1).min(self.slots.len());
        let among = |wanted: Range<usize>| {
            self.in_slots(first..end).filter(move |found| wanted.contains(&found.index)).map(|found| found.unit)
        };
        let count = |wanted| among(wanted).filter(|unit| !matches!(unit.item, Item::Junk)).count();
        let first_item = self.before(first).items + count(0..range.start);
        let items = self.items.spliced(first_item..first_item + count(range.clone()), &units);

        let total = self.before(end).units - self.before(first).units - range.len() + units.len();
        let size = total.div_ceil(total.div_ceil(CHUNK).max(1));
        let mut middle = among(0..range.start).cloned().chain(units).chain(among(range.end..usize::MAX).cloned());
        let cut = std::iter::from_fn(|| {
            let mut units = Vec::with_capacity(size);
            units.extend(middle.by_ref().take(size));
            (!units.is_empty()).then(|| Chunk::new(units))
        });
        let kept = |slot: &Slot| (slot.chunk.clone(), slot.ids.clone());
        let fresh = |chunk: Arc<Chunk>| {
            let ids = chunk.ids.first().map_or(0, |ids| ids.start)..chunk.ids.last().map_or(0, |ids| ids.end);
            (chunk, ids)
        };
        let mut through = Totals::default();
        let chunks =
            self.slots[..first].iter().map(kept).chain(cut.map(fresh)).chain(self.slots[end..].iter().map(kept));
        let slots = chunks.map(|(chunk, ids)| {
            through = through.then(chunk.totals);
            Slot { through, ids, chunk }
        });
        let slots: Arc<[Slot]> = slots.collect();
        let ids = slots.iter().map(|slot| slot.ids.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        Self { scope: self.scope, items, slots, ids: ids.unwrap_or(0..0) }
    }
}

impl Items {
    fn spliced(&self, range: Range<usize>, units: &[Unit]) -> Self {
        fn splice<T>(
            list: &List<T>,
            range: Range<usize>,
            units: &[Unit],
            pick: fn(&Item) -> Option<&Arc<T>>,
        ) -> List<T> {
            let items = units.iter().filter_map(|unit| pick(&unit.item));
            let mut list = list.clone();
            if !list.range(range.clone()).map(Arc::as_ptr).eq(items.clone().map(Arc::as_ptr)) {
                list.splice(range, items.cloned());
            }
            list
        }
        match self {
            Self::Nodes(list) => {
                Self::Nodes(splice(list, range, units, |item| if let Item::Node(it) = item { Some(it) } else { None }))
            }
            Self::Decls(list) => {
                Self::Decls(splice(list, range, units, |item| if let Item::Decl(it) = item { Some(it) } else { None }))
            }
            Self::Functions(list) => {
                Self::Functions(splice(
                    list,
                    range,
                    units,
                    |item| {
                        if let Item::Function(it) = item { Some(it) } else { None }
                    },
                ))
            }
        }
    }
}
