//! Finding few nodes that, kept in float32, bring a model's error within bounds.

use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;
use tensorlint_execute::{NoObserver, Request};
use tensorlint_graph::{Fact, ItemId, Model};

use super::keeping::Keeping;
use crate::editing::Rewidening;
use crate::engine::Control;
use crate::run::RunError;
use crate::running::distance::distance;

/// After this many runs, the nodes that have not been tried stay in float32.
const MOST_RUNS: usize = 100;

/// Runs of one model, with some of its nodes narrowed.
pub(super) struct Trials<'a> {
    pub model: &'a Model,
    pub narrowing: &'a Rewidening<'a>,
    pub run: Request,
    /// What it gives in float32.
    pub outputs: Vec<Fact>,
    pub control: &'a Control,
    pub runs: usize,
}

impl Trials<'_> {
    pub fn error(&mut self, narrowed: &FxHashSet<ItemId>) -> Result<f64, RunError> {
        self.runs += 1;
        self.control.progress.fetch_add(1, Ordering::Relaxed);
        let Some(model) = self.model.apply(&self.narrowing.edits(&|node| narrowed.contains(&node))) else {
            return Ok(f64::INFINITY);
        };
        let found = tensorlint_execute::run(&model, &self.run, &mut NoObserver).map_err(|_| RunError::Cancelled)?;
        Ok(found.outputs.iter().zip(&self.outputs).map(|(found, exact)| distance(found, exact)).fold(0.0, f64::max))
    }
}

pub(super) struct Found {
    pub kept: FxHashSet<ItemId>,
    /// Those of them that are kept for no reason but the error.
    pub searched: FxHashSet<ItemId>,
    pub error: f64,
}

/// Keeps the nodes with large numbers. If the error is still over `aim`, keeps all, and gives them back by halves.
pub(super) fn fewest_kept(trials: &mut Trials<'_>, keeping: &Keeping<'_>, aim: f64) -> Result<Found, RunError> {
    let settled: FxHashSet<ItemId> = keeping.large.union(&keeping.counting).copied().collect();
    let error = trials.error(&keeping.narrowed(&settled))?;
    if error <= aim {
        return Ok(Found { kept: settled, searched: FxHashSet::default(), error });
    }
    let open: Vec<ItemId> =
        keeping.movable.iter().filter(|it| !keeping.follows_its_readers(it)).map(|it| it.id()).collect();
    let open: Vec<ItemId> = open.into_iter().filter(|node| !settled.contains(node)).collect();
    let (mut kept, mut error) = (settled.iter().chain(&open).copied().collect::<FxHashSet<_>>(), 0.0);
    // The largest groups come first, so that the most is given back if the runs come to an end.
    let mut groups = std::collections::VecDeque::from(halves(&open));
    while let Some(group) = groups.pop_front().filter(|_| trials.runs < MOST_RUNS) {
        let fewer: FxHashSet<ItemId> = kept.difference(&group.iter().copied().collect()).copied().collect();
        let found = trials.error(&keeping.narrowed(&fewer))?;
        if found <= aim {
            (kept, error) = (fewer, found);
        } else {
            groups.extend(halves(group));
        }
    }
    Ok(Found { searched: kept.difference(&settled).copied().collect(), kept, error })
}

/// None, if there is only one node. The later half comes first: an error that is made late has less time to grow.
fn halves(nodes: &[ItemId]) -> Vec<&[ItemId]> {
    let (earlier, later) = nodes.split_at(nodes.len() / 2);
    if earlier.is_empty() { Vec::new() } else { vec![later, earlier] }
}
