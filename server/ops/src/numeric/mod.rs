//! The loops that arithmetic kernels share: broadcasting, lanes along axes, matrix products and fast functions.

pub(crate) mod convolve;
pub(crate) mod fast;
pub(crate) mod fourier;
pub(crate) mod gemm;
pub(crate) mod shifted;
pub(crate) mod walk;

use tensorlint_graph::{DType, Data, Scalar, Tensor};

use crate::{At, Cx, Run, code};

/// A score at or below this has been masked. Masks add -10000 or less.
pub const MASKED: f64 = -5000.0;

/// The first element of a tensor as a double, or `default` if there is none.
pub(crate) fn first_or(tensor: Option<&Tensor>, default: f64) -> f64 {
    tensor.and_then(|tensor| tensor.to_f64().first().copied()).unwrap_or(default)
}

/// Requires that an operand, if it is given and its rank is known, holds exactly one element.
pub(crate) fn require_single(cx: &mut Cx, operand: usize, role: &str) {
    for dim in cx.shape(operand).unwrap_or_default() {
        cx.require_equal(dim, &1.into(), &format!("needs a single value as its {role}"));
    }
}

/// Requires rank 0 of an operand of the node in the file, and one element of a step's.
pub(crate) fn require_scalar(cx: &mut Cx, operand: usize, role: &str) {
    if cx.is_in_the_file() {
        cx.shape_of_rank(operand, 0);
    } else {
        require_single(cx, operand, role);
    }
}

/// Asks for rank 1 of an operand whose elements ONNX Runtime reads in order, whatever its rank.
pub(crate) fn require_vector(cx: &mut Cx, operand: usize, role: &str) -> Option<()> {
    if cx.rank(operand).is_none_or(|rank| rank == 1) {
        return Some(());
    }
    let what = format!("needs a vector as its {role}, but {}", cx.show(operand));
    if cx.rank(operand) == Some(0) {
        return cx.fail(code::RANK_MISMATCH, At::Input(operand), what);
    }
    cx.disapprove(code::RANK_MISMATCH, At::Input(operand), what)
}

/// Exact integer results wrapped to `dtype`. The first that does not fit is noted as an overflow.
pub(crate) fn wrapped(run: &mut Run, dtype: DType, shape: &[usize], exact: &[i128]) -> Tensor {
    let stored: Vec<i64> = exact.iter().map(|&value| dtype.wrap(value)).collect();
    if let Some(at) = exact.iter().zip(&stored).position(|(&exact, &stored)| exact != dtype.widen(stored)) {
        let result = dtype.widen(stored[at]);
        run.note(code::INTEGER_OVERFLOW, at, Scalar::Int(result), || format!("{} becomes {result}", exact[at]));
    }
    Tensor::new(dtype, shape, Data::I64(stored))
}

/// `a * b`. Past the range of `i128`, a value that fits no dtype and has the product's low 64 bits.
pub(crate) fn times(a: i128, b: i128) -> i128 {
    let beyond = || i128::from(a.wrapping_mul(b) as u64) + (1 << 100);
    a.checked_mul(b).filter(|product| product.unsigned_abs() < 1 << 100).unwrap_or_else(beyond)
}
