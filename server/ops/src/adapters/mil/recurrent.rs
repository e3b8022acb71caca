//! Recurrent layers. Their types are found even where the text leaves their weights out.

use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Type};

use super::values;
use crate::adapters::toolkit::steps::results;
use crate::{Cx, Inferred, Op};

pub(super) const OPS: &[Op] = &[
    Op::adapter("rnn", |cx| cx.typed_then_computed(|cx| recurrent(cx, "RNN"), values::recurrent)),
    Op::adapter("gru", |cx| recurrent(cx, "GRU")),
    Op::adapter("lstm", |cx| cx.typed_then_computed(|cx| recurrent(cx, "LSTM"), values::recurrent)),
];

/// MIL lays the directions side by side in the last axis, where ONNX gives them an axis of their own.
fn recurrent(cx: &mut Cx, op: &str) -> Inferred {
    let [x, hidden, input_weights, own_weights, cell, direction, gives_sequence] =
        cx.parameters(4, ["x", "initial_h", "weight_ih", "weight_hh", "initial_c", "direction", "output_sequence"])?;
    let (direction, count) = cx.word_among(
        direction,
        &[("forward", ("forward", 1i64)), ("reverse", ("reverse", 1)), ("bidirectional", ("bidirectional", 2))],
    )?;
    let (count, dtype) = (Dim::from(count), cx.dtype(x));
    let typed = |shape: Vec<Dim>| Fact::from(Type::tensor(dtype, shape));
    let mut state = |operand| {
        let dims = cx.shape_of_rank(operand, 2)?;
        let each = cx.require_multiple(&dims[1], &count, "needs a state for each direction");
        Some(typed(vec![count.clone(), dims[0].clone(), each]))
    };
    let (hidden, cell) = (state(hidden)?, state(cell)?);
    let mut weights = |operand| Some([&[count.clone()][..], &cx.shape_of_rank(operand, 2)?].concat());
    let (input_weights, mut own_weights) = (weights(input_weights)?, weights(own_weights)?);
    if own_weights[2].is_unknown() {
        own_weights[2] = hidden.shape()?[2].clone();
    }
    let (input_weights, own_weights) = (typed(input_weights), typed(own_weights));
    let mut inputs = vec![Some(cx.fact(x)), Some(&input_weights), Some(&own_weights), None, None, Some(&hidden)];
    inputs.extend((op == "LSTM").then_some(Some(&cell)));
    let [sequence] = results(cx, op, &inputs, &[("direction", direction.into())]);
    let [steps, _, batch, size] = sequence.shape()? else { return None };
    let steps =
        cx.flag_or(gives_sequence, false).map_or(Dim::UNKNOWN, |all| if all { steps.clone() } else { Dim::ONE });
    let last = vec![batch.clone(), size * &count];
    cx.set(0, typed([&[steps], &last[..]].concat()));
    (1..3).try_for_each(|result| cx.set(result, typed(last.clone())))
}
