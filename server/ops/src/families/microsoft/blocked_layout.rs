//! The ops of `com.microsoft.nchwc`, which ONNX Runtime writes when it saves a model optimized for one processor.
//!
//! Their tensors hold the channels in blocks whose size depends on that processor, so only shapes are inferred.

use tensorlint_dims::Dim;
use tensorlint_graph::Fact;

use super::forward;
use crate::{Cx, Inferred, Op};

const fn blocked(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
    Op::new(name, rule).domain("com.microsoft.nchwc")
}

pub(crate) const OPS: &[Op] = &[
    blocked("ReorderInput", into_blocks),
    blocked("ReorderOutput", out_of_blocks),
    blocked("Conv", as_in_onnx),
    blocked("MaxPool", as_in_onnx),
    blocked("AveragePool", as_in_onnx),
    blocked("GlobalMaxPool", as_in_onnx),
    blocked("GlobalAveragePool", as_in_onnx),
    blocked("Upsample", upsample),
];

/// Every block size divides this.
const WIDEST_BLOCK: i64 = 16;

fn into_blocks(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape_of_rank_at_least(0, 2)?.to_vec();
    if cx.flag("channels_last") {
        shape[1..].rotate_right(1);
    }
    if shape[1].as_i64().is_none_or(|channels| channels % WIDEST_BLOCK != 0) {
        shape[1] = Dim::UNKNOWN;
    }
    cx.set_shape(0, shape)
}

fn out_of_blocks(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape_of_rank_at_least(0, 2)?.to_vec();
    shape[1] = cx.int("channels").filter(|&channels| channels > 0).map_or(Dim::UNKNOWN, Dim::from);
    if cx.flag("channels_last") {
        shape[1..].rotate_left(1);
    }
    cx.set_shape(0, shape)
}

fn as_in_onnx(cx: &mut Cx) -> Inferred {
    let types = [0, 1, 2].map(|operand| cx.optional(operand).map(|fact| Fact::from(fact.ty.clone())));
    let operands: Vec<_> = types.iter().take(cx.input_count()).map(Option::as_ref).collect();
    let result = forward(cx, cx.op(), &operands);
    cx.set(0, result)
}

fn upsample(cx: &mut Cx) -> Inferred {
    let shape = cx.shape_of_rank(0, 4)?.into_owned();
    let scales = cx.ints("scales").filter(|scales| scales.len() == 4 && scales.iter().all(|&scale| scale > 0))?;
    cx.set_shape(0, shape.iter().zip(scales.iter()).map(|(dim, &scale)| dim * scale).collect::<Vec<_>>())
}
