//! Opset hooks of Attention and RotaryEmbedding.

use tensorlint_dims::Dim;
use tensorlint_graph::DType;

use super::Conversion;
use crate::rewriting::{Rewritten, Val};

const MASK: usize = 3;
const PAST_KEY: usize = 4;
const PAST_VALUE: usize = 5;
const KEY_COUNTS: usize = 6;
const WINDOWS: [&str; 2] = ["left_window_size", "right_window_size"];

pub(crate) fn attention(node: &mut Conversion<'_>) -> Rewritten {
    let has_window = WINDOWS.iter().any(|side| node.call().int(side).is_some_and(|reach| reach >= 0));
    // At opset 23 a mask is broadcast over the keys. From 24, the keys past its end are hidden.
    let covers_keys = |mask: Val<'_>| Rewritten::Ok(mask.dims()?.last() == Some(&key_count(node)?));
    let short_mask = node.optional(MASK).filter(|&mask| covers_keys(mask) != Ok(true));
    let needs_24 = short_mask.is_some() || node.optional(KEY_COUNTS).is_some();
    if node.falls_below(23) || (node.falls_below(24) && needs_24) || (node.falls_below(25) && has_window) {
        return decompose(node);
    }
    if let Some(mask) = short_mask.filter(|_| node.rises_to(24))
        && mask.dims()?.last().is_none_or(|length| length.as_i64().is_none_or(|length| length == 1))
    {
        let new_keys = node.input(1)?.size(-2);
        let keys = node.optional(PAST_KEY).map_or(new_keys, |past| past.size(2) + new_keys);
        node.set_input(MASK, mask.apply("Expand", &[keys]));
    }
    if node.rises_to(25) && node.input(0)?.rank()? == 4 {
        node.remove("q_num_heads");
        node.remove("kv_num_heads");
    }
    Ok(())
}

fn key_count(node: &Conversion<'_>) -> Rewritten<Dim> {
    let length = |keys: Val<'_>| Rewritten::Ok(keys.dims()?[keys.axis(-2)?].clone());
    let past = node.optional(PAST_KEY).map_or(Ok(0.into()), length)?;
    Ok(past + length(node.input(1)?)?)
}

/// An operand as `[batch, heads, length, size]`.
fn by_head<'a>(node: &Conversion<'a>, index: usize, heads: &str) -> Rewritten<Val<'a>> {
    let operand = node.input(index)?;
    if operand.rank()? == 4 {
        return Ok(operand);
    }
    Ok(operand.reshape(&[0, 0, node.int(heads)?, -1]).transpose(&[0, 2, 1, 3]))
}

/// Keys or values with one head for each head of the queries.
fn shared_among<'a>(shared: Val<'a>, queries: Val<'a>) -> Rewritten<Val<'a>> {
    if shared.dims()?[1] == queries.dims()?[1] {
        return Ok(shared);
    }
    let owners = queries.size(1).count_up() / (queries.size(1) / shared.size(1));
    Ok(shared.apply_with("Gather", &[owners], &[("axis", 1.into())]))
}

fn decompose<'a>(node: &mut Conversion<'a>) -> Rewritten {
    let q = by_head(node, 0, "q_num_heads")?;
    let cached = |past: usize, new: Val<'a>| node.optional(past).map_or(new, |past| past.concat(2, &[new]));
    let k = cached(PAST_KEY, by_head(node, 1, "kv_num_heads")?);
    let v = cached(PAST_VALUE, by_head(node, 2, "kv_num_heads")?);
    let dtype = q.dtype()?;
    let wide = if dtype.is_half() { DType::Float } else { dtype };

    let scaled = match node.call().float("scale") {
        Some(scale) => q.cast(wide) * f64::from(scale),
        None => q.cast(wide) / q.size(3).cast(wide).apply("Sqrt", &[]),
    };
    let products = scaled.apply("MatMul", &[shared_among(k, q)?.cast(wide).transpose(&[0, 1, 3, 2])]);
    let capped = match node.float("softcap")? {
        0.0 => products,
        cap => (products / cap).apply("Tanh", &[]) * cap,
    };
    let masked = hide_by_position(node, add_mask(node, capped)?)?;
    let mut weights = masked.apply("Softmax", &[]);
    let can_hide_a_row = node.optional(MASK).or(node.optional(KEY_COUNTS)).is_some()
        || node.call().int(WINDOWS[0]).is_some_and(|reach| reach >= 0);
    if can_hide_a_row {
        let is_hidden = masked.reduce("ReduceMax", &[3]).apply("Equal", &[masked.like(f64::NEG_INFINITY)]);
        weights = is_hidden.select(weights.like(0.0), weights);
    }
    let mut y = weights.apply("MatMul", &[shared_among(v, q)?.cast(wide)]).cast(dtype);
    if node.input(0)?.rank()? == 3 {
        y = y.transpose(&[0, 2, 1, 3]).reshape(&[0, 0, -1]);
    }
    let stage = usize::try_from(node.int("qk_matmul_output_mode")?).ok();
    let shown = stage.and_then(|stage| [products, capped, masked, weights].get(stage).copied());
    node.replace(&[y, k, v, shown.ok_or("has an unknown `qk_matmul_output_mode`")?.cast(dtype)])
}

fn add_mask<'a>(node: &Conversion<'a>, scores: Val<'a>) -> Rewritten<Val<'a>> {
    let Some(mask) = node.optional(MASK) else { return Ok(scores) };
    let hidden = scores.like(f64::NEG_INFINITY);
    let bias = match mask.dtype()? {
        DType::Bool => mask.select(scores.like(0.0), hidden),
        _ => mask.cast(scores.dtype()?),
    };
    let Some(length) = mask.dims()?.pop() else { return Ok(scores + bias) };
    let is_broadcast = node.from < 24 && length.as_i64().is_none_or(|length| length == 1);
    if is_broadcast || length == scores.dims()?[3] {
        return Ok(scores + bias);
    }
    let pads = node.builder.ints(&[0]).concat(0, &[scores.size(3) - mask.size(-1)]);
    Ok(scores + bias.apply("Pad", &[pads, hidden, node.builder.ints(&[-1])]))
}

/// Hides the keys that are padding, in the future, or outside the window.
fn hide_by_position<'a>(node: &Conversion<'a>, mut scores: Val<'a>) -> Rewritten<Val<'a>> {
    let (query_count, keys) = (scores.size(2), scores.size(3).count_up());
    let counts = node.optional(KEY_COUNTS).map(|counts| counts.reshape(&[-1, 1, 1, 1]));
    let mut positions = query_count.count_up().unsqueeze(&[1]);
    if let Some(first) = counts.map(|counts| counts - query_count).or(node.optional(PAST_KEY).map(|past| past.size(2)))
    {
        positions = positions + first;
    }
    let [back, ahead] = WINDOWS.map(|side| node.call().int(side).filter(|&reach| reach >= 0));
    let ahead = if node.call().flag("is_causal") { Some(0) } else { ahead };
    let limits = [
        ("Greater", counts.map(|counts| counts - 1.0)),
        ("Greater", ahead.map(|reach| if reach == 0 { positions } else { positions + reach as f64 })),
        ("Less", back.map(|reach| positions - reach as f64)),
    ];
    for (beyond, limit) in limits {
        if let Some(limit) = limit {
            scores = keys.apply(beyond, &[limit]).select(scores.like(f64::NEG_INFINITY), scores);
        }
    }
    Ok(scores)
}

pub(crate) fn rotary_embedding<'a>(node: &mut Conversion<'a>) -> Rewritten {
    if !node.falls_below(23) {
        return Ok(());
    }
    let (input, builder) = (node.input(0)?, node.builder);
    let is_by_head = input.rank()? == 4;
    let x = if is_by_head { input } else { input.reshape(&[0, 0, node.int("num_heads")?, -1]) };
    let turned = match node.int("rotary_embedding_dim")? {
        0 => x.fixed_size(3)?,
        count => count,
    };
    let pairs = turned / 2;
    let angles = |table: Val<'a>| {
        let rows = node.optional(3).map_or(table, |positions| table.apply("Gather", &[positions]));
        let rows = if rows.fixed_size(2) == Ok(pairs) { rows } else { rows.slice(2, 0, pairs) };
        rows.unsqueeze(&[if is_by_head { 1 } else { 2 }])
    };
    let (cos, sin) = (angles(node.input(1)?), angles(node.input(2)?));
    let mut y = if node.call().flag("interleaved") {
        let [a, b] = [0, 1].map(|first| x.apply("Slice", &[first, turned, 3, 2].map(|it| builder.ints(&[it]))));
        let (first, second) = ((cos * a - sin * b).unsqueeze(&[4]), (sin * a + cos * b).unsqueeze(&[4]));
        first.concat(4, &[second]).reshape(&[0, 0, 0, turned])
    } else {
        let (a, b) = (x.slice(3, 0, pairs), x.slice(3, pairs, turned));
        (cos * a - sin * b).concat(3, &[sin * a + cos * b])
    };
    if x.fixed_size(3) != Ok(turned) {
        y = y.concat(3, &[x.slice(3, turned, i64::MAX)]);
    }
    node.replace(&[if is_by_head { y } else { y.reshape(&[0, 0, -1]) }])
}
