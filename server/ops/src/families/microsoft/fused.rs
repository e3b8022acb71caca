//! Activations, matrix products and convolutions with a neighbour fused in.

use tensorlint_graph::{AttrValue, DType, Fact, Name, Node};

use super::{DOMAIN, cast, composed, forward, forward_all, moved_axis, plus, plus_bias, scalar, scaled, with_layout};
use crate::{Cx, Inferred, Op};

pub(crate) const OPS: &[Op] = &[
    composed("Gelu", gelu),
    composed("BiasGelu", gelu),
    composed("FastGelu", gelu),
    composed("GemmFastGelu", product_gelu),
    composed("QuickGelu", quick_gelu),
    composed("BiasSplitGelu", split_gelu),
    composed("BiasAdd", bias_add),
    composed("FusedMatMul", fused_matmul),
    composed("TransposeMatMul", fused_matmul),
    composed("FusedGemm", fused_gemm),
    composed("GemmFloat8", scaled_gemm),
    Op::new("EPContext", compiled).domain(DOMAIN).opaque(),
    composed("FusedConv", fused_conv),
    composed("NhwcConv", fused_conv),
    composed("NhwcFusedConv", fused_conv),
    composed("NhwcMaxPool", channels_last_pool),
    composed("LinearAttention", adopted),
    composed("CausalConvWithState", adopted),
];

fn biased_gelu(cx: &mut Cx, x: &Fact, bias: usize) -> Fact {
    let (x, approximate) = (plus_bias(cx, x, bias), if cx.op().contains("Fast") { "tanh" } else { "none" });
    cx.apply("Gelu", &[&x], &[("approximate", approximate.into())])
}

fn gelu(cx: &mut Cx) -> Inferred {
    let result = biased_gelu(cx, cx.fact(0), 1);
    cx.set(0, result)
}

fn product_gelu(cx: &mut Cx) -> Inferred {
    let product = cx.apply("MatMul", &[cx.fact(0), cx.fact(1)], &[]);
    let result = biased_gelu(cx, &product, 2);
    cx.set(0, result)
}

fn quick_gelu(cx: &mut Cx) -> Inferred {
    let result = cx.apply("Swish", &[cx.fact(0)], &[("alpha", cx.float("alpha")?.into())]);
    cx.set(0, result)
}

/// The first half of the last axis times the Gelu of the second.
fn split_gelu(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape_of_rank(0, 3)?.into_owned();
    shape[2] = cx.require_multiple(&shape[2], &2.into(), "splits its last axis in two");
    let x = plus_bias(cx, cx.fact(0), 1);
    cx.set_shape(0, shape);
    x.constant()?;
    let split = Node::new("Split", &[], &[]).with("axis", -1i64).with("num_outputs", 2i64);
    let halves = cx.apply_node(split, None, &[Some(&x)], 2);
    let gate = cx.apply("Gelu", &[&halves[1]], &[]);
    let result = cx.apply("Mul", &[&halves[0], &gate], &[]);
    cx.set_value(0, result.value)
}

fn bias_add(cx: &mut Cx) -> Inferred {
    let x = plus_bias(cx, cx.fact(0), 1);
    x.shape().into_iter().for_each(|shape| cx.require_shape(2, shape, "needs a skip of the shape of its input"));
    let result = plus(cx, &x, 2);
    cx.set(0, result)
}

fn fused_matmul(cx: &mut Cx) -> Inferred {
    let flags: Vec<&str> =
        ["transA", "transB", "transBatchA", "transBatchB"].into_iter().filter(|it| cx.flag(it)).collect();
    let reading = if flags.is_empty() { String::new() } else { format!("that is after {}", flags.join(" and ")) };
    cx.reading(&reading, scaled_product)
}

fn scaled_product(cx: &mut Cx) -> Inferred {
    if cx.flag("transBatchA") || cx.flag("transBatchB") {
        let rank = cx.shape_of_rank_at_least(0, 3)?.len();
        cx.shape_of_rank(1, rank)?;
    }
    let [a, b] = [(0, "transBatchA", "transA"), (1, "transBatchB", "transB")].map(|(operand, batch, matrix)| {
        let batched = cx.flag(batch).then(|| moved_axis(cx, cx.fact(operand), 0, -2));
        let source = batched.as_ref().unwrap_or(cx.fact(operand));
        if cx.flag(matrix) { Some(moved_axis(cx, source, -1, -2)) } else { batched }
    });
    let product = cx.apply("MatMul", &[a.as_ref().unwrap_or(cx.fact(0)), b.as_ref().unwrap_or(cx.fact(1))], &[]);
    let result = scaled(cx, &product, cx.float("alpha")?);
    cx.set(0, result)
}

/// `x` through the op that the attribute `activation` names, with its `parameters` in order.
fn activated(cx: &mut Cx, x: Fact, parameters: [Option<f32>; 2]) -> Fact {
    let (op, names): (_, &[&str]) = match cx.string("activation").unwrap_or("") {
        "" => return x,
        "Clip" => {
            let [least, most] = [(parameters[0], f32::MIN), (parameters[1], f32::MAX)]
                .map(|(bound, default)| scalar(x.dtype(), bound.unwrap_or(default)));
            return cx.apply("Clip", &[&x, &least, &most], &[]);
        }
        op @ ("Relu" | "Sigmoid" | "Tanh" | "Softplus" | "Softsign" | "HardSwish") => (op, &[]),
        op @ ("LeakyRelu" | "Elu" | "ThresholdedRelu" | "Celu") => (op, &["alpha"]),
        op @ "HardSigmoid" => (op, &["alpha", "beta"]),
        op @ "Selu" => (op, &["alpha", "gamma"]),
        // Execution providers add their own; none changes the shape.
        other => {
            cx.leave_uncomputed(&format!("its activation {} is not known", Name::new(other).quoted()));
            return x.ty.into();
        }
    };
    let written = names.iter().zip(parameters).filter_map(|(name, value)| Some((*name, AttrValue::Float(value?))));
    cx.apply(op, &[&x], &written.collect::<Vec<_>>())
}

fn fused_gemm(cx: &mut Cx) -> Inferred {
    let product = forward(cx, "Gemm", &[0, 1, 2].map(|operand| cx.optional(operand)));
    let second = cx.float("activation_beta").or(cx.float("activation_gamma"));
    let result = activated(cx, product, [cx.float("activation_alpha"), second]);
    cx.set(0, result)
}

/// Gemm on operands that may be float8, each with a scale.
fn scaled_gemm(cx: &mut Cx) -> Inferred {
    let [a, b, c] = [0, 1, 2].map(|operand| cx.optional(operand).map(|fact| cast(cx, fact, Some(DType::Float))));
    let mut product = forward(cx, "Gemm", &[a.as_ref(), b.as_ref(), c.as_ref()]);
    if (3..6).any(|scale| cx.has(scale)) || cx.string("activation").is_some_and(|name| name != "NONE") {
        cx.leave_uncomputed("it has scales or an activation");
        product = product.ty.into();
    }
    let dtype = cx.dtype_attribute("dtype");
    let result = cast(cx, &product, dtype);
    cx.set(0, result)
}

/// A part of the graph that an execution provider has compiled. Only the declarations say what it gives.
fn compiled(cx: &mut Cx) -> Inferred {
    for result in 0..cx.output_count() {
        cx.set(result, Fact::UNKNOWN);
    }
    Some(())
}

fn fused_conv(cx: &mut Cx) -> Inferred {
    // NhwcConv has its weights' channels last too; NhwcFusedConv does not.
    let weights = (cx.op() == "NhwcConv").then(|| moved_axis(cx, cx.fact(1), -1, 1));
    let convolved = with_layout(cx, cx.fact(0), cx.op() != "FusedConv", |cx, x| {
        forward(cx, "Conv", &[Some(x), weights.as_ref().or(cx.optional(1)), cx.optional(2)])
    });
    if let Some(shape) = convolved.shape() {
        cx.require_shape(3, shape, "needs a sum of the shape of its result");
    }
    let sum = plus(cx, &convolved, 3);
    let parameters = cx.floats("activation_params").unwrap_or_default();
    let result = activated(cx, sum, [0, 1].map(|at| parameters.get(at).copied()));
    cx.set(0, result)
}

fn channels_last_pool(cx: &mut Cx) -> Inferred {
    let result = with_layout(cx, cx.fact(0), true, |cx, x| forward(cx, "MaxPool", &[Some(x)]));
    cx.set(0, result)
}

/// An op that ONNX later took over. Its further layouts and outputs, which ONNX did not, are left unknown.
fn adopted(cx: &mut Cx) -> Inferred {
    let shared = ["activation", "dilation", "chunk_size", "kv_num_heads", "q_num_heads", "scale", "update_rule"];
    let is_shared = |name: &str, value: &AttrValue| match value {
        _ if shared.contains(&name) => true,
        AttrValue::Int(value) => *value == i64::from(name == "ndim"),
        _ => false,
    };
    let is_grouped = cx.int("q_num_heads") >= cx.int("kv_num_heads");
    let width = |operand, heads| Some(cx.shape(operand)?.last()?.as_i64()? / cx.int(heads)?.max(1));
    let same_heads = width(0, "q_num_heads").zip(width(1, "kv_num_heads")).is_none_or(|(query, key)| query == key);
    if !cx.node().attributes.iter().all(|attribute| is_shared(&attribute.name, &attribute.value))
        || !is_grouped
        || !same_heads
    {
        cx.leave_uncomputed("it uses a layout that ONNX's op of this name does not have");
        return None;
    }
    let mut inputs: Vec<_> = (0..cx.input_count()).map(|operand| cx.optional(operand)).collect();
    // ONNX Runtime ignores a gate that its update rule has no use for.
    for (operand, word) in [(4, "gated"), (5, "delta")] {
        if cx.has(operand) && cx.string("update_rule").is_some_and(|rule| !rule.contains(word)) {
            inputs[operand] = None;
        }
    }
    forward_all(cx, cx.op(), &inputs, 2).into_iter().enumerate().try_for_each(|(result, fact)| cx.set(result, fact))
}
