//! Cutting a tensor into pieces, and joining pieces.

use std::borrow::Cow;

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{DType, Fact, Type, limits};

use super::arguments::{at, axis, int, members, size, sizes};
use super::movement::dims;
use super::promotion::{common_type, converted};
use super::{base, overload};
use crate::adapters::toolkit::facts::tuple;
use crate::adapters::toolkit::formula::{A, B, formula};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{self, gather, give, op, unsqueeze};
use crate::{Cx, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("slice", |cx| on_first(cx, |cx, x| slice(cx, x, 1))),
    Op::adapter("select", |cx| on_first(cx, |cx, x| select(cx, x, 1))),
    Op::adapter("narrow", narrow), Op::adapter("unbind", unbind), Op::adapter("split", split),
    Op::adapter("split_with_sizes", split), Op::adapter("unsafe_split_with_sizes", split), Op::adapter("chunk", split),
    Op::adapter("unsafe_split", split), Op::adapter("unsafe_chunk", split), Op::adapter("tensor_split", split),
    Op::adapter("glu", gated), Op::adapter("cat", join), Op::adapter("concat", join), Op::adapter("concatenate", join),
    Op::adapter("stack", join), Op::adapter("hstack", join), Op::adapter("vstack", join), Op::adapter("diff", differences),
];

/// The most pieces that are told apart.
const MOST_PIECES: i64 = 4 * limits::FOLDED_ELEMENTS as i64;

pub(super) fn on_first(cx: &mut Cx, take: impl Fn(&mut Cx, &Fact) -> Option<Fact>) -> Inferred {
    dims(cx);
    give(cx, |cx| take(cx, cx.fact(0)))
}

/// The axis, which the first operand must have, that the argument at `position` names.
pub(super) fn cut_axis(cx: &mut Cx, position: usize, default: i64) -> Option<usize> {
    let rank = cx.shape_of_rank_at_least(0, 1)?.len();
    axis(cx, position, "dim", default, rank)
}

/// The slice of `x` that the arguments `dim, start, end, step` describe, from position `first` on.
pub(super) fn slice(cx: &mut Cx, x: &Fact, first: usize) -> Option<Fact> {
    let axis = cut_axis(cx, first, 0)?;
    let bounds =
        [size(cx, first + 1, "start", 0), size(cx, first + 2, "end", i64::MAX), size(cx, first + 3, "step", 1)];
    if let Some(step @ ..1) = bounds[2].as_i64() {
        return cx.fail(code::INVALID_OPERAND, at(cx, first + 3, "step"), format!("needs a positive step, not {step}"));
    }
    Some(steps::slice(cx, x, axis, bounds))
}

/// The part of `x` that the arguments `dim, index` describe, from position `first` on.
pub(super) fn select(cx: &mut Cx, x: &Fact, first: usize) -> Option<Fact> {
    let axis = cut_axis(cx, first, 0)?;
    let index = cx.argument(first + 1, "index").filter(|&index| cx.dtype(index) == Some(DType::Int64))?;
    Some(gather(cx, x, axis, cx.fact(index)))
}

fn narrow(cx: &mut Cx) -> Inferred {
    let (mut shape, axis) = (dims(cx)?.to_vec(), cut_axis(cx, 1, 0)?);
    let (start, length) = (size(cx, 2, "start", 0), size(cx, 3, "length", 0));
    let start = if start.bounds().at_most(-1) { &shape[axis] + start } else { start };
    let end = &start + &length;
    cx.require_at_most(&end, &shape[axis], "needs a range that ends within its axis");
    shape[axis] = length;
    let taken = steps::slice(cx, cx.fact(0), axis, [start, end, Dim::ONE]);
    if taken.shape() == Some(&shape) { cx.set(0, taken) } else { cx.set_shape(0, shape) }
}

/// Says of pieces whose number is unknown what is true of each.
fn set_each(cx: &mut Cx, shape: Vec<Dim>) -> Inferred {
    cx.set(0, Type::Sequence(Box::new(Type::tensor(cx.dtype(0), shape))))
}

fn unbind(cx: &mut Cx) -> Inferred {
    let axis = cut_axis(cx, 1, 0)?;
    let mut shape = cx.shape(0)?.to_vec();
    let count = shape.remove(axis).as_i64().filter(|&count| count <= MOST_PIECES);
    set_each(cx, shape);
    let piece = |index: i64| gather(cx, cx.fact(0), axis, &Fact::of_sizes(DType::Int64, &[], vec![index.into()]));
    let pieces = (0..count?).map(piece).collect();
    cx.set(0, tuple(pieces))
}

fn split(cx: &mut Cx) -> Inferred {
    let axis = cut_axis(cx, 2, 0)?;
    let mut shape = cx.shape(0)?.to_vec();
    let whole = std::mem::take(&mut shape[axis]);
    set_each(cx, shape);
    if base(cx) == "tensor_split" && overload(cx) != "sections" {
        let cuts = [vec![Dim::ZERO], sizes(cx, 1, "indices").filter(|_| cx.rank(1) == Some(1))?, vec![i64::MAX.into()]]
            .concat();
        let piece = |ends: &[Dim]| steps::slice(cx, cx.fact(0), axis, [ends[0].clone(), ends[1].clone(), Dim::ONE]);
        let pieces = cuts.windows(2).map(piece).collect();
        return cx.set(0, tuple(pieces));
    }
    let lengths = if cx.rank(1)? == 1 { cx.sizes(1)? } else { lengths(cx, &whole)? };
    let what = |cx: &Cx| {
        let size = cx.spell(&whole).unwrap_or_else(|| format!("it is {whole}"));
        format!("needs sizes that add up to the axis, but they make {} and {size}", Dim::sum(&lengths))
    };
    cx.require(Condition::Equal(Dim::sum(&lengths), whole.clone()), code::SHAPE_MISMATCH, what);
    let (count, lengths) = (lengths.len(), size_vector(cx, lengths));
    let pieces = cx.apply_node(op("Split").with("axis", axis as i64), None, &[Some(cx.fact(0)), Some(&lengths)], count);
    cx.set(0, tuple(pieces))
}

/// The lengths of the pieces of an axis, given their number or their size. The last may be shorter.
fn lengths(cx: &mut Cx, whole: &Dim) -> Option<Vec<Dim>> {
    let given = cx.size(1);
    if let Some(given @ ..1) = given.as_i64().filter(|_| *whole != Dim::ZERO) {
        return cx.fail(code::INVALID_OPERAND, at(cx, 1, ""), format!("needs a positive number, not {given}"));
    }
    let few = |count: Dim| count.as_i64().filter(|count| (1..=MOST_PIECES).contains(count));
    if base(cx) == "tensor_split" {
        let count = few(given.clone())?;
        return Some((0..count).map(|piece| (whole + (count - 1 - piece)).floor_div(&given)).collect());
    }
    let is_chunk = base(cx).ends_with("chunk");
    if *whole == Dim::ZERO {
        return Some(vec![Dim::ZERO; if is_chunk { few(given)? as usize } else { 1 }]);
    }
    let each = if is_chunk { whole.ceil_div(&given) } else { given.clone() };
    // Two chunks of a symbolic size are both there once it is at least 2; with more, some may be missing.
    let is_exact =
        is_chunk && (whole.exact_div(&given).is_some() || (given == Dim::from(2) && whole.bounds().at_least(2)));
    let count = few(if is_exact { given } else { whole.ceil_div(&each) })?;
    Some((0..count).map(|piece| if piece + 1 < count { each.clone() } else { whole - &each * piece }).collect())
}

fn gated(cx: &mut Cx) -> Inferred {
    let (dims, axis) = (dims(cx)?, cut_axis(cx, 1, -1)?);
    let half = cx.require_multiple(&dims[axis], &2.into(), "needs an axis that it can halve");
    let halves = size_vector(cx, vec![half; 2]);
    let halves = cx.apply_node(op("Split").with("axis", axis as i64), None, &[Some(cx.fact(0)), Some(&halves)], 2);
    give(cx, |cx| formula(cx, A * B.then("Sigmoid"), &[&halves[0], &halves[1]]))
}

/// The differences of neighbours, `n` times over, once `prepend` and `append` are joined on.
fn differences(cx: &mut Cx) -> Inferred {
    let (axis, times) = (cut_axis(cx, 2, -1)?, int(cx, 1, "n", 1).filter(|times| (1..=16).contains(times))?);
    let operands: Vec<_> =
        [cx.argument(3, "prepend"), Some(0), cx.argument(4, "append")].into_iter().flatten().collect();
    let dtype = common_type(cx, &operands);
    let parts: Vec<_> = operands.iter().map(|&operand| converted(cx, operand, dtype).into_owned()).collect();
    let mut x = steps::concat(cx, &parts, axis as i64);
    for _ in 0..times {
        let (later, earlier) = (steps::part(cx, &x, axis, 1, i64::MAX), steps::part(cx, &x, axis, 0, -1));
        x = formula(cx, if dtype == Some(DType::Bool) { A.xor(B) } else { A - B }, &[&later, &earlier])?;
    }
    cx.set(0, x)
}

fn join(cx: &mut Cx) -> Inferred {
    let (name, mut members) = (base(cx), members(cx, 0));
    let dtype = common_type(cx, &members);
    cx.set_dtype(0, dtype);
    // An empty vector joins anything.
    let is_empty = |member: &usize| cx.shape(*member) == Some(&[Dim::ZERO]);
    if !name.ends_with("stack") && !members.iter().all(is_empty) {
        members.retain(|member| !is_empty(member));
    }
    let rank = members.iter().find_map(|&member| cx.rank(member))?;
    let (axis, least_rank) = match name {
        "stack" => (axis(cx, 1, "dim", 0, rank + 1)?, 0),
        "hstack" => (usize::from(rank > 1), 1),
        "vstack" => (0, 2),
        _ if cx.shape(members[0]) == Some(&[Dim::ZERO]) && int(cx, 1, "dim", 0).is_some() => (0, 0),
        _ => (axis(cx, 1, "dim", 0, rank)?, 0),
    };
    let mut parts = Vec::new();
    for &member in &members {
        let mut part = converted(cx, member, dtype);
        if name == "stack" {
            let first = cx.shape(members[0]).unwrap_or_default();
            (cx.rank(members[0]).is_some()).then(|| cx.require_shape(member, first, "needs operands of one shape"));
            part = Cow::Owned(unsqueeze(cx, &part, axis as i64));
        }
        for _ in cx.rank(member).unwrap_or(least_rank)..least_rank {
            part = Cow::Owned(unsqueeze(cx, &part, 0));
        }
        parts.push(part);
    }
    let parts: Vec<&Fact> = parts.iter().map(|part| &**part).collect();
    give(cx, |cx| Some(cx.apply("Concat", &parts, &[("axis", (axis as i64).into())])))
}
