//! Running one model of a pair, as it is or with coarser rounding.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;
use tensorlint_execute::{Limits, NodeRun, Observer, Request, ScopeKey};
use tensorlint_graph::{DType, Data, Fact, Model, Name, Node, Tensor, Value, code};
use tensorlint_ops::{Moved, Outcome, Reach};

use crate::engine::{Cancelled, Control};

/// A tensor of up to this many elements may hold sizes or scales, whose last digits count.
const FEW: usize = 8;

/// With more elements than this in its initializers, a model's weights are read again for each run, one at a time.
const MOST_KEPT_WEIGHTS: usize = 200_000_000;

fn weight_count(model: &Model) -> usize {
    let literals = model.graph.inputs.iter().chain(model.graph.locals.iter()).filter_map(|decl| decl.data.as_ref());
    literals.fold(0, |count, literal| count.saturating_add(literal.count()))
}

/// One tensor that a model gives. A tuple or a sequence gives several.
#[derive(Clone)]
pub(super) struct Output {
    pub name: Name,
    pub tensor: Tensor,
}

#[derive(Clone)]
pub(super) struct Failure {
    pub node: Arc<Node>,
    pub message: String,
}

pub(super) enum Ending {
    Gave(Vec<Output>),
    Failed(Failure),
    /// Something is in the way that is no fault of the model, such as an op with no kernel.
    NotComputed,
}

pub(super) struct Ran {
    pub ending: Ending,
    /// Whether some Softmax had a row that its mask hides whole. Each runtime makes something else of that.
    pub has_masked_row: bool,
}

/// Runs models, and counts the work.
#[derive(Clone)]
pub(super) struct Runner<'a> {
    pub control: &'a Control,
    pub limits: Limits,
    pub work: Cell<u64>,
}

/// How a run departs from the plain one.
#[derive(Default)]
pub(super) struct Variation<'a> {
    /// How many low bits of each float result are rounded away. Random ops then draw other numbers too.
    pub lost_bits: u32,
    /// Is shown the run, and may amend it.
    pub observer: Option<&'a mut dyn Observer>,
    pub keeps_steps: bool,
}

impl Runner<'_> {
    pub fn run(
        &self,
        model: &Model,
        inputs: &FxHashMap<Name, Fact>,
        variation: Variation<'_>,
    ) -> Result<Ran, Cancelled> {
        let request = Request {
            inputs: inputs.clone(),
            seed: variation.lost_bits.into(),
            limits: Limits { cancel: self.control.cancel.clone(), ..self.limits.clone() },
            keeps_weights: weight_count(model) <= MOST_KEPT_WEIGHTS,
            keeps_steps: variation.keeps_steps,
            ..Request::default()
        };
        let mut watcher = Watcher { variation, failure: None, has_masked_row: false };
        let finished = tensorlint_execute::run(model, &request, &mut watcher).map_err(|_| Cancelled)?;
        self.control.progress.fetch_add(1, Ordering::Relaxed);
        let work = self.limits.work - finished.work_left;
        self.work.set(self.work.get().saturating_add(work));
        let mut outputs = Vec::new();
        let mut results = model.graph.outputs.iter().zip(&finished.outputs);
        let ending = match watcher.failure {
            Some(failure) => Ending::Failed(failure),
            None if results.all(|(decl, fact)| flatten(decl.name, fact, &mut outputs)) => Ending::Gave(outputs),
            None => Ending::NotComputed,
        };
        Ok(Ran { ending, has_masked_row: watcher.has_masked_row })
    }
}

/// False if something in `fact` was not computed.
fn flatten(name: Name, fact: &Fact, outputs: &mut Vec<Output>) -> bool {
    match (fact.load(), fact.items()) {
        (Some(tensor), _) => {
            outputs.push(Output { name, tensor: tensor.clone() });
            true
        }
        (None, Some(items)) => items.iter().all(|item| flatten(name, item, outputs)),
        (None, None) => false,
    }
}

struct Watcher<'a> {
    variation: Variation<'a>,
    failure: Option<Failure>,
    has_masked_row: bool,
}

impl Observer for Watcher<'_> {
    fn value(&mut self, scope: ScopeKey, name: Name, fact: &Fact) {
        if let Some(observer) = &mut self.variation.observer {
            observer.value(scope, name, fact);
        }
    }

    fn amend(&mut self, run: &NodeRun<'_>, results: &mut [Fact]) {
        let only_moves = run.operands.is_empty() || run.resolved.op.is_some_and(|op| op.moved != Moved::None);
        for result in results.iter_mut().filter(|_| self.variation.lost_bits > 0) {
            if let Value::Const(tensor) = &mut result.value
                && (tensor.len() > FEW || !only_moves)
            {
                *tensor = coarsened(tensor, self.variation.lost_bits);
            }
        }
        if let Some(observer) = &mut self.variation.observer {
            observer.amend(run, results);
        }
    }

    fn node(&mut self, run: &NodeRun<'_>, outcome: &Outcome) {
        if let Some(fault) = outcome.faults.iter().find(|fault| fault.level.is_error() && run.reach == Reach::Always) {
            self.failure.get_or_insert_with(|| Failure { node: run.node.clone(), message: fault.message.clone() });
        }
        self.has_masked_row |= outcome.witnesses.iter().any(|witness| witness.code == code::MASKED_ROW);
        if let Some(observer) = &mut self.variation.observer {
            observer.node(run, outcome);
        }
    }
}

/// Rounding, unlike noise, leaves exact numbers exact and equal ones equal.
fn coarsened(tensor: &Tensor, bits: u32) -> Tensor {
    let data = match tensor.data() {
        Data::F32(items) if tensor.dtype() == DType::Float => {
            let round = |x: f32| f32::from_bits((x.to_bits() + (1 << (bits - 1))) >> bits << bits);
            Data::F32(items.iter().map(|&x| if x.abs() < 1e30 { round(x) } else { x }).collect())
        }
        Data::F64(items) => {
            let round = |x: f64| f64::from_bits((x.to_bits() + (1 << (bits - 1))) >> bits << bits);
            Data::F64(items.iter().map(|&x| if x.abs() < 1e30 { round(x) } else { x }).collect())
        }
        _ => return tensor.clone(),
    };
    Tensor::new(tensor.dtype(), tensor.shape(), data)
}
