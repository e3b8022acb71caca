//! Ops that add elements at the edges of a tensor, or take them away.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::Tensor;

use super::strided::remapped;
use super::{from_front, require_short_lists, require_single, size_list, written_at};
use crate::Trait::*;
use crate::{At, Call, Computed, Cx, Inferred, Moved, Op, Refusal, Run, batching, code, opsets, ranges};

const PAD: Op = Op::new("Pad", pad)
    .converts(opsets::movement::pad)
    .batches(batching::arranging::pad)
    .range(ranges::movement::padded)
    .with(&[Arranges, AbsorbsInfinity])
    .kernel(pad_kernel)
    .moves(Moved::Only(&[0, 2]));

pub(crate) const OPS: &[Op] = &[
    PAD,
    PAD.domain("com.microsoft"),
    Op::new("CenterCropPad", center_crop_pad)
        .converts(opsets::movement::center_crop_pad)
        .range(ranges::movement::with_zeros)
        .kernel(center_crop_pad_kernel),
];

fn pads_attribute(call: &Call) -> &'static str {
    if call.ints("paddings").is_some() { "paddings" } else { "pads" }
}

fn pad(cx: &mut Cx) -> Inferred {
    let mode = cx.string("mode").filter(|mode| !mode.is_empty()).unwrap_or("constant");
    let attribute = pads_attribute(cx);
    let pads = size_list(cx, attribute, 1);
    let rank = cx.rank(0).or(pads.as_ref().filter(|_| !cx.has(3)).map(|pads| pads.len() / 2))?;
    cx.set_rank(0, rank);
    require_short_lists(cx)?;
    let dims = cx.shape(0)?;
    if mode == "constant" && cx.fact(2).count() != Some(0) {
        require_single(cx, 2, "constant_value")?;
    }
    let axes = if cx.has(3) { cx.axes(&cx.known_ints(3)?, rank, At::Input(3))? } else { (0..rank).collect() };
    let pads = pads.unwrap_or_else(|| vec![Dim::UNKNOWN; 2 * axes.len()]);
    if pads.len() != 2 * axes.len() {
        let what =
            format!("needs {} pads, two for each axis to pad, but has {}: {}", 2 * axes.len(), pads.len(), cx.show(0));
        return cx.fail(code::INVALID_OPERAND, written_at(cx, attribute, 1), what);
    }
    let mut shape = dims.to_vec();
    for (place, &axis) in axes.iter().enumerate() {
        let (before, after) = (&pads[place], &pads[axes.len() + place]);
        let padded = (dims[axis].as_size() + before + after).simplified();
        shape[axis] = cx.require_size(&padded);
        if mode != "constant" {
            require_source(cx, mode, &dims[axis], before, after);
        }
    }
    cx.set_shape(0, shape)
}

/// Requires that what is left of an axis after cropping has the elements that its padding copies.
fn require_source(cx: &mut Cx, mode: &str, size: &Dim, before: &Dim, after: &Dim) {
    let widest = before.max(after);
    if !widest.bounds().at_least(1) {
        return;
    }
    let kept = size + before.min(&Dim::ZERO) + after.min(&Dim::ZERO);
    let needed = if mode == "reflect" { &widest + 1 } else { Dim::ONE };
    let what = |cx: &Cx| {
        let size = cx.spell(&kept).unwrap_or_else(|| format!("it has {kept}"));
        format!("in mode {mode} needs an axis of at least {needed} to pad it by {widest}, but {size}")
    };
    cx.require(Condition::AtMost(needed.clone(), kept.clone()), code::SHAPE_MISMATCH, what);
}

fn pad_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let pads = run.list(pads_attribute(run), 1).ok_or_else(|| Refusal::unsupported("its pads are not integers"))?;
    let (befores, afters) = pads.split_at(pads.len() / 2);
    let mut edges = vec![(0, 0); input.rank()];
    for (place, (&before, &after)) in befores.iter().zip(afters).enumerate() {
        edges[run.list("axes", 3).map_or(place, |axes| from_front(axes[place], input.rank()))] = (before, after);
    }
    let written =
        run.float("value").filter(|value| *value != 0.0).map(|value| Tensor::scalar(input.dtype(), value.into()));
    // The attribute is only for floats. These integers are the positions of symbolic elements, and it has none.
    if written.is_some() && !input.dtype().is_float() {
        return Err(Refusal::unsupported("its value attribute is for floats"));
    }
    let mode = run.string("mode").unwrap_or("constant");
    let source = |axis: usize, index: usize| {
        // Negative pads crop first; the other modes then copy from what is left.
        let (before, after) = (i128::from(edges[axis].0), i128::from(edges[axis].1));
        let kept = input.shape()[axis] as i128 + before.min(0) + after.min(0);
        let offset = index as i128 - before.max(0);
        let inside = match mode {
            _ if (0..kept).contains(&offset) => offset,
            "edge" if kept > 0 => offset.clamp(0, kept - 1),
            "wrap" if kept > 0 => offset.rem_euclid(kept),
            "reflect" if kept > 1 => kept - 1 - (offset.rem_euclid(2 * (kept - 1)) - (kept - 1)).abs(),
            _ => return None,
        };
        Some((inside - before.min(0)) as usize)
    };
    Ok(vec![remapped(input, &run.shape(0)?, run.optional(2).or(written.as_ref()), source)])
}

fn center_crop_pad(cx: &mut Cx) -> Inferred {
    cx.shape_of_rank(1, 1)?;
    let mut shape = cx.shape(0)?.to_vec();
    cx.set_rank(0, shape.len());
    let axes = match cx.ints("axes") {
        Some(axes) => cx.axes(axes, shape.len(), At::attribute("axes"))?,
        None => (0..shape.len()).collect(),
    };
    let sizes = cx.sizes(1).unwrap_or_else(|| vec![Dim::UNKNOWN; axes.len()]);
    if sizes.len() != axes.len() {
        let what = format!("needs one size for each of {} axes, but {} has {}", axes.len(), cx.name(1), sizes.len());
        return cx.fail(code::INVALID_OPERAND, At::Input(1), what);
    }
    for (axis, size) in axes.into_iter().zip(&sizes) {
        if size.bounds().at_most(-1) {
            let what = format!("cannot crop axis {axis} to a size of {size}");
            return cx.disapprove(code::NEGATIVE_SIZE, At::Input(1), what);
        }
        shape[axis] = cx.require_size(size);
    }
    cx.set_shape(0, shape)
}

fn center_crop_pad_kernel(run: &mut Run) -> Computed {
    let (input, shape) = (run.input(0)?, run.shape(0)?);
    let source = |axis: usize, index: usize| {
        let size = input.shape()[axis];
        let shifted = (index + size.saturating_sub(shape[axis]) / 2).checked_sub(shape[axis].saturating_sub(size) / 2);
        shifted.filter(|index| *index < size)
    };
    Ok(vec![remapped(input, &shape, None, source)])
}
