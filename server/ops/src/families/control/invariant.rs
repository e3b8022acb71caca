//! What is true of a Loop's carried value in every iteration, and what it is after the last.
//!
//! A size that changes becomes a variable of the body. If the body adds a fixed amount to that variable, as a Concat or
//! a SequenceInsert does, the final size is the first plus that amount for each iteration.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Fact, Type, Value};

use super::body::{Outside, clash, either};
use super::counting::Counter;
use crate::families::sequence::{length, with_length};

/// Stands for a sequence's length where an axis is expected.
const LENGTH: usize = usize::MAX;

/// A variable of a body, set apart from all others by `seed` and `index`. Unknown if `seed` is.
pub(super) fn variable(seed: &Dim, index: usize) -> Dim {
    if seed.is_unknown() { Dim::UNKNOWN } else { Symbol::opaque(FxBuildHasher.hash_one((seed, index))).into() }
}

/// `next` as the body's input, which stays an optional if it started as one.
pub(super) fn carried_like(initial: &Fact, next: Fact) -> Fact {
    match (&initial.ty, &next.ty) {
        (Type::Optional(_), Type::Tensor(_) | Type::Sequence(_)) => {
            Fact { ty: Type::Optional(Box::new(next.ty.clone())), value: Value::Items([next].into()) }
        }
        _ => next,
    }
}

/// One carried value.
pub(super) struct Carried {
    initial: Fact,
    /// True at the start of every iteration seen so far. It only ever gets less precise.
    invariant: Fact,
    seed: Dim,
    counter: Option<Counter>,
    /// Whether the range of its elements has been widened.
    has_grown: bool,
}

impl Carried {
    pub(super) fn new(initial: Fact, seed: Dim) -> Carried {
        Carried { invariant: initial.clone(), initial, seed, counter: None, has_grown: false }
    }

    /// Takes it for a counter if the first trip's `output` suggests so, until [`Carried::confirm_counter`] says otherwise.
    pub(super) fn guess_counter(&mut self, output: &Fact, outside: &Outside) {
        self.counter = Counter::guess(&self.initial, output, outside);
    }

    /// Drops the guess unless the `output` of any `trip` bears it out. True if that changed it.
    pub(super) fn confirm_counter(&mut self, output: &Fact, trip: &Dim) -> bool {
        self.counter.take_if(|counter| !counter.is_kept_by(output, trip)).is_some()
    }

    pub(super) fn changes_shape(&self) -> bool {
        self.invariant.shape() != self.initial.shape()
    }

    /// The body's input on the trip numbered `trip`: the invariant, with a variable for each size that it leaves open.
    pub(super) fn input(&self, trip: &Dim) -> Fact {
        if let Some(counter) = &self.counter {
            return counter.after(trip);
        }
        let mut fact = self.invariant.clone();
        match &mut fact.ty {
            Type::Tensor(tensor) => {
                let open = tensor.shape.iter_mut().flatten().enumerate().filter(|(_, dim)| dim.is_unknown());
                open.for_each(|(axis, dim)| *dim = variable(&self.seed, axis));
            }
            Type::Sequence(_) if fact.value == Value::Unknown => {
                return with_length(fact.ty, variable(&self.seed, LENGTH));
            }
            _ => {}
        }
        fact
    }

    /// Widens the invariant to cover the body's output too. True if that changed it.
    pub(super) fn absorb(&mut self, output: &Fact, outside: &Outside) -> bool {
        if clash(&self.initial.ty, &output.ty) {
            return false;
        }
        let next = carried_like(&self.initial, outside.fact(output.clone()));
        let mut widened = either(&self.invariant, &next);
        // The kind and the dtype cannot change, even where the body's are unknown.
        if widened.ty.innermost().is_none_or(|tensor| tensor.dtype.is_none()) {
            widened = self.initial.ty.without_shape().into();
        }
        // A range that goes on growing would never settle.
        if matches!(widened.value, Value::Within(_)) && widened.value != self.invariant.value {
            if self.has_grown {
                widened.value = Value::Unknown;
            }
            self.has_grown = true;
        }
        let changed = widened != self.invariant;
        self.invariant = widened;
        changed
    }

    /// Gives up on shapes, for a loop whose invariants do not settle.
    pub(super) fn forget(&mut self) {
        self.counter = None;
        self.invariant = self.initial.ty.without_shape().into();
    }

    /// The value after `trips` iterations, given the body's `output` on [`Carried::input`].
    pub(super) fn result(&self, output: &Fact, trips: &Dim, runs: bool, outside: &Outside) -> Fact {
        if let Some(counter) = &self.counter {
            return counter.after(trips);
        }
        let last = outside.fact(output.clone());
        let takes_the_last = runs && last.ty.innermost().is_some_and(|tensor| tensor.dtype.is_some());
        let mut fact = if takes_the_last { last } else { self.invariant.clone() };
        let grown =
            |first: &Dim, next: &Dim, axis| first + &(trips * &outside.dim(&(next - &variable(&self.seed, axis))));
        match &mut fact.ty {
            Type::Tensor(tensor) => {
                if let (Some(dims), Some(first), Some(next)) = (&mut tensor.shape, self.initial.shape(), output.shape())
                    && dims.len() == first.len()
                    && dims.len() == next.len()
                {
                    for (axis, dim) in dims.iter_mut().enumerate().filter(|(_, dim)| dim.is_unknown()) {
                        *dim = grown(&first[axis], &next[axis], axis);
                    }
                }
                tensor.dtype = tensor.dtype.or(output.dtype());
            }
            Type::Sequence(_) if fact.value == Value::Unknown => {
                return with_length(fact.ty, grown(&length(&self.initial), &length(output), LENGTH));
            }
            // The body hands back what the optional held.
            Type::Optional(held) if !matches!(output.ty, Type::Optional(_) | Type::Unknown) => {
                return (**held).clone().into();
            }
            _ => {}
        }
        fact
    }
}
