//! The nodes to which a framework gives a result of another type.

use tensorlint_dims::Dim;
use tensorlint_graph::{Attribute, DType, Type};

use super::{Precondition, Rewrite, Subject, TargetFault};
use crate::Target::{CoreMl, MxNet, OpenVino, PyTorch, Tvm};
use crate::{Aspect, At, Level};

pub(super) fn of(node: &Subject) -> impl Iterator<Item = TargetFault> {
    [other_type(node), infinite_factor(node), wide_constant(node), narrowed(node)].into_iter().flatten()
}

fn other_type(node: &Subject) -> Option<TargetFault> {
    let (ours, op) = (node.result(), node.op());
    let (dtype, shape) = (ours.dtype()?, ours.shape());
    let is_narrow_integer = dtype.is_integer() && dtype.bits() < 64;
    let is_comparison = matches!(op, "Equal" | "Less" | "LessOrEqual" | "Greater" | "GreaterOrEqual");
    // Most of these matter only to whoever reads the result: within a ported graph, the next op takes either.
    let (mut preconditions, mut rewrite) = (vec![Precondition::IsOutput], None);
    let their_dtype = match (node.target, op) {
        (MxNet, "ArgMax" | "ArgMin") => DType::Float,
        (MxNet, _) if is_comparison => node.dtype(0)?,
        (CoreMl, "ArgMax" | "ArgMin" | "Shape" | "Cast") if dtype == DType::Int64 => DType::Int32,
        (CoreMl, "Cast") if dtype == DType::Double => {
            preconditions.clear();
            DType::Float
        }
        (PyTorch, "ReduceSum" | "ReduceProd") if is_narrow_integer => {
            rewrite = node.computed_in(0, DType::Int64);
            DType::Int64
        }
        (Tvm, "ReduceMean") if is_narrow_integer => {
            (preconditions, rewrite) = (Vec::new(), node.computed_in(0, DType::Double));
            DType::Int64
        }
        _ => dtype,
    };
    let their_shape = match (node.target, op) {
        (MxNet, _) if shape == Some(&[]) && !node.shape(0)?.is_empty() => Some(vec![Dim::ONE]),
        (PyTorch, "Flatten") if node.omits("axis") => {
            let explicit = Rewrite::attributes("Write the default axis", true, vec![Attribute::new("axis", 1i64)]);
            (preconditions, rewrite) = (Vec::new(), Some(explicit));
            Some(vec![Dim::product(node.shape(0)?)])
        }
        (OpenVino, "Add" | "Sub" | "Mul" | "Div") if ours.count() == Some(0) && node.is_folded() => {
            preconditions.clear();
            (0..2)
                .filter(|&operand| node.fact(operand).count() != Some(0))
                .find_map(|at| node.shape(at))
                .or(shape)
                .map(<[Dim]>::to_vec)
        }
        _ if their_dtype == dtype => return None,
        _ => shape.map(<[Dim]>::to_vec),
    };
    let theirs = Some(Type::tensor(their_dtype, their_shape)).filter(|theirs| *theirs != ours.ty)?;
    let what = format!("gives {theirs} for this {op}, where ONNX gives {}", ours.ty);
    Some(node.says(Level::Warning, what).provided(preconditions).rewritten(rewrite))
}

/// Conversion to Core ML keeps most large constants in float, but takes those near float's own limit to mean infinity.
fn infinite_factor(node: &Subject) -> Option<TargetFault> {
    if node.target != CoreMl || node.op() != "Mul" || node.dtype(0)? != DType::Float || node.is_folded() {
        return None;
    }
    let huge =
        |operand| Some((operand, *node.constant(operand)?.to_f32().iter().find(|x| x.is_finite() && x.abs() >= 1e38)?));
    let (operand, factor) = (0..2).find_map(huge)?;
    let what = format!(
        "computes in float16 by default, and turns the {factor:e} in {} into {}: where {} is 0, Mul gives NaN, and ONNX gives 0",
        node.name(operand),
        factor * f32::INFINITY,
        node.name(1 - operand)
    );
    let given = node.constant(operand)?;
    let limit = DType::Float16.largest()?;
    let clamped = given.to_f64().iter().map(|x| x.clamp(-limit, limit)).collect();
    let clamped = tensorlint_graph::Tensor::from_f64(DType::Float, given.shape(), clamped);
    let rewrite = Rewrite { safe: false, ..Rewrite::operand("Clamp the factor to float16's range", operand, clamped) };
    let mut fault = node.says(Level::Warning, what).rewritten(rewrite);
    fault.fault = fault.fault.at(At::Input(operand)).blaming([Aspect::Value.of(operand)]);
    Some(fault)
}

/// An int64 constant past 32 bits that is compared or passed on, where no sample would show its loss.
fn wide_constant(node: &Subject) -> Option<TargetFault> {
    let operands = match node.op() {
        _ if node.target != OpenVino || node.is_folded() => return None,
        "Gather" => 0..1,
        "Concat" | "Equal" => 0..node.input_count(),
        _ => return None,
    };
    // The ends of int64 stand for "no limit", as those of int32 do.
    let is_wide = |value: &&i64| i32::try_from(**value).is_err() && value.unsigned_abs() < 1 << 62;
    let (operand, value) = operands.into_iter().find_map(|operand| {
        let tensor = node.constant(operand).filter(|tensor| tensor.dtype() == DType::Int64)?;
        Some((operand, *tensor.ints()?.iter().find(is_wide)?))
    })?;
    let clamped = value.clamp(i32::MIN.into(), i32::MAX.into());
    let what = format!(
        "keeps int64 in 32 bits: {} sees {clamped} in {}, where ONNX sees {value}",
        node.op(),
        node.name(operand)
    );
    let mut fault = node.says(Level::Warning, what);
    fault.fault = fault.fault.at(At::Input(operand)).blaming([Aspect::Value.of(operand)]);
    Some(fault)
}

fn narrowed(node: &Subject) -> Option<TargetFault> {
    let is_computed = node.dtype(0) == Some(DType::Double) && node.op() != "Cast" && !node.is_folded();
    if !matches!(node.target, OpenVino | CoreMl) || !is_computed || node.result().dtype()? != DType::Double {
        return None;
    }
    let what = format!("computes double as float, so this {} keeps 7 digits of {}, not 16", node.op(), node.name(0));
    Some(TargetFault { topic: Some("double".into()), ..node.says(Level::Info, what) })
}
