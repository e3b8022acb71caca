//! Ops that make a tensor from a description of it.

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::{DType, Tensor, Value, limits, with_data};

use super::strided::count;
use super::{from_front, require_single};
use crate::Trait::*;
use crate::{At, Computed, Cx, Inferred, Op, Refusal, Run, code, ranges};

const RANGE: Op = Op::new("Range", range)
    .range(ranges::movement::counted)
    .with(&[Counts, Enumerates])
    .kernel(range_kernel)
    .flow(range_elements);

pub(crate) const OPS: &[Op] = &[
    RANGE,
    RANGE.domain("com.microsoft"),
    Op::new("ConstantOfShape", constant_of_shape)
        .range(ranges::movement::filled)
        .shaped_by(0)
        .with(&[Literal])
        .kernel(constant_of_shape_kernel)
        .flow(constant_span),
    Op::new("EyeLike", eye_like).range(ranges::movement::zero_or_one).kernel(eye_like_kernel),
    Op::new("OneHot", one_hot).range(ranges::movement::one_hot).kernel(one_hot_kernel),
];

fn range(cx: &mut Cx) -> Inferred {
    cx.set_rank(0, 1);
    for (operand, role) in ["start", "limit", "delta"].into_iter().enumerate() {
        require_single(cx, operand, role)?;
    }
    let number = |operand| if cx.has(operand) { cx.constant(operand)?.to_f64().first().copied() } else { Some(1.0) };
    let numbers = [0, 1, 2].map(number);
    if numbers[2] == Some(0.0) {
        return cx.fail(
            code::INVALID_OPERAND,
            At::Input(2),
            format!("cannot take steps of 0, but {} is 0", cx.name(2)),
        );
    }
    let length = match numbers {
        [Some(start), Some(limit), Some(delta)] if cx.dtype(0)?.is_float() => {
            let steps = Some(((limit - start) / delta).ceil()).filter(|steps| *steps < i64::MAX as f64)?;
            Dim::from(steps.max(0.0) as i64)
                .with_origin((0..3).fold(0, |origin, operand| origin | cx.origin_of(operand, 0)))
        }
        _ if (0..3).any(|operand| cx.has(operand) && cx.fact(operand).is_open()) => {
            cx.data_size(0, 0, Bounds::NON_NEGATIVE)
        }
        _ => {
            let [start, limit, delta] = range_operands(cx)?;
            (limit - start).ceil_div(&delta).max(&Dim::ZERO)
        }
    };
    cx.set_shape(0, vec![length])
}

/// Start, limit and delta, scaled alike so that all are integers.
fn range_operands(cx: &Cx) -> Option<[Dim; 3]> {
    let mut ratios = Vec::new();
    for operand in 0..3 {
        ratios.push(if cx.has(operand) {
            cx.ratios(operand)?.pop().map(|ratio| (ratio.numerator, ratio.denominator))?
        } else {
            (Dim::ONE, 1)
        });
    }
    // Each denominator is a power of two, so the largest is a multiple of the others.
    let scale = ratios.iter().map(|(_, denominator)| *denominator).max()?;
    Some([0, 1, 2].map(|operand| &ratios[operand].0 * (scale / ratios[operand].1)))
}

/// The elements of a range of integers that is symbolic or too long to fold: each of them, or else the extremes.
fn range_elements(cx: &mut Cx) -> Inferred {
    cx.dtype(0).filter(|dtype| dtype.is_integer())?;
    let [start, limit, delta] = range_operands(cx)?;
    if let Some(length) =
        cx.output(0).count().filter(|length| *length <= limits::FOLDED_ELEMENTS && !start.is_unknown())
    {
        return cx.set_sizes(0, (0..length).map(|step| &start + &delta * step as i64).collect());
    }
    let last = &start + ((limit - &start).ceil_div(&delta) - 1) * &delta;
    let (least, greatest) = if delta.as_i64()? > 0 { (start, last) } else { (last, start) };
    if least.is_unknown() || greatest.is_unknown() {
        return None;
    }
    cx.set_value(0, Value::Span { least, greatest })
}

fn range_kernel(run: &mut Run) -> Computed {
    let (start, shape) = (run.input(0)?, run.shape(0)?);
    let steps = 0..count(&shape);
    Ok(vec![if let Some(&[first]) = start.ints().as_deref() {
        let delta = run.optional(2).and_then(|delta| delta.ints()?.first().copied()).unwrap_or(1);
        Tensor::from_i64(
            start.dtype(),
            &shape,
            steps.map(|step| first.wrapping_add(delta.wrapping_mul(step as i64))).collect(),
        )
    } else {
        let (first, delta) = (start.to_f64()[0], run.optional(2).map_or(1.0, |delta| delta.to_f64()[0]));
        Tensor::from_f64(start.dtype(), &shape, steps.map(|step| first + delta * step as f64).collect())
    }])
}

fn constant_of_shape(cx: &mut Cx) -> Inferred {
    let value = cx.literal("value");
    cx.set_dtype(0, value.map_or(Some(DType::Float), |value| value.ty().dtype()));
    crate::numeric::require_vector(cx, 0, "shape")?;
    if let Some(value) = value.filter(|value| value.count() != 1 || (value.shape.len() != 1 && cx.is_in_the_file())) {
        let given = if value.shape.is_empty() { "a scalar".to_owned() } else { value.ty().to_string() };
        cx.bad_attribute::<()>("value", format!("needs a vector of one element as its value, but it is {given}"));
    }
    let shape = cx.sizes(0)?.iter().map(|size| cx.require_size(size)).collect();
    cx.set_shape(0, shape)
}

fn constant_span(cx: &mut Cx) -> Inferred {
    let value = cx.literal("value")?.tensor().ok().filter(|value| value.dtype() != DType::Uint64)?;
    let fill = Dim::from(*value.ints()?.first()?);
    cx.set_value(0, Value::Span { least: fill.clone(), greatest: fill })
}

fn constant_of_shape_kernel(run: &mut Run) -> Computed {
    let shape = run.shape(0)?;
    let zero = Tensor::scalar(DType::Float, 0.0);
    let value = run.literal("value").map_or(Ok(&zero), |value| value.tensor());
    let value = value.map_err(|_| Refusal::unsupported("its value cannot be read"))?;
    let data = with_data!(value.data(), |items, wrap| wrap(vec![items[0].to_owned(); count(&shape)]));
    Ok(vec![Tensor::new(value.dtype(), &shape, data)])
}

fn eye_like(cx: &mut Cx) -> Inferred {
    let dtype = match cx.int("dtype").map(|code| (code, DType::from_code(code))) {
        Some((code, None)) => return cx.bad_attribute("dtype", format!("does not know the dtype {code}")),
        Some((_, dtype)) => dtype,
        None => cx.dtype(0),
    };
    cx.set_dtype(0, dtype);
    let dims = cx.shape_of_rank(0, 2)?;
    cx.set_shape(0, dims.into_owned())
}

fn eye_like_kernel(run: &mut Run) -> Computed {
    let (shape, diagonal) = (run.shape(0)?, run.int("k").unwrap_or(0));
    let ones = (0..count(&shape)).map(|at| i64::from((at % shape[1]) as i64 - (at / shape[1]) as i64 == diagonal));
    Ok(vec![Tensor::from_i64(run.dtype(0)?, &shape, ones.collect())])
}

fn one_hot(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape(0)?.to_vec();
    cx.set_rank(0, shape.len() + 1);
    require_single(cx, 1, "depth")?;
    cx.require_shape(2, &[Dim::from(2)], "needs two values, off and on");
    let axis = cx.axis_attribute("axis", shape.len() + 1)?;
    let depth = cx
        .ratios(1)
        .and_then(|mut depth| depth.pop())
        .map(|depth| depth.numerator.trunc_div(&depth.denominator.into()));
    let depth = depth
        .filter(|depth| !depth.is_unknown())
        .unwrap_or_else(|| cx.data_size(0, axis, Bounds { lo: Some(1), hi: None }));
    let fits = cx.require_at_most(&Dim::ONE, &depth, "needs a depth of at least 1");
    shape.insert(axis, if fits { depth } else { Dim::UNKNOWN });
    cx.set_shape(0, shape)
}

fn one_hot_kernel(run: &mut Run) -> Computed {
    let (indices, shape) = (run.input(0)?.to_f64(), run.shape(0)?);
    let axis = from_front(run.int("axis").unwrap_or(-1), shape.len());
    let (depth, inner) = (shape[axis], count(&shape[axis + 1..]));
    let mut choices = vec![0; count(&shape)];
    for (at, &index) in indices.iter().enumerate() {
        let (index, limit) = (index as i64, depth as i64);
        if (-limit..limit).contains(&index) {
            choices[(at / inner * depth + index.rem_euclid(limit) as usize) * inner + at % inner] = 1;
        }
    }
    Ok(vec![run.input(2)?.pick(&shape, &choices)])
}
