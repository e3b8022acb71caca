//! One fault gives one diagnostic: following trails, and folding each draft into the one that it is a consequence of.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Aspect;

use super::wrong_opset;
use crate::diagnostics::declaration_mismatch;
use crate::drafting::{Draft, Merging};
use crate::engine::ItemView;
use crate::trail;
use crate::trail::{Effect, Lead, Observed, Step};

/// The most steps of all trails together, after which each gets only [`FEW_STEPS`].
const MOST_STEPS: usize = 30_000;
const FEW_STEPS: usize = 16;
/// The most trails of one draft.
const MOST_LEADS: usize = 8;

/// What becomes of many nodes that are at fault for one reason, though each can be mended alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Floods {
    /// One diagnostic, for people to read.
    Joined,
    /// A diagnostic for each, so that their fixes can be applied at once.
    Apart,
}

/// Drafts, and for each the one that it is merged into, or else itself.
struct Groups<'a> {
    drafts: Vec<Draft<'a>>,
    parents: Vec<usize>,
}

/// The drafts to show, each holding those that are about the same fault.
pub(super) fn merge(drafts: Vec<Draft<'_>>, floods: Floods) -> Vec<Draft<'_>> {
    let mut groups = Groups { parents: (0..drafts.len()).collect(), drafts };
    groups.join_repeats();
    if floods == Floods::Joined {
        for (merged, shown) in wrong_opset::gather(&mut groups.drafts) {
            groups.join(merged, shown);
        }
    }
    groups.follow_trails();
    groups.join_shared_causes();
    let roots: Vec<_> = (0..groups.drafts.len()).map(|index| groups.root(index)).collect();
    let mut drafts: Vec<_> = groups.drafts.into_iter().map(Some).collect();
    for (index, &root) in roots.iter().enumerate().filter(|(index, root)| index != *root) {
        if let (Some(draft), Some(shown)) = (drafts[index].take(), &mut drafts[root]) {
            shown.merged.push(draft);
        }
    }
    drafts.into_iter().flatten().collect()
}

/// Whether what `draft` says of its node bears on this aspect of the node's result.
fn bears_on(draft: &Draft<'_>, aspect: Aspect) -> bool {
    let is_elements = matches!(aspect, Aspect::Element(_) | Aspect::Value);
    match draft.code {
        code::DTYPE_MISMATCH | code::UNSUPPORTED_DTYPE => is_elements || aspect == Aspect::DType,
        code::LOSSY_CAST | code::INTEGER_OVERFLOW => is_elements,
        code::POOLING_WINDOW | code::RESIZE_LENGTH => matches!(aspect, Aspect::Dim(2..)),
        declaration_mismatch::CODE => {
            !is_elements && draft.leads.iter().all(|lead| (lead.aspect == Aspect::DType) == (aspect == Aspect::DType))
        }
        _ => aspect != Aspect::DType,
    }
}

impl Groups<'_> {
    fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    fn join(&mut self, merged: usize, shown: usize) {
        let (merged, shown) = (self.root(merged), self.root(shown));
        self.parents[merged] = shown;
    }

    fn is_shown(&self, index: usize) -> bool {
        self.parents[index] == index
    }

    /// Whether it outranks a warning or a declaration that it follows from.
    fn is_failure(&self, index: usize) -> bool {
        self.drafts[index].merging == Merging::Failure && self.drafts[index].severity == Severity::Error
    }

    /// The same draft in several calls, several failures of one node, and what is said once a file.
    fn join_repeats(&mut self) {
        let (mut by_place, mut by_key, mut by_node) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        for index in 0..self.drafts.len() {
            let draft = &self.drafts[index];
            let instance = draft.item.as_ref().map(ItemView::key);
            let first = match draft.merging {
                Merging::OncePer(key) => *by_key.entry((draft.code, key)).or_insert(index),
                _ if self.is_failure(index) => *by_node.entry(draft.place.item).or_insert(index),
                _ => {
                    let first = *by_place.entry((draft.code, draft.place)).or_insert(index);
                    let earlier = &self.drafts[first];
                    let is_repeat =
                        earlier.item.as_ref().map(ItemView::key) != instance || earlier.message == draft.message;
                    if is_repeat { first } else { index }
                }
            };
            if self.drafts[first].is_conditional && !draft.is_conditional {
                self.join(first, index);
            } else {
                self.join(index, first);
            }
        }
    }

    fn follow_trails(&mut self) {
        let mut claims: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (index, draft) in self.drafts.iter().enumerate() {
            if let (Some(item), Merging::Failure | Merging::Declaration | Merging::Cause) = (&draft.item, draft.merging)
            {
                claims.entry(item.key()).or_default().push(index);
            }
        }
        let mut budget = MOST_STEPS;
        for index in 0..self.drafts.len() {
            let (draft, mut met) = (&self.drafts[index], Vec::new());
            let is_merging = matches!(draft.merging, Merging::Failure | Merging::Declaration);
            let mut goes_on = |step: &Step<'_>| {
                let others = claims.get(&step.item.key()).into_iter().flatten().filter(|&&other| other != index);
                let mut goes_on = true;
                for &other in others.filter(|&&other| is_merging && bears_on(&self.drafts[other], step.lead.aspect)) {
                    met.push(other);
                    let are_declarations = [draft.merging, self.drafts[other].merging] == [Merging::Declaration; 2];
                    goes_on &= !self.is_failure(other) && !are_declarations;
                }
                goes_on
            };
            let mut trails = Vec::new();
            for lead in draft.leads.iter().take(MOST_LEADS).filter(|_| self.is_shown(index)) {
                let steps = trail::follow(lead, budget.clamp(FEW_STEPS, trail::MOST_STEPS), &mut goes_on);
                budget = budget.saturating_sub(steps.len());
                trails.push(steps);
            }
            self.drafts[index].trails = trails;
            for other in met {
                self.join_consequence(other, index);
            }
        }
    }

    /// Of two drafts on one fault, shows the one that says more.
    fn join_consequence(&mut self, earlier: usize, later: usize) {
        let (earlier, later) = (self.root(earlier), self.root(later));
        if self.weight(later) > self.weight(earlier) { self.join(earlier, later) } else { self.join(later, earlier) }
    }

    fn weight(&self, index: usize) -> u8 {
        let draft = &self.drafts[index];
        match draft.merging {
            Merging::Failure if draft.severity == Severity::Error && !draft.is_conditional => 4,
            // The declaration holds the length that another tool gives, so the model is not proved wrong.
            Merging::Cause if matches!(draft.code, code::POOLING_WINDOW | code::RESIZE_LENGTH | code::SLICE_END) => 3,
            Merging::Declaration => 2,
            Merging::Failure => 1,
            _ => 0,
        }
    }

    /// Failures at several consumers of one wrong value.
    fn join_shared_causes(&mut self) {
        let mut first_blamers: FxHashMap<SuspectKey, Blamer> = FxHashMap::default();
        for index in 0..self.drafts.len() {
            let draft = &self.drafts[index];
            if !matches!(draft.merging, Merging::Failure | Merging::Declaration) {
                continue;
            }
            let sides: Vec<_> = draft.leads.iter().take(MOST_LEADS).map(Lead::observed).collect();
            for Suspect { key, side, is_change } in suspects_of(draft) {
                let first = first_blamers.entry(key).or_insert_with(|| Blamer {
                    index,
                    sides: sides.clone(),
                    side: side.clone(),
                });
                // Two consumers that see the same size and want different ones do not have that size to blame.
                if is_same_disagreement(&first.sides, &sides) || (is_change && first.side != side) {
                    self.join_consequence(first.index, index);
                }
            }
        }
    }
}

/// An item's key, and whether it is its dtype that is suspected.
type SuspectKey = (usize, bool);

/// A step that could alone be the cause of a draft.
struct Suspect {
    key: SuspectKey,
    /// The side of the disagreement that it leads to.
    side: Observed,
    /// Whether a node made a change there.
    is_change: bool,
}

/// The first draft that has some suspect.
struct Blamer {
    index: usize,
    sides: Vec<Observed>,
    /// The side that the suspect leads to.
    side: Observed,
}

fn is_same_disagreement(a: &[Observed], b: &[Observed]) -> bool {
    let count = |sides: &[Observed], side: &Observed| sides.iter().filter(|other| *other == side).count();
    a.len() == b.len() && a.iter().all(|side| count(a, side) == count(b, side))
}

/// What both sides of the disagreement pass through is not among them.
fn suspects_of(draft: &Draft<'_>) -> Vec<Suspect> {
    let key = |step: &Step<'_>| (step.item.key(), step.lead.aspect == Aspect::DType);
    let mut sides: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
    for (lead, trail) in draft.leads.iter().zip(&draft.trails) {
        for step in trail.iter().filter(|step| step.effect != Effect::Passed) {
            sides.entry((key(step), step.lead.aspect)).or_default().insert(lead.value.name());
        }
    }
    let mut found = Vec::new();
    for (lead, trail) in draft.leads.iter().zip(&draft.trails) {
        for step in trail.iter().filter(|step| step.is_change() && sides[&(key(step), step.lead.aspect)].len() == 1) {
            found.push(Suspect { key: key(step), side: lead.observed(), is_change: true });
        }
    }
    // With no node to blame, it is the operand that the fault names first.
    if found.is_empty()
        && let (Some(lead), Some(trail)) = (draft.leads.first(), draft.trails.first())
        && let Some(step) = trail.iter().find(|step| step.effect == Effect::Wrote)
    {
        found.push(Suspect { key: key(step), side: lead.observed(), is_change: false });
    }
    found
}
