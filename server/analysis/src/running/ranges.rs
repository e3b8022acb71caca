//! The range of every value of a model, for all inputs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_execute::{Limits, NodeRun, Observer, Request, ScopeKey};
use tensorlint_graph::{DType, Fact, ItemId, Name, Value, ValueRange};
use tensorlint_ops::{Outcome, Reach, Witness};

use super::log::key_of;
use crate::engine::{Cancelled, Control, Inference, ValueView};

/// The most weights that are read. What follows from further ones is not bounded.
const MOST_WEIGHTS: u64 = 150_000_000;
const NESTED_NODES: u64 = 200_000;

#[derive(Default)]
pub struct Ranges {
    ranges: FxHashMap<(ScopeKey, Name), Arc<ValueRange>>,
    /// What goes wrong at nodes that are sure to run, in their order.
    pub(super) witnesses: Vec<(ScopeKey, ItemId, Witness)>,
}

impl Ranges {
    pub(crate) fn find(inference: &Inference, control: &Control) -> Result<Ranges, Cancelled> {
        let main = inference.main();
        let mut inputs = FxHashMap::default();
        for value in main.graph().inputs.iter().filter_map(|decl| main.value(decl.name)) {
            inputs.insert(value.name(), with_input_range(value.fact(), inference.options().bounds.get(&value.name())));
        }
        let limits = Limits {
            work: MOST_WEIGHTS,
            nested_nodes: NESTED_NODES,
            cancel: control.cancel.clone(),
            ..Limits::default()
        };
        let request = Request { inputs, limits, only_ranges: true, ..Request::default() };
        let mut log = Ranges::default();
        if tensorlint_execute::run(inference.model(), &request, &mut log).is_err() {
            // The keystroke that cancelled the run should not wait while the ranges are freed.
            rayon::spawn(move || drop(log));
            return Err(Cancelled);
        }
        Ok(log)
    }

    /// `None` if the elements of `value` are known, or nothing is known of them.
    pub fn of(&self, value: &ValueView<'_>) -> Option<ValueRange> {
        self.ranges.get(&key_of(value)).map(|range| **range)
    }
}

/// An input holds any finite numbers, or those within the user's `bounds`, which it is then taken to reach.
fn with_input_range(fact: &Fact, bounds: Option<&(f64, f64)>) -> Fact {
    let Some(dtype) = fact.dtype().filter(|_| fact.value == Value::Unknown) else { return fact.clone() };
    let Some(mut range) = ValueRange::finite(dtype) else { return fact.clone() };
    if let Some(&(least, greatest)) = bounds {
        let within = |bound: f64| bound.clamp(range.least, range.greatest);
        let mut reached = [least, greatest].into_iter().filter(|bound| bound.is_finite()).map(within);
        let reached = reached.next().map(|first| (first, reached.next().unwrap_or(first)));
        range =
            ValueRange::between(within(least), within(greatest)).reaching(reached).stored_as(dtype).unwrap_or(range);
    } else if dtype == DType::Bool {
        range.reached = Some((0.0, 1.0));
    }
    Fact { ty: fact.ty.clone(), value: range.into() }
}

impl Observer for Ranges {
    // A body is looked at several times. The last is for all its trips.
    fn value(&mut self, scope: ScopeKey, name: Name, fact: &Fact) {
        match &fact.value {
            Value::Within(range) => drop(self.ranges.insert((scope, name), range.clone())),
            _ => drop(self.ranges.remove(&(scope, name))),
        }
    }

    fn node(&mut self, run: &NodeRun<'_>, outcome: &Outcome) {
        const MOST_WITNESSES: usize = 256;
        // What constants alone give, folding has seen already.
        if run.reach != Reach::Always || outcome.outputs.iter().all(|result| result.constant().is_some()) {
            return;
        }
        for witness in &outcome.witnesses {
            let is_known = |(scope, node, known): &(ScopeKey, ItemId, Witness)| {
                (*scope, *node, known.code) == (run.scope, run.node.id, witness.code)
            };
            if self.witnesses.len() < MOST_WITNESSES && !self.witnesses.iter().any(is_known) {
                self.witnesses.push((run.scope, run.node.id, witness.clone()));
            }
        }
    }
}
