//! Small edits between two texts, so that an editor keeps its cursor and marks, and the reader its work.

use imara_diff::{Algorithm, Diff, InternedInput};
use ropey::Rope;
use tensorlint_formats::TextEdit;

/// The one edit that turns `old` into `new`, without what they share at either end.
pub fn difference(old: &Rope, new: &str) -> TextEdit {
    trimmed(&String::from(old), new, 0)
}

/// The edits that turn `old` into `new`: one for each run of changed lines, or for each line if their number is kept.
pub(crate) fn differences(old: &Rope, new: &Rope) -> Vec<TextEdit> {
    let (old, new) = (String::from(old), String::from(new));
    let starts = |text: &str| -> Vec<usize> {
        let ends = text.split_inclusive('\n').scan(0, |at, line| Some(*at + line.len()).inspect(|&end| *at = end));
        [0].into_iter().chain(ends).collect()
    };
    let (old_starts, new_starts) = (starts(&old), starts(&new));
    let edit = |before: std::ops::Range<u32>, after: std::ops::Range<u32>| {
        let range = old_starts[before.start as usize]..old_starts[before.end as usize];
        trimmed(
            &old[range.clone()],
            &new[new_starts[after.start as usize]..new_starts[after.end as usize]],
            range.start,
        )
    };
    let mut edits = Vec::new();
    for hunk in Diff::compute(Algorithm::Myers, &InternedInput::new(old.as_str(), new.as_str())).hunks() {
        if hunk.before.len() == hunk.after.len() {
            edits.extend(hunk.before.zip(hunk.after).map(|(before, after)| edit(before..before + 1, after..after + 1)));
        } else {
            edits.push(edit(hunk.before, hunk.after));
        }
    }
    edits
}

/// The edit from `old`, which starts at `base`, to `new`. It splits no character and no CRLF.
fn trimmed(old: &str, new: &str, base: usize) -> TextEdit {
    let can_cut = |text: &str, at: usize| {
        text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
    };
    let mut head = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    while !(can_cut(old, head) && can_cut(new, head)) {
        head -= 1;
    }
    let mut tail = old[head..].bytes().rev().zip(new[head..].bytes().rev()).take_while(|(a, b)| a == b).count();
    while !(can_cut(old, old.len() - tail) && can_cut(new, new.len() - tail)) {
        tail -= 1;
    }
    TextEdit { range: base + head..base + old.len() - tail, text: new[head..new.len() - tail].into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_splits_no_character_and_no_line_ending() {
        assert_eq!(difference(&"aéb".into(), "aèb"), TextEdit { range: 1..3, text: "è".into() });
        assert_eq!(difference(&"a\r\nb".into(), "a\nb"), TextEdit { range: 1..3, text: "\n".into() });
    }

    #[test]
    fn lines_between_two_changes_are_left_alone() {
        let edits = differences(&"a1\nb\nc".into(), &"a2\nb\nc\nd".into());
        assert_eq!(edits, [TextEdit { range: 1..2, text: "2".into() }, TextEdit { range: 6..6, text: "\nd".into() }]);
    }
}
