//! Activations, arithmetic, conversions and reductions.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::{along_axis_or_flat, axis_setting, begin, common_dtype, parameter, set_ranked, values};
use crate::adapters::toolkit::facts::{ints, scalar, type_of};
use crate::{At, Cx, Inferred, Op, code};

const fn unary(name: &'static str) -> Op {
    Op::adapter(name, |cx| cx.typed_then_computed(one_operand, values::elementwise))
}

const fn binary(name: &'static str) -> Op {
    Op::adapter(name, two_operands)
}

const fn by_number(name: &'static str) -> Op {
    Op::adapter(name, with_scalar)
}

const fn reduction(name: &'static str) -> Op {
    Op::adapter(name, reduce)
}

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    unary("abs"), unary("negative"), unary("sign"), unary("floor"), unary("ceil"), unary("round"), unary("rint"),
    unary("fix"), unary("trunc"), unary("sqrt"), unary("rsqrt"), unary("cbrt"), unary("rcbrt"), unary("square"),
    unary("reciprocal"), unary("exp"), unary("expm1"), unary("log"), unary("log1p"), unary("log2"), unary("log10"),
    unary("erf"), unary("erfinv"), unary("gamma"), unary("gammaln"), unary("sin"), unary("cos"), unary("tan"),
    unary("arcsin"), unary("arccos"), unary("arctan"), unary("sinh"), unary("cosh"), unary("tanh"), unary("arcsinh"),
    unary("arccosh"), unary("arctanh"), unary("degrees"), unary("radians"), unary("relu"), unary("sigmoid"),
    unary("hard_sigmoid"), unary("softsign"), unary("logical_not"), unary("smooth_l1"), unary("_copy"),
    unary("identity"), unary("BlockGrad"), unary("stop_gradient"), unary("MakeLoss"), unary("make_loss"),
    unary("zeros_like"), unary("ones_like"), unary("_contrib_div_sqrt_dim"), unary("SoftmaxActivation"),
    unary("L2Normalization"), unary("sort"),
    binary("elemwise_add"), binary("elemwise_sub"), binary("elemwise_mul"), binary("elemwise_div"), binary("_plus"),
    binary("_minus"), binary("_mul"), binary("_div"), binary("_Plus"), binary("_Minus"), binary("_Mul"), binary("_Div"),
    binary("_add"), binary("_sub"), binary("_mod"), binary("_power"), binary("_maximum"), binary("_minimum"),
    binary("_hypot"), binary("_equal"), binary("_not_equal"), binary("_greater"), binary("_greater_equal"),
    binary("_lesser"), binary("_lesser_equal"), binary("_logical_and"), binary("_logical_or"), binary("_logical_xor"),
    binary("broadcast_add"), binary("broadcast_plus"), binary("broadcast_sub"), binary("broadcast_minus"),
    binary("broadcast_mul"), binary("broadcast_div"), binary("broadcast_mod"), binary("broadcast_power"),
    binary("broadcast_maximum"), binary("broadcast_minimum"), binary("broadcast_hypot"), binary("broadcast_equal"),
    binary("broadcast_not_equal"), binary("broadcast_greater"), binary("broadcast_greater_equal"),
    binary("broadcast_lesser"), binary("broadcast_lesser_equal"), binary("broadcast_logical_and"),
    binary("broadcast_logical_or"), binary("broadcast_logical_xor"),
    by_number("_plus_scalar"), by_number("_minus_scalar"), by_number("_rminus_scalar"), by_number("_mul_scalar"),
    by_number("_div_scalar"), by_number("_rdiv_scalar"), by_number("_mod_scalar"), by_number("_rmod_scalar"),
    by_number("_power_scalar"), by_number("_rpower_scalar"), by_number("_maximum_scalar"), by_number("_minimum_scalar"),
    by_number("_hypot_scalar"), by_number("_equal_scalar"), by_number("_not_equal_scalar"), by_number("_greater_scalar"),
    by_number("_greater_equal_scalar"), by_number("_lesser_scalar"), by_number("_lesser_equal_scalar"),
    by_number("_logical_and_scalar"), by_number("_logical_or_scalar"), by_number("_logical_xor_scalar"),
    reduction("sum"), reduction("mean"), reduction("prod"), reduction("max"), reduction("min"), reduction("nansum"),
    reduction("nanprod"), reduction("norm"),
    Op::adapter("softmax", softmax), Op::adapter("log_softmax", softmax), Op::adapter("softmin", softmax),
    Op::adapter("argmax", position_of_extreme), Op::adapter("argmin", position_of_extreme),
    Op::adapter("Cast", cast), Op::adapter("cast", cast), Op::adapter("amp_cast", cast),
    Op::adapter("add_n", add_all), Op::adapter("ElementWiseSum", add_all),
    Op::adapter("Activation", activation),
    Op::adapter("LeakyReLU", |cx| cx.typed_then_computed(leaky_relu, values::leaky)),
    Op::adapter("Dropout", |cx| cx.typed_then_computed(|cx| begin(cx, 1..=1, 2).and_then(|()| cx.give_same_type()), values::elementwise)),
    Op::adapter("LRN", |cx| cx.typed_then_computed(|cx| begin(cx, 1..=1, 2).and_then(|()| cx.give_same_type()), values::local_response)),
    Op::adapter("clip", clip),
    Op::adapter("where", select),
    Op::adapter("_np_cumsum", running_total),
];

/// The ONNX op that computes a function, where there is one.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &str)] = &[
    ("abs", "Abs"), ("negative", "Neg"), ("sign", "Sign"), ("floor", "Floor"), ("ceil", "Ceil"), ("round", "Round"),
    ("sqrt", "Sqrt"), ("reciprocal", "Reciprocal"), ("exp", "Exp"), ("log", "Log"), ("erf", "Erf"), ("sin", "Sin"),
    ("cos", "Cos"), ("tanh", "Tanh"), ("relu", "Relu"), ("sigmoid", "Sigmoid"), ("softsign", "Softsign"),
    ("softrelu", "Softplus"), ("gelu", "Gelu"), ("selu", "Selu"), ("mish", "Mish"), ("_copy", "Identity"),
    ("identity", "Identity"), ("BlockGrad", "Identity"), ("stop_gradient", "Identity"),
    ("add", "Add"), ("plus", "Add"), ("sub", "Sub"), ("minus", "Sub"), ("mul", "Mul"), ("div", "Div"), ("mod", "Mod"),
    ("power", "Pow"), ("maximum", "Max"), ("minimum", "Min"), ("equal", "Equal"), ("greater", "Greater"),
    ("greater_equal", "GreaterOrEqual"), ("lesser", "Less"), ("lesser_equal", "LessOrEqual"),
    ("sum", "ReduceSum"), ("mean", "ReduceMean"), ("prod", "ReduceProd"), ("max", "ReduceMax"), ("min", "ReduceMin"),
];

fn onnx_name(function: &str) -> Option<&'static str> {
    FUNCTIONS.iter().find(|row| row.0.eq_ignore_ascii_case(function)).map(|row| row.1)
}

fn map(cx: &mut Cx, function: &str) -> Inferred {
    match onnx_name(function) {
        Some(op) => cx.give(op, &[cx.fact(0)], &[]),
        None => cx.give_same_type(),
    }
}

fn one_operand(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, if cx.op() == "L2Normalization" { 2 } else { 1 })?;
    map(cx, cx.op())
}

fn activation(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let function = cx.choice("act_type", &["relu", "sigmoid", "tanh", "softrelu", "softsign", "log_sigmoid", "mish"]);
    map(cx, function.unwrap_or_default())
}

fn leaky_relu(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 2)?;
    common_dtype(cx);
    cx.set_shape(0, cx.shape(0)?.to_vec());
    let functions = ["leaky", "elu", "gelu", "selu", "prelu", "rrelu", "gelu_erf", "gelu_tanh"];
    let (function, slope) = (cx.choice("act_type", &functions)?, cx.setting_or("slope", 0.25f32)?);
    match function {
        "leaky" => cx.give("LeakyRelu", &[cx.fact(0)], &[("alpha", slope.into())]),
        "elu" => cx.give("Elu", &[cx.fact(0)], &[("alpha", slope.into())]),
        "prelu" if cx.rank(1).is_none_or(|rank| rank == 1) && cx.fact(1).count() != Some(1) => {
            parameter(cx, 1, "slopes", cx.shape(0)?.get(1..2)?);
            Some(())
        }
        "prelu" | "rrelu" => Some(()),
        function => map(cx, function),
    }
}

/// A function of two operands that broadcast. A comparison gives 0 and 1 in their dtype.
fn combine(cx: &mut Cx, function: &str, [a, b]: [&Fact; 2], dtype: Option<DType>) -> Inferred {
    let Some((op, dtype)) = onnx_name(function).zip(dtype) else {
        let shape = cx.broadcast(a.shape()?, b.shape()?);
        return cx.give_type(dtype, shape);
    };
    let combined = cx.apply(op, &[a, b], &[]);
    let combined = cx.cast(&combined, dtype).into_owned();
    cx.set(0, combined)
}

/// The shape that all operands must have.
fn common_shape(cx: &mut Cx) -> Option<Vec<Dim>> {
    let mut shape = (0..cx.input_count()).find_map(|operand| cx.shape(operand))?.to_vec();
    for operand in 0..cx.input_count() {
        let Some(dims) = cx.shape(operand).filter(|dims| dims.len() == shape.len()) else { continue };
        for (size, dim) in shape.iter_mut().zip(dims).filter(|(size, _)| !size.is_printable()) {
            *size = dim.clone();
        }
    }
    for operand in 0..cx.input_count() {
        parameter(cx, operand, "all its operands to be", &shape);
    }
    Some(shape)
}

fn two_operands(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let (dtype, operands) = (common_dtype(cx), [cx.fact(0), cx.fact(1)]);
    if let Some(function) = cx.op().strip_prefix("broadcast_") {
        return combine(cx, function, operands, dtype);
    }
    let shape = common_shape(cx)?;
    if operands.iter().any(|operand| operand.shape() != Some(&shape)) {
        return cx.set_shape(0, shape);
    }
    combine(cx, cx.op().trim_start_matches("elemwise").trim_start_matches('_'), operands, dtype)
}

fn add_all(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=usize::MAX, 1)?;
    let (dtype, shape) = (common_dtype(cx), common_shape(cx));
    cx.give_type(dtype, shape)
}

/// The scalar takes the dtype of the tensor, even where that drops its fraction.
fn with_scalar(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    cx.set(0, cx.fact(0).ty.clone());
    let (number, dtype) = (cx.setting::<f32>("scalar")?, cx.dtype(0)?);
    let function = cx.op().trim_start_matches('_').trim_end_matches("_scalar");
    if dtype == DType::Bool {
        return cx.set_dtype(0, None);
    } else if dtype.is_integer() && number.is_finite() && number.fract() != 0.0 {
        if matches!(function, "plus" | "minus" | "rminus" | "mul" | "div" | "rdiv" | "power") {
            let what = format!("takes its scalar {number} as {}, because {}", number as i64, cx.show(0));
            cx.warn(code::LOSSY_CAST, At::attribute("scalar"), what + "; PyTorch would compute in floats");
        }
        return Some(());
    }
    let number = scalar(dtype, cx.int("scalar").map_or(number.into(), |whole| whole as f64));
    // MXNet defines the remainder by 0.
    let (function, operands) = match function.strip_prefix('r') {
        _ if function.ends_with("mod") => return cx.give_same_type(),
        Some(function) => (function, [&number, cx.fact(0)]),
        None => (function, [cx.fact(0), &number]),
    };
    combine(cx, function, operands, Some(dtype))
}

fn clip(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    cx.set(0, cx.fact(0).ty.clone());
    let (bounds, dtype) =
        ([cx.setting::<f32>("a_min")?, cx.setting("a_max")?], cx.dtype(0).filter(|it| it.is_float())?);
    let [least, most] = bounds.map(|bound| scalar(dtype, bound.into()));
    cx.give("Clip", &[cx.fact(0), &least, &most], &[])
}

/// The condition has the shape of the choices, or one element for each of their rows.
fn select(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 1)?;
    cx.require_same_dtype(1, 2);
    let shape = cx.shape(1).or(cx.shape(2));
    cx.give_type(cx.dtype(1).or(cx.dtype(2)), shape.map(<[Dim]>::to_vec));
    let shape = shape?;
    parameter(cx, 2, "a second choice", shape);
    parameter(cx, 0, "a condition", if cx.rank(0) == Some(1) { shape.get(..1)? } else { shape });
    Some(())
}

fn cast(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    cx.setting::<&str>("dtype");
    match cx.dtype_setting("dtype", None) {
        Some(dtype) => cx.give("Cast", &[cx.fact(0)], &[("to", dtype.into())]),
        None => cx.set(0, Type::tensor(None, cx.shape(0).map(<[Dim]>::to_vec))),
    }
}

fn softmax(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    let dtype = cx.dtype_setting("dtype", cx.dtype(0));
    cx.set(0, Type::tensor(dtype, cx.shape(0).map(<[Dim]>::to_vec)));
    let axis = axis_setting(cx, "axis", Some(-1))? as i64;
    if cx.op() == "softmin" || cx.has(1) || dtype != cx.dtype(0) || cx.attribute("temperature").is_some() {
        return cx.give_type(dtype, cx.shape(0)?.to_vec());
    }
    cx.give(if cx.op() == "softmax" { "Softmax" } else { "LogSoftmax" }, &[cx.fact(0)], &[("axis", axis.into())])
}

/// With `exclude`, the axes that are named are the ones to keep.
fn reduce(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let (mut axes, keeps) = (cx.setting_or("axis", Vec::new())?, cx.setting_or("keepdims", false)?);
    let excludes = cx.setting_or("exclude", false)? && !axes.is_empty();
    if excludes {
        let (rank, at) = (cx.rank(0)?, At::attribute("axis"));
        let kept = cx.axes(&axes, rank, at)?;
        axes = (0..rank).filter(|axis| !kept.contains(axis)).map(|axis| axis as i64).collect();
    }
    let (op, blank) = (onnx_name(cx.op()), type_of(cx.fact(0)));
    let attributes = [("keepdims", i64::from(keeps).into()), ("noop_with_empty_axes", i64::from(excludes).into())];
    let x = if op.is_some() { cx.fact(0) } else { &blank };
    let reduced = cx.apply(op.unwrap_or("ReduceSum"), &[x, &ints(&axes)], &attributes);
    set_ranked(cx, reduced);
    cx.attribute("out_dtype").and_then(|_| cx.set_dtype(0, cx.dtype_setting("out_dtype", None)))
}

/// Positions come in the dtype of the data.
fn position_of_extreme(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let ((x, axis), keeps) = (along_axis_or_flat(cx)?, cx.setting_or("keepdims", false)?);
    if keeps && cx.attribute("axis").is_none() {
        return cx.give_type(cx.dtype(0), vec![Dim::ONE; cx.rank(0)?]);
    }
    let attributes = [("axis", (axis as i64).into()), ("keepdims", i64::from(keeps).into())];
    let found = cx.apply(if cx.op() == "argmax" { "ArgMax" } else { "ArgMin" }, &[&x], &attributes);
    let found = match cx.dtype(0) {
        Some(dtype) => cx.cast(&found, dtype).into_owned(),
        None => Type::tensor(None, found.shape().map(<[Dim]>::to_vec)).into(),
    };
    set_ranked(cx, found)
}

fn running_total(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let dtype = cx.dtype_setting("dtype", cx.dtype(0).filter(|&dtype| dtype != DType::Bool));
    cx.set_dtype(0, dtype);
    let (x, _) = along_axis_or_flat(cx)?;
    cx.give_type(dtype, x.shape()?.to_vec())
}
