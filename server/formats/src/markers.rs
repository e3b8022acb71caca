//! Where a text says `tensorlint:`, kept in step through edits so that no keystroke has to search the whole file.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::find_iter;
use ropey::Rope;

const MARKER: &str = "tensorlint:";

/// The offset of each marker, ascending.
#[derive(Clone, Default)]
pub(crate) struct Markers(pub Arc<[usize]>);

impl Markers {
    pub fn of(text: &str) -> Self {
        Self(find_iter(text.as_bytes(), MARKER).collect())
    }

    pub fn within(&self, range: Range<usize>) -> Self {
        let [start, end] = [range.start, range.end].map(|bound| self.0.partition_point(|&at| at < bound));
        Self(self.0[start..end].into())
    }

    /// Follows the edit in which `len` bytes replaced `range`, to give `rope`.
    pub fn edit(&mut self, rope: &Rope, range: Range<usize>, len: usize) {
        let start = range.start.saturating_sub(MARKER.len() - 1);
        let near: Vec<u8> = rope.bytes_at(start).take(range.start - start + len + MARKER.len() - 1).collect();
        let before = self.0.iter().copied().filter(|&at| at < start);
        let after = self.0.iter().filter(|&&at| at >= range.end).map(|at| at - range.len() + len);
        self.0 = before.chain(find_iter(&near, MARKER).map(|at| start + at)).chain(after).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_edit_leaves_what_a_fresh_search_finds() {
        let text = "tensorlint:tensor-lint: tensorlint:";
        for (start, end) in (0..=text.len()).flat_map(|start| (start..=text.len()).map(move |end| (start, end))) {
            for inserted in ["", "t", "lint:", "tensorlint:"] {
                let edited = format!("{}{inserted}{}", &text[..start], &text[end..]);
                let mut markers = Markers::of(text);
                markers.edit(&Rope::from_str(&edited), start..end, inserted.len());
                assert_eq!(markers.0, Markers::of(&edited).0, "{edited}");
            }
        }
    }
}
