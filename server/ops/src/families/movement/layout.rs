//! Ops that reorder or repeat all of a tensor's elements.

use tensorlint_dims::Dim;
use tensorlint_graph::show_shape;

use super::require_single;
use super::strided::{filled, permuted, remapped, strides};
use crate::Trait::*;
use crate::{
    Aspect, At, Computed, Cx, Fault, Inferred, Level, Moved, Op, Refusal, Run, batching, code, opsets, ranges, sizes,
};

pub(crate) const OPS: &[Op] = &[
    Op::new("Transpose", transpose)
        .batches(batching::arranging::transpose)
        .with(&[Arranges, Regular])
        .kernel(transpose_kernel)
        .moves(Moved::FIRST)
        .flow(sizes::same_span),
    Op::new("Expand", expand)
        .batches(batching::arranging::expand)
        .shaped_by(1)
        .with(&[Arranges, Regular])
        .kernel(repeat_kernel)
        .moves(Moved::FIRST)
        .flow(sizes::same_span),
    Op::new("Tile", tile)
        .batches(batching::arranging::tile)
        .with(&[Arranges, CheckedOnlyWhenRun])
        .kernel(repeat_kernel)
        .moves(Moved::FIRST)
        .flow(sizes::same_span),
    Op::new("DepthToSpace", depth_to_space).range(ranges::movement::rearranged).kernel(depth_to_space_kernel),
    Op::new("SpaceToDepth", space_to_depth)
        .converts(opsets::movement::space_to_depth)
        .range(ranges::movement::rearranged)
        .kernel(space_to_depth_kernel),
    Op::new("ReverseSequence", reverse_sequence).kernel(reverse_sequence_kernel).moves(Moved::FIRST),
    Op::new("Trilu", trilu)
        .converts(opsets::movement::trilu)
        .batches(batching::computing::of_matrices)
        .range(ranges::movement::with_zeros)
        .kernel(trilu_kernel),
    Op::new("Trilu", trilu).range(ranges::movement::with_zeros).domain("com.microsoft").kernel(trilu_kernel),
];

fn transpose(cx: &mut Cx) -> Inferred {
    let Some(perm) = cx.ints("perm").filter(|perm| !perm.is_empty()) else {
        return cx.set_shape(0, cx.shape(0)?.iter().rev().cloned().collect());
    };
    let rank = cx.rank(0).unwrap_or(perm.len());
    cx.set_rank(0, rank);
    if perm.len() != rank {
        let what =
            format!("needs one entry of perm for each axis, but perm is {} and {}", show_shape(perm), cx.show(0));
        let fault = Fault::new(Level::Fails, code::RANK_MISMATCH, format!("{} {what}", cx.title()));
        cx.report(fault.at(At::attribute("perm")).blaming([Aspect::Rank.of(0)]));
        return cx.set(0, cx.output(0).ty.without_shape());
    }
    let mut sorted = perm.to_vec();
    sorted.sort_unstable();
    if !sorted.into_iter().eq(0..rank as i64) {
        let what = format!("needs perm to hold each of 0 to {} once, but it is {}", rank - 1, show_shape(perm));
        return cx.fail(code::INVALID_AXIS, At::attribute("perm"), what);
    }
    let dims = cx.shape(0)?;
    cx.set_shape(0, perm.iter().map(|&axis| dims[axis as usize].clone()).collect())
}

fn transpose_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let perm: Vec<usize> = match run.ints("perm").filter(|perm| !perm.is_empty()) {
        Some(perm) => perm.iter().map(|&axis| axis as usize).collect(),
        None => (0..input.rank()).rev().collect(),
    };
    Ok(vec![permuted(input, input.shape(), &perm, &run.shape(0)?)])
}

fn expand(cx: &mut Cx) -> Inferred {
    let target: Vec<Dim> = cx.sizes(1)?.iter().map(|size| cx.require_size(size)).collect();
    let shape = cx.broadcast(cx.shape(0)?, &target);
    cx.set_shape(0, shape)
}

fn tile(cx: &mut Cx) -> Inferred {
    if cx.version() < 6 {
        return tile_one_axis(cx);
    }
    cx.shape_of_rank(1, 1)?;
    let repeats = cx.sizes(1);
    let rank = cx.rank(0).or(repeats.as_ref().map(Vec::len))?;
    cx.set_rank(0, rank);
    let (dims, repeats) = (cx.shape(0)?, repeats?);
    if repeats.len() != rank {
        let what =
            format!("needs one repeat for each axis, but {} has {} and {}", cx.name(1), repeats.len(), cx.show(0));
        return cx.fail(code::INVALID_OPERAND, At::Input(1), what);
    }
    let shape = dims.iter().zip(&repeats).map(|(dim, repeat)| dim * cx.require_size(repeat)).collect();
    cx.set_shape(0, shape)
}

/// At opset 1 the operands are one count and one axis.
fn tile_one_axis(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape(0)?.to_vec();
    cx.set_rank(0, shape.len());
    let number = |operand| Some(*cx.constant(operand)?.to_f64().first()? as i64);
    let (repeat, axis) = (number(1)?, number(2)?);
    let axis = cx.axis(axis, shape.len(), At::Input(2))?;
    shape[axis] = &shape[axis] * repeat;
    cx.set_shape(0, shape)
}

/// Expand and Tile both read each axis of the input round and round.
fn repeat_kernel(run: &mut Run) -> Computed {
    let (input, shape) = (run.input(0)?, run.shape(0)?);
    let aligned = [&vec![1; shape.len() - input.rank()], input.shape()].concat();
    Ok(vec![remapped(&input.reshaped(&aligned), &shape, None, |axis, index| index.checked_rem(aligned[axis]))])
}

fn block_size(cx: &mut Cx) -> Option<Dim> {
    cx.set_rank(0, 4);
    match cx.int("blocksize")? {
        size @ 1.. => Some(size.into()),
        size => cx.bad_attribute("blocksize", format!("needs a positive blocksize, but it is {size}")),
    }
}

fn depth_to_space(cx: &mut Cx) -> Inferred {
    let block = block_size(cx)?;
    let dims = cx.shape_of_rank(0, 4)?;
    let channels = cx.require_multiple(&dims[1], &(&block * &block), "needs channels that fill whole blocks");
    cx.set_shape(0, vec![dims[0].clone(), channels, &dims[2] * &block, &dims[3] * &block])
}

fn space_to_depth(cx: &mut Cx) -> Inferred {
    let block = block_size(cx)?;
    let dims = cx.shape_of_rank(0, 4)?;
    let [height, width] = [2, 3].map(|axis| cx.require_multiple(&dims[axis], &block, "needs an image of whole blocks"));
    cx.set_shape(0, vec![dims[0].clone(), &dims[1] * &block * &block, height, width])
}

fn depth_to_space_kernel(run: &mut Run) -> Computed {
    let (input, shape) = (run.input(0)?, run.shape(0)?);
    let block = run.int("blocksize").unwrap_or(1) as usize;
    let (batch, channels, height, width) = (shape[0], shape[1], input.shape()[2], input.shape()[3]);
    Ok(vec![if run.string("mode") == Some("CRD") {
        permuted(input, &[batch, channels, block, block, height, width], &[0, 1, 4, 2, 5, 3], &shape)
    } else {
        permuted(input, &[batch, block, block, channels, height, width], &[0, 3, 4, 1, 5, 2], &shape)
    }])
}

fn space_to_depth_kernel(run: &mut Run) -> Computed {
    let (input, shape) = (run.input(0)?, run.shape(0)?);
    let block = run.int("blocksize").unwrap_or(1) as usize;
    let view = [shape[0], input.shape()[1], shape[2], block, shape[3], block];
    let perm = if run.string("mode") == Some("CRD") { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    Ok(vec![permuted(input, &view, &perm, &shape)])
}

fn reverse_sequence(cx: &mut Cx) -> Inferred {
    let dims = cx.shape_of_rank_at_least(0, 2)?;
    cx.set_shape(0, dims.to_vec());
    match (cx.int("batch_axis")?, cx.int("time_axis")?) {
        (batch @ 0, 1) | (batch @ 1, 0) => {
            cx.require_shape(1, &dims[batch as usize..][..1], "needs one length for each sample");
            Some(())
        }
        (batch, time) => {
            let what = format!("needs batch_axis and time_axis to be 0 and 1 in either order, not {batch} and {time}");
            // ONNX Runtime checks only that they differ and are under 2.
            if batch != time && batch.max(time) < 2 {
                return cx.disapprove(code::INVALID_ATTRIBUTE, At::attribute("batch_axis"), what);
            }
            cx.bad_attribute("batch_axis", what)
        }
    }
}

fn reverse_sequence_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let lengths = run.input(1)?.ints().ok_or_else(|| Refusal::unsupported("its lengths are not integers"))?;
    if run.int("time_axis").min(run.int("batch_axis")) < Some(0) {
        return Err(Refusal::unsupported("it has a negative axis"));
    }
    let time_axis = usize::from(run.flag("time_axis"));
    let (shape, steps) = (input.shape(), input.shape()[time_axis]);
    if let Some(length) = lengths.iter().find(|length| !(0..=steps as i64).contains(length)) {
        return Err(run.fails(
            code::INDEX_OUT_OF_RANGE,
            1,
            format!("is given a length of {length}, but there are {steps} steps"),
        ));
    }
    let strides = strides(shape);
    let source = |at: usize| {
        let leading = [at / strides[0], at / strides[1] % shape[1]];
        let (step, length) = (leading[time_axis], lengths[leading[1 - time_axis]] as usize);
        if step < length { at - step * strides[time_axis] + (length - 1 - step) * strides[time_axis] } else { at }
    };
    Ok(vec![input.pick(shape, &(0..input.len()).map(source).collect::<Vec<_>>())])
}

fn trilu(cx: &mut Cx) -> Inferred {
    let dims = cx.shape_of_rank_at_least(0, 2)?;
    cx.set_shape(0, dims.to_vec());
    require_single(cx, 1, "diagonal")
}

fn trilu_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let diagonal = run.optional(1).and_then(|diagonal| diagonal.ints()?.first().copied()).unwrap_or(0);
    let (rows, columns) = (input.shape()[input.rank() - 2], input.shape()[input.rank() - 1]);
    let upper = run.flag("upper");
    let source = |at: usize| {
        let above = (at % columns) as i64 - (at / columns % rows) as i64;
        if (upper && above >= diagonal) || (!upper && above <= diagonal) { at } else { input.len() }
    };
    let sources: Vec<usize> = (0..input.len()).map(source).collect();
    Ok(vec![filled(input, input.shape(), None, &sources)])
}
