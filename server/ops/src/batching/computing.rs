//! Batch hooks of the ops that compute.

use tensorlint_dims::Dim;

use super::rows::{Placement, Rows};
use super::{Batching, MIXES};
use crate::rewriting::Rewritten;

/// The results have the batch where the first operand has it.
pub(crate) fn keep(node: &mut Batching<'_>) -> Rewritten {
    let placement = node.of_first()?;
    node.give(placement)
}

/// The same for an op that works along `axes`.
pub(super) fn along(node: &mut Batching<'_>, axes: &[usize]) -> Rewritten {
    node.keep_out_of(0, axes)?;
    keep(node)
}

pub(crate) fn broadcast(node: &mut Batching<'_>) -> Rewritten {
    let (operands, dims) = ((0..node.node.inputs.len()).collect::<Vec<_>>(), node.result(0)?.dims()?);
    let placement = broadcast_to(node, &operands, &dims, 0)?;
    node.give(placement)
}

/// Lines the batch up in `operands`, which are broadcast to `dims` apart from their last `trailing` axes. Gives where
/// it is in `dims`.
pub(super) fn broadcast_to(
    node: &mut Batching<'_>,
    operands: &[usize],
    dims: &[Dim],
    trailing: usize,
) -> Rewritten<Placement> {
    let rank = dims.len() + trailing;
    let mut found = Vec::new();
    for &index in operands {
        if let Some(placement) = node.placement(index) {
            let rows = node.rows(index)?;
            found.push((placement.at((placement.axis + rank).saturating_sub(rows.dims.len())), rows));
        }
    }
    let mut own_axes = found.iter().filter(|(_, rows)| rows.has_own_axis()).map(|(placement, _)| placement.axis);
    if own_axes.next().is_some_and(|first| own_axes.any(|other| other != first)) {
        return Err(MIXES.into());
    }
    // Best is a place that needs no broadcasting, then one that is no guess, then that of the operand with the most axes.
    let merit = |(placement, rows): &&(Placement, Rows<'_>)| {
        let is_whole = rows.placement.map(|own| &rows.dims[own.axis]) == dims.get(placement.axis);
        (is_whole, !placement.is_guess, rows.dims.iter().filter(|&dim| *dim != Dim::ONE).count())
    };
    let candidates = found.iter().rev().filter(|(placement, _)| placement.axis < dims.len());
    let chosen = candidates.max_by_key(merit).map_or(Placement::guessed(0, 1), |(placement, _)| *placement);
    let length = dims.get(chosen.axis).ok_or(MIXES)?;
    for &index in operands {
        line_up(node, index, chosen, length, rank)?;
    }
    Ok(chosen)
}

/// Makes an operand fit a result of `rank` axes that has the batch at `wanted`, on an axis of `length` for each sample.
pub(super) fn line_up(
    node: &mut Batching<'_>,
    index: usize,
    wanted: Placement,
    length: &Dim,
    rank: usize,
) -> Rewritten {
    let mut rows = node.rows(index)?;
    let own_axis = (wanted.axis + rows.dims.len()).checked_sub(rank);
    if rows.placement.is_none() && own_axis.is_none_or(|axis| rows.dims[axis] == Dim::ONE) {
        return Ok(());
    }
    if own_axis.is_none() {
        rows = rows.of_rank(rank);
    }
    let wanted = wanted.at(own_axis.unwrap_or(wanted.axis));
    rows = if rows.dims[wanted.axis] == Dim::ONE && *length != Dim::ONE {
        rows.placed(Placement { outer: 1, ..wanted }, node.batch_size())?.stretched(wanted, length)?
    } else {
        rows.placed(wanted, node.batch_size())?
    };
    node.set_rows(index, rows);
    Ok(())
}

/// For an op with no hook: every operand that has the batch has it first, and so must every result.
pub(super) fn batch_first(node: &mut Batching<'_>) -> Rewritten {
    let batched: Vec<usize> = (0..node.operands.len()).filter(|&index| node.placement(index).is_some()).collect();
    let leader = node.rows(*batched.first().ok_or(MIXES)?)?;
    let first = leader.placement.filter(|placement| placement.axis == 0).unwrap_or(Placement::guessed(0, 1));
    for &index in &batched {
        if node.rows(index)?.has_own_axis() && node.placement(index).is_some_and(|placement| placement.axis != 0) {
            return Err(MIXES.into());
        }
        node.place(index, first)?;
    }
    if !gives_batch_first(node, first)? {
        // It may need one of each of its other operands for each sample, as it does of positions.
        for index in 0..node.operands.len() {
            if node.rows(index).is_ok_and(|rows| rows.dims.len() > 1 && rows.dims[0] == leader.dims[0]) {
                node.place(index, first)?;
            }
        }
    }
    if gives_batch_first(node, first)? { node.give(first) } else { Err(MIXES.into()) }
}

/// Whether the op's rule takes the operands at any size of the batch, and lets the first axis of each result grow.
fn gives_batch_first(node: &Batching<'_>, first: Placement) -> Rewritten<bool> {
    let outcome = node.builder.evaluate(&node.node, node.resolved.opset.unwrap_or(i64::MAX));
    let batch = super::batch_dim().symbols();
    let holds_the_batch = outcome.requirements.iter().any(|it| it.condition.symbols().contains(&batch[0]));
    for (index, found) in outcome.outputs.iter().enumerate().filter(|(index, _)| node.call().wants(*index)) {
        let value = node.result(index)?;
        let wanted = Rows { value, dims: value.dims()?, placement: Some(first) };
        if wanted.dims.is_empty()
            || found.shape().and_then(<[Dim]>::first) != wanted.fact().shape().and_then(<[Dim]>::first)
        {
            return Ok(false);
        }
    }
    Ok(!outcome.has_error() && !holds_the_batch)
}

/// An op that works along its `axis`.
pub(crate) fn along_axis(node: &mut Batching<'_>) -> Rewritten {
    let axis = node.input(0)?.axis(node.int("axis")?)?;
    along(node, &[axis])
}

/// An op that works along its `axis` and all that follow it.
pub(crate) fn from_axis(node: &mut Batching<'_>) -> Rewritten {
    let x = node.input(0)?;
    let axes: Vec<usize> = (x.axis(node.int("axis")?)?..x.rank()?).collect();
    along(node, &axes)
}

pub(crate) fn softmax(node: &mut Batching<'_>) -> Rewritten {
    if node.call().version() < 13 { from_axis(node) } else { along_axis(node) }
}

pub(crate) fn cumulative(node: &mut Batching<'_>) -> Rewritten {
    let axes = node.input(0)?.axes(&node.input(1)?.ints()?)?;
    along(node, &axes)
}

/// An op that works on the matrices in the last two axes.
pub(crate) fn of_matrices(node: &mut Batching<'_>) -> Rewritten {
    let axes = node.input(0)?.axes(&[-2, -1])?;
    along(node, &axes)
}

pub(crate) fn quantization(node: &mut Batching<'_>) -> Rewritten {
    if node.input(1)?.fact().count() == Some(1) { keep(node) } else { along_axis(node) }
}

/// The second operand gives only its dtype.
pub(crate) fn cast_like(node: &mut Batching<'_>) -> Rewritten {
    node.placement(0).map_or(Ok(()), |placement| node.give(placement))
}

pub(crate) fn reduction(node: &mut Batching<'_>) -> Rewritten {
    let x = node.input(0)?;
    let listed = node.call().int("axis").map_or_else(|| node.int_list("axes", 1), |axis| Ok(Some(vec![axis])))?;
    let axes = match listed.filter(|axes| !axes.is_empty()) {
        Some(axes) => x.axes(&axes)?,
        None if node.call().flag("noop_with_empty_axes") => Vec::new(),
        None => (0..x.rank()?).collect(),
    };
    node.keep_out_of(0, &axes)?;
    let placement = node.of_first()?;
    let dropped = axes.iter().filter(|&&axis| axis < placement.axis && !node.call().flag("keepdims")).count();
    node.give(placement.at(placement.axis - dropped))
}

pub(crate) fn matmul(node: &mut Batching<'_>) -> Rewritten {
    let right = if node.node.is("QLinearMatMul") { 3 } else { 1 };
    node.only_in(&[0, right])?;
    let (left_rank, right_rank, dims) = (node.input(0)?.rank()?, node.input(right)?.rank()?, node.result(0)?.dims()?);
    node.keep_out_of(0, &[left_rank.saturating_sub(1)])?;
    node.keep_out_of(right, &[right_rank.saturating_sub(2)])?;
    let (is_in_rows, is_in_columns) = (
        node.placement(0).is_some_and(|placement| placement.axis + 2 == left_rank),
        node.placement(right).is_some_and(|placement| placement.axis + 1 == right_rank),
    );
    match (node.placement(0), node.placement(right)) {
        (Some(placement), None) if right_rank == 1 => node.give(placement),
        (Some(placement), None) if is_in_rows => node.give(placement.at(dims.len() - 2)),
        (None, Some(placement)) if is_in_columns => node.give(placement.at(dims.len() - 1)),
        _ if left_rank < 2 || right_rank < 2 => Err(MIXES.into()),
        _ if (is_in_rows && node.rows(0)?.has_own_axis()) || (is_in_columns && node.rows(right)?.has_own_axis()) => {
            Err(MIXES.into())
        }
        _ => {
            let placement = broadcast_to(node, &[0, right], &dims[..dims.len() - 2], 2)?;
            node.give(placement)
        }
    }
}

pub(crate) fn gemm(node: &mut Batching<'_>) -> Rewritten {
    // The operand that has the batch, its axis that is not summed over, and the result's axis for that.
    let (index, free, axis) = match (node.placement(0), node.placement(1)) {
        (Some(_), Some(_)) => return Err(MIXES.into()),
        (None, Some(_)) => (1, usize::from(!node.call().flag("transB")), 1),
        _ => (0, usize::from(node.call().flag("transA")), 0),
    };
    node.keep_out_of(index, &[1 - free])?;
    let placement = node.placement(index).unwrap_or(Placement::guessed(free, 1));
    node.place(index, placement)?;
    if node.optional(2).is_some() {
        let dims = node.result(0)?.dims()?;
        line_up(node, 2, placement.at(axis), dims.get(axis).ok_or(MIXES)?, 2)?;
    }
    node.give(placement.at(axis))
}

pub(crate) fn einsum(node: &mut Batching<'_>) -> Rewritten {
    let equation = node.call().string("equation").unwrap_or_default().replace(' ', "");
    let Some((operands, result)) = equation.split_once("->").filter(|_| !equation.contains('.')) else {
        return batch_first(node);
    };
    let terms: Vec<&[u8]> = operands.split(',').map(str::as_bytes).collect();
    let axis_of = |term: &[u8], letter: u8| term.iter().position(|&it| it == letter);
    let batched: Vec<usize> = (0..terms.len()).filter(|&index| node.placement(index).is_some()).collect();
    let is_shared = |letter: &u8| batched.iter().all(|&index| terms[index].contains(letter));
    let letter_of = |index: usize| node.placement(index).and_then(|it| Some((*terms[index].get(it.axis)?, it)));
    let fitting = batched.iter().filter_map(|&index| letter_of(index));
    let others = result.bytes().map(|letter| (letter, Placement::guessed(0, 1)));
    let mut choices =
        fitting.chain(others).filter(|(letter, _)| result.as_bytes().contains(letter) && is_shared(letter));
    let (letter, placement) = choices.next().ok_or(MIXES)?;
    for (index, term) in terms.iter().enumerate() {
        let Some(axis) = axis_of(term, letter) else { continue };
        if node.rows(index)?.has_own_axis() && node.placement(index).is_some_and(|own| own.axis != axis) {
            return Err(MIXES.into());
        }
        node.place(index, placement.at(axis))?;
    }
    node.give(placement.at(axis_of(result.as_bytes(), letter).ok_or(MIXES)?))
}

pub(crate) fn recurrent(node: &mut Batching<'_>) -> Rewritten {
    const LENGTHS: usize = 4;
    const STATES: [usize; 2] = [5, 6];
    node.only_in(&[0, LENGTHS, STATES[0], STATES[1]])?;
    let is_batch_first = node.call().flag("layout");
    let axis = usize::from(!is_batch_first);
    node.keep_out_of(0, &[1 - axis, 2])?;
    let placement = node.placement(0).unwrap_or(Placement::guessed(axis, 1));
    for (index, axis) in [(0, axis), (LENGTHS, 0), (STATES[0], axis), (STATES[1], axis)] {
        if node.optional(index).is_some() {
            node.place(index, placement.at(axis))?;
        }
    }
    node.give(placement)?;
    if let Some(every_step) = node.results.first_mut().filter(|_| !is_batch_first) {
        *every_step = Some(placement.at(2));
    }
    Ok(())
}
