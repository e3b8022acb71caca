//! The value of a string in a program, and the way between its offsets and the file's.

use std::ops::Range;

use ropey::Rope;

use crate::TextEdit;
use crate::change::Change;

/// How the text between one pair of quotes is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Quoting {
    /// What ends the string.
    pub closer: String,
    /// Whether a backslash stands for itself.
    pub is_raw: bool,
    pub is_multiline: bool,
}

/// A stretch of the value and its spelling: the same bytes, or else one escape.
#[derive(Clone, Debug)]
struct Stretch {
    inner: Range<usize>,
    outer: Range<usize>,
}

/// One pair of quotes.
#[derive(Clone, Debug)]
struct Piece {
    inner: Range<usize>,
    outer: Range<usize>,
    quoting: Quoting,
}

/// One or more adjacent string literals.
#[derive(Clone, Debug, Default)]
pub(super) struct Literal {
    pub value: String,
    /// None is empty.
    stretches: Vec<Stretch>,
    pieces: Vec<Piece>,
}

impl Literal {
    /// Appends the piece whose contents are `source[outer]`. `None` if it has an escape that we cannot read.
    pub fn push(&mut self, source: &str, outer: Range<usize>, quoting: Quoting) -> Option<()> {
        self.push_contents(source.get(outer.clone())?, outer, quoting)
    }

    /// The literal after an edit that keeps its quotes as they are, and has made `file`. `None` if the edit is not
    /// within one piece.
    pub fn edited(&self, file: &Rope, change: Change) -> Option<Literal> {
        let is_edited = |piece: &Piece| piece.outer.start <= change.start && change.old_end <= piece.outer.end;
        let edited = self.pieces.iter().position(is_edited)?;
        let mut literal = Literal::default();
        for (index, Piece { outer, quoting, .. }) in self.pieces.iter().enumerate() {
            let start = if index > edited { change.shifted(outer.start) } else { outer.start };
            let end = if index >= edited { change.shifted(outer.end) } else { outer.end };
            literal.push_contents(&String::from(file.get_byte_slice(start..end)?), start..end, quoting.clone())?;
        }
        Some(literal)
    }

    fn push_contents(&mut self, contents: &str, outer: Range<usize>, quoting: Quoting) -> Option<()> {
        let (start, mut at) = (self.value.len(), outer.start);
        while at < outer.end {
            let rest = contents.get(at - outer.start..)?;
            let plain = if quoting.is_raw { rest.len() } else { rest.find('\\').unwrap_or(rest.len()) };
            let before = self.value.len();
            let len = if plain > 0 {
                self.value.push_str(&rest[..plain]);
                plain
            } else {
                let (character, len) = python_escape(rest)?;
                self.value.extend(character);
                len
            };
            if self.value.len() > before {
                self.stretches.push(Stretch { inner: before..self.value.len(), outer: at..at + len });
            }
            at += len;
        }
        self.pieces.push(Piece { inner: start..self.value.len(), outer, quoting });
        Some(())
    }

    /// From the first piece's contents to the last's.
    pub fn extent(&self) -> Range<usize> {
        self.pieces.first().map_or(0, |piece| piece.outer.start)..self.pieces.last().map_or(0, |piece| piece.outer.end)
    }

    /// Where the byte at `offset` of the value is spelled.
    fn start(&self, offset: usize) -> usize {
        match self.stretches.get(self.stretches.partition_point(|stretch| stretch.inner.end <= offset)) {
            Some(stretch) => stretch.outer.start + (offset - stretch.inner.start),
            None => self.extent().end,
        }
    }

    /// Where the spelling of the byte before `offset` ends.
    fn end(&self, offset: usize) -> usize {
        match self.stretches.get(self.stretches.partition_point(|stretch| stretch.inner.end < offset)) {
            Some(stretch) => stretch.outer.end - (stretch.inner.end - offset),
            None => self.extent().end,
        }
    }

    /// Where a range of the value is spelled.
    pub fn outer(&self, range: Range<usize>) -> Range<usize> {
        let start = self.start(range.start);
        start..if range.is_empty() { start } else { self.end(range.end) }
    }

    /// The part of the value that a range of the file overlaps or touches.
    pub fn inner(&self, range: Range<usize>) -> Option<Range<usize>> {
        let map = |offset: usize| match self.stretches.get(self.stretches.partition_point(|it| it.outer.end <= offset))
        {
            Some(it) if it.inner.len() == it.outer.len() => it.inner.start + offset.saturating_sub(it.outer.start),
            Some(escape) => escape.inner.start,
            None => self.value.len(),
        };
        let extent = self.extent();
        (range.start <= extent.end && extent.start <= range.end).then(|| map(range.start)..map(range.end))
    }

    /// `text` as it must be written at `offset` of the file.
    pub fn escape_at(&self, offset: usize, text: &str) -> Option<String> {
        let piece = self.pieces.iter().find(|piece| piece.outer.start <= offset && offset <= piece.outer.end)?;
        piece.quoting.escape(text, offset == piece.outer.end)
    }

    /// The edits of the file that make these edits of the value. `None` if a raw string cannot hold the new text.
    pub fn edits(&self, edits: &[TextEdit]) -> Option<Vec<TextEdit>> {
        let mut result = Vec::new();
        for edit in edits {
            let last = self.pieces.len().checked_sub(1)?;
            let first = self.pieces.partition_point(|piece| piece.inner.end <= edit.range.start).min(last);
            // The new text goes in the first piece. The others lose their share of the old, and keep their quotes.
            for (index, piece) in self.pieces[first..].iter().enumerate() {
                let share = edit.range.start.max(piece.inner.start)..edit.range.end.min(piece.inner.end);
                if index == 0 {
                    let text = piece.quoting.escape(&edit.text, share.end == piece.inner.end)?;
                    result.push(TextEdit { range: self.outer(share), text });
                } else if piece.inner.start >= edit.range.end {
                    break;
                } else if !share.is_empty() {
                    result.push(TextEdit { range: self.outer(share), text: String::new() });
                }
            }
        }
        Some(result)
    }
}

impl Quoting {
    /// `text` as it is written between these quotes; `is_last` if the closer follows it.
    fn escape(&self, text: &str, is_last: bool) -> Option<String> {
        let quote = self.closer.chars().next()?;
        let would_close = text.contains(&self.closer) || is_last && quote != ')' && text.ends_with(quote);
        if self.is_raw {
            let breaks_line = !self.is_multiline && text.contains(['\n', '\r']);
            return (!would_close && !breaks_line).then(|| text.into());
        }
        let mut escaped = String::with_capacity(text.len());
        for character in text.chars() {
            match character {
                '\\' => escaped.push_str("\\\\"),
                '\n' if !self.is_multiline => escaped.push_str("\\n"),
                '\r' if !self.is_multiline => escaped.push_str("\\r"),
                '\0' => escaped.push_str("\\x00"),
                _ if character == quote && would_close => escaped.extend(['\\', quote]),
                _ => escaped.push(character),
            }
        }
        Some(escaped)
    }
}

/// What the escape at the start of `text` stands for in Python, and its length.
fn python_escape(text: &str) -> Option<(Option<char>, usize)> {
    let code = |digits: Range<usize>, radix| {
        let end = digits.end;
        Some((Some(char::from_u32(u32::from_str_radix(text.get(digits)?, radix).ok()?)?), end))
    };
    let simple = |character| Some((Some(character), 2));
    match text.as_bytes()[1..] {
        [b'\n', ..] => Some((None, 2)),
        [b'\r', b'\n', ..] => Some((None, 3)),
        [same @ (b'\\' | b'\'' | b'"'), ..] => simple(same.into()),
        [b'n', ..] => simple('\n'),
        [b't', ..] => simple('\t'),
        [b'r', ..] => simple('\r'),
        [b'a', ..] => simple('\u{7}'),
        [b'b', ..] => simple('\u{8}'),
        [b'v', ..] => simple('\u{b}'),
        [b'f', ..] => simple('\u{c}'),
        [b'x', ..] => code(2..4, 16),
        [b'u', ..] => code(2..6, 16),
        [b'U', ..] => code(2..10, 16),
        [b'0'..=b'7', ..] => {
            code(1..1 + text.bytes().skip(1).take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count(), 8)
        }
        // A character by its name would take Unicode's tables to read.
        [b'N', ..] => None,
        _ => Some((Some('\\'), 1)),
    }
}
