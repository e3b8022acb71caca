//! DequantizePacked: the block formats of GGUF, each as a function from a block and a position to one weight.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Name, Tensor};

use super::cast::set_dtype_from;
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run};

pub(super) const OPS: &[Op] = &[Op::new("DequantizePacked", dequantize).kernel(dequantize_kernel)];

struct Block<'a>(&'a [u8]);

impl Block<'_> {
    fn half(&self, at: usize) -> f32 {
        DType::Float16.decode(u16::from_le_bytes([self.0[at], self.0[at + 1]]).into()) as f32
    }

    fn signed(&self, at: usize) -> f32 {
        (self.0[at] as i8).into()
    }

    /// Field `index` of those `bits` wide that start at byte `start`. Each run of `run` bytes gives its lowest fields
    /// first, then its next lowest, and so on.
    fn field(&self, start: usize, bits: usize, run: usize, index: usize) -> u8 {
        let per_run = run * 8 / bits;
        (self.0[start + index / per_run * run + index % run] >> (index % per_run / run * bits)) & ((1 << bits) - 1)
    }

    fn code(&self, start: usize, bits: usize, run: usize, index: usize) -> f32 {
        self.field(start, bits, run, index).into()
    }

    /// The weight of `code` in Q4_K and Q5_K, whose eight scales and minimums take six bits each.
    fn k_weight(&self, index: usize, code: f32) -> f32 {
        let part = index / 32;
        let six = |start: usize, shift: usize| match part {
            0..4 => self.0[start + part] & 63,
            _ => (self.0[8 + part] >> shift) & 15 | (self.0[start + part - 4] >> 6) << 4,
        };
        self.half(0) * f32::from(six(4, 0)) * code - self.half(2) * f32::from(six(8, 4))
    }

    /// The ternary digit of TQ1_0: a byte is a fraction whose leading digits in base 3 are codes.
    fn trit(&self, index: usize) -> f32 {
        let (start, run, index) = match index {
            0..160 => (0, 32, index),
            160..240 => (32, 16, index - 160),
            _ => (48, 4, index - 240),
        };
        let fraction = self.0[start + index % run].wrapping_mul(3u8.pow((index / run) as u32));
        f32::from((u16::from(fraction) * 3) >> 8) - 1.0
    }
}

fn level(code: u8) -> f32 {
    const LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
    LEVELS[usize::from(code)].into()
}

/// Twice a float4e2m1, whose scale is stored halved. It has no negative zero here.
fn doubled(code: u8) -> f32 {
    2.0 * DType::Float4E2M1.decode(code.into()) as f32 + 0.0
}

type Decoder = fn(&Block, usize) -> f32;

/// Each format's name, weights and bytes in a block, and decoder. Those with none need large code books.
#[rustfmt::skip]
const FORMATS: &[(&str, usize, usize, Option<Decoder>)] = &[
    ("q4_0", 32, 18, Some(|b, i| b.half(0) * (b.code(2, 4, 16, i) - 8.0))),
    ("q4_1", 32, 20, Some(|b, i| b.half(0) * b.code(4, 4, 16, i) + b.half(2))),
    ("q5_0", 32, 22, Some(|b, i| b.half(0) * (b.code(6, 4, 16, i) + 16.0 * b.code(2, 1, 1, i) - 16.0))),
    ("q5_1", 32, 24, Some(|b, i| b.half(0) * (b.code(8, 4, 16, i) + 16.0 * b.code(4, 1, 1, i)) + b.half(2))),
    ("q8_0", 32, 34, Some(|b, i| b.half(0) * b.signed(2 + i))),
    ("q8_1", 32, 36, Some(|b, i| b.half(0) * b.signed(4 + i))),
    ("q2_k", 256, 84, Some(|b, i| {
        b.half(80) * b.code(0, 4, 16, i / 16) * b.code(16, 2, 32, i) - b.half(82) * b.code(0, 4, 16, 16 + i / 16)
    })),
    ("q3_k", 256, 110, Some(|b, i| {
        let scale = b.code(96, 4, 8, i / 16) + 16.0 * b.code(104, 2, 4, i / 16) - 32.0;
        b.half(108) * scale * (b.code(32, 2, 32, i) + 4.0 * b.code(0, 1, 32, i) - 4.0)
    })),
    ("q4_k", 256, 144, Some(|b, i| b.k_weight(i, b.code(16, 4, 32, i)))),
    ("q5_k", 256, 176, Some(|b, i| b.k_weight(i, b.code(48, 4, 32, i) + 16.0 * b.code(16, 1, 32, i)))),
    ("q6_k", 256, 210, Some(|b, i| {
        b.half(208) * b.signed(192 + i / 16) * (b.code(0, 4, 64, i) + 16.0 * b.code(128, 2, 32, i) - 32.0)
    })),
    ("q8_k", 256, 292, Some(|b, i| f32::from_le_bytes([b.0[0], b.0[1], b.0[2], b.0[3]]) * b.signed(4 + i))),
    ("iq4_nl", 32, 18, Some(|b, i| b.half(0) * level(b.field(2, 4, 16, i)))),
    ("iq4_xs", 256, 136, Some(|b, i| {
        b.half(0) * (b.code(4, 4, 1, i / 32) + 16.0 * b.code(2, 2, 1, i / 32) - 32.0) * level(b.field(8, 4, 16, i))
    })),
    ("tq1_0", 256, 54, Some(|b, i| b.half(52) * b.trit(i))),
    ("tq2_0", 256, 66, Some(|b, i| b.half(64) * (b.code(0, 2, 32, i) - 1.0))),
    ("mxfp4", 32, 17, Some(|b, i| 2f64.powi(i32::from(b.0[0]) - 128) as f32 * doubled(b.field(1, 4, 16, i)))),
    ("nvfp4", 64, 36, Some(|b, i| {
        let scale = match b.0[i / 16] {
            127 => 0.0,
            255 => 480.0,
            bits => DType::Float8E4M3Fn.decode((bits & 127).into()) as f32,
        };
        0.5 * scale * doubled(b.field(4, 4, 8, i))
    })),
    ("q1_0", 128, 18, Some(|b, i| b.half(0) * (2.0 * b.code(2, 1, 1, i) - 1.0))),
    ("q2_0", 64, 18, Some(|b, i| b.half(0) * (b.code(2, 2, 1, i) - 1.0))),
    ("iq1_s", 256, 50, None), ("iq1_m", 256, 56, None), ("iq2_xxs", 256, 66, None), ("iq2_xs", 256, 74, None),
    ("iq2_s", 256, 82, None), ("iq3_xxs", 256, 98, None), ("iq3_s", 256, 110, None),
];

fn format(call: &Call) -> Option<(&'static str, usize, usize, Option<Decoder>)> {
    let name = call.string("format")?.strip_prefix("gguf:")?;
    FORMATS.iter().find(|format| format.0 == name).copied()
}

fn dequantize(cx: &mut Cx) -> Inferred {
    let shape: Vec<Dim> = cx.ints("shape")?.iter().map(|&size| size.into()).collect();
    cx.set_shape(0, shape.clone());
    set_dtype_from(cx, "output_dtype")?;
    let Some((name, weights, bytes, _)) = format(cx) else {
        return cx
            .bad_attribute("format", format!("does not know the format {}", Name::new(cx.string("format")?).quoted()));
    };
    if shape.last().and_then(Dim::as_i64).is_none_or(|last| last % weights as i64 != 0) {
        return cx.bad_attribute("shape", format!("needs a last axis that is a multiple of {weights} for {name}"));
    }
    let length = Dim::product(&shape).floor_div(&weights.into()) * Dim::from(bytes);
    cx.require_shape(0, &[length], &format!("needs {bytes} bytes for each {weights} weights of {name}"));
    Some(())
}

fn dequantize_kernel(run: &mut Run) -> Computed {
    let Some((_, weights, bytes, Some(decode))) = format(run) else {
        return Err(Refusal::unsupported("formats that need a code book are not decoded"));
    };
    let packed: Vec<u8> = run.input(0)?.bytes().unwrap_or_default().iter().map(|&byte| byte as u8).collect();
    let values = packed.chunks_exact(bytes).flat_map(|block| (0..weights).map(|at| decode(&Block(block), at)));
    Ok(vec![Tensor::from_f32(run.dtype(0)?, &run.shape(0)?, values.collect())])
}
