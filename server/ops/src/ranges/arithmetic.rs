//! Arithmetic on ranges, in exact numbers.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, ValueRange};

/// The numbers at which the usual functions turn, jump or leave their domain, and those that stand for "very large".
const LANDMARKS: [f64; 5] = [0.0, f64::MIN_POSITIVE, 1.0, f32::MAX as f64, f64::MAX];

/// The ends of `range` and the landmarks within it. Between two neighbours, each function here only rises or only falls.
pub(super) fn landmarks(range: ValueRange) -> Vec<f64> {
    let mut numbers: Vec<f64> = LANDMARKS.iter().flat_map(|&number| [number, -number]).collect();
    numbers.extend([range.least, range.greatest]);
    numbers.retain(|&number| range.contains(number));
    if range.can_be_nan {
        numbers.push(f64::NAN);
    }
    numbers
}

/// The range of `function` over two ranges.
pub(super) fn combined(a: ValueRange, b: ValueRange, function: impl Fn(f64, f64) -> f64) -> ValueRange {
    let (lefts, rights, function) = (landmarks(a), landmarks(b), &function);
    ValueRange::spanning(lefts.iter().flat_map(|&left| rights.iter().map(move |&right| function(left, right))))
}

pub(super) fn plus(a: ValueRange, b: ValueRange) -> ValueRange {
    combined(a, b, |a, b| a + b)
}

pub(super) fn times(a: ValueRange, b: ValueRange) -> ValueRange {
    combined(a, b, |a, b| a * b)
}

pub(super) fn mapped(range: ValueRange, function: impl Fn(f64) -> f64) -> ValueRange {
    ValueRange::spanning(landmarks(range).into_iter().map(function))
}

/// What `function` makes of the numbers that a range reaches.
pub(super) fn reached_through(range: ValueRange, function: impl Fn(f64) -> f64) -> Option<(f64, f64)> {
    let (low, high) = range.reached?;
    let results = ValueRange::spanning([function(low), function(high)]);
    (!results.can_be_nan).then_some((results.least, results.greatest))
}

/// `range` with room for an error of `relative` times each bound, and `absolute` besides.
pub(super) fn loosened(range: ValueRange, relative: f64, absolute: f64) -> ValueRange {
    let room = |bound: f64| if bound.is_finite() { bound.abs() * relative + absolute } else { 0.0 };
    let loose = ValueRange::between(range.least - room(range.least), range.greatest + room(range.greatest));
    loose.or_nan(range.can_be_nan).reaching(range.reached)
}

/// The part of `range` that lies within the bounds of `limits`.
pub(super) fn narrowed(range: ValueRange, limits: ValueRange) -> ValueRange {
    let narrow = ValueRange::between(range.least.max(limits.least), range.greatest.min(limits.greatest));
    narrow.or_nan(range.can_be_nan).reaching(range.reached)
}

/// How many elements there can be along `dims`.
pub(super) fn count_of<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> ValueRange {
    let (mut least, mut greatest) = (1.0, 1.0);
    for bounds in dims.into_iter().map(Dim::bounds) {
        least *= bounds.lo.unwrap_or(0).max(0) as f64;
        greatest *= bounds.hi.unwrap_or(i64::MAX) as f64;
    }
    ValueRange::between(least, f64::min(greatest, i64::MAX as f64))
}

pub(super) fn any_count() -> ValueRange {
    ValueRange::between(0.0, i64::MAX as f64)
}

/// The most that a sum of `count` terms is off, as a share of the sum of their sizes.
pub(super) fn summing_error(count: f64) -> f64 {
    ((count + 2.0) * f64::from(f32::EPSILON)).min(1e-3)
}

/// A total of many terms, as a runtime computes it.
pub(super) struct Total {
    pub exact: ValueRange,
    /// The most that its positive terms come to, and its negative ones. Either may overflow before the other counts.
    pub rises: f64,
    pub falls: f64,
    pub count: f64,
}

impl Total {
    pub fn of(term: ValueRange, count: ValueRange) -> Total {
        // No terms at all give 0, even where a term would be infinite.
        let exact = combined(term, count, |term, count| if count == 0.0 { 0.0 } else { term * count });
        let count = count.greatest;
        let side = |bound: f64| if bound > 0.0 && count > 0.0 { bound * count } else { 0.0 };
        Total { exact, rises: side(term.greatest), falls: side(-term.least), count }
    }

    /// With the rounding and the overflow of a sum in `dtype`, or in float32 if that is narrower.
    pub fn computed_in(&self, dtype: DType) -> ValueRange {
        if !dtype.is_float() || !self.exact.has_numbers() {
            return self.exact;
        }
        let error = summing_error(self.count);
        let has_both_signs = self.rises > 0.0 && self.falls > 0.0;
        let mut range = match has_both_signs {
            true => loosened(self.exact, 0.0, error * (self.rises + self.falls)),
            false => loosened(self.exact, error, 0.0),
        };
        let largest = if dtype == DType::Double { f64::MAX } else { f32::MAX.into() };
        if self.rises > largest {
            range.greatest = f64::INFINITY;
        }
        if self.falls > largest {
            range.least = f64::NEG_INFINITY;
        }
        range.or_nan(self.rises > largest && self.falls > largest)
    }
}

/// The mean of `count` terms.
pub(super) fn mean(term: ValueRange, count: ValueRange, dtype: DType) -> ValueRange {
    if !dtype.is_float() {
        // Integers are summed in their own type first, and may wrap.
        let fits = ValueRange::finite(dtype).is_some_and(|it| term.magnitude() * count.greatest <= it.greatest);
        return if fits { term.join(ValueRange::exactly(0.0)) } else { ValueRange::ANYTHING };
    }
    let total = Total::of(term, count).computed_in(dtype);
    let mut range = loosened(term, summing_error(count.greatest), 0.0).reaching(None);
    if total.least == f64::NEG_INFINITY {
        range.least = total.least;
    }
    if total.greatest == f64::INFINITY {
        range.greatest = total.greatest;
    }
    range.or_nan(total.can_be_nan || count.can_be_zero)
}
