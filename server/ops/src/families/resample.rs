//! Interpolating a tensor to new lengths, one axis at a time.

use std::borrow::Cow;

use tensorlint_graph::{Data, Tensor, parallel};

use crate::numeric::gemm::Element;
use crate::{Refusal, Run};

/// How near to halfway between two elements a position counts as a tie, as in ONNX Runtime.
const TIE: f64 = 1e-6;
const TAPS_AT_ONCE: usize = 4096;

/// How a position between elements becomes the nearest element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nearest {
    HalfDown,
    HalfUp,
    Floor,
    Ceil,
    /// Down when growing and up when shrinking, as before opset 11.
    Legacy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Interpolation {
    Nearest(Nearest),
    Linear,
    /// With the coefficient `a` of Keys's kernel.
    Cubic(f64),
}

/// How a position in the result maps to one in the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Coordinates {
    HalfPixel,
    HalfPixelSymmetric,
    PyTorchHalfPixel,
    HalfPixelForNearest,
    AlignCorners,
    Asymmetric,
    /// Corners aligned to each axis's region, with this value outside the input.
    Crop(f64),
}

/// A resize in no framework's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ResizeParams {
    pub interpolation: Interpolation,
    pub coordinates: Coordinates,
    /// Whether the filter widens when shrinking.
    pub antialias: bool,
    /// Whether samples outside the input get no weight, rather than the edge's value.
    pub exclude_outside: bool,
}

/// What becomes of one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ResizeAxis {
    pub axis: usize,
    pub length: usize,
    pub scale: f64,
    /// The start and end of the part to take, as fractions of the axis.
    pub region: [f64; 2],
}

impl ResizeAxis {
    /// Where element `at` of the result lies in an input of `size`, with each step rounded by `round`.
    fn source(&self, coordinates: Coordinates, size: usize, at: usize, round: fn(f64) -> f64) -> f64 {
        let (at, last, steps, scale) = (at as f64, size as f64 - 1.0, self.length as f64 - 1.0, round(self.scale));
        let [start, end] = self.region;
        round(match coordinates {
            Coordinates::PyTorchHalfPixel | Coordinates::AlignCorners if self.length == 1 => 0.0,
            Coordinates::Crop(_) if self.length == 1 => 0.5 * round(start + end) * last,
            Coordinates::HalfPixel | Coordinates::PyTorchHalfPixel => round((at + 0.5) / scale) - 0.5,
            Coordinates::HalfPixelSymmetric => {
                let covered = round(self.length as f64 / round(scale * size as f64));
                round(round(size as f64 / 2.0 * round(1.0 - covered)) + round((at + 0.5) / scale)) - 0.5
            }
            Coordinates::HalfPixelForNearest => (at + 0.5) / scale,
            Coordinates::AlignCorners => at * last / steps,
            Coordinates::Asymmetric => at / scale,
            Coordinates::Crop(_) => round(start * last) + round(round(round(at * round(end - start)) * last) / steps),
        })
    }
}

/// Keys's cubic kernel at `distance`.
pub(crate) fn cubic_weight(distance: f64, a: f64) -> f64 {
    match distance.abs() {
        x @ ..=1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x @ ..2.0 => ((x - 5.0) * x + 8.0) * x * a - 4.0 * a,
        _ => 0.0,
    }
}

/// The input elements that make up one element of the result, with their weights. None if it lies outside a crop.
fn taps(params: &ResizeParams, axis: &ResizeAxis, size: usize, at: usize) -> Vec<(usize, f64)> {
    let last = size as f64 - 1.0;
    // Runtimes work in float32, which decides the element at a tie and what lies just outside a crop.
    let single = axis.source(params.coordinates, size, at, |x| f64::from(x as f32));
    if matches!(params.coordinates, Coordinates::Crop(_)) && !(0.0..=last).contains(&single) {
        return Vec::new();
    }
    let (radius, cubic) = match params.interpolation {
        Interpolation::Linear => (1.0, None),
        Interpolation::Cubic(a) => (2.0, Some(a)),
        Interpolation::Nearest(nearest) => {
            let chosen = match nearest {
                Nearest::HalfDown => (single - 0.5 - TIE).ceil(),
                Nearest::HalfUp => (single + 0.5 + TIE).floor(),
                Nearest::Legacy if axis.scale < 1.0 => single.ceil(),
                Nearest::Floor | Nearest::Legacy => single.floor(),
                Nearest::Ceil => single.ceil(),
            };
            return vec![(chosen.clamp(0.0, last) as usize, 1.0)];
        }
    };
    let center = axis.source(params.coordinates, size, at, |x| x);
    let narrowing = if params.antialias { axis.scale.clamp(0.5 / size as f64, 1.0) } else { 1.0 };
    let reached = (center - radius / narrowing).ceil() as i64..=(center + radius / narrowing).floor() as i64;
    let inside = |source: &i64| !params.exclude_outside || (0..size as i64).contains(source);
    let weighted = reached.filter(inside).map(|source| {
        let distance = (source as f64 - center) * narrowing;
        let weight = cubic.map_or(1.0 - distance.abs(), |a| cubic_weight(distance, a));
        (source.clamp(0, size as i64 - 1) as usize, weight)
    });
    let mut taps: Vec<_> = weighted.filter(|tap| tap.1 != 0.0).collect();
    let total: f64 = taps.iter().map(|tap| tap.1).sum();
    taps.iter_mut().for_each(|tap| tap.1 /= total);
    taps
}

/// `values`, of `shape`, resized along each of `axes` in turn. `shape` becomes that of the result.
fn interpolate<T: Element>(
    run: &Run,
    mut values: Cow<'_, [T]>,
    shape: &mut [usize],
    axes: &[&ResizeAxis],
    params: &ResizeParams,
    convert: fn(f64) -> T,
) -> Result<Vec<T>, Refusal> {
    let fill = convert(if let Coordinates::Crop(fill) = params.coordinates { fill } else { 0.0 });
    for axis in axes {
        let size = std::mem::replace(&mut shape[axis.axis], axis.length);
        let inner: usize = shape[axis.axis + 1..].iter().product();
        let count = Tensor::count(shape).filter(|&count| count <= values.len()).map_or_else(|| run.allow(shape), Ok)?;
        let mut resized = parallel::blank(count);
        // The taps of a long axis would take many times the room of the result, so they are made a stretch at a time.
        for first in (0..axis.length).step_by(TAPS_AT_ONCE) {
            let stretch = first..axis.length.min(first + TAPS_AT_ONCE);
            let of_one =
                |at| taps(params, axis, size, at).into_iter().map(|(source, weight)| (source * inner, convert(weight)));
            let all_taps: Vec<Vec<(usize, T)>> = stretch.map(|at| of_one(at).collect()).collect();
            parallel::change_pieces(
                &mut resized,
                axis.length * inner,
                #[inline(always)]
                |start, piece| {
                    for (block, to) in
                        (start / (axis.length * inner)..).zip(piece.chunks_exact_mut(axis.length * inner))
                    {
                        let from = &values[block * size * inner..][..size * inner];
                        for (row, taps) in to[first * inner..].chunks_exact_mut(inner).zip(&all_taps) {
                            weigh_rows(from, taps, fill, row);
                        }
                    }
                },
            );
        }
        values = resized.into();
    }
    Ok(values.into_owned())
}

/// Makes `row` the weighted sum of the rows of `from` that start at the `taps`, or `fill` if there are none.
#[inline(always)]
fn weigh_rows<T: Element>(from: &[T], taps: &[(usize, T)], fill: T, row: &mut [T]) {
    let Some((&(start, weight), others)) = taps.split_first() else { return row.fill(fill) };
    if let [only] = row {
        *only = others.iter().fold(weight * from[start], |sum, &(start, weight)| sum + weight * from[start]);
        return;
    }
    for (sum, &value) in row.iter_mut().zip(&from[start..]) {
        *sum = weight * value;
    }
    for &(start, weight) in others {
        for (sum, &value) in row.iter_mut().zip(&from[start..]) {
            *sum = *sum + weight * value;
        }
    }
}

/// `x` resized along `axes`. It must not be empty unless the result is.
pub(crate) fn resample(run: &Run, x: &Tensor, axes: &[ResizeAxis], params: &ResizeParams) -> Result<Tensor, Refusal> {
    let mut shape = x.shape().to_vec();
    if axes.iter().any(|axis| axis.length == 0) || x.is_empty() {
        axes.iter().for_each(|axis| shape[axis.axis] = axis.length);
        return Ok(Tensor::new(x.dtype(), &shape, Data::zeros(x.dtype(), 0)));
    }
    // Picking positions rather than values serves every dtype exactly.
    let picks = !matches!(params.coordinates, Coordinates::Crop(_))
        && matches!(params.interpolation, Interpolation::Nearest(_));
    let mut changed: Vec<_> = axes
        .iter()
        .filter(|axis| (axis.length, axis.scale, axis.region) != (shape[axis.axis], 1.0, [0.0, 1.0]))
        .collect();
    // Shrinking first keeps every step no larger than the input or the result. Of equals, the last axis is the slowest
    // to work along, so it goes while the tensor is small.
    changed.sort_by(|a, b| a.scale.total_cmp(&b.scale).then(b.axis.cmp(&a.axis)));
    if let Data::F32(items) = x.data() {
        let values = interpolate(run, Cow::Borrowed(items), &mut shape, &changed, params, |number| number as f32)?;
        return Ok(Tensor::from_f32(x.dtype(), &shape, values));
    }
    let values = if picks { (0..x.len()).map(|at| at as f64).collect() } else { x.to_f64() };
    let mut values = interpolate(run, values, &mut shape, &changed, params, |number| number)?;
    if picks {
        return Ok(x.pick(&shape, &values.iter().map(|&at| at as usize).collect::<Vec<_>>()));
    }
    if let Some(range) = x.dtype().integer_range() {
        // The nudge keeps a whole number that the weights left a hair short from being truncated to the one below.
        let whole = |value: f64| if params.antialias { value.round() } else { value * (1.0 + 1e-12) };
        values.iter_mut().for_each(|value| *value = whole(*value).clamp(*range.start() as f64, *range.end() as f64));
    }
    Ok(Tensor::from_f64(x.dtype(), &shape, values))
}
