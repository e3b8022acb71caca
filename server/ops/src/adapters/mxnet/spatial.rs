//! Convolutions, pools and upsampling. A `layout` such as NHWC has the channels last, also in the weights.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Node, Shape, Type};

use super::{begin, common_dtype, parameter, values};
use crate::adapters::toolkit::attributes::Setting;
use crate::adapters::toolkit::layouts::{axis_moved, size_vector};
use crate::adapters::toolkit::windows::warn_of_padded_window;
use crate::families::pool::kernels::pool_kernel;
use crate::families::pool::{self, PadCounting, PoolParams, Pooling, Rounding, ShortAxis};
use crate::families::resize::times_scale;
use crate::families::window::{Padding, Sliding, Step};
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Resolved, Run};

pub(super) const OPS: &[Op] = &[
    Op::adapter("Convolution", convolution),
    Op::adapter("Convolution_v1", convolution),
    Op::adapter("Deconvolution", convolution),
    Op::new("Pooling", pool).kernel(compute_pool),
    Op::new("Pooling_v1", pool).kernel(compute_pool),
    Op::adapter("_contrib_AdaptiveAvgPooling2D", |cx| cx.typed_then_computed(adaptive_pool, values::pooled)),
    Op::adapter("_contrib_BilinearResize2D", bilinear_resize),
    Op::adapter("UpSampling", upsample),
    Op::adapter("Crop", crop),
    Op::adapter("ROIPooling", pool_regions),
    Op::adapter("_contrib_ROIAlign", pool_regions),
];

fn has_channels_last(call: &Call) -> bool {
    call.string("layout").is_some_and(|layout| layout.ends_with('C'))
}

fn kernel(cx: &mut Cx) -> Option<Vec<i64>> {
    match cx.setting::<Vec<i64>>("kernel")?.len() {
        axes @ 1..=3 => cx.per_axis("kernel", axes, 1, 1),
        axes => cx.bad_attribute("kernel", format!("needs a `kernel` of 1 to 3 axes, not {axes}")),
    }
}

fn convolution(cx: &mut Cx) -> Inferred {
    let is_transposed = cx.op() == "Deconvolution";
    let operands = 3 - usize::from(cx.setting_or("no_bias", is_transposed)?);
    begin(cx, operands..=operands, 1)?;
    let (dtype, kernel) = (common_dtype(cx), kernel(cx)?);
    let (axes, filters) = (kernel.len(), Dim::from(cx.count_setting("num_filter", None)?));
    let (groups, channel_axis) =
        (cx.count_setting("num_group", Some(1))?, if has_channels_last(cx) { axes + 1 } else { 1 });
    let dims = cx.shape_of_rank(0, axes + 2)?;
    let channels = &dims[channel_axis];
    let [inputs, outputs] = [(channels, "input channels"), (&filters, "filters")].map(|(count, what)| {
        cx.require_multiple(count, &groups.into(), &format!("needs equally many {what} in each group"))
    });
    let [first, second] = if is_transposed { [channels.clone(), outputs] } else { [filters.clone(), inputs] };
    let mut shape: Shape = [first].into_iter().chain(kernel.iter().map(|&size| size.into())).collect();
    shape.insert(channel_axis, second);
    let weights = parameter(cx, 1, "weights", &shape);
    let bias = parameter(cx, 2, "a bias", &[filters]);

    // A target shape takes the place of the padding.
    let target = Some(cx.per_axis("target_shape", axes, 0, 0)?).filter(|sizes| sizes.iter().any(|&size| size > 0));
    let mut pads = if target.is_some() { vec![0; 2 * axes] } else { cx.per_axis("pad", axes, 0, i64::MIN)?.repeat(2) };
    pads[axes..].iter_mut().zip(cx.per_axis("adj", axes, 0, 0)?).for_each(|(pad, extra)| *pad -= extra);
    let attributes = [
        ("group", groups.into()),
        ("strides", cx.per_axis("stride", axes, 1, 1)?.into()),
        ("dilations", cx.per_axis("dilate", axes, 1, 1)?.into()),
        ("pads", pads.into()),
    ];
    let assumed = Type::tensor(dtype, dims.to_vec()).into();
    let x = if cx.rank(0).and(cx.dtype(0)).is_some() { cx.fact(0) } else { &assumed };
    let [x, weights] = [x, &weights].map(|fact| axis_moved(cx, fact, channel_axis, 1));
    let op = if is_transposed { "ConvTranspose" } else { "Conv" };
    let mut filtered = cx.apply(op, &[&*x, &weights, &bias][..operands], &attributes);
    if let Some(target) = target {
        let mut shape = filtered.shape()?.to_vec();
        for (full, size) in shape.iter_mut().skip(2).zip(target.into_iter().map(Dim::from)) {
            cx.require_at_most(&size, full, "can only crop its result to its `target_shape`");
            *full = size;
        }
        filtered = Type::tensor(dtype, shape).into();
    }
    let filtered = axis_moved(cx, &filtered, 1, channel_axis).into_owned();
    cx.set(0, filtered)
}

/// From attributes that [`pool`] has checked.
fn pool_params(call: &Call) -> PoolParams {
    let [kernel, strides, pads] =
        ["kernel", "stride", "pad"].map(|name| call.attribute(name).and_then(Vec::read).unwrap_or_default());
    let step = |axis: usize| {
        let pad = pads.get(axis).copied().unwrap_or(0);
        Step { stride: strides.get(axis).copied().unwrap_or(1), dilation: 1, begin: pad, end: pad }
    };
    let convention = call.string("pooling_convention").unwrap_or_default();
    let pooling = match call.string("pool_type") {
        None | Some("max") => Pooling::Max,
        _ if call.int("count_include_pad") == Some(0) => Pooling::Average(PadCounting::Excluded),
        _ => Pooling::Average(PadCounting::Included),
    };
    let padding = if convention == "same" { Padding::SameUpper } else { Padding::Explicit };
    let sliding = Sliding { padding, steps: (0..kernel.len()).map(step).collect(), same_crops: false };
    let rounding = if convention == "full" { Rounding::Ceil } else { Rounding::Floor };
    PoolParams { pooling, kernel, sliding, rounding, short_axis: ShortAxis::Refused, same_ignores_dilation: false }
}

fn first_spatial_axis(call: &Call) -> usize {
    if has_channels_last(call) { 1 } else { 2 }
}

fn pool(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 2)?;
    cx.choice("pool_type", &["max", "avg", "sum", "lp"])?;
    cx.choice("pooling_convention", &["valid", "full", "same"])?;
    let first = first_spatial_axis(cx);
    if cx.setting_or("global_pool", false)? {
        let mut shape = cx.shape_of_rank_at_least(0, 3)?.to_vec();
        let axes = shape.len() - 2;
        shape[first..first + axes].fill(Dim::ONE);
        return cx.set_shape(0, shape);
    }
    let axes = kernel(cx)?.len();
    cx.per_axis("stride", axes, 1, 1)?;
    cx.per_axis("pad", axes, 0, 0)?;
    let params = pool_params(cx);
    pool::pool_from(cx, &params, first)?;
    warn_of_padded_window(cx, &params, first, "pooling_convention")
}

fn compute_pool(run: &mut Run) -> Computed {
    if has_channels_last(run) || matches!(run.string("pool_type"), Some("sum" | "lp")) || run.wants(1) {
        return Err(Refusal::unsupported("only the type of this form is inferred"));
    }
    let mut params = pool_params(run);
    if run.flag("global_pool") {
        params.kernel = run.input(0)?.shape()[2..].iter().map(|&size| size.max(1) as i64).collect();
        let steps = vec![Step { stride: 1, dilation: 1, begin: 0, end: 0 }; params.kernel.len()];
        params.sliding = Sliding { padding: Padding::Explicit, steps, same_crops: false };
    }
    pool_kernel(run, &params)
}

/// Whether a Pooling that was warned of would, by the `valid` convention, have the windows of PyTorch's `ceil_mode` on
/// an input of this shape.
pub fn valid_pool_is_pytorchs(node: &Node, resolved: Resolved, input: &[Dim]) -> bool {
    let call = Call::of(node, resolved);
    let (params, first) = (pool_params(&call), first_spatial_axis(&call));
    let spatial = input.get(first..first + params.kernel.len());
    spatial.is_some_and(|sizes| params.lengths(sizes, Rounding::Floor) == params.lengths(sizes, Rounding::CeilInside))
}

/// A height and a width from an attribute that may give one number for both.
fn extent(cx: &mut Cx, name: &str) -> Option<[Dim; 2]> {
    match cx.setting_or(name, Vec::new())?[..] {
        [] => Some([Dim::ONE; 2]),
        [both] => Some([both.into(), both.into()]),
        [height, width] => Some([height.into(), width.into()]),
        _ => cx.bad_attribute(name, format!("needs a height and a width in `{name}`")),
    }
}

/// Gives the result the type of the first operand with another height and width.
fn give_planes(cx: &mut Cx, sizes: &[Dim]) -> Inferred {
    let dims = cx.shape_of_rank(0, 4)?;
    cx.give_type(cx.output(0).dtype(), [&dims[..2], sizes].concat())
}

fn adaptive_pool(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let sizes = extent(cx, "output_size")?;
    give_planes(cx, &sizes)
}

fn bilinear_resize(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    let modes = ["size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"];
    let (mode, dims, mut sizes) = (cx.choice("mode", &modes)?, cx.shape_of_rank(0, 4)?, Shape::new());
    for (axis, name) in [(2, "height"), (3, "width")] {
        let (size, scale) = (&dims[axis], cx.optional_setting::<f32>(&format!("scale_{name}"))?);
        let odd = size.floor_mod(&2i64.into());
        sizes.push(match (mode, scale) {
            ("like", _) => cx.shape_of_rank(1, 4)?[axis].clone(),
            ("size", None) => cx.count_setting(name, Some(1))?.into(),
            ("size", Some(scale @ 0.0..)) => times_scale(size, scale).with_origin(size.origin()),
            ("odd_scale", Some(scale @ 0.0..)) => times_scale(&(size - &odd), scale) + odd,
            ("to_even_down", _) => size - odd,
            ("to_even_up", _) => size + odd,
            ("to_odd_down", _) => size + odd - 1,
            ("to_odd_up", _) => size - odd + 1,
            _ => Dim::UNKNOWN,
        });
    }
    let coordinates = if cx.setting_or("align_corners", true)? { "align_corners" } else { "half_pixel" };
    resize(cx, sizes, "linear", coordinates)
}

fn resize(cx: &mut Cx, sizes: Shape, mode: &str, coordinates: &str) -> Inferred {
    let node = Node::new("Resize", &[], &[])
        .with("axes", vec![2, 3])
        .with("mode", mode)
        .with("nearest_mode", "floor")
        .with("coordinate_transformation_mode", coordinates);
    let assumed: Fact = Type::tensor(cx.dtype(0), vec![Dim::UNKNOWN; 4]).into();
    let inputs =
        [Some(if cx.rank(0).is_some() { cx.fact(0) } else { &assumed }), None, None, Some(&size_vector(cx, sizes))];
    let resized = cx.apply_node(node, None, &inputs, 1).pop()?;
    cx.set(0, resized)
}

/// Several inputs are all brought to the size that the first gets, and then joined or summed.
fn upsample(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=usize::MAX, 1)?;
    let (dtype, scale): (Option<DType>, _) = (common_dtype(cx), cx.count_setting("scale", None)?);
    let mut shape = cx.shape_of_rank(0, 4)?.into_owned();
    shape[2..].iter_mut().for_each(|size| *size = &*size * scale);
    if cx.choice("sample_type", &["nearest", "bilinear"])? == "bilinear" {
        let kernel = Dim::from(2 * scale - scale % 2);
        parameter(cx, 1, "weights", &[shape[1].clone(), Dim::ONE, kernel.clone(), kernel]);
    } else if cx.input_count() == 1 {
        return resize(cx, shape.split_off(2), "nearest", "asymmetric");
    } else if cx.choice("multi_input_mode", &["concat", "sum"])? == "concat" {
        for operand in 1..cx.input_count() {
            shape[1] = &shape[1] + &cx.shape_of_rank(operand, 4)?[1];
        }
    }
    cx.give_type(dtype, shape)
}

fn crop(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    let sizes = if cx.has(1) { cx.shape_of_rank(1, 4)?[2..].to_vec() } else { extent(cx, "h_w")?.into() };
    let offsets = if cx.flag("center_crop") { vec![0; 2] } else { cx.per_axis("offset", 2, 0, 0)? };
    for ((size, offset), whole) in sizes.iter().zip(offsets).zip(&cx.shape_of_rank(0, 4)?[2..]) {
        cx.require_at_most(&(size + offset), whole, "needs the part that it keeps to end within the input");
    }
    give_planes(cx, &sizes)
}

fn pool_regions(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 2)?;
    let (dims, regions, [height, width]) =
        (cx.shape_of_rank(0, 4)?, cx.shape_of_rank(1, 2)?, extent(cx, "pooled_size")?);
    cx.require_equal(&regions[1], &5i64.into(), "needs a sample and four corners for each region");
    let channels = if cx.flag("position_sensitive") { dims[1].floor_div(&(&height * &width)) } else { dims[1].clone() };
    cx.give_type(cx.dtype(0), vec![regions[0].clone(), channels, height, width])
}
