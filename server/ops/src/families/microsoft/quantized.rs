//! The ops that ONNX Runtime's quantizer writes. Most dequantize, apply an ONNX op, and quantize again.

use tensorlint_graph::{DType, Fact, Node, Tensor};

use super::{cast, composed, forward, moved_axis, plus, plus_flat_bias, scaled, with_layout};
use crate::numeric::require_single;
use crate::{At, Cx, Inferred, Op, Trait, code};

const fn quantized(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
    composed(name, rule).with(&[Trait::Quantizes])
}

pub(crate) const OPS: &[Op] = &[
    quantized("QuantizeLinear", convert),
    quantized("DequantizeLinear", convert),
    quantized("QLinearAdd", binary),
    quantized("QLinearMul", binary),
    quantized("QLinearLeakyRelu", unary),
    quantized("QLinearSigmoid", unary),
    quantized("QLinearSoftmax", unary),
    quantized("QLinearAveragePool", unary),
    quantized("QLinearGlobalAveragePool", unary),
    quantized("QLinearReduceMean", unary),
    quantized("QLinearConcat", concat),
    quantized("QLinearWhere", select),
    quantized("QLinearConv", conv),
    quantized("QGemm", gemm),
    quantized("MatMulInteger16", wide_matmul),
    quantized("MatMulIntegerToFloat", matmul_to_float),
    quantized("DynamicQuantizeMatMul", dynamic_matmul),
];

/// The real values of an operand that has a single scale and zero point, given the positions of the three.
pub(super) fn dequantized_from(cx: &mut Cx, operands: [usize; 3]) -> Fact {
    require_single(cx, operands[1], "scale");
    require_single(cx, operands[2], "zero point");
    let inputs = operands.map(|operand| cx.optional(operand));
    cx.apply_node(Node::new("DequantizeLinear", &[], &[]), None, &inputs, 1).pop().unwrap_or_default()
}

/// As [`dequantized_from`], for an operand that its scale and zero point follow.
fn dequantized(cx: &mut Cx, operand: usize) -> Fact {
    dequantized_from(cx, [operand, operand + 1, operand + 2])
}

/// Sets the result to `real`, quantized by the operand `scale` and the zero point after it.
fn set_quantized(cx: &mut Cx, real: &Fact, scale: usize) -> Inferred {
    require_single(cx, scale, "scale");
    require_single(cx, scale + 1, "zero point");
    cx.set_shape(0, real.shape()?.to_vec());
    let node = Node::new("QuantizeLinear", &[], &[]).with("output_dtype", cx.output(0).dtype()?);
    let result = cx.apply_node(node, None, &[Some(real), cx.optional(scale), cx.optional(scale + 1)], 1).pop()?;
    cx.set_value(0, result.value)
}

/// The ONNX op that a QLinear op stands for.
fn real_op(cx: &Cx) -> &'static str {
    cx.op().trim_start_matches("QLinear")
}

fn convert(cx: &mut Cx) -> Inferred {
    let result = forward(cx, cx.op(), &[0, 1, 2].map(|operand| cx.optional(operand)));
    cx.set(0, result)
}

fn binary(cx: &mut Cx) -> Inferred {
    let (a, b) = (dequantized(cx, 0), dequantized(cx, 3));
    let real = cx.apply(real_op(cx), &[&a, &b], &[]);
    set_quantized(cx, &real, 6)
}

fn unary(cx: &mut Cx) -> Inferred {
    let x = dequantized(cx, 0);
    // Softmax names the opset that it follows. ReduceMean has its axes as an attribute, as up to opset 17.
    let opset = cx.int("opset").or(cx.ints("axes").map(|_| 17));
    let mut node = Node { attributes: cx.node().attributes.clone(), ..Node::new(real_op(cx), &[], &[]) };
    if node.is("Softmax") && node.attribute("axis").is_none() {
        node = node.with("axis", -1i64);
    }
    let real = with_layout(cx, &x, cx.flag("channels_last"), |cx, x| {
        cx.apply_node(node, opset, &[Some(x)], 1).pop().unwrap_or_default()
    });
    set_quantized(cx, &real, 3)
}

fn concat(cx: &mut Cx) -> Inferred {
    if cx.input_count() % 3 != 2 {
        return cx.fail(
            code::OPERAND_COUNT,
            At::Op,
            "needs a scale and a zero point for its result and for each piece",
        );
    }
    let pieces: Vec<Fact> = (2..cx.input_count()).step_by(3).map(|operand| dequantized(cx, operand)).collect();
    let real = forward(cx, "Concat", &pieces.iter().map(Some).collect::<Vec<_>>());
    set_quantized(cx, &real, 0)
}

fn select(cx: &mut Cx) -> Inferred {
    let (a, b) = (dequantized(cx, 1), dequantized(cx, 4));
    let real = cx.apply("Where", &[cx.fact(0), &a, &b], &[]);
    set_quantized(cx, &real, 7)
}

fn conv(cx: &mut Cx) -> Inferred {
    let result = with_layout(cx, cx.fact(0), cx.flag("channels_last"), |cx, x| {
        let inputs: Vec<_> = [Some(x)].into_iter().chain((1..9).map(|operand| cx.optional(operand))).collect();
        forward(cx, "QLinearConv", &inputs)
    });
    cx.set(0, result)
}

fn integer_product(cx: &mut Cx, inputs: [Option<&Fact>; 4]) -> Fact {
    cx.apply_node(Node::new("MatMulInteger", &[], &[]), None, &inputs, 1).pop().unwrap_or_default()
}

/// Integer sums times the scales of both factors, in the dtype of those.
fn rescaled(cx: &mut Cx, sums: &Fact, a: &Fact, b: &Fact) -> Fact {
    let [real, a, wide] = [sums, a, b].map(|fact| cast(cx, fact, Some(DType::Float)));
    let scale = cx.apply("Mul", &[&a, &wide], &[]);
    let product = cx.apply("Mul", &[&real, &scale], &[]);
    // A scale of shape [1] must not give a dot product an axis.
    let value =
        product.constant().zip(real.ty.sizes()).filter(|(tensor, shape)| Tensor::count(shape) == Some(tensor.len()));
    let product = value.map_or(real.ty.into(), |(tensor, shape)| tensor.reshaped(&shape).into());
    cast(cx, &product, b.dtype())
}

fn gemm(cx: &mut Cx) -> Inferred {
    cx.set_dtype(0, if cx.has(8) { cx.dtype(8) } else { Some(DType::Float) });
    cx.set_rank(0, 2);
    cx.shape_of_rank(0, 2)?;
    cx.shape_of_rank(3, 2)?;
    let [a, b] =
        [(0, "transA"), (3, "transB")].map(|(at, flag)| cx.flag(flag).then(|| moved_axis(cx, cx.fact(at), 0, 1)));
    let sums = integer_product(
        cx,
        [a.as_ref().or(cx.optional(0)), b.as_ref().or(cx.optional(3)), cx.optional(2), cx.optional(5)],
    );
    let sums = plus(cx, &sums, 6);
    let scale = scaled(cx, cx.fact(1), cx.float("alpha")?);
    let real = rescaled(cx, &sums, &scale, cx.fact(4));
    if cx.has(8) { set_quantized(cx, &real, 7) } else { cx.set(0, real) }
}

fn wide_matmul(cx: &mut Cx) -> Inferred {
    let unsigned = cx.dtype(0).zip(cx.dtype(1)).map(|(a, b)| !a.is_signed() && !b.is_signed());
    let dtype = unsigned.map(|unsigned| if unsigned { DType::Uint32 } else { DType::Int32 });
    let [a, b] = [0, 1].map(|operand| cast(cx, cx.fact(operand), dtype));
    let result = cx.apply("MatMul", &[&a, &b], &[]);
    cx.set(0, result)
}

fn matmul_to_float(cx: &mut Cx) -> Inferred {
    let sums = integer_product(cx, [0, 1, 4, 5].map(|operand| cx.optional(operand)));
    let real = rescaled(cx, &sums, cx.fact(2), cx.fact(3));
    let result = plus_flat_bias(cx, &real, 6);
    cx.set(0, result)
}

fn dynamic_matmul(cx: &mut Cx) -> Inferred {
    let a = cx.apply_node(Node::new("DynamicQuantizeLinear", &[], &[]), None, &[cx.optional(0)], 3);
    let sums = integer_product(cx, [Some(&a[0]), cx.optional(1), Some(&a[2]), cx.optional(3)]);
    let real = rescaled(cx, &sums, &a[1], cx.fact(2));
    let result = plus_flat_bias(cx, &real, 4);
    cx.set(0, result)
}
