//! Convolutions and pools. Each also takes one sample with no batch axis.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Node, Type, show_shape};

use super::arguments::{at, each_axis, flag, float, int, sizes};
use super::movement::{dims, window_positions};
use super::promotion::require_indices;
use super::{base, overload};
use crate::adapters::toolkit::facts::{ints, scalar, tuple};
use crate::adapters::toolkit::formula::{A, B, formula};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{
    filled, gather, give, op, permute, pooled_adaptively, reshaped, squeezed, uncomputed, unsqueeze,
};
use crate::{Cx, Inferred, Op, Target, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("conv1d", convolve), Op::adapter("conv2d", convolve), Op::adapter("conv3d", convolve),
    Op::adapter("conv_transpose1d", convolve), Op::adapter("conv_transpose2d", convolve),
    Op::adapter("conv_transpose3d", convolve), Op::adapter("convolution", convolve), Op::adapter("_convolution", convolve),
    Op::adapter("max_pool1d", pool), Op::adapter("max_pool2d", pool), Op::adapter("max_pool3d", pool),
    Op::adapter("max_pool1d_with_indices", pool), Op::adapter("max_pool2d_with_indices", pool),
    Op::adapter("max_pool3d_with_indices", pool),
    Op::adapter("avg_pool1d", pool), Op::adapter("avg_pool2d", pool), Op::adapter("avg_pool3d", pool),
    Op::adapter("adaptive_avg_pool1d", adaptive), Op::adapter("adaptive_avg_pool2d", adaptive),
    Op::adapter("adaptive_avg_pool3d", adaptive), Op::adapter("_adaptive_avg_pool2d", adaptive),
    Op::adapter("_adaptive_avg_pool3d", adaptive), Op::adapter("adaptive_max_pool1d", adaptive),
    Op::adapter("adaptive_max_pool2d", adaptive), Op::adapter("adaptive_max_pool3d", adaptive),
    Op::adapter("max_unpool2d", unpool), Op::adapter("max_unpool3d", unpool),
    Op::adapter("im2col", to_columns), Op::adapter("col2im", from_columns),
];

/// The number of spatial axes that the op's name gives, as in `conv2d`.
pub(super) fn spatial_axes(cx: &Cx) -> Option<usize> {
    base(cx).chars().find_map(|character| character.to_digit(10)).map(|count| count as usize)
}

/// The results of `layer` on the first operand, which has `axes` after its batch axis, if it has one.
fn batched(cx: &mut Cx, axes: usize, layer: impl FnOnce(&mut Cx, &Fact) -> Option<Vec<Fact>>) -> Option<Vec<Fact>> {
    match cx.rank(0)? {
        rank if rank == axes + 1 => layer(cx, cx.fact(0)),
        rank if rank == axes => {
            let batch = unsqueeze(cx, cx.fact(0), 0);
            Some(layer(cx, &batch)?.iter().map(|result| squeezed(cx, result, &[0])).collect())
        }
        _ => cx.wrong_rank(0, &format!("{axes} or {}", axes + 1)),
    }
}

fn convolve(cx: &mut Cx) -> Inferred {
    dims(cx);
    cx.follow(Target::PyTorch);
    let bias = cx.argument(2, "bias");
    [1].into_iter().chain(bias).for_each(|operand| _ = cx.require_same_dtype(0, operand));
    let axes = match spatial_axes(cx) {
        Some(axes) => axes,
        None => cx.shape_of_rank_at_least(1, 3)?.len() - 2,
    };
    let weights = cx.shape_of_rank(1, axes + 2)?;
    // The positions of `dilation`, `output_padding` and `groups`.
    let (is_transposed, [dilation, extra, groups]) = match base(cx) {
        "convolution" => (flag(cx, 6, "transposed", false)?, [5, 7, 8]),
        name if name.contains("transpose") => (true, [7, 5, 6]),
        _ => (false, [5, 0, 6]),
    };
    let dilations = each_axis(cx, (dilation, "dilation"), axes, &[1])?;
    let pads = match cx.argument(4, "padding").and_then(|operand| cx.text_of(operand)) {
        Some("same") => {
            let total = |(size, dilation): (&Dim, &i64)| (size.as_i64()? - 1).checked_mul(*dilation);
            let totals: Vec<i64> = weights[2..].iter().zip(&dilations).map(total).collect::<Option<_>>()?;
            totals.iter().map(|total| total / 2).chain(totals.iter().map(|total| total - total / 2)).collect()
        }
        _ if overload(cx) == "padding" => vec![0; 2 * axes],
        _ => each_axis(cx, (4, "padding"), axes, &[0])?.repeat(2),
    };
    let mut node = op(if is_transposed { "ConvTranspose" } else { "Conv" })
        .with("strides", each_axis(cx, (3, "stride"), axes, &[1])?)
        .with("dilations", dilations)
        .with("pads", pads)
        .with("group", int(cx, groups, "groups", 1)?);
    if is_transposed {
        node = node.with("output_padding", each_axis(cx, (extra, "output_padding"), axes, &[0])?);
    }
    let (weights, bias) = (cx.fact(1), bias.map(|bias| cx.fact(bias)));
    give(cx, |cx| {
        batched(cx, axes + 1, |cx, x| Some(cx.apply_node(node, None, &[Some(x), Some(weights), bias], 1)))?.pop()
    })
}

/// The stride is the kernel unless it is given, and with `ceil_mode` a last window must start inside the input.
fn pool(cx: &mut Cx) -> Inferred {
    cx.follow(Target::PyTorch);
    let (axes, is_max) = (spatial_axes(cx)?, base(cx).starts_with("max"));
    let kernel = each_axis(cx, (1, "kernel_size"), axes, &[])?;
    let pads = each_axis(cx, (3, "padding"), axes, &[0])?;
    if pads.iter().zip(&kernel).any(|(pad, size)| *pad > size / 2) {
        let what =
            format!("needs a padding of at most half its kernel {}, not {}", show_shape(&kernel), show_shape(&pads));
        return cx.fail(code::INVALID_OPERAND, at(cx, 3, "padding"), what);
    }
    let node = op(if is_max { "MaxPool" } else { "AveragePool" })
        .with("strides", each_axis(cx, (2, "stride"), axes, &kernel)?)
        .with("pads", pads.repeat(2))
        .with("ceil_mode", int(cx, 4 + usize::from(is_max), "ceil_mode", 0)?)
        .with("kernel_shape", kernel.clone());
    if !is_max {
        return average(cx, node, &kernel);
    }
    let (node, count) = (
        node.with("dilations", each_axis(cx, (4, "dilation"), axes, &[1])?),
        1 + usize::from(base(cx).ends_with("indices")),
    );
    let mut results = batched(cx, axes + 1, |cx, x| Some(cx.apply_node(node, None, &[Some(x)], count)))?;
    let [_, positions] = &mut results[..] else { return cx.set(0, results.pop()?) };
    // ONNX counts positions through the whole tensor, and PyTorch through each plane.
    if positions.constant().is_some() {
        let plane = Dim::product(cx.shape(0)?.iter().rev().take(axes)).as_i64()?.max(1);
        *positions = formula(cx, A.modulo(B), &[positions, &scalar(DType::Int64, plane as f64)])?;
    }
    cx.set(0, tuple(results))
}

fn average(cx: &mut Cx, node: Node, kernel: &[i64]) -> Inferred {
    let divisor = cx.argument(6, "divisor_override").map(|_| float(cx, 6, "divisor_override", 1.0));
    let is_whole = node.attribute("ceil_mode") == Some(&0.into());
    let node = node.with("count_include_pad", int(cx, 5, "count_include_pad", 1)?.max(divisor.is_some().into()));
    let mean = batched(cx, kernel.len() + 1, |cx, x| Some(cx.apply_node(node, None, &[Some(x)], 1)))?.pop()?;
    give(cx, |cx| match divisor {
        None => Some(mean),
        Some(Some(divisor)) if is_whole && mean.dtype()?.is_float() => {
            let window: f64 = kernel.iter().map(|&size| size as f64).product();
            formula(cx, A * (window / divisor), &[&mean])
        }
        _ => Some(uncomputed(cx, mean.dtype(), mean.shape()?.to_vec())),
    })
}

/// Window `i` of `n` over `size` elements runs from `floor(i * size / n)` to `ceil((i + 1) * size / n)`.
fn adaptive(cx: &mut Cx) -> Inferred {
    let (axes, is_max) = (spatial_axes(cx)?, base(cx).contains("max"));
    let own = cx.shape_of_rank_at_least(0, axes + 1)?;
    let (first, mut wanted) = (own.len() - axes, sizes(cx, 1, "output_size")?);
    if wanted.len() == 1 {
        wanted = vec![wanted[0].clone(); axes];
    } else if wanted.len() != axes {
        return cx.fail(
            code::INVALID_OPERAND,
            at(cx, 1, "output_size"),
            format!("needs {axes} sizes, but has {}", wanted.len()),
        );
    }
    let shape: Vec<Dim> = own[..first].iter().cloned().chain(wanted.iter().map(|size| cx.require_size(size))).collect();
    let values = pooled_adaptively(cx, if is_max { "ReduceMax" } else { "ReduceMean" }, cx.fact(0), first, &shape);
    let values = values.unwrap_or_else(|| Type::tensor(cx.dtype(0), shape.clone()).into());
    cx.set(0, if is_max { tuple(vec![values, Type::tensor(DType::Int64, shape).into()]) } else { values })
}

/// Each plane is zeros, but for the elements at the positions in the second operand.
fn unpool(cx: &mut Cx) -> Inferred {
    dims(cx);
    let axes = spatial_axes(cx)?;
    let own = cx.shape_of_rank_at_least(0, axes + 1)?;
    cx.require_shape(1, own, "needs one index for each element");
    require_indices(cx, 1)?;
    let ((leading, plane), wanted) = (own.split_at(own.len() - axes), sizes(cx, 2, "output_size")?);
    let zeros = filled(cx, cx.dtype(0)?, 0.0, vec![Dim::product(leading), Dim::product(&wanted)]);
    let [x, positions] = [0, 1].map(|it| reshaped(cx, cx.fact(it), vec![Dim::product(leading), Dim::product(plane)]));
    let placed = cx.apply("ScatterElements", &[&zeros, &positions, &x], &[("axis", 1.into())]);
    give(cx, |cx| Some(reshaped(cx, &placed, [leading, &wanted].concat())))
}

/// The arguments `kernel_size, dilation, padding, stride`, from position `first` on.
fn patches(cx: &mut Cx, first: usize) -> Option<[Vec<i64>; 4]> {
    let mut read = |at: usize, keyword| each_axis(cx, (first + at, keyword), 2, &[]);
    Some([read(0, "kernel_size")?, read(1, "dilation")?, read(2, "padding")?, read(3, "stride")?])
}

fn to_columns(cx: &mut Cx) -> Inferred {
    dims(cx);
    let [kernel, dilations, pads, strides] = patches(cx, 1)?;
    let columns = |cx: &mut Cx, x: &Fact| {
        // The windows are those of a convolution.
        let channels = x.shape()?.get(1)?.clone();
        let filter =
            Type::tensor(x.dtype(), vec![Dim::ONE, channels.clone(), kernel[0].into(), kernel[1].into()]).into();
        let node = op("Conv")
            .with("dilations", dilations.clone())
            .with("pads", pads.repeat(2))
            .with("strides", strides.clone());
        let grid = cx.apply_node(node, None, &[Some(x), Some(&filter)], 1).pop()?;
        let [batch, _, rows, columns] = grid.shape()? else { return None };
        let shape = vec![batch.clone(), channels * kernel[0] * kernel[1], rows * columns];
        if x.constant().is_none() || cx.has_failed() {
            return Some(vec![Type::tensor(x.dtype(), shape).into()]);
        }
        let mut taken = cx.apply("Pad", &[x, &ints(&[0, 0, pads[0], pads[1]].repeat(2))], &[]);
        for (at, count) in [(1, columns), (0, rows)] {
            let positions = window_positions(cx, [count.clone(), kernel[at].into()], [strides[at], dilations[at]])?;
            taken = gather(cx, &taken, 2 + at, &positions);
        }
        let taken = permute(cx, &taken, &[0, 1, 3, 5, 2, 4]);
        Some(vec![reshaped(cx, &taken, shape)])
    };
    give(cx, |cx| batched(cx, 3, columns)?.pop())
}

fn from_columns(cx: &mut Cx) -> Inferred {
    dims(cx);
    let (image, [kernel, dilations, pads, strides]) = (size_vector(cx, sizes(cx, 1, "output_size")?), patches(cx, 2)?);
    let node = op("Col2Im").with("dilations", dilations).with("pads", pads.repeat(2)).with("strides", strides);
    let kernel = ints(&kernel);
    give(cx, |cx| {
        batched(cx, 2, |cx, x| Some(cx.apply_node(node, None, &[Some(x), Some(&image), Some(&kernel)], 1)))?.pop()
    })
}
