"""Editing a model on the command line, and running it in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import tool


def text(graph, opset=17):
    return f'<ir_version: 9, opset_import: ["" : {opset}, "local" : 1, "odd" : 1]>\n{graph}\n'


def load(path):
    return onnx.parser.parse_model(path.read_text()) if path.suffix == ".onnxtxt" else onnx.load(path)


def run(model, feed):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def draw(model, **sizes):
    """Seeded inputs. `rows` is the size of axis 0, and any other keyword that of a named dim."""
    random, feed = np.random.default_rng(0), {}
    for value in model.graph.input:
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in value.type.tensor_type.shape.dim]
        shape[:1] = [sizes["rows"]] if "rows" in sizes else shape[:1]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        numbers = random.standard_normal(shape) if dtype.kind == "f" else random.integers(-2, 2, shape)
        feed[value.name] = np.asarray(numbers, dtype)
    return feed


def edit(folder, source, *flags):
    """The model before and after. It is edited as text and as a binary, and both must come to the same nodes."""
    before, results = onnx.parser.parse_model(source), []
    (folder / "in.onnxtxt").write_text(source)
    onnx.save(before, folder / "in.onnx")
    for extension in ("onnxtxt", "onnx"):
        outcome = tool.call("edit", folder / f"in.{extension}", *flags, "-o", folder / f"out.{extension}")
        assert outcome.status == 0, outcome.complaint
        results.append(load(folder / f"out.{extension}"))
        onnx.checker.check_model(results[-1], full_check=True)
    of_text, of_binary = ([(it.op_type, it.input, it.output) for it in model.graph.node] for model in results)
    assert of_text == of_binary
    assert len(results[0].functions) == len(results[1].functions)
    return before, results[1]


def refusal(folder, source, *flags):
    """Why the edit is refused. Nothing may have been written."""
    (folder / "in.onnxtxt").write_text(source)
    outcome = tool.call("edit", folder / "in.onnxtxt", *flags, "-o", folder / "out.onnx")
    assert (outcome.status, outcome.stdout) == (2, ""), outcome.complaint
    assert [path.name for path in folder.iterdir()] == ["in.onnxtxt"]
    return outcome.stderr


def assert_close(found, wanted):
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


def ops(model):
    return [node.op_type for node in model.graph.node if node.op_type != "Constant"]
