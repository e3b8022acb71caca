//! Gathers the conditions that nodes put on sizes, and works out what they ask of the inputs.
//!
//! Each symbol has the set of sizes still open to it. The solver may miss a conflict, but never invents one.

mod describe;
mod factors;
mod sample;
mod size_set;
mod solve;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

pub use describe::Described;
use size_set::{SizeSet, Stride};

use crate::atom::Atom;
use crate::polynomial::isolate;
use crate::{Condition, Dim, Symbol, SymbolKind};

/// How many earlier conditions are looked at again when a symbol's value is found.
const MAX_WATCHERS: usize = 32;
/// How many conditions, old and new, one `add` examines.
const MAX_STEPS: usize = 128;
/// The longest chain of deductions that is followed.
const MAX_CHAIN: usize = 64;

/// What became of a condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It can hold, as far as is known.
    Accepted,
    /// It can hold, but now leaves this named symbol only this size.
    Pins(Symbol, i64),
    /// It cannot hold beside the earlier conditions with these indices, or at all if there are none. It was dropped.
    Conflicts(Vec<usize>),
}

/// The conditions of a graph, fed in graph order. The first of two that conflict wins.
#[derive(Clone, Default)]
pub struct Requirements {
    added: usize,
    /// The distinct conditions that were accepted and are not always true, each with its index.
    accepted: Vec<(Condition, usize)>,
    seen: FxHashSet<Condition>,
    /// Those of `accepted` that simpler ones say as well, and that are not described.
    implied: FxHashSet<Condition>,
    knowledge: FxHashMap<Symbol, Knowledge>,
}

/// What is known of one symbol.
#[derive(Clone, Default)]
struct Knowledge {
    sizes: SizeSet,
    /// The expression that an unnamed symbol equals, or the one size left to another.
    value: Option<Dim>,
    /// The indices of the conditions behind `sizes` and `value`.
    causes: Vec<usize>,
    /// The indices of the conditions that last moved the least size, the greatest, and the stride.
    sources: [usize; 3],
    /// Places in `accepted` of conditions that mention the symbol.
    watchers: Vec<usize>,
}

/// The state of one `add`, which takes effect only if it ends without a conflict.
struct Attempt<'a> {
    before: &'a Requirements,
    index: usize,
    condition: &'a Condition,
    changed: FxHashMap<Symbol, Knowledge>,
    queue: VecDeque<Task>,
    pinned: Option<(Symbol, i64)>,
}

struct Task {
    condition: Condition,
    /// Its place in `accepted`.
    place: usize,
    causes: Vec<usize>,
}

impl Requirements {
    /// Takes the next condition. Its index is the number of earlier calls.
    pub fn add(&mut self, condition: &Condition) -> Verdict {
        let index = self.added;
        self.added += 1;
        let (left, right) = condition.sides();
        if left.is_unknown() || right.is_unknown() || self.seen.contains(condition) {
            return Verdict::Accepted;
        }
        match condition.holds() {
            Some(true) => return Verdict::Accepted,
            Some(false) => return Verdict::Conflicts(Vec::new()),
            None => {}
        }
        let task = Task { condition: condition.clone(), place: self.accepted.len(), causes: vec![index] };
        let mut attempt = Attempt {
            before: self,
            index,
            condition,
            changed: FxHashMap::default(),
            queue: [task].into(),
            pinned: None,
        };
        if let Err(mut causes) = attempt.run() {
            causes.retain(|cause| *cause != index);
            return Verdict::Conflicts(causes);
        }
        let Attempt { changed, pinned, .. } = attempt;
        self.knowledge.extend(changed);
        self.seen.insert(condition.clone());
        self.accepted.push((condition.clone(), index));
        pinned.map_or(Verdict::Accepted, |(symbol, size)| Verdict::Pins(symbol, size))
    }

    /// The unnamed symbols that the conditions determine, sorted, each with what it equals.
    pub fn deduced(&self) -> Vec<(Symbol, Dim)> {
        let known = self.knowledge.iter().filter(|(symbol, _)| symbol.kind() == SymbolKind::Unnamed);
        let mut deduced: Vec<(Symbol, Dim)> = known
            .filter_map(|(symbol, knowledge)| Some((symbol.clone(), self.resolve(knowledge.value.as_ref()?))))
            .filter(|(_, value)| !value.is_unknown())
            .collect();
        deduced.sort_by(|left, right| left.0.cmp(&right.0));
        deduced
    }

    /// `dim` with every deduced symbol replaced by what it equals.
    pub fn resolve(&self, dim: &Dim) -> Dim {
        let mut dim = dim.clone();
        for _ in 0..MAX_CHAIN {
            let next = dim.substitute(&|symbol| {
                self.knowledge.get(symbol).filter(|_| symbol.kind() == SymbolKind::Unnamed)?.value.clone()
            });
            if next == dim {
                break;
            }
            dim = next;
        }
        dim
    }
}

impl Attempt<'_> {
    /// Fails with the causes of a conflict.
    fn run(&mut self) -> Result<(), Vec<usize>> {
        for _ in 0..MAX_STEPS {
            let Some(task) = self.queue.pop_front() else { break };
            self.examine(task).map_err(distinct)?;
        }
        Ok(())
    }

    fn get(&self, symbol: &Symbol) -> Option<&Knowledge> {
        self.changed.get(symbol).or_else(|| self.before.knowledge.get(symbol))
    }

    fn edit(&mut self, symbol: &Symbol) -> &mut Knowledge {
        let earlier = self.before.knowledge.get(symbol);
        self.changed.entry(symbol.clone()).or_insert_with(|| earlier.cloned().unwrap_or_default())
    }

    fn examine(&mut self, mut task: Task) -> Result<(), Vec<usize>> {
        // Named symbols stay in place at first, so that a deduced dim is given in their terms.
        self.fill_in(&mut task, |symbol| symbol.kind() == SymbolKind::Unnamed);
        if let Some((symbol, value)) = self.deduction(&task.condition) {
            let condition = Condition::AtMost(Dim::ZERO, value.clone());
            self.settle(&symbol, value, &task.causes);
            self.queue.push_back(Task { condition, ..task });
            return Ok(());
        }
        self.fill_in(&mut task, |_| true);
        match task.condition.holds() {
            Some(true) => return Ok(()),
            Some(false) => return Err(task.causes),
            None => {}
        }
        let symbols = task.condition.symbols();
        for symbol in &symbols {
            if self
                .get(symbol)
                .is_none_or(|known| known.watchers.len() < MAX_WATCHERS && !known.watchers.contains(&task.place))
            {
                self.edit(symbol).watchers.push(task.place);
            }
        }
        match symbols.as_slice() {
            [symbol] if symbol.bounds().at_least(0) => self.narrow(symbol, task),
            _ => Ok(()),
        }
    }

    /// Replaces the chosen symbols by their values, where known.
    fn fill_in(&self, task: &mut Task, chosen: fn(&Symbol) -> bool) {
        let valued = |symbol: &Symbol| self.get(symbol).filter(|known| chosen(symbol) && known.value.is_some());
        for _ in 0..MAX_CHAIN {
            let used: Vec<&Knowledge> = task.condition.symbols().iter().filter_map(valued).collect();
            if used.is_empty() {
                break;
            }
            task.causes.extend(used.iter().flat_map(|known| &known.causes));
            task.condition = task.condition.map(&|side| side.substitute(&|symbol| valued(symbol)?.value.clone()));
        }
        task.causes = distinct(std::mem::take(&mut task.causes));
    }

    /// An unnamed symbol that the condition determines, and its value in terms of the inputs' other dims.
    fn deduction(&self, condition: &Condition) -> Option<(Symbol, Dim)> {
        let Condition::Equal(left, right) = condition else { return None };
        let difference = left - right;
        let solved = |symbol: Symbol| {
            let (multiplier, rest) = isolate(&difference, &Atom::Symbol(symbol.clone()));
            let value = (-rest).exact_div(&multiplier.as_i64()?.into())?;
            let foreign = value.any_symbol(&mut |other| {
                *other == symbol || matches!(other.kind(), SymbolKind::Data | SymbolKind::Opaque)
            });
            (!foreign && !value.is_unknown()).then_some((symbol, value))
        };
        let open = difference.symbols().into_iter().filter(|symbol| {
            symbol.kind() == SymbolKind::Unnamed && self.get(symbol).is_none_or(|known| known.value.is_none())
        });
        // A sum says more than a difference. Among equals, the symbol met last gives way, which keeps chains short.
        open.filter_map(solved).max_by_key(|(symbol, value)| {
            (
                value.is_non_negative(),
                self.get(symbol).and_then(|known| known.watchers.first()).copied().unwrap_or(usize::MAX),
            )
        })
    }

    /// Records a symbol's value, and queues the conditions that mention it.
    fn settle(&mut self, symbol: &Symbol, value: Dim, causes: &[usize]) {
        let place = self.before.accepted.len();
        for kept in value.symbols() {
            if self.get(&kept).is_none_or(|known| known.watchers.is_empty()) {
                self.edit(&kept).watchers.push(place);
            }
        }
        let knowledge = self.edit(symbol);
        knowledge.value = Some(value.bare());
        knowledge.causes = distinct([&knowledge.causes, causes].concat());
        for place in std::mem::take(&mut knowledge.watchers) {
            let accepted = self.before.accepted.get(place);
            let (condition, index) =
                accepted.map_or((self.condition, self.index), |(condition, index)| (condition, *index));
            self.queue.push_back(Task { condition: condition.clone(), place, causes: vec![index] });
        }
    }

    /// Takes from `symbol` the sizes that a condition on it alone rules out.
    fn narrow(&mut self, symbol: &Symbol, task: Task) -> Result<(), Vec<usize>> {
        let index = self.index;
        let Some(allowed) = solve::solutions(&task.condition) else { return Ok(()) };
        let knowledge = self.edit(symbol);
        let Some(sizes) = knowledge.sizes.intersection(&allowed) else { return Ok(()) };
        let count = sizes.count();
        if count == knowledge.sizes.count() {
            return Ok(());
        }
        if allowed.count() == 0 {
            return Err(task.causes);
        }
        knowledge.causes = distinct([knowledge.causes.as_slice(), &task.causes].concat());
        let Some(least) = sizes.least() else { return Err(knowledge.causes.clone()) };
        let (before, after) = (facets(&knowledge.sizes), facets(&sizes));
        for (source, moved) in
            knowledge.sources.iter_mut().zip([before.0 != after.0, before.1 != after.1, before.2 != after.2])
        {
            if moved || count == 1 {
                *source = index;
            }
        }
        knowledge.sizes = sizes;
        if count == 1 {
            if symbol.kind() == SymbolKind::Named {
                self.pinned.get_or_insert((symbol.clone(), least));
            }
            self.settle(symbol, least.into(), &[]);
        }
        Ok(())
    }
}

/// The parts of a set that are described separately, in the order of [`Knowledge::sources`].
fn facets(sizes: &SizeSet) -> (Option<i64>, Option<i64>, Option<Stride>) {
    (sizes.least(), sizes.greatest(), sizes.stride())
}

/// Sorts causes and drops repeats. Of very many, the latest are kept.
fn distinct(mut causes: Vec<usize>) -> Vec<usize> {
    causes.sort_unstable();
    causes.dedup();
    causes.drain(..causes.len().saturating_sub(MAX_WATCHERS));
    causes
}
