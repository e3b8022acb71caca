//! Ops that read or write elements by index.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Shape, Type};

use super::{axis_in, begin, index_dtype, opset, values};
use crate::adapters::toolkit::facts::{ints, type_of};
use crate::adapters::toolkit::layouts::{size_vector, viewed};
use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::adapter("Slice", slice),
    Op::adapter("StridedSlice", strided_slice),
    Op::adapter("Gather", |cx| cx.typed_then_computed(gather, values::gathered)),
    Op::adapter("GatherElements", gather_elements),
    Op::adapter("GatherND", gather_nd),
    Op::adapter("ScatterUpdate", |cx| cx.typed_then_computed(scatter, values::scattered)),
    Op::adapter("ScatterElementsUpdate", |cx| cx.typed_then_computed(scatter, values::scattered)),
    Op::adapter("ScatterNDUpdate", scatter_nd),
    Op::adapter("SliceScatter", |cx| {
        cx.typed_then_computed(|cx| begin(cx, 5..=6, 1).and_then(|()| cx.give_same_type()), values::slice_scattered)
    }),
    Op::adapter("TopK", top_k),
];

fn slice(cx: &mut Cx) -> Inferred {
    begin(cx, 4..=5, 1)?;
    let axes = if cx.has(4) { None } else { cx.fact(1).count().filter(|&count| Some(count) <= cx.rank(0)) };
    let leading = axes.map_or(Type::Unknown.into(), |count| ints(&(0..count as i64).collect::<Vec<_>>()));
    let axes = if cx.has(4) { cx.fact(4) } else { &leading };
    cx.give("Slice", &[cx.fact(0), cx.fact(1), cx.fact(2), axes, cx.fact(3)], &[])
}

/// NumPy's indexing: each entry is a range, an index, a new axis or an ellipsis, as the masks say.
fn strided_slice(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=4, 1)?;
    let masks = ["begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask", "ellipsis_mask"];
    let [from_first, to_last, added, shrunk, ellipsis] = masks.map(|name| cx.setting_or(name, Vec::new()));
    let (from_first, to_last, added, shrunk, ellipsis) = (from_first?, to_last?, added?, shrunk?, ellipsis?);
    let has = |mask: &[i64], entry: usize| mask.get(entry).is_some_and(|&bit| bit != 0);
    let (rank, begins, ends) = (cx.rank(0)?, cx.sizes(1)?, cx.sizes(2)?);
    let steps = if cx.has(3) { cx.sizes(3)? } else { vec![Dim::ONE; begins.len()] };
    let indexing = (0..begins.len()).filter(|&entry| !has(&added, entry) && !has(&ellipsis, entry)).count();
    let Some(mut unindexed) = rank.checked_sub(indexing) else {
        return cx.fail(code::RANK_MISMATCH, At::Input(1), format!("indexes {indexing} axes, but {}", cx.show(0)));
    };
    // For each axis of the result, the axis of the operand; none for a new one.
    let (mut layout, mut axis, mut bounds) = (Vec::new(), 0, [const { Vec::new() }; 4]);
    for (entry, start) in begins.into_iter().enumerate() {
        if has(&ellipsis, entry) {
            layout.extend((axis..axis + unindexed).map(Some));
            axis += std::mem::take(&mut unindexed);
            continue;
        } else if has(&added, entry) {
            layout.push(None);
            continue;
        }
        let (end, step) = (ends.get(entry)?.clone(), steps.get(entry)?.clone());
        let [first, last] = match step.as_i64() {
            Some(1..) => [0, i64::MAX].map(Dim::from),
            Some(_) => [-1, -i64::MAX].map(Dim::from),
            None => [Dim::UNKNOWN; 2],
        };
        let start = if has(&from_first, entry) { first } else { start };
        let walk = if has(&shrunk, entry) {
            let end =
                start.as_i64().map_or(Dim::UNKNOWN, |index| if index == -1 { i64::MAX.into() } else { &start + 1 });
            [start, end, axis.into(), Dim::ONE]
        } else {
            layout.push(Some(axis));
            [start, if has(&to_last, entry) { last } else { end }, axis.into(), step]
        };
        bounds.iter_mut().zip(walk).for_each(|(list, bound)| list.push(bound));
        axis += 1;
    }
    layout.extend((axis..rank).map(Some));
    let [starts, ends, axes, steps] = bounds.map(|list| size_vector(cx, list));
    let sliced = cx.apply("Slice", &[cx.fact(0), &starts, &ends, &axes, &steps], &[]);
    let dims = sliced.shape()?;
    cx.set(
        0,
        viewed(cx, &sliced, layout.into_iter().map(|axis| axis.map_or(Dim::ONE, |it| dims[it].clone())).collect()),
    )
}

fn gather(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 1)?;
    let (dims, indices, batch) = (cx.shape(0)?, cx.shape(1)?, cx.setting_or("batch_dims", 0)?);
    let batch = usize::try_from(if batch < 0 { batch + indices.len() as i64 } else { batch }).ok()?;
    cx.set_rank(0, (dims.len() + indices.len()).checked_sub(batch.checked_add(1)?)?);
    // A vector has only one axis to take from, whatever the weights file holds.
    let axis = if dims.len() == 1 && cx.int_of(2).is_none() { 0 } else { axis_in(cx, 2)? };
    if batch > axis.min(indices.len()) {
        let what = format!("cannot have {batch} batch axes, as it takes along axis {axis} and {}", cx.show(1));
        return cx.bad_attribute("batch_dims", what);
    } else if batch > 0 {
        let why = "needs equal batch sizes";
        let shared: Shape = dims.iter().zip(&indices[..batch]).map(|(a, b)| cx.require_equal(a, b, why)).collect();
        return cx.give_type(cx.dtype(0), [&shared, &dims[batch..axis], &indices[batch..], &dims[axis + 1..]].concat());
    }
    let take = |cx: &mut Cx| cx.give("Gather", &[cx.fact(0), cx.fact(1)], &[("axis", (axis as i64).into())]);
    if opset(cx) < 8 { take(cx) } else { cx.tolerating(code::INDEX_OUT_OF_RANGE, "OpenVINO gives zeros for it", take) }
}

fn gather_elements(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let axis: i64 = cx.setting("axis")?;
    cx.give("GatherElements", &[cx.fact(0), cx.fact(1)], &[("axis", axis.into())])
}

fn gather_nd(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let batch = cx.setting_or("batch_dims", 0)?;
    let gathered = cx.apply("GatherND", &[cx.fact(0), cx.fact(1)], &[("batch_dims", batch.into())]);
    if opset(cx) >= 8 || batch < 2 {
        return cx.set(0, gathered);
    }
    // Before opset 8 the batch axes become one.
    let (batch, rest) = gathered.shape()?.split_at_checked(batch as usize)?;
    cx.set(0, viewed(cx, &gathered, [&[Dim::product(batch)], rest].concat()))
}

/// On a vector, such as a shape, ScatterUpdate and ScatterElementsUpdate are the same.
fn scatter(cx: &mut Cx) -> Inferred {
    begin(cx, 4..=4, 1)?;
    cx.set(0, cx.fact(0).ty.clone());
    cx.require_same_dtype(0, 2);
    let (axis, dims) = (axis_in(cx, 3)?, cx.shape(0)?);
    if cx.op() == "ScatterUpdate" {
        let shape = [&dims[..axis], cx.shape(1)?, &dims[axis + 1..]].concat();
        cx.require_shape(2, &shape, "needs a slice of updates for each index");
    }
    if dims.len() > 1 || cx.string("reduction").is_some_and(|reduction| reduction != "none") {
        return cx.give_same_type();
    }
    let count = Dim::product(cx.shape(1)?);
    let [indices, updates] = [1, 2].map(|operand| viewed(cx, cx.fact(operand), vec![count.clone()]));
    cx.give("ScatterElements", &[cx.fact(0), &indices, &updates], &[])
}

fn scatter_nd(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 1)?;
    cx.require_same_dtype(0, 2);
    // One update may be given as a vector or as a scalar.
    if cx.string("reduction").is_some_and(|reduction| reduction != "none") || cx.rank(1) == Some(1) {
        return cx.give_same_type();
    }
    cx.give("ScatterND", &[cx.fact(0), cx.fact(1), cx.fact(2)], &[])
}

fn top_k(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 2)?;
    let index = index_dtype(cx, "index_element_type", DType::Int32);
    cx.set_dtype(1, index);
    let (dims, axis) = (cx.shape(0)?, cx.setting("axis")?);
    let axis = cx.axis(axis, dims.len(), At::attribute("axis"))?;
    let (largest, x) = (cx.choice("mode", &["max", "min"])? == "max", type_of(cx.fact(0)));
    let x = if cx.string("sort") == Some("value") { cx.fact(0) } else { &x };
    let k = size_vector(cx, vec![cx.size(1)]);
    cx.give("TopK", &[x, &k], &[("axis", (axis as i64).into()), ("largest", i64::from(largest).into())])?;
    let indices = cx.output(1).clone();
    let indices = cx.cast(&indices, index?).into_owned();
    cx.set(1, indices)
}
