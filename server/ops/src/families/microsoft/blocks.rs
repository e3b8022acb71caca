//! Weights of a few bits each, with a scale for each block: MatMulNBits, MatMulBnb4 and GatherBlockQuantized.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{DType, Tensor};

use super::DOMAIN;
use crate::Trait::*;
use crate::numeric::gemm::{Matrix, product};
use crate::numeric::walk;
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run, code};

pub(crate) const OPS: &[Op] = &[
    Op::new("MatMulNBits", few_bit_matmul)
        .with(&[MultipliesMatrices, Quantizes])
        .kernel(few_bit_matmul_kernel)
        .domain(DOMAIN),
    Op::new("MatMulBnb4", coded_matmul).with(&[MultipliesMatrices]).kernel(coded_matmul_kernel).domain(DOMAIN),
    Op::new("GatherBlockQuantized", gather).with(&[Quantizes]).kernel(gather_kernel).domain(DOMAIN),
];

/// Number `at` of those of `bits` bits that `bytes` hold, low bits first.
pub(super) fn unpacked(bytes: &[i8], at: usize, bits: usize) -> f32 {
    let byte = |at: usize| bytes.get(at).map_or(0, |&byte| u32::from(byte as u8));
    let (first, shift) = (at * bits / 8, at * bits % 8);
    ((byte(first) | byte(first + 1) << 8) >> shift & ((1 << bits) - 1)) as f32
}

fn count(call: &Call, attribute: &str) -> usize {
    call.int(attribute).unwrap_or(0) as usize
}

fn bits(cx: &mut Cx) -> Option<i64> {
    match cx.int("bits")? {
        bits @ 2..=8 => Some(bits),
        bits => cx.bad_attribute("bits", format!("takes 2 to 8 `bits`, not {bits}")),
    }
}

fn block_size(cx: &mut Cx) -> Option<i64> {
    match cx.int("block_size")? {
        size @ 16..=0x4000_0000 if size.count_ones() == 1 => Some(size),
        size => cx
            .bad_attribute("block_size", format!("needs a `block_size` that is a power of two from 16 up, not {size}")),
    }
}

/// `[.., K] -> [.., N]` by the attributes. Gives K and N.
fn linear_shape(cx: &mut Cx, is_flipped: bool) -> Option<(Dim, Dim)> {
    let [depth, width] = ["K", "N"].map(|name| match cx.int(name)? {
        size @ 1.. => Some(Dim::from(size)),
        size => cx.bad_attribute(name, format!("needs `{name}` of 1 or more, not {size}")),
    });
    let (depth, width) = (depth?, width?);
    let (inner, outer) = if is_flipped { (&width, &depth) } else { (&depth, &width) };
    let (last, leading) = cx.shape_of_rank_at_least(0, 1)?.split_last()?;
    cx.require_equal(last, inner, "needs as many input features as its weights have");
    cx.multiply_adds(|| Dim::product(leading) * &depth * &width);
    cx.set_shape(0, [leading, std::slice::from_ref(outer)].concat());
    Some((depth, width))
}

/// Requires that an operand has `wanted` elements, in whatever shape.
fn require_count(cx: &mut Cx, operand: usize, wanted: &Dim, what: &str) -> Inferred {
    let actual = Dim::product(cx.shape(operand)?);
    let condition = Condition::Equal(actual, wanted.clone());
    let message = |cx: &Cx| format!("needs {wanted} {what}, but {}", cx.show(operand));
    if cx.require(condition, code::SHAPE_MISMATCH, message) { Some(()) } else { None }
}

/// Requires `[features, each]`, or the same elements as a vector.
fn require_rows(cx: &mut Cx, operand: usize, features: &Dim, each: Dim, what: &str) -> Inferred {
    require_count(cx, operand, &(features * &each), what)?;
    if cx.rank(operand) != Some(1) {
        cx.require_shape(operand, &[features.clone(), each], &format!("needs a row of {what} for each output feature"));
    }
    Some(())
}

fn few_bit_matmul(cx: &mut Cx) -> Inferred {
    let [depth, width, bits, size] = ["K", "N", "bits", "block_size"].map(|name| count(cx, name));
    let reading =
        format!("it reads its weights as {width} rows of {depth} numbers of {bits} bits, in blocks of {size}");
    cx.reading(&reading, few_bit_shapes)
}

fn few_bit_shapes(cx: &mut Cx) -> Inferred {
    let (depth, width) = linear_shape(cx, false)?;
    let (bits, size) = (bits(cx)?, block_size(cx)?);
    cx.require_shape(5, std::slice::from_ref(&width), "needs a bias for each output feature");
    // Empty weights stand for zeros; prepacked ones are in a layout of the device's own.
    if cx.fact(1).count().is_none_or(|count| count == 0) || cx.flag("weight_prepacked") {
        return Some(());
    }
    let blocks = depth.ceil_div(&size.into());
    require_count(cx, 1, &(&width * &blocks * (size * bits / 8)), "bytes of weights");
    cx.require_shape(1, &[width.clone(), blocks.clone(), (size * bits / 8).into()], "needs its weights block by block");
    require_rows(cx, 2, &width, blocks.clone(), "scales");
    let zeros = if cx.dtype(3)? == DType::Uint8 { (blocks * bits).ceil_div(&8.into()) } else { blocks };
    require_rows(cx, 3, &width, zeros, "zero points")
}

/// Operand 0 times `weights`, plus the bias in operand 5.
fn linear(run: &Run, weights: Matrix<f32>) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let depth = x.shape()[x.rank() - 1];
    let mut result = product(Matrix::new(&x.to_f32(), x.len() / depth, depth), weights);
    if let Some(bias) = run.optional(5) {
        result.iter_mut().zip(bias.to_f32().iter().cycle()).for_each(|(sum, bias)| *sum += bias);
    }
    Ok(vec![Tensor::from_f32(x.dtype(), &shape, result)])
}

fn few_bit_matmul_kernel(run: &mut Run) -> Computed {
    if run.flag("weight_prepacked") {
        return Err(Refusal::unsupported("its weights are packed for a device"));
    }
    let [depth, width, bits, size] = ["K", "N", "bits", "block_size"].map(|name| count(run, name));
    let (bytes, scales) = (run.input(1)?.bytes().unwrap_or_default(), run.input(2)?.to_f32());
    let (blocks, groups) = (depth.div_ceil(size), run.optional(4).and_then(Tensor::ints));
    if groups
        .as_ref()
        .is_some_and(|groups| groups.len() < depth || groups.iter().any(|&group| !(0..blocks as i64).contains(&group)))
    {
        return Err(run.fails(
            code::INDEX_OUT_OF_RANGE,
            4,
            format!("needs one of its {blocks} blocks for each input feature"),
        ));
    }
    let zeros = run.optional(3).map(|zeros| zeros.bytes().ok_or_else(|| zeros.to_f32()));
    let mut weights = vec![0.0; run.allow(&[width, depth])?];
    for (column, weights) in weights.chunks_mut(depth).enumerate().filter(|_| !bytes.is_empty()) {
        let zero = |block: usize| match &zeros {
            Some(Ok(packed)) => unpacked(&packed[column * (blocks * bits).div_ceil(8)..], block, bits),
            Some(Err(floats)) => floats[column * blocks + block],
            None => (1 << (bits - 1)) as f32,
        };
        let zeros: Vec<f32> = (0..blocks).map(zero).collect();
        for (at, weight) in weights.iter_mut().enumerate() {
            let block = groups.as_ref().map_or(at / size, |groups| groups[at] as usize);
            *weight =
                (unpacked(bytes, column * blocks * size + at, bits) - zeros[block]) * scales[column * blocks + block];
        }
    }
    linear(run, Matrix::new(&weights, width, depth).transposed())
}

/// The values of the sixteen codes of bitsandbytes' NF4, which are quantiles of a normal distribution.
#[rustfmt::skip]
const NORMAL_CODES: [f32; 16] = [
    -1.0, -0.696_192_8, -0.525_073_05, -0.394_917_5, -0.284_441_38, -0.184_773_43, -0.091_050_036, 0.0,
    0.079_580_3, 0.160_930_2, 0.246_112_3, 0.337_915_24, 0.440_709_83, 0.562_617, 0.722_956_84, 1.0,
];
/// Those of the first eight codes of its FP4, in twelfths. The other eight are their negatives.
const FLOAT_CODES: [f32; 8] = [0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0];

fn coded_matmul(cx: &mut Cx) -> Inferred {
    let (depth, width) = linear_shape(cx, !cx.flag("transB"))?;
    let (count, size) = (depth * width, block_size(cx)?);
    for (operand, each, what) in
        [(1, 2, "needs half a byte for each weight"), (2, size, "needs a scale for each block")]
    {
        cx.require_at_most(&count.ceil_div(&each.into()), &Dim::product(cx.shape(operand)?), what);
    }
    Some(())
}

fn coded_matmul_kernel(run: &mut Run) -> Computed {
    let [depth, width, size] = ["K", "N", "block_size"].map(|name| count(run, name));
    let (bytes, scales, is_normal) =
        (run.input(1)?.bytes().unwrap_or_default(), run.input(2)?.to_f32(), run.flag("quant_type"));
    let weight = |at: usize| {
        // The high half of each byte comes first.
        let code = unpacked(bytes, at ^ 1, 4) as usize;
        let sign = if code < 8 { 1.0 } else { -1.0 };
        scales[at / size] * if is_normal { NORMAL_CODES[code] } else { sign * FLOAT_CODES[code % 8] / 12.0 }
    };
    let weights: Vec<f32> = (0..run.allow(&[width, depth])?).map(weight).collect();
    let weights = Matrix::new(&weights, width, depth);
    linear(run, if run.flag("transB") { weights.transposed() } else { weights })
}

/// How many numbers each element of the table holds along its last axis.
fn packing(call: &Call, dtype: DType) -> usize {
    if dtype == DType::Uint8 { 8 / count(call, "bits") } else { 1 }
}

fn gather(cx: &mut Cx) -> Inferred {
    let (mut table, dtype) = (cx.shape_of_rank_at_least(0, 1)?.to_vec(), cx.dtype(0)?);
    let (rank, bits) = (table.len(), bits(cx)?);
    if dtype == DType::Uint8 && 8 % bits != 0 {
        return cx.bad_attribute("bits", format!("packs 2, 4 or 8 `bits` into uint8, not {bits}"));
    }
    let (axis, blocked) = (cx.axis_attribute("gather_axis", rank)?, cx.axis_attribute("quantize_axis", rank)?);
    table[rank - 1] = &table[rank - 1] * packing(cx, dtype) as i64;
    if let Some(indices) = cx.shape(1) {
        cx.set_shape(0, [&table[..axis], indices, &table[axis + 1..]].concat());
    }
    let is_whole = dtype.is_float() && !cx.flag("block_size");
    table[blocked] = if is_whole { Dim::ONE } else { table[blocked].ceil_div(&block_size(cx)?.into()) };
    if dtype.is_float() {
        cx.shape_of_rank(2, rank)?;
        cx.require_broadcasts_to(2, &table);
    } else {
        cx.require_shape(2, &table, "needs a scale for each block");
    }
    table[blocked] = table[blocked].ceil_div(&packing(cx, dtype).into());
    cx.require_shape(3, &table, "needs a zero point for each block");
    Some(())
}

fn gather_kernel(run: &mut Run) -> Computed {
    let (table, scales, shape) = (run.input(0)?, run.input(2)?, run.shape(0)?);
    let (rank, packing, bits) = (table.rank(), packing(run, table.dtype()), count(run, "bits"));
    let [axis, blocked] =
        ["gather_axis", "quantize_axis"].map(|name| run.int(name).unwrap_or(0).rem_euclid(rank as i64) as usize);
    if packing > 1 && (blocked != rank - 1 || 8 % bits != 0) {
        return Err(Refusal::unsupported("its blocks do not lie along its packed axis"));
    }
    let mut sizes = table.shape().to_vec();
    sizes[rank - 1] *= packing;
    let (strides, scale_strides, factors) = (walk::strides(&sizes), walk::strides(scales.shape()), scales.to_f32());
    let (indices, size) = (run.input(1)?.ints().unwrap_or_default(), count(run, "block_size"));
    let floats = table.dtype().is_float().then(|| table.to_f32());
    let number = |numbers: &Tensor, at: usize| match numbers.bytes() {
        Some(bytes) if packing > 1 => unpacked(bytes, at, bits),
        _ => numbers.int(at).unwrap_or(0) as f32,
    };
    let element = |at: usize| {
        let (outer, inner) = (at / strides[axis], at % strides[axis]);
        let index = indices[outer % indices.len()];
        let index = usize::try_from(if index < 0 { index + sizes[axis] as i64 } else { index }).ok();
        // Unlike in Gather, an index out of range gives zeros.
        let Some(index) = index.filter(|&index| index < sizes[axis]) else { return 0.0 };
        let source = (outer / indices.len() * sizes[axis] + index) * strides[axis] + inner;
        let along = |own: usize| source / strides[own] % sizes[own] / if own == blocked { size.max(1) } else { 1 };
        let block: usize = (0..rank).map(|own| along(own) % scales.shape()[own] * scale_strides[own]).sum();
        let row = scales.shape()[rank - 1];
        let zero = match run.optional(3).filter(|zeros| !zeros.dtype().is_float()) {
            Some(zeros) => number(zeros, block / row * row.next_multiple_of(packing) + block % row),
            None if table.dtype() == DType::Uint8 => (1 << (bits - 1)) as f32,
            None => 0.0,
        };
        let value = floats.as_ref().map_or_else(|| number(table, source), |floats| floats[source]);
        (value - zero) * factors[block]
    };
    Ok(vec![Tensor::from_f32(scales.dtype(), &shape, (0..run.allow(&shape)?).map(element).collect())])
}
