//! Expressions in one size that never fall as it grows, and so can be solved by bisection.

use std::ops::Range;

use crate::Dim;
use crate::atom::{Atom, Function};

/// Sizes from here up are not told apart: a run that reaches it has no end.
pub(crate) const LARGE: i64 = 1 << 40;

/// The sizes at which `dim` is 0, if it is rising.
pub(crate) fn zeros(dim: &Dim) -> Option<Range<i64>> {
    is_rising(dim).then(|| Some(first_above(dim, -1)?..first_above(dim, 0)?))?
}

/// The value with every symbol at `size`.
pub(crate) fn value_at(dim: &Dim, size: i64) -> Option<i64> {
    dim.evaluate(&|_| Some(size))
}

/// Whether the value never falls as the symbol grows.
pub(crate) fn is_rising(dim: &Dim) -> bool {
    let rises = |atom: &Atom| match (atom, atom.as_constant_quotient()) {
        (Atom::Symbol(_), _) => true,
        (_, Some((dividend, _))) => is_rising(dividend),
        (Atom::Call(call), None) => {
            matches!(call.function, Function::Min | Function::Max) && call.arguments.iter().all(is_rising)
        }
    };
    !dim.is_unknown()
        && dim.terms().iter().all(|term| {
            let signs_agree = term.factors.len() == 1 || term.factors.iter().all(|atom| atom.bounds().at_least(0));
            term.coefficient > 0 && signs_agree && term.factors.iter().all(rises)
        })
}

/// The least size at which a rising `dim` exceeds `limit`; past `LARGE` if there is none.
pub(crate) fn first_above(dim: &Dim, limit: i64) -> Option<i64> {
    let (mut low, mut high) = (0, 1);
    while high <= LARGE && value_at(dim, high - 1)? <= limit {
        (low, high) = (high, high * 2);
    }
    while low < high {
        let middle = low + (high - low) / 2;
        if value_at(dim, middle)? > limit {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    Some(low)
}
