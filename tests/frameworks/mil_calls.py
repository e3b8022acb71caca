"""Calls of coremltools' builder that try each adapter, and the corners in which MIL has its own rule."""

INPUTS = {
    "x": ((2, 3, 4), "float32"),
    "y": ((3, 1), "float32"),
    "m": ((4, 5), "float32"),
    "s": ((2, 1), "float32"),
    "image": ((2, 4, 5, 6), "float32"),
    "i": ((2, 3, 4), "int32"),
    "k": ((2, 2), "int32"),
}

UNARY = "abs sign square floor ceil round exp exp2 erf sin cos tan atan sinh cosh tanh relu relu6 sigmoid silu softplus"
UNARY += " softsign gelu identity softmax cumsum shape flatten2d reverse non_zero l2_norm argsort band_part inverse"
BINARY = "add sub mul real_div floor_div mod maximum minimum equal not_equal less less_equal greater greater_equal"
REDUCTIONS = "sum prod mean max min l1_norm l2_norm log_sum_exp sum_square"

# `ones` makes weights, which the text writes out only up to ten elements.
SOUND = [
    *(f"{op}(x=x)" for op in UNARY.split()),
    *(f"{op}(x=mb.abs(x=x))" for op in ("log", "sqrt", "rsqrt")),
    *(f"{op}(x=x, y=y)" for op in BINARY.split()),
    *(f"{op}(x=i, y=-3)" for op in BINARY.split()),
    *(f"reduce_{op}(x=x, axes=[0, -1], keep_dims=True)" for op in REDUCTIONS.split()),
    *(f"{op}(x=x, alpha=0.3)" for op in ("elu", "leaky_relu", "thresholded_relu", "threshold")),
    *(f"{op}(x=x, alpha=0.3, beta=0.9)" for op in ("clip", "sigmoid_hard", "scaled_tanh", "clamped_relu")),
    *"""
gelu(x=x, mode="TANH_APPROXIMATION")
prelu(x=image, alpha=[0.1, 0.2, 0.3, 0.4])
cast(x=x, dtype="int8")
mul(x=mb.cast(x=x, dtype="fp16"), y=np.float16(0.5))
add(x=x, y=ones(5, 1, 3, 4))
select(cond=mb.less(x=x, y=0.0), a=x, b=y)
logical_not(x=mb.less(x=x, y=y))
reduce_sum(x=i)
reduce_argmax(x=x, axis=1)
reduce_argmin(x=x, keep_dims=True, output_dtype="uint16")
cumsum(x=x, axis=1, exclusive=True, reverse=True)
topk(x=x, k=2, axis=1, ascending=True)
fill(shape=mb.shape(x=x), value=2)
fill_like(ref_tensor=x, value=0.5)
range_1d(start=1, end=mb.gather(x=mb.shape(x=image), indices=3), step=2)
reshape(x=x, shape=[0, -1])
reshape(x=x, shape=[-1, 0])
reshape(x=x, shape=[0, 0, 0, 0])
expand_dims(x=x, axes=[0, -1])
squeeze(x=y)
squeeze(x=y, axes=[0, 1])
transpose(x=x, perm=[-1, 0, 1])
concat(values=[x, x], axis=-2)
concat(values=[x, x], axis=1, interleave=True)
concat(values=[mb.reduce_max(x=x), mb.reduce_min(x=x)], axis=0)
stack(values=[x, x], axis=-1)
split(x=x, num_splits=2, axis=2)
split(x=x, split_sizes=[1, 2], axis=1)
tile(x=y, reps=[2, 3])
pad(x=x, pad=[1, 2], constant_val=0.5)
pad(x=x, pad=[0, 1, 2, 1], mode="reflect")
pad(x=x, pad=[0, 1, 2, 1], mode="replicate")
pixel_shuffle(x=image, upscale_factor=2)
depth_to_space(x=image, block_size=2)
space_to_depth(x=mb.pad(x=image, pad=[1, 0, 0, 0]), block_size=2)
pixel_unshuffle(x=mb.pad(x=image, pad=[1, 0, 0, 0]), downscale_factor=np.uint32(2))
slice_by_index(x=x, begin=[0, -2, 1], end=[0, 9, -1], end_mask=[True, False, False])
slice_by_index(x=x, begin=[-1, 0, 0], end=[0, 0, 4], stride=[1, 1, 3], squeeze_mask=[True, True, False])
slice_by_index(x=m, begin=[0, 0], end=[0, 0], stride=[-1, -2], begin_mask=[True, True], end_mask=[True, True])
slice_by_size(x=x, begin=[1, 1, 0], size=[1, -1, 2])
crop(x=image, crop_height=[1, 0], crop_width=[2, 1])
gather(x=x, indices=k, axis=1)
gather(x=x, indices=k, axis=1, batch_dims=1)
gather(x=ones(9, 7), indices=k)
gather_along_axis(x=mb.reshape(x=m, shape=[2, 10]), indices=k, axis=1)
gather_nd(x=x, indices=k)
scatter_along_axis(data=mb.reshape(x=m, shape=[2, 10]), indices=k, updates=ones(2, 2), axis=1, mode="update")
one_hot(indices=k, one_hot_vector_size=3, axis=1)
linear(x=x, weight=ones(2, 4), bias=[1.0, 2.0])
linear(x=x, weight=ones(20, 4))
matmul(x=x, y=m)
matmul(x=x, y=x, transpose_x=True)
matmul(x=x, y=ones(4, 7))
scaled_dot_product_attention(query=image, key=image, value=image)
layer_norm(x=x, axes=[-1], gamma=[1.0, 2.0, 3.0, 4.0], beta=ones(4))
layer_norm(x=x, axes=[0, 2])
batch_norm(x=x, mean=ones(3), variance=[1.0, 2.0, 3.0], gamma=ones(3))
instance_norm(x=image, gamma=ones(4))
conv(x=x, weight=ones(3, 1, 2), groups=3, pad_type="same", strides=[2])
conv(x=image, weight=ones(2, 4, 1, 1), bias=ones(2), pad_type="custom", pad=[0, 1, 2, 3])
conv(x=image, weight=ones(6, 2, 3, 3), groups=2, pad_type="same_lower", strides=[2, 3])
conv_transpose(x=x, weight=ones(3, 1, 3), strides=[2], pad_type="custom", pad=[1, 0])
conv_transpose(x=x, weight=ones(3, 2, 1), strides=[3], pad_type="same")
conv_transpose(x=image, weight=ones(4, 3, 3, 3), strides=[2, 2], output_shape=[2, 3, 12, 14])
max_pool(x=image, kernel_sizes=[2, 2], strides=[2, 2], pad_type="custom", pad=[1, 1, 1, 1], ceil_mode=True)
max_pool(x=image, kernel_sizes=[2, 1], strides=[2, 2], pad_type="custom", pad=[1, 1, 0, 0], ceil_mode=True)
max_pool(x=image, kernel_sizes=[2, 3], strides=[2, 2], pad_type="valid", ceil_mode=True)
avg_pool(x=image, kernel_sizes=[3, 3], strides=[2, 2], pad_type="same")
l2_pool(x=x, kernel_sizes=[2], pad_type="valid")
resize_bilinear(x=image, target_size_height=7, target_size_width=3)
resize_nearest_neighbor(x=x, target_size_height=7, target_size_width=3)
resize(x=image, shape=[0, 9], resized_dims=np.uint32(2))
upsample_bilinear(x=image, scale_factor_height=1.5, scale_factor_width=0.7)
upsample_nearest_neighbor(x=image, scale_factor_height=2, scale_factor_width=3)
rnn(x=x, initial_h=ones(3, 2), weight_ih=ones(2, 4), weight_hh=ones(2, 2))
gru(x=x, initial_h=ones(3, 2), weight_ih=ones(6, 4), weight_hh=ones(6, 2), output_sequence=True)
lstm(x=x, initial_h=ones(3, 2), initial_c=ones(3, 2), weight_ih=ones(8, 4), weight_hh=ones(8, 2), direction="reverse")
quantize(input=x, scale=0.1, output_dtype="int8")
dequantize(input=mb.cast(x=i, dtype="int8"), scale=0.1)
cond(pred=mb.less(x=mb.reduce_max(x=x), y=0.0), _true_fn=lambda: mb.add(x=x, y=y), _false_fn=lambda: mb.relu(x=x))
""".strip().splitlines(),
]

# coremltools' own evaluation of these departs from its documentation.
UNEVALUATED = [
    "cumsum(x=x, axis=1, exclusive=True, reverse=True)",
    "squeeze(x=y, axes=[0, 1])",
    "concat(values=[x, x], axis=1, interleave=True)",
]
