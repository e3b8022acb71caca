//! The range of every value of a model, for all inputs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use tensorlint_execute::{Limits, NodeRun, Observer, Request, ScopeKey};
use tensorlint_graph::{DType, Fact, ItemId, Name, Value, ValueRange};
use tensorlint_ops::{Outcome, Reach, Witness};

use super::by_value::{ByValue, Key};
use crate::engine::{Cancelled, Control, Inference, ScopeView, ValueView};

/// The most weights that are read. What follows from further ones is not bounded.
const MOST_WEIGHTS: u64 = 150_000_000;
const NESTED_NODES: u64 = 200_000;

#[derive(Default)]
pub struct Ranges {
    ranges: ByValue<Arc<ValueRange>>,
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
        let mut finder = Finder { found: Ranges::default(), main };
        let result = tensorlint_execute::run(inference.model(), &request, &mut finder);
        let found = finder.found;
        if result.is_err() {
            // The keystroke that cancelled the run should not wait while the ranges are freed.
            rayon::spawn(move || drop(found));
            return Err(Cancelled);
        }
        Ok(found)
    }

    /// `None` if the elements of `value` are known, or nothing is known of them.
    pub fn of(&self, value: &ValueView<'_>) -> Option<ValueRange> {
        self.ranges.get(&Key::of(value)).map(|range| **range)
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

struct Finder<'a> {
    found: Ranges,
    main: ScopeView<'a>,
}

impl Observer for Finder<'_> {
    // Half of an export is constants and arithmetic on sizes, which inference has done already.
    fn recall(&mut self, run: &NodeRun<'_>) -> Option<Outcome> {
        if run.scope != ScopeKey::MAIN || run.node.outputs.len() != 1 {
            return None;
        }
        let fact = self.main.item(run.node.id)?.sole_result()?;
        let is_known = matches!(fact.value, Value::Const(_) | Value::Sizes(_));
        is_known.then(|| Outcome { outputs: smallvec![fact.clone()], ..Outcome::default() })
    }

    // A body is looked at several times. The last is for all its trips.
    fn value(&mut self, scope: ScopeKey, name: Name, fact: &Fact) {
        match &fact.value {
            Value::Within(range) => drop(self.found.ranges.insert(Key(scope, name), range.clone())),
            _ if scope == ScopeKey::MAIN => {}
            _ => drop(self.found.ranges.swap_remove(&Key(scope, name))),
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
            if self.found.witnesses.len() < MOST_WITNESSES && !self.found.witnesses.iter().any(is_known) {
                self.found.witnesses.push((run.scope, run.node.id, witness.clone()));
            }
        }
    }
}
