//! Unary and binary ops, activations and casts.

use tensorlint_graph::{DType, Fact, Type};

use super::dtype_or;
use crate::adapters::toolkit::facts::{number, type_of};
use crate::adapters::toolkit::steps::{
    activation, chained, converted, floor_quotient, leaky_by_channel, results, rounding, unequal,
};
use crate::{Cx, Inferred, Op, Target, Trait};

pub(super) const OPS: &[Op] = &[
    Op::adapter("R.abs", |cx| unary(cx, &["Abs"])),
    Op::adapter("R.negative", |cx| unary(cx, &["Neg"])),
    Op::adapter("R.sign", |cx| unary(cx, &["Sign"])),
    Op::adapter("R.isnan", |cx| test(cx, "IsNaN")),
    Op::adapter("R.isinf", |cx| test(cx, "IsInf")),
    Op::adapter("R.isfinite", is_finite),
    Op::adapter("R.logical_not", |cx| bitwise(cx, "Not", None)),
    Op::adapter("R.bitwise_not", |cx| bitwise(cx, "Not", Some("BitwiseNot"))).with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.floor", |cx| rounding(cx, "Floor")),
    Op::adapter("R.ceil", |cx| rounding(cx, "Ceil")),
    Op::adapter("R.round", |cx| rounding(cx, "Round")),
    Op::adapter("R.trunc", truncate).with(&[Trait::Rounds]),
    Op::adapter("R.square", |cx| cx.give("Mul", &[cx.fact(0), cx.fact(0)], &[])),
    Op::adapter("R.exp", |cx| real(cx, &["Exp"])),
    Op::adapter("R.log", |cx| real(cx, &["Log"])),
    Op::adapter("R.sqrt", |cx| real(cx, &["Sqrt"])),
    Op::adapter("R.rsqrt", |cx| real(cx, &["Sqrt", "Reciprocal"])),
    Op::adapter("R.erf", |cx| real(cx, &["Erf"])),
    Op::adapter("R.sigmoid", |cx| real(cx, &["Sigmoid"])),
    Op::adapter("R.sin", |cx| real(cx, &["Sin"])),
    Op::adapter("R.cos", |cx| real(cx, &["Cos"])),
    Op::adapter("R.tan", |cx| real(cx, &["Tan"])),
    Op::adapter("R.asin", |cx| real(cx, &["Asin"])),
    Op::adapter("R.acos", |cx| real(cx, &["Acos"])),
    Op::adapter("R.atan", |cx| real(cx, &["Atan"])),
    Op::adapter("R.sinh", |cx| real(cx, &["Sinh"])),
    Op::adapter("R.cosh", |cx| real(cx, &["Cosh"])),
    Op::adapter("R.tanh", |cx| real(cx, &["Tanh"])),
    Op::adapter("R.asinh", |cx| real(cx, &["Asinh"])),
    Op::adapter("R.acosh", |cx| real(cx, &["Acosh"])),
    Op::adapter("R.atanh", |cx| real(cx, &["Atanh"])),
    Op::adapter("R.nn.relu", |cx| unary(cx, &["Relu"])),
    Op::adapter("R.nn.relu6", |cx| clip_to(cx, 0, [Some(0.0), Some(6.0)])),
    Op::adapter("R.nn.gelu", |cx| real(cx, &["Gelu"])),
    Op::adapter("R.nn.gelu_tanh", |cx| cx.give("Gelu", &[cx.fact(0)], &[("approximate", "tanh".into())])),
    Op::adapter("R.nn.selu", |cx| real(cx, &["Selu"])),
    Op::adapter("R.nn.silu", |cx| real(cx, &["Swish"])),
    Op::adapter("R.nn.leakyrelu", leaky_relu),
    Op::adapter("R.nn.prelu", prelu),
    Op::adapter("R.nn.softplus", softplus),
    Op::adapter("R.clip", clip),
    Op::adapter("R.astype", cast),
    Op::adapter("R.add", |cx| arithmetic(cx, "Add")).with(&[Trait::SharesDtype]),
    Op::adapter("R.subtract", |cx| arithmetic(cx, "Sub")).with(&[Trait::SharesDtype]),
    Op::adapter("R.multiply", |cx| arithmetic(cx, "Mul")).with(&[Trait::SharesDtype]),
    Op::adapter("R.divide", |cx| arithmetic(cx, "Div")).with(&[Trait::SharesDtype, Trait::StandsForTrueDivision]),
    Op::adapter("R.power", |cx| arithmetic(cx, "Pow")).with(&[Trait::SharesDtype]),
    Op::adapter("R.maximum", |cx| arithmetic(cx, "Max")).with(&[Trait::SharesDtype]),
    Op::adapter("R.minimum", |cx| arithmetic(cx, "Min")).with(&[Trait::SharesDtype]),
    Op::adapter("R.floor_mod", |cx| arithmetic(cx, "Mod")).with(&[Trait::SharesDtype]),
    Op::adapter("R.mod", |cx| binary(cx, |cx, x, y| cx.apply("Mod", &[x, y], &[("fmod", 1.into())])))
        .with(&[Trait::SharesDtype]),
    Op::adapter("R.floor_divide", |cx| binary(cx, floor_quotient)).with(&[Trait::SharesDtype]),
    Op::adapter("R.left_shift", |cx| shift(cx, "LEFT")).with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.right_shift", |cx| shift(cx, "RIGHT")).with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.log_add_exp", |cx| binary(cx, log_add_exp)),
    Op::adapter("R.atan2", |cx| binary(cx, broadcast_type)),
    Op::adapter("R.logical_and", |cx| bitwise(cx, "And", None)),
    Op::adapter("R.logical_or", |cx| bitwise(cx, "Or", None)),
    Op::adapter("R.logical_xor", |cx| bitwise(cx, "Xor", None)),
    Op::adapter("R.bitwise_and", |cx| bitwise(cx, "And", Some("BitwiseAnd"))).with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.bitwise_or", |cx| bitwise(cx, "Or", Some("BitwiseOr"))).with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.bitwise_xor", |cx| bitwise(cx, "Xor", Some("BitwiseXor"))).with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.equal", |cx| compare(cx, |cx, x, y| cx.apply("Equal", &[x, y], &[]))),
    Op::adapter("R.not_equal", |cx| compare(cx, unequal)),
    Op::adapter("R.less", |cx| compare(cx, |cx, x, y| cx.apply("Less", &[x, y], &[]))),
    Op::adapter("R.less_equal", |cx| compare(cx, |cx, x, y| cx.apply("LessOrEqual", &[x, y], &[]))),
    Op::adapter("R.greater", |cx| compare(cx, |cx, x, y| cx.apply("Greater", &[x, y], &[]))),
    Op::adapter("R.greater_equal", |cx| compare(cx, |cx, x, y| cx.apply("GreaterOrEqual", &[x, y], &[]))),
    Op::adapter("R.where", select),
];

fn unary(cx: &mut Cx, ops: &[&str]) -> Inferred {
    cx.follow(Target::Tvm);
    let [x] = if cx.has(0) { [0] } else { cx.parameters(1, ["x"])? };
    let first = cx.apply(ops[0], &[cx.fact(x)], &[]);
    let result = chained(cx, &first, &ops[1..]);
    cx.set(0, result)
}

fn real(cx: &mut Cx, ops: &[&str]) -> Inferred {
    cx.require_float(0);
    unary(cx, ops)
}

fn test(cx: &mut Cx, op: &str) -> Inferred {
    let x = cx.cast(cx.fact(0), DType::Double);
    cx.give(op, &[&x], &[])
}

fn is_finite(cx: &mut Cx) -> Inferred {
    let x = cx.cast(cx.fact(0), DType::Double);
    let size = cx.apply("Abs", &[&x], &[]);
    cx.give("Less", &[&size, &number(&size, f64::INFINITY)], &[])
}

fn truncate(cx: &mut Cx) -> Inferred {
    if cx.dtype(0).is_some_and(DType::is_integer) {
        return cx.set(0, cx.whole(0));
    }
    let (sign, size) = (chained(cx, cx.fact(0), &["Sign"]), chained(cx, cx.fact(0), &["Abs", "Floor"]));
    cx.give("Mul", &[&sign, &size], &[])
}

fn leaky_relu(cx: &mut Cx) -> Inferred {
    let [x, alpha] = cx.parameters(1, ["data", "alpha"])?;
    cx.require_float(x);
    activation(cx, "LeakyRelu", x, &[("alpha", alpha, 0.01)])
}

fn prelu(cx: &mut Cx) -> Inferred {
    let [x, slopes, axis] = cx.parameters(2, ["data", "alpha", "axis"])?;
    leaky_by_channel(cx, x, slopes, cx.int_or(axis, 1)?)
}

fn softplus(cx: &mut Cx) -> Inferred {
    let [x, beta, threshold] = cx.parameters(1, ["data", "beta", "threshold"])?;
    let x = cx.fact(x);
    cx.set(0, type_of(x));
    let (beta, threshold) = (number(x, cx.float_or(beta, 1.0)?), number(x, cx.float_or(threshold, 20.0)?));
    let scaled = cx.apply("Mul", &[x, &beta], &[]);
    let (soft, is_linear) = (chained(cx, &scaled, &["Softplus"]), cx.apply("Greater", &[&scaled, &threshold], &[]));
    let soft = cx.apply("Div", &[&soft, &beta], &[]);
    cx.give("Where", &[&is_linear, x, &soft], &[])
}

fn clip(cx: &mut Cx) -> Inferred {
    let [x, least, greatest] = cx.parameters(3, ["x", "min", "max"])?;
    cx.set(0, type_of(cx.fact(x)));
    let bounds = [cx.float_of(least)?, cx.float_of(greatest)?];
    let range = cx.dtype(x)?.integer_range().map(|range| *range.start() as f64..*range.end() as f64);
    clip_to(cx, x, bounds.map(|bound| range.as_ref().is_none_or(|range| range.contains(&bound)).then_some(bound)))
}

fn clip_to(cx: &mut Cx, x: usize, bounds: [Option<f64>; 2]) -> Inferred {
    cx.follow(Target::Tvm);
    let [least, greatest] = bounds.map(|bound| Some(number(cx.fact(x), bound?)));
    let [clipped] = results(cx, "Clip", &[Some(cx.fact(x)), least.as_ref(), greatest.as_ref()], &[]);
    cx.set(0, clipped)
}

fn cast(cx: &mut Cx) -> Inferred {
    let [x, dtype] = cx.parameters(2, ["x", "dtype"])?;
    cx.set(0, Type::tensor(None, cx.shape(x).map(<[_]>::to_vec)));
    let (to, from) = (dtype_or(cx, dtype, None)?, cx.dtype(x));
    // What a float beyond a narrow integer's range becomes is up to the compiler.
    let beyond = to.integer_range().zip(cx.constant(x).filter(|_| from.is_some_and(DType::is_float)));
    let is_undefined = beyond.is_some_and(|(range, floats)| {
        to != DType::Bool && floats.to_f64().iter().any(|&float| !range.contains(&(float as i128)))
    });
    let result = cx.apply("Cast", &[cx.fact(x)], &[("to", to.into())]);
    cx.set(0, if is_undefined { type_of(&result) } else { result })
}

fn binary(cx: &mut Cx, compute: impl FnOnce(&mut Cx, &Fact, &Fact) -> Fact) -> Inferred {
    cx.follow(Target::Tvm);
    let [x, y] = cx.parameters(2, ["x1", "x2"])?;
    cx.require_same_dtype(x, y);
    let (x, y) = (cx.broadcast_operand(x), cx.broadcast_operand(y));
    let result = compute(cx, &x, &y);
    cx.set(0, result)
}

fn arithmetic(cx: &mut Cx, op: &str) -> Inferred {
    binary(cx, |cx, x, y| cx.apply(op, &[x, y], &[]))
}

fn log_add_exp(cx: &mut Cx, x: &Fact, y: &Fact) -> Fact {
    let (larger, difference) = (cx.apply("Max", &[x, y], &[]), cx.apply("Sub", &[x, y], &[]));
    let rest = chained(cx, &difference, &["Abs", "Neg", "Softplus"]);
    cx.apply("Add", &[&larger, &rest], &[])
}

fn broadcast_type(cx: &mut Cx, x: &Fact, y: &Fact) -> Fact {
    type_of(&cx.quietly(|cx| cx.apply("Add", &[x, y], &[])))
}

fn shift(cx: &mut Cx, direction: &str) -> Inferred {
    binary(cx, |cx, x, y| cx.apply("BitShift", &[x, y], &[("direction", direction.into())]))
}

/// `on_bools`, or for other dtypes `on_bits` if there is one. The result has the operands' dtype either way.
fn bitwise(cx: &mut Cx, on_bools: &str, on_bits: Option<&str>) -> Inferred {
    let op = if cx.dtype(0) == Some(DType::Bool) { Some(on_bools) } else { on_bits };
    match op {
        Some(op) if on_bools == "Not" => unary(cx, &[op]),
        Some(op) => arithmetic(cx, op),
        None if on_bools == "Not" => cx.set(0, type_of(cx.fact(0))),
        None => binary(cx, broadcast_type),
    }
}

/// Comparisons take any two dtypes.
fn compare(cx: &mut Cx, compute: fn(&mut Cx, &Fact, &Fact) -> Fact) -> Inferred {
    let [x, y] = cx.parameters(2, ["x1", "x2"])?;
    let (x, y) = (cx.broadcast_operand(x), cx.broadcast_operand(y));
    let common = x.ty.differs_in_kind(&y.ty).then_some(DType::Double);
    let (x, y) = (converted(cx, &x, common), converted(cx, &y, common));
    let result = compute(cx, &x, &y);
    cx.set(0, result)
}

fn select(cx: &mut Cx) -> Inferred {
    let operands @ [condition, x, y] = cx.parameters(3, ["condition", "x1", "x2"])?;
    cx.require_dtype(condition, "a condition of bools", |dtype| dtype == DType::Bool);
    cx.require_same_dtype(x, y);
    let [condition, x, y] = operands.map(|operand| cx.broadcast_operand(operand));
    cx.give("Where", &[&condition, &x, &y], &[])
}
