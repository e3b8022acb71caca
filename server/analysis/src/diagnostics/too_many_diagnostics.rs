//! Closes a flood. Publishing raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::Code;

use crate::drafting::{Definition, Group};

pub const CODE: Code = Code::new("too-many-diagnostics");

pub(crate) const DEFINITION: Definition = Definition::new(CODE, Severity::Info, Group::Files, PAGE);

const PAGE: &str = r"There are more diagnostics than are shown.

A model shows at most 200 errors and warnings, errors first, and 200 infos and hints. Mend those to see the rest.
";
