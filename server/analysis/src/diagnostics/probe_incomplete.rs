//! The spot-checks stopped early. `publishing::spot_checks` raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::Code;

use crate::drafting::{Definition, Group};

pub const CODE: Code = Code::new("probe-incomplete");

pub(crate) const DEFINITION: Definition = Definition::new(CODE, Severity::Info, Group::Files, PAGE);

const PAGE: &str = r"The spot-checks did not cover the whole graph.

They run the graph on small sample inputs, within a budget of work. This says why they stopped short. Types are checked
throughout either way. Smaller sizes given with `--dim` let them go further, and with `--inputs` they have no budget.
";
