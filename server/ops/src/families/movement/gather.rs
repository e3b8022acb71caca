//! Ops that read elements by index, and the index checks that they share with those that write by index.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{Tensor, Value};

use super::from_front;
use super::strided::{blocks, count, positions, strides};
use crate::Trait::*;
use crate::{Aspect, At, Computed, Cx, Fault, Inferred, Level, Moved, Op, Refusal, Run, batching, code, sizes};

const GATHER_ND: Op = Op::new("GatherND", gather_nd)
    .batches(batching::indexing::gather_tuples)
    .with(&[Gathers, Arranges])
    .kernel(gather_nd_kernel)
    .moves(Moved::FIRST);

pub(crate) const OPS: &[Op] = &[
    Op::new("Gather", gather)
        .batches(batching::indexing::gather)
        .with(&[Gathers, Arranges, CheckedOnlyWhenRun])
        .kernel(gather_kernel)
        .moves(Moved::FIRST),
    Op::new("GatherElements", gather_elements)
        .batches(batching::indexing::by_element)
        .with(&[Gathers, Arranges, NeedsEqualRanks])
        .kernel(gather_elements_kernel)
        .moves(Moved::FIRST),
    GATHER_ND,
    GATHER_ND.domain("com.microsoft"),
];

/// The operand that holds the indices, in all these ops.
const INDICES: usize = 1;

/// Requires that indices from `least` to `greatest` pick elements of `axis` of the first operand.
fn require_span(cx: &mut Cx, (least, greatest): (&Dim, &Dim), axis: usize, size: &Dim) {
    let what = |cx: &Cx, index: &Dim| {
        format!("is given index {index} in {}, but axis {axis} of {} is {size}", cx.name(INDICES), cx.name(0))
    };
    if !greatest.bounds().at_most(-1) {
        cx.require(Condition::AtMost(greatest + 1, size.clone()), code::INDEX_OUT_OF_RANGE, |cx| what(cx, greatest));
    }
    if !least.is_non_negative() {
        cx.require(Condition::AtMost(-least, size.clone()), code::INDEX_OUT_OF_RANGE, |cx| what(cx, least));
    }
}

/// Requires that whatever is known of the indices fits `axis` of the first operand.
fn require_indices(cx: &mut Cx, axis: usize, size: &Dim) {
    crate::ranges::movement::check_indices(cx, axis, size);
    if let Value::Sizes(indices) = &cx.fact(INDICES).value {
        indices.iter().for_each(|index| require_span(cx, (index, index), axis, size));
    } else if let Some((least, greatest)) = sizes::span(cx, INDICES).filter(|_| cx.fact(INDICES).count() != Some(0)) {
        require_span(cx, (&least, &greatest), axis, size);
    }
}

/// As [`require_indices`], for tuples of indices into the `depth` axes of `dims` from `first` on.
fn require_index_tuples(cx: &mut Cx, dims: &[Dim], first: usize, depth: usize) {
    if depth == 1 {
        return require_indices(cx, first, &dims[first]);
    }
    let Some(indices) = cx.known_ints(INDICES) else { return };
    for place in 0..depth {
        let column = indices.iter().enumerate().skip(place).step_by(depth);
        for (at, &index) in
            column.clone().min_by_key(|entry| entry.1).into_iter().chain(column.max_by_key(|entry| entry.1))
        {
            let index = Dim::from(index).with_origin(cx.origin_of(INDICES, at));
            require_span(cx, (&index, &index), first + place, &dims[first + place]);
        }
    }
}

/// The indices, counted from the front. They index the `axes` of `shape` in turn.
pub(super) fn checked_indices(run: &Run, shape: &[usize], axes: std::ops::Range<usize>) -> Result<Vec<usize>, Refusal> {
    let indices = run.input(INDICES)?.ints().ok_or_else(|| Refusal::unsupported("its indices are not integers"))?;
    let checked = |(&index, axis): (&i64, usize)| {
        let size = shape[axis] as i64;
        let what = || format!("is given index {index}, but axis {axis} is {size}");
        if (-size..size).contains(&index) {
            Ok(index.rem_euclid(size) as usize)
        } else {
            Err(run.fails(code::INDEX_OUT_OF_RANGE, INDICES, what()))
        }
    };
    indices.iter().zip(axes.cycle()).map(checked).collect()
}

fn gather(cx: &mut Cx) -> Inferred {
    let dims = cx.shape_of_rank_at_least(0, 1)?;
    let axis = cx.axis_attribute("axis", dims.len())?;
    require_indices(cx, axis, &dims[axis]);
    cx.set_shape(0, [&dims[..axis], cx.shape(INDICES)?, &dims[axis + 1..]].concat())
}

fn gather_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let dims = input.shape();
    let axis = from_front(run.int("axis").unwrap_or(0), dims.len());
    let indices = checked_indices(run, dims, axis..axis + 1)?;
    let length = count(&dims[axis + 1..]);
    let starts =
        (0..count(&dims[..axis])).flat_map(|row| indices.iter().map(move |index| (row * dims[axis] + index) * length));
    Ok(vec![blocks(input, &run.shape(0)?, length, starts)])
}

/// The checks of GatherElements and ScatterElements, whose indices have the rank of the data.
pub(super) fn require_element_indices(cx: &mut Cx) -> Inferred {
    let dims = cx.shape_of_rank_at_least(0, 1)?;
    let axis = cx.axis_attribute("axis", dims.len())?;
    let indices = cx.shape_of_rank(INDICES, dims.len())?;
    for other in (0..dims.len()).filter(|&other| other != axis) {
        cx.require_at_most(&indices[other], &dims[other], "needs indices no larger than the data on the other axes");
    }
    require_indices(cx, axis, &dims[axis]);
    Some(())
}

/// The flat position in `data` that each of the indices of GatherElements or ScatterElements names.
pub(super) fn element_positions(run: &Run, data: &Tensor) -> Result<Vec<usize>, Refusal> {
    let axis = from_front(run.int("axis").unwrap_or(0), data.rank());
    let indices = checked_indices(run, data.shape(), axis..axis + 1)?;
    let strides = strides(data.shape());
    let bases =
        positions(run.input(INDICES)?.shape(), |other, index| if other == axis { 0 } else { index * strides[other] });
    Ok(bases.into_iter().zip(indices).map(|(base, index)| base + index * strides[axis]).collect())
}

fn gather_elements(cx: &mut Cx) -> Inferred {
    require_element_indices(cx);
    match cx.shape(INDICES) {
        Some(indices) => cx.set_shape(0, indices.to_vec()),
        None => cx.set_rank(0, cx.rank(0)?),
    }
}

fn gather_elements_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    Ok(vec![input.pick(&run.shape(0)?, &element_positions(run, input)?)])
}

/// The dims that count the tuples of indices, and how many indices each holds. They index the axes from `first` on.
pub(super) fn index_tuples<'a>(cx: &mut Cx<'a>, dims: &[Dim], first: usize) -> Option<(&'a [Dim], usize)> {
    let (last, leading) = cx.shape_of_rank_at_least(INDICES, first + 1)?.split_last()?;
    let depth = usize::try_from(last.as_i64()?).ok()?;
    if depth > dims.len() - first {
        let message =
            format!("{} indexes {depth} axes, the last dim of {}, but {}", cx.title(), cx.name(INDICES), cx.show(0));
        let blames = [Aspect::Dim(leading.len()).of(INDICES), Aspect::Rank.of(0)];
        cx.report(Fault::new(Level::Fails, code::SHAPE_MISMATCH, message).at(At::Input(INDICES)).blaming(blames));
        return None;
    }
    require_index_tuples(cx, dims, first, depth);
    Some((leading, depth))
}

/// Where in `data` the block that each tuple of indices names begins, and the length of a block.
pub(super) fn tuple_blocks(run: &Run, data: &Tensor, batch_dims: usize) -> Result<(Vec<usize>, usize), Refusal> {
    let (&depth, leading) = run.input(INDICES)?.shape().split_last().unwrap_or((&0, &[]));
    let (dims, indexed) = (data.shape(), batch_dims..batch_dims + depth);
    let indices = checked_indices(run, dims, indexed.clone())?;
    if data.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let (strides, per_batch) = (strides(dims), count(&leading[batch_dims..]));
    let start = |tuple: usize| {
        let within = indices[tuple * depth..][..depth]
            .iter()
            .zip(&strides[indexed.clone()])
            .map(|(index, stride)| index * stride);
        tuple / per_batch % count(&dims[..batch_dims]) * count(&dims[batch_dims..]) + within.sum::<usize>()
    };
    Ok(((0..run.allow(leading)?).map(start).collect(), count(&dims[indexed.end..])))
}

fn gather_nd(cx: &mut Cx) -> Inferred {
    let Ok(batch_dims) = usize::try_from(cx.int("batch_dims").unwrap_or(0)) else {
        return cx.bad_attribute("batch_dims", "needs batch_dims to be 0 or more");
    };
    let dims = cx.shape_of_rank_at_least(0, batch_dims.saturating_add(1))?;
    let (leading, depth) = index_tuples(cx, dims, batch_dims)?;
    for (data, indices) in dims.iter().zip(leading).take(batch_dims) {
        // ONNX Runtime lets one batch of data serve all the indices.
        if *data != Dim::ONE {
            cx.require_equal(data, indices, "needs the same batch dims in its data and its indices");
        }
    }
    cx.set_shape(0, [leading, &dims[batch_dims + depth..]].concat())
}

fn gather_nd_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let (starts, length) = tuple_blocks(run, input, run.int("batch_dims").unwrap_or(0) as usize)?;
    Ok(vec![blocks(input, &run.shape(0)?, length, starts.into_iter())])
}
