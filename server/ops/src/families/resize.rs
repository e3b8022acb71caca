//! Resize and Upsample: the lengths. The values are in [`super::resample`].

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, Fact, Node, Ratio, Tensor};

use super::resample::{Coordinates, Interpolation, Nearest, ResizeAxis, ResizeParams, resample};
use crate::Trait::*;
use crate::{
    Aspect, At, Call, Computed, Cx, Fault, Inferred, Level, Op, Refusal, Resolved, Run, batching, code, opsets, ranges,
};

pub(super) const OPS: &[Op] = &[
    Op::new("Resize", resize)
        .converts(opsets::resizing::resize)
        .batches(batching::arranging::resize)
        .range(ranges::movement::resized)
        .with(&[Arranges])
        .kernel(resize_kernel),
    Op::new("Upsample", resize)
        .converts(opsets::resizing::resize)
        .batches(batching::arranging::resize)
        .range(ranges::movement::resized)
        .kernel(resize_kernel),
];

const ROI: usize = 1;
const SIZES: usize = 3;

/// Whether the op is from before opset 11, when it had no region, sizes or coordinate modes.
fn is_legacy(call: &Call) -> bool {
    call.op() == "Upsample" || call.version() < 11
}

fn scales_operand(call: &Call) -> usize {
    if is_legacy(call) { 1 } else { 2 }
}

/// The scales that Upsample took as attributes before opset 9.
fn written_scales(call: &Call) -> Option<Vec<f32>> {
    let planar = || Some(vec![1.0, 1.0, call.float("height_scale")?, call.float("width_scale")?]);
    call.floats("scales").map(<[f32]>::to_vec).or_else(planar)
}

/// The axes that the scales or sizes apply to. They must have been checked.
fn resized_axes(call: &Call, rank: usize) -> Vec<usize> {
    match call.ints("axes").filter(|axes| !axes.is_empty()) {
        Some(axes) => axes.iter().map(|axis| axis.rem_euclid(rank.max(1) as i64) as usize).collect(),
        None => (0..rank).collect(),
    }
}

fn resize(cx: &mut Cx) -> Inferred {
    let scales = scales_operand(cx);
    // An empty tensor stands for an operand that is left out.
    let is_given = |operand| cx.has(operand) && cx.fact(operand).count() != Some(0);
    let (has_scales, has_sizes) = (is_given(scales) || written_scales(cx).is_some(), is_given(SIZES));
    let operand = if has_sizes { SIZES } else { scales };
    let listed = cx.ints("axes").filter(|axes| !axes.is_empty());
    let implied = cx.fact(operand).count().filter(|&count| listed.is_none() && (1..=64).contains(&count));
    let rank = cx.rank(0).or(implied)?;
    let input = cx.shape_of_rank(0, rank)?;
    if let Some(axes) = listed {
        cx.axes(axes, rank, At::attribute("axes"))?;
    }
    let axes = resized_axes(cx, rank);
    let mut shape = input.to_vec();
    axes.iter().for_each(|&axis| shape[axis] = Dim::UNKNOWN);
    cx.set_shape(0, shape.clone());
    if has_scales == has_sizes {
        // Of two operands of unknown length, one may yet be empty.
        let is_certain = !has_scales || (cx.fact(scales).count().is_some() && cx.fact(SIZES).count().is_some());
        let what = format!("needs either scales or sizes, but has {}", if has_scales { "both" } else { "neither" });
        return is_certain.then(|| cx.fail(code::INVALID_OPERAND, At::Op, what))?;
    }
    let why = format!("needs one {} for each of {} axes", if has_sizes { "size" } else { "scale" }, axes.len());
    // ONNX Runtime reads them whatever their rank.
    if let Some(given) = cx.shape(operand) {
        cx.require_equal(&Dim::product(given), &axes.len().into(), &why);
    }
    if cx.string("coordinate_transformation_mode") == Some("tf_crop_and_resize") && is_given_roi(cx) {
        cx.require_shape(ROI, &[(2 * axes.len()).into()], "needs a start and an end in its roi for each axis");
    }
    let sizes: Vec<Dim> = axes.iter().map(|&axis| input[axis].clone()).collect();
    let lengths = if has_sizes { by_sizes(cx, &sizes)? } else { by_scales(cx, &sizes, &axes)? };
    axes.iter().zip(lengths).for_each(|(&axis, length)| shape[axis] = length);
    cx.set_shape(0, shape)
}

fn is_given_roi(cx: &Cx) -> bool {
    cx.has(ROI) && cx.fact(ROI).count() != Some(0)
}

fn by_sizes(cx: &mut Cx, input: &[Dim]) -> Option<Vec<Dim>> {
    let mut sizes = cx.sizes(SIZES).filter(|sizes| sizes.len() == input.len())?;
    for (size, from) in sizes.iter_mut().zip(input) {
        if size.as_i64().is_some_and(|size| size < 0) {
            *size = cx.require_size(size);
        } else if size.as_i64().zip(from.as_i64()).is_some_and(|(size, from)| (size == 0) != (from == 0)) {
            cx.fail_on::<()>(code::INVALID_OPERAND, &[size, from], format!("cannot scale a size of {from} to {size}"));
        }
    }
    if matches!(cx.string("keep_aspect_ratio_policy"), None | Some("stretch" | "")) {
        return Some(sizes);
    }
    let numbers = |dims: &[Dim]| dims.iter().map(Dim::as_i64).collect::<Option<Vec<_>>>();
    let (from, origin) = (numbers(input)?, Dim::sum(input.iter().chain(&sizes)).origin());
    let scale = common_scale(cx, &from, &numbers(&sizes)?)?;
    Some(from.iter().map(|&size| Dim::from((scale * size as f32).round() as i64).with_origin(origin)).collect())
}

/// The one scale of all axes, if the aspect ratio is to be kept.
fn common_scale(call: &Call, from: &[i64], to: &[i64]) -> Option<f32> {
    let scales = from.iter().zip(to).map(|(&from, &to)| if from == 0 { 1.0 } else { to as f32 / from as f32 });
    match call.string("keep_aspect_ratio_policy")? {
        "not_larger" => scales.reduce(f32::min),
        "not_smaller" => scales.reduce(f32::max),
        _ => None,
    }
}

fn by_scales(cx: &mut Cx, input: &[Dim], axes: &[usize]) -> Option<Vec<Dim>> {
    let operand = scales_operand(cx);
    let numbers = written_scales(cx).or_else(|| Some(cx.constant(operand)?.to_f32().into_owned()));
    let Some(scales) = numbers else {
        let ratios = cx.ratios(operand).filter(|ratios| ratios.len() == input.len())?;
        return Some(input.iter().zip(&ratios).map(|(size, ratio)| times_ratio(size, ratio)).collect());
    };
    let at = if cx.has(operand) { At::Input(operand) } else { At::attribute("scales") };
    if scales.len() != input.len() {
        let what = format!("needs one scale for each of {} axes, but has {}", input.len(), scales.len());
        return cx.fail(code::SHAPE_MISMATCH, at, what);
    }
    let grows = cx.op() == "Upsample";
    if let Some(scale) = scales.iter().find(|&&scale| !scale.is_finite() || scale <= 0.0 || (grows && scale < 1.0)) {
        let wanted = if grows { "of 1 or more" } else { "above 0" };
        return cx.fail(code::INVALID_OPERAND, at, format!("needs finite scales {wanted}, but is given {scale}"));
    }
    let scaled = |(at, (size, &scale)): (usize, (&Dim, &f32))| {
        times_scale(size, scale).with_origin(size.origin() | if scale == 1.0 { 0 } else { cx.origin_of(operand, at) })
    };
    let lengths: Vec<Dim> = input.iter().zip(&scales).enumerate().map(scaled).collect();
    // While executing, the sizes may be a probe's, which prove nothing about the model.
    if cx.target().is_none() && !cx.settings().executing && !grows && !is_legacy(cx) {
        let in_double = |((size, &scale), length): ((&Dim, &f32), &Dim)| {
            size.as_i64().map_or(length.clone(), |size| ((size as f64 * f64::from(scale)) as i64).into())
        };
        let inferred: Vec<Dim> = input.iter().zip(&scales).zip(&lengths).map(in_double).collect();
        if let Some(first) = inferred.iter().zip(&lengths).position(|(a, b)| a != b && !b.is_unknown()) {
            let (size, scale, axis) = (&input[first], scales[first], axes[first]);
            let message = format!(
                "{} scales axis {axis} of {} from {size} by {scale}, on a rounding edge: ONNX Runtime gives {}, \
                 while onnx's inference gives {}",
                cx.title(),
                cx.name(0),
                lengths[first],
                inferred[first]
            );
            let blames = [Aspect::Value.of(operand), Aspect::Dim(axis).of(0)];
            cx.report(Fault::new(Level::Warning, code::RESIZE_LENGTH, message).at(at).blaming(blames));
        }
    }
    Some(lengths)
}

/// `size * scale` in float32, rounded down, as runtimes compute it.
///
/// A symbolic size resolves only if the scale stands for a fraction `p / q` of small terms and is not so far below it
/// that a whole product could round to less. Then rounding moves no product across a whole number while `size * p`
/// is under 2^22, which is taken to hold.
pub(crate) fn times_scale(size: &Dim, scale: f32) -> Dim {
    if scale == 1.0 {
        return size.clone();
    }
    if let Some(size) = size.as_i64() {
        let length = size as f32 * scale;
        return if length < 9e18 { (length as i64).into() } else { Dim::UNKNOWN };
    }
    let fraction = (1..=128i64).chain([256, 512, 1024]).find_map(|denominator| {
        let numerator = (f64::from(scale) * denominator as f64).round();
        let exact = numerator / denominator as f64;
        let is_close = exact as f32 == scale && exact - f64::from(scale) < exact / f64::from(1 << 25);
        (is_close && numerator <= 1024.0).then_some((numerator as i64, denominator))
    });
    fraction.map_or(Dim::UNKNOWN, |(numerator, denominator)| (size * numerator).floor_div(&denominator.into()))
}

fn times_ratio(size: &Dim, ratio: &Ratio) -> Dim {
    let origin = size.origin() | ratio.numerator.origin();
    match ratio.numerator.as_i64() {
        Some(..=0) => Dim::UNKNOWN,
        Some(numerator) => times_scale(size, (numerator as f64 / ratio.denominator as f64) as f32).with_origin(origin),
        None if ratio.denominator.count_ones() == 1 => (size * &ratio.numerator).floor_div(&ratio.denominator.into()),
        None => Dim::UNKNOWN,
    }
}

/// For a Resize by scales whose result is `output`, the `sizes` operand (position 3) that gives the same lengths on
/// every runtime. `None` if a length is no number, or if the op's version or attributes rule such an operand out.
pub fn agreeing_resize_sizes(node: &Node, resolved: Resolved, output: &Fact) -> Option<Tensor> {
    let (call, shape) = (Call::of(node, resolved), output.shape()?);
    let keeps_ratio =
        matches!(call.attribute("keep_aspect_ratio_policy"), Some(AttrValue::String(policy)) if &**policy != "stretch");
    let sizes = resized_axes(&call, shape.len()).into_iter().map(|axis| shape.get(axis)?.as_i64());
    Some(Tensor::int64s(&sizes.collect::<Option<Vec<_>>>()?)).filter(|_| !is_legacy(&call) && !keeps_ratio)
}

fn onnx_params(call: &Call) -> ResizeParams {
    let nearest = match call.string("nearest_mode") {
        _ if is_legacy(call) => Nearest::Legacy,
        Some("round_prefer_ceil") => Nearest::HalfUp,
        Some("floor") => Nearest::Floor,
        Some("ceil") => Nearest::Ceil,
        _ => Nearest::HalfDown,
    };
    let interpolation = match call.string("mode") {
        Some("linear" | "bilinear") => Interpolation::Linear,
        Some("cubic") => Interpolation::Cubic(call.float("cubic_coeff_a").unwrap_or(-0.75).into()),
        _ => Interpolation::Nearest(nearest),
    };
    let coordinates = match call.string("coordinate_transformation_mode") {
        _ if is_legacy(call) => Coordinates::Asymmetric,
        Some("asymmetric") => Coordinates::Asymmetric,
        Some("align_corners") => Coordinates::AlignCorners,
        Some("pytorch_half_pixel") => Coordinates::PyTorchHalfPixel,
        Some("half_pixel_symmetric") => Coordinates::HalfPixelSymmetric,
        Some("tf_half_pixel_for_nn") => Coordinates::HalfPixelForNearest,
        Some("tf_crop_and_resize") => Coordinates::Crop(call.float("extrapolation_value").unwrap_or(0.0).into()),
        _ => Coordinates::HalfPixel,
    };
    ResizeParams {
        interpolation,
        coordinates,
        antialias: call.flag("antialias"),
        exclude_outside: call.flag("exclude_outside"),
    }
}

fn resize_kernel(run: &mut Run) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let given = |operand| run.optional(operand).filter(|tensor: &&Tensor| !tensor.is_empty());
    let axes = resized_axes(run, x.rank());
    let written = written_scales(run).or_else(|| Some(given(scales_operand(run))?.to_f32().into_owned()));
    let written = written.filter(|_| run.semantics().resize_keeps_scales);
    let from: Vec<i64> = axes.iter().map(|&axis| x.shape()[axis] as i64).collect();
    let common = given(SIZES).and_then(|sizes| common_scale(run, &from, &sizes.ints()?));
    let params = onnx_params(run);
    let roi = given(ROI).filter(|_| matches!(params.coordinates, Coordinates::Crop(_))).map(Tensor::to_f64);
    let mut resized = Vec::new();
    for (at, &axis) in axes.iter().enumerate() {
        let scale = written.as_ref().map(|scales| scales[at]).or(common).map(f64::from);
        let scale = scale.unwrap_or(shape[axis] as f64 / x.shape()[axis] as f64);
        let region = roi.as_ref().map_or([0.0, 1.0], |roi| [roi[at], roi[axes.len() + at]]);
        resized.push(ResizeAxis { axis, length: shape[axis], scale, region });
    }
    if x.is_empty() && !shape.contains(&0) {
        return Err(Refusal::unsupported("its input is empty"));
    }
    Ok(vec![resample(run, x, &resized, &params)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbolic_length_is_what_float32_gives_at_every_size() {
        let height = Dim::named("H");
        let mut resolved = 0;
        for scale in (1..=12).flat_map(|q| (1..=24).map(move |p| p as f32 / q as f32)) {
            let length = times_scale(&height, scale);
            resolved += usize::from(!length.is_unknown());
            for size in (0..300).chain(65_000..65_050).filter(|_| !length.is_unknown()) {
                let expected = (size as f32 * scale) as i64;
                assert_eq!(length.evaluate(&|_| Some(size)), Some(expected), "{size} x {scale}");
            }
        }
        assert!(resolved > 200, "only {resolved} scales resolve");
    }
}
