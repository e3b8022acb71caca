//! A symbolic element of any numeric dtype, and the float arithmetic on it that rounding cannot upset.
//!
//! A fraction over a power of two is held exactly by a float, as long as its numerator stays below 2^24. Any other
//! quotient is rounded, but only where it is not such a fraction, and by too little to reach one. So its floor and its
//! ceiling are still those of the true quotient. Each operation here keeps that so, or gives up.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Ratio, Value};

use crate::{Cx, Inferred};

/// The first integer after which a float skips some.
const FLOAT_INTEGERS: u64 = 1 << 24;
/// An expression that passes [`FLOAT_INTEGERS`] when each of its dims is only this large is not trusted to a float.
const MODEST_SIZE: i64 = 255;

/// `numerator / denominator`, the denominator being positive. For integers and bools it is 1.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Number {
    pub numerator: Dim,
    pub denominator: Dim,
}

impl Default for Number {
    fn default() -> Number {
        Dim::UNKNOWN.into()
    }
}

impl From<Dim> for Number {
    fn from(numerator: Dim) -> Number {
        Number { numerator, denominator: Dim::ONE }
    }
}

fn is_power_of_two(dim: &Dim) -> bool {
    dim.as_i64().is_some_and(|value| value.unsigned_abs().is_power_of_two())
}

impl Number {
    /// The fraction in lowest terms; `None` if the sign of the denominator is not known.
    fn new(numerator: Dim, denominator: Dim) -> Option<Number> {
        if let Some(whole) = numerator.exact_div(&denominator) {
            return Some(
                if numerator.is_non_negative() && denominator.is_non_negative() { whole.as_size() } else { whole }
                    .into(),
            );
        }
        let is_size = numerator.is_non_negative();
        let (numerator, denominator) = match denominator.as_i64() {
            Some(..0) => (-numerator, -denominator),
            Some(0) => return None,
            _ if !denominator.is_non_negative() => return None,
            _ => {
                let (above, below) = numerator.cancel_common_factors(&denominator);
                if !below.is_non_negative() {
                    (numerator, denominator)
                } else if is_size {
                    (above.as_size(), below)
                } else {
                    (above, below)
                }
            }
        };
        Some(Number { numerator, denominator })
    }

    /// The number, if it is an integer.
    pub fn whole(&self) -> Option<&Dim> {
        (self.denominator == Dim::ONE).then_some(&self.numerator)
    }

    fn is_exact(&self) -> bool {
        is_power_of_two(&self.denominator)
    }

    pub fn negated(&self) -> Number {
        Number { numerator: -&self.numerator, denominator: self.denominator.clone() }
    }

    pub fn plus(&self, other: &Number) -> Option<Number> {
        if let (Some(left), Some(right)) = (self.whole(), other.whole()) {
            return Some((left + right).simplified().into());
        }
        let numerator = &self.numerator * &other.denominator + &other.numerator * &self.denominator;
        Number::new(numerator, &self.denominator * &other.denominator).filter(|_| self.is_exact() || other.is_exact())
    }

    pub fn times(&self, other: &Number) -> Option<Number> {
        let only_shifts = |factor: &Number| factor.is_exact() && is_power_of_two(&factor.numerator);
        let is_safe = (self.is_exact() && other.is_exact()) || only_shifts(self) || only_shifts(other);
        Number::new(&self.numerator * &other.numerator, &self.denominator * &other.denominator).filter(|_| is_safe)
    }

    pub fn over(&self, other: &Number) -> Option<Number> {
        Number::new(&self.numerator * &other.denominator, &self.denominator * &other.numerator)
            .filter(|_| other.is_exact())
    }

    /// Two exact numbers as numerators over one denominator, and that denominator.
    pub fn aligned(&self, other: &Number) -> Option<(Dim, Dim, Dim)> {
        let common = self.denominator.max(&other.denominator);
        let scaled = |number: &Number| {
            Some(&number.numerator * common.exact_div(&number.denominator).filter(|_| number.is_exact())?)
        };
        Some((scaled(self)?, scaled(other)?, common))
    }

    /// `choose` of the numerators of two exact numbers.
    pub fn either(&self, other: &Number, choose: impl Fn(&Dim, &Dim) -> Dim) -> Option<Number> {
        let (left, right, denominator) = self.aligned(other)?;
        Number::new(choose(&left, &right), denominator)
    }

    /// The integer that `divide` makes of the fraction.
    pub fn rounded(&self, divide: fn(&Dim, &Dim) -> Dim) -> Number {
        self.whole().cloned().unwrap_or_else(|| divide(&self.numerator, &self.denominator)).into()
    }

    /// Whether `dtype` holds the number as this module promises.
    fn fits(&self, dtype: DType) -> bool {
        match dtype {
            DType::Float | DType::Double => [&self.numerator, &self.denominator].into_iter().all(|part| {
                let is_plain_constant =
                    self.is_exact() && part.as_i64().is_some_and(|value| value as f32 as i128 == value.into());
                is_plain_constant
                    || part.evaluate(&|_| Some(MODEST_SIZE)).is_some_and(|value| value.unsigned_abs() < FLOAT_INTEGERS)
            }),
            _ => self.whole().is_some_and(|whole| fits_integer(whole, dtype)),
        }
    }
}

/// Whether an integer dtype holds `size`. Sizes are taken to fit in 32 bits; for anything narrower that must be proved.
pub(super) fn fits_integer(size: &Dim, dtype: DType) -> bool {
    let Some(range) = dtype.integer_range() else { return false };
    if dtype == DType::Int64 {
        return true;
    }
    let bounds = size.bounds();
    let within = |end: Option<i64>, open_is_fine: bool| end.map_or(open_is_fine, |end| range.contains(&end.into()));
    let is_wide = dtype.bits() >= 32 && within(size.evaluate(&|_| Some(MODEST_SIZE)), true);
    within(bounds.lo, is_wide && dtype.is_signed()) && within(bounds.hi, is_wide)
}

/// The elements of a small operand, if at least their number is known.
pub(super) fn read(cx: &Cx, operand: usize) -> Option<Vec<Number>> {
    Some(match &cx.fact(operand).value {
        Value::Quotients(quotients) => {
            let marked = |(at, (numerator, denominator)): (usize, &(Dim, Dim))| Number {
                numerator: numerator.clone().with_origin(cx.origin_of(operand, at)),
                denominator: denominator.clone(),
            };
            quotients.iter().enumerate().map(marked).collect()
        }
        _ => {
            let number = |ratio: Ratio| Number { numerator: ratio.numerator, denominator: ratio.denominator.into() };
            cx.ratios(operand)?.into_iter().map(number).collect()
        }
    })
}

/// Gives the first result these elements, but for those that its dtype cannot hold.
pub(super) fn write(cx: &mut Cx, elements: Vec<Number>) -> Inferred {
    let dtype = cx.output(0).dtype()?;
    let elements: Vec<Number> =
        elements.into_iter().map(|number| if number.fits(dtype) { number } else { Number::default() }).collect();
    if elements.iter().all(|number| number.numerator.is_unknown()) {
        None
    } else if !dtype.is_float() {
        cx.set_sizes(0, elements.into_iter().map(|number| number.numerator).collect())
    } else if elements.iter().all(Number::is_exact) {
        let ratio =
            |number: Number| Some(Ratio { numerator: number.numerator, denominator: number.denominator.as_i64()? });
        cx.set_ratios(0, elements.into_iter().map(ratio).collect::<Option<_>>()?)
    } else {
        cx.set_value(
            0,
            Value::Quotients(elements.into_iter().map(|number| (number.numerator, number.denominator)).collect()),
        )
    }
}
