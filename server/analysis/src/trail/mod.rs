//! Trails: where a dim, a dtype or a value was made, and each node that moved it.
//!
//! A trail starts at a [`Lead`] and goes upstream, through subgraphs and calls, by asking each node what that aspect of
//! its result was computed from. Nodes that merely pass it on are walked through and never shown.

mod back;
mod words;

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use tensorlint_dims::Dim;
use tensorlint_graph::{Place, Value};
use tensorlint_ops::Aspect;

use crate::{ItemView, ValueView};

/// The most related locations of one diagnostic.
pub(crate) const MOST_NOTES: usize = 12;
/// The most steps of one trail.
pub(crate) const MOST_STEPS: usize = 2_000;
/// The most nodes shown that left a size as it was.
const MOST_KEPT: usize = 4;
/// How many of the nodes that come last before the fault are shown, however indirect their part in it.
const LATEST: usize = 4;

/// One aspect of one value.
#[derive(Clone)]
pub struct Lead<'a> {
    pub value: ValueView<'a>,
    pub aspect: Aspect,
}

/// A place and what happened there.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub place: Place,
    pub message: String,
}

/// What an item did to the aspect that is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deed {
    /// It is written there: an input, an initializer or a constant.
    Wrote,
    /// The node computed it.
    Made,
    /// The node put it in another position.
    Moved,
    /// The node left it alone, though with other attributes it would not have.
    Kept,
    Passed,
}

/// One item on a trail.
#[derive(Clone)]
pub(crate) struct Step<'a> {
    pub lead: Lead<'a>,
    /// What defines the lead's value.
    pub item: ItemView<'a>,
    pub deed: Deed,
    /// What it was computed from.
    pub sources: Vec<Lead<'a>>,
    /// How many steps between the start and this one made or moved it.
    pub depth: usize,
}

/// Where an aspect of a value comes from, nearest first: a dozen places at most.
pub fn explain(value: &ValueView<'_>, aspect: Aspect) -> Vec<Note> {
    notes(&[follow(&Lead::new(value, aspect), MOST_STEPS, &mut |_| true)], MOST_NOTES)
}

/// Walks upstream from `start` for at most `most` steps, going past those for which `goes_on` is true.
pub(crate) fn follow<'a>(start: &Lead<'a>, most: usize, goes_on: &mut dyn FnMut(&Step<'a>) -> bool) -> Vec<Step<'a>> {
    let (mut steps, mut seen) = (Vec::new(), FxHashSet::default());
    let mut waiting = VecDeque::from([(start.clone(), 0)]);
    while let Some((lead, depth)) = waiting.pop_front().filter(|_| steps.len() < most) {
        let Some(item) = lead.value.definer() else { continue };
        if !seen.insert((item.key(), lead.value.name(), lead.aspect)) {
            continue;
        }
        let (deed, sources) = back::step_back(&lead, &item);
        let step = Step { lead, item, deed, sources, depth };
        if goes_on(&step) {
            waiting.extend(back::axes_operand(&step).map(|axes| (axes, depth + 1)));
            if step.is_change() {
                waiting.extend(step.sources.iter().map(|source| (source.clone(), depth + 1)));
            } else {
                step.sources.iter().rev().for_each(|source| waiting.push_front((source.clone(), depth)));
            }
        }
        steps.push(step);
    }
    steps
}

/// The `most` steps of `trails` that are likeliest to be the cause. The trail with the nearest change comes first.
pub(crate) fn notes(trails: &[Vec<Step<'_>>], most: usize) -> Vec<Note> {
    let mut ranked = Vec::new();
    for (index, trail) in trails.iter().enumerate() {
        let is_near_change = |step: &Step<'_>| step.is_change() && step.depth == 0;
        let side = (trail.iter().position(is_near_change).unwrap_or(usize::MAX), index);
        let (mut kept, mut written) = (0, 0);
        for step in trail {
            let score = match step.deed {
                Deed::Passed => continue,
                Deed::Kept => {
                    kept += 1;
                    2 * step.depth + 1 + 2 * kept
                }
                // Every trail shows where it starts, however long it is.
                Deed::Wrote if written == 0 && !step.is_parameter() => {
                    written += 1;
                    2 * step.depth.min(2)
                }
                Deed::Wrote => 2 * step.depth + 1,
                // It has nothing that could be written wrongly.
                Deed::Moved if step.item.is("Shape") => 2 * step.depth + 4,
                Deed::Made | Deed::Moved => 2 * step.depth,
            };
            ranked.push((score, side, step));
        }
    }
    // A fault tends to surface soon after it is made.
    let mut latest: Vec<_> =
        ranked.iter().map(|(_, _, step)| &step.item).filter(|item| item.node().is_some()).collect();
    latest.retain(|item| !item.is("Shape") && !item.is("Constant"));
    latest.sort_by_key(|item| std::cmp::Reverse((item.order(), item.key())));
    latest.dedup_by_key(|item| item.key());
    let latest: Vec<_> = latest.into_iter().take(LATEST).map(ItemView::key).collect();
    ranked.iter_mut().filter(|(_, _, step)| latest.contains(&step.item.key())).for_each(|it| it.0 = it.0.min(1));
    ranked.sort_by_key(|&(score, side, _)| (score, side));
    let (mut shown, mut written, mut kept) = (FxHashSet::default(), FxHashSet::default(), 0);
    ranked.retain(|(_, (_, index), step)| {
        // One line may be the origin of both sides, and then says something different of each.
        let start = trails[*index].first().map(|first| first.lead.value.name());
        let is_new = match step.deed {
            Deed::Wrote => shown.insert((step.item.id(), start)) && written.insert((step.item.id(), step.lead.aspect)),
            _ => shown.insert((step.item.id(), None)),
        };
        kept += usize::from(is_new && step.deed == Deed::Kept);
        is_new && (step.deed != Deed::Kept || kept <= MOST_KEPT)
    });
    ranked.truncate(most);
    // A perm that leaves a size where it is has chosen its place as much as one that moves it.
    let is_idle = |step: &Step<'_>| step.deed == Deed::Kept && !step.item.is("Transpose");
    ranked.sort_by_key(|&(_, side, step)| (side, is_idle(step), step.depth));
    // The nearest node of each trail comes before the rest of any.
    let mut headed = FxHashSet::default();
    let (heads, rest): (Vec<_>, Vec<_>) =
        ranked.into_iter().partition(|&(_, side, step)| headed.insert(side) && step.deed != Deed::Wrote);
    heads.into_iter().chain(rest).map(|(_, _, step)| words::note(step)).collect()
}

impl<'a> Lead<'a> {
    pub fn new(value: &ValueView<'a>, aspect: Aspect) -> Lead<'a> {
        Lead { value: value.clone(), aspect }
    }

    /// The size that it stands for, if it is a dim or an integer element.
    pub(crate) fn size(&self) -> Option<Dim> {
        let fact = self.value.fact();
        match (self.aspect, &fact.value) {
            (Aspect::Dim(axis), _) => fact.ty.innermost()?.shape.as_ref()?.get(axis).cloned(),
            (Aspect::Element(at), Value::Sizes(dims)) => dims.get(at).cloned(),
            (Aspect::Element(at), Value::Const(tensor)) => tensor.ints()?.get(at).map(|&number| number.into()),
            _ => None,
        }
    }

    /// What it is, for a message: a size, a dtype, a rank or some elements.
    pub(crate) fn shown(&self) -> String {
        words::shown(self)
    }
}

impl Step<'_> {
    /// Whether a node made or moved the aspect here.
    pub fn is_change(&self) -> bool {
        matches!(self.deed, Deed::Made | Deed::Moved)
    }

    /// Whether it is about elements, such as a stride or a target shape, rather than a type.
    pub fn is_parameter(&self) -> bool {
        matches!(self.lead.aspect, Aspect::Element(_) | Aspect::Value)
    }
}
