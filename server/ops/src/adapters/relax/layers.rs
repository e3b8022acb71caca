//! Products, normalizations, softmax and attention.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Type, Value};

use super::{dtype_or, members};
use crate::adapters::toolkit::facts::{tuple, type_of};
use crate::adapters::toolkit::normalizing::Normalizing;
use crate::adapters::toolkit::steps::{converted, permuted, reshaped, results, swapped};
use crate::{At, Cx, Inferred, Op, Trait};

pub(super) const OPS: &[Op] = &[
    Op::adapter("R.matmul", matmul).with(&[Trait::SharesDtype]),
    Op::adapter("R.linear", linear),
    Op::adapter("R.outer", |cx| cx.give("Einsum", &[cx.fact(0), cx.fact(1)], &[("equation", "i,j->ij".into())])),
    Op::adapter("R.einsum", einsum),
    Op::adapter("R.nn.softmax", |cx| softmax(cx, "Softmax")),
    Op::adapter("R.nn.log_softmax", |cx| softmax(cx, "LogSoftmax")),
    Op::adapter("R.nn.dropout", |cx| cx.set(0, tuple(vec![type_of(cx.fact(0)); 2]))),
    Op::adapter("R.nn.batch_norm", batch_norm),
    Op::adapter("R.nn.layer_norm", layer_norm),
    Op::adapter("R.nn.rms_norm", rms_norm),
    Op::adapter("R.nn.instance_norm", instance_norm),
    Op::adapter("R.nn.group_norm", group_norm),
    Op::adapter("R.nn.attention", attention),
    Op::adapter("R.nn.attention_bias", attention),
];

/// The two factors of a product, in its `out_dtype`. Without one they must agree.
pub(super) fn factors<'a>(cx: &mut Cx<'a>, x: usize, y: usize, out_dtype: usize) -> [Cow<'a, Fact>; 2] {
    let dtype = dtype_or(cx, out_dtype, None);
    if dtype.is_none() && !cx.has(out_dtype) {
        cx.require_same_dtype(x, y);
    }
    [x, y].map(|operand| converted(cx, cx.fact(operand), dtype))
}

fn matmul(cx: &mut Cx) -> Inferred {
    let [x, y, dtype] = cx.parameters(2, ["x1", "x2", "out_dtype"])?;
    let [x, y] = factors(cx, x, y, dtype);
    cx.give("MatMul", &[&x, &y], &[])
}

fn linear(cx: &mut Cx) -> Inferred {
    let [x, weight, bias, dtype] = cx.parameters(2, ["data", "weight", "bias", "out_dtype"])?;
    let [x, weight] = factors(cx, x, weight, dtype);
    let weight = swapped(cx, &weight);
    let product = cx.apply("MatMul", &[&x, &weight], &[]);
    if cx.has(bias) { cx.give("Add", &[&product, &cx.broadcast_operand(bias)], &[]) } else { cx.set(0, product) }
}

fn einsum(cx: &mut Cx) -> Inferred {
    let [_, equation] = cx.parameters(0, ["operands", "subscripts"])?;
    let members = members(cx)?;
    cx.give("Einsum", &members, &[("equation", cx.text_of(equation)?.into())])
}

fn softmax(cx: &mut Cx, op: &str) -> Inferred {
    let [x, axis] = cx.parameters(1, ["data", "axis"])?;
    cx.require_float(x);
    cx.give(op, &[cx.fact(x)], &[("axis", cx.int_or(axis, -1)?.into())])
}

/// Applies `gamma` if `scale` is set, and `beta` if `center` is.
fn finish(cx: &mut Cx, normalizing: Normalizing, [gamma, beta, center, scale]: [usize; 4]) -> Inferred {
    let (gamma, beta) = (cx.flag_or(scale, true)?.then_some(gamma), cx.flag_or(center, true)?.then_some(beta));
    normalizing.finish(cx, gamma, beta)
}

/// Gives the normalized data and the two moving statistics.
fn batch_norm(cx: &mut Cx) -> Inferred {
    let [x, gamma, beta, mean, variance, axis, epsilon, center, scale, _, training] = cx.parameters(
        6,
        [
            "data",
            "gamma",
            "beta",
            "moving_mean",
            "moving_var",
            "axis",
            "epsilon",
            "center",
            "scale",
            "momentum",
            "training",
        ],
    )?;
    cx.require_float(x);
    let axes = cx.ints_of(axis);
    if let Some(mut normalizing) = Normalizing::new(cx, x, axes.as_deref(), axis) {
        if cx.flag_or(training, true) != Some(false) {
            normalizing.value.value = Value::Unknown;
        }
        normalizing.combine(cx, "Sub", mean);
        let variance = normalizing.weights(cx, variance);
        normalizing.divide_by_root(cx, &variance, cx.float_or(epsilon, 1e-5));
        finish(cx, normalizing, [gamma, beta, center, scale]);
    }
    let channels = || cx.shape(x)?.get(cx.int_of(axis)?.checked_rem_euclid(cx.rank(x)? as i64)? as usize).cloned();
    let statistic: Fact = Type::tensor(cx.dtype(x), vec![channels().unwrap_or_default()]).into();
    cx.set(0, tuple(vec![cx.output(0).clone(), statistic.clone(), statistic]))
}

fn layer_norm(cx: &mut Cx) -> Inferred {
    let [x, gamma, beta, axes, epsilon, center, scale] =
        cx.parameters(4, ["data", "gamma", "beta", "axes", "epsilon", "center", "scale"])?;
    cx.require_float(x);
    cx.require_same_dtype(x, gamma);
    let over = cx.ints_of(axes);
    let mut normalizing = Normalizing::new(cx, x, over.as_deref(), axes)?;
    normalizing.center(cx, over.as_deref()?);
    normalizing.rescale(cx, over.as_deref()?, cx.float_or(epsilon, 1e-5));
    finish(cx, normalizing, [gamma, beta, center, scale])
}

fn rms_norm(cx: &mut Cx) -> Inferred {
    let [x, weight, axes, epsilon] = cx.parameters(2, ["data", "weight", "axes", "epsilon"])?;
    cx.require_float(x);
    let over = cx.ints_or(axes, &[-1]);
    let mut normalizing = Normalizing::new(cx, x, over.as_deref(), axes)?;
    normalizing.rescale(cx, over.as_deref()?, cx.float_or(epsilon, 1e-5));
    normalizing.finish(cx, Some(weight), None)
}

fn instance_norm(cx: &mut Cx) -> Inferred {
    let [x, gamma, beta, channels, axes, epsilon, center, scale] =
        cx.parameters(5, ["data", "gamma", "beta", "channel_axis", "axes", "epsilon", "center", "scale"])?;
    let mut normalizing = Normalizing::new(cx, x, cx.ints_of(channels).as_deref(), channels)?;
    let over = cx.ints_of(axes)?;
    normalizing.center(cx, &over);
    normalizing.rescale(cx, &over, cx.float_or(epsilon, 1e-5));
    finish(cx, normalizing, [gamma, beta, center, scale])
}

fn group_norm(cx: &mut Cx) -> Inferred {
    let [x, gamma, beta, groups, channels, axes, epsilon, center, scale] = cx
        .parameters(6, ["data", "gamma", "beta", "num_groups", "channel_axis", "axes", "epsilon", "center", "scale"])?;
    let mut normalizing = Normalizing::new(cx, x, cx.ints_of(channels).as_deref(), channels)?;
    let (dims, groups) = (cx.shape(x)?, Dim::from(cx.int_of(groups).filter(|&groups| groups > 0)?));
    let channel = cx.axis(cx.int_of(channels)?, dims.len(), At::Input(channels))?;
    let each = cx.require_multiple(&dims[channel], &groups, "needs equally many channels in each group");
    let over = cx.axes(&cx.ints_of(axes)?, dims.len(), At::Input(axes))?;
    let shifted = over.into_iter().filter(|&axis| axis != channel).map(|axis| axis + usize::from(axis > channel));
    let over: Vec<_> = shifted.chain([channel + 1]).map(|axis| axis as i64).collect();
    normalizing.value =
        reshaped(cx, &normalizing.value, [&dims[..channel], &[groups, each], &dims[channel + 1..]].concat());
    normalizing.center(cx, &over);
    normalizing.rescale(cx, &over, cx.float_or(epsilon, 1e-5));
    normalizing.value = reshaped(cx, &normalizing.value, dims.to_vec());
    finish(cx, normalizing, [gamma, beta, center, scale])
}

/// Over `[batch, sequence, heads, size]`, where ONNX has the heads first.
fn attention(cx: &mut Cx) -> Inferred {
    const HEADS_FIRST: &[i64] = &[0, 2, 1, 3];
    let [query, key, value, bias, scale, causal, window] =
        cx.parameters(3, ["query", "key", "value", "bias", "scale", "causal_mask", "window_size"])?;
    [query, key, value].into_iter().try_for_each(|operand| cx.shape_of_rank(operand, 4).map(drop))?;
    let [query, key, value] = [query, key, value].map(|operand| permuted(cx, cx.fact(operand), HEADS_FIRST));
    let mut attributes = vec![("is_causal", i64::from(cx.has(causal)).into())];
    attributes.extend(cx.float_of(scale).map(|scale| ("scale", (scale as f32).into())));
    let inputs = [Some(&*query), Some(&*key), Some(&*value), cx.optional(bias)];
    let [attended] = results(cx, "Attention", &inputs, &attributes);
    let attended = permuted(cx, &attended, HEADS_FIRST).into_owned();
    let is_plain = cx.text_or(causal, "TopLeft") == Some("TopLeft") && !cx.has(window);
    cx.set(0, if is_plain && cx.float_or(scale, 1.0).is_some() { attended } else { type_of(&attended) })
}
