//! One fault gives one diagnostic: following trails, and folding each report into the one that it is a consequence of.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_ops::Aspect;

use super::{Kind, Report};
use crate::trail::{self, Deed, Step};
use crate::{ItemView, code};

/// The most steps of all trails together, after which each gets only [`FEW_STEPS`].
const MOST_STEPS: usize = 30_000;
const FEW_STEPS: usize = 16;
/// The most trails of one report.
const MOST_LEADS: usize = 8;

/// Reports, and for each the one that it is merged into, or else itself.
struct Groups<'a> {
    reports: Vec<Report<'a>>,
    parents: Vec<usize>,
}

/// The reports to show, each holding those that are about the same fault.
pub(super) fn merge(reports: Vec<Report<'_>>) -> Vec<Report<'_>> {
    let mut groups = Groups { parents: (0..reports.len()).collect(), reports };
    groups.join_repeats();
    groups.follow_trails();
    groups.join_shared_causes();
    let roots: Vec<_> = (0..groups.reports.len()).map(|index| groups.root(index)).collect();
    let mut reports: Vec<_> = groups.reports.into_iter().map(Some).collect();
    for (index, &root) in roots.iter().enumerate().filter(|(index, root)| index != *root) {
        if let (Some(report), Some(shown)) = (reports[index].take(), &mut reports[root]) {
            shown.merged.push(report);
        }
    }
    reports.into_iter().flatten().collect()
}

/// Whether what `report` says of its node bears on this aspect of the node's result.
fn bears_on(report: &Report<'_>, aspect: Aspect) -> bool {
    let is_elements = matches!(aspect, Aspect::Element(_) | Aspect::Value);
    match report.code {
        code::DTYPE_MISMATCH | code::UNSUPPORTED_DTYPE => is_elements || aspect == Aspect::DType,
        code::LOSSY_CAST | code::INTEGER_OVERFLOW => is_elements,
        code::POOLING_WINDOW | code::RESIZE_LENGTH => matches!(aspect, Aspect::Dim(2..)),
        code::DECLARATION_MISMATCH => {
            !is_elements && report.leads.iter().all(|lead| (lead.aspect == Aspect::DType) == (aspect == Aspect::DType))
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
        self.reports[index].kind == Kind::Failure && self.reports[index].severity == Severity::Error
    }

    /// The same report in several calls, several failures of one node, and what is said once a file.
    fn join_repeats(&mut self) {
        let (mut by_place, mut by_key, mut by_node) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        for index in 0..self.reports.len() {
            let report = &self.reports[index];
            let instance = report.item.as_ref().map(ItemView::key);
            let first = match report.kind {
                Kind::Once(key) => *by_key.entry((report.code, key)).or_insert(index),
                _ if self.is_failure(index) => *by_node.entry(report.place.item).or_insert(index),
                _ => {
                    let first = *by_place.entry((report.code, report.place)).or_insert(index);
                    let earlier = &self.reports[first];
                    let is_repeat =
                        earlier.item.as_ref().map(ItemView::key) != instance || earlier.message == report.message;
                    if is_repeat { first } else { index }
                }
            };
            if self.reports[first].is_conditional && !report.is_conditional {
                self.join(first, index);
            } else {
                self.join(index, first);
            }
        }
    }

    fn follow_trails(&mut self) {
        let mut claims: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (index, report) in self.reports.iter().enumerate() {
            if let (Some(item), Kind::Failure | Kind::Declaration | Kind::Cause) = (&report.item, report.kind) {
                claims.entry(item.key()).or_default().push(index);
            }
        }
        let mut budget = MOST_STEPS;
        for index in 0..self.reports.len() {
            let (report, mut met) = (&self.reports[index], Vec::new());
            let is_merging = matches!(report.kind, Kind::Failure | Kind::Declaration);
            let mut goes_on = |step: &Step<'_>| {
                let others = claims.get(&step.item.key()).into_iter().flatten().filter(|&&other| other != index);
                let mut goes_on = true;
                for &other in others.filter(|&&other| is_merging && bears_on(&self.reports[other], step.lead.aspect)) {
                    met.push(other);
                    let are_declarations = [report.kind, self.reports[other].kind] == [Kind::Declaration; 2];
                    goes_on &= !self.is_failure(other) && !are_declarations;
                }
                goes_on
            };
            let mut trails = Vec::new();
            for lead in report.leads.iter().take(MOST_LEADS).filter(|_| self.is_shown(index)) {
                let steps = trail::follow(lead, budget.clamp(FEW_STEPS, trail::MOST_STEPS), &mut goes_on);
                budget = budget.saturating_sub(steps.len());
                trails.push(steps);
            }
            self.reports[index].trails = trails;
            for other in met {
                self.join_consequence(other, index);
            }
        }
    }

    /// Of two reports on one fault, shows the one that says more.
    fn join_consequence(&mut self, earlier: usize, later: usize) {
        let (earlier, later) = (self.root(earlier), self.root(later));
        if self.weight(later) > self.weight(earlier) { self.join(earlier, later) } else { self.join(later, earlier) }
    }

    fn weight(&self, index: usize) -> u8 {
        let report = &self.reports[index];
        match report.kind {
            Kind::Failure if report.severity == Severity::Error && !report.is_conditional => 4,
            // The declaration holds the length that another tool gives, so the model is not proved wrong.
            Kind::Cause if matches!(report.code, code::POOLING_WINDOW | code::RESIZE_LENGTH) => 3,
            Kind::Declaration => 2,
            Kind::Failure => 1,
            _ => 0,
        }
    }

    /// Failures at several consumers of one wrong value.
    fn join_shared_causes(&mut self) {
        // For each suspect: the first report that has it, that report's disagreement, and its side of that.
        let mut suspects: FxHashMap<_, (usize, Vec<String>, String)> = FxHashMap::default();
        for index in 0..self.reports.len() {
            let report = &self.reports[index];
            if !matches!(report.kind, Kind::Failure | Kind::Declaration) {
                continue;
            }
            let mut disagreement: Vec<_> = report.leads.iter().take(MOST_LEADS).map(trail::Lead::shown).collect();
            disagreement.sort();
            let mut found = Vec::new();
            for (key, side, is_change) in suspects_of(report) {
                let fresh = || (index, disagreement.clone(), side.clone());
                let (other, other_disagreement, other_side) = suspects.entry(key).or_insert_with(fresh);
                // Two consumers that see the same size and want different ones do not have that size to blame.
                if *other_disagreement == disagreement || (is_change && *other_side != side) {
                    found.push(*other);
                }
            }
            for other in found {
                self.join_consequence(other, index);
            }
        }
    }
}

/// The steps that could alone be the cause of `report`: each one's identity, what its side of the disagreement is, and
/// whether a node made a change there. What both sides pass through is not among them.
fn suspects_of(report: &Report<'_>) -> Vec<((usize, bool), String, bool)> {
    let key = |step: &Step<'_>| (step.item.key(), step.lead.aspect == Aspect::DType);
    let mut sides: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
    for (lead, trail) in report.leads.iter().zip(&report.trails) {
        for step in trail.iter().filter(|step| step.deed != Deed::Passed) {
            sides.entry((key(step), step.lead.aspect)).or_default().insert(lead.value.name());
        }
    }
    let mut found = Vec::new();
    for (lead, trail) in report.leads.iter().zip(&report.trails) {
        let is_own = |step: &&Step<'_>| sides.get(&(key(step), step.lead.aspect)).is_some_and(|of| of.len() == 1);
        let changes = trail.iter().filter(|step| step.is_change()).filter(is_own);
        found.extend(changes.map(|step| (key(step), lead.shown(), true)));
    }
    // With no node to blame, it is the operand that the fault names first.
    if let (true, Some(lead), Some(trail)) = (found.is_empty(), report.leads.first(), report.trails.first()) {
        found.extend(trail.iter().find(|step| step.deed == Deed::Wrote).map(|step| (key(step), lead.shown(), false)));
    }
    found
}
