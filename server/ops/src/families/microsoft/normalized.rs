//! Normalizations with the embeddings, skip connections and activations around them fused in.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{AttrValue, DType, Fact, Node, Tensor, Type};

use super::quantized::dequantized_from;
use super::{cast, composed, plus, plus_bias, scalar, with_layout};
use crate::{At, Cx, Inferred, Op, code};

pub(crate) const OPS: &[Op] = &[
    composed("SkipLayerNormalization", skip_layer),
    composed("SkipSimplifiedLayerNormalization", skip_layer),
    composed("EmbedLayerNormalization", embed),
    composed("QEmbedLayerNormalization", embed),
    composed("GroupNorm", group),
    composed("SkipGroupNorm", group),
];

fn normalized(cx: &mut Cx, op: &str, inputs: &[Option<&Fact>], results: usize) -> Option<Vec<Fact>> {
    Some(cx.apply_node(Node::new(op, &[], &[]).with("epsilon", cx.float("epsilon")?), None, inputs, results))
}

fn skip_layer(cx: &mut Cx) -> Inferred {
    let is_centered = cx.op() == "SkipLayerNormalization";
    let hidden = cx.shape_of_rank_at_least(0, 2)?.last()?;
    for operand in 2..4 {
        cx.require_shape(operand, std::slice::from_ref(hidden), "needs a scale and a bias for each hidden unit");
    }
    require_skip(cx)?;
    let sum = plus(cx, cx.fact(0), 1);
    let sum = plus_bias(cx, &sum, if is_centered { 4 } else { 3 });
    let results = if is_centered {
        normalized(cx, "LayerNormalization", &[Some(&sum), cx.optional(2), cx.optional(3)], 3)?
    } else {
        let mut results = normalized(cx, "SimplifiedLayerNormalization", &[Some(&sum), cx.optional(2)], 2)?;
        let mean = cx.apply("Mul", &[&results[1], &scalar(Some(DType::Float), 0.0)], &[]);
        results.insert(1, mean);
        results
    };
    results.into_iter().chain([sum]).enumerate().try_for_each(|(result, fact)| cx.set(result, fact))
}

/// A skip is the same for every sample, or each has its own. Nothing else is broadcast.
fn require_skip(cx: &mut Cx) -> Inferred {
    let (Some(input), Some(skip)) = (cx.shape(0), cx.shape(1)) else { return Some(()) };
    if !(2..=3).contains(&skip.len()) {
        return cx.wrong_rank(1, "2 or 3");
    }
    for (size, own) in input.iter().rev().zip(skip.iter().rev()).take(2) {
        cx.require_equal(own, size, "needs a skip whose last two sizes are those of its input");
    }
    if let ([batch, _, _], [skips, _, _]) = (input, skip)
        && Condition::BroadcastsTo(skips.clone(), batch.clone()).holds() == Some(false)
        && !cx.has_failed()
    {
        cx.set_shape(0, input.to_vec());
        cx.disapprove(code::SHAPE_MISMATCH, At::Input(1), format!("needs 1 or {batch} skips, but {}", cx.show(1)));
        return None;
    }
    Some(())
}

/// The sum of a word, a position and a segment embedding, normalized.
fn embed(cx: &mut Cx) -> Inferred {
    let is_quantized = cx.op().starts_with('Q');
    let tokens = cx.shape_of_rank(0, 2)?.into_owned();
    cx.require_shape(1, &tokens, "needs a segment for each token");
    cx.require_shape(7, &tokens, "needs a mask value for each token");
    if !is_quantized {
        if cx.rank(8).is_some_and(|rank| rank > 2) {
            let what = format!("needs a matrix of positions, but {}", cx.show(8));
            cx.disapprove(code::RANK_MISMATCH, At::Input(8), what);
            return None;
        }
        let positions = cx.shape_of_rank(8, 2)?;
        cx.require_equal(&positions[1], &tokens[1], "needs a position for each token");
        cx.require_broadcasts_to(8, &tokens);
    }
    let hidden = cx.shape_of_rank(2, 2)?[1].clone();
    for table in 3..5 {
        let width = cx.shape_of_rank(table, 2)?[1].clone();
        cx.require_equal(&width, &hidden, "needs embeddings of one size");
        cx.require_shape(table + 2, std::slice::from_ref(&hidden), "needs a scale and a bias for each hidden unit");
    }
    // The three tables, the scale and the bias.
    let real =
        [2, 3, 4, 5, 6].map(|at| (is_quantized && cx.has(at)).then(|| dequantized_from(cx, [at, at + 6, at + 11])));
    let part = |cx: &Cx<'_>, operand: usize| real[operand - 2].clone().unwrap_or_else(|| cx.fact(operand).clone());
    let positions = cx.optional(8).filter(|_| !is_quantized).cloned().unwrap_or_else(|| {
        cx.require_at_most(
            &tokens[1],
            &cx.shape(3).map_or(Dim::UNKNOWN, |table| table[0].clone()),
            "needs a position embedding for each token",
        );
        let count =
            tokens[1].as_i64().filter(|_| cx.settings().executing && cx.constant(0).is_some_and(|ids| !ids.is_empty()));
        count.map_or_else(
            || Type::tensor(DType::Int64, tokens[1..].to_vec()).into(),
            |count| Tensor::int64s(&(0..count).collect::<Vec<_>>()).into(),
        )
    });
    let mut sum = cx.apply("Gather", &[&part(cx, 2), cx.fact(0)], &[]);
    for (table, indices) in [(3, Some(&positions)), (4, cx.optional(1).filter(|_| cx.has(4)))] {
        let Some(indices) = indices else { continue };
        let rows = cx.apply("Gather", &[&part(cx, table), indices], &[]);
        sum = Fact { value: cx.apply("Add", &[&sum, &rows], &[]).value, ty: sum.ty };
    }
    let mut result =
        normalized(cx, "LayerNormalization", &[Some(&sum), Some(&part(cx, 5)), Some(&part(cx, 6))], 1)?.pop()?;
    result.ty = Type::tensor(result.dtype(), [&tokens[..], &[hidden]].concat());
    // The mask becomes a count of the tokens that it keeps.
    let mask = cx.optional(7).cloned().unwrap_or_else(|| cx.apply("Sub", &[cx.fact(0), cx.fact(0)], &[]));
    let counts = cx.apply("ReduceSum", &[&mask, &Tensor::int64s(&[1]).into()], &[("keepdims", AttrValue::Int(0))]);
    cx.set(1, Fact { ty: Type::tensor(DType::Int32, tokens[..1].to_vec()), value: counts.value });
    cx.set(2, sum);
    cx.set(0, result)
}

fn group(cx: &mut Cx) -> Inferred {
    let (shape, channels_last) = (cx.shape_of_rank(0, 4)?, cx.flag("channels_last"));
    let mut sum = plus_bias(cx, cx.fact(0), 4);
    // The skip may have one value for each sample and channel.
    if cx.rank(3) == Some(2) {
        let skip = cx.apply("Unsqueeze", &[cx.fact(3), &Tensor::int64s(&[1, 2]).into()], &[]);
        sum.value = cx.apply("Add", &[&sum, &skip], &[]).value;
    } else {
        sum = plus(cx, &sum, 3);
    }
    let attributes = [("num_groups", cx.int("groups")?.into()), ("epsilon", cx.float("epsilon")?.into())];
    let result = with_layout(cx, &sum, channels_last, |cx, x| {
        cx.apply("GroupNormalization", &[x, cx.fact(1), cx.fact(2)], &attributes)
    });
    let result = if cx.flag("activation") { cx.apply("Swish", &[&result], &[]) } else { result };
    let result = cast(cx, &result, cx.dtype(0));
    cx.set_shape(0, shape.to_vec());
    cx.set_value(0, result.value);
    cx.set(1, sum)
}
