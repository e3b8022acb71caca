//! A node does not survive a narrower float type. `precision` raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::Code;

use crate::drafting::{Definition, Group};

pub const CODE: Code = Code::new("needs-float32");

pub(crate) const DEFINITION: Definition = Definition::new(CODE, Severity::Warning, Group::Values, PAGE);

const PAGE: &str = r"A node's numbers are too large, too small or too fine for float16 or bfloat16.

Only `tensorlint precision` reports it, with the numbers that the node gives in float32. It is a warning if the model does
not survive as a whole, and an info where a node is kept in float32 only to leave room for other inputs.
";
