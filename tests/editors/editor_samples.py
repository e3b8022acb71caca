"""The files that the tests open, and ONNX Runtime as the judge of what is saved."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

HEADER = '<ir_version: 10, opset_import: ["" : 21]>\n'
HALVE = f"""{HEADER}halve (int64[N] X) => (float[N] Y) <int64 two = {{2}}> {{
  half = Div (X, two)
  Y = Cast <to = 1> (half)
}}
"""
LAYER = f"""{HEADER}layer (float[N,4,6] features, float[6,8] weights) => (float[N,4,8] Y) {{
  turned = Transpose <perm = [0, 1, 2]> (features)
  active = Relu (turned)
  product = MatMul (active, weights)
  Y = Tanh (product)
}}
"""
BROKEN_LAYER = LAYER.replace("[0, 1, 2]", "[0, 2, 1]")
CORE_ML_PACKAGE = Path(__file__).parents[1] / "frameworks/packages/small.mlpackage"
WEIGHTS = np.random.default_rng(0).standard_normal((3, 4096), dtype=np.float32)


def write(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


def write_binary(path: Path) -> Path:
    """A truncating division before a MatMul with real weights, and a doc string that the text cannot spell."""
    model = onnx.parser.parse_model(f"""{HEADER}project (int64[3] X) => (float[4096] Y) <int64 two = {{2}}> {{
      half = Div (X, two)
      real = Cast <to = 1> (half)
      Y = MatMul (real, weights)
    }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "weights"))
    model.graph.node[2].doc_string = "kept"
    onnx.save(model, path)
    return path


def export(path: Path, weight: float, op: str = "Add", external: bool = True) -> Path:
    """Writes over `path` in place, as exporters do. The model gives `weight op 2`, whatever its input."""
    model = onnx.parser.parse_model(f"""{HEADER}exported (int64[3] X) => (float Y) <float two = {{2}}> {{
      top = ReduceMax <keepdims = 0> (weights)
      Y = {op} (top, two)
    }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(1000, weight, np.float32), "weights"))
    data = path.with_name(f"{path.name}.data")
    data.unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=external, location=data.name)
    return path


def result_of(path: Path) -> float:
    return float(onnxruntime.InferenceSession(path).run(None, {"X": np.array([3, 4, 5])})[0])


def run_on_3_4_5(model: onnx.ModelProto) -> np.ndarray:
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"X": np.array([3, 4, 5])})[0]


def assert_projects(path: Path, quotients: list[float]) -> None:
    model = onnx.load(path)
    np.testing.assert_allclose(run_on_3_4_5(model), np.float32(quotients) @ WEIGHTS, atol=1e-5)
    assert WEIGHTS.tobytes() in [tensor.raw_data for tensor in model.graph.initializer]
    assert model.graph.node[-1].doc_string == "kept"


def chain(count: int, op: str = "Relu") -> str:
    """Node `i` is on line `i + 2`."""
    nodes = "".join(f"  v{index + 1} = {op} (v{index})\n" for index in range(count))
    return f"{HEADER}chain (float[N,8] v0) => (float[N,8] v{count}) {{\n{nodes}}}\n"


def stack_of_layers(faulty: int) -> str:
    """Forty layers of three nodes, labelled as the TorchScript exporter does. One has a Softmax over no axis."""
    nodes = ['["/Relu"] h0 = Relu (X)']
    for layer in range(40):
        nodes += [
            f'["/layer.{layer}/MatMul"] p{layer} = MatMul (h{layer}, W)',
            f'["/layer.{layer}/Softmax"] s{layer} = Softmax <axis = {7 if layer == faulty else 1}> (p{layer})',
            f'["/layer.{layer}/Tanh"] h{layer + 1} = Tanh (s{layer})',
        ]
    body = "".join(f"  {node}\n" for node in nodes)
    return f"{HEADER}stack (float[N,2] X) => (float[N,2] h40) <float[2,2] W = {{1, 2, 3, 4}}> {{\n{body}}}\n"
