//! Ops that choose elements by their values. How many they keep is a size that depends on the data.

use std::cmp::Ordering;

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::{DType, Data, Tensor};

use super::strided::{count, remapped, strides};
use super::{from_front, require_single};
use crate::Trait::*;
use crate::numeric::require_vector;
use crate::{Call, Computed, Cx, Inferred, Moved, Op, Refusal, Run, batching, ranges, sizes};

pub(crate) const OPS: &[Op] = &[
    Op::new("NonZero", non_zero).range(ranges::movement::positions).with(&[Counts]).kernel(non_zero_kernel),
    Op::new("Compress", compress).kernel(compress_kernel).moves(Moved::FIRST),
    Op::new("Unique", unique).range(ranges::movement::rearranged).with(&[Counts]).kernel(unique_kernel),
    Op::new("TopK", top_k)
        .batches(batching::computing::along_axis)
        .range(ranges::movement::best_few)
        .with(&[Counts, AbsorbsInfinity])
        .kernel(top_k_kernel),
];

/// The size of `axis` of the first result: at most `most`, and at least `least` where that is no more.
fn kept_size(cx: &Cx, axis: usize, least: i64, most: &Dim) -> Dim {
    let most = most.bounds();
    let bounds = Bounds { lo: Some(most.lo.unwrap_or(0).clamp(0, least)), hi: most.hi };
    bounds.single().map_or_else(|| cx.data_size(0, axis, bounds), Dim::from)
}

/// The flat positions of the elements that are not zero, false or empty.
fn non_zero_positions(input: &Tensor) -> Vec<usize> {
    let is_set = |&at: &usize| match input.data() {
        Data::F32(items) => items[at] != 0.0,
        Data::F64(items) => items[at] != 0.0,
        Data::Str(items) => !items[at].is_empty(),
        Data::Complex(items) => items[at] != [0.0; 2],
        _ => input.int(at) != Some(0),
    };
    (0..input.len()).filter(is_set).collect()
}

fn non_zero(cx: &mut Cx) -> Inferred {
    let dims = cx.shape(0);
    let total = dims.map_or(Dim::UNKNOWN, Dim::product);
    let found = match (cx.constant(0), sizes::span(cx, 0)) {
        (Some(input), _) => non_zero_positions(input).len().into(),
        // Before Range existed, `arange(n)` was exported as the NonZero of n ones.
        (_, Some((least, greatest))) if least.bounds().at_least(1) || greatest.bounds().at_most(-1) => total,
        _ => kept_size(cx, 1, 0, &total),
    };
    // ONNX Runtime gives a scalar one row of indices, where NumPy gives none.
    let rows = dims.filter(|dims| !dims.is_empty()).map_or(Dim::UNKNOWN, |dims| dims.len().into());
    cx.set_shape(0, vec![rows, found])
}

fn non_zero_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let found = non_zero_positions(input);
    let dims = if input.rank() == 0 { &[1] } else { input.shape() };
    let shape = [dims.len(), found.len()];
    run.allow(&shape)?;
    let along = |(stride, size): (usize, &usize)| {
        let size = *size;
        found.iter().map(move |at| (at / stride % size) as i64)
    };
    Ok(vec![Tensor::from_i64(DType::Int64, &shape, strides(dims).into_iter().zip(dims).flat_map(along).collect())])
}

/// The dims that Compress or Unique works on and the axis among them: without an axis, the input is flattened.
fn along_axis(cx: &mut Cx) -> Option<(Vec<Dim>, usize)> {
    if cx.int("axis").is_none() {
        return Some((vec![cx.shape(0).map_or(Dim::UNKNOWN, Dim::product)], 0));
    }
    let dims = cx.shape(0)?;
    Some((dims.to_vec(), cx.axis_attribute("axis", dims.len())?))
}

/// As [`along_axis`], for a kernel.
fn tensor_along_axis(call: &Call, input: &Tensor) -> (Tensor, usize) {
    call.int("axis")
        .map_or_else(|| (input.reshaped(&[input.len()]), 0), |axis| (input.clone(), from_front(axis, input.rank())))
}

/// The slices of `input` at `indices` along `axis`.
fn slices(input: &Tensor, axis: usize, indices: &[usize]) -> Tensor {
    let mut shape = input.shape().to_vec();
    shape[axis] = indices.len();
    remapped(input, &shape, None, |other, index| Some(if other == axis { indices[index] } else { index }))
}

fn compress(cx: &mut Cx) -> Inferred {
    let flags = [cx.shape(1).map_or(Dim::UNKNOWN, Dim::product)];
    require_vector(cx, 1, "condition")?;
    let (mut shape, axis) = along_axis(cx)?;
    // Flags past the end of the axis are ignored, so a symbolic axis may cut the count short.
    let counted = cx.constant(1).map(non_zero_positions).and_then(|set| match shape[axis].as_i64() {
        Some(size) => Some(set.iter().filter(|&&at| (at as i64) < size).count()),
        None => set.last().is_none_or(|&last| shape[axis].bounds().at_least(last as i64 + 1)).then_some(set.len()),
    });
    let most = if shape[axis].is_unknown() { flags[0].clone() } else { shape[axis].min(&flags[0]) };
    shape[axis] = counted.map_or_else(|| kept_size(cx, axis, 0, &most), Dim::from);
    cx.set_shape(0, shape)
}

fn compress_kernel(run: &mut Run) -> Computed {
    let (input, axis) = tensor_along_axis(run, run.input(0)?);
    let mut kept = non_zero_positions(run.input(1)?);
    kept.retain(|&index| index < input.shape()[axis]);
    Ok(vec![slices(&input, axis, &kept)])
}

/// The order of the elements at two flat positions. NaN comes after every number.
fn order(input: &Tensor, left: usize, right: usize) -> Ordering {
    let floats = |left: f64, right: f64| left.partial_cmp(&right).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan()));
    match input.data() {
        Data::F32(items) => floats(items[left].into(), items[right].into()),
        Data::F64(items) => floats(items[left], items[right]),
        Data::Str(items) => items[left].cmp(&items[right]),
        Data::Complex(items) => floats(items[left][0], items[right][0]).then(floats(items[left][1], items[right][1])),
        _ => input.int(left).cmp(&input.int(right)),
    }
}

fn unique(cx: &mut Cx) -> Inferred {
    (1..4).try_for_each(|result| cx.set_rank(result, 1))?;
    let (mut shape, axis) = along_axis(cx)?;
    let distinct = kept_size(cx, axis, 1, &shape[axis]);
    cx.set_shape(2, vec![std::mem::replace(&mut shape[axis], distinct.clone())]);
    cx.set_shape(1, vec![distinct.clone()]);
    cx.set_shape(3, vec![distinct]);
    cx.set_shape(0, shape)
}

fn unique_kernel(run: &mut Run) -> Computed {
    let (input, axis) = tensor_along_axis(run, run.input(0)?);
    let dims = input.shape();
    let (size, inner) = (run.allow(&dims[axis..=axis])?, count(&dims[axis + 1..]));
    let within = |at: usize| at / inner * size * inner + at % inner;
    let compare = |&left: &usize, &right: &usize| {
        let mut orders =
            (0..input.len() / size).map(within).map(|at| order(&input, at + left * inner, at + right * inner));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let mut sorted: Vec<usize> = (0..size).collect();
    sorted.sort_by(compare);
    let mut groups: Vec<&[usize]> = sorted.chunk_by(|left, right| compare(left, right).is_eq()).collect();
    if !run.flag("sorted") {
        groups.sort_by_key(|group| group[0]);
    }
    let mut inverse = vec![0; size];
    for (place, group) in (0..).zip(&groups) {
        group.iter().for_each(|&index| inverse[index] = place);
    }
    let firsts: Vec<usize> = groups.iter().map(|group| group[0]).collect();
    let vector =
        |values: &mut dyn Iterator<Item = usize>| Tensor::int64s(&values.map(|value| value as i64).collect::<Vec<_>>());
    Ok(vec![
        slices(&input, axis, &firsts),
        vector(&mut firsts.iter().copied()),
        Tensor::int64s(&inverse),
        vector(&mut groups.iter().map(|group| group.len())),
    ])
}

fn top_k(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape_of_rank_at_least(0, 1)?.to_vec();
    (0..2).try_for_each(|result| cx.set_rank(result, shape.len()))?;
    let axis = cx.axis_attribute("axis", shape.len())?;
    cx.shape_of_rank(1, 1)?;
    require_single(cx, 1, "K")?;
    let wanted = cx.int("k").map_or_else(|| cx.size(1), Dim::from);
    shape[axis] = if wanted.is_unknown() {
        kept_size(cx, axis, 0, &shape[axis])
    } else {
        cx.require_at_most(&wanted, &shape[axis], "cannot take more elements than the axis has");
        cx.require_size(&wanted)
    };
    cx.set_shape(1, shape.clone());
    cx.set_shape(0, shape)
}

fn top_k_kernel(run: &mut Run) -> Computed {
    let (input, shape) = (run.input(0)?, run.shape(0)?);
    let axis = from_front(run.int("axis").unwrap_or(-1), shape.len());
    let (size, wanted, inner) = (input.shape()[axis], shape[axis], count(&shape[axis + 1..]));
    if matches!(input.data(), Data::Str(_) | Data::Complex(_)) {
        return Err(Refusal::unsupported(format!("the order of {}", input.dtype())));
    }
    let largest = run.int("largest") != Some(0);
    let (mut sources, mut indices) = (vec![0; count(&shape)], vec![0; count(&shape)]);
    for lane in 0..sources.len().checked_div(wanted).unwrap_or(0) {
        let at = |length: usize, index: usize| (lane / inner * length + index) * inner + lane % inner;
        let mut ranked: Vec<usize> = (0..size).collect();
        // The sort is stable, so of equal elements the one with the lower index comes first.
        ranked.sort_by(|&left, &right| {
            let ascending = order(input, at(size, left), at(size, right));
            if largest { ascending.reverse() } else { ascending }
        });
        for (place, &index) in ranked[..wanted].iter().enumerate() {
            (sources[at(wanted, place)], indices[at(wanted, place)]) = (at(size, index), index as i64);
        }
    }
    Ok(vec![input.pick(&shape, &sources), Tensor::from_i64(DType::Int64, &shape, indices)])
}
