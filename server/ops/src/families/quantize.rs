//! Linear quantization, and products of quantized matrices.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{DType, Data, Scalar, Tensor, ValueRange, brief, parallel};

use super::cast::{saturated, set_dtype_from};
use super::lanes::from_start;
use super::matmul::product_shape;
use super::stacking::slab;
use super::unary::same_shape;
use crate::Trait::*;
use crate::numeric::gemm::Element;
use crate::numeric::{MASKED, fast, gemm, require_single, walk};
use crate::{At, Computed, Cx, Inferred, Op, Refusal, Run, batching, code, opsets, ranges};

pub(super) const OPS: &[Op] = &[
    Op::new("QuantizeLinear", quantize)
        .converts(opsets::layers::quantization)
        .batches(batching::computing::quantization)
        .range(ranges::quantized::quantize)
        .with(&[Quantizes])
        .kernel(quantize_kernel),
    Op::new("DequantizeLinear", dequantize)
        .converts(opsets::layers::quantization)
        .batches(batching::computing::quantization)
        .range(ranges::quantized::dequantize)
        .with(&[Quantizes])
        .kernel(dequantize_kernel),
    Op::new("DynamicQuantizeLinear", dynamic)
        .range(ranges::quantized::dynamic_quantize)
        .with(&[Quantizes])
        .kernel(dynamic_kernel),
    Op::new("MatMulInteger", integer_product)
        .batches(batching::computing::matmul)
        .range(ranges::weighted::integer_product)
        .with(&[MultipliesMatrices])
        .kernel(integer_product_kernel),
    Op::new("QLinearMatMul", linear_product)
        .batches(batching::computing::matmul)
        .with(&[MultipliesMatrices, Quantizes])
        .kernel(linear_product_kernel),
];

fn quantize(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    if cx.flag("output_dtype") {
        let dtype = set_dtype_from(cx, "output_dtype")?;
        if cx.dtype(2).is_some_and(|zero| zero != dtype) {
            let what = format!("is asked for {dtype}, but its zero point {}", cx.show(2));
            return cx.fail(code::DTYPE_MISMATCH, At::attribute("output_dtype"), what);
        }
    } else if !cx.has(2) {
        cx.set_dtype(0, DType::Uint8);
    }
    check_granularity(cx)
}

fn dequantize(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    if cx.flag("output_dtype") {
        set_dtype_from(cx, "output_dtype")?;
    } else if cx.version() >= 23 {
        cx.set_dtype(0, cx.dtype(1));
    }
    check_granularity(cx)
}

/// The scale and the zero point must have one value for the tensor, for each slice, or for each block.
fn check_granularity(cx: &mut Cx) -> Inferred {
    let block = cx.int("block_size").unwrap_or(0);
    if block < 0 {
        return cx.bad_attribute("block_size", format!("needs a `block_size` of 0 or more, not {block}"));
    }
    let scale = cx.shape(1)?;
    if scale.len() <= 1 && cx.fact(1).count() == Some(1) {
        require_single(cx, 1, "scale");
        require_single(cx, 2, "zero point");
        return Some(());
    }
    if cx.fact(2).count() != Some(1) || cx.fact(1).count().is_some() {
        cx.require_shape(2, scale, "needs a zero point of the shape of its scale");
    }
    let x = cx.shape(0)?;
    if block > 0 {
        let (axis, mut blocks) = (cx.axis_attribute("axis", x.len())?, x.to_vec());
        blocks[axis] = x[axis].ceil_div(&block.into());
        cx.require_shape(1, &blocks, &format!("needs a scale for each block of {block} along axis {axis}"));
    } else if let [count] = scale {
        // Before opset 13 there is no such attribute, and yet ONNX Runtime takes a scale for each slice of axis 1.
        let written = cx.int("axis").unwrap_or(1);
        // A length that is not known may be 1, and then the axis is ignored.
        if count.as_i64().is_none() && !usize::try_from(written).is_ok_and(|axis| axis < x.len()) {
            return None;
        }
        let axis = cx.axis(written, x.len(), At::attribute("axis"))?;
        cx.require(Condition::BroadcastsTo(count.clone(), x[axis].clone()), code::SHAPE_MISMATCH, |cx| {
            format!("needs a scale for each slice along axis {axis}, but {} and {}", cx.show(0), cx.show(1))
        });
    } else {
        return cx.wrong_rank(1, "0 or 1 when it has no `block_size`");
    }
    Some(())
}

/// `combine` of each of `values`, which have the first operand's shape, and its entry of the scale or zero point.
fn with_parameter<T: Element>(
    run: &Run,
    operand: usize,
    values: Vec<T>,
    combine: impl Fn(T, f64) -> T + Sync,
) -> Vec<T> {
    let (Some(x), Some(parameter)) = (run.optional(0), run.optional(operand)) else { return values };
    let entries = parameter.to_f64();
    if entries.len() == 1 || values.is_empty() {
        let entry = entries.first().copied().unwrap_or_default();
        return parallel::map(&values, |value| combine(value, entry));
    }
    let axis = from_start(run.int("axis").unwrap_or(1), x.rank());
    let (length, inner) = (x.shape()[axis], walk::strides(x.shape())[axis]);
    let Some(block) = run.int("block_size").and_then(|size| usize::try_from(size).ok()).filter(|&size| size > 0) else {
        let shape = [x.len() / length / inner, length, inner];
        return walk::zip(&shape, (&values, &shape), (&entries, &[length, 1]), combine);
    };
    let rows = values.chunks_exact(inner).enumerate().flat_map(|(row, values)| {
        let start = (row / length * length.div_ceil(block) + row % length / block) * inner;
        values.iter().zip(&entries[start..]).map(|(&value, &entry)| combine(value, entry))
    });
    rows.collect()
}

/// Whole numbers clamped to an integer dtype. NaN gives the least value, as in ONNX Runtime.
pub(crate) fn clamped(dtype: DType, shape: &[usize], values: Vec<f64>) -> Tensor {
    let (least, greatest) = dtype.integer_range().map_or((0, 0), |range| range.into_inner());
    let (least, greatest) = (least as f64, greatest as f64);
    Tensor::from_i64(dtype, shape, values.into_iter().map(|x| x.max(least).min(greatest) as i64).collect())
}

/// Notes it if every one of the `real` numbers is lost in a step of `scale`, though they are not all tiny.
pub(super) fn note_swallowed(run: &mut Run, real: ValueRange, scale: f64) {
    const NOT_TINY: f64 = 0.1;
    let least = if real.least <= MASKED { 0.0 } else { real.least };
    let largest = real.greatest.max(-least);
    if real.least < real.greatest && largest >= NOT_TINY && largest < scale / 2.0 {
        let wording = || format!("values up to {} all become 0 with a scale of {}", brief(largest), brief(scale));
        run.note(code::QUANTIZATION_SCALE, 0, Scalar::Int(0), wording);
    }
}

/// Notes the first element whose code is many times too large for `dtype`. A mask is meant to saturate.
fn note_saturated(run: &mut Run, x: &Tensor, codes: &[f64], dtype: DType) -> Option<()> {
    const GROSSLY: f64 = 10.0;
    let limits = ValueRange::finite(dtype)?;
    let is_gross = |code: f64| code.is_finite() && code.abs() > GROSSLY * (limits.greatest - limits.least);
    let at = (0..codes.len()).find(|&at| is_gross(codes[at]) && x.get(at).is_some_and(|it| it.as_number() > MASKED))?;
    let (element, limit) = (x.get(at)?, codes[at].clamp(limits.least, limits.greatest));
    let wording = || format!("{element} needs the code {}, but {dtype} ends at {limit}", brief(codes[at]));
    run.note(code::QUANTIZATION_SATURATES, at, Scalar::Int(limit as i128), wording);
    Some(())
}

fn quantize_kernel(run: &mut Run) -> Computed {
    let (x, dtype) = (run.input(0)?, run.dtype(0)?);
    let precision = run.dtype_attribute("precision").unwrap_or(run.input(1)?.dtype());
    let precision = if precision.is_float() && precision.bits() >= 16 { precision } else { DType::Float };
    let scaled = with_parameter(run, 1, x.to_f64().into_owned(), |x, scale| {
        let quotient = precision.round(precision.round(x) / precision.round(scale));
        if dtype.is_float() { quotient } else { quotient.round_ties_even() }
    });
    let mut shifted = with_parameter(run, 2, scaled, |x, zero| x + zero);
    if !dtype.is_float() {
        if let [scale] = *run.input(1)?.to_f64() {
            note_swallowed(run, ValueRange::of_tensor(x), scale);
        }
        note_saturated(run, x, &shifted, dtype);
        return Ok(vec![clamped(dtype, x.shape(), shifted)]);
    } else if run.int("saturate") != Some(0) {
        shifted.iter_mut().for_each(|x| *x = saturated(*x, dtype));
    }
    Ok(vec![Tensor::from_f64(dtype, x.shape(), shifted)])
}

fn dequantize_kernel(run: &mut Run) -> Computed {
    let (x, dtype) = (run.input(0)?, run.dtype(0)?);
    // The usual case gives the same bits in float32, in half the room.
    if x.dtype().integer_range().is_some() && x.dtype().bits() <= 16 && dtype == DType::Float {
        let centred = with_parameter(run, 2, x.to_f32().into_owned(), |x, zero| x - zero as f32);
        let values = with_parameter(run, 1, centred, |x, scale| x * scale as f32);
        return Ok(vec![Tensor::from_f32(dtype, x.shape(), values)]);
    }
    let centred = with_parameter(run, 2, x.to_f64().into_owned(), |x, zero| x - zero);
    let values = with_parameter(run, 1, centred, |x, scale| f64::from(x as f32) * scale);
    Ok(vec![Tensor::from_f64(dtype, x.shape(), values)])
}

fn dynamic(cx: &mut Cx) -> Inferred {
    cx.set_shape(1, Vec::new());
    cx.set_shape(2, Vec::new());
    same_shape(cx)
}

fn dynamic_kernel(run: &mut Run) -> Computed {
    let (x, items) = (run.input(0)?, run.input(0)?.to_f32());
    let extremes = parallel::summarise_pieces(
        &items,
        #[inline(always)]
        |piece| (fast::least(piece), fast::greatest(piece)),
    );
    let (least, greatest) = extremes.iter().fold((0f32, 0f32), |all, piece| (all.0.min(piece.0), all.1.max(piece.1)));
    let scale = if least == greatest { 1.0 } else { (greatest - least) / 255.0 };
    let zero = (-least / scale).clamp(0.0, 255.0).round_ties_even();
    // The cast saturates, and gives 0 for NaN as ONNX Runtime does.
    let codes = parallel::map(&items, |x| ((x / scale).round_ties_even() + zero) as u8 as i8);
    let parameters = [Tensor::scalar(DType::Float, scale.into()), Tensor::scalar(DType::Uint8, zero.into())];
    Ok([Tensor::new(DType::Uint8, x.shape(), Data::I8(codes))].into_iter().chain(parameters).collect())
}

/// Which lines of a matrix may each have their own scale and zero point.
#[derive(Clone, Copy, PartialEq)]
enum Lines {
    Rows,
    Columns,
}

/// A parameter's shape as it broadcasts against its matrix.
fn against_matrix(shape: &[usize], lines: Lines) -> Vec<usize> {
    match shape {
        [count] if lines == Lines::Rows => vec![*count, 1],
        _ => shape.to_vec(),
    }
}

fn check_parameter(cx: &mut Cx, operand: usize, matrix: usize, lines: Lines) -> Inferred {
    let mut shape = cx.shape(matrix)?.to_vec();
    if cx.fact(operand).count() == Some(1) {
        return Some(());
    } else if shape.len() < 2 {
        require_single(cx, operand, "parameter for a vector");
        return Some(());
    }
    let inner = shape.len() - if lines == Lines::Rows { 1 } else { 2 };
    if cx.rank(operand)? == 1 {
        shape.remove(inner);
    } else {
        shape[inner] = Dim::ONE;
    }
    cx.require_broadcasts_to(operand, &shape);
    Some(())
}

fn integer_product(cx: &mut Cx) -> Inferred {
    let shape = product_shape(cx, 0, 1)?;
    check_parameter(cx, 2, 0, Lines::Rows);
    check_parameter(cx, 3, 1, Lines::Columns);
    cx.set_shape(0, shape)
}

fn linear_product(cx: &mut Cx) -> Inferred {
    let shape = product_shape(cx, 0, 3)?;
    for (operand, matrix, lines) in
        [(1, 0, Lines::Rows), (2, 0, Lines::Rows), (4, 3, Lines::Columns), (5, 3, Lines::Columns)]
    {
        check_parameter(cx, operand, matrix, lines);
    }
    cx.set_shape(0, shape)
}

/// `combine` of each of `values`, of `shape`, and its line's entry of an optional parameter.
fn with_line<T: Element>(
    (values, shape): (Vec<T>, &[usize]),
    parameter: Option<&Tensor>,
    lines: Lines,
    combine: impl Fn(T, f64) -> T + Sync,
) -> Result<Vec<T>, Refusal> {
    let Some(parameter) = parameter else { return Ok(values) };
    let own = if parameter.len() == 1 { Vec::new() } else { against_matrix(parameter.shape(), lines) };
    if own.len() > shape.len() || own.iter().rev().zip(shape.iter().rev()).any(|(a, b)| *a != 1 && a != b) {
        return Err(Refusal::unsupported("a scale or zero point does not line up with its matrix"));
    }
    Ok(walk::zip(shape, (&values, shape), (&parameter.to_f64(), &own), combine))
}

/// A float32 holds a sum of this many products of two 9-bit integers exactly, and is twice as fast as a double.
const EXACT_TERMS: usize = 256;

/// The product of two matrices less their zero points, all given as operands. Doubles hold it exactly.
fn centred_product(run: &Run, [a, a_zero, b, b_zero]: [usize; 4]) -> Result<Vec<f64>, Refusal> {
    let (a, b, count) = (run.input(a)?, run.input(b)?, run.allow(&run.shape(0)?)?);
    let (a_zero, b_zero) = (run.optional(a_zero), run.optional(b_zero));
    let (depth, mut sums) = (a.shape()[a.rank() - 1], parallel::blank::<f64>(count));
    // Floats take four times the room of the weights, so those are widened a part at a time in any case.
    for start in (0..depth).step_by(EXACT_TERMS) {
        let range = start..depth.min(start + EXACT_TERMS);
        let (a, b) = (slab(a, a.rank() - 1, range.clone()), slab(b, b.rank().saturating_sub(2), range));
        let (left, right) = (centred(&a, a_zero, Lines::Rows)?, centred(&b, b_zero, Lines::Columns)?);
        let part = gemm::matmul((&left, a.shape()), (&right, b.shape()), count);
        parallel::change_pieces(
            &mut sums,
            1,
            #[inline(always)]
            |start, piece| piece.iter_mut().zip(&part[start..]).for_each(|(sum, &term)| *sum += f64::from(term)),
        );
    }
    Ok(sums)
}

fn centred(matrix: &Tensor, zero_point: Option<&Tensor>, lines: Lines) -> Result<Vec<f32>, Refusal> {
    with_line((matrix.to_f32().into_owned(), matrix.shape()), zero_point, lines, |x, zero| x - zero as f32)
}

fn integer_product_kernel(run: &mut Run) -> Computed {
    let sums = parallel::map(&centred_product(run, [0, 2, 1, 3])?, |sum| sum as i64 as i32);
    Ok(vec![Tensor::new(DType::Int32, &run.shape(0)?, Data::I32(sums))])
}

fn linear_product_kernel(run: &mut Run) -> Computed {
    let (dtype, shape) = (run.dtype(0)?, run.shape(0)?);
    let rounded = |x: f64| if dtype.is_float() { x } else { f64::from((x as f32).round_ties_even()) };
    let mut values = centred_product(run, [0, 2, 3, 5])?;
    values = with_line((values, &shape), run.optional(1), Lines::Rows, |x, scale| x * scale)?;
    values = with_line((values, &shape), run.optional(4), Lines::Columns, |x, scale| x * scale)?;
    if let [scale] = *run.input(6)?.to_f64() {
        note_swallowed(run, ValueRange::spanning(values.iter().copied()), scale);
    }
    values = with_line((values, &shape), run.optional(6), Lines::Rows, |x, scale| rounded(x / scale))?;
    values = with_line((values, &shape), run.optional(7), Lines::Rows, |x, zero| saturated(x + zero, dtype))?;
    Ok(vec![if dtype.is_float() { Tensor::from_f64(dtype, &shape, values) } else { clamped(dtype, &shape, values) }])
}
