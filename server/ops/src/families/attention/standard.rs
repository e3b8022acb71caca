//! ONNX's Attention and FlexAttention.

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::{AttrValue, DType, Fact, Node, Tensor, Type};

use super::heads::{
    Heads, attended_shapes, cached_shape, head_shape, keep_between, merged_shape, scores, soft_cap, softmax, weigh,
};
use crate::Trait::*;
use crate::families::lanes::note_masked_row;
use crate::{At, Computed, Cx, Inferred, Op, Reach, Run, code, opsets, ranges};

pub(crate) const OPS: &[Op] = &[
    Op::new("Attention", attention)
        .converts(opsets::attention::attention)
        .range(ranges::layers::attention)
        .with(&[IgnoresMasked, MultipliesMatrices, AbsorbsInfinity])
        .kernel(attention_kernel),
    Op::new("FlexAttention", flex_attention).domain("ai.onnx.preview").computed_by_rule(),
];

const MASK: usize = 3;
const PAST_KEY: usize = 4;
const PAST_VALUE: usize = 5;
const KEY_COUNTS: usize = 6;

fn attention(cx: &mut Cx) -> Inferred {
    let q = head_shape(cx, 0, "q_num_heads")?;
    let rank = (0..3).find_map(|operand| cx.rank(operand))?;
    cx.set_rank(0, rank);
    for operand in 1..3 {
        cx.shape_of_rank(operand, rank)?;
    }
    let written = ["q_num_heads", "kv_num_heads"].into_iter().find(|name| cx.node().attribute(name).is_some());
    if let Some(name) = written.filter(|_| rank == 4 && cx.version() >= 25 && cx.is_in_the_file()) {
        return cx.bad_attribute(name, format!("takes `{name}` only for operands of rank 3 from opset 25"));
    }
    let (k, v) = (head_shape(cx, 1, "kv_num_heads")?, head_shape(cx, 2, "kv_num_heads")?);
    if cx.has(PAST_KEY) != cx.has(PAST_VALUE) {
        return cx.fail(code::OPERAND_COUNT, At::Op, "needs both past keys and past values, or neither");
    } else if cx.has(PAST_KEY) && cx.has(KEY_COUNTS) {
        return cx.fail(code::OPERAND_COUNT, At::Input(KEY_COUNTS), "takes no `nonpad_kv_seqlen` with past keys");
    }
    let (k, v) = (cached_shape(cx, PAST_KEY, &k)?, cached_shape(cx, PAST_VALUE, &v)?);
    let (result, scores) = attended_shapes(cx, &q, &k, &v);
    if let Some(keys) = cx.shape(MASK).and_then(<[_]>::last) {
        // A mask that is too short hides the keys past its end.
        if *keys != 1.into() {
            cx.require_at_most(keys, &scores[3], "needs a mask no longer than its keys");
        }
        cx.require_broadcasts_to(MASK, &[&scores[..3], std::slice::from_ref(keys)].concat());
    }
    cx.require_shape(KEY_COUNTS, &scores[..1], "needs a count of keys for each sample");
    cx.set_shape(0, if rank == 3 { merged_shape(result) } else { result.into() });
    [k, v, scores].into_iter().zip(1..).try_for_each(|(shape, result)| cx.set_shape(result, shape.into()))
}

fn attention_kernel(run: &mut Run) -> Computed {
    let (dtype, shared) = (run.input(0)?.dtype(), run.int("kv_num_heads"));
    let whole = |operand| run.optional(operand).map(|tensor| Heads::of(tensor, None));
    let q = Heads::of(run.input(0)?, run.int("q_num_heads"));
    let k = Heads::of(run.input(1)?, shared).after(whole(PAST_KEY));
    let v = Heads::of(run.input(2)?, shared).after(whole(PAST_VALUE));
    let stage = run.int("qk_matmul_output_mode").filter(|_| run.wants(3));
    let mut shown = None;
    let mut show = |at: i64, scores: &Heads| {
        if stage == Some(at) {
            shown = Some(scores.clone().tensor(dtype));
        }
    };
    let mut weights = scores(run, &q, &k, run.float("scale"))?;
    show(0, &weights);
    soft_cap(&mut weights, run.float("softcap"));
    show(1, &weights);
    let mut mask = whole(MASK);
    if let Some(mask) = mask.as_mut().filter(|_| run.optional(MASK).is_some_and(|mask| mask.dtype() == DType::Bool)) {
        mask.values.iter_mut().for_each(|value| *value = if *value == 0.0 { f64::NEG_INFINITY } else { 0.0 });
    }
    let past = run.optional(PAST_KEY).map_or(0, |past| past.shape()[2] as i64);
    let counts = run.optional(KEY_COUNTS).and_then(Tensor::ints);
    let reach = |side| run.int(side).filter(|&reach| reach >= 0).unwrap_or(i64::MAX);
    let (back, ahead) = (reach("left_window_size"), if run.flag("is_causal") { 0 } else { reach("right_window_size") });
    let stretches = run.version() < 24 || run.optional(MASK).is_some_and(|mask| mask.rank() == 0);
    weights.change_rows(|at @ [sample, _, query], row| {
        if let Some(mask) = mask.as_ref().map(|mask| mask.row(at)) {
            let beyond = if let ([only], true) = (mask, stretches) { only } else { &f64::NEG_INFINITY };
            row.iter_mut().zip(mask.iter().chain(std::iter::repeat(beyond))).for_each(|(score, bias)| *score += bias);
        }
        let count = counts.as_ref().map(|counts| counts[sample].clamp(0, i64::MAX / 2));
        let position = query as i64 + count.map_or(past, |count| count - q.length() as i64);
        let last = position.saturating_add(ahead).min(count.map_or(i64::MAX, |count| count - 1));
        keep_between(row, position.saturating_sub(back), last);
    });
    show(2, &weights);
    let rows = weights.values.chunks(k.length().max(1));
    note_masked_row(run, rows.map(|row| row.iter().copied().fold(f64::NEG_INFINITY, f64::max)), || {
        weights.values.iter().any(|it| it.is_nan())
    });
    weights.change_rows(|_, row| softmax(row, None));
    show(3, &weights);
    let result = weigh(run, &weights, &v)?.shaped(dtype, &run.shape(0)?);
    Ok([result, k.tensor(dtype), v.tensor(run.input(2)?.dtype())].into_iter().chain(shown).collect())
}

/// Passes scores or weights through the subgraph in `attribute`, if there is one.
fn modified(cx: &mut Cx, attribute: &str, scores: Fact) -> Fact {
    let Some(graph) = cx.graph(attribute) else { return scores };
    if (graph.inputs.len(), graph.outputs.len()) != (1, 1) {
        cx.bad_attribute::<()>(attribute, format!("needs a `{attribute}` with one input and one output"));
        return scores.ty.into();
    }
    let given = cx.body(attribute, std::slice::from_ref(&scores), Reach::Always).and_then(|mut outputs| outputs.pop());
    let given = given.unwrap_or_default();
    let differ = |(a, b): (&[Dim], &[Dim])| {
        a.len() != b.len() || a.iter().zip(b).any(|(a, b)| a.compare(b) == Comparison::Different)
    };
    if given.shape().zip(scores.shape()).is_some_and(differ) || given.ty.differs_in_kind(&scores.ty) {
        let what = format!("needs its `{attribute}` to keep the type {}, but it gives {}", scores.ty, given.ty);
        cx.bad_attribute::<()>(attribute, what);
    }
    if given.constant().is_some() && !cx.has_failed() { given } else { scores.ty.into() }
}

fn flex_attention(cx: &mut Cx) -> Inferred {
    for operand in 0..3 {
        cx.shape_of_rank(operand, 4)?;
    }
    let (q, k, v) = (head_shape(cx, 0, "")?, head_shape(cx, 1, "")?, head_shape(cx, 2, "")?);
    let (result, score_shape) = attended_shapes(cx, &q, &k, &v);
    cx.set_shape(0, result.into());
    let wide = cx.dtype(0).map(|dtype| if dtype == DType::Double { dtype } else { DType::Float });
    let precision = cx.dtype_attribute("softmax_precision").or(wide);
    let cast = |cx: &mut Cx, fact: &Fact, to: Option<DType>| match to {
        Some(to) => cx.apply("Cast", &[fact], &[("to", to.into())]),
        None => Fact::UNKNOWN,
    };
    let [q, k, v] = [0, 1, 2].map(|operand| cast(cx, cx.fact(operand), precision));
    let known = [&q, &k, &v].iter().all(|fact| fact.constant().is_some()) && !cx.has_failed();
    let mut weights = Fact::from(Type::tensor(precision, score_shape.to_vec()));
    if known {
        let mut node = Node::new("Attention", &[], &[]);
        if let Some(scale) = cx.float("scale") {
            node = node.with("scale", scale);
        }
        weights = cx.apply_node(node, None, &[Some(&q), Some(&k), Some(&v)], 4).pop()?;
    }
    let weights = modified(cx, "score_mod", weights);
    let weights = cx.apply("Softmax", &[&weights], &[("axis", AttrValue::Int(-1))]);
    let weights = modified(cx, "prob_mod", weights);
    let (heads, shared) = (weights.constant()?.shape()[1], v.constant()?.shape()[1]);
    let owners: Vec<i64> = (0..heads).map(|head| (head / (heads / shared)) as i64).collect();
    let v = cx.apply("Gather", &[&v, &Tensor::int64s(&owners).into()], &[("axis", AttrValue::Int(1))]);
    let result = cx.apply("MatMul", &[&weights, &v], &[]);
    let result = cast(cx, &result, cx.dtype(0));
    cx.set_value(0, result.value)
}
