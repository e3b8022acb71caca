//! Ops that choose between elements: Where, Clip and Dropout.

use std::borrow::Cow;

use crate::numeric::walk::Item;
use tensorlint_graph::{DType, Data, Tensor, parallel, with_data};

use super::binary::{broadcast_all, combine};
use super::unary::same_shape;
use crate::Trait::*;
use crate::numeric::require_scalar;
use crate::numeric::{first_or, require_single, walk};
use crate::{Computed, Cx, Inferred, Moved, Op, Refusal, Run, batching, code, opsets, ranges, sizes};

pub(super) const OPS: &[Op] = &[
    Op::new("Where", broadcast_all)
        .range(ranges::elementwise::choice)
        .with(&[Elementwise, Broadcasts, Selects, AbsorbsNan])
        .kernel(where_kernel)
        .moves(Moved::Only(&[1, 2]))
        .flow(sizes::flow),
    Op::new("Clip", clip)
        .range(ranges::elementwise::clip)
        .with(&[Elementwise, Selects, Regular, AbsorbsInfinity])
        .kernel(clip_kernel)
        .flow(sizes::flow),
    Op::new("Dropout", dropout)
        .converts(opsets::elementwise::dropout)
        .batches(batching::computing::keep)
        .kernel(dropout_kernel),
];

fn where_kernel(run: &mut Run) -> Computed {
    fn choose<T: Item>(flags: &[i8], a: (&[T], &[usize]), b: (&[T], &[usize]), shape: &[usize]) -> Vec<T> {
        // One of them is often a single number, which need not be repeated.
        let [(a, a_step), (b, b_step)] = [a, b].map(|(items, own)| match items {
            [_] => (items.into(), 0),
            _ => (walk::expand(items, own, shape), 1),
        });
        let (a, b): (&[T], &[T]) = (&a, &b);
        parallel::filled(flags.len(), 1, |start, piece: &mut [T]| {
            for (at, item) in (start..).zip(piece) {
                item.clone_from(if flags[at] != 0 { &a[at * a_step] } else { &b[at * b_step] });
            }
        })
    }
    let (condition, a, b, shape) = (run.input(0)?, run.input(1)?, run.input(2)?, run.shape(0)?);
    let narrowed = || Some(condition.ints()?.iter().map(|&flag| i8::from(flag != 0)).collect());
    let flags = condition.bytes().map(Cow::Borrowed).or_else(narrowed);
    let flags = flags.ok_or_else(|| Refusal::unsupported("its condition is not bool"))?;
    let flags = walk::expand(&flags, condition.shape(), &shape);
    let (p, q) = (a.shape(), b.shape());
    if a.dtype() != b.dtype() {
        return Err(Refusal::unsupported("its operands differ in type"));
    }
    let data = with_data!(a.data(), |x, wrap| wrap(choose(&flags, (x, p), (b.data().items_like(x), q), &shape)));
    Ok(vec![Tensor::new(a.dtype(), &shape, data)])
}

fn clip(cx: &mut Cx) -> Inferred {
    require_single(cx, 1, "minimum");
    require_single(cx, 2, "maximum");
    same_shape(cx)
}

/// What is below `least` becomes `raised`.
#[inline(always)]
fn clipped<T: PartialOrd + Copy>(x: T, least: T, greatest: T, raised: T) -> T {
    let from_below = if x < least { raised } else { x };
    if x > greatest { greatest } else { from_below }
}

fn clip_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let bound = |name, operand| match run.float(name) {
        Some(value) => Some(Tensor::scalar(x.dtype(), value.into())),
        None => run.optional(operand).map(|bound| bound.reshaped(&[])),
    };
    let (least, greatest) = (bound("min", 1), bound("max", 2));
    if x.dtype().is_float() {
        let (least, greatest) = (first_or(least.as_ref(), -f64::INFINITY), first_or(greatest.as_ref(), f64::INFINITY));
        let raised = if least > greatest && run.semantics().clip_maximum_wins { greatest } else { least };
        return Ok(vec![match x.data() {
            Data::F32(items) => {
                let (least, greatest, raised) = (least as f32, greatest as f32, raised as f32);
                let clipped = parallel::map(items, move |x| clipped(x, least, greatest, raised));
                Tensor::from_f32(x.dtype(), x.shape(), clipped)
            }
            _ => Tensor::from_f64(
                x.dtype(),
                x.shape(),
                parallel::map(&x.to_f64(), |x| clipped(x, least, greatest, raised)),
            ),
        }]);
    }
    let mut result = x.clone();
    for (op, bound) in [("Max", least), ("Min", greatest)] {
        if let Some(bound) = bound {
            result = combine(run, op, &result, &bound)?;
        }
    }
    Ok(vec![result])
}

fn dropout(cx: &mut Cx) -> Inferred {
    require_scalar(cx, 1, "ratio");
    require_scalar(cx, 2, "training mode");
    let shape = cx.shape(0)?;
    cx.set_shape(1, shape.to_vec());
    if cx.has(2) && cx.known_ints(2).is_none_or(|training| training.contains(&1)) {
        return cx.set_shape(0, shape.to_vec());
    }
    cx.set(0, cx.whole(0))
}

fn dropout_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let ratio = if first_or(run.optional(2), 0.0) == 0.0 { 0.0 } else { first_or(run.optional(1), 0.5) };
    let mask = |kept: Vec<i64>| Tensor::from_i64(run.dtype(1).unwrap_or(DType::Bool), x.shape(), kept);
    if ratio == 0.0 {
        return Ok(vec![x.clone(), mask(vec![1; x.len()])]);
    } else if !(0.0..1.0).contains(&ratio) {
        return Err(run.fails(code::INVALID_OPERAND, 1, format!("needs a ratio from 0 up to 1, not {ratio}")));
    } else if !run.settings().executing {
        return Err(Refusal::unsupported("it is random in training mode"));
    }
    let mut random = run.random();
    let kept: Vec<i64> = (0..x.len()).map(|_| (random.f64() >= ratio).into()).collect();
    let scaled = x.to_f64().iter().zip(&kept).map(|(x, &kept)| x * kept as f64 / (1.0 - ratio)).collect();
    Ok(vec![Tensor::from_f64(x.dtype(), x.shape(), scaled), mask(kept)])
}
