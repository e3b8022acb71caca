//! Ops that give a tensor's elements another shape or order, repeat them or pad them.

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::{Fact, Type, show_shape};

use super::arguments::{at, axes, axis, int, list, members, size, sizes, text};
use super::promotion::converted;
use super::{base, overload};
use crate::adapters::toolkit::facts::{ints, scalar, tuple};
use crate::adapters::toolkit::formula::{A, B, C, D, formula};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{
    concat, count_to, expand, flattened, gather, give, numbers, part, permute, reshaped, slice, swap, uncomputed,
    unsqueeze,
};
use crate::{At, Cx, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("alias", same), Op::adapter("clone", same), Op::adapter("contiguous", same), Op::adapter("detach", same),
    Op::adapter("lift_fresh", same),     Op::adapter("positive", same), Op::adapter("resolve_conj", same), Op::adapter("resolve_neg", same),
    Op::adapter("overwritten", overwritten),
    Op::adapter("view", view), Op::adapter("reshape", view), Op::adapter("_unsafe_view", view),
    Op::adapter("view_as", view), Op::adapter("reshape_as", view),
    Op::adapter("flatten", flatten), Op::adapter("ravel", flatten), Op::adapter("unflatten", unflatten),
    Op::adapter("squeeze", squeeze), Op::adapter("unsqueeze", add_axis),
    Op::adapter("permute", reorder), Op::adapter("transpose", transpose),
    Op::adapter("swapaxes", transpose), Op::adapter("swapdims", transpose), Op::adapter("mT", transpose),
    Op::adapter("t", reverse_axes), Op::adapter("numpy_T", reverse_axes),
    Op::adapter("movedim", move_axes), Op::adapter("moveaxis", move_axes),
    Op::adapter("expand", broadcast), Op::adapter("expand_as", broadcast), Op::adapter("broadcast_to", broadcast),
    Op::adapter("broadcast_tensors", broadcast_all), Op::adapter("meshgrid", mesh),
    Op::adapter("repeat", repeat), Op::adapter("tile", repeat), Op::adapter("repeat_interleave", interleave),
    Op::adapter("flip", flip), Op::adapter("roll", roll), Op::adapter("tril", triangle), Op::adapter("triu", triangle),
    Op::adapter("pad", pad), Op::adapter("constant_pad_nd", pad), Op::adapter("reflection_pad1d", pad),
    Op::adapter("reflection_pad2d", pad), Op::adapter("reflection_pad3d", pad), Op::adapter("replication_pad1d", pad),
    Op::adapter("replication_pad2d", pad), Op::adapter("replication_pad3d", pad),
    Op::adapter("pixel_shuffle", pixel_shuffle), Op::adapter("pixel_unshuffle", pixel_shuffle),
    Op::adapter("channel_shuffle", channel_shuffle), Op::adapter("unfold", windows), Op::adapter("diagonal", diagonal),
    Op::adapter("as_strided", |cx| give(cx, |cx| Some(uncomputed(cx, cx.dtype(0), sizes(cx, 1, "size")?)))),
];

fn same(cx: &mut Cx) -> Inferred {
    cx.set(0, cx.whole(0))
}

/// A value that an in-place op has changed through another name.
fn overwritten(cx: &mut Cx) -> Inferred {
    cx.leave_uncomputed("an in-place op has changed it through a view");
    let bare = |fact: &Fact| Fact::from(fact.ty.clone());
    cx.set(0, cx.fact(0).items().map_or_else(|| bare(cx.fact(0)), |items| tuple(items.iter().map(bare).collect())))
}

/// The dims of the first operand. The result is given its dtype first, in case the rule can say no more.
pub(super) fn dims<'a>(cx: &mut Cx<'a>) -> Option<&'a [Dim]> {
    cx.set_dtype(0, cx.dtype(0));
    cx.shape(0)
}

fn view(cx: &mut Cx) -> Inferred {
    if overload(cx) == "dtype" {
        return None;
    }
    dims(cx);
    let shape = if base(cx).ends_with("_as") { cx.shape(1)?.to_vec() } else { sizes(cx, 1, "size")? };
    give(cx, |cx| Some(reshaped(cx, cx.fact(0), shape)))
}

fn flatten(cx: &mut Cx) -> Inferred {
    let dims = dims(cx)?;
    let (first, last) = (axis(cx, 1, "start_dim", 0, dims.len())?, axis(cx, 2, "end_dim", -1, dims.len())?);
    if first > last {
        return cx.fail(code::INVALID_AXIS, at(cx, 1, "start_dim"), format!("cannot join axes {first} to {last}"));
    }
    let joined = Dim::product(dims.get(first..=last).unwrap_or_default());
    let shape = [&dims[..first], &[joined], dims.get(last + 1..).unwrap_or_default()].concat();
    give(cx, |cx| Some(reshaped(cx, cx.fact(0), shape)))
}

fn unflatten(cx: &mut Cx) -> Inferred {
    dims(cx);
    let dims = cx.shape_of_rank_at_least(0, 1)?;
    let axis = axis(cx, 1, "dim", 0, dims.len())?;
    let mut parts = sizes(cx, 2, "sizes")?;
    let stated = Dim::product(parts.iter().filter(|size| size.as_i64() != Some(-1)));
    if let Some(open) = parts.iter_mut().find(|size| size.as_i64() == Some(-1)).filter(|_| stated != Dim::ZERO) {
        *open = cx.require_multiple(&dims[axis], &stated, "needs sizes that divide the axis");
    }
    give(cx, |cx| Some(reshaped(cx, cx.fact(0), [&dims[..axis], &parts, &dims[axis + 1..]].concat())))
}

/// An axis that is not 1 stays. PyTorch traces a symbolic size as not being 1.
fn squeeze(cx: &mut Cx) -> Inferred {
    let dims = dims(cx)?;
    let named = if overload(cx) == "default" { (0..dims.len()).collect() } else { axes(cx, 1, "dim", dims.len())? };
    let mut shape = Vec::new();
    for (axis, dim) in dims.iter().enumerate() {
        match dim.compare(&Dim::ONE) {
            Comparison::Equal if named.contains(&axis) => {}
            Comparison::CannotTell if named.contains(&axis) && dim.as_symbol().is_none_or(|it| !it.is_printable()) => {
                return None;
            }
            _ => shape.push(dim.clone()),
        }
    }
    give(cx, |cx| Some(reshaped(cx, cx.fact(0), shape)))
}

fn add_axis(cx: &mut Cx) -> Inferred {
    let rank = dims(cx)?.len();
    let axis = axis(cx, 1, "dim", 0, rank + 1)?;
    give(cx, |cx| Some(unsqueeze(cx, cx.fact(0), axis as i64)))
}

fn reorder(cx: &mut Cx) -> Inferred {
    let (rank, written) = (dims(cx)?.len(), list(cx, 1, "dims")?);
    if written.len() != rank {
        let what = format!("needs each axis once, but is given {} and {}", show_shape(&written), cx.show(0));
        return cx.fail(code::RANK_MISMATCH, At::Input(0), what);
    }
    let order = axes(cx, 1, "dims", rank)?;
    give(cx, |cx| Some(permute(cx, cx.fact(0), &order)))
}

fn transpose(cx: &mut Cx) -> Inferred {
    let rank = dims(cx)?.len();
    let first = axis(cx, 1, "dim0", if rank == 0 { 0 } else { -2 }, rank)?;
    let second = axis(cx, 2, "dim1", -1, rank)?;
    give(cx, |cx| swap(cx, cx.fact(0), first, second))
}

fn reverse_axes(cx: &mut Cx) -> Inferred {
    if base(cx) == "t" && cx.rank(0) > Some(2) {
        return cx.wrong_rank(0, "2 or less");
    }
    give(cx, |cx| Some(cx.apply("Transpose", &[cx.fact(0)], &[])))
}

fn move_axes(cx: &mut Cx) -> Inferred {
    let rank = dims(cx)?.len();
    let (from, to) = (axes(cx, 1, "source", rank)?, axes(cx, 2, "destination", rank)?);
    let mut others = (0..rank).filter(|axis| !from.contains(axis));
    let source = |axis| to.iter().position(|&it| it == axis).map_or_else(|| others.next(), |at| from.get(at).copied());
    let order: Vec<_> = (0..rank).map(source).collect::<Option<_>>()?;
    give(cx, |cx| Some(permute(cx, cx.fact(0), &order)))
}

/// Unlike ONNX's Expand it broadcasts one way, and -1 keeps a size.
fn broadcast(cx: &mut Cx) -> Inferred {
    let own = dims(cx);
    let mut shape = if base(cx) == "expand_as" { cx.shape(1)?.to_vec() } else { sizes(cx, 1, "size")? };
    for (back, size) in shape.iter_mut().rev().enumerate().filter(|(_, size)| size.as_i64() == Some(-1)) {
        *size = own.map_or(Dim::UNKNOWN, |own| own.iter().rev().nth(back).unwrap_or(size).clone());
    }
    cx.require_broadcasts_to(0, &shape);
    cx.set_shape(0, shape.clone());
    let expanded = expand(cx, cx.fact(0), shape.clone());
    (expanded.shape() == Some(&shape)).then(|| cx.set(0, expanded))?
}

fn broadcast_all(cx: &mut Cx) -> Inferred {
    let members = members(cx, 0);
    let shape = members.iter().try_fold(Vec::new(), |shape, &member| Some(cx.broadcast(&shape, cx.shape(member)?)))?;
    give(cx, |cx| Some(tuple(members.iter().map(|&member| expand(cx, cx.fact(member), shape.clone())).collect())))
}

fn mesh(cx: &mut Cx) -> Inferred {
    let members = members(cx, 0);
    let mut order: Vec<usize> = (0..members.len()).collect();
    if order.len() > tensorlint_graph::limits::RANK {
        return None;
    } else if text(cx, 1, "indexing", "ij")? == "xy" && order.len() > 1 {
        order.swap(0, 1);
    }
    let shape: Vec<_> = order.iter().map(|&at| cx.shape(members[at]).map(Dim::product)).collect::<Option<_>>()?;
    let spread = |(&member, &own): (&usize, &usize)| {
        let lone = (0..shape.len()).map(|axis| if axis == own { shape[axis].clone() } else { Dim::ONE });
        let line = reshaped(cx, cx.fact(member), lone.collect());
        expand(cx, &line, shape.clone())
    };
    let grids = members.iter().zip(&order).map(spread).collect();
    cx.set(0, tuple(grids))
}

fn repeat(cx: &mut Cx) -> Inferred {
    let (dims, repeats) = (dims(cx)?, sizes(cx, 1, "repeats")?);
    if base(cx) == "repeat" && repeats.len() < dims.len() {
        let what = format!("needs a count for each axis, but is given {} and {}", show_shape(&repeats), cx.show(0));
        return cx.fail(code::RANK_MISMATCH, At::Input(0), what);
    }
    let padded = |sizes: &[Dim]| [&vec![Dim::ONE; dims.len().max(repeats.len()) - sizes.len()], sizes].concat();
    let x = reshaped(cx, cx.fact(0), padded(dims));
    give(cx, |cx| Some(cx.apply("Tile", &[&x, &size_vector(cx, padded(&repeats))], &[])))
}

fn interleave(cx: &mut Cx) -> Inferred {
    if !overload(cx).starts_with("self_") {
        return None;
    }
    dims(cx);
    let x = if cx.argument(2, "dim").is_some() { cx.fact(0).clone() } else { flattened(cx, cx.fact(0)) };
    let mut shape = x.shape().filter(|shape| !shape.is_empty())?.to_vec();
    let axis = axis(cx, 2, "dim", 0, shape.len())?;
    if cx.fact(1).count() != Some(1) || cx.size(1).is_unknown() {
        shape[axis] = cx.keyword("output_size").map_or(Dim::UNKNOWN, |operand| cx.size(operand));
        return give(cx, |cx| Some(uncomputed(cx, cx.dtype(0), shape)));
    }
    let (x, times) = (unsqueeze(cx, &x, axis as i64 + 1), cx.size(1));
    let repeated = expand(cx, &x, [&shape[..=axis], std::slice::from_ref(&times), &shape[axis + 1..]].concat());
    shape[axis] = &shape[axis] * times;
    give(cx, |cx| Some(reshaped(cx, &repeated, shape)))
}

/// Gives the result the first operand's type, and says whether its elements are known too.
fn keeps_type(cx: &mut Cx) -> bool {
    cx.set(0, cx.fact(0).ty.clone());
    cx.constant(0).is_some()
}

fn flip(cx: &mut Cx) -> Inferred {
    let is_known = keeps_type(cx);
    let rank = cx.rank(0)?;
    let axes = axes(cx, 1, "dims", rank).filter(|_| is_known)?;
    let x = cx.fact(0).clone();
    let backwards = |x: Fact, &axis: &usize| slice(cx, &x, axis, [(-1).into(), (i64::MIN + 1).into(), (-1).into()]);
    let flipped = axes.iter().filter(|_| rank > 0).fold(x, backwards);
    cx.set(0, flipped)
}

fn roll(cx: &mut Cx) -> Inferred {
    let is_known = keeps_type(cx);
    let (shape, written) = (cx.shape(0)?, list(cx, 2, "dims")?);
    let axes: Vec<_> =
        written.iter().map(|&axis| cx.axis(axis, shape.len().max(1), at(cx, 2, "dims"))).collect::<Option<_>>()?;
    let shifts = list(cx, 1, "shifts").filter(|_| is_known)?;
    let (mut x, axes) = if axes.is_empty() { (flattened(cx, cx.fact(0)), vec![0]) } else { (cx.fact(0).clone(), axes) };
    for (axis, shift) in axes.into_iter().zip(shifts) {
        let size = x.shape()?.get(axis)?.as_i64()?;
        let cut = size - shift.rem_euclid(size.max(1));
        let parts = [(cut, size), (0, cut)].map(|(start, end)| part(cx, &x, axis, start, end));
        x = concat(cx, &parts, axis as i64);
    }
    give(cx, |cx| Some(reshaped(cx, &x, shape.to_vec())))
}

fn triangle(cx: &mut Cx) -> Inferred {
    let diagonal = cx.argument(1, "diagonal").map(|operand| cx.fact(operand));
    let inputs: Vec<_> = [cx.fact(0)].into_iter().chain(diagonal).collect();
    give(cx, |cx| Some(cx.apply("Trilu", &inputs, &[("upper", i64::from(base(cx) == "triu").into())])))
}

/// The pads come in pairs, from the last axis backwards.
fn pad(cx: &mut Cx) -> Inferred {
    let (rank, pads) = (dims(cx)?.len(), sizes(cx, 1, "pad")?);
    if pads.len() % 2 == 1 || pads.len() > 2 * rank {
        let what = format!(
            "needs at most one pair of pads for each axis, but is given {} and {}",
            show_shape(&pads),
            cx.show(0)
        );
        return cx.fail(code::INVALID_OPERAND, at(cx, 1, "pad"), what);
    }
    let (mode, value) = match base(cx) {
        "pad" => (text(cx, 2, "mode", "constant")?, cx.argument(3, "value")),
        name => (name, cx.argument(2, "value")),
    };
    let modes = [("refl", "reflect"), ("repl", "edge"), ("circ", "wrap")];
    let mode = modes.iter().find(|(start, _)| mode.starts_with(start)).map_or("constant", |(_, mode)| mode);
    let side = |side: usize| (0..rank).rev().map(move |back| 2 * back + side);
    let pads: Vec<_> = side(0).chain(side(1)).map(|at| pads.get(at).cloned().unwrap_or(Dim::ZERO)).collect();
    if let Some(value) = value {
        super::promotion::require_held(cx, value, cx.dtype(0));
    }
    let value = value.map(|value| converted(cx, value, cx.dtype(0)));
    let apply = |cx: &mut Cx, x: &Fact, pads: Vec<Dim>| {
        let pads = size_vector(cx, pads);
        let inputs: Vec<_> = [x, &pads].into_iter().chain(value.as_deref()).collect();
        cx.apply("Pad", &inputs, &[("mode", mode.into())])
    };
    if matches!(mode, "constant" | "wrap") || !pads.iter().any(|pad| pad.bounds().at_most(-1)) {
        return give(cx, |cx| Some(apply(cx, cx.fact(0), pads)));
    }
    // PyTorch copies from what it then crops, while ONNX crops first.
    let padded = apply(cx, cx.fact(0), pads.iter().map(|pad| pad.max(&Dim::ZERO)).collect());
    give(cx, |cx| Some(apply(cx, &padded, pads.iter().map(|pad| pad.min(&Dim::ZERO)).collect())))
}

/// The first operand with its last axes split as `parts`, put in `order`, and joined as `joined`.
fn shuffle(cx: &mut Cx, leading: &[Dim], parts: &[Dim], order: &[usize], joined: &[Dim]) -> Inferred {
    let split = reshaped(cx, cx.fact(0), [leading, parts].concat());
    let order: Vec<_> = (0..leading.len()).chain(order.iter().map(|axis| leading.len() + axis)).collect();
    let moved = permute(cx, &split, &order);
    give(cx, |cx| Some(reshaped(cx, &moved, [leading, joined].concat())))
}

fn pixel_shuffle(cx: &mut Cx) -> Inferred {
    dims(cx);
    let [leading @ .., channels, height, width] = cx.shape_of_rank_at_least(0, 3)? else { return None };
    let by = Some(size(cx, 1, "upscale_factor", 1)).filter(|by| by.as_i64() > Some(0))?;
    if base(cx) == "pixel_shuffle" {
        let channels = cx.require_multiple(channels, &(&by * &by), "needs channels that fill whole blocks");
        let parts = [channels.clone(), by.clone(), by.clone(), height.clone(), width.clone()];
        return shuffle(cx, leading, &parts, &[0, 3, 1, 4, 2], &[channels, height * &by, width * &by]);
    }
    let [height, width] = [height, width].map(|size| cx.require_multiple(size, &by, "needs a plane of whole blocks"));
    let parts = [channels.clone(), height.clone(), by.clone(), width.clone(), by.clone()];
    shuffle(cx, leading, &parts, &[0, 2, 4, 1, 3], &[channels * &by * &by, height, width])
}

fn channel_shuffle(cx: &mut Cx) -> Inferred {
    keeps_type(cx);
    let (dims, groups) = (cx.shape_of_rank_at_least(0, 2)?, int(cx, 1, "groups", 1).filter(|&groups| groups > 0)?);
    let each = cx.require_multiple(&dims[1], &groups.into(), "needs groups of equally many channels");
    shuffle(cx, &dims[..1], &[groups.into(), each, Dim::product(&dims[2..])], &[1, 0, 2], &dims[1..])
}

/// The positions of `count` windows of `length` elements, as `[count, length]`.
pub(super) fn window_positions(cx: &mut Cx, [count, length]: [Dim; 2], [stride, dilation]: [i64; 2]) -> Option<Fact> {
    let (starts, offsets) = (count_to(cx, count), count_to(cx, length));
    let starts = unsqueeze(cx, &starts, 1);
    let [stride, dilation] = [stride, dilation].map(|by| scalar(tensorlint_graph::DType::Int64, by as f64));
    formula(cx, A * C + B * D, &[&starts, &offsets, &stride, &dilation])
}

fn windows(cx: &mut Cx) -> Inferred {
    let dims = dims(cx).filter(|dims| !dims.is_empty())?;
    let (axis, length) = (axis(cx, 1, "dimension", 0, dims.len())?, size(cx, 2, "size", 1));
    let step = int(cx, 3, "step", 1).filter(|&step| step > 0)?;
    if !cx.require_at_most(&length, &dims[axis], "needs a window that fits its axis") {
        return None;
    }
    let count = (&dims[axis] - &length).floor_div(&step.into()) + 1;
    let positions = match cx.constant(0) {
        Some(_) => window_positions(cx, [count, length], [step, 1])?,
        None => Type::tensor(tensorlint_graph::DType::Int64, vec![count, length]).into(),
    };
    let taken = gather(cx, cx.fact(0), axis, &positions);
    let order: Vec<_> = (0..=dims.len()).filter(|&it| it != axis + 1).chain([axis + 1]).collect();
    give(cx, |cx| Some(permute(cx, &taken, &order)))
}

fn diagonal(cx: &mut Cx) -> Inferred {
    dims(cx);
    let (dims, offset) = (cx.shape_of_rank_at_least(0, 2)?, int(cx, 1, "offset", 0)?);
    let (rows, columns) = (axis(cx, 2, "dim1", 0, dims.len())?, axis(cx, 3, "dim2", 1, dims.len())?);
    if rows == columns {
        return None;
    }
    let others: Vec<_> = (0..dims.len()).filter(|&axis| axis != rows && axis != columns).collect();
    let mut shape: Vec<_> = others.iter().map(|&axis| dims[axis].clone()).collect();
    let (down, right) = (offset.min(0).saturating_neg(), offset.max(0));
    let length = (&dims[rows] - down).min(&(&dims[columns] - right)).max(&Dim::ZERO);
    let Some((length, width)) = length.as_i64().zip(dims[columns].as_i64()).filter(|_| cx.constant(0).is_some()) else {
        shape.push(length);
        return cx.set_shape(0, shape);
    };
    let matrices =
        cx.apply("Transpose", &[cx.fact(0)], &[("perm", numbers(&[&others[..], &[rows, columns]].concat()).into())]);
    shape.push(&dims[rows] * width);
    let lines = reshaped(cx, &matrices, shape);
    let positions: Vec<_> = (0..length).map(|step| (down + step) * width + right + step).collect();
    give(cx, |cx| Some(gather(cx, &lines, others.len(), &ints(&positions))))
}
