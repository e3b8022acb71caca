//! All that one run computed.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;
use tensorlint_execute::{Limits, NodeRun, Observer, Request, ScopeKey};
use tensorlint_graph::{Fact, Header, ItemId, Model, Name, Node};
use tensorlint_ops::{Fault, Outcome, Reach, Witness};

use crate::engine::{Cancelled, Control, ValueView};

static UNKNOWN: Fact = Fact::UNKNOWN;

/// What went wrong at one node. Of a loop, the last iteration counts.
#[derive(Clone)]
pub(super) struct Mishap {
    pub scope: ScopeKey,
    pub node: ItemId,
    pub reach: Reach,
    pub faults: Vec<Fault>,
    pub witnesses: Vec<Witness>,
}

#[derive(Default)]
pub(crate) struct RunLog {
    header: Arc<Header>,
    values: FxHashMap<(ScopeKey, Name), Fact>,
    /// The nodes of the main graph, to tell which of them a later run can take over.
    nodes: FxHashMap<ItemId, Arc<Node>>,
    /// In the order in which the nodes first went wrong.
    pub(super) mishaps: Vec<Mishap>,
    positions: FxHashMap<(ScopeKey, ItemId), usize>,
    pub(super) work_left: u64,
}

impl RunLog {
    /// Runs `model`. A node of the main graph that is unchanged since `earlier`, with its operands, is not run again.
    pub(super) fn record(
        model: &Model,
        inputs: FxHashMap<Name, Fact>,
        limits: Limits,
        earlier: &RunLog,
        control: &Control,
    ) -> Result<RunLog, Cancelled> {
        let log = RunLog { header: model.header.clone(), ..RunLog::default() };
        let mut recorder = Recorder { log, earlier, control };
        let request = Request { inputs, seed: 0, limits, keeps_weights: true };
        recorder.log.work_left = tensorlint_execute::run(model, &request, &mut recorder)?.work_left;
        Ok(recorder.log)
    }

    pub fn main_value(&self, name: Name) -> Option<&Fact> {
        self.values.get(&(ScopeKey::MAIN, name))
    }

    /// What `value` held in the run.
    pub(super) fn fact(&self, value: &ValueView<'_>) -> &Fact {
        self.values.get(&(value.scope().run_key(), value.name())).unwrap_or(&UNKNOWN)
    }

    pub(super) fn mishap(&self, scope: ScopeKey, node: ItemId) -> Option<&Mishap> {
        Some(&self.mishaps[*self.positions.get(&(scope, node))?])
    }
}

struct Recorder<'a> {
    log: RunLog,
    earlier: &'a RunLog,
    control: &'a Control,
}

impl Recorder<'_> {
    fn earlier_outcome(&self, run: &NodeRun<'_>) -> Option<Outcome> {
        let (earlier, node) = (self.earlier, run.node);
        if !Arc::ptr_eq(earlier.nodes.get(&node.id)?, node) || earlier.header != self.log.header {
            return None;
        }
        for (&name, &operand) in node.inputs.iter().zip(run.operands) {
            if earlier.main_value(name) != operand {
                return None;
            }
        }
        let outputs = node.outputs.iter().map(|&name| earlier.main_value(name).cloned().unwrap_or_default()).collect();
        let mut outcome = Outcome { outputs, ..Outcome::default() };
        if let Some(mishap) = earlier.mishap(ScopeKey::MAIN, node.id) {
            outcome.faults.clone_from(&mishap.faults);
            outcome.witnesses.clone_from(&mishap.witnesses);
        }
        Some(outcome)
    }
}

impl Observer for Recorder<'_> {
    fn value(&mut self, scope: ScopeKey, name: Name, fact: &Fact) {
        self.log.values.insert((scope, name), fact.clone());
    }

    fn node(&mut self, run: &NodeRun<'_>, outcome: &Outcome) {
        let (scope, node, log) = (run.scope, run.node.id, &mut self.log);
        if scope == ScopeKey::MAIN {
            log.nodes.insert(node, run.node.clone());
        }
        let mishap = Mishap {
            scope,
            node,
            reach: run.reach,
            faults: outcome.faults.clone(),
            witnesses: outcome.witnesses.clone(),
        };
        if let Some(&position) = log.positions.get(&(scope, node)) {
            log.mishaps[position] = mishap;
        } else if !mishap.faults.is_empty() || !mishap.witnesses.is_empty() {
            log.positions.insert((scope, node), log.mishaps.len());
            log.mishaps.push(mishap);
        }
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
