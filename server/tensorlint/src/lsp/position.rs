//! Between byte offsets and the protocol's lines and columns.

use ropey::Rope;
use tensorlint_formats::TextEdit;
use tower_lsp::lsp_types::{self as lsp, Position, PositionEncodingKind};

/// The unit of columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first of the client's encodings that we know.
    pub(super) fn choose(offered: &[PositionEncodingKind]) -> Encoding {
        let known = [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32];
        offered.iter().find_map(|kind| known.into_iter().find(|it| it.kind() == *kind)).unwrap_or_default()
    }

    pub(super) fn kind(self) -> PositionEncodingKind {
        match self {
            Encoding::Utf8 => PositionEncodingKind::UTF8,
            Encoding::Utf16 => PositionEncodingKind::UTF16,
            Encoding::Utf32 => PositionEncodingKind::UTF32,
        }
    }
}

/// A text, and how to count in it. Every conversion clamps, and takes time logarithmic in the text.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    pub(super) text: &'a Rope,
    pub(super) encoding: Encoding,
}

impl Lines<'_> {
    /// How many column units the text has before a byte.
    fn units_before(self, offset: usize) -> usize {
        match self.encoding {
            // In ASCII, which most graphs are, all three agree.
            _ if self.text.len_chars() == self.text.len_bytes() => offset,
            Encoding::Utf8 => self.text.char_to_byte(self.text.byte_to_char(offset)),
            Encoding::Utf16 => self.text.char_to_utf16_cu(self.text.byte_to_char(offset)),
            Encoding::Utf32 => self.text.byte_to_char(offset),
        }
    }

    /// The bytes of a line that exists, without its terminator.
    pub(super) fn line(self, line: usize) -> std::ops::Range<usize> {
        let (start, mut end) = (self.text.line_to_byte(line), self.text.line_to_byte(line + 1));
        for terminator in [b'\n', b'\r'] {
            end -= usize::from(end > start && self.text.byte(end - 1) == terminator);
        }
        start..end
    }

    pub(super) fn offset(self, position: Position) -> usize {
        if position.line as usize >= self.text.len_lines() {
            return self.text.len_bytes();
        }
        let line = self.line(position.line as usize);
        let units = self.units_before(line.start).saturating_add(position.character as usize);
        let units = units.min(self.units_before(line.end));
        self.text.char_to_byte(match self.encoding {
            Encoding::Utf8 => self.text.byte_to_char(units),
            Encoding::Utf16 => self.text.utf16_cu_to_char(units),
            Encoding::Utf32 => units,
        })
    }

    /// The bytes of `range`, whichever of its ends comes first.
    pub(super) fn offsets(self, range: lsp::Range) -> std::ops::Range<usize> {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    pub(super) fn position(self, offset: usize) -> Position {
        let mut offset = offset.min(self.text.len_bytes());
        if offset > 0 && self.text.get_byte(offset) == Some(b'\n') && self.text.byte(offset - 1) == b'\r' {
            offset -= 1;
        }
        let line = self.text.byte_to_line(offset);
        let column = self.units_before(offset) - self.units_before(self.text.line_to_byte(line));
        Position::new(line as u32, column as u32)
    }

    pub(super) fn range(self, range: &std::ops::Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(range.start), self.position(range.end))
    }

    pub(super) fn edits(self, edits: Vec<TextEdit>) -> Vec<lsp::TextEdit> {
        edits.into_iter().map(|edit| lsp::TextEdit::new(self.range(&edit.range), edit.text)).collect()
    }
}
