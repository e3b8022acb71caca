//! Reductions, running totals and sorting.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::dtype_or;
use crate::adapters::toolkit::facts::{scalar, tuple};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{chained, converted, flattened, reduced, reshaped, results};
use crate::{At, Cx, Inferred, Op, Target};

pub(super) const OPS: &[Op] = &[
    Op::adapter("R.sum", |cx| reduce(cx, "ReduceSum")),
    Op::adapter("R.prod", |cx| reduce(cx, "ReduceProd")),
    Op::adapter("R.mean", |cx| reduce(cx, "ReduceMean")),
    Op::adapter("R.max", |cx| reduce(cx, "ReduceMax")),
    Op::adapter("R.min", |cx| reduce(cx, "ReduceMin")),
    Op::adapter("R.variance", |cx| spread(cx, &[])),
    Op::adapter("R.std", |cx| spread(cx, &["Sqrt"])),
    Op::adapter("R.argmax", |cx| position(cx, "ArgMax")),
    Op::adapter("R.argmin", |cx| position(cx, "ArgMin")),
    Op::adapter("R.cumsum", |cx| running(cx, "CumSum")),
    Op::adapter("R.cumprod", |cx| running(cx, "CumProd")),
    Op::adapter("R.topk", top),
    Op::adapter("R.sort", sort),
    Op::adapter("R.argsort", sort),
];

fn reduce(cx: &mut Cx, op: &str) -> Inferred {
    cx.follow(Target::Tvm);
    let [x, axes, keeps] = cx.parameters(1, ["x", "axis", "keepdims"])?;
    let result = reduced(cx, op, cx.fact(x), axes, cx.flag_or(keeps, false)?)?;
    cx.set(0, result)
}

/// The variance of the population, and then `ops`.
fn spread(cx: &mut Cx, ops: &[&str]) -> Inferred {
    let [x, axes, keeps] = cx.parameters(1, ["x", "axis", "keepdims"])?;
    let mean = reduced(cx, "ReduceMean", cx.fact(x), axes, true)?;
    let deviation = cx.apply("Sub", &[cx.fact(x), &mean], &[]);
    let squares = cx.apply("Mul", &[&deviation, &deviation], &[]);
    let variance = reduced(cx, "ReduceMean", &squares, axes, cx.flag_or(keeps, false)?)?;
    let result = chained(cx, &variance, ops);
    cx.set(0, result)
}

fn position(cx: &mut Cx, op: &str) -> Inferred {
    let [x, axis, keeps] = cx.parameters(1, ["x", "axis", "keepdims"])?;
    let keeps = cx.flag_or(keeps, false)?;
    if cx.has(axis) {
        return cx.give(op, &[cx.fact(x)], &[("axis", cx.int_of(axis)?.into()), ("keepdims", i64::from(keeps).into())]);
    }
    let all = flattened(cx, cx.fact(x));
    let found = cx.apply(op, &[&all], &[]);
    let found = reshaped(cx, &found, vec![Dim::ONE; if keeps { cx.rank(x)? } else { 0 }]);
    cx.set(0, found)
}

fn running(cx: &mut Cx, op: &str) -> Inferred {
    let [x, axis, dtype, exclusive] = cx.parameters(1, ["data", "axis", "dtype", "exclusive"])?;
    let x = converted(cx, cx.fact(x), dtype_or(cx, dtype, None));
    let flat = (!cx.has(axis)).then(|| flattened(cx, &x));
    let along = scalar(DType::Int64, cx.int_or(axis, 0)? as f64);
    cx.give(op, &[flat.as_ref().unwrap_or(&x), &along], &[("exclusive", cx.int_or(exclusive, 0)?.into())])
}

/// The first `count` elements in order along `axis`, or all, and their indices in `dtype`.
fn ordered(cx: &mut Cx, [x, axis, dtype]: [usize; 3], count: i64, is_descending: bool) -> Option<[Fact; 2]> {
    let (dims, written) = (cx.shape(x)?, cx.int_or(axis, -1)?);
    let size = &dims[cx.axis(written, dims.len(), At::Input(axis))?];
    let count = match size.as_i64() {
        Some(size) if count > 0 => count.min(size).into(),
        _ if count > 0 => Dim::min(size, &count.into()),
        _ => size.clone(),
    };
    let attributes = [("axis", written.into()), ("largest", i64::from(is_descending).into())];
    let [values, indices] = results(cx, "TopK", &[Some(cx.fact(x)), Some(&size_vector(cx, vec![count]))], &attributes);
    let indices = match dtype_or(cx, dtype, Some(DType::Int32)) {
        Some(dtype) => cx.cast(&indices, dtype).into_owned(),
        None => Type::tensor(None, indices.shape().map(<[Dim]>::to_vec)).into(),
    };
    Some([values, indices])
}

fn top(cx: &mut Cx) -> Inferred {
    let [x, count, axis, wanted, largest, dtype] =
        cx.parameters(1, ["data", "k", "axis", "ret_type", "largest", "dtype"])?;
    let both = ordered(cx, [x, axis, dtype], cx.int_or(count, 1)?, cx.flag_or(largest, true)?)?;
    let wanted = cx.word_among(wanted, &[("both", None), ("values", Some(0)), ("indices", Some(1))])?;
    cx.set(0, wanted.map_or_else(|| tuple(both.to_vec()), |one: usize| both[one].clone()))
}

fn sort(cx: &mut Cx) -> Inferred {
    let gives_values = cx.op() == "R.sort";
    let [x, axis, descending, dtype] =
        cx.parameters(1, [if gives_values { "x" } else { "data" }, "axis", "descending", "dtype"])?;
    let [values, indices] = ordered(cx, [x, axis, dtype], 0, cx.flag_or(descending, false)?)?;
    cx.set(0, if gives_values { values } else { indices })
}
