//! Running a graph: for its outputs, or on sample inputs to spot-check it.
//!
//! There is no second interpreter. A run is the engine under [`tensorlint_ops::Settings::EXECUTE`], given tensors for
//! its inputs, so whatever is unknown (an absent weight, an op with no kernel) simply stays unknown downstream.

mod inputs;
mod non_finite;
mod origin;
mod probe;
mod run;
mod spread;
mod summary;

pub(crate) use inputs::sample_types;
pub(crate) use non_finite::first_non_finite;
pub(crate) use origin::Origin;
pub(crate) use probe::{Probe, Said, Spot};
pub use run::{NonFinite, Ran, RunError, RunRequest, run};
pub(crate) use spread::{escapes, escapes_as_nan};
pub use summary::Summary;
