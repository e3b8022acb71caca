//! Running a model on made-up inputs, to spot-check it.

pub(crate) mod inputs;
mod log;
mod non_finite;
mod origin;
mod spot_checks;

pub(crate) use non_finite::reaches_an_output;
pub(crate) use origin::Origin;
pub(crate) use spot_checks::{Evidence, RunFault, SpotChecks};
