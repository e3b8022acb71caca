//! Ops that make a tensor from a description of it.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::arguments::{KEYWORD, dtype_or, float, int, size, sizes};
use super::promotion::{converted, require_held, require_indices, result_type};
use super::{base, overload};
use crate::adapters::toolkit::facts::scalar;
use crate::adapters::toolkit::formula::{A, B, C, formula};
use crate::adapters::toolkit::steps::{count_to, expand, filled, give, uncomputed, unsqueeze};
use crate::{Cx, Inferred, Op};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("zeros", make), Op::adapter("ones", make), Op::adapter("full", make), Op::adapter("empty", make),
    Op::adapter("empty_strided", make), Op::adapter("empty_permuted", make), Op::adapter("rand", make),
    Op::adapter("randn", make), Op::adapter("zeros_like", make), Op::adapter("ones_like", make),
    Op::adapter("full_like", make), Op::adapter("empty_like", make), Op::adapter("rand_like", make),
    Op::adapter("randn_like", make), Op::adapter("randint_like", make), Op::adapter("new_zeros", make),
    Op::adapter("new_ones", make), Op::adapter("new_full", make), Op::adapter("new_empty", make),
    Op::adapter("randint", random_integers), Op::adapter("bernoulli", redraw), Op::adapter("uniform", redraw),
    Op::adapter("normal_", redraw), Op::adapter("scalar_tensor", scalar_tensor), Op::adapter("arange", arange),
    Op::adapter("linspace", linspace), Op::adapter("eye", eye), Op::adapter("one_hot", one_hot),
];

/// `full(size, value)`, `full_like(x, value)`, `new_full(x, size, value)`, and their kin that take no value.
fn make(cx: &mut Cx) -> Inferred {
    let name = base(cx);
    let (is_new, is_like) = (name.starts_with("new_"), name.ends_with("_like"));
    let value = name.contains("full").then_some(1 + usize::from(is_new));
    let default = match value {
        _ if is_new || is_like => cx.dtype(0),
        Some(value) => result_type(cx, &[value]),
        None => Some(DType::Float),
    };
    let dtype = dtype_or(cx, KEYWORD, default);
    cx.set_dtype(0, dtype);
    let shape = if is_like { cx.shape(0)?.to_vec() } else { sizes(cx, is_new.into(), "size")? };
    // A single element is written without that check.
    if let Some(value) = value.filter(|_| Dim::product(&shape) != Dim::ONE) {
        require_held(cx, value, dtype);
    }
    give(cx, |cx| {
        Some(match (value, dtype) {
            (Some(value), _) => {
                let value = converted(cx, value, dtype);
                expand(cx, &value, shape)
            }
            (_, Some(dtype)) if name.contains("zeros") => filled(cx, dtype, 0.0, shape),
            (_, Some(dtype)) if name.contains("ones") => filled(cx, dtype, 1.0, shape),
            // Whatever an empty tensor holds will do for a run, but proves nothing.
            (_, Some(dtype)) if name.contains("empty") && cx.settings().executing => filled(cx, dtype, 0.0, shape),
            _ => uncomputed(cx, dtype, shape),
        })
    })
}

fn random_integers(cx: &mut Cx) -> Inferred {
    let shape = sizes(cx, 1 + usize::from(overload(cx).starts_with("low")), "size")?;
    give(cx, |cx| Some(uncomputed(cx, dtype_or(cx, KEYWORD, Some(DType::Int64)), shape)))
}

fn redraw(cx: &mut Cx) -> Inferred {
    give(cx, |cx| Some(uncomputed(cx, cx.dtype(0), cx.shape(0)?.to_vec())))
}

fn scalar_tensor(cx: &mut Cx) -> Inferred {
    give(cx, |cx| Some(converted(cx, 0, dtype_or(cx, KEYWORD, Some(DType::Float))).into_owned()))
}

/// The bounds are read as they are written, whatever the result's dtype.
fn arange(cx: &mut Cx) -> Inferred {
    let (start, end) = if overload(cx) == "default" { (None, 0) } else { (Some(0), 1) };
    let step = cx.argument(2, "step");
    let own = result_type(cx, &[start, Some(end), step].into_iter().flatten().collect::<Vec<_>>());
    let dtype = dtype_or(cx, KEYWORD, own);
    cx.set(0, Type::tensor(dtype, vec![Dim::UNKNOWN]));
    let wide = if own?.is_float() && !dtype?.is_integer() { DType::Double } else { DType::Int64 };
    if !own?.is_integer() && wide != DType::Double {
        return None;
    }
    let mut bound = |operand: Option<usize>, default| match operand {
        Some(operand) => converted(cx, operand, Some(wide)),
        None => std::borrow::Cow::Owned(scalar(wide, default)),
    };
    let [start, end, step] = [bound(start, 0.0), bound(Some(end), 0.0), bound(step, 1.0)];
    let range = cx.apply("Range", &[&start, &end, &step], &[]);
    give(cx, |cx| Some(cx.cast(&range, dtype?).into_owned()))
}

fn linspace(cx: &mut Cx) -> Inferred {
    let (dtype, steps) = (dtype_or(cx, KEYWORD, Some(DType::Float)), size(cx, 2, "steps", 0));
    cx.set(0, Type::tensor(dtype, vec![steps.clone()]));
    let (start, end, count) = (float(cx, 0, "start", 0.0)?, float(cx, 1, "end", 0.0)?, steps.as_i64()?);
    let positions = count_to(cx, steps);
    let positions = cx.cast(&positions, DType::Double);
    let [start, step] = [start, (end - start) / (count.max(2) - 1) as f64].map(|it| scalar(DType::Double, it));
    let points = formula(cx, A * C + B, &[&positions, &start, &step])?;
    give(cx, |cx| Some(cx.cast(&points, dtype?).into_owned()))
}

/// Whether each of `indices` equals each number below `count`, along a new last axis.
fn matches(cx: &mut Cx, indices: &Fact, count: Dim, dtype: DType) -> Option<Fact> {
    let (rows, columns) = (unsqueeze(cx, indices, -1), count_to(cx, count));
    let equal = formula(cx, A.equals(B), &[&rows, &columns])?;
    Some(cx.cast(&equal, dtype).into_owned())
}

fn eye(cx: &mut Cx) -> Inferred {
    let (rows, dtype) = (size(cx, 0, "n", 0), dtype_or(cx, KEYWORD, Some(DType::Float))?);
    let columns = cx.argument(1, "m").map_or(rows.clone(), |operand| cx.size(operand));
    let rows = count_to(cx, rows);
    give(cx, |cx| matches(cx, &rows, columns, dtype))
}

fn one_hot(cx: &mut Cx) -> Inferred {
    require_indices(cx, 0)?;
    let classes = if int(cx, 1, "num_classes", -1) == Some(-1) { Dim::UNKNOWN } else { size(cx, 1, "num_classes", -1) };
    let indices = converted(cx, 0, Some(DType::Int64));
    give(cx, |cx| matches(cx, &indices, classes, DType::Int64))
}
