//! Following NaN and infinity: forward, to see whether they do any harm, and back, to a weight that holds them.

use rustc_hash::FxHashSet;
use tensorlint_graph::Dialect;

use super::non_finite::first_not_finite;
use super::origin::{MOST_VISITED, is_among};
use crate::{ItemView, ScopeView, ValueView, code};

/// Ops that are given NaN or infinity on purpose, and make something finite of it.
const ABSORBING: &str = "Where IsNaN IsInf Equal Greater GreaterOrEqual Less LessOrEqual Shape Size";
const ABSORBING_INFINITY: &str = "Softmax LogSoftmax Attention Exp Max Min Clip ReduceMax ReduceMin ArgMax ArgMin TopK \
                                  Sigmoid Tanh Relu Reciprocal Atan Pad";
/// Ops whose constant operands are learned, so that neither NaN nor infinity can be meant.
const WEIGHTED: &str = "MatMul Gemm Conv ConvTranspose BatchNormalization InstanceNormalization LayerNormalization \
                        GroupNormalization RMSNormalization PRelu LSTM GRU RNN";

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
            if user.node().is_none() {
                return true;
            }
            for result in user.outputs() {
                let is_float = result.fact().dtype().is_none_or(|dtype| dtype.is_float());
                let goes_on = match result.fact().constant() {
                    _ if !is_float => false,
                    Some(tensor) => first_not_finite(tensor).is_some(),
                    // Any op of another framework may be one that takes it in.
                    None if user.node().is_some_and(|node| node.dialect() != Dialect::Onnx) => false,
                    None => !is_among(ABSORBING, &user) && (is_nan || !is_among(ABSORBING_INFINITY, &user)),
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

/// The node of a run that spoils an output with a weight that holds NaN or infinity, and a sentence that says so.
pub(super) fn spoiling_weight<'a>(main: &ScopeView<'a>) -> Option<(ItemView<'a>, String)> {
    let is_spoilt = |value: &ValueView<'_>| value.fact().load().and_then(first_not_finite).is_some();
    let mut value = main.graph().outputs.iter().filter_map(|decl| main.value(decl.name)).find(is_spoilt)?;
    let mut user = value.definer()?;
    // Each step goes to an earlier node.
    while let Some(definer) = value.definer().filter(|it| it.node().is_some() && !it.is("Constant")) {
        value = definer.reads().into_iter().find(is_spoilt)?;
        if value.definer()?.order() >= definer.order() {
            return None;
        }
        user = definer;
    }
    let weight = value.fact().load()?;
    let position = first_not_finite(weight)?;
    let (name, element) = (value.name().quoted(), weight.get(position)?);
    let is_weighted = is_among(WEIGHTED, &user);
    let is_nan_term = element.to_string() == "NaN" && is_among("Add Sub Mul Div", &user);
    let witness = format!("element {position} of {name} is {element}, and {} carries it to an output", user.node()?.op);
    (is_weighted || is_nan_term).then_some((user, witness))
}
