//! Diagnostic codes. They are public: never rename one.
//!
//! Those here are raised by readers, rules and kernels. A code that only a check raises is in that check's file.

use std::fmt;

/// The kind of a diagnostic, such as `shape-mismatch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct Code(&'static str);

impl Code {
    pub const fn new(name: &'static str) -> Code {
        Code(name)
    }

    /// As users write it.
    pub fn name(self) -> &'static str {
        self.0
    }
}

impl PartialEq<&str> for Code {
    fn eq(&self, name: &&str) -> bool {
        self.0 == *name
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.0)
    }
}

/// Runtimes read the end of a backward Slice differently.
pub const SLICE_END: Code = Code::new("slice-end");
/// Sizes that must agree do not.
pub const SHAPE_MISMATCH: Code = Code::new("shape-mismatch");
/// An operand has a rank that the op does not take.
pub const RANK_MISMATCH: Code = Code::new("rank-mismatch");
/// Operands that must share a type do not.
pub const DTYPE_MISMATCH: Code = Code::new("dtype-mismatch");
/// The op does not take this type.
pub const UNSUPPORTED_DTYPE: Code = Code::new("unsupported-dtype");
/// An axis is out of range or repeated.
pub const INVALID_AXIS: Code = Code::new("invalid-axis");
/// An attribute has the wrong kind, length or value.
pub const INVALID_ATTRIBUTE: Code = Code::new("invalid-attribute");
pub const UNKNOWN_ATTRIBUTE: Code = Code::new("unknown-attribute");
pub const MISSING_ATTRIBUTE: Code = Code::new("missing-attribute");
/// An operand holds a value that the op refuses.
pub const INVALID_OPERAND: Code = Code::new("invalid-operand");
/// Too many or too few operands or results.
pub const OPERAND_COUNT: Code = Code::new("operand-count");
pub const NEGATIVE_SIZE: Code = Code::new("negative-size");
pub const INDEX_OUT_OF_RANGE: Code = Code::new("index-out-of-range");
/// No such op: an error in a standard domain, an info in any other.
pub const UNKNOWN_OP: Code = Code::new("unknown-op");
/// The op exists, but not at the imported opset.
pub const OP_NOT_IN_OPSET: Code = Code::new("op-not-in-opset");
pub const MISSING_IMPORT: Code = Code::new("missing-import");
/// A form that onnx's checker rejects and ONNX Runtime runs. Shown once a file for each op.
pub const NONSTANDARD_OP: Code = Code::new("nonstandard-op");
pub const LIMIT_EXCEEDED: Code = Code::new("limit-exceeded");
/// A kernel cannot compute this node; the graph is not at fault.
pub const NO_KERNEL: Code = Code::new("no-kernel");
/// Our own bug.
pub const INTERNAL_ERROR: Code = Code::new("internal-error");
/// A pooling window lies wholly in the padding, and runtimes disagree on whether it counts.
pub const POOLING_WINDOW: Code = Code::new("pooling-window");
/// Runtimes round the length of a Resize differently.
pub const RESIZE_LENGTH: Code = Code::new("resize-length");
/// A conversion wraps, overflows or flushes to zero.
pub const LOSSY_CAST: Code = Code::new("lossy-cast");
/// A `--target` refuses the node.
pub const UNSUPPORTED_ON_TARGET: Code = Code::new("unsupported-on-target");
/// A `--target` computes something else than ONNX specifies.
pub const DIFFERS_ON_TARGET: Code = Code::new("differs-on-target");
pub const INTEGER_OVERFLOW: Code = Code::new("integer-overflow");
/// Integer division or remainder by zero.
pub const DIVISION_BY_ZERO: Code = Code::new("division-by-zero");
/// The least integer divided by -1.
pub const DIVISION_OVERFLOW: Code = Code::new("division-overflow");
pub const TRUNCATING_DIVISION: Code = Code::new("truncating-division");
/// NaN or infinity first appears at a node.
pub const NON_FINITE: Code = Code::new("non-finite");
/// Every score in a row of a Softmax is masked.
pub const MASKED_ROW: Code = Code::new("masked-row");
/// A Softmax runs over an axis of size 1.
pub const CONSTANT_SOFTMAX: Code = Code::new("constant-softmax");
/// Whole numbers are converted to a float type that does not tell them all apart.
pub const MERGED_POSITIONS: Code = Code::new("merged-positions");
/// A quantization scale is 0, or so large that every value becomes 0.
pub const QUANTIZATION_SCALE: Code = Code::new("quantization-scale");
/// A quantization scale is far too small for the values.
pub const QUANTIZATION_SATURATES: Code = Code::new("quantization-saturates");
pub const UNDEFINED_VALUE: Code = Code::new("undefined-value");
pub const RECURSIVE_FUNCTION: Code = Code::new("recursive-function");
pub const SYNTAX_ERROR: Code = Code::new("syntax-error");
/// A form that we read and `onnx.parser` does not.
pub const NONSTANDARD_SYNTAX: Code = Code::new("nonstandard-syntax");
pub const INVALID_LITERAL: Code = Code::new("invalid-literal");
pub const UNREADABLE_FILE: Code = Code::new("unreadable-file");
pub const MISSING_EXTERNAL_DATA: Code = Code::new("missing-external-data");
pub const INVALID_EXTERNAL_DATA: Code = Code::new("invalid-external-data");
