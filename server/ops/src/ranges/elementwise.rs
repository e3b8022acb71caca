//! The ranges of ops that work element by element.

use std::f64::consts::{FRAC_PI_2, TAU};

use tensorlint_graph::{DType, Scalar, Value, ValueRange, brief};

use super::arithmetic::{combined, landmarks, loosened, mapped, narrowed, plus, reached_through};
use crate::families::unary::real_function;
use crate::{Cx, Inferred, Witness, code};

/// How far runtimes' approximations of functions such as Tanh are off: as a share of the result, and besides.
const RELATIVE_ERROR: f64 = 1e-5;
const ABSOLUTE_ERROR: f64 = 1e-6;
/// Operands of this size are ordinary, and take a Sigmoid or a Tanh close to its bounds.
const SATURATING: f64 = 6.0;

fn truth() -> ValueRange {
    ValueRange::between(0.0, 1.0).reaching(Some((0.0, 1.0)))
}

/// A function of one element that runtimes compute exactly.
pub(crate) fn exact(cx: &mut Cx) -> Inferred {
    let (x, function) = (cx.range(0), real_function(cx)?);
    cx.set_range(0, mapped(x, &function).or_nan(x.can_be_nan).reaching(reached_through(x, &function)))
}

/// The range of the op's function, which only rises or only falls between `turns` and the usual landmarks.
fn approximated(cx: &mut Cx, turns: &[f64]) -> Option<ValueRange> {
    let (x, function) = (cx.range(0), real_function(cx)?);
    let over = |range: ValueRange| {
        let within = turns.iter().copied().filter(|&turn| range.contains(turn));
        ValueRange::spanning(landmarks(range).into_iter().chain(within).map(&function))
    };
    let mut range = loosened(over(x), RELATIVE_ERROR, ABSOLUTE_ERROR).or_nan(x.can_be_nan);
    if turns.is_empty() {
        range = narrowed(range, over(ValueRange::ANYTHING));
    }
    Some(range.reaching(reached_through(x, &function)))
}

pub(crate) fn smooth(cx: &mut Cx) -> Inferred {
    let range = approximated(cx, &[])?;
    cx.set_range(0, range)
}

/// A function that is infinite at some finite operand. Only extreme inputs get there, so it reaches nothing for sure.
pub(crate) fn with_a_pole(cx: &mut Cx) -> Inferred {
    let range = approximated(cx, &[])?;
    cx.set_range(0, range.reaching(None))
}

/// An activation that dips below 0 on its way up.
pub(crate) fn dipping(cx: &mut Cx) -> Inferred {
    let lowest_at = match cx.op() {
        "Gelu" => -0.752,
        "Mish" => -1.1924,
        "HardSwish" => -1.5,
        _ => -1.278_465 / f64::from(cx.float("alpha").unwrap_or(1.0)),
    };
    let range = approximated(cx, &[lowest_at])?;
    cx.set_range(0, loosened(range, 0.0, 10.0 * ABSOLUTE_ERROR))
}

/// A function that levels off at both ends, and is there to do so.
pub(crate) fn saturating(cx: &mut Cx) -> Inferred {
    let (x, function) = (cx.range(0), real_function(cx)?);
    let range = approximated(cx, &[])?;
    let ends = ValueRange::spanning([-SATURATING, SATURATING].into_iter().filter(|&end| x.contains(end)).map(function));
    cx.set_range(0, range.reaching(range.reached.or(ends.has_numbers().then_some((ends.least, ends.greatest)))))
}

pub(crate) fn wave(cx: &mut Cx) -> Inferred {
    let x = cx.range(0);
    let unit = ValueRange::between(-1.0, 1.0);
    if !x.has_numbers() {
        return cx.set_range(0, x);
    } else if x.greatest - x.least >= TAU || x.magnitude() > 100.0 {
        return cx.set_range(0, unit.or_nan(x.can_be_nan || x.can_be_infinite()).reaching(Some((-0.999, 0.999))));
    }
    let first = (x.least / FRAC_PI_2).ceil();
    let turns: Vec<f64> = (0..5).map(|quarter| (first + f64::from(quarter)) * FRAC_PI_2).collect();
    let range = approximated(cx, &turns)?;
    cx.set_range(0, narrowed(range, unit).reaching(None))
}

/// An op that gives its first operand, perhaps moved towards 0 by its `bias`, or else 0.
pub(crate) fn thresholded(cx: &mut Cx) -> Inferred {
    let bias = f64::from(cx.float("bias").unwrap_or(0.0));
    let range = plus(cx.range(0), ValueRange::spanning([bias, -bias]));
    cx.set_range(0, range.join(ValueRange::exactly(0.0)))
}

pub(crate) fn logical(cx: &mut Cx) -> Inferred {
    cx.set_range(0, truth())
}

pub(crate) fn comparison(cx: &mut Cx) -> Inferred {
    let (a, b) = (cx.range(0), cx.range(1));
    let is_exact = |range: ValueRange| range.has_numbers() && !range.can_be_nan;
    let holds = match cx.op() {
        _ if !is_exact(a) || !is_exact(b) => None,
        op if a.greatest < b.least => Some(op.starts_with("Less")),
        op if a.least > b.greatest => Some(op.starts_with("Greater")),
        _ => None,
    };
    cx.set_range(0, holds.map_or(truth(), |holds| ValueRange::exactly(holds.into())))
}

/// `function` of the first two operands. What one of them reaches counts if the other is a single number.
fn of_pair(cx: &mut Cx, function: impl Fn(f64, f64) -> f64) -> ValueRange {
    let a = cx.range(0);
    if std::ptr::eq(cx.fact(0), cx.fact(1)) {
        return mapped(a, |x| function(x, x)).reaching(reached_through(a, |x| function(x, x)));
    }
    let b = cx.range(1);
    let reached = match (a.single(), b.single()) {
        (_, Some(right)) => reached_through(a, |left| function(left, right)),
        (Some(left), _) => reached_through(b, |right| function(left, right)),
        _ => None,
    };
    combined(a, b, function).reaching(reached)
}

pub(crate) fn arithmetic(cx: &mut Cx) -> Inferred {
    let range = match cx.op() {
        "Add" => of_pair(cx, |a, b| a + b),
        "Sub" => of_pair(cx, |a, b| a - b),
        "PRelu" => of_pair(cx, |x, slope| if x < 0.0 { x * slope } else { x }),
        _ => of_pair(cx, |a, b| a * b),
    };
    cx.set_range(0, range)
}

pub(crate) fn quotient(cx: &mut Cx) -> Inferred {
    let is_by_a_number = cx.range(1).single().is_some_and(|divisor| divisor != 0.0);
    let range = if cx.dtype(0)?.is_float() {
        // Runtimes may multiply by the reciprocal.
        loosened(of_pair(cx, |a, b| a / b), f32::EPSILON.into(), 0.0)
    } else {
        of_pair(cx, |a, b| a / b.abs().max(1.0).copysign(b))
    };
    cx.set_range(0, range.reaching(range.reached.filter(|_| is_by_a_number)))
}

pub(crate) fn remainder(cx: &mut Cx) -> Inferred {
    let (a, b, is_float) = (cx.range(0), cx.range(1), cx.dtype(0)?.is_float());
    let most = if is_float { b.magnitude() } else { (b.magnitude() - 1.0).max(0.0) };
    let signed_like = if cx.flag("fmod") { a } else { b };
    let least = if signed_like.least < 0.0 { -most } else { 0.0 };
    let mut range = ValueRange::between(least, if signed_like.greatest > 0.0 { most } else { 0.0 });
    if a.least >= 0.0 && b.least >= 0.0 {
        range.greatest = range.greatest.min(a.magnitude());
    }
    let wraps = !is_float && b.single().is_some_and(|divisor| divisor > 0.0 && a.greatest > divisor);
    let is_undefined = a.can_be_nan || b.can_be_nan || a.can_be_infinite() || b.can_be_infinite() || b.can_be_zero;
    cx.set_range(0, range.or_nan(is_float && is_undefined).reaching(wraps.then_some((0.0, most))))
}

pub(crate) fn power(cx: &mut Cx) -> Inferred {
    let (base, exponent, is_float) = (cx.range(0), cx.range(1), cx.dtype(0)?.is_float());
    // The sign of a negative base's power flips from one exponent to the next.
    if (base.least < 0.0 && exponent.single().is_none()) || (!is_float && exponent.least < 0.0) {
        return None;
    }
    let mut range = of_pair(cx, f64::powf);
    if exponent.single().is_some_and(|exponent| exponent < 0.0) {
        range.reached = None;
    }
    cx.set_range(0, if is_float { loosened(range, RELATIVE_ERROR, 0.0) } else { range })
}

pub(crate) fn total(cx: &mut Cx) -> Inferred {
    let dtype = cx.dtype(0)?;
    let mut range = cx.range(0);
    for operand in 1..cx.input_count() {
        range = loosened(plus(range, cx.range(operand)), 1e-3, 0.0).stored_as(dtype)?;
    }
    let count = if cx.op() == "Mean" { cx.input_count() as f64 } else { 1.0 };
    cx.set_range(0, loosened(mapped(range, |sum| sum / count), 1e-3, 0.0))
}

/// Whether a bound says something of the data, and is not merely where `dtype` ends.
fn is_meant(bound: f64, dtype: DType) -> bool {
    match dtype.largest() {
        Some(largest) => bound.abs() <= largest.sqrt().min(1e9),
        None => bound.abs() < 1e9,
    }
}

/// The lesser or the greater of `x` and `bound`. Runtimes differ on NaN, which may give way to the other operand.
fn limited(x: ValueRange, bound: ValueRange, choose: fn(f64, f64) -> f64, dtype: DType) -> ValueRange {
    if x.single().is_some() && bound.single().is_none() {
        return limited(bound, x, choose, dtype);
    }
    let range = combined(x, bound, choose).or_nan(x.can_be_nan || bound.can_be_nan);
    let Some(bound) = bound.single() else { return range };
    let mut reached = Vec::from_iter(x.reached.map(|(low, high)| [choose(low, bound), choose(high, bound)])).concat();
    if x.least < bound && bound < x.greatest && is_meant(bound, dtype) {
        reached.push(bound);
    }
    let reached = ValueRange::spanning(reached);
    range.reaching(reached.has_numbers().then_some((reached.least, reached.greatest)))
}

pub(crate) fn extreme(cx: &mut Cx) -> Inferred {
    let (choose, dtype) = (if cx.op() == "Max" { f64::max } else { f64::min }, cx.dtype(0)?);
    let mut range = cx.range(0);
    for operand in 1..cx.input_count() {
        range = limited(range, cx.range(operand), choose, dtype);
    }
    cx.set_range(0, range)
}

pub(crate) fn clip(cx: &mut Cx) -> Inferred {
    let (mut range, dtype) = (cx.range(0), cx.dtype(0)?);
    if range.must_be_nan() {
        return cx.set_range(0, range);
    }
    let mut bound = |name, operand, default| match cx.float(name) {
        Some(written) => ValueRange::exactly(written.into()),
        None => cx.range_or(operand, default),
    };
    let (least, greatest) = (bound("min", 1, f64::NEG_INFINITY), bound("max", 2, f64::INFINITY));
    let can_be_nan = std::mem::take(&mut range.can_be_nan);
    range = limited(limited(range, least, f64::max, dtype), greatest, f64::min, dtype);
    // Frameworks differ on which bound wins if they cross.
    if least.greatest > greatest.least && cx.target().is_some() {
        range = range.join(least);
    }
    cx.set_range(0, range.or_nan(can_be_nan))
}

pub(crate) fn choice(cx: &mut Cx) -> Inferred {
    let range = match cx.range(0).single() {
        Some(0.0) => cx.range(2),
        Some(_) => cx.range(1),
        // What a branch reaches may be the very case that the condition leaves out.
        None => cx.range(1).join(cx.range(2)),
    };
    cx.pass_range(0, range)
}

pub(crate) fn cast(cx: &mut Cx) -> Inferred {
    let (x, to) = (cx.range(0), cx.output(0).dtype()?);
    cx.fact(0).range()?;
    if to == DType::Bool {
        return cx.set_range(0, truth());
    }
    let reached = match &cx.fact(0).value {
        Value::Span { least, greatest } if least != greatest => greatest.as_i64().map(|greatest| greatest as f64),
        _ => x.reached.map(|(_, high)| high),
    };
    if let Some((reached, last)) = reached.zip(to.last_exact_integer())
        && reached > last
        && cx.dtype(0)?.is_integer()
    {
        let wording = format!("they go up to {}, and {} becomes {last}", brief(reached), last + 1.0);
        cx.note(Witness::new(code::MERGED_POSITIONS, 0, Scalar::Float(last, to), wording));
    }
    cx.set_range(0, x)
}
