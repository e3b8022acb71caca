//! Ops that make a tensor, a shape or a number, and calls whose type is written with them.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::dtype_or;
use crate::adapters::toolkit::facts::{scalar, type_of};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{converted, reshaped, results};
use crate::{Cx, Inferred, Op, Trait};

pub(super) const OPS: &[Op] = &[
    Op::adapter("R.full", full),
    Op::adapter("R.zeros", |cx| constant(cx, 0.0)),
    Op::adapter("R.ones", |cx| constant(cx, 1.0)),
    Op::adapter("R.full_like", full_like),
    Op::adapter("R.zeros_like", |cx| constant_like(cx, 0.0)),
    Op::adapter("R.ones_like", |cx| constant_like(cx, 1.0)),
    Op::adapter("R.arange", arange),
    Op::adapter("R.eye", eye),
    Op::adapter("R.tril", |cx| triangle(cx, false)),
    Op::adapter("R.triu", |cx| triangle(cx, true)),
    Op::adapter("R.shape_of", |cx| cx.give("Shape", &[cx.fact(0)], &[])),
    Op::adapter("R.size", |cx| cx.give("Size", &[cx.fact(0)], &[])),
    Op::adapter("R.shape_to_tensor", same).with(&[Trait::Measures]),
    Op::adapter("R.tensor_to_shape", |cx| cx.give("Cast", &[cx.fact(0)], &[("to", DType::Int64.into())]))
        .with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.prim_value", number),
    Op::adapter("R.Tensor", |cx| cx.set(0, Type::tensor(cx.dtype(0), cx.sizes(1)))),
    Op::adapter("R.match_cast", match_cast),
    Op::adapter("R.to_vdevice", same),
    Op::adapter("R.hint_on_device", same),
    Op::adapter("R.call_tir", foreign_call),
    Op::adapter("R.call_dps_packed", foreign_call),
    Op::adapter("return", same),
];

fn same(cx: &mut Cx) -> Inferred {
    cx.set(0, cx.whole(0))
}

fn number(cx: &mut Cx) -> Inferred {
    let number = reshaped(cx, cx.fact(0), Vec::new());
    cx.set(0, number)
}

fn fill(cx: &mut Cx, value: &Fact, dtype: Option<DType>, shape: &Fact) -> Inferred {
    let unknown = Type::tensor(dtype, Vec::new()).into();
    let value = dtype.filter(|_| value.shape().is_some()).map(|dtype| cx.cast(value, dtype));
    cx.give("Expand", &[value.as_deref().unwrap_or(&unknown), shape], &[])
}

fn full(cx: &mut Cx) -> Inferred {
    let [shape, value, dtype] = cx.parameters(2, ["shape", "fill_value", "dtype"])?;
    cx.shape_of_rank(value, 0)?;
    fill(cx, cx.fact(value), dtype_or(cx, dtype, cx.dtype(value)), cx.fact(shape))
}

fn constant(cx: &mut Cx, value: f64) -> Inferred {
    let [shape, dtype] = cx.parameters(2, ["shape", "dtype"])?;
    fill(cx, &scalar(DType::Float, value), dtype_or(cx, dtype, None), cx.fact(shape))
}

fn fill_like(cx: &mut Cx, x: usize, value: &Fact, dtype: usize) -> Inferred {
    let shape = size_vector(cx, cx.shape(x)?.to_vec());
    fill(cx, value, dtype_or(cx, dtype, cx.dtype(x)), &shape)
}

fn full_like(cx: &mut Cx) -> Inferred {
    let [x, value, dtype] = cx.parameters(2, ["x", "fill_value", "dtype"])?;
    fill_like(cx, x, cx.fact(value), dtype)
}

fn constant_like(cx: &mut Cx, value: f64) -> Inferred {
    let [x, dtype] = cx.parameters(1, ["x", "dtype"])?;
    fill_like(cx, x, &scalar(DType::Float, value), dtype)
}

fn arange(cx: &mut Cx) -> Inferred {
    let [start, end, step, dtype] = cx.parameters(1, ["start", "end", "step", "dtype"])?;
    let is_real = [start, end, step].iter().any(|&bound| cx.dtype(bound).is_some_and(DType::is_float));
    let (exact, default) = if is_real { (DType::Double, DType::Float) } else { (DType::Int64, DType::Int64) };
    let (zero, one) = (scalar(exact, 0.0), scalar(exact, 1.0));
    let (start, end) = cx.optional(end).map_or((&zero, cx.fact(start)), |end| (cx.fact(start), end));
    let [start, end, step] = [start, end, cx.optional(step).unwrap_or(&one)].map(|bound| cx.cast(bound, exact));
    let range = cx.apply("Range", &[&start, &end, &step], &[]);
    cx.set(0, Type::tensor(None, range.shape().map(<[Dim]>::to_vec)));
    let range = cx.cast(&range, dtype_or(cx, dtype, Some(default))?).into_owned();
    cx.set(0, range)
}

fn eye(cx: &mut Cx) -> Inferred {
    let [rows, columns, diagonal, dtype] = cx.parameters(1, ["n", "m", "k", "dtype"])?;
    let shape = vec![cx.size(rows), cx.size(if cx.has(columns) { columns } else { rows })];
    fill(cx, &scalar(DType::Float, 0.0), dtype_or(cx, dtype, Some(DType::Float)), &size_vector(cx, shape));
    let blank = cx.output(0).clone();
    cx.give("EyeLike", &[&blank], &[("k", cx.int_or(diagonal, 0)?.into())])
}

fn triangle(cx: &mut Cx, is_upper: bool) -> Inferred {
    let [x, diagonal] = cx.parameters(1, ["x", "k"])?;
    let inputs = [Some(cx.fact(x)), cx.optional(diagonal)];
    let [triangle] = results(cx, "Trilu", &inputs, &[("upper", i64::from(is_upper).into())]);
    cx.set(0, triangle)
}

/// A check at run time, which also gives names to sizes that depend on the data.
fn match_cast(cx: &mut Cx) -> Inferred {
    let [x, ty] = cx.parameters(2, ["value", "ty"])?;
    let Some(written) = cx.shape(ty) else { return same(cx) };
    cx.require_same_dtype(x, ty);
    cx.set(0, type_of(cx.fact(ty)));
    let own = cx.shape_of_rank(x, written.len())?;
    let size = |(own, written): (&Dim, &Dim)| match written.as_i64() {
        Some(_) => cx.require_equal(written, own, "needs the sizes that it is given"),
        None if written.is_unknown() => own.clone(),
        None => written.clone(),
    };
    let shape: Vec<_> = own.iter().zip(written).map(size).collect();
    let fact = converted(cx, cx.fact(x), cx.dtype(ty));
    cx.set(0, Fact { ty: Type::tensor(fact.dtype(), shape), value: fact.value.clone() })
}

fn foreign_call(cx: &mut Cx) -> Inferred {
    let ty = cx.argument(2, "out_ty").or(cx.keyword("out_sinfo"))?;
    // A list of one type stands for that type.
    cx.set(0, if let Some([only]) = cx.fact(ty).items() { only.clone() } else { cx.fact(ty).clone() })
}
