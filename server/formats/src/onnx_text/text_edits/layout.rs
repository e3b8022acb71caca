//! Text edits that respect lines, indentation, commas and comments.

use std::collections::BTreeMap;
use std::ops::Range;

use ropey::Rope;

use crate::TextEdit;

/// One item of a list with commas.
pub(super) struct Entry {
    /// With the comma after it, if there is one.
    pub range: Range<usize>,
    pub is_removed: bool,
}

/// Collects edits to one text.
pub(super) struct Layout<'a> {
    rope: &'a Rope,
    pub newline: &'static str,
    /// By start and serial number, each with its rank among edits at the same offset.
    edits: BTreeMap<(usize, usize), (TextEdit, u8)>,
    serial: usize,
}

/// The line ending that a text uses.
pub(crate) fn newline_of(rope: &Rope) -> &'static str {
    let first = rope.line(0);
    if first.len_bytes() >= 2 && first.byte(first.len_bytes() - 2) == b'\r' { "\r\n" } else { "\n" }
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

impl<'a> Layout<'a> {
    pub fn new(rope: &'a Rope) -> Self {
        Self { rope, newline: newline_of(rope), edits: BTreeMap::new(), serial: 0 }
    }

    fn push(&mut self, edit: TextEdit, rank: u8) {
        self.serial += 1;
        self.edits.insert((edit.range.start, self.serial), (edit, rank));
    }

    pub fn text(&self, range: Range<usize>) -> String {
        self.rope.get_byte_slice(range).map(String::from).unwrap_or_default()
    }

    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.push(TextEdit { range, text: text.into() }, 1);
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    pub fn blanks_before(&self, at: usize) -> usize {
        at - self.rope.bytes_at(at).reversed().take_while(is_blank).count()
    }

    fn blanks_after(&self, at: usize) -> usize {
        at + self.rope.bytes_at(at).take_while(is_blank).count()
    }

    /// The start of the line, if only blanks lie between it and `at`.
    fn line_start(&self, at: usize) -> Option<usize> {
        Some(self.blanks_before(at)).filter(|&start| start == 0 || self.rope.byte(start - 1) == b'\n')
    }

    /// The start of the next line, if only blanks and a comment lie between `at` and it.
    fn next_line(&self, at: usize) -> Option<usize> {
        let at = self.blanks_after(at);
        if !matches!(self.rope.get_byte(at)?, b'\r' | b'\n' | b'#' | b'/') {
            return None;
        }
        Some(at + self.rope.bytes_at(at).position(|byte| byte == b'\n')? + 1)
    }

    /// The blanks that start the line of `at`.
    pub fn indent(&self, at: usize) -> String {
        let start = self.rope.line_to_byte(self.rope.byte_to_line(at));
        self.text(start..self.blanks_after(start).min(at))
    }

    /// From the line that starts at `start`, back over the lines of comment right above it.
    fn above_comments(&self, start: usize, limit: usize) -> usize {
        let starts = (0..self.rope.byte_to_line(start)).rev().map(|line| self.rope.line_to_byte(line));
        let is_comment =
            |&start: &usize| start >= limit && matches!(self.rope.byte(self.blanks_after(start)), b'#' | b'/');
        starts.take_while(is_comment).last().unwrap_or(start)
    }

    /// Printed text with its later lines indented, and the file's line ending. Strings keep their line breaks.
    pub fn indented(&self, text: &str, indent: &str) -> String {
        let (mut result, mut in_string, mut escaped) = (String::new(), false, false);
        for character in text.chars() {
            match character {
                '\n' if !in_string => result.extend([self.newline, indent]),
                _ => result.push(character),
            }
            in_string ^= character == '"' && !escaped;
            escaped = character == '\\' && !escaped;
        }
        result
    }

    /// Puts a statement before the one at `at`, and before its comments, which start no earlier than `limit`.
    pub fn insert_before(&mut self, at: usize, limit: usize, statement: &str) {
        let (indent, newline) = (self.indent(at), self.newline);
        match self.line_start(at) {
            Some(start) => self.insert(self.above_comments(start, limit), format!("{indent}{statement}{newline}")),
            None if statement.contains(['#', '/']) => self.insert(at, format!("{statement}{newline}{indent}")),
            None => self.insert(at, format!("{statement} ")),
        }
    }

    /// Puts a statement after the one in `range`.
    pub fn insert_after(&mut self, range: Range<usize>, statement: &str) {
        let (at, text) = match self.next_line(range.end) {
            Some(at) => (at, format!("{}{statement}{}", self.indent(range.start), self.newline)),
            None => (range.end, format!(" {statement}")),
        };
        self.push(TextEdit { range: at..at, text }, 0);
    }

    /// Removes `range` with the blanks beside it, and its line if nothing else is there. Comments stay.
    pub fn remove(&mut self, range: Range<usize>) {
        let after = self.blanks_after(range.end);
        let next = self.rope.get_byte(after);
        let ends_line = matches!(next, Some(b'\r' | b'\n'));
        let removed = match (self.line_start(range.start), self.next_line(range.end)) {
            (Some(start), Some(end)) if ends_line => start..end,
            (None, _) if ends_line || after == range.end => self.blanks_before(range.start)..after,
            _ => range.start..after,
        };
        self.replace(removed, "");
    }

    /// Removes a statement with its comments, and returns its text with the edits so far made in it.
    pub fn cut(&mut self, range: Range<usize>, limit: usize) -> String {
        let lines = self.line_start(range.start).zip(self.next_line(range.end));
        let whole = lines.map_or(range.clone(), |(start, end)| self.above_comments(start, limit)..end);
        let starting = self.edits.range((range.start, 0)..=(range.end, usize::MAX));
        let keys: Vec<_> = starting.filter(|(_, (edit, _))| edit.range.end <= range.end).map(|(&key, _)| key).collect();
        let inside = keys.iter().filter_map(|key| self.edits.remove(key)).collect();
        let mut text = self.text(whole.clone());
        for edit in ordered(inside).iter().rev() {
            text.replace_range(edit.range.start - whole.start..edit.range.end - whole.start, &edit.text);
        }
        if lines.is_some() {
            self.replace(whole, "")
        } else {
            self.remove(whole)
        }
        text.trim().to_owned()
    }

    fn comma(&self, entry: &Entry) -> Option<usize> {
        entry.range.end.checked_sub(1).filter(|&last| self.rope.byte(last) == b',')
    }

    /// Removes entries from a list and adds others at its end. The list's contents start at `inside`.
    pub fn change_list(&mut self, inside: usize, entries: &[Entry], added: &[String]) {
        let Some((last, others)) = entries.split_last() else { return self.insert(inside, added.join(", ")) };
        others.iter().filter(|entry| entry.is_removed).for_each(|entry| self.remove(entry.range.clone()));
        let indent = self.indent(last.range.start);
        let has_own_line = self.line_start(last.range.start).is_some();
        let gap = if has_own_line { format!("{}{indent}", self.newline) } else { " ".into() };
        let added: Vec<_> = added.iter().map(|text| self.indented(text, &indent)).collect();
        let joined = added.join(&format!(",{gap}"));
        match (last.is_removed, added.is_empty()) {
            (false, true) => {}
            (true, false) => self.replace(last.range.clone(), joined),
            (true, true) => {
                self.remove(last.range.clone());
                let kept = others.iter().rfind(|entry| !entry.is_removed);
                if let Some(comma) = kept.and_then(|kept| self.comma(kept)) {
                    let is_inline = kept.is_some_and(|kept| self.next_line(kept.range.end).is_none());
                    self.replace(comma..if is_inline { self.blanks_after(comma + 1) } else { comma + 1 }, "");
                }
            }
            (false, false) => {
                let comma = if self.comma(last).is_some() { "" } else { "," };
                match self.next_line(last.range.end).filter(|_| has_own_line) {
                    Some(next) => {
                        self.insert(last.range.end, comma);
                        self.insert(next, format!("{indent}{joined}{}", self.newline));
                    }
                    None => self.insert(last.range.end, format!("{comma}{gap}{joined}")),
                }
            }
        }
    }

    pub fn finish(self) -> Vec<TextEdit> {
        let mut edits = ordered(self.edits.values().cloned().collect());
        edits.retain(|edit| edit.range.len() != edit.text.len() || self.text(edit.range.clone()) != edit.text);
        edits
    }
}

/// Sorts edits and joins those that touch. An edit inside a range that another replaces is dropped.
fn ordered(mut edits: Vec<(TextEdit, u8)>) -> Vec<TextEdit> {
    edits.sort_by_key(|(edit, rank)| {
        (edit.range.start, !edit.range.is_empty(), std::cmp::Reverse(edit.range.end), *rank)
    });
    let mut result: Vec<TextEdit> = Vec::new();
    for (edit, _) in edits {
        match result.last_mut() {
            Some(last) if edit.range.start < last.range.end && edit.range.end <= last.range.end => {}
            Some(last) if edit.range.start <= last.range.end => {
                last.range.end = edit.range.end;
                last.text.push_str(&edit.text);
            }
            _ => result.push(edit),
        }
    }
    result
}
