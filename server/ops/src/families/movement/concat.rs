//! Joining tensors along an axis, and cutting one apart.

use tensorlint_dims::{Comparison, Condition, Dim};
use tensorlint_graph::{Tensor, show_shape, with_data};

use super::strided::{blocks, count};
use super::{from_front, size_list, written_at};
use crate::Trait::*;
use crate::{Aspect, At, Computed, Cx, Fault, Inferred, Level, Moved, Op, Refusal, Run, batching, code, opsets};

pub(crate) const OPS: &[Op] = &[
    Op::new("Concat", concat)
        .batches(batching::arranging::concat)
        .with(&[Arranges, KeepsFractions, Regular])
        .kernel(concat_kernel)
        .moves(Moved::All),
    Op::new("Split", split)
        .converts(opsets::movement::split)
        .batches(batching::computing::along_axis)
        .with(&[Arranges])
        .kernel(split_kernel)
        .moves(Moved::FIRST),
];

/// The axis of Concat at opset 1, where it may be left out.
const FIRST_CONCAT_AXIS: i64 = 1;

fn concat(cx: &mut Cx) -> Inferred {
    let ranked: Vec<(usize, &[Dim])> =
        (0..cx.input_count()).filter_map(|operand| Some((operand, cx.shape(operand)?))).collect();
    let &(first, dims) = ranked.first()?;
    let rank = dims.len();
    if let Some(&(other, _)) = ranked.iter().find(|(_, dims)| dims.len() != rank) {
        let message =
            format!("{} needs operands of one rank, but {} and {}", cx.title(), cx.show(first), cx.show(other));
        let blames = [Aspect::Rank.of(other), Aspect::Rank.of(first)];
        cx.report(Fault::new(Level::Fails, code::RANK_MISMATCH, message).at(At::Input(other)).blaming(blames));
        return None;
    }
    cx.set_rank(0, rank);
    let axis = match cx.int("axis") {
        Some(_) => cx.axis_attribute("axis", rank)?,
        None => cx.axis(FIRST_CONCAT_AXIS, rank, At::Op)?,
    };
    let is_empty = |dims: &[Dim]| dims[axis] == Dim::ZERO;
    let mut shape = ranked.iter().map(|(_, dims)| *dims).find(|dims| !is_empty(dims)).unwrap_or(dims).to_vec();
    for (_, dims) in &ranked {
        for other in (0..rank).filter(|&other| other != axis) {
            // ONNX Runtime does not look at the other dims of an operand that adds nothing.
            if !is_empty(dims) || dims[other].compare(&shape[other]) == Comparison::Different {
                shape[other] =
                    cx.require_equal(&shape[other], &dims[other], "needs equal sizes on the axes it does not join");
            }
        }
    }
    let total = Dim::sum(ranked.iter().map(|(_, dims)| &dims[axis])).simplified();
    shape[axis] = if ranked.len() == cx.input_count() { total } else { Dim::UNKNOWN };
    cx.set_shape(0, shape)
}

fn concat_kernel(run: &mut Run) -> Computed {
    let (first, shape) = (run.input(0)?, run.shape(0)?);
    let axis = from_front(run.int("axis").unwrap_or(FIRST_CONCAT_AXIS), shape.len());
    let rows = if shape.contains(&0) { 0 } else { count(&shape[..axis]) };
    if run.inputs().any(|input| input.dtype() != first.dtype()) {
        return Err(Refusal::unsupported("its operands differ in dtype"));
    }
    let data = with_data!(first.data(), |sample, wrap| {
        let mut joined = Vec::with_capacity(count(&shape));
        for row in 0..rows {
            for input in run.inputs() {
                let length = input.len() / rows;
                joined.extend_from_slice(&input.data().items_like(sample)[row * length..][..length]);
            }
        }
        wrap(joined)
    });
    Ok(vec![Tensor::new(first.dtype(), &shape, data)])
}

fn split(cx: &mut Cx) -> Inferred {
    let dims = cx.shape(0)?;
    let parts = cx.output_count();
    (0..parts).try_for_each(|result| cx.set_rank(result, dims.len()))?;
    let axis =
        if cx.int("axis").is_some() { cx.axis_attribute("axis", dims.len())? } else { cx.axis(0, dims.len(), At::Op)? };
    let lengths = part_lengths(cx, &dims[axis], parts).unwrap_or_else(|| vec![Dim::UNKNOWN; parts]);
    for (result, length) in lengths.into_iter().enumerate() {
        let mut shape = dims.to_vec();
        shape[axis] = length;
        cx.set_shape(result, shape);
    }
    Some(())
}

fn part_lengths(cx: &mut Cx, whole: &Dim, parts: usize) -> Option<Vec<Dim>> {
    let is_listed =
        cx.ints("split").is_some_and(|list| !list.is_empty()) || (cx.has(1) && cx.fact(1).count() != Some(0));
    match cx.int("num_outputs") {
        Some(_) if is_listed => {
            cx.bad_attribute("num_outputs", "takes either the input split or num_outputs, but has both")
        }
        Some(stated) if stated != parts as i64 => {
            cx.bad_attribute("num_outputs", format!("has num_outputs = {stated}, but {parts} outputs"))
        }
        Some(_) => {
            let length = whole.ceil_div(&parts.into());
            let taken = &length * (parts as i64 - 1);
            let what = |cx: &Cx| {
                format!("cannot cut {whole} into {parts} parts of {length} and a shorter last: {}", cx.show(0))
            };
            let fits = cx.require(Condition::AtMost(taken.clone(), whole.clone()), code::SHAPE_MISMATCH, what);
            let mut lengths = vec![length; parts];
            *lengths.last_mut()? = if fits { whole - taken } else { Dim::UNKNOWN };
            Some(lengths)
        }
        None if is_listed => listed_lengths(cx, whole, parts),
        None => {
            Some(vec![
                cx.require_multiple(whole, &parts.into(), "needs an axis that divides evenly among its outputs");
                parts
            ])
        }
    }
}

fn listed_lengths(cx: &mut Cx, whole: &Dim, parts: usize) -> Option<Vec<Dim>> {
    cx.shape_of_rank(1, 1)?;
    let listed = size_list(cx, "split", 1)?;
    if listed.len() != parts {
        let what = format!("has {parts} outputs, but its sizes are {}", show_shape(&listed));
        return cx.fail(code::OPERAND_COUNT, written_at(cx, "split", 1), what);
    }
    let mut lengths: Vec<Dim> = listed.iter().map(|length| cx.require_size(length)).collect();
    let total = Dim::sum(lengths.iter().filter(|length| !length.is_unknown())).simplified();
    let mut unknown = lengths.iter_mut().filter(|length| length.is_unknown());
    match (unknown.next(), unknown.next()) {
        (None, _) => {
            let what = |cx: &Cx| {
                let axis = cx.spell(whole).unwrap_or_else(|| format!("the axis is {whole}"));
                format!("needs sizes that add up to the axis, but {} make {total} and {axis}", show_shape(&listed))
            };
            cx.require(Condition::Equal(whole.clone(), total.clone()), code::SHAPE_MISMATCH, what);
        }
        (Some(only), None) if !cx.has_failed() => *only = whole - total,
        _ => {}
    }
    Some(lengths)
}

fn split_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let axis = from_front(run.int("axis").unwrap_or(0), input.rank());
    let (rows, row_length) = (count(&input.shape()[..axis]), count(&input.shape()[axis..]));
    let mut start = 0usize;
    let part = |result| {
        let shape = run.shape(result)?;
        let length = count(&shape[axis..]);
        let part = blocks(input, &shape, length, (0..rows).map(|row| row * row_length + start));
        start = start.saturating_add(length);
        Ok(part)
    };
    (0..run.output_count()).map(part).collect()
}
