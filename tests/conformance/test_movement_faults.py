"""The ops that move data report an error exactly where ONNX Runtime refuses to load or run the graph."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import size_idioms
import tool

SIZES = {"N": 2, "H": 3, "W": 4}

# `X` is float[2,3,4]. Each body maps to the code of its one error, or to None if it runs.
CASES = {
    "Y = Reshape (X, [5, 5])": "shape-mismatch",
    "Y = Reshape (X, [5, -1])": "shape-mismatch",
    "Y = Reshape (X, [-1, -1])": "invalid-operand",
    "Y = Reshape (X, [-2, 12])": "negative-size",
    "Y = Reshape (X, [2, 3, 4, 0])": "invalid-operand",
    "Y = Reshape <allowzero = 1> (X, [0, -1])": "invalid-operand",
    "Y = Reshape (X, 24)": "rank-mismatch",
    "Y = Flatten <axis = 4> (X)": "invalid-axis",
    "Y = Flatten <axis = 3> (X)": None,
    "Y = Squeeze (X, [1])": "shape-mismatch",
    "Y = Squeeze (h, [0, -1])": None,
    "Y = Unsqueeze (X, [1, -4])": "invalid-axis",
    "Y = Unsqueeze (X, 0)": None,
    "Y = Transpose <perm = [1, 0]> (X)": "rank-mismatch",
    "Y = Transpose <perm = [0, 1, 1]> (X)": "invalid-axis",
    "Y = Expand (X, [2, 2, 4])": "shape-mismatch",
    "Y = Expand (X, [-1, 3, 4])": "negative-size",
    "Y = Expand (X, [5, 1, 1, 1])": None,
    "Y = Tile (X, [2, 2])": "invalid-operand",
    "T = Transpose (X); Y = Concat <axis = 0> (X, T)": "shape-mismatch",
    "Y = Concat <axis = 0> (X, hf)": "rank-mismatch",
    "Y, Z = Split <axis = 2> (X, [1, 2])": "shape-mismatch",
    "Y, Z = Split <axis = 2> (X, [1, 2, 1])": "operand-count",
    "Y, Z, A = Split <num_outputs = 3> (hf)": "shape-mismatch",
    "Y, Z, A = Split <axis = 2, num_outputs = 3> (X)": None,
    "Y = Slice (X, [0], [2], [1], [0])": "invalid-operand",
    "Y = Slice (X, [0, 0], [2])": "invalid-operand",
    "Y = Slice (X, [0], [2], [3])": "invalid-axis",
    "Y = Slice (X, [99], [-99])": None,
    "Y = Pad (X, [1, 1])": "invalid-operand",
    "Y = Pad (X, [0, -2, 0, 0, -2, 0])": "negative-size",
    'Y = Pad <mode = "reflect"> (X, [0, 3, 0, 0, 0, 0])': "shape-mismatch",
    'Y = Pad <mode = "wrap"> (X, [0, 3, 0, 0, 0, 0])': None,
    "Y = Gather <axis = 1> (X, [0, 3])": "index-out-of-range",
    "Y = Gather <axis = 1> (X, -4)": "index-out-of-range",
    "Y = Gather <axis = 1> (X, -3)": None,
    "r = Range (0, 2000, 1); i = Add (r, 1); t = ConstantOfShape ([2000]); Y = Gather (t, i)": "index-out-of-range",
    "Y = GatherElements (X, [0])": "rank-mismatch",
    "Y = GatherND (X, [0, 0, 0, 0])": "shape-mismatch",
    "Y = GatherND (X, [1, 3])": "index-out-of-range",
    "Y = ScatterND (X, [0, 1], [1.0, 2.0])": "shape-mismatch",
    "Y = ScatterElements (hf, [0], [1.0, 2.0])": "shape-mismatch",
    "Y = Range (0, 5, 0)": "invalid-operand",
    "Y = ConstantOfShape ([2, -1])": "negative-size",
    "Y = EyeLike (X)": "rank-mismatch",
    "Y = OneHot ([0], 3, [0.0, 1.0, 2.0])": "shape-mismatch",
    "Y, I = TopK (X, [5])": "shape-mismatch",
    "k = Sub ([1], [1]); Y, I = TopK (X, k)": None,
    "Y = ReverseSequence (X, [1, 1, 2])": None,
    "Y = ReverseSequence (X, [1, 1])": "shape-mismatch",
    "T = Unsqueeze (X, [0]); Y = DepthToSpace <blocksize = 2> (T)": "shape-mismatch",
    "T = Unsqueeze (X, [0]); Y = SpaceToDepth <blocksize = 2> (T)": "shape-mismatch",
}


def runs(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        session.run(None, {"X": np.ones(list(SIZES.values()), np.float32)})
    except Exception:  # noqa: BLE001 ONNX Runtime's errors share no other base class.
        return False
    return True


@pytest.mark.parametrize("body", CASES)
def test_errors_match_what_onnx_runtime_refuses(body, tmp_path):
    model = size_idioms.model(body)
    path = tmp_path / "case.onnxtxt"
    onnx.save(model, path)
    model.graph.output.append(onnx.ValueInfoProto(name="Y"))
    assert runs(model) == (CASES[body] is None)

    outcome = tool.call("check", path, "--format", "json", *(f"--dim={name}={size}" for name, size in SIZES.items()))
    errors = [found["code"] for found in json.loads(outcome.stdout)["diagnostics"] if found["severity"] == "error"]
    assert errors == ([CASES[body]] if CASES[body] else [])
