//! Trying a repair before it is offered: it must remove its diagnostic and add no error.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rustc_hash::FxHashMap;
use tensorlint_formats::{Severity, TextEdit, TextFix};
use tensorlint_graph::Name;

use super::candidates::{candidates, refactorings};
use super::sizes::break_other_sizes;
use crate::{Analysis, Diagnostic, Repair, checks, code};

/// What a report is known by across an edit: its model, its code and its node's name.
type Key = (usize, &'static str, Option<Name>);

#[derive(Clone, Copy, Default)]
struct Count {
    all: usize,
    errors: usize,
    is_of_reader: bool,
}

/// How many reports of each kind a document has, those that are merged into others included.
#[derive(Default)]
pub(crate) struct Tally {
    counts: FxHashMap<Key, Count>,
    /// There are more than were gathered, so one that turns up need not be new.
    is_flooded: bool,
}

impl Tally {
    pub fn of(analysis: &Analysis) -> Tally {
        let mut tally = Tally::default();
        for subject in analysis.subjects() {
            let problems = checks::problems(subject);
            let reports = catch_unwind(AssertUnwindSafe(|| checks::reports(subject, &problems)));
            let mut count = |code, label, severity, is_of_reader| {
                let count = tally.counts.entry((subject.index, code, label)).or_default();
                let errors = count.errors + usize::from(severity == Severity::Error);
                *count = Count { all: count.all + 1, errors, is_of_reader };
            };
            problems.iter().for_each(|problem| count(problem.code, None, problem.severity, true));
            let Ok(reports) = reports else {
                count(code::INTERNAL_ERROR, None, Severity::Error, false);
                continue;
            };
            for report in &reports {
                count(report.code, report.label(), report.severity, false);
            }
            tally.is_flooded |= reports.len() >= checks::MOST_REPORTS;
        }
        tally
    }

    pub(super) fn total(&self) -> usize {
        self.counts.values().map(|count| count.all).sum()
    }

    /// Whether there is an error at the node of `diagnostic`.
    pub(super) fn has_error_like(&self, diagnostic: &Diagnostic) -> bool {
        let is_there = |(source, _, node): &Key| *source == diagnostic.source && *node == diagnostic.node;
        self.counts.iter().any(|(key, count)| count.errors > 0 && is_there(key))
    }

    /// Whether some node has an error that it does not have in `before`.
    pub(super) fn has_more_errors_than(&self, before: &Tally) -> bool {
        !before.is_flooded && self.counts.iter().any(|(key, count)| count.errors > before.count(key).errors)
    }

    /// How many dynamic dims are narrowed to one size, or to a few.
    pub(super) fn pins(&self) -> usize {
        self.counts.iter().filter(|(key, _)| key.1 == code::PINNED_DIM).map(|(_, count)| count.all).sum()
    }

    fn count(&self, key: &Key) -> Count {
        self.counts.get(key).copied().unwrap_or_default()
    }
}

/// The analysis after `edits`, if they remove `mended` and add no error.
pub(super) fn attempt(analysis: &Analysis, edits: &[TextEdit], mended: &[&Diagnostic]) -> Option<Analysis> {
    let fork = (!edits.is_empty()).then(|| analysis.edited(edits))?;
    let (before, after) = (analysis.tally(), fork.tally());
    let mut wanted: FxHashMap<Key, usize> = FxHashMap::default();
    mended.iter().for_each(|it| *wanted.entry((it.source, it.code, it.node)).or_default() += 1);
    let is_gone = |(key, &count): (&Key, &usize)| after.count(key).all <= before.count(key).all.saturating_sub(count);
    // A node that could not be read, or whose operands came too late, was not checked: its faults are not the fix's.
    let uncovers =
        |key: &Key| key.1 == code::UNSORTED_NODES || (before.count(key).is_of_reader && before.count(key).errors > 0);
    let only_reader = before.is_flooded || (!wanted.is_empty() && wanted.keys().all(uncovers));
    let is_added =
        |(key, count): (&Key, &Count)| count.errors > before.count(key).errors && (count.is_of_reader || !only_reader);
    let works = wanted.iter().all(is_gone) && !after.counts.iter().any(is_added);
    works.then_some(fork)
}

/// Whether `fix` keeps the promise of its kind at other sizes. A safe fix was worked out for all of them.
pub(super) fn holds_at_other_sizes(analysis: &Analysis, diagnostic: &Diagnostic, fix: &TextFix) -> bool {
    fix.safe || !break_other_sizes(analysis, diagnostic, &fix.edits)
}

/// The repairs of `diagnostic` that work.
pub(crate) fn offers(analysis: &Analysis, diagnostic: &Diagnostic) -> Vec<TextFix> {
    let mut offered: Vec<TextFix> = Vec::new();
    for alternatives in candidates(analysis, diagnostic) {
        let is_new = |fix: &TextFix| offered.iter().all(|other| other.edits != fix.edits);
        let works = |fix: &TextFix| {
            attempt(analysis, &fix.edits, &[diagnostic]).is_some() && holds_at_other_sizes(analysis, diagnostic, fix)
        };
        let found = alternatives.into_iter().filter(is_new).find(works);
        offered.extend(found);
    }
    offered
}

/// A repair that answers no diagnostic, if it adds no error.
pub(crate) fn try_repair(analysis: &Analysis, source: usize, repair: &Repair) -> Option<TextFix> {
    refactorings(analysis, source, repair).into_iter().find(|fix| attempt(analysis, &fix.edits, &[]).is_some())
}
