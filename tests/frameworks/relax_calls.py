"""Relax expressions that try each adapter, and the corners in which TVM has its own rule."""

INPUTS = {
    "x": ((2, 3, 4), "float32"),
    "y": ((3, 1), "float32"),
    "m": ((4, 5), "float32"),
    "c": ((4,), "float32"),
    "image": ((2, 4, 5, 6), "float32"),
    "w": ((6, 2, 3, 2), "float32"),
    "wt": ((4, 3, 3, 2), "float32"),
    "w1": ((3, 3, 2), "float32"),
    "i": ((2, 3, 4), "int32"),
    "k": ((2, 2), "int64"),
    "b": ((3, 4), "bool"),
}

UNARY = "abs negative sign floor ceil round trunc square exp erf sigmoid sin cos tan atan sinh cosh tanh asinh isnan"
UNARY += " isinf isfinite nn.relu nn.relu6 nn.gelu nn.gelu_tanh nn.selu nn.silu nn.leakyrelu nn.softmax nn.log_softmax"
BINARY = "add subtract multiply divide floor_divide floor_mod mod maximum minimum"
COMPARISONS = "equal not_equal less less_equal greater greater_equal"
REDUCTIONS = "sum prod mean max min variance std"

SOUND = [
    *(f"R.{op}(x)" for op in UNARY.split()),
    *(f"R.{op}(R.abs(x))" for op in ("log", "sqrt", "rsqrt")),
    *(f"R.{op}(x, y)" for op in f"{BINARY} {COMPARISONS}".split()),
    *(f"R.{op}(i, R.const(-3))" for op in f"{BINARY} bitwise_and bitwise_or bitwise_xor".split() if op != "divide"),
    *(f"R.{op}(x, axis=[0, -1], keepdims=True)" for op in REDUCTIONS.split()),
    *(f"R.{op}(b, R.less(x, y))" for op in ("logical_and", "logical_or", "logical_xor", "bitwise_or")),
    *"""
R.logical_not(b)
R.bitwise_not(i)
R.floor(i)
R.trunc(R.divide(i, R.const(2)))
R.left_shift(R.abs(i), R.const(2))
R.power(R.abs(x), y)
R.log_add_exp(x, y)
R.less(i, y)
x * y + x / y
-x
R.clip(x, -0.5, 1.0)
R.clip(i, -1, 2)
R.nn.softplus(x, beta=2.0, threshold=1.0)
R.nn.prelu(image, c, axis=1)
R.astype(x, "int8")
R.astype(i, dtype="float16")
R.where(b, x, y)
R.sum(x)
R.sum(i, axis=1)
R.argmax(x)
R.argmax(x, keepdims=True)
R.argmin(x, axis=1)
R.cumsum(x)
R.cumsum(i, axis=1, dtype="int64", exclusive=True)
R.cumprod(x, axis=-1)
R.topk(x, k=2)[0]
R.topk(x, k=3, axis=1, largest=False)[1]
R.topk(x, k=0, ret_type="indices", dtype="int64")
R.sort(x, axis=1, descending=True)
R.argsort(x)
R.reshape(x, (0, -1))
R.reshape(x, R.shape([4, 6]))
R.flatten(x)
R.nn.batch_flatten(x)
R.expand_dims(x, [0, -1])
R.squeeze(y)
R.squeeze(y, axis=[0, 1])
R.permute_dims(x, [0, -1, 1])
R.broadcast_to(y, (2, 3, 5))
R.concat((x, x, x), axis=-2)
R.concat(R.split(x, 2, axis=2))
R.stack([x, x], axis=-1)
R.split(x, 3, axis=1)[2]
R.split(m, 2, axis=1)[1]
R.split(x, [1, 3], axis=2)[1]
R.split(x, 1)
R.tile(y, [2, 1, 3])
R.tile(x, [2])
R.repeat(x, 2)
R.repeat(x, 3, axis=1)
R.flip(x, axis=1)
R.nn.pad(x, [0, 0, 1, 2, 0, 1], pad_value=0.5)
R.nn.pad(x, [0, 0, 0, 0, 2, 1], pad_mode="reflect")
R.nn.pad(x, [0, 0, 1, 0, 2, 1], pad_mode="replicate")
R.nn.pad(x, [0, 0, 0, 0, 2, 1], pad_mode="circular")
R.nn.pixel_shuffle(image, 2)
R.nn.pixel_shuffle(R.expand_dims(image, 0), 2)
R.strided_slice(x, [2, 0], [1, -1], [9, 2], [2, 1])
R.strided_slice(x, [2], [-1], [-9], [-1])
R.strided_slice(x, [1], [1], [9223372036854775807])
R.strided_slice(x, [2], [1], [3], assume_inbound=True)
R.take(x, k, axis=1)
R.take(c, i, mode="clip")
R.take(x, i, axis=1, mode="wrap")
R.take(x, R.const(-1), axis=1, mode="clip")
R.take(x, 1, axis=2)
R.gather_elements(m, k, axis=1)
R.gather_nd(x, k)
R.index_tensor(x, (k, R.take(k, R.const(0), axis=0)))
R.scatter_elements(m, k, R.ones((2, 2), "float32"), axis=1, reduction="add")
R.slice_scatter(x, x, 0, 3, 1, axis=1)
R.full((2, 3), R.const(2), dtype="float16")
R.full_like(x, R.const(2))
R.zeros((2, 1), "int8")
R.ones_like(i)
R.zeros_like(x, dtype="bool")
R.arange(5)
R.arange(1, 8, 2, dtype="int32")
R.arange(0, 1, 0.3)
R.eye(2, 3, k=1)
R.tril(m)
R.triu(x, 1)
R.size(x)
R.shape_to_tensor(R.shape_of(x))
R.matmul(x, m)
R.matmul(x, c)
R.matmul(i, R.permute_dims(i, [0, 2, 1]), out_dtype="int64")
R.linear(x, R.permute_dims(m), R.const(1.0))
R.outer(c, c)
R.einsum((x, m), "abc,cd->da")
R.nn.batch_norm(image, c, c, c, R.abs(c), axis=1, training=False)[0]
R.nn.batch_norm(x, c, c, c, R.abs(c), axis=-1)[1]
R.nn.layer_norm(x, c, c, axes=-1)
R.nn.layer_norm(image, c, c, axes=[1], epsilon=0.1)
R.nn.rms_norm(x, c)
R.nn.instance_norm(image, c, c, channel_axis=1, axes=[2, 3])
R.nn.group_norm(image, c, c, num_groups=2, channel_axis=1, axes=[2, 3])
R.nn.attention(image, image, image)
R.nn.attention(image, image, image, scale=T.float32(0.1), causal_mask="TopLeft")
R.nn.conv1d(x, w1, strides=2, padding=1)
R.nn.conv2d(image, w, strides=(2, 1), padding=(1, 0, 2, 1), dilation=(1, 2), groups=2)
R.nn.conv2d(image, w, padding=(1, 2), data_layout="NHWC", kernel_layout="OHWI", groups=3)
R.nn.conv1d_transpose(x, w1, 2, 1, 1)
R.nn.conv2d_transpose(image, wt, strides=(2, 3), padding=(1, 0), output_padding=(1, 2), groups=2)
R.nn.max_pool1d(x, [1], [2], ceil_mode=True)
R.nn.max_pool2d(image, (2, 2), (2, 2), (1, 1), ceil_mode=True)
R.nn.max_pool2d(image, (2, 3), dilation=(2, 1), layout="NHWC")
R.nn.avg_pool1d(x, [3], [2], [1])
R.nn.avg_pool2d(image, (3, 3), (2, 2), (1, 1), ceil_mode=True)
R.nn.avg_pool2d(image, (3, 3), (2, 2), (1, 1), ceil_mode=True, count_include_pad=True)
R.nn.adaptive_avg_pool2d(image, (1, 3))
R.nn.adaptive_avg_pool2d(image, (3, 4), layout="NHWC")
R.image.resize2d(image, (7, 3))
R.image.resize2d(image, 8, coordinate_transformation_mode="align_corners", layout="NHWC")
R.image.resize2d(image, (3, 3), method="nearest_neighbor")
R.image.resize2d(image, (9, 4), None, "NCHW", "nearest_neighbor", "asymmetric", "floor")
R.image.resize2d(image, (10, 9), method="cubic")
""".strip().splitlines(),
]

# TVM types these, and cannot compile them for a CPU.
UNCOMPILED = ("pixel_shuffle", "OHWI")

REFUSED = """
R.add(x, m)
R.add(x, i)
R.multiply(x, R.const(2))
R.sqrt(i)
R.nn.softmax(i)
R.nn.softmax(x, axis=3)
R.where(x, x, x)
R.where(b, x, i)
R.reshape(x, (5, 5))
R.reshape(x, (-1, -1))
R.permute_dims(x, [0, 1])
R.permute_dims(x, [0, 1, 1])
R.broadcast_to(x, (2, 1, 4))
R.concat((x, image))
R.concat((x, i))
R.concat((m, y), axis=1)
R.stack((m, y))
R.split(x, 2)[2]
R.take(x, k)
R.take(x, y, axis=0)
R.sum(x, axis=[3])
R.matmul(m, x)
R.matmul(i, m)
R.nn.pad(x, [1, 2])
R.nn.conv2d(image, w)
R.nn.conv2d(x, w)
R.nn.conv2d(image, wt, groups=2)
R.nn.conv2d_transpose(image, w)
R.nn.conv1d_transpose(x, w1, output_padding=1)
R.nn.max_pool2d(x)
R.nn.layer_norm(image, c, c, axes=-1)
R.nn.batch_norm(x, c, c, c, c, axis=1)
R.nn.group_norm(image, c, c, num_groups=3, channel_axis=1, axes=[2, 3])
R.nn.pixel_shuffle(image, 3)
R.matmul(x)
R.add(x, missing)
""".strip().splitlines()
