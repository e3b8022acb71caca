//! Batch hooks of the ops that pick or set elements by index. A sample's indices must lead to that sample's elements.

use tensorlint_dims::Dim;
use tensorlint_graph::DType;

use super::rows::{Placement, Rows};
use super::{Batching, MIXES};
use crate::rewriting::{Rewritten, Val};

const DATA: usize = 0;
const INDICES: usize = 1;
const UPDATES: usize = 2;

/// For data that has the batch leading `axis`: where each sample starts on that axis. It can be added to the indices.
fn sample_starts<'a>(node: &Batching<'a>, axis: usize) -> Rewritten<Val<'a>> {
    let (data, indices) = (node.rows(DATA)?, node.rows(INDICES)?);
    let placement = indices.placement.ok_or(MIXES)?;
    let length = data.dims[axis].as_i64().ok_or("picks along the batch's axis, whose size is not fixed")?;
    let mut shape = vec![1; indices.dims.len()];
    shape[placement.axis] = -1;
    let value = (node.batch_size()?.count_up() * length as f64).reshape(&shape);
    let starts =
        Rows { value, dims: vec![Dim::ONE; shape.len()], placement: Some(Placement { outer: 1, ..placement }) };
    Ok(starts.stretched(placement, &indices.dims[placement.axis])?.value)
}

/// Gives the indices the batch, and counts the negative ones from the front of the data's `axes`.
fn own_indices(node: &mut Batching<'_>, axes: std::ops::Range<usize>, placement: Placement) -> Rewritten {
    let (mut indices, dims) = (node.rows(INDICES)?, node.rows(DATA)?.dims);
    let may_be_negative = !indices.value.ints().is_ok_and(|all| all.iter().all(|&index| index >= 0));
    indices.value = indices.value.cast(DType::Int64);
    if may_be_negative {
        let lengths: Option<Vec<i64>> = dims[axes].iter().map(Dim::as_i64).collect();
        let lengths = lengths.ok_or("picks along the batch's axis, whose size is not fixed")?;
        indices.value = indices.value.apply("Mod", &[node.builder.ints(&lengths)]);
    }
    node.set_rows(INDICES, indices);
    node.place(INDICES, placement)
}

pub(crate) fn gather(node: &mut Batching<'_>) -> Rewritten {
    let (axis, index_rank) = (node.input(DATA)?.axis(node.int("axis")?)?, node.input(INDICES)?.rank()?);
    if index_rank == 0 {
        node.keep_out_of(DATA, &[axis])?;
    }
    match (node.placement(DATA), node.placement(INDICES)) {
        (None, Some(placement)) => node.give(placement.at(axis + placement.axis)),
        (Some(placement), None) if placement.axis < axis => node.give(placement),
        (Some(placement), None) if placement.axis > axis => node.give(placement.at(placement.axis + index_rank - 1)),
        (_, of_indices) => {
            let placement = of_indices.unwrap_or(Placement::guessed(0, 1));
            node.place(DATA, Placement::guessed(axis, 1))?;
            own_indices(node, axis..axis + 1, placement)?;
            let indices = node.input(INDICES)? + sample_starts(node, axis)?;
            node.set_input(INDICES, indices);
            node.give(placement.at(axis + placement.axis))
        }
    }
}

/// GatherElements and ScatterElements, whose operands all have one rank.
pub(crate) fn by_element(node: &mut Batching<'_>) -> Rewritten {
    let (axis, count) = (node.input(DATA)?.axis(node.int("axis")?)?, node.node.inputs.len());
    let (data, indices) = (node.rows(DATA)?, node.rows(INDICES)?);
    let mut shunned: Vec<usize> =
        (0..data.dims.len()).filter(|&at| data.dims.get(at) != indices.dims.get(at)).collect();
    shunned.push(axis);
    for index in 0..count {
        node.keep_out_of(index, &shunned)?;
    }
    let chosen = (0..count).find_map(|index| node.placement(index)).ok_or(MIXES)?;
    for index in 0..count {
        node.place(index, chosen)?;
    }
    node.give(chosen)
}

/// How many of the data's axes one tuple of indices covers, and how many axes the list of tuples has.
fn tuples(node: &Batching<'_>) -> Rewritten<(usize, usize)> {
    let indices = node.input(INDICES)?;
    let list_rank = indices.axis(-1)?;
    let width = node.rows(INDICES)?.dims[list_rank].as_i64().ok_or("has tuples of no fixed length")?;
    Ok((width as usize, list_rank))
}

/// Makes each tuple lead into its own sample. Gives where the list of tuples has the batch.
fn point_tuples_at_samples(node: &mut Batching<'_>) -> Rewritten<Placement> {
    let (width, list_rank) = tuples(node)?;
    if list_rank == 0 {
        return Err(MIXES.into());
    }
    node.keep_out_of(INDICES, &[list_rank])?;
    let placement = node.placement(INDICES).unwrap_or(Placement::guessed(0, 1));
    let axis = node.placement(DATA).map(|of_data| of_data.axis).filter(|&axis| axis < width).unwrap_or(0);
    node.place(DATA, Placement::guessed(axis, 1))?;
    own_indices(node, 0..width, placement)?;
    let on_that_axis: Vec<i64> = (0..width).map(|at| (at == axis).into()).collect();
    let indices = node.input(INDICES)? + sample_starts(node, axis)? * node.builder.ints(&on_that_axis);
    node.set_input(INDICES, indices);
    Ok(placement)
}

pub(crate) fn gather_tuples(node: &mut Batching<'_>) -> Rewritten {
    let (width, list_rank) = tuples(node)?;
    node.keep_out_of(INDICES, &[list_rank])?;
    let placement = match (node.placement(DATA), node.placement(INDICES)) {
        _ if node.call().flag("batch_dims") => {
            let first = Placement::guessed(0, 1);
            node.place(DATA, first)?;
            node.place(INDICES, first)?;
            first
        }
        (None, Some(placement)) => placement,
        (Some(placement), None) if placement.axis >= width => placement.at(list_rank + placement.axis - width),
        _ => point_tuples_at_samples(node)?,
    };
    node.give(placement)
}

pub(crate) fn scatter_tuples(node: &mut Batching<'_>) -> Rewritten {
    let (width, list_rank) = tuples(node)?;
    let of_updates = node.placement(UPDATES).filter(|placement| placement.axis >= list_rank);
    let of_data = node.placement(DATA).or(of_updates.map(|it| it.at(it.axis - list_rank + width)));
    match of_data.filter(|placement| placement.axis >= width && node.placement(INDICES).is_none()) {
        Some(in_slices) => {
            node.place(DATA, in_slices)?;
            node.place(UPDATES, in_slices.at(list_rank + in_slices.axis - width))?;
        }
        None => {
            let placement = point_tuples_at_samples(node)?;
            node.place(UPDATES, placement)?;
        }
    }
    let placement = node.placement(DATA).ok_or(MIXES)?;
    node.give(placement)
}
