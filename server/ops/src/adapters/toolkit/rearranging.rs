//! Moving elements in ways that ONNX has no one op for. These take known elements, so every size is a number.

use tensorlint_graph::{DType, Fact};

use super::facts::{ints, scalar};
use super::steps::{concat, count_to, expand, flattened, part, permute, reshaped, unsqueeze};
use crate::Cx;

/// The sizes of a value whose elements are known.
pub(crate) fn sizes_of(fact: &Fact) -> Option<Vec<usize>> {
    fact.ty.sizes()
}

pub(crate) fn in_shape(cx: &mut Cx, x: &Fact, sizes: &[usize]) -> Fact {
    reshaped(cx, x, sizes.iter().map(|&size| size.into()).collect())
}

/// `x` with the equal parts of `axis` in another order, as the gates of a recurrent layer need.
pub(crate) fn parts_in_order(cx: &mut Cx, x: &Fact, axis: usize, size: i64, order: &[i64]) -> Fact {
    let parts: Vec<_> = order.iter().map(|index| part(cx, x, axis, index * size, (index + 1) * size)).collect();
    concat(cx, &parts, axis as i64)
}

/// `x` with `axis` seen as rows of `groups`, and then read by columns.
pub(crate) fn shuffled(cx: &mut Cx, x: &Fact, axis: usize, groups: usize) -> Option<Fact> {
    let sizes = sizes_of(x)?;
    let (before, after) = (sizes.get(..axis)?.iter().product(), sizes.get(axis + 1..)?.iter().product());
    let grouped = in_shape(cx, x, &[before, groups, sizes[axis].checked_div(groups)?, after]);
    let turned = permute(cx, &grouped, &[0, 2, 1, 3]);
    Some(in_shape(cx, &turned, &sizes))
}

/// A Gather along `axis` in which each entry of the first `batch` axes has indices of its own.
pub(crate) fn gathered_by_batch(cx: &mut Cx, x: &Fact, indices: &Fact, axis: usize, batch: usize) -> Option<Fact> {
    let sizes = sizes_of(x)?;
    let count = |part: Option<&[usize]>| Some(part?.iter().product::<usize>());
    let (entries, before, after) =
        (count(sizes.get(..batch))?, count(sizes.get(batch..axis))?, count(sizes.get(axis + 1..))?);
    let each = indices.count()?.checked_div(entries)?;
    let indices = cx.cast(indices, DType::Int64).into_owned();
    let (x, indices) =
        (in_shape(cx, x, &[entries, before, sizes[axis], after]), in_shape(cx, &indices, &[entries, 1, each, 1]));
    let indices = expand(cx, &indices, [entries, before, each, after].map(Into::into).into());
    Some(cx.apply("GatherElements", &[&x, &indices], &[("axis", 2.into())]))
}

/// `x` with what `take` reads from it replaced by `updates`, of as many elements.
pub(crate) fn written_into(
    cx: &mut Cx,
    x: &Fact,
    updates: &Fact,
    take: impl FnOnce(&mut Cx, &Fact) -> Fact,
) -> Option<Fact> {
    let numbered = count_to(cx, x.count()?.into());
    let numbered = in_shape(cx, &numbered, &sizes_of(x)?);
    let targets = take(cx, &numbered);
    let [flat, targets, updates] = [x, &targets, updates].map(|fact| flattened(cx, fact));
    (targets.count() == updates.count()).then(|| cx.apply("ScatterElements", &[&flat, &targets, &updates], &[]))
}

/// `on` where an index equals its position along the new `axis`, and `off` elsewhere. No index counts from the end.
pub(crate) fn one_hot(cx: &mut Cx, indices: &Fact, axis: i64, [on, off]: [&Fact; 2]) -> Option<Fact> {
    let sizes = sizes_of(cx.output(0))?;
    let axis = axis.rem_euclid(sizes.len().max(1) as i64) as usize;
    let positions = count_to(cx, (*sizes.get(axis)?).into());
    let positions = in_shape(cx, &positions, &[&[sizes[axis]], &vec![1; sizes.len() - axis - 1][..]].concat());
    let indices = cx.cast(indices, DType::Int64).into_owned();
    let indices = unsqueeze(cx, &indices, axis as i64);
    let is_hot = cx.apply("Equal", &[&indices, &positions], &[]);
    Some(cx.apply("Where", &[&is_hot, on, off], &[]))
}

/// Indices of any dtype as int64, each moved to the nearest of `size` positions.
pub(crate) fn clipped_indices(cx: &mut Cx, indices: &Fact, size: usize) -> Fact {
    let whole = cx.cast(indices, DType::Int64).into_owned();
    let [least, greatest] = [0.0, size as f64 - 1.0].map(|bound| scalar(DType::Int64, bound));
    cx.apply("Clip", &[&whole, &least, &greatest], &[])
}

/// `x` moved along `axis` by `shift`. What leaves at one end comes back at the other.
pub(crate) fn rolled(cx: &mut Cx, x: &Fact, axis: i64, shift: i64) -> Option<Fact> {
    let sizes = sizes_of(x)?;
    let axis = axis.rem_euclid(sizes.len().max(1) as i64) as usize;
    let size = (*sizes.get(axis)? as i64).max(1);
    let order: Vec<i64> = (0..sizes[axis] as i64).map(|at| (at - shift % size).rem_euclid(size)).collect();
    Some(cx.apply("Gather", &[x, &ints(&order)], &[("axis", (axis as i64).into())]))
}
