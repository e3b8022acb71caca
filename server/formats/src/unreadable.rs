//! Files that are given as ONNX text and are something else. Each gets one message that says what it is.

use std::ops::Range;

use ropey::Rope;
use tensorlint_graph::code;
use tensorlint_graph::{Edit, ItemId, Model, Place, TextKind};

use crate::onnx_text::fault;
use crate::onnx_text::opening::{Opening, opening};
use crate::signatures::{begins_like_a_model, what_it_is};
use crate::{Source, TextEdit, TextFault};

/// The longest text that is read.
pub const TEXT_LIMIT: usize = 1 << 30;

/// The fields with which a `ModelProto` in protobuf's text format can start.
const PROTOBUF_FIELDS: &[&str] =
    &["ir_version", "opset_import", "producer_name", "producer_version", "domain", "model_version", "doc_string"];

/// How many bytes at the start of a text are looked at.
const SNIFFED: usize = 2048;

const NOT_A_GRAPH: &str = "this is not ONNX text, which starts with a header such as `<ir_version: 10, ...>` or a \
    signature such as `g (float[N] x) => (float[N] y)`, nor another framework's graph";

fn start_of(rope: &Rope) -> String {
    String::from(rope.slice(..rope.byte_to_char(rope.len_bytes().min(SNIFFED))))
}

/// The fault with a text whose name does not say that it is ONNX text, unless its start does.
pub(crate) fn unless_evident(text: &str, rope: &Rope) -> Option<TextFault> {
    match opening(text) {
        Some(Opening::Header | Opening::Signature { .. }) => None,
        Some(Opening::Statement) | None => Some(at_first_line(&start_of(rope), NOT_A_GRAPH)),
    }
}

/// Whether a text reads as sentences or a log. No ONNX text, even half typed, starts with three plain words.
fn is_prose(first_line: &str, start: &str) -> bool {
    let plain_words = first_line.split_whitespace().take_while(|word| !word.contains(['(', '<', '{', '=', '"']));
    plain_words.count() >= 3 && !first_line.starts_with("//") && !start.contains("=>")
}

/// What the text is, if its start shows that it is not ONNX text.
pub(crate) fn recognise(rope: &Rope) -> Option<TextFault> {
    if rope.len_bytes() > TEXT_LIMIT {
        return Some(fault::error(code::LIMIT_EXCEEDED, 0..0, "the text is longer than 1 GiB, the limit"));
    }
    let start = start_of(rope);
    let mut lines = start.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let first = lines.next().unwrap_or_default();
    let (word, rest) = first.split_at(first.find([' ', ':', '{']).unwrap_or(first.len()));
    let is_protobuf_text = match rest.trim_start().chars().next() {
        // A header that has lost its `<` has commas or a `>`, which protobuf's printer never writes.
        Some(':') => PROTOBUF_FIELDS.contains(&word) && !first.ends_with(',') && !first.contains(['>', '[']),
        Some('{') => matches!(word, "graph" | "opset_import"),
        _ => false,
    };
    let message = if start.starts_with('#') && start.trim_end().contains('\r') && !start.contains('\n') {
        "its lines end with a carriage return alone, so its first comment never ends: save it with LF or CRLF line endings"
    } else if first.is_empty() && rope.len_bytes() <= SNIFFED {
        "the file is empty: expected a graph such as `g (float[N] x) => (float[N] y) { y = Relu(x) }`"
    } else if let Some(what) = what_it_is(start.as_bytes()) {
        return Some(at_first_line(&start, &format!("this is {what}")));
    } else if begins_like_a_model(start.as_bytes()) {
        "this is a binary ONNX model, not ONNX text: give it the extension `.onnx`"
    } else if first.split('"').next().is_some_and(|code| code.contains('\0')) {
        "this is a binary file, or text in UTF-32 or in UTF-16 without a byte order mark: ONNX text must be saved as UTF-8"
    } else if first.starts_with("program(") && start.contains("func ") {
        "this is a compiled Core ML model's MIL, which tensorlint does not read: it reads `print(mlmodel._mil_program)`"
    } else if is_protobuf_text {
        "this is protobuf's text format, not ONNX text: `onnx.load(path, format=\"textproto\")` reads it"
    } else if first.starts_with('{') && (start.contains("\"irVersion\"") || start.contains("\"ir_version\"")) {
        "this is an ONNX model as JSON, not ONNX text: `onnx.load(path, format=\"json\")` reads it"
    } else if is_prose(first, &start) {
        NOT_A_GRAPH
    } else {
        return None;
    };
    Some(at_first_line(&start, message))
}

fn at_first_line(start: &str, message: &str) -> TextFault {
    let end = start
        .char_indices()
        .find(|&(at, character)| at >= 80 || character.is_control())
        .map_or(start.len(), |(at, _)| at);
    fault::error(code::UNREADABLE_FILE, 0..end, message)
}

/// A file with one fault and no model.
pub(crate) struct Unreadable {
    fault: TextFault,
    len: usize,
    model: Model,
}

impl Unreadable {
    pub fn new(fault: TextFault, len: usize) -> Self {
        // As a fragment of no statements, it lacks nothing that analysis could report on top.
        Self { fault, len, model: Model { kind: TextKind::Nodes, ..Model::default() } }
    }
}

impl Source for Unreadable {
    fn model(&self) -> &Model {
        &self.model
    }

    fn extent(&self) -> Range<usize> {
        0..self.len
    }

    fn faults(&self) -> Vec<TextFault> {
        vec![self.fault.clone()]
    }

    fn locate(&self, place: Place) -> Option<Range<usize>> {
        (place.item == ItemId::NONE).then(|| self.fault.range.clone())
    }

    fn place_at(&self, _: usize) -> Option<Place> {
        None
    }

    fn items_in(&self, _: Range<usize>) -> Vec<ItemId> {
        Vec::new()
    }

    fn spell(&self, _: &[Edit]) -> Option<Vec<TextEdit>> {
        None
    }
}
