"""Writes MXNet symbol files, each beside the types that MXNet itself infers. Needs mxnet.

python mxnet_dumps.py models FOLDER | layers FOLDER SEEDS | run SYMBOL INPUTS.npz OUTPUTS.npz
"""

# MXNet needs Python 3.9, whose `zip` has no `strict`.
# ruff: noqa: B905

import contextlib
import itertools
import json
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import sym as S
from mxnet.gluon import nn, rnn
from mxnet.gluon.model_zoo import vision
from mxnet_layers import RECIPES, Draw

DTYPES = {"float32": "float", "float64": "double"}


def stack(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def segmenter(x):
    features = vision.get_model("mobilenet0.25").features[:-2](x)
    pooled = S.contrib.AdaptiveAvgPooling2D(features, output_size=(3, 2))
    pooled = S.contrib.BilinearResize2D(pooled, features, mode="like")
    y = nn.Conv2DTranspose(8, 3, 2, 1, 1, groups=2, in_channels=512)(S.concat(features, pooled))
    y = S.UpSampling(S.UpSampling(y, scale=2, sample_type="nearest"), scale=2, sample_type="bilinear", num_filter=8)
    y = stack(nn.ReflectionPad2D(1), nn.Conv2D(8, 3), nn.InstanceNorm(), nn.PReLU(), nn.GroupNorm(2), nn.Swish())(y)
    y = S.Deconvolution(y, kernel=(4, 4), stride=(2, 2), num_filter=4, target_shape=(32, 32), no_bias=False)
    y = S.Crop(S.contrib.BilinearResize2D(y, scale_height=2.5, scale_width=2.3), x, offset=(2, 2))
    y = S.contrib.BilinearResize2D(S.depth_to_space(y, 2), height=20, width=30)
    return S.Group([S.SoftmaxOutput(S.space_to_depth(y, 2), multi_output=True), S.argmax(y, axis=1)])


def plain(x):
    """Written with the symbol API, so no weight has a `__shape__`."""
    y = S.BatchNorm(S.Convolution(x, kernel=(3, 3), num_filter=8, pad=(1, 1), dilate=(2, 2)))
    y = S.LRN(S.LeakyReLU(y, act_type="prelu"), nsize=3)
    y = S.Pooling(
        S.Convolution(y, kernel=(1, 1), num_filter=8, num_group=4),
        kernel=(3, 3),
        stride=(2, 2),
        pool_type="avg",
        pooling_convention="full",
    )
    y = S.Pooling(S.L2Normalization(y, mode="channel"), kernel=(2, 2), pool_type="sum") * S.hard_sigmoid(
        S.slice(y, (None, None, 1, 1), (None,) * 4)
    )
    y = S.Pooling(
        S.Convolution(S.transpose(y, (0, 2, 3, 1)), kernel=(3, 3), num_filter=4, layout="NHWC"),
        kernel=(2, 2),
        layout="NHWC",
    )
    y = S.Pooling(S.reshape(y, (0, -3, -1)), kernel=(3,), stride=(2,))
    y = S.FullyConnected(S.Dropout(y), num_hidden=7)
    return S.Group([S.SoftmaxOutput(y), S.LinearRegressionOutput(y + S.var("shift"))])


def transformer(tokens):
    x = nn.Embedding(50, 32)(tokens)
    steps = S.contrib.arange_like(x, axis=1)
    x = nn.LayerNorm()(
        S.broadcast_add(x * 2.0, S.expand_dims(S.take(S.var("positions", shape=(64, 32), dtype="float32"), steps), 0))
    )
    q, k, v = (
        S.reshape(S.transpose(S.reshape(part, (0, 0, 4, -1)), (0, 2, 1, 3)), (-1, 0, 0), reverse=True)
        for part in S.split(nn.Dense(96, flatten=False)(x), 3, axis=2)
    )
    scores = S.batch_dot(S.contrib.div_sqrt_dim(q), k, transpose_b=True)
    mask = S.broadcast_lesser_equal(S.reshape(steps, (1, -1)), S.reshape(steps, (-1, 1)))
    mask = S.broadcast_axis(S.expand_dims(mask, 0), axis=0, size=8)
    y = S.batch_dot(S.softmax(S.where(mask, scores, S.ones_like(scores) * -1e9)), v)
    y = S.reshape(S.swapaxes(S.reshape(y, (-4, -1, 4, -2)), 1, 2), (0, 0, -3))
    fused = nn.Dense(96, flatten=False)(S.swapaxes(nn.GELU()(y) + x, 0, 1))
    weights = S.softmax(S.contrib.interleaved_matmul_selfatt_qk(fused, heads=4))
    y = S.contrib.interleaved_matmul_selfatt_valatt(fused, weights, heads=4)
    pairs = nn.Dense(64, flatten=False)(S.slice_axis(y, axis=0, begin=1, end=None))
    y = S.contrib.interleaved_matmul_encdec_valatt(
        pairs, S.contrib.interleaved_matmul_encdec_qk(y, pairs, heads=4), heads=4
    )
    first = S.squeeze(S.slice_axis(S.SequenceMask(y), axis=0, begin=0, end=1), axis=0)
    return S.Group([S.log_softmax(S.dot(first, S.var("table", shape=(50, 32)), transpose_b=True)), S.topk(y, k=2)])


def assorted(x):
    """Ops that heads and losses are written with, on `[2,3,4]`."""
    index = S.argmax(x, axis=2)
    return S.Group(
        [
            *(S.sum(x), S.mean(x, axis=1, exclude=True), S.max(x, axis=(0, -1), keepdims=True), S.norm(x, axis=1)),
            *(S.pick(x, index), S.one_hot(index, 5), S.tile(x, (2, 1)), S.repeat(x, 2, axis=1), S.repeat(x, 2)),
            *(S.stack(x, x, axis=-1), S.add_n(x, x, x), S.flip(x, 1), S.cast(x, "float16"), S.flatten(x), -x),
            *(S.slice_like(x, index, axes=(0, 1)), S.reshape_like(x, S.flatten(x)), S.shape_array(x), S.size_array(x)),
            *(S.broadcast_to(S.expand_dims(index, 2), (0, 0, 7)), S.clip(x, 0, 6), 1 / x, 2**x, x % 2, x > 0, x == -x),
            *(S.slice(x, (None, -1, 3), (None, None, 0), (1, 1, -2)), S.squeeze(S.sum(x, keepdims=True)), S.argsort(x)),
            *(S.split_v2(x, (1, 3), axis=2)[1], S.split(x, 3, squeeze_axis=True)[2], S.SequenceLast(x), S.BlockGrad(x)),
            *(S.dot(x, S.transpose(x)), S.linalg.gemm2(x, x, transpose_a=True), S.arange(2, 9, 2), S.full((2, 2), 3)),
            *(S.gather_nd(x, index), S.maximum(x, 0.5), S.rsqrt(x), S.square(x), S.erf(x), S.softmin(x), S.cumsum(x)),
        ]
    )


def unrolled(cell):
    return lambda x: cell().unroll(5, x, merge_outputs=True)[0]


def module_cells(x):
    cells = mx.rnn.SequentialRNNCell()
    for cell in (mx.rnn.LSTMCell(8, "a"), mx.rnn.GRUCell(7, "b"), mx.rnn.RNNCell(4, prefix="c")):
        cells.add(cell)
    return cells.unroll(5, x, merge_outputs=True)[0]


IMAGE, SEQUENCE = (1, 3, 224, 224), (2, 5, 6)
ZOO = ["alexnet", "vgg11_bn", "resnet50_v2", "densenet121", "squeezenet1.0", "mobilenet1.0", "mobilenetv2_1.0"]
NETS = {name: (lambda x, name=name: vision.get_model(name)(x), IMAGE) for name in ZOO} | {
    "inception": (lambda x: vision.get_model("inceptionv3")(x), (1, 3, 299, 299)),
    "segmenter": (segmenter, (1, 3, 64, 64)),
    "plain": (plain, (2, 3, 21, 21)),
    "transformer": (transformer, (2, 5)),
    "assorted": (assorted, (2, 3, 4)),
    "lstm": (lambda x: rnn.LSTM(8, 2, "NTC", bidirectional=True, input_size=6)(x), SEQUENCE),
    "lstm_deferred": (lambda x: nn.Dense(3)(rnn.LSTM(8, 2)(x)), SEQUENCE),
    "gru": (lambda x: stack(rnn.GRU(8, input_size=6), rnn.RNN(4, bidirectional=True))(x), SEQUENCE),
    "fused": (lambda x: mx.rnn.FusedRNNCell(8, 2, "lstm", True).unroll(5, x, merge_outputs=True)[0], SEQUENCE),
    "rnn_op": (lambda x: S.RNN(x, state_size=4, num_layers=2, mode="lstm", state_outputs=True), SEQUENCE),
    "lstm_cells": (unrolled(lambda: rnn.BidirectionalCell(rnn.LSTMCell(8), rnn.GRUCell(4))), SEQUENCE),
    "rnn_cells": (unrolled(lambda: rnn.ResidualCell(rnn.RNNCell(6))), SEQUENCE),
    "module_cells": (module_cells, SEQUENCE),
}


def types_of(symbol, shapes):
    """The type of each node's first output."""
    internals = symbol.get_internals()
    dtypes = internals.infer_type_partial(**dict.fromkeys(shapes, "float32"))[1]
    values = {}
    for output, dims, dtype in zip(internals, internals.infer_shape(**shapes)[1], dtypes):
        name = np.dtype(dtype or "float32").name
        values.setdefault(output.name, [DTYPES.get(name, name), [int(size) for size in dims]])
    return values


def save(symbol, shapes, path):
    """Writes the symbol, and its types at `shapes`: none if MXNet refuses them."""
    symbol.save(str(path))
    shapes = {name: tuple(shape) for name, shape in shapes.items()}
    try:
        values = types_of(symbol, shapes)
    except mx.MXNetError:
        values = {}
    args = [word for name, shape in shapes.items() for word in ("--input", f"{name}=float{list(shape)}")]
    Path(f"{path}.truth.json").write_text(json.dumps({"args": args, "faulty": not values, "values": values}))
    return values


def run(path, inputs, outputs):
    feeds = {name: mx.nd.array(value) for name, value in np.load(inputs).items()}
    symbol = S.load(str(path))
    statistics = {name: feeds.pop(name) for name in symbol.list_auxiliary_states()}
    results = symbol.bind(mx.cpu(), feeds, aux_states=statistics).forward()
    np.savez(outputs, *(result.asnumpy() for result in results))


def models(folder):
    for name, (make, shape) in NETS.items():
        assert save(make(S.var("data")), {"data": shape}, Path(folder) / f"{name}-symbol.json")


def layers(folder, seeds):
    """Writes each recipe's draws with their results, and again with one size changed."""
    for recipe, seed in itertools.product(RECIPES, range(int(seeds))):
        draw, path = Draw(seed), Path(folder) / f"{recipe}.{seed}.json"
        symbol = RECIPES[recipe](draw)
        values = save(symbol, draw.shapes, path)
        # A projected LSTM crashes MXNet on a CPU.
        if values and symbol.attr("projection_size") is None:
            normal = np.random.default_rng(seed).normal
            feeds = {name: np.float32(normal(size=values[name][1])) for name in symbol.list_inputs()}
            feeds.update({name: abs(feeds[name]) for name in symbol.list_auxiliary_states()})
            np.savez(f"{path}.in.npz", **feeds)
            with contextlib.suppress(mx.MXNetError):
                run(path, f"{path}.in.npz", f"{path}.out.npz")
        shape = draw.choice(list(draw.shapes.values()))
        shape[draw.randrange(len(shape))] = draw.randint(1, 7)
        save(symbol, draw.shapes, Path(folder) / f"{recipe}.{seed}.resized.json")


if __name__ == "__main__":
    {"models": models, "layers": layers, "run": run}[sys.argv[1]](*sys.argv[2:])
