//! Mixtures of experts: MoE, and QMoE with weights of a few bits.

use tensorlint_dims::Dim;
use tensorlint_graph::Tensor;

use super::DOMAIN;
use super::blocks::unpacked;
use crate::numeric::fast;
use crate::numeric::gemm::{Matrix, product};
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run};

pub(crate) const OPS: &[Op] = &[
    Op::new("MoE", mixture).kernel(mixture_kernel).domain(DOMAIN),
    Op::new("QMoE", mixture).kernel(mixture_kernel).domain(DOMAIN),
];

/// The position of a layer's weights. In QMoE its scales come next; then, in both, its bias.
fn weights_of(call: &Call, layer: usize) -> usize {
    2 + layer * if call.op() == "QMoE" { 3 } else { 2 }
}

fn mixture(cx: &mut Cx) -> Inferred {
    let input = cx.shape_of_rank_at_least(0, 2)?;
    cx.set_shape(0, input.to_vec());
    let routes = cx.shape_of_rank(1, 2)?;
    cx.require_equal(
        &routes[0],
        &Dim::product(&input[..input.len() - 1]),
        "needs a row of router scores for each token",
    );
    for layer in 0..3 {
        let weights = cx.shape_of_rank(weights_of(cx, layer), 3)?;
        cx.require_equal(&weights[0], &routes[1], "needs weights for each expert that it routes to");
    }
    let to_bias = if cx.op() == "QMoE" { 2 } else { 1 };
    for (layer, width) in [(0, Dim::UNKNOWN), (1, input[input.len() - 1].clone())] {
        cx.require_shape(weights_of(cx, layer) + to_bias, &[routes[1].clone(), width], "needs a bias for each expert");
    }
    if let Some(size) = cx.int("block_size").filter(|&size| size > 0 && (size < 16 || size.count_ones() != 1)) {
        return cx.bad_attribute(
            "block_size",
            format!("needs a `block_size` that is a power of two from 16 up, not {size}"),
        );
    }
    if cx.require_at_most(&cx.int("k")?.into(), &routes[1], "cannot choose more experts than it has") {
        Some(())
    } else {
        None
    }
}

/// One expert's layer applied to `rows` of `depth` features.
fn linear(run: &Run, layer: usize, expert: usize, rows: &[f32], depth: usize) -> Result<Vec<f32>, Refusal> {
    let (first, is_quantized) = (weights_of(run, layer), run.op() == "QMoE");
    let (stored, bits) = (run.input(first)?, run.int("expert_weight_bits").unwrap_or(8) as usize);
    let (experts, width) = (stored.shape()[0], stored.shape()[1]);
    let unfit = || Refusal::unsupported("its weights are not laid out as experts by outputs by inputs");
    let part =
        |tensor: &Tensor| Some(tensor.len() / experts).filter(|&size| size > 0 && size % width == 0).ok_or_else(unfit);
    if !matches!(bits, 2 | 4 | 8) || width == 0 || stored.shape()[2] * 8 / bits != depth {
        return Err(unfit());
    }
    let size = run.allow(&[width, depth])?;
    let weights: Vec<f32> = if let Some(bytes) = stored.bytes().filter(|_| is_quantized) {
        let (scales, each) = (run.input(first + 1)?.to_f32(), part(run.input(first + 1)?)?);
        let block = run.int("block_size").filter(|_| each > width).map_or(depth, |size| size.max(1) as usize);
        let scale = |at: usize| scales.get(expert * each + at / depth * (each / width) + at % depth / block).copied();
        let weight =
            |at: usize| Some((unpacked(bytes, expert * size + at, bits) - (1 << (bits - 1)) as f32) * scale(at)?);
        (0..size).map(weight).collect::<Option<_>>().ok_or_else(unfit)?
    } else {
        stored.to_f32()[expert * size..][..size].to_vec()
    };
    run.allow(&[rows.len() / depth, width])?;
    let mut result =
        product(Matrix::new(rows, rows.len() / depth, depth), Matrix::new(&weights, width, depth).transposed());
    if let Some(bias) = run.optional(first + 1 + usize::from(is_quantized)) {
        let own = expert * part(bias)?;
        result.iter_mut().zip(bias.to_f32()[own..][..width].iter().cycle()).for_each(|(sum, bias)| *sum += bias);
    }
    Ok(result)
}

fn activated(run: &Run, hidden: &[f32]) -> Result<Vec<f32>, Refusal> {
    let plain: fn(f32) -> f32 = match run.string("activation_type").unwrap_or("relu") {
        "relu" => |x| if x < 0.0 { 0.0 } else { x },
        "gelu" => |x| 0.5 * x * (1.0 + fast::tanh(0.797_884_6 * (x + 0.044_715 * x * x * x))),
        "silu" => |x| x * fast::sigmoid(x),
        "identity" => |x| x,
        "swiglu" if run.int("swiglu_fusion") == Some(1) && !run.flag("swiglu_limit_after_activation") => {
            let limit = run.float("swiglu_limit").filter(|&limit| limit > 0.0).unwrap_or(f32::INFINITY);
            let (alpha, beta) =
                (run.float("activation_alpha").unwrap_or(1.0), run.float("activation_beta").unwrap_or(0.0));
            let gated =
                |gate: f32, linear: f32| gate * fast::sigmoid(alpha * gate) * (linear.clamp(-limit, limit) + beta);
            return Ok(hidden.chunks_exact(2).map(|pair| gated(pair[0].min(limit), pair[1])).collect());
        }
        _ => return Err(Refusal::unsupported("its activation is not known")),
    };
    Ok(hidden.iter().copied().map(plain).collect())
}

/// For each expert, the tokens that go to it and their weights.
fn routes(run: &Run) -> Result<Vec<Vec<(usize, f32)>>, Refusal> {
    let scores = run.input(1)?;
    let mut routes = vec![Vec::new(); scores.shape()[1]];
    for (token, scores) in scores.to_f32().chunks(routes.len().max(1)).enumerate() {
        let mut ranked: Vec<(usize, f32)> = scores.iter().copied().enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (best, chosen) = (ranked[0].1, run.int("k").unwrap_or(1).max(0) as usize);
        // ONNX Runtime's QMoE always takes the softmax over the chosen experts alone.
        let counted = if run.flag("normalize_routing_weights") || run.op() == "QMoE" { chosen } else { ranked.len() };
        let total: f32 = ranked[..counted].iter().map(|(_, score)| (score - best).exp()).sum();
        ranked[..chosen].iter().for_each(|&(expert, score)| routes[expert].push((token, (score - best).exp() / total)));
    }
    Ok(routes)
}

fn mixture_kernel(run: &mut Run) -> Computed {
    let is_extended = (weights_of(run, 2)..run.input_count()).any(|operand| run.has(operand));
    let mixes_widths = ["fc1_expert_weight_bits", "fc2_expert_weight_bits"].iter().any(|name| run.flag(name));
    let is_plain = run.string("quant_type").is_none_or(|kind| kind == "int") && run.int("weights_prepacked") != Some(1);
    if is_extended || mixes_widths || !is_plain || run.flag("use_sparse_mixer") {
        return Err(Refusal::unsupported("only two layers with symmetric integer or float weights are computed"));
    }
    let x = run.input(0)?;
    let (input, hidden, mut result) = (x.to_f32(), x.shape()[x.rank() - 1], vec![0.0; x.len()]);
    let routes = if x.is_empty() { Vec::new() } else { routes(run)? };
    for (expert, tokens) in routes.iter().enumerate().filter(|(_, tokens)| !tokens.is_empty()) {
        let rows: Vec<f32> =
            tokens.iter().flat_map(|&(token, _)| &input[token * hidden..][..hidden]).copied().collect();
        let inner = activated(run, &linear(run, 0, expert, &rows, hidden)?)?;
        let outputs = linear(run, 1, expert, &inner, (inner.len() / tokens.len()).max(1))?;
        if outputs.len() != rows.len() {
            return Err(Refusal::unsupported("its experts do not give back the hidden size"));
        }
        for (&(token, weight), output) in tokens.iter().zip(outputs.chunks(hidden)) {
            result[token * hidden..].iter_mut().zip(output).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    Ok(vec![Tensor::from_f32(x.dtype(), x.shape(), result)])
}
