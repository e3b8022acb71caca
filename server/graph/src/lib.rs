//! Internal to tensorlint, with no stable API: types, tensors, nodes and graphs.
//!
//! A [`Model`] is a persistent tree. An edit makes a new model that shares every untouched [`Node`] and [`Decl`] with
//! the old one, so whoever holds both can find what changed by comparing pointers ([`List::diff`]).
//! This crate knows no file format, no offsets and no I/O: a position is a [`Place`], which a reader turns into a range.

pub mod amounts;
pub mod code;
pub mod parallel;

mod apply;
mod attribute;
mod data;
mod dialect;
mod differences;
mod dtype;
mod edit;
mod fact;
mod interner;
mod list;
mod literal;
mod minifloat;
mod misspelling;
mod model;
mod name;
mod node;
mod packing;
mod place;
mod prefetch;
mod statistics;
mod tensor;
mod types;
mod value_range;

pub use attribute::{AttrKind, AttrValue, Attribute};
pub use code::Code;
pub use data::Data;
pub use dialect::Dialect;
pub use dtype::{DType, DTypeSet};
pub use edit::Edit;
pub use fact::{Fact, Ratio, Value};
pub use list::{Changed, List};
pub use literal::{Literal, Payload, Unavailable};
pub use misspelling::closest;
pub use model::{Decl, Function, Graph, Header, Model, Opset, Role, TextKind};
pub use name::{Name, short_name};
pub use node::{Label, Names, Node};
pub use place::{ItemId, Part, Place};
pub use prefetch::prefetch;
pub use statistics::Statistics;
pub use tensor::{Scalar, Tensor, round_to_float16};
pub use types::{Shape, TensorType, Type, show_shape};
pub use value_range::{ValueRange, brief};

/// The limits on what a file may ask of us. Each is refused with a message that names it.
pub mod limits {
    /// How deep subgraphs, types and function calls may nest, as in onnx.
    pub const NESTING: usize = 100;
    /// How many levels of a module path count.
    pub const MODULE_DEPTH: usize = 12;
    /// The most axes a tensor may have.
    pub const RANK: usize = 64;
    /// The most nodes a model may have.
    pub const NODES: usize = 5_000_000;
    /// The most elements in a tensor that a kernel allocates or a reader decodes.
    pub const ELEMENTS: usize = 1 << 28;
    /// The most elements in a tensor whose value takes part in inference.
    pub const FOLDED_ELEMENTS: usize = 1024;
}
