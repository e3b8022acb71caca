"""Small models that do or do not survive float16, and running them as a GPU would."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'
WIDTH = 64
NORM = """
  squares = Pow (h, two)
  mean = ReduceMean (squares, last)
  safe = Add (mean, eps)
  root = Sqrt (safe)
  normed = Div (h, root)
"""
CONSTANTS = "<float two = {2}, float eps = {1e-6}, int64[1] last = {-1}>"


def with_weights(text, **scales):
    """The model of `text`, with a seeded square matrix for each of `scales`."""
    model = onnx.parser.parse_model(HEADER + text)
    for seed, (name, scale) in enumerate(scales.items()):
        weights = np.random.default_rng(seed).normal(0, scale / WIDTH**0.5, (WIDTH, WIDTH)).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model


def normed(scale):
    """Two products with an RMS norm between. Its squares pass 65504 from a scale of about 100 on."""
    body = f"h = MatMul (X, first) {NORM} Y = MatMul (normed, second)"
    signature = f"(float[N,{WIDTH}] X) => (float[N,{WIDTH}] Y)"
    return with_weights(f"g {signature} {CONSTANTS} {{ {body} }}", first=scale, second=1)


def features(rows=8, seed=0):
    return {"X": np.random.default_rng(seed).normal(size=(rows, WIDTH)).astype(np.float32)}


def run(model, feeds):
    """The first output. ONNX Runtime must load the model, but onnx's evaluator runs it: on a CPU, ONNX Runtime keeps
    float32 between float16 nodes, and so hides their overflow."""
    onnxruntime.InferenceSession(model.SerializeToString())
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)[0]


def error(model, exact, feeds):
    """The relative distance of `model`'s first output from that of `exact`."""
    expected = run(exact, feeds).astype(np.float64)
    return float(np.linalg.norm(run(model, feeds) - expected) / np.linalg.norm(expected))


def all_float16(model):
    """`model` with every float32 constant, input and output in float16."""
    half = onnx.ModelProto.FromString(model.SerializeToString())
    for tensor in half.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    for value in [*half.graph.input, *half.graph.output]:
        value.type.tensor_type.elem_type = TensorProto.FLOAT16
    return half


def halved(feeds):
    return {name: array.astype(np.float16) for name, array in feeds.items()}
