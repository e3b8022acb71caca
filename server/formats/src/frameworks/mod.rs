//! Readers of other frameworks' graph files.
//!
//! Each knows its form by its content, and emits nodes in its framework's own domain through a [`builder::Builder`].
//! None infers anything: `ops` adapts their nodes to its rules. A file is read afresh after every edit.

mod bindings;
mod builder;
mod expression;
mod mil;
mod mxnet;
mod openvino;
mod relax;
mod spans;
mod torch;
mod untyped;

use std::sync::Arc;

use crate::{Context, Source};

/// How much of a file's start tells its form.
pub const HEAD: usize = 1 << 16;

/// Whether a file that starts so is in the form.
type Recognises = fn(&str) -> bool;
/// Reads a whole file: a source for each of its graphs.
type Read = fn(&str, &Context) -> Vec<Arc<dyn Source>>;

const READERS: &[(Recognises, Read)] = &[
    (mxnet::recognises, mxnet::read),
    (openvino::recognises, openvino::read),
    (relax::recognises, relax::read),
    (mil::recognises, mil::read),
    (torch::recognises, torch::read),
];

fn reader(text: &str) -> Option<Read> {
    let end = (0..=text.len().min(HEAD)).rev().find(|&end| text.is_char_boundary(end))?;
    READERS.iter().find(|(recognises, _)| recognises(&text[..end])).map(|&(_, read)| read)
}

/// Whether a file that starts with `head` holds another framework's graph.
pub fn recognises(head: &str) -> bool {
    reader(head).is_some()
}

/// The graphs in `text`, if it is another framework's file.
pub(crate) fn read(text: &str, context: &Context) -> Option<Vec<Arc<dyn Source>>> {
    reader(text).map(|read| read(text, context))
}
