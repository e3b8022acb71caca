//! Leaving out what only follows from a syntax error, which the reader has reported.

use rustc_hash::FxHashSet;
use tensorlint_formats::{Problem, Severity};
use tensorlint_graph::Name;

use super::{Kind, Report, Subject};
use crate::code;

/// How many bytes around a syntax error may belong to the statement that it spoils.
const REACH: usize = 300;

pub(super) fn drop_consequences(subject: Subject<'_>, problems: &[Problem], reports: &mut Vec<Report<'_>>) {
    let errors: Vec<_> = problems.iter().filter(|problem| problem.severity == Severity::Error).collect();
    // A use that is misspelt or unreadable leaves its definition looking unused.
    if !errors.is_empty() || reports.iter().any(|report| report.code == code::UNDEFINED_VALUE) {
        reports.retain(|report| !report.is_unnecessary);
    }
    if errors.is_empty() {
        return;
    }
    reports.retain(|report| !matches!(report.code, code::MISSING_TYPE | code::UNKNOWN_RANK));
    if reports.iter().all(|report| report.code != code::UNDEFINED_VALUE) {
        return;
    }
    let spoilt: FxHashSet<Name> = errors.iter().flat_map(|error| words_near(subject, error)).collect();
    let is_at_end = errors.iter().any(|error| error.range.end + 2 >= subject.source.extent().end);
    reports.retain(|report| match report.kind {
        Kind::Once(name) if report.code == code::UNDEFINED_VALUE => {
            // In a file that breaks off, the outputs are yet to be written.
            let is_output = report.item.as_ref().is_some_and(|item| item.decl().is_some());
            !(spoilt.contains(&name) || (is_output && is_at_end))
        }
        _ => true,
    });
}

/// The names on the lines of `error`.
fn words_near(subject: Subject<'_>, error: &Problem) -> Vec<Name> {
    let (rope, range) = (subject.document.text(), &error.range);
    let line = |offset: usize| rope.byte_to_line(offset.min(rope.len_bytes()));
    let start = rope.line_to_byte(line(range.start)).max(range.start.saturating_sub(REACH));
    let end = rope.line_to_byte(line(range.end) + 1).min(range.end.min(range.start + 16 * REACH) + REACH);
    let text = rope.slice(rope.byte_to_char(start.min(end))..rope.byte_to_char(end)).to_string();
    let bare = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    bare.chain(text.split('"')).map(Name::new).collect()
}
