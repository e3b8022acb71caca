//! Slices, gathers and scatters.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use crate::adapters::toolkit::facts::{ints, number, type_of};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::rearranging::written_into;
use crate::adapters::toolkit::steps::{results, slice};
use crate::{At, Cx, Inferred, Op, Trait};

pub(super) const OPS: &[Op] = &[
    Op::adapter("R.strided_slice", strided_slice),
    Op::adapter("R.dynamic_strided_slice", dynamic_slice),
    Op::adapter("R.take", take),
    Op::adapter("R.gather_elements", gather_elements),
    Op::adapter("R.gather_nd", gather_nd),
    Op::adapter("R.index_tensor", index_tensor),
    Op::adapter("R.scatter_elements", scatter_elements),
    Op::adapter("R.scatter_nd", scatter_nd),
    Op::adapter("R.slice_scatter", |cx| cx.typed_then_computed(|cx| cx.set(0, type_of(cx.fact(0))), slice_scattered)),
    Op::adapter("R.index_put", |cx| cx.set(0, type_of(cx.fact(0)))),
    Op::adapter("R.one_hot", one_hot).with(&[Trait::NeedsWholeNumbers]),
    Op::adapter("R.nonzero", |cx| cx.give("NonZero", &[cx.fact(0)], &[])),
];

const REDUCTIONS: &[(&str, &str)] =
    &[("update", "none"), ("add", "add"), ("mul", "mul"), ("max", "max"), ("min", "min")];

fn strided_slice(cx: &mut Cx) -> Inferred {
    let [x, axes, begin, end, strides, is_inbound] =
        cx.parameters(4, ["x", "axes", "begin", "end", "strides", "assume_inbound"])?;
    // A huge end is past the back whichever way the slice goes, which ONNX Runtime's Slice reads otherwise.
    let ends: Vec<_> = cx.sizes(end)?;
    let is_huge = |end: &Dim| end.as_i64().is_some_and(|end| end == i64::MAX || end == i32::MAX.into());
    let lowered = size_vector(cx, ends.iter().map(|end| if is_huge(end) { end - 1 } else { end.clone() }).collect());
    let inputs = [cx.optional(x), cx.optional(begin), Some(&lowered), cx.optional(axes), cx.optional(strides)];
    let [sliced] = results(cx, "Slice", &inputs, &[]);
    cx.set(0, sliced);
    if cx.flag_or(is_inbound, false)? && !cx.has_failed() {
        let (mut shape, steps) = (cx.output(0).shape()?.to_vec(), cx.each_or(strides, ends.len(), 1)?);
        let axes = cx.axes(&cx.ints_of(axes)?, shape.len(), At::Input(axes))?;
        for (((axis, begin), end), step) in axes.into_iter().zip(cx.sizes(begin)?).zip(&ends).zip(steps) {
            if step > 0 && begin.is_non_negative() && end.is_non_negative() {
                shape[axis] = (end - begin).ceil_div(&step.into());
            }
        }
        if cx.output(0).shape() != Some(&shape) {
            cx.set_shape(0, shape);
        }
    }
    Some(())
}

fn dynamic_slice(cx: &mut Cx) -> Inferred {
    let [x, begin, end, strides] = cx.parameters(4, ["x", "begin", "end", "strides"])?.map(|at| cx.optional(at));
    let [sliced] = results(cx, "Slice", &[x, begin, end, None, strides], &[]);
    cx.set(0, sliced)
}

fn take(cx: &mut Cx) -> Inferred {
    let [x, indices, axis, mode] = cx.parameters(2, ["x", "indices", "axis", "mode"])?;
    cx.require_dtype(indices, "integer indices", DType::is_integer);
    if !cx.has(axis) {
        cx.shape_of_rank(x, 1)?;
    }
    let (dims, written) = (cx.shape(x)?, cx.int_or(axis, 0)?);
    let size = dims[cx.axis(written, dims.len(), At::Input(axis))?].as_i64();
    let is_negative = cx.ints_of(indices).is_some_and(|indices| indices.iter().any(|&index| index < 0));
    let indices = cx.fact(indices);
    let bound = |value: i64| number(indices, value as f64);
    let bounded = match (cx.text_or(mode, "fast"), size) {
        (Some("clip"), Some(size @ 1..)) => Some(cx.apply("Clip", &[indices, &bound(0), &bound(size - 1)], &[])),
        (Some("wrap"), Some(size @ 1..)) => Some(cx.apply("Mod", &[indices, &bound(size)], &[])),
        // Nothing is checked, so a negative index reads what lies before the tensor.
        (Some("fast"), _) if !is_negative => None,
        _ => Some(type_of(indices)),
    };
    cx.give("Gather", &[cx.fact(x), bounded.as_ref().unwrap_or(indices)], &[("axis", written.into())])
}

fn gather_elements(cx: &mut Cx) -> Inferred {
    let [x, indices, axis] = cx.parameters(2, ["data", "indices", "axis"])?;
    cx.give("GatherElements", &[cx.fact(x), cx.fact(indices)], &[("axis", cx.int_or(axis, 0)?.into())])
}

fn gather_nd(cx: &mut Cx) -> Inferred {
    let [x, indices, batch] = cx.parameters(2, ["data", "indices", "batch_dims"])?;
    cx.give("GatherND", &[cx.fact(x), cx.fact(indices)], &[("batch_dims", cx.int_or(batch, 0)?.into())])
}

/// Indexes the leading axes, each with a tensor. The tensors broadcast together.
fn index_tensor(cx: &mut Cx) -> Inferred {
    let [x, indices] = cx.parameters(2, ["data", "indices"])?;
    cx.set(0, Type::tensor(cx.dtype(x), None));
    let (indices, mut shape) = (cx.fact(indices).items()?, Vec::new());
    for index in indices {
        shape = cx.broadcast(&shape, index.shape()?);
    }
    let shape = size_vector(cx, [shape, vec![Dim::ONE]].concat());
    let mut column = |index| {
        let index = cx.cast(index, DType::Int64);
        let index = cx.apply("Unsqueeze", &[&index, &ints(&[-1])], &[]);
        cx.apply("Expand", &[&index, &shape], &[])
    };
    let columns: Vec<_> = indices.iter().map(&mut column).collect();
    let points = cx.apply("Concat", &columns.iter().collect::<Vec<_>>(), &[("axis", (-1).into())]);
    cx.give("GatherND", &[cx.fact(x), &points], &[])
}

fn scatter(cx: &mut Cx, op: &str, operands: [usize; 3], reduction: usize, axis: Option<i64>) -> Inferred {
    let inputs = operands.map(|operand| cx.fact(operand));
    cx.set(0, type_of(inputs[0]));
    let word = cx.text_or(reduction, "update")?;
    let mut attributes = vec![("reduction", REDUCTIONS.iter().find(|row| row.0 == word)?.1.into())];
    attributes.extend(axis.map(|axis| ("axis", axis.into())));
    cx.give(op, &inputs, &attributes)
}

fn scatter_elements(cx: &mut Cx) -> Inferred {
    let [x, indices, updates, axis, reduction] =
        cx.parameters(3, ["data", "indices", "updates", "axis", "reduction"])?;
    scatter(cx, "ScatterElements", [x, indices, updates], reduction, Some(cx.int_or(axis, 0)?))
}

fn scatter_nd(cx: &mut Cx) -> Inferred {
    let [x, indices, updates, reduction] = cx.parameters(3, ["data", "indices", "updates", "reduction"])?;
    scatter(cx, "ScatterND", [x, indices, updates], reduction, None)
}

fn one_hot(cx: &mut Cx) -> Inferred {
    let [indices, _, _, depth, axis] = cx.parameters(4, ["indices", "on_value", "off_value", "depth", "axis"])?;
    // The width of a plain number is not kept in the text.
    let values = Type::tensor(None, vec![Dim::from(2i64)]).into();
    cx.give("OneHot", &[cx.fact(indices), cx.fact(depth), &values], &[("axis", cx.int_or(axis, -1)?.into())])
}

fn slice_scattered(cx: &mut Cx) -> Option<Vec<Fact>> {
    let [x, updates, start, end, step, axis] =
        cx.parameters(5, ["input_tensor", "src", "start", "end", "step", "axis"])?;
    let axis = cx.axis(cx.int_or(axis, 0)?, cx.rank(x)?, At::Op)?;
    let bounds = [cx.int_of(start)?, cx.int_of(end)?, cx.int_of(step)?].map(Dim::from);
    Some(vec![written_into(cx, cx.fact(x), cx.fact(updates), |cx, numbered| slice(cx, numbered, axis, bounds))?])
}
