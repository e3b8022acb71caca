//! The normal form: a constant plus a sorted sum of products of atoms, with checked arithmetic.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use crate::atom::Atom;
use crate::{Bounds, Dim};

/// The largest expression kept, counted in tree nodes. It also limits the depth of every recursion over one.
const MAX_WEIGHT: usize = 192;

/// A sorted product; a power repeats its atom.
pub(crate) type Factors = SmallVec<[Atom; 2]>;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term {
    pub factors: Factors,
    pub coefficient: i64,
}

impl Term {
    /// The term's atom, if it is a multiple of just one.
    pub fn lone_atom(&self) -> Option<&Atom> {
        self.factors.first().filter(|_| self.factors.len() == 1)
    }

    pub fn bounds(&self) -> Bounds {
        self.factors.iter().fold(Bounds::exactly(self.coefficient), |bounds, atom| bounds.times(atom.bounds()))
    }

    /// The term that gives this one when multiplied by `divisor`.
    pub fn divided_by(&self, divisor: &Term) -> Option<Term> {
        if self.coefficient.checked_rem(divisor.coefficient)? != 0 {
            return None;
        }
        let mut factors = self.factors.clone();
        for atom in &divisor.factors {
            factors.remove(factors.iter().position(|factor| factor == atom)?);
        }
        Some(Term { factors, coefficient: self.coefficient / divisor.coefficient })
    }
}

/// Graded lexicographic order, greatest first. Multiplication preserves it, which long division needs.
fn term_order(left: &Term, right: &Term) -> Ordering {
    right.factors.len().cmp(&left.factors.len()).then_with(|| left.factors.cmp(&right.factors))
}

/// A sum with at least one term that is not constant.
pub(crate) struct Polynomial {
    /// In [`term_order`], none constant, none zero, no two with the same factors.
    pub terms: Vec<Term>,
    pub constant: i64,
    pub hash: u64,
    pub weight: usize,
    /// Proved on first use, since most intermediate results are never asked.
    pub bounds: OnceLock<Bounds>,
    /// Printed on first use, since many values share each dim.
    pub text: OnceLock<Box<str>>,
}

impl PartialEq for Polynomial {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.constant == other.constant && self.terms == other.terms
    }
}

impl Eq for Polynomial {}

/// Brings a sum of terms in any order to the normal form.
pub(crate) fn normalize(mut terms: Vec<Term>, constant: i64) -> Dim {
    terms.sort_by(term_order);
    let mut overflowed = false;
    terms.dedup_by(|next, kept| {
        let alike = next.factors == kept.factors;
        if alike {
            let (sum, overflow) = kept.coefficient.overflowing_add(next.coefficient);
            kept.coefficient = sum;
            overflowed |= overflow;
        }
        alike
    });
    let loose = terms.pop_if(|term| term.factors.is_empty()).map_or(0, |term| term.coefficient);
    let Some(constant) = constant.checked_add(loose).filter(|_| !overflowed) else { return Dim::UNKNOWN };
    terms.retain(|term| term.coefficient != 0);
    if terms.is_empty() {
        return Dim::from(constant);
    }
    let weight = 1 + terms.iter().flat_map(|term| &term.factors).map(Atom::weight).sum::<usize>();
    if weight > MAX_WEIGHT {
        return Dim::UNKNOWN;
    }
    let hash = FxBuildHasher.hash_one((&terms, constant));
    Dim::from_polynomial(Polynomial { terms, constant, hash, weight, bounds: OnceLock::new(), text: OnceLock::new() })
}

pub(crate) fn from_atom(atom: Atom) -> Dim {
    normalize(vec![Term { factors: smallvec![atom], coefficient: 1 }], 0)
}

pub(crate) fn from_term(term: Term) -> Dim {
    normalize(vec![term], 0)
}

/// `left + scale * right`, or `None` on overflow or an unknown operand.
pub(crate) fn add_scaled(left: &Dim, scale: i64, right: &Dim) -> Option<Dim> {
    let ((left_terms, left_constant), (right_terms, right_constant)) = (left.parts()?, right.parts()?);
    let mut terms = Vec::with_capacity(left_terms.len() + right_terms.len());
    terms.extend_from_slice(left_terms);
    for term in right_terms {
        terms.push(Term { factors: term.factors.clone(), coefficient: term.coefficient.checked_mul(scale)? });
    }
    Some(normalize(terms, left_constant.checked_add(right_constant.checked_mul(scale)?)?))
}

/// `left * right`, or `None` on overflow, an unknown operand or a product too large to keep.
pub(crate) fn multiply(left: &Dim, right: &Dim) -> Option<Dim> {
    let (left, right) = (left.all_terms()?, right.all_terms()?);
    if left.len() * right.len() > MAX_WEIGHT {
        return None;
    }
    let mut terms = Vec::with_capacity(left.len() * right.len());
    for first in &left {
        for second in &right {
            let mut factors: Factors = first.factors.iter().chain(&second.factors).cloned().collect();
            factors.sort();
            terms.push(Term { factors, coefficient: first.coefficient.checked_mul(second.coefficient)? });
        }
    }
    Some(normalize(terms, 0))
}

/// Writes `dim` as `multiplier * atom + rest`, where no term of `rest` has `atom` as a factor.
pub(crate) fn isolate(dim: &Dim, atom: &Atom) -> (Dim, Dim) {
    let Some((terms, constant)) = dim.parts() else { return (Dim::UNKNOWN, Dim::UNKNOWN) };
    let unit = Term { factors: smallvec![atom.clone()], coefficient: 1 };
    let (mut multiplier, mut rest) = (Vec::new(), Vec::new());
    for term in terms {
        match term.divided_by(&unit) {
            Some(quotient) => multiplier.push(quotient),
            None => rest.push(term.clone()),
        }
    }
    (normalize(multiplier, 0), normalize(rest, constant))
}

/// The greatest common divisor, or 1 where that would be 2^63.
pub(crate) fn gcd(left: i64, right: i64) -> i64 {
    let (mut left, mut right) = (left.unsigned_abs(), right.unsigned_abs());
    while right != 0 {
        (left, right) = (right, left % right);
    }
    i64::try_from(left).unwrap_or(1)
}

/// The greatest common divisor of the coefficients; 0 if there are none.
pub(crate) fn content(terms: &[Term]) -> i64 {
    terms.iter().fold(0, |common, term| gcd(common, term.coefficient))
}
