//! Splitting Python text into statements. An unclosed bracket ends where the next statement plainly starts.

use std::ops::Range;

use crate::frameworks::pieces::Spanned;

/// What only a statement starts with.
const OPENERS: &[&str] = &["with ", "return ", "def ", "class ", "@R.", "R.output(", "R.func_attr("];

/// A statement, or the head of a block, without its indentation and its closing comment.
pub(super) struct Line<'t> {
    pub text: &'t str,
    pub range: Range<usize>,
    pub indent: usize,
}

/// The word that `text` starts with, and what follows it.
fn first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len()))
}

impl<'t> Line<'t> {
    pub fn keyword(&self) -> &'t str {
        first_word(self.text).0
    }

    /// The name that it starts by assigning.
    pub fn assigned(&self) -> Option<Spanned<&'t str>> {
        let (name, rest) = first_word(self.text);
        let is_assigned = !name.is_empty() && rest.trim_start().starts_with([':', '=']);
        is_assigned.then(|| Spanned::new(name, self.range.start..self.range.start + name.len()))
    }
}

/// Whether `line` cannot be the continuation of a statement that is indented by `indent`.
fn starts_statement(line: &str, indent: usize) -> bool {
    let text = line.trim_start_matches([' ', '\t']);
    let after_name = text.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let is_binding = line.len() - text.len() <= indent && [": ", " = "].iter().any(|mark| after_name.starts_with(mark));
    let first_line = text.split(['\n', '\r']).next().unwrap_or_default();
    let is_torch_call = first_line.contains("\" = ") || first_line.contains(" = torch.ops.");
    is_binding || is_torch_call || OPENERS.iter().any(|opener| text.starts_with(opener))
}

/// The end of the statement that starts at `start`, and of the line that it ends on.
fn statement_end(text: &str, start: usize, indent: usize) -> (usize, usize) {
    let (bytes, mut at, mut end, mut depth) = (text.as_bytes(), start, start, 0usize);
    let line_end =
        |from: usize| memchr::memchr2(b'\n', b'\r', &bytes[from..]).map_or(bytes.len(), |length| from + length);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' | b'\r' if bytes[..end].ends_with(b"\\") && bytes[end..at].trim_ascii().is_empty() => {}
            b'\n' | b'\r' if depth == 0 || starts_statement(&text[at + 1..], indent) => break,
            b'#' => at = line_end(at) - 1,
            b'"' | b'\'' if bytes[at..].starts_with(&[byte; 3]) => {
                let closer = memchr::memmem::find(&bytes[at + 3..], &[byte; 3]);
                at = closer.map_or_else(|| line_end(at) - 1, |length| at + length + 5);
            }
            b'"' | b'\'' => {
                while bytes.get(at + 1).is_some_and(|&next| next != b'\n' && next != b'\r') {
                    at += 1;
                    if bytes[at] == byte && bytes[at - 1] != b'\\' {
                        break;
                    }
                }
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
        if byte != b'#' && !byte.is_ascii_whitespace() {
            end = at;
        }
    }
    (end, at)
}

pub(super) fn logical_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut at = text.len() - text.trim_start_matches('\u{feff}').len();
    std::iter::from_fn(move || {
        loop {
            let rest = text.get(at..)?;
            let indent = rest.len() - rest.trim_start_matches([' ', '\t']).len();
            let start = at + indent;
            let (end, line_end) = statement_end(text, start, indent);
            at = line_end + 1;
            if end > start {
                return Some(Line { text: &text[start..end], range: start..end, indent });
            }
        }
    })
}
