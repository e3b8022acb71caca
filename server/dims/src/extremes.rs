//! The operations that pick one of their operands: minimum, maximum and broadcasting.

use crate::atom::{Atom, Function};
use crate::monotone::zeros;
use crate::polynomial::from_atom;
use crate::{Bounds, Comparison, Dim};

/// The most arguments of one call; each new one is compared with all the others.
const MAX_ARGUMENTS: usize = 8;

impl Dim {
    /// The smaller of the two.
    pub fn min(&self, other: &Dim) -> Dim {
        match (self.as_i64(), other.as_i64()) {
            (Some(left), Some(right)) => if left <= right { self } else { other }.clone(),
            (_, Some(i64::MAX)) => self.clone(),
            (Some(i64::MAX), _) => other.clone(),
            _ => pick(Function::Min, self, other, |kept, dropped| kept.prove_le(dropped) == Some(true)),
        }
    }

    /// The larger of the two.
    pub fn max(&self, other: &Dim) -> Dim {
        match (self.as_i64(), other.as_i64()) {
            (Some(left), Some(right)) => if left >= right { self } else { other }.clone(),
            (_, Some(i64::MIN)) => self.clone(),
            (Some(i64::MIN), _) => other.clone(),
            _ => pick(Function::Max, self, other, |kept, dropped| dropped.prove_le(kept) == Some(true)),
        }
    }

    /// The size of two axes broadcast together, given that they can be: they are equal, or one is 1.
    ///
    /// A constant other than 1 is the answer even beside an unknown. Of two that clash, the first is returned.
    pub fn broadcast(&self, other: &Dim) -> Dim {
        match (self.as_i64(), other.as_i64()) {
            (_, Some(1)) => self.clone(),
            (Some(1), _) | (None, Some(_)) => other.clone(),
            (Some(_), _) => self.clone(),
            // Where either would do, the simpler is kept.
            (None, None) if other.weight() < self.weight() => pick(Function::Broadcast, other, self, decides_broadcast),
            (None, None) => pick(Function::Broadcast, self, other, decides_broadcast),
        }
    }
}

/// Whether `dropped` is 1 wherever `kept` is, so that broadcasting the two always gives `kept`.
fn decides_broadcast(kept: &Dim, dropped: &Dim) -> bool {
    if kept.compare(&Dim::ONE) == Comparison::Different || kept.compare(dropped) == Comparison::Equal {
        return true;
    }
    if let Some(symbol) = kept.as_symbol() {
        // Rebuilding a broadcast would come back here, so one that is nested is only evaluated.
        let is_broadcast = |atom: &Atom| atom.as_call().is_some_and(|call| call.function == Function::Broadcast);
        return if dropped.any_atom(&is_broadcast) {
            dropped.evaluate(&|other| (other == symbol).then_some(1)) == Some(1)
        } else {
            dropped.substitute(&|other| (other == symbol).then_some(Dim::ONE)) == Dim::ONE
        };
    }
    let symbols = kept.symbols();
    if matches!(symbols.as_slice(), [only] if only.bounds().at_least(0))
        && symbols == dropped.symbols()
        && let (Some(kept), Some(dropped)) = (zeros(&(kept - 1)), zeros(&(dropped - 1)))
    {
        return kept.is_empty() || (dropped.start <= kept.start && kept.end <= dropped.end);
    }
    dropped.prove_le(kept) == Some(true) && kept.min(&Dim::ONE).prove_le(dropped) == Some(true)
}

/// Applies `function`, leaving out each argument that another one `overrides`.
fn pick(function: Function, left: &Dim, right: &Dim, overrides: fn(&Dim, &Dim) -> bool) -> Dim {
    if left.is_unknown() || right.is_unknown() {
        return left.joined(right, None);
    }
    if left == right || overrides(left, right) {
        return left.clone();
    }
    if overrides(right, left) {
        return right.clone();
    }
    let mut arguments = flattened(function, left);
    for argument in &flattened(function, right) {
        if !arguments.iter().any(|kept| overrides(kept, argument)) {
            arguments.retain(|dropped| !overrides(argument, dropped));
            arguments.push(argument.clone());
        }
    }
    arguments.sort_by(Dim::structural_order);
    let combine = match function {
        Function::Min => Bounds::smaller,
        Function::Max => Bounds::larger,
        _ => Bounds::either,
    };
    let bounds = arguments.iter().map(Dim::bounds).reduce(combine).unwrap_or_default();
    let picked = match arguments.len() {
        1 => arguments.pop(),
        ..=MAX_ARGUMENTS => Some(from_atom(Atom::call(function, arguments, bounds))),
        _ => None,
    };
    left.joined(right, picked)
}

/// The arguments of `dim` if it is a call of `function`, or else `dim` itself.
fn flattened(function: Function, dim: &Dim) -> Vec<Dim> {
    match dim.as_atom().and_then(Atom::as_call) {
        Some(call) if call.function == function => call.arguments.clone(),
        _ => as_extreme(dim)
            .filter(|(own, _)| *own == function)
            .map_or_else(|| vec![dim.clone()], |(_, arguments)| arguments),
    }
}

/// `dim` as a minimum or a maximum, with a sign and a constant taken inside: `3-min(a,b)` is `max(3-a,3-b)`.
pub(crate) fn as_extreme(dim: &Dim) -> Option<(Function, Vec<Dim>)> {
    let ([term], constant) = dim.parts()? else { return None };
    let call = term.lone_atom()?.as_call()?;
    let function = match (call.function, term.coefficient) {
        (Function::Min, 1) | (Function::Max, -1) => Function::Min,
        (Function::Max, 1) | (Function::Min, -1) => Function::Max,
        _ => return None,
    };
    let arguments: Vec<Dim> = call.arguments.iter().map(|argument| argument * term.coefficient + constant).collect();
    (!arguments.iter().any(Dim::is_unknown)).then_some((function, arguments))
}
