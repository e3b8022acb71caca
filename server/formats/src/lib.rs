//! Internal to tensorlint, with no stable API: file readers and writers.

pub mod atomic;
mod backing;
mod contents;
mod context;
pub mod convert;
mod core_ml;
mod document;
mod embedded;
pub mod encoding;
pub mod external;
mod file;
mod frameworks;
mod hidden_names;
mod mapped;
mod markers;
mod onnx_binary;
mod onnx_text;
pub mod origins;
pub mod print;
mod protobuf;
mod signatures;
mod source;
pub mod table;
pub mod tensor_files;
mod unreadable;
mod watch;

pub use contents::LoadError;
pub use context::Context;
pub use document::{Document, format};
pub use file::{File, load};
pub use hidden_names::HiddenNames;
pub use onnx_text::lexer::unquote;
pub use onnx_text::{Effort, FormatError, parse_type};
pub use source::{Severity, Source, TextEdit, TextFault, TextFix, Token, TokenKind};
pub use unreadable::TEXT_LIMIT;
pub use watch::Watch;
