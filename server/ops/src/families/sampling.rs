//! Reading an image between its pixels: GridSample, AffineGrid and DeformConv.

use std::ops::Range;

use crate::numeric::convolve::Convolution;
use tensorlint_dims::Dim;
use tensorlint_graph::Tensor;

use super::conv::{biased, convolution, with_convolution};
use super::resample::cubic_weight;
use crate::Trait::*;
use crate::{At, Computed, Cx, Inferred, Op, Run, code, opsets};

pub(super) const OPS: &[Op] = &[
    Op::new("GridSample", grid_sample).converts(opsets::layers::grid_sample).kernel(grid_sample_kernel),
    Op::new("GridSample", grid_sample).kernel(grid_sample_kernel).domain("com.microsoft"),
    Op::new("AffineGrid", affine_grid).kernel(affine_grid_kernel),
    Op::new("DeformConv", deform_conv).with(&[MultipliesMatrices]).kernel(deform_conv_kernel),
];

/// The most spatial axes to interpolate over, since each multiplies the work.
const MOST_AXES: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Filter {
    Nearest,
    Linear,
    Cubic,
}

/// What lies outside the image.
#[derive(Clone, Copy, PartialEq)]
enum Outside {
    Zeros,
    Border,
    /// The image mirrored at the centers of its edge pixels, or else at their outer sides.
    Mirror {
        at_centers: bool,
    },
}

impl Outside {
    fn pixel(self, at: i64, size: i64) -> Option<usize> {
        let at = match self {
            Outside::Zeros => at,
            Outside::Border => at.min(size - 1).max(0),
            Outside::Mirror { at_centers } => {
                let period = if at_centers { 2 * size - 2 } else { 2 * size };
                let at = at.rem_euclid(period.max(1));
                if at < size { at } else { period - at - i64::from(!at_centers) }
            }
        };
        (0..size).contains(&at).then_some(at as usize)
    }
}

/// The pixels of a plane of `sizes` that make up the sample at `point`, with their weights.
fn taps(sizes: &[usize], point: impl Iterator<Item = f64>, filter: Filter, outside: Outside) -> Vec<(usize, f64)> {
    let mut taps = vec![(0, 1.0)];
    for (&size, center) in sizes.iter().zip(point) {
        let center = if center.is_nan() { -1e15 } else { center.clamp(-1e15, 1e15) };
        let (first, count) = match filter {
            Filter::Nearest => (center.round_ties_even() as i64, 1),
            Filter::Linear => (center.floor() as i64, 2),
            Filter::Cubic => (center.floor() as i64 - 1, 4),
        };
        let along = (first..first + count).filter_map(|at| {
            let weight = match filter {
                Filter::Nearest => 1.0,
                Filter::Linear => 1.0 - (at as f64 - center).abs(),
                Filter::Cubic => cubic_weight(at as f64 - center, -0.75),
            };
            Some((outside.pixel(at, size as i64)?, weight))
        });
        taps = taps
            .iter()
            .flat_map(|&(outer, w)| along.clone().map(move |(at, own)| (outer * size + at, w * own)))
            .collect();
    }
    taps
}

/// The weighted sum of some pixels of `plane`.
fn sample(plane: &[f64], taps: &[(usize, f64)]) -> f64 {
    taps.iter().fold(0.0, |sum, &(at, weight)| sum + plane[at] * weight)
}

/// `[N, C, spatial..], [N, points.., axes] -> [N, C, points..]`
fn grid_sample(cx: &mut Cx) -> Inferred {
    let known = (0..2).find(|&operand| cx.rank(operand).is_some())?;
    let rank = cx.shape_of_rank_at_least(known, 3)?.len();
    let (input, grid) = (cx.shape_of_rank(0, rank)?, cx.shape_of_rank(1, rank)?);
    let batch = cx.require_equal(&input[0], &grid[0], "needs a grid for each sample");
    cx.require_equal(&grid[rank - 1], &(rank - 2).into(), "needs a coordinate for each spatial axis");
    cx.set_shape(0, [&[batch, input[1].clone()], &grid[1..rank - 1]].concat())
}

fn grid_sample_kernel(run: &mut Run) -> Computed {
    let (x, grid, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let (sizes, aligned) = (&x.shape()[2..], run.flag("align_corners"));
    if sizes.len() > MOST_AXES || x.strings().is_some() || x.dtype().is_complex() {
        return Err(crate::Refusal::unsupported(format!("it samples only real numbers, on up to {MOST_AXES} axes")));
    }
    let filter = match run.string("mode") {
        Some("nearest") => Filter::Nearest,
        Some("cubic" | "bicubic") => Filter::Cubic,
        _ => Filter::Linear,
    };
    let outside = match run.string("padding_mode") {
        Some("border") => Outside::Border,
        Some("reflection") => Outside::Mirror { at_centers: aligned },
        _ => Outside::Zeros,
    };
    let mut result = vec![0.0; run.allow(&shape)?];
    if !result.is_empty() && !x.is_empty() {
        let (values, channels) = (x.to_f64(), shape[1]);
        let (plane, points): (usize, usize) = (sizes.iter().product(), shape[2..].iter().product());
        // Rounding as the grid's dtype does decides the nearest pixel at a tie.
        let round = |x| if grid.dtype().bits() == 64 { x } else { f64::from(x as f32) };
        for (at, point) in grid.to_f64().chunks(sizes.len()).enumerate() {
            let pixels = point.iter().rev().zip(sizes).map(|(x, &size)| match round(x + 1.0) {
                shifted if aligned => round(shifted / 2.0 * (size as f64 - 1.0)),
                shifted => round(round(shifted * size as f64) - 1.0) / 2.0,
            });
            let taps = taps(sizes, pixels, filter, outside);
            for channel in (at / points * channels..).take(channels) {
                result[channel * points + at % points] = sample(&values[channel * plane..], &taps);
            }
        }
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, result)])
}

/// `[N, axes, axes + 1]` and the sizes `N, C, spatial..` give `[N, spatial.., axes]`.
fn affine_grid(cx: &mut Cx) -> Inferred {
    let (theta, count) = (cx.shape_of_rank(0, 3)?, cx.shape_of_rank(1, 1)?);
    let axes = (&count[0] - 2).as_i64().or(theta[1].as_i64())?;
    if !matches!(axes, 2 | 3) {
        return cx.fail(code::SHAPE_MISMATCH, At::Input(1), format!("works on 2 or 3 spatial axes, not {axes}"));
    }
    let sizes = cx.sizes(1).unwrap_or_else(|| vec![Dim::UNKNOWN; axes as usize + 2]);
    let batch = cx.require_equal(&theta[0], &sizes[0], "needs a matrix for each sample");
    cx.require_shape(0, &[theta[0].clone(), axes.into(), (axes + 1).into()], "needs an affine matrix for its axes");
    cx.set_shape(0, [&[batch], &sizes[2..], &[axes.into()]].concat())
}

fn affine_grid_kernel(run: &mut Run) -> Computed {
    let (theta, shape, aligned) = (run.input(0)?, run.shape(0)?, run.flag("align_corners"));
    let (count, axes, matrices) = (run.allow(&shape)?, shape.len() - 2, theta.to_f64());
    let element = |at: usize| {
        let (mut rest, mut point) = (at / axes, [1.0; 4]);
        for (coordinate, &size) in point.iter_mut().zip(shape[1..=axes].iter().rev()) {
            let (index, length) = ((rest % size) as f64, size as f64);
            *coordinate =
                if aligned { 2.0 * index / (length - 1.0).max(1.0) } else { (2.0 * index + 1.0) / length } - 1.0;
            rest /= size;
        }
        let row = &matrices[(rest * axes + at % axes) * (axes + 1)..][..=axes];
        row.iter().zip(point).map(|(a, b)| a * b).sum()
    };
    Ok(vec![Tensor::from_f64(theta.dtype(), &shape, (0..count).map(element).collect())])
}

fn deform_conv(cx: &mut Cx) -> Inferred {
    let weights = convolution(cx, 1, Some(3))?;
    let groups = cx.int("offset_group").unwrap_or(1);
    if groups < 1 {
        return cx.bad_attribute("offset_group", format!("needs at least one offset group, not {groups}"));
    }
    let mut shape = cx.output(0).shape()?.to_vec();
    shape[1] = Dim::product(&weights[2..]) * groups;
    cx.require_shape(4, &shape, "needs a mask value for each element of each window");
    shape[1] = &shape[1] * (shape.len() as i64 - 2);
    cx.require_shape(2, &shape, "needs an offset along each axis for each element of each window");
    cx.require_multiple(cx.shape(0)?.get(1)?, &groups.into(), "needs equally many channels in each offset group");
    Some(())
}

fn deform_conv_kernel(run: &mut Run) -> Computed {
    let (x, w) = (run.input(0)?, run.input(1)?);
    let (sizes, groups) = (&x.shape()[2..], run.int("offset_group").unwrap_or(1) as usize);
    if sizes.len() > MOST_AXES {
        return Err(crate::Refusal::unsupported(format!("it samples on up to {MOST_AXES} axes")));
    }
    let (values, offsets, mask) = (x.to_f64(), run.input(2)?.to_f64(), run.optional(4).map(Tensor::to_f64));
    let unfold = |convolution: &Convolution<'_, f64>, part: usize, windows: Range<usize>, columns: &mut Vec<f64>| {
        let (grid, batch, first) =
            (convolution.grid, part / convolution.groups, part % convolution.groups * convolution.channels);
        let (tap_count, count, mut position) = (grid.taps(), grid.windows(), vec![0; sizes.len()]);
        let channels = first..first + convolution.channels;
        columns.clear();
        for (channel, tap) in channels.flat_map(|channel| (0..tap_count).map(move |tap| (channel, tap))) {
            let row = (batch * groups + channel / (x.shape()[1] / groups)) * tap_count + tap;
            let plane = &values[(batch * x.shape()[1] + channel) * grid.plane()..];
            for window in windows.clone() {
                grid.locate(window, &mut position);
                let mut inner = tap_count;
                let point = grid.0.iter().enumerate().map(|(at, axis)| {
                    inner /= axis.kernel;
                    let offset = offsets[(row * sizes.len() + at) * count + window];
                    axis.source(position[at], tap / inner % axis.kernel) as f64 + offset
                });
                let value = sample(plane, &taps(sizes, point, Filter::Linear, Outside::Zeros));
                columns.push(value * mask.as_ref().map_or(1.0, |mask| mask[row * count + window]));
            }
        }
        None
    };
    let result = with_convolution(run, (&w.to_f64(), w), &[], |convolution| {
        convolution.filter(|part, windows, columns| unfold(convolution, part, windows, columns))
    })?;
    biased(run, result, 3)
}
