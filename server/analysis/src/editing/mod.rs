//! Building the graph edits of a fix.

mod callers;
mod carrier;
mod fix;
mod float_width;
mod grounds;
mod plan;
mod retype;
mod sort;
mod upgrade;

pub(crate) use callers::{FunctionIndex, InvolvedCalls};
pub(crate) use carrier::carrier;
pub(crate) use fix::{Fix, Later};
pub(crate) use float_width::{Need, NodeChange, Rewidening};
pub(crate) use grounds::{Facts, Grounds};
pub(crate) use plan::Plan;
pub(crate) use retype::{compute_all_in, compute_in, converted, retarget};
pub(crate) use sort::{sorted, sorting};
pub(crate) use upgrade::{is_same_operand, move_to_inputs, upgrading};
