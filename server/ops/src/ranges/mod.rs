//! Range rules: what an op's results can be, given what its operands can be. Each op names its own in its entry.
//!
//! A range must hold in real runtimes, so it allows for their rounding, for overflow on the way, and for empty axes.

pub(crate) mod arithmetic;
pub(crate) mod elementwise;
pub(crate) mod layers;
pub(crate) mod movement;
pub(crate) mod quantized;
pub(crate) mod reductions;
pub(crate) mod weighted;
