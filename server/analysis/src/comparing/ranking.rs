//! How much error each node of a narrow or quantized model adds by itself.
//!
//! The candidate is run again, and each value that has a partner is replaced by it. So the error of a value comes only
//! from the nodes since the last such ones.

use rustc_hash::FxHashMap;
use tensorlint_execute::{NodeRun, Observer, ScopeKey};
use tensorlint_graph::{Fact, Name, Tensor};

use super::feeding::Feed;
use super::judge::Judge;
use super::measure::Measure;
use super::partners::{Likeness, Side};
use super::runs::Variation;
use super::trace::Basis;
use crate::engine::Cancelled;

/// A value is taken for a step on the way to its partner if a later one comes this much closer to that.
const MUCH_CLOSER: f64 = 1.5;

/// The position of each value in the candidate's trace with the error that it adds, the largest first.
pub(super) fn rank(
    judge: &Judge<'_>,
    feed: &Feed,
    reference: &Side,
    candidate: &Side,
) -> Result<Vec<(usize, f64)>, Cancelled> {
    let mut replacer = Replacer { replacements: FxHashMap::default(), errors: Vec::new() };
    let mut closest: FxHashMap<usize, f64> = FxHashMap::default();
    for (position, entry) in candidate.trace.entries.iter().enumerate().rev() {
        let Some(partner) = candidate.partners[position].filter(|it| it.likeness != Likeness::Rearranged) else {
            continue;
        };
        let Some(wanted) = reference.entry(partner.entry).tensor().filter(|it| it.dtype().is_float()) else { continue };
        let best = closest.entry(partner.entry).or_insert(partner.error);
        *best = best.min(partner.error);
        let is_computed = entry.basis == Basis::Data && entry.node.is_some() && !entry.is_step;
        if is_computed && entry.scope == ScopeKey::MAIN && partner.error <= MUCH_CLOSER * *best {
            replacer.replacements.insert(entry.name, (position, wanted));
        }
    }
    let variation = Variation { observer: Some(&mut replacer), ..Variation::default() };
    judge.runner.run(judge.pair.candidate.inference.model(), &feed.candidate, variation)?;
    let mut errors = replacer.errors;
    errors.retain(|&(position, error)| error > 0.0 && !candidate.entry(position).is_moved());
    errors.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(errors)
}

struct Replacer<'a> {
    replacements: FxHashMap<Name, (usize, &'a Tensor)>,
    errors: Vec<(usize, f64)>,
}

impl Observer for Replacer<'_> {
    fn amend(&mut self, run: &NodeRun<'_>, results: &mut [Fact]) {
        for (name, result) in run.node.outputs.iter().zip(results).filter(|_| run.scope == ScopeKey::MAIN) {
            if let Some(&(position, wanted)) = self.replacements.get(name)
                && let Some(found) = result.constant().filter(|it| it.len() == wanted.len() && it.dtype().is_float())
            {
                self.errors.push((position, Measure::Overall.error(found, wanted)));
                *result = Tensor::from_f32(found.dtype(), found.shape(), wanted.to_f32().into_owned()).into();
            }
        }
    }
}
