//! An edit of a text, by its offsets.

use std::ops::Range;

/// The bytes from `start` to `old_end` have been replaced by those from `start` to `new_end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub start: usize,
    pub old_end: usize,
    pub new_end: usize,
}

impl Change {
    /// No edit at all.
    pub const NONE: Self = Self { start: usize::MAX, old_end: usize::MAX, new_end: usize::MAX };

    /// The edit in which `len` bytes replace `range`.
    pub fn new(range: Range<usize>, len: usize) -> Change {
        Change { start: range.start, old_end: range.end, new_end: range.start + len }
    }

    /// The same edit, taken as one that rewrites all of `range`, which holds it.
    pub fn widened_to(&self, range: Range<usize>) -> Change {
        Change { start: range.start, old_end: range.end, new_end: self.shifted(range.end) }
    }

    /// Where the text that stood at `old`, which is after the edit, is now.
    pub fn shifted(&self, old: usize) -> usize {
        old - self.old_end + self.new_end
    }

    /// Where the text that stood in `old` is now. `None` if it started in what was replaced.
    pub fn follow(&self, old: &Range<usize>) -> Option<Range<usize>> {
        if old.start >= self.old_end {
            Some(self.shifted(old.start)..self.shifted(old.end))
        } else if old.start >= self.start {
            None
        } else if old.end > self.start {
            Some(old.start..self.shifted(old.end.max(self.old_end)))
        } else {
            Some(old.clone())
        }
    }

    /// Where the text from `offset` on stood before, if that is all after the edit.
    pub fn moved(&self, offset: usize) -> Option<usize> {
        (offset >= self.new_end).then(|| offset - self.new_end + self.old_end)
    }

    /// Where the byte at `offset` stood before, unless it is new.
    pub fn origin(&self, offset: usize) -> Option<usize> {
        if offset < self.start { Some(offset) } else { self.moved(offset) }
    }

    /// Whether the gap between bytes at `offset` was at `old` before.
    pub fn keeps(&self, old: usize, offset: usize) -> bool {
        (offset <= self.start && offset == old) || self.moved(offset) == Some(old)
    }
}
