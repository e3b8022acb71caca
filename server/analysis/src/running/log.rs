//! What one run computed, and what went wrong in it.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_execute::{Finished, NodeRun, Observer, Request, ScopeKey};
use tensorlint_graph::{Code, DType, Fact, ItemId, Model, Name, Node, Tensor, Value, ValueRange};
use tensorlint_ops::{Fault, Outcome, Reach, Witness};

use super::by_value::{ByValue, Key, with_room_for};
use super::kept::{Kept, KeptSizes, Sample};
use crate::engine::{Cancelled, Control, ItemView, ValueView};

/// How many elements of large tensors are kept, for later runs to reuse. Of the rest, a [`Sample`] is kept.
const MOST_KEPT: usize = 1 << 24;
/// A tensor of up to this many elements is always kept.
const SMALL: usize = 1 << 12;

/// What went wrong at one node. In a loop, these are the faults of the last trip and the first witnesses of any.
#[derive(Clone)]
pub(crate) struct Mishap {
    pub scope: ScopeKey,
    pub node: ItemId,
    pub reach: Reach,
    pub trip: Option<i64>,
    pub faults: Vec<Fault>,
    pub witnesses: Vec<Witness>,
}

/// How much of a run's values to keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    All,
    /// Nothing until NaN or infinity appears, and then enough to follow it.
    Trouble,
}

#[derive(Default)]
pub(crate) struct RunLog {
    /// To tell which nodes a later run can take over.
    model: Model,
    /// A tensor that is not kept has only its type here, and is in `samples`.
    values: ByValue<Kept>,
    samples: FxHashMap<Key, Sample>,
    /// In the order in which the nodes first went wrong.
    pub mishaps: Vec<Mishap>,
    positions: FxHashMap<(ScopeKey, ItemId), usize>,
    /// The first node that gave no value.
    pub first_silent: Option<Arc<Node>>,
    /// How many nodes of the main graph gave none.
    pub silent_nodes: usize,
    pub outputs: Vec<Fact>,
    pub work_left: u64,
}

impl RunLog {
    /// Runs `model`. A node of the main graph that is unchanged since `earlier`, with its operands, is not run again.
    pub fn record(
        model: &Model,
        request: &Request,
        detail: Detail,
        earlier: &RunLog,
        control: &Control,
    ) -> Result<RunLog, Cancelled> {
        let values = if detail == Detail::All { with_room_for(&model.graph) } else { ByValue::default() };
        let log = RunLog { model: model.clone(), values, ..RunLog::default() };
        let earlier_nodes = earlier.model.graph.nodes.iter().filter(|_| earlier.model.header == model.header);
        let earlier_nodes = earlier_nodes.map(Arc::as_ptr).collect();
        let room = if detail == Detail::All { MOST_KEPT } else { 0 };
        let (notes_values, sizes) = (detail == Detail::All, KeptSizes::default());
        let mut recorder = Recorder { log, earlier, earlier_nodes, control, room, notes_values, sizes };
        let result = tensorlint_execute::run(model, request, &mut recorder);
        let log = recorder.log;
        let Ok(Finished { outputs, work_left }) = result else {
            // The keystroke that cancelled the run should not wait while a long log is freed.
            rayon::spawn(move || drop(log));
            return Err(Cancelled);
        };
        Ok(RunLog { outputs, work_left, ..log })
    }

    fn main_value(&self, name: Name) -> Option<&Kept> {
        self.values.get(&Key(ScopeKey::MAIN, name))
    }

    /// How many values it has, in all scopes.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The name, dtype and shape of the value at `position` in the run, if it is a computed tensor of the main graph.
    pub fn computed(&self, position: usize) -> Option<(Name, Option<DType>, Cow<'_, [usize]>)> {
        let (key, kept) = self.values.get_index(position).filter(|(key, _)| key.0 == ScopeKey::MAIN)?;
        match kept {
            Kept::Tensor(tensor) => Some((key.1, Some(tensor.dtype()), tensor.shape().into())),
            Kept::Other(fact) if fact.value == Value::Unknown && !self.samples.contains_key(key) => None,
            Kept::Other(fact) => Some((key.1, fact.dtype(), fact.ty.sizes()?.into())),
        }
    }

    /// What `value` held in the run, or only its type if it was too large to keep.
    pub fn fact(&self, value: &ValueView<'_>) -> Fact {
        self.values.get(&Key::of(value)).map(Kept::fact).unwrap_or_default()
    }

    pub fn sample(&self, value: &ValueView<'_>) -> Option<Sample> {
        self.samples.get(&Key::of(value)).cloned().or_else(|| self.fact(value).constant().map(Sample::of))
    }

    pub fn is_computed(&self, value: &ValueView<'_>) -> bool {
        self.fact(value).value != Value::Unknown || self.samples.contains_key(&Key::of(value))
    }

    /// The exact range of the elements that `value` held.
    pub fn range(&self, value: &ValueView<'_>) -> Option<ValueRange> {
        let sample = match &self.fact(value).value {
            Value::Stored(literal) => Sample::of(&literal.decode().ok()?),
            _ => self.sample(value)?,
        };
        Some(sample.statistics?.value_range())
    }

    pub fn holds_non_finite(&self, value: &ValueView<'_>) -> bool {
        self.range(value).is_some_and(|range| range.can_be_nan || range.can_be_infinite())
    }

    pub fn mishap(&self, item: &ItemView<'_>) -> Option<&Mishap> {
        self.mishap_at(item.scope().run_key(), item.id())
    }

    pub fn witness(&self, item: &ItemView<'_>, code: Code) -> Option<&Witness> {
        self.mishap(item)?.witnesses.iter().find(|witness| witness.code == code)
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.mishaps.iter().flat_map(|mishap| &mishap.faults)
    }

    fn mishap_at(&self, scope: ScopeKey, node: ItemId) -> Option<&Mishap> {
        Some(&self.mishaps[*self.positions.get(&(scope, node))?])
    }

    fn note(&mut self, mut mishap: Mishap) {
        let key = (mishap.scope, mishap.node);
        if let Some(&position) = self.positions.get(&key) {
            let earlier = &mut self.mishaps[position];
            if earlier.reach == Reach::Always && mishap.reach == Reach::Always {
                mishap.witnesses.retain(|new| earlier.witnesses.iter().all(|old| old.code != new.code));
                mishap.witnesses.splice(0..0, earlier.witnesses.drain(..));
            }
            *earlier = mishap;
        } else if !mishap.faults.is_empty() || !mishap.witnesses.is_empty() {
            self.positions.insert(key, self.mishaps.len());
            self.mishaps.push(mishap);
        }
    }
}

struct Recorder<'a> {
    log: RunLog,
    earlier: &'a RunLog,
    /// Those of its main graph, if that has the same imports.
    earlier_nodes: FxHashSet<*const Node>,
    control: &'a Control,
    /// How many more elements of large tensors may be kept.
    room: usize,
    notes_values: bool,
    sizes: KeptSizes,
}

impl Recorder<'_> {
    fn earlier_outcome(&self, run: &NodeRun<'_>) -> Option<Outcome> {
        let (earlier, node) = (self.earlier, run.node);
        if !self.earlier_nodes.contains(&Arc::as_ptr(node)) {
            return None;
        }
        let is_kept = |name: &Name| !earlier.samples.contains_key(&Key(ScopeKey::MAIN, *name));
        if !node.inputs.iter().chain(&node.outputs).all(is_kept) {
            return None;
        }
        for (&name, &operand) in node.inputs.iter().zip(run.operands) {
            let is_same = match (earlier.main_value(name), operand) {
                (Some(kept), Some(operand)) => kept.is(operand),
                (kept, operand) => kept.is_none() && operand.is_none(),
            };
            if !is_same {
                return None;
            }
        }
        let outputs =
            node.outputs.iter().map(|&name| earlier.main_value(name).map(Kept::fact).unwrap_or_default()).collect();
        let mut outcome = Outcome { outputs, ..Outcome::default() };
        if let Some(mishap) = earlier.mishap_at(ScopeKey::MAIN, node.id) {
            outcome.faults.clone_from(&mishap.faults);
            outcome.witnesses.clone_from(&mishap.witnesses);
        }
        Some(outcome)
    }
}

impl Observer for Recorder<'_> {
    fn value(&mut self, scope: ScopeKey, name: Name, fact: &Fact) {
        if !self.notes_values {
            return;
        }
        let kept = match fact.constant().filter(|tensor| tensor.len() > SMALL) {
            Some(tensor) if tensor.len() > self.room => {
                self.log.samples.insert(Key(scope, name), Sample::of(tensor));
                Kept::of(&fact.ty.clone().into())
            }
            large => {
                self.room -= large.map_or(0, Tensor::len);
                self.log.samples.remove(&Key(scope, name));
                self.sizes.shared(Kept::of(fact))
            }
        };
        self.log.values.insert(Key(scope, name), kept);
    }

    fn node(&mut self, run: &NodeRun<'_>, outcome: &Outcome) {
        let (scope, node, log) = (run.scope, run.node, &mut self.log);
        self.notes_values |= outcome.witnesses.iter().any(|witness| !witness.result.as_number().is_finite());
        let mut results = node.outputs.iter().zip(&outcome.outputs);
        let is_silent = results.any(|(name, fact)| !name.is_empty() && fact.value == Value::Unknown)
            && (node.inputs.is_empty() || node.outputs.iter().any(|name| !name.is_inline()));
        if is_silent {
            log.first_silent.get_or_insert_with(|| node.clone());
        }
        if scope == ScopeKey::MAIN {
            log.silent_nodes += usize::from(is_silent);
        }
        let (faults, witnesses) = (outcome.faults.clone(), outcome.witnesses.clone());
        log.note(Mishap { scope, node: node.id, reach: run.reach, trip: run.trip, faults, witnesses });
    }

    fn recall(&mut self, run: &NodeRun<'_>) -> Option<Outcome> {
        if run.scope != ScopeKey::MAIN {
            return None;
        }
        let outcome = self.earlier_outcome(run);
        if outcome.is_none() {
            self.control.progress.fetch_add(1, Ordering::Relaxed);
        }
        outcome
    }
}
