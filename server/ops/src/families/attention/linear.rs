//! LinearAttention: a recurrence over a matrix of state for each head.

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::Tensor;

use super::heads::{Heads, head_count, split_shape};
use crate::Trait::*;
use crate::{At, Call, Computed, Cx, Inferred, Op, Refusal, Run, code};

pub(crate) const OPS: &[Op] =
    &[Op::new("LinearAttention", linear_attention).with(&[MultipliesMatrices]).kernel(linear_attention_kernel)];

const STATE: usize = 3;
const DECAY: usize = 4;
const RATE: usize = 5;

/// The number of value heads, which is also that of the states.
fn value_heads(call: &Call) -> Option<i64> {
    call.int("v_num_heads").filter(|&count| count != 0).or(call.int("kv_num_heads"))
}

/// Requires that a gate is there exactly if the update rule has a use for it, with one of two `widths`.
fn require_gate(cx: &mut Cx, operand: usize, is_used: bool, tokens: &[Dim], widths: [Dim; 2]) -> Inferred {
    let name = if operand == DECAY { "decay" } else { "beta" };
    if cx.has(operand) != is_used {
        let (rule, verb) = (cx.string("update_rule")?, if is_used { "needs its" } else { "takes no" });
        return cx.fail(code::OPERAND_COUNT, At::Op, format!("{verb} input {name} with the update rule `{rule}`"));
    }
    let gate = cx.shape_of_rank(operand, 3)?;
    cx.require_shape(operand, &[tokens, &gate[2..]].concat(), &format!("needs a {name} for each token"));
    if widths.iter().all(|width| gate[2].compare(width) == Comparison::Different) {
        let what = format!("needs a {name} of {} or {} values a token, but {}", widths[0], widths[1], cx.show(operand));
        return cx.fail_on(code::SHAPE_MISMATCH, &[&gate[2]], what);
    }
    Some(())
}

fn linear_attention(cx: &mut Cx) -> Inferred {
    let state_dtype = cx.dtype(if cx.has(STATE) { STATE } else { 0 });
    (1..3).try_for_each(|result| cx.set_dtype(result, state_dtype));
    let (queries, keys) = (head_count(cx, "q_num_heads")?, head_count(cx, "kv_num_heads")?);
    let values = if cx.flag("v_num_heads") { head_count(cx, "v_num_heads")? } else { keys };
    if cx.flag("v_num_heads") && (queries != keys || values % keys != 0) {
        return cx.bad_attribute(
            "v_num_heads",
            "needs as many query heads as key heads, and a multiple of that in `v_num_heads`",
        );
    } else if queries % keys != 0 {
        return cx.bad_attribute(
            "q_num_heads",
            format!("cannot share {keys} key heads equally among {queries} query heads"),
        );
    }
    let [q, k, v] = [cx.shape_of_rank(0, 3)?, cx.shape_of_rank(1, 3)?, cx.shape_of_rank(2, 3)?];
    let tokens = &q[..2];
    cx.require_shape(1, &[tokens, &k[2..]].concat(), "needs a key for each query");
    cx.require_shape(2, &[tokens, &v[2..]].concat(), "needs a value for each query");
    let [q, k, v] = [(&q, queries), (&k, keys), (&v, values)].map(|(shape, heads)| split_shape(cx, shape, heads));
    let width = cx.require_equal(&q[3], &k[3], "needs query and key heads of the same size");
    let state = vec![tokens[0].clone(), values.into(), width.clone(), v[3].clone()];
    cx.require_shape(STATE, &state, "needs a state of key size by value size for each head");
    cx.multiply_adds(|| Dim::product(&state) * &tokens[1] * 3);
    cx.set_shape(0, [tokens, &[&v[3] * queries.max(values)]].concat());
    cx.set_shape(2, [tokens, &state[1..]].concat());
    cx.set_shape(1, state);
    let rule = cx.string("update_rule")?;
    require_gate(cx, DECAY, rule.contains("gated"), tokens, [values.into(), width * values])?;
    require_gate(cx, RATE, rule.contains("delta"), tokens, [values.into(), Dim::ONE])
}

/// `vector` times the matrix `state`, whose rows have `width` elements.
fn recall(state: &[f64], vector: &[f64], width: usize) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    for (row, factor) in state.chunks(width).zip(vector) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
    }
    sums
}

fn linear_attention_kernel(run: &mut Run) -> Computed {
    let q = Heads::of(run.input(0)?, run.int("q_num_heads"));
    let (k, v) = (Heads::of(run.input(1)?, run.int("kv_num_heads")), Heads::of(run.input(2)?, value_heads(run)));
    let ([batch, heads, length, width], state_shape) = (v.shape, run.shape(1)?);
    let size = run.allow(&state_shape)? / (batch * heads).max(1);
    if size == 0 && batch > 0 {
        return Err(Refusal::unsupported("its heads are empty"));
    }
    let mut states =
        run.optional(STATE).map_or_else(|| vec![0.0; batch * heads * size], |past| past.to_f64().into_owned());
    let decays = run.optional(DECAY).map(|decay| Heads::of(decay, value_heads(run)));
    let rates = run.optional(RATE).map(|rate| Heads::of(rate, Some(rate.shape()[2] as i64)));
    let scale = run.float("scale").filter(|&scale| scale != 0.0).map_or((k.shape[3] as f64).sqrt().recip(), f64::from);
    let shape = [batch, q.shape[1].max(heads), length, width];
    let mut result = Heads { values: vec![0.0; run.allow(&shape)?], shape };
    let mut history = if run.wants(2) { vec![0.0; run.allow(&run.shape(2)?)?] } else { Vec::new() };
    let readers = shape[1] / heads;
    for (at, state) in states.chunks_mut(size.max(1)).enumerate() {
        let (sample, head) = (at / heads, at % heads);
        for token in 0..length {
            let (own, key) = ([sample, head, token], k.row([sample, head / (heads / k.shape[1]), token]));
            for (row, decay) in
                state.chunks_mut(width).zip(decays.iter().flat_map(|decays| decays.row(own).iter().cycle()))
            {
                row.iter_mut().for_each(|value| *value *= decay.exp());
            }
            let mut update = v.row(own).to_vec();
            if let Some(rate) = rates.as_ref().map(|rates| rates.row(own)[0]) {
                update
                    .iter_mut()
                    .zip(recall(state, key, width))
                    .for_each(|(value, known)| *value = rate * (*value - known));
            }
            for (row, factor) in state.chunks_mut(width).zip(key) {
                row.iter_mut().zip(&update).for_each(|(value, change)| *value += factor * change);
            }
            for reader in head * readers..(head + 1) * readers {
                let read = recall(state, q.row([sample, reader / (shape[1] / q.shape[1]), token]), width);
                let row = &mut result.values[((sample * shape[1] + reader) * length + token) * width..];
                row.iter_mut().zip(read).for_each(|(value, read)| *value = scale * read);
            }
            if !history.is_empty() {
                history[((sample * length + token) * heads + head) * size..][..size].copy_from_slice(state);
            }
        }
    }
    let mut results =
        vec![result.shaped(run.dtype(0)?, &run.shape(0)?), Tensor::from_f64(run.dtype(1)?, &state_shape, states)];
    if run.wants(2) {
        results.push(Tensor::from_f64(run.dtype(2)?, &run.shape(2)?, history));
    }
    Ok(results)
}
