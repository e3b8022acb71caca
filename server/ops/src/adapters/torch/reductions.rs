//! Ops along axes: sums, extremes, moments, norms, orderings, softmax and losses.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::arguments::{KEYWORD, axes, axis, dtype_or, flag, float, int, size};
use super::promotion::{converted, floating, require_float, result_type};
use super::{base, elementwise, overload};
use crate::adapters::toolkit::facts::{scalar, tuple};
use crate::adapters::toolkit::formula::{A, B, C, D, Formula, formula};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{expand, flattened, give, op, reduce, reshaped, uncomputed};
use crate::{Cx, Inferred, Op};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("sum", |cx| fold(cx, "ReduceSum", dtype_or(cx, KEYWORD, cx.dtype(0).map(total)))),
    Op::adapter("prod", |cx| fold(cx, "ReduceProd", dtype_or(cx, KEYWORD, cx.dtype(0).map(total)))),
    Op::adapter("mean", mean), Op::adapter("amax", |cx| fold(cx, "ReduceMax", cx.dtype(0))),
    Op::adapter("amin", |cx| fold(cx, "ReduceMin", cx.dtype(0))),
    Op::adapter("logsumexp", |cx| fold(cx, "ReduceLogSumExp", cx.dtype(0).map(floating))),
    Op::adapter("any", truth), Op::adapter("all", truth), Op::adapter("count_nonzero", truth),
    Op::adapter("max", extreme), Op::adapter("min", extreme), Op::adapter("argmax", position), Op::adapter("argmin", position),
    Op::adapter("var", moments), Op::adapter("std", moments), Op::adapter("var_mean", moments), Op::adapter("std_mean", moments),
    Op::adapter("linalg_vector_norm", norm), Op::adapter("norm", norm), Op::adapter("cosine_similarity", cosine),
    Op::adapter("cumsum", running), Op::adapter("cumprod", running), Op::adapter("softmax", running),
    Op::adapter("_softmax", running), Op::adapter("_safe_softmax", running), Op::adapter("log_softmax", running),
    Op::adapter("_log_softmax", running), Op::adapter("topk", order), Op::adapter("sort", order), Op::adapter("argsort", order),
    Op::adapter("mse_loss", |cx| distance(cx, (A - B).pow(2.0))), Op::adapter("l1_loss", |cx| distance(cx, (A - B).then("Abs"))),
    Op::adapter("cross_entropy_loss", class_loss), Op::adapter("nll_loss_nd", class_loss), Op::adapter("nll_loss", class_loss),
];

/// Integers and bools add up in int64.
fn total(dtype: DType) -> DType {
    if dtype.integer_range().is_some() { DType::Int64 } else { dtype }
}

/// The axes of the first operand that the argument at `position` names: all of them, if it names none.
fn reduced_axes(cx: &mut Cx, position: usize) -> Option<Vec<usize>> {
    let rank = cx.rank(0)?;
    let named = axes(cx, position, "dim", rank)?;
    Some(if named.is_empty() || rank == 0 { (0..rank).collect() } else { named })
}

fn fold(cx: &mut Cx, op: &str, dtype: Option<DType>) -> Inferred {
    cx.set_dtype(0, dtype);
    let (axes, keep) = (reduced_axes(cx, 1)?, flag(cx, 2, "keepdim", false)?);
    let x = converted(cx, 0, dtype);
    give(cx, |cx| Some(reduce(cx, op, &x, &axes, keep)))
}

fn mean(cx: &mut Cx) -> Inferred {
    if cx.keyword("dtype").is_none() {
        require_float(cx, 0);
    }
    fold(cx, "ReduceMean", dtype_or(cx, KEYWORD, cx.dtype(0).map(floating)))
}

fn truth(cx: &mut Cx) -> Inferred {
    let (expression, dtype) = match base(cx) {
        "count_nonzero" => (A, Some(DType::Int64)),
        name => (
            if name == "any" { A.greater(0.0) } else { A.equals(0.0) },
            cx.dtype(0).map(|own| if own == DType::Uint8 { own } else { DType::Bool }),
        ),
    };
    cx.set_dtype(0, dtype);
    // An empty list is no axis at all here.
    let is_none = overload(cx) == "dims" && cx.fact(1).count() == Some(0);
    let (axes, keep) = (if is_none { Vec::new() } else { reduced_axes(cx, 1)? }, flag(cx, 2, "keepdim", false)?);
    let bools = converted(cx, 0, Some(DType::Bool));
    let counted = formula(cx, if base(cx) == "all" { A.then("Not") } else { A }, &[&bools])?;
    let counted = cx.cast(&counted, DType::Int64);
    let count = reduce(cx, "ReduceSum", &counted, &axes, keep);
    let result = formula(cx, expression, &[&count])?;
    give(cx, |cx| Some(cx.cast(&result, dtype?).into_owned()))
}

fn extreme(cx: &mut Cx) -> Inferred {
    let op = if base(cx) == "max" { "ReduceMax" } else { "ReduceMin" };
    match overload(cx) {
        "other" => elementwise::extreme(cx),
        "default" => fold(cx, op, cx.dtype(0)),
        _ => {
            let values = fold(cx, op, cx.dtype(0)).map_or(Fact::UNKNOWN, |()| cx.output(0).clone());
            let positions = position(cx).map_or(Fact::UNKNOWN, |()| cx.output(0).clone());
            cx.set(0, tuple(vec![values, positions]))
        }
    }
}

fn position(cx: &mut Cx) -> Inferred {
    cx.set(0, Type::tensor(DType::Int64, None));
    let (op, keep) = (if base(cx).ends_with("max") { "ArgMax" } else { "ArgMin" }, flag(cx, 2, "keepdim", false)?);
    let rank = cx.rank(0)?;
    let axis = axis(cx, 1, "dim", 0, rank)? as i64;
    if cx.argument(1, "dim").is_some() && rank > 0 {
        return give(cx, |cx| {
            Some(cx.apply(op, &[cx.fact(0)], &[("axis", axis.into()), ("keepdims", i64::from(keep).into())]))
        });
    }
    let all = flattened(cx, cx.fact(0));
    let found = cx.apply(op, &[&all], &[]);
    give(cx, |cx| Some(reshaped(cx, &found, vec![Dim::ONE; if keep { rank } else { 0 }])))
}

fn moments(cx: &mut Cx) -> Inferred {
    if cx.dtype(0).is_some_and(|dtype| dtype.is_complex()) {
        return None;
    }
    require_float(cx, 0)?;
    let (axes, correction, keep) = match overload(cx) {
        "default" => (reduced_axes(cx, KEYWORD)?, float(cx, 1, "unbiased", 1.0), false),
        "dim" => (reduced_axes(cx, 1)?, float(cx, 2, "unbiased", 1.0), flag(cx, 3, "keepdim", false)?),
        _ => (reduced_axes(cx, 1)?, float(cx, KEYWORD, "correction", 1.0), flag(cx, KEYWORD, "keepdim", false)?),
    };
    let (x, dims) = (cx.fact(0), cx.shape(0)?);
    let centre = reduce(cx, "ReduceMean", x, &axes, true);
    let squares = formula(cx, (A - B).pow(2.0), &[x, &centre])?;
    let sum = reduce(cx, "ReduceSum", &squares, &axes, keep);
    let count = Dim::product(axes.iter().map(|&axis| &dims[axis])).as_i64();
    let spread = match count.zip(correction) {
        Some((count, correction)) => {
            let variance = A / (count as f64 - correction).max(0.0);
            formula(cx, if base(cx).starts_with("std") { variance.then("Sqrt") } else { variance }, &[&sum])?
        }
        None => sum.ty.into(),
    };
    if !base(cx).ends_with("_mean") {
        return cx.set(0, spread);
    }
    give(cx, |cx| Some(tuple(vec![spread, reduce(cx, "ReduceMean", x, &axes, keep)])))
}

fn vector_norm(cx: &mut Cx, x: &Fact, order: f64, axes: &[usize], keep: bool) -> Option<Fact> {
    let (before, op, after) = match order {
        f64::INFINITY => (A.then("Abs"), "ReduceMax", A),
        f64::NEG_INFINITY => (A.then("Abs"), "ReduceMin", A),
        0.0 => (A.then("Abs").then("Sign"), "ReduceSum", A),
        _ => (A.then("Abs").pow(order), "ReduceSum", A.pow(order.recip())),
    };
    let terms = formula(cx, before, &[x])?;
    let sum = reduce(cx, op, &terms, axes, keep);
    formula(cx, after, &[&sum])
}

fn norm(cx: &mut Cx) -> Inferred {
    let dtype = dtype_or(cx, KEYWORD, cx.dtype(0)).filter(|dtype| dtype.is_float())?;
    let (order, axes, keep) = (float(cx, 1, "ord", 2.0)?, reduced_axes(cx, 2)?, flag(cx, 3, "keepdim", false)?);
    let x = converted(cx, 0, Some(dtype));
    give(cx, |cx| vector_norm(cx, &x, order, &axes, keep))
}

fn cosine(cx: &mut Cx) -> Inferred {
    let dtype = result_type(cx, &[0, 1]).filter(|dtype| dtype.is_float())?;
    let [x, y] = [0, 1].map(|operand| converted(cx, operand, Some(dtype)));
    let products = formula(cx, A * B, &[&x, &y])?;
    let shape = products.shape().filter(|shape| !shape.is_empty())?;
    let (axes, least) = ([axis(cx, 2, "dim", 1, shape.len())?], scalar(dtype, float(cx, 3, "eps", 1e-8)?));
    let [x, y] = [x, y].map(|it| expand(cx, &it, shape.to_vec()));
    let (x, y) = (vector_norm(cx, &x, 2.0, &axes, false)?, vector_norm(cx, &y, 2.0, &axes, false)?);
    let dot = reduce(cx, "ReduceSum", &products, &axes, false);
    give(cx, |cx| formula(cx, A / B.max(D) / C.max(D), &[&dot, &x, &y, &least]))
}

/// `x`, which is a vector if it was a scalar.
fn with_an_axis<'f>(cx: &mut Cx, x: Cow<'f, Fact>) -> Cow<'f, Fact> {
    if x.shape() == Some(&[]) { Cow::Owned(flattened(cx, &x)) } else { x }
}

/// Ops that work along one axis and keep the shape.
fn running(cx: &mut Cx) -> Inferred {
    let (name, is_private) = (base(cx), cx.op().contains("._") && base(cx) != "safe_softmax");
    let own = if name.starts_with("cum") { cx.dtype(0).map(total) } else { cx.dtype(0) };
    let dtype = match is_private {
        true => flag(cx, 2, "half_to_float", false).and_then(|widens| if widens { Some(DType::Float) } else { own }),
        false => dtype_or(cx, 2, own),
    };
    cx.set(0, Type::tensor(dtype, cx.shape(0).map(<[Dim]>::to_vec)));
    if name.ends_with("softmax") && !dtype?.is_float() {
        require_float(cx, 0)?;
    }
    let shape = cx.shape(0)?;
    let (axis, x) = (axis(cx, 1, "dim", 0, shape.len())? as i64, converted(cx, 0, dtype));
    let x = with_an_axis(cx, x);
    let mut result = match name {
        "cumsum" => cx.apply("CumSum", &[&x, &scalar(DType::Int64, axis as f64)], &[]),
        "cumprod" => cx.apply("CumProd", &[&x, &scalar(DType::Int64, axis as f64)], &[]),
        "log_softmax" => cx.apply("LogSoftmax", &[&x], &[("axis", axis.into())]),
        _ => cx.apply("Softmax", &[&x], &[("axis", axis.into())]),
    };
    if name == "safe_softmax" {
        result = formula(cx, A.then("IsNaN").select(0.0, A), &[&result])?;
    }
    give(cx, |cx| Some(if shape.is_empty() { reshaped(cx, &result, Vec::new()) } else { result }))
}

/// `topk(x, k, dim, largest)`, and `sort(x, dim, descending)`, which is all of them.
fn order(cx: &mut Cx) -> Inferred {
    let (dims, is_top) = (cx.shape(0)?, base(cx) == "topk");
    let axis = axis(cx, 1 + usize::from(is_top), "dim", -1, dims.len())?;
    let largest = if is_top { flag(cx, 3, "largest", true)? } else { flag(cx, 2, "descending", false)? };
    let results = match dims.get(axis) {
        Some(whole) => {
            let count = size_vector(cx, vec![if is_top { size(cx, 1, "k", 1) } else { whole.clone() }]);
            let node = op("TopK").with("axis", axis as i64).with("largest", i64::from(largest));
            cx.apply_node(node, None, &[Some(cx.fact(0)), Some(&count)], 2)
        }
        None => vec![cx.fact(0).clone(), scalar(DType::Int64, 0.0)],
    };
    cx.set(0, if base(cx) == "argsort" { results[1].clone() } else { tuple(results) })
}

/// A loss's `reduction` is 0 for none, 1 for the mean and 2 for the sum.
fn distance(cx: &mut Cx, expression: Formula) -> Inferred {
    let dtype = result_type(cx, &[0, 1]).filter(|dtype| dtype.is_float())?;
    let [x, y] = [0, 1].map(|operand| converted(cx, operand, Some(dtype)));
    let each = formula(cx, expression, &[&x, &y])?;
    let all: Vec<_> = (0..each.shape()?.len()).collect();
    give(cx, |cx| match int(cx, 2, "reduction", 1)? {
        0 => Some(each),
        reduction => Some(reduce(cx, if reduction == 1 { "ReduceMean" } else { "ReduceSum" }, &each, &all, false)),
    })
}

fn class_loss(cx: &mut Cx) -> Inferred {
    let reduction = *["none", "mean", "sum"].get(usize::try_from(int(cx, 3, "reduction", 1)?).ok()?)?;
    let dims = cx.shape_of_rank_at_least(0, 1)?;
    if dims.len() == 1 || !cx.dtype(1)?.is_integer() || float(cx, 5, "label_smoothing", 0.0)? != 0.0 {
        let each = dims.get(2..).filter(|_| reduction == "none").map(|rest| [&dims[..1], rest].concat());
        return give(cx, |cx| Some(uncomputed(cx, cx.dtype(0), each.unwrap_or_default())));
    }
    let name = if base(cx) == "cross_entropy_loss" { "SoftmaxCrossEntropyLoss" } else { "NegativeLogLikelihoodLoss" };
    let node = op(name).with("reduction", reduction).with("ignore_index", int(cx, 4, "ignore_index", -100)?);
    let weights = cx.argument(2, "weight").map(|operand| cx.fact(operand));
    give(cx, |cx| cx.apply_node(node, None, &[Some(cx.fact(0)), Some(cx.fact(1)), weights], 1).pop())
}
