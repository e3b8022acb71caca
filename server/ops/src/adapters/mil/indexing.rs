//! Slices, gathers, scatters and sorting.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::elementwise::same_type;
use super::{alike, data, dtype_or, values};
use crate::adapters::toolkit::facts::{ints, type_of};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{results, squeezed, swapped};
use crate::{At, Cx, Inferred, Op};

pub(super) const OPS: &[Op] = &[
    Op::adapter("slice_by_index", slice_by_index),
    Op::adapter("slice_by_size", slice_by_size),
    Op::adapter("slice_update", same_type),
    Op::adapter("crop", crop),
    Op::adapter("gather", |cx| cx.typed_then_computed(gather, values::gathered)),
    Op::adapter("gather_along_axis", gather_along_axis),
    Op::adapter("gather_nd", gather_nd),
    Op::adapter("scatter", |cx| cx.typed_then_computed(scatter, values::scattered)),
    Op::adapter("scatter_along_axis", |cx| cx.typed_then_computed(scatter, values::scattered)),
    Op::adapter("scatter_nd", |cx| cx.typed_then_computed(scatter, values::scattered)),
    Op::adapter("one_hot", |cx| cx.typed_then_computed(one_hot, values::one_hot)),
    Op::adapter("non_zero", non_zero),
    Op::adapter("topk", top),
    Op::adapter("argsort", |cx| cx.set(0, Type::tensor(DType::Int32, cx.shape(0).map(<[Dim]>::to_vec)))),
];

/// An end that is past the last element, yet is not the one that ONNX Runtime reads in its own way.
const FAR: i64 = i64::MAX - 1;

fn sliced(cx: &mut Cx, x: &Fact, begins: Vec<Dim>, ends: Vec<Dim>, steps: &[i64]) -> Fact {
    let axes = ints(&(-(begins.len() as i64)..0).collect::<Vec<_>>());
    cx.apply("Slice", &[x, &size_vector(cx, begins), &size_vector(cx, ends), &axes, &ints(steps)], &[])
}

/// A vector with an entry for each axis.
fn per_axis(cx: &mut Cx, operand: usize, rank: usize) -> Option<Vec<Dim>> {
    cx.require_shape(operand, &[rank.into()], "needs an entry for each axis");
    let sizes = cx.sizes(operand).unwrap_or_else(|| vec![Dim::UNKNOWN; rank]);
    (sizes.len() == rank).then_some(sizes)
}

fn slice_by_index(cx: &mut Cx) -> Inferred {
    let [x, begin, end, stride, begin_mask, end_mask, squeeze_mask] =
        cx.parameters(3, ["x", "begin", "end", "stride", "begin_mask", "end_mask", "squeeze_mask"])?;
    let (fact, dims) = (data(cx, x), cx.shape(x)?);
    let rank = dims.len();
    let (mut begins, mut ends) = (per_axis(cx, begin, rank)?, per_axis(cx, end, rank)?);
    let list = |operand, default| cx.ints_or(operand, &vec![default; rank]).filter(|list| list.len() == rank);
    let (mut steps, from_first, to_last, drops) =
        (list(stride, 1)?, list(begin_mask, 0)?, list(end_mask, 0)?, list(squeeze_mask, 0)?);
    let mut single = Vec::new();
    for axis in 0..rank {
        let (first, past) = if steps[axis] < 0 { (-1, -FAR) } else { (0, FAR) };
        if from_first[axis] != 0 {
            begins[axis] = first.into();
        }
        if drops[axis] != 0 {
            steps[axis] = 1;
            ends[axis] = if begins[axis].as_i64() == Some(-1) { FAR.into() } else { &begins[axis] + 1 };
        } else if to_last[axis] != 0 {
            ends[axis] = past.into();
        } else if let Some((end @ ..0, size)) = ends[axis].as_i64().zip(dims[axis].as_i64()) {
            // Counted from the end, it stops at 0, which a backward slice then leaves out.
            ends[axis] = Dim::from(end.saturating_add(size).max(0)).with_origin(ends[axis].origin());
        } else if steps[axis] < 0 && ends[axis].as_i64().is_some_and(|end| end < 0) {
            // The same rule on an axis of open size.
            ends[axis] = Dim::max(&(&dims[axis] + &ends[axis]), &Dim::from(0)).with_origin(ends[axis].origin());
        }
        let is_one = match begins[axis].as_i64().zip(ends[axis].as_i64()).filter(|_| steps[axis] > 0) {
            Some((begin, end)) => (begin >= 0 && end.checked_sub(1) == Some(begin)) || (begin, end) == (-1, FAR),
            None => false,
        };
        single.push(drops[axis] != 0 || (is_one && dims[axis].as_i64().is_none()));
    }
    let mut result = sliced(cx, &fact, begins, ends, &steps);
    // coremltools takes an axis of open size to hold the one element that is asked for.
    let shape = result.ty.innermost_mut()?.shape.as_mut()?;
    for (size, _) in shape.iter_mut().zip(single).filter(|(size, single)| *single && size.as_i64().is_none()) {
        *size = Dim::ONE;
    }
    let dropped: Vec<_> = (0..rank as i64).filter(|&axis| drops[axis as usize] != 0).collect();
    let result = squeezed(cx, &result, &dropped);
    cx.set(0, result)
}

/// A size of -1 is the rest of the axis. The others are taken at their word.
fn slice_by_size(cx: &mut Cx) -> Inferred {
    let [x, begin, size] = cx.parameters(3, ["x", "begin", "size"])?;
    let (fact, dims) = (data(cx, x), cx.shape(x)?);
    let (begins, mut sizes) = (per_axis(cx, begin, dims.len())?, per_axis(cx, size, dims.len())?);
    for ((size, begin), whole) in sizes.iter_mut().zip(&begins).zip(dims).filter(|it| it.0.0.as_i64() == Some(-1)) {
        *size = if begin.is_non_negative() { whole - begin } else { Dim::UNKNOWN };
    }
    let ends = begins.iter().zip(&sizes).map(|(begin, size)| begin + size).collect();
    let result = sliced(cx, &fact, begins, ends, &vec![1; dims.len()]);
    cx.set(0, if result.shape() == Some(&sizes) { result } else { Type::tensor(fact.dtype(), sizes).into() })
}

fn crop(cx: &mut Cx) -> Inferred {
    let [x, rows, columns] = cx.parameters(3, ["x", "crop_height", "crop_width"])?;
    let (&[top, bottom], &[left, right]) = (&cx.ints_of(rows)?[..], &cx.ints_of(columns)?[..]) else { return None };
    let pads = ints(&[top, left, bottom, right].map(i64::saturating_neg));
    let [cropped] = results(cx, "Pad", &[Some(cx.fact(x)), Some(&pads), None, Some(&ints(&[-2, -1]))], &[]);
    cx.set(0, cropped)
}

fn gather(cx: &mut Cx) -> Inferred {
    let [x, indices, axis, batch] = cx.parameters(2, ["x", "indices", "axis", "batch_dims"])?;
    let (fact, axis) = (data(cx, x), [("axis", cx.int_or(axis, 0)?.into())]);
    match (cx.int_or(batch, 0)?, cx.shape(indices), cx.printed().and_then(Type::shape)) {
        // The rank of a table or of indices that the text leaves out follows from the result's.
        (0, Some(picked), Some(result)) if fact.shape().is_none() && result.len() >= picked.len() => {
            let table = Type::tensor(fact.dtype(), vec![Dim::UNKNOWN; result.len() + 1 - picked.len()]).into();
            cx.give("Gather", &[&table, cx.fact(indices)], &axis)
        }
        (0, ..) => cx.give("Gather", &[&fact, cx.fact(indices)], &axis),
        (batch, picked, _) => {
            let rest = picked?.get(usize::try_from(batch).ok()?..)?;
            cx.give("Gather", &[&fact, &Type::tensor(DType::Int64, rest.to_vec()).into()], &axis)
        }
    }
}

fn gather_along_axis(cx: &mut Cx) -> Inferred {
    let [x, indices, axis] = cx.parameters(2, ["x", "indices", "axis"])?;
    let x = data(cx, x);
    cx.give("GatherElements", &[&x, cx.fact(indices)], &[("axis", cx.int_or(axis, 0)?.into())])
}

fn gather_nd(cx: &mut Cx) -> Inferred {
    let [x, indices, batch] = cx.parameters(2, ["x", "indices", "batch_dims"])?;
    let x = data(cx, x);
    cx.give("GatherND", &[&x, cx.fact(indices)], &[("batch_dims", cx.int_or(batch, 0)?.into())])
}

fn scatter(cx: &mut Cx) -> Inferred {
    let [x, _, updates] = cx.parameters(3, ["data", "indices", "updates"])?;
    let [x, _] = alike(cx, [x, updates]);
    cx.set(0, type_of(&x))
}

fn one_hot(cx: &mut Cx) -> Inferred {
    let [indices, depth, axis, on] = cx.parameters(2, ["indices", "one_hot_vector_size", "axis", "on_value"])?;
    let values = Type::tensor(data(cx, on).dtype(), vec![Dim::from(2i64)]).into();
    cx.give("OneHot", &[cx.fact(indices), cx.fact(depth), &values], &[("axis", cx.int_or(axis, -1)?.into())])
}

fn non_zero(cx: &mut Cx) -> Inferred {
    let columns = cx.apply("NonZero", &[cx.fact(0)], &[]);
    let rows = swapped(cx, &columns);
    let rows = cx.cast(&rows, DType::Int32).into_owned();
    cx.set(0, rows)
}

fn top(cx: &mut Cx) -> Inferred {
    let [x, count, axis, ascending, dtype] =
        cx.parameters(1, ["x", "k", "axis", "ascending", "output_indices_dtype"])?;
    let (written, rank) = (cx.int_or(axis, -1)?, cx.rank(x)?);
    cx.axis(written, rank, At::Input(axis))?;
    let count = size_vector(cx, vec![if cx.has(count) { cx.size(count) } else { Dim::ONE }]);
    let attributes = [("axis", written.into()), ("largest", i64::from(!cx.flag_or(ascending, false)?).into())];
    let x = data(cx, x);
    let [values, indices] = results(cx, "TopK", &[Some(&x), Some(&count)], &attributes);
    cx.set(0, values);
    let indices = cx.cast(&indices, dtype_or(cx, dtype, "int32")?).into_owned();
    cx.set(1, indices)
}
