//! Intervals of integers. An end that would overflow is dropped, which only widens the interval.

/// The least and the greatest value that something can take; `None` where there is no known limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bounds {
    /// The value is at least this.
    pub lo: Option<i64>,
    /// The value is at most this.
    pub hi: Option<i64>,
}

/// Stands for an absent end in products. It is beyond `i64`, and so is any multiple of it but zero.
const INFINITE: i128 = 1 << 64;

impl Bounds {
    /// Any integer.
    pub const ANY: Self = Self { lo: None, hi: None };
    /// Any size.
    pub const NON_NEGATIVE: Self = Self { lo: Some(0), hi: None };

    /// The interval that holds only `value`.
    pub const fn exactly(value: i64) -> Self {
        Self { lo: Some(value), hi: Some(value) }
    }

    /// Whether every value is `limit` or more.
    pub fn at_least(self, limit: i64) -> bool {
        self.lo.is_some_and(|lo| lo >= limit)
    }

    /// Whether every value is `limit` or less.
    pub fn at_most(self, limit: i64) -> bool {
        self.hi.is_some_and(|hi| hi <= limit)
    }

    /// Whether `value` lies in the interval.
    pub fn contains(self, value: i64) -> bool {
        self.lo.is_none_or(|lo| lo <= value) && self.hi.is_none_or(|hi| value <= hi)
    }

    /// The only value, if the ends meet.
    pub fn single(self) -> Option<i64> {
        self.lo.filter(|_| self.lo == self.hi)
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        let add = |left: Option<i64>, right: Option<i64>| left?.checked_add(right?);
        Self { lo: add(self.lo, other.lo), hi: add(self.hi, other.hi) }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let ends = |bounds: Self| (bounds.lo.map_or(-INFINITE, i128::from), bounds.hi.map_or(INFINITE, i128::from));
        let ((a, b), (c, d)) = (ends(self), ends(other));
        let corners = [a.saturating_mul(c), a.saturating_mul(d), b.saturating_mul(c), b.saturating_mul(d)];
        let narrow = |end: Option<i128>| i64::try_from(end?).ok();
        Self { lo: narrow(corners.into_iter().min()), hi: narrow(corners.into_iter().max()) }
    }

    /// The bounds of the smaller of two values.
    pub(crate) fn smaller(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.into_iter().chain(other.hi).min() }
    }

    /// The bounds of the larger of two values.
    pub(crate) fn larger(self, other: Self) -> Self {
        Self { lo: self.lo.max(other.lo), hi: self.hi.zip(other.hi).map(|(left, right)| left.max(right)) }
    }

    /// The bounds of a value that is one of two.
    pub(crate) fn either(self, other: Self) -> Self {
        Self { lo: self.smaller(other).lo, hi: self.larger(other).hi }
    }
}
