"""`--target onnxruntime` against ONNX Runtime itself: an error exactly where a valid model fails to load."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException
from target_cases import tensorlint

UNARY = "Abs Neg Relu LeakyRelu Elu Gelu Erf Tan Sqrt Floor Sign HardSwish Mish Softplus Softmax ArgMax NonZero Trilu"
REDUCTIONS = "ReduceSum ReduceMax ReduceMean ReduceL2 IsNaN Transpose Clip GlobalAveragePool"
BINARY = "Add Div Pow Max Mean Equal LessOrEqual MatMul PRelu BitwiseAnd"
OPS = dict.fromkeys(f"{UNARY} {REDUCTIONS}".split(), 1) | dict.fromkeys(BINARY.split(), 2)
DTYPES = [
    "FLOAT",
    "FLOAT16",
    "BFLOAT16",
    "DOUBLE",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "BOOL",
]


def valid_model(op, dtype, opset):
    inputs = [helper.make_tensor_value_info(f"x{at}", getattr(TensorProto, dtype), [2, 2, 2]) for at in range(OPS[op])]
    node = helper.make_node(op, [value.name for value in inputs], ["y"])
    graph = helper.make_graph([node], "g", inputs, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    try:
        return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return None


def loads(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        onnxruntime.InferenceSession(path, options)
    except Exception:  # noqa: BLE001 - its error types have no other base in common
        return False
    return True


@pytest.mark.parametrize("opset", [13, 18, 21, 24])
def test_an_error_is_given_exactly_where_loading_fails(opset, tmp_path):
    for op in (op for op in OPS if onnx.defs.has(op, opset)):
        for dtype in DTYPES:
            if model := valid_model(op, dtype, opset):
                onnx.save(model, tmp_path / f"{op}-{dtype}.onnx")
    paths = sorted(map(str, tmp_path.iterdir()))
    found = json.loads(tensorlint("check", *paths, "--target", "onnxruntime", "--format", "json"))["diagnostics"]
    refused = {path for path in paths if not loads(path)}
    assert len(refused) > 20
    assert {each["file"] for each in found if each["severity"] == "error"} == refused


@pytest.mark.parametrize(
    ("node", "good", "bad"),
    [
        ("CumSum <reverse = {}> (x, zero)", 1, 2),
        ("LRN <size = {}> (x)", 3, 2),
        ("LRN <size = 3, beta = {}> (x)", 0.5, 0.0),
        ("MaxPool <kernel_shape = [2, 2], pads = [0, 0, 0, {}]> (x)", 1, 2),
        ('Conv <auto_pad = "SAME_UPPER", dilations = [1, {}]> (x, x)', 1, 2),
        ("ReduceSum (x, {})", "first", "zero"),
        ('DepthToSpace <blocksize = 1, mode = "{}"> (x)', "DCR", ""),
        ("GRU <hidden_size = 1, clip = {}> (one, gates, gates)", 1.0, 0.0),
        ("RNN <hidden_size = 1, layout = {}> (one, one, one)", 0, 1),
    ],
)
def test_an_attribute_is_refused_exactly_where_onnx_runtime_refuses_it(node, good, bad, tmp_path):
    for value, is_refused in [(good, False), (bad, True)]:
        text = f"""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1,1,4,4] x) => (float[] y)
        <int64 zero = {{0}}, int64[1] first = {{0}}, float[1,1,1] one = {{1}}, float[1,3,1] gates = {{1, 1, 1}}> {{
          y = {node.format(value)}
        }}"""
        (tmp_path / "m.onnxtxt").write_text(text)
        try:
            session = onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString())
            session.run(None, {"x": np.ones((1, 1, 4, 4), np.float32)})
            assert not is_refused
        except (Fail, InvalidArgument, RuntimeException):
            assert is_refused
        report = tensorlint("check", tmp_path / "m.onnxtxt", "--target", "onnxruntime", "--format", "json")
        errors = [it["message"] for it in json.loads(report)["diagnostics"] if it["severity"] == "error"]
        assert [message.startswith("ONNX Runtime") for message in errors] == [True] * is_refused
