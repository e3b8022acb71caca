//! Where each piece of a framework's model is written. An edit moves the marks after it without visiting them.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_graph::{ItemId, Place};

use crate::change::Change;

/// The marks of so many consecutive ids are kept together. Such items are mostly neighbours in the file.
const IDS_IN_CHUNK: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The range of a piece.
    Piece,
    /// The same, for the whole of an item that is written out, as opposed to one that stands for an inline argument.
    WrittenItem,
    /// A further range that stands for a piece, as an edge does for an operand.
    Mention,
}

#[derive(Clone, Debug)]
pub(super) struct Mark {
    pub place: Place,
    pub kind: Kind,
    pub range: Range<usize>,
}

#[derive(Clone, Default)]
struct Chunk {
    /// From the start of its first mark to the end of its last.
    covers: Range<usize>,
    /// In the order in which they were made, with ranges counted from the start of `covers`.
    marks: Arc<[Mark]>,
}

impl Chunk {
    fn new(marks: Vec<Mark>) -> Chunk {
        let start = marks.iter().map(|mark| mark.range.start).min().unwrap_or(0);
        let end = marks.iter().map(|mark| mark.range.end).max().unwrap_or(0);
        let relative = |mark: Mark| Mark { range: mark.range.start - start..mark.range.end - start, ..mark };
        Chunk { covers: start..end, marks: marks.into_iter().map(relative).collect() }
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = Mark> {
        let start = self.covers.start;
        self.marks.iter().map(move |mark| Mark { range: start + mark.range.start..start + mark.range.end, ..*mark })
    }
}

#[derive(Clone, Default)]
pub(super) struct Marks(Vec<Chunk>);

fn chunk_of(id: ItemId) -> usize {
    (id.0 / IDS_IN_CHUNK) as usize
}

impl Marks {
    pub fn add(&mut self, mut marks: Vec<Mark>) {
        marks.sort_by_key(|mark| chunk_of(mark.place.item));
        for added in marks.chunk_by(|a, b| chunk_of(a.place.item) == chunk_of(b.place.item)) {
            let index = chunk_of(added[0].place.item);
            self.0.resize(self.0.len().max(index + 1), Chunk::default());
            self.0[index] = Chunk::new(self.0[index].iter().chain(added.iter().cloned()).collect());
        }
    }

    /// Drops the marks that start in what `change` replaced, and moves the others.
    pub fn follow(&mut self, change: Change) {
        for chunk in self.0.iter_mut().filter(|chunk| chunk.covers.end > change.start) {
            if chunk.covers.start >= change.old_end {
                chunk.covers = change.shifted(chunk.covers.start)..change.shifted(chunk.covers.end);
            } else {
                let moved = |mark: Mark| Some(Mark { range: change.follow(&mark.range)?, ..mark });
                *chunk = Chunk::new(chunk.iter().filter_map(moved).collect());
            }
        }
    }

    pub fn range_of(&self, place: Place) -> Option<Range<usize>> {
        let mut marks = self.0.get(chunk_of(place.item))?.iter();
        Some(marks.rfind(|mark| mark.place == place && mark.kind != Kind::Mention)?.range)
    }

    /// Those that overlap or touch `range`.
    pub fn touching(&self, range: Range<usize>) -> impl Iterator<Item = Mark> {
        let touches = move |other: &Range<usize>| other.start <= range.end && range.start <= other.end;
        let chunks = self.0.iter().filter(move |chunk| touches(&chunk.covers));
        chunks.flat_map(Chunk::iter).filter(move |mark| touches(&mark.range))
    }
}
