//! Building repairs, trying them on a fork, and applying them in bulk.

mod all;
mod candidates;
mod functions;
mod grounds;
mod guards;
mod plan;
mod retype;
mod sizes;
mod sort;
mod trial;
mod upgrade;

pub(crate) use all::fix_all;
pub(crate) use functions::Involved;
pub(crate) use grounds::{Facts, Grounds, Variants};
pub(crate) use plan::{Plan, is_only_read_by, is_own_constant, is_written};
pub(crate) use retype::{cast_target, compute_all_in, compute_in, converted, retarget};
pub(crate) use sort::{sorted, sorting};
pub(crate) use trial::{Tally, offers, try_repair};
pub(crate) use upgrade::{is_same_operand, move_to_inputs, upgrading};
