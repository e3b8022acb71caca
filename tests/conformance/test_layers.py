"""Convolutions, pools, Resize, normalizations, recurrent and vision ops against ONNX Runtime, one node at a time."""

import os

import numpy as np
import pytest
from single_nodes import Call, Fixed, assert_agrees

CALLS = int(os.environ.get("CALLS_PER_RECIPE", "30"))
PADDINGS = [None, None, None, "SAME_UPPER", "SAME_LOWER", "VALID"]


def sliding(draw, axes, most_pad=2):
    padding = draw.choice(PADDINGS)
    return {
        "auto_pad": padding,
        "pads": None if padding else draw.maybe(draw.sizes(2 * axes, 0, most_pad)),
        "strides": draw.maybe(draw.sizes(axes, 1, 3)),
        "dilations": draw.maybe(draw.sizes(axes, 1, 2)),
    }


def conv(draw):
    axes, groups, (batch, inner, outer) = draw.randint(1, 3), draw.randint(1, 2), draw.sizes(3)
    x, w = (
        draw.floats(batch, groups * inner, *draw.sizes(axes, 3, 8)),
        draw.floats(groups * outer, inner, *draw.sizes(axes, 1, 3)),
    )
    return Call("Conv", [x, Fixed(w), draw.maybe(draw.floats(groups * outer))], sliding(draw, axes) | {"group": groups})


def conv_transpose(draw):
    axes, groups, (batch, inner, outer) = draw.randint(1, 3), draw.randint(1, 2), draw.sizes(3)
    x, w = (
        draw.floats(batch, groups * inner, *draw.sizes(axes, 2, 5)),
        draw.floats(groups * inner, outer, *draw.sizes(axes)),
    )
    attributes = sliding(draw, axes, 1) | {"group": groups}
    strides = attributes["strides"] or [1] * axes
    attributes["output_padding"] = draw.maybe([draw.randrange(stride) for stride in strides])
    if draw.random() < 0.3:
        attributes["output_shape"] = [size * stride for size, stride in zip(x.shape[2:], strides, strict=True)]
    return Call("ConvTranspose", [x, Fixed(w), draw.maybe(draw.floats(groups * outer))], attributes)


def integer_conv(draw):
    x, w = draw.integers(2, 4, *draw.sizes(2, 3, 7)), draw.integers(6, 2, *draw.sizes(2, 1, 3))
    attributes = sliding(draw, 2) | {"group": 2}
    if draw.random() < 0.5:
        return Call("ConvInteger", [x, w, draw.maybe(draw.integers()), draw.maybe(draw.integers())], attributes)
    scales = [draw.floats(*shape, low=0.01, high=0.02) for shape in ((), draw.choice([(), (6,)]))]
    bias = draw.maybe(draw.integers(6, high=999, dtype=np.int32))
    operands = [
        x,
        scales[0],
        draw.integers(),
        w,
        scales[1],
        draw.integers(),
        np.array(0.1, np.float32),
        draw.integers(),
        bias,
    ]
    return Call("QLinearConv", operands, attributes)


def pool(draw):
    op, axes = draw.choice(["MaxPool", "AveragePool", "LpPool"]), draw.randint(1, 3)
    kernel = draw.sizes(axes, 1, 4)
    attributes = sliding(draw, axes, min(kernel) - 1) | {"kernel_shape": kernel, "ceil_mode": draw.maybe(1)}
    own = {"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[op]
    attributes[own] = draw.maybe(1)
    if op == "AveragePool" and (attributes["auto_pad"] or attributes[own]):
        attributes["dilations"] = None  # Here ONNX Runtime departs from ONNX's node tests.
    x = draw.floats(*draw.sizes(2, 1, 2), *draw.sizes(axes, 2, 9))
    return Call(op, [x], attributes, results=draw.randint(1, 2) if op == "MaxPool" else 1, opset=draw.choice([19, 22]))


def global_pool(draw):
    op = draw.choice(["GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"])
    return Call(op, [draw.floats(*draw.sizes(draw.randint(3, 5)))])


def resize(draw):
    mode = draw.choice(["nearest", "nearest", "linear", "cubic"])
    modes = [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    ]
    attributes = {"mode": mode, "coordinate_transformation_mode": draw.choice(modes)}
    if mode == "nearest":
        attributes["nearest_mode"] = draw.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    else:
        attributes["antialias"] = draw.choice([0, 0, 1])
    if mode == "cubic":
        attributes |= {"exclude_outside": draw.maybe(1), "cubic_coeff_a": draw.maybe(-0.5)}
    x = draw.floats(1, 2, *draw.sizes(2, 3, 10))
    roi = (
        np.array([0, 0, 0.1, -0.2, 1, 1, 0.9, 0.7], np.float32)
        if "crop" in attributes["coordinate_transformation_mode"]
        else None
    )
    # ONNX Runtime neither crops nor filters an axis that keeps its length, against the specification.
    keeping = [] if roi is not None or attributes.get("antialias") else [1, 1.3]
    sizes = [draw.choice([new for new in range(1, 13) if keeping or new != old]) for old in x.shape[2:]]
    if draw.random() < 0.5:
        scales = [1, 1, *draw.choices([2, 3, 0.5, 1.5, 0.6, 0.7, 1 / 3, *keeping], k=2)]
        return Call("Resize", [x, roi, Fixed(np.array(scales, np.float32))], attributes)
    if keeping and draw.random() < 0.5:
        attributes |= {
            "axes": [3, 2],
            "keep_aspect_ratio_policy": draw.choice(["stretch", "not_larger", "not_smaller"]),
        }
        return Call("Resize", [x, roi, None, Fixed(np.array(draw.sizes(2, 2, 12)))], attributes)
    return Call("Resize", [x, roi, None, Fixed(np.array([1, 2, *sizes]))], attributes)


def old_resize(draw):
    opset = draw.choice([7, 9, 10])
    scales = [1.0, 1.0, *draw.choices([1.0, 2.0, 1.5, 2.6] + [0.5, 0.6] * (opset == 10), k=2)]
    x, attributes = draw.floats(1, 2, *draw.sizes(2, 2, 7)), {"mode": draw.choice(["nearest", "linear"])}
    if opset == 7:
        return Call("Upsample", [x], attributes | {"scales": scales}, opset=7)
    return Call(
        "Resize" if opset == 10 else "Upsample", [x, Fixed(np.array(scales, np.float32))], attributes, opset=opset
    )


def normalization(draw):
    x, axis, channels = draw.floats(2, 6, *draw.sizes(2, 2, 4)), draw.randint(-3, 3), lambda: draw.floats(6, low=0.1)
    scale = draw.floats(*x.shape[axis:])
    return draw.choice([
        Call("BatchNormalization", [x, *(channels() for _ in range(4))], opset=draw.choice([7, 9, 15])),
        Call("BatchNormalization", [x, *(channels() for _ in range(4))], {"training_mode": 1}, results=3),
        Call("InstanceNormalization", [x, channels(), channels()]),
        Call("GroupNormalization", [x, channels(), channels()], {"num_groups": 3}),
        Call("LayerNormalization", [x, scale, draw.maybe(-scale)], {"axis": axis}, results=3),
        Call("RMSNormalization", [x, scale], {"axis": axis}, opset=23),
        Call("SimplifiedLayerNormalization", [x, scale], {"axis": axis}, results=2),
        Call("LpNormalization", [x], {"axis": axis, "p": draw.randint(1, 2)}),
        Call("MeanVarianceNormalization", [x], {"axes": draw.maybe([1, 3])}),
        Call("LRN", [x], {"size": draw.choice([1, 3, 5]), "alpha": 0.3}),
    ])  # fmt: skip


def recurrent(draw):
    op, gates, functions = draw.choice([("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)])
    direction = draw.choice(["forward", "reverse", "bidirectional"])
    ways, (steps, batch, features, hidden) = 1 + (direction == "bidirectional"), draw.sizes(4)
    operands = [
        draw.floats(steps, batch, features),
        draw.floats(ways, gates * hidden, features),
        draw.floats(ways, gates * hidden, hidden),
        draw.maybe(draw.floats(ways, 2 * gates * hidden)),
        draw.maybe(draw.integers(batch, low=1, high=steps + 1, dtype=np.int32)),
        draw.maybe(draw.floats(ways, batch, hidden)),
    ]
    attributes = {"hidden_size": hidden, "direction": direction, "clip": draw.maybe(0.7)}
    attributes["activations"] = draw.maybe(draw.choices(["Sigmoid", "Tanh", "Relu", "Softsign"], k=ways * functions))
    if op == "LSTM":
        operands += [draw.maybe(draw.floats(ways, batch, hidden)), draw.maybe(draw.floats(ways, 3 * hidden))]
        attributes["input_forget"] = draw.maybe(1)
    elif op == "GRU":
        attributes["linear_before_reset"] = draw.maybe(1)
    return Call(op, operands, attributes, results=2 + (op == "LSTM"))


def grid_sample(draw):
    axes = draw.randint(2, 3)
    attributes = {
        "mode": draw.choice(["linear", "nearest", "cubic"][: 5 - axes]),
        "padding_mode": draw.choice(["zeros", "border", "reflection"]),
        "align_corners": draw.maybe(1),
    }
    grid = draw.floats(2, *draw.sizes(axes), axes, low=-2.5, high=2.5)
    return Call("GridSample", [draw.floats(2, 2, *draw.sizes(axes, 2, 5)), grid], attributes)


def geometry(draw):
    axes, (height, width) = draw.randint(2, 3), draw.sizes(2, 3, 6)
    sizes = Fixed(np.array([2, 3, *draw.sizes(axes, 2, 4)]))
    columns = draw.floats(2, 3 * 4, ((height - 1) // 2 + 1) * (width - 1))
    offsets, mask = draw.floats(1, 16, height - 1, width - 1), draw.floats(1, 8, height - 1, width - 1)
    deformed = [draw.floats(1, 4, height, width), draw.floats(6, 2, 2, 2), offsets, draw.floats(6), draw.maybe(mask)]
    return draw.choice([
        Call("AffineGrid", [draw.floats(2, axes, axes + 1), sizes], {"align_corners": draw.maybe(1)}),
        Call("Col2Im", [columns, Fixed(np.array([height, width])), Fixed(np.array([2, 2]))],
             {"strides": [2, 1], "pads": [1, 0, 0, 0]}),
        Call("DeformConv", deformed, {"group": 2, "offset_group": 2}),
    ])  # fmt: skip


def detection(draw):
    x, count = draw.floats(2, 2, 7, 9), draw.randint(1, 6)
    corners = draw.floats(count, 2, low=0, high=6)
    boxes = np.concatenate([corners, corners + draw.floats(count, 2, low=0.2, high=6)], axis=1)
    samples, scale = draw.integers(count, high=2, dtype=np.int64), draw.maybe(0.6)
    aligned = {
        "mode": draw.choice(["avg", "max"]),
        "coordinate_transformation_mode": draw.maybe("output_half_pixel"),
        "sampling_ratio": draw.maybe(2),
        "output_height": 2,
        "output_width": 3,
        "spatial_scale": scale,
    }
    limits = [Fixed(np.array([3])), np.array([0.1], np.float32), draw.maybe(np.array([-0.3], np.float32))]
    regions = np.concatenate([samples[:, None], boxes], axis=1, dtype=np.float32)
    return draw.choice([
        Call("RoiAlign", [x, boxes, samples], aligned),
        Call("MaxRoiPool", [x, regions], {"pooled_shape": [2, 3], "spatial_scale": scale}),
        Call("NonMaxSuppression", [boxes[None], draw.floats(1, 2, count), *limits], {"center_point_box": draw.maybe(1)}),
    ])  # fmt: skip


RECIPES = [conv, conv_transpose, integer_conv, pool, global_pool, resize, old_resize]
RECIPES += [normalization, recurrent, grid_sample, geometry, detection]


@pytest.mark.parametrize("recipe", RECIPES)
def test_shapes_and_values_are_those_of_onnx_runtime(recipe):
    assert_agrees(recipe, CALLS)
