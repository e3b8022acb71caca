//! Constants, casts, unary and binary ops, and activations.

use std::borrow::Cow;

use tensorlint_graph::{DType, Fact, Type};

use super::{alike, data, dtype_or, is_strict, values};
use crate::adapters::toolkit::facts::{number, type_of};
use crate::adapters::toolkit::steps::{activation, chained, floor_quotient, leaky_by_channel, rounding, unequal};
use crate::{Cx, Inferred, Op, Trait};

pub(super) const OPS: &[Op] = &[
    Op::adapter("const", constant),
    Op::adapter("cast", cast),
    Op::adapter("quantize", |cx| cx.typed_then_computed(|cx| requantize(cx, "output_dtype"), values::requantized))
        .with(&[Trait::Quantizes]),
    Op::adapter("dequantize", |cx| cx.typed_then_computed(|cx| requantize(cx, ""), values::requantized)),
    // These unpack weights that a printed program leaves out.
    Op::adapter("constexpr_affine_dequantize", |cx| cx.typed_then_computed(printed_type, values::requantized))
        .with(&[Trait::Quantizes]),
    Op::adapter("constexpr_blockwise_shift_scale", |_| None),
    Op::adapter("constexpr_cast", |cx| cx.typed_then_computed(printed_type, values::requantized)),
    Op::adapter("constexpr_lut_to_dense", |_| None),
    Op::adapter("constexpr_sparse_to_dense", |_| None),
    Op::adapter("identity", |cx| unary(cx, &["Identity"])),
    Op::adapter("read_state", |cx| cx.set(0, type_of(cx.fact(0)))),
    Op::adapter("coreml_update_state", |cx| cx.set(0, type_of(cx.fact(0)))),
    Op::adapter("abs", |cx| unary(cx, &["Abs"])),
    Op::adapter("sign", |cx| unary(cx, &["Sign"])),
    Op::adapter("logical_not", |cx| logical(cx, "Not")),
    Op::adapter("square", square),
    Op::adapter("floor", |cx| round(cx, "Floor")),
    Op::adapter("ceil", |cx| round(cx, "Ceil")),
    Op::adapter("round", |cx| round(cx, "Round")),
    Op::adapter("exp", |cx| real(cx, "Exp")),
    Op::adapter("sqrt", |cx| real(cx, "Sqrt")),
    Op::adapter("erf", |cx| real(cx, "Erf")),
    Op::adapter("sin", |cx| real(cx, "Sin")),
    Op::adapter("cos", |cx| real(cx, "Cos")),
    Op::adapter("tan", |cx| real(cx, "Tan")),
    Op::adapter("asin", |cx| real(cx, "Asin")),
    Op::adapter("acos", |cx| real(cx, "Acos")),
    Op::adapter("atan", |cx| real(cx, "Atan")),
    Op::adapter("sinh", |cx| real(cx, "Sinh")),
    Op::adapter("cosh", |cx| real(cx, "Cosh")),
    Op::adapter("tanh", |cx| real(cx, "Tanh")),
    Op::adapter("atanh", |cx| real(cx, "Atanh")),
    Op::adapter("relu", |cx| real(cx, "Relu")),
    Op::adapter("sigmoid", |cx| real(cx, "Sigmoid")),
    Op::adapter("silu", |cx| real(cx, "Swish")),
    Op::adapter("softplus", |cx| real(cx, "Softplus")),
    Op::adapter("softsign", |cx| real(cx, "Softsign")),
    Op::adapter("log", |cx| stabilized(cx, &["Log"], 1e-45)),
    Op::adapter("rsqrt", |cx| stabilized(cx, &["Sqrt", "Reciprocal"], 1e-12)),
    Op::adapter("inverse", |cx| stabilized(cx, &["Reciprocal"], 1e-4)),
    Op::adapter("gelu", |cx| cx.typed_then_computed(gelu, values::elementwise)),
    Op::adapter("elu", |cx| parametric(cx, "Elu", &[("alpha", 1.0)])),
    Op::adapter("leaky_relu", |cx| parametric(cx, "LeakyRelu", &[("alpha", 0.01)])),
    Op::adapter("thresholded_relu", |cx| parametric(cx, "ThresholdedRelu", &[("alpha", 1.0)])),
    Op::adapter("sigmoid_hard", |cx| parametric(cx, "HardSigmoid", &[("alpha", 0.2), ("beta", 0.5)])),
    Op::adapter("prelu", prelu),
    Op::adapter("relu6", |cx| clip(cx, 0.0, 6.0)),
    Op::adapter("clip", |cx| clip(cx, f64::NEG_INFINITY, f64::INFINITY)),
    Op::adapter("threshold", |cx| clip(cx, f64::NEG_INFINITY, f64::INFINITY)),
    Op::adapter("exp2", |cx| cx.typed_then_computed(same_type, values::elementwise)),
    Op::adapter("clamped_relu", |cx| cx.typed_then_computed(same_type, values::elementwise)),
    Op::adapter("linear_activation", |cx| cx.typed_then_computed(same_type, values::elementwise)),
    Op::adapter("scaled_tanh", |cx| cx.typed_then_computed(same_type, values::elementwise)),
    Op::adapter("softplus_parametric", same_type),
    Op::adapter("add", |cx| arithmetic(cx, "Add")),
    Op::adapter("sub", |cx| arithmetic(cx, "Sub")),
    Op::adapter("mul", |cx| arithmetic(cx, "Mul")),
    Op::adapter("real_div", |cx| arithmetic(cx, "Div")),
    Op::adapter("mod", |cx| arithmetic(cx, "Mod")),
    Op::adapter("pow", |cx| arithmetic(cx, "Pow")),
    Op::adapter("maximum", |cx| arithmetic(cx, "Max")),
    Op::adapter("minimum", |cx| arithmetic(cx, "Min")),
    Op::adapter("floor_div", |cx| binary(cx, floor_quotient)),
    Op::adapter("equal", |cx| arithmetic(cx, "Equal")),
    Op::adapter("not_equal", |cx| binary(cx, unequal)),
    Op::adapter("less", |cx| arithmetic(cx, "Less")),
    Op::adapter("less_equal", |cx| arithmetic(cx, "LessOrEqual")),
    Op::adapter("greater", |cx| arithmetic(cx, "Greater")),
    Op::adapter("greater_equal", |cx| arithmetic(cx, "GreaterOrEqual")),
    Op::adapter("logical_and", |cx| logical(cx, "And")),
    Op::adapter("logical_or", |cx| logical(cx, "Or")),
    Op::adapter("logical_xor", |cx| logical(cx, "Xor")),
    Op::adapter("select", select),
];

/// The value as it is written, in the dtype that it is given. An integer that this cannot hold wraps.
fn constant(cx: &mut Cx) -> Inferred {
    let [value, like] = cx.parameters(1, ["val", "like"])?;
    let (fact, dtype) = (cx.fact(value), cx.dtype(like)?);
    match fact.dtype()? {
        own if own.is_integer() && dtype.is_integer() => cx.give("Cast", &[fact], &[("to", dtype.into())]),
        DType::String => cx.set(0, fact.clone()),
        _ => {
            let converted = cx.cast(fact, dtype).into_owned();
            cx.set(0, converted)
        }
    }
}

fn cast(cx: &mut Cx) -> Inferred {
    let [x, dtype] = cx.parameters(2, ["x", "dtype"])?;
    cx.set(0, Type::tensor(None, cx.shape(x).map(<[_]>::to_vec)));
    // Asked for 64 bits, the builder has given 32 in some versions and 64 in others.
    let to = dtype_or(cx, dtype, "").filter(|dtype| dtype.bits() < 64)?;
    cx.give("Cast", &[cx.fact(x)], &[("to", to.into())])
}

fn requantize(cx: &mut Cx, dtype: &str) -> Inferred {
    let [x, dtype] = cx.parameters(1, ["input", dtype])?;
    cx.set(0, Type::tensor(dtype_or(cx, dtype, ""), cx.shape(x).map(<[_]>::to_vec)))
}

/// Only in a run, which has no other way to know it. Inference takes it from the declaration.
fn printed_type(cx: &mut Cx) -> Inferred {
    let ty = cx.printed().filter(|_| cx.settings().executing)?;
    cx.set(0, ty.clone())
}

fn input<'a>(cx: &mut Cx<'a>) -> Option<Cow<'a, Fact>> {
    let [x] = cx.parameters(1, ["x"])?;
    Some(data(cx, x))
}

fn float_input<'a>(cx: &mut Cx<'a>) -> Option<Cow<'a, Fact>> {
    if is_strict(cx) {
        cx.require_float(cx.argument(0, "x").unwrap_or(0));
    }
    input(cx)
}

pub(super) fn same_type(cx: &mut Cx) -> Inferred {
    let x = input(cx)?;
    cx.set(0, type_of(&x))
}

fn unary(cx: &mut Cx, ops: &[&str]) -> Inferred {
    let x = input(cx)?;
    let result = chained(cx, &x, ops);
    cx.set(0, result)
}

fn real(cx: &mut Cx, op: &str) -> Inferred {
    let x = float_input(cx)?;
    cx.give(op, &[&x], &[])
}

fn round(cx: &mut Cx, op: &str) -> Inferred {
    if is_strict(cx) { real(cx, op) } else { rounding(cx, op) }
}

fn square(cx: &mut Cx) -> Inferred {
    let x = input(cx)?;
    cx.give("Mul", &[&x, &x], &[])
}

/// `ops` on `x + epsilon`.
fn stabilized(cx: &mut Cx, ops: &[&str], epsilon: f64) -> Inferred {
    let (x, [_, written]) = (float_input(cx)?, cx.parameters(1, ["x", "epsilon"])?);
    cx.set(0, type_of(&x));
    let shifted = cx.apply("Add", &[&x, &number(&x, cx.float_or(written, epsilon)?)], &[]);
    let result = chained(cx, &shifted, ops);
    cx.set(0, result)
}

fn gelu(cx: &mut Cx) -> Inferred {
    let (x, [_, mode]) = (float_input(cx)?, cx.parameters(1, ["x", "mode"])?);
    cx.set(0, type_of(&x));
    let modes = [("EXACT", Some("none")), ("TANH_APPROXIMATION", Some("tanh")), ("SIGMOID_APPROXIMATION", None)];
    let approximation = cx.word_among(mode, &modes)??;
    cx.give("Gelu", &[&x], &[("approximate", approximation.into())])
}

fn parametric(cx: &mut Cx, op: &str, defaults: &[(&str, f64)]) -> Inferred {
    let [x, alpha, beta] = cx.parameters(1, ["x", "alpha", "beta"])?;
    float_input(cx);
    let parameters = defaults.iter().zip([alpha, beta]).map(|(&(name, default), operand)| (name, operand, default));
    activation(cx, op, x, &parameters.collect::<Vec<_>>())
}

fn prelu(cx: &mut Cx) -> Inferred {
    let [x, slopes] = cx.parameters(2, ["x", "alpha"])?;
    leaky_by_channel(cx, x, slopes, 1)
}

fn clip(cx: &mut Cx, least: f64, greatest: f64) -> Inferred {
    let (x, [_, alpha, beta]) = (input(cx)?, cx.parameters(1, ["x", "alpha", "beta"])?);
    cx.set(0, type_of(&x));
    x.dtype().filter(|dtype| dtype.is_float())?;
    let bounds = [cx.float_or(alpha, least)?, cx.float_or(beta, greatest)?].map(|bound| number(&x, bound));
    cx.give("Clip", &[&x, &bounds[0], &bounds[1]], &[])
}

/// As [`alike`], with the result's rank for a constant that the text leaves out.
fn broadcast<'a>(cx: &mut Cx<'a>, operands: [usize; 2]) -> [Cow<'a, Fact>; 2] {
    let mut facts = alike(cx, operands);
    for (fact, operand) in facts.iter_mut().zip(operands).filter(|(fact, _)| fact.shape().is_none()) {
        *fact = cx.broadcast_operand(operand);
    }
    facts
}

fn binary(cx: &mut Cx, compute: impl FnOnce(&mut Cx, &Fact, &Fact) -> Fact) -> Inferred {
    let operands = cx.parameters(2, ["x", "y"])?;
    let [x, y] = broadcast(cx, operands);
    let result = compute(cx, &x, &y);
    cx.set(0, result)
}

fn arithmetic(cx: &mut Cx, op: &str) -> Inferred {
    binary(cx, |cx, x, y| cx.apply(op, &[x, y], &[]))
}

fn logical(cx: &mut Cx, op: &str) -> Inferred {
    for operand in cx.parameters(1, ["x", "y"])? {
        cx.require_dtype(operand, "bools", |dtype| dtype == DType::Bool);
    }
    if op == "Not" { unary(cx, &[op]) } else { arithmetic(cx, op) }
}

/// The condition is broadcast to the other two, and adds nothing to their shape.
fn select(cx: &mut Cx) -> Inferred {
    let [condition, a, b] = cx.parameters(3, ["cond", "a", "b"])?;
    let [a, b] = broadcast(cx, [a, b]);
    let shape = a.shape().zip(b.shape()).map(|(a, b)| cx.broadcast(a, b));
    cx.set(0, Type::tensor(a.dtype().or(b.dtype()), shape));
    let chosen = cx.apply("Where", &[&cx.broadcast_operand(condition), &a, &b], &[]);
    if chosen.ty == cx.output(0).ty { cx.set(0, chosen) } else { Some(()) }
}
