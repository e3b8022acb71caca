//! The ranges of ops that combine the elements along axes or in windows.

use tensorlint_graph::ValueRange;

use super::arithmetic::{Total, any_count, count_of, loosened, mapped, mean};
use super::movement::size_on_axis;
use crate::{Cx, Given, Inferred};

/// How many elements a reduction combines.
fn reduced_count(cx: &Cx) -> Option<ValueRange> {
    let shape = cx.shape(0)?;
    let axes = match cx.list("axes", 1) {
        Given::Unknown => return None,
        Given::Known(axes) if !axes.is_empty() => axes,
        _ if cx.flag("noop_with_empty_axes") => Vec::new(),
        _ => return Some(count_of(shape)),
    };
    let is_reduced = |axis: &usize| axes.iter().any(|written| written.rem_euclid(shape.len() as i64) == *axis as i64);
    Some(count_of((0..shape.len()).filter(is_reduced).map(|axis| &shape[axis])))
}

pub(crate) fn reduction(cx: &mut Cx) -> Inferred {
    let (x, dtype) = (cx.range(0).reaching(None), cx.dtype(0)?);
    let count = reduced_count(cx).unwrap_or(any_count());
    let sum = |term: fn(f64) -> f64| Total::of(mapped(x, term), count).computed_in(dtype);
    let range = match cx.op() {
        "ReduceSum" => sum(|x| x),
        "ReduceL1" => sum(f64::abs),
        "ReduceSumSquare" => sum(|x| x * x),
        "ReduceL2" if dtype.is_float() => mapped(sum(|x| x * x), f64::sqrt),
        "ReduceLogSum" if dtype.is_float() => loosened(mapped(sum(|x| x), f64::ln), 1e-5, 1e-6),
        "ReduceMean" => mean(x, count, dtype),
        "ReduceMax" if count.can_be_zero => x.join(ValueRange::exactly(ValueRange::whole(dtype)?.least)),
        "ReduceMin" if count.can_be_zero => x.join(ValueRange::exactly(ValueRange::whole(dtype)?.greatest)),
        "ReduceMax" | "ReduceMin" => x,
        "ReduceProd" if x.least >= 0.0 && x.greatest <= 1.0 => ValueRange::between(0.0, 1.0).or_nan(x.can_be_nan),
        "ReduceLogSumExp" if dtype.is_float() && !count.can_be_zero && !x.can_be_infinite() => {
            loosened(ValueRange::between(x.least, x.greatest + count.greatest.ln()), 1e-5, 1e-5).or_nan(x.can_be_nan)
        }
        _ => return None,
    };
    cx.set_range(0, range)
}

pub(crate) fn running_total(cx: &mut Cx) -> Inferred {
    let length = || {
        let (shape, axis) = (cx.shape(0)?, *cx.known_ints(1)?.first()?);
        Some(count_of(shape.get(axis.checked_rem_euclid(shape.len() as i64)? as usize)).greatest)
    };
    let count =
        ValueRange::between(f64::from(!cx.flag("exclusive")), length().unwrap_or(any_count().greatest).max(1.0));
    let range = Total::of(cx.range(0), count).computed_in(cx.dtype(0)?);
    cx.set_range(0, range)
}

pub(crate) fn softmax(cx: &mut Cx) -> Inferred {
    let x = cx.range(0);
    if x.is_never_finite() {
        return cx.set_range(0, ValueRange::exactly(f64::NAN));
    }
    let has_a_choice = x.greatest - x.least > 12.0 && size_on_axis(cx).is_some_and(|size| size.as_i64() != Some(1));
    let range = match cx.op() {
        "LogSoftmax" => ValueRange::between(f64::NEG_INFINITY, 0.0),
        _ => ValueRange::between(0.0, 1.0).reaching(has_a_choice.then_some((0.0025, 0.9975))),
    };
    cx.set_range(0, range.or_nan(x.can_be_nan || x.can_be_infinite()))
}

/// Whether some window of a pool may lie wholly in the padding.
fn may_hold_only_padding(cx: &Cx) -> bool {
    let kernel = cx.ints("kernel_shape").unwrap_or_default();
    let mut pads = cx.ints("pads").unwrap_or_default().iter().zip(kernel.iter().cycle());
    let is_dilated = cx.ints("dilations").is_some_and(|dilations| dilations.iter().any(|&dilation| dilation != 1));
    is_dilated || cx.flag("ceil_mode") || pads.any(|(pad, size)| pad >= size)
}

pub(crate) fn max_pool(cx: &mut Cx) -> Inferred {
    let mut range = cx.range(0).reaching(None);
    if may_hold_only_padding(cx) || range.can_be_nan || range.can_be_infinite() {
        // The search for the greatest starts from the least finite number, and may end there.
        range = range.join(ValueRange::exactly(ValueRange::finite(cx.dtype(0)?)?.least));
    }
    if may_hold_only_padding(cx) {
        range = range.join(ValueRange::exactly(ValueRange::whole(cx.dtype(0)?)?.least));
    }
    cx.pass_range(0, range)
}

pub(crate) fn average_pool(cx: &mut Cx) -> Inferred {
    let mut x = cx.range(0);
    let count = match cx.ints("kernel_shape") {
        Some(kernel) => ValueRange::exactly(kernel.iter().map(|&size| size as f64).product()),
        None => cx.shape(0).and_then(|shape| shape.get(2..)).map_or(any_count(), count_of),
    };
    if cx.flag("count_include_pad") || may_hold_only_padding(cx) {
        x = x.join(ValueRange::exactly(0.0));
    }
    cx.set_range(0, mean(x, count, cx.dtype(0)?).or_nan(may_hold_only_padding(cx)))
}

pub(crate) fn norm_pool(cx: &mut Cx) -> Inferred {
    let can_be_nan = cx.range(0).can_be_nan;
    cx.set_range(0, ValueRange::between(0.0, f64::INFINITY).or_nan(can_be_nan))
}
