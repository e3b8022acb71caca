//! Readers of other frameworks' graph files.
//!
//! Each knows its form by its content, and emits nodes in its framework's own domain through a [`builder::Builder`].
//! None infers anything: `ops` adapts their nodes to its rules. A file is read afresh after every edit.

mod bindings;
mod builder;
mod excerpt;
mod expression;
pub(crate) mod mil;
pub(crate) mod mxnet;
pub(crate) mod openvino;
mod python_lines;
pub(crate) mod relax;
mod spans;
pub(crate) mod torch;
mod untyped;
