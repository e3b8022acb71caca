//! Splitting an equation of products into one equation for each dim.
//!
//! Cutting an image into windows needs `(H//4)*(W//4) == 7*(H//28) * 7*(W//28)`. No factor on the right can exceed its
//! partner on the left, so unless the tensor is empty, each must equal its partner.

use super::solve::solutions;
use crate::{Condition, Dim, Symbol, SymbolKind};

/// The largest size that is tried as one at which the equation holds.
const LARGEST_BASE: i64 = 1024;
const MOST_SYMBOLS: usize = 4;

/// Conditions on one dim each that together say what `condition` says of tensors that are not empty.
pub(super) fn split(condition: &Condition) -> Option<Vec<Condition>> {
    let Condition::Equal(left, right) = condition else { return None };
    let symbols = condition.symbols();
    if symbols.len() > MOST_SYMBOLS || symbols.iter().any(|symbol| symbol.kind() != SymbolKind::Named) {
        return None;
    }
    let at = |dim: &Dim, size: i64| dim.evaluate(&|_| Some(size));
    let base = (1..=LARGEST_BASE).find(|&size| at(left, size) > Some(0) && at(left, size) == at(right, size))?;
    let (lefts, rights) = (factors(left, &symbols, base)?, factors(right, &symbols, base)?);
    let is_bounded = |lesser: &[Dim], greater: &[Dim]| lesser.iter().zip(greater).all(|(a, b)| never_exceeds(a, b));
    if !is_bounded(&lefts, &rights) && !is_bounded(&rights, &lefts) {
        return None;
    }
    Some(lefts.into_iter().zip(rights).map(|(left, right)| Condition::Equal(left, right)).collect())
}

/// `dim` as it varies with each symbol while the others are `base`, if it is their product up to a constant.
fn factors(dim: &Dim, symbols: &[Symbol], base: i64) -> Option<Vec<Dim>> {
    let alone = |own: &Symbol| dim.substitute(&|symbol| (symbol != own).then(|| base.into()));
    let factors: Vec<Dim> = symbols.iter().map(alone).collect();
    let at_base = Dim::from(dim.evaluate(&|_| Some(base))?);
    let scaled = dim * Dim::product(std::iter::repeat_n(&at_base, symbols.len() - 1));
    if scaled.is_unknown() || scaled != Dim::product(&factors) { None } else { Some(factors) }
}

fn never_exceeds(lesser: &Dim, greater: &Dim) -> bool {
    let exceeds = Condition::AtMost(greater + 1, lesser.clone());
    exceeds.holds() == Some(false) || solutions(&exceeds).is_some_and(|sizes| sizes.count() == 0)
}
