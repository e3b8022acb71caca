//! Internal to tensorlint, with no stable API: file readers and writers.

pub mod atomic;
pub mod convert;
mod document;
mod embedded;
pub mod encoding;
pub mod external;
mod file;
pub mod frameworks;
mod hidden_names;
mod mapped;
mod markers;
mod onnx_binary;
mod onnx_text;
pub mod print;
mod protobuf;
mod source;
pub mod surgery;
pub mod tensor_files;
mod unreadable;

pub use document::{Context, Document, format};
pub use file::{File, LoadError, load};
pub use hidden_names::HiddenNames;
pub use mapped::Watch;
pub use onnx_text::{Effort, FormatError, parse_type};
pub use source::{Problem, Severity, Source, TextEdit, TextFix, Token, TokenKind};
pub use unreadable::TEXT_LIMIT;
