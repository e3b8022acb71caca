//! Products, reductions, normalizations and attention.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::elementwise::same_type;
use super::{alike, data, dtype_or, values};
use crate::adapters::toolkit::attention::{Weighting, attention_weights, usual_scale};
use crate::adapters::toolkit::facts::{scalar, type_of};
use crate::adapters::toolkit::layouts::turned_product;
use crate::adapters::toolkit::normalizing::Normalizing;
use crate::adapters::toolkit::steps::{reduced, swapped};
use crate::{Cx, Inferred, Op};

pub(super) const OPS: &[Op] = &[
    Op::adapter("linear", linear),
    Op::adapter("matmul", matmul),
    Op::adapter("einsum", einsum),
    Op::adapter("scaled_dot_product_attention", attention),
    Op::adapter("softmax", softmax),
    Op::adapter("cumsum", running_sum),
    Op::adapter("reduce_sum", |cx| reduce(cx, "ReduceSum")),
    Op::adapter("reduce_prod", |cx| reduce(cx, "ReduceProd")),
    Op::adapter("reduce_mean", |cx| reduce(cx, "ReduceMean")),
    Op::adapter("reduce_max", |cx| reduce(cx, "ReduceMax")),
    Op::adapter("reduce_min", |cx| reduce(cx, "ReduceMin")),
    Op::adapter("reduce_l1_norm", |cx| reduce(cx, "ReduceL1")),
    Op::adapter("reduce_l2_norm", |cx| reduce(cx, "ReduceL2")),
    Op::adapter("reduce_log_sum", |cx| reduce(cx, "ReduceLogSum")),
    Op::adapter("reduce_log_sum_exp", |cx| reduce(cx, "ReduceLogSumExp")),
    Op::adapter("reduce_sum_square", |cx| reduce(cx, "ReduceSumSquare")),
    Op::adapter("reduce_argmax", |cx| position(cx, "ArgMax")),
    Op::adapter("reduce_argmin", |cx| position(cx, "ArgMin")),
    Op::adapter("batch_norm", batch_norm),
    Op::adapter("layer_norm", layer_norm),
    Op::adapter("instance_norm", instance_norm),
    Op::adapter("l2_norm", |cx| cx.typed_then_computed(same_type, values::normalized)),
    Op::adapter("local_response_norm", same_type),
];

/// A layer's weights in the dtype of its input `x`. Of those that the text leaves out we know the `rank`, and perhaps the
/// size of the first axis.
pub(super) fn weights<'a>(cx: &mut Cx<'a>, weights: usize, x: &Fact, rank: usize, first: Dim) -> Cow<'a, Fact> {
    match (cx.shape(weights), x.dtype()) {
        (Some(_), Some(dtype)) => return cx.cast(cx.fact(weights), dtype),
        (Some(dims), None) => return Cow::Owned(Type::tensor(None, dims.to_vec()).into()),
        (None, _) => {}
    }
    let shape: Vec<_> = [first].into_iter().chain(std::iter::repeat(Dim::UNKNOWN)).take(rank).collect();
    Cow::Owned(Type::tensor(x.dtype(), shape).into())
}

/// The length of a bias, if it is written out.
pub(super) fn length(cx: &Cx, bias: usize) -> Dim {
    if let Some([length]) = cx.shape(bias) { length.clone() } else { Dim::UNKNOWN }
}

fn linear(cx: &mut Cx) -> Inferred {
    let [x, weight, bias] = cx.parameters(2, ["x", "weight", "bias"])?;
    let (x, rows) = (data(cx, x), cx.shape_of_rank(weight, 2)?[0].clone());
    cx.require_shape(bias, &[rows], "needs a bias for each row of its weights");
    let weight = weights(cx, weight, &x, 2, length(cx, bias));
    let weight = swapped(cx, &weight);
    let product = cx.apply("MatMul", &[&x, &weight], &[]);
    if !cx.has(bias) {
        return cx.set(0, product);
    }
    let bias = weights(cx, bias, &x, 1, Dim::ONE);
    cx.give("Add", &[&product, &bias], &[])
}

fn matmul(cx: &mut Cx) -> Inferred {
    let [x, y, swaps_x, swaps_y] = cx.parameters(2, ["x", "y", "transpose_x", "transpose_y"])?;
    let [x, y] = alike(cx, [x, y]);
    let product = turned_product(cx, [(&x, cx.flag_or(swaps_x, false)?), (&y, cx.flag_or(swaps_y, false)?)]);
    cx.set(0, product)
}

fn einsum(cx: &mut Cx) -> Inferred {
    let [_, equation] = cx.parameters(2, ["values", "equation"])?;
    let operands: [usize; 2] = cx.operands_under("values").try_into().ok()?;
    let [x, y] = alike(cx, operands);
    cx.give("Einsum", &[&x, &y], &[("equation", cx.text_of(equation)?.into())])
}

fn attention(cx: &mut Cx) -> Inferred {
    let [query, key, value, mask] = cx.parameters(3, ["query", "key", "value", "attn_mask"])?;
    let size = cx.shape_of_rank_at_least(query, 3)?.last()?.as_i64();
    let [query, key, value] = alike(cx, [query, key, value]);
    let key = swapped(cx, &key);
    let scores = cx.apply("MatMul", &[&query, &key], &[]);
    if let Some(shape) = scores.shape().filter(|_| cx.has(mask)) {
        cx.require_broadcasts_to(mask, shape);
    }
    let weighting = Weighting { scale: usual_scale(size), is_causal: false, mask: cx.optional(mask) };
    let weights = attention_weights(cx, &scores, weighting).unwrap_or_else(|| type_of(&scores));
    cx.give("MatMul", &[&weights, &value], &[])
}

fn softmax(cx: &mut Cx) -> Inferred {
    let [x, axis] = cx.parameters(1, ["x", "axis"])?;
    let x = data(cx, x);
    cx.give("Softmax", &[&x], &[("axis", cx.int_or(axis, -1)?.into())])
}

fn running_sum(cx: &mut Cx) -> Inferred {
    let [x, axis, exclusive, reverse] = cx.parameters(1, ["x", "axis", "exclusive", "reverse"])?;
    let (x, axis) = (data(cx, x), scalar(DType::Int64, cx.int_or(axis, 0)? as f64));
    let attributes = [("exclusive", cx.int_or(exclusive, 0)?.into()), ("reverse", cx.int_or(reverse, 0)?.into())];
    cx.give("CumSum", &[&x, &axis], &attributes)
}

fn reduce(cx: &mut Cx, op: &str) -> Inferred {
    let [x, axes, keeps] = cx.parameters(1, ["x", "axes", "keep_dims"])?;
    let x = data(cx, x);
    let result = reduced(cx, op, &x, axes, cx.flag_or(keeps, false)?)?;
    cx.set(0, result)
}

fn position(cx: &mut Cx, op: &str) -> Inferred {
    let [x, axis, keeps, dtype] = cx.parameters(1, ["x", "axis", "keep_dims", "output_dtype"])?;
    let attributes = [("axis", cx.int_or(axis, -1)?.into()), ("keepdims", cx.int_or(keeps, 0)?.into())];
    let found = cx.apply(op, &[cx.fact(x)], &attributes);
    let found = cx.cast(&found, dtype_or(cx, dtype, "int32")?).into_owned();
    cx.set(0, found)
}

fn batch_norm(cx: &mut Cx) -> Inferred {
    let [x, mean, variance, gamma, beta, epsilon] =
        cx.parameters(3, ["x", "mean", "variance", "gamma", "beta", "epsilon"])?;
    let mut normalizing = Normalizing::new(cx, x, Some(&[1]), x)?;
    normalizing.combine(cx, "Sub", mean);
    let variance = normalizing.weights(cx, variance);
    normalizing.divide_by_root(cx, &variance, cx.float_or(epsilon, 1e-5));
    normalizing.finish(cx, Some(gamma), Some(beta))
}

fn layer_norm(cx: &mut Cx) -> Inferred {
    let [x, axes, gamma, beta, epsilon] = cx.parameters(1, ["x", "axes", "gamma", "beta", "epsilon"])?;
    let over = cx.ints_or(axes, &(0..cx.rank(x).unwrap_or(0) as i64).collect::<Vec<_>>());
    let mut normalizing = Normalizing::new(cx, x, over.as_deref(), axes)?;
    normalizing.center(cx, over.as_deref()?);
    normalizing.rescale(cx, over.as_deref()?, cx.float_or(epsilon, 1e-5));
    normalizing.finish(cx, Some(gamma), Some(beta))
}

fn instance_norm(cx: &mut Cx) -> Inferred {
    let [x, gamma, beta, epsilon] = cx.parameters(1, ["x", "gamma", "beta", "epsilon"])?;
    let mut normalizing = Normalizing::new(cx, x, Some(&[1]), x)?;
    let over: Vec<_> = (2..cx.shape_of_rank_at_least(x, 3)?.len() as i64).collect();
    normalizing.center(cx, &over);
    normalizing.rescale(cx, &over, cx.float_or(epsilon, 1e-5));
    normalizing.finish(cx, Some(gamma), Some(beta))
}
