//! Internal to tensorlint, with no stable API: operator schemas, shape rules and kernels.
//!
//! [`evaluate`] takes one node and what is known of its operands, and gives what is known of its results. It does so in
//! steps, of which an op writes all but the first:
//!
//! 1. The schema is checked (operands, attributes, type constraints) and the results' dtypes are taken from it.
//! 2. The op's *rule* works out shapes through a [`Cx`], and says what execution would refuse.
//! 3. If the operands are constants and the results are small enough, the op's *kernel* computes them through a [`Run`].
//! 4. If ranges are asked for, the op's *range rule* bounds the elements that are still unknown.
//!
//! Constant folding and running a model call this same function, under different [`Settings`]. So a kernel
//! runs only after its rule has accepted the very shapes it gets: it need not validate them again, and may take its
//! results' shapes from the rule.
//!
//! ```text
//! pub(super) const OPS: &[Op] = &[Op::new("Det", det).kernel(det_kernel).with(&[Trait::Reduces])];
//!
//! /// `[.., M, M] -> [..]`
//! fn det(cx: &mut Cx) -> Inferred {
//!     let x = cx.shape_of_rank_at_least(0, 2)?; // unknown rank: stop quietly; too low: report
//!     let (leading, matrix) = x.split_at(x.len() - 2);
//!     cx.require_equal(&matrix[0], &matrix[1], "needs square matrices");
//!     cx.set_shape(0, leading.to_vec()) // also after a mismatch, so that later nodes stay useful
//! }
//! ```
//!
//! A rule names no span and no culprit. When a node is at fault, or a trail passes through it, its rule runs again with
//! each operand's dims marked ([`trace`]); the marks survive arithmetic, and so tell which operand axis a size came from.
//! This crate knows nothing of text, nor of any node but the one at hand.

pub mod schema;
pub mod targets;

mod adapters;
mod batching;
mod evaluate;
mod families;
mod fault;
mod functions;
mod numeric;
mod op;
#[cfg(test)]
mod operator_page;
mod opsets;
mod ranges;
mod registry;
mod rewriting;
mod rules;
mod semantics;
mod sizes;
mod target;
mod traits;

pub use adapters::{adapters, valid_pool_is_pytorchs};
pub use batching::{Batch, Batched, Placement, batch_node};
pub use evaluate::{Applied, Host, NoBodies, Outcome, Reach, Settings, Site, Step, Trace, evaluate, trace};
pub use families::pool::agreeing_pool;
pub use families::resize::agreeing_resize_sizes;
pub use fault::{Aspect, At, Blame, Fault, Level, Requirement, Witness};
pub use functions::{CallArguments, Functions};
pub use numeric::MASKED;
pub use op::{Computed, Inferred, Moved, Op, Refusal};
pub use opsets::convert_opset;
pub use registry::{Resolved, find_op, registered_ops};
pub use rewriting::{Hindrance, Original};
pub use rules::{Call, Cx, Given, Run, conforms};
pub use target::Target;
pub use tensorlint_graph::{Code, code};
pub use traits::{Trait, Traits};
