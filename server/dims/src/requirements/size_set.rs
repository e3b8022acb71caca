//! Sets of sizes, as runs within each remainder class of a period.

use smallvec::{SmallVec, smallvec};

use crate::monotone::LARGE;
use crate::polynomial::gcd;

/// The longest period kept.
pub(super) const MAX_PERIOD: i64 = 1024;

/// The first and last members of each run, ascending, with a gap between runs.
type Runs = SmallVec<[(i64, i64); 2]>;

/// A set of integers in `0..=LARGE`. Class `r` holds the members that leave `r` when divided by the number of classes.
#[derive(Clone, Debug)]
pub(super) struct SizeSet {
    classes: Vec<Runs>,
}

impl Default for SizeSet {
    fn default() -> Self {
        Self::between(0, LARGE)
    }
}

/// The least common multiple, unless it is too long a period.
pub(super) fn common_period(left: i64, right: i64) -> Option<i64> {
    (left / gcd(left, right)).checked_mul(right).filter(|period| *period <= MAX_PERIOD)
}

/// The members of `first..=last` that are in the class, as a run.
fn aligned((first, last): (i64, i64), class: i64, period: i64) -> Option<(i64, i64)> {
    let (first, last) = (first.clamp(0, LARGE + 1), last.clamp(-1, LARGE));
    let run = (first + (class - first).rem_euclid(period), last - (last - class).rem_euclid(period));
    (run.0 <= run.1).then_some(run)
}

impl SizeSet {
    pub fn between(first: i64, last: i64) -> Self {
        Self { classes: vec![aligned((first, last), 0, 1).map_or_else(Runs::new, |run| smallvec![run])] }
    }

    /// The set whose class `r` is what lies within the `r`th of `limits`.
    pub fn from_classes(limits: &[(i64, i64)]) -> Self {
        let period = limits.len() as i64;
        Self {
            classes: (0..).zip(limits).map(|(class, run)| aligned(*run, class, period).into_iter().collect()).collect(),
        }
    }

    pub fn period(&self) -> i64 {
        self.classes.len() as i64
    }

    /// The runs of one class of `period`, which is a multiple of the set's own.
    fn runs(&self, class: i64, period: i64) -> impl Iterator<Item = (i64, i64)> {
        self.classes[(class % self.period()) as usize].iter().filter_map(move |run| aligned(*run, class, period))
    }

    /// `None` if the period would be too long.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let period = common_period(self.period(), other.period())?;
        let class = |class| {
            let overlaps = self.runs(class, period).flat_map(|left| {
                other.runs(class, period).map(move |right| (left.0.max(right.0), left.1.min(right.1)))
            });
            overlaps.filter(|(first, last)| first <= last).collect()
        };
        Some(Self { classes: (0..period).map(class).collect() })
    }

    /// `None` if the period would be too long.
    pub fn union(&self, other: &Self) -> Option<Self> {
        let period = common_period(self.period(), other.period())?;
        let class = |class| {
            let mut runs: Runs = self.runs(class, period).chain(other.runs(class, period)).collect();
            runs.sort_unstable();
            runs.dedup_by(|next, kept| {
                let touches = next.0 <= kept.1 + period;
                if touches {
                    kept.1 = kept.1.max(next.1);
                }
                touches
            });
            runs
        };
        Some(Self { classes: (0..period).map(class).collect() })
    }

    pub fn count(&self) -> i64 {
        self.classes.iter().flatten().map(|(first, last)| (last - first) / self.period() + 1).sum()
    }

    pub fn least(&self) -> Option<i64> {
        self.at_or_above(0)
    }

    /// The greatest member, unless the set has no end.
    pub fn greatest(&self) -> Option<i64> {
        self.at_or_below(LARGE).filter(|last| *last < LARGE - MAX_PERIOD)
    }

    pub fn at_or_above(&self, size: i64) -> Option<i64> {
        self.intersection(&Self::between(size, LARGE))?.classes.iter().flatten().map(|run| run.0).min()
    }

    pub fn at_or_below(&self, size: i64) -> Option<i64> {
        self.intersection(&Self::between(0, size))?.classes.iter().flatten().map(|run| run.1).max()
    }

    /// The members from `size` up.
    pub fn ascending(&self, size: i64) -> impl Iterator<Item = i64> {
        std::iter::successors(self.at_or_above(size), |last| self.at_or_above(last + 1))
    }

    /// The members from `size` down.
    pub fn descending(&self, size: i64) -> impl Iterator<Item = i64> {
        std::iter::successors(self.at_or_below(size), |last| self.at_or_below(last - 1))
    }

    /// The pattern of remainders that the largest members follow, unless they follow none.
    pub fn stride(&self) -> Option<Stride> {
        let (least, top) = (self.least()?, self.at_or_below(LARGE)?);
        let last = |runs: &Runs| runs.last().map(|run| run.1);
        let lasting: Vec<bool> =
            self.classes.iter().map(|runs| last(runs).is_some_and(|last| last > top - self.period())).collect();
        let repeats =
            |step: &usize| lasting.len().is_multiple_of(*step) && lasting[*step..] == lasting[..lasting.len() - step];
        let modulus = (1..=lasting.len()).find(repeats).filter(|modulus| *modulus > 1)?;
        let stragglers =
            self.classes.iter().zip(&lasting).filter(|(_, lasts)| !**lasts).filter_map(|(runs, _)| last(runs));
        (top - least >= modulus as i64).then(|| Stride {
            modulus: modulus as i64,
            remainders: (0..).zip(&lasting[..modulus]).filter(|(_, lasts)| **lasts).map(|(class, _)| class).collect(),
            exceptions_up_to: stragglers.max(),
        })
    }
}

/// Every member leaves one of `remainders` when divided by `modulus`, or is at most `exceptions_up_to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stride {
    pub modulus: i64,
    pub remainders: Vec<i64>,
    pub exceptions_up_to: Option<i64>,
}
