//! Multiply-adds: those of matrix products and convolutions, which is what papers and profilers count.

use tensorlint_analysis::{ItemView, ScopeView};
use tensorlint_dims::Dim;

/// The multiply-adds of a node: `None` for an op that has none, and unknown if its shapes are.
pub(crate) fn multiply_adds(item: &ItemView<'_>) -> Option<Dim> {
    let Some(body) = item.bodies().find(|body| body.function().is_some()) else { return item.multiply_adds() };
    match total(&body) {
        Total { uncounted: 1.., .. } => Some(Dim::UNKNOWN),
        Total { counted, .. } if counted == Dim::ZERO => None,
        Total { counted, .. } => Some(counted),
    }
}

/// The multiply-adds of a graph.
pub(crate) struct Total {
    pub counted: Dim,
    /// How many nodes are left out: their shapes are unknown, or they are in a subgraph that runs any number of times.
    pub uncounted: usize,
}

pub(crate) fn total(scope: &ScopeView<'_>) -> Total {
    let mut sum = Total { counted: Dim::ZERO, uncounted: 0 };
    for item in scope.nodes() {
        match multiply_adds(&item).map(|count| sum.counted.clone() + count) {
            Some(counted) if counted.is_printable() => sum.counted = counted,
            Some(_) => sum.uncounted += 1,
            None => {
                let mut nested = item.bodies().filter(|body| body.function().is_none()).map(|body| total(&body));
                sum.uncounted += usize::from(nested.any(|body| body.uncounted > 0 || body.counted != Dim::ZERO));
            }
        }
    }
    sum
}
