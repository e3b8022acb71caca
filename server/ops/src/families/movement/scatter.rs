//! Ops that write updates into a copy of a tensor, by index.

use tensorlint_graph::{DType, Data, Tensor, limits, with_data};

use super::from_front;
use super::gather::{element_positions, index_tuples, require_element_indices, tuple_blocks};
use super::strided::count;
use crate::Trait::*;
use crate::{At, Computed, Cx, Inferred, Moved, Op, Refusal, Run, batching, code, opsets, ranges};

const ELEMENTS: Op = Op::new("ScatterElements", scatter_elements)
    .converts(opsets::movement::scatter)
    .batches(batching::indexing::by_element)
    .range(ranges::movement::scattered)
    .with(&[NeedsEqualRanks])
    .kernel(scatter_elements_kernel);
const TUPLES: Op = Op::new("ScatterND", scatter_nd)
    .batches(batching::indexing::scatter_tuples)
    .range(ranges::movement::scattered)
    .kernel(scatter_nd_kernel);
const DATA_AND_UPDATES: Moved = Moved::Only(&[0, 2]);

pub(crate) const OPS: &[Op] = &[
    Op::new("Scatter", scatter_elements)
        .converts(opsets::movement::scatter)
        .batches(batching::indexing::by_element)
        .kernel(scatter_elements_kernel)
        .moves(DATA_AND_UPDATES),
    ELEMENTS.flow(|cx| overwrite_sizes(cx, ELEMENTS)),
    TUPLES.flow(|cx| overwrite_sizes(cx, TUPLES)),
    Op::new("TensorScatter", tensor_scatter).kernel(tensor_scatter_kernel),
];

/// Without a reduction a scatter only moves elements, as when a traced `shape[i] = n` edits a list of sizes.
fn overwrite_sizes(cx: &mut Cx, op: Op) -> Inferred {
    let overwrites = cx.string("reduction").is_none_or(|reduction| reduction == "none");
    cx.fact(0).count().filter(|count| overwrites && *count <= limits::FOLDED_ELEMENTS)?;
    cx.move_elements(&op.moves(DATA_AND_UPDATES))
}

/// Gives the result the shape of the data, and checks that the reduction exists at this opset.
fn like_data(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, cx.shape(0)?.to_vec());
    let (reduction, since) = match cx.string("reduction") {
        Some(reduction @ ("max" | "min")) => (reduction, 18),
        Some(reduction @ "mean") => (reduction, 29),
        _ => return Some(()),
    };
    if cx.version() < since {
        let what = format!("has the reduction {reduction} only from opset {since}");
        return cx.disapprove(code::INVALID_ATTRIBUTE, At::attribute("reduction"), what);
    }
    Some(())
}

fn scatter_elements(cx: &mut Cx) -> Inferred {
    like_data(cx)?;
    require_element_indices(cx)?;
    cx.require_shape(2, cx.shape(1)?, "needs updates of the same shape as its indices");
    Some(())
}

fn scatter_elements_kernel(run: &mut Run) -> Computed {
    let data = run.input(0)?;
    scatter(data, &element_positions(run, data)?, run.input(2)?, run.string("reduction"))
}

fn scatter_nd(cx: &mut Cx) -> Inferred {
    like_data(cx)?;
    let dims = cx.shape_of_rank_at_least(0, 1)?;
    let (leading, depth) = index_tuples(cx, dims, 0)?;
    cx.require_shape(2, &[leading, &dims[depth..]].concat(), "needs one slice of updates for each tuple of indices");
    Some(())
}

fn scatter_nd_kernel(run: &mut Run) -> Computed {
    let data = run.input(0)?;
    let (starts, length) = tuple_blocks(run, data, 0)?;
    let targets: Vec<usize> = starts.into_iter().flat_map(|start| start..start + length).collect();
    scatter(data, &targets, run.input(2)?, run.string("reduction"))
}

fn tensor_scatter(cx: &mut Cx) -> Inferred {
    let cache = cx.shape_of_rank_at_least(0, 2)?;
    cx.set_shape(0, cache.to_vec());
    let axis = cx.axis_attribute("axis", cache.len())?;
    if axis == 0 {
        return cx.bad_attribute("axis", "cannot write along axis 0, which is the batch");
    }
    let update = cx.shape_of_rank(1, cache.len())?;
    for other in (0..cache.len()).filter(|&other| other != axis) {
        cx.require_equal(&cache[other], &update[other], "needs an update that matches the cache on the other axes");
    }
    cx.require_at_most(&update[axis], &cache[axis], "needs an update that fits in the cache");
    cx.require_shape(2, &cache[..1], "needs one write index for each sample");
    Some(())
}

fn tensor_scatter_kernel(run: &mut Run) -> Computed {
    let (cache, update) = (run.input(0)?, run.input(1)?);
    let axis = from_front(run.int("axis").unwrap_or(-2), cache.rank());
    let (room, steps) = (cache.shape()[axis], update.shape()[axis]);
    let (rows_per_sample, length) = (count(&cache.shape()[1..axis]), count(&cache.shape()[axis + 1..]));
    let is_circular = run.string("mode") == Some("circular");
    let mut targets = Vec::with_capacity(update.len());
    for row in 0..if update.is_empty() { 0 } else { count(&cache.shape()[..axis]) } {
        let first = run.optional(2).and_then(Tensor::ints).map_or(0, |indices| indices[row / rows_per_sample]);
        if first < 0 || (!is_circular && first as usize > room - steps) {
            return Err(run.fails(
                code::INDEX_OUT_OF_RANGE,
                2,
                format!("writes {steps} steps from index {first}, but the cache holds {room}"),
            ));
        }
        let starts = (0..steps).map(|step| (row * room + (first as usize + step) % room) * length);
        targets.extend(starts.flat_map(|start| start..start + length));
    }
    scatter(cache, &targets, update, None)
}

/// `data` with each of `updates` written at, or reduced into, its flat position in `targets`.
fn scatter(data: &Tensor, targets: &[usize], updates: &Tensor, reduction: Option<&str>) -> Computed {
    let dtype = data.dtype();
    if updates.dtype() != dtype {
        return Err(Refusal::unsupported("its data and updates differ in dtype"));
    }
    let result = match (reduction.filter(|reduction| !matches!(*reduction, "none" | "")), data.data()) {
        (None, stored) => {
            let written = with_data!(stored, |items, wrap| {
                let mut written = items.clone();
                targets
                    .iter()
                    .zip(updates.data().items_like(items))
                    .for_each(|(&at, update)| written[at].clone_from(update));
                wrap(written)
            });
            Tensor::new(dtype, data.shape(), written)
        }
        (Some(reduction), Data::F32(_) | Data::F64(_)) => Tensor::from_f64(
            dtype,
            data.shape(),
            reduce_floats(dtype, &data.to_f64(), targets, &updates.to_f64(), reduction),
        ),
        (Some(reduction), _) => {
            let (Some(items), Some(updates)) = (data.ints(), updates.ints()) else {
                return Err(Refusal::unsupported(format!("the reduction {reduction} of {dtype}")));
            };
            Tensor::from_i64(dtype, data.shape(), reduce_integers(dtype, &items, targets, &updates, reduction))
        }
    };
    Ok(vec![result])
}

/// What each element is divided by in the end: for a mean, itself and its updates; otherwise 1.
fn divisors(length: usize, targets: &[usize], reduction: &str) -> Vec<u32> {
    let mut divisors = vec![1; length];
    if reduction == "mean" {
        targets.iter().for_each(|&at| divisors[at] += 1);
    }
    divisors
}

fn reduce_integers(dtype: DType, data: &[i64], targets: &[usize], updates: &[i64], reduction: &str) -> Vec<i64> {
    let mut totals: Vec<i128> = data.iter().map(|&stored| dtype.widen(stored)).collect();
    for (&at, &update) in targets.iter().zip(updates) {
        let (total, update) = (totals[at], dtype.widen(update));
        totals[at] = match reduction {
            "mul" => total.wrapping_mul(update),
            "max" => total.max(update),
            "min" => total.min(update),
            _ => total + update,
        };
    }
    let divisors = divisors(data.len(), targets, reduction);
    totals.into_iter().zip(divisors).map(|(total, divisor)| dtype.wrap(total.div_euclid(divisor.into()))).collect()
}

fn reduce_floats(dtype: DType, data: &[f64], targets: &[usize], updates: &[f64], reduction: &str) -> Vec<f64> {
    let mut totals = data.to_vec();
    for (&at, &update) in targets.iter().zip(updates) {
        let total = totals[at];
        totals[at] = match reduction {
            _ if total.is_nan() || update.is_nan() => f64::NAN,
            "mul" => dtype.round(total * update),
            "max" => total.max(update),
            "min" => total.min(update),
            "mean" => total + update,
            _ => dtype.round(total + update),
        };
    }
    totals
        .into_iter()
        .zip(divisors(data.len(), targets, reduction))
        .map(|(total, divisor)| total / f64::from(divisor))
        .collect()
}
