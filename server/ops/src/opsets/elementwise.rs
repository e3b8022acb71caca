//! Opset hooks of activations, arithmetic, casts and reductions.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use tensorlint_graph::{DType, Tensor};

use super::Conversion;
use crate::rewriting::{Rewritten, Val};

/// Replaces a node by `formula` of its operand. The steps of a narrow float are made in float32, and so rounded once.
fn replace_by<'a>(node: &mut Conversion<'a>, formula: impl FnOnce(Val<'a>) -> Val<'a>) -> Rewritten {
    let x = node.input(0)?;
    let dtype = x.dtype()?;
    node.replace(&[formula(x.cast(if dtype.is_half() { DType::Float } else { dtype })).cast(dtype)])
}

pub(crate) fn gelu(node: &mut Conversion<'_>) -> Rewritten {
    match (node.falls_below(20), node.says("approximate", "tanh")) {
        (false, _) => Ok(()),
        (true, false) => replace_by(node, |x| x * 0.5 * ((x * FRAC_1_SQRT_2).apply("Erf", &[]) + 1.0)),
        (true, true) => {
            replace_by(node, |x| x * 0.5 * (((x + x * x * x * 0.044715) * (2.0 / PI).sqrt()).apply("Tanh", &[]) + 1.0))
        }
    }
}

pub(crate) fn hard_swish(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(14) {
        return Ok(());
    }
    replace_by(node, |x| {
        x * x.apply_with("HardSigmoid", &[], &[("alpha", (1.0f32 / 6.0).into()), ("beta", 0.5.into())])
    })
}

pub(crate) fn mish(node: &mut Conversion<'_>) -> Rewritten {
    if node.falls_below(18) { replace_by(node, |x| x * x.apply("Softplus", &[]).apply("Tanh", &[])) } else { Ok(()) }
}

fn swished(x: Val<'_>, alpha: f64) -> Val<'_> {
    x * if alpha == 1.0 { x } else { x * alpha }.apply("Sigmoid", &[])
}

pub(crate) fn swish(node: &mut Conversion<'_>) -> Rewritten {
    let alpha = node.float("alpha")?;
    if node.falls_below(24) { replace_by(node, |x| swished(x, alpha)) } else { Ok(()) }
}

pub(crate) fn swiglu(node: &mut Conversion<'_>) -> Rewritten {
    let (alpha, linear) = (node.float("alpha")?, node.input(1)?);
    if !node.falls_below(28) {
        return Ok(());
    }
    replace_by(node, |gate| swished(gate, alpha) * linear.cast(gate.dtype().unwrap_or(DType::Float)))
}

pub(crate) fn celu(node: &mut Conversion<'_>) -> Rewritten {
    let alpha = node.float("alpha")?;
    let takes_only_float32 = node.falls_below(28) && node.input(0)?.dtype()? != DType::Float;
    if node.falls_below(12) || takes_only_float32 {
        return replace_by(node, |x| (x / alpha).apply("Elu", &[]) * alpha);
    }
    Ok(())
}

pub(crate) fn bitwise_not(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(18) {
        return Ok(());
    }
    let x = node.input(0)?;
    let all_ones = node.builder.constant(Tensor::from_i64(x.dtype()?, &[], vec![-1]));
    node.replace(&[all_ones - x])
}

/// Before opset 7, the second operand was broadcast only on request, and from `axis` on.
pub(crate) fn binary(node: &mut Conversion<'_>) -> Rewritten {
    if !node.rises_to(7) {
        return Ok(());
    }
    if let Some(axis) = node.call().int("axis").filter(|_| node.call().flag("broadcast")) {
        let (a, b) = (node.input(0)?, node.input(1)?);
        let trailing: Vec<i64> = (b.rank()? as i64..(a.rank()? - a.axis(axis)?) as i64).collect();
        node.set_input(1, b.unsqueeze(&trailing));
    }
    node.remove("axis");
    node.remove("broadcast");
    Ok(())
}

pub(crate) fn comparison(node: &mut Conversion<'_>) -> Rewritten {
    match node.node.op.as_str().strip_suffix("OrEqual").filter(|_| node.falls_below(12)) {
        Some(strict) => {
            let (a, b) = (node.input(0)?, node.input(1)?);
            node.replace(&[a.apply(strict, &[b]).apply("Or", &[a.apply("Equal", &[b])])])
        }
        None => binary(node),
    }
}

/// Before opset 12, the exponent has the dtype of the base.
pub(crate) fn pow(node: &mut Conversion<'_>) -> Rewritten {
    let (base, exponent) = (node.input(0)?, node.input(1)?);
    if node.falls_below(12) && base.dtype()?.is_float() && exponent.dtype()?.is_integer() {
        node.set_input(1, exponent.cast(base.dtype()?));
    }
    binary(node)
}

/// Only from opset 28 does a shift by the whole width or more give 0.
pub(crate) fn bit_shift(node: &mut Conversion<'_>) -> Rewritten {
    let (x, by) = (node.input(0)?, node.input(1)?);
    if !node.falls_below(28) || x.dtype()?.is_signed() {
        return Ok(());
    }
    let width = f64::from(x.dtype()?.bits());
    if by.tensor().is_ok_and(|by| by.to_f64().iter().all(|&by| by < width)) {
        return Ok(());
    }
    let is_within = by.cast(DType::Float).apply("Less", &[node.builder.constant(Tensor::scalar(DType::Float, width))]);
    let shifted = node.builder.add(node.node.clone(), 1, node.to)[0];
    node.replace(&[shifted * is_within.cast(x.dtype()?)])
}

pub(crate) fn cast(node: &mut Conversion<'_>) -> Rewritten {
    let to = node.result(0)?.dtype();
    if to.as_ref().is_ok_and(|to| !to.is_float() || to.bits() > 8) && node.to < node.from {
        // These concern only the floats of 8 bits.
        node.remove("saturate");
        node.remove("round_mode");
    }
    if node.node.is("CastLike") && node.falls_below(15) {
        node.node.op = "Cast".into();
        node.leave_out(1);
        node.set("to", to?);
    }
    Ok(())
}

pub(crate) fn dropout(node: &mut Conversion<'_>) -> Rewritten {
    if node.node.output(1).is_some() && (node.rises_to(10) || node.falls_below(12)) {
        return Err("gives a mask, which is a bool from opset 10 and has defined elements from opset 12".into());
    }
    if node.falls_below(12) {
        if node.optional(2).is_some_and(|is_training| is_training.ints() != Ok(vec![0])) {
            return Err("may be in training mode, which needs opset 12".into());
        }
        node.node.inputs.truncate(1);
        node.remove("seed");
    }
    node.remove("is_test");
    Ok(())
}

/// `noop_with_empty_axes` came when the axes became an input. It skips the reducing, but not the op's other steps.
pub(crate) fn reduction(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(if node.node.is("ReduceSum") { 13 } else { 18 }) {
        return Ok(());
    }
    let has_no_axes = node.optional(1).is_none_or(|axes| axes.fact().count() == Some(0));
    let does_nothing = has_no_axes && node.call().flag("noop_with_empty_axes");
    node.remove("noop_with_empty_axes");
    if has_no_axes {
        node.leave_out(1);
    }
    let x = node.input(0)?;
    match node.node.op.as_str() {
        _ if !does_nothing => Ok(()),
        "ReduceL1" | "ReduceL2" => node.replace(&[x.apply("Abs", &[])]),
        "ReduceSumSquare" => node.replace(&[x * x]),
        "ReduceLogSum" => node.replace(&[x.apply("Log", &[])]),
        _ => node.replace(&[x]),
    }
}

/// Before opset 13, these work on all the axes from `axis` on, as one. Since then they work on that axis alone.
pub(crate) fn softmax(node: &mut Conversion<'_>) -> Rewritten {
    if !node.rises_to(13) && !node.falls_below(13) {
        return Ok(());
    }
    let (x, written) = (node.input(0)?, node.int("axis")?);
    node.set("axis", written);
    if written == -1 {
        return Ok(());
    }
    let (axis, dims) = (x.axis(written)?, x.dims()?);
    let (op, last) = (node.node.op, dims.len() - 1);
    let last_axis = [("axis", (-1).into())];
    if dims[axis + 1..].iter().all(|dim| dim.as_i64() == Some(1)) {
        Ok(())
    } else if node.rises_to(13) {
        let rows = x.apply_with("Flatten", &[], &[("axis", written.into())]).apply_with(&op, &[], &last_axis);
        node.replace(&[rows.apply("Reshape", &[x.shape()])])
    } else {
        let swapped = x.swap_axes(axis, last)?.apply_with(&op, &[], &last_axis);
        node.replace(&[swapped.swap_axes(axis, last)?])
    }
}

/// The axis was 1 by default, and is the last but one from opset 20.
pub(crate) fn dft(node: &mut Conversion<'_>) -> Rewritten {
    if node.rises_to(20) {
        let axis = node.int("axis")?;
        node.set("axis", axis);
    } else if node.falls_below(20) && node.optional(2).is_none() {
        let axis = node.input(0)?.axis(-2)?;
        node.set("axis", axis as i64);
    }
    Ok(())
}
