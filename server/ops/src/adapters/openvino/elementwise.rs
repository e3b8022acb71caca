//! Activations, arithmetic, conversions and reductions.

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Type, Value};

use super::{begin, give_if_alike, values};
use crate::adapters::toolkit::facts::scalar;
use crate::adapters::toolkit::layouts::viewed;
use crate::adapters::toolkit::steps::{floor_quotient, unequal};
use crate::numeric::walk;
use crate::{Cx, Inferred, Op, Target, Trait};

const fn unary(name: &'static str) -> Op {
    Op::adapter(name, one_operand)
}

const fn binary(name: &'static str) -> Op {
    Op::adapter(name, two_operands)
}

const fn reduction(name: &'static str) -> Op {
    Op::adapter(name, reduce)
}

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    unary("Abs"), unary("Negative"), unary("Sign"), unary("Floor"), unary("Ceiling"), unary("Round"), unary("Sqrt"),
    unary("Exp"), unary("Log"), unary("Erf"), unary("Sin"), unary("Cos"), unary("Tan"), unary("Asin"), unary("Acos"),
    unary("Atan"), unary("Sinh"), unary("Cosh"), unary("Tanh"), unary("Asinh"), unary("Acosh"), unary("Atanh"),
    unary("ReLU"), unary("Relu"), unary("Sigmoid"), unary("HSigmoid"), unary("HSwish"), unary("Mish"), unary("Gelu"),
    unary("Elu"), unary("SoftPlus"), unary("SoftSign"), unary("LogicalNot"), unary("BitwiseNot"), unary("IsNaN"),
    unary("IsInf"), unary("IsFinite"), unary("Identity"),
    binary("Add"), binary("Subtract"), binary("Multiply"), binary("Divide"), binary("Power"), binary("Maximum"),
    binary("Minimum"), binary("Mod"), binary("FloorMod"), binary("SquaredDifference"), binary("Equal"),
    binary("NotEqual"), binary("Less"), binary("LessEqual"), binary("Greater"), binary("GreaterEqual"),
    binary("LogicalAnd"), binary("LogicalOr"), binary("LogicalXor"), binary("BitwiseAnd"), binary("BitwiseOr"),
    binary("BitwiseXor"),
    reduction("ReduceSum"), reduction("ReduceProd"), reduction("ReduceMean"), reduction("ReduceMin"),
    reduction("ReduceMax"), reduction("ReduceL1"), reduction("ReduceL2"), reduction("ReduceLogicalAnd"),
    reduction("ReduceLogicalOr"),
    Op::adapter("Clamp", clamp),
    Op::adapter("Swish", |cx| parameterized(cx, "Swish", &["alpha"])),
    Op::adapter("HardSigmoid", |cx| parameterized(cx, "HardSigmoid", &["alpha", "beta"])),
    Op::adapter("Selu", |cx| parameterized(cx, "Selu", &["alpha", "gamma"])),
    Op::adapter("PReLU", prelu),
    Op::adapter("PRelu", prelu),
    Op::adapter("Select", select),
    Op::adapter("Convert", convert),
    Op::adapter("ConvertLike", convert),
    Op::adapter("FakeQuantize", |cx| cx.typed_then_computed(|cx| begin(cx, 5..=5, 1).and_then(|()| cx.give_same_type()), values::fake_quantized)).with(&[Trait::Quantizes]),
    Op::adapter("FakeConvert", |cx| begin(cx, 2..=3, 1).and_then(|()| cx.give_same_type())),
    Op::adapter("CumSum", running_total),
];

/// ONNX's name for an op that differs in no more than that.
fn onnx_name(op: &'static str) -> &'static str {
    match op {
        "Negative" => "Neg",
        "Ceiling" => "Ceil",
        "ReLU" => "Relu",
        "HSwish" => "HardSwish",
        "SoftPlus" => "Softplus",
        "SoftSign" => "Softsign",
        "Subtract" => "Sub",
        "Multiply" => "Mul",
        "Divide" => "Div",
        "Power" => "Pow",
        "Maximum" => "Max",
        "Minimum" => "Min",
        "FloorMod" => "Mod",
        "LessEqual" => "LessOrEqual",
        "GreaterEqual" => "GreaterOrEqual",
        "ReduceLogicalAnd" => "ReduceMin",
        "ReduceLogicalOr" => "ReduceMax",
        op => op.strip_prefix("Logical").unwrap_or(op),
    }
}

fn one_operand(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let x = cx.fact(0);
    match cx.op() {
        "HSigmoid" => cx.give("HardSigmoid", &[x], &[("alpha", (1f32 / 6.0).into())]),
        "Elu" => {
            let alpha = cx.setting_or("alpha", 1f32)?;
            cx.give("Elu", &[x], &[("alpha", alpha.into())])
        }
        "Gelu" if cx.choice("approximation_mode", &["erf", "tanh"])? == "tanh" => {
            cx.give("Gelu", &[x], &[("approximate", "tanh".into())])
        }
        "Round" if cx.choice("mode", &["half_to_even", "half_away_from_zero"])? != "half_to_even" => {
            // That is how MXNet rounds.
            cx.follow(Target::MxNet);
            cx.give("Round", &[x], &[])
        }
        "IsInf" | "IsFinite" => cx.give_type(Some(DType::Bool), x.shape().map(<[Dim]>::to_vec)),
        "BitwiseNot" if x.dtype() == Some(DType::Bool) => cx.give("Not", &[x], &[]),
        op => cx.give(onnx_name(op), &[x], &[]),
    }
}

/// An activation whose further operands are what ONNX takes as the attributes `names`.
fn parameterized(cx: &mut Cx, op: &str, names: &[&'static str]) -> Inferred {
    begin(cx, 1..=names.len() + 1, 1)?;
    let attribute = |operand: usize| Some((names[operand - 1], AttrValue::Float(cx.float_of(operand)? as f32)));
    match (1..cx.input_count()).map(attribute).collect::<Option<Vec<_>>>() {
        Some(attributes) => cx.give(op, &[cx.fact(0)], &attributes),
        None => cx.give_same_type(),
    }
}

fn clamp(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    cx.set(0, cx.fact(0).ty.clone());
    let (least, most, dtype) = (cx.setting::<f32>("min")?, cx.setting::<f32>("max")?, cx.dtype(0)?);
    if least > most {
        return cx.bad_attribute("min", format!("needs a `min` of at most its `max`, but {least} is above {most}"));
    }
    // Integers are clamped to the whole numbers within the bounds, which are held exactly only up to 2^24.
    let bounds = match dtype.integer_range().map(|range| [*range.start() as f64, *range.end() as f64]) {
        Some(_) if [least, most].iter().any(|bound| (1.6e7..4e18).contains(&bound.abs())) => {
            return cx.give_same_type();
        }
        Some([lo, hi]) => [least.ceil(), most.floor()].map(|bound| f64::from(bound).clamp(lo.max(-4e18), hi.min(4e18))),
        None => [least.into(), most.into()],
    };
    cx.give("Clip", &[cx.fact(0), &scalar(dtype, bounds[0]), &scalar(dtype, bounds[1])], &[])
}

/// A vector of one slope for each channel lines up with axis 1, and any other slope with the last axes.
fn prelu(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    match (cx.shape(0), cx.shape(1)) {
        (Some([_, channels, rest @ ..]), Some([slopes])) if slopes == channels => {
            let slope = viewed(cx, cx.fact(1), [vec![slopes.clone()], vec![Dim::ONE; rest.len()]].concat());
            give_if_alike(cx, "PRelu", &[cx.fact(0), &slope], &[])
        }
        (Some([_, channels, ..]), Some([slopes])) if channels.as_i64().and(slopes.as_i64()).is_none() => {
            cx.give_same_type()
        }
        (Some(_), Some(_)) => give_if_alike(cx, "PRelu", &[cx.fact(0), cx.fact(1)], &[]),
        _ => cx.give_same_type(),
    }
}

/// Checks what `auto_broadcast` forbids. False for PaddlePaddle's rule, under which the first operand's shape wins.
fn broadcasts_as_numpy(cx: &mut Cx) -> Option<bool> {
    let rule = cx.choice("auto_broadcast", &["numpy", "none", "explicit", "pdpd"])?;
    if let ("none" | "explicit", Some(shape)) = (rule, cx.shape(0)) {
        let why = "needs equal shapes with its `auto_broadcast` off";
        (1..cx.input_count()).for_each(|operand| cx.require_shape(operand, shape, why));
    }
    Some(rule != "pdpd")
}

fn two_operands(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let (a, b, op) = (cx.fact(0), cx.fact(1), cx.op());
    cx.require_same_dtype(0, 1);
    if !broadcasts_as_numpy(cx)? {
        let compares = op.ends_with("Equal") || matches!(op, "Less" | "Greater");
        return cx.give_type(if compares { Some(DType::Bool) } else { a.dtype() }, None);
    }
    match op {
        "Divide" if a.dtype().is_some_and(DType::is_integer) && cx.setting_or("m_pythondiv", true)? => floor_divide(cx),
        "Mod" => cx.give("Mod", &[a, b], &[("fmod", 1.into())]),
        "NotEqual" => {
            let differs = unequal(cx, a, b);
            cx.set(0, differs)
        }
        "SquaredDifference" => {
            let difference = cx.apply("Sub", &[a, b], &[]);
            cx.give("Mul", &[&difference, &difference], &[])
        }
        _ if a.dtype() == Some(DType::Bool) => cx.give(onnx_name(op).trim_start_matches("Bitwise"), &[a, b], &[]),
        _ => cx.give(onnx_name(op), &[a, b], &[]),
    }
}

/// Sizes are divided as such, which leaves simpler expressions than taking the remainder away does.
fn floor_divide(cx: &mut Cx) -> Inferred {
    let (a, b) = (cx.fact(0), cx.fact(1));
    let truncated = cx.quietly(|cx| cx.apply("Div", &[a, b], &[]));
    cx.set(0, truncated.ty.clone());
    if matches!(truncated.value, Value::Const(_)) {
        let quotient = floor_quotient(cx, a, b);
        return cx.set(0, quotient);
    }
    let shape = truncated.ty.sizes().filter(|_| matches!(truncated.value, Value::Sizes(_)))?;
    let [a, b] = [0, 1].map(|at| Some(walk::expand(&cx.sizes(at)?, &cx.fact(at).ty.sizes()?, &shape).into_owned()));
    cx.set_sizes(0, a?.iter().zip(&b?).map(|(a, b)| a.floor_div(b)).collect())
}

fn select(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 1)?;
    cx.set_dtype(0, cx.dtype(1));
    cx.require_same_dtype(1, 2);
    if !broadcasts_as_numpy(cx)? {
        return None;
    }
    cx.give("Where", &[cx.fact(0), cx.fact(1), cx.fact(2)], &[])
}

fn convert(cx: &mut Cx) -> Inferred {
    let operands = if cx.op() == "Convert" { 1 } else { 2 };
    begin(cx, operands..=operands, 1)?;
    match cx.dtype_setting("destination_type", cx.dtype(1)) {
        Some(dtype) => cx.give("Cast", &[cx.fact(0)], &[("to", dtype.into())]),
        None => cx.set(0, Type::tensor(None, cx.shape(0).map(<[Dim]>::to_vec))),
    }
}

fn reduce(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let keeps = i64::from(cx.setting_or("keep_dims", false)?);
    let attributes = [("keepdims", keeps.into()), ("noop_with_empty_axes", 1.into())];
    cx.give(onnx_name(cx.op()), &[cx.fact(0), cx.fact(1)], &attributes)
}

fn running_total(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    let first: Fact = scalar(DType::Int64, 0.0);
    let flags = ["exclusive", "reverse"].map(|name| (name, i64::from(cx.flag(name)).into()));
    cx.give("CumSum", &[cx.fact(0), if cx.has(1) { cx.fact(1) } else { &first }], &flags)
}
