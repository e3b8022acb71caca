//! Products of matrices, and those of attention on interleaved projections.

use tensorlint_dims::Dim;

use super::{begin, common_dtype, set_ranked};
use crate::adapters::toolkit::layouts::{turned_product, viewed};
use crate::{Cx, Inferred, Op};

pub(super) const OPS: &[Op] = &[
    Op::adapter("dot", dot),
    Op::adapter("batch_dot", batch_dot),
    Op::adapter("_linalg_gemm2", batch_dot),
    Op::adapter("_contrib_interleaved_matmul_selfatt_qk", interleaved),
    Op::adapter("_contrib_interleaved_matmul_selfatt_valatt", interleaved),
    Op::adapter("_contrib_interleaved_matmul_encdec_qk", interleaved),
    Op::adapter("_contrib_interleaved_matmul_encdec_valatt", interleaved),
];

/// Which of the two operands are transposed.
fn turns(cx: &mut Cx) -> Option<[bool; 2]> {
    begin(cx, 2..=2, 1)?;
    common_dtype(cx);
    Some([cx.setting_or("transpose_a", false)?, cx.setting_or("transpose_b", false)?])
}

/// Sums over the last axis of one operand and the first of the other; transposing takes the opposite end.
fn dot(cx: &mut Cx) -> Inferred {
    let [turns_a, turns_b] = turns(cx)?;
    let mut matrix = |operand: usize, is_first_summed: bool| {
        let dims = cx.shape_of_rank_at_least(operand, 1)?;
        let (summed, kept) = if is_first_summed { dims.split_first() } else { dims.split_last() }?;
        let mut shape = vec![Dim::product(kept), summed.clone()];
        shape.rotate_left(is_first_summed.into());
        Some((viewed(cx, cx.fact(operand), shape), kept))
    };
    let ((a, rows), (b, columns)) = (matrix(0, turns_a)?, matrix(1, !turns_b)?);
    let product = turned_product(cx, [(&a, turns_a), (&b, turns_b)]);
    set_ranked(cx, viewed(cx, &product, [rows, columns].concat()))
}

/// The batch axes do not broadcast.
fn batch_dot(cx: &mut Cx) -> Inferred {
    let [turns_a, turns_b] = turns(cx)?;
    if cx.attribute("axis").is_some_and(|_| cx.int("axis") != Some(-2)) {
        return None;
    }
    let a = cx.shape_of_rank_at_least(0, if cx.op() == "batch_dot" { 3 } else { 2 })?;
    let b = cx.shape_of_rank(1, a.len())?;
    for (a, b) in a.iter().zip(&*b).take(a.len() - 2) {
        cx.require_equal(a, b, "needs equal batch sizes");
    }
    let product = turned_product(cx, [(cx.fact(0), turns_a), (cx.fact(1), turns_b)]);
    cx.set(0, product.clone());
    cx.attribute("alpha").and_then(|_| cx.set(0, product.ty))
}

/// Projections are `[steps, batch, features]`, with queries, keys and values interleaved; scores are
/// `[batch * heads, queries, keys]`.
fn interleaved(cx: &mut Cx) -> Inferred {
    let (is_self, gives_scores) = (cx.op().contains("selfatt"), cx.op().ends_with("qk"));
    let operands = if is_self && gives_scores { 1 } else { 2 };
    begin(cx, operands..=operands, 1)?;
    let (dtype, heads) = (common_dtype(cx), cx.count_setting("heads", None)?);
    let (first, last) = (cx.shape_of_rank(0, 3)?, cx.shape_of_rank(operands - 1, 3)?);
    let projections = if is_self {
        3
    } else if gives_scores {
        1
    } else {
        2
    };
    let width =
        cx.require_multiple(&first[2], &(projections * heads).into(), "needs equally many features in each head");
    if gives_scores {
        return cx.give_type(dtype, vec![&first[1] * heads, first[0].clone(), last[0].clone()]);
    }
    cx.require_equal(&last[0], &(&first[1] * heads), "needs scores for each head of each sample");
    cx.require_equal(&last[2], &first[0], "needs a score for each value");
    cx.give_type(dtype, vec![last[1].clone(), first[1].clone(), width * heads])
}
