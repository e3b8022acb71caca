//! Ops that read elements by position. Indices are floats as a rule, and one that is out of range is clipped.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Node, TensorType, Type};

use super::{NONE, axis_setting, begin, parameter, set_ranked, values};
use crate::adapters::toolkit::facts::{ints, type_of};
use crate::adapters::toolkit::layouts::{size_vector, viewed};
use crate::{At, Cx, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("slice", slice), Op::adapter("crop", slice), Op::adapter("slice_axis", slice_axis),
    Op::adapter("slice_like", |cx| cx.typed_then_computed(slice_like, values::cropped)),
    Op::adapter("take", |cx| cx.typed_then_computed(take, values::looked_up)),
    Op::adapter("Embedding", |cx| cx.typed_then_computed(embedding, values::looked_up)),
    Op::adapter("pick", pick), Op::adapter("gather_nd", gather_nd), Op::adapter("one_hot", one_hot),
    Op::adapter("topk", top_k), Op::adapter("argsort", sorted_positions),
    Op::adapter("reverse", reverse), Op::adapter("flip", reverse),
    Op::adapter("SequenceMask", sequence), Op::adapter("SequenceReverse", sequence),
    Op::adapter("SequenceLast", sequence),
];

fn slice(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let (mut starts, mut ends): (Vec<i64>, Vec<i64>) = (cx.setting("begin")?, cx.setting("end")?);
    let mut steps = cx.setting_or("step", Vec::new())?;
    steps.resize(steps.len().max(starts.len()), NONE);
    for ((start, end), step) in starts.iter_mut().zip(&mut ends).zip(&mut steps) {
        let open = if *step < 0 && *step != NONE { [-1, -i64::MAX, 1] } else { [0, i64::MAX, 1] };
        [start, end, step].into_iter().zip(open).filter(|(it, _)| **it == NONE).for_each(|(it, open)| *it = open);
    }
    let axes: Vec<i64> = (0..starts.len() as i64).collect();
    cx.give("Slice", &[cx.fact(0), &ints(&starts), &ints(&ends), &ints(&axes), &ints(&steps)], &[])
}

/// Unlike `slice`, it does not clamp its end.
fn slice_axis(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let (axis, start, end) =
        (axis_setting(cx, "axis", None)?, cx.setting("begin")?, cx.optional_setting::<i64>("end")?);
    let size = &cx.shape(0)?[axis];
    let [start, end] = [Some(start), end].map(|bound| match bound {
        Some(bound @ 0..) => bound.into(),
        bound => size + bound.unwrap_or(0),
    });
    cx.require_at_most(&end, size, "needs an `end` within the axis");
    cx.require_at_most(&(&start + 1), &end, "needs at least one element from `begin` to `end`");
    let mut shape = cx.shape(0)?.to_vec();
    shape[axis] = cx.require_size(&(&end - &start));
    let [start, end, axis] = [start, end, axis.into()].map(|bound| Fact::sizes(vec![bound]));
    let part = cx.apply("Slice", &[cx.fact(0), &start, &end, &axis], &[]);
    cx.set(0, viewed(cx, &part, shape))
}

fn slice_like(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let (mut shape, mut axes) = (cx.shape(0)?.to_vec(), cx.setting_or("axes", Vec::new())?);
    cx.set_rank(0, shape.len());
    let like = cx.shape(1)?;
    if axes.is_empty() {
        cx.shape_of_rank(1, shape.len())?;
        axes.extend(0..shape.len() as i64);
    }
    for axis in axes {
        let axis = cx.axis(axis, shape.len(), At::attribute("axes"))?;
        let Some(size) = like.get(axis) else { return cx.wrong_rank(1, &format!("{} or more", axis + 1)) };
        cx.require_at_most(size, &shape[axis], "cannot take more of an axis than there is");
        shape[axis] = size.clone();
    }
    cx.give_type(cx.dtype(0), shape)
}

/// The type of `table` indexed along `axis` by the operand `indices`.
fn look_up(cx: &mut Cx, table: &Fact, indices: usize, axis: i64) -> Inferred {
    let indices = Type::tensor(DType::Int64, cx.shape(indices).map(<[Dim]>::to_vec)).into();
    let found = cx.apply("Gather", &[table, &indices], &[("axis", axis.into())]);
    cx.give_type(table.dtype(), found.shape().map(<[Dim]>::to_vec))
}

fn take(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let axis = cx.setting_or("axis", 0)?;
    look_up(cx, cx.fact(0), 1, axis)
}

fn embedding(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let dtype = cx.dtype(1).or(cx.dtype_setting("dtype", Some(DType::Float)));
    cx.set_dtype(0, dtype);
    cx.deduce(1, TensorType { dtype, shape: None });
    let shape = [cx.count_setting("input_dim", None)?, cx.count_setting("output_dim", None)?].map(Dim::from);
    let table = parameter(cx, 1, "a table", &shape);
    look_up(cx, &table, 0, 0)
}

fn pick(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let (axis, mut shape) = (axis_setting(cx, "axis", Some(-1))?, cx.shape(0)?.to_vec());
    shape.splice(axis..=axis, cx.setting_or("keepdims", false)?.then_some(Dim::ONE));
    let count = cx.shape(1).map_or(Dim::UNKNOWN, Dim::product);
    cx.require_equal(&count, &Dim::product(&shape), "needs an index for each element of its result");
    set_ranked(cx, Type::tensor(cx.dtype(0), shape).into())
}

/// The first axis of the indices holds the coordinates.
fn gather_nd(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let (depth, positions) = cx.shape_of_rank_at_least(1, 2)?.split_first()?;
    let depth = usize::try_from(depth.as_i64()?).ok()?;
    let rest = &cx.shape_of_rank_at_least(0, depth)?[depth..];
    cx.give_type(cx.dtype(0), [positions, rest].concat())
}

fn one_hot(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let depth: i64 = cx.setting("depth")?;
    let shape = cx.shape(0).map(|dims| [dims, &[depth.into()]].concat());
    cx.give_type(cx.dtype_setting("dtype", Some(DType::Float)), shape)
}

fn top_k(cx: &mut Cx) -> Inferred {
    let kind = cx.choice("ret_typ", &["indices", "value", "mask", "both"])?;
    begin(cx, 1..=1, 2)?;
    let index = cx.dtype_setting("dtype", Some(DType::Float));
    let dtype = if kind == "indices" { index } else { cx.dtype(0) };
    cx.set_dtype(0, dtype);
    cx.set_dtype(1, index.filter(|_| kind == "both"));
    let (axis, k) = (axis_setting(cx, "axis", Some(-1))?, cx.setting_or("k", 1i64)?);
    let k = size_vector(cx, vec![if k > 0 { k.into() } else { cx.shape(0)?[axis].clone() }]);
    let node = Node::new("TopK", &[], &[]).with("axis", axis as i64);
    let found = cx.apply_node(node, None, &[Some(&type_of(cx.fact(0))), Some(&k)], 2);
    let shape = if kind == "mask" { cx.shape(0) } else { found.first()?.shape() }?.to_vec();
    cx.set_shape(1, shape.clone());
    cx.give_type(dtype, shape)
}

fn sorted_positions(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    cx.give_type(cx.dtype_setting("dtype", Some(DType::Float)), cx.shape(0).map(<[Dim]>::to_vec))
}

fn reverse(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    cx.give_same_type()
}

/// The steps are on axis 0 or 1, and the batch on the other.
fn sequence(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    let (mut shape, axis) = (cx.shape_of_rank_at_least(0, 2)?.to_vec(), axis_setting(cx, "axis", Some(0))?);
    let Some(batch) = 1usize.checked_sub(axis) else {
        return cx.fail(code::INVALID_AXIS, At::attribute("axis"), format!("needs an `axis` of 0 or 1, not {axis}"));
    };
    parameter(cx, 1, "lengths", &shape[batch..=batch]);
    if cx.op() == "SequenceLast" {
        shape.remove(axis);
    }
    cx.give_type(cx.dtype(0), shape)
}
