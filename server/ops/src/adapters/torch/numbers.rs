//! Python's arithmetic on sizes, and the ops that read sizes or assert something of them.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Type};

use super::arguments::{axis, dtype};
use super::promotion::converted;
use crate::adapters::toolkit::facts::tuple;
use crate::adapters::toolkit::formula::{A, B, Formula, formula};
use crate::adapters::toolkit::steps::{give, reshaped};
use crate::{At, Cx, Given, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("sym_size", size), Op::adapter("size", size),
    Op::adapter("sym_numel", |cx| set_size(cx, cx.shape(0).map_or(Dim::UNKNOWN, Dim::product))),
    Op::adapter("sym_stride", |cx| set_size(cx, Dim::UNKNOWN)),
    Op::adapter("sym_storage_offset", |cx| set_size(cx, Dim::UNKNOWN)),
    Op::adapter("item", item), Op::adapter("_local_scalar_dense", item),
    Op::adapter("operator.add", |cx| python(cx, A + B)), Op::adapter("operator.sub", |cx| python(cx, A - B)),
    Op::adapter("operator.mul", |cx| python(cx, A * B)), Op::adapter("operator.mod", |cx| python(cx, A.modulo(B))),
    Op::adapter("operator.pow", |cx| python(cx, A.pow(B))), Op::adapter("operator.neg", |cx| python(cx, A.then("Neg"))),
    Op::adapter("operator.floordiv", floor_divide),
    Op::adapter("operator.truediv", |cx| compute(cx, Some(DType::Double), A / B)),
    Op::adapter("operator.eq", |cx| python(cx, A.equals(B))), Op::adapter("operator.ne", |cx| python(cx, A.equals(B).then("Not"))),
    Op::adapter("operator.lt", |cx| python(cx, A.less(B))), Op::adapter("operator.le", |cx| python(cx, A.at_most(B))),
    Op::adapter("operator.gt", |cx| python(cx, A.greater(B))),
    Op::adapter("operator.ge", |cx| python(cx, A.at_least(B))),
    Op::adapter("operator.and_", |cx| logic(cx, A.and(B))), Op::adapter("operator.or_", |cx| logic(cx, A.or(B))),
    Op::adapter("torch.sym_not", |cx| logic(cx, A.then("Not"))),
    Op::adapter("torch.sym_max", |cx| python(cx, A.max(B))), Op::adapter("torch.sym_min", |cx| python(cx, A.min(B))),
    Op::adapter("torch.sym_sum", |cx| set_size(cx, cx.sizes(0).map_or(Dim::UNKNOWN, |sizes| Dim::sum(&sizes)))),
    Op::adapter("torch.sym_float", |cx| compute(cx, Some(DType::Double), A)),
    Op::adapter("torch._sym_sqrt", |cx| compute(cx, Some(DType::Double), A.then("Sqrt"))),
    Op::adapter("torch.sym_int", |cx| whole(cx, A)), Op::adapter("math_trunc", |cx| whole(cx, A)),
    Op::adapter("math_floor", |cx| whole(cx, A.then("Floor"))), Op::adapter("math_ceil", |cx| whole(cx, A.then("Ceil"))),
    Op::adapter("math.trunc", |cx| whole(cx, A)), Op::adapter("math.floor", |cx| whole(cx, A.then("Floor"))),
    Op::adapter("math.ceil", |cx| whole(cx, A.then("Ceil"))),
    Op::adapter("_assert_tensor_metadata", assert_type), Op::adapter("_assert_scalar", assert_true),
    Op::adapter("_assert_async", nothing), Op::adapter("sym_constrain_range_for_size", nothing),
    Op::adapter("sym_constrain_range", nothing),
];

fn set_size(cx: &mut Cx, size: Dim) -> Inferred {
    cx.set(0, Type::tensor(DType::Int64, Vec::new()));
    if size.is_unknown() { None } else { cx.set_sizes(0, vec![size]) }
}

fn size(cx: &mut Cx) -> Inferred {
    set_size(cx, Dim::UNKNOWN);
    let dims = cx.shape_of_rank_at_least(0, 1)?;
    let axis = axis(cx, 1, "dim", 0, dims.len())?;
    set_size(cx, dims[axis].as_size())
}

fn item(cx: &mut Cx) -> Inferred {
    cx.set_rank(0, 0);
    let python = |dtype: DType| match dtype {
        _ if dtype.is_float() => DType::Double,
        _ if dtype.is_integer() => DType::Int64,
        _ => dtype,
    };
    let x = converted(cx, 0, cx.dtype(0).map(python));
    give(cx, |cx| Some(reshaped(cx, &x, Vec::new())))
}

fn compute(cx: &mut Cx, dtype: Option<DType>, expression: Formula) -> Inferred {
    let operands: Vec<_> = (0..cx.input_count()).map(|operand| converted(cx, operand, dtype)).collect();
    give(cx, |cx| formula(cx, expression, &operands.iter().map(|fact| &**fact).collect::<Vec<_>>()))
}

/// Ints stay ints, and one float makes the result a float.
fn python_type(cx: &Cx) -> Option<DType> {
    let widen = |so_far, operand| Some(if cx.dtype(operand)?.is_float() { DType::Double } else { so_far });
    (0..cx.input_count()).try_fold(DType::Int64, widen)
}

fn python(cx: &mut Cx, expression: Formula) -> Inferred {
    compute(cx, python_type(cx), expression)
}

fn logic(cx: &mut Cx, expression: Formula) -> Inferred {
    (0..cx.input_count())
        .all(|operand| cx.dtype(operand) == Some(DType::Bool))
        .then(|| compute(cx, Some(DType::Bool), expression))?
}

fn floor_divide(cx: &mut Cx) -> Inferred {
    match python_type(cx)? {
        DType::Int64 if cx.size(1) != Dim::ZERO && cx.rank(0) == Some(0) => {
            set_size(cx, cx.size(0).floor_div(&cx.size(1)))
        }
        DType::Int64 => python(cx, (A - A.modulo(B)) / B),
        _ => python(cx, (A / B).then("Floor")),
    }
}

/// An int made from a float.
fn whole(cx: &mut Cx, expression: Formula) -> Inferred {
    python(cx, if python_type(cx) == Some(DType::Int64) { A } else { expression });
    let rounded = cx.output(0).clone();
    give(cx, |cx| Some(cx.cast(&rounded, DType::Int64).into_owned()))
}

/// An op that gives `None`.
fn nothing(cx: &mut Cx) -> Inferred {
    cx.set(0, tuple(Vec::new()))
}

fn assert_true(cx: &mut Cx) -> Inferred {
    if cx.int_of(0) == Some(0) {
        cx.fail::<()>(code::INVALID_OPERAND, At::Input(0), format!("fails: {} is false", cx.name(0)));
    }
    nothing(cx)
}

fn assert_type(cx: &mut Cx) -> Inferred {
    nothing(cx);
    if let (Given::Known(wanted), Some(actual)) = (dtype(cx, 3), cx.dtype(0))
        && wanted != actual
    {
        return cx.fail(
            code::DTYPE_MISMATCH,
            At::Input(0),
            format!("asserts {}, but {}", cx.dtype_name(wanted), cx.show(0)),
        );
    }
    Some(())
}
