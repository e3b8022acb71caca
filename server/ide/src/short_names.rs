//! What an editor can hide of exporters' names, so that a node's operator fits on the screen.
//!
//! `["/a/b/Add"] "/a/b/Add_output_0" = Add ("/a/b/c/Mul_output_0", x)` reads as `[…] "…Add" = Add ("…c/Mul", x)`.

use std::ops::Range;

use ropey::Rope;
use tensorlint_formats::{Document, Source};
use tensorlint_graph::{Node, Part};

use crate::Snapshot;
use crate::snapshot::word;

/// The most nodes that are shortened in one request. A file may be a single line.
const MOST_ITEMS: usize = 4000;
/// The most operands or results of one node that are shortened.
const MOST_NAMES: usize = 32;
/// A path shorter than this is not worth hiding.
const LEAST_HIDDEN: usize = 6;
/// What PyTorch's exporter adds to a node's name, for its first result.
const ENDING: &str = "_output_0\"";

/// A name and the parts of it that its node makes obvious.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShortName {
    pub range: Range<usize>,
    /// To be shown as an ellipsis.
    pub head: Range<usize>,
    /// To be left out.
    pub tail: Option<Range<usize>>,
}

impl ShortName {
    /// How many columns it saves.
    pub(crate) fn saving(&self) -> usize {
        (self.head.len() + self.tail.as_ref().map_or(0, Range::len)).saturating_sub(1)
    }
}

impl Snapshot<'_> {
    /// The names to shorten in the nodes that touch `range`, in order.
    pub fn short_names(self, range: Range<usize>) -> Vec<ShortName> {
        let mut names = Vec::new();
        for view in self.views().filter(|_| is_shortened(self.document)) {
            let items = view.source.items_in(range.clone()).into_iter().filter_map(|id| view.item(id));
            for item in items.take(MOST_ITEMS) {
                names.extend(item.node().into_iter().flat_map(|node| of_node(view.source, view.text(), node)));
            }
        }
        names.sort_by_key(|name| name.range.start);
        names
    }
}

/// Only a file of ONNX text is shortened: a program's own text is not ours to hide.
pub(crate) fn is_shortened(document: &Document) -> bool {
    document.effort().is_some()
}

pub(crate) fn of_node(source: &dyn Source, text: &Rope, node: &Node) -> Vec<ShortName> {
    let spelled = |part| {
        let range = source.locate(node.id.at(part))?;
        let spelling = word(text, &range);
        (spelling.starts_with('"') && !spelling.contains(['\n', '\r'])).then_some((range, spelling))
    };
    let Some((_, result)) = spelled(Part::Output(0)) else { return Vec::new() };
    let module = &result[..result.rfind('/').map_or(0, |slash| slash + 1)];
    if module.len() <= LEAST_HIDDEN {
        return Vec::new();
    }
    let shorten = |(range, spelling): (Range<usize>, String)| {
        let same = spelling.bytes().zip(module.bytes()).take_while(|(own, other)| own == other).count();
        let path = spelling.as_bytes()[..same].iter().rposition(|&byte| byte == b'/')? + 1;
        let has_ending = spelling[path..].len() > ENDING.len() && spelling.ends_with(ENDING);
        let (head, tail) =
            (range.start + 1..range.start + path, has_ending.then(|| range.end - ENDING.len()..range.end - 1));
        (head.len() >= LEAST_HIDDEN).then_some(ShortName { range, head, tail })
    };
    let label = spelled(Part::Name).and_then(|(range, label)| match result.starts_with(label.trim_end_matches('"')) {
        true => Some(ShortName { head: range.clone(), range, tail: None }),
        false => shorten((range, label)),
    });
    let results = (0..node.outputs.len().min(MOST_NAMES)).map(Part::Output);
    let operands = (0..node.inputs.len().min(MOST_NAMES)).map(Part::Input);
    label.into_iter().chain(results.chain(operands).filter_map(spelled).filter_map(shorten)).collect()
}
