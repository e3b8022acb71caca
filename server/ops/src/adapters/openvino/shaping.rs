//! Ops that read a shape, give elements another one, or make a tensor of a computed size.

use tensorlint_dims::{Bounds, Comparison, Dim};
use tensorlint_graph::{DType, Fact, Shape, Type, show_shape};

use super::{axis_in, begin, index_dtype, values};
use crate::adapters::toolkit::layouts::{self, size_vector, viewed};
use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::adapter("ShapeOf", shape_of),
    Op::adapter("Reshape", reshape),
    Op::adapter("Squeeze", squeeze),
    Op::adapter("Unsqueeze", unsqueeze),
    Op::adapter("Transpose", transpose),
    Op::adapter("Concat", concat),
    Op::adapter("Split", split),
    Op::adapter("VariadicSplit", split),
    Op::adapter("Broadcast", |cx| cx.typed_then_computed(broadcast, values::broadcast)),
    Op::adapter("Tile", tile),
    Op::adapter("Pad", |cx| cx.typed_then_computed(pad, values::padded)),
    Op::adapter("Roll", |cx| cx.typed_then_computed(|cx| reorder(cx, 3), values::reordered)),
    Op::adapter("Reverse", |cx| cx.typed_then_computed(|cx| reorder(cx, 2), values::reordered)),
    Op::adapter("ReverseSequence", |cx| reorder(cx, 2)),
    Op::adapter("ShuffleChannels", |cx| cx.typed_then_computed(shuffle_channels, values::reordered)),
    Op::adapter("DepthToSpace", |cx| cx.typed_then_computed(move_blocks, values::moved_blocks)),
    Op::adapter("SpaceToDepth", |cx| cx.typed_then_computed(move_blocks, values::moved_blocks)),
    Op::adapter("Range", range),
    Op::adapter("Eye", eye),
    Op::adapter("OneHot", |cx| cx.typed_then_computed(one_hot, values::one_hot)),
    Op::adapter("NonZero", non_zero),
];

fn shape_of(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let dtype = index_dtype(cx, "output_type", DType::Int64);
    cx.set(0, Type::tensor(dtype, vec![cx.rank(0).map_or(Dim::UNKNOWN, Dim::from)]));
    let range = dtype?.integer_range()?;
    let fits = |dim: &&Dim| dim.as_i64().is_none_or(|size| range.contains(&size.into()));
    cx.set_sizes(0, cx.shape(0)?.iter().filter(fits).map(Dim::as_size).collect())
}

fn reshape(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let (copies_zeros, scalar) = (cx.setting_or("special_zero", false)?, Fact::sizes(Vec::new()));
    let target = if cx.rank(1) == Some(0) { &scalar } else { cx.fact(1) };
    cx.give("Reshape", &[cx.fact(0), target], &[("allowzero", i64::from(!copies_zeros).into())])
}

/// An axis that is not 1 stays. A dynamic one is taken to be 1, unless the op allows that it is not.
fn squeeze(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    if !cx.has(1) || cx.fact(1).count() == Some(0) {
        return cx.give("Squeeze", &[cx.fact(0)], &[]);
    }
    let dims = cx.shape(0)?;
    let mut kept: Vec<_> = dims.iter().cloned().map(Some).collect();
    for axis in cx.ints_of(1)? {
        let axis = cx.axis(axis, dims.len().max(1), At::Input(1))?;
        match dims.get(axis).map(|dim| dim.compare(&Dim::ONE)) {
            Some(Comparison::CannotTell) if cx.flag("allow_axis_skip") => return None,
            // OpenVINO may know less of a computed size than we do.
            Some(Comparison::Different) if dims[axis].as_i64().is_none() => return None,
            Some(Comparison::Different) | None => {}
            Some(_) => kept[axis] = None,
        }
    }
    cx.set(0, viewed(cx, cx.fact(0), kept.into_iter().flatten().collect()))
}

fn unsqueeze(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    cx.give("Unsqueeze", &[cx.fact(0), cx.fact(1)], &[])
}

fn transpose(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    cx.rank(0).map(|rank| cx.set_rank(0, rank));
    let order = if cx.fact(1).count() == Some(0) { Vec::new() } else { cx.ints_of(1)? };
    cx.give("Transpose", &[cx.fact(0)], &[("perm", order.into())])
}

fn concat(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=usize::MAX, 1)?;
    let axis: i64 = cx.setting("axis")?;
    (1..cx.input_count()).all(|operand| cx.require_same_dtype(0, operand));
    let operands: Vec<_> = (0..cx.input_count()).map(|operand| cx.fact(operand)).collect();
    cx.give("Concat", &operands, &[("axis", axis.into())])
}

/// Split cuts into equal parts. Of VariadicSplit's lengths, one may be -1 for the rest.
fn split(cx: &mut Cx) -> Inferred {
    let (operands, parts) = (if cx.op() == "Split" { 2 } else { 3 }, cx.output_count());
    begin(cx, operands..=operands, usize::MAX)?;
    let dims = cx.shape(0)?;
    (0..parts).try_for_each(|result| cx.set_rank(result, dims.len()))?;
    let axis = axis_in(cx, 1)?;
    let attributes = [("axis", (axis as i64).into())];
    if operands == 2 {
        return match cx.setting_or("num_splits", parts as i64)? {
            count if count == parts as i64 => cx.give("Split", &[cx.fact(0)], &attributes),
            count => cx.bad_attribute("num_splits", format!("has {count} splits, but {parts} output ports")),
        };
    }
    let mut lengths = cx.sizes(2).unwrap_or_else(|| vec![Dim::UNKNOWN; parts]);
    if let Some(rest) = lengths.iter().position(|length| length.as_i64() == Some(-1)) {
        lengths[rest] = &dims[axis] - (Dim::sum(&lengths) + 1);
    }
    cx.give("Split", &[cx.fact(0), &size_vector(cx, lengths)], &attributes)
}

fn broadcast(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=3, 1)?;
    let mode = cx.choice("mode", &["numpy", "bidirectional", "explicit", "none", "pdpd"])?;
    if mode == "bidirectional" {
        return cx.give("Expand", &[cx.fact(0), cx.fact(1)], &[]);
    }
    let target: Shape = cx.sizes(1)?.iter().map(|size| cx.require_size(size)).collect();
    if mode != "numpy" {
        return cx.give_type(cx.dtype(0), target);
    }
    cx.require_broadcasts_to(0, &target);
    let expanded = cx.apply("Expand", &[cx.fact(0), cx.fact(1)], &[]);
    // Where the target is unknown, only a size other than 1 tells what it is.
    let known = expanded.shape().filter(|dims| dims.len() == target.len()).unwrap_or(&target);
    let shape = target.iter().zip(known).map(|(size, known)| if size.is_unknown() { known } else { size }.clone());
    cx.set(0, viewed(cx, &expanded, shape.collect()))
}

fn tile(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    layouts::tile(cx, &cx.sizes(1)?)
}

fn pad(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=4, 1)?;
    let mode = cx.choice("pad_mode", &["constant", "edge", "reflect", "symmetric"])?;
    if mode == "constant" {
        cx.require_same_dtype(0, 3);
    }
    cx.rank(0).map(|rank| cx.set_rank(0, rank));
    let pads = [cx.sizes(1)?, cx.sizes(2)?].concat();
    // OpenVINO copies from an edge before it crops, and ONNX after.
    let is_unlike = mode == "symmetric" || (mode != "constant" && pads.iter().any(|pad| pad.bounds().at_most(-1)));
    let pads = size_vector(cx, pads);
    let inputs = [cx.fact(0), &pads, cx.fact(3)];
    if is_unlike {
        let padded = cx.apply("Pad", &inputs[..2], &[]);
        return cx.give_type(padded.dtype(), padded.shape()?.to_vec());
    }
    cx.give("Pad", &inputs[..if mode == "constant" { cx.input_count() - 1 } else { 2 }], &[("mode", mode.into())])
}

fn reorder(cx: &mut Cx, operands: usize) -> Inferred {
    begin(cx, operands..=operands, 1)?;
    cx.give_same_type()
}

fn shuffle_channels(cx: &mut Cx) -> Inferred {
    reorder(cx, 1)?;
    let (dims, axis, groups) = (cx.shape(0)?, cx.setting_or("axis", 1)?, cx.count_setting("group", Some(1))?);
    let axis = cx.axis(axis, dims.len(), At::attribute("axis"))?;
    cx.require_multiple(&dims[axis], &groups.into(), "needs groups of equally many channels");
    Some(())
}

fn move_blocks(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let (size, mode) = (cx.count_setting("block_size", Some(1))?, cx.choice("mode", &["blocks_first", "depth_first"])?);
    let (dims, to_space) = (cx.shape_of_rank_at_least(0, 3)?, cx.op() == "DepthToSpace");
    if dims.len() == 4 && (to_space || mode == "blocks_first") {
        let mode = if mode == "blocks_first" { "DCR" } else { "CRD" };
        return cx.give(cx.op(), &[cx.fact(0)], &[("blocksize", size.into()), ("mode", mode.into())]);
    }
    let (block, mut shape) = (Dim::product(&vec![size.into(); dims.len() - 2]), dims.to_vec());
    for (axis, dim) in shape.iter_mut().enumerate().skip(1) {
        let factor = if axis == 1 { block.clone() } else { size.into() };
        *dim = if (axis == 1) == to_space {
            cx.require_multiple(dim, &factor, "needs whole blocks")
        } else {
            &*dim * factor
        };
    }
    cx.give_type(cx.dtype(0), shape)
}

fn range(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 1)?;
    let dtype = cx.dtype_setting("output_type", cx.dtype(0));
    cx.set(0, Type::tensor(dtype, vec![Dim::UNKNOWN]));
    let [start, stop, step] = [0, 1, 2].map(|operand| Some(cx.cast(cx.fact(operand), dtype?)));
    cx.give("Range", &[&*start?, &*stop?, &*step?], &[])
}

fn eye(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=4, 1)?;
    let batch = if cx.has(3) { cx.sizes(3) } else { Some(Vec::new()) };
    let shape = batch.map(|batch| [batch, vec![cx.size(0), cx.size(1)]].concat());
    cx.give_type(cx.dtype_setting("output_type", None), shape)
}

fn one_hot(cx: &mut Cx) -> Inferred {
    begin(cx, 4..=4, 1)?;
    cx.set_dtype(0, cx.dtype(2));
    let (mut shape, axis) = (cx.shape(0)?.to_vec(), cx.setting("axis")?);
    if cx.rank(1).is_some_and(|rank| rank > 0) {
        let what = format!("needs a scalar as its depth, not one of shape {}", show_shape(cx.shape(1)?));
        return cx.fail(code::RANK_MISMATCH, At::Input(1), what);
    }
    shape.insert(cx.axis(axis, shape.len() + 1, At::attribute("axis"))?, cx.size(1));
    cx.give_type(cx.dtype(2), shape)
}

fn non_zero(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let rank = cx.rank(0).filter(|&rank| rank > 0).map_or(Dim::UNKNOWN, Dim::from);
    cx.give_type(index_dtype(cx, "output_type", DType::Int64), vec![rank, cx.data_size(0, 1, Bounds::NON_NEGATIVE)])
}
