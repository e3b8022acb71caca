"""Convolution, pooling, resizing, normalization, recurrence and attention."""

from typing import Any

import numpy as np
from builder import FLOAT, Builder

from recipes.registry import recipe
from recipes.sizes import size_of


def image(b: Builder, ranks: range = range(3, 6)) -> tuple[str, int]:
    """A batch of images and its number of channels."""
    x = b.pick(FLOAT, ranks, static_axis=1)
    b.assume(lambda *sizes: 0 not in sizes, *b.dims(x)[1:])
    return x, b.static(b.dims(x)[1])


def window(b: Builder, x: str, dilated: bool) -> dict[str, Any]:
    """The attributes of a sliding window that fits in the padded input."""
    rank = b.rank(x) - 2
    kernel, strides = b.several(rank, 1, 3), b.several(rank, 1, 3)
    auto_pad = b.choice(None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
    same = auto_pad in ("SAME_UPPER", "SAME_LOWER")
    # ONNX Runtime leaves dilations out of SAME padding, and lets it go negative.
    dilations = b.several(rank, 1, 2) if dilated and not same and b.chance() else None
    if same:
        strides = [min(stride, size) for stride, size in zip(strides, kernel, strict=True)]
    pads = [b.between(0, size - 1) for size in kernel * 2] if not auto_pad and b.chance(0.7) else None
    for axis, dim in enumerate([] if same else b.dims(x)[2:]):
        extent = (kernel[axis] - 1) * (dilations[axis] if dilations else 1) + 1
        least = extent - (pads[axis] + pads[axis + rank] if pads else 0)
        b.assume(lambda size, bound: size >= bound, dim, b.fixed(least))
    return {"kernel_shape": kernel, "strides": strides, "auto_pad": auto_pad, "dilations": dilations, "pads": pads}


@recipe("Conv", 3)
@recipe("ConvInteger", 0.3)
def conv(b: Builder, op: str) -> None:
    x, channels = image(b)
    group = b.choice(*(count for count in (1, 1, 2, channels) if channels % count == 0))
    filters, attributes = group * b.between(1, 3), window(b, x, dilated=True)
    shape = [filters, channels // group, *attributes["kernel_shape"]]
    if b.chance():
        del attributes["kernel_shape"]
    if op == "ConvInteger":
        b.op(op, b.input("uint8", b.dims(x)), b.weights("uint8", shape, 0, 3), group=group, **attributes)
    else:
        b.op(op, x, b.weights("float32", shape), B=b.maybe(b.array("float32", [filters])), group=group, **attributes)


@recipe("ConvTranspose", 1.5)
def conv_transpose(b: Builder, op: str) -> None:
    x, channels = image(b, range(3, 5))
    group, attributes = b.choice(1, channels), window(b, x, dilated=True)
    weights = b.weights("float32", [channels, b.between(1, 2), *attributes["kernel_shape"]])
    extra = None if attributes["auto_pad"] else b.maybe([b.between(0, step - 1) for step in attributes["strides"]])
    b.need(b.opset >= 11 or attributes["auto_pad"] in (None, "VALID"))
    b.op(op, x, weights, group=group, output_padding=extra, **attributes)


@recipe("MaxPool AveragePool LpPool", 3)
def pool(b: Builder, op: str) -> None:
    x, _ = image(b)
    # ONNX Runtime departs from the node tests on dilated AveragePool.
    attributes = window(b, x, dilated=op == "MaxPool" and b.opset >= 10)
    ceil_mode = None if attributes["auto_pad"] else b.maybe(0, 1)
    count = 2 if op == "MaxPool" and b.opset >= 8 and b.chance(0.3) else 1
    b.ops(op, count, x, ceil_mode=ceil_mode, count_include_pad=b.maybe(0, 1), p=b.maybe(1, 3), **attributes)


@recipe("GlobalAveragePool GlobalMaxPool GlobalLpPool", 0.6)
def global_pool(b: Builder, op: str) -> None:
    b.op(op, image(b)[0])


@recipe("MaxUnpool", 0.2)
def unpool(b: Builder, op: str) -> None:
    x, _ = image(b, range(4, 5))
    b.assume(lambda *sizes: all(size > 0 and size % 2 == 0 for size in sizes), *b.dims(x)[2:])
    attributes: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    b.op(op, *b.ops("MaxPool", 2, x, **attributes), **attributes)


@recipe("Resize Upsample", 3)
def resize(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, [4])
    b.assume_filled(x)
    mode = b.choice("nearest", "linear", *(("cubic",) if b.opset >= 11 else ()))
    factors = (1, 2, 3, 1.5) if b.opset < 11 else (1, 2, 0.5, 1.5, 0.75, 2.25)
    scales = np.array([1, 1, b.choice(*factors), b.choice(*factors)], "float32")
    if b.opset < 11:
        b.op(op, x, scales=scales, mode=mode)
        return
    b.assume(lambda *sizes: min(sizes) > 3, *b.dims(x)[2:])
    # With nearest, a position that falls on a tie depends on the rounding of the float arithmetic.
    coordinates = b.maybe("asymmetric", "pytorch_half_pixel", *(("align_corners",) if mode != "nearest" else ()))
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": coordinates}
    empty = np.zeros(0, "float32") if b.opset < 13 else None
    if mode == "nearest":
        scales[2:] = b.choice(0.5, 2, 4), b.choice(1, 2)
        b.op(op, x, roi=empty, scales=scales, nearest_mode=b.maybe("floor", "ceil", "round_prefer_ceil"), **attributes)
    elif coordinates == "align_corners" or b.chance():
        sizes = b.op("Concat", size_of(b, x, 0), size_of(b, x, 1), b.constant(b.several(2, 2, 9)), axis=0)
        b.op(op, x, roi=empty, scales=empty, sizes=sizes, **attributes)
    elif b.opset >= 18 and b.chance():
        b.op(op, x, scales=scales[2:], axes=[2, 3], **attributes)
    else:
        b.op(op, x, roi=empty, scales=scales, **attributes)


@recipe("GridSample", 0.4)
def grid_sample(b: Builder, op: str) -> None:
    x, _ = image(b, range(4, 5))
    grid = b.input("float32", [b.dims(x)[0], b.dim(), b.dim(), 2], -1.2, 1.2)
    b.assume(lambda *sizes: min(sizes) > 1, *b.dims(x)[2:])
    b.op(op, x, grid, padding_mode=b.maybe("border", "reflection"), align_corners=b.maybe(0, 1))


@recipe("RoiAlign", 0.3)
def roi_align(b: Builder, op: str) -> None:
    x, _ = image(b, range(4, 5))
    b.assume_filled(x)
    count = b.dim()
    boxes = b.op("Add", b.input("float32", [count, 4], 0, 1), b.constant([0, 0, 2, 2], "float32"))
    b.op(op, x, boxes, b.input("int64", [count], 0, 0), output_height=2, output_width=3, sampling_ratio=b.maybe(2))


@recipe("BatchNormalization InstanceNormalization LRN")
def per_channel(b: Builder, op: str) -> None:
    x, channels = image(b)
    count = {"BatchNormalization": 4, "InstanceNormalization": 2, "LRN": 0}[op]
    b.op(op, x, *(b.weights("float32", [channels], 0.5, 2) for _ in range(count)), epsilon=0.01, size=3)


@recipe("LayerNormalization RMSNormalization")
def per_layer(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(1, 5))
    b.assume_filled(x)
    axis = b.axis(b.rank(x))
    count = b.between(1, 3) if op == "LayerNormalization" else 1
    b.ops(op, count, x, b.input("float32", b.dims(x)[axis:]), axis=axis, epsilon=0.01)


@recipe("RNN GRU LSTM", 1.5)
def recurrent(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, [3], static_axis=2)
    b.assume_filled(x)
    hidden, direction = b.between(1, 3), b.maybe("forward", "reverse", "bidirectional")
    ways, rows = 2 if direction == "bidirectional" else 1, hidden * {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    weights = [b.weights("float32", [ways, rows, size], -0.3, 0.3) for size in (b.static(b.dims(x)[2]), hidden)]
    b.ops(
        op,
        b.between(1, 3 if op == "LSTM" else 2),
        x,
        *weights,
        B=b.maybe(b.array("float32", [ways, 2 * rows], -1, 1)),
        initial_h=b.input("float32", [ways, b.dims(x)[1], hidden]) if b.chance() else None,
        hidden_size=hidden,
        direction=direction,
        linear_before_reset=b.maybe(1),
    )


@recipe("Attention", 0.7)
def attention(b: Builder, op: str) -> None:
    batch, queries, keys, past, heads = b.dim(), b.dim(), b.dim(), b.dim(), b.between(1, 2)
    b.assume(lambda *sizes: 0 not in sizes, batch, queries, keys)
    operands = [b.input("float32", [batch, 2 * heads, queries, 4])]
    operands += [b.input("float32", [batch, heads, keys, 4]) for _ in range(2)]
    if b.chance():
        b.op(op, *operands, scale=b.maybe(0.25))
    else:
        b.ops(op, 3, *operands, "", *(b.input("float32", [batch, heads, past, 4]) for _ in range(2)))


@recipe("DFT STFT", 0.4)
def fourier(b: Builder, op: str) -> None:
    x = b.input("float32", [b.dim(), b.dim(), 1])
    b.assume(lambda batch, length, _: batch > 0 and length >= 4, *b.dims(x))
    b.op(op, x, axis=1, onesided=b.maybe(0, 1), frame_step=b.between(1, 3), frame_length=4)


@recipe("Gelu FastGelu QuickGelu BiasGelu SkipLayerNormalization SkipSimplifiedLayerNormalization FusedMatMul")
def fused(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, [3], static_axis=2)
    b.assume_filled(x)
    hidden = b.static(b.dims(x)[2])
    if op.startswith("Skip"):
        skip = b.input("float32", b.dims(x))
        b.op(op, x, skip, b.weights("float32", [hidden]), domain="com.microsoft", epsilon=0.01)
    elif op == "FusedMatMul":
        b.op(op, x, b.input("float32", [b.dim(), hidden]), domain="com.microsoft", transB=1, alpha=0.5)
    else:
        bias = [b.weights("float32", [hidden])] if op in ("BiasGelu", "FastGelu") else []
        b.op(op, x, *bias, domain="com.microsoft")
