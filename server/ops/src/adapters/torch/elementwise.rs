//! Functions of each element: arithmetic, comparisons, logic, activations and conversions.

use std::f64::consts::{FRAC_PI_2, PI};

use tensorlint_graph::{AttrValue, DType, Fact, Type};

use super::arguments::{KEYWORD, dtype_or, flag, float, int, text};
use super::promotion::{converted, floating, require_dtype, require_held, result_type};
use super::{base, overload};
use crate::adapters::toolkit::facts::{scalar, tuple};
use crate::adapters::toolkit::formula::{A, B, C, D, Formula, constant, formula};
use crate::adapters::toolkit::steps::{expand, give, uncomputed};
use crate::{Cx, Inferred, Op};

/// An op of `$count` operands that is a formula in their promoted dtype, or in the float that this becomes.
macro_rules! formula {
    ($name:literal, $count:literal, $dtype:expr, $expression:expr) => {
        Op::adapter($name, |cx| promoted(cx, &[0, 1, 2][..$count], $dtype, $expression))
    };
}

/// An activation with these parameters and defaults, which are the formula's operands from `B` on.
macro_rules! activation {
    ($name:literal, $parameters:expr, $expression:expr) => {
        Op::adapter($name, |cx| activation(cx, &$parameters, $expression))
    };
}

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("add", add), Op::adapter("sub", add), Op::adapter("subtract", add), Op::adapter("rsub", add),
    Op::adapter("mul", multiply), Op::adapter("multiply", multiply),
    Op::adapter("div", divide), Op::adapter("divide", divide), Op::adapter("true_divide", divide),
    Op::adapter("floor_divide", divide),
    formula!("remainder", 2, same, A.modulo(B)), formula!("fmod", 2, same, A.fmod(B)), Op::adapter("pow", |cx| with_held_number(cx, A.pow(B))),
    formula!("float_power", 2, |_| DType::Double, A.pow(B)),
    Op::adapter("maximum", extreme), Op::adapter("minimum", extreme),
    formula!("fmax", 2, same, A.then("IsNaN").select(B, B.then("IsNaN").select(A, A.max(B)))),
    formula!("fmin", 2, same, A.then("IsNaN").select(B, B.then("IsNaN").select(A, A.min(B)))),
    formula!("hypot", 2, floating, (A * A + B * B).then("Sqrt")),
    formula!("logaddexp", 2, floating, A.max(B) + ((A - B).then("Abs").then("Neg").then("Exp") + 1.0).then("Log")),
    formula!("xlogy", 2, floating, A.equals(0.0).select(0.0, A * B.then("Log"))),
    formula!("atan2", 2, floating, A.equals(0.0).select(B.less(0.0).select(PI, 0.0), A.then("Sign") * FRAC_PI_2 - (B / A).then("Atan"))),
    formula!("lerp", 3, floating, A + (B - A) * C),
    Op::adapter("addcmul", add_product), Op::adapter("addcdiv", add_product),
    formula!("eq", 2, same, A.equals(B)), formula!("ne", 2, same, A.equals(B).then("Not")),
    formula!("lt", 2, same, A.less(B)), formula!("le", 2, same, A.at_most(B)),
    formula!("gt", 2, same, A.greater(B)), formula!("ge", 2, same, A.at_least(B)),
    formula!("less", 2, same, A.less(B)), formula!("less_equal", 2, same, A.at_most(B)),
    formula!("greater", 2, same, A.greater(B)), formula!("greater_equal", 2, same, A.at_least(B)),
    formula!("not_equal", 2, same, A.equals(B).then("Not")),
    formula!("logical_and", 2, truth, A.and(B)), formula!("logical_or", 2, truth, A.or(B)),
    formula!("logical_xor", 2, truth, A.xor(B)), formula!("logical_not", 1, truth, A.then("Not")),
    Op::adapter("bitwise_and", bits), Op::adapter("bitwise_or", bits), Op::adapter("bitwise_xor", bits),
    Op::adapter("__and__", bits), Op::adapter("__or__", bits), Op::adapter("__xor__", bits),
    Op::adapter("bitwise_not", bits), Op::adapter("__lshift__", bits), Op::adapter("__rshift__", bits),
    Op::adapter("bitwise_left_shift", bits), Op::adapter("bitwise_right_shift", bits),
    Op::adapter("where", choose), Op::adapter("masked_fill", masked_fill),
    Op::adapter("clamp", clamp), Op::adapter("clip", clamp),
    Op::adapter("clamp_min", |cx| with_held_number(cx, A.max(B))), Op::adapter("clamp_max", |cx| with_held_number(cx, A.min(B))),

    formula!("abs", 1, same, A.then("Abs")), formula!("neg", 1, same, A.then("Neg")), formula!("sign", 1, same, A.then("Sign")),
    formula!("sgn", 1, same, A.then("Sign")), formula!("relu", 1, same, A.then("Relu")), formula!("relu6", 1, same, A.then("Relu").min(6.0)),
    Op::adapter("floor", round), Op::adapter("ceil", round), Op::adapter("round", round), Op::adapter("trunc", round),
    formula!("frac", 1, same, A.fmod(1.0)),
    formula!("square", 1, |dtype| if dtype == DType::Bool { DType::Int64 } else { dtype }, A * A),
    formula!("reciprocal", 1, floating, A.then("Reciprocal")), formula!("sqrt", 1, floating, A.then("Sqrt")),
    formula!("rsqrt", 1, floating, A.then("Sqrt").then("Reciprocal")), formula!("exp", 1, floating, A.then("Exp")),
    formula!("exp2", 1, floating, constant(2.0).pow(A)), formula!("expm1", 1, floating, A.then("Expm1")),
    formula!("log", 1, floating, A.then("Log")), formula!("log1p", 1, floating, A.then("Log1p")),
    formula!("log2", 1, floating, Formula::Logarithm(f64::log2)), formula!("log10", 1, floating, Formula::Logarithm(f64::log10)),
    formula!("sin", 1, floating, A.then("Sin")), formula!("cos", 1, floating, A.then("Cos")), formula!("tan", 1, floating, A.then("Tan")),
    formula!("asin", 1, floating, A.then("Asin")), formula!("acos", 1, floating, A.then("Acos")),
    formula!("atan", 1, floating, A.then("Atan")), formula!("sinh", 1, floating, A.then("Sinh")),
    formula!("cosh", 1, floating, A.then("Cosh")), formula!("tanh", 1, floating, A.then("Tanh")),
    formula!("asinh", 1, floating, A.then("Asinh")), formula!("acosh", 1, floating, A.then("Acosh")),
    formula!("atanh", 1, floating, A.then("Atanh")), formula!("erf", 1, floating, A.then("Erf")),
    formula!("erfc", 1, floating, constant(1.0) - A.then("Erf")), formula!("sigmoid", 1, floating, A.then("Sigmoid")),
    formula!("isnan", 1, floating, A.then("IsNaN")), formula!("isinf", 1, floating, A.then("IsInf")),
    formula!("isfinite", 1, floating, A.then("IsNaN").or(A.then("IsInf")).then("Not")),
    formula!("isneginf", 1, floating, A.equals(f64::NEG_INFINITY)), formula!("isposinf", 1, floating, A.equals(f64::INFINITY)),
    Op::adapter("nan_to_num", nan_to_num),

    formula!("silu", 1, same, A * A.then("Sigmoid")), formula!("mish", 1, same, A.then("Mish")), formula!("selu", 1, same, A.then("Selu")),
    formula!("hardswish", 1, same, A.then("HardSwish")), formula!("hardsigmoid", 1, same, (A + 3.0).then("Relu").min(6.0) / 6.0),
    formula!("log_sigmoid", 1, same, A.then("Neg").then("Softplus").then("Neg")),
    Op::adapter("hardtanh", hard_tanh),
    activation!("leaky_relu", [("negative_slope", 0.01)], A.less(0.0).select(A * B, A)),
    activation!("elu", [("alpha", 1.0), ("scale", 1.0), ("input_scale", 1.0)], A.greater(0.0).select(A, (A * D).then("Expm1") * B) * C),
    activation!("celu", [("alpha", 1.0)], A.greater(0.0).select(A, (A / B).then("Expm1") * B)),
    activation!("softplus", [("beta", 1.0), ("threshold", 20.0)], (A * B).greater(C).select(A, (A * B).then("Softplus") / B)),
    activation!("softshrink", [("lambd", 0.5)], (A.then("Abs") - B).then("Relu") * A.then("Sign")),
    activation!("hardshrink", [("lambd", 0.5)], A.then("Abs").greater(B).select(A, 0.0)),
    activation!("threshold", [("threshold", 0.0), ("value", 0.0)], A.at_most(B).select(C, A)),
    Op::adapter("gelu", gelu),

    Op::adapter("to", convert), Op::adapter("_to_copy", convert), Op::adapter("type_as", convert),
    Op::adapter("copy", overwrite), Op::adapter("fill", overwrite), Op::adapter("zero", overwrite),
    Op::adapter("dropout", dropout), Op::adapter("feature_dropout", dropout), Op::adapter("alpha_dropout", dropout),
    Op::adapter("feature_alpha_dropout", dropout), Op::adapter("native_dropout", dropout_with_mask),
];

fn same(dtype: DType) -> DType {
    dtype
}

fn truth(_: DType) -> DType {
    DType::Bool
}

/// Gives the result of a formula over `operands`, each converted to `dtype`.
fn compute(cx: &mut Cx, operands: &[usize], dtype: Option<DType>, expression: Formula) -> Inferred {
    let facts: Vec<_> = operands.iter().map(|&operand| converted(cx, operand, dtype)).collect();
    // The magnitude of a complex number is real, which no ONNX op says.
    if dtype.is_some_and(DType::is_complex) && expression.uses("Abs") {
        return None;
    }
    give(cx, |cx| formula(cx, expression, &facts.iter().map(|fact| &**fact).collect::<Vec<_>>()))
}

fn promoted(cx: &mut Cx, operands: &[usize], widen: fn(DType) -> DType, expression: Formula) -> Inferred {
    compute(cx, operands, result_type(cx, operands).map(widen), expression)
}

fn add(cx: &mut Cx) -> Inferred {
    let (dtype, alpha) = (result_type(cx, &[0, 1]), cx.argument(2, "alpha"));
    if let Some(alpha) = alpha {
        require_held(cx, alpha, dtype);
    }
    let expression = match (base(cx), alpha) {
        ("add", None) if dtype == Some(DType::Bool) => A.or(B),
        ("add", Some(_)) if dtype == Some(DType::Bool) => A.or(B.and(C)),
        ("add", None) => A + B,
        ("add", Some(_)) => A + B * C,
        ("rsub", None) => B - A,
        ("rsub", Some(_)) => B - A * C,
        (_, None) => A - B,
        (_, Some(_)) => A - B * C,
    };
    compute(cx, &[0, 1].into_iter().chain(alpha).collect::<Vec<_>>(), dtype, expression)
}

fn multiply(cx: &mut Cx) -> Inferred {
    let dtype = result_type(cx, &[0, 1]);
    compute(cx, &[0, 1], dtype, if dtype == Some(DType::Bool) { A.and(B) } else { A * B })
}

/// Without a rounding mode it is true division, which gives floats.
fn divide(cx: &mut Cx) -> Inferred {
    let mode = text(cx, 2, "rounding_mode", if base(cx) == "floor_divide" { "floor" } else { "" })?;
    let dtype = result_type(cx, &[0, 1]);
    match (mode, dtype.is_some_and(DType::is_float)) {
        ("floor", true) => compute(cx, &[0, 1], dtype, (A / B).then("Floor")),
        ("floor", false) => compute(cx, &[0, 1], dtype, (A - A.modulo(B)) / B),
        ("trunc", true) => compute(cx, &[0, 1], dtype, (A / B).then("Abs").then("Floor") * (A / B).then("Sign")),
        ("trunc", false) => compute(cx, &[0, 1], dtype, A / B),
        _ => compute(cx, &[0, 1], dtype.map(floating), A / B),
    }
}

pub(super) fn extreme(cx: &mut Cx) -> Inferred {
    promoted(cx, &[0, 1], same, if base(cx).starts_with("max") { A.max(B) } else { A.min(B) })
}

fn add_product(cx: &mut Cx) -> Inferred {
    let term = if base(cx) == "addcmul" { B * C } else { B / C };
    let dtype = result_type(cx, &[0, 1, 2]);
    match cx.keyword("value") {
        Some(value) => compute(cx, &[0, 1, 2, value], dtype, A + term * D),
        None => compute(cx, &[0, 1, 2], dtype, A + term),
    }
}

fn bits(cx: &mut Cx) -> Inferred {
    let name = base(cx).trim_start_matches("bitwise_");
    let operands = if name == "not" { &[0][..] } else { &[0, 1] };
    for &operand in operands {
        require_dtype(cx, operand, "integers or bools", |dtype| dtype.integer_range().is_some())?;
    }
    let dtype = result_type(cx, operands);
    let is_bool = dtype == Some(DType::Bool);
    let power = || constant(2.0).pow(B);
    let expression = match name {
        "not" if dtype.is_none() => A,
        _ if dtype.is_none() => A + B,
        "not" => A.then(if is_bool { "Not" } else { "BitwiseNot" }),
        "and" => A.with(if is_bool { "And" } else { "BitwiseAnd" }, B),
        "or" => A.with(if is_bool { "Or" } else { "BitwiseOr" }, B),
        "xor" => A.with(if is_bool { "Xor" } else { "BitwiseXor" }, B),
        "lshift" | "left_shift" => A * power(),
        _ => (A - A.modulo(power())) / power(),
    };
    cx.quietly(|cx| compute(cx, operands, dtype, expression))
}

fn select(cx: &mut Cx, mask: usize, [if_true, if_false]: [usize; 2], dtype: Option<DType>) -> Inferred {
    require_dtype(cx, mask, "a mask of bools", |dtype| matches!(dtype, DType::Bool | DType::Uint8))?;
    let mask = converted(cx, mask, Some(DType::Bool));
    let (if_true, if_false) = (converted(cx, if_true, dtype), converted(cx, if_false, dtype));
    give(cx, |cx| Some(cx.apply("Where", &[&mask, &if_true, &if_false], &[])))
}

fn choose(cx: &mut Cx) -> Inferred {
    cx.has(2).then(|| select(cx, 0, [1, 2], result_type(cx, &[1, 2])))?
}

fn masked_fill(cx: &mut Cx) -> Inferred {
    require_held(cx, 2, cx.dtype(0));
    select(cx, 1, [2, 0], cx.dtype(0))
}

/// An op of two operands whose second, if it is a number, is converted to the dtype of the result.
fn with_held_number(cx: &mut Cx, expression: Formula) -> Inferred {
    require_held(cx, 1, result_type(cx, &[0, 1]));
    promoted(cx, &[0, 1], same, expression)
}

fn hard_tanh(cx: &mut Cx) -> Inferred {
    for bound in [cx.argument(1, "min_val"), cx.argument(2, "max_val")].into_iter().flatten() {
        require_held(cx, bound, cx.dtype(0));
    }
    activation(cx, &[("min_val", -1.0), ("max_val", 1.0)], A.max(B).min(C))
}

fn clamp(cx: &mut Cx) -> Inferred {
    for bound in [cx.argument(1, "min"), cx.argument(2, "max")].into_iter().flatten() {
        require_held(cx, bound, result_type(cx, &[0, bound]));
    }
    match (cx.argument(1, "min"), cx.argument(2, "max")) {
        (Some(least), Some(most)) => promoted(cx, &[0, least, most], same, A.max(B).min(C)),
        (Some(least), None) => promoted(cx, &[0, least], same, A.max(B)),
        (None, most) => promoted(cx, &[0, most?], same, A.min(B)),
    }
}

/// Integers are left as they are.
fn round(cx: &mut Cx) -> Inferred {
    let scale = 10f64.powf(int(cx, KEYWORD, "decimals", 0)? as f64);
    let expression = match base(cx) {
        _ if cx.dtype(0).is_some_and(|dtype| !dtype.is_float()) => return cx.set(0, cx.whole(0)),
        "floor" => A.then("Floor"),
        "ceil" => A.then("Ceil"),
        "trunc" => A.then("Abs").then("Floor") * A.then("Sign"),
        _ => (A * scale).then("Round") / scale,
    };
    promoted(cx, &[0], same, expression)
}

fn activation(cx: &mut Cx, parameters: &[(&str, f64)], expression: Formula) -> Inferred {
    cx.set(0, cx.fact(0).ty.clone());
    let dtype = cx.dtype(0).filter(|&dtype| dtype != DType::String)?;
    let parameter = |(position, &(keyword, default)): (usize, &(&str, f64))| {
        float(cx, position, keyword, default).map(|value| scalar(dtype, value))
    };
    let parameters: Vec<Fact> = (1..).zip(parameters).map(parameter).collect::<Option<_>>()?;
    give(cx, |cx| formula(cx, expression, &[cx.fact(0)].into_iter().chain(&parameters).collect::<Vec<_>>()))
}

fn nan_to_num(cx: &mut Cx) -> Inferred {
    let Some(most) = cx.dtype(0).filter(|dtype| dtype.is_float()).and_then(DType::largest) else {
        return cx.set(0, cx.whole(0));
    };
    let expression =
        A.then("IsNaN").select(B, A.equals(f64::INFINITY).select(C, A.equals(f64::NEG_INFINITY).select(D, A)));
    activation(cx, &[("nan", 0.0), ("posinf", most), ("neginf", -most)], expression)
}

fn gelu(cx: &mut Cx) -> Inferred {
    let approximate = AttrValue::from(text(cx, KEYWORD, "approximate", "none")?);
    give(cx, |cx| Some(cx.apply("Gelu", &[cx.fact(0)], &[("approximate", approximate)])))
}

/// A conversion that the program asks for, so what it loses is reported.
fn convert(cx: &mut Cx) -> Inferred {
    cx.set(0, Type::tensor(None, cx.shape(0).map(<[_]>::to_vec)));
    let to = match (base(cx), overload(cx)) {
        ("type_as", _) | (_, "other") => cx.dtype(1),
        (_, "dtype") => dtype_or(cx, 1, None),
        (_, "device") => dtype_or(cx, 2, None),
        _ => dtype_or(cx, KEYWORD, cx.dtype(0)),
    }?;
    if cx.dtype(0) == Some(to) {
        return cx.set(0, cx.whole(0));
    } else if to.is_complex() {
        return give(cx, |cx| Some(uncomputed(cx, to, cx.shape(0)?.to_vec())));
    }
    give(cx, |cx| Some(cx.apply("Cast", &[cx.fact(0)], &[("to", to.into())])))
}

/// The first operand's type, with the elements of the second.
fn overwrite(cx: &mut Cx) -> Inferred {
    cx.set(0, cx.fact(0).ty.clone());
    let (dtype, shape) = (cx.dtype(0)?, cx.shape(0)?);
    cx.require_broadcasts_to(1, shape);
    require_held(cx, 1, Some(dtype));
    let source = if cx.has(1) { converted(cx, 1, Some(dtype)).into_owned() } else { scalar(dtype, 0.0) };
    let result = expand(cx, &source, shape.to_vec());
    (result.shape() == Some(shape)).then(|| cx.set(0, result))?
}

fn dropout_with_mask(cx: &mut Cx) -> Inferred {
    dropout(cx);
    let mask = Type::tensor(DType::Bool, cx.shape(0).map(<[_]>::to_vec));
    cx.set(0, tuple(vec![cx.output(0).clone(), mask.into()]))
}

fn dropout(cx: &mut Cx) -> Inferred {
    if flag(cx, 2, "train", false) == Some(false) || float(cx, 1, "p", 0.5) == Some(0.0) {
        return cx.set(0, cx.whole(0));
    }
    cx.leave_uncomputed("it drops elements at random");
    cx.set(0, cx.fact(0).ty.clone())
}
