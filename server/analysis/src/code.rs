//! Diagnostic codes. They are public: never rename one.

pub use tensorlint_ops::code::*;

pub const UNDEFINED_VALUE: &str = "undefined-value";
pub const DUPLICATE_NAME: &str = "duplicate-name";
pub const UNSORTED_NODES: &str = "unsorted-nodes";
pub const DECLARATION_MISMATCH: &str = "declaration-mismatch";
pub const RECURSIVE_FUNCTION: &str = "recursive-function";
/// A dynamic dim works at only one size.
pub const PINNED_DIM: &str = "pinned-dim";
/// NaN or infinity first appears at a node.
pub const NON_FINITE: &str = "non-finite";
/// The spot-checks ran out of budget.
pub const PROBE_INCOMPLETE: &str = "probe-incomplete";
