//! Internal to tensorlint, with no stable API: incremental inference, diagnostics, fixes and surgery.
//!
//! An [`Analysis`] is a document and an [`Inference`] for each model in it. This crate knows byte offsets but not lines,
//! and no protocol. Each of its modules uses only those before it:
//!
//! | Module | Job |
//! |---|---|
//! | `engine` | Evaluates nodes, and notes [`ItemFault`]s on them |
//! | `cost` | Counts parameters, multiply-adds and memory |
//! | `trail` | Follows a size, a dtype or a value back to where it was made |
//! | `running` | Runs a model and finds its ranges, for spot-checks |
//! | `editing` | Builds the graph edits of a fix |
//! | `drafting` | What a check works with |
//! | `mending` | Explanations and fixes that several diagnostics share |
//! | `diagnostics` | One file for each diagnostic: its code, page, check and fixes |
//! | `publishing` | Merges drafts, and makes a [`Diagnostic`] of each that is shown |
//! | `analysis` | Holds all that for one version of a document |
//! | `fixing`, `run`, `surgery`, `precision`, `comparing` | Try and apply fixes, run a model for its outputs, change it, narrow its floats, and compare it with another |

pub mod comparing;
pub mod cost;
pub mod diagnostics;
pub mod precision;
pub mod surgery;
pub mod trail;

mod analysis;
mod drafting;
mod editing;
mod engine;
mod fixing;
mod mending;
mod origins;
mod publishing;
mod run;
mod running;

pub use analysis::Analysis;
pub use drafting::Elsewhere;
pub use engine::{Cancelled, Control, Inference, ItemFault, ItemView, Options, ScopeView, Solved, ValueView};
pub use origins::Tracer;
pub use publishing::{Diagnostic, Related};
pub use run::{NonFinite, RunError, RunRequest, RunResult};
pub use running::{Ranges, Sample, Unchecked, UnfitInput};
