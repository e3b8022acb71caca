//! Readers of other frameworks' graph files.
//!
//! Each knows its form by its content, and emits nodes in its framework's own domain through a [`builder::Builder`].
//! None infers anything: `ops` adapts their nodes to its rules. After an edit, the readers of PyTorch, OpenVINO and
//! MXNet read only the statement, layer or node that it is in, if that means nothing new for the others.

mod bindings;
mod builder;
mod excerpt;
mod expression;
mod marks;
pub(crate) mod mil;
pub(crate) mod mxnet;
pub(crate) mod openvino;
mod pieces;
mod python_lines;
pub(crate) mod relax;
mod spans;
pub(crate) mod torch;
mod untyped;
