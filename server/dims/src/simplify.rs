//! Identities that the normal form does not apply by itself, since they pay only when terms then cancel.

use crate::Dim;
use crate::atom::{Atom, Function};

impl Dim {
    /// The same value, with parts that complement each other joined.
    ///
    /// `min(T,3)+max(T-3,0)` is `T`, and `H-H//2` is `(H+1)//2`.
    #[must_use]
    pub fn simplified(&self) -> Dim {
        if self.terms().len() < 2 {
            return self.clone();
        }
        let mut best = self.clone();
        if self.atoms().filter_map(as_choice_of_two).count() > 1 {
            best = best.or_lighter(self.rewrite(&by_excess));
        }
        for quotient in self.terms().iter().filter_map(|term| term.lone_atom()) {
            if let Some(other) = by_other_half(quotient) {
                best = best.or_lighter(best.rewrite(&|atom| (atom == quotient).then(|| other.clone())));
            }
        }
        if self.is_noted_as_size() { best.as_size() } else { best }
    }

    /// `other`, which has the same value, if it is shorter.
    pub(crate) fn or_lighter(&self, other: Dim) -> Dim {
        if !other.is_unknown() && other.weight() < self.weight() { other } else { self.clone() }
    }
}

fn as_choice_of_two(atom: &Atom) -> Option<(Function, &Dim, &Dim)> {
    let call = atom.as_call().filter(|call| matches!(call.function, Function::Min | Function::Max))?;
    let [first, second] = call.arguments.as_slice() else { return None };
    Some((call.function, first, second))
}

/// A minimum or maximum in terms of `max(gap, 0)`, the gap's sign being fixed by its leading term.
fn by_excess(atom: &Atom) -> Option<Dim> {
    let (function, first, second) = as_choice_of_two(atom)?;
    let ascending = (first - second).terms().first()?.coefficient < 0;
    let (high, low) = if ascending { (second, first) } else { (first, second) };
    let excess = (high - low).max(&Dim::ZERO);
    Some(if function == Function::Max { low + excess } else { high - excess })
}

/// `x//(2*c)` as `x//c - (x+c)//(2*c)`.
fn by_other_half(atom: &Atom) -> Option<Dim> {
    let (dividend, divisor) = atom.as_constant_quotient().filter(|(_, divisor)| divisor % 2 == 0)?;
    Some(dividend.floor_div(&(divisor / 2).into()) - (dividend + divisor / 2).floor_div(&divisor.into()))
}
