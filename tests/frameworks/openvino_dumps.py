"""Writes OpenVINO IR files, each beside the types that OpenVINO itself gives. Needs openvino, torch and torchvision.

python openvino_dumps.py FOLDER
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset15 as ops
import torch
import torch.nn.functional as F
from torch import nn
from torchvision import models

DTYPES = {"f32": "float", "f16": "float16", "f64": "double", "bf16": "bfloat16", "boolean": "bool"}
DTYPES |= {
    f"{short}{bits}": f"{long}{bits}" for short, long in (("i", "int"), ("u", "uint")) for bits in (4, 8, 16, 32, 64)
}


class Forward(nn.Module):
    """A function of the input and some layers."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def segmenter(make):
    return Forward(lambda x, net: net(x)["out"], make(weights=None, weights_backbone=None, num_classes=3))


def u_net(x, down, up, grouped, norm, slope, last):
    skip = down(F.pad(x, (1, 1, 1, 1), mode="reflect"))
    y = grouped(up(F.max_pool2d(skip, 3, 2, 1, ceil_mode=True)))
    y = F.interpolate(slope(norm(y)), size=skip.shape[2:], mode="bilinear", align_corners=True)
    y = F.interpolate(F.avg_pool2d(torch.cat([y, skip], 1), 2), scale_factor=2.0)
    y = F.interpolate(F.instance_norm(y), scale_factor=1.5, mode="bicubic")
    y = F.pixel_shuffle(last(y), 2)
    return y.argmax(1), F.adaptive_avg_pool2d(y, (3, 2)), F.adaptive_max_pool2d(y, 2), y.softmax(1).topk(2, 1)[0]


def activations(x):
    each = [F.relu6, F.hardswish, F.hardsigmoid, F.hardtanh, F.silu, F.mish, F.elu, F.selu, F.celu, F.softplus]
    each += [F.leaky_relu, F.softsign, F.logsigmoid, F.gelu, torch.tanh, torch.erf, torch.exp, torch.sign, torch.round]
    y = torch.stack([function(x) for function in each]).sum(0)
    y = F.local_response_norm(F.normalize(y), 3) + F.glu(y.repeat(1, 2, 1, 1), 1).abs().rsqrt()
    y = torch.where((y > 0) & ~(y >= 2), y, y.cumsum(-1)).roll(1, 2).flip(3)[:, :, 1:-1:2, None]
    return y.log_softmax(1), y.amax((1, 2)), y.var(-1), y.flatten(1).unbind(0)[0], F.unfold(x, 3), y.chunk(2, 1)[1]


def decoder(tokens, embed, positions, qkv, norm, out):
    batch, length = tokens.shape
    x = norm(embed(tokens) + positions(torch.arange(length)))
    q, k, v = (part.view(batch, length, 4, 8).transpose(1, 2) for part in qkv(x).split(32, 2))
    angles = torch.arange(length)[:, None] * torch.ones(8)
    q = q * angles.cos() + torch.cat([-q[..., 4:], q[..., :4]], -1) * angles.sin()
    k = k[:, :2].repeat_interleave(2, 1)
    scores = torch.einsum("bhqd,bhkd->bhqk", q, k).masked_fill(torch.ones(length, length).tril() == 0, -1e9)
    y = scores.softmax(-1) @ v + F.scaled_dot_product_attention(q, k, v, is_causal=True)
    y = y.transpose(1, 2).reshape(batch, length, -1)
    return out((y * torch.rsqrt(y.pow(2).mean(-1, keepdim=True) + 1e-6))[:, -1])


def unrolled(x, lstm, gru, rnn):
    state = None
    for step in range(3):
        state = lstm(x[:, step], state)
    return rnn(gru(state[0]))


def recurrent(kind, **options):
    return Forward(lambda x, net, head: head(net(x)[0][:, -1]), kind(6, 8, **options), nn.LazyLinear(3))


IMAGE, SEQUENCE = ((1, 3, 64, 64), (-1, 3, -1, -1)), ((2, 5, 6), (-1, -1, 6))
CLASSIFIERS = ["mobilenet_v2", "mobilenet_v3_small", "efficientnet_b0", "shufflenet_v2_x0_5", "squeezenet1_1"]
CLASSIFIERS += ["regnet_y_400mf", "mnasnet0_5"]
# Each maker, with a static shape and a dynamic one.
NETS = {name: (getattr(models, name), *IMAGE) for name in CLASSIFIERS} | {
    "googlenet": (lambda: models.googlenet(init_weights=False, aux_logits=False), *IMAGE),
    "densenet": (lambda: models.DenseNet(4, (2, 2), 8), *IMAGE),
    "convnext": (
        lambda: models.ConvNeXt([models.convnext.CNBlockConfig(*c) for c in ((8, 16, 1), (16, None, 1))]),
        *IMAGE,
    ),
    "vit": (lambda: models.VisionTransformer(64, 16, 1, 2, 16, 32), IMAGE[0], (-1, 3, 64, 64)),
    "swin": (lambda: models.SwinTransformer([4, 4], 8, [2, 2], [2, 2], [7, 7]), IMAGE[0], (-1, 3, 64, 64)),
    "lraspp": (lambda: segmenter(models.segmentation.lraspp_mobilenet_v3_large), *IMAGE),
    "deeplab": (lambda: segmenter(models.segmentation.deeplabv3_mobilenet_v3_large), *IMAGE),
    "u_net": (
        lambda: Forward(
            u_net,
            nn.Conv2d(3, 8, 3),
            nn.ConvTranspose2d(8, 8, 3, 2, 1, 1),
            nn.ConvTranspose2d(8, 8, 2, 2, groups=4),
            nn.GroupNorm(2, 8),
            nn.PReLU(8),
            nn.Conv2d(16, 8, 3, padding="same", dilation=2, groups=2),
        ),
        (1, 3, 22, 18),
        IMAGE[1],
    ),
    "activations": (lambda: Forward(activations), (2, 4, 6, 6), (-1, 4, -1, -1)),
    "transformer": (
        lambda: Forward(lambda x, net: net(x, x), nn.Transformer(6, 2, 1, 1, 8, batch_first=True)),
        *SEQUENCE,
    ),
    "decoder": (
        lambda: Forward(
            decoder, nn.Embedding(50, 32), nn.Embedding(16, 32), nn.Linear(32, 96), nn.LayerNorm(32), nn.Linear(32, 50)
        ),
        (2, 5),
        (-1, -1),
    ),
    "lstm": (lambda: recurrent(nn.LSTM, num_layers=2, bidirectional=True, batch_first=True), *SEQUENCE),
    "gru": (lambda: recurrent(nn.GRU, num_layers=2), *SEQUENCE),
    "rnn": (lambda: recurrent(nn.RNN, nonlinearity="relu", bidirectional=True), *SEQUENCE),
    "cells": (
        lambda: Forward(unrolled, nn.LSTMCell(6, 8), nn.GRUCell(8, 4), nn.RNNCell(4, 3)),
        SEQUENCE[0],
        (-1, 5, 6),
    ),
}
THROUGH_ONNX = ["mobilenet_v3_small", "squeezenet1_1", "vit", "lraspp", "transformer", "decoder", "lstm", "gru", "rnn"]


def converted(name, form):
    make, static, dynamic = NETS[name]
    example = torch.ones(static, dtype=torch.int64 if name == "decoder" else torch.float32)
    net = make().eval()
    net(example)
    if form != "onnx":
        return ov.convert_model(
            net, example_input=example, input=[ov.PartialShape(list(dynamic if form == "dynamic" else static))]
        )
    exported, axes = io.BytesIO(), {"x": [axis for axis, size in enumerate(dynamic) if size < 0]}
    torch.onnx.export(net, (example,), exported, dynamo=False, opset_version=17, input_names=["x"], dynamic_axes=axes)
    return ov.convert_model(exported)


def iterated(loop, shape):
    """An LSTM cell in the body of a TensorIterator or a Loop, and an If on its last state."""

    def parameter(*dims, name=None):
        return ops.parameter(list(dims), np.float32, name=name)

    x, step, hidden, cell = parameter(*shape, name="x"), parameter(2, 1, 6), parameter(2, 8), parameter(2, 8)
    weights = [np.ones(dims, np.float32) for dims in ((32, 6), (32, 8), (32,))]
    lstm = ops.lstm_cell(ops.squeeze(step, 1), hidden, cell, *weights, 8)
    results = [ops.result(value) for value in (*lstm.outputs(), ops.unsqueeze(lstm.output(0), 1), ops.constant(True))]
    node = ops.loop(ops.gather(ops.shape_of(x), 1, 0), ops.constant(True)) if loop else ops.tensor_iterator()
    node.set_function(ov.Model(results if loop else results[:3], [step, hidden, cell]))
    if loop:
        node.set_special_body_ports([-1, 3])
    node.set_sliced_input(step, x.output(0), 0, 1, 1, -1, 1)
    for state, result in zip((hidden, cell), results, strict=False):
        node.set_merged_input(state, ops.constant(np.zeros((2, 8), np.float32)).output(0), result.output(0))
    last = node.get_iter_value(results[0].output(0), -1)
    every = node.get_concatenated_slices(results[2].output(0), 0, 1, 1, -1, 1)
    node.validate_and_infer_types()
    choice = ops.if_op(ops.greater(ops.reduce_sum(last, [0, 1]), np.float32(0)).output(0))
    taken = [parameter(2, 8), parameter(2, 8)]
    given = [ops.result(ops.relu(taken[0])), ops.result(ops.tanh(taken[1]))]
    choice.set_then_body(ov.Model(given[:1], taken[:1]))
    choice.set_else_body(ov.Model(given[1:], taken[1:]))
    choice.set_input(last, *taken)
    return ov.Model([ops.result(choice.set_output(*given)), ops.result(every)], [x])


def types_of(model):
    values = {}
    for node in model.get_ops():
        for output in node.outputs() if node.get_type_name() != "Result" else ():
            dtype, shape = output.get_element_type().to_string(), output.get_partial_shape()
            if dtype in DTYPES and shape.rank.is_static:
                dims = [dim.get_length() if dim.is_static else None for dim in shape]
                values[f"{node.get_friendly_name()}:{node.get_input_size() + output.get_index()}"] = [
                    DTYPES[dtype],
                    dims,
                ]
    return values


def save(model, path, static):
    """Writes the model, its types, and for a dynamic one its types at the shape `static`."""
    ov.save_model(model, path)
    model = ov.Core().read_model(path)
    truths = {"truth": {"args": [], "faulty": False, "values": types_of(model)}}
    if model.is_dynamic():
        parameter = model.get_parameters()[0]
        ty = f"{DTYPES[parameter.get_element_type().to_string()]}{list(static)}"
        model.reshape(list(static))
        args = ["--input", f"{parameter.get_friendly_name()}:0={ty}"]
        # Reshaping a model may add layers.
        values = {name: ty for name, ty in types_of(model).items() if name in truths["truth"]["values"]}
        truths["bound"] = {"args": args, "faulty": False, "values": values}
    for suffix, truth in truths.items():
        Path(f"{path}.{suffix}.json").write_text(json.dumps(truth))


JOBS = {
    f"{name}_{form}": (converted, (name, form), static)
    for name, (_, static, _) in NETS.items()
    for form in ("static", "dynamic", "onnx")[: 3 if name in THROUGH_ONNX else 2]
} | {
    f"{kind}_{form}": (iterated, (kind == "loop", shape), (2, 5, 6))
    for kind in ("tensor_iterator", "loop")
    for form, shape in (("static", (2, 5, 6)), ("dynamic", (2, -1, 6)))
}


def dump(name, folder):
    """The path of a model's IR, which is written unless it is there."""
    (make, arguments, static), path = JOBS[name], Path(folder) / f"{name}.xml"
    if not Path(f"{path}.truth.json").exists():
        torch.backends.mha.set_fastpath_enabled(False)
        with torch.no_grad():
            save(make(*arguments), path, static)
    return path


if __name__ == "__main__":
    for job in JOBS:
        dump(job, sys.argv[1])
