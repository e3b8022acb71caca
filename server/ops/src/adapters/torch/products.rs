//! Products of matrices, and attention. Their operands are not promoted: they must have one dtype.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact};

use super::arguments::{KEYWORD, flag, float, members, text};
use super::promotion::{converted, result_type};
use crate::adapters::toolkit::attention::{Weighting, attention_weights, usual_scale};
use crate::adapters::toolkit::formula::{A, B, formula};
use crate::adapters::toolkit::steps::{expand, give, reshaped, swap, unsqueeze};
use crate::{Cx, Inferred, Op};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("matmul", |cx| give(cx, |cx| product(cx, 0, None))),
    Op::adapter("mm", |cx| give(cx, |cx| product(cx, 0, Some([2, 2])))),
    Op::adapter("bmm", |cx| give(cx, |cx| product(cx, 0, Some([3, 3])))),
    Op::adapter("mv", |cx| give(cx, |cx| product(cx, 0, Some([2, 1])))),
    Op::adapter("dot", |cx| give(cx, |cx| product(cx, 0, Some([1, 1])))),
    Op::adapter("addmm", |cx| add_product(cx, [2, 2])), Op::adapter("baddbmm", |cx| add_product(cx, [3, 3])),
    Op::adapter("addmv", |cx| add_product(cx, [2, 1])), Op::adapter("linear", linear), Op::adapter("outer", outer),
    Op::adapter("einsum", einsum), Op::adapter("scaled_dot_product_attention", attention),
];

/// The product of operand `left` and the next. Where their `ranks` are fixed, nothing broadcasts.
fn product(cx: &mut Cx, left: usize, ranks: Option<[usize; 2]>) -> Option<Fact> {
    cx.set_dtype(0, cx.dtype(left));
    cx.require_same_dtype(left, left + 1);
    if let Some([first, second]) = ranks {
        let (a, b) = (cx.shape_of_rank(left, first)?, cx.shape_of_rank(left + 1, second)?);
        if first == 3 {
            cx.require_equal(&a[0], &b[0], "needs equal batch sizes");
        }
    }
    Some(cx.apply("MatMul", &[cx.fact(left), cx.fact(left + 1)], &[]))
}

fn add_product(cx: &mut Cx, ranks: [usize; 2]) -> Inferred {
    let product = product(cx, 1, Some(ranks))?;
    cx.set(0, product.ty.clone());
    cx.require_broadcasts_to(0, product.shape()?);
    let (beta, alpha) = (float(cx, KEYWORD, "beta", 1.0)?, float(cx, KEYWORD, "alpha", 1.0)?);
    let addend = converted(cx, 0, product.dtype().filter(|_| !cx.has_failed()));
    // With a `beta` of 0 the addend is not read, so its NaNs do not spread.
    let expression = if beta == 0.0 { A * alpha } else { A * alpha + B * beta };
    let sum = formula(cx, expression, &[&product, &addend])?;
    (sum.ty == product.ty).then(|| cx.set(0, sum))?
}

fn linear(cx: &mut Cx) -> Inferred {
    cx.set_dtype(0, cx.dtype(0));
    cx.require_same_dtype(0, 1);
    if cx.rank(1) > Some(2) {
        return cx.wrong_rank(1, "1 or 2");
    }
    let weights = cx.apply("Transpose", &[cx.fact(1)], &[]);
    let product = cx.apply("MatMul", &[cx.fact(0), &weights], &[]);
    let Some(bias) = cx.argument(2, "bias") else { return cx.set(0, product) };
    cx.set(0, product.ty.clone());
    cx.require_broadcasts_to(bias, product.shape()?);
    let bias = converted(cx, bias, product.dtype());
    let sum = formula(cx, A + B, &[&product, &bias])?;
    (sum.ty == product.ty).then(|| cx.set(0, sum))?
}

fn outer(cx: &mut Cx) -> Inferred {
    (0..2).try_for_each(|operand| cx.shape_of_rank(operand, 1).map(drop))?;
    let dtype = result_type(cx, &[0, 1]);
    let [x, y] = [0, 1].map(|operand| converted(cx, operand, dtype));
    let column = unsqueeze(cx, &x, 1);
    give(cx, |cx| formula(cx, if dtype == Some(DType::Bool) { A.and(B) } else { A * B }, &[&column, &y]))
}

fn einsum(cx: &mut Cx) -> Inferred {
    let (equation, members) = (text(cx, 0, "equation", "")?, members(cx, 1));
    if !members.iter().all(|&member| cx.dtype(member) == cx.dtype(1)) {
        return None;
    }
    let operands: Vec<_> = members.iter().map(|&member| cx.fact(member)).collect();
    let result = cx.apply("Einsum", &operands, &[("equation", equation.into())]);
    // Whether integers widen depends on whether PyTorch sums them or multiplies matrices.
    if cx.dtype(1).is_some_and(|dtype| dtype.is_float() || dtype == DType::Int64) {
        cx.set(0, result)
    } else {
        cx.set_shape(0, result.shape()?.to_vec())
    }
}

/// The keys or values, with each head repeated for the `heads` of the queries that share it.
fn for_each_head(cx: &mut Cx, operand: usize, heads: &Dim) -> Option<Fact> {
    let [leading @ .., own, length, width] = cx.shape_of_rank_at_least(operand, 3)? else { return None };
    let group = cx.require_multiple(heads, own, "needs equally many query heads for each key head");
    let spaced = unsqueeze(cx, cx.fact(operand), -3);
    let repeated = expand(cx, &spaced, vec![group, Dim::ONE, Dim::ONE]);
    Some(reshaped(cx, &repeated, [leading, &[heads.clone(), length.clone(), width.clone()]].concat()))
}

fn attention(cx: &mut Cx) -> Inferred {
    cx.set_dtype(0, cx.dtype(0));
    (1..3).for_each(|operand| _ = cx.require_same_dtype(0, operand));
    let queries = cx.shape_of_rank_at_least(0, 2)?;
    let (keys, values) = (cx.shape_of_rank_at_least(1, 2)?, cx.shape_of_rank_at_least(2, 2)?);
    let (rank, [.., length, _], [.., count, _]) = (queries.len(), keys, values) else { return None };
    let width = cx.require_equal(&queries[rank - 1], &keys[keys.len() - 1], "needs queries and keys of one width");
    cx.require_equal(length, count, "needs a value for each key");
    let [keys, values] = match flag(cx, KEYWORD, "enable_gqa", false)? && rank > 2 {
        true => [for_each_head(cx, 1, &queries[rank - 3])?, for_each_head(cx, 2, &queries[rank - 3])?],
        false => [cx.fact(1).clone(), cx.fact(2).clone()],
    };
    let last = keys.shape()?.len().checked_sub(1)?;
    let keys = swap(cx, &keys, last.checked_sub(1)?, last)?;
    let scores = cx.apply("MatMul", &[cx.fact(0), &keys], &[]);
    if let Some((mask, shape)) = cx.argument(3, "attn_mask").zip(scores.shape()) {
        cx.require_broadcasts_to(mask, shape);
    }
    let weights = weigh(cx, &scores, &width).unwrap_or_else(|| scores.ty.clone().into());
    give(cx, |cx| Some(cx.apply("MatMul", &[&weights, &values], &[])))
}

/// The attention weights, if the scores are known. A row that is wholly masked gives zeros.
fn weigh(cx: &mut Cx, scores: &Fact, width: &Dim) -> Option<Fact> {
    if float(cx, 4, "dropout_p", 0.0)? != 0.0 {
        return None;
    }
    let weighting = Weighting {
        scale: float(cx, KEYWORD, "scale", usual_scale(width.as_i64())?),
        is_causal: flag(cx, 5, "is_causal", false)?,
        mask: cx.argument(3, "attn_mask").map(|mask| cx.fact(mask)),
    };
    let weights = attention_weights(cx, scores, weighting)?;
    formula(cx, A.then("IsNaN").select(0.0, A), &[&weights])
}
