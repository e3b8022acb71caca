//! Building the graph edits of a fix, or of a change to a whole model.

mod callers;
mod carrier;
mod fix;
mod float_width;
mod grounds;
mod inline;
mod opsets;
mod plan;
mod prune;
mod retype;
mod rewrites;
mod sort;

pub(crate) use callers::{FunctionIndex, InvolvedCalls};
pub(crate) use carrier::carrier;
pub(crate) use fix::{Fix, Later};
pub(crate) use float_width::{Need, NodeChange, Rewidening};
pub(crate) use grounds::{Facts, Grounds};
pub(crate) use inline::{Definitions, defined_by, inline, sole_body};
pub(crate) use opsets::{decomposing, move_to_inputs, upgrading, with_opset};
pub(crate) use plan::Plan;
pub(crate) use prune::{called_functions, pruned};
pub(crate) use retype::{compute_all_in, compute_in, converted, retarget};
pub(crate) use rewrites::{Hindered, Rewrites, rewritten};
pub(crate) use sort::{sorted, sorting};
