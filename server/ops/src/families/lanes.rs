//! Ops that rewrite each lane along one axis: the softmax family and running totals.

use std::borrow::Cow;

use tensorlint_graph::{DType, Scalar, Tensor, parallel, round_to_float16};

use super::reduce::log_sum_exp;
use super::unary::same_shape;
use crate::Trait::*;
use crate::numeric::{MASKED, fast, first_or, require_single, times, walk, wrapped};
use crate::{At, Computed, Cx, Inferred, Op, Run, Witness, batching, code, opsets, ranges, sizes};

pub(super) const OPS: &[Op] = &[
    Op::new("Softmax", softmax)
        .converts(opsets::elementwise::softmax)
        .batches(batching::computing::softmax)
        .range(ranges::reductions::softmax)
        .with(&[IgnoresMasked, Bounded, AbsorbsInfinity])
        .kernel(softmax_kernel),
    Op::new("LogSoftmax", softmax)
        .converts(opsets::elementwise::softmax)
        .batches(batching::computing::softmax)
        .range(ranges::reductions::softmax)
        .with(&[AbsorbsInfinity])
        .kernel(softmax_kernel),
    Op::new("Hardmax", along_axis)
        .converts(opsets::elementwise::softmax)
        .batches(batching::computing::softmax)
        .range(ranges::movement::zero_or_one)
        .with(&[Bounded])
        .kernel(softmax_kernel),
    Op::new("CumSum", cumulative)
        .batches(batching::computing::cumulative)
        .range(ranges::reductions::running_total)
        .with(&[Accumulates, Enumerates])
        .kernel(cumulative_kernel)
        .flow(sizes::flow),
    Op::new("CumProd", cumulative)
        .batches(batching::computing::cumulative)
        .with(&[Accumulates])
        .kernel(cumulative_kernel),
    Op::new("LogCumSumExp", along_axis).batches(batching::computing::along_axis).kernel(cumulative_kernel),
];

fn along_axis(cx: &mut Cx) -> Inferred {
    same_shape(cx)?;
    cx.axis_attribute("axis", cx.rank(0)?).map(drop)
}

fn softmax(cx: &mut Cx) -> Inferred {
    same_shape(cx)?;
    let shape = cx.shape(0)?;
    let axis = cx.axis_attribute("axis", shape.len())?;
    let lane = if cx.version() < 13 { &shape[axis..] } else { &shape[axis..=axis] };
    if lane.iter().all(|size| size.as_i64() == Some(1)) {
        let result = Scalar::Int((cx.op() == "Softmax").into());
        cx.note(Witness::new(
            code::CONSTANT_SOFTMAX,
            0,
            result,
            format!("axis {axis} of {}", cx.type_name(&cx.fact(0).ty)),
        ));
    }
    Some(())
}

/// An axis that the rule has accepted, counted from the start.
pub(super) fn from_start(axis: i64, rank: usize) -> usize {
    axis.rem_euclid(rank.max(1) as i64) as usize
}

/// The softmax of each run of `length` of `scores`, given the `greatest` of each. Every step's result goes through
/// `round`, as in a narrow dtype. A sum that is too large for that is kept as it is.
fn softmax_rows(scores: &[f32], length: usize, greatest: &[f32], round: impl Fn(f32) -> f32 + Sync) -> Vec<f32> {
    parallel::filled(
        scores.len(),
        length,
        #[inline(always)]
        |start, piece: &mut [f32]| {
            for (index, row) in (start / length..).zip(piece.chunks_exact_mut(length)) {
                let greatest = greatest[index];
                for (weight, &score) in row.iter_mut().zip(&scores[index * length..]) {
                    *weight = round(fast::exp(round(score - greatest)));
                }
                let exact = fast::sum(row) as f32;
                let total = if round(exact).is_finite() { round(exact) } else { exact };
                for weight in row {
                    *weight /= total;
                }
            }
        },
    )
}

/// Replaces a lane by the logarithm of its softmax.
pub(super) fn log_softmax_lane(lane: &mut [f64]) {
    let greatest = lane.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    lane.iter_mut().for_each(|x| *x -= greatest);
    // The greatest element's term is 1. It is kept out of the sum, in which it would absorb terms that are tiny.
    let top = lane.iter().position(|&x| x == 0.0);
    let total = lane.iter().enumerate().filter(|(at, _)| Some(*at) != top).map(|(_, x)| x.exp()).sum::<f64>().ln_1p();
    lane.iter_mut().for_each(|x| *x -= total);
}

/// Notes the first row whose every score is masked, given the greatest score of each row.
pub(super) fn note_masked_row(run: &mut Run, greatest: impl Iterator<Item = f64>, has_nan: impl FnOnce() -> bool) {
    if let Some((row, score)) = greatest.enumerate().find(|(_, score)| *score <= MASKED).filter(|_| !has_nan()) {
        run.note(code::MASKED_ROW, row, Scalar::Float(score, DType::Float), || format!("row {row}"));
    }
}

fn softmax_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let axis = from_start(run.int("axis").unwrap_or(-1), x.rank());
    let mut shape = x.shape().to_vec();
    // Before opset 13, a lane spans the axis and all that follow it.
    if run.version() < 13 {
        let length = Tensor::count(&shape.split_off(axis));
        shape.push(length.unwrap_or(0));
    }
    if run.op() != "Hardmax" && !x.is_empty() {
        let (items, length) = (x.to_f32(), shape[axis]);
        let order: Vec<usize> = (0..shape.len()).filter(|&other| other != axis).chain([axis]).collect();
        let rows = walk::permute(&items, &shape, &order);
        let greatest = walk::summarise_runs(&rows, rows.len() / length, fast::greatest);
        note_masked_row(run, greatest.iter().map(|&score| score.into()), || x.first_nan().is_some());
        if run.op() == "Softmax" && x.dtype() != DType::Double {
            let mut weights = match x.dtype() {
                DType::Float16 => softmax_rows(&rows, length, &greatest, round_to_float16),
                _ => softmax_rows(&rows, length, &greatest, |x| x),
            };
            let (moved, last): (Vec<usize>, _) = (order.iter().map(|&at| shape[at]).collect(), order.len() - 1);
            let back: Vec<usize> = (0..axis).chain([last]).chain(axis..last).collect();
            if let Cow::Owned(in_order) = walk::permute(&weights, &moved, &back) {
                weights = in_order;
            }
            return Ok(vec![Tensor::from_f32(x.dtype(), x.shape(), weights)]);
        }
    }
    let mut items = x.to_f64().into_owned();
    walk::change_lanes(&mut items, &shape, axis, &mut |lane| match run.op() {
        "Hardmax" => {
            let best = (0..lane.len()).fold(0, |best, at| if lane[at] > lane[best] { at } else { best });
            lane.fill(0.0);
            lane[best] = 1.0;
        }
        "Softmax" => {
            log_softmax_lane(lane);
            lane.iter_mut().for_each(|x| *x = x.exp());
        }
        _ => log_softmax_lane(lane),
    });
    Ok(vec![Tensor::from_f64(x.dtype(), x.shape(), items)])
}

fn cumulative(cx: &mut Cx) -> Inferred {
    require_single(cx, 1, "axis");
    same_shape(cx)?;
    let rank = cx.shape_of_rank_at_least(0, 1)?.len();
    cx.axis(*cx.known_ints(1)?.first()?, rank, At::Input(1)).map(drop)
}

fn accumulate<T: Copy>(run: &Run, x: &Tensor, items: &mut [T], start: T, step: &dyn Fn(T, T) -> T) {
    let axis = from_start(run.int("axis").unwrap_or(first_or(run.optional(1), 0.0) as i64), x.rank());
    let (exclusive, reverse) = (run.flag("exclusive"), run.flag("reverse"));
    walk::change_lanes(items, x.shape(), axis, &mut |lane| {
        let mut total = start;
        for index in 0..lane.len() {
            let item = &mut lane[if reverse { lane.len() - 1 - index } else { index }];
            let next = step(total, *item);
            (*item, total) = (if exclusive { total } else { next }, next);
        }
    });
}

fn cumulative_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let dtype = x.dtype();
    if let Some(items) = x.ints() {
        let mut exact: Vec<i128> = items.iter().map(|&item| dtype.widen(item)).collect();
        match run.op() {
            "CumProd" => accumulate(run, x, &mut exact, 1, &times),
            _ => accumulate(run, x, &mut exact, 0, &|total, x| total + x),
        }
        return Ok(vec![wrapped(run, dtype, x.shape(), &exact)]);
    }
    let mut items = x.to_f64().into_owned();
    // Runtimes keep the total of narrow floats in single precision.
    let kept = |total: f64| if dtype.bits() < 64 { f64::from(total as f32) } else { total };
    match run.op() {
        "CumProd" => accumulate(run, x, &mut items, 1.0, &|total, x| kept(total * x)),
        "CumSum" => accumulate(run, x, &mut items, 0.0, &|total, x| kept(total + x)),
        _ => accumulate(run, x, &mut items, f64::NEG_INFINITY, &|total, x| log_sum_exp(&[total, x])),
    }
    Ok(vec![Tensor::from_f64(dtype, x.shape(), items)])
}
