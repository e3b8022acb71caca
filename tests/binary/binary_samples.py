"""Models that hold everything that ONNX text cannot spell, and ways to run tensorlint on them."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tool import BINARY

FLOAT = TensorProto.FLOAT
UNKNOWN_FIELDS = b"\xc0\x3e\x2a" + b"\xca\x3e\x03abc" + b"\xd3\x3e\x08\x01\xd4\x3e"  # A number, a string and a group.


def tensorlint(*words, text=None, status=0, **options):
    done = subprocess.run(
        [BINARY, *map(str, words)], input=text and text.encode(), capture_output=True, check=False, **options
    )
    assert done.returncode == status, done.stderr.decode()
    return (done.stderr if status == 2 else done.stdout).decode()


def diagnostics(path, status=0):
    report = json.loads(tensorlint("check", path, "--no-kernels", "--format", "json", status=status))
    return [found for found in report["diagnostics"] if found["severity"] in ("error", "warning")]


def load(path):
    return onnx.load(path, load_external_data=False)


def replaced(text, old, new):
    assert old in text, text
    return text.replace(old, new)


def edit(path, old, new):
    Path(path).write_bytes(replaced(Path(path).read_bytes().decode(), old, new).encode())


class Editor:
    """What an editor plugin does."""

    def __init__(self, path):
        viewed = json.loads(tensorlint("view", path, "--format", "json"))
        self.path, self.text, self.revision = path, viewed["text"], viewed["revision"]

    def save(self, text):
        self.revision = tensorlint("save", self.path, "--revision", self.revision, text=text).strip()
        return load(self.path)

    def refusal(self, text):
        before = Path(self.path).read_bytes()
        reason = tensorlint("save", self.path, "--revision", self.revision, text=text, status=2)
        assert Path(self.path).read_bytes() == before
        return reason


def weight(name, *shape, seed=0):
    return numpy_helper.from_array(np.random.default_rng(seed).standard_normal(shape, np.float32), name)


def with_hidden_fields(message):
    message.doc_string = f"about {type(message).__name__}"
    if hasattr(message, "metadata_props"):
        message.metadata_props.add(key="origin", value='line 1\r\n"two" \\n')
    message.MergeFromString(UNKNOWN_FIELDS)
    return message


def runnable():
    """y = Softmax(x @ w + b), with doc strings, metadata and unknown fields on every part."""
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["h"], "product"),
        helper.make_node("Add", ["h", "b"], ["z"]),
        helper.make_node("Softmax", ["z"], ["y"], axis=1),
    ]
    inputs = [helper.make_tensor_value_info("x", FLOAT, ["N", 32], shape_denotation=["DATA_BATCH", "DATA_FEATURE"])]
    outputs = [helper.make_tensor_value_info("y", FLOAT, ["N", 4])]
    weights = [weight("w", 32, 4), numpy_helper.from_array(np.array([1, 2, 3, 4], np.float32), "b")]
    graph = helper.make_graph(nodes, "main", inputs, outputs, weights)
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)], producer_name="test")
    graph = model.graph
    graph.quantization_annotation.add(tensor_name="w").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="b")
    for part in [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.node[2].attribute]:
        with_hidden_fields(part)
    return model


def sparse(name):
    indices = numpy_helper.from_array(np.array([1, 4], np.int64))
    return helper.make_sparse_tensor(weight(name, 2), indices, [2, 3])


def awkward():
    """Every form that onnx's printer drops, or prints as text that its parser rejects."""
    model = runnable()
    graph = model.graph
    for dtype in sorted(set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}):
        for count in (5, 2001):
            array = (np.arange(count) % 2).astype(helper.tensor_dtype_to_np_dtype(dtype))
            graph.initializer.append(numpy_helper.from_array(array, f"raw_{dtype}_{count}"))
            graph.initializer.append(helper.make_tensor(f"typed_{dtype}_{count}", dtype, [count], array))
    bits = np.array([0x7FC01234, 0xFFC00000, 0x80000000, 1, 0x7F800000], np.uint32)
    graph.initializer.append(numpy_helper.from_array(bits.view(np.float32), "payloads"))
    graph.initializer.add(name="strings", data_type=TensorProto.STRING, dims=[3], string_data=[b"\xff", b"\r\0", b"ok"])
    graph.initializer.add(name="no strings", data_type=TensorProto.STRING, dims=[0])
    graph.initializer.add(name="short", data_type=FLOAT, dims=[3], raw_data=b"1234")
    graph.initializer.add(name="future", data_type=99, dims=[1], raw_data=b"1")
    graph.sparse_initializer.append(sparse("thin"))
    graph.input.add(name="seq")
    graph.value_info.append(helper.make_tensor_value_info("h", FLOAT, ["", -1, None, "a + b"]))
    graph.value_info.add(name="z").type.opaque_type.domain = "a.b"
    graph.value_info.add(name="m").type.map_type.value_type.sequence_type.SetInParent()

    def branch(name):
        constant = with_hidden_fields(helper.make_node("Constant", [], ["c"], value=weight("a.b", 100, seed=1)))
        return helper.make_graph([constant], name, [], [helper.make_empty_tensor_value_info("c")])

    odd = helper.make_node("Odd op", ["", "x", ""], ["", "0"], "a/b", domain="a..b", overload="v 2")
    odd.attribute.extend(
        [
            helper.make_attribute("tensors", [weight("t", 2), weight("u", 100)]),
            helper.make_attribute("graphs", [branch("g")]),
            helper.make_attribute("type", helper.make_tensor_type_proto(FLOAT, [2])),
            helper.make_attribute("none", [], attr_type=onnx.AttributeProto.STRINGS),
            helper.make_attribute("bytes", [b"\xfe", b"fine"]),
            helper.make_attribute("floats", [float("nan"), -float("inf"), 1.0, 1e-45]),
            onnx.AttributeProto(name="left out", type=onnx.AttributeProto.INT),
        ]
    )
    graph.node.extend(
        [
            helper.make_node("If", ["x"], ["i"], then_branch=branch("torch-jit-export"), else_branch=branch("inf_1")),
            helper.make_node("Constant", [], ["s"], sparse_value=sparse("")),
            helper.make_node("NoResult", ["x"], []),
            odd,
        ]
    )
    body = helper.make_node("LeakyRelu", ["a"], ["map"])
    body.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    default = helper.make_attribute("slope", 0.5)
    function = helper.make_function("local", "F", ["a"], ["map"], [body], model.opset_import, ["k"], [default])
    function.value_info.append(helper.make_tensor_value_info("a", FLOAT, [1]))
    model.functions.append(with_hidden_fields(function))
    model.training_info.add().algorithm.CopyFrom(branch("training"))
    model.configuration.add(name="two", num_devices=2)
    return model


def save_with_external_data(model, path, location="weights.bin"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=256)


def run_in_onnxruntime(path):
    import onnxruntime

    session = onnxruntime.InferenceSession(str(path))
    return session.run(None, {"x": np.linspace(-1, 1, 64, dtype=np.float32).reshape(2, 32)})[0]
