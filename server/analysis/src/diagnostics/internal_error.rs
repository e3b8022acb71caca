//! Our own bug: a panic that was caught, or a run that contradicts inference.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition = Definition::new(code::INTERNAL_ERROR, Severity::Warning, Group::Files, PAGE);

const PAGE: &str = r"tensorlint has a bug.

It caught a panic, or a kernel contradicted a shape rule. The model need not be at fault, and the rest of it is still
checked. Please report it, with the smallest model that shows it.
";
