"""Every size idiom resolves to expressions that give ONNX Runtime's executed shapes."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import shapes
import size_idioms
import tool

SIZES = [(1, 1, 1), (2, 2, 5), (3, 7, 3), (2, 12, 1), (1, 21, 7), (2, 35, 6)]


@pytest.mark.parametrize("name", size_idioms.IDIOMS)
def test_the_idiom_resolves(name, tmp_path: Path):
    model = size_idioms.model(size_idioms.IDIOMS[name])
    path = tmp_path / "idiom.onnxtxt"
    onnx.save(model, path)
    report = tool.infer(path)
    assert isinstance(report, dict) and report["status"] == 0, report

    values = [value for node in model.graph.node[1:] for value in node.output]
    model.graph.output.extend(onnx.ValueInfoProto(name=value) for value in values)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    for shape in SIZES:
        sizes = dict(zip("NHW", shape, strict=True))
        for value, array in zip(values, session.run(values, {"X": np.ones(shape, np.float32)}), strict=True):
            dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            verdict = shapes.judge(value, report["values"].get(value), dtype, array.shape, sizes)
            assert verdict.kind == "exact", f"at {sizes}: {verdict.detail}"
        assert all(shapes.evaluate(requirement, sizes) for requirement in report["requirements"])
