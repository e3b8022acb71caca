//! What the elements of a value can be, for any input.

use tensorlint_dims::Dim;

use crate::{DType, Fact, Tensor, Value};

/// Up to here, a double holds every whole number.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueRange {
    /// Bounds on the elements that are not NaN. They may be infinite. If `least` is the greater, there are none.
    pub least: f64,
    pub greatest: f64,
    pub can_be_nan: bool,
    pub can_be_zero: bool,
    /// A low and a high number that its elements are meant to reach, as a Sigmoid's come close to 0 and 1. The bounds
    /// alone say no such thing: those of `x - floor(x)` are wide, though it stays below 1.
    pub reached: Option<(f64, f64)>,
}

impl ValueRange {
    pub const ANYTHING: ValueRange = ValueRange {
        least: f64::NEG_INFINITY,
        greatest: f64::INFINITY,
        can_be_nan: true,
        can_be_zero: true,
        reached: None,
    };
    /// That of a tensor with no elements.
    pub const NOTHING: ValueRange = ValueRange {
        least: f64::INFINITY,
        greatest: f64::NEG_INFINITY,
        can_be_nan: false,
        can_be_zero: false,
        reached: None,
    };

    pub fn between(least: f64, greatest: f64) -> ValueRange {
        ValueRange { least, greatest, can_be_nan: false, can_be_zero: least <= 0.0 && 0.0 <= greatest, reached: None }
    }

    pub fn exactly(number: f64) -> ValueRange {
        ValueRange::spanning([number])
    }

    /// From the least of `numbers` to the greatest, and NaN if that is among them.
    pub fn spanning(numbers: impl IntoIterator<Item = f64>) -> ValueRange {
        let (mut least, mut greatest, mut can_be_nan) = (f64::INFINITY, f64::NEG_INFINITY, false);
        for number in numbers {
            (least, greatest) = (least.min(number), greatest.max(number));
            can_be_nan |= number.is_nan();
        }
        ValueRange { can_be_nan, ..ValueRange::between(least, greatest) }
    }

    /// Every finite number that `dtype` holds. `None` for strings and complex numbers.
    pub fn finite(dtype: DType) -> Option<ValueRange> {
        if let Some(integers) = dtype.integer_range() {
            return Some(ValueRange::between(*integers.start() as f64, *integers.end() as f64));
        }
        dtype.largest().map(|largest| ValueRange::between(-largest, largest))
    }

    /// All that `dtype` holds.
    pub fn whole(dtype: DType) -> Option<ValueRange> {
        if dtype.is_float() { Some(ValueRange::ANYTHING) } else { ValueRange::finite(dtype) }
    }

    /// That of a tensor of real numbers.
    pub fn of_tensor(tensor: &Tensor) -> ValueRange {
        tensor.statistics().value_range()
    }

    /// What holds of a value that is in either range.
    pub fn join(self, other: ValueRange) -> ValueRange {
        ValueRange {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            can_be_nan: self.can_be_nan || other.can_be_nan,
            can_be_zero: self.can_be_zero || other.can_be_zero,
            reached: None,
        }
    }

    pub fn or_nan(self, can_be_nan: bool) -> ValueRange {
        ValueRange { can_be_nan: self.can_be_nan || can_be_nan, ..self }
    }

    pub fn reaching(self, reached: Option<(f64, f64)>) -> ValueRange {
        ValueRange { reached, ..self }
    }

    pub fn has_numbers(self) -> bool {
        self.least <= self.greatest
    }

    pub fn contains(self, number: f64) -> bool {
        self.least <= number && number <= self.greatest && (number != 0.0 || self.can_be_zero)
    }

    /// The one number that every element is.
    pub fn single(self) -> Option<f64> {
        (self.least == self.greatest && !self.can_be_nan).then_some(self.least)
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> f64 {
        self.greatest.max(-self.least).max(0.0)
    }

    pub fn can_be_infinite(self) -> bool {
        self.magnitude() == f64::INFINITY
    }

    pub fn must_be_nan(self) -> bool {
        self.can_be_nan && !self.has_numbers()
    }

    /// Whether every element is NaN or infinite.
    pub fn is_never_finite(self) -> bool {
        self.must_be_nan() || (self.can_be_infinite() && self.least == self.greatest)
    }

    /// What these numbers become in `dtype`: floats round and overflow, and integers lose their fractions and wrap.
    pub fn stored_as(self, dtype: DType) -> Option<ValueRange> {
        let whole = ValueRange::whole(dtype)?;
        if dtype.is_float() {
            return Some(if dtype.bits() < 16 { whole } else { self.rounded(dtype) });
        }
        let (least, greatest) = (self.least.trunc(), self.greatest.trunc());
        if self.can_be_nan || least < whole.least || greatest > whole.greatest {
            return Some(whole);
        }
        // So far out, the bounds themselves have been rounded, and a result that seems to fit may have wrapped.
        if self.magnitude() >= EXACT_INTEGERS && (least <= whole.least || greatest >= whole.greatest) {
            return Some(whole);
        }
        Some(ValueRange::between(least, greatest).reaching(self.reached.map(|(low, high)| (low.trunc(), high.trunc()))))
    }

    fn rounded(self, dtype: DType) -> ValueRange {
        // A narrow float is computed in float32 and rounded again, which may end on the other side of a tie.
        let twice = |number: f64| dtype.round(if dtype == DType::Double { number } else { DType::Float.round(number) });
        let least = dtype.round(self.least).min(twice(self.least));
        let greatest = dtype.round(self.greatest).max(twice(self.greatest));
        let reached = self.reached.map(|(low, high)| (dtype.round(low), dtype.round(high)));
        let reached = reached.filter(|(low, high)| low.is_finite() && high.is_finite());
        ValueRange::between(least, greatest).or_nan(self.can_be_nan).reaching(reached)
    }

    /// The bounds for a message, such as `from 0 to 255` or `at most -1`. `None` if `dtype` says as much.
    pub fn bounds_in_words(self, dtype: DType) -> Option<String> {
        let limits = ValueRange::finite(dtype)?;
        let (least, greatest) = (brief(self.least), brief(self.greatest));
        if self.must_be_nan() {
            return Some("NaN".into());
        } else if self.least == self.greatest {
            return Some(least);
        }
        let is_signed = limits.least < 0.0;
        match (self.least > limits.least, self.greatest < limits.greatest) {
            _ if !self.has_numbers() => None,
            (false, false) => None,
            (true, false) if is_signed => Some(format!("at least {least}")),
            (false, true) if is_signed => Some(format!("at most {greatest}")),
            _ => Some(format!("from {least} to {greatest}")),
        }
    }

    /// All that it says, such as `from 0 to 1; it may be NaN`. `None` if it bounds nothing.
    pub fn in_words(self, dtype: DType) -> Option<String> {
        if self.must_be_nan() {
            return Some("always NaN".into());
        }
        let bounds = self.bounds_in_words(dtype)?;
        let mut words =
            if self.least == self.greatest && !self.can_be_nan { format!("always {bounds}") } else { bounds };
        if !self.can_be_zero && self.least < 0.0 && self.greatest > 0.0 {
            words += " but never 0";
        }
        let is_infinite_at_times = self.can_be_infinite() && self.least < self.greatest;
        words += match (is_infinite_at_times, self.can_be_nan) {
            (true, true) => "; it may be infinite or NaN",
            (true, false) => "; it may be infinite",
            (false, true) => "; it may be NaN",
            (false, false) => "",
        };
        Some(words)
    }
}

/// A number for a message, to four digits unless it is whole.
pub fn brief(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < 1e7 {
        return (number as i64).to_string();
    }
    let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    if (1e-3..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

impl Fact {
    /// What the elements of a tensor of real numbers can be. A large constant is not read for it.
    pub fn range(&self) -> Option<ValueRange> {
        let dtype = self.dtype()?;
        let whole = ValueRange::whole(dtype)?;
        let of_size = |size: &Dim| {
            let bounds = size.bounds();
            let least = bounds.lo.map_or(whole.least, |least| whole.least.max(least as f64));
            ValueRange::between(least, bounds.hi.map_or(whole.greatest, |most| whole.greatest.min(most as f64)))
        };
        Some(match &self.value {
            Value::Within(range) => **range,
            Value::Const(tensor) => ValueRange::of_tensor(tensor),
            Value::Sizes(sizes) => sizes.iter().map(of_size).fold(ValueRange::NOTHING, ValueRange::join),
            Value::Span { least, greatest } => ValueRange::between(of_size(least).least, of_size(greatest).greatest),
            _ => whole,
        })
    }
}

impl From<ValueRange> for Value {
    fn from(range: ValueRange) -> Value {
        Value::Within(std::sync::Arc::new(range))
    }
}
