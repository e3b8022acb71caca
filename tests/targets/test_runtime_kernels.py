"""`--target onnxruntime` against ONNX Runtime itself: an error exactly where a valid model fails to load."""

import json

import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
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
