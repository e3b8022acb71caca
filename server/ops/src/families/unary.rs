//! Functions of one element: arithmetic, activations, rounding and tests.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use tensorlint_graph::parallel::map;
use tensorlint_graph::{DType, Data, Tensor};

use crate::Trait::*;
use crate::numeric::{fast, wrapped};
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run, batching, opsets, ranges, sizes};

const fn unary(name: &'static str) -> Op {
    Op::new(name, same_shape).kernel(unary_kernel).flow(sizes::flow).with(&[Elementwise])
}

pub(super) const OPS: &[Op] = &[
    unary("Abs").range(ranges::elementwise::exact).with(&[KeepsFractions, OneSided]),
    unary("Neg").range(ranges::elementwise::exact).with(&[KeepsFractions, Regular]),
    unary("Sign").range(ranges::elementwise::exact).with(&[AbsorbsInfinity, Bounded]),
    unary("Floor").range(ranges::elementwise::exact).with(&[Rounds, Regular]),
    unary("Ceil").range(ranges::elementwise::exact).with(&[Rounds, Regular]),
    unary("Round").range(ranges::elementwise::exact).with(&[Rounds, Regular]),
    unary("Relu").range(ranges::elementwise::exact).with(&[IgnoresMasked, OneSided, AbsorbsInfinity, StaysFinite]),
    unary("Reciprocal").range(ranges::elementwise::with_a_pole).with(&[
        Divides,
        Regular,
        NeedsPositive,
        AbsorbsInfinity,
    ]),
    unary("Sqrt").range(ranges::elementwise::smooth).with(&[Regular, NeedsPositive]),
    unary("Exp").range(ranges::elementwise::smooth).with(&[
        IgnoresMasked,
        Exponential,
        OneSided,
        NeverZero,
        AbsorbsInfinity,
    ]),
    unary("Expm1").range(ranges::elementwise::smooth).with(&[Exponential]),
    unary("Log").range(ranges::elementwise::with_a_pole).with(&[Logarithmic, Regular, NeedsPositive]),
    unary("Log1p").range(ranges::elementwise::with_a_pole).with(&[Logarithmic]),
    unary("Erf").range(ranges::elementwise::saturating).with(&[AbsorbsInfinity, Bounded, StaysFinite]),
    unary("Sin").range(ranges::elementwise::wave).with(&[Periodic, Bounded]),
    unary("Cos").range(ranges::elementwise::wave).with(&[Periodic, Bounded]),
    unary("Tan"),
    unary("Asin").range(ranges::elementwise::smooth).with(&[NeedsUnitRange]),
    unary("Acos").range(ranges::elementwise::smooth).with(&[NeedsUnitRange]),
    unary("Atan").range(ranges::elementwise::saturating).with(&[AbsorbsInfinity]),
    unary("Sinh").range(ranges::elementwise::smooth).with(&[Exponential]),
    unary("Cosh").range(ranges::elementwise::smooth).with(&[Exponential, NeverZero]),
    unary("Tanh").range(ranges::elementwise::saturating).with(&[Bounded, AbsorbsInfinity, StaysFinite]),
    unary("Asinh").range(ranges::elementwise::smooth),
    unary("Acosh").range(ranges::elementwise::smooth),
    unary("Atanh").range(ranges::elementwise::with_a_pole).with(&[NeedsUnitRange]),
    unary("Sigmoid").range(ranges::elementwise::saturating).with(&[Bounded, NeverZero, AbsorbsInfinity, StaysFinite]),
    unary("HardSigmoid").range(ranges::elementwise::saturating).with(&[AbsorbsInfinity, Bounded]),
    unary("HardSwish").converts(opsets::elementwise::hard_swish).range(ranges::elementwise::dipping),
    unary("Swish").converts(opsets::elementwise::swish).range(ranges::elementwise::dipping),
    unary("Mish").converts(opsets::elementwise::mish).range(ranges::elementwise::dipping),
    unary("Gelu").converts(opsets::elementwise::gelu).range(ranges::elementwise::dipping),
    unary("LeakyRelu").range(ranges::elementwise::smooth),
    unary("ThresholdedRelu").range(ranges::elementwise::thresholded),
    unary("Elu").range(ranges::elementwise::smooth),
    unary("Selu").range(ranges::elementwise::smooth),
    unary("Celu").converts(opsets::elementwise::celu).range(ranges::elementwise::smooth),
    unary("Shrink").range(ranges::elementwise::thresholded),
    unary("Softplus").range(ranges::elementwise::smooth).with(&[OneSided, NeverZero]),
    unary("Softsign").range(ranges::elementwise::saturating).with(&[Bounded]),
    unary("Not").range(ranges::elementwise::logical),
    unary("BitwiseNot").converts(opsets::elementwise::bitwise_not).with(&[Bitwise]),
    Op::new("SwiGLU", gated)
        .converts(opsets::elementwise::swiglu)
        .batches(batching::computing::broadcast)
        .kernel(gated_kernel),
    Op::new("GeGLU", gated).kernel(gated_kernel),
    Op::new("IsNaN", same_shape)
        .range(ranges::elementwise::logical)
        .with(&[Elementwise, AbsorbsNan])
        .kernel(test_kernel),
    Op::new("IsInf", same_shape)
        .range(ranges::elementwise::logical)
        .with(&[Elementwise, AbsorbsNan])
        .kernel(test_kernel),
];

/// The first result has the first operand's shape.
pub(crate) fn same_shape(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, cx.shape(0)?.to_vec())
}

fn unary_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let (dtype, shape) = (x.dtype(), x.shape());
    if let Data::F32(items) = x.data()
        && let Some(results) = in_single_precision(run, items)
    {
        return Ok(vec![Tensor::from_f32(dtype, shape, results)]);
    }
    if let Some((items, function)) = x.ints().zip(integer_function(run.op())) {
        let exact: Vec<i128> = items.iter().map(|&x| function(dtype.widen(x))).collect();
        return Ok(vec![wrapped(run, dtype, shape, &exact)]);
    }
    if let Some(items) = x.ints().filter(|_| run.op() == "BitwiseNot") {
        return Ok(vec![Tensor::from_i64(dtype, shape, items.iter().map(|x| !x).collect())]);
    }
    let function = real_function(run)
        .ok_or_else(|| Refusal::unsupported(format!("it is not defined on {}", run.dtype_name(dtype))))?;
    Ok(vec![Tensor::from_f64(dtype, shape, x.to_f64().iter().map(|&x| function(x)).collect())])
}

fn integer_function(op: &str) -> Option<fn(i128) -> i128> {
    Some(match op {
        "Abs" => i128::abs,
        "Neg" => |x| -x,
        "Sign" => i128::signum,
        "Relu" => |x| x.max(0),
        "Not" => |x| (x == 0).into(),
        "Floor" | "Ceil" | "Round" => |x| x,
        _ => return None,
    })
}

/// The ops that models spend their time in, as loops that vectorise.
#[expect(clippy::redundant_closure, reason = "only a closure can be marked for inlining into the vectorised loop")]
fn in_single_precision(call: &Call, items: &[f32]) -> Option<Vec<f32>> {
    let [alpha, beta] = ["alpha", "beta"].map(|name| call.float(name).unwrap_or(1.0));
    Some(match call.op() {
        "Neg" => map(items, |x| -x),
        "Abs" => map(items, f32::abs),
        "Reciprocal" => map(items, f32::recip),
        "HardSigmoid" => map(items, |x| (alpha * x + beta).clamp(0.0, 1.0)),
        "HardSwish" => map(items, |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0)),
        "Sqrt" => map(items, f32::sqrt),
        "Relu" if call.semantics().relu_keeps_nan => map(items, |x| if x < 0.0 { 0.0 } else { x }),
        "LeakyRelu" => map(items, |x| if x < 0.0 { alpha * x } else { x }),
        "Exp" => map(
            items,
            #[inline(always)]
            |x| fast::exp(x),
        ),
        "Erf" => map(
            items,
            #[inline(always)]
            |x| fast::erf(x),
        ),
        "Tanh" => map(
            items,
            #[inline(always)]
            |x| fast::tanh(x),
        ),
        "Sigmoid" => map(
            items,
            #[inline(always)]
            |x| fast::sigmoid(x),
        ),
        "Gelu" if call.string("approximate") == Some("tanh") => map(
            items,
            #[inline(always)]
            |x| x * fast::sigmoid(2.0 * FRAC_2_PI.sqrt() as f32 * (x + 0.044715 * x * x * x)),
        ),
        "Swish" => map(
            items,
            #[inline(always)]
            |x| x * fast::sigmoid(alpha * x),
        ),
        "Gelu" => map(
            items,
            #[inline(always)]
            |x| 0.5 * x * (1.0 + fast::erf(x * FRAC_1_SQRT_2 as f32)),
        ),
        _ => return None,
    })
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f64) -> f64 {
    if x > 0.0 { x + (-x).exp().ln_1p() } else { x.exp().ln_1p() }
}

/// Each op's definition. Comparisons are written so that NaN passes through.
pub(crate) fn real_function(call: &Call) -> Option<Box<dyn Fn(f64) -> f64>> {
    let attribute = |name| call.float(name).map_or(1.0, f64::from);
    let [alpha, beta, gamma, bias, lambd] = ["alpha", "beta", "gamma", "bias", "lambd"].map(attribute);
    let semantics = call.semantics();
    let plain: fn(f64) -> f64 = match call.op() {
        "LeakyRelu" => return Some(Box::new(move |x| if x < 0.0 { alpha * x } else { x })),
        "ThresholdedRelu" => return Some(Box::new(move |x| if x > alpha { x } else { 0.0 })),
        "Elu" => return Some(Box::new(move |x| if x < 0.0 { alpha * x.exp_m1() } else { x })),
        "Selu" => return Some(Box::new(move |x| gamma * if x > 0.0 { x } else { alpha * x.exp_m1() })),
        "Celu" => return Some(Box::new(move |x| if x > 0.0 { x } else { alpha * (x / alpha).exp_m1() })),
        "HardSigmoid" => return Some(Box::new(move |x| (alpha * x + beta).clamp(0.0, 1.0))),
        "Swish" | "SwiGLU" => return Some(Box::new(move |x| x * sigmoid(alpha * x))),
        "Shrink" => {
            return Some(Box::new(move |x| match x {
                _ if x < -lambd => x + bias,
                _ if x > lambd => x - bias,
                _ => 0.0,
            }));
        }
        "Abs" => f64::abs,
        "Neg" => |x| -x,
        "Sign" if semantics.sign_keeps_nan => |x| if x == 0.0 { 0.0 } else { x.signum() },
        "Sign" => |x| if x == 0.0 || x.is_nan() { 0.0 } else { x.signum() },
        "Floor" => f64::floor,
        "Ceil" => f64::ceil,
        "Round" if semantics.rounds_ties_to_even => f64::round_ties_even,
        "Round" => f64::round,
        "Relu" if semantics.relu_keeps_nan => |x| if x < 0.0 { 0.0 } else { x },
        "Relu" => |x| x.max(0.0),
        "Reciprocal" => f64::recip,
        "Sqrt" => f64::sqrt,
        "Exp" => f64::exp,
        "Expm1" => f64::exp_m1,
        "Log" => f64::ln,
        "Log1p" => f64::ln_1p,
        "Erf" => libm::erf,
        "Sin" => f64::sin,
        "Cos" => f64::cos,
        "Tan" => f64::tan,
        "Asin" => f64::asin,
        "Acos" => f64::acos,
        "Atan" => f64::atan,
        "Sinh" => f64::sinh,
        "Cosh" => f64::cosh,
        "Tanh" => f64::tanh,
        "Asinh" => libm::asinh,
        "Acosh" => libm::acosh,
        "Atanh" => libm::atanh,
        "Sigmoid" => sigmoid,
        "HardSwish" => |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
        "Mish" => |x| x * softplus(x).tanh(),
        "Softplus" => softplus,
        "Softsign" => |x| x / (1.0 + x.abs()),
        "Gelu" | "GeGLU" if call.string("approximate") == Some("tanh") => {
            |x| 0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
        "Gelu" | "GeGLU" => |x| 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
        _ => return None,
    };
    Some(Box::new(plain))
}

fn gated(cx: &mut Cx) -> Inferred {
    super::binary::equal_shapes(cx, "needs a gate and a value of one shape")
}

fn gated_kernel(run: &mut Run) -> Computed {
    let (gate, value) = (run.input(0)?, run.input(1)?);
    let activation = real_function(run).ok_or_else(|| Refusal::unsupported("its gate is not known"))?;
    let results = gate.to_f64().iter().zip(value.to_f64().iter()).map(|(&a, b)| activation(a) * b).collect();
    Ok(vec![Tensor::from_f64(gate.dtype(), gate.shape(), results)])
}

fn test_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let (nan, negative, positive) = (run.op() == "IsNaN", run.flag("detect_negative"), run.flag("detect_positive"));
    let test =
        |x: f64| i8::from(if nan { x.is_nan() } else { x.is_infinite() && if x < 0.0 { negative } else { positive } });
    let found = if let Data::F32(items) = x.data() { map(items, |x| test(x.into())) } else { map(&x.to_f64(), test) };
    Ok(vec![Tensor::new(DType::Bool, x.shape(), Data::I8(found))])
}
