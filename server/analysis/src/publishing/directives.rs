//! `# tensorlint: ignore[code]` and `# tensorlint: ignore-file[code]`, and the `invalid-directive` warning.

use std::ops::Range;

use ropey::Rope;
use tensorlint_formats::{Document, Severity, TextEdit, TextFault, TextFix, TokenKind};
use tensorlint_graph::{Code, Name, closest};

use crate::diagnostics::{self, invalid_directive};

/// The most bytes of a comment that are read.
const LONGEST: usize = 1_000;

/// What a file's comments ask to be left out.
#[derive(Default)]
pub(crate) struct Directives {
    everywhere: Vec<Code>,
    /// Codes with the line that they are ignored on, in the order of the file.
    lines: Vec<(Range<usize>, Code)>,
    pub faults: Vec<TextFault>,
}

impl Directives {
    pub fn of(document: &Document) -> Directives {
        let mut directives = Directives::default();
        let mut sources = document.sources().peekable();
        for &offset in document.directives() {
            while sources.next_if(|source| source.extent().end < offset).is_some() {}
            let tokens = sources.peek().map(|source| source.tokens(offset..offset)).unwrap_or_default();
            if tokens.iter().all(|token| token.kind != TokenKind::String) {
                directives.read(document.text(), offset);
            }
        }
        directives.lines.sort_by_key(|(line, _)| line.start);
        directives
    }

    pub fn ignores_everywhere(&self, code: Code) -> bool {
        self.everywhere.contains(&code)
    }

    /// Whether a comment covers the line on which `range` starts.
    pub fn ignores(&self, code: Code, range: &Range<usize>) -> bool {
        let first = self.lines.partition_point(|(line, _)| line.end <= range.start);
        self.lines[first..].iter().take_while(|(line, _)| line.start <= range.start).any(|(_, own)| *own == code)
    }

    /// Reads the directive whose `tensorlint:` is at `offset`.
    fn read(&mut self, rope: &Rope, offset: usize) {
        let (line, at) = (rope.byte_to_line(offset), rope.byte_to_char(offset));
        let before = rope.slice(rope.line_to_char(line).max(at.saturating_sub(LONGEST))..at).to_string();
        let before = before.trim_end();
        let Some(code_before) = before.strip_suffix('#').or(before.strip_suffix("//")) else { return };
        // A comment on a line of its own is about the next line.
        let line = (line + usize::from(code_before.trim().is_empty())).min(rope.len_lines() - 1);
        let covered = rope.line_to_byte(line)..rope.line_to_byte(line + 1);

        let text: String = rope.chars_at(at).take(LONGEST).take_while(|c| !matches!(c, '\n' | '\r')).collect();
        let range_of = |piece: &str| {
            let start = offset + (piece.as_ptr() as usize - text.as_ptr() as usize);
            start..start + piece.len()
        };
        let rest = text.split_once(':').map_or("", |(_, rest)| rest.trim());
        let parts = rest.split_once('[').and_then(|(verb, rest)| Some((verb.trim(), rest.split_once(']')?.0)));
        let Some((verb @ ("ignore" | "ignore-file"), listed)) = parts else {
            let message = "expected `ignore[CODE]` or `ignore-file[CODE]` after `tensorlint:`";
            return self.complain(range_of(text.trim_end()), message.into(), None);
        };
        for written in listed.split(',').map(str::trim) {
            match diagnostics::find(written) {
                Some(known) if verb == "ignore" => self.lines.push((covered.clone(), known.code)),
                Some(known) => self.everywhere.push(known.code),
                None if written.is_empty() => {
                    self.complain(range_of(rest), format!("`{verb}` needs a code between its brackets"), None);
                }
                None => {
                    let meant = closest(written, diagnostics::ALL.iter().map(|known| known.code.name()));
                    let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
                    let message = format!("{} is no diagnostic code{hint}", Name::new(written).quoted());
                    self.complain(range_of(written), message, meant);
                }
            }
        }
    }

    fn complain(&mut self, range: Range<usize>, message: String, meant: Option<&str>) {
        if self.faults.len() >= 100 {
            return;
        }
        let fix = |meant: &str| TextFix {
            title: format!("Write `{meant}`"),
            safe: false,
            edits: vec![TextEdit { range: range.clone(), text: meant.into() }],
        };
        let fixes = meant.map(fix).into_iter().collect();
        self.faults.push(TextFault {
            code: invalid_directive::CODE,
            severity: Severity::Warning,
            message,
            range,
            fixes,
        });
    }
}
