//! Integer arithmetic on pairs of elements: exact first, then wrapped, with a witness of whatever is lost.

use tensorlint_graph::{DType, Data, Scalar, Tensor};

use crate::numeric::{times, walk};
use crate::{Refusal, Run, code};

/// The op `op` of two integer or bool tensors that broadcast to `shape`, in the dtype of the first.
pub(super) fn combine(run: &mut Run, op: &str, a: &Tensor, b: &Tensor, shape: &[usize]) -> Result<Tensor, Refusal> {
    let dtype = a.dtype();
    let dtype_name = run.dtype_name(dtype);
    let undefined = || Refusal::unsupported(format!("it is not defined on {dtype_name}"));
    let (sign, function) = exact_function(run, op).ok_or_else(undefined)?;
    let (x, y) = a.ints().zip(b.ints()).ok_or_else(undefined)?;
    let left = walk::expand(&x, a.shape(), shape);
    let right = walk::expand(&y, b.shape(), shape);
    let (divides, is_quotient) = (matches!(op, "Div" | "Mod"), op == "Div");
    // Bits that are shifted out are meant to go, and a sum of bools is their disjunction.
    let may_wrap = op == "BitShift" || dtype == DType::Bool;
    let least = dtype.integer_range().map_or(0, |range| *range.start());
    let mut results = Vec::with_capacity(left.len());
    for (at, (&x, &y)) in left.iter().zip(right.iter()).enumerate() {
        let (x, y) = (dtype.widen(x), b.dtype().widen(y));
        if divides && y == 0 {
            return Err(run.fails(code::DIVISION_BY_ZERO, 1, format!("divides integers by zero: {x} {sign} 0")));
        }
        let exact = function(x, y);
        let stored = dtype.wrap(exact);
        let result = dtype.widen(stored);
        if divides && y == -1 && x == least {
            run.note(code::DIVISION_OVERFLOW, at, Scalar::Int(result), || {
                format!("{x} {sign} -1 overflows {dtype_name}")
            });
        } else if result != exact && !may_wrap {
            run.note(code::INTEGER_OVERFLOW, at, Scalar::Int(result), || match exact.unsigned_abs() < 1 << 100 {
                true => format!("{x} {sign} {y} is {result}, not {exact}"),
                false => format!("{x} {sign} {y} wraps to {result}"),
            });
        } else if is_quotient && exact * y != x {
            run.note(code::TRUNCATING_DIVISION, at, Scalar::Int(result), || {
                format!("{x} / {y} is {result}, not {}", quotient(x, y))
            });
        }
        results.push(stored);
    }
    Ok(Tensor::new(dtype, shape, Data::I64(results)))
}

/// The true quotient, in few digits but not so few that it looks whole.
fn quotient(x: i128, y: i128) -> Scalar {
    let exact = x as f64 / y as f64;
    let short = (exact * 1e3).round() / 1e3;
    Scalar::Float(if short.fract() == 0.0 { exact } else { short }, DType::Double)
}

type Exact = fn(i128, i128) -> i128;

/// An op's sign in a witness, and its definition. No divisor is 0.
fn exact_function(run: &Run, op: &str) -> Option<(&'static str, Exact)> {
    Some(match op {
        "Add" => ("+", |x, y| x + y),
        "Sub" => ("-", |x, y| x - y),
        "Mul" => ("*", times),
        "Div" => ("/", |x, y| x / y),
        "Mod" if run.flag("fmod") => ("%", |x, y| x % y),
        "Mod" => ("%", |x, y| (x % y + y) % y),
        "Pow" => ("**", power),
        "Max" => ("max", i128::max),
        "Min" => ("min", i128::min),
        "PRelu" => ("*", |x, slope| if x < 0 { times(x, slope) } else { x }),
        "And" | "BitwiseAnd" => ("&", |x, y| x & y),
        "Or" | "BitwiseOr" => ("|", |x, y| x | y),
        "Xor" | "BitwiseXor" => ("^", |x, y| x ^ y),
        // A shift by a negative count or by the whole width leaves only copies of the sign.
        "BitShift" if run.string("direction") == Some("LEFT") => ("<<", |x, y| x << if y < 0 { 64 } else { y.min(64) }),
        "BitShift" => (">>", |x, y| x >> if y < 0 { 64 } else { y.min(64) }),
        _ => return None,
    })
}

/// A power by squaring. A negative exponent gives the truncated reciprocal.
fn power(mut base: i128, exponent: i128) -> i128 {
    if exponent < 0 && base.abs() != 1 {
        return 0;
    }
    let (mut result, mut left) = (1, exponent.unsigned_abs());
    while left > 0 {
        if left & 1 == 1 {
            result = times(result, base);
        }
        (base, left) = (times(base, base), left >> 1);
    }
    result
}
