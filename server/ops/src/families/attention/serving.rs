//! The attention ops of ONNX Runtime's serving paths, and their helpers. Only their shapes are inferred.
//!
//! In the *packed* ones, the tokens of all samples stand on one axis, without padding.

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::Type;

use super::heads::head_count;
use crate::Trait::*;
use crate::numeric::require_single;
use crate::{Cx, Inferred, Op};

const fn runtime(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
    Op::new(name, rule).domain("com.microsoft").with(&[MultipliesMatrices])
}

pub(crate) const OPS: &[Op] = &[
    runtime("DecoderMaskedSelfAttention", decoder_self),
    runtime("DecoderMaskedMultiHeadAttention", decoder_multi_head),
    runtime("PackedAttention", packed),
    runtime("PackedMultiHeadAttention", packed_multi_head),
    runtime("PagedAttention", paged),
    runtime("SparseAttention", sparse),
    Op::new("RemovePadding", remove_padding).domain("com.microsoft"),
    Op::new("RestorePadding", restore_padding).domain("com.microsoft"),
    Op::new("RelativePositionBias", position_bias).domain("com.microsoft"),
    Op::new("GatedRelativePositionBias", gated_position_bias).domain("com.microsoft"),
];

/// The size of the values, of an op whose operands 1 and 2 project `features` to queries, keys and values at once.
fn projected_size(cx: &mut Cx, features: &Dim) -> Option<Dim> {
    let (heads, weights) = (head_count(cx, "num_heads")?, cx.shape_of_rank(1, 2)?);
    cx.require_equal(features, &weights[0], "needs weights for each input feature");
    cx.require_shape(2, &weights[1..], "needs a bias for each column of its weights");
    let values = match cx.ints("qkv_hidden_sizes") {
        Some(&[queries, keys, values]) => {
            let total = Dim::from(queries) + keys + values;
            cx.require_equal(&weights[1], &total, "needs as many columns of weights as `qkv_hidden_sizes` adds up to");
            values.into()
        }
        _ => cx.require_multiple(&weights[1], &3.into(), "needs weights for queries, keys and values"),
    };
    cx.require_multiple(&values, &heads.into(), "needs a hidden size that splits into its heads");
    Some(values)
}

/// Gives `result` the type of the cache in `past`: a buffer that is written in place, or else one that grows by `added`.
fn set_cache(cx: &mut Cx, result: usize, past: usize, added: &Dim) -> Inferred {
    let mut shape = cx.shape_of_rank_at_least(past, 2)?.to_vec();
    if !cx.flag("past_present_share_buffer") {
        let axis = shape.len() - 2;
        shape[axis] = &shape[axis] + added;
    }
    cx.set_shape(result, shape)
}

fn decoder_self(cx: &mut Cx) -> Inferred {
    let input = cx.shape_of_rank(0, 3)?;
    cx.require_equal(&input[1], &Dim::ONE, "decodes one token at a time");
    let size = projected_size(cx, &input[2])?;
    cx.set_shape(0, vec![input[0].clone(), input[1].clone(), size]);
    let past = cx.shape_of_rank(4, 5)?;
    cx.require_equal(&past[1], &input[0], "needs a cache for each sample");
    set_cache(cx, 1, 4, &input[1])
}

fn decoder_multi_head(cx: &mut Cx) -> Inferred {
    let (heads, query) = (head_count(cx, "num_heads")?, cx.shape_of_rank(0, 3)?);
    cx.require_equal(&query[1], &Dim::ONE, "decodes one token at a time");
    let size = match cx.shape(2) {
        _ if !cx.has(1) => cx.require_multiple(&query[2], &3.into(), "reads its query as packed with keys and values"),
        Some([_, _, hidden]) => hidden.clone(),
        Some([_, heads, _, width]) => heads * width,
        Some(_) => return cx.wrong_rank(2, "3 or 4"),
        None => Dim::UNKNOWN,
    };
    cx.require_multiple(&size, &heads.into(), "needs a hidden size that splits into its heads");
    cx.set_shape(0, vec![query[0].clone(), query[1].clone(), size]);
    // Keys that come as heads are an encoder's. Otherwise the number of keys is given at run time.
    let keys = if let Some([_, _, keys, _]) = cx.shape(1) { keys.clone() } else { Dim::UNKNOWN };
    cx.set_shape(3, vec![query[0].clone(), heads.into(), query[1].clone(), keys]);
    set_cache(cx, 1, 5, &query[1]);
    set_cache(cx, 2, 6, &query[1])
}

/// Checks the token offsets in `operand`, and the running token counts after them.
fn require_offsets(cx: &mut Cx, operand: usize, tokens: &Dim) -> Inferred {
    let offsets = cx.shape_of_rank(operand, 2)?;
    cx.require_shape(operand + 1, &[&offsets[0] + 1], "needs a running count of tokens before and after each sample");
    cx.require_at_most(tokens, &Dim::product(offsets.iter()), "needs an offset for each token");
    Some(())
}

fn packed(cx: &mut Cx) -> Inferred {
    let input = cx.shape_of_rank(0, 2)?;
    let size = projected_size(cx, &input[1])?;
    cx.set_shape(0, vec![input[0].clone(), size]);
    require_offsets(cx, 3, &input[0])
}

fn packed_multi_head(cx: &mut Cx) -> Inferred {
    let query = cx.shape_of_rank(0, if cx.has(1) { 2 } else { 4 })?;
    let size = if cx.has(1) {
        cx.require_shape(1, &query, "needs keys of the shape of its queries");
        let values = cx.shape_of_rank(2, 2)?;
        cx.require_equal(&values[0], &query[0], "needs a value for each token");
        values[1].clone()
    } else {
        cx.require_equal(&query[2], &3.into(), "reads its query as packed with keys and values");
        &query[1] * &query[3]
    };
    cx.set_shape(0, vec![query[0].clone(), size]);
    require_offsets(cx, 4, &query[0])
}

/// The width of a head, of an op with groups of queries whose first operand ends in `hidden`.
fn grouped_width(cx: &mut Cx, hidden: &Dim) -> Option<(Dim, Dim)> {
    let (heads, shared) = (Dim::from(head_count(cx, "num_heads")?), Dim::from(head_count(cx, "kv_num_heads")?));
    cx.require_multiple(&heads, &shared, "needs equally many query heads for each key head");
    let width = if cx.has(1) {
        cx.require_multiple(hidden, &heads, "needs a hidden size that splits into its heads")
    } else {
        cx.require_multiple(hidden, &(&heads + shared * 2), "reads its query as packed with keys and values")
    };
    Some((heads, width))
}

fn paged(cx: &mut Cx) -> Inferred {
    for (result, cache) in [(1, 3), (2, 4)] {
        cx.set(result, cx.fact(cache).ty.clone());
    }
    let query = cx.shape_of_rank(0, 2)?;
    let (heads, width) = grouped_width(cx, &query[1])?;
    let width = cx.int("v_head_size").filter(|&size| size > 0).map_or(width, Dim::from);
    cx.set_shape(0, vec![query[0].clone(), heads * width]);
    let table = cx.shape_of_rank(7, 2)?;
    cx.require_shape(5, &[&table[0] + 1], "needs a running count of tokens before and after each sample");
    cx.require_shape(6, &table[..1], "needs a past length for each sample");
    Some(())
}

fn sparse(cx: &mut Cx) -> Inferred {
    let query = cx.shape_of_rank(0, 3)?;
    let (heads, width) = grouped_width(cx, &query[2])?;
    cx.set_shape(0, vec![query[0].clone(), query[1].clone(), heads * &width]);
    let length = cx.shape_of_rank(3, 4)?[2].clone();
    let cache = vec![query[0].clone(), cx.int("kv_num_heads")?.into(), length, width];
    for (result, past) in [(1, 3), (2, 4)] {
        cx.require_shape(past, &cache, "needs a cache for each sample and key head");
        cx.set_shape(result, cache.clone());
    }
    cx.require_shape(8, &query[..1], "needs a count of keys for each sample");
    Some(())
}

fn remove_padding(cx: &mut Cx) -> Inferred {
    let input = cx.shape_of_rank(0, 3)?;
    cx.require_shape(1, &input[..1], "needs a count of tokens for each sample");
    let tokens = cx.data_size(0, 0, Bounds { lo: Some(0), hi: (&input[0] * &input[1]).bounds().hi });
    cx.set_shape(0, vec![tokens, input[2].clone()]);
    cx.set_shape(1, input[..2].to_vec());
    cx.set_shape(2, vec![&input[0] + 1]);
    cx.set_shape(3, vec![Dim::ONE])
}

fn restore_padding(cx: &mut Cx) -> Inferred {
    let (input, offsets) = (cx.shape_of_rank(0, 2)?, cx.shape_of_rank(1, 2)?);
    cx.set_shape(0, vec![offsets[0].clone(), offsets[1].clone(), input[1].clone()])
}

/// `[buckets, heads] -> [1, heads, queries, keys]`
fn position_bias(cx: &mut Cx) -> Inferred {
    let table = cx.shape_of_rank(0, 2)?;
    require_single(cx, 1, "query length");
    require_single(cx, 2, "key length");
    cx.set(0, Type::tensor(cx.dtype(0), vec![Dim::ONE, table[1].clone(), cx.size(1), cx.size(2)]))
}

fn gated_position_bias(cx: &mut Cx) -> Inferred {
    let heads = Dim::from(head_count(cx, "num_heads")?);
    let tokens = if cx.has(6) { cx.shape_of_rank(6, 2)? } else { cx.shape_of_rank(0, 3)? };
    let shape = vec![tokens[0].clone(), heads, tokens[1].clone(), tokens[1].clone()];
    cx.require_shape(2, &[&[Dim::ONE], &shape[1..]].concat(), "needs a bias for each head, query and key");
    cx.set_shape(0, shape)
}
