"""Models as ONNX Runtime's own tools leave them."""

import numpy as np
import onnx
import onnxruntime
import tool
from onnx import numpy_helper
from shapes import evaluate

NETWORK = """<ir_version: 10, opset_import: ["" : 21]>
g (float[N,3,H,W] X) => (float[N,20,1,1] Y, float[N,20,?,?] Z) <float[4] scales = {1, 1, 2, 2}> {
  a = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (X, first)
  b = Relu (a)
  c = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (b)
  d = Conv (c, second)
  e = AveragePool <kernel_shape = [2, 2]> (d)
  Z = Resize <mode = "nearest", coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (e, , scales)
  Y = GlobalAveragePool (d)
}"""
SIZES = {"N": 2, "H": 21, "W": 34}
FEEDS = {"X": np.random.default_rng(0).random((2, 3, 21, 34), np.float32)}


def network():
    model = onnx.parser.parse_model(NETWORK)
    for name, shape in [("first", (32, 3, 3, 3)), ("second", (20, 32, 1, 1))]:
        model.graph.initializer.append(
            numpy_helper.from_array(np.random.default_rng(1).random(shape, np.float32), name)
        )
    return model


def assert_shapes_are_inferred(path, expected):
    values = tool.infer(path)["values"]
    for name, array in zip("YZ", expected, strict=True):
        assert [evaluate(str(dim), SIZES) for dim in values[name]["shape"]] == [{size} for size in array.shape]


def test_a_model_saved_after_every_optimization_keeps_its_shapes(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "fast.onnx"), 3
    expected = onnxruntime.InferenceSession(network().SerializeToString(), options).run(None, FEEDS)
    assert_shapes_are_inferred(tmp_path / "fast.onnx", expected)
    assert tool.errors([tmp_path / "fast.onnx"]) == {tmp_path / "fast.onnx": []}
    assert tool.call("check", tmp_path / "fast.onnx", "--target", "onnxruntime").status == 0


def test_unsorted_nodes_are_one_error_and_are_still_inferred_and_run(tmp_path):
    model, path = network(), tmp_path / "unsorted.onnx"
    model.graph.node.reverse()
    onnx.save(model, path)
    expected = onnxruntime.InferenceSession(path).run(None, FEEDS)
    assert [error.split(":")[0] for error in tool.errors([path])[path]] == ["unsorted-nodes"]
    assert_shapes_are_inferred(path, expected)
    np.savez(tmp_path / "in.npz", **FEEDS)
    assert tool.call("run", path, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz").status == 0
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["Z"], expected[1], rtol=1e-4)
