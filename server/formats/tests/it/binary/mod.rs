//! Binary models and their weights. The tests that need onnx as a judge are in `tests/binary/`.

mod damage;
mod external;
mod tensor_files;

use std::fs;
use std::path::{Path, PathBuf};

use tensorlint_formats::{Context, Document, convert};
use tensorlint_graph::Model;

/// Writes the binary model that `text` spells, as `m.onnx` in `folder`.
fn binary_of(text: &str, folder: &Path) -> PathBuf {
    let (source, model) = (folder.join("source.onnxtxt"), folder.join("m.onnx"));
    fs::write(&source, text).unwrap();
    convert::convert(&source, &model).unwrap();
    model
}

fn model_of(document: &Document) -> &Model {
    document.sources().next().unwrap().model()
}

fn open_in(text: &str, folder: &Path) -> Document {
    Document::open(text, &Context::of(folder.join("m.onnxtxt")))
}
