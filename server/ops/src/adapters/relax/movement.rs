//! Ops that give elements another shape or order.

use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Node, limits};

use super::members;
use crate::adapters::toolkit::facts::{ints, number, tuple, type_of};
use crate::adapters::toolkit::layouts::{size_vector, tile};
use crate::adapters::toolkit::steps::{
    befores_then_afters, flattened, reshaped, reversed, shuffle_pixels, squeezed, stacked, transpose,
};
use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::adapter("R.reshape", reshape),
    Op::adapter("R.flatten", |cx| cx.give("Reshape", &[cx.fact(0), &ints(&[-1])], &[])),
    Op::adapter("R.nn.batch_flatten", |cx| cx.give("Flatten", &[cx.fact(0)], &[])),
    Op::adapter("R.expand_dims", expand_dims),
    Op::adapter("R.squeeze", squeeze),
    Op::adapter("R.permute_dims", permute),
    Op::adapter("R.broadcast_to", broadcast),
    Op::adapter("R.concat", concat),
    Op::adapter("R.stack", stack),
    Op::adapter("R.split", split),
    Op::adapter("R.tile", repeat_whole),
    Op::adapter("R.repeat", repeat),
    Op::adapter("R.flip", flip),
    Op::adapter("R.nn.pad", pad),
    Op::adapter("R.nn.pixel_shuffle", pixel_shuffle),
];

fn reshape(cx: &mut Cx) -> Inferred {
    let [x, shape] = cx.parameters(2, ["x", "shape"])?;
    // In a plain tuple a 0 copies a dim. `R.shape` is what TVM prints once it has done so.
    let is_literal = cx.node().input(shape)?.starts_with("R.shape");
    cx.give("Reshape", &[cx.fact(x), cx.fact(shape)], &[("allowzero", i64::from(is_literal).into())])
}

fn expand_dims(cx: &mut Cx) -> Inferred {
    let [x, axes] = cx.parameters(2, ["x", "axis"])?;
    cx.give("Unsqueeze", &[cx.fact(x), &ints(&cx.ints_of(axes)?)], &[])
}

/// An axis of a known size other than 1 is left as it is.
fn squeeze(cx: &mut Cx) -> Inferred {
    let [x, axes] = cx.parameters(1, ["x", "axis"])?;
    if !cx.has(axes) {
        return cx.give("Squeeze", &[cx.fact(x)], &[]);
    }
    let dims = cx.shape(x)?;
    let axes = cx.axes(&cx.ints_of(axes)?, dims.len(), At::Input(axes))?;
    let dropped = axes.into_iter().filter(|&axis| dims[axis].as_i64().is_none_or(|size| size == 1));
    let result = squeezed(cx, cx.fact(x), &dropped.map(|axis| axis as i64).collect::<Vec<_>>());
    cx.set(0, result)
}

fn permute(cx: &mut Cx) -> Inferred {
    let [x, axes] = cx.parameters(1, ["x", "axes"])?;
    if cx.has(axes) { transpose(cx, x, axes) } else { cx.give("Transpose", &[cx.fact(x)], &[]) }
}

fn broadcast(cx: &mut Cx) -> Inferred {
    let [x, shape] = cx.parameters(2, ["x", "shape"])?;
    let target: Vec<_> = cx.sizes(shape)?.iter().map(|size| cx.require_size(size)).collect();
    cx.require_broadcasts_to(x, &target);
    let expanded = cx.apply("Expand", &[cx.fact(x), cx.fact(shape)], &[]);
    cx.set(0, expanded);
    if cx.output(0).shape() == Some(&target) { Some(()) } else { cx.set_shape(0, target) }
}

fn concat(cx: &mut Cx) -> Inferred {
    let [_, axis] = cx.parameters(0, ["tensors", "axis"])?;
    let members = members(cx)?;
    cx.give("Concat", &members, &[("axis", cx.int_or(axis, 0)?.into())])
}

fn stack(cx: &mut Cx) -> Inferred {
    let [_, axis] = cx.parameters(0, ["tensors", "axis"])?;
    let members = members(cx)?;
    let result = stacked(cx, &members, cx.int_or(axis, 0)?);
    cx.set(0, result)
}

/// Cuts at the given indices, or into a number of sections of which the last may be short. One piece is no tuple.
fn split(cx: &mut Cx) -> Inferred {
    let [x, cuts, axis] = cx.parameters(2, ["x", "indices_or_sections", "axis"])?;
    let (dims, written) = (cx.shape(x)?, cx.int_or(axis, 0)?);
    let size = &dims[cx.axis(written, dims.len(), At::Input(axis))?];
    let inner: Vec<Dim> = if cx.rank(cuts)? == 0 {
        let count = cx.int_of(cuts)?;
        if !(1..=limits::FOLDED_ELEMENTS as i64).contains(&count) {
            return (count < 1)
                .then(|| cx.fail(code::INVALID_OPERAND, At::Input(cuts), "needs at least one section"))?;
        } else if size.as_i64().is_none() && count > 1 {
            let node = Node::new("Split", &[], &[]).with("axis", written).with("num_outputs", count);
            let pieces = cx.apply_node(node, None, &[Some(cx.fact(x))], count as usize);
            return cx.set(0, tuple(pieces));
        }
        (1..count).map(|piece| size.ceil_div(&count.into()) * piece).collect()
    } else {
        cx.sizes(cuts)?.iter().map(|cut| Dim::max(cut, &Dim::ZERO)).collect()
    };
    let bounds = [vec![Dim::ZERO], inner, vec![i64::MAX.into()]].concat();
    let mut piece = |bounds: &[Dim]| {
        let [start, end] = [0, 1].map(|side| size_vector(cx, vec![bounds[side].clone()]));
        cx.apply("Slice", &[cx.fact(x), &start, &end, &ints(&[written])], &[])
    };
    let mut pieces: Vec<Fact> = bounds.windows(2).map(&mut piece).collect();
    cx.set(0, if pieces.len() == 1 { pieces.remove(0) } else { tuple(pieces) })
}

fn repeat_whole(cx: &mut Cx) -> Inferred {
    let [_, repeats] = cx.parameters(2, ["data", "repeats"])?;
    tile(cx, &cx.sizes(repeats)?)
}

fn repeat(cx: &mut Cx) -> Inferred {
    let [x, count, axis] = cx.parameters(2, ["data", "repeats", "axis"])?;
    let x = if cx.has(axis) { cx.fact(x).clone() } else { flattened(cx, cx.fact(x)) };
    let mut shape = x.shape()?.to_vec();
    let axis = cx.axis(cx.int_or(axis, 0)?, shape.len(), At::Input(axis))?;
    let mut repeats = vec![Dim::ONE; shape.len() + 1];
    repeats[axis + 1] = cx.size(count);
    shape[axis] = &shape[axis] * &repeats[axis + 1];
    let column = cx.apply("Unsqueeze", &[&x, &ints(&[axis as i64 + 1])], &[]);
    let tiled = cx.apply("Tile", &[&column, &size_vector(cx, repeats)], &[]);
    let result = reshaped(cx, &tiled, shape);
    cx.set(0, result)
}

fn flip(cx: &mut Cx) -> Inferred {
    let [x, axis] = cx.parameters(2, ["data", "axis"])?;
    let result = reversed(cx, cx.fact(x), &cx.ints_of(axis)?);
    cx.set(0, result)
}

fn pad(cx: &mut Cx) -> Inferred {
    let [x, widths, mode, value] = cx.parameters(2, ["data", "pad_width", "pad_mode", "pad_value"])?;
    let modes = [("constant", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")];
    let word = cx.text_or(mode, "constant");
    let mode = modes.iter().find(|mode| Some(mode.0) == word).map(|mode| mode.1);
    let pads = size_vector(cx, befores_then_afters(&cx.sizes(widths)?));
    let value = cx.float_or(value, 0.0).map(|value| number(cx.fact(x), value)).unwrap_or_default();
    let padded = cx.apply("Pad", &[cx.fact(x), &pads, &value], &[("mode", mode.unwrap_or("constant").into())]);
    cx.set(0, if mode.is_some() { padded } else { type_of(&padded) })
}

fn pixel_shuffle(cx: &mut Cx) -> Inferred {
    let [x, factor] = cx.parameters(2, ["data", "upscale_factor"])?;
    shuffle_pixels(cx, x, factor)
}
