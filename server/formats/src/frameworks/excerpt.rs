//! A text that is put together from parts of a file, and the way back from its offsets to the file's.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Excerpt {
    pub text: String,
    /// Where each part starts in `text`, and what it stands for in the file.
    parts: Vec<(usize, Range<usize>)>,
}

impl Excerpt {
    /// Adds `part`, which stands for `range` of the file.
    pub fn push(&mut self, part: &str, range: Range<usize>) {
        if part.is_empty() {
            return;
        }
        match self.parts.last_mut() {
            Some((start, last))
                if last.end == range.start && last.len() == self.text.len() - *start && part.len() == range.len() =>
            {
                last.end = range.end;
            }
            _ => self.parts.push((self.text.len(), range)),
        }
        self.text += part;
    }

    /// Adds text that the file does not have.
    pub fn insert(&mut self, part: &str) {
        let end = self.parts.last().map_or(0, |(_, range)| range.end);
        self.push(part, end..end);
    }

    /// Adds `range` of another excerpt of the same file.
    pub fn copy(&mut self, from: &Excerpt, range: Range<usize>) {
        let first = from.parts.partition_point(|(start, _)| *start <= range.start).saturating_sub(1);
        for (index, (start, _)) in from.parts.iter().enumerate().skip(first).take_while(|(_, it)| it.0 < range.end) {
            let end = from.parts.get(index + 1).map_or(from.text.len(), |(next, _)| *next);
            let piece = range.start.max(*start)..range.end.min(end);
            self.push(&from.text[piece.clone()], from.in_file(&piece));
        }
    }

    /// What `range` of the text stands for in the file.
    pub fn in_file(&self, range: &Range<usize>) -> Range<usize> {
        let place = |offset: usize, parts_before: usize| {
            let Some((start, original)) = self.parts.get(parts_before.saturating_sub(1)) else { return 0 };
            (original.start + offset.saturating_sub(*start)).min(original.end)
        };
        let start = place(range.start, self.parts.partition_point(|(start, _)| *start <= range.start));
        let end = place(range.end, self.parts.partition_point(|(start, _)| *start < range.end));
        start..end.max(start)
    }
}
