//! Ops with subgraphs. Each rule both infers and, when its operands have values, executes.

pub(crate) mod body;
mod branch;
mod counting;
mod invariant;
mod map;
mod repeat;
mod scan;

use crate::{Op, opsets};

pub(super) const OPS: &[Op] = &[
    Op::new("If", branch::branch).computed_by_rule(),
    Op::new("Loop", repeat::repeat).computed_by_rule(),
    Op::new("Scan", scan::scan).converts(opsets::layers::scan).computed_by_rule(),
    Op::new("SequenceMap", map::sequence_map).computed_by_rule(),
];
