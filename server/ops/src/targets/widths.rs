//! The types that a framework really computes in, whatever the graph declares.

use tensorlint_graph::DType::{self, Double, Float, Int8, Int32, Int64, Uint8};
use tensorlint_graph::Tensor;

use super::translations::Translation;
use super::{Precondition, Subject};
use crate::Target::{CoreMl, MxNet, OnnxRuntime, OpenVino, PyTorch, Tvm};
use crate::code;
use crate::families::cast::truncate;
use crate::families::quantize::clamped;

/// How a result comes back from the type that it was computed in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Back {
    /// It does not.
    Stays,
    Truncated(DType),
    /// Rounded to the nearest value in range.
    Saturated(DType),
}

/// Operands of one dtype are computed in another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carrier {
    pub declared: DType,
    pub actual: DType,
    pub back: Back,
}

impl Carrier {
    /// An operand in the actual type. Importers clamp a constant; what arrives at run time wraps or overflows.
    pub fn carry(&self, operand: &Tensor, is_constant: bool) -> Tensor {
        let (values, shape) = (operand.to_f64().into_owned(), operand.shape());
        match (operand.ints(), self.actual.largest()) {
            _ if operand.dtype() != self.declared => operand.clone(),
            (Some(items), None) if !is_constant => Tensor::from_i64(self.actual, shape, items.to_vec()),
            (_, None) => clamped(self.actual, shape, values),
            (_, Some(limit)) => {
                let clamp = |x: f64| if is_constant && x.is_finite() { x.clamp(-limit, limit) } else { x };
                Tensor::from_f64(self.actual, shape, values.into_iter().map(clamp).collect())
            }
        }
    }

    /// A result as the framework hands it on.
    pub fn bring_back(&self, result: &Tensor) -> Tensor {
        let (values, shape) = (result.to_f64(), result.shape());
        match self.back {
            Back::Stays => result.clone(),
            Back::Truncated(to) => Tensor::from_i64(to, shape, values.iter().map(|&x| truncate(x, to)).collect()),
            Back::Saturated(to) => clamped(to, shape, values.iter().map(|x| x.round_ties_even()).collect()),
        }
    }
}

/// Whether each element of the op's result follows from the elements at its own position.
pub(super) fn is_elementwise(op: &str) -> bool {
    is_arithmetic(op) || matches!(op, "Cast" | "Relu" | "LeakyRelu" | "HardSigmoid" | "Round" | "Sign")
}

fn is_arithmetic(op: &str) -> bool {
    matches!(
        op,
        "Add" | "Sub" | "Mul" | "Div" | "Mod" | "Pow" | "Neg" | "Abs" | "Min" | "Max" | "Sum" | "Clip" | "Where"
    ) || matches!(op, "Equal" | "Less" | "LessOrEqual" | "Greater" | "GreaterOrEqual")
        || matches!(op, "BitwiseAnd" | "BitwiseOr" | "BitwiseXor")
}

pub(super) fn of(node: &Subject) -> Vec<Translation> {
    let op = node.op();
    let Some(declared) = node.dtype(usize::from(op == "Where")).filter(|_| is_elementwise(op)) else {
        return Vec::new();
    };
    let is_run = !node.is_folded();
    let is_wide = matches!(declared, Int32 | Int64);
    let carried = |actual, back, translation: Translation| Translation {
        carrier: Some(Carrier { declared, actual, back }),
        ..translation
    };
    let narrows = match node.target {
        // OpenVINO folds constants in their full width, and narrows them where they meet data.
        OpenVino => is_arithmetic(op) && is_run,
        CoreMl => is_arithmetic(op) || op == "Cast",
        _ => false,
    };
    let narrowed = (narrows && matches!(declared, Int64 | Double)).then(|| {
        let actual = if declared == Int64 { Int32 } else { Float };
        carried(actual, Back::Stays, Translation::new(format!("computes {declared} in 32 bits")))
    });
    let inexact = |actual: DType, to| {
        carried(actual, Back::Truncated(to), Translation::new(format!("computes an integer {op} in {actual}")))
    };
    let own = match (node.target, op) {
        (PyTorch, "Div") if declared.is_integer() => {
            let translation = carried(Float, Back::Stays, Translation::everyday("divides integers into floats"));
            Some(
                Translation { preconditions: vec![Precondition::IsData], ..translation }
                    .rewritten(node.computed_in(0, Double)),
            )
        }
        (PyTorch, "Pow") if declared.is_integer() && node.dtype(1).is_some_and(DType::is_float) => {
            let translation = carried(Float, Back::Stays, Translation::everyday("gives floats for a float exponent"));
            Some(translation.rewritten(node.computed_in(0, Double)))
        }
        (OpenVino, "Add" | "Sub" | "Mul" | "Neg" | "Abs") if is_run && matches!(declared, Int8 | Uint8) => {
            let translation =
                carried(Float, Back::Saturated(declared), Translation::new(format!("saturates {declared}")));
            Some(translation.rewritten(node.computed_in(0, Int32)))
        }
        (OpenVino, "Div") if !is_run && matches!(declared, Int8 | Uint8) => Some(carried(
            Float,
            Back::Saturated(declared),
            Translation::new(format!("rounds a quotient of {declared} constants")),
        )),
        (OpenVino, "Div" | "Mod" | "Pow") if is_run && is_wide => Some(inexact(Float, Int32)),
        (MxNet, "Pow") if is_wide => Some(inexact(Float, declared)),
        // It multiplies for these two exponents.
        (OnnxRuntime, "Pow") if node.constant(1).is_some_and(|power| matches!(*power.to_f64(), [2.0] | [3.0])) => None,
        (OnnxRuntime, "Pow") if declared == Int64 => Some(inexact(Double, declared)),
        _ => None,
    };
    let overflow = match (node.target, op) {
        (OnnxRuntime | MxNet, "Div") => Some("kills the process"),
        // A scalar divisor is compiled into the code, where dividing by -1 becomes a negation.
        (Tvm, "Div" | "Mod") if is_run && node.constant(1).is_none_or(|divisor| divisor.rank() > 0) => {
            Some("kills the process")
        }
        (OpenVino, "Div") if !is_run => Some("fails to load the model"),
        _ => None,
    };
    let overflow = overflow
        .filter(|_| is_wide)
        .map(|habit| Translation { fails_at: Some(code::DIVISION_OVERFLOW), ..Translation::new(habit) });
    [narrowed, own, overflow].into_iter().flatten().collect()
}
