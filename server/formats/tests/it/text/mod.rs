//! Tests of the reader of ONNX text.

mod embedded;
mod formatting;
mod grammar;
mod incremental;
mod reading;
mod recovery;
mod spelling;

use tensorlint_formats::{Context, Document, Source, TextFault};

/// Every construct of the syntax, in a text that `onnx.parser` reads.
const EVERYTHING: &str = include_str!("everything.onnxtxt");

fn open(text: &str) -> Document {
    Document::open(text, &Context::default())
}

fn source(document: &Document) -> &dyn Source {
    document.sources().next().expect("a source")
}

fn faults(text: &str) -> Vec<TextFault> {
    source(&open(text)).faults()
}

/// A graph around these statements.
fn graph(body: &str) -> String {
    format!("g (float[2] a, float[2] b) => (float[2] z) {{\n  {body}\n  z = Relu(y)\n}}\n")
}

/// The one fault of a text.
#[track_caller]
fn only_fault(text: &str) -> TextFault {
    let mut found = faults(text);
    assert_eq!(found.len(), 1, "{text}\n{found:#?}");
    found.remove(0)
}
