//! The ranges of ops that move, pick or make elements.

use tensorlint_dims::Dim;
use tensorlint_graph::{Scalar, ValueRange, brief};

use super::arithmetic::{loosened, times};
use crate::{Cx, Inferred, Moved, Witness, code};

/// Every result holds elements of the `moved` operands.
pub(crate) fn moved(cx: &mut Cx, moved: Moved) -> Inferred {
    let operands: Vec<usize> = (0..cx.input_count()).filter(|&it| cx.has(it) && moved.includes(it)).collect();
    let range = operands.into_iter().map(|operand| cx.range(operand)).reduce(ValueRange::join)?;
    (0..cx.output_count()).try_for_each(|result| cx.pass_range(result, range))
}

/// The first result holds elements of the first operand.
pub(crate) fn rearranged(cx: &mut Cx) -> Inferred {
    let range = cx.range(0);
    cx.pass_range(0, range)
}

/// The first result holds elements of the first operand, and zeros.
pub(crate) fn with_zeros(cx: &mut Cx) -> Inferred {
    let range = cx.range(0).join(ValueRange::exactly(0.0));
    cx.pass_range(0, range)
}

pub(crate) fn padded(cx: &mut Cx) -> Inferred {
    let mut range = cx.range(0);
    if cx.string("mode").is_none_or(|mode| mode.is_empty() || mode == "constant") {
        let written = cx.float("value").map_or(0.0, f64::from);
        let fill = if cx.fact(2).count() == Some(0) { ValueRange::exactly(0.0) } else { cx.range_or(2, written) };
        range = range.join(fill.stored_as(cx.dtype(0)?)?);
    }
    cx.pass_range(0, range)
}

pub(crate) fn scattered(cx: &mut Cx) -> Inferred {
    if !matches!(cx.string("reduction"), None | Some("none" | "min" | "max")) {
        return None;
    }
    moved(cx, Moved::Only(&[0, 2]))
}

pub(crate) fn filled(cx: &mut Cx) -> Inferred {
    let range = match cx.literal("value") {
        Some(value) => ValueRange::of_tensor(value.tensor().ok()?),
        None => ValueRange::exactly(0.0),
    };
    cx.pass_range(0, range)
}

pub(crate) fn one_hot(cx: &mut Cx) -> Inferred {
    moved(cx, Moved::Only(&[2]))
}

pub(crate) fn zero_or_one(cx: &mut Cx) -> Inferred {
    cx.set_range(0, ValueRange::between(0.0, 1.0))
}

/// `Range` goes from its start towards its limit.
pub(crate) fn counted(cx: &mut Cx) -> Inferred {
    let (start, limit, step) = (cx.range(0), cx.range(1), cx.range_or(2, 1.0));
    let least = if step.least > 0.0 { start.least } else { start.least.min(limit.least) };
    let greatest = if step.greatest < 0.0 { start.greatest } else { start.greatest.max(limit.greatest) };
    let range = ValueRange::between(least, greatest);
    let is_float = cx.dtype(0)?.is_float();
    cx.set_range(0, if is_float { loosened(range, 1e-3, 0.0) } else { range })
}

pub(crate) fn uniform(cx: &mut Cx) -> Inferred {
    let [low, high] = ["low", "high"].map(|name| cx.float(name).map_or(0.0, f64::from));
    cx.set_range(0, ValueRange::spanning([low, high]))
}

/// Resizing blends neighbours. Only a cubic one overshoots them.
pub(crate) fn resized(cx: &mut Cx) -> Inferred {
    let mut range = cx.range(0).reaching(None);
    match cx.string("mode") {
        Some("cubic") => return None,
        Some("nearest") | None => {}
        Some(_) => {
            let can_be_nan = times(range, ValueRange::between(0.0, 1.0)).can_be_nan;
            range = loosened(range, 1e-5, 0.0).or_nan(can_be_nan);
        }
    }
    if cx.string("coordinate_transformation_mode") == Some("tf_crop_and_resize") {
        range = range.join(ValueRange::exactly(cx.float("extrapolation_value").map_or(0.0, f64::from)));
    }
    cx.set_range(0, range)
}

/// A position along an axis of this size. Each is meant to come up.
pub(super) fn position_in(size: &Dim) -> ValueRange {
    let last = size.bounds().hi.map_or(i64::MAX, |most| (most - 1).max(0)) as f64;
    ValueRange::between(0.0, last).reaching(size.as_i64().map(|_| (0.0, last)))
}

/// The size of the first operand along the axis that the attribute `axis` names.
pub(super) fn size_on_axis<'a>(cx: &Cx<'a>) -> Option<&'a Dim> {
    let shape = cx.shape(0)?;
    shape.get(cx.int("axis").unwrap_or(0).checked_rem_euclid(shape.len() as i64)? as usize)
}

pub(crate) fn best_position(cx: &mut Cx) -> Inferred {
    cx.set_range(0, position_in(size_on_axis(cx).unwrap_or(&Dim::UNKNOWN)))
}

pub(crate) fn best_few(cx: &mut Cx) -> Inferred {
    let values = cx.range(0).reaching(None);
    cx.pass_range(0, values);
    cx.set_range(1, position_in(size_on_axis(cx).unwrap_or(&Dim::UNKNOWN)))
}

pub(crate) fn positions(cx: &mut Cx) -> Inferred {
    cx.set_range(0, position_in(&Dim::UNKNOWN))
}

/// Notes it if the indices in operand 1 are sure to leave `axis` of the first operand.
pub(crate) fn check_indices(cx: &mut Cx, axis: usize, size: &Dim) -> Inferred {
    if !cx.settings().finds_ranges || !cx.fact(1).is_open() {
        return None;
    }
    let (indices, size) = (cx.range(1), size.as_i64()? as f64);
    // Where it reaches nothing for sure, the bounds that are nearest to fitting must do.
    let (low, high) = indices.reached.unwrap_or((indices.greatest, indices.least));
    let index = [(high, high >= size), (low, low < -size)].into_iter().find(|(_, is_outside)| *is_outside)?.0;
    let bounds = indices.bounds_in_words(cx.dtype(1)?)?;
    let wording = format!("{} is {bounds}, but axis {axis} of {} is {}", cx.name(1), cx.name(0), brief(size));
    cx.note(Witness::new(code::INDEX_OUT_OF_RANGE, 0, Scalar::Int(index as i128), wording));
    Some(())
}
