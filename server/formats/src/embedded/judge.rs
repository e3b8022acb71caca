//! Decides whether a string is ONNX text. A false report in someone's program costs more than a missed graph.

use std::path::Path;
use std::sync::Arc;

use ropey::Rope;
use tensorlint_graph::code;
use tensorlint_graph::{TextKind, Type};

use super::difference;
use super::literal::Literal;
use crate::Source;
use crate::onnx_text::opening::{Opening, opening};
use crate::onnx_text::{Options, TextModel};

/// What the code around a string says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    /// It goes as it is to the function that parses this kind of text.
    Parsed(TextKind),
    /// It is marked as ONNX text, but may be a mere type or attribute.
    Marked,
    None,
}

/// A string that may be ONNX text.
#[derive(Clone)]
pub(super) struct Candidate {
    pub literal: Literal,
    pub evidence: Evidence,
    /// Whether the code after it adds initializers to a graph.
    pub gets_initializers: bool,
}

impl Candidate {
    /// Whether the two read the same.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.evidence, self.gets_initializers) == (other.evidence, other.gets_initializers)
            && self.literal.value == other.literal.value
    }
}

/// Whether the text has a gap for `str.format`, `%`, `string.Template` or the like, outside its comments.
fn has_placeholder(text: &str) -> bool {
    let is_field = |rest: &str| {
        let name = rest.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '_');
        rest.starts_with('{')
            || name.starts_with('}') && rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    };
    text.lines()
        .filter_map(|line| line.split('#').next())
        .any(|line| line.contains(['%', '$']) || line.match_indices('{').any(|(at, _)| is_field(&line[at + 1..])))
}

/// The candidate's model, if it is ONNX text. `old` may be an earlier version of the same string.
pub(super) fn read(
    candidate: &Candidate,
    folder: Option<&Path>,
    old: Option<(&Candidate, &TextModel)>,
) -> Option<TextModel> {
    let text = candidate.literal.value.as_str();
    let opening = opening(text);
    let kind = match (candidate.evidence, opening) {
        (Evidence::Parsed(_), _) if text.trim().is_empty() => return None,
        (Evidence::Parsed(kind), _) => Some(kind),
        (Evidence::Marked, Some(Opening::Statement)) => Some(TextKind::Nodes),
        (_, None | Some(Opening::Statement)) => return None,
        (_, Some(Opening::Signature { typed: false })) => Some(TextKind::Function),
        _ => None,
    };
    let (folder, gets_initializers) = (folder.map(Path::to_path_buf), candidate.gets_initializers);
    let options = Options { folder, kind, is_embedded: true, gets_initializers };
    let rope = Rope::from_str(text);
    let read = match old.filter(|(_, model)| *model.options() == options) {
        Some((old, model)) => {
            let (range, len) = difference(&old.literal.value, text);
            model.edited(&rope, range, len)
        }
        None => TextModel::read(text, rope, Arc::new(options)),
    };
    if matches!(candidate.evidence, Evidence::Parsed(_)) {
        return Some(read);
    }
    let is_sound = read.faults().iter().all(|found| found.code != code::SYNTAX_ERROR);
    let mut is_typed = false;
    read.model().walk(&mut |graph| {
        is_typed |= graph.inputs.iter().chain(graph.outputs.iter()).any(|decl| *decl.ty != Type::Unknown)
    });
    let is_evident = candidate.evidence == Evidence::Marked || opening == Some(Opening::Header) || is_typed;
    // A text that stops short of its `}` is likely one part of several.
    let last_line = text.lines().map(str::trim).rfind(|line| !line.is_empty() && !line.starts_with('#'));
    let is_whole =
        last_line.is_some_and(|line| line.contains('}')) && text.matches('{').count() <= text.matches('}').count() + 1;
    (is_sound || is_evident && is_whole && !has_placeholder(text)).then_some(read)
}
