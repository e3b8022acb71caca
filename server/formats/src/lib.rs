//! Internal to tensorlint, with no stable API: file readers and writers.

pub mod atomic;
mod document;
mod embedded;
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

pub use document::{Context, Document, WholeFileReader, format};
pub use onnx_text::{Effort, FormatError, parse_type};
pub use source::{Problem, Severity, Source, TextEdit, TextFix, Token, TokenKind};
pub use unreadable::TEXT_LIMIT;
