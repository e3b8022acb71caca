//! Finding printed programs in a log: among other lines, behind the prefix of `TORCH_LOGS`, and with colour codes.

use std::ops::Range;

use super::graph_form;
use crate::frameworks::excerpt::Excerpt;

/// `text` without its colour codes.
fn without_colours(text: &str) -> Excerpt {
    let (mut plain, mut kept_from) = (Excerpt::default(), 0);
    for start in memchr::memmem::find_iter(text.as_bytes(), "\u{1b}[") {
        let rest = text[start + 2..].trim_start_matches(|it: char| it.is_ascii_digit() || it == ';');
        if rest.starts_with(['m', 'K']) {
            plain.push(&text[kept_from..start], kept_from..start);
            kept_from = text.len() - rest.len() + 1;
        }
    }
    plain.push(&text[kept_from..], kept_from..text.len());
    plain
}

/// `line` without a start such as `V1230 06:07:30.159 19789 torch/file.py:2835] [0/0] [__graph_code] `.
fn without_prefix(line: &str) -> &str {
    let line = line.trim_start_matches('\u{feff}');
    let logged = line.strip_prefix("[rank").and_then(|rest| rest.split_once("]:")).map_or(line, |(_, rest)| rest);
    let is_logged = matches!(logged.as_bytes(), [b'V' | b'I' | b'W' | b'E' | b'D', date @ ..]
        if date.len() > 5 && date[..4].iter().all(u8::is_ascii_digit) && date[4] == b' ');
    let Some((_, mut rest)) = logged.split_once(']').filter(|_| is_logged) else { return logged };
    while let Some((_, later)) = rest.strip_prefix(" [").and_then(|tagged| tagged.split_once(']')) {
        rest = later;
    }
    rest
}

/// What each line says, with where that is and with its line break.
fn messages(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let after_breaks = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).map(|at| at + 1);
    let mut start = 0;
    after_breaks.chain([text.len()]).filter_map(move |end| {
        let line = &text[std::mem::replace(&mut start, end)..end];
        let message = without_prefix(line);
        (!line.is_empty()).then_some((message, end - message.len()..end))
    })
}

/// Whether `text` holds a printed program, and is no Python that somebody wrote.
pub(super) fn holds_a_program(text: &str) -> bool {
    if !text.contains("forward(") && !text.contains("graph():") && !text.contains("ExportedProgram:") {
        return false;
    }
    let plain = without_colours(text);
    let (mut before, mut is_printed) = ("", false);
    for (message, _) in messages(&plain.text) {
        let code = message.trim();
        if message.starts_with("import ") || (message.starts_with("from ") && message.contains(" import ")) {
            return false;
        }
        // A module that someone wrote imports torch before it names it.
        let is_method = code.starts_with("def forward(") && before.ends_with("(torch.nn.Module):");
        is_printed |= code == "ExportedProgram:"
            || (is_method && (code.contains(": \"") || plain.text.contains("torch.ops.")))
            || (before.starts_with("def forward(") && code.contains("fx_pytree.tree_flatten_spec("))
            || (before.ends_with("graph():") && code.starts_with('%') && code.contains(" : [num_users="));
        if is_printed {
            return true;
        }
        if !code.is_empty() && !code.starts_with('#') {
            before = code;
        }
    }
    false
}

/// The programs in `text`, each from its `def` to its `return`, as Python.
pub(super) fn programs(text: &str) -> Excerpt {
    #[derive(PartialEq)]
    enum Within {
        Log,
        Python,
        Graph,
    }
    let plain = without_colours(text);
    let (mut found, mut within, mut open_brackets) = (Excerpt::default(), Within::Log, 0);
    let has_program = messages(&plain.text).any(|(message, _)| starts_function(message) || starts_graph(message));
    for (message, range) in messages(&plain.text) {
        let code = message.trim();
        if starts_graph(message) {
            within = Within::Graph;
            graph_form::signature(&mut found, &plain, range);
        } else if within == Within::Graph && !starts_function(message) {
            graph_form::statement(&mut found, &plain, range);
            if code.starts_with("return ") {
                within = Within::Log;
            }
        } else if within == Within::Python || starts_function(message) || !has_program {
            within = Within::Python;
            found.copy(&plain, range);
            // A formatter may have spread the `return` over several lines.
            if code.starts_with("return") && !code.contains(" = ") || open_brackets > 0 {
                open_brackets += code.matches(['(', '[']).count() as i64 - code.matches([')', ']']).count() as i64;
                if open_brackets <= 0 {
                    (within, open_brackets) = (Within::Log, 0);
                }
            }
        } else if code.starts_with(super::RANGES_TITLE) || code.starts_with(super::guards::TITLE) {
            found.insert("\n# ");
            found.copy(&plain, range);
        }
    }
    found
}

fn starts_function(message: &str) -> bool {
    message.trim_start().starts_with("def forward(")
}

fn starts_graph(message: &str) -> bool {
    message.trim_end().ends_with("graph():") && !message.trim_start().starts_with(['#', 'd'])
}
