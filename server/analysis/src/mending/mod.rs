//! Explanations and fixes that several diagnostics share.

pub(crate) mod attributes;
pub(crate) mod bodies;
pub(crate) mod casts;
pub(crate) mod constants;
pub(crate) mod declarations;
pub(crate) mod division;
pub(crate) mod dtypes;
pub(crate) mod layouts;
pub(crate) mod opsets;
pub(crate) mod quotient_uses;
pub(crate) mod realign;
pub(crate) mod relax_floats;
pub(crate) mod reprint;
pub(crate) mod reshape_targets;
pub(crate) mod squeeze_axes;
pub(crate) mod targets;
pub(crate) mod widening;
