//! Internal to tensorlint, with no stable API: incremental inference, diagnostics and fixes.
//!
//! An [`Analysis`] is a document and an [`Inference`] for each model in it. The engine evaluates nodes and notes
//! [`Finding`]s on them; when diagnostics are asked for, the checks turn those notes into messages, trails and repairs.
//! The command line and the language server both go through [`Analysis`], so they cannot disagree.
//! This crate knows byte offsets but not lines, and no protocol.

pub mod code;
pub mod explain;
pub mod trail;

mod analysis;
mod annotate;
mod carrier;
mod checks;
mod diagnostic;
mod engine;
mod execute;
mod fixes;
mod targets;

pub use analysis::Analysis;
pub use carrier::{Carrier, carrier};
pub use checks::closest;
pub use diagnostic::{Diagnostic, Later, Related, Repair};
pub use engine::{Cancelled, Control, Finding, Inference, ItemView, Options, ScopeView, Solved, ValueView};
pub use execute::{NonFinite, Ran, RunError, RunRequest, Summary, run};
