//! Core ML's MIL text, as coremltools prints a program or a function. Each function is one graph.
//!
//! The blocks of `cond` and `while_loop` are read into their function's graph: MIL types each block once, whether or
//! not it runs.

mod declarations;
mod function;

use std::ops::Range;
use std::sync::Arc;

use crate::Context;
use crate::source::Graphs;

/// A line without the space around it.
#[derive(Clone)]
struct Line<'t> {
    text: &'t str,
    range: Range<usize>,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let rest = line.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        let (start, text) = (end - rest.len(), rest.trim_end());
        (!text.is_empty() && !text.starts_with('#')).then(|| Line { text, range: start..start + text.len() })
    })
}

/// The name and the opset tag of a function or block whose head starts on this line: `main[CoreML7](%x: ..`.
fn head(line: &str) -> Option<(&str, Option<&str>)> {
    let (title, parameters) = line.split_once('(')?;
    let (name, tag) = title.split_once('[').map_or((title, None), |(name, tag)| (name, tag.strip_suffix(']')));
    let is_name = !name.is_empty() && !name.starts_with('%') && !name.contains(char::is_whitespace);
    (is_name && parameters.starts_with(['%', ')'])).then_some((name, tag))
}

pub(crate) fn recognises(text: &str) -> bool {
    let Some(first) = lines(text).next() else { return false };
    let is_typed = || text.contains("(Tensor)") || text.contains("(Scalar)");
    head(first.text).is_some_and(|(_, tag)| tag.is_some_and(|tag| tag.starts_with("CoreML")) || is_typed())
}

pub(crate) fn read(text: &str, context: &Context) -> Arc<dyn Graphs> {
    let lines: Vec<_> = lines(text).collect();
    let starts_function = |before: &Line<'_>, line: &Line<'_>| {
        head(line.text).is_some_and(|(_, tag)| tag.is_some() || before.text == "}")
    };
    let functions = lines.chunk_by(|before, line| !starts_function(before, line));
    Arc::new(functions.map(|lines| function::read(text, lines, context.folder())).collect::<Vec<_>>())
}
