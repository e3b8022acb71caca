//! One version of an open file's text.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ropey::Rope;
use tensorlint_formats::Document;

/// How many changes a revision remembers.
const MOST_CHANGES: usize = 32;

#[derive(Clone)]
pub(super) struct Revision {
    /// The client's number for it.
    pub(super) version: i32,
    /// Counts edits. Unlike the client's number, it is sure to ascend.
    pub(super) edits: u64,
    /// Counts edits and changes of settings: whatever calls for another analysis.
    pub(super) generation: u64,
    /// The last edit after which the text was read afresh. Item ids mean nothing across it.
    pub(super) read_afresh_at: u64,
    /// Counts the times that a file of weights has changed. What was read of the old one must not be used again.
    pub(super) weights_changes: u64,
    pub(super) text: Rope,
    /// The latest changes of the text: the count of `edits` that each is part of, what it replaced, and by how many bytes.
    pub(super) changes: Arc<[(u64, Range<usize>, usize)]>,
    /// Whether the text looks like a PyTorch module, once that has been asked.
    pub(super) may_be_exported: Arc<OnceLock<bool>>,
    /// The text as read, or the message of a panic.
    pub(super) document: Result<Document, String>,
}

impl Revision {
    pub(super) fn first(version: i32, text: Rope, document: Result<Document, String>) -> Revision {
        let (changes, may_be_exported) = Default::default();
        Revision {
            version,
            edits: 0,
            generation: 0,
            read_afresh_at: 0,
            weights_changes: 0,
            text,
            changes,
            may_be_exported,
            document,
        }
    }

    /// Remembers that `len` bytes replace `range`, as a part of the present edit.
    pub(super) fn note_change(&mut self, range: Range<usize>, len: usize) {
        let kept = &self.changes[self.changes.len().saturating_sub(MOST_CHANGES)..];
        self.changes = kept.iter().cloned().chain([(self.edits, range, len)]).collect();
        self.may_be_exported = Arc::default();
    }

    /// Where each offset of `earlier` is now. `None` if that is forgotten, or if items have other ids by now.
    pub(super) fn moves_since(&self, earlier: &Revision) -> Option<impl Fn(usize) -> usize> {
        let first = self.changes.partition_point(|(edits, ..)| *edits <= earlier.edits);
        let are_all = first > 0 || self.changes.len() <= MOST_CHANGES;
        let step = |offset: usize, (_, range, len): &(u64, Range<usize>, usize)| {
            if offset >= range.end { offset - range.len() + len } else { offset.min(range.start) }
        };
        let is_an_edit = (self.read_afresh_at..self.edits).contains(&earlier.edits);
        (are_all && is_an_edit).then_some(move |offset| self.changes[first..].iter().fold(offset, step))
    }
}
