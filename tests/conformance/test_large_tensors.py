"""Kernels at sizes at which they are cut into pieces for several threads: the other suites' tensors are all small."""

import os
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from tool import BINARY

IMAGE, TOKENS = (2, 24, 61, 67), (3, 150, 300)
# The nodes, and the shape of each float input.
CASES = {
    "conv": ("y = Conv <pads = [1, 0, 1, 2], strides = [1, 2]> (a, b, c)", [IMAGE, (70, 24, 3, 3), (70,)]),
    "pointwise": ("y = Conv <group = 2> (a, b)", [IMAGE, (140, 12, 1, 1)]),
    "one_sample": ("y = Conv (a, b)", [(1, 64, 9, 9), (300, 64, 3, 3)]),
    "depthwise": ("y = Conv <group = 24, pads = [4, 4, 4, 4], dilations = [2, 2]> (a, b)", [IMAGE, (48, 1, 5, 5)]),
    "pool": ("y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (a)", [IMAGE]),
    "average": ("y = GlobalAveragePool (a)", [IMAGE]),
    "resize": (
        's = Constant <value_floats = [1.0, 1.0, 2.5, 2.0]> ()\ny = Resize <mode = "linear"> (a, "", s)',
        [IMAGE],
    ),
    "tall_product": ("y = MatMul (a, b)", [TOKENS, (300, 130)]),
    "wide_product": ("y = Gemm <transB = 1> (a, b)", [(40, 300), (900, 300)]),
    "attention": ("t = Transpose <perm = [0, 2, 1]> (a)\ns = MatMul (a, t)\nh = Tanh (s)\ny = Softmax (h)", [TOKENS]),
    "norm": (
        "n = LayerNormalization (a, b)\ne = Erf (n)\nh = HardSwish (e)\ny = Mul (h, c)",
        [TOKENS, (300,), (150, 1)],
    ),
    "mean": ("k = Constant <value_ints = [-1]> ()\ny = ReduceMean (a, k)", [TOKENS]),
    "half": ("h = Cast <to = 10> (a)\ny = Cast <to = 1> (h)", [TOKENS]),
    "integers": (
        """p, s, z = DynamicQuantizeLinear (a)
        q, t, w = DynamicQuantizeLinear (b)
        m = MatMulInteger (p, q, z, w)
        y = Cast <to = 1> (m)""",
        [(150, 700), (700, 300)],
    ),
}


def run_on(cores, folder):
    command = [BINARY, "run", "m.onnx", "--inputs", "in.npz", "--outputs", f"{len(cores)}.npz"]
    subprocess.run(command, cwd=folder, check=True, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    return np.load(folder / f"{len(cores)}.npz")["y"]


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="it sets the number of threads through the cores")
@pytest.mark.parametrize("name", CASES)
def test_one_thread_and_all_give_the_same_bits_and_what_onnx_runtime_does(name, tmp_path):
    nodes, shapes = CASES[name]
    random = np.random.default_rng(0)
    feed = {key: random.standard_normal(shape, np.float32) for key, shape in zip("abc", shapes, strict=False)}
    inputs = ", ".join(f"float{list(array.shape)} {key}" for key, array in feed.items())
    text = f'<ir_version: 10, opset_import: ["" : 21]>\ng ({inputs}) => (float[] y) {{\n{nodes}\n}}'
    model = onnx.shape_inference.infer_shapes(onnx.parser.parse_model(text), data_prop=True)
    onnx.save(model, tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", **feed)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (wanted,) = onnxruntime.InferenceSession(tmp_path / "m.onnx", options).run(None, feed)

    cores = os.sched_getaffinity(0)
    alone, together = run_on({min(cores)}, tmp_path), run_on(cores, tmp_path)
    assert alone.tobytes() == together.tobytes()
    np.testing.assert_allclose(together, wanted, rtol=1e-3, atol=1e-4 * np.abs(wanted).max())
