"""Single OpenVINO layers with seeded attributes. A recipe takes a `Draw` and gives a node."""

import numpy as np
import openvino as ov
import openvino.opset1 as v1
import openvino.opset8 as v8
import openvino.opset15 as ops
from choices import Choices
from openvino.utils.node_factory import NodeFactory

PADDINGS = ["explicit", "explicit", "valid", "same_upper", "same_lower"]


class Draw(Choices):
    """Makes choices, and parameters with values to feed them."""

    def __init__(self, seed):
        super().__init__(seed)
        self.feeds = {}

    def x(self, *shape, dtype=np.float32, least=-3):
        values = np.random.default_rng(self.randrange(1000)).uniform(least, 9 if dtype == np.int32 else 3, shape)
        parameter = ops.parameter(list(shape), dtype, name=f"x{len(self.feeds)}")
        self.feeds[parameter] = values > 0 if dtype is bool else values.astype(dtype)
        return parameter

    def any(self, least_rank=1, **options):
        return self.x(*self.ints(self.randint(least_rank, 4), 1, 4), **options)


def convolution(d, op):
    axes, groups, (inputs, outputs) = d.randint(1, 2), d.randint(1, 3), d.ints(2, 1, 3)
    is_transposed, is_grouped = "backprop" in op, "group" in op
    channels = [inputs, outputs] if is_transposed else [outputs, inputs]
    weights = np.random.default_rng(0).normal(size=[groups] * is_grouped + channels + d.ints(axes, 1, 3))
    options = {name: d.ints(axes, 1, 2) for name in ("strides", "dilations")} | {"auto_pad": d.choice(PADDINGS)}
    options |= {name: d.ints(axes, 0, 2) for name in ("pads_begin", "pads_end")}
    if is_transposed:
        options["output_padding"] = d.ints(axes, 0, 1)
        options["output_shape"] = np.array(d.ints(axes, 4, 8)) if d.random() < 0.3 else None
    x = d.x(2, inputs * groups**is_grouped, *d.ints(axes, 4, 8))
    return getattr(ops, op)(x, weights.astype(np.float32), **options)


def pool(d, kind):
    axes, opset = d.randint(1, 2), d.choice([v1, v8, ops, ops])
    kernel = d.ints(axes, 1, 3)
    options = {name: [d.randrange(size) for size in kernel] for name in ("pads_begin", "pads_end")}
    options |= {"strides": d.ints(axes, 1, 3), "kernel_shape": kernel, "auto_pad": d.choice(PADDINGS)}
    options["rounding_type"] = d.choice(["floor", "ceil", "ceil_torch"][: 3 if opset is ops else 2])
    if kind == "avg_pool":
        options["exclude_pad"] = d.flag()
    elif opset is not v1:
        options |= {
            "dilations": d.ints(axes, 1, 2),
            "axis": d.randint(0, 2),
            "index_element_type": d.choice(["i32", "i64"]),
        }
    return getattr(opset, kind)(d.x(2, 2, *d.ints(axes, 3, 9)), **options)


def interpolate(d):
    x, by_scales = d.x(1, 2, *d.ints(2, 2, 12)), d.flag()
    sizes, scales = np.array(d.ints(2, 1, 9)), np.float32(d.choices([0.5, 2, 1.5, 0.7, 0.9, 1.3, 2 / 3], k=2))
    options = {
        "mode": d.choice(["nearest", "linear", "linear_onnx", "cubic"]),
        "shape_calculation_mode": "scales" if by_scales else "sizes",
        "coordinate_transformation_mode": d.choice(["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"]),
        "nearest_mode": d.choice(["round_prefer_floor", "floor", "simple"]),
        "pads_begin": [0, 0, int(d.random() < 0.2), 0],
    }
    if d.flag():
        return NodeFactory("opset4").create("Interpolate", [x, *map(ops.constant, (sizes, scales, [2, 3]))], options)
    return ops.interpolate(x, scales if by_scales else sizes, axes=[2, 3], **options)


def strided_slice(d):
    count = d.randint(1, 3)
    kinds = d.choices(["range", "range", "new", "shrink"], k=count)
    kinds[d.randrange(count)] = d.choice(["ellipsis", "range"])
    bounds = [d.ints(count, -3, 2), d.ints(count, -6, 6), d.choices([1, 1, 2, -1], k=count)]
    masks = [d.ints(count, 0, 1), d.ints(count, 0, 1)]
    masks += [[int(kind == wanted) for kind in kinds] for wanted in ("new", "shrink", "ellipsis")]
    return ops.strided_slice(d.x(*d.ints(4, 3, 5)), *map(np.array, bounds), *masks)


def gather(d):
    batch = d.randint(0, 1)
    indices = np.array(d.ints(6, -3, 2)).reshape(2, 3) if batch or d.flag() else np.array(d.randint(-3, 2))
    return ops.gather(d.x(2, 3, 4), indices, d.choice([1, 2, -1]), batch)


def attention(d):
    masks = [None, (3, 5), (2, 1, 3, 5), (1, 5)]
    mask = d.choice(masks)
    q, k, v = d.x(2, 2, 3, 4), d.x(2, 2, 5, 4), d.x(2, 2, 5, 4)
    return ops.scaled_dot_product_attention(q, k, v, mask and d.x(*mask), causal=mask is None and d.flag())


def recurrent(d, kind):
    direction, gates = d.choice(["forward", "reverse", "bidirectional"]), {"lstm": 4, "gru": 3, "rnn": 1}[kind]
    lead = [1 + (direction == "bidirectional")] * d.flag()
    options = {"linear_before_reset": d.flag()} if kind == "gru" else {}
    shapes = [[gates * 5, 4], [gates * 5, 5], [(gates + sum(options.values())) * 5]]
    normal = np.random.default_rng(0).normal
    weights = [ops.constant(np.float32(normal(0, 0.4, lead + shape))) for shape in shapes]
    x, states = d.x(2, *[3] * len(lead), 4), [d.x(2, *lead, 5) for _ in range(1 + (kind == "lstm"))]
    if lead:
        return getattr(ops, f"{kind}_sequence")(x, *states, np.array([3, 3]), *weights, 5, direction, **options)
    if kind == "rnn":
        options = {"activations": ["tanh"], "activations_alpha": [], "activations_beta": []}
    return getattr(ops, f"{kind}_cell")(x, *states, *weights, 5, **options)


def iterated(d):
    """A running sum along an axis, as a TensorIterator in either direction or as a Loop."""
    step, total = ops.parameter([2, 1, 3], np.float32), ops.parameter([2, 1, 3], np.float32)
    results, is_loop, is_backwards = [ops.result(ops.tanh(ops.add(step, total)))], d.flag(), d.flag()
    layer = ops.loop(ops.constant(3), ops.constant(True)) if is_loop else ops.tensor_iterator()
    layer.set_function(ov.Model(results + [ops.result(ops.constant(True))] * is_loop, [step, total]))
    if is_loop:
        layer.set_special_body_ports([-1, 1])
    slicing = (-1, -1, 1, 0, 1) if is_backwards and not is_loop else (0, 1, 1, -1, 1)
    layer.set_sliced_input(step, d.x(2, 3, 3).output(0), *slicing)
    layer.set_merged_input(total, d.x(2, 1, 3).output(0), results[0].output(0))
    layer.get_concatenated_slices(results[0].output(0), *slicing)
    layer.get_iter_value(results[0].output(0), -1)
    layer.validate_and_infer_types()
    return layer


def fake_quantize(d):
    bounds = [np.float32(bound) for bound in ([[-1], [-2]], [[2], [1.5]], -1, 1)]
    return ops.fake_quantize(d.x(2, 5), *bounds, d.choice([4, 256]))


def grid_sample(d):
    options = {"mode": d.choice(["bilinear", "nearest"]), "padding_mode": d.choice(["zeros", "border"])}
    grid = ops.multiply(d.x(1, 3, 2, 2), np.float32(0.4))
    return ops.grid_sample(d.x(1, 2, 4, 5), grid, options | {"align_corners": d.flag()})


def matmul(d):
    turns, shapes = [d.flag(), d.flag()], [d.choice([[3], [2, 3], [2, 1, 2, 3]]), d.choice([[3], [3, 4], [5, 3, 4]])]
    a, b = (d.x(*shape[:-2], *shape[-2:][:: -1 if turn else 1]) for shape, turn in zip(shapes, turns, strict=True))
    return ops.matmul(a, b, *turns)


def binary(d, name):
    dtype = np.float32 if name == "power" or d.flag() else np.int32
    a = d.x(2, 3, dtype=dtype, least=1 if name == "power" else -9)
    return getattr(ops, name)(a, d.x(*d.choice([(3,), (2, 1), (), (2, 2, 3)]), dtype=dtype, least=1))


def truncating_divide(d):
    node = ops.divide(d.x(2, 3, dtype=np.int32, least=-9), d.x(3, dtype=np.int32, least=1))
    node.set_attribute("m_pythondiv", False)
    return node


UNARY = "abs negative sign floor ceiling exp erf sin cos tanh relu sigmoid hsigmoid hswish mish softplus softsign swish"
BINARY = "add subtract multiply divide power maximum minimum mod floor_mod squared_difference equal not_equal less"
REDUCTIONS = "sum prod mean min max l1 l2"
CONVOLUTIONS = ["convolution", "group_convolution", "convolution_backprop_data", "group_convolution_backprop_data"]
RECIPES = {
    **{name: lambda d, name=name: convolution(d, name) for name in CONVOLUTIONS},
    **{name: lambda d, name=name: pool(d, name) for name in ("max_pool", "avg_pool")},
    **{name: lambda d, name=name: recurrent(d, name) for name in ("lstm", "gru", "rnn")},
    **{
        recipe.__name__: recipe for recipe in (interpolate, strided_slice, gather, attention, matmul, truncating_divide)
    },
    **{recipe.__name__: recipe for recipe in (iterated, fake_quantize, grid_sample)},
    "normalize_l2": lambda d: ops.normalize_l2(d.any(2), [-1], 0.5, d.choice(["add", "max"])),
    "lrn": lambda d: ops.lrn(d.x(1, 6, 2, 3), np.array([1]), 0.3, 0.75, 2.0, d.choice([3, 5])),
    "roll": lambda d: ops.roll(d.x(3, 4), d.ints(2, -5, 5), [0, -1]),
    "reverse": lambda d: NodeFactory("opset1").create(
        "Reverse", [d.x(3, 4), ops.constant(d.choice([[0], [0, 1]]))], {"mode": "index"}
    ),
    "slice_scatter": lambda d: ops.slice_scatter(d.x(3, 5), d.x(3, 2), [d.randint(0, 1)], [4], [2], [1]),
    "scatter_elements": lambda d: ops.scatter_elements_update(d.x(2, 4), np.array([[3], [0]]), d.x(2, 1), 1),
    "broadcast_explicit": lambda d: ops.broadcast(d.x(3), [3, 3, 2], [d.randint(0, 1)], "EXPLICIT"),
    "unary": lambda d: getattr(ops, d.choice(UNARY.split()))(d.any(0)),
    "binary": lambda d: binary(d, d.choice(BINARY.split())),
    "divide": lambda d: binary(d, "divide"),
    "reduce": lambda d: getattr(ops, f"reduce_{d.choice(REDUCTIONS.split())}")(
        d.any(2), np.array(d.choice([[], 0, [-1], [0, 1]]), np.int64), d.flag()
    ),
    "reduce_logical": lambda d: d.choice([ops.reduce_logical_and, ops.reduce_logical_or])(d.any(dtype=bool), [0]),
    "round": lambda d: ops.round(
        ops.multiply(ops.floor(d.any()), np.float32(0.5)), d.choice(["half_to_even", "half_away_from_zero"])
    ),
    "gelu": lambda d: ops.gelu(d.any(), d.choice(["erf", "tanh"])),
    "clamp": lambda d: ops.clamp(d.any(dtype=d.choice([np.int32, np.float32])), -1.5, 2.5),
    "prelu": lambda d: ops.prelu(d.x(2, 3, d.randint(3, 4)), d.x(*d.choice([(3,), (1,), (3, 1)]))),
    "select": lambda d: ops.select(d.x(3, dtype=bool), d.x(2, 3), d.x(1)),
    "convert": lambda d: ops.convert(d.any(), d.choice(["i32", "f16", "i64"])),
    "reshape": lambda d: ops.reshape(d.x(2, 3, 4), d.choice([[0, -1], [-1], [0, 0, 2, 2], [4, 6]]), True),
    "squeeze": lambda d: ops.squeeze(d.x(*d.ints(3, 1, 2)), d.choice([None, [0], [-1, 1]])),
    "unsqueeze": lambda d: ops.unsqueeze(d.any(), d.choice([0, [-1], [0, 2]])),
    "transpose": lambda d: ops.transpose(d.x(2, 3, 4), np.array(d.choice([[], d.sample(range(3), 3)]), np.int64)),
    "concat": lambda d: ops.concat([d.x(2, d.randint(1, 3)) for _ in range(3)], d.choice([1, -1])),
    "split": lambda d: ops.split(d.x(6, 6), d.randint(-2, 1), d.randint(1, 3)),
    "variadic_split": lambda d: ops.variadic_split(d.x(6, 6), d.randint(-2, 1), d.sample([1, 2, d.choice([3, -1])], 3)),
    "slice": lambda d: ops.slice(d.x(4, 5), d.ints(2, -5, 5), d.ints(2, -7, 7), d.choices([1, 2, -1], k=2)),
    "broadcast": lambda d: ops.broadcast(
        d.x(3, 1), d.choice([[2, 3, 4], [3, 1], [1, 5]]), broadcast_spec=d.choice(["NUMPY", "BIDIRECTIONAL"])
    ),
    "tile": lambda d: ops.tile(d.any(), d.ints(d.randint(1, 3), 1, 2)),
    "pad": lambda d: ops.pad(
        d.x(4, 5), d.ints(2, -1, 2), d.ints(2, 0, 2), d.choice(["constant", "edge", "reflect", "symmetric"])
    ),
    "depth_to_space": lambda d: ops.depth_to_space(
        d.x(1, 8, *d.ints(d.randint(1, 3), 1, 3)), d.choice(["blocks_first", "depth_first"]), 2
    ),
    "space_to_depth": lambda d: ops.space_to_depth(
        d.x(1, 2, *[4] * d.randint(1, 3)), d.choice(["blocks_first", "depth_first"]), 2
    ),
    "shuffle_channels": lambda d: ops.shuffle_channels(d.x(2, 6, 6), d.choice([1, -1]), d.randint(2, 3)),
    "range": lambda d: ops.range(
        np.int32(d.randint(-3, 3)), ops.gather(ops.shape_of(d.x(5)), 0, 0), np.int32(2), d.choice(["i32", "f32"])
    ),
    "one_hot": lambda d: ops.one_hot(d.any(dtype=np.int32, least=0), 9, np.float32(1), np.float32(0), d.randint(-2, 1)),
    "topk": lambda d: ops.topk(d.x(3, 4), d.randint(1, 3), d.randint(-1, 1), d.choice(["max", "min"]), "value"),
    "cum_sum": lambda d: ops.cum_sum(d.any(), d.randint(-1, 0), d.flag(), d.flag()),
    "scatter_update": lambda d: ops.scatter_update(d.x(4, *[2] * (rest := d.flag())), [2, 0], d.x(2, *[2] * rest), 0),
    "gather_nd": lambda d: ops.gather_nd(d.x(2, 3, 4), np.array([[1], [0]]), d.randint(0, 1)),
    "softmax": lambda d: d.choice([ops.softmax, ops.log_softmax])(d.any(2), d.randint(-1, 1)),
    "mvn": lambda d: ops.mvn(d.any(2), [-1], d.flag(), 1e-3, d.choice(["inside_sqrt", "outside_sqrt"])),
    "group_norm": lambda d: ops.group_normalization(d.x(2, 6, 3), d.x(6), d.x(6), d.randint(1, 3), 1e-5),
    "batch_norm": lambda d: ops.batch_norm_inference(d.x(2, 3, 4), *(d.x(3, least=1) for _ in range(4)), 1e-5),
    "adaptive_pool": lambda d: d.choice([ops.adaptive_avg_pool, ops.adaptive_max_pool])(
        d.x(1, 2, 5, 6), d.ints(2, 1, 4)
    ),
}
