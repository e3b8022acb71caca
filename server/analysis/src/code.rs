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
/// A constant of 0 is added just before a square root that divides.
pub const ZERO_EPSILON: &str = "zero-epsilon";
/// The spot-checks ran out of budget.
pub const PROBE_INCOMPLETE: &str = "probe-incomplete";
/// Nodes read each other's results.
pub const CYCLE: &str = "cycle";
/// The model's `ir_version` is missing, or does not allow something in it.
pub const IR_VERSION: &str = "ir-version";
/// An imported opset does not exist, or a function and its model disagree on one.
pub const OPSET_VERSION: &str = "opset-version";
/// An input of the main graph has no type.
pub const MISSING_TYPE: &str = "missing-type";
/// An input or output of the main graph is declared without a rank.
pub const UNKNOWN_RANK: &str = "unknown-rank";
/// A subgraph gives a value of an enclosing graph as its output.
pub const OUTER_OUTPUT: &str = "outer-output";
/// A float16 or bfloat16 element is written as a number, where its bit pattern is meant.
pub const FLOAT16_LITERAL: &str = "float16-literal";
/// No output depends on a node.
pub const DEAD_NODE: &str = "dead-node";
pub const UNUSED_INITIALIZER: &str = "unused-initializer";
/// A `# tensorlint:` comment that cannot be followed.
pub const INVALID_DIRECTIVE: &str = "invalid-directive";
/// Closes a flood.
pub const TOO_MANY_DIAGNOSTICS: &str = "too-many-diagnostics";
/// Raised by the readers.
pub const SYNTAX_ERROR: &str = "syntax-error";
/// Raised by the readers.
pub const INVALID_LITERAL: &str = "invalid-literal";
