//! Ops that give elements another shape, join, cut or repeat them, or make a tensor of a written size.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{DType, Fact, Shape, Type, limits, show_shape};

use super::{along_axis_or_flat, axis_setting, begin, common_dtype, set_ranked};
use crate::adapters::toolkit::facts::{ints, scalar};
use crate::adapters::toolkit::layouts::{self, viewed};
use crate::adapters::toolkit::steps::{befores_then_afters, reshaped, stacked};
use crate::{At, Cx, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("Reshape", reshape), Op::adapter("reshape", reshape), Op::adapter("reshape_like", reshape_like),
    Op::adapter("Flatten", flatten), Op::adapter("flatten", flatten),
    Op::adapter("expand_dims", expand_dims), Op::adapter("squeeze", squeeze),
    Op::adapter("transpose", transpose), Op::adapter("SwapAxis", swap_axes), Op::adapter("swapaxes", swap_axes),
    Op::adapter("Concat", concat), Op::adapter("concat", concat), Op::adapter("_rnn_param_concat", join_parameters),
    Op::adapter("stack", stack),
    Op::adapter("SliceChannel", split), Op::adapter("split", split), Op::adapter("_split_v2", split),
    Op::adapter("broadcast_to", broadcast_to), Op::adapter("broadcast_like", broadcast_like),
    Op::adapter("broadcast_axis", broadcast_axes), Op::adapter("broadcast_axes", broadcast_axes),
    Op::adapter("tile", tile), Op::adapter("repeat", repeat), Op::adapter("Pad", pad), Op::adapter("pad", pad),
    Op::adapter("depth_to_space", |cx| move_blocks(cx, "DepthToSpace")),
    Op::adapter("space_to_depth", |cx| move_blocks(cx, "SpaceToDepth")),
    Op::adapter("shape_array", shape_array), Op::adapter("size_array", shape_array),
    Op::adapter("_zeros", filled), Op::adapter("_ones", filled), Op::adapter("_full", filled),
    Op::adapter("_random_uniform", filled), Op::adapter("_random_normal", filled),
    Op::adapter("_arange", range), Op::adapter("_contrib_arange_like", range_like),
];

fn reshape_to(cx: &mut Cx, target: Shape) -> Inferred {
    let result = reshaped(cx, cx.fact(0), target);
    cx.set(0, result)
}

/// Each entry takes the next axis of the input: 0 copies it and -1 is the rest of the elements. -2 copies all the
/// remaining axes, -3 merges two, and -4 splits one into the next two entries. `reverse` goes from the right.
fn reshape(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let written: Vec<i64> = cx.optional_setting("shape")?.filter(|codes: &Vec<i64>| !codes.is_empty())?;
    let (mut codes, is_reversed) = (written.clone(), cx.setting_or("reverse", false)?);
    let unknown = (!codes.contains(&-2)).then(|| vec![Dim::UNKNOWN; 2 * codes.len()]);
    let mut dims = cx.shape(0).map(<[Dim]>::to_vec).or(unknown)?;
    if is_reversed {
        codes.reverse();
        dims.reverse();
    }
    let (mut codes, mut dims, mut target) = (codes.into_iter(), dims.into_iter(), Shape::new());
    while let Some(code) = codes.next() {
        let mut next = |cx: &mut Cx| {
            let what = format!("has no axis left for the {code} in {}: {}", show_shape(&written), cx.show(0));
            dims.next().or_else(|| cx.bad_attribute("shape", what))
        };
        match code {
            0 => target.push(next(cx)?),
            -2 => target.extend(dims.by_ref()),
            -3 => target.push(next(cx)? * next(cx)?),
            -4 => {
                let whole = next(cx)?;
                target.extend(split_axis(cx, &whole, codes.next().zip(codes.next()))?);
            }
            -1.. => {
                target.push(code.into());
                dims.next();
            }
            _ => return cx.bad_attribute("shape", format!("has no code {code}; it takes 0, -1, -2, -3 and -4")),
        }
    }
    if is_reversed {
        target.reverse();
    }
    reshape_to(cx, target)
}

fn split_axis(cx: &mut Cx, whole: &Dim, parts: Option<(i64, i64)>) -> Option<[Dim; 2]> {
    let why = "needs the two sizes after a -4 to make up the axis that they split";
    Some(match parts {
        Some((-1, second @ 1..)) => [cx.require_multiple(whole, &second.into(), why), second.into()],
        Some((first @ 1.., -1)) => [first.into(), cx.require_multiple(whole, &first.into(), why)],
        Some((first @ 1.., second @ 1..)) => {
            cx.require_equal(whole, &(Dim::from(first) * second), why);
            [first.into(), second.into()]
        }
        _ => return cx.bad_attribute("shape", "needs two sizes after a -4, of which one may be -1"),
    })
}

fn reshape_like(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let mut stretch = |side: &str, operand: usize| {
        let rank = cx.rank(operand)? as i64;
        let [begin, end] =
            [("begin", 0), ("end", rank)].map(|(bound, all)| cx.setting_or(&format!("{side}_{bound}"), all));
        let [begin, end] = [begin?, end?].map(|axis| if axis < 0 { axis.saturating_add(rank) } else { axis } as usize);
        Some(begin..end)
    };
    let (taken, replaced) = (stretch("rhs", 1)?, stretch("lhs", 0));
    let mut target = cx.shape(1)?.get(taken)?.to_vec();
    if let Some((replaced, dims)) = replaced.zip(cx.shape(0)) {
        target = [dims.get(..replaced.start)?, &target, dims.get(replaced.end..)?].concat();
    } else if cx.attribute("lhs_begin").or(cx.attribute("lhs_end")).is_some() {
        return None;
    }
    reshape_to(cx, target)
}

fn flatten(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    cx.give("Flatten", &[cx.fact(0)], &[("axis", 1.into())])
}

fn expand_dims(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let axis = cx.setting("axis")?;
    cx.give("Unsqueeze", &[cx.fact(0), &ints(&[axis])], &[])
}

fn squeeze(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let axes = cx.setting_or("axis", Vec::new())?;
    let squeezed = cx.apply("Squeeze", &[cx.fact(0), &ints(&axes)], &[]);
    set_ranked(cx, squeezed)
}

fn transpose(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let axes: Vec<i64> = cx.setting_or("axes", Vec::new())?;
    let order: Vec<_> = axes.iter().map(|&axis| if axis < 0 { axis + axes.len() as i64 } else { axis }).collect();
    cx.give("Transpose", &[cx.fact(0)], &[("perm", order.into())])
}

fn swap_axes(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let mut order: Vec<i64> = (0..cx.rank(0)? as i64).collect();
    order.swap(axis_setting(cx, "dim1", Some(0))?, axis_setting(cx, "dim2", Some(0))?);
    cx.give("Transpose", &[cx.fact(0)], &[("perm", order.into())])
}

fn concat(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=usize::MAX, 1)?;
    common_dtype(cx);
    let axis = cx.setting_or("dim", 1i64)?;
    let operands: Vec<_> = (0..cx.input_count()).map(|operand| cx.fact(operand)).collect();
    cx.give("Concat", &operands, &[("axis", axis.into())])
}

/// Two pieces of unknown size are the input weights of a recurrent layer's two directions, and so are equally large.
fn join_parameters(cx: &mut Cx) -> Inferred {
    let sizes = (0..cx.input_count()).filter_map(|operand| cx.shape(operand)?.first());
    if let [forward, backward] = sizes.filter(|size| !size.is_printable()).collect::<Vec<_>>()[..] {
        cx.require_equal(forward, backward, "needs equally many weights for each direction");
    }
    concat(cx)
}

fn stack(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=usize::MAX, 1)?;
    common_dtype(cx);
    let axis = cx.setting_or("axis", 0i64)?;
    let members: Vec<_> = (0..cx.input_count()).map(|operand| cx.fact(operand)).collect();
    let stack = stacked(cx, &members, axis);
    cx.set(0, stack)
}

/// Only the results up to the last that is used are worked out.
fn split(cx: &mut Cx) -> Inferred {
    let starts: Vec<i64> = cx.setting_or("indices", Vec::new())?;
    let is_listed = !starts.is_empty() && !cx.flag("sections");
    let attribute = if cx.op() == "_split_v2" { "sections" } else { "num_outputs" };
    let parts = if is_listed { starts.len() as i64 } else { cx.count_setting(attribute, None)? };
    begin(cx, 1..=1, parts as usize)?;
    let (axis, dims, squeezes) =
        (axis_setting(cx, "axis", Some(1))?, cx.shape(0)?, cx.setting_or("squeeze_axis", false)?);
    let even = (!is_listed).then(|| cx.require_multiple(&dims[axis], &parts.into(), "needs parts of equal size"));
    for result in 0..cx.output_count() {
        let start = |part: usize| match &even {
            Some(length) => length * part as i64,
            None => starts.get(part).map_or(dims[axis].clone(), |&start| start.into()),
        };
        let (start, end) = (start(result), start(result + 1));
        let mut shape = dims.to_vec();
        shape[axis] = even.clone().unwrap_or_else(|| cx.require_size(&(&end - &start)));
        if squeezes {
            cx.require_equal(&shape.remove(axis), &Dim::ONE, "can squeeze only parts of size 1");
            shape.extend(shape.is_empty().then_some(Dim::ONE));
        }
        let bounds = [start, end, axis.into()].map(|bound| Fact::sizes(vec![bound]));
        let part = cx.apply("Slice", &[cx.fact(0), &bounds[0], &bounds[1], &bounds[2]], &[]);
        cx.set(result, viewed(cx, &part, shape));
    }
    Some(())
}

/// Stretches the first operand to `target`, which has its rank.
fn stretch(cx: &mut Cx, target: Shape) -> Inferred {
    cx.shape_of_rank(0, target.len())?;
    cx.require_broadcasts_to(0, &target);
    let expanded = cx.apply("Expand", &[cx.fact(0), &Fact::sizes(target.clone())], &[]);
    cx.set(0, viewed(cx, &expanded, target))
}

/// Gives new sizes to some axes, each of which must be 1 even if it has that size already.
fn stretch_axes(cx: &mut Cx, name: &str, sizes: Vec<Dim>) -> Inferred {
    let (axes, mut target) = (cx.setting::<Vec<i64>>(name)?, cx.shape(0)?.to_vec());
    if axes.len() != sizes.len() {
        return cx.bad_attribute(name, format!("has {} axes in `{name}`, but {} sizes", axes.len(), sizes.len()));
    }
    for (axis, size) in cx.axes(&axes, target.len(), At::attribute(name))?.into_iter().zip(sizes) {
        let own = std::mem::replace(&mut target[axis], size.clone());
        let one = Dim::ONE.with_origin(size.origin());
        cx.require(Condition::Equal(own.clone(), one), code::SHAPE_MISMATCH, |cx| {
            format!("can stretch only an axis of size 1 to {size}, but axis {axis} of {} is {own}", cx.name(0))
        });
    }
    if cx.has_failed() {
        return cx.set_rank(0, target.len());
    }
    stretch(cx, target)
}

/// A 0 keeps the size that is there.
fn broadcast_to(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let sizes: Vec<i64> = cx.setting("shape")?;
    let dims = cx.shape_of_rank(0, sizes.len())?;
    stretch(cx, sizes.iter().zip(&*dims).map(|(&size, dim)| if size > 0 { size.into() } else { dim.clone() }).collect())
}

fn broadcast_like(cx: &mut Cx) -> Inferred {
    begin(cx, 2..=2, 1)?;
    let Some(axes) = cx.optional_setting::<Vec<i64>>("rhs_axes")? else { return stretch(cx, cx.shape(1)?.to_vec()) };
    let size = |axis: i64| match cx.shape(1) {
        Some(dims) => Some(dims[cx.axis(axis, dims.len(), At::attribute("rhs_axes"))?].clone()),
        None => Some(Dim::UNKNOWN),
    };
    let sizes = axes.into_iter().map(size).collect::<Option<_>>()?;
    stretch_axes(cx, "lhs_axes", sizes)
}

fn broadcast_axes(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let sizes: Vec<i64> = cx.setting("size")?;
    stretch_axes(cx, "axis", sizes.into_iter().map(Dim::from).collect())
}

fn tile(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let repeats: Vec<i64> = cx.setting("reps")?;
    layouts::tile(cx, &repeats.into_iter().map(Dim::from).collect::<Vec<_>>())
}

fn repeat(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let (repeats, (x, axis)) = (cx.setting::<i64>("repeats")?, along_axis_or_flat(cx)?);
    let mut shape = x.shape()?.to_vec();
    shape[axis] = &shape[axis] * repeats;
    cx.give_type(cx.dtype(0), shape)
}

fn pad(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let (widths, mode) = (cx.setting::<Vec<i64>>("pad_width")?, cx.choice("mode", &["constant", "edge", "reflect"])?);
    let filler = scalar(cx.dtype(0).unwrap_or(DType::Float), cx.setting_or("constant_value", 0f32)?.into());
    let inputs = [cx.fact(0), &ints(&befores_then_afters(&widths)), &filler];
    cx.give("Pad", &inputs[..if cx.dtype(0).is_some() { 3 } else { 2 }], &[("mode", mode.into())])
}

fn move_blocks(cx: &mut Cx, op: &str) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let size = cx.count_setting("block_size", None)?;
    cx.give(op, &[cx.fact(0)], &[("blocksize", size.into())])
}

fn shape_array(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    let found = cx.apply(if cx.op() == "shape_array" { "Shape" } else { "Size" }, &[cx.fact(0)], &[]);
    set_ranked(cx, found)
}

fn filled(cx: &mut Cx) -> Inferred {
    begin(cx, 0..=0, 1)?;
    let sizes: Vec<i64> = cx.setting_or("shape", Vec::new())?;
    let shape = sizes.iter().map(|&size| if size > 0 { size.into() } else { Dim::UNKNOWN }).take(limits::RANK + 1);
    cx.give_type(cx.dtype_setting("dtype", Some(DType::Float)), (!sizes.is_empty()).then(|| shape.collect()))
}

fn range(cx: &mut Cx) -> Inferred {
    begin(cx, 0..=0, 1)?;
    let dtype = cx.dtype_setting("dtype", Some(DType::Float));
    cx.set(0, Type::tensor(dtype, vec![Dim::UNKNOWN]));
    let (start, step, repeats) =
        (cx.setting("start")?, cx.setting_or("step", 1f32)?, cx.count_setting("repeat", Some(1))?);
    let [start, stop] = match cx.optional_setting("stop")? {
        Some(stop) => [start, stop],
        None if cx.flag("infer_range") => return None,
        None => [0.0, start],
    };
    // The bounds are held in single precision, which may decide the length if they are not whole.
    let is_exact = |number: &f32| (number * 256.0).fract() == 0.0 && number.abs() < 1.6e7;
    let [start, stop, step] =
        [start, stop, step].map(|it| Some(it).filter(is_exact).map(|it| scalar(DType::Double, it.into())));
    let steps = cx.apply("Range", &[&start?, &stop?, &step?], &[]);
    cx.give_type(dtype, vec![steps.shape()?.first()? * repeats])
}

fn range_like(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=1, 1)?;
    if cx.attribute("axis").is_none() {
        return cx.give_same_type();
    }
    cx.set_rank(0, 1);
    let axis = axis_setting(cx, "axis", None)?;
    cx.give_type(cx.dtype(0), vec![cx.shape(0)?[axis].clone()])
}
