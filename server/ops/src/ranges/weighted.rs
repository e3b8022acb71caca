//! The ranges of products and convolutions. With constant weights, each output channel is bounded by its own.

use tensorlint_graph::{DType, Tensor, ValueRange};

use super::arithmetic::{Total, any_count, count_of, loosened, plus, times};
use crate::{Cx, Inferred};

/// How the elements of the weights are laid out.
#[derive(Clone, Copy)]
enum Channels {
    /// The first axis counts the output channels.
    First,
    /// The last axis does.
    Last,
}

/// For each output channel, the sum of its positive weights and that of its negative ones.
fn signed_sums(weights: &Tensor, channels: Channels) -> Vec<(f64, f64)> {
    let add = |sums: &mut (f64, f64), weight: f32| {
        sums.0 += f64::from(weight.max(0.0));
        sums.1 += f64::from(weight.min(0.0));
    };
    let (items, shape) = (weights.to_f32(), weights.shape());
    let count = match channels {
        Channels::First => shape[0],
        Channels::Last => shape[shape.len() - 1],
    };
    let mut sums = vec![(0.0, 0.0); count];
    match channels {
        Channels::First => {
            for (sums, row) in sums.iter_mut().zip(items.chunks(items.len() / count)) {
                row.iter().for_each(|&weight| add(sums, weight));
            }
        }
        Channels::Last => {
            for row in items.chunks(count) {
                sums.iter_mut().zip(row).for_each(|(sums, &weight)| add(sums, weight));
            }
        }
    }
    sums
}

/// Sums of elements in `x`, each times its weight, if those are constant and of a dtype that float32 holds.
fn by_channel(cx: &mut Cx, x: ValueRange, operand: usize, channels: Channels) -> Option<ValueRange> {
    let dtype = cx.dtype(operand).filter(|dtype| dtype.is_float() && *dtype != DType::Double)?;
    let weights =
        cx.weights(operand).filter(|it| it.rank() >= 2 && !it.is_empty() && it.first_non_finite().is_none())?;
    let sums = signed_sums(&weights, channels);
    let count = (weights.len() / sums.len()) as f64;
    let scaled = |sum: f64, bound: f64| if sum == 0.0 { 0.0 } else { sum * bound };
    let (top, bottom) = (x.greatest.max(0.0), x.least.min(0.0));
    let mut range = ValueRange::NOTHING;
    for (positive, negative) in sums {
        let least = scaled(positive, x.least) + scaled(negative, x.greatest);
        let greatest = scaled(positive, x.greatest) + scaled(negative, x.least);
        let rises = scaled(positive, top) + scaled(negative, bottom);
        let falls = -scaled(positive, bottom) - scaled(negative, top);
        range =
            range.join(Total { exact: ValueRange::between(least, greatest), rises, falls, count }.computed_in(dtype));
    }
    Some(range.or_nan(x.can_be_nan || x.can_be_infinite()))
}

/// Sums of `count` products of an element in `x` and one of the operand `weights`.
fn weighted(
    cx: &mut Cx,
    x: ValueRange,
    weights: usize,
    channels: Option<Channels>,
    count: ValueRange,
) -> Option<ValueRange> {
    let dtype = cx.output(0).dtype()?;
    if x.must_be_nan() && !count.can_be_zero {
        return Some(x);
    }
    // No weights could bound the result, so they are not read.
    if dtype.is_float() && x.least < -1e30 && x.greatest > 1e30 {
        return None;
    }
    if let Some(channels) = channels.filter(|_| x.has_numbers() && !x.is_never_finite())
        && let Some(range) = by_channel(cx, x, weights, channels)
    {
        return Some(range);
    }
    Some(Total::of(times(x, cx.range(weights)), count).computed_in(dtype))
}

pub(crate) fn matrix_product(cx: &mut Cx) -> Inferred {
    let count = cx.shape(0).and_then(<[_]>::last).map_or(any_count(), |inner| count_of([inner]));
    let (data, weights, channels) = match cx.fact(1).is_open() {
        true => (1, 0, Channels::First),
        false => (0, 1, Channels::Last),
    };
    let x = cx.range(data);
    let range = weighted(cx, x, weights, Some(channels).filter(|_| cx.rank(weights) == Some(2)), count)?;
    cx.set_range(0, range)
}

/// Runtimes may start their sums from the bias, so it shares in their rounding.
fn biased(sums: ValueRange, bias: ValueRange, dtype: DType) -> ValueRange {
    let range = plus(sums, bias);
    if !dtype.is_float() {
        return range;
    }
    let has_one_sign = sums.join(bias).least >= 0.0 || sums.join(bias).greatest <= 0.0;
    if has_one_sign { loosened(range, 1e-4, 0.0) } else { loosened(range, 1e-4, 1e-4 * bias.magnitude()) }
}

pub(crate) fn general_product(cx: &mut Cx) -> Inferred {
    let [alpha, beta] = ["alpha", "beta"].map(|name| ValueRange::exactly(cx.float(name).map_or(1.0, f64::from)));
    let is_turned = cx.flag("transB");
    let count =
        cx.shape(1).and_then(|shape| shape.get(usize::from(is_turned))).map_or(any_count(), |it| count_of([it]));
    let x = cx.range(0);
    let sums = weighted(cx, x, 1, Some(if is_turned { Channels::First } else { Channels::Last }), count)?;
    let bias = times(cx.range_or(2, 0.0), beta);
    cx.set_range(0, biased(times(sums, alpha), bias, cx.dtype(0)?))
}

pub(crate) fn convolution(cx: &mut Cx) -> Inferred {
    let mut x = cx.range(0);
    let is_transposed = cx.op() == "ConvTranspose";
    let is_padded = cx.ints("pads").is_some_and(|pads| pads.iter().any(|&pad| pad != 0))
        || cx.string("auto_pad").is_some_and(|mode| mode.starts_with("SAME"));
    if is_padded || is_transposed {
        x = x.join(ValueRange::exactly(0.0));
    }
    let count = cx.shape(1).and_then(|shape| shape.get(usize::from(!is_transposed)..)).map_or(any_count(), count_of);
    let sums = weighted(cx, x, 1, Some(Channels::First).filter(|_| !is_transposed), count)?;
    let bias = cx.range_or(2, 0.0);
    cx.set_range(0, biased(sums, bias, cx.dtype(0)?))
}

pub(crate) fn einsum(cx: &mut Cx) -> Inferred {
    let term = (0..cx.input_count()).map(|operand| cx.range(operand)).reduce(times)?;
    let shapes: Option<Vec<_>> = (0..cx.input_count()).map(|operand| cx.shape(operand)).collect();
    let most = shapes.map_or(any_count(), |shapes| count_of(shapes.into_iter().flatten())).greatest;
    cx.set_range(0, Total::of(term, ValueRange::between(0.0, most)).computed_in(cx.dtype(0)?))
}

/// A product of integers, each less its zero point.
pub(crate) fn integer_product(cx: &mut Cx) -> Inferred {
    let mut centred = |operand: usize| {
        let zero = times(cx.range_or(operand + 2, 0.0), ValueRange::exactly(-1.0));
        plus(cx.fact(operand).range().unwrap_or(ValueRange::ANYTHING), zero).join(ValueRange::exactly(0.0))
    };
    let term = times(centred(0), centred(1));
    let count = match cx.op() {
        "ConvInteger" => count_of(cx.shape(1)?.get(1..)?),
        _ => count_of(cx.shape(0)?.last()),
    };
    cx.set_range(0, Total::of(term, count).exact)
}
