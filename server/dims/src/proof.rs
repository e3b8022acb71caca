//! Bounds of expressions, and the comparisons that follow from them.
//!
//! Interval arithmetic alone cannot see that `H - 2*(H//2)` is 0 or 1. So the outermost call is replaced by
//! expressions that enclose it, again and again within a budget, which lets related terms cancel.

use crate::atom::{Atom, Call, Function};
use crate::polynomial::{Term, content, isolate};
use crate::{Bounds, Dim};

/// How many calls one search for a bound may replace.
const BUDGET: u32 = 48;

/// The answer to "are these two sizes equal?".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// Equal for every value of the symbols.
    Equal,
    /// Different for every value of the symbols.
    Different,
    /// Neither could be proved.
    CannotTell,
}

impl Dim {
    /// Limits that hold for every value of the symbols. They need not be the tightest.
    pub fn bounds(&self) -> Bounds {
        let Some(polynomial) = self.as_polynomial() else { return self.as_i64().map_or(Bounds::ANY, Bounds::exactly) };
        let bounds = *polynomial.bounds.get_or_init(|| {
            let plain = interval(self);
            // A lone call got its bounds from its arguments' when it was made.
            if polynomial.terms.len() == 1 || self.atoms().all(|atom| atom.as_call().is_none()) {
                return plain;
            }
            let hi = lower_bound(&-self, &mut { BUDGET }).and_then(i64::checked_neg);
            Bounds { lo: lower_bound(self, &mut { BUDGET }), hi: hi.or(plain.hi) }
        });
        if self.is_noted_as_size() { Bounds { lo: Some(0), ..bounds } } else { bounds }
    }

    /// Whether the two are provably equal or provably different. An unknown is neither, even beside itself.
    #[inline]
    pub fn compare(&self, other: &Dim) -> Comparison {
        match (self.as_i64(), other.as_i64()) {
            (Some(left), Some(right)) if left == right => Comparison::Equal,
            (Some(_), Some(_)) => Comparison::Different,
            _ if self.is_unknown() || other.is_unknown() => Comparison::CannotTell,
            _ if self == other => Comparison::Equal,
            (None, Some(value)) => compare_with_constant(self, value),
            (Some(value), None) => compare_with_constant(other, value),
            (None, None) => compare_with_constant(&(self - other).simplified(), 0),
        }
    }

    /// `Some(true)` if `self <= other` always, `Some(false)` if never.
    pub fn prove_le(&self, other: &Dim) -> Option<bool> {
        let (bounds, limit) = match (self.as_i64(), other.as_i64()) {
            (Some(left), Some(right)) => return Some(left <= right),
            (None, Some(limit)) => (self.bounds(), limit),
            (Some(limit), None) => {
                let bounds = other.bounds();
                return if bounds.at_least(limit) { Some(true) } else { (bounds.hi? < limit).then_some(false) };
            }
            (None, None) => {
                let gap = other - self;
                if [self, other].into_iter().any(|size| size.is_noted_as_size() && gap.is_non_negative_given(size)) {
                    return Some(true);
                }
                let bounds = gap.bounds();
                return if bounds.at_least(0) { Some(true) } else { (bounds.hi? < 0).then_some(false) };
            }
        };
        if bounds.at_most(limit) { Some(true) } else { (bounds.lo? > limit).then_some(false) }
    }

    /// Whether the value is provably 0 or more.
    pub fn is_non_negative(&self) -> bool {
        self.bounds().at_least(0)
    }

    /// Whether the value is provably 0 or more wherever `size` is.
    pub fn is_non_negative_given(&self, size: &Dim) -> bool {
        // Take away the multiple of `size` that cancels a term the two share.
        let cancels = |term: &Term| {
            let own = self.terms().iter().find(|own| own.factors == term.factors && own.coefficient > 0);
            own.filter(|_| term.coefficient > 0).is_some_and(|own| {
                (self * term.coefficient - size * own.coefficient).bounds().at_least(1 - term.coefficient)
            })
        };
        self.is_non_negative() || size.terms().iter().any(cancels)
    }
}

fn compare_with_constant(dim: &Dim, value: i64) -> Comparison {
    let Some((terms, constant)) = dim.parts() else { return Comparison::CannotTell };
    let bounds = dim.bounds();
    let step = i128::from(content(terms));
    if bounds.single() == Some(value) {
        Comparison::Equal
    } else if !bounds.contains(value) || (step > 1 && (i128::from(value) - i128::from(constant)) % step != 0) {
        Comparison::Different
    } else {
        Comparison::CannotTell
    }
}

/// Bounds that treat every factor as independent of the others.
fn interval(dim: &Dim) -> Bounds {
    let Some((terms, constant)) = dim.parts() else { return Bounds::ANY };
    terms.iter().fold(Bounds::exactly(constant), |bounds, term| bounds.plus(term.bounds()))
}

fn lower_bound(dim: &Dim, budget: &mut u32) -> Option<i64> {
    let plain = interval(dim).lo;
    let Some(atom @ Atom::Call(call)) = dim.atoms().max() else { return plain };
    if *budget == 0 || dim.terms().len() == 1 {
        return plain;
    }
    *budget -= 1;
    let (multiplier, rest) = isolate(dim, atom);
    let sign = interval(&multiplier);
    let rising = if sign.at_least(0) { Some(true) } else { sign.at_most(0).then_some(false) };
    let mut best = plain.max(through_call(call, &multiplier, &rest, rising, budget));
    let end = rising.and_then(|rising| if rising { atom.bounds().lo } else { atom.bounds().hi });
    if let Some(end) = end {
        best = best.max(lower_bound(&(multiplier * end + rest), budget));
    }
    best
}

/// A lower bound of `multiplier * call + rest`. `rising` says whether it grows with the call, if that is known.
fn through_call(call: &Call, multiplier: &Dim, rest: &Dim, rising: Option<bool>, budget: &mut u32) -> Option<i64> {
    let mut with = |value: &Dim| lower_bound(&(multiplier * value + rest), budget);
    match (call.function, call.arguments.as_slice(), rising) {
        (Function::Quotient, [dividend, divisor], Some(rising)) => {
            let Some(divisor) = divisor.as_i64() else {
                let shrinks = !rising && dividend.is_non_negative() && divisor.is_non_negative();
                return if shrinks { with(dividend) } else { None };
            };
            let scaled = if rising { dividend - (divisor - 1) } else { dividend.clone() };
            let bound = lower_bound(&(multiplier * scaled + rest * divisor), budget)?;
            bound.checked_neg()?.div_euclid(divisor).checked_neg()
        }
        (Function::Remainder, [_, divisor], Some(false)) if divisor.is_non_negative() => with(&(divisor - 1)),
        (Function::Quotient | Function::Remainder, ..) => None,
        (Function::Max, arguments, Some(true)) | (Function::Min, arguments, Some(false)) => {
            arguments.iter().filter_map(with).max()
        }
        (Function::Broadcast, arguments, Some(true)) if arguments.iter().all(|size| size.bounds().at_least(1)) => {
            arguments.iter().filter_map(with).max()
        }
        // The call equals one of its arguments.
        (_, arguments, _) => arguments.iter().try_fold(i64::MAX, |least, argument| Some(least.min(with(argument)?))),
    }
}
