//! Diagnostic codes. They are public: never rename one.

pub use tensorlint_ops::code::*;

pub const UNDEFINED_VALUE: &str = "undefined-value";
pub const DUPLICATE_NAME: &str = "duplicate-name";
pub const UNSORTED_NODES: &str = "unsorted-nodes";
pub const DECLARATION_MISMATCH: &str = "declaration-mismatch";
pub const RECURSIVE_FUNCTION: &str = "recursive-function";
/// A dynamic dim works at only one size.
pub const PINNED_DIM: &str = "pinned-dim";
