//! `# tensorlint: ignore[code]` and `# tensorlint: ignore-file[code]`, and the `invalid-directive` warning.

use std::ops::Range;

use tensorlint_formats::{Problem, Severity, TextEdit, TextFix, TokenKind};
use tensorlint_graph::Name;

use super::Subject;
use super::spelling::closest;
use crate::{code, explain};

/// The most bytes of a comment that are read.
const LONGEST: usize = 1_000;

/// What a file's comments ask to be left out.
#[derive(Default)]
pub(super) struct Directives {
    everywhere: Vec<&'static str>,
    /// Codes with the line that they are ignored on, in the order of the file.
    lines: Vec<(Range<usize>, &'static str)>,
    pub problems: Vec<Problem>,
}

impl Directives {
    pub fn of(subject: Subject<'_>) -> Directives {
        let mut directives = Directives::default();
        for &offset in subject.document.directives() {
            let tokens = subject.source.tokens(offset..offset);
            if tokens.iter().all(|token| token.kind != TokenKind::String) {
                directives.read(subject, offset);
            }
        }
        directives.lines.sort_by_key(|(line, _)| line.start);
        directives
    }

    pub fn ignores_everywhere(&self, code: &str) -> bool {
        self.everywhere.contains(&code)
    }

    /// Whether a comment covers the line on which `range` starts.
    pub fn ignores(&self, code: &str, range: &Range<usize>) -> bool {
        let first = self.lines.partition_point(|(line, _)| line.end <= range.start);
        self.lines[first..].iter().take_while(|(line, _)| line.start <= range.start).any(|(_, own)| *own == code)
    }

    /// Reads the directive whose `tensorlint:` is at `offset`.
    fn read(&mut self, subject: Subject<'_>, offset: usize) {
        let rope = subject.document.text();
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
            return self.complain(subject, range_of(text.trim_end()), message.into(), None);
        };
        for written in listed.split(',').map(str::trim) {
            match explain::find(written) {
                Some(known) if verb == "ignore" => self.lines.push((covered.clone(), known.name)),
                Some(known) => self.everywhere.push(known.name),
                None if written.is_empty() => {
                    self.complain(subject, range_of(rest), format!("`{verb}` needs a code between its brackets"), None);
                }
                None => {
                    let meant = closest(written, explain::codes().map(|known| known.name));
                    let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
                    let message = format!("{} is no diagnostic code{hint}", Name::new(written).quoted());
                    self.complain(subject, range_of(written), message, meant);
                }
            }
        }
    }

    fn complain(&mut self, subject: Subject<'_>, range: Range<usize>, message: String, meant: Option<&str>) {
        // A file with several models is read once for each.
        if subject.index > 0 || self.problems.len() >= 100 {
            return;
        }
        let fix = |meant: &str| TextFix {
            title: format!("Write `{meant}`"),
            safe: false,
            edits: vec![TextEdit { range: range.clone(), text: meant.into() }],
        };
        let fixes = meant.map(fix).into_iter().collect();
        self.problems.push(Problem {
            code: code::INVALID_DIRECTIVE,
            severity: Severity::Warning,
            message,
            range,
            fixes,
        });
    }
}
