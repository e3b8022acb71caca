//! Slice, whose bounds count from the end when negative and are then clamped to the axis.

use tensorlint_dims::Dim;
use tensorlint_graph::{Dialect, Value};

use super::strided::remapped;
use super::{from_front, require_short_lists, size_list, written_at};
use crate::Trait::*;
use crate::{At, Call, Computed, Cx, Given, Inferred, Moved, Op, Refusal, Run, batching, code, opsets};

pub(crate) const OPS: &[Op] = &[Op::new("Slice", slice)
    .converts(opsets::movement::slice)
    .batches(batching::arranging::slice)
    .with(&[Arranges])
    .kernel(slice_kernel)
    .moves(Moved::FIRST)
    .flow(whole_slice)];

/// Exporters write "to the end" as any large number, from 10^9 up. A symbolic axis is taken to be shorter.
const OPEN_END: i64 = 1_000_000_000;

/// Whose rule says where a backward slice starts and ends.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bounds {
    /// A start before the front is the first element, and the largest int32 or int64 as an end is the front.
    OnnxRuntime,
    /// Only the first of those holds. OpenVINO follows it.
    Specification,
    /// Both give nothing. The other frameworks follow it.
    Python,
}

impl Bounds {
    fn of(call: &Call) -> Bounds {
        match call.dialect() {
            Dialect::Onnx => Bounds::OnnxRuntime,
            Dialect::OpenVino => Bounds::Specification,
            _ => Bounds::Python,
        }
    }

    fn least_start(self) -> i64 {
        if self == Bounds::Python { -1 } else { 0 }
    }

    fn ends_at_the_front(self, end: i64) -> bool {
        self == Bounds::OnnxRuntime && (end == i64::MAX || end == i64::from(i32::MAX))
    }
}

fn slice(cx: &mut Cx) -> Inferred {
    let dims = cx.shape(0)?;
    cx.set_rank(0, dims.len());
    require_short_lists(cx)?;
    (1..5).try_for_each(|operand| cx.shape_of_rank(operand, 1).map(drop))?;
    let (starts, ends, steps) = (size_list(cx, "starts", 1), size_list(cx, "ends", 2), cx.sizes(4));
    let axes = match cx.list("axes", 3) {
        Given::Known(axes) => axes,
        Given::Absent => (0..starts.as_ref().or(ends.as_ref())?.len() as i64).collect(),
        Given::Unknown => return None,
    };
    for (name, operand, list) in [("starts", 1, &starts), ("ends", 2, &ends), ("steps", 4, &steps)] {
        if let Some(list) = list.as_ref().filter(|list| list.len() != axes.len()) {
            let what = format!("needs as many {name} as axes to slice, but has {} for {}", list.len(), axes.len());
            return cx.fail(code::INVALID_OPERAND, written_at(cx, name, operand), what);
        }
    }
    let axes = cx.axes(&axes, dims.len(), written_at(cx, "axes", 3))?;
    let mut shape = dims.to_vec();
    for (place, axis) in axes.into_iter().enumerate() {
        let entry = |list: &Option<Vec<Dim>>| list.as_ref().map_or(Dim::UNKNOWN, |list| list[place].clone());
        let step = if cx.has(4) { entry(&steps) } else { Dim::ONE };
        if step == Dim::ZERO {
            return cx.fail(code::INVALID_OPERAND, At::Input(4), format!("cannot take a step of 0 along axis {axis}"));
        }
        let (start, end) = (entry(&starts), entry(&ends));
        shape[axis] = length(Bounds::of(cx), &dims[axis], &start, &end, &step);
        if step.bounds().at_most(-1)
            && end.as_i64().is_some_and(|end| Bounds::of(cx).ends_at_the_front(end))
            && !cx.settings().executing
            && shape[axis] != Dim::ZERO
        {
            let what = format!(
                "steps backwards to {end}: ONNX Runtime takes that for the front and gives {} elements, while the specification gives 0",
                shape[axis]
            );
            cx.warn(code::SLICE_END, At::Input(2), what);
        }
    }
    cx.set_shape(0, shape)
}

/// A forward slice that provably leaves nothing out keeps its operand's elements, even if its bounds are symbolic.
fn whole_slice(cx: &mut Cx) -> Inferred {
    let is_forward = !cx.has(4) || cx.known_ints(4)?.iter().all(|step| *step > 0);
    let dims = cx.shape(0).filter(|dims| is_forward && !dims.iter().any(Dim::is_unknown))?;
    let value = &cx.fact(0).value;
    if cx.output(0).shape()? != dims || matches!(value, Value::Stored(_)) {
        return None;
    }
    cx.set_value(0, value.clone())
}

/// How many elements a slice takes from an axis of `size`.
fn length(bounds: Bounds, size: &Dim, start: &Dim, end: &Dim, step: &Dim) -> Dim {
    if *size == Dim::ZERO {
        return size.clone();
    }
    if let (Some(whole), Some(first), Some(last), Some(stride)) =
        (size.as_i64(), start.as_i64(), end.as_i64(), step.as_i64())
    {
        let taken = Walk::new(bounds, whole, first, last, stride).length;
        let origin =
            if taken == whole { size.origin() } else { size.origin() | start.origin() | end.origin() | step.origin() };
        return Dim::from(taken).with_origin(origin);
    }
    let size = size.as_size();
    let (first, last) = (position(start, &size), position(end, &size));
    let (distance, stride) = if step.is_non_negative() {
        let last = last.min(&size);
        ((&last - &first).min(&last), step.clone())
    } else if step.bounds().at_most(0) {
        let last = if end.as_i64().is_some_and(|end| bounds.ends_at_the_front(end)) { Dim::from(-1) } else { last };
        (first.max(&bounds.least_start().into()).min(&(&size - 1)) - last.max(&Dim::from(-1)), -step)
    } else {
        return Dim::UNKNOWN;
    };
    let distance = distance.simplified();
    let distance = if distance.is_non_negative_given(&size) { distance } else { distance.max(&Dim::ZERO) };
    if stride.bounds().at_least(OPEN_END) { distance.min(&Dim::ONE) } else { distance.ceil_div(&stride) }
}

/// A bound as an index from the front, not yet clamped. Any negative result stands for "before the first element".
fn position(bound: &Dim, size: &Dim) -> Dim {
    let far = size.as_i64().map_or(OPEN_END, |size| size.saturating_add(1));
    let from_end = size + bound;
    match bound.as_i64() {
        Some(bound) if bound >= far => return size.clone(),
        Some(bound) if bound <= -far => return Dim::from(-1),
        Some(..0) => return from_end,
        _ if bound.is_non_negative_given(size) => return bound.clone(),
        _ if bound.bounds().at_most(-1) => return from_end,
        _ => {}
    }
    // `x[n-1:]` on an axis of n: the bound is negative only when it lies before the front either way.
    if [1, 2, 4, 16].into_iter().any(|scale| (&from_end + 1).prove_le(&((bound + 1) * scale)) == Some(true)) {
        return bound.clone();
    }
    let is_negative = (-bound).max(&Dim::ZERO).min(&Dim::ONE);
    if bound.bounds().at_most(0) { from_end * is_negative } else { bound + size * is_negative }
}

/// The indices that a slice visits along one axis.
#[derive(Clone, Copy)]
struct Walk {
    first: i64,
    step: i64,
    length: i64,
}

impl Walk {
    fn new(bounds: Bounds, size: i64, start: i64, end: i64, step: i64) -> Walk {
        let from_front = |bound: i64| if bound < 0 { bound.saturating_add(size) } else { bound };
        let (first, distance) = if step > 0 {
            let first = from_front(start).max(0);
            (first, from_front(end).min(size).saturating_sub(first))
        } else {
            let first = from_front(start).max(bounds.least_start()).min(size.saturating_sub(1));
            let last = if bounds.ends_at_the_front(end) { -1 } else { from_front(end).max(-1) };
            (first, first.saturating_sub(last))
        };
        Walk { first, step, length: (distance.max(0) as u64).div_ceil(step.unsigned_abs().max(1)) as i64 }
    }
}

fn slice_kernel(run: &mut Run) -> Computed {
    let input = run.input(0)?;
    let bounds = run.list("starts", 1).zip(run.list("ends", 2));
    let (starts, ends) = bounds.ok_or_else(|| Refusal::unsupported("its bounds are not integers"))?;
    let mut walks = vec![None; input.rank()];
    for (place, (&start, &end)) in starts.iter().zip(ends.iter()).enumerate() {
        let axis = run.list("axes", 3).map_or(place, |axes| from_front(axes[place], input.rank()));
        let step = run.list("steps", 4).map_or(1, |steps| steps[place]);
        walks[axis] = Some(Walk::new(Bounds::of(run), input.shape()[axis] as i64, start, end, step));
    }
    let source = |axis: usize, index| {
        Some(walks[axis].map_or(index, |walk: Walk| (walk.first + walk.step * index as i64) as usize))
    };
    Ok(vec![remapped(input, &run.shape(0)?, None, source)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dim(text: &str) -> Dim {
        Dim::parse(text).unwrap()
    }

    #[test]
    fn symbolic_lengths_agree_with_the_kernel_at_every_size() {
        let bounds = [
            "0",
            "1",
            "3",
            "-1",
            "-3",
            "9223372036854775807",
            "-9223372036854775807",
            "n",
            "n-1",
            "-n",
            "m",
            "-m",
            "m-2",
            "n//2",
        ];
        for (size, step) in
            ["n", "n+m", "2*n-1", "5"].into_iter().flat_map(|size| [1, 2, -1, -3].map(|step| (size, step)))
        {
            let pairs = bounds.into_iter().flat_map(|start| bounds.map(|end| (start, end)));
            for (rule, (start, end)) in pairs.flat_map(|pair| [(Bounds::OnnxRuntime, pair), (Bounds::Python, pair)]) {
                let inferred = length(rule, &dim(size), &dim(start), &dim(end), &step.into());
                for (n, m) in (0..6).flat_map(|n| (0..5).map(move |m| (n, m))) {
                    let at = |dim: &Dim| dim.evaluate(&|symbol| Some(if symbol.name() == "n" { n } else { m }));
                    let [whole, first, last] = [size, start, end].map(|text| at(&dim(text)).unwrap());
                    if whole >= 0 {
                        let walked = Walk::new(rule, whole, first, last, step).length;
                        assert_eq!(
                            at(&inferred),
                            Some(walked),
                            "[{start}:{end}:{step}] of {size} is {inferred}; n={n}, m={m}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn common_slices_have_plain_lengths() {
        for (size, start, end, expected) in [
            ("512", "0", "n", "min(n,512)"),
            ("n", "1", "9223372036854775807", "max(n-1,0)"),
            ("n", "0", "-1", "max(n-1,0)"),
            ("n", "-1", "2147483647", "min(n,1)"),
            ("n+m", "m", "n+m", "n"),
            ("2*n-1", "n-1", "9223372036854775807", "n"),
            ("n-2", "0", "9223372036854775807", "n-2"),
        ] {
            assert_eq!(
                length(Bounds::OnnxRuntime, &dim(size), &dim(start), &dim(end), &Dim::ONE).to_string(),
                expected,
                "[{start}:{end}] of {size}"
            );
        }
    }
}
