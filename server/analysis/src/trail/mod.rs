//! Trails: where a dim, a dtype or a value was made, and each node that moved it.
//!
//! A trail starts at a [`Lead`] and goes upstream, through subgraphs and calls, by asking each node what that aspect of
//! its result was computed from. Nodes that merely pass it on are walked through and never shown.

mod lead;
mod ranking;
mod sources;
mod step;
mod wording;

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use tensorlint_ops::Aspect;

pub(crate) use self::lead::{Lead, Observed};
pub(crate) use self::ranking::notes;
pub(crate) use self::step::{Effect, Step};
pub use self::wording::Note;
use crate::engine::ValueView;

/// The most related locations of one diagnostic.
pub(crate) const MOST_NOTES: usize = 12;
/// The most steps of one trail.
pub(crate) const MOST_STEPS: usize = 2_000;

/// Where an aspect of a value comes from, nearest first: a dozen places at most.
pub fn explain(value: &ValueView<'_>, aspect: Aspect) -> Vec<Note> {
    let trail = follow(&Lead::new(value, aspect), MOST_STEPS, &mut |_| true);
    notes(&[trail], MOST_NOTES)
}

/// Walks upstream from `start` for at most `most` steps, going past those for which `goes_on` is true.
pub(crate) fn follow<'a>(start: &Lead<'a>, most: usize, goes_on: &mut dyn FnMut(&Step<'a>) -> bool) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    let mut seen = FxHashSet::default();
    let mut waiting = VecDeque::from([(start.clone(), 0)]);
    while steps.len() < most
        && let Some((lead, depth)) = waiting.pop_front()
    {
        let Some(item) = lead.value.definer() else { continue };
        if !seen.insert((item.key(), lead.value.name(), lead.aspect)) {
            continue;
        }
        let step = sources::step_back(lead, item, depth);
        if goes_on(&step) {
            waiting.extend(sources::axes_operand(&step).map(|axes| (axes, depth + 1)));
            if step.is_change() {
                waiting.extend(step.sources.iter().map(|source| (source.clone(), depth + 1)));
            } else {
                for source in step.sources.iter().rev() {
                    waiting.push_front((source.clone(), depth));
                }
            }
        }
        steps.push(step);
    }
    steps
}
