//! Division and remainder. A symbolic divisor is taken not to be 0, since execution would stop there.

use crate::atom::{Atom, Function};
use crate::extremes::as_extreme;
use crate::polynomial::{self, Term, content, from_atom, from_term, gcd, normalize};
use crate::{Bounds, Dim};

/// The most steps of long division tried; an exact quotient with more terms would be oversized.
const MAX_DIVISION_STEPS: usize = 64;

impl Dim {
    /// Python's `self // divisor`.
    pub fn floor_div(&self, divisor: &Dim) -> Dim {
        let quotient = match (self.as_i64(), divisor.as_i64()) {
            (Some(dividend), Some(divisor)) => floor_div(dividend, divisor).map(Dim::from),
            _ if self.is_unknown() || divisor.is_unknown() => None,
            (_, Some(divisor)) => by_constant(self, divisor),
            (_, None) => by_expression(self, divisor),
        };
        self.joined_size(divisor, quotient)
    }

    /// The quotient, rounded up.
    pub fn ceil_div(&self, divisor: &Dim) -> Dim {
        if divisor.as_i64().is_none() && divisor.bounds().at_least(0) {
            return self.exact_div(divisor).unwrap_or_else(|| (self + divisor - 1).floor_div(divisor));
        }
        let quotient = -(-self).floor_div(divisor);
        self.joined_size(divisor, Some(quotient))
    }

    /// The quotient, rounded towards zero as ONNX's integer `Div` does.
    pub fn trunc_div(&self, divisor: &Dim) -> Dim {
        if let (Some(left), Some(right)) = (self.as_i64(), divisor.as_i64()) {
            return self.joined(divisor, left.checked_div(right).map(Dim::from));
        }
        if self.is_non_negative() && divisor.is_non_negative() {
            return self.floor_div(divisor);
        }
        let quotient = self.exact_div(divisor).or_else(|| {
            if divisor.bounds().at_least(0) {
                Some(truncated(self, divisor))
            } else {
                divisor.bounds().at_most(0).then(|| -truncated(self, &-divisor))
            }
        });
        self.joined(divisor, quotient)
    }

    /// Python's `self % divisor`, which has the sign of the divisor.
    pub fn floor_mod(&self, divisor: &Dim) -> Dim {
        let quotient = self.floor_div(divisor);
        if divisor.as_i64().is_some() || quotient.as_i64().is_some() || quotient.is_unknown() {
            return self - quotient * divisor;
        }
        if self.exact_div(divisor).is_some() {
            return self.joined(divisor, Some(Dim::ZERO));
        }
        let range = divisor.bounds();
        let bounds = if range.at_least(0) {
            Bounds { lo: Some(0), hi: range.hi.map(|hi| (hi - 1).max(0)) }
        } else {
            Bounds::ANY
        };
        let remainder = Atom::call(Function::Remainder, vec![self.clone(), divisor.clone()], bounds);
        self.joined(divisor, Some(from_atom(remainder)))
    }

    /// The polynomial that gives `self` when multiplied by `divisor`, if there is one.
    pub fn exact_div(&self, divisor: &Dim) -> Option<Dim> {
        let quotient = match (self.as_i64(), divisor.as_i64()) {
            (None, Some(1)) if !self.is_unknown() => self.clone(),
            (Some(left), Some(right)) => (left.checked_rem(right)? == 0).then(|| Dim::from(left / right))?,
            _ => long_division(self, divisor)?,
        };
        Some(self.joined(divisor, Some(quotient)))
    }

    /// The square root, if the dim is a product of squares of sizes.
    pub fn exact_sqrt(&self) -> Option<Dim> {
        if let Some(value) = self.as_i64() {
            return value
                .checked_isqrt()
                .filter(|root| root * root == value)
                .map(|root| self.joined(self, Some(root.into())));
        }
        let ([term], 0) = self.parts()? else { return None };
        let factors = term.factors.iter().step_by(2).cloned().collect();
        let root = from_term(Term { factors, coefficient: term.coefficient.checked_isqrt()? });
        (&root * &root == *self && root.is_non_negative()).then(|| root.with_origin(self.origin()))
    }

    /// Divides both dims by the positive constant and the symbolic factors that all their terms share.
    ///
    /// The results are equal exactly when the operands are, provided that no shared factor is 0.
    pub fn cancel_common_factors(&self, other: &Dim) -> (Dim, Dim) {
        let cancelled =
            common_factor(self, other).and_then(|common| Some((self.exact_div(&common)?, other.exact_div(&common)?)));
        cancelled.unwrap_or_else(|| (self.clone(), other.clone()))
    }
}

pub(crate) fn floor_div(dividend: i64, divisor: i64) -> Option<i64> {
    let quotient = dividend.checked_div(divisor)?;
    Some(quotient - i64::from(dividend % divisor != 0 && (dividend < 0) != (divisor < 0)))
}

/// Division towards zero by a divisor that is not negative.
fn truncated(dividend: &Dim, divisor: &Dim) -> Dim {
    if divisor.as_i64().is_some() {
        return dividend.floor_div(divisor).max(&dividend.ceil_div(divisor).min(&Dim::ZERO));
    }
    dividend.max(&Dim::ZERO).floor_div(divisor) - (-dividend).max(&Dim::ZERO).floor_div(divisor)
}

fn long_division(dividend: &Dim, divisor: &Dim) -> Option<Dim> {
    let divisor_terms = divisor.all_terms()?;
    let leading = divisor_terms.first()?;
    if divisor_terms.len() == 1 {
        let terms: Option<Vec<Term>> = dividend.all_terms()?.iter().map(|term| term.divided_by(leading)).collect();
        return Some(normalize(terms?, 0));
    }
    let (mut remainder, mut quotient) = (dividend.clone(), Vec::new());
    for _ in 0..MAX_DIVISION_STEPS {
        let Some(term) = remainder.all_terms()?.into_iter().next() else { return Some(normalize(quotient, 0)) };
        let step = term.divided_by(leading)?;
        remainder = remainder - from_term(step.clone()) * divisor;
        quotient.push(step);
    }
    None
}

fn common_factor(left: &Dim, right: &Dim) -> Option<Dim> {
    if let (Some(left), Some(right)) = (left.as_i64(), right.as_i64()) {
        return Some(gcd(left, right).into());
    }
    let mut terms = left.all_terms()?.into_iter().chain(right.all_terms()?);
    let mut common = terms.next()?;
    common.coefficient = gcd(common.coefficient, 0);
    for mut term in terms {
        common.coefficient = gcd(common.coefficient, term.coefficient);
        common.factors.retain(|atom| {
            let found = term.factors.iter().position(|factor| factor == atom);
            found.map(|index| term.factors.remove(index)).is_some()
        });
    }
    Some(from_term(common))
}

/// The normal form of `dividend // divisor`.
///
/// What stays under the division has no term that the divisor divides, no factor in common with it, a positive
/// leading term, a constant in `0..divisor`, and no plain quotient as a term.
fn by_constant(dividend: &Dim, divisor: i64) -> Option<Dim> {
    match divisor {
        0 => return None,
        1 => return Some(dividend.clone()),
        ..0 => return by_constant(&-dividend, divisor.checked_neg()?),
        _ => {}
    }
    let (terms, constant) = dividend.parts()?;
    let (whole, mut kept): (Vec<Term>, Vec<Term>) =
        terms.iter().cloned().partition(|term| term.coefficient % divisor == 0);
    let whole = whole.into_iter().map(|term| Term { coefficient: term.coefficient / divisor, ..term }).collect();
    let whole = normalize(whole, constant.div_euclid(divisor));
    if kept.is_empty() {
        return Some(whole);
    }
    let common = gcd(content(&kept), divisor);
    kept.iter_mut().for_each(|term| term.coefficient /= common);
    let rest = normalize(kept, constant.rem_euclid(divisor) / common);
    Some(whole + reduced_quotient(rest, divisor / common)?)
}

fn reduced_quotient(dividend: Dim, divisor: i64) -> Option<Dim> {
    let bounds = dividend.bounds();
    let bounds =
        Bounds { lo: bounds.lo.map(|lo| lo.div_euclid(divisor)), hi: bounds.hi.map(|hi| hi.div_euclid(divisor)) };
    if let Some(value) = bounds.single() {
        return Some(value.into());
    }
    // Dividing inside a minimum or maximum lets it merge with the divisions there.
    if let Some((function, arguments)) = as_extreme(&dividend) {
        let quotients = arguments.iter().map(|argument| argument.floor_div(&divisor.into()));
        return quotients
            .reduce(|left, right| if function == Function::Min { left.min(&right) } else { left.max(&right) });
    }
    // (x//a + y)//c is (x + a*y)//(a*c). With several quotients that would only move them around.
    let mut quotients = dividend.terms().iter().filter_map(|term| {
        let atom = term.lone_atom()?;
        Some((atom, term.coefficient, atom.as_constant_quotient()?))
    });
    if let (Some((atom, sign @ (1 | -1), (inner, inner_divisor))), None) = (quotients.next(), quotients.next()) {
        let rest = polynomial::add_scaled(&dividend, -sign, &from_atom(atom.clone()))?;
        let inner = if sign == 1 { inner.clone() } else { -inner + (inner_divisor - 1) };
        return by_constant(&(inner + rest * inner_divisor), inner_divisor.checked_mul(divisor)?);
    }
    if dividend.terms().first()?.coefficient < 0 {
        return Some(-by_constant(&(-dividend + (divisor - 1)), divisor)?);
    }
    Some(from_atom(Atom::call(Function::Quotient, vec![dividend, divisor.into()], bounds)))
}

fn by_expression(dividend: &Dim, divisor: &Dim) -> Option<Dim> {
    if let Some(quotient) = long_division(dividend, divisor) {
        return Some(quotient);
    }
    let (dividend, divisor) = dividend.cancel_common_factors(divisor);
    if let Some(divisor) = divisor.as_i64() {
        return by_constant(&dividend, divisor);
    }
    let (above, below) = (dividend.bounds(), divisor.bounds());
    let mut bounds = Bounds::ANY;
    if above.at_least(0) && below.at_least(0) {
        if (&dividend + 1).prove_le(&divisor) == Some(true) {
            return Some(Dim::ZERO);
        }
        bounds = Bounds { lo: Some(0), hi: above.hi.map(|hi| hi / below.lo.unwrap_or(1).max(1)) };
    }
    Some(from_atom(Atom::call(Function::Quotient, vec![dividend, divisor], bounds)))
}
