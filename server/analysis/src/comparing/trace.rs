//! Every value of one run, and what each was computed from.
//!
//! A trace follows the run and not the file: it goes through bodies and calls, has a value for each trip of a loop,
//! and has the steps of an op that is written in terms of others. Those give a fused op's decomposition its partners.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_execute::{NodeRun, Observer, ScopeKey};
use tensorlint_graph::{Dialect, Fact, Model, Name, Node, Tensor, Value};
use tensorlint_ops::{Moved, Outcome, Reach, Resolved, Step, Trait};

use super::runs::{Ending, Runner, Variation};
use crate::engine::Cancelled;

/// The most elements that a trace keeps. A value that finds no room has no partner.
const ROOM: usize = 1 << 28;
/// Past this many values, those in bodies and calls are left out.
const MOST_NESTED: usize = 200_000;
/// The most entries that are searched for a step's operand.
const MOST_NEAR: usize = 64;
/// The most elements of a shape, a list of axes or an epsilon.
pub(super) const MOST_SETTINGS: usize = 8;

/// What a value depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Basis {
    Constants,
    /// The inputs' sizes, and not their elements.
    Sizes,
    Data,
}

/// The ONNX op that made a value, or else the framework's own.
#[derive(Clone)]
pub(super) struct Making {
    pub node: Arc<Node>,
    pub resolved: Resolved,
}

pub(super) struct Entry {
    /// A step has the name of its node's first result.
    pub name: Name,
    pub scope: ScopeKey,
    /// The node in the file. `None` for an input or an initializer.
    pub node: Option<Arc<Node>>,
    pub making: Option<Making>,
    /// Positions in the trace, all before this one.
    pub operands: Vec<usize>,
    pub basis: Basis,
    pub is_step: bool,
    fact: Fact,
}

impl Entry {
    /// `None` for a tuple, for the result of a node that failed, and for a value that found no room.
    pub fn tensor(&self) -> Option<&Tensor> {
        self.fact.load()
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.making.as_ref().and_then(|making| making.resolved.op).is_some_and(|op| op.has(wanted))
    }

    /// Whether its elements are copies of its operands'.
    pub fn is_moved(&self) -> bool {
        let op = self.making.as_ref().and_then(|making| making.resolved.op);
        op.is_some_and(|op| op.moved != Moved::None || op.has(Trait::Copies))
    }

    pub fn op_name(&self) -> Option<&'static str> {
        Some(self.making.as_ref()?.resolved.op?.name)
    }
}

#[derive(Default)]
pub(super) struct Trace {
    pub entries: Vec<Entry>,
    /// The entry of each tensor that the model gives.
    pub outputs: Vec<Option<usize>>,
    /// The entry of the node that failed.
    pub failure: Option<usize>,
    /// The last entry of each value.
    pub by_name: FxHashMap<(ScopeKey, Name), usize>,
    /// The last entry with these very elements. Reshaping shares them, so a shape goes with each address.
    by_address: FxHashMap<(usize, Vec<usize>), usize>,
    /// The entry of each result of the node that has just run.
    pending: FxHashMap<(ScopeKey, Name), usize>,
    /// How many entries there were when the last node of each scope had run.
    ends: FxHashMap<ScopeKey, usize>,
    kept: usize,
}

impl Trace {
    pub fn record(
        runner: &Runner<'_>,
        model: &Model,
        inputs: &FxHashMap<Name, Fact>,
        lost_bits: u32,
    ) -> Result<Trace, Cancelled> {
        let mut trace = Trace::default();
        for (&name, fact) in inputs {
            let entry = trace.leaf(ScopeKey::MAIN, name, fact, Basis::Data);
            trace.pending.insert((ScopeKey::MAIN, name), entry);
        }
        let ran = runner.run(model, inputs, Variation { lost_bits, observer: Some(&mut trace), keeps_steps: true })?;
        if let Ending::Gave(outputs) = ran.ending {
            let entry_of = |name: Name, tensor: &Tensor| {
                let named = trace.named(name).filter(|&entry| trace.entries[entry].fact.items().is_none());
                named.or_else(|| trace.holding(&tensor.clone().into()))
            };
            trace.outputs = outputs.iter().map(|output| entry_of(output.name, &output.tensor)).collect();
        }
        Ok(trace)
    }

    /// The entry of a value of the main graph.
    pub fn named(&self, name: Name) -> Option<usize> {
        self.by_name.get(&(ScopeKey::MAIN, name)).copied()
    }

    fn holding(&self, fact: &Fact) -> Option<usize> {
        self.by_address.get(&address(fact)?).copied()
    }

    fn push(&mut self, mut entry: Entry) -> usize {
        let position = self.entries.len();
        let is_shared = self.holding(&entry.fact).is_some()
            || entry.operands.iter().any(|&it| shares(&self.entries[it].fact, &entry.fact));
        let count = entry.fact.constant().filter(|_| !is_shared).map_or(0, Tensor::len);
        // A single large value must not take the room of all that follow.
        if count > (ROOM - self.kept) / 8 {
            entry.fact.value = Value::Unknown;
        } else {
            self.kept += count;
            self.by_address.extend(address(&entry.fact).map(|address| (address, position)));
        }
        self.entries.push(entry);
        position
    }

    fn leaf(&mut self, scope: ScopeKey, name: Name, fact: &Fact, basis: Basis) -> usize {
        let fact = fact.clone();
        self.push(Entry { name, scope, node: None, making: None, operands: Vec::new(), basis, is_step: false, fact })
    }

    fn result(&mut self, run: &NodeRun<'_>, name: Name, making: Making, operands: Vec<usize>, fact: &Fact) -> usize {
        let mut basis = operands.iter().map(|&operand| self.entries[operand].basis).max().unwrap_or(Basis::Constants);
        if making.resolved.op.is_some_and(|op| op.has(Trait::Measures)) {
            basis = basis.min(Basis::Sizes);
        }
        let (node, making, fact) = (Some(run.node.clone()), Some(making), fact.clone());
        self.push(Entry { name, scope: run.scope, node, making, operands, basis, is_step: false, fact })
    }

    /// `own` are the entries of the node's operands, and those of its earlier steps start at `first`.
    fn step(&mut self, run: &NodeRun<'_>, step: &Step, own: &[usize], first: usize) {
        let name = run.node.outputs.first().copied().unwrap_or(run.node.op);
        let mut operands = Vec::new();
        for fact in &step.operands {
            let near = own.iter().copied().chain(first..self.entries.len()).rev().take(MOST_NEAR);
            let exact = self.holding(fact).filter(|entry| *entry >= first || own.contains(entry));
            match exact.or_else(|| near.into_iter().find(|&entry| shares(&self.entries[entry].fact, fact))) {
                Some(entry) => operands.push(entry),
                // The rule has made it itself: a setting if it is small, and else something of the node's operands.
                None if fact.count().is_some_and(|count| count <= MOST_SETTINGS) => {
                    let setting = self.leaf(run.scope, name, fact, Basis::Constants);
                    self.entries[setting].is_step = true;
                    operands.push(setting);
                }
                None => operands.extend(own),
            }
        }
        let making = Making { node: Arc::new(step.node.clone()), resolved: step.resolved };
        for fact in &step.results {
            let entry = self.result(run, name, making.clone(), operands.clone(), fact);
            self.entries[entry].is_step = true;
        }
    }

    fn operand(&self, scope: ScopeKey, name: Name, fact: &Fact) -> Option<usize> {
        let named = |scope| self.by_name.get(&(scope, name)).copied();
        named(scope).or_else(|| self.holding(fact)).or_else(|| named(ScopeKey::MAIN))
    }
}

impl Observer for Trace {
    fn value(&mut self, scope: ScopeKey, name: Name, fact: &Fact) {
        if self.failure.is_some() || (scope != ScopeKey::MAIN && self.entries.len() > MOST_NESTED) {
            return;
        }
        // What no node has just made is an initializer, or an input of a body.
        let known =
            self.pending.remove(&(scope, name)).or_else(|| self.holding(fact).filter(|_| scope != ScopeKey::MAIN));
        let is_weight = scope == ScopeKey::MAIN || matches!(fact.value, Value::Stored(_));
        let entry = known
            .unwrap_or_else(|| self.leaf(scope, name, fact, if is_weight { Basis::Constants } else { Basis::Sizes }));
        self.by_name.insert((scope, name), entry);
    }

    fn node(&mut self, run: &NodeRun<'_>, outcome: &Outcome) {
        if self.failure.is_some() || (run.scope != ScopeKey::MAIN && self.entries.len() > MOST_NESTED) {
            return;
        }
        let given = run.node.inputs.iter().zip(run.operands);
        let own: Vec<usize> = given.filter_map(|(&name, fact)| self.operand(run.scope, name, (*fact)?)).collect();
        let first_step = self.entries.len();
        for step in &outcome.steps {
            self.step(run, step, &own, first_step);
        }
        let last_end = self.ends.get(&run.scope).copied().unwrap_or(0);
        let is_within = |entry: &usize| *entry >= first_step || self.entries[*entry].scope != run.scope;
        let within: Vec<usize> =
            (last_end..self.entries.len()).filter(is_within).filter(|&it| self.entries[it].node.is_some()).collect();
        let has_failed = run.reach == Reach::Always && outcome.has_error();
        let making = Making { node: run.node.clone(), resolved: run.resolved };
        for (&name, fact) in run.node.outputs.iter().zip(&outcome.outputs).filter(|(name, _)| !name.is_empty()) {
            let source = self.holding(fact).filter(|_| !has_failed);
            let entry = match source {
                Some(step) if step >= first_step && self.entries[step].is_step && self.entries[step].node.is_some() => {
                    (self.entries[step].name, self.entries[step].is_step) = (name, false);
                    step
                }
                Some(source) => {
                    let is_tensor = |entry: &usize| self.entries[*entry].fact.items().is_none() && *entry != source;
                    let others = own.iter().copied().filter(is_tensor).filter(|_| within.is_empty());
                    let copy =
                        Making { node: run.node.clone(), resolved: Resolved::at(Name::EMPTY, "Identity".into(), None) };
                    let making =
                        if run.node.dialect() == Dialect::Onnx && within.is_empty() { making.clone() } else { copy };
                    self.result(run, name, making, [source].into_iter().chain(others).collect(), fact)
                }
                None => {
                    let fact = if has_failed { &Fact::UNKNOWN } else { fact };
                    self.result(run, name, making.clone(), [&own[..], &within].concat(), fact)
                }
            };
            self.pending.insert((run.scope, name), entry);
            if has_failed {
                self.failure.get_or_insert(entry);
            }
        }
        self.ends.insert(run.scope, self.entries.len());
    }
}

fn address(fact: &Fact) -> Option<(usize, Vec<usize>)> {
    match &fact.value {
        Value::Const(tensor) => Some((std::ptr::from_ref(tensor.data()).addr(), tensor.shape().to_vec())),
        Value::Stored(literal) => Some((Arc::as_ptr(literal).addr(), literal.shape.clone())),
        _ => None,
    }
}

/// Whether two values have the very same elements, in whatever shape.
fn shares(a: &Fact, b: &Fact) -> bool {
    let is_at_hand = |fact: &Fact| !matches!(&fact.value, Value::Stored(literal) if !literal.is_decoded());
    is_at_hand(a) && is_at_hand(b) && a.load().zip(b.load()).is_some_and(|(a, b)| std::ptr::eq(a.data(), b.data()))
}
