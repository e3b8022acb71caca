//! Ops that read a tensor's shape, or give its elements another one.

use tensorlint_dims::{Comparison, Condition, Dim};
use tensorlint_graph::{Shape, limits, show_shape};

use super::{size_list, written_at};
use crate::Trait::*;
use crate::{Computed, Cx, Given, Inferred, Moved, Op, Run, batching, code, opsets, sizes};

const fn reshaping(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
    Op::new(name, rule).kernel(same_elements).moves(Moved::FIRST).flow(sizes::reshaped).with(&[Arranges, Regular])
}

pub(crate) const OPS: &[Op] = &[
    Op::new("Shape", shape)
        .converts(opsets::movement::shape)
        .batches(batching::arranging::measure)
        .with(&[Measures, Counts, AbsorbsNan])
        .computed_by_rule(),
    Op::new("Size", size)
        .batches(batching::arranging::measure)
        .with(&[Measures, Counts, AbsorbsNan])
        .computed_by_rule(),
    reshaping("Reshape", reshape)
        .converts(opsets::movement::reshape)
        .batches(batching::arranging::reshape)
        .shaped_by(1)
        .with(&[CheckedOnlyWhenRun]),
    reshaping("Flatten", flatten).batches(batching::arranging::flatten),
    reshaping("Squeeze", squeeze).batches(batching::arranging::squeeze),
    reshaping("Unsqueeze", unsqueeze).batches(batching::arranging::unsqueeze),
];

fn same_elements(run: &mut Run) -> Computed {
    Ok(vec![run.input(0)?.reshaped(&run.shape(0)?)])
}

fn shape(cx: &mut Cx) -> Inferred {
    cx.set_rank(0, 1);
    let dims = cx.shape(0)?;
    let rank = dims.len() as i64;
    let clamped = |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
    let (start, end) = (clamped(cx.int("start").unwrap_or(0)), clamped(cx.int("end").unwrap_or(rank)));
    let dims = dims.get(start..end).unwrap_or_default();
    cx.set_shape(0, vec![dims.len().into()]);
    cx.set_sizes(0, dims.iter().map(Dim::as_size).collect())
}

fn size(cx: &mut Cx) -> Inferred {
    cx.set_rank(0, 0);
    cx.set_sizes(0, vec![Dim::product(cx.shape(0)?).as_size()])
}

fn reshape(cx: &mut Cx) -> Inferred {
    cx.shape_of_rank(1, 1)?;
    let target = size_list(cx, "shape", 1)?;
    cx.set_rank(0, target.len());
    let input = cx.shape(0);
    let mut shape = spelled_out(cx, &target)?;
    let is_open = |dim: &Dim| dim.is_unknown() || dim.as_i64() == Some(-1);
    let open: Vec<usize> = (0..shape.len()).filter(|&axis| is_open(&shape[axis])).collect();
    let stated: Shape = shape.iter().filter(|dim| !is_open(dim)).cloned().collect();
    let describe = |cx: &Cx| format!("cannot turn {} into {}", cx.type_name(&cx.fact(0).ty), show_shape(&target));
    let (held, placed) = input.map(|input| uncancelled(input, &stated)).unwrap_or_default();
    let has_zero = stated.contains(&Dim::ZERO);
    match (input, open.as_slice()) {
        (Some(input), []) => {
            let what = |cx: &Cx| {
                format!(
                    "{}: {} has {} elements, not {}",
                    describe(cx),
                    cx.name(0),
                    Dim::product(input),
                    Dim::product(&stated)
                )
            };
            cx.require(Condition::Equal(held, placed), code::SHAPE_MISMATCH, what);
            recover_nameless(input, &mut shape);
        }
        (_, &[axis]) if has_zero && target[axis].as_i64() == Some(-1) => {
            let what = format!("{}: beside a size of 0, the -1 could be any size", describe(cx));
            cx.fail::<()>(code::INVALID_OPERAND, written_at(cx, "shape", 1), what);
            shape[axis] = Dim::UNKNOWN;
        }
        // Whatever a lone unknown entry holds, 0 and -1 included, the count of elements decides its size.
        (Some(input), &[axis]) if !has_zero => {
            let what = |cx: &Cx| {
                format!(
                    "{}: the {} elements of {} are not a multiple of {}",
                    describe(cx),
                    Dim::product(input),
                    cx.name(0),
                    Dim::product(&stated)
                )
            };
            let remainder = held.floor_mod(&placed).with_origin(held.origin() | placed.origin());
            let fits = cx.require(Condition::Equal(remainder, Dim::ZERO), code::SHAPE_MISMATCH, what);
            shape[axis] = if fits { held.floor_div(&placed) } else { Dim::UNKNOWN };
        }
        _ => open.iter().for_each(|&axis| shape[axis] = Dim::UNKNOWN),
    }
    cx.set_shape(0, shape)
}

/// A Reshape target with each 0 replaced by the dim that it copies. A -1 stays.
fn spelled_out(cx: &mut Cx, target: &[Dim]) -> Option<Shape> {
    let at = written_at(cx, "shape", 1);
    if target.iter().filter(|entry| entry.as_i64() == Some(-1)).count() > 1 {
        return cx.fail(
            code::INVALID_OPERAND,
            at,
            format!("takes at most one -1, but its target is {}", show_shape(target)),
        );
    }
    let mut shape = Shape::with_capacity(target.len());
    for (axis, entry) in target.iter().enumerate() {
        shape.push(match entry.as_i64() {
            // onnx takes any `allowzero` but 0 for 1, and ONNX Runtime asks it before it loads a model.
            Some(0) if cx.flag("allowzero") && target.contains(&Dim::from(-1)) => Dim::ZERO,
            Some(0) if cx.int("allowzero") != Some(1) => match cx.shape(0).map(|input| input.get(axis)) {
                Some(None) => {
                    let what = format!("copies axis {axis} for the 0 in {}, but {}", show_shape(target), cx.show(0));
                    return cx.fail(code::INVALID_OPERAND, at, what);
                }
                copied => copied.flatten().cloned().unwrap_or_default(),
            },
            Some(..=-2) => cx.require_size(entry),
            // An entry that stays small and can be negative may well be a computed -1.
            None if !entry.is_non_negative() && entry.bounds().hi.is_some() => Dim::UNKNOWN,
            _ => entry.clone(),
        });
    }
    Some(shape)
}

/// The counts of elements in two shapes, without the factors that they share.
///
/// Dropping a symbol takes it not to be 0, so `[N,768]` into `[N,512]` is an error rather than a demand that N be 0.
fn uncancelled(input: &[Dim], target: &[Dim]) -> (Dim, Dim) {
    let mut held: Vec<&Dim> = input.iter().collect();
    let mut placed = Vec::new();
    for dim in target {
        match held.iter().position(|kept| *kept == dim && !dim.is_unknown() && *dim != Dim::ZERO) {
            Some(shared) => drop(held.remove(shared)),
            None => placed.push(dim),
        }
    }
    let (held, placed) = (Dim::product(held), Dim::product(placed));
    if held == Dim::ZERO || placed == Dim::ZERO { (held, placed) } else { held.cancel_common_factors(&placed) }
}

/// Where just one dim of `shape` has no name, the count of elements may give it one.
fn recover_nameless(input: &[Dim], shape: &mut Shape) {
    let mut nameless = (0..shape.len()).filter(|&axis| !shape[axis].is_printable());
    let (Some(axis), None) = (nameless.next(), nameless.next()) else { return };
    let (held, placed) = uncancelled(input, &[&shape[..axis], &shape[axis + 1..]].concat());
    if let Some(size) = held.exact_div(&placed).filter(Dim::is_printable) {
        shape[axis] = size;
    }
}

fn flatten(cx: &mut Cx) -> Inferred {
    let axis = cx.int("axis")?;
    cx.set_shape(0, vec![if axis == 0 { Dim::ONE } else { Dim::UNKNOWN }, Dim::UNKNOWN]);
    let dims = cx.shape(0)?;
    let split = if axis == dims.len() as i64 { dims.len() } else { cx.axis_attribute("axis", dims.len())? };
    cx.set_shape(0, vec![Dim::product(&dims[..split]), Dim::product(&dims[split..])])
}

fn squeeze(cx: &mut Cx) -> Inferred {
    cx.shape_of_rank(1, 1)?;
    let dims = cx.shape(0)?;
    let mut dropped = vec![false; dims.len()];
    match cx.list("axes", 1) {
        Given::Unknown => return cx.set_rank(0, dims.len().checked_sub(cx.fact(1).count()?)?),
        // ONNX Runtime takes an axis twice, and an empty list as none.
        Given::Known(axes) if !axes.is_empty() => {
            for axis in axes {
                let axis = cx.axis(axis, dims.len(), written_at(cx, "axes", 1))?;
                cx.require_equal(&dims[axis], &Dim::ONE, "can only remove axes of size 1");
                dropped[axis] = true;
            }
        }
        _ => {
            for (dropped, dim) in dropped.iter_mut().zip(dims) {
                *dropped = match dim.compare(&Dim::ONE) {
                    Comparison::CannotTell => return None,
                    comparison => comparison == Comparison::Equal,
                };
            }
        }
    }
    cx.set_shape(0, dims.iter().zip(dropped).filter(|(_, dropped)| !dropped).map(|(dim, _)| dim.clone()).collect())
}

fn unsqueeze(cx: &mut Cx) -> Inferred {
    if cx.rank(1).is_some_and(|rank| rank > 1) {
        return cx.wrong_rank(1, "1");
    }
    let dims = cx.shape(0)?;
    let Given::Known(axes) = cx.list("axes", 1) else {
        return cx.set_rank(0, dims.len().saturating_add(cx.fact(1).count()?));
    };
    let rank = dims.len() + axes.len();
    cx.set_rank(0, rank);
    if rank > limits::RANK {
        return None;
    }
    let at = written_at(cx, "axes", 1);
    let added = cx.axes(&axes, rank, at)?;
    let mut kept = dims.iter().cloned();
    cx.set_shape(
        0,
        (0..rank)
            .map(|axis| if added.contains(&axis) { Some(Dim::ONE) } else { kept.next() })
            .collect::<Option<_>>()?,
    )
}
