//! Batch hooks of the ops that arrange elements. These are where an export holds the size of its batch.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Tensor, Value};

use super::computing::{along, line_up};
use super::rows::{Placement, ones_but_for, running_products};
use super::{Batching, MIXES};
use crate::rewriting::{Rewritten, Val};

/// Whatever is computed from a shape was meant for one sample, so that is the shape that it still gets.
pub(crate) fn measure(node: &mut Batching<'_>) -> Rewritten {
    if let Ok(known) = node.result(0)?.tensor() {
        let constant = node.builder.constant(known);
        return node.replace(&[constant]);
    }
    let (rows, placement) = (node.rows(0)?, node.of_first()?);
    let shape = rows.value.shape() / ones_but_for(placement.axis, rows.dims.len(), node.batch_size()?);
    if node.node.is("Size") {
        return node.replace(&[shape.reduce("ReduceProd", &[0]).squeeze(&[0])]);
    }
    match (node.call().int("start").unwrap_or(0), node.call().int("end")) {
        (0, None) => node.replace(&[shape]),
        (start, end) => node.replace(&[shape.slice(0, start, end.unwrap_or(i64::MAX))]),
    }
}

/// Where the batch is once the first operand has the dims `to`. `None` if it falls inside a size that it does not divide.
fn after_reshaping(node: &Batching<'_>, to: &[Dim]) -> Rewritten<Option<Placement>> {
    let (rows, placement) = (node.rows(0)?, node.of_first()?);
    let (lead, before) = (rows.lead(placement)?, running_products(to)?);
    let holding: Vec<usize> =
        (0..to.len()).filter(|&at| lead % before[at] == 0 && before[at + 1] % lead == 0).collect();
    let ones: Vec<usize> = holding.iter().copied().filter(|&at| to[at] == Dim::ONE).collect();
    let unchanged = holding.iter().find(|&&at| to[at] == rows.dims[placement.axis] && at == placement.axis);
    let (axis, is_guess) = match (unchanged, &ones[..], &holding[..]) {
        (Some(&axis), ..) if ones.is_empty() || ones.contains(&axis) => (axis, placement.is_guess),
        (_, &[only], _) => (only, false),
        (_, &[first, ..], _) => (first, true),
        // Between two axes it leads the second, as in `batch * heads`, unless that is the last, which holds features.
        (_, _, &[earlier, later]) => (if later + 1 == to.len() { earlier } else { later }, true),
        (_, _, &[only, ..]) => (only, true),
        _ => return Ok(None),
    };
    Ok(Some(Placement { axis, outer: lead / before[axis], is_guess }))
}

pub(crate) fn reshape(node: &mut Batching<'_>) -> Rewritten {
    let to = node.result(0)?.dims()?;
    if after_reshaping(node, &to)?.is_none() {
        node.place(0, Placement::guessed(0, 1))?;
    }
    let placement = after_reshaping(node, &to)?.ok_or("leaves no axis for the batch")?;
    let target = growing_target(node, &to, placement.axis)?;
    node.set_input(1, target);
    node.give(placement)
}

/// A Reshape's target, changed as little as can be so that `axis` of its result grows with the batch.
fn growing_target<'a>(node: &Batching<'a>, to: &[Dim], axis: usize) -> Rewritten<Val<'a>> {
    let (rows, from_axis, written) = (node.rows(0)?, node.of_first()?.axis, node.input(1)?);
    let can_copy = |at: usize| {
        !node.call().flag("allowzero") && rows.dims.get(at) == Some(&to[at]) && (at == axis) == (at == from_axis)
    };
    let entries: Vec<Dim> = match &written.fact().value {
        Value::Sizes(sizes) => sizes.to_vec(),
        _ => written.ints()?.into_iter().map(Dim::from).collect(),
    };
    let fixed_entry = |at: usize, copies_batch: bool| match entries[at].as_i64() {
        Some(-1) if copies_batch || at == axis => Some(-1),
        Some(0) if can_copy(at) => Some(0),
        _ if at == axis => Some(if copies_batch { 0 } else { -1 }),
        _ => to[at].as_i64().or(can_copy(at).then_some(0)),
    };
    // Spelling the other sizes out suits one call of a function, and copying the batch suits all.
    let is_in_a_function = !node.has_source;
    for copies_batch in [is_in_a_function, !is_in_a_function].into_iter().filter(|&it| !it || can_copy(axis)) {
        if let Some(target) = (0..to.len()).map(|at| fixed_entry(at, copies_batch)).collect::<Option<Vec<_>>>() {
            return Ok(if written.ints().as_ref() == Ok(&target) {
                written
            } else {
                node.builder.named_constant("shape", Tensor::int64s(&target))
            });
        }
    }
    match entries[axis].as_i64() {
        _ if (0..to.len()).any(|at| entries[at] == Dim::ZERO && !can_copy(at)) => {
            Err("copies a size that now holds the batch".into())
        }
        Some(-1 | 0) => Ok(written),
        _ => Ok(written * ones_but_for(axis, to.len(), node.batch_size()?)),
    }
}

pub(crate) fn flatten(node: &mut Batching<'_>) -> Rewritten {
    let (rows, placement, written) = (node.rows(0)?, node.of_first()?, node.int("axis")?);
    let split = if written < 0 { rows.value.axis(written)? } else { written as usize };
    let (axis, start) = if placement.axis < split { (0, 0) } else { (1, split) };
    let outer = rows.lead(placement)? / running_products(&rows.dims[..start])?[start];
    node.give(Placement { axis, outer, is_guess: placement.is_guess || axis != placement.axis })
}

pub(crate) fn unsqueeze(node: &mut Batching<'_>) -> Rewritten {
    let (result, placement) = (node.result(0)?, node.of_first()?);
    let added = result.axes(&node.int_list("axes", 1)?.unwrap_or_default())?;
    let axis = (0..result.rank()?).filter(|axis| !added.contains(axis)).nth(placement.axis).ok_or(MIXES)?;
    node.give(placement.at(axis))
}

pub(crate) fn squeeze(node: &mut Batching<'_>) -> Rewritten {
    let (rows, placement, listed) = (node.rows(0)?, node.of_first()?, node.int_list("axes", 1)?);
    let listed = listed.filter(|axes| !axes.is_empty()).map(|axes| rows.value.axes(&axes)).transpose()?;
    let dropped =
        listed.clone().unwrap_or_else(|| (0..rows.dims.len()).filter(|&at| rows.dims[at] == Dim::ONE).collect());
    if dropped.contains(&placement.axis) {
        let to = node.result(0)?.dims()?;
        let placement = after_reshaping(node, &to)?.ok_or("leaves no axis for the batch")?;
        let kept = (0..rows.dims.len()).filter(|axis| !dropped.contains(axis)).enumerate();
        let size = |(at, axis): (usize, usize)| {
            if at == placement.axis { node.builder.ints(&[-1]) } else { rows.value.size(axis as i64) }
        };
        let sizes: Vec<_> = kept.map(size).collect();
        node.replace(&[rows.value.apply("Reshape", &[sizes[0].concat(0, &sizes[1..])])])?;
        return node.give(placement);
    }
    if listed.is_none() {
        node.replace(&[rows.value.squeeze(&dropped.iter().map(|&axis| axis as i64).collect::<Vec<_>>())])?;
    }
    node.give(placement.at(placement.axis - dropped.iter().filter(|&&axis| axis < placement.axis).count()))
}

pub(crate) fn transpose(node: &mut Batching<'_>) -> Rewritten {
    let (x, placement) = (node.input(0)?, node.of_first()?);
    let axis = match node.call().ints("perm") {
        Some(perm) => x.axes(perm)?.iter().position(|&axis| axis == placement.axis).ok_or(MIXES)?,
        None => x.rank()? - 1 - placement.axis,
    };
    node.give(placement.at(axis))
}

pub(crate) fn expand(node: &mut Batching<'_>) -> Rewritten {
    let (placement, dims, shape) = (node.of_first()?, node.result(0)?.dims()?, node.input(1)?);
    let placement = placement.at(placement.axis + dims.len() - node.input(0)?.rank()?);
    if dims[placement.axis] != Dim::ONE {
        line_up(node, 0, placement, &dims[placement.axis], dims.len())?;
        // The operand now has that axis in full, so the shape need not ask for it.
        let length = shape.fixed_size(0)? as usize;
        let is_batch: Vec<i64> =
            (dims.len() - length..dims.len()).map(|axis| (axis == placement.axis).into()).collect();
        let is_batch = node.builder.constant(Tensor::from_i64(DType::Bool, &[length], is_batch));
        node.set_input(1, is_batch.select(shape.like(1.0), shape));
    }
    node.give(placement)
}

pub(crate) fn tile(node: &mut Batching<'_>) -> Rewritten {
    let (rows, placement) = (node.rows(0)?, node.of_first()?);
    let end = placement.axis + 1;
    let length = |dims: &[Dim]| Rewritten::Ok(running_products(&dims[placement.axis..end])?[1]);
    match length(&node.result(0)?.dims()?)? / length(&rows.dims)? {
        1 => node.give(placement),
        repeats => node.give(Placement::guessed(placement.axis, placement.outer * repeats)),
    }
}

pub(crate) fn concat(node: &mut Batching<'_>) -> Rewritten {
    let (axis, count) = (node.result(0)?.axis(node.int("axis")?)?, node.node.inputs.len());
    for index in 0..count {
        node.keep_out_of(index, &[axis])?;
    }
    let chosen = (0..count).filter_map(|index| node.placement(index)).min_by_key(|it| it.is_guess).ok_or(MIXES)?;
    for index in 0..count {
        node.place(index, chosen)?;
    }
    node.give(chosen)
}

/// The axes whose sizes the node changes.
fn changed_axes(node: &Batching<'_>) -> Rewritten<Vec<usize>> {
    let (from, to) = (node.rows(0)?.dims, node.result(0)?.dims()?);
    Ok((0..from.len()).filter(|&axis| from.get(axis) != to.get(axis)).collect())
}

pub(crate) fn pad(node: &mut Batching<'_>) -> Rewritten {
    let axes = changed_axes(node)?;
    along(node, &axes)
}

pub(crate) fn slice(node: &mut Batching<'_>) -> Rewritten {
    let x = node.input(0)?;
    let starts = node
        .optional(1)
        .map_or(Ok(node.call().ints("starts").map_or(0, <[i64]>::len) as i64), |it| it.fixed_size(0))?;
    let listed = x.axes(&node.int_list("axes", 3)?.unwrap_or((0..starts).collect()))?;
    let steps = node.int_list("steps", 4)?.unwrap_or(vec![1; listed.len()]);
    let mut cut = changed_axes(node)?;
    cut.extend(listed.iter().zip(&steps).filter(|(_, step)| **step != 1).map(|(axis, _)| *axis));
    along(node, &cut)?;
    // It takes the whole of the batch's axis, but may say so with the old size.
    let axis = node.of_first()?.axis;
    let Some(position) = listed.iter().position(|&it| it == axis) else { return Ok(()) };
    for (index, name, whole) in [(1, "starts", 0), (2, "ends", i64::from(i32::MAX))] {
        let mut bounds = node.int_list(name, index)?.unwrap_or_default();
        let bound = bounds.get_mut(position).ok_or("has too few bounds")?;
        if *bound == whole || (index == 2 && *bound > whole) {
            continue;
        }
        *bound = whole;
        match node.optional(index) {
            Some(old) => {
                let bounds = node.builder.constant(Tensor::from_i64(old.dtype()?, &[bounds.len()], bounds));
                node.set_input(index, bounds);
            }
            None => node.set(name, bounds),
        }
    }
    Ok(())
}

pub(crate) fn resize(node: &mut Batching<'_>) -> Rewritten {
    const SIZES: usize = 3;
    pad(node)?;
    let (x, axis) = (node.input(0)?, node.of_first()?.axis);
    let listed = node.call().ints("axes").map_or(Ok((0..x.rank()?).collect()), |axes| x.axes(axes))?;
    if let Some((sizes, position)) = node.optional(SIZES).zip(listed.iter().position(|&it| it == axis)) {
        let grown = sizes * ones_but_for(position, listed.len(), node.batch_size()?);
        node.set_input(SIZES, grown);
    }
    Ok(())
}
