//! Internal to tensorlint, with no stable API: file readers and writers.

pub mod atomic;
mod document;
pub mod encoding;
pub mod external;
mod mapped;
mod onnx_binary;
mod onnx_text;
pub mod print;
mod protobuf;
mod source;
pub mod tensor_files;
mod unreadable;

pub use document::{Context, Document, WholeFileReader};
pub use onnx_text::{Effort, parse_type};
pub use source::{Problem, Severity, Source, TextEdit, TextFix, Token, TokenKind};
pub use unreadable::TEXT_LIMIT;
