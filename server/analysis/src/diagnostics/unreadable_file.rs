//! A file that holds no model which we can read. The readers raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition = Definition::new(code::UNREADABLE_FILE, Severity::Error, Group::Files, PAGE);

const PAGE: &str = r"The file is not in a format that tensorlint reads.

The message says what it looks like instead, such as a Git LFS pointer or a binary model under a text extension. A file
whose name does not say ONNX must start as ONNX text does, so that notes and logs are never taken for a graph.
";
