"""Layers report an error exactly where ONNX Runtime refuses them, and say which sizes are at fault."""

import json

import numpy as np
import onnx
import pytest
import tool
from single_nodes import MICROSOFT, Call, Fixed, reference


def ones(*shape):
    return np.ones(shape, np.float32)


def fixed(*values, dtype=np.float32):
    return Fixed(np.array(values, dtype))


IMAGE = ones(1, 4, 5, 5)
TOKENS = ones(2, 3, 16)
POOL = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1}

# Each call with the code of its one error, and words of the message.
REFUSED = [
    (Call("Conv", [IMAGE, ones(2, 3, 3, 3)]), "shape-mismatch", "axis 1 of `x0` is 4 and axis 1 of `x1` is 3"),
    (Call("Conv", [IMAGE, ones(2, 4, 3, 3)], {"group": 2}), "shape-mismatch", "4 in each of 2 groups"),
    (Call("Conv", [IMAGE, ones(3, 2, 3, 3)], {"group": 2}), "shape-mismatch", "not a multiple of 2"),
    (Call("Conv", [IMAGE, ones(2, 4, 7, 3)]), "shape-mismatch", "at least 7"),
    (Call("Conv", [IMAGE, ones(2, 4, 3)]), "rank-mismatch", "of rank 4"),
    (Call("Conv", [IMAGE, ones(2, 4, 3, 3), ones(4)]), "shape-mismatch", "a bias for each output channel"),
    (Call("Conv", [IMAGE, ones(2, 4, 3, 3)], {"pads": [1, 1]}), "invalid-attribute", "4 values in `pads`"),
    (Call("Conv", [IMAGE, ones(2, 4, 3, 3)], {"kernel_shape": [2, 2]}), "shape-mismatch", "`kernel_shape`"),
    (Call("ConvTranspose", [IMAGE, ones(2, 4, 3, 3)]), "shape-mismatch", "input channels"),
    (Call("ConvTranspose", [IMAGE, ones(4, 2, 3, 3)], {"output_padding": [1, 0]}), "invalid-attribute", "stride of 1"),
    (Call("MaxPool", [IMAGE], {"kernel_shape": [2]}), "rank-mismatch", "an input of rank 3"),
    (Call("MaxPool", [IMAGE], {"kernel_shape": [8, 2]}), "shape-mismatch", "at least 8"),
    (Call("AveragePool", [IMAGE], {"kernel_shape": [2, 2], "strides": [0, 1]}), "invalid-attribute", "not 0"),
    (Call("GlobalAveragePool", [ones(2, 3)]), "rank-mismatch", "3 or more"),
    (Call("Resize", [IMAGE, None, fixed(2, 2)]), "shape-mismatch", "each of 4 axes"),
    (Call("Resize", [IMAGE, None, fixed(1, 1, 0, 2)]), "invalid-operand", "above 0"),
    (Call("Resize", [IMAGE, None, fixed(1, 1, 2, 2), fixed(1, 4, 9, 9, dtype=int)]), "invalid-operand", "both"),
    (Call("Resize", [IMAGE, None, None, fixed(1, 4, -9, 9, dtype=int)]), "negative-size", "element 2 of `x3` is -9"),
    (Call("BatchNormalization", [IMAGE, *[ones(3)] * 4]), "shape-mismatch", "for each channel"),
    (Call("LayerNormalization", [IMAGE, ones(4)]), "shape-mismatch", "cannot broadcast `x1`"),
    (Call("GroupNormalization", [IMAGE, ones(4), ones(4)], {"num_groups": 3}), "shape-mismatch", "multiple of 3"),
    (Call("LSTM", [TOKENS, ones(1, 8, 9), ones(1, 8, 2)], {"hidden_size": 2}), "shape-mismatch", "input feature"),
    (Call("GRU", [TOKENS, ones(1, 8, 16), ones(1, 8, 2)], {"hidden_size": 2}), "shape-mismatch", "is 8, not 6"),
    (Call("GridSample", [IMAGE, ones(1, 2, 2, 3)]), "shape-mismatch", "a coordinate for each spatial axis"),
    (Call("Attention", [TOKENS] * 3, {"q_num_heads": 3, "kv_num_heads": 3}, opset=23), "shape-mismatch", "heads"),
    (Call("Attention", [IMAGE, *[ones(1, 3, 5, 5)] * 2], opset=23), "shape-mismatch", "for each key head"),
    (Call("MultiHeadAttention", [TOKENS, ones(2, 3, 8), TOKENS], {"num_heads": 2}, domain=MICROSOFT),
     "shape-mismatch", "heads of the same size"),
    (Call("BiasGelu", [TOKENS, ones(8)], domain=MICROSOFT), "shape-mismatch", "BiasGelu needs a bias"),
    (Call("FusedMatMul", [TOKENS, ones(16, 4)], {"transB": 1}, domain=MICROSOFT), "shape-mismatch", "`x0` is 16"),
]  # fmt: skip

# Calls that ONNX Runtime runs, with the code of their one warning and both results, or with none.
RUN = [
    (Call("MaxPool", [IMAGE], POOL), "pooling-window", ["3x3", "4x4"]),
    (Call("MaxPool", [IMAGE], POOL, opset=22), None, []),
    (Call("MaxPool", [ones(1, 1, 6, 6)], POOL), None, []),
    (Call("AveragePool", [IMAGE], POOL), "pooling-window", ["3x3", "4x4"]),
    (Call("Resize", [ones(1, 10), None, fixed(1, 0.9)]), "resize-length", ["gives 9", "gives 8"]),
    (Call("Resize", [ones(1, 7), None, fixed(1, 0.6)]), None, []),
]


def reports(call, folder):
    """The errors and warnings of `check`."""
    onnx.save(call.model(), folder / "case.onnx")
    found = json.loads(tool.call("check", folder / "case.onnx", "--format", "json").stdout)["diagnostics"]
    return [(one["severity"], one["code"], one["message"]) for one in found if one["severity"] in ("error", "warning")]


@pytest.mark.parametrize(("call", "code", "words"), REFUSED, ids=str)
def test_what_onnx_runtime_refuses_is_one_error(call, code, words, tmp_path):
    assert reference(call) is None
    [(severity, found, message)] = reports(call, tmp_path)
    assert (severity, found) == ("error", code)
    assert words in message


@pytest.mark.parametrize(("call", "code", "results"), RUN, ids=str)
def test_only_a_disagreement_between_tools_is_a_warning(call, code, results, tmp_path):
    assert reference(call) is not None
    found = reports(call, tmp_path)
    assert [one[:2] for one in found] == ([("warning", code)] if code else [])
    assert all(result in found[0][2] for result in results)
