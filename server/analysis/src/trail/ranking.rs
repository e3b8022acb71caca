//! Choosing the steps of some trails that are likeliest to be the cause, and the order to show them in.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::step::{Effect, Step};
use super::wording::{Note, note};
use crate::engine::ItemView;

/// The most nodes shown that left a size as it was.
const MOST_KEPT: usize = 4;
/// How many of the nodes that come last before the fault are shown, however indirect their part in it.
const LATEST: usize = 4;

struct Candidate<'s, 'a> {
    step: &'s Step<'a>,
    /// The lower, the likelier it is to be the cause.
    score: usize,
    /// How far along its trail the first change is. The trail with the nearest comes first.
    first_change: usize,
    trail: usize,
}

impl Candidate<'_, '_> {
    fn trail_order(&self) -> (usize, usize) {
        (self.first_change, self.trail)
    }
}

/// Notes for the `most` likeliest steps of `trails`.
pub(crate) fn notes(trails: &[Vec<Step<'_>>], most: usize) -> Vec<Note> {
    let mut candidates = Vec::new();
    for (index, trail) in trails.iter().enumerate() {
        score_steps(index, trail, &mut candidates);
    }
    favour_latest_nodes(&mut candidates);
    candidates.sort_by_key(|candidate| (candidate.score, candidate.trail_order()));
    drop_repeats(trails, &mut candidates);
    candidates.truncate(most);

    // A perm that leaves a size where it is has chosen its place as much as one that moves it.
    let is_idle = |step: &Step<'_>| step.effect == Effect::Kept && !step.item.acts_as("Transpose");
    candidates.sort_by_key(|candidate| (candidate.trail_order(), is_idle(candidate.step), candidate.step.depth));
    // The nearest node of each trail comes before the rest of any.
    let mut started = FxHashSet::default();
    let (heads, rest): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|it| started.insert(it.trail) && it.step.effect != Effect::Wrote);
    heads.into_iter().chain(rest).map(|candidate| note(candidate.step)).collect()
}

fn score_steps<'s, 'a>(index: usize, trail: &'s [Step<'a>], candidates: &mut Vec<Candidate<'s, 'a>>) {
    let first_change = trail.iter().position(|step| step.is_change() && step.depth == 0).unwrap_or(usize::MAX);
    let mut kept = 0;
    let mut has_origin = false;
    for step in trail {
        let score = match step.effect {
            Effect::Passed => continue,
            Effect::Kept => {
                kept += 1;
                2 * step.depth + 1 + 2 * kept
            }
            // Every trail shows where it starts, however long it is.
            Effect::Wrote if !has_origin && !step.is_about_elements() => {
                has_origin = true;
                2 * step.depth.min(2)
            }
            Effect::Wrote => 2 * step.depth + 1,
            // A Shape has nothing that could be written wrongly.
            Effect::Moved if step.item.acts_as("Shape") => 2 * step.depth + 4,
            Effect::Made | Effect::Moved => 2 * step.depth,
        };
        candidates.push(Candidate { step, score, first_change, trail: index });
    }
}

/// A fault tends to surface soon after it is made.
fn favour_latest_nodes(candidates: &mut [Candidate<'_, '_>]) {
    let mut nodes: Vec<&ItemView<'_>> = candidates.iter().map(|candidate| &candidate.step.item).collect();
    nodes.retain(|item| item.node().is_some() && !item.acts_as("Shape") && !item.is("Constant"));
    nodes.sort_by_key(|item| Reverse((item.order(), item.key())));
    nodes.dedup_by_key(|item| item.key());
    let latest: Vec<usize> = nodes.into_iter().take(LATEST).map(ItemView::key).collect();
    for candidate in candidates.iter_mut().filter(|candidate| latest.contains(&candidate.step.item.key())) {
        candidate.score = candidate.score.min(1);
    }
}

/// Leaves each item once, and only a few of the nodes that changed nothing.
fn drop_repeats(trails: &[Vec<Step<'_>>], candidates: &mut Vec<Candidate<'_, '_>>) {
    let mut shown = FxHashSet::default();
    let mut origins = FxHashSet::default();
    let mut kept = 0;
    candidates.retain(|candidate| {
        let step = candidate.step;
        if step.effect == Effect::Wrote {
            // One line may be the origin of both sides, and then says something different of each.
            let start = trails[candidate.trail].first().map(|first| first.lead.value.name());
            return shown.insert((step.item.id(), start)) && origins.insert((step.item.id(), step.lead.aspect));
        }
        if !shown.insert((step.item.id(), None)) {
            return false;
        }
        kept += usize::from(step.effect == Effect::Kept);
        step.effect != Effect::Kept || kept <= MOST_KEPT
    });
}
