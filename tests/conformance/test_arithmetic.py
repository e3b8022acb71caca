"""Corners of the arithmetic ops that the node tests and the random graphs leave out."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import tool
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

CODE_BOOKS = ("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s")

# The opset, the inputs, the result's dtype and the nodes.
AGAINST_RUNTIME = [
    (21, "float[3,3,2] a", "float", 'Y = Einsum <equation = "iij->ji"> (a)'),
    (21, "float[2,3] a, float[3,4] b, float[4,2] c", "float", 'Y = Einsum <equation = "ab,bc,ca->a"> (a, b, c)'),
    (21, "float[2,1,3,4] a, float[1,5,4,2] b", "float", 'Y = Einsum <equation = "...ij,...jk"> (a, b)'),
    (21, "float[2,3] a, float[4] b", "float", 'Y = Einsum <equation = "aB,c->c"> (a, b)'),
    (21, "int64[2,3] a, int64[3] b", "int64", 'Y = Einsum <equation = "bA,A"> (a, b)'),
    (21, "float[2,0] a, float[0,3] b", "float", "Y = MatMul (a, b)"),
    (21, "int32[3] a, int32[2,3,4] b", "int32", "Y = MatMul (a, b)"),
    (21, "uint8[2,3,4] a, int8[4,5] b, uint8 p, int8[5] q", "int32", "Y = MatMulInteger (a, b, p, q)"),
    (21, "float[2,5,3] a, float[2,3,3] s", "int8", "Y = QuantizeLinear <block_size = 2, output_dtype = 3> (a, s)"),
    (21, "int8[2,3,4] a, float[3] s, int8[3] z", "float", "Y = DequantizeLinear <axis = -2> (a, s, z)"),
    (21, "float[3,5] a", "uint8", "Y, s, z = DynamicQuantizeLinear (a)"),
    (17, "float[2,7,3,2] a", "float", "n = Constant <value_int = 12> () Y = DFT <inverse = 1> (a, n)"),
    (17, "float[2,11,1] a", "float", "n = Constant <value_int = 9> () Y = DFT <onesided = 1> (a, n)"),
    (17, "float[2,40] a, float[15] w", "float", "n = Constant <value_int = 4> () Y = STFT (a, n, w)"),
    (11, "float[2,3,4] a", "float", "Y = LogSoftmax (a)"),
    (11, "float[2,3,4] a", "float", "Y = Hardmax (a)"),
    (21, "float[2,4,4] a", "float", "Y = Det (a)"),
    (21, "float[8] a", "float", "s = Cast <to = 8> (a) Y = Cast <to = 1> (s)"),
    (21, "int64[8] a", "int64", "s = Cast <to = 8> (a) Y = Cast <to = 7> (s)"),
    (21, "int64[8] a", "uint64", "u = Cast <to = 13> (a) Y = Max (u, u) "),
]

# The nodes, the code and the witness.
WITNESSES = [
    ("a = Constant <value = int32 {128}> () Y = Cast <to = 3> (a)", "int8", "lossy-cast", "128 becomes -128"),
    ("a = Constant <value = float {70000}> () Y = Cast <to = 10> (a)", "float16", "lossy-cast", "70000 becomes inf"),
    ("a = Constant <value = float {1e-12}> () Y = Cast <to = 10> (a)", "float16", "lossy-cast", "1e-12 becomes 0"),
    ("a = Constant <value = int8 {100}> () Y = Add (a, a)", "int8", "integer-overflow", "100 + 100 is -56, not 200"),
    ("a = Constant <value = int8 {3}> () z = Sub (a, a) Y = Mod (a, z)", "int8", "division-by-zero", "3 % 0"),
]


def model_of(opset, inputs, dtype, nodes):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}]> g ({inputs}) => ({dtype}[] Y) {{ {nodes} }}'
    )


def feed_for(model):
    random, feed = np.random.default_rng(0), {}
    for value in model.graph.input:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        feed[value.name] = np.asarray(random.uniform(0 if dtype.kind == "u" else -9, 9, shape)).astype(dtype)
    return feed


def run(model, feed, folder):
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "in.npz", **feed)
    outcome = tool.call("run", folder / "model.onnx", "--inputs", folder / "in.npz", "--outputs", folder / "out.npz")
    assert outcome.status == 0, outcome.complaint
    return np.load(folder / "out.npz")["Y"]


@pytest.mark.parametrize("case", AGAINST_RUNTIME, ids=lambda case: case[3])
def test_values_agree_with_onnx_runtime(case, tmp_path):
    model = model_of(*case)
    feed = feed_for(model)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(["Y"], feed)[0]
    np.testing.assert_allclose(run(model, feed, tmp_path), expected, rtol=1e-4, atol=1e-3, strict=True)


@pytest.mark.parametrize(("axis", "shape"), [("", "4,5"), (", axis = 1", "3,4"), (", axis = 0", "2")])
def test_an_old_broadcast_lines_up_at_its_axis(axis, shape, tmp_path):
    model = model_of(6, f"float[2,3,4,5] a, float[{shape}] b", "float", f"Y = Sub <broadcast = 1{axis}> (a, b)")
    feed = feed_for(model)
    trailing = 4 - int(axis[-1]) - feed["b"].ndim if axis else 0
    np.testing.assert_array_equal(
        run(model, feed, tmp_path), feed["a"] - feed["b"].reshape(feed["b"].shape + (1,) * trailing)
    )


@pytest.mark.parametrize("name", [name for name in GGUF_FORMATS if not name.endswith(CODE_BOOKS)])
def test_packed_blocks_decode_as_in_the_reference(name, tmp_path):
    weights, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    node = f'Y = DequantizePacked <format = "{name}", shape = [8, {weights}]> (x)'
    model = model_of(29, f"uint8[{8 * size}] x", "float", node)
    feed = {"x": np.random.default_rng(0).integers(0, 256, 8 * size, np.uint8)}
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model).run(None, feed)[0]
    np.testing.assert_array_equal(run(model, feed, tmp_path), expected)


@pytest.mark.parametrize(("nodes", "dtype", "code", "witness"), WITNESSES)
def test_a_lossy_step_is_reported_with_its_witness(nodes, dtype, code, witness, tmp_path):
    onnx.save(model_of(21, "", dtype, nodes), tmp_path / "model.onnx")
    found = json.loads(tool.call("check", tmp_path / "model.onnx", "--format", "json").stdout)["diagnostics"]
    assert [each["code"] for each in found if witness in each["message"]] == [code], found
