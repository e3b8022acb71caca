//! Normalizations, and PReLU, whose parameters are likewise one for each channel.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type, show_shape};

use super::arguments::{flag, float, int, sizes};
use super::promotion::{converted, require_float};
use super::{base, overload};
use crate::adapters::toolkit::facts::tuple;
use crate::adapters::toolkit::formula::{A, B, C, formula};
use crate::adapters::toolkit::steps::{give, reduce, reshaped};
use crate::{At, Cx, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("batch_norm", batch), Op::adapter("instance_norm", batch), Op::adapter("native_batch_norm", batch),
    Op::adapter("_native_batch_norm_legit", batch), Op::adapter("_native_batch_norm_legit_no_training", batch),
    Op::adapter("_native_batch_norm_legit_functional", batch),
    Op::adapter("layer_norm", layer), Op::adapter("native_layer_norm", layer), Op::adapter("rms_norm", layer),
    Op::adapter("group_norm", group), Op::adapter("native_group_norm", group), Op::adapter("prelu", prelu),
    Op::adapter("_weight_norm", weight_norm),
];

/// `x` over its deviation along `axes`, with the mean and the inverse deviation, whose axes are kept.
fn standardize(cx: &mut Cx, x: &Fact, axes: &[usize], epsilon: f64, is_centred: bool) -> Option<[Fact; 3]> {
    let mean = reduce(cx, "ReduceMean", x, axes, true);
    let centred = formula(cx, if is_centred { A - B } else { A }, &[x, &mean])?;
    let squares = formula(cx, A * A, &[&centred])?;
    let variance = reduce(cx, "ReduceMean", &squares, axes, true);
    let inverse = formula(cx, (A + epsilon).then("Sqrt").then("Reciprocal"), &[&variance])?;
    Some([formula(cx, A * B, &[&centred, &inverse])?, mean, inverse])
}

/// A parameter of shape `own`, in the first operand's dtype and with `trailing` more axes so that it broadcasts.
fn parameter(cx: &mut Cx, operand: usize, own: &[Dim], trailing: usize, why: &str) -> Fact {
    cx.require_shape(operand, own, why);
    let shape = [own, &vec![Dim::ONE; trailing]].concat();
    if cx.has_failed() || cx.constant(operand).is_none() {
        return Type::tensor(cx.dtype(0), shape).into();
    }
    let fact = converted(cx, operand, cx.dtype(0));
    reshaped(cx, &fact, shape)
}

/// `x` with the arguments `weight, bias` applied, from position `first` on.
fn affine(cx: &mut Cx, mut x: Fact, first: usize, own: &[Dim], trailing: usize, why: &str) -> Option<Fact> {
    let bias = cx.argument(first + 1, "bias").filter(|_| base(cx) != "rms_norm");
    for (operand, expression) in [(cx.argument(first, "weight"), A * B), (bias, A + B)] {
        if let Some(operand) = operand {
            let parameter = parameter(cx, operand, own, trailing, why);
            x = formula(cx, expression, &[&x, &parameter])?;
        }
    }
    Some(x)
}

/// The type of a statistic. For narrow floats it depends on the device, so it is left open.
fn statistic(cx: &Cx, fact: Fact) -> Fact {
    match cx.dtype(0) {
        Some(DType::Float | DType::Double) => fact,
        _ => Type::tensor(None, fact.shape().map(<[Dim]>::to_vec)).into(),
    }
}

fn batch(cx: &mut Cx) -> Inferred {
    const WHY: &str = "needs a weight, bias, mean and variance for each channel";
    let (name, x) = (base(cx), cx.fact(0));
    let is_native = name.starts_with("native");
    cx.set(
        0,
        if is_native {
            tuple([x.ty.clone().into()].into_iter().chain(vec![Fact::UNKNOWN; 4]).collect())
        } else {
            x.ty.clone().into()
        },
    );
    // PyTorch checks nothing of an input with no elements.
    let dims = (x.count() != Some(0)).then(|| cx.shape_of_rank_at_least(0, 2))??;
    require_float(cx, 0)?;
    let (channels, trailing) = (&dims[1..2], dims.len() - 2);
    let (is_training, epsilon) = match overload(cx) {
        "no_stats" => (true, float(cx, 5, "eps", 1e-5)?),
        _ if name.ends_with("no_training") => (false, float(cx, 6, "eps", 1e-5)?),
        _ => (flag(cx, 5, "training", false)?, float(cx, 7, "eps", 1e-5)?),
    };
    let mut statistics = Vec::new();
    let standard = if is_training {
        let axes: Vec<_> = (0..dims.len()).filter(|&axis| axis > 1 || (axis == 0 && name != "instance_norm")).collect();
        let [standard, mean, inverse] = standardize(cx, x, &axes, epsilon, true)?;
        statistics.extend([mean, inverse].iter().filter(|_| is_native).map(|it| reshaped(cx, it, channels.to_vec())));
        standard
    } else {
        let [mean, variance] = [3, 4].map(|operand| parameter(cx, operand, channels, trailing, WHY));
        // What is saved when not training depends on the device.
        statistics = vec![Type::tensor(cx.dtype(0), vec![Dim::UNKNOWN]).into(); 2];
        formula(cx, (A - B) / (C + epsilon).then("Sqrt"), &[x, &mean, &variance])?
    };
    let result = affine(cx, standard, 1, channels, trailing, WHY)?;
    if !is_native {
        return cx.set(0, result);
    }
    let mut results: Vec<_> = [result].into_iter().chain(statistics.into_iter().map(|it| statistic(cx, it))).collect();
    results.extend(
        [3, 4].into_iter().filter(|_| name.ends_with("functional")).map(|it| Fact::from(cx.fact(it).ty.clone())),
    );
    cx.set(0, tuple(results))
}

fn layer(cx: &mut Cx) -> Inferred {
    let (name, x) = (base(cx), cx.fact(0));
    let is_native = name.starts_with("native");
    cx.set(
        0,
        if is_native { tuple(vec![x.ty.clone().into(), Fact::UNKNOWN, Fact::UNKNOWN]) } else { x.ty.clone().into() },
    );
    let (dims, own) = (cx.shape(0)?, sizes(cx, 1, "normalized_shape")?);
    require_float(cx, 0)?;
    let Some(first) = dims.len().checked_sub(own.len()) else {
        return cx.fail(
            code::RANK_MISMATCH,
            At::Input(0),
            format!("normalizes over {}, but {}", show_shape(&own), cx.show(0)),
        );
    };
    for (size, wanted) in dims[first..].iter().zip(&own) {
        cx.require_equal(size, wanted, "needs an input that ends in its normalized shape");
    }
    let epsilon = match name {
        "rms_norm" => {
            float(cx, 3, "eps", if cx.dtype(0) == Some(DType::Double) { f64::EPSILON } else { f32::EPSILON.into() })?
        }
        _ => float(cx, 4, "eps", 1e-5)?,
    };
    let axes: Vec<_> = (first..dims.len()).collect();
    let [standard, mean, inverse] = standardize(cx, x, &axes, epsilon, name != "rms_norm")?;
    let result = affine(cx, standard, 2, &dims[first..], 0, "needs a weight and bias of its normalized shape")?;
    cx.set(0, if is_native { tuple(vec![result, statistic(cx, mean), statistic(cx, inverse)]) } else { result })
}

fn group(cx: &mut Cx) -> Inferred {
    let (x, is_native) = (cx.fact(0), base(cx).starts_with("native"));
    cx.set(
        0,
        if is_native { tuple(vec![x.ty.clone().into(), Fact::UNKNOWN, Fact::UNKNOWN]) } else { x.ty.clone().into() },
    );
    let dims = cx.shape_of_rank_at_least(0, 2)?;
    require_float(cx, 0)?;
    let [groups, weight, epsilon] = if is_native { [6, 1, 7] } else { [1, 2, 4] };
    let groups = Dim::from(int(cx, groups, "num_groups", 1).filter(|&groups| groups > 0)?);
    let each = cx.require_multiple(&dims[1], &groups, "needs groups of equally many channels");
    let grouped = reshaped(cx, x, vec![dims[0].clone(), groups.clone(), each * Dim::product(&dims[2..])]);
    let [standard, mean, inverse] = standardize(cx, &grouped, &[2], float(cx, epsilon, "eps", 1e-5)?, true)?;
    let standard = reshaped(cx, &standard, dims.to_vec());
    let result = affine(cx, standard, weight, &dims[1..2], dims.len() - 2, "needs a weight and bias for each channel")?;
    if !is_native {
        return cx.set(0, result);
    }
    let [mean, inverse] = [mean, inverse].map(|it| reshaped(cx, &it, vec![dims[0].clone(), groups.clone()]));
    cx.set(0, tuple(vec![result, statistic(cx, mean), statistic(cx, inverse)]))
}

/// The first operand, scaled so that each slice along `dim` has the length in the second.
fn weight_norm(cx: &mut Cx) -> Inferred {
    cx.set(0, cx.fact(0).ty.clone());
    let (rank, kept) = (cx.rank(0)?, int(cx, 2, "dim", 0)?);
    if !cx.require_same_dtype(0, 1) {
        return None;
    }
    let squares = formula(cx, A * A, &[cx.fact(0)])?;
    let axes: Vec<_> = (0..rank).filter(|&axis| axis as i64 != kept).collect();
    let sums = reduce(cx, "ReduceSum", &squares, &axes, true);
    give(cx, |cx| formula(cx, A * (B / C.then("Sqrt")), &[cx.fact(0), cx.fact(1), &sums]))
}

fn prelu(cx: &mut Cx) -> Inferred {
    cx.set(0, cx.fact(0).ty.clone());
    if !cx.require_same_dtype(0, 1) {
        return None;
    }
    let slope = match (cx.shape(0)?, cx.fact(1).count()?) {
        ([_, channels, rest @ ..], 2..) => {
            parameter(cx, 1, std::slice::from_ref(channels), rest.len(), "needs one slope, or one for each channel")
        }
        _ => reshaped(cx, cx.fact(1), Vec::new()),
    };
    give(cx, |cx| Some(cx.apply("PRelu", &[cx.fact(0), &slope], &[])))
}
