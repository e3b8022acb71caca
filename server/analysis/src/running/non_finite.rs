//! Following NaN and infinity: forward, to see whether they do any harm, and back, to a weight that holds them.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Dialect, Fact};
use tensorlint_ops::Trait;

use super::log::RunLog;
use crate::engine::{ItemView, ScopeView, ValueView};

/// How many values one walk looks at.
pub(super) const MOST_VISITED: usize = 2_000;

pub(super) fn holds_non_finite(fact: &Fact) -> bool {
    fact.load().is_some_and(|tensor| tensor.first_non_finite().is_some())
}

/// Whether a NaN, or else an infinity, that `item` makes gets to an output. A mask of -inf that ends in a Softmax does
/// not. The elements on the way are those of `run`, or with none, those that are folded.
pub(crate) fn reaches_an_output(item: &ItemView<'_>, is_nan: bool, run: Option<&RunLog>) -> bool {
    let mut waiting = item.outputs();
    let mut seen = FxHashSet::default();
    while let Some(value) = waiting.pop() {
        for user in value.users().into_iter().filter(|user| seen.insert(user.id())) {
            if user.node().is_none() {
                return true;
            }
            for result in user.outputs() {
                let fact = run.map_or(result.fact(), |run| run.fact(&result));
                if passes_it_on(&user, fact, is_nan) {
                    waiting.push(result);
                }
            }
        }
        // It has gone so far without meeting anything that takes it in.
        if seen.len() > MOST_VISITED {
            return true;
        }
    }
    false
}

fn passes_it_on(user: &ItemView<'_>, result: &Fact, is_nan: bool) -> bool {
    if result.dtype().is_some_and(|dtype| !dtype.is_float()) {
        return false;
    } else if let Some(tensor) = result.constant() {
        return tensor.first_non_finite().is_some();
    }
    // Another framework's op of several steps may take it in with any of them.
    let is_unclear = user.dialect() != Dialect::Onnx && user.op().is_none_or(|op| op.is_computed_by_rule());
    !is_unclear && !user.has(Trait::AbsorbsNan) && (is_nan || !user.has(Trait::AbsorbsInfinity))
}

/// The node that spoils an output of `run` with a weight that holds NaN or infinity, and a sentence that says so.
pub(super) fn spoiling_weight<'a>(main: &ScopeView<'a>, run: &RunLog) -> Option<(ItemView<'a>, String)> {
    let is_spoilt = |value: &ValueView<'_>| holds_non_finite(run.fact(value));
    let mut value = main.graph().outputs.iter().filter_map(|decl| main.value(decl.name)).find(is_spoilt)?;
    let mut user = value.definer()?;
    while let Some(definer) = value.definer().filter(|it| it.node().is_some() && !it.is("Constant")) {
        value = definer.reads().into_iter().find(is_spoilt)?;
        // Each step must go to an earlier node, or a cycle would never end.
        if value.definer()?.order() >= definer.order() {
            return None;
        }
        user = definer;
    }
    let weight = run.fact(&value).load()?;
    let position = weight.first_non_finite()?;
    let element = weight.get(position)?;
    // An infinite term may be a mask, but a NaN is never meant.
    let is_nan_term = element.is_nan() && user.has(Trait::Arithmetic);
    if !user.has(Trait::HasLearnedWeights) && !is_nan_term {
        return None;
    }
    let (name, op) = (value.quoted(), user.op_name());
    Some((user, format!("element {position} of {name} is {element}, and {op} carries it to an output")))
}
