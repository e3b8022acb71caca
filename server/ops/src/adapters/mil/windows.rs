//! Convolutions, pools and resizing.

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Tensor, Type};

use super::layers::{length, weights};
use super::{data, values};
use crate::adapters::toolkit::facts::type_of;
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{befores_then_afters, results};
use crate::{Cx, Inferred, Op, Target};

pub(super) const OPS: &[Op] = &[
    Op::adapter("conv", |cx| convolve(cx, "Conv")),
    Op::adapter("conv_transpose", |cx| convolve(cx, "ConvTranspose")),
    Op::adapter("max_pool", |cx| pool(cx, "MaxPool")),
    Op::adapter("avg_pool", |cx| pool(cx, "AveragePool")),
    Op::adapter("l2_pool", |cx| pool(cx, "LpPool")),
    Op::adapter("resize_bilinear", |cx| cx.typed_then_computed(resize_to_target, values::resized)),
    Op::adapter("resize_nearest_neighbor", |cx| cx.typed_then_computed(resize_to_target, values::resized)),
    Op::adapter("resize", resize),
    Op::adapter("upsample_bilinear", |cx| cx.typed_then_computed(upsample, values::resized)),
    Op::adapter("upsample_nearest_neighbor", |cx| cx.typed_then_computed(upsample, values::resized)),
];

/// ONNX's `auto_pad` and `pads` for a window over `axes` axes.
fn padding(cx: &mut Cx, axes: usize) -> Option<(&'static str, Vec<i64>)> {
    cx.follow(Target::CoreMl);
    let [_, kind, pads] = cx.parameters(1, ["x", "pad_type", "pad"])?;
    let kinds = [("valid", "VALID"), ("custom", "NOTSET"), ("same", "SAME_UPPER"), ("same_lower", "SAME_LOWER")];
    let (kind, none) = (cx.word_among(kind, &kinds)?, vec![0; 2 * axes]);
    Some((kind, if kind == "NOTSET" { befores_then_afters(&cx.ints_or(pads, &none)?) } else { none }))
}

fn convolve(cx: &mut Cx, op: &str) -> Inferred {
    let [x, weight, bias, strides, dilations, groups, written] =
        cx.parameters(2, ["x", "weight", "bias", "strides", "dilations", "groups", "output_shape"])?;
    let (rank, x) = (cx.shape_of_rank_at_least(x, 3)?.len(), data(cx, x));
    let (auto_pad, pads) = padding(cx, rank - 2)?;
    let attributes = [
        ("auto_pad", auto_pad.into()),
        ("pads", pads.into()),
        ("strides", cx.ints_or(strides, &[])?.into()),
        ("dilations", cx.ints_or(dilations, &[])?.into()),
        ("group", cx.int_or(groups, 1)?.into()),
    ];
    let weight = weights(cx, weight, &x, rank, if op == "Conv" { length(cx, bias) } else { Dim::UNKNOWN });
    let biases = cx.has(bias).then(|| weights(cx, bias, &x, 1, Dim::UNKNOWN));
    let [result] = results(cx, op, &[Some(&x), Some(&weight), biases.as_deref()], &attributes);
    let mut shape = result.shape()?.to_vec();
    if shape.get(1)?.is_unknown() {
        shape[1] = length(cx, bias);
    }
    // A written shape settles what the strides leave open.
    if let Some(sizes) = cx.sizes(written).filter(|sizes| sizes.len() == rank) {
        let why = "needs an `output_shape` with the batch and the channels of its result";
        (0..2).for_each(|axis| shape[axis] = cx.require_equal(&sizes[axis], &shape[axis], why));
        shape[2..].clone_from_slice(&sizes[2..]);
    }
    cx.set(0, if result.shape() == Some(&shape) { result } else { Type::tensor(result.dtype(), shape).into() })
}

fn pool(cx: &mut Cx, op: &str) -> Inferred {
    let [x, kernel, strides, ceil, excludes] =
        cx.parameters(2, ["x", "kernel_sizes", "strides", "ceil_mode", "exclude_padding_from_average"])?;
    let (x, kernel) = (data(cx, x), cx.ints_of(kernel)?);
    let (axes, mut ceil) = (kernel.len(), cx.flag_or(ceil, false)?);
    let ((auto_pad, mut pads), strides) = (padding(cx, axes)?, cx.ints_or(strides, &vec![1; axes])?);
    // A last window that starts past the input is dropped only on an axis that is padded.
    let keeps_outer = |axis: usize| pads[axis] == 0 && pads[axes + axis] == 0 && kernel[axis] < strides[axis];
    let is_odd = ceil && pads.len() == 2 * axes && strides.len() == axes && (0..axes).any(keeps_outer);
    if is_odd {
        for axis in 0..axes {
            let (end, stride) = (pads[axes + axis], strides[axis]);
            let whole = end.saturating_add(stride).saturating_sub(1);
            pads[axes + axis] = if end == 0 { whole } else { whole.min(kernel[axis].max(end).saturating_sub(1)) };
        }
        ceil = false;
    }
    let attributes = [
        ("auto_pad", if auto_pad == "VALID" { "NOTSET" } else { auto_pad }.into()),
        ("pads", pads.into()),
        ("kernel_shape", kernel.into()),
        ("strides", strides.into()),
        ("ceil_mode", i64::from(ceil).into()),
        ("count_include_pad", i64::from(!cx.flag_or(excludes, false)?).into()),
    ];
    let blank = is_odd.then(|| type_of(&x));
    cx.give(op, &[blank.as_ref().unwrap_or(&x)], &attributes)
}

/// Resizes the last `axes` axes. It gives only the type.
fn resized(cx: &mut Cx, x: usize, axes: usize, scales: Option<&Fact>, sizes: Option<&Fact>) -> Inferred {
    cx.follow(Target::CoreMl);
    cx.shape_of_rank_at_least(x, axes.max(3))?;
    let axes: AttrValue = (-(axes as i64)..0).collect::<Vec<_>>().into();
    let x = type_of(&data(cx, x));
    let [result] = results(cx, "Resize", &[Some(&x), None, scales, sizes], &[("axes", axes)]);
    cx.set(0, result)
}

fn resize_to_target(cx: &mut Cx) -> Inferred {
    let [x, height, width] = cx.parameters(1, ["x", "target_size_height", "target_size_width"])?;
    let sizes = size_vector(cx, [height, width].map(|size| if cx.has(size) { cx.size(size) } else { Dim::ONE }).into());
    resized(cx, x, 2, None, Some(&sizes))
}

/// A size of 0 leaves its axis as it is.
fn resize(cx: &mut Cx) -> Inferred {
    let [x, shape, count] = cx.parameters(3, ["x", "shape", "resized_dims"])?;
    let (dims, sizes, count) = (cx.shape(x)?, cx.sizes(shape)?, usize::try_from(cx.int_of(count)?).ok()?);
    let pairs = sizes.get(sizes.len().checked_sub(count)?..)?.iter().zip(dims.get(dims.len().checked_sub(count)?..)?);
    let sizes = size_vector(cx, pairs.map(|(size, own)| if *size == Dim::ZERO { own } else { size }.clone()).collect());
    resized(cx, x, count, None, Some(&sizes))
}

fn upsample(cx: &mut Cx) -> Inferred {
    let [x, height, width] = cx.parameters(1, ["x", "scale_factor_height", "scale_factor_width"])?;
    let scales = Tensor::from_f64(DType::Float, &[2], vec![cx.float_or(height, 1.0)?, cx.float_or(width, 1.0)?]);
    resized(cx, x, 2, Some(&scales.into()), None)
}
