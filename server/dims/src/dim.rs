//! [`Dim`], the symbolic integer, and its ring operations.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::Symbol;
use crate::atom::Atom;
use crate::polynomial::{self, Factors, Polynomial, Term};

/// An integer: a constant, an expression over [`Symbol`]s, or unknown.
///
/// `==` compares normal forms, and two unknowns are `==`. To ask about values, use [`Dim::compare`].
/// A dim also carries an origin, a bit set that `==` and hashing ignore and that operations join.
#[derive(Clone)]
pub struct Dim(Repr);

/// The origin is in each variant so that it shares a word with the tag.
#[derive(Clone)]
enum Repr {
    Unknown(u32),
    Constant(u32, i64),
    /// The flag is set by [`Dim::as_size`].
    Polynomial(u32, bool, Arc<Polynomial>),
}

const _: () = assert!(size_of::<Dim>() <= 16);

impl Dim {
    /// A value of which nothing is known. It absorbs arithmetic, and results from overflow or an oversized expression.
    pub const UNKNOWN: Self = Self(Repr::Unknown(0));
    /// The constant 0.
    pub const ZERO: Self = Self(Repr::Constant(0, 0));
    /// The constant 1.
    pub const ONE: Self = Self(Repr::Constant(0, 1));

    /// The dim that an input calls `name`.
    pub fn named(name: &str) -> Self {
        thread_local! {
            /// An export declares thousands of values with the same few names. Each would take 300 bytes anew.
            static RECENT: RefCell<[Dim; 8]> = const { RefCell::new([Dim::UNKNOWN; 8]) };
        }
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.iter().find(|dim| dim.as_symbol().is_some_and(|it| it.name() == name)) {
                return known.clone();
            }
            recent.rotate_right(1);
            recent[0] = Symbol::named(name).into();
            recent[0].clone()
        })
    }

    /// The same value with its origin replaced.
    #[inline]
    #[must_use]
    pub fn with_origin(mut self, origin: u32) -> Self {
        let (Repr::Unknown(own) | Repr::Constant(own, _) | Repr::Polynomial(own, ..)) = &mut self.0;
        *own = origin;
        self
    }

    /// The joined origins of the dims that this one was computed from.
    #[inline]
    pub fn origin(&self) -> u32 {
        let (Repr::Unknown(origin) | Repr::Constant(origin, _) | Repr::Polynomial(origin, ..)) = self.0;
        origin
    }

    /// The same value, noted as the size of an existing axis, and so not negative even if it reads `H-2`.
    ///
    /// Proofs use the note; `==` ignores it. Sums, products and quotients of sizes keep it.
    #[must_use]
    pub fn as_size(&self) -> Dim {
        match &self.0 {
            Repr::Polynomial(origin, false, polynomial) if !self.is_non_negative() => {
                Self(Repr::Polynomial(*origin, true, polynomial.clone()))
            }
            _ => self.clone(),
        }
    }

    /// Whether the two agree in what `==` ignores: the origin, and the note of [`Dim::as_size`].
    #[inline]
    pub fn has_notes_of(&self, other: &Dim) -> bool {
        (self.origin(), self.is_noted_as_size()) == (other.origin(), other.is_noted_as_size())
    }

    pub(crate) fn is_noted_as_size(&self) -> bool {
        matches!(self.0, Repr::Polynomial(_, true, _))
    }

    /// The value with neither origin nor note.
    pub(crate) fn bare(self) -> Dim {
        match self.0 {
            Repr::Polynomial(_, _, polynomial) => Self(Repr::Polynomial(0, false, polynomial)),
            _ => self.with_origin(0),
        }
    }

    /// As [`Dim::joined`], for an operation that gives no negative result from operands that are not negative.
    #[inline]
    pub(crate) fn joined_size(&self, other: &Dim, result: Option<Dim>) -> Dim {
        let result = self.joined(other, result);
        let noted = self.is_noted_as_size() || other.is_noted_as_size();
        if noted && self.is_non_negative() && other.is_non_negative() { result.as_size() } else { result }
    }

    /// The value, if it is a constant.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Constant(_, value) => Some(value),
            _ => None,
        }
    }

    /// The name that a model gives it, if it is such a name and nothing more.
    pub fn name(&self) -> Option<&str> {
        self.as_symbol().filter(|symbol| symbol.kind() == crate::SymbolKind::Named).map(Symbol::name)
    }

    /// What its name says, if that is arithmetic such as `past + seq`.
    pub fn named_expression(&self) -> Option<Dim> {
        self.name().filter(|name| name.contains(['+', '-', '*', '/', '%', '('])).and_then(Dim::parse)
    }

    /// The symbol, if the dim is nothing more.
    pub fn as_symbol(&self) -> Option<&Symbol> {
        match self.as_atom()? {
            Atom::Symbol(symbol) => Some(symbol),
            Atom::Call(_) => None,
        }
    }

    /// Whether this is [`Dim::UNKNOWN`].
    #[inline]
    pub fn is_unknown(&self) -> bool {
        matches!(self.0, Repr::Unknown(_))
    }

    /// The product of `dims`; 1 if there are none.
    pub fn product<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> Dim {
        dims.into_iter().fold(Dim::ONE, |product, dim| product.times(dim))
    }

    /// The sum of `dims`; 0 if there are none.
    pub fn sum<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> Dim {
        dims.into_iter().fold(Dim::ZERO, |sum, dim| sum.plus(dim))
    }

    #[inline]
    fn plus(&self, other: &Dim) -> Dim {
        let sum = match (self.as_i64(), other.as_i64()) {
            (Some(left), Some(right)) => left.checked_add(right).map(Dim::from),
            (Some(0), None) => Some(other.clone()),
            (None, Some(0)) => Some(self.clone()),
            _ => polynomial::add_scaled(self, 1, other),
        };
        self.joined_size(other, sum)
    }

    #[inline]
    fn minus(&self, other: &Dim) -> Dim {
        let difference = match (self.as_i64(), other.as_i64()) {
            (Some(left), Some(right)) => left.checked_sub(right).map(Dim::from),
            (None, Some(0)) => Some(self.clone()),
            _ => polynomial::add_scaled(self, -1, other),
        };
        self.joined(other, difference)
    }

    #[inline]
    fn times(&self, other: &Dim) -> Dim {
        let product = match (self.as_i64(), other.as_i64()) {
            (Some(left), Some(right)) => left.checked_mul(right).map(Dim::from),
            (Some(1), None) => Some(other.clone()),
            (None, Some(1)) => Some(self.clone()),
            (Some(scale), None) => polynomial::add_scaled(&Dim::ZERO, scale, other),
            (None, Some(scale)) => polynomial::add_scaled(&Dim::ZERO, scale, self),
            (None, None) => polynomial::multiply(self, other),
        };
        self.joined_size(other, product)
    }

    /// The result of an operation on `self` and `other`, with both their origins.
    #[inline]
    pub(crate) fn joined(&self, other: &Dim, result: Option<Dim>) -> Dim {
        result.unwrap_or_default().with_origin(self.origin() | other.origin())
    }

    pub(crate) fn from_polynomial(polynomial: Polynomial) -> Self {
        Self(Repr::Polynomial(0, false, Arc::new(polynomial)))
    }

    pub(crate) fn as_polynomial(&self) -> Option<&Polynomial> {
        match &self.0 {
            Repr::Polynomial(_, _, polynomial) => Some(polynomial),
            _ => None,
        }
    }

    /// The symbolic terms and the constant; `None` if unknown.
    pub(crate) fn parts(&self) -> Option<(&[Term], i64)> {
        match &self.0 {
            Repr::Unknown(_) => None,
            Repr::Constant(_, value) => Some((&[], *value)),
            Repr::Polynomial(_, _, polynomial) => Some((&polynomial.terms, polynomial.constant)),
        }
    }

    /// The symbolic terms.
    pub(crate) fn terms(&self) -> &[Term] {
        self.as_polynomial().map_or(&[], |polynomial| &polynomial.terms)
    }

    /// The terms, with a constant other than 0 as the last.
    pub(crate) fn all_terms(&self) -> Option<SmallVec<[Term; 2]>> {
        let (terms, constant) = self.parts()?;
        let last = (constant != 0).then(|| Term { factors: Factors::new(), coefficient: constant });
        Some(terms.iter().cloned().chain(last).collect())
    }

    /// The factors of every term, without looking inside calls.
    pub(crate) fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms().iter().flat_map(|term| &term.factors)
    }

    pub(crate) fn as_atom(&self) -> Option<&Atom> {
        match self.parts()? {
            ([term], 0) if term.coefficient == 1 => term.lone_atom(),
            _ => None,
        }
    }

    pub(crate) fn weight(&self) -> usize {
        self.as_polynomial().map_or(1, |polynomial| polynomial.weight)
    }

    /// A fixed order on normal forms, with constants last.
    pub(crate) fn structural_order(&self, other: &Dim) -> Ordering {
        (self.terms().is_empty(), self.parts()).cmp(&(other.terms().is_empty(), other.parts()))
    }
}

impl Default for Dim {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl PartialEq for Dim {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Unknown(_), Repr::Unknown(_)) => true,
            (Repr::Constant(_, left), Repr::Constant(_, right)) => left == right,
            (Repr::Polynomial(_, _, left), Repr::Polynomial(_, _, right)) => Arc::ptr_eq(left, right) || left == right,
            _ => false,
        }
    }
}

impl Eq for Dim {}

impl Hash for Dim {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Repr::Unknown(_) => state.write_u8(0),
            Repr::Constant(_, value) => state.write_i64(*value),
            Repr::Polynomial(_, _, polynomial) => state.write_u64(polynomial.hash),
        }
    }
}

impl From<i64> for Dim {
    #[inline]
    fn from(value: i64) -> Self {
        Self(Repr::Constant(0, value))
    }
}

/// Lets an unsuffixed literal convert.
impl From<i32> for Dim {
    #[inline]
    fn from(value: i32) -> Self {
        i64::from(value).into()
    }
}

impl From<usize> for Dim {
    #[inline]
    fn from(value: usize) -> Self {
        i64::try_from(value).map_or(Self::UNKNOWN, Self::from)
    }
}

impl From<Symbol> for Dim {
    fn from(symbol: Symbol) -> Self {
        polynomial::from_atom(Atom::Symbol(symbol))
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $inner:ident) => {
        operator!($name, $method, $inner, Dim);
        operator!($name, $method, $inner, &Dim);
    };
    ($name:ident, $method:ident, $inner:ident, $left:ty) => {
        impl $name<&Dim> for $left {
            type Output = Dim;
            #[inline]
            fn $method(self, other: &Dim) -> Dim {
                self.$inner(other)
            }
        }

        impl $name<Dim> for $left {
            type Output = Dim;
            #[inline]
            fn $method(self, other: Dim) -> Dim {
                self.$inner(&other)
            }
        }

        impl $name<i64> for $left {
            type Output = Dim;
            #[inline]
            fn $method(self, other: i64) -> Dim {
                self.$inner(&Dim::from(other))
            }
        }
    };
}

operator!(Add, add, plus);
operator!(Sub, sub, minus);
operator!(Mul, mul, times);

impl Neg for &Dim {
    type Output = Dim;
    fn neg(self) -> Dim {
        Dim::ZERO.minus(self)
    }
}

impl Neg for Dim {
    type Output = Dim;
    fn neg(self) -> Dim {
        -&self
    }
}
