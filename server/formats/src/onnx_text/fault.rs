//! Building the reader's faults.

use std::ops::Range;

use tensorlint_graph::Code;
use tensorlint_graph::Name;
use tensorlint_graph::code;

use crate::{Severity, TextEdit, TextFault, TextFix};

pub(crate) fn error(code: Code, range: Range<usize>, message: impl Into<String>) -> TextFault {
    TextFault { code, severity: Severity::Error, message: message.into(), range, fixes: Vec::new() }
}

pub(crate) fn warning(code: Code, range: Range<usize>, message: impl Into<String>) -> TextFault {
    TextFault { severity: Severity::Warning, ..error(code, range, message) }
}

/// A form that we read and `onnx.parser` does not. `what` names it; `standard` replaces the range.
pub(crate) fn nonstandard(range: Range<usize>, what: &str, standard: Option<&str>) -> TextFault {
    let fault = warning(code::NONSTANDARD_SYNTAX, range, what);
    match standard {
        Some(text) => fault.replacing(String::new(), true, text),
        None => fault,
    }
}

impl TextFault {
    /// This fault with a fix of one edit.
    pub(crate) fn fixed_by(mut self, title: impl Into<String>, safe: bool, range: Range<usize>, text: &str) -> Self {
        self.fixes.push(TextFix { title: title.into(), safe, edits: vec![TextEdit { range, text: text.into() }] });
        self
    }

    /// This fault with a fix that replaces its range.
    pub(crate) fn replacing(self, title: impl Into<String>, safe: bool, text: &str) -> Self {
        let range = self.range.clone();
        self.fixed_by(title, safe, range, text)
    }

    /// This fault with a fix that writes `text` in its range.
    pub(crate) fn write(self, safe: bool, text: &str) -> Self {
        self.replacing(format!("Write {}", excerpt(text)), safe, text)
    }
}

/// Moves every offset of a fault and its fixes.
pub(crate) fn map_offsets(fault: &mut TextFault, map: impl Fn(usize) -> usize) {
    let edits = fault.fixes.iter_mut().flat_map(|fix| &mut fix.edits);
    for range in edits.map(|edit| &mut edit.range).chain([&mut fault.range]) {
        *range = map(range.start)..map(range.end);
    }
}

/// The start of `text` in backquotes, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => Name::new(&format!("{}…", &text[..cut])).quoted_whole(),
        None => Name::new(text).quoted_whole(),
    }
}

/// Folds the uses of nonstandard syntax into one warning, whose fix mends them all.
pub(crate) fn merge_nonstandard(faults: &mut Vec<TextFault>) {
    let mut uses: Vec<TextFault> = faults.extract_if(.., |fault| fault.code == code::NONSTANDARD_SYNTAX).collect();
    let Some(first) = uses.first() else { return };
    let mut kinds: Vec<&str> = Vec::new();
    for found in &uses {
        if !kinds.contains(&found.message.as_str()) {
            kinds.push(&found.message);
        }
    }
    let places = if uses.len() > 1 { format!(" ({} places in this file)", uses.len()) } else { String::new() };
    let message = format!("onnx.parser rejects {}{places}", kinds.join(", and "));
    let mut merged = warning(code::NONSTANDARD_SYNTAX, first.range.clone(), message);
    let mut edits: Vec<_> = uses.drain(..).flat_map(|found| found.fixes).flat_map(|fix| fix.edits).collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    if !edits.is_empty() {
        merged.fixes.push(TextFix { title: "Rewrite in the syntax that onnx.parser reads".into(), safe: true, edits });
    }
    let index = faults.partition_point(|fault| fault.range.start <= merged.range.start);
    faults.insert(index, merged);
}

/// How to spell a number that onnx's parser rejects, such as `.5`, `+1`, `0x10` or `1.0f`.
pub(crate) fn bad_number(range: Range<usize>, text: &str) -> TextFault {
    let (sign, digits) = text.strip_prefix('-').map_or(("", text.trim_start_matches('+')), |rest| ("-", rest));
    let plain = digits.replace('_', "");
    let mended = match plain.strip_prefix("0x").or_else(|| plain.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(|value| value.to_string()),
        None if matches!(plain.as_str(), "true" | "True") => Some("1".into()),
        None if matches!(plain.as_str(), "false" | "False") => Some("0".into()),
        None if plain.parse::<f64>().is_ok() => Some(plain),
        None => Some(plain.trim_end_matches(['f', 'F', 'l', 'L', 'u', 'U']).into()),
    };
    match mended.filter(|number| number.parse::<f64>().is_ok()) {
        Some(number) => {
            let number = format!("{sign}{}{number}", if number.starts_with('.') { "0" } else { "" });
            let message = format!("{} is not a number in ONNX text: write {}", excerpt(text), excerpt(&number));
            error(code::SYNTAX_ERROR, range, message).write(true, &number)
        }
        None if digits.is_empty() => {
            error(code::SYNTAX_ERROR, range, format!("expected digits right after {}", excerpt(text)))
        }
        None => error(code::SYNTAX_ERROR, range, format!("{} is not a number", excerpt(text))),
    }
}
