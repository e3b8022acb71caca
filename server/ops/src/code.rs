//! The diagnostic codes that schema checks, rules and kernels raise. They are public: never rename one.

/// Sizes that must agree do not.
pub const SHAPE_MISMATCH: &str = "shape-mismatch";
/// An operand has a rank that the op does not take.
pub const RANK_MISMATCH: &str = "rank-mismatch";
/// Operands that must share a type do not.
pub const DTYPE_MISMATCH: &str = "dtype-mismatch";
/// The op does not take this type.
pub const UNSUPPORTED_DTYPE: &str = "unsupported-dtype";
/// An axis is out of range or repeated.
pub const INVALID_AXIS: &str = "invalid-axis";
/// An attribute has the wrong kind, length or value.
pub const INVALID_ATTRIBUTE: &str = "invalid-attribute";
pub const UNKNOWN_ATTRIBUTE: &str = "unknown-attribute";
pub const MISSING_ATTRIBUTE: &str = "missing-attribute";
/// An operand holds a value that the op refuses.
pub const INVALID_OPERAND: &str = "invalid-operand";
/// Too many or too few operands or results.
pub const OPERAND_COUNT: &str = "operand-count";
pub const NEGATIVE_SIZE: &str = "negative-size";
pub const INDEX_OUT_OF_RANGE: &str = "index-out-of-range";
/// No such op: an error in a standard domain, an info in any other.
pub const UNKNOWN_OP: &str = "unknown-op";
/// The op exists, but not at the imported opset.
pub const OP_NOT_IN_OPSET: &str = "op-not-in-opset";
pub const MISSING_IMPORT: &str = "missing-import";
/// A form that onnx's checker rejects and ONNX Runtime runs. Shown once a file for each op.
pub const NONSTANDARD_OP: &str = "nonstandard-op";
pub const LIMIT_EXCEEDED: &str = "limit-exceeded";
/// A kernel cannot compute this node; the graph is not at fault.
pub const NO_KERNEL: &str = "no-kernel";
/// Our own bug.
pub const INTERNAL_ERROR: &str = "internal-error";
/// A pooling window lies wholly in the padding, and runtimes disagree on whether it counts.
pub const POOLING_WINDOW: &str = "pooling-window";
/// Runtimes round the length of a Resize differently.
pub const RESIZE_LENGTH: &str = "resize-length";
/// A conversion wraps, overflows or flushes to zero.
pub const LOSSY_CAST: &str = "lossy-cast";
/// A `--target` refuses the node.
pub const UNSUPPORTED_ON_TARGET: &str = "unsupported-on-target";
/// A `--target` computes something else than ONNX specifies.
pub const DIFFERS_ON_TARGET: &str = "differs-on-target";
pub const INTEGER_OVERFLOW: &str = "integer-overflow";
/// Integer division or remainder by zero.
pub const DIVISION_BY_ZERO: &str = "division-by-zero";
/// The least integer divided by -1.
pub const DIVISION_OVERFLOW: &str = "division-overflow";
pub const TRUNCATING_DIVISION: &str = "truncating-division";
