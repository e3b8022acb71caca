//! Functions of each element: arithmetic, comparisons, logic, activations and conversions.

use tensorlint_graph::{AttrValue, DType, Fact, Type};

use super::super::common::{scalar, tuple};
use super::arguments::{KEYWORD, dtype_or, flag, float, int, text};
use super::promotion::{converted, floating, require_dtype, result_type};
use super::steps::{expand, formula, give, uncomputed};
use super::{base, overload};
use crate::{Cx, Inferred, Op};

/// An op of `$count` operands that is a formula in their promoted dtype, or in the float that this becomes.
macro_rules! formula {
    ($name:literal, $count:literal, $dtype:expr, $postfix:literal) => {
        Op::adapter($name, |cx| promoted(cx, &[0, 1, 2][..$count], $dtype, $postfix))
    };
}

/// An activation with these parameters and defaults, which are the formula's letters from `b` on.
macro_rules! activation {
    ($name:literal, $parameters:expr, $postfix:literal) => {
        Op::adapter($name, |cx| activation(cx, &$parameters, $postfix))
    };
}

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("add", add), Op::adapter("sub", add), Op::adapter("subtract", add), Op::adapter("rsub", add),
    Op::adapter("mul", multiply), Op::adapter("multiply", multiply),
    Op::adapter("div", divide), Op::adapter("divide", divide), Op::adapter("true_divide", divide),
    Op::adapter("floor_divide", divide),
    formula!("remainder", 2, same, "a b Mod"), formula!("fmod", 2, same, "a b Fmod"), formula!("pow", 2, same, "a b Pow"),
    formula!("float_power", 2, |_| DType::Double, "a b Pow"),
    Op::adapter("maximum", extreme), Op::adapter("minimum", extreme),
    formula!("fmax", 2, same, "a IsNaN b b IsNaN a a b Max Where Where"),
    formula!("fmin", 2, same, "a IsNaN b b IsNaN a a b Min Where Where"),
    formula!("hypot", 2, floating, "a a Mul b b Mul Add Sqrt"),
    formula!("logaddexp", 2, floating, "a b Max a b Sub Abs Neg Exp 1 Add Log Add"),
    formula!("xlogy", 2, floating, "a 0 Equal 0 a b Log Mul Where"),
    formula!("atan2", 2, floating, "a 0 Equal b 0 Less 3.141592653589793 0 Where \
        a Sign 1.5707963267948966 Mul b a Div Atan Sub Where"),
    formula!("lerp", 3, floating, "a b a Sub c Mul Add"),
    Op::adapter("addcmul", add_product), Op::adapter("addcdiv", add_product),
    formula!("eq", 2, same, "a b Equal"), formula!("ne", 2, same, "a b Equal Not"),
    formula!("lt", 2, same, "a b Less"), formula!("le", 2, same, "a b LessOrEqual"),
    formula!("gt", 2, same, "a b Greater"), formula!("ge", 2, same, "a b GreaterOrEqual"),
    formula!("less", 2, same, "a b Less"), formula!("less_equal", 2, same, "a b LessOrEqual"),
    formula!("greater", 2, same, "a b Greater"), formula!("greater_equal", 2, same, "a b GreaterOrEqual"),
    formula!("not_equal", 2, same, "a b Equal Not"),
    formula!("logical_and", 2, truth, "a b And"), formula!("logical_or", 2, truth, "a b Or"),
    formula!("logical_xor", 2, truth, "a b Xor"), formula!("logical_not", 1, truth, "a Not"),
    Op::adapter("bitwise_and", bits), Op::adapter("bitwise_or", bits), Op::adapter("bitwise_xor", bits),
    Op::adapter("__and__", bits), Op::adapter("__or__", bits), Op::adapter("__xor__", bits),
    Op::adapter("bitwise_not", bits), Op::adapter("__lshift__", bits), Op::adapter("__rshift__", bits),
    Op::adapter("bitwise_left_shift", bits), Op::adapter("bitwise_right_shift", bits),
    Op::adapter("where", choose), Op::adapter("masked_fill", masked_fill),
    Op::adapter("clamp", clamp), Op::adapter("clip", clamp),
    formula!("clamp_min", 2, same, "a b Max"), formula!("clamp_max", 2, same, "a b Min"),

    formula!("abs", 1, same, "a Abs"), formula!("neg", 1, same, "a Neg"), formula!("sign", 1, same, "a Sign"),
    formula!("sgn", 1, same, "a Sign"), formula!("relu", 1, same, "a Relu"), formula!("relu6", 1, same, "a Relu 6 Min"),
    Op::adapter("floor", round), Op::adapter("ceil", round), Op::adapter("round", round), Op::adapter("trunc", round),
    formula!("frac", 1, same, "a 1 Fmod"),
    formula!("square", 1, |dtype| if dtype == DType::Bool { DType::Int64 } else { dtype }, "a a Mul"),
    formula!("reciprocal", 1, floating, "a Reciprocal"), formula!("sqrt", 1, floating, "a Sqrt"),
    formula!("rsqrt", 1, floating, "a Sqrt Reciprocal"), formula!("exp", 1, floating, "a Exp"),
    formula!("exp2", 1, floating, "2 a Pow"), formula!("expm1", 1, floating, "a Expm1"),
    formula!("log", 1, floating, "a Log"), formula!("log1p", 1, floating, "a Log1p"),
    formula!("log2", 1, floating, "a Log 2 Log Div"), formula!("log10", 1, floating, "a Log 10 Log Div"),
    formula!("sin", 1, floating, "a Sin"), formula!("cos", 1, floating, "a Cos"), formula!("tan", 1, floating, "a Tan"),
    formula!("asin", 1, floating, "a Asin"), formula!("acos", 1, floating, "a Acos"),
    formula!("atan", 1, floating, "a Atan"), formula!("sinh", 1, floating, "a Sinh"),
    formula!("cosh", 1, floating, "a Cosh"), formula!("tanh", 1, floating, "a Tanh"),
    formula!("asinh", 1, floating, "a Asinh"), formula!("acosh", 1, floating, "a Acosh"),
    formula!("atanh", 1, floating, "a Atanh"), formula!("erf", 1, floating, "a Erf"),
    formula!("erfc", 1, floating, "1 a Erf Sub"), formula!("sigmoid", 1, floating, "a Sigmoid"),
    formula!("isnan", 1, floating, "a IsNaN"), formula!("isinf", 1, floating, "a IsInf"),
    formula!("isfinite", 1, floating, "a IsNaN a IsInf Or Not"),
    formula!("isneginf", 1, floating, "a -inf Equal"), formula!("isposinf", 1, floating, "a inf Equal"),
    Op::adapter("nan_to_num", nan_to_num),

    formula!("silu", 1, same, "a a Sigmoid Mul"), formula!("mish", 1, same, "a Mish"), formula!("selu", 1, same, "a Selu"),
    formula!("hardswish", 1, same, "a HardSwish"), formula!("hardsigmoid", 1, same, "a 3 Add Relu 6 Min 6 Div"),
    formula!("log_sigmoid", 1, same, "a Neg Softplus Neg"),
    activation!("hardtanh", [("min_val", -1.0), ("max_val", 1.0)], "a b Max c Min"),
    activation!("leaky_relu", [("negative_slope", 0.01)], "a 0 Less a b Mul a Where"),
    activation!("elu", [("alpha", 1.0), ("scale", 1.0), ("input_scale", 1.0)], "a 0 Greater a a d Mul Expm1 b Mul Where c Mul"),
    activation!("celu", [("alpha", 1.0)], "a 0 Greater a a b Div Expm1 b Mul Where"),
    activation!("softplus", [("beta", 1.0), ("threshold", 20.0)], "a b Mul c Greater a a b Mul Softplus b Div Where"),
    activation!("softshrink", [("lambd", 0.5)], "a Abs b Sub Relu a Sign Mul"),
    activation!("hardshrink", [("lambd", 0.5)], "a Abs b Greater a 0 Where"),
    activation!("threshold", [("threshold", 0.0), ("value", 0.0)], "a b LessOrEqual c a Where"),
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
fn compute(cx: &mut Cx, operands: &[usize], dtype: Option<DType>, postfix: &str) -> Inferred {
    let facts: Vec<_> = operands.iter().map(|&operand| converted(cx, operand, dtype)).collect();
    // The magnitude of a complex number is real, which no ONNX op says.
    if !dtype.is_none_or(|dtype| !dtype.is_complex() || !postfix.contains("Abs")) {
        return None;
    }
    give(cx, |cx| formula(cx, postfix, &facts.iter().map(|fact| &**fact).collect::<Vec<_>>()))
}

fn promoted(cx: &mut Cx, operands: &[usize], widen: fn(DType) -> DType, postfix: &str) -> Inferred {
    compute(cx, operands, result_type(cx, operands).map(widen), postfix)
}

fn add(cx: &mut Cx) -> Inferred {
    let (dtype, alpha) = (result_type(cx, &[0, 1]), cx.argument(2, "alpha"));
    let postfix = match (base(cx), alpha) {
        ("add", None) if dtype == Some(DType::Bool) => "a b Or",
        ("add", Some(_)) if dtype == Some(DType::Bool) => "a b c And Or",
        ("add", None) => "a b Add",
        ("add", Some(_)) => "a b c Mul Add",
        ("rsub", None) => "b a Sub",
        ("rsub", Some(_)) => "b a c Mul Sub",
        (_, None) => "a b Sub",
        (_, Some(_)) => "a b c Mul Sub",
    };
    compute(cx, &[0, 1].into_iter().chain(alpha).collect::<Vec<_>>(), dtype, postfix)
}

fn multiply(cx: &mut Cx) -> Inferred {
    let dtype = result_type(cx, &[0, 1]);
    compute(cx, &[0, 1], dtype, if dtype == Some(DType::Bool) { "a b And" } else { "a b Mul" })
}

/// Without a rounding mode it is true division, which gives floats.
fn divide(cx: &mut Cx) -> Inferred {
    let mode = text(cx, 2, "rounding_mode", if base(cx) == "floor_divide" { "floor" } else { "" })?;
    let dtype = result_type(cx, &[0, 1]);
    match (mode, dtype.is_some_and(DType::is_float)) {
        ("floor", true) => compute(cx, &[0, 1], dtype, "a b Div Floor"),
        ("floor", false) => compute(cx, &[0, 1], dtype, "a a b Mod Sub b Div"),
        ("trunc", true) => compute(cx, &[0, 1], dtype, "a b Div Abs Floor a b Div Sign Mul"),
        ("trunc", false) => compute(cx, &[0, 1], dtype, "a b Div"),
        _ => compute(cx, &[0, 1], dtype.map(floating), "a b Div"),
    }
}

pub(super) fn extreme(cx: &mut Cx) -> Inferred {
    promoted(cx, &[0, 1], same, if base(cx).starts_with("max") { "a b Max" } else { "a b Min" })
}

fn add_product(cx: &mut Cx) -> Inferred {
    let op = if base(cx) == "addcmul" { "Mul" } else { "Div" };
    let dtype = result_type(cx, &[0, 1, 2]);
    match cx.keyword("value") {
        Some(value) => compute(cx, &[0, 1, 2, value], dtype, &format!("a b c {op} d Mul Add")),
        None => compute(cx, &[0, 1, 2], dtype, &format!("a b c {op} Add")),
    }
}

fn bits(cx: &mut Cx) -> Inferred {
    let name = base(cx).trim_start_matches("bitwise_");
    let operands = if name == "not" { &[0][..] } else { &[0, 1] };
    for &operand in operands {
        require_dtype(cx, operand, "integers or bools", |dtype| dtype.integer_range().is_some())?;
    }
    let dtype = result_type(cx, operands);
    let kind = if dtype == Some(DType::Bool) { "" } else { "Bitwise" };
    let postfix = match name {
        _ if dtype.is_none() => if name == "not" { "a" } else { "a b Add" }.into(),
        "not" => format!("a {kind}Not"),
        "and" => format!("a b {kind}And"),
        "or" => format!("a b {kind}Or"),
        "xor" => format!("a b {kind}Xor"),
        "lshift" | "left_shift" => "a 2 b Pow Mul".into(),
        _ => "a a 2 b Pow Mod Sub 2 b Pow Div".into(),
    };
    cx.quietly(|cx| compute(cx, operands, dtype, &postfix))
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
    select(cx, 1, [2, 0], cx.dtype(0))
}

fn clamp(cx: &mut Cx) -> Inferred {
    match (cx.argument(1, "min"), cx.argument(2, "max")) {
        (Some(least), Some(most)) => promoted(cx, &[0, least, most], same, "a b Max c Min"),
        (Some(least), None) => promoted(cx, &[0, least], same, "a b Max"),
        (None, most) => promoted(cx, &[0, most?], same, "a b Min"),
    }
}

/// Integers are left as they are.
fn round(cx: &mut Cx) -> Inferred {
    let scale = 10f64.powf(int(cx, KEYWORD, "decimals", 0)? as f64);
    let postfix = match base(cx) {
        _ if cx.dtype(0).is_some_and(|dtype| !dtype.is_float()) => return cx.set(0, cx.whole(0)),
        "floor" => "a Floor".into(),
        "ceil" => "a Ceil".into(),
        "trunc" => "a Abs Floor a Sign Mul".into(),
        _ => format!("a {scale:e} Mul Round {scale:e} Div"),
    };
    promoted(cx, &[0], same, &postfix)
}

fn activation(cx: &mut Cx, parameters: &[(&str, f64)], postfix: &str) -> Inferred {
    cx.set(0, cx.fact(0).ty.clone());
    let dtype = cx.dtype(0).filter(|&dtype| dtype != DType::String)?;
    let parameter = |(position, &(keyword, default)): (usize, &(&str, f64))| {
        float(cx, position, keyword, default).map(|value| scalar(dtype, value))
    };
    let parameters: Vec<Fact> = (1..).zip(parameters).map(parameter).collect::<Option<_>>()?;
    give(cx, |cx| formula(cx, postfix, &[cx.fact(0)].into_iter().chain(&parameters).collect::<Vec<_>>()))
}

fn nan_to_num(cx: &mut Cx) -> Inferred {
    let Some(most) = cx.dtype(0).filter(|dtype| dtype.is_float()).and_then(DType::largest) else {
        return cx.set(0, cx.whole(0));
    };
    let postfix = "a IsNaN b a inf Equal c a -inf Equal d a Where Where Where";
    activation(cx, &[("nan", 0.0), ("posinf", most), ("neginf", -most)], postfix)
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
