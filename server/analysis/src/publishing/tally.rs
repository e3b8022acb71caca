//! Counting faults, to tell whether an edit removes one or adds one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Name, code};

use super::diagnostic::Diagnostic;
use super::directives::Directives;
use super::gather::{drafts, text_faults};
use crate::diagnostics::{pinned_dim, unsorted_nodes};
use crate::drafting::Checked;

/// What a fault is known by across an edit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    source: usize,
    code: Code,
    node: Option<Name>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    all: usize,
    errors: usize,
    is_of_reader: bool,
}

/// How many faults of each kind a document has, those that are merged into others included.
#[derive(Default)]
pub(crate) struct Tally {
    counts: FxHashMap<Key, Count>,
    /// The source and the node of each error.
    in_error: FxHashSet<(usize, Option<Name>)>,
    /// There are more than were gathered, so one that turns up need not be new.
    is_flooded: bool,
}

impl Tally {
    pub fn add_model(&mut self, checked: Checked<'_>, directives: &Directives) {
        let key = |code, node| Key { source: checked.index, code, node };
        let faults = text_faults(checked, directives);
        for fault in &faults {
            self.add(key(fault.code, None), fault.severity, true);
        }
        let Ok(drafts) = catch_unwind(AssertUnwindSafe(|| drafts(checked, &faults))) else {
            return self.add(key(code::INTERNAL_ERROR, None), Severity::Error, false);
        };
        for draft in &drafts {
            self.add(key(draft.code, draft.label()), draft.severity, false);
        }
        self.is_flooded |= drafts.len() >= checked.most_drafts();
    }

    fn add(&mut self, key: Key, severity: Severity, is_of_reader: bool) {
        let count = self.counts.entry(key).or_default();
        count.all += 1;
        count.errors += usize::from(severity == Severity::Error);
        count.is_of_reader = is_of_reader;
        if severity == Severity::Error {
            self.in_error.insert((key.source, key.node));
        }
    }

    fn count(&self, key: &Key) -> Count {
        self.counts.get(key).copied().unwrap_or_default()
    }

    pub fn total(&self) -> usize {
        self.counts.values().map(|count| count.all).sum()
    }

    /// Whether there is an error at the node of `diagnostic`.
    pub fn has_error_like(&self, diagnostic: &Diagnostic) -> bool {
        self.in_error.contains(&(diagnostic.source, diagnostic.node))
    }

    /// Whether some node has an error that it does not have in `before`.
    pub fn has_more_errors_than(&self, before: &Tally) -> bool {
        !before.is_flooded && self.counts.iter().any(|(key, count)| count.errors > before.count(key).errors)
    }

    /// How many dynamic dims are narrowed to one size, or to a few.
    pub fn pins(&self) -> usize {
        self.counts.iter().filter(|(key, _)| key.code == pinned_dim::CODE).map(|(_, count)| count.all).sum()
    }

    /// Whether it lacks the faults of `mended`, which `before` has, and has no new error.
    pub fn has_mended(&self, before: &Tally, mended: &[&Diagnostic]) -> bool {
        let mut wanted: FxHashMap<Key, usize> = FxHashMap::default();
        for diagnostic in mended {
            let key = Key { source: diagnostic.source, code: diagnostic.code, node: diagnostic.node };
            *wanted.entry(key).or_default() += 1;
        }
        if wanted.iter().any(|(key, &count)| self.count(key).all > before.count(key).all.saturating_sub(count)) {
            return false;
        }
        // A node that could not be read, or whose operands came too late, was not checked: its faults are not new.
        let hid_faults = |key: &Key| {
            key.code == unsorted_nodes::CODE || (before.count(key).is_of_reader && before.count(key).errors > 0)
        };
        let uncovers = before.is_flooded || (!wanted.is_empty() && wanted.keys().all(hid_faults));
        self.counts
            .iter()
            .all(|(key, count)| count.errors <= before.count(key).errors || (uncovers && !count.is_of_reader))
    }
}
