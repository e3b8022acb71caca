//! What each elementwise op makes of symbolic elements. A bool is a size that is 0 or 1.

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::DType;

use super::number::Number;
use crate::Call;

/// The highest power that is multiplied out.
const MAX_EXPONENT: i64 = 4;

/// One element of a result of `dtype`, from the matching element of each operand that is given.
pub(super) fn apply(call: &Call, dtype: DType, operands: &[Option<&Number>]) -> Option<Number> {
    let first = (*operands.first()?)?;
    let operand = |index: usize| operands.get(index).copied().flatten();
    let zero = Number::from(Dim::ZERO);
    match call.op() {
        "Cast" if dtype == DType::Bool => Some(differ(&first.numerator, &Dim::ZERO).into()),
        "Cast" if dtype.is_integer() => Some(first.rounded(Dim::trunc_div)),
        "Cast" => Some(first.clone()),
        "Floor" => Some(first.rounded(Dim::floor_div)),
        "Ceil" => Some(first.rounded(Dim::ceil_div)),
        "Round" => round_half_to_even(first),
        "Neg" => Some(first.negated()),
        "Abs" => first.either(&first.negated(), Dim::max),
        "Relu" => first.either(&zero, Dim::max),
        "Sign" => Some(first.numerator.min(&Dim::ONE).max(&Dim::from(-1)).into()),
        "Reciprocal" => Number::from(Dim::ONE).over(first),
        "Sqrt" => Some(first.whole()?.exact_sqrt()?.into()),
        "Not" => Some(not(first.whole()?).into()),
        "Pow" => power(first, operand(1)?),
        "Div" if dtype.is_integer() => Some(first.whole()?.trunc_div(operand(1)?.whole()?).into()),
        "Mod" => remainder(first, operand(1)?, call.flag("fmod")),
        "Where" => choose(first.whole()?, operand(1)?, operand(2)?),
        // Before opset 11 the bounds are attributes.
        "Clip" if call.version() >= 11 => {
            let raised = operand(1).map_or(Some(first.clone()), |least| first.either(least, Dim::max))?;
            operand(2).map_or(Some(raised.clone()), |greatest| raised.either(greatest, Dim::min))
        }
        "Min" | "Max" | "Sum" => {
            operands[1..].iter().try_fold(first.clone(), |total, next| combine(call.op(), &total, (*next)?))
        }
        op => combine(op, first, operand(1)?),
    }
}

/// The binary ops that read no attribute.
pub(super) fn combine(op: &str, left: &Number, right: &Number) -> Option<Number> {
    match op {
        "Add" | "Sum" => left.plus(right),
        "Sub" => left.plus(&right.negated()),
        "Mul" => left.times(right),
        "Div" => left.over(right),
        "And" if [left, right].iter().any(|side| side.numerator == Dim::ZERO) => Some(Dim::ZERO.into()),
        "Or" if [left, right].iter().any(|side| side.numerator == Dim::ONE) => Some(Dim::ONE.into()),
        "Min" | "And" => left.either(right, Dim::min),
        "Max" | "Or" => left.either(right, Dim::max),
        _ => {
            let (left, right, _) = left.aligned(right)?;
            let truth = match op {
                "Equal" => not(&differ(&left, &right)),
                "Xor" => differ(&left, &right),
                "Less" => less(&left, &right),
                "Greater" => less(&right, &left),
                "LessOrEqual" => less(&left, &(right + 1)),
                "GreaterOrEqual" => less(&right, &(left + 1)),
                _ => return None,
            };
            Some(truth.into())
        }
    }
}

fn not(truth: &Dim) -> Dim {
    Dim::ONE - truth
}

fn less(left: &Dim, right: &Dim) -> Dim {
    match right.prove_le(left) {
        Some(at_least) => Dim::from(i64::from(!at_least)).with_origin(left.origin() | right.origin()),
        None => (right - left).max(&Dim::ZERO).min(&Dim::ONE),
    }
}

fn differ(left: &Dim, right: &Dim) -> Dim {
    match left.compare(right) {
        Comparison::CannotTell => less(left, right) + less(right, left),
        comparison => {
            Dim::from(i64::from(comparison == Comparison::Different)).with_origin(left.origin() | right.origin())
        }
    }
}

fn choose(condition: &Dim, if_true: &Number, if_false: &Number) -> Option<Number> {
    match condition.as_i64() {
        Some(0) => return Some(if_false.clone()),
        Some(_) => return Some(if_true.clone()),
        None if if_true == if_false => return Some(if_true.clone()),
        None => {}
    }
    if_true.either(if_false, |if_true, if_false| {
        // Where the two are equal it does not matter which is taken.
        let tests = |left: &Dim, right: &Dim| {
            let (strictly, or_equal) = (less(left, right), less(left, &(right + 1)));
            let (not_above, not_at_least) = (not(&less(right, left)), not(&less(right, &(left + 1))));
            !condition.is_unknown() && [strictly, or_equal, not_above, not_at_least].contains(condition)
        };
        if tests(if_true, if_false) {
            if_true.min(if_false)
        } else if tests(if_false, if_true) {
            if_true.max(if_false)
        } else {
            if_false + condition * (if_true - if_false)
        }
    })
}

fn round_half_to_even(number: &Number) -> Option<Number> {
    if number.whole().is_some() {
        return Some(number.clone());
    }
    // Round half up, then take 1 from a tie that landed on an odd number.
    let (doubled, span) = (&number.numerator * 2 + &number.denominator, &number.denominator * 2);
    let odd_tie = not(&differ(&doubled.floor_mod(&(&span * 2)), &span));
    Some((doubled.floor_div(&span) - odd_tie).into())
}

fn power(base: &Number, exponent: &Number) -> Option<Number> {
    match (exponent.numerator.as_i64()?, exponent.denominator.as_i64()?) {
        (1, 2) => Some(base.whole()?.exact_sqrt()?.into()),
        (count @ 0..=MAX_EXPONENT, 1) => (0..count).try_fold(Number::from(Dim::ONE), |product, _| product.times(base)),
        _ => None,
    }
}

/// With `fmod` the remainder has the sign of the dividend; without, that of the divisor.
fn remainder(dividend: &Number, divisor: &Number, fmod: bool) -> Option<Number> {
    dividend.either(divisor, |dividend, divisor| {
        if fmod && !(dividend.is_non_negative() && divisor.is_non_negative()) {
            dividend - dividend.trunc_div(divisor) * divisor
        } else {
            dividend.floor_mod(divisor)
        }
    })
}
