"""A run holds integers at their true width, and lets go of each weight after its last use."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from tool import BINARY

MIB = 1 << 20
# A process of its own, since a child's peak starts from that of whatever forked it.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"
)


def dequantized_layers():
    nodes = "".join(f"f{i} = DequantizeLinear (w{i}, s) x{i + 1} = MatMul (x{i}, f{i})\n" for i in range(16))
    return f"g (float[1,2048] x0) => (float[1,2048] x16) <float s = {{0.001}}> {{ {nodes} }}", 16, 2048


def one_integer_product():
    return "g (uint8[1,8192] x) => (int32[1,8192] y) { y = MatMulInteger (x, w0) }", 1, 8192


@pytest.mark.parametrize("make", [dequantized_layers, one_integer_product])
def test_64_mib_of_int8_weights_run_in_under_200_mib(make, tmp_path):
    graph, count, size = make()
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}')
    weights = np.random.default_rng(0).integers(-9, 9, (count, size, size), np.int8)
    model.graph.initializer.extend(numpy_helper.from_array(it, f"w{i}") for i, it in enumerate(weights))
    onnx.save(model, tmp_path / "m.onnx")
    peak = subprocess.check_output([sys.executable, "-c", MEASURE, BINARY, "run", tmp_path / "m.onnx"])
    assert weights.nbytes == 64 * MIB
    assert int(peak) < 200 * MIB
