//! ONNX Runtime's GroupQueryAttention, which its builder of language models writes.

use tensorlint_dims::Dim;
use tensorlint_graph::Tensor;

use super::heads::{
    Heads, attended_shapes, cached_shape, head_count, keep_between, merged_shape, scores, soft_cap, softmax,
    split_shape, weigh,
};
use super::rotary::Rotation;
use crate::Trait::*;
use crate::numeric::require_single;
use crate::{At, Computed, Cx, Inferred, Op, Refusal, Run, code};

pub(crate) const OPS: &[Op] = &[Op::new("GroupQueryAttention", grouped)
    .with(&[MultipliesMatrices])
    .kernel(grouped_kernel)
    .domain("com.microsoft")];

const PAST_KEY: usize = 3;
const PAST_VALUE: usize = 4;
/// For each sample, the position of its last key.
const LAST_KEYS: usize = 5;
const TOTAL: usize = 6;
const COSINES: usize = 7;
const SINES: usize = 8;
const POSITIONS: usize = 9;
const BIAS: usize = 10;
const SINKS: usize = 11;

fn grouped(cx: &mut Cx) -> Inferred {
    let reading = if cx.has(1) { "" } else { "with no keys given, it reads its query as packed with keys and values" };
    cx.reading(reading, grouped_shapes)
}

fn grouped_shapes(cx: &mut Cx) -> Inferred {
    let (heads, shared) = (head_count(cx, "num_heads")?, head_count(cx, "kv_num_heads")?);
    if !cx.has(PAST_KEY) {
        (1..3).try_for_each(|result| cx.set_dtype(result, cx.dtype(0)));
    }
    if cx.has(1) != cx.has(2) || cx.has(PAST_KEY) != cx.has(PAST_VALUE) {
        return cx.fail(code::OPERAND_COUNT, At::Op, "needs both keys and values, or neither, and so for their caches");
    }
    let query = cx.shape_of_rank(0, 3)?;
    let [q, k, v] = if cx.has(1) {
        let (key, value) = (cx.shape_of_rank(1, 3)?, cx.shape_of_rank(2, 3)?);
        [split_shape(cx, &query, heads), split_shape(cx, &key, shared), split_shape(cx, &value, shared)]
    } else {
        let [batch, _, length, width] = split_shape(cx, &query, heads.saturating_add(shared.saturating_mul(2)));
        [heads, shared, shared].map(|count| [batch.clone(), count.into(), length.clone(), width.clone()])
    };
    let (mut result, mut scores) = attended_shapes(cx, &q, &k, &v);
    require_single(cx, TOTAL, "total length");
    let total = cx.size(TOTAL);
    let is_sliding = cx.flag("sliding_window_cache");
    if total.as_i64().is_some() && !is_sliding {
        cx.require_at_most(&k[2], &total, "needs a total length of at least its new tokens");
        if let Some([_, _, cached, _]) = cx.shape(PAST_KEY).filter(|dims| dims.iter().all(|it| it.as_i64().is_some())) {
            cx.require_at_most(&total, &(cached + &k[2]), "needs a total length that its cache and new tokens reach");
        }
    }
    if q[3].as_i64().is_some() {
        let (multiple, why) = match cx.flag("do_rotary") {
            true => (16, "with `do_rotary` needs heads of a multiple of 16 elements"),
            false => (8, "needs heads of a multiple of 8 elements"),
        };
        cx.require_multiple(&q[3], &multiple.into(), why);
    }
    for (past, result, new) in [(PAST_KEY, 1, &k), (PAST_VALUE, 2, &v)] {
        let old = if cx.has(past) { cx.shape_of_rank(past, 4)?.into_owned() } else { vec![Dim::ZERO; 4] };
        // A cache of 4-bit numbers holds two in each element.
        let is_packed = cx.has(past) && cx.int("kv_cache_bit_width") == Some(4);
        let mut present = if is_packed { old.clone() } else { cached_shape(cx, past, new)?.to_vec() };
        // A cache that is long enough is a buffer to be written in place.
        present[2] = if is_sliding { old[2].clone() } else { Dim::max(&old[2], &total) };
        cx.set_shape(result, present);
    }
    if let Some(lasts) = cx.shape(LAST_KEYS) {
        cx.require_equal(&Dim::product(lasts), &q[0], "needs a key count for each sample");
    }
    if cx.flag("do_rotary") {
        let cosines = cx.shape_of_rank(COSINES, 2)?;
        cx.require_shape(SINES, &cosines, "needs sines and cosines of one shape");
        cx.require_at_most(&(&cosines[1] * 2), &q[3], "cannot turn more elements than a head has");
        cx.require_multiple(&cosines[1], &8.into(), "needs a multiple of 8 angles for each position");
    }
    cx.require_shape(SINKS, &[heads.into()], "needs a sink for each head");
    let bias = cx.shape_of_rank(BIAS, 4)?;
    cx.require_broadcasts_to(BIAS, &[&scores[..3], &bias[3..]].concat());
    scores[3] = total;
    cx.set_shape(3, scores.into());
    result[3] = q[3].clone();
    cx.set_shape(0, merged_shape(result))
}

/// The cache `past` with the `new` positions written from each sample's `starts` on, as `length` positions in all.
fn written(run: &Run, past: Option<&Tensor>, new: &Heads, starts: &[usize], length: usize) -> Result<Heads, Refusal> {
    let (past, shape) = (past.map(|past| Heads::of(past, None)), [new.shape[0], new.shape[1], length, new.shape[3]]);
    let mut present = Heads { values: vec![0.0; run.allow(&shape)?], shape };
    present.change_rows(|at @ [sample, head, position], row| match (position.checked_sub(starts[sample]), &past) {
        (Some(token), _) if token < new.length() => row.copy_from_slice(new.row([sample, head, token])),
        (None, Some(past)) => row.copy_from_slice(past.row(at)),
        _ => {}
    });
    Ok(present)
}

/// The queries, keys and values.
fn projections(run: &Run) -> Result<[Heads; 3], Refusal> {
    let (query, heads, shared) = (run.input(0)?, run.int("num_heads"), run.int("kv_num_heads"));
    if run.has(1) {
        return Ok([Heads::of(query, heads), Heads::of(run.input(1)?, shared), Heads::of(run.input(2)?, shared)]);
    }
    let [heads, shared] = [heads, shared].map(|count| count.unwrap_or(1) as usize);
    let (values, width) = (query.to_f64(), query.shape()[2] / (heads + 2 * shared));
    let parts = [(0, heads), (heads, shared), (heads + shared, shared)];
    Ok(parts.map(|(first, count)| Heads::unpack(&values, query.shape(), first * width, count, width)))
}

fn grouped_kernel(run: &mut Run) -> Computed {
    let dtype = run.input(0)?.dtype();
    let is_plain = |past: &Tensor| past.dtype() == dtype;
    if (SINKS + 1..run.input_count()).any(|operand| run.has(operand))
        || run.flag("sliding_window_cache")
        || !run.optional(PAST_KEY).is_none_or(is_plain)
        || run.wants(3)
    {
        return Err(Refusal::unsupported(
            "it quantizes or slides its cache, normalizes its heads, or gives its scores",
        ));
    }
    let [mut q, mut k, v] = projections(run)?;
    let (tokens, past) = (q.length(), run.optional(PAST_KEY).map_or(0, |past| past.shape()[2]));
    let total = run.input(TOTAL)?.ints().and_then(|total| usize::try_from(*total.first()?).ok()).unwrap_or(0);
    if k.length() != tokens || k.shape != v.shape {
        return Err(Refusal::unsupported("its keys are not those of its own tokens"));
    }
    // A first prompt may be padded on the right, and always starts at 0.
    let start_of = |&last: &i64| {
        let count = usize::try_from(last + 1).ok().filter(|count| (1..=total).contains(count));
        let start = count.and_then(|count| if tokens == total { Some(0) } else { count.checked_sub(tokens) });
        let what =
            format!("is told that a sample has {} keys, with {tokens} new, {past} cached and {total} in all", last + 1);
        start.filter(|&start| start <= past).ok_or_else(|| run.fails(code::INVALID_OPERAND, LAST_KEYS, what))
    };
    let lasts = run.input(LAST_KEYS)?.ints().unwrap_or_default();
    let starts = lasts.iter().map(start_of).collect::<Result<Vec<_>, _>>()?;
    if run.flag("do_rotary") {
        let (cosines, sines) = (run.input(COSINES)?, run.input(SINES)?);
        let rotation =
            Rotation { cosines, sines, pairs: cosines.shape()[1], interleaved: run.flag("rotary_interleaved") };
        let given = run.optional(POSITIONS).and_then(Tensor::ints);
        let position = |sample: usize, token: usize| match &given {
            Some(given) if tokens == total => given.first().map_or(-1, |first| first.saturating_add(token as i64)),
            Some(given) => given.get(sample * tokens + token).copied().unwrap_or(-1),
            None => (starts[sample] + token) as i64,
        };
        rotation.apply(run, &mut q, TOTAL, position)?;
        rotation.apply(run, &mut k, TOTAL, position)?;
    }
    let k = written(run, run.optional(PAST_KEY), &k, &starts, past.max(total))?;
    let v = written(run, run.optional(PAST_VALUE), &v, &starts, past.max(total))?;
    let mut weights = scores(run, &q, &k, run.float("scale").filter(|&scale| scale != 0.0))?;
    soft_cap(&mut weights, run.float("softcap"));
    let (bias, sinks) = (run.optional(BIAS).map(|bias| Heads::of(bias, None)), run.optional(SINKS).map(Tensor::to_f64));
    let (window, is_causal) = (run.int("local_window_size").filter(|&size| size >= 0), run.int("causal") != Some(0));
    let smoothing = (run.int("smooth_softmax") == Some(1)).then_some(0.0);
    weights.change_rows(|at @ [sample, head, token], row| {
        row.iter_mut().zip(bias.iter().flat_map(|bias| bias.row(at))).for_each(|(score, bias)| *score += bias);
        let position = (starts[sample] + token) as i64;
        let last = if is_causal { position.min(lasts[sample]) } else { lasts[sample] };
        keep_between(row, window.map_or(0, |window| position + 1 - window), last);
        softmax(row, sinks.as_ref().map(|sinks| sinks[head]).or(smoothing));
    });
    Ok(vec![weigh(run, &weights, &v)?.shaped(dtype, &run.shape(0)?), k.tensor(dtype), v.tensor(dtype)])
}
