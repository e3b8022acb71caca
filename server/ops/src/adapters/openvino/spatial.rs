//! Convolutions, pools and interpolation.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Node, Tensor, Type};

use super::{begin, index_dtype, opset, values};
use crate::adapters::toolkit::attributes::Setting;
use crate::adapters::toolkit::facts::type_of;
use crate::adapters::toolkit::layouts::{size_vector, viewed};
use crate::adapters::toolkit::windows::warn_of_padded_window;
use crate::families::pool::kernels::pool_kernel;
use crate::families::pool::{self, PadCounting, PoolParams, Pooling, Rounding, ShortAxis};
use crate::families::window::{Padding, Sliding, Step};
use crate::{At, Call, Computed, Cx, Inferred, Op, Run};

pub(super) const OPS: &[Op] = &[
    Op::adapter("Convolution", convolution),
    Op::adapter("GroupConvolution", convolution),
    Op::adapter("ConvolutionBackpropData", convolution),
    Op::adapter("GroupConvolutionBackpropData", convolution),
    Op::new("MaxPool", pool).kernel(compute_pool),
    Op::new("AvgPool", pool).kernel(compute_pool),
    Op::adapter("AdaptiveAvgPool", |cx| cx.typed_then_computed(adaptive_pool, values::pooled)),
    Op::adapter("AdaptiveMaxPool", |cx| cx.typed_then_computed(adaptive_pool, values::pooled)),
    Op::adapter("Interpolate", interpolate),
    Op::adapter("GridSample", |cx| cx.typed_then_computed(grid_sample, values::sampled)),
    Op::adapter("ROIAlign", align_regions),
];

const AUTO_PADS: &[&str] = &["explicit", "notset", "valid", "same_upper", "same_lower"];

/// Grouped weights have the groups on an axis of their own.
fn convolution(cx: &mut Cx) -> Inferred {
    let (is_grouped, is_transposed) = (cx.op().starts_with("Group"), cx.op().ends_with("Data"));
    begin(cx, 2..=2 + usize::from(is_transposed), 1)?;
    cx.require_same_dtype(0, 1);
    cx.rank(0).map(|rank| cx.set_rank(0, rank));
    let (weights, groups) = match cx.shape_of_rank_at_least(1, 3 + usize::from(is_grouped))? {
        [groups, filters, rest @ ..] if is_grouped => {
            (Cow::Owned(viewed(cx, cx.fact(1), [&[groups * filters], rest].concat())), groups.as_i64()?)
        }
        _ => (Cow::Borrowed(cx.fact(1)), 1),
    };
    let axes = weights.shape()?.len() - 2;
    cx.shape_of_rank(0, axes + 2)?;
    let padding = cx.choice("auto_pad", AUTO_PADS)?;
    let mut pads = match padding {
        "explicit" | "notset" if !cx.has(2) => {
            [cx.per_axis("pads_begin", axes, 0, i64::MIN)?, cx.per_axis("pads_end", axes, 0, i64::MIN)?].concat()
        }
        _ => vec![0; 2 * axes],
    };
    pads[axes..].iter_mut().zip(cx.per_axis("output_padding", axes, 0, 0)?).for_each(|(pad, extra)| *pad -= extra);
    // Without an output shape to aim for, a transposed convolution takes "same" as no padding.
    let padding = if padding.starts_with("same") && !is_transposed { padding } else { "notset" };
    let attributes = [
        ("group", groups.into()),
        ("strides", cx.per_axis("strides", axes, 1, 1)?.into()),
        ("dilations", cx.per_axis("dilations", axes, 1, 1)?.into()),
        ("auto_pad", padding.to_uppercase().as_str().into()),
        ("pads", pads.into()),
    ];
    if !cx.has(2) {
        return cx.give(if is_transposed { "ConvTranspose" } else { "Conv" }, &[cx.fact(0), &weights], &attributes);
    }
    let unpadded = cx.apply("ConvTranspose", &[&type_of(cx.fact(0)), &weights], &attributes);
    cx.require_shape(2, &[axes.into()], "needs an output size for each spatial axis");
    let sizes = cx.sizes(2).filter(|sizes| sizes.len() == axes).unwrap_or_else(|| vec![Dim::UNKNOWN; axes]);
    cx.give_type(cx.dtype(0), [unpadded.shape()?.get(..2)?, &sizes].concat())
}

/// From attributes that [`pool`] has checked.
fn pool_params(call: &Call) -> PoolParams {
    let list = |name: &str| call.attribute(name).and_then(Vec::read).unwrap_or_default();
    let word = |name: &str| call.string(name).unwrap_or_default().to_ascii_lowercase();
    let (kernel, auto_pad) = (list("kernel"), word("auto_pad"));
    let [strides, dilations] = ["strides", "dilations"].map(list);
    let is_padded = matches!(&*auto_pad, "" | "explicit" | "notset");
    let [begins, ends] = ["pads_begin", "pads_end"].map(|name| if is_padded { list(name) } else { Vec::new() });
    let step = |axis: usize| {
        let at = |values: &[i64], default| values.get(axis).copied().unwrap_or(default);
        Step { stride: at(&strides, 1), dilation: at(&dilations, 1), begin: at(&begins, 0), end: at(&ends, 0) }
    };
    let padding = match &*auto_pad {
        "same_upper" => Padding::SameUpper,
        "same_lower" => Padding::SameLower,
        _ => Padding::Explicit,
    };
    let rounding = match &*word("rounding_type") {
        "ceil" => Rounding::Ceil,
        "ceil_torch" => Rounding::CeilInside,
        _ => Rounding::Floor,
    };
    let pooling = match call.op() {
        "MaxPool" => Pooling::Max,
        _ if call.flag("exclude-pad") || call.flag("exclude_pad") => Pooling::Average(PadCounting::Excluded),
        _ => Pooling::Average(PadCounting::WholeWindow),
    };
    let sliding = Sliding { padding, steps: (0..kernel.len()).map(step).collect(), same_crops: false };
    PoolParams { pooling, kernel, sliding, rounding, short_axis: ShortAxis::Refused, same_ignores_dilation: false }
}

fn pool(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, if cx.op() == "MaxPool" && opset(cx) >= 8 { 2 } else { 1 })?;
    cx.set_dtype(1, index_dtype(cx, "index_element_type", DType::Int64));
    let axes = cx.setting::<Vec<i64>>("kernel")?.len();
    if !(1..=3).contains(&axes) {
        return cx.bad_attribute("kernel", format!("needs a `kernel` of 1 to 3 axes, not {axes}"));
    }
    let is_padded = matches!(cx.choice("auto_pad", AUTO_PADS)?, "explicit" | "notset");
    let lists = [("kernel", 1), ("strides", 1), ("dilations", 1), ("pads_begin", 0), ("pads_end", 0)];
    for (name, least) in lists.into_iter().filter(|&(_, least)| is_padded || least > 0) {
        cx.per_axis(name, axes, least, least)?;
    }
    if cx.choice("rounding_type", &["floor", "ceil", "ceil_torch"])? == "ceil_torch" && opset(cx) < 14 {
        cx.bad_attribute::<()>("rounding_type", format!("has `ceil_torch` from opset 14, not at {}", opset(cx)));
    }
    let params = pool_params(cx);
    pool::pool(cx, &params)?;
    warn_of_padded_window(cx, &params, 2, "rounding_type")
}

/// The indices of maxima count from the start of what lies along `axis` and the axes after it.
fn compute_pool(run: &mut Run) -> Computed {
    let mut results = pool_kernel(run, &pool_params(run))?;
    if let Some(indices) = results.get_mut(1) {
        let shape = run.input(0)?.shape();
        let axis = run.int("axis").unwrap_or(0).rem_euclid(shape.len() as i64) as usize;
        let span = Tensor::count(&shape[axis..]).unwrap_or(usize::MAX).clamp(1, i64::MAX as usize) as i64;
        let positions = indices.ints().unwrap_or_default().iter().map(|index| index.max(&0) % span).collect();
        *indices = Tensor::from_i64(run.dtype(1)?, indices.shape(), positions);
    }
    Ok(results)
}

fn adaptive_pool(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, if cx.op() == "AdaptiveMaxPool" { 2 } else { 1 })?;
    cx.set_dtype(1, index_dtype(cx, "index_element_type", DType::Int64));
    let (kept, spatial) = cx.shape_of_rank_at_least(0, 3)?.split_at(2);
    cx.require_shape(1, &[spatial.len().into()], "needs an output size for each spatial axis");
    let sizes = cx.sizes(1).filter(|sizes| sizes.len() == spatial.len());
    let shape = [kept, &sizes.unwrap_or_else(|| vec![Dim::UNKNOWN; spatial.len()])].concat();
    cx.set_shape(1, shape.clone());
    cx.give_type(cx.dtype(0), shape)
}

/// Opset 1 takes sizes. Opset 4 takes sizes and scales, and opset 11 only the one that it uses.
fn interpolate(cx: &mut Cx) -> Inferred {
    let is_first = opset(cx) < 4;
    let axes_operand = if is_first || opset(cx) >= 11 { 2 } else { 3 };
    begin(cx, axes_operand..=axes_operand + 1, 1)?;
    let mut dims = cx.shape(0)?.to_vec();
    cx.set_rank(0, dims.len());
    let by_scales = cx.choice("shape_calculation_mode", &["sizes", "scales"])? == "scales";
    let axes = match cx.has(axes_operand) {
        true => cx.ints_of(axes_operand)?,
        false => cx.setting_or("axes", (0..dims.len() as i64).collect())?,
    };
    for name in ["pads_begin", "pads_end"].into_iter().filter(|_| !is_first) {
        dims.iter_mut().zip(cx.setting_or(name, Vec::new())?).for_each(|(dim, pad)| *dim = &*dim + pad);
    }
    let word = |name| cx.string(name).unwrap_or_default();
    let mode = match word("mode") {
        "linear_onnx" => Some("linear"),
        "nearest" => Some("nearest"),
        "cubic" => Some("cubic"),
        _ => None,
    };
    // `simple` rounds down, unless the axis shrinks.
    let is_simple = mode == Some("nearest") && word("nearest_mode") == "simple";
    let mode = mode.filter(|_| !is_first && Some(&dims[..]) == cx.shape(0));
    let node = Node::new("Resize", &[], &[])
        .with("axes", axes.clone())
        .with("mode", mode.unwrap_or("nearest"))
        .with("nearest_mode", if is_simple { "floor" } else { word("nearest_mode") })
        .with("coordinate_transformation_mode", word("coordinate_transformation_mode"))
        .with("cubic_coeff_a", cx.attribute("cube_coeff").and_then(f32::read).unwrap_or(-0.75));
    let padded = Type::tensor(cx.dtype(0), dims.clone()).into();
    let (x, scales) = (if mode.is_some() { cx.fact(0) } else { &padded }, axes_operand - 1);
    let sizes = size_vector(cx, cx.sizes(1).unwrap_or_else(|| vec![Dim::UNKNOWN; axes.len()]));
    let inputs =
        if by_scales { [Some(x), None, Some(cx.fact(scales)), None] } else { [Some(x), None, None, Some(&sizes)] };
    let resized = cx.apply_node(node, None, &inputs, 1).pop()?;
    let shrinks =
        resized.shape().is_none_or(|sizes| sizes.iter().zip(&dims).any(|(new, old)| old.prove_le(new) != Some(true)));
    cx.set(0, if is_simple && shrinks { type_of(&resized) } else { resized });
    // OpenVINO adds a little to each scale, which lifts a length that falls just short of a whole number.
    let mut shape = cx.output(0).shape().filter(|_| by_scales && !cx.has_failed())?.to_vec();
    for (axis, scale) in axes.into_iter().zip(cx.constant(scales)?.to_f32().iter()) {
        let axis = cx.axis(axis, dims.len(), At::Op)?;
        let lifted = dims[axis].as_i64().filter(|_| *scale != 1.0).map(|size| (size as f32 * (scale + 1e-6)) as i64);
        if let Some(length) = lifted.filter(|&length| Some(length) != shape[axis].as_i64()) {
            shape[axis] = Dim::from(length).with_origin(shape[axis].origin());
            cx.give_type(cx.dtype(0), shape.clone());
        }
    }
    Some(())
}

fn grid_sample(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let sampled = cx.apply("GridSample", &[&type_of(cx.fact(0)), cx.fact(1)], &[]);
    cx.give_type(cx.dtype(0), sampled.shape()?.to_vec())
}

fn align_regions(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 1)?;
    let [height, width] = ["pooled_h", "pooled_w"].map(|name| cx.count_setting(name, None));
    let attributes = [("output_height", height?.into()), ("output_width", width?.into())];
    let aligned = cx.apply("RoiAlign", &[&type_of(cx.fact(0)), cx.fact(1), cx.fact(2)], &attributes);
    cx.give_type(cx.dtype(0), aligned.shape()?.to_vec())
}
