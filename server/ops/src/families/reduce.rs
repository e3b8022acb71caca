//! Reductions along axes, and the positions of extremes.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Data, Shape, Tensor};

use crate::Trait::*;
use crate::numeric::walk::Item;
use crate::numeric::{fast, times, walk, wrapped};
use crate::semantics::NanInLane;
use crate::{At, Computed, Cx, Given, Inferred, Op, Refusal, Run, batching, code, opsets, ranges, sizes};

const fn reduction(name: &'static str) -> Op {
    Op::new(name, reduce)
        .converts(opsets::elementwise::reduction)
        .batches(batching::computing::reduction)
        .kernel(reduce_kernel)
        .range(ranges::reductions::reduction)
        .flow(sizes::flow)
        .with(&[Arranges, Reduces])
}

pub(super) const OPS: &[Op] = &[
    reduction("ReduceSum").with(&[KeepsFractions, Accumulates, Regular]),
    reduction("ReduceProd").with(&[Accumulates]),
    reduction("ReduceMin").with(&[Regular, AbsorbsInfinity]),
    reduction("ReduceMax").with(&[IgnoresMasked, Regular, AbsorbsInfinity]),
    reduction("ReduceMean").with(&[Regular]),
    reduction("ReduceL1"),
    reduction("ReduceL2"),
    reduction("ReduceSumSquare"),
    reduction("ReduceLogSum"),
    reduction("ReduceLogSumExp"),
    Op::new("ArgMax", extreme)
        .batches(batching::computing::reduction)
        .range(ranges::movement::best_position)
        .with(&[IgnoresMasked, Reduces, Counts, Bounded, AbsorbsInfinity])
        .kernel(extreme_kernel),
    Op::new("ArgMin", extreme)
        .batches(batching::computing::reduction)
        .range(ranges::movement::best_position)
        .with(&[Reduces, Counts, Bounded, AbsorbsInfinity])
        .kernel(extreme_kernel),
];

fn reduced(shape: &[Dim], axes: &[usize], keep: bool) -> Shape {
    let remaining = |(axis, dim): (usize, &Dim)| match axes.contains(&axis) {
        true => keep.then_some(Dim::ONE),
        false => Some(dim.clone()),
    };
    shape.iter().enumerate().filter_map(remaining).collect()
}

fn reduce(cx: &mut Cx) -> Inferred {
    let keep = cx.flag("keepdims");
    if cx.rank(1).is_some_and(|rank| rank > 1) {
        return cx.wrong_rank(1, "1");
    }
    let written = match cx.list("axes", 1) {
        Given::Known(axes) => axes,
        Given::Absent => Vec::new(),
        Given::Unknown if keep => {
            let ones = cx.shape(0)?.iter().map(|dim| if *dim == Dim::ONE { Dim::ONE } else { Dim::UNKNOWN });
            return cx.set_shape(0, ones.collect());
        }
        Given::Unknown => return cx.set_rank(0, cx.rank(0)?.checked_sub(cx.fact(1).count()?)?),
    };
    let all = written.is_empty() && !cx.flag("noop_with_empty_axes");
    if all && !keep {
        return cx.set_shape(0, Vec::new());
    }
    let shape = cx.shape(0)?;
    let at = if cx.has(1) { At::Input(1) } else { At::attribute("axes") };
    // Runtimes accept an axis that is named twice.
    let axes: Option<Vec<usize>> = written.iter().map(|&axis| cx.axis(axis, shape.len(), at)).collect();
    cx.set_shape(0, reduced(shape, &if all { (0..shape.len()).collect() } else { axes? }, keep))
}

/// `summary` of each of the `count` groups of elements that differ only along `axes`.
fn summarise<T: Item, R: Item>(
    (items, shape): (&[T], &[usize]),
    axes: &[usize],
    count: usize,
    summary: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    let (last, mut order): (Vec<usize>, Vec<usize>) = (0..shape.len()).partition(|axis| axes.contains(axis));
    order.extend(last);
    let items: Cow<[T]> = walk::permute(items, shape, &order);
    walk::summarise_runs(&items, count, summary)
}

fn reduce_kernel(run: &mut Run) -> Computed {
    let (x, shape, op) = (run.input(0)?, run.shape(0)?, run.op());
    let (dtype, count) = (x.dtype(), run.allow(&shape)?);
    let axes: Vec<usize> = match &*run.list("axes", 1).unwrap_or_default() {
        [] if !run.flag("noop_with_empty_axes") => (0..x.rank()).collect(),
        axes => axes.iter().map(|axis| axis.rem_euclid(x.rank().max(1) as i64) as usize).collect(),
    };
    if !matches!(op, "ReduceL2" | "ReduceLogSum" | "ReduceLogSumExp")
        && let Some(items) = x.ints()
    {
        let exact = summarise((&items, x.shape()), &axes, count, |group| reduce_integers(op, dtype, group));
        return Ok(vec![wrapped(run, dtype, &shape, &exact)]);
    }
    let values = match x.data() {
        Data::F32(items) if matches!(op, "ReduceSum" | "ReduceMean") => {
            let divisor = if op == "ReduceMean" { (items.len() / count.max(1)) as f64 } else { 1.0 };
            summarise(
                (items, x.shape()),
                &axes,
                count,
                #[inline(always)]
                |group| fast::sum(group) / divisor,
            )
        }
        _ if matches!(op, "ReduceMin" | "ReduceMax") => {
            let (semantics, sign) = (run.semantics(), if op == "ReduceMax" { 1.0 } else { -1.0 });
            let bound = dtype.largest().filter(|_| !semantics.empty_extreme_is_infinite).unwrap_or(f64::INFINITY);
            let extreme = |group: &[f64]| extreme_of(group, sign, semantics.nan_in_lane).unwrap_or(-sign * bound);
            summarise((&x.to_f64(), x.shape()), &axes, count, extreme)
        }
        _ => summarise((&x.to_f64(), x.shape()), &axes, count, |group| reduce_reals(op, group)),
    };
    Ok(vec![Tensor::from_f64(dtype, &shape, values)])
}

fn reduce_integers(op: &str, dtype: DType, group: &[i64]) -> i128 {
    let values = group.iter().map(|&x| dtype.widen(x));
    let (least, greatest) = dtype.integer_range().map_or((0, 0), |range| range.into_inner());
    match op {
        "ReduceProd" => values.fold(1, times),
        "ReduceMin" => values.fold(greatest, i128::min),
        "ReduceMax" => values.fold(least, i128::max),
        "ReduceMean" => values.sum::<i128>() / group.len().max(1) as i128,
        "ReduceL1" => values.map(i128::abs).sum(),
        "ReduceSumSquare" => values.map(|x| times(x, x)).fold(0, i128::wrapping_add),
        _ => values.sum(),
    }
}

/// The greatest element for a `sign` of 1, and the least for -1.
fn extreme_of(group: &[f64], sign: f64, nan: NanInLane) -> Option<f64> {
    group.iter().copied().reduce(|best, x| {
        let replaces = match nan {
            _ if !best.is_nan() && !x.is_nan() => sign * x > sign * best,
            NanInLane::Kept => x.is_nan(),
            NanInLane::KeptIfFirst => false,
            NanInLane::KeptIfLast => true,
        };
        if replaces { x } else { best }
    })
}

fn reduce_reals(op: &str, group: &[f64]) -> f64 {
    let sum = |term: fn(f64) -> f64| group.iter().fold(0.0, |sum, &x| sum + term(x));
    match op {
        "ReduceProd" => group.iter().product(),
        "ReduceMean" => sum(|x| x) / group.len() as f64,
        "ReduceL1" => sum(f64::abs),
        "ReduceL2" => sum(|x| x * x).sqrt(),
        "ReduceSumSquare" => sum(|x| x * x),
        "ReduceLogSum" => sum(|x| x).ln(),
        "ReduceLogSumExp" => log_sum_exp(group),
        _ => sum(|x| x),
    }
}

/// The logarithm of the sum of exponentials, without overflow.
pub(super) fn log_sum_exp(values: &[f64]) -> f64 {
    let shift = values.iter().copied().filter(|x| x.is_finite()).reduce(f64::max).unwrap_or(0.0);
    values.iter().map(|x| (x - shift).exp()).sum::<f64>().ln() + shift
}

fn extreme(cx: &mut Cx) -> Inferred {
    let shape = cx.shape(0)?;
    let axis = cx.axis_attribute("axis", shape.len())?;
    cx.set_shape(0, reduced(shape, &[axis], cx.flag("keepdims")));
    if shape[axis] == Dim::ZERO && cx.output(0).count().is_some_and(|count| count > 0) {
        return cx.fail_on(
            code::SHAPE_MISMATCH,
            &[&shape[axis]],
            format!("has nothing to choose from: {}", cx.show(0)),
        );
    }
    Some(())
}

fn extreme_kernel(run: &mut Run) -> Computed {
    fn position<T: PartialOrd + Copy>(values: impl Iterator<Item = T>, greatest: bool, last: bool) -> i64 {
        let better = |x: T, best: T| (last && x == best) || if greatest { x > best } else { x < best };
        let best = values.enumerate().reduce(|best, next| if better(next.1, best.1) { next } else { best });
        best.map_or(0, |(at, _)| at as i64)
    }
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let axis = run.int("axis").unwrap_or(0).checked_rem_euclid(x.rank() as i64);
    let axes = [axis.ok_or_else(|| Refusal::unsupported("a scalar has no axis"))? as usize];
    let (count, greatest, last) = (run.allow(&shape)?, run.op() == "ArgMax", run.flag("select_last_index"));
    let positions = match x.ints() {
        Some(items) => summarise((&items, x.shape()), &axes, count, |group| {
            position(group.iter().map(|&item| x.dtype().widen(item)), greatest, last)
        }),
        None => summarise((&x.to_f64(), x.shape()), &axes, count, |group| position(group.iter(), greatest, last)),
    };
    Ok(vec![Tensor::from_i64(DType::Int64, &shape, positions)])
}
