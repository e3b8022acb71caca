//! Convolutions: plain, transposed, integer and causal, and Col2Im.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{DType, Dialect, Shape, Tensor, ValueRange};

use super::window::{Padding, Sliding, check_list, require_window_fits};
use crate::Trait::*;
use crate::numeric::convolve::Convolution;
use crate::numeric::gemm::{Element, Matrix, product};
use crate::numeric::walk;
use crate::{At, Computed, Cx, Inferred, Op, Refusal, Run, code, ranges};

pub(super) const OPS: &[Op] = &[
    Op::new("Conv", conv)
        .range(ranges::weighted::convolution)
        .convolves(1)
        .with(&[CheckedOnlyWhenRun, HasLearnedWeights])
        .kernel(conv_kernel),
    Op::new("ConvInteger", conv_integer)
        .range(ranges::weighted::integer_product)
        .convolves(1)
        .kernel(conv_integer_kernel),
    Op::new("QLinearConv", quantized_conv).convolves(3).with(&[Quantizes]).kernel(quantized_conv_kernel),
    Op::new("ConvTranspose", conv_transpose)
        .range(ranges::weighted::convolution)
        .convolves(1)
        .with(&[CheckedOnlyWhenRun, HasLearnedWeights])
        .kernel(conv_transpose_kernel),
    Op::new("CausalConvWithState", causal_conv).kernel(causal_conv_kernel),
    Op::new("Col2Im", columns_to_image).kernel(columns_to_image_kernel),
];

/// The operands of a convolution, checked against each other in all but their channels.
struct Operands {
    input: Shape,
    /// With the sizes of `kernel_shape` where its own are unknown.
    weights: Shape,
    sliding: Sliding,
    groups: Dim,
}

fn operands(cx: &mut Cx, weights: usize) -> Option<Operands> {
    let written = cx.ints("kernel_shape").filter(|kernel| !kernel.is_empty());
    let known = [weights, 0].into_iter().find(|&operand| cx.rank(operand).is_some());
    let rank = match known {
        Some(operand) => cx.shape_of_rank_at_least(operand, 3)?.len(),
        None => written?.len() + 2,
    };
    cx.set_rank(0, rank);
    let input = cx.shape_of_rank(0, rank)?.into_owned();
    let mut weights = cx.shape_of_rank(weights, rank)?.into_owned();
    // Some other frameworks take a negative pad, and crop.
    let sliding = Sliding::checked(cx, rank - 2, if cx.dialect() == Dialect::Onnx { 0 } else { i64::MIN })?;
    for (size, &written) in weights[2..].iter_mut().zip(written.unwrap_or_default()) {
        *size = cx.require_equal(&written.into(), size, "needs weights of the size of its `kernel_shape`");
    }
    for size in weights[2..].iter().filter(|size| size.as_i64().is_some()) {
        cx.require_at_most(&Dim::ONE, size, "needs a kernel of at least one element");
    }
    match cx.int("group").unwrap_or(1) {
        groups @ ..1 => cx.bad_attribute("group", format!("needs at least one group, not {groups}")),
        groups => Some(Operands { input, weights, sliding, groups: groups.into() }),
    }
}

/// The rule of a convolution of operand 0. Gives the shape of the weights.
pub(super) fn convolution(cx: &mut Cx, weights: usize, bias: Option<usize>) -> Option<Shape> {
    let Operands { input, weights, sliding, groups } = operands(cx, weights)?;
    if groups == Dim::ONE {
        cx.require_equal(&input[1], &weights[1], "needs as many input channels as its weights expect");
    } else {
        let why =
            format!("needs as many input channels as its weights expect, {} in each of {groups} groups", weights[1]);
        cx.require_equal(&input[1], &(&weights[1] * &groups), &why);
        cx.require_multiple(&weights[0], &groups, "needs equally many filters in each group");
    }
    bias.into_iter().for_each(|bias| cx.require_shape(bias, &weights[..1], "needs a bias for each output channel"));
    let mut shape = vec![input[0].clone(), weights[0].clone()];
    for ((size, kernel), step) in input[2..].iter().zip(&weights[2..]).zip(&sliding.steps) {
        let least = step.span(kernel) - (step.begin + step.end);
        shape.push(match sliding.padding {
            Padding::Explicit if require_window_fits(cx, size, &least) => {
                (size - least).floor_div(&step.stride.into()) + 1
            }
            Padding::Explicit => Dim::UNKNOWN,
            _ => size.ceil_div(&step.stride.into()),
        });
    }
    cx.multiply_adds(|| Dim::product(shape.iter().chain(&weights[1..])));
    cx.set_shape(0, shape);
    Some(weights)
}

fn conv(cx: &mut Cx) -> Inferred {
    convolution(cx, 1, Some(2)).map(drop)
}

/// Gives `compute` the convolution of operand 0 with `weights`, which have the shape of `like`. `biases` may be empty.
pub(super) fn with_convolution<T: Element>(
    run: &Run,
    (weights, like): (&[T], &Tensor),
    biases: &[T],
    compute: impl FnOnce(&Convolution<'_, T>) -> Vec<T>,
) -> Result<Vec<T>, Refusal> {
    let (from, to) = (run.input(0)?.shape(), run.shape(0)?);
    if run.allow(&to)? == 0 {
        return Ok(Vec::new());
    }
    let biases = if biases.is_empty() { &vec![T::default(); to[1]] } else { biases };
    if from.contains(&0) || weights.is_empty() {
        let by_filter = [&[to[1]], &vec![1; to.len() - 2][..]].concat();
        return Ok(walk::expand(biases, &by_filter, &to).into_owned());
    }
    let grid = &Sliding::of(run, from.len() - 2).grid(&from[2..], &like.shape()[2..], &to[2..]);
    let groups = run.int("group").unwrap_or(1) as usize;
    let (channels, filters) = (like.shape()[1], to[1] / groups);
    Ok(compute(&Convolution { grid, samples: to[0], groups, channels, filters, weights, biases }))
}

/// Convolves `input`, which has the shape of operand 0.
fn convolve<T: Element>(run: &Run, input: &[T], weights: (&[T], &Tensor), biases: &[T]) -> Result<Vec<T>, Refusal> {
    with_convolution(run, weights, biases, |convolution| convolution.apply(input))
}

/// Applies `change` to each of `values`, of shape `[N, C, ..]`, with the element of `each` for its channel.
pub(super) fn by_channel(values: &mut [f64], shape: &[usize], each: &[f64], change: impl Fn(f64, f64) -> f64) {
    let plane = Tensor::count(&shape[2..]).unwrap_or(1).max(1);
    for (plane, &own) in values.chunks_mut(plane).zip(each.iter().cycle()) {
        plane.iter_mut().for_each(|value| *value = change(*value, own));
    }
}

/// The first result: `values` plus the bias in operand `bias`, if there is one.
pub(super) fn biased(run: &Run, mut values: Vec<f64>, bias: usize) -> Computed {
    let shape = run.shape(0)?;
    run.optional(bias).into_iter().for_each(|bias| by_channel(&mut values, &shape, &bias.to_f64(), |x, bias| x + bias));
    Ok(vec![Tensor::from_f64(run.dtype(0)?, &shape, values)])
}

fn conv_kernel(run: &mut Run) -> Computed {
    let (x, w) = (run.input(0)?, run.input(1)?);
    let (dtype, shape) = (run.dtype(0)?, run.shape(0)?);
    Ok(vec![if dtype == DType::Double {
        let biases = run.optional(2).map(Tensor::to_f64).unwrap_or_default();
        Tensor::from_f64(dtype, &shape, convolve(run, &x.to_f64(), (&w.to_f64(), w), &biases)?)
    } else {
        let biases = run.optional(2).map(Tensor::to_f32).unwrap_or_default();
        Tensor::from_f32(dtype, &shape, convolve(run, &x.to_f32(), (&w.to_f32(), w), &biases)?)
    }])
}

/// Requires that a scale or zero point is one number, or one for each of `channels`.
pub(super) fn require_parameter(cx: &mut Cx, operand: usize, channels: &Dim) -> Inferred {
    let [count] = cx.shape(operand).filter(|shape| !shape.is_empty())? else {
        return cx.wrong_rank(operand, "0 or 1");
    };
    let fits = cx.require(Condition::BroadcastsTo(count.clone(), channels.clone()), code::SHAPE_MISMATCH, |cx| {
        let each =
            if *channels == Dim::ONE { String::new() } else { format!(", or one for each of {channels} channels") };
        format!("needs one scale and zero point{each}, but {}", cx.show(operand))
    });
    if fits { Some(()) } else { None }
}

fn conv_integer(cx: &mut Cx) -> Inferred {
    let weights = convolution(cx, 1, None)?;
    require_parameter(cx, 2, &Dim::ONE);
    require_parameter(cx, 3, &weights[0])
}

fn quantized_conv(cx: &mut Cx) -> Inferred {
    let weights = convolution(cx, 3, Some(8))?;
    for operand in [1, 2, 4, 5, 6, 7] {
        require_parameter(cx, operand, if matches!(operand, 4 | 5) { &weights[0] } else { &Dim::ONE });
    }
    Some(())
}

/// The elements of `operand` less its zero point, which is one number or one for each slice of the first axis.
fn centered(run: &Run, operand: usize, zero_point: usize) -> Result<Vec<f64>, Refusal> {
    let mut values = run.input(operand)?.to_f64().into_owned();
    if let Some(zeros) = run.optional(zero_point).filter(|zeros| !zeros.is_empty()) {
        let shape = [1, zeros.len(), values.len() / zeros.len()];
        by_channel(&mut values, &shape, &zeros.to_f64(), |x, zero| x - zero);
    }
    Ok(values)
}

fn conv_integer_kernel(run: &mut Run) -> Computed {
    let sums = convolve(run, &centered(run, 0, 2)?, (&centered(run, 1, 3)?, run.input(1)?), &[])?;
    Ok(vec![Tensor::from_f64(run.dtype(0)?, &run.shape(0)?, sums)])
}

fn quantized_conv_kernel(run: &mut Run) -> Computed {
    let (shape, dtype) = (run.shape(0)?, run.dtype(0)?);
    let biases = run.optional(8).map(Tensor::to_f64).unwrap_or_default();
    let mut sums = convolve(run, &centered(run, 0, 2)?, (&centered(run, 3, 5)?, run.input(3)?), &biases)?;
    let number = |operand| Ok::<_, Refusal>(run.input(operand)?.to_f32().first().copied().unwrap_or(f32::NAN));
    let (input_scale, output_scale, zero) = (number(1)?, number(6)?, number(7)?);
    let scales: Vec<f64> =
        run.input(4)?.to_f32().iter().map(|scale| (input_scale * scale / output_scale).into()).collect();
    let range = dtype.integer_range().unwrap_or(0..=0);
    let coarsest = scales.iter().copied().fold(0.0, f64::max) * f64::from(output_scale);
    super::quantize::note_swallowed(
        run,
        ValueRange::spanning(sums.iter().map(|sum| sum * coarsest)),
        output_scale.into(),
    );
    by_channel(&mut sums, &shape, &scales, |sum, scale| {
        f64::from((sum as f32 * scale as f32).round_ties_even() + zero)
            .clamp(*range.start() as f64, *range.end() as f64)
    });
    Ok(vec![Tensor::from_f64(dtype, &shape, sums)])
}

fn conv_transpose(cx: &mut Cx) -> Inferred {
    let Operands { input, weights, sliding, groups } = operands(cx, 1)?;
    let axes = sliding.steps.len();
    cx.require_equal(&input[1], &weights[0], "needs as many input channels as its weights expect");
    cx.require_multiple(&weights[0], &groups, "needs equally many input channels in each group");
    let mut shape = vec![input[0].clone(), &weights[1] * &groups];
    cx.require_shape(2, &shape[1..], "needs a bias for each output channel");
    check_list(cx, "output_padding", axes, 1, 0)?;
    // It may list the batch and the channels too.
    let written = cx.ints("output_shape").filter(|sizes| !sizes.is_empty());
    if written.is_some_and(|sizes| sizes.len() != axes + 2) {
        check_list(cx, "output_shape", axes, 1, 0)?;
    }
    for (axis, step) in sliding.steps.iter().enumerate() {
        let extra = cx.ints("output_padding").and_then(|extra| extra.get(axis).copied()).unwrap_or(0);
        if extra >= step.stride.max(step.dilation) {
            let what = format!("needs an `output_padding` less than its stride of {}, not {extra}", step.stride);
            return cx.bad_attribute("output_padding", what);
        }
        let overhang = step.span(&weights[axis + 2]) + (extra - step.stride);
        let size = &input[axis + 2];
        let length = match (written, sliding.padding) {
            (Some(sizes), _) => sizes[sizes.len() - axes + axis].into(),
            (_, Padding::Explicit) => size * step.stride + &overhang - (step.begin + step.end),
            // ONNX Runtime only ever crops, so a kernel shorter than the stride leaves the result short.
            _ if sliding.same_crops => size * step.stride + Dim::min(&overhang, &Dim::ZERO),
            _ => size * step.stride,
        };
        let is_short = written.is_none() && sliding.padding != Padding::Explicit && length != size * step.stride;
        if is_short && overhang.as_i64().is_some() && cx.target().is_none() && !cx.settings().executing {
            let what = format!(
                "has a kernel shorter than its stride: ONNX Runtime gives a size of {length}, while the specification gives {}",
                size * step.stride
            );
            cx.warn(code::POOLING_WINDOW, At::attribute("auto_pad"), what);
        }
        let what = |_: &Cx| format!("would give axis {} a size of {length}, from an input size of {size}", axis + 2);
        let fits = cx.require(Condition::AtMost(Dim::ONE, length.clone()), code::SHAPE_MISMATCH, what);
        shape.push(if fits { length } else { Dim::UNKNOWN });
    }
    cx.multiply_adds(|| Dim::product(input.iter().chain(&weights[1..])));
    cx.set_shape(0, shape)
}

/// Adds a `[planes * taps, windows]` matrix into the places of `planes` that `sources` gives.
fn fold(columns: &[f64], sources: &[usize], planes: &mut [f64], plane: usize) {
    for (columns, plane) in columns.chunks(sources.len()).zip(planes.chunks_mut(plane)) {
        for (value, &source) in columns.iter().zip(sources) {
            plane.get_mut(source).into_iter().for_each(|sum| *sum += value);
        }
    }
}

fn conv_transpose_kernel(run: &mut Run) -> Computed {
    let (x, w, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let mut result = vec![0.0; run.allow(&shape)?];
    if x.is_empty() || result.is_empty() {
        return biased(run, result, 2);
    }
    // This is the gradient of a convolution from the result to the input.
    let sliding = Sliding::of(run, shape.len() - 2);
    let mut grid = sliding.grid(&shape[2..], &w.shape()[2..], &x.shape()[2..]);
    if sliding.padding != Padding::Explicit || run.ints("output_shape").is_some_and(|sizes| !sizes.is_empty()) {
        for (at, axis) in grid.0.iter_mut().enumerate() {
            let extra = run.ints("output_padding").and_then(|extra| extra.get(at).copied()).unwrap_or(0);
            let full = axis.source(axis.output - 1, axis.kernel - 1) + axis.step.begin + 1 + extra;
            let total = (full - axis.input as i64).max(0);
            axis.step.begin = if sliding.padding == Padding::SameUpper { total / 2 } else { total - total / 2 };
        }
    }
    let groups = run.int("group").unwrap_or(1) as usize;
    let (input, weights, windows) = (x.to_f64(), w.to_f64(), grid.windows());
    let (channels, rows) = (x.shape()[1] / groups, w.len() / x.shape()[1]);
    for block in grid.blocks(rows.max(channels)) {
        let sources = grid.sources(block.clone());
        for (part, planes) in result.chunks_mut(w.shape()[1] * grid.plane()).enumerate() {
            let input = input.chunks(windows).skip(part * channels).take(channels);
            let input: Vec<f64> = input.flat_map(|plane| &plane[block.clone()]).copied().collect();
            let weights = &weights[part % groups * channels * rows..][..channels * rows];
            let columns =
                product(Matrix::new(weights, channels, rows).transposed(), Matrix::new(&input, channels, block.len()));
            fold(&columns, &sources, planes, grid.plane());
        }
    }
    biased(run, result, 2)
}

/// `[N, C * taps, windows] -> [N, C, image..]`
fn columns_to_image(cx: &mut Cx) -> Inferred {
    let input = cx.shape_of_rank(0, 3)?;
    let (lengths, others) = (cx.shape_of_rank(1, 1)?, cx.shape_of_rank(2, 1)?);
    let axes = cx.require_equal(&lengths[0], &others[0], "needs an image size and a block size for each axis");
    let axes = usize::try_from(axes.as_i64()?).ok().filter(|&axes| axes <= 64)?;
    let sizes = |operand| cx.sizes(operand).unwrap_or_else(|| vec![Dim::UNKNOWN; axes]);
    let (image, block) = (sizes(1), sizes(2));
    let sliding = Sliding::checked(cx, axes, 0)?;
    let mut windows = Dim::ONE;
    for ((size, kernel), step) in image.iter().zip(&block).zip(&sliding.steps) {
        let least = step.span(kernel) - (step.begin + step.end);
        if !cx.require_at_most(&Dim::ONE, kernel, "needs blocks of at least one element") {
            return None;
        }
        require_window_fits(cx, size, &least);
        windows = windows * ((size - least).floor_div(&step.stride.into()) + 1);
    }
    cx.require_equal(&input[2], &windows, "needs a column for each block of the image");
    let channels = cx.require_multiple(&input[1], &Dim::product(&block), "needs a whole block for each channel");
    cx.set_shape(0, [input[0].clone(), channels].into_iter().chain(image).collect())
}

fn columns_to_image_kernel(run: &mut Run) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let mut image = vec![0.0; run.allow(&shape)?];
    if !image.is_empty() && !x.is_empty() {
        let block: Vec<usize> = run.input(2)?.ints().unwrap_or_default().iter().map(|&size| size as usize).collect();
        let mut grid = Sliding::of(run, block.len()).grid(&shape[2..], &block, &shape[2..]);
        for axis in &mut grid.0 {
            let room = axis.input as i64 + axis.step.end - 1 - axis.source(0, axis.kernel - 1);
            axis.output = (room / axis.step.stride + 1) as usize;
        }
        fold(&x.to_f64(), &grid.sources(0..grid.windows()), &mut image, grid.plane());
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, image)])
}

/// A depthwise convolution over `[B, C, L]` that looks only back, into a state of earlier samples.
fn causal_conv(cx: &mut Cx) -> Inferred {
    let (input, weights) = (cx.shape_of_rank(0, 3)?, cx.shape_of_rank(1, 3)?);
    let dilation = cx.int("dilation").unwrap_or(1);
    cx.set_shape(0, input.to_vec());
    if dilation < 1 {
        return cx.bad_attribute("dilation", format!("needs a `dilation` of 1 or more, not {dilation}"));
    }
    let channels = cx.require_equal(&input[1], &weights[0], "needs a kernel for each channel");
    cx.require_equal(&weights[1], &Dim::ONE, "convolves each channel alone");
    if !cx.require_at_most(&Dim::ONE, &weights[2], "needs a kernel of at least one element") {
        return None;
    }
    let state = vec![input[0].clone(), channels, (&weights[2] - 1) * dilation];
    cx.require_shape(2, &state[1..2], "needs a bias for each channel");
    cx.require_shape(3, &state, "needs a state of the samples that its kernel looks back on");
    cx.multiply_adds(|| Dim::product(input.iter()) * &weights[2]);
    if cx.shape(3).is_some() && state[2].is_unknown() {
        return cx.set_shape(1, cx.shape(3)?.to_vec());
    }
    cx.set_shape(1, state)
}

fn causal_conv_kernel(run: &mut Run) -> Computed {
    let (x, w, state_shape) = (run.input(0)?, run.input(1)?, run.shape(1)?);
    let (length, taps, history) = (x.shape()[2], w.shape()[2], state_shape[2]);
    let mut state = match run.optional(3) {
        Some(past) => past.to_f64().into_owned(),
        None => vec![0.0; run.allow(&state_shape)?],
    };
    let (input, weights, bias) = (x.to_f64(), w.to_f64(), run.optional(2).map(Tensor::to_f64));
    let (dilation, is_gated) =
        (run.int("dilation").unwrap_or(1), matches!(run.string("activation"), Some("silu" | "swish")));
    let mut result = Vec::with_capacity(x.len());
    for (row, samples) in input.chunks(length.max(1)).enumerate() {
        let (channel, state) = (row % x.shape()[1], &mut state[row * history..][..history]);
        let samples = [&*state, samples].concat();
        state.copy_from_slice(&samples[length..]);
        result.extend((0..length).map(|at| {
            let window = samples[at..].iter().step_by(dilation as usize).zip(&weights[channel * taps..][..taps]);
            let sum = window.fold(bias.as_ref().map_or(0.0, |bias| bias[channel]), |sum, (x, w)| sum + x * w);
            if is_gated { sum / (1.0 + (-sum).exp()) } else { sum }
        }));
    }
    Ok(vec![Tensor::from_f64(x.dtype(), x.shape(), result), Tensor::from_f64(x.dtype(), &state_shape, state)])
}
