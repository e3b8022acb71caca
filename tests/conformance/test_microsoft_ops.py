"""The com.microsoft ops against ONNX Runtime, one node at a time."""

import math
import os
from dataclasses import replace

import numpy as np
import pytest
from single_nodes import MICROSOFT, Call, Fixed, assert_agrees, reference

CALLS = int(os.environ.get("CALLS_PER_RECIPE", "30"))


def call(op, operands, results=1, tolerance=2e-4, **attributes):
    return Call(op, operands, attributes, results, domain=MICROSOFT, tolerance=tolerance)


def quantized(draw, *shape):
    """A uint8 tensor, its scale and its zero point."""
    return [draw.integers(*shape), *parameters(draw)]


def parameters(draw):
    return [Fixed(draw.floats(low=0.01, high=0.03)), Fixed(draw.integers(low=100, high=150))]


def key_mask(draw, batch, queries, keys):
    flags = [draw.integers(*shape, high=2, dtype=np.int32) for shape in ((batch, keys), (batch, queries, keys))]
    for mask in flags:
        mask[..., 0] = 1
    return draw.choice([None, draw.integers(batch, low=1, high=keys + 1, dtype=np.int32), *flags])


def attention(draw):
    batch, length, heads, width = draw.sizes(4, 2, 3)
    past = draw.maybe(draw.floats(2, batch, heads, 2, width))
    keys, sizes = length + 2 * (past is not None), [heads * width] * 3
    sizes[2] += heads * (past is None)
    bias = draw.maybe(draw.floats(draw.choice([1, batch]), heads, length, keys)) if past is None else None
    weights = [draw.floats(5, sum(sizes)), draw.floats(sum(sizes))]
    operands = [draw.floats(batch, length, 5), *weights, key_mask(draw, batch, length, keys), past, bias]
    attributes = {"qkv_hidden_sizes": sizes if past is None else None, "unidirectional": draw.maybe(1)}
    return call("Attention", operands, 1 + (past is not None), num_heads=heads, scale=draw.maybe(0.3), **attributes)


def quantized_attention(draw):
    batch, length = draw.sizes(2, 2, 3)
    scales = [np.array(0.004, np.float32), draw.floats(*draw.choice([(), (12,)]), low=0.002, high=0.005)]
    operands = [draw.integers(batch, length, 5), draw.integers(5, 12), draw.floats(12), *scales]
    operands += [key_mask(draw, batch, length, length), draw.maybe(draw.integers()), draw.maybe(draw.integers())]
    return call("QAttention", operands, num_heads=2, unidirectional=draw.maybe(1))


def multi_head_attention(draw):
    batch, queries, new, heads, width = draw.sizes(5, 2, 3)
    cached, causal = draw.random() < 0.5, draw.maybe(1)
    new = queries if causal else new
    keys, hidden = new + 2 * cached, heads * width
    operands = [draw.floats(batch, count, hidden) for count in (queries, new, new)]
    operands += [draw.maybe(draw.floats(3 * hidden)), key_mask(draw, batch, queries, keys)]
    operands += [draw.maybe(draw.floats(1, draw.choice([1, heads]), queries, keys))]
    operands += [draw.floats(batch, heads, 2, width) for _ in range(2 * cached)]
    return call("MultiHeadAttention", operands, 1 + 2 * cached, num_heads=heads, unidirectional=causal)


def group_query_attention(draw):
    tokens, past, spare = draw.choice([(3, 0, 0), (1, 4, 0), (1, 2, 3), (2, 3, 0), (3, 0, 6)])
    batch, total, rotary = 1 if past and tokens > 1 else 2, tokens + past, draw.maybe(1)
    operands = [draw.floats(batch, tokens, 16 * heads) for heads in (4, 2, 2)]
    if draw.random() < 0.5:
        operands = [np.concatenate(operands, axis=2), None, None]
    operands += [draw.floats(batch, 2, past + spare, 16) for _ in range(2)]
    operands += [np.full(batch, total - 1, np.int32), Fixed(np.array(total, np.int32))]
    operands += [draw.floats(9, 8) if rotary else None for _ in range(2)]
    operands += [None, draw.maybe(draw.floats(batch, 1, tokens, total)), draw.maybe(draw.floats(4))]
    attributes = {"rotary_interleaved": draw.maybe(1), "local_window_size": draw.maybe(2), "softcap": draw.maybe(0.5)}
    attributes |= {"smooth_softmax": draw.maybe(1), "do_rotary": rotary, "scale": draw.maybe(0.4)}
    return call("GroupQueryAttention", operands, 3, num_heads=4, kv_num_heads=2, **attributes)


def rotary_embedding(draw):
    (batch, length), turned = draw.sizes(2), draw.maybe(4)
    x = draw.floats(*draw.choice([(batch, length, 16), (batch, 2, length, 8)]))
    positions = draw.choice([np.array([2]), draw.integers(batch, length, high=9, dtype=np.int64)])
    tables = [draw.floats(9, (turned or 8) // 2) for _ in range(2)]
    attributes = {"rotary_embedding_dim": turned, "num_heads": 2 if turned else draw.maybe(2)}
    return call("RotaryEmbedding", [x, positions, *tables], interleaved=draw.maybe(1), **attributes)


def stateful(draw):
    x, rule = draw.floats(2, 3, 8), draw.choice(["linear", "gated", "delta", "gated_delta"])
    gates = [draw.floats(2, 3, 2) if name in rule else None for name in ("gated", "delta")]
    operands = [x, draw.floats(2, 3, 8), draw.floats(2, 3, 6), draw.floats(2, 2, 4, 3), *gates]
    return draw.choice([
        call("LinearAttention", operands, 2, q_num_heads=2, kv_num_heads=2, update_rule=rule),
        call("CausalConvWithState", [x, draw.floats(3, 1, 4), draw.floats(3), draw.maybe(draw.floats(2, 3, 3))], 2,
             activation=draw.maybe("silu")),
    ])  # fmt: skip


def fused_normalization(draw):
    (batch, length), vector = draw.sizes(2), lambda: draw.floats(6)
    x = draw.floats(batch, length, 6)
    skip = draw.floats(*draw.choice([x.shape, x.shape[1:], (1, length, 6)]))
    ids = [draw.integers(batch, length, high=high, dtype=np.int32) for high in (9, 2, 5)]
    mask = np.asarray(np.arange(length) < draw.integers(batch, 1, high=5), np.int32)
    segments = draw.maybe(ids[1])
    tables = [draw.floats(9, 6), draw.floats(5, 6), None if segments is None else draw.floats(2, 6)]
    embedded = [ids[0], segments, *tables, vector(), vector(), draw.maybe(mask), draw.maybe(ids[2])]
    stored = [draw.integers(*shape) for shape in ((9, 6), (5, 6), (2, 6), (6,), (6,))]
    scales, zeros = zip(*(parameters(draw) for _ in stored), strict=True)
    return draw.choice([
        call("SkipLayerNormalization", [x, skip, vector(), draw.maybe(vector()), draw.maybe(vector())], 4),
        call("SkipSimplifiedLayerNormalization", [x, skip, vector(), draw.maybe(vector())], 4),
        call("EmbedLayerNormalization", embedded, 3),
        call("QEmbedLayerNormalization", [*ids[:2], *stored, mask, *scales, *zeros], 2),
    ])  # fmt: skip


def fused_activation(draw):
    x, bias = draw.floats(*draw.sizes(2), 5, low=-4, high=4), draw.floats(5)
    return draw.choice([
        call("Gelu", [x]),
        call("BiasGelu", [x, bias]),
        call("FastGelu", [x, draw.maybe(bias)]),
        call("QuickGelu", [x], alpha=draw.maybe(1.0)),
    ])  # fmt: skip


def fused_product(draw):
    flags = {name: draw.maybe(1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    activation, given = draw.choice([("Relu", []), ("LeakyRelu", [0.2]), ("HardSigmoid", [0.3, 0.4]), ("Tanh", [])])
    named = dict(zip(("activation_alpha", "activation_beta"), given, strict=False))
    convolved = [draw.floats(2, 3, 5, 6), draw.floats(4, 3, 2, 2), draw.floats(4), draw.maybe(draw.floats(2, 4, 4, 5))]
    return draw.choice([
        call("FusedMatMul", [draw.floats(3, 3, 3, 3), draw.floats(3, 3, 3, 3)], alpha=draw.maybe(0.5), **flags),
        call("FusedMatMul", [draw.floats(2, 4, 3), draw.floats(5, 4)], transA=1, transB=1),
        call("FusedGemm", [draw.floats(2, 3), draw.floats(4, 3), draw.floats(4)], transB=1, activation=activation, **named),
        call("FusedConv", convolved, activation=activation, activation_params=given or None),
        call("FusedConv", convolved, activation="Clip", activation_params=[0.0, 0.5]),
    ])  # fmt: skip


def qlinear(draw):
    x, out, last = quantized(draw, 2, 3, 4, 5), parameters(draw), draw.maybe(1)
    weights = [draw.integers(4, 5 if last else 3, 2, 2), Fixed(np.array(0.001, np.float32)), Fixed(draw.integers())]
    pooled = {"kernel_shape": [2, 2], "strides": [2, 1], "pads": [1, 0, 0, 1]}
    chosen = draw.choice([
        call("QLinearAdd", [*x, *quantized(draw, 4, 1), *out]),
        call("QLinearMul", [*x, *quantized(draw, 5), *out]),
        call("QLinearLeakyRelu", [*x, *out], alpha=0.2),
        call("QLinearSigmoid", [*x, *out]),
        call("QLinearSoftmax", [*x, Fixed(np.array(1 / 256, np.float32)), Fixed(np.array(0, np.uint8))],
             axis=draw.maybe(2), opset=draw.choice([11, 13])),
        call("QLinearAveragePool", [*x, *out], channels_last=last, count_include_pad=draw.maybe(1), **pooled),
        call("QLinearGlobalAveragePool", [*x, *out], channels_last=last),
        call("QLinearConcat", [*out, *x, *quantized(draw, 2, 1, 4, 5)], axis=1),
        call("QLinearWhere", [draw.floats(4, 5) > 0, *x, *quantized(draw, 5), *out]),
        call("QLinearConv", [*x, *weights, *out], channels_last=last),
        call("NhwcMaxPool", x[:1], **pooled),
        call("QuantizeLinear", [draw.floats(2, 3), *out]),
        call("DequantizeLinear", x),
    ])  # fmt: skip
    # ONNX Runtime's integer arithmetic may round a tie the other way.
    return replace(chosen, steps=1)


def integer_product(draw):
    columns = draw.choice([(), (4,)])
    b, scale, zero = draw.integers(3, 4), draw.floats(*columns, low=0.01, high=0.02), draw.integers(*columns)
    a, a_scale, a_zero = quantized(draw, 5, 3)
    bias, out = (
        draw.maybe(draw.floats(4)),
        draw.choice([[], [Fixed(np.array(0.1, np.float32)), Fixed(draw.integers())]]),
    )
    added = draw.maybe(draw.integers(4, dtype=np.int32))
    return draw.choice([
        call("DynamicQuantizeMatMul", [draw.floats(2, 5, 3), b, scale, draw.maybe(zero), bias]),
        call("MatMulIntegerToFloat", [a, b, a_scale, scale, draw.maybe(a_zero), draw.maybe(zero), bias]),
        call("QGemm", [a, a_scale, a_zero, b.T.copy(), scale, zero, added, *out], transB=1, alpha=draw.maybe(0.5)),
        call("MatMulInteger16", [a.astype(np.int16), b.astype(np.int16)]),
    ])  # fmt: skip


def quantized_lstm(draw):
    ways = draw.randint(1, 2)
    columns = draw.choice([(ways,), (ways, 12)])
    operands = [draw.floats(4, 2, 5), draw.integers(ways, 5, 12), draw.integers(ways, 3, 12), draw.floats(ways, 24)]
    operands += [None, draw.floats(ways, 2, 3), None, None]
    for _ in range(2):
        operands += [draw.floats(*columns, low=0.004, high=0.008), np.full(columns, 128, np.uint8)]
    direction = "bidirectional" if ways == 2 else "forward"
    return call("DynamicQuantizeLSTM", operands, 3, tolerance=5e-3, hidden_size=3, direction=direction)


def few_bit_product(draw):
    bits, depth = draw.choice([2, 4, 4, 8]), draw.choice([16, 40, 48])
    blocks, x = math.ceil(depth / 16), draw.floats(2, 3, depth)
    if draw.random() < 0.3:
        operands = [x, Fixed(draw.integers(3 * depth)), Fixed(draw.floats(math.ceil(6 * depth / 16)))]
        return call("MatMulBnb4", operands, K=depth, N=6, block_size=16, quant_type=draw.randint(0, 1))
    zeros = draw.choice([None, draw.integers(5, math.ceil(blocks * bits / 8)), draw.floats(5, blocks)])
    weights = [draw.integers(5, blocks, 2 * bits), draw.floats(5, blocks) / 16, zeros, None, draw.maybe(draw.floats(5))]
    operands = [x, *(None if array is None else Fixed(array) for array in weights)]
    return call("MatMulNBits", operands, K=depth, N=5, bits=bits, block_size=16)


def block_gather(draw):
    bits, blocks = draw.choice([4, 8]), draw.randint(1, 3)
    zeros = draw.maybe(Fixed(draw.integers(7, math.ceil(blocks * bits / 8))))
    indices = draw.integers(2, 3, low=-7, high=7, dtype=np.int64)
    operands = [Fixed(draw.integers(7, 2 * bits * blocks)), indices, Fixed(draw.floats(7, blocks)), zeros]
    return call("GatherBlockQuantized", operands, bits=bits, block_size=16)


def mixture_of_experts(draw):
    activation = draw.choice(["relu", "gelu", "silu", "swiglu", "swiglu"])
    inner, routed = 32 * (1 + (activation == "swiglu")), [draw.floats(2, 3, 32), draw.floats(6, 4)]
    attributes = {"k": 2, "activation_type": activation, "normalize_routing_weights": draw.maybe(1)}
    if activation == "swiglu":
        attributes |= {"swiglu_fusion": 1, "swiglu_limit": draw.maybe(0.8), "activation_beta": draw.maybe(1.0)}
    biases = [draw.maybe(draw.floats(4, width)) for width in (inner, 32)]
    if draw.random() < 0.5:
        return call(
            "MoE", [*routed, draw.floats(4, inner, 32), biases[0], draw.floats(4, 32, 32), biases[1]], **attributes
        )
    bits, block = draw.choice([4, 8]), draw.maybe(16)
    for width, bias in zip((inner, 32), biases, strict=True):
        routed += [draw.integers(4, width, 4 * bits), draw.floats(4, width, *[2] * bool(block)) / 2**bits, bias]
    return call("QMoE", routed, expert_weight_bits=bits, block_size=block, **attributes)


def only_on_a_gpu(draw):
    """Ops with no CPU kernel in ONNX Runtime, against the ONNX ops that their documentation describes."""

    def onnx_op(op, *operands, **attributes):
        return reference(Call(op, list(operands), attributes))[0]

    def channels_last(op, x, *operands, **attributes):
        return onnx_op(op, x.transpose(0, 3, 1, 2).copy(), *operands, **attributes).transpose(0, 2, 3, 1)

    x, skip, (scale, bias), w = draw.floats(2, 3, 4, 6), draw.floats(2, 6), draw.floats(2, 6), draw.floats(5, 2, 2, 6)
    tokens, total = x[0], x + skip[:, None, None] + bias
    grouped = channels_last("GroupNormalization", x, scale, bias, num_groups=2)
    chosen, expected = draw.choice([
        (call("GroupNorm", [x, scale, bias], groups=2, activation=1), [grouped / (1 + np.exp(-grouped))]),
        (call("SkipGroupNorm", [x, scale, bias, skip, bias], 2, groups=3, activation=0),
         [channels_last("GroupNormalization", total, scale, bias, num_groups=3), total]),
        (call("NhwcConv", [x, w]), [channels_last("Conv", x, w.transpose(0, 3, 1, 2).copy())]),
        (call("BiasAdd", [tokens, bias, x[1]]), [tokens + bias + x[1]]),
        (call("BiasSplitGelu", [tokens, bias]), [(tokens + bias)[..., :3] * onnx_op("Gelu", (tokens + bias)[..., 3:])]),
        (call("GemmFastGelu", [tokens, skip.T.copy()]), [onnx_op("Gelu", tokens @ skip.T, approximate="tanh")]),
    ])  # fmt: skip
    return replace(chosen, expected=expected)


RECIPES = [attention, quantized_attention, multi_head_attention, group_query_attention, rotary_embedding, stateful]
RECIPES += [fused_normalization, fused_activation, fused_product, qlinear, integer_product, quantized_lstm]
RECIPES += [few_bit_product, block_gather, mixture_of_experts, only_on_a_gpu]


@pytest.mark.parametrize("recipe", RECIPES)
def test_shapes_and_values_are_those_of_onnx_runtime(recipe):
    assert_agrees(recipe, CALLS)
