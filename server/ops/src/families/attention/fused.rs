//! ONNX Runtime's Attention, QAttention and MultiHeadAttention, which its transformer optimizer writes.

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::Tensor;

use super::heads::{
    HeadShape, Heads, appended_shape, attended_shapes, cached_shape, head_count, head_shape, keep_between,
    merged_shape, scores, softmax, split_shape, weigh,
};
use crate::Trait::*;
use crate::families::conv::require_parameter;
use crate::numeric::gemm::{Matrix, product};
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run, code};

pub(crate) const OPS: &[Op] = &[
    Op::new("Attention", projected)
        .with(&[IgnoresMasked, MultipliesMatrices, AbsorbsInfinity])
        .kernel(projected_kernel)
        .domain("com.microsoft"),
    Op::new("QAttention", projected).with(&[MultipliesMatrices]).kernel(projected_kernel).domain("com.microsoft"),
    Op::new("MultiHeadAttention", multi_head)
        .with(&[IgnoresMasked, MultipliesMatrices])
        .kernel(multi_head_kernel)
        .domain("com.microsoft"),
];

/// Where an op takes its optional operands.
struct Operands {
    mask: usize,
    past: usize,
    bias: usize,
}

fn operands(call: &Call) -> Operands {
    match call.op() {
        "Attention" => Operands { mask: 3, past: 4, bias: 5 },
        "QAttention" => Operands { mask: 5, past: 8, bias: usize::MAX },
        _ => Operands { mask: 4, past: 6, bias: 5 },
    }
}

/// Whether the past is a buffer of fixed length that the present takes over.
fn shares_buffer(call: &Call) -> bool {
    call.flag("past_present_share_buffer") || (call.op() == "MultiHeadAttention" && call.has(8))
}

/// Checks the key mask and the bias against scores of `[batch, heads, queries, keys]`.
fn require_masks(cx: &mut Cx, scores: &HeadShape) -> Inferred {
    let (Operands { mask, bias, .. }, [batch, _, queries, keys]) = (operands(cx), scores);
    let added = cx.shape_of_rank(bias, 4)?;
    cx.require_broadcasts_to(bias, scores);
    cx.require_shape(bias, &[&added[..2], &scores[2..]].concat(), "needs a bias for each query and key");
    let why = "needs a mask for each sample and key";
    match cx.shape(mask)? {
        [count]
            if [batch.clone(), batch * 2, batch * 3 + 2].iter().all(|n| n.compare(count) == Comparison::Different) =>
        {
            let what = format!("needs a count of keys for each of {batch} samples, but {}", cx.show(mask));
            return cx.fail_on(code::SHAPE_MISMATCH, &[count, batch], what);
        }
        // A mask with one column hides nothing.
        [_, one] if *one == Dim::ONE && cx.op() != "MultiHeadAttention" => {}
        [_] => {}
        [_, _, _, longest] => cx.require_shape(mask, &[batch.clone(), Dim::ONE, longest.clone(), longest.clone()], why),
        [_, _] => cx.require_shape(mask, &[batch.clone(), keys.clone()], why),
        [_, _, _] => cx.require_shape(mask, &[batch.clone(), queries.clone(), keys.clone()], why),
        _ => return cx.wrong_rank(mask, "1 to 4"),
    }
    Some(())
}

/// The hidden sizes of queries, keys and values, if they are written.
fn hidden_sizes<'a>(call: &Call<'a>) -> Option<&'a [i64]> {
    call.ints("qkv_hidden_sizes").filter(|sizes| !sizes.is_empty())
}

/// Self-attention over `[batch, length, features]`, with the three projections in one matrix.
fn projected(cx: &mut Cx) -> Inferred {
    cx.reading("it reads the columns of its weights as queries, keys and values side by side", projected_shapes)
}

fn projected_shapes(cx: &mut Cx) -> Inferred {
    let (heads, past) = (head_count(cx, "num_heads")?, operands(cx).past);
    let (input, weights) = (cx.shape_of_rank(0, 3)?, cx.shape_of_rank(1, 2)?);
    cx.require_equal(&input[2], &weights[0], "needs weights for each input feature");
    let biases = cx.shape_of_rank(2, 1)?;
    let columns = cx.require_equal(&weights[1], &biases[0], "needs a bias for each column of its weights");
    let hidden = match hidden_sizes(cx) {
        None => {
            [(); 3].map(|()| cx.require_multiple(&columns, &3.into(), "needs weights for queries, keys and values"))
        }
        Some(&[q @ 1..=0xffff_ffff, k @ 1..=0xffff_ffff, v @ 1..=0xffff_ffff]) => {
            cx.require_equal(
                &columns,
                &(q + k + v).into(),
                "needs as many columns of weights as `qkv_hidden_sizes` adds up to",
            );
            [q, k, v].map(Dim::from)
        }
        Some(_) => return cx.bad_attribute("qkv_hidden_sizes", "needs three positive `qkv_hidden_sizes`"),
    };
    if cx.op() == "QAttention" {
        for (operand, count) in [(3, &Dim::ONE), (4, &columns), (6, &Dim::ONE), (7, &columns)] {
            require_parameter(cx, operand, count);
        }
    }
    let [q, mut k, mut v] = hidden.map(|hidden| split_shape(cx, &[input[0].clone(), input[1].clone(), hidden], heads));
    let mut present = k.clone();
    if cx.has(past) {
        let past = cx.shape_of_rank(past, 5)?;
        cx.require_equal(&past[0], &2.into(), "needs a past of keys and values");
        [k, v] = [k, v].map(|new| appended_shape(cx, &past[1..], &new));
        present = k.clone();
        if shares_buffer(cx) {
            (present[2], k[2], v[2]) = (past[3].clone(), Dim::UNKNOWN, Dim::UNKNOWN);
        }
    }
    let (result, scores) = attended_shapes(cx, &q, &k, &v);
    cx.multiply_adds(|| Dim::product(input.iter()) * &columns);
    cx.set_shape(0, merged_shape(result));
    cx.set_shape(1, [&[2.into()], &present[..]].concat());
    require_masks(cx, &scores)
}

/// Attention with ONNX Runtime's masks. Gives the result and the scores before their softmax.
fn masked_attention(run: &Run, q: &Heads, k: &Heads, v: &Heads) -> Result<(Tensor, Heads), Refusal> {
    let (Operands { mask, bias, .. }, [batch, _, queries, _]) = (operands(run), q.shape);
    let mask = run.optional(mask).filter(|mask| !matches!(mask.shape(), [_, 1]) || run.op() == "MultiHeadAttention");
    if mask.is_some_and(|mask| mask.rank() == 4 || (mask.rank() == 1 && mask.len() > 2 * batch)) {
        return Err(Refusal::unsupported("its mask is in a layout that ONNX Runtime takes only on a GPU"));
    }
    let bias = run.optional(bias).map(|bias| Heads::of(bias, None));
    let (penalty, keys) = (f64::from(run.float("mask_filter_value").unwrap_or(-10_000.0)), k.length());
    let is_kept = |sample: usize, query: usize, key: usize| match mask
        .and_then(|mask| Some((mask.rank(), mask.ints()?)))
    {
        // The end of each sample's keys, and then perhaps the start.
        Some((1, bounds)) => (bounds.get(batch + sample).copied().unwrap_or(0)..bounds[sample]).contains(&(key as i64)),
        Some((2, flags)) => flags[sample * keys + key] > 0,
        Some((_, flags)) => flags[(sample * queries + query) * keys + key] > 0,
        None => true,
    };
    let past = keys.saturating_sub(if run.has(operands(run).past) { queries } else { keys });
    let is_causal = run.flag("unidirectional") && queries > 1;
    let mut weights = scores(run, q, k, run.float("scale").filter(|&scale| scale != 0.0))?;
    weights.change_rows(|at @ [sample, _, query], row| {
        for (key, score) in row.iter_mut().enumerate() {
            let added = bias.as_ref().map_or(0.0, |bias| bias.row(at)[key]);
            // In float32 a large penalty swallows the score, which decides a row that is all masked.
            *score =
                if is_kept(sample, query, key) { *score + added } else { f64::from((*score + added + penalty) as f32) };
        }
        if is_causal {
            keep_between(row, 0, (past + query) as i64);
        }
    });
    let shown = weights.clone();
    weights.change_rows(|_, row| softmax(row, None));
    Ok((weigh(run, &weights, v)?.shaped(run.dtype(0)?, &run.shape(0)?), shown))
}

/// An operand with the scale and zero point of each column applied, if the op is quantized.
fn real_values(run: &Run, operand: usize) -> Result<Vec<f64>, Refusal> {
    let mut values = run.input(operand)?.to_f64().into_owned();
    if run.op() == "QAttention" {
        let (scales, zeros) =
            (run.input(3 + operand)?.to_f64(), run.optional(6 + operand).map_or(vec![0.0].into(), Tensor::to_f64));
        let parameters = scales.iter().cycle().zip(zeros.iter().cycle());
        values.iter_mut().zip(parameters).for_each(|(value, (scale, zero))| *value = (*value - zero) * scale);
    }
    Ok(values)
}

fn projected_kernel(run: &mut Run) -> Computed {
    if shares_buffer(run) || run.flag("do_rotary") {
        return Err(Refusal::unsupported("it shares its cache buffer or turns its heads"));
    }
    let (x, heads) = (run.input(0)?.shape(), run.int("num_heads").unwrap_or(1) as usize);
    let shape = [x[0], x[1], run.input(1)?.shape()[1]];
    let rows = run.allow(&shape)? / shape[2].max(1);
    let mut packed =
        product(Matrix::new(&real_values(run, 0)?, rows, x[2]), Matrix::new(&real_values(run, 1)?, x[2], shape[2]));
    if let Some(bias) = run.optional(2) {
        packed.iter_mut().zip(bias.to_f64().iter().cycle()).for_each(|(value, bias)| *value += bias);
    }
    let hidden = hidden_sizes(run).map_or(shape[2] / 3, |sizes| sizes[0] as usize);
    let parts = [(0, hidden), (hidden, hidden), (2 * hidden, shape[2] - 2 * hidden)];
    let [q, mut k, mut v] = parts.map(|(start, size)| Heads::unpack(&packed, &shape, start, heads, size / heads));
    if let Some(past) = run.optional(operands(run).past) {
        let (values, shape) = (past.to_f64(), [1, 2, 3, 4].map(|axis| past.shape()[axis]));
        let (keys, values) = values.split_at(values.len() / 2);
        k = k.after(Some(Heads { values: keys.to_vec(), shape }));
        v = v.after(Some(Heads { values: values.to_vec(), shape }));
    }
    let mut results = vec![masked_attention(run, &q, &k, &v)?.0];
    if run.wants(1) && k.shape == v.shape {
        results.push(Tensor::from_f64(run.dtype(0)?, &run.shape(1)?, [k.values, v.values].concat()));
    }
    Ok(results)
}

/// `[batch, length, heads, parts, width]` as the shape of each part.
fn packed_shape(cx: &mut Cx, operand: usize, parts: i64) -> Option<HeadShape> {
    let packed = cx.shape_of_rank(operand, 5)?;
    cx.require_equal(&packed[3], &parts.into(), "needs its packed projections side by side");
    Some([0, 2, 1, 4].map(|axis| packed[axis].clone()))
}

fn multi_head(cx: &mut Cx) -> Inferred {
    let reading = match (cx.has(1), cx.has(2)) {
        (true, true) => "",
        (true, false) => "with no values given, it reads its keys as packed with values",
        (false, _) => "with no keys given, it reads its query as packed with keys and values",
    };
    cx.reading(reading, multi_head_shapes)
}

fn multi_head_shapes(cx: &mut Cx) -> Inferred {
    let heads = head_count(cx, "num_heads")?;
    cx.set_rank(0, 3);
    cx.set_dtype(3, cx.dtype(0));
    let q = match cx.rank(0) {
        Some(3) | None if cx.has(1) => {
            let shape = cx.shape_of_rank(0, 3)?;
            split_shape(cx, &shape, heads)
        }
        // The optimizer also packs all three projections into the last axis.
        Some(3) => return cx.set_shape(0, [&cx.shape(0)?[..2], &[cx.shape(0)?[2].floor_div(&3.into())]].concat()),
        _ => packed_shape(cx, 0, 3)?,
    };
    let (k, v) = match (cx.has(1), cx.has(2)) {
        (true, true) => (head_shape(cx, 1, "num_heads")?, head_shape(cx, 2, "num_heads")?),
        (true, false) => packed_shape(cx, 1, 2).map(|shape| (shape.clone(), shape))?,
        (false, _) => (q.clone(), q.clone()),
    };
    cx.require_equal(&k[1], &heads.into(), "needs keys with `num_heads` heads");
    cx.require_shape(
        3,
        &[(&q[3] + &k[3] + &v[3]) * heads],
        "needs a bias for each element of a query, a key and a value",
    );
    let (mut k, mut v) = (cached_shape(cx, 6, &k)?, cached_shape(cx, 7, &v)?);
    for (result, present) in [(1, &mut k), (2, &mut v)] {
        let mut shape = present.to_vec();
        if shares_buffer(cx) {
            (shape[2], present[2]) = (cx.shape_of_rank(5 + result, 4)?[2].clone(), Dim::UNKNOWN);
        }
        cx.set_shape(result, shape);
    }
    let (result, scores) = attended_shapes(cx, &q, &k, &v);
    cx.set_shape(0, merged_shape(result));
    cx.set_shape(3, scores.to_vec());
    require_masks(cx, &scores)
}

fn multi_head_kernel(run: &mut Run) -> Computed {
    if shares_buffer(run) || run.has(9) || !run.has(1) || !run.has(2) || run.input(0)?.rank() != 3 {
        return Err(Refusal::unsupported("it shares its cache buffer or packs its projections"));
    }
    let (dtype, biases) = (run.input(0)?.dtype(), run.optional(3).map(Tensor::to_f64));
    let mut start = 0;
    let mut biased = |operand: usize| {
        let tensor = run.input(operand)?;
        let mut heads = Heads::of(tensor, run.int("num_heads"));
        let width = heads.shape[3];
        // Keys and values that come as heads are a cache, and have had their bias.
        if let Some(biases) = biases.as_ref().filter(|_| tensor.rank() == 3) {
            heads.change_rows(|[_, head, _], row| {
                row.iter_mut().zip(&biases[start + head * width..]).for_each(|(x, bias)| *x += bias)
            });
        }
        start += heads.shape[1] * width;
        Ok::<_, Refusal>(heads)
    };
    let past = |operand| run.optional(operand).map(|past| Heads::of(past, None));
    let (q, k, v) = (biased(0)?, biased(1)?.after(past(6)), biased(2)?.after(past(7)));
    let (result, scores) = masked_attention(run, &q, &k, &v)?;
    Ok(vec![result, k.tensor(dtype), v.tensor(dtype), scores.tensor(dtype)])
}
