//! Counting a Loop's trips, also where it is written as a while loop with a counter of its own.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Value};

use super::body::Outside;
use super::invariant::variable;
use crate::Cx;

/// Converters write "no limit" as the largest int32 or int64.
const NO_LIMIT: i64 = i32::MAX as i64;

/// The one element of an int32, int64 or bool tensor, if it is known.
fn whole_number(fact: &Fact) -> Option<Dim> {
    if !matches!(fact.dtype()?, DType::Int32 | DType::Int64 | DType::Bool) || fact.count()? != 1 {
        return None;
    }
    match &fact.value {
        Value::Sizes(sizes) => sizes.first().filter(|size| !size.is_unknown()).cloned(),
        _ => Some(Dim::from(i64::try_from(fact.constant()?.int(0)?).ok()?)),
    }
}

/// A carried number to which every trip adds the same step.
pub(super) struct Counter {
    dtype: DType,
    shape: Vec<usize>,
    first: Dim,
    step: Dim,
}

impl Counter {
    /// What the first trip suggests. It holds only once [`Counter::is_kept_by`] has confirmed it for any trip.
    pub(super) fn guess(initial: &Fact, after_first_trip: &Fact, outside: &Outside) -> Option<Counter> {
        let first = whole_number(initial)?;
        let step = outside.dim(&(whole_number(after_first_trip)? - &first));
        if step.is_unknown() || step == Dim::ZERO || initial.ty != after_first_trip.ty {
            return None;
        }
        let dtype = initial.dtype().filter(|dtype| dtype.is_integer())?;
        Some(Counter { dtype, shape: initial.ty.sizes()?, first, step })
    }

    /// Its value after so many trips.
    pub(super) fn after(&self, trips: &Dim) -> Fact {
        let value = &self.first + &self.step * trips;
        let fits = value.as_i64().is_none_or(|value| self.dtype == DType::Int64 || i32::try_from(value).is_ok());
        Fact::of_sizes(self.dtype, &self.shape, vec![if fits { value } else { Dim::UNKNOWN }])
    }

    /// Whether `output`, which the body gave on the trip numbered `trip`, is the next value.
    pub(super) fn is_kept_by(&self, output: &Fact, trip: &Dim) -> bool {
        whole_number(output) == Some(&self.first + &self.step * (trip + 1))
    }
}

/// The body's condition, as 1 or 0, in terms of the number of the trip that gave it.
struct Going<'a> {
    condition: Dim,
    trip: &'a Dim,
}

impl Going<'_> {
    fn after(&self, trip: &Dim) -> Dim {
        self.condition.substitute(&|symbol| (Some(symbol) == self.trip.as_symbol()).then(|| trip.clone()))
    }

    /// Whether it does not stop the loop before `count` trips.
    fn lasts(&self, count: &Dim) -> bool {
        let any_more = variable(self.trip, 0);
        self.after(&(count - 2 - any_more)).bounds().at_least(1)
    }

    /// Whether it stops the loop once `count` trips are made.
    fn stops(&self, count: &Dim) -> bool {
        let any_more = variable(self.trip, 0);
        self.after(&(count - 1 + any_more)).bounds().at_most(0)
    }

    /// The number of trips that it allows. A comparison is a clamped difference, which reaches 0 near that number.
    fn count(&self, outside: &Outside) -> Option<Dim> {
        for difference in self.condition.alternatives() {
            let difference = Going { condition: difference, trip: self.trip };
            let start = outside.dim(&difference.after(&Dim::ZERO));
            let step = &start - difference.after(&Dim::ONE);
            if step.as_i64().is_none_or(|step| step <= 0) {
                continue;
            }
            let mut nearby = (-1..=3).map(|offset| start.ceil_div(&step) + offset);
            if let Some(count) = nearby.find(|count| self.lasts(count) && self.stops(count)) {
                return Some(count);
            }
        }
        None
    }
}

/// The number of trips, if it can be proved. `condition` is what the body gives on the trip numbered `trip`.
pub(super) fn count_trips(cx: &Cx, condition: &Fact, trip: &Dim, outside: &Outside) -> Option<Dim> {
    let going = Going { condition: whole_number(condition)?, trip };
    let starts = if cx.has(1) { whole_number(cx.fact(1))? } else { Dim::ONE };
    let limit = if cx.has(0) { Some(whole_number(cx.fact(0))?.max(&Dim::ZERO)) } else { None };
    let starts_if_positive = |count: &Dim| starts == count.max(&Dim::ZERO).min(&Dim::ONE);
    if let Some(limit) = limit.as_ref().filter(|limit| going.lasts(limit)) {
        return Some(if starts_if_positive(limit) { limit.clone() } else { limit * &starts });
    }
    let count = going.count(outside)?;
    let count = if starts_if_positive(&count) { count.max(&Dim::ZERO) } else { count.max(&Dim::ONE) * &starts };
    Some(match limit {
        Some(limit) if count.as_i64().is_some() || !limit.bounds().at_least(NO_LIMIT) => count.min(&limit),
        _ => count,
    })
}
