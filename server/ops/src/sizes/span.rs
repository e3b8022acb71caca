//! The least and the greatest element of an integer tensor that is too large, or too symbolic, to list.
//!
//! They follow positions from a `Range` to the `Gather` that looks them up, which gives limits such as `seq <= 512`.

use tensorlint_dims::Dim;
use tensorlint_graph::Value;

use super::number::fits_integer;
use crate::{Cx, Inferred};

/// The least and the greatest element of an integer operand. Both occur, unless it is empty.
pub(crate) fn span(cx: &Cx, operand: usize) -> Option<(Dim, Dim)> {
    if let Value::Span { least, greatest } = &cx.fact(operand).value {
        return Some((least.clone(), greatest.clone()));
    }
    let (least, greatest) = match cx.constant(operand) {
        Some(tensor) => {
            let elements = (0..tensor.len()).map_while(|at| tensor.int(at)).enumerate();
            let marked = |(at, value): (usize, i128)| {
                Some(Dim::from(i64::try_from(value).ok()?).with_origin(cx.origin_of(operand, at)))
            };
            (marked(elements.clone().min_by_key(|entry| entry.1)?)?, marked(elements.max_by_key(|entry| entry.1)?)?)
        }
        None if cx.fact(operand).is_open() => return None,
        None => {
            let sizes = cx.sizes(operand)?;
            let fold =
                |choose: fn(&Dim, &Dim) -> Dim| sizes.iter().cloned().reduce(|left, right| choose(&left, &right));
            (fold(Dim::min)?, fold(Dim::max)?)
        }
    };
    (!least.is_unknown() && !greatest.is_unknown()).then_some((least, greatest))
}

/// The flow of an op whose result holds every element of its first operand, and no other.
pub(crate) fn same_span(cx: &mut Cx) -> Inferred {
    let (least, greatest) = span(cx, 0)?;
    set_span(cx, least, greatest)
}

fn set_span(cx: &mut Cx, least: Dim, greatest: Dim) -> Inferred {
    let dtype = cx.output(0).dtype()?;
    if ![&least, &greatest].iter().all(|end| !end.is_unknown() && fits_integer(end, dtype)) {
        return None;
    }
    cx.set_value(0, Value::Span { least, greatest })
}

/// The span of an elementwise result: a cast keeps it, and arithmetic with a single number moves it.
pub(super) fn flow(cx: &mut Cx) -> Inferred {
    cx.output(0).dtype().filter(|dtype| dtype.is_integer())?;
    let op = cx.op();
    if op == "Cast" {
        return same_span(cx);
    }
    if !matches!(op, "Add" | "Sub" | "Mul") {
        return None;
    }
    let (left, right) = (span(cx, 0)?, span(cx, 1)?);
    // Otherwise the extremes of the two need not meet.
    let (varying, single) =
        if right.0 == right.1 { (&left, &right.0) } else { (&right, Some(&left.0).filter(|_| left.0 == left.1)?) };
    let (least, greatest) = match op {
        "Add" => (&left.0 + &right.0, &left.1 + &right.1),
        "Sub" => (&left.0 - &right.1, &left.1 - &right.0),
        _ if single.is_non_negative() => (&varying.0 * single, &varying.1 * single),
        _ if single.bounds().at_most(0) => (&varying.1 * single, &varying.0 * single),
        _ => return None,
    };
    set_span(cx, least, greatest)
}
