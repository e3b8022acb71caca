//! Products, attention, normalizations and recurrent layers.

use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Node, Type};

use super::{begin, give_if_alike, opset, values};
use crate::adapters::toolkit::attention::{Weighting, attention_weights, usual_scale};
use crate::adapters::toolkit::layouts::turned_product;
use crate::adapters::toolkit::normalizing::Normalizing;
use crate::{At, Cx, Inferred, Op};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("MatMul", matmul),
    Op::adapter("Einsum", einsum),
    Op::adapter("ScaledDotProductAttention", attention),
    Op::adapter("SoftMax", softmax), Op::adapter("Softmax", softmax), Op::adapter("LogSoftmax", softmax),
    Op::adapter("MVN", |cx| cx.typed_then_computed(standardize, values::standardized)),
    Op::adapter("NormalizeL2", |cx| cx.typed_then_computed(along_axes, values::normalized)),
    Op::adapter("LRN", |cx| cx.typed_then_computed(along_axes, values::local_response)),
    Op::adapter("GroupNormalization", group_norm),
    Op::adapter("BatchNormInference", batch_norm),
    Op::adapter("LSTMSequence", |cx| cx.typed_then_computed(recurrent, values::recurrent)),
    Op::adapter("GRUSequence", |cx| cx.typed_then_computed(recurrent, values::recurrent)),
    Op::adapter("RNNSequence", |cx| cx.typed_then_computed(recurrent, values::recurrent)),
    Op::adapter("LSTMCell", |cx| cx.typed_then_computed(recurrent, values::recurrent)),
    Op::adapter("GRUCell", |cx| cx.typed_then_computed(recurrent, values::recurrent)),
    Op::adapter("RNNCell", |cx| cx.typed_then_computed(recurrent, values::recurrent)),
];

fn matmul(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    cx.require_same_dtype(0, 1);
    let (turns_a, turns_b) = (cx.setting_or("transpose_a", false)?, cx.setting_or("transpose_b", false)?);
    let product = turned_product(cx, [(cx.fact(0), turns_a), (cx.fact(1), turns_b)]);
    cx.set(0, product)
}

fn einsum(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=usize::MAX, 1)?;
    let equation: &str = cx.setting("equation")?;
    (1..cx.input_count()).all(|operand| cx.require_same_dtype(0, operand));
    let operands: Vec<_> = (0..cx.input_count()).map(|operand| cx.fact(operand)).collect();
    cx.give("Einsum", &operands, &[("equation", equation.into())])
}

fn attention(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=6, 1)?;
    (1..3).all(|operand| cx.require_same_dtype(0, operand));
    (0..3).try_for_each(|operand| cx.shape_of_rank_at_least(operand, 2).map(drop))?;
    let scores = turned_product(cx, [(cx.fact(0), false), (cx.fact(1), true)]);
    let mut shape = scores.shape()?.to_vec();
    // The mask may add batch axes, but does not stretch the sequences.
    if let Some(mask) = cx.shape(3).filter(|_| !cx.flag("causal")) {
        let (batch, sequences) = shape.split_at(shape.len() - 2);
        shape = [cx.broadcast(batch, &mask[..mask.len().saturating_sub(2)]), sequences.to_vec()].concat();
        cx.require_broadcasts_to(3, &shape);
    }
    let scale = if cx.has(4) { cx.float_of(4) } else { usual_scale(cx.shape(0)?.last()?.as_i64()) };
    let weighting =
        Weighting { scale, is_causal: cx.flag("causal"), mask: cx.optional(3).filter(|_| !cx.flag("causal")) };
    // Operand 5 holds attention sinks, which are not computed.
    let computed = if cx.has(5) { None } else { attention_weights(cx, &scores, weighting) };
    let weights = computed.unwrap_or_else(|| Type::tensor(cx.dtype(0), shape).into());
    cx.give("MatMul", &[&weights, cx.fact(2)], &[])
}

fn softmax(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let axis = cx.setting_or("axis", 1i64)?;
    cx.give(if cx.op() == "LogSoftmax" { "LogSoftmax" } else { "Softmax" }, &[cx.fact(0)], &[("axis", axis.into())])
}

fn along_axes(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    cx.give_same_type();
    cx.ints_of(1)?.into_iter().try_for_each(|axis| cx.axis(axis, cx.rank(0)?, At::Input(1)).map(drop))
}

fn standardize(cx: &mut Cx) -> Inferred {
    if cx.constant(0).is_none() || !cx.string("eps_mode").is_some_and(|mode| mode.eq_ignore_ascii_case("inside_sqrt")) {
        return along_axes(cx);
    }
    begin(cx, 2..=2, 1)?;
    let (axes, epsilon) = (cx.ints_of(1), cx.setting::<f32>("eps")?);
    let mut normalizing = Normalizing::new(cx, 0, axes.as_deref(), 1)?;
    let axes = axes.filter(|axes| !axes.is_empty())?;
    normalizing.center(cx, &axes);
    if cx.flag("normalize_variance") {
        normalizing.rescale(cx, &axes, Some(epsilon.into()));
    }
    normalizing.finish(cx, None, None)
}

fn group_norm(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 1)?;
    let (groups, epsilon) = (cx.count_setting("num_groups", None)?, cx.setting_or("epsilon", 1e-5f32)?);
    let attributes = [("num_groups", groups.into()), ("epsilon", epsilon.into())];
    give_if_alike(cx, "GroupNormalization", &[cx.fact(0), cx.fact(1), cx.fact(2)], &attributes)
}

fn batch_norm(cx: &mut Cx) -> Inferred {
    begin(cx, 5..=5, 1)?;
    // Before opset 5 the data may come third.
    let order = if opset(cx) < 5 && cx.rank(0) == Some(1) { [2, 0, 1, 3, 4] } else { [0, 1, 2, 3, 4] };
    let epsilon = cx.setting_or("epsilon", 1e-5f32)?;
    give_if_alike(cx, "BatchNormalization", &order.map(|operand| cx.fact(operand)), &[("epsilon", epsilon.into())])
}

/// The operands are the data, the states, a sequence's lengths, then W, R and B. A cell is a sequence of one step in
/// one direction, without the axes for those. It gives only the types.
fn recurrent(cx: &mut Cx) -> Inferred {
    let is_cell = cx.op().ends_with("Cell");
    let op = cx.op().trim_end_matches("Cell").trim_end_matches("Sequence");
    let (states, gates) = match op {
        "LSTM" => (2, 4),
        "GRU" => (1, 3 + i64::from(cx.flag("linear_before_reset"))),
        _ => (1, 1),
    };
    let weights = 1 + states + usize::from(!is_cell);
    begin(cx, weights + 2..=weights + 4, states + usize::from(!is_cell))?;
    let hidden = cx.count_setting("hidden_size", None)?;
    let direction = cx.choice("direction", &["forward", "reverse", "bidirectional"])?;
    let mut widened = |operand: usize, axis: usize| -> Option<Fact> {
        let mut dims = cx.shape_of_rank(operand, if is_cell { 2 } else { 3 })?.into_owned();
        dims.splice(axis..axis, is_cell.then_some(Dim::ONE));
        Some(Type::tensor(cx.dtype(operand), dims).into())
    };
    let [x, w, r, h, c] =
        [widened(0, 1)?, widened(weights, 0)?, widened(weights + 1, 0)?, widened(1, 1)?, widened(states, 1)?];
    let node = Node::new(op, &[], &[]).with("hidden_size", hidden).with("direction", direction).with("layout", 1);
    let inputs = [Some(&x), Some(&w), Some(&r), None, (!is_cell).then(|| cx.fact(weights - 1)), Some(&h), Some(&c)];
    let results = cx.apply_node(node, None, &inputs[..5 + states], 1);
    let [batch, steps, directions, hidden] = results.first()?.shape()? else { return None };
    let biases = [directions.clone(), hidden * gates];
    cx.require_shape(weights + 2, &biases[usize::from(is_cell)..], "needs a bias for each hidden unit of each gate");
    let state =
        if is_cell { vec![batch.clone(), hidden.clone()] } else { [batch, directions, hidden].map(Dim::clone).into() };
    (1..cx.output_count()).try_for_each(|result| cx.set_shape(result, state.clone()))?;
    cx.give_type(cx.dtype(0), if is_cell { state } else { [batch, directions, steps, hidden].map(Dim::clone).into() })
}
