//! Internal to tensorlint, with no stable API: file readers and writers.

mod source;

pub use source::{Problem, Severity, Source, TextEdit, TextFix};
