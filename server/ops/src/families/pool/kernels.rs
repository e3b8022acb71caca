//! The values of pools.

use tensorlint_graph::{DType, Data, Scalar, Tensor, parallel};

use super::{PadCounting, PoolParams, Pooling, onnx_pooling};
use crate::families::window::{Axis, Grid};
use crate::numeric::shifted::Shifted;
use crate::numeric::{fast, walk};
use crate::{Computed, Run, code};

pub(super) fn onnx_pool_kernel(run: &mut Run) -> Computed {
    pool_kernel(run, &PoolParams::of(run, onnx_pooling(run)))
}

/// The kernel that goes with [`super::pool`].
pub(crate) fn pool_kernel(run: &mut Run, params: &PoolParams) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let kernel: Vec<usize> = params.kernel.iter().map(|&size| size as usize).collect();
    let mut grid = params.sliding.grid(&x.shape()[2..], &kernel, &shape[2..]);
    for (index, axis) in grid.0.iter_mut().enumerate() {
        (axis.step.begin, axis.step.end) = params.sliding.pads(index, axis.input as i64, params.padded_span(index));
    }
    let count = run.allow(&shape)?;
    if let Some(pooled) = plain_maxima(run, params, &grid, x, count) {
        return Ok(vec![Tensor::from_f32(x.dtype(), &shape, pooled)]);
    }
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
                Pooling::Average(_) if divisor == 0.0 && run.semantics().empty_average_is_zero => 0.0,
                Pooling::Average(_) => elements.fold(0.0, |sum, x| sum + x) / divisor,
                Pooling::Lp(p) => lp_norm(elements, p),
            };
        }
        if sources.is_empty() {
            let value = Scalar::Float(x.dtype().round(pooled[window]), x.dtype());
            run.note(code::POOLING_WINDOW, window, value.clone(), || {
                format!("window {position:?} holds only padding and gives {value}")
            });
        }
    }
    let indices = run.wants(1).then(|| Tensor::from_i64(DType::Int64, &shape, indices));
    Ok([Tensor::from_f64(x.dtype(), &shape, pooled)].into_iter().chain(indices).collect())
}

/// The usual MaxPool, quickly: floats, no indices, and no window that holds only padding.
fn plain_maxima(run: &Run, params: &PoolParams, grid: &Grid, x: &Tensor, count: usize) -> Option<Vec<f32>> {
    let Data::F32(items) = x.data() else { return None };
    let reaches_input = |axis: &Axis| (0..axis.output).all(|it| !axis.taps_within(it, 0..axis.input as i64).is_empty());
    if params.pooling != Pooling::Max || run.wants(1) || count == 0 || !grid.0.iter().all(reaches_input) {
        return None;
    }
    let (shifted, plane, windows) = (Shifted::of(grid)?, grid.plane(), grid.windows());
    // A NaN counts only where there is nothing else, so it also serves as the padding.
    let greater = |best: f32, next: f32, _| if next > best || best.is_nan() { next } else { best };
    Some(parallel::filled(
        count,
        windows,
        #[inline(always)]
        |start, piece| {
            let mut scratch = shifted.scratch(f32::NAN);
            for (index, results) in (start / windows..).zip(piece.chunks_exact_mut(windows)) {
                shifted.combine(&items[index * plane..][..plane], results, &mut scratch, f32::NAN, greater);
            }
        },
    ))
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

pub(super) fn global_pool_kernel(run: &mut Run) -> Computed {
    let (x, shape, pooling) = (run.input(0)?, run.shape(0)?, onnx_pooling(run));
    let planes = run.allow(&shape)?;
    if let (Data::F32(items), Pooling::Average(_)) = (x.data(), pooling) {
        let means = walk::summarise_runs(
            items,
            planes,
            #[inline(always)]
            |plane| fast::sum(plane) / plane.len() as f64,
        );
        return Ok(vec![Tensor::from_f64(x.dtype(), &shape, means)]);
    }
    let values = x.to_f64();
    let size = values.len() / planes.max(1);
    let pooled = (0..planes).map(|plane| &values[plane * size..][..size]).map(|plane| match pooling {
        Pooling::Max => position_of_max(plane.iter().copied()).map_or(lowest(x.dtype()), |best| plane[best]),
        Pooling::Average(_) => plane.iter().sum::<f64>() / size as f64,
        Pooling::Lp(p) => lp_norm(plane.iter().copied(), p),
    });
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, pooled.collect())])
}

pub(super) fn max_unpool_kernel(run: &mut Run) -> Computed {
    let (x, indices, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let mut values = vec![0.0; run.allow(&shape)?];
    let count = values.len();
    for (&value, &index) in x.to_f64().iter().zip(indices.ints().unwrap_or_default().iter()) {
        let slot = usize::try_from(index).ok().and_then(|index| values.get_mut(index));
        let what = || format!("is given the index {index}, but its result has {count} elements");
        *slot.ok_or_else(|| run.fails(code::INDEX_OUT_OF_RANGE, 1, what()))? = value;
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, values)])
}
