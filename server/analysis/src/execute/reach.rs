//! Judging a witness: whether made-up inputs are to blame for it, and whether it does any harm.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Role, Value};

use super::non_finite::first_not_finite;
use crate::{ItemView, ValueView, code};

/// How many values one walk looks at before it takes the answer that raises no alarm.
const MOST_VISITED: usize = 2_000;

/// What decides a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// Constants alone.
    Constant,
    /// Inputs too, but only through ops whose range the graph fixes, such as Sigmoid.
    Bounded,
    Free,
}

const BOUNDING: &[&str] = &[
    "Sigmoid",
    "HardSigmoid",
    "Tanh",
    "Softmax",
    "Softsign",
    "Erf",
    "Sin",
    "Cos",
    "Sign",
    "Hardmax",
    "Equal",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
];

/// What decides the operands that make `item` raise `code`.
pub(super) fn origin(item: &ItemView<'_>, code: &str) -> Origin {
    match code {
        code::DIVISION_BY_ZERO => origin_of(item.input(1).into_iter().collect()),
        // An infinite constant is to blame for its product with 0, wherever the 0 comes from.
        code::NON_FINITE if item.is("Mul") && item.reads().iter().any(is_infinite_constant) => Origin::Constant,
        _ => origin_of(item.reads()),
    }
}

fn is_infinite_constant(value: &ValueView<'_>) -> bool {
    value.fact().load().and_then(first_not_finite).is_some() && origin_of(vec![value.clone()]) == Origin::Constant
}

fn origin_of(mut waiting: Vec<ValueView<'_>>) -> Origin {
    let (mut origin, mut seen) = (Origin::Constant, FxHashSet::default());
    while let Some(value) = waiting.pop() {
        let Some(item) = value.definer().filter(|_| seen.len() < MOST_VISITED) else { return Origin::Free };
        if !seen.insert(item.id()) {
            continue;
        }
        let is_clipped = item.is("Clip") && [1, 2].iter().all(|&bound| item.input(bound).is_some());
        match item.node() {
            None if item.decl().is_some_and(|(role, _)| role == Role::Input) && !has_default(&value) => {
                return Origin::Free;
            }
            None => {}
            Some(node) if is_clipped || BOUNDING.contains(&node.op.as_str()) => origin = Origin::Bounded,
            Some(_) if item.resolved().and_then(|resolved| resolved.op).is_none_or(|op| op.is_random) => {
                return Origin::Free;
            }
            Some(_) => waiting.extend(item.reads()),
        }
    }
    origin
}

fn has_default(input: &ValueView<'_>) -> bool {
    matches!(input.fact().value, Value::Stored(_))
}

/// Ops that are given NaN or infinity on purpose, and make something finite of it.
const ABSORBING: &[&str] =
    &["Where", "IsNaN", "IsInf", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Shape", "Size"];
const ABSORBING_INFINITY: &[&str] = &[
    "Softmax",
    "LogSoftmax",
    "Attention",
    "Exp",
    "Max",
    "Min",
    "Clip",
    "ReduceMax",
    "ReduceMin",
    "ArgMax",
    "ArgMin",
    "TopK",
    "Sigmoid",
    "Tanh",
    "Relu",
    "Reciprocal",
    "Atan",
    "Pad",
];

/// Whether the NaN or infinity that `item` makes gets to an output. A mask of -inf that ends in a Softmax does not.
pub(crate) fn escapes(item: &ItemView<'_>) -> bool {
    spreads(item, item.events().iter().any(|event| event.code == code::NON_FINITE && event.witness.ends_with("NaN")))
}

/// Whether a NaN made by `item` would get to an output.
pub(crate) fn escapes_as_nan(item: &ItemView<'_>) -> bool {
    spreads(item, true)
}

fn spreads(item: &ItemView<'_>, is_nan: bool) -> bool {
    let (mut waiting, mut seen) = (item.outputs(), FxHashSet::default());
    while let Some(value) = waiting.pop() {
        for user in value.users().into_iter().filter(|user| seen.insert(user.id())) {
            let Some(node) = user.node() else { return true };
            for result in user.outputs() {
                let (op, is_float) = (node.op.as_str(), result.fact().dtype().is_none_or(|dtype| dtype.is_float()));
                let goes_on = match result.fact().constant() {
                    _ if !is_float => false,
                    Some(tensor) => first_not_finite(tensor).is_some(),
                    None => !ABSORBING.contains(&op) && (is_nan || !ABSORBING_INFINITY.contains(&op)),
                };
                waiting.extend(goes_on.then_some(result));
            }
        }
        // It has gone so far without meeting anything that takes it in.
        if seen.len() > MOST_VISITED {
            return true;
        }
    }
    false
}
