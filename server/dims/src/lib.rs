//! Symbolic integers: a normal form, bounds, proofs, and a solver for what a graph asks of its input sizes.
//!
//! This crate knows nothing of tensors or text. `docs/dims.md` explains the algebra and its assumptions.

mod atom;
mod bounds;
mod condition;
mod dim;
mod division;
mod extremes;
mod monotone;
mod parse;
mod polynomial;
mod print;
mod proof;
mod requirements;
mod simplify;
mod substitute;
mod symbol;

pub use bounds::Bounds;
pub use condition::Condition;
pub use dim::Dim;
pub use proof::Comparison;
pub use requirements::{Described, Requirements, Verdict};
pub use symbol::{Symbol, SymbolKind};
