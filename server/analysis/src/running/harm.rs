//! Following NaN and infinity: forward, to see whether they do any harm, and back, to a weight that holds them.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Dialect, ItemId, Value, ValueRange, code};
use tensorlint_ops::{Trait, Witness};

use super::log::RunLog;
use crate::engine::{ItemView, ScopeView, ValueView};

/// How many values one walk looks at.
pub(super) const MOST_VISITED: usize = 2_000;

/// What NaN or infinity does to a model's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Harm {
    /// It gets to an output, or decides one.
    Output,
    /// This node makes NaN of the infinity, and that gets to an output.
    NanAt(ItemId),
    /// This node divides by a number that has overflowed, and so gives zeros.
    ZerosAt(ItemId),
}

impl Harm {
    /// The node at which it is done, and what that does with the infinity.
    pub fn consequence(self) -> Option<(ItemId, &'static str)> {
        match self {
            Harm::NanAt(node) => Some((node, "makes NaN of it")),
            Harm::ZerosAt(node) => Some((node, "divides by it, which leaves zeros")),
            Harm::Output => None,
        }
    }
}

/// What is being followed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bad {
    Infinity {
        is_negative: bool,
    },
    /// With the node that made it of an infinity, if one did.
    Nan(Option<ItemId>),
}

impl Bad {
    fn at_an_output(self) -> Harm {
        if let Bad::Nan(Some(node)) = self { Harm::NanAt(node) } else { Harm::Output }
    }
}

/// Whether a NaN that `item` makes gets to an output, as far as folding tells.
pub(crate) fn reaches_an_output(item: &ItemView<'_>) -> bool {
    Walk { run: None, is_overflow: false }.from(item, Bad::Nan(None)).is_some()
}

/// What comes of the NaN or infinity that `item` makes. A mask of -inf that ends in a Softmax does no harm. The elements
/// on the way are those of `run`, or with none, those that are folded.
pub(crate) fn harm_of(item: &ItemView<'_>, witness: &Witness, run: Option<&RunLog>) -> Option<Harm> {
    let made = witness.result.as_number();
    let bad = if made.is_nan() { Bad::Nan(None) } else { Bad::Infinity { is_negative: made < 0.0 } };
    // `1 / (1 + exp(-x))` is right to give 0 when its Exp overflows.
    Walk { run, is_overflow: witness.is_overflow && !item.has(Trait::Exponential) }.from(item, bad)
}

struct Walk<'r> {
    run: Option<&'r RunLog>,
    /// Whether the infinity stands for a finite number, so that dividing by it is wrong.
    is_overflow: bool,
}

impl Walk<'_> {
    fn from(&self, item: &ItemView<'_>, bad: Bad) -> Option<Harm> {
        let mut waiting: Vec<_> = item.outputs().into_iter().map(|value| (value, bad)).collect();
        let mut seen = FxHashSet::default();
        let mut zeros = None;
        while let Some((value, bad)) = waiting.pop() {
            for mut user in value.users() {
                if user.node().is_none() {
                    let Some(parent) = user.scope().parent() else { return Some(bad.at_an_output()) };
                    user = parent.clone();
                } else if let Some(inputs) = inputs_of_call(&user, &value) {
                    waiting.extend(inputs.into_iter().map(|input| (input, bad)));
                    continue;
                }
                if !seen.insert((user.key(), matches!(bad, Bad::Nan(_)), value.name())) {
                    continue;
                }
                if self.leaves_zeros(&user, &value, bad) {
                    zeros.get_or_insert(Harm::ZerosAt(user.id()));
                }
                if self.run.is_none() && matches!(bad, Bad::Infinity { .. }) && is_only_the_divisor(&user, &value) {
                    continue;
                }
                for result in user.outputs() {
                    if result.dtype().is_none_or(|dtype| dtype.is_float()) {
                        waiting
                            .extend(self.passed_on(&user, &result, bad).into_iter().map(|bad| (result.clone(), bad)));
                    } else if matches!(bad, Bad::Nan(_)) && self.decides_by_nan(&user) {
                        return Some(bad.at_an_output());
                    }
                }
            }
            // It has gone so far without meeting anything that takes it in.
            if seen.len() > MOST_VISITED {
                return Some(bad.at_an_output());
            }
        }
        zeros
    }

    /// The exact range of `value`, if its elements are known.
    fn held(&self, value: &ValueView<'_>) -> Option<ValueRange> {
        match self.run {
            Some(run) => run.range(value),
            None => value.constant().and(value.fact().range()),
        }
    }

    fn leaves_zeros(&self, user: &ItemView<'_>, value: &ValueView<'_>, bad: Bad) -> bool {
        let has_zeros = || user.output(0).and_then(|result| self.held(&result)).is_none_or(|held| held.can_be_zero);
        self.is_overflow && matches!(bad, Bad::Infinity { .. }) && user.divides_by(value) && has_zeros()
    }

    /// Whether `user` makes integers of NaN, as an ArgMax does. In a run, a Cast has a witness of its own for that.
    fn decides_by_nan(&self, user: &ItemView<'_>) -> bool {
        let is_judged_apart = self.run.is_some() && user.has(Trait::Converts);
        !user.has(Trait::AbsorbsNan) && !is_judged_apart && user.bodies().next().is_none() && !is_unclear(user)
    }

    /// What `result` holds on account of the `bad` elements that `user` reads.
    fn passed_on(&self, user: &ItemView<'_>, result: &ValueView<'_>, bad: Bad) -> Vec<Bad> {
        let Some(held) = self.held(result) else {
            let absorbs =
                user.has(Trait::AbsorbsNan) || (!matches!(bad, Bad::Nan(_)) && user.has(Trait::AbsorbsInfinity));
            return if absorbs || is_unclear(user) { Vec::new() } else { vec![bad] };
        };
        let Bad::Infinity { is_negative } = bad else { return Vec::from_iter(held.can_be_nan.then_some(bad)) };
        let mut passed = Vec::new();
        if held.can_be_infinite() {
            let has_both_signs = held.least == f64::NEG_INFINITY && held.greatest == f64::INFINITY;
            let is_negative = if has_both_signs { is_negative } else { held.least == f64::NEG_INFINITY };
            passed.push(Bad::Infinity { is_negative });
        }
        let witness = |code| self.run.map_or(user.witness(code), |run| run.witness(user, code));
        let makes_nan =
            witness(code::NON_FINITE).is_some_and(|it| it.result.is_nan()) || user.bodies().next().is_some();
        let is_mere_mask = is_negative && user.has(Trait::IgnoresMasked) && witness(code::MASKED_ROW).is_none();
        if held.can_be_nan && makes_nan && !is_mere_mask {
            passed.push(Bad::Nan(Some(user.id())));
        }
        passed
    }
}

/// Then an infinity in `value` gives 0, and goes no further.
fn is_only_the_divisor(user: &ItemView<'_>, value: &ValueView<'_>) -> bool {
    let is_dividend = user.acts_as("Div") && user.has_operand(0, value);
    user.divides_by(value) && !is_dividend
}

/// Another framework's op of several steps may take NaN or infinity in with any of them.
fn is_unclear(user: &ItemView<'_>) -> bool {
    user.dialect() != Dialect::Onnx && user.op().is_none_or(|op| op.is_computed_by_rule())
}

/// If `user` calls a function, the inputs of that which are given `value`.
fn inputs_of_call<'a>(user: &ItemView<'a>, value: &ValueView<'a>) -> Option<Vec<ValueView<'a>>> {
    let body = user.bodies().find(|body| body.function().is_some())?;
    let given = body.graph().inputs.iter().zip(&user.node()?.inputs).filter(|(_, name)| **name == value.name());
    Some(given.filter_map(|(input, _)| body.value(input.name)).collect())
}

/// The node that spoils an output of `run` with a weight that holds NaN or infinity, and a sentence that says so.
pub(super) fn spoiling_weight<'a>(main: &ScopeView<'a>, run: &RunLog) -> Option<(ItemView<'a>, String)> {
    let is_spoilt = |value: &ValueView<'_>| run.holds_non_finite(value);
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
    let weight = match &value.fact().value {
        Value::Stored(literal) => literal.decode().ok()?,
        _ => value.constant()?.clone(),
    };
    let position = weight.first_non_finite()?;
    let element = weight.get(position)?;
    // An infinite term may be a mask, but a NaN is never meant.
    let is_nan_term = element.is_nan() && (user.has(Trait::Arithmetic) || user.has(Trait::Gathers));
    if !user.has(Trait::HasLearnedWeights) && !is_nan_term {
        return None;
    }
    let (name, op) = (value.quoted(), user.op_name());
    Some((user, format!("element {position} of {name} is {element}, and {op} carries it to an output")))
}
