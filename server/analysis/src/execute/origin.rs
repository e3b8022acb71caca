//! Who is to blame for a witness: the graph, or the inputs that were made up for it.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Dialect, Role, Value};

use super::non_finite::first_not_finite;
use crate::{Inference, ItemView, ValueView, code};

/// How many values one walk looks at before it takes the answer that raises no alarm.
pub(super) const MOST_VISITED: usize = 2_000;

/// What decides a value, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// Constants and static sizes alone.
    Constant,
    /// Inputs too, but only through ops whose range the graph fixes, such as Sigmoid.
    Bounded,
    /// Inputs, through ops so plain that a few samples of each sign and size stand for all.
    Free,
    /// Inputs or dynamic sizes, in such a way that only the right ones may work: `Log (X - 1e6)`, `Equal (ids, 103)`.
    Steered,
}

const BOUNDING: &str = "Sigmoid HardSigmoid Tanh Softmax Softsign Erf Sin Cos Sign Hardmax ArgMax ArgMin";
const COMPARING: &str = "Equal Greater GreaterOrEqual Less LessOrEqual";
/// These cover all their range as their operand runs through the samples, so a shift after them hides nothing.
const ONE_SIDED: &str = "Abs Relu Exp Softplus";
const PLAIN: &str = "Neg Mul Div Sqrt Reciprocal Log Pow Cast CastLike Min Max Clip Floor Ceil Round Identity Reshape \
                     Transpose Squeeze Unsqueeze Flatten Expand Concat ReduceSum ReduceMean ReduceMax ReduceMin";

pub(super) fn is_among(ops: &str, item: &ItemView<'_>) -> bool {
    ops.split(' ').any(|op| item.is(op))
}

/// What decides the operands that make `item`, of a run, raise `code`.
pub(super) fn origin(inference: &Inference, item: &ItemView<'_>, code: &str) -> Origin {
    let is_narrowing = [code::LOSSY_CAST, code::INTEGER_OVERFLOW].contains(&code);
    // These work only between two bounds, which the samples could all step over.
    let has_window = code == code::INDEX_OUT_OF_RANGE || is_among("Acos Asin Atanh", item);
    let walk = Walk { inference, is_narrowing, has_window };
    let is_infinite =
        |value: &ValueView<'_>| holds_infinity(value) && walk.back(vec![value.clone()]) == Origin::Constant;
    let is_foreign = item.node().is_some_and(|node| node.dialect() != Dialect::Onnx);
    match code {
        // Another framework's op may take its divisor or its indices at any position.
        code::DIVISION_BY_ZERO | code::INDEX_OUT_OF_RANGE if is_foreign => match walk.back(item.reads()) {
            Origin::Constant => Origin::Constant,
            _ => Origin::Steered,
        },
        code::DIVISION_BY_ZERO => walk.back(item.input(1).into_iter().collect()),
        code::POOLING_WINDOW if walk.has_static_operand(item) => Origin::Constant,
        code::POOLING_WINDOW => Origin::Steered,
        // An infinite constant is to blame for its product with 0, wherever the 0 comes from.
        code::NON_FINITE if item.is("Mul") && item.reads().iter().any(is_infinite) => Origin::Constant,
        code::INDEX_OUT_OF_RANGE if !walk.has_static_operand(item) => Origin::Steered,
        code::INDEX_OUT_OF_RANGE => walk.back(item.input(1).into_iter().collect()),
        _ => walk.back(item.reads()),
    }
}

struct Walk<'a> {
    inference: &'a Inference,
    /// Whether one bad sample is enough, as it is for a value that does not fit its dtype.
    is_narrowing: bool,
    has_window: bool,
}

impl Walk<'_> {
    fn has_static_operand(&self, item: &ItemView<'_>) -> bool {
        let operand = self.inference.item(item.id()).and_then(|inferred| inferred.input(0));
        operand.is_some_and(|operand| operand.fact().count().is_some())
    }

    fn is_folded(&self, item: &ItemView<'_>) -> bool {
        let results = self.inference.item(item.id()).map(|inferred| inferred.outputs());
        results.is_some_and(|results| results.iter().all(|result| result.fact().constant().is_some()))
    }

    fn back(&self, values: Vec<ValueView<'_>>) -> Origin {
        // Beside each value: whether something is added to it on the way to the node.
        let mut waiting: Vec<_> = values.into_iter().map(|value| (value, false)).collect();
        let (mut origin, mut seen) = (Origin::Constant, FxHashSet::default());
        let mut is_opaque = false;
        while let Some((value, is_shifted)) = waiting.pop() {
            let Some(item) = value.definer().filter(|_| seen.len() < MOST_VISITED) else { return Origin::Steered };
            if !seen.insert((item.id(), is_shifted)) || self.is_folded(&item) {
                continue;
            }
            let Some(node) = item.node() else {
                let is_input = item.decl().is_some_and(|(role, _)| role == Role::Input);
                if is_input && !matches!(value.fact().value, Value::Stored(_)) {
                    origin = origin.max(if is_shifted { Origin::Steered } else { Origin::Free });
                }
                continue;
            };
            let is_clipped = item.is("Clip") && [1, 2].iter().all(|&bound| item.input(bound).is_some());
            if is_clipped || is_among(BOUNDING, &item) || (self.is_narrowing && is_among(COMPARING, &item)) {
                origin = origin.max(Origin::Bounded);
                continue;
            }
            let is_known = item.resolved().and_then(|resolved| resolved.op).is_some_and(|op| !op.is_random);
            if !is_known || is_among("Shape Size", &item) {
                return Origin::Steered;
            }
            let is_square = item.is("Mul") && node.input(0) == node.input(1);
            let is_shifted = match is_among("Add Sub", &item) {
                true => is_shifted || (node.input(0) != node.input(1) && !item.reads().iter().any(holds_infinity)),
                false if is_square || is_among(ONE_SIDED, &item) => is_shifted && self.has_window,
                false => {
                    is_opaque |= !is_among(PLAIN, &item);
                    is_shifted
                }
            };
            waiting.extend(item.reads().into_iter().map(|value| (value, is_shifted)));
        }
        let is_sure = origin == Origin::Constant || (origin == Origin::Bounded && self.is_narrowing);
        if is_opaque && !is_sure { Origin::Steered } else { origin }
    }
}

fn holds_infinity(value: &ValueView<'_>) -> bool {
    value.fact().load().and_then(first_not_finite).is_some()
}
