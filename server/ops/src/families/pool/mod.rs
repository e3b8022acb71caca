//! Max, average and Lp pooling, over windows or whole planes, and MaxUnpool.

use tensorlint_dims::Dim;
use tensorlint_graph::{Attribute, Node};

use self::kernels::{global_pool_kernel, max_unpool_kernel, onnx_pool_kernel};
use super::window::{Padding, Sliding, Step, require_window_fits};
use crate::Trait::*;
pub(crate) use crate::semantics::ShortAxis;
use crate::{Aspect, At, Call, Cx, Fault, Inferred, Level, Op, Resolved, code, opsets, ranges};

pub(crate) mod kernels;
#[cfg(test)]
mod tests;

pub(super) const OPS: &[Op] = &[
    Op::new("MaxPool", onnx_pool)
        .converts(opsets::layers::pool)
        .range(ranges::reductions::max_pool)
        .with(&[Counts])
        .kernel(onnx_pool_kernel),
    Op::new("AveragePool", onnx_pool)
        .converts(opsets::layers::pool)
        .range(ranges::reductions::average_pool)
        .kernel(onnx_pool_kernel),
    Op::new("LpPool", onnx_pool)
        .converts(opsets::layers::pool)
        .range(ranges::reductions::norm_pool)
        .kernel(onnx_pool_kernel),
    Op::new("GlobalMaxPool", global_pool)
        .range(ranges::reductions::max_pool)
        .with(&[Reduces])
        .kernel(global_pool_kernel),
    Op::new("GlobalAveragePool", global_pool)
        .range(ranges::reductions::average_pool)
        .with(&[Reduces])
        .kernel(global_pool_kernel),
    Op::new("GlobalLpPool", global_pool)
        .range(ranges::reductions::norm_pool)
        .with(&[Reduces])
        .kernel(global_pool_kernel),
    Op::new("MaxUnpool", max_unpool).range(ranges::movement::with_zeros).kernel(max_unpool_kernel),
];

/// What becomes of a last window that the padded input does not fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    /// It is dropped.
    Floor,
    /// It is kept, even if it starts past the input: OpenVINO's `ceil` and MXNet's `full`.
    Ceil,
    /// It is kept unless it starts past the input: PyTorch, ONNX Runtime, and ONNX from opset 22.
    CeilInside,
}

/// What an average divides by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PadCounting {
    /// The window's elements in the input.
    Excluded,
    /// Those in the input or its padding.
    Included,
    /// All of them, also those past the padding: OpenVINO.
    WholeWindow,
}

/// What a pool makes of a window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pooling {
    Max,
    Average(PadCounting),
    Lp(f64),
}

/// A pool over `[N, C, spatial..]`, in no framework's terms.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PoolParams {
    pub pooling: Pooling,
    /// Positive, and one for each step of `sliding`.
    pub kernel: Vec<i64>,
    pub sliding: Sliding,
    pub rounding: Rounding,
    pub short_axis: ShortAxis,
    /// Whether "same" padding is worked out as if there were no dilation, as in ONNX Runtime.
    pub same_ignores_dilation: bool,
}

impl PoolParams {
    /// An ONNX pool as `call`'s target runs it; with none, as ONNX Runtime does.
    pub fn of(call: &Call, pooling: Pooling) -> PoolParams {
        let kernel = call.ints("kernel_shape").unwrap_or_default().to_vec();
        let semantics = call.semantics();
        let keeps_outer_window = match pooling {
            Pooling::Max => semantics.max_pool_keeps_outer_window,
            _ => semantics.other_pools_keep_outer_window,
        };
        let rounding = match (call.flag("ceil_mode"), keeps_outer_window) {
            (false, _) => Rounding::Floor,
            (true, true) => Rounding::Ceil,
            (true, false) => Rounding::CeilInside,
        };
        let short_axis = semantics.short_axis;
        let same_ignores_dilation = short_axis == ShortAxis::Truncated && !follows_node_tests(call);
        let sliding = Sliding::of(call, kernel.len());
        PoolParams { pooling, kernel, sliding, rounding, short_axis, same_ignores_dilation }
    }

    fn span(&self, axis: usize) -> i64 {
        (self.kernel[axis] - 1) * self.sliding.steps[axis].dilation + 1
    }

    /// The span that "same" padding makes room for.
    fn padded_span(&self, axis: usize) -> i64 {
        if self.same_ignores_dilation { self.kernel[axis] } else { self.span(axis) }
    }

    /// The number of windows along a spatial axis of `size`, if one fits.
    fn length(&self, axis: usize, size: &Dim, rounding: Rounding) -> Dim {
        let (Step { stride, begin, end, .. }, span) = (self.sliding.steps[axis], self.span(axis));
        if self.sliding.padding != Padding::Explicit {
            let unpadded = Dim::from(span - self.padded_span(axis));
            let lost = if rounding == Rounding::Floor { Dim::ceil_div } else { Dim::floor_div };
            return size.ceil_div(&stride.into()) - lost(&unpadded, &stride.into());
        }
        // Each rule is the floor rule with more padding at the end.
        let end = match rounding {
            Rounding::Floor => end,
            Rounding::Ceil => end + stride - 1,
            Rounding::CeilInside => (end + stride - 1).min((span - 1).max(end - 1)),
        };
        (size + (begin + end - span)).floor_div(&stride.into()) + 1
    }

    /// The number of windows along each spatial axis, were the pool to round in this way.
    pub fn lengths(&self, sizes: &[Dim], rounding: Rounding) -> Vec<Dim> {
        sizes.iter().enumerate().map(|(axis, size)| self.length(axis, size, rounding)).collect()
    }

    /// The least size of an axis in which a window fits.
    fn least_size(&self, axis: usize) -> i64 {
        let (step, span) = (self.sliding.steps[axis], self.span(axis));
        match self.sliding.padding {
            Padding::Explicit if self.rounding == Rounding::Floor => span - step.begin - step.end,
            Padding::Explicit => span - step.begin - step.end - (step.stride - 1),
            // The length is one for each stride, less a constant.
            _ => (1 - self.length(axis, &Dim::ONE, self.rounding).as_i64().unwrap_or(1)) * step.stride + 1,
        }
    }
}

/// On a dilated average ONNX Runtime departs from ONNX's own tests, which come first.
fn follows_node_tests(call: &Call) -> bool {
    let is_dilated = call.ints("dilations").is_some_and(|dilations| dilations.iter().any(|&dilation| dilation != 1));
    call.target().is_none() && call.op() == "AveragePool" && is_dilated
}

fn onnx_pooling(call: &Call) -> Pooling {
    match call.op() {
        "MaxPool" | "GlobalMaxPool" => Pooling::Max,
        "LpPool" | "GlobalLpPool" => {
            Pooling::Lp(call.int("p").map(|p| p as f64).or(call.float("p").map(f64::from)).unwrap_or(2.0))
        }
        _ if !call.flag("count_include_pad") => Pooling::Average(PadCounting::Excluded),
        _ if call.semantics().average_counts_whole_window || follows_node_tests(call) => {
            Pooling::Average(PadCounting::WholeWindow)
        }
        _ => Pooling::Average(PadCounting::Included),
    }
}

fn onnx_pool(cx: &mut Cx) -> Inferred {
    let axes = cx.ints("kernel_shape")?.len();
    if axes == 0 {
        return cx.bad_attribute("kernel_shape", "needs a `kernel_shape` with a size for each spatial axis");
    }
    if let Some(rank) = cx.rank(0).filter(|&rank| rank != axes + 2) {
        cx.set_rank(0, rank);
        let what = format!("with a kernel of {axes} axes needs an input of rank {}, but {}", axes + 2, cx.show(0));
        return cx.fail(code::RANK_MISMATCH, At::Input(0), what);
    }
    Sliding::checked(cx, axes, 0)?;
    let params = PoolParams::of(cx, onnx_pooling(cx));
    pool(cx, &params)?;
    check_wide_pads(cx, &params)?;
    // While executing, the sizes may be a probe's, which prove nothing about the model.
    if cx.target().is_none() && !cx.settings().executing && !cx.has_failed() {
        warn_of_disagreement(cx, &params);
    }
    Some(())
}

/// The rule of a pool over operand 0. Result 1, if there is one, holds the positions of the maxima.
pub(crate) fn pool(cx: &mut Cx, params: &PoolParams) -> Inferred {
    pool_from(cx, params, 2)
}

/// As [`pool`], with the spatial axes starting at `first`, which is 1 where the channels come last.
pub(crate) fn pool_from(cx: &mut Cx, params: &PoolParams, first: usize) -> Inferred {
    let mut shape = cx.shape_of_rank(0, params.kernel.len() + 2)?.into_owned();
    for (axis, size) in shape[first..first + params.kernel.len()].iter_mut().enumerate() {
        let (length, least) = (params.length(axis, size, params.rounding), params.least_size(axis).max(1));
        let is_short = size.as_i64().is_some_and(|size| (1..least).contains(&size));
        let is_truncated = params.short_axis == ShortAxis::Truncated && params.rounding == Rounding::Floor;
        let inexact = match (params.sliding.padding, params.sliding.steps[axis].stride) {
            (Padding::Explicit, stride) => (&*size - least).floor_mod(&stride.into()),
            (_, stride) => ((params.span(axis) - params.padded_span(axis)) % stride).into(),
        };
        let length = if is_short && is_truncated && inexact != Dim::ZERO { length + 1 } else { length };
        let runs_anyway = is_short && params.short_axis != ShortAxis::Refused && length.is_non_negative();
        *size = if runs_anyway || require_window_fits(cx, size, &least.into()) { length } else { Dim::UNKNOWN };
    }
    if cx.settings().executing {
        let window = params.kernel.iter().fold(1u64, |count, &size| count.saturating_mul(size as u64));
        let reads = window.min(cx.fact(0).count().unwrap_or(0) as u64);
        cx.spend(reads.saturating_mul(Dim::product(&shape).as_i64().unwrap_or(0) as u64) / 4);
    }
    cx.set_shape(1, shape.clone());
    cx.set_shape(0, shape)
}

/// A pad as wide as the kernel makes a window of padding alone, which some runtimes refuse.
fn check_wide_pads(cx: &mut Cx, params: &PoolParams) -> Inferred {
    let mut pads = params.sliding.steps.iter().map(|step| step.begin.max(step.end)).zip(&params.kernel);
    let Some((pad, kernel)) = pads.find(|&(pad, &kernel)| pad >= kernel) else { return Some(()) };
    let lead = format!("has a pad of {pad}, no smaller than its kernel of {kernel}");
    match cx.target() {
        Some(target) if cx.semantics().refuses_wide_pads => {
            cx.bad_attribute("pads", format!("{lead}, which {} refuses", target.title()))
        }
        None if !cx.settings().executing => {
            let what = format!("{lead}: ONNX Runtime and PyTorch refuse it, while OpenVINO and TVM pool the padding");
            cx.warn(code::POOLING_WINDOW, At::attribute("pads"), what);
            None
        }
        _ => Some(()),
    }
}

/// Spatial sizes as `3x3`.
pub(crate) fn show_extent(sizes: &[Dim]) -> String {
    sizes.iter().map(Dim::to_string).collect::<Vec<_>>().join("x")
}

fn warn_of_disagreement(cx: &mut Cx, params: &PoolParams) -> Inferred {
    let (input, output) = (cx.shape(0)?.get(2..)?, cx.output(0).shape()?.get(2..)?.to_vec());
    let ours = show_extent(&output);
    let mut known = input.iter().enumerate().filter_map(|(axis, size)| Some((axis, size.as_i64()?)));
    let mut kept = output.clone();
    if params.rounding == Rounding::CeilInside && params.sliding.padding == Padding::Explicit && cx.version() < 22 {
        known.clone().for_each(|(axis, size)| kept[axis] = params.length(axis, &size.into(), Rounding::Ceil));
    }
    let specified = PoolParams { same_ignores_dilation: false, ..params.clone() }.lengths(input, params.rounding);
    let is_same_padded = params.sliding.padding != Padding::Explicit;
    let shortened = params.lengths(input, params.rounding).iter().zip(&specified).position(|(a, b)| a != b);
    let (axis, at, what) = if let Some(axis) = shortened.filter(|_| is_same_padded) {
        let what = format!(
            "pads a dilated window: ONNX Runtime ignores the dilation and gives {ours}, while the specification gives {}",
            show_extent(&specified)
        );
        (axis, "dilations", what)
    } else if let Some((axis, size)) = known.find(|&(axis, size)| size < params.least_size(axis)) {
        let what = format!(
            "has a window of {} that does not fit axis {} of {}, of size {size}: ONNX Runtime gives {ours}, while \
             PyTorch and OpenVINO refuse it",
            params.span(axis),
            axis + 2,
            cx.name(0)
        );
        (axis, "kernel_shape", what)
    } else {
        let axis = kept.iter().zip(&output).position(|(kept, ours)| kept != ours)?;
        let others =
            if params.pooling == Pooling::Max { "and OpenVINO keep it and give" } else { "keeps it and gives" };
        let what = format!(
            "has a last window that holds only padding: ONNX Runtime and PyTorch drop it and give {ours}, while \
             onnx's inference {others} {}",
            show_extent(&kept)
        );
        (axis, "ceil_mode", what)
    };
    let fault = Fault::new(Level::Warning, code::POOLING_WINDOW, format!("{} {what}", cx.title()));
    cx.report(fault.at(At::attribute(at)).blaming([Aspect::Dim(axis + 2).of(0)]));
    Some(())
}

/// For an ONNX pool with `ceil_mode` over an input of shape `input`, the attributes to set so that it computes what
/// ONNX Runtime does now, in a form on which every runtime agrees. `None` if there is no such form.
pub fn agreeing_pool(node: &Node, resolved: Resolved, input: &[Dim]) -> Option<Vec<Attribute>> {
    let call = Call::of(node, resolved);
    let params = PoolParams::of(&call, onnx_pooling(&call));
    let sane = |value: &i64| (0..=1 << 30).contains(value);
    let is_valid = |(step, kernel): (&Step, &i64)| {
        [step.stride - 1, step.dilation - 1, kernel - 1, step.begin, step.end].iter().all(sane)
    };
    if params.rounding == Rounding::Floor
        || params.sliding.padding != Padding::Explicit
        || input.len() != params.kernel.len() + 2
        || !params.sliding.steps.iter().zip(&params.kernel).all(is_valid)
    {
        return None;
    }
    let mut pads: Vec<i64> = params.sliding.steps.iter().map(|step| step.begin).collect();
    for (axis, (step, size)) in params.sliding.steps.iter().zip(&input[2..]).enumerate() {
        let (span, length) = (params.span(axis), params.length(axis, size, params.rounding));
        let reached = ((length - 1) * step.stride + (span - step.begin) - size).as_i64();
        let end = reached.map_or((step.end + step.stride - 1).min(span - 1), |reached| reached.max(step.end));
        let changes_divisor = end > step.end && params.pooling == Pooling::Average(PadCounting::Included);
        if changes_divisor || end.max(step.begin) >= params.kernel[axis] {
            return None;
        }
        pads.push(end);
    }
    let mut attributes = vec![Attribute::new("ceil_mode", 0i64), Attribute::new("pads", pads)];
    if call.string("auto_pad") == Some("VALID") {
        attributes.push(Attribute::new("auto_pad", "NOTSET"));
    }
    Some(attributes)
}

/// `[N, C, spatial..] -> [N, C, 1..]`
fn global_pool(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape_of_rank_at_least(0, 3)?.to_vec();
    shape[2..].fill(Dim::ONE);
    cx.set_shape(0, shape)
}

fn max_unpool(cx: &mut Cx) -> Inferred {
    let kernel = cx.ints("kernel_shape")?;
    let mut shape = cx.shape_of_rank(0, kernel.len() + 2)?.into_owned();
    let sliding = Sliding::checked(cx, kernel.len(), 0)?;
    cx.require_shape(1, &shape, "needs one index for each element");
    if cx.has(2) {
        cx.set_rank(0, shape.len());
        cx.require_shape(2, &[shape.len().into()], "needs an output size for each axis");
        let sizes = cx.sizes(2).filter(|sizes| sizes.len() == shape.len())?;
        return cx.set_shape(0, sizes);
    }
    for ((size, step), kernel) in shape[2..].iter_mut().zip(&sliding.steps).zip(kernel) {
        *size = (&*size - 1) * step.stride + (kernel - step.begin - step.end);
    }
    cx.set_shape(0, shape)
}
