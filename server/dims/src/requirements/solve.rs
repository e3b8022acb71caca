//! The sizes at which a condition on one symbol holds.
//!
//! Three methods cover what graphs produce: bisection where the two sides draw steadily apart, a table of remainders
//! where they are linear but for divisions by constants, and a split into cases at each min, max or broadcast.

use super::size_set::{SizeSet, common_period};
use crate::atom::{Atom, Function};
use crate::monotone::{LARGE, first_above, is_rising, value_at};
use crate::{Condition, Dim};

/// How many case splits one condition may cost.
const BUDGET: u32 = 96;

/// A set that holds every solution, or `None` if the condition is too hard. It holds no others, but for sizes at
/// which a broadcast inside the condition is itself impossible.
pub(super) fn solutions(condition: &Condition) -> Option<SizeSet> {
    let mut budget = BUDGET;
    let mut equal = |left: &Dim, right: &Dim| solve(&(left - right), Sign::Zero, &mut budget);
    match condition {
        Condition::Equal(left, right) => equal(left, right),
        Condition::AtMost(left, right) => solve(&(right - left), Sign::NotNegative, &mut budget),
        Condition::BroadcastsTo(left, right) => equal(left, right)?.union(&equal(left, &Dim::ONE)?),
        Condition::Broadcasts(left, right) => {
            equal(left, right)?.union(&equal(left, &Dim::ONE)?)?.union(&equal(right, &Dim::ONE)?)
        }
    }
}

/// What an expression must be.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Zero,
    NotNegative,
}

fn solve(dim: &Dim, sign: Sign, budget: &mut u32) -> Option<SizeSet> {
    if dim.is_unknown() {
        return None;
    }
    if is_rising(dim) {
        let first = first_above(dim, -1)?;
        return Some(SizeSet::between(first, if sign == Sign::Zero { first_above(dim, 0)? - 1 } else { LARGE }));
    }
    let opposite = -dim;
    if is_rising(&opposite) {
        let first = if sign == Sign::Zero { first_above(&opposite, -1)? } else { 0 };
        return Some(SizeSet::between(first, first_above(&opposite, 0)? - 1));
    }
    match innermost_choice(dim) {
        Some(choice) => by_cases(dim, sign, choice, budget),
        None => by_remainders(dim, sign),
    }
}

/// A min, max or broadcast that has no other inside it.
fn innermost_choice(dim: &Dim) -> Option<&Atom> {
    dim.atoms().find_map(|atom| {
        let call = atom.as_call()?;
        call.arguments.iter().find_map(innermost_choice).or(call.function.is_choice().then_some(atom))
    })
}

fn by_cases(dim: &Dim, sign: Sign, choice: &Atom, budget: &mut u32) -> Option<SizeSet> {
    *budget = budget.checked_sub(1)?;
    let call = choice.as_call()?;
    let mut found = SizeSet::between(0, -1);
    for picked in &call.arguments {
        let mut case = solve(&dim.rewrite(&|atom| (atom == choice).then(|| picked.clone())), sign, budget)?;
        for other in call.arguments.iter().filter(|other| *other != picked) {
            let wins = match call.function {
                Function::Min => solve(&(other - picked), Sign::NotNegative, budget)?,
                Function::Max => solve(&(picked - other), Sign::NotNegative, budget)?,
                _ => solve(&(other - picked), Sign::Zero, budget)?.union(&solve(&(other - 1), Sign::Zero, budget)?)?,
            };
            case = case.intersection(&wins)?;
        }
        found = found.union(&case)?;
    }
    Some(found)
}

/// A step in the symbol that always changes `dim` by the same amount.
fn period(dim: &Dim) -> Option<i64> {
    dim.terms().iter().try_fold(1, |common, term| match term.lone_atom()? {
        Atom::Symbol(_) => Some(common),
        call => {
            let (dividend, divisor) = call.as_constant_quotient()?;
            common_period(common, period(dividend)?.checked_mul(divisor)?)
        }
    })
}

fn by_remainders(dim: &Dim, sign: Sign) -> Option<SizeSet> {
    const NOTHING: (i64, i64) = (0, -1);
    let period = period(dim)?;
    let slope = value_at(dim, period)?.checked_sub(value_at(dim, 0)?)?;
    let class = |remainder: i64| {
        // After `steps` periods the value is `start + slope * steps`.
        let start = value_at(dim, remainder)?;
        let size = |steps: i64| steps.saturating_mul(period).saturating_add(remainder);
        Some(match (sign, slope.signum()) {
            (_, 0) if start == 0 || (start > 0 && sign == Sign::NotNegative) => (0, LARGE),
            (_, 0) => NOTHING,
            (Sign::Zero, _) if start.checked_rem(slope)? != 0 => NOTHING,
            (Sign::Zero, _) => {
                let only = size((start / slope).checked_neg()?);
                (only, only)
            }
            (Sign::NotNegative, 1) => (size(start.div_euclid(slope).checked_neg()?), LARGE),
            (Sign::NotNegative, _) => (0, size(start.div_euclid(slope.checked_neg()?))),
        })
    };
    Some(SizeSet::from_classes(&(0..period).map(class).collect::<Option<Vec<_>>>()?))
}
