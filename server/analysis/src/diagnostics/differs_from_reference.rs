//! The first node at which a model departs from its reference. A comparison raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::Code;

use crate::drafting::{Definition, Group};

pub const CODE: Code = Code::new("differs-from-reference");

pub(crate) const DEFINITION: Definition = Definition::new(CODE, Severity::Warning, Group::Targets, PAGE);

const PAGE: &str = r"A model computes something else than its reference, and this is the first node that does.

`tensorlint diff` reports it, and so do the editors once a model has a reference. It always comes with an input that
shows the difference. The message gives both nodes, both values at the worst element and, where that can be told, what
differs. An unsafe fix is offered if one attribute, small constant, order of operands or cast makes the two agree.
";
