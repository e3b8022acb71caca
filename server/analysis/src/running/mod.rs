//! Running a model, and finding the ranges of its values, to spot-check it.

pub(crate) mod distance;
pub(crate) mod inputs;
pub(crate) mod magnitudes;

mod by_value;
mod contradiction;
mod coverage;
mod discard;
mod given;
mod harm;
mod kept;
mod log;
mod origin;
mod ranges;
mod spot_checks;
mod suspects;

pub use coverage::Unchecked;
pub(crate) use coverage::{Shortfall, why_not_computed};
pub(crate) use discard::is_discarded;
pub use given::UnfitInput;
pub(crate) use given::fit_inputs;
pub(crate) use harm::{Harm, harm_of, reaches_an_output};
pub use kept::Sample;
pub(crate) use log::{Detail, Mishap, RunLog};
pub(crate) use origin::Origin;
pub use ranges::Ranges;
pub(crate) use spot_checks::{ProbedInputs, SpotChecks};
pub(crate) use suspects::{Evidence, RunFault};
