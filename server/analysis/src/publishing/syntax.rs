//! Leaving out what only follows from a syntax error, which the reader has reported.

use std::ops::Range;

use rustc_hash::FxHashSet;
use tensorlint_formats::{Severity, TextFault};
use tensorlint_graph::{Name, code};

use crate::diagnostics::{missing_type, unknown_rank};
use crate::drafting::{Checked, Draft, Merging};

/// How many bytes around a syntax error may belong to the statement that it spoils.
const REACH: usize = 300;

pub(super) fn drop_consequences(checked: Checked<'_>, text_faults: &[TextFault], drafts: &mut Vec<Draft<'_>>) {
    let errors: Vec<_> = text_faults.iter().filter(|fault| fault.severity == Severity::Error).collect();
    let has_undefined = drafts.iter().any(|draft| draft.code == code::UNDEFINED_VALUE);
    // A use that is misspelt or unreadable leaves its definition looking unused.
    if !errors.is_empty() || has_undefined {
        drafts.retain(|draft| !draft.is_unnecessary);
    }
    if errors.is_empty() {
        return;
    }
    drafts.retain(|draft| !matches!(draft.code, missing_type::CODE | unknown_rank::CODE));
    if !has_undefined {
        return;
    }
    let spoilt: FxHashSet<Name> = errors.iter().flat_map(|error| words_near(checked, &error.range)).collect();
    let breaks_off = errors.iter().any(|error| error.range.end + 2 >= checked.source.extent().end);
    drafts.retain(|draft| {
        let (code::UNDEFINED_VALUE, Merging::OncePer(name)) = (draft.code, draft.merging) else { return true };
        // In a file that breaks off, the outputs are yet to be written.
        let is_unwritten = breaks_off && draft.item.as_ref().is_some_and(|item| item.decl().is_some());
        !spoilt.contains(&name) && !is_unwritten
    });
}

/// The names on the lines of `range`.
fn words_near(checked: Checked<'_>, range: &Range<usize>) -> Vec<Name> {
    let rope = checked.document.text();
    let line = |offset: usize| rope.byte_to_line(offset.min(rope.len_bytes()));
    let start = rope.line_to_byte(line(range.start)).max(range.start.saturating_sub(REACH));
    let end = rope.line_to_byte(line(range.end) + 1).min(range.end.min(range.start + 16 * REACH) + REACH);
    let text = rope.slice(rope.byte_to_char(start.min(end))..rope.byte_to_char(end)).to_string();
    let bare = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    bare.chain(text.split('"')).map(Name::new).collect()
}
