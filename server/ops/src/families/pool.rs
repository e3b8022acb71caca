//! Max, average and Lp pooling, over windows or whole planes, and MaxUnpool.

use tensorlint_dims::Dim;
use tensorlint_graph::{Attribute, DType, Node, Tensor};

use super::window::{Grid, Padding, Sliding, Step, require_window_fits};
use crate::{Aspect, At, Call, Computed, Cx, Fault, Inferred, Level, Op, Resolved, Run, Target, code};

pub(super) const OPS: &[Op] = &[
    Op::new("MaxPool", onnx_pool).kernel(onnx_pool_kernel),
    Op::new("AveragePool", onnx_pool).kernel(onnx_pool_kernel),
    Op::new("LpPool", onnx_pool).kernel(onnx_pool_kernel),
    Op::new("GlobalMaxPool", global_pool).kernel(global_pool_kernel),
    Op::new("GlobalAveragePool", global_pool).kernel(global_pool_kernel),
    Op::new("GlobalLpPool", global_pool).kernel(global_pool_kernel),
    Op::new("MaxUnpool", max_unpool).kernel(max_unpool_kernel),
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

/// What becomes of an axis that is shorter than one window, padding included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShortAxis {
    Refused,
    /// The usual formula, which may give 0: TVM.
    Floored,
    /// The formula with its division rounded towards zero, which gives 0 or 1: ONNX Runtime.
    Truncated,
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
        let rounding = match (call.target(), pooling) {
            _ if !call.flag("ceil_mode") => Rounding::Floor,
            (Some(Target::OpenVino), Pooling::Max) | (Some(Target::MxNet), _) => Rounding::Ceil,
            _ => Rounding::CeilInside,
        };
        let short_axis = match call.target() {
            None | Some(Target::OnnxRuntime) => ShortAxis::Truncated,
            Some(Target::Tvm) => ShortAxis::Floored,
            Some(_) => ShortAxis::Refused,
        };
        let (sliding, same_ignores_dilation) = (Sliding::of(call, kernel.len()), short_axis == ShortAxis::Truncated);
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

fn onnx_pooling(call: &Call) -> Pooling {
    match call.op() {
        "MaxPool" | "GlobalMaxPool" => Pooling::Max,
        "LpPool" | "GlobalLpPool" => {
            Pooling::Lp(call.int("p").map(|p| p as f64).or(call.float("p").map(f64::from)).unwrap_or(2.0))
        }
        _ if !call.flag("count_include_pad") => Pooling::Average(PadCounting::Excluded),
        _ if call.target() == Some(Target::OpenVino) => Pooling::Average(PadCounting::WholeWindow),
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
    let mut shape = cx.shape_of_rank(0, params.kernel.len() + 2)?.into_owned();
    for (axis, size) in shape[2..].iter_mut().enumerate() {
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
        Some(target @ (Target::OnnxRuntime | Target::PyTorch | Target::MxNet)) => {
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
fn show_extent(sizes: &[Dim]) -> String {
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
    let (axis, at, what) = if let Some((axis, size)) = known.find(|&(axis, size)| size < params.least_size(axis)) {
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

fn onnx_pool_kernel(run: &mut Run) -> Computed {
    pool_kernel(run, &PoolParams::of(run, onnx_pooling(run)))
}

/// The kernel that goes with [`pool`].
pub(crate) fn pool_kernel(run: &mut Run, params: &PoolParams) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let kernel: Vec<usize> = params.kernel.iter().map(|&size| size as usize).collect();
    let mut grid = params.sliding.grid(&x.shape()[2..], &kernel, &shape[2..]);
    for (index, axis) in grid.0.iter_mut().enumerate() {
        (axis.step.begin, axis.step.end) = params.sliding.pads(index, axis.input as i64, params.padded_span(index));
    }
    let count = run.allow(&shape)?;
    let (values, plane, windows) = (x.to_f64(), grid.plane(), grid.windows());
    let mut pooled = vec![0.0; count];
    let mut indices = vec![0; if run.wants(1) { count } else { 0 }];
    let (mut position, mut sources) = (vec![0; kernel.len()], Vec::new());
    let (lowest, column_major) = (lowest(x.dtype()), run.flag("storage_order"));
    for window in 0..windows.min(count) {
        grid.locate(window, &mut position);
        window_sources(&grid, &position, &mut sources);
        let divisor = match params.pooling {
            Pooling::Average(PadCounting::Included) => padded_count(&grid, &position),
            Pooling::Average(PadCounting::WholeWindow) => grid.taps() as f64,
            _ => sources.len() as f64,
        };
        for (channel, at) in (window..count).step_by(windows).enumerate() {
            let values = &values[channel * plane..][..plane];
            let elements = sources.iter().map(|&source| values[source]);
            pooled[at] = match params.pooling {
                Pooling::Max => {
                    let best = position_of_max(elements).map(|tap| sources[tap]);
                    if let Some(index) = indices.get_mut(at) {
                        let best = best.map(|best| if column_major { transposed(&grid, best) } else { best });
                        *index = best.map_or(-1, |best| (channel * plane + best) as i64);
                    }
                    best.map_or(lowest, |best| values[best])
                }
                Pooling::Average(_) if divisor == 0.0 && run.target() != Some(Target::OpenVino) => 0.0,
                Pooling::Average(_) => elements.fold(0.0, |sum, x| sum + x) / divisor,
                Pooling::Lp(p) => lp_norm(elements, p),
            };
        }
        if sources.is_empty() {
            let value = Tensor::scalar(x.dtype(), pooled[window]).excerpt(1);
            run.note(code::POOLING_WINDOW, window, || {
                format!("window {position:?} holds only padding and gives {value}")
            });
        }
    }
    let indices = run.wants(1).then(|| Tensor::from_i64(DType::Int64, &shape, indices));
    Ok([Tensor::from_f64(x.dtype(), &shape, pooled)].into_iter().chain(indices).collect())
}

/// The maximum of no elements, as runtimes give it.
fn lowest(dtype: DType) -> f64 {
    dtype.integer_range().map_or_else(|| -dtype.largest().unwrap_or(f64::MAX), |range| *range.start() as f64)
}

/// The first of the greatest. A NaN counts only where there is nothing else.
fn position_of_max(elements: impl Iterator<Item = f64>) -> Option<usize> {
    let better = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 || best.1.is_nan() { next } else { best };
    elements.enumerate().reduce(better).map(|best| best.0)
}

fn lp_norm(elements: impl Iterator<Item = f64>, p: f64) -> f64 {
    elements.fold(0.0, |sum, x| sum + x.abs().powf(p)).powf(p.recip())
}

/// Fills `sources` with the flat positions of those elements of a window that lie in the input.
fn window_sources(grid: &Grid, position: &[usize], sources: &mut Vec<usize>) {
    sources.clear();
    sources.push(0);
    for (axis, &window) in grid.0.iter().zip(position) {
        let (outer, taps) = (sources.len(), axis.taps_within(window, 0..axis.input as i64));
        for at in 0..outer {
            let base = sources[at] * axis.input;
            sources.extend(taps.clone().map(|tap| base + axis.source(window, tap) as usize));
        }
        sources.drain(..outer);
    }
}

/// How many elements of a window lie in the input or its padding.
fn padded_count(grid: &Grid, position: &[usize]) -> f64 {
    let axes = grid.0.iter().zip(position);
    axes.map(|(axis, &window)| {
        axis.taps_within(window, -axis.step.begin..axis.input as i64 + axis.step.end).len() as f64
    })
    .product()
}

/// A row-major position in the input plane as a column-major one.
fn transposed(grid: &Grid, position: usize) -> usize {
    grid.0
        .iter()
        .rev()
        .fold((0, position), |(to, from), axis| (to * axis.input + from % axis.input, from / axis.input))
        .0
}

/// `[N, C, spatial..] -> [N, C, 1..]`
fn global_pool(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape_of_rank_at_least(0, 3)?.to_vec();
    shape[2..].fill(Dim::ONE);
    cx.set_shape(0, shape)
}

fn global_pool_kernel(run: &mut Run) -> Computed {
    let (x, shape, pooling) = (run.input(0)?, run.shape(0)?, onnx_pooling(run));
    let (values, planes) = (x.to_f64(), run.allow(&shape)?);
    let size = values.len() / planes.max(1);
    let pooled = (0..planes).map(|plane| &values[plane * size..][..size]).map(|plane| match pooling {
        Pooling::Max => position_of_max(plane.iter().copied()).map_or(lowest(x.dtype()), |best| plane[best]),
        Pooling::Average(_) => plane.iter().sum::<f64>() / size as f64,
        Pooling::Lp(p) => lp_norm(plane.iter().copied(), p),
    });
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, pooled.collect())])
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

fn max_unpool_kernel(run: &mut Run) -> Computed {
    let (x, indices, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let mut values = vec![0.0; run.allow(&shape)?];
    let count = values.len();
    for (&value, &index) in x.to_f64().iter().zip(indices.ints().unwrap_or_default()) {
        let slot = usize::try_from(index).ok().and_then(|index| values.get_mut(index));
        let what = || format!("is given the index {index}, but its result has {count} elements");
        *slot.ok_or_else(|| run.fails(code::INDEX_OUT_OF_RANGE, 1, what()))? = value;
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, values)])
}
