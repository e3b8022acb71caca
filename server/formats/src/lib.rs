//! Internal to tensorlint, with no stable API: file readers and writers.

pub mod atomic;
pub mod external;
mod mapped;
mod onnx_binary;
pub mod print;
mod protobuf;
mod source;
pub mod tensor_files;

pub use source::{Problem, Severity, Source, TextEdit, TextFix};
