//! Ops that make tensors or give elements another shape or order, and control flow.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Node, Type};

use super::elementwise::same_type;
use super::{alike, all_alike, data, values};
use crate::adapters::toolkit::facts::{ints, number, type_of};
use crate::adapters::toolkit::formula::{A, B, C, formula};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{
    befores_then_afters, reshaped, reversed, shuffle_pixels, squeezed, stacked, transpose,
};
use crate::adapters::toolkit::steps::{converted, count_to, give};
use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::adapter("shape", shape),
    Op::adapter("fill", fill),
    Op::adapter("fill_like", fill_like),
    Op::adapter("range_1d", range),
    Op::adapter("reshape", reshape),
    Op::adapter("flatten2d", flatten),
    Op::adapter("expand_dims", expand_dims),
    Op::adapter("squeeze", squeeze),
    Op::adapter("transpose", permute),
    Op::adapter("concat", |cx| cx.typed_then_computed(concat, values::interleaved)),
    Op::adapter("stack", stack),
    Op::adapter("split", split),
    Op::adapter("tile", tile),
    Op::adapter("reverse", reverse),
    Op::adapter("reverse_sequence", same_type),
    Op::adapter("band_part", |cx| cx.typed_then_computed(same_type, values::band)),
    Op::adapter("pad", pad),
    Op::adapter("pixel_shuffle", pixel_shuffle),
    Op::adapter("pixel_unshuffle", |cx| blocks(cx, "SpaceToDepth", "downscale_factor", "CRD")),
    Op::adapter("space_to_depth", |cx| blocks(cx, "SpaceToDepth", "block_size", "DCR")),
    Op::adapter("depth_to_space", |cx| blocks(cx, "DepthToSpace", "block_size", "DCR")),
    Op::adapter("while_loop", |cx| {
        cx.operands_under("loop_vars").into_iter().enumerate().try_for_each(|it| carry(cx, it))
    }),
    Op::adapter("block parameter", |cx| carry(cx, (0, 0))),
    // Its branches are typed where they are written.
    Op::adapter("cond", |_| None),
];

/// A loop's variable keeps its dtype and rank, while its sizes may change.
fn carry(cx: &mut Cx, (result, operand): (usize, usize)) -> Inferred {
    let dims = cx.rank(operand).map(|rank| vec![Dim::UNKNOWN; rank]);
    cx.dtype(operand).map_or(Some(()), |dtype| cx.set(result, Type::tensor(dtype, dims)))
}

fn shape(cx: &mut Cx) -> Inferred {
    let [x] = cx.parameters(1, ["x"])?;
    cx.set(0, Type::tensor(DType::Int32, vec![cx.rank(x).map_or(Dim::UNKNOWN, Dim::from)]));
    let sizes = cx.apply("Shape", &[cx.fact(x)], &[]);
    let sizes = cx.cast(&sizes, DType::Int32).into_owned();
    cx.set(0, sizes)
}

fn filled(cx: &mut Cx, value: usize, shape: &Fact) -> Inferred {
    let value = data(cx, value);
    let unknown = Type::tensor(value.dtype(), Vec::new()).into();
    cx.give("Expand", &[if value.shape().is_some() { &value } else { &unknown }, shape], &[])
}

fn fill(cx: &mut Cx) -> Inferred {
    let [shape, value] = cx.parameters(1, ["shape", "value"])?;
    filled(cx, value, cx.fact(shape))
}

fn fill_like(cx: &mut Cx) -> Inferred {
    let [like, value] = cx.parameters(1, ["ref_tensor", "value"])?;
    let shape = size_vector(cx, cx.shape(like)?.to_vec());
    filled(cx, value, &shape)
}

fn range(cx: &mut Cx) -> Inferred {
    let bounds = cx.parameters(3, ["start", "end", "step"])?;
    let [start, end, step] = alike(cx, bounds);
    // coremltools counts the steps in float32, in which 0.3 / 0.1 is 3. ONNX Runtime's double makes it a little more.
    if start.dtype().is_some_and(DType::is_float)
        && let [Some(first), Some(last), Some(stride)] =
            [&start, &end, &step].map(|it| it.constant()?.to_f32().first().copied())
        && let count = ((last - first) / stride).ceil()
        && (0.0..1e9).contains(&count)
    {
        let positions = count_to(cx, Dim::from(count as i64));
        let positions = cx.quietly(|cx| converted(cx, &positions, start.dtype()).into_owned());
        return give(cx, |cx| formula(cx, B + A * C, &[&positions, &start, &step]));
    }
    cx.give("Range", &[&start, &end, &step], &[])
}

/// A 0 copies the axis that is as far from the end, and is 1 where there is none.
fn reshape(cx: &mut Cx) -> Inferred {
    let [x, shape] = cx.parameters(2, ["x", "shape"])?;
    let (fact, mut target) = (data(cx, x), cx.sizes(shape).unwrap_or_default());
    if !target.contains(&Dim::ZERO) {
        return cx.give("Reshape", &[&fact, cx.fact(shape)], &[]);
    }
    // On an input of open size coremltools prints the 0 itself, and goes on from that.
    if cx.shape(x).is_some() && fact.count().is_none() {
        return cx.set(0, Type::tensor(fact.dtype(), vec![Dim::UNKNOWN; target.len()]));
    }
    let copied =
        |back| cx.shape(x).map_or(Dim::UNKNOWN, |dims| dims.iter().nth_back(back).cloned().unwrap_or(Dim::ONE));
    for (back, size) in target.iter_mut().rev().enumerate().filter(|(_, size)| **size == Dim::ZERO) {
        *size = copied(back);
    }
    let result = reshaped(cx, &fact, target);
    cx.set(0, result)
}

fn flatten(cx: &mut Cx) -> Inferred {
    let [x, axis] = cx.parameters(1, ["x", "axis"])?;
    let x = data(cx, x);
    cx.give("Flatten", &[&x], &[("axis", cx.int_or(axis, 1)?.into())])
}

fn expand_dims(cx: &mut Cx) -> Inferred {
    let [x, axes] = cx.parameters(2, ["x", "axes"])?;
    let x = data(cx, x);
    cx.give("Unsqueeze", &[&x, cx.fact(axes)], &[])
}

/// Only an axis that coremltools knows to be 1 goes. Where it may know more than we do, the rank is left open.
fn squeeze(cx: &mut Cx) -> Inferred {
    let [x, axes] = cx.parameters(1, ["x", "axes"])?;
    let (fact, dims) = (data(cx, x), cx.shape(x)?);
    let listed = cx.ints_or(axes, &(0..dims.len() as i64).collect::<Vec<_>>())?;
    let listed = cx.axes(&listed, dims.len(), At::Input(axes))?.into_iter();
    let (ones, open): (Vec<_>, Vec<_>) = listed
        .filter(|&axis| dims[axis].as_i64().is_none_or(|size| size == 1))
        .partition(|&axis| dims[axis] == Dim::ONE);
    let is_kept = |&axis: &usize| dims[axis].as_symbol().is_some_and(|symbol| symbol.is_printable());
    if !open.iter().all(is_kept) {
        return cx.set(0, Type::tensor(fact.dtype(), None));
    }
    let result = squeezed(cx, &fact, &ones.into_iter().map(|axis| axis as i64).collect::<Vec<_>>());
    cx.set(0, result)
}

fn permute(cx: &mut Cx) -> Inferred {
    let [x, order] = cx.parameters(2, ["x", "perm"])?;
    transpose(cx, x, order)?;
    let dtype = data(cx, x).dtype();
    if dtype == cx.dtype(x) { Some(()) } else { cx.set_dtype(0, dtype) }
}

/// The `values`, of which those that the text leaves out are scalars if another is.
fn members(cx: &mut Cx) -> Vec<Fact> {
    let operands = cx.operands_under("values");
    let are_scalars = operands.iter().any(|&operand| cx.rank(operand) == Some(0));
    let member = |fact: Cow<'_, Fact>| match fact.shape() {
        None if are_scalars => Type::tensor(fact.dtype(), Vec::new()).into(),
        _ => fact.into_owned(),
    };
    all_alike(cx, &operands).into_iter().map(member).collect()
}

fn concat(cx: &mut Cx) -> Inferred {
    let [_, axis, interleaves] = cx.parameters(2, ["values", "axis", "interleave"])?;
    let operands = cx.operands_under("values");
    let joined = if operands.iter().any(|&operand| cx.rank(operand) == Some(0)) {
        let members = members(cx);
        stacked(cx, &members.iter().collect::<Vec<_>>(), 0)
    } else {
        let members = all_alike(cx, &operands);
        let members: Vec<_> = members.iter().map(|member| &**member).collect();
        cx.apply("Concat", &members, &[("axis", cx.int_of(axis)?.into())])
    };
    cx.set(0, if cx.flag_or(interleaves, false) == Some(false) { joined } else { type_of(&joined) })
}

fn stack(cx: &mut Cx) -> Inferred {
    let [_, axis] = cx.parameters(2, ["values", "axis"])?;
    let members = members(cx);
    let result = stacked(cx, &members.iter().collect::<Vec<_>>(), cx.int_of(axis)?);
    cx.set(0, result)
}

fn split(cx: &mut Cx) -> Inferred {
    let [x, axis, count, sizes] = cx.parameters(2, ["x", "axis", "num_splits", "split_sizes"])?;
    let (fact, written, results) = (data(cx, x), cx.int_of(axis)?, cx.output_count().max(1));
    let mut node = Node::new("Split", &[], &[]).with("axis", written);
    let mut inputs = vec![Some(&*fact)];
    if cx.has(sizes) {
        inputs.push(Some(cx.fact(sizes)));
    } else {
        let dims = cx.shape(x)?;
        let size = &dims[cx.axis(written, dims.len(), At::Input(axis))?];
        let count = Dim::from(cx.int_of(count).filter(|&count| count > 0)?);
        cx.require_equal(&count, &results.into(), "needs a result for each piece");
        cx.require_multiple(size, &count, "needs pieces of equal size");
        node = node.with("num_outputs", results as i64);
    }
    let pieces = cx.apply_node(node, None, &inputs, results);
    pieces.into_iter().enumerate().try_for_each(|(result, piece)| cx.set(result, piece))
}

fn tile(cx: &mut Cx) -> Inferred {
    let [x, repeats] = cx.parameters(2, ["x", "reps"])?;
    let x = data(cx, x);
    cx.give("Tile", &[&x, cx.fact(repeats)], &[])
}

fn reverse(cx: &mut Cx) -> Inferred {
    let [x, axes] = cx.parameters(1, ["x", "axes"])?;
    let all: Vec<_> = (0..cx.rank(x)? as i64).collect();
    let x = data(cx, x);
    let result = reversed(cx, &x, &cx.ints_or(axes, &all)?);
    cx.set(0, result)
}

/// Each pair of pads is for one of the last axes.
fn pad(cx: &mut Cx) -> Inferred {
    let [x, pads, mode, value] = cx.parameters(2, ["x", "pad", "mode", "constant_val"])?;
    let x = data(cx, x);
    let (mode, widths) = (
        cx.word_among(mode, &[("constant", "constant"), ("reflect", "reflect"), ("replicate", "edge")])?,
        cx.sizes(pads)?,
    );
    if let Some(width) = widths.iter().find(|width| width.as_i64().is_some_and(|width| width < 0)) {
        return cx.fail(code::INVALID_OPERAND, At::Input(pads), format!("cannot pad by {width}"));
    }
    let axes = ints(&(-(widths.len() as i64 / 2)..0).collect::<Vec<_>>());
    let value = cx.float_or(value, 0.0).map(|value| number(&x, value)).unwrap_or_default();
    cx.give("Pad", &[&x, &size_vector(cx, befores_then_afters(&widths)), &value, &axes], &[("mode", mode.into())])
}

fn pixel_shuffle(cx: &mut Cx) -> Inferred {
    let [x, factor] = cx.parameters(2, ["x", "upscale_factor"])?;
    shuffle_pixels(cx, x, factor)
}

fn blocks(cx: &mut Cx, op: &str, parameter: &str, mode: &str) -> Inferred {
    let [x, size] = cx.parameters(2, ["x", parameter])?;
    cx.give(op, &[cx.fact(x)], &[("blocksize", cx.int_of(size)?.into()), ("mode", mode.into())])
}
