//! A search for small sizes that meet every condition, so that a graph can be run.

use rustc_hash::FxHashMap;

use super::{Requirements, solve};
use crate::monotone::LARGE;
use crate::{Condition, Dim, Symbol, SymbolKind};

/// How many sizes are tried for a symbol on each side of the wanted one.
const CANDIDATES: usize = 12;
/// How many dead ends the search may back out of.
const MAX_RETREATS: usize = 2000;

type Sizes = FxHashMap<Symbol, i64>;

impl Requirements {
    /// A size for each of `symbols`, close to `near` and 0 only as a last resort, such that all conditions hold.
    ///
    /// Conditions on sizes that depend on data are left aside. `None` if a bounded search finds no such sizes.
    pub fn sample(&self, symbols: &[Symbol], near: i64) -> Option<Vec<(Symbol, i64)>> {
        self.sample_each(symbols, &|_| near)
    }

    /// The same with a size to be close to for each symbol.
    pub fn sample_each(&self, symbols: &[Symbol], near: &dyn Fn(&Symbol) -> i64) -> Option<Vec<(Symbol, i64)>> {
        let wanted: Vec<Dim> = symbols.iter().map(|symbol| self.resolve(&symbol.clone().into())).collect();
        let of_inputs = |symbol: &Symbol| matches!(symbol.kind(), SymbolKind::Named | SymbolKind::Unnamed);
        let conditions: Vec<Condition> =
            (self.accepted.iter().map(|(condition, _)| condition.map(&|side| self.resolve(side))))
                .chain(self.deduced().into_iter().map(|(_, value)| Condition::AtMost(Dim::ZERO, value)))
                .filter(|condition| condition.symbols().iter().all(of_inputs))
                .collect();
        let mut free: Vec<Symbol> =
            wanted.iter().flat_map(Dim::symbols).chain(conditions.iter().flat_map(Condition::symbols)).collect();
        free.sort();
        free.dedup();
        // Each condition is tested when its last symbol is chosen.
        let mut due: Vec<Vec<&Condition>> = vec![Vec::new(); free.len()];
        for condition in &conditions {
            match condition.symbols().last() {
                Some(last) => due[free.binary_search(last).ok()?].push(condition),
                None if condition.holds() == Some(false) => return None,
                None => {}
            }
        }
        let sizes = self.search(&free, &due, near)?;
        let size =
            |(symbol, dim): (&Symbol, &Dim)| Some((symbol.clone(), dim.evaluate(&|free| sizes.get(free).copied())?));
        symbols.iter().zip(&wanted).map(size).collect()
    }

    fn search(&self, free: &[Symbol], due: &[Vec<&Condition>], near: &dyn Fn(&Symbol) -> i64) -> Option<Sizes> {
        let mut sizes = Sizes::default();
        let mut untried: Vec<Vec<i64>> = Vec::new();
        let mut retreats = 0;
        while let Some(symbol) = free.get(untried.len()) {
            let bounds = symbol.bounds();
            let near = near(symbol).max(bounds.lo.unwrap_or(0)).min(bounds.hi.unwrap_or(LARGE)).clamp(0, LARGE);
            untried.push(self.candidates(symbol, &due[untried.len()], &sizes, near));
            while untried.last()?.is_empty() {
                untried.pop();
                retreats += 1;
            }
            if retreats > MAX_RETREATS {
                return None;
            }
            let size = untried.last_mut()?.pop()?;
            sizes.insert(free[untried.len() - 1].clone(), size);
        }
        Some(sizes)
    }

    /// Sizes for `symbol` that meet `conditions` at the sizes chosen so far, best last.
    fn candidates(&self, symbol: &Symbol, conditions: &[&Condition], chosen: &Sizes, near: i64) -> Vec<i64> {
        let others = |other: &Symbol| chosen.get(other).filter(|_| other != symbol).map(|size| Dim::from(*size));
        let conditions: Vec<Condition> =
            conditions.iter().map(|condition| condition.map(&|side| side.substitute(&others))).collect();
        let mut open = self.knowledge.get(symbol).map(|known| known.sizes.clone()).unwrap_or_default();
        for allowed in conditions.iter().filter_map(solve::solutions) {
            open = open.intersection(&allowed).unwrap_or(open);
        }
        let mut sizes: Vec<i64> =
            open.ascending(near).take(CANDIDATES).chain(open.descending(near - 1).take(CANDIDATES)).collect();
        sizes.retain(|size| {
            let at_size = |side: &Dim| side.evaluate(&|_| Some(*size)).map_or(Dim::UNKNOWN, Dim::from);
            symbol.bounds().contains(*size)
                && conditions.iter().all(|condition| condition.map(&at_size).holds() == Some(true))
        });
        sizes.sort_by_key(|size| std::cmp::Reverse((*size == 0 && near != 0, size.abs_diff(near), *size < near)));
        sizes
    }
}
