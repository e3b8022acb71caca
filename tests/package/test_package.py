"""The Python package. `install_routes.py wheel` runs these tests on an installed wheel too."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorlint

ROOT = Path(__file__).resolve().parents[2]
CLASSIFIER, HALVE = ROOT / "examples/classifier.onnxtxt", ROOT / "examples/halve.onnxtxt"
PIXELS = np.arange(12, dtype=np.float32).reshape(3, 1, 2, 2) / 4 - 1


def parse(graph):
    return onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 20]>' + graph)


def proto():
    return onnx.parser.parse_model(CLASSIFIER.read_text())


def python(*words, **options):
    """Python, with the package that these tests import."""
    folder = Path(tensorlint.__file__).parents[1]
    return subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True, check=False, **options)


def test_the_readme_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)  # noqa: S102
    np.testing.assert_allclose(names["scores"].sum(axis=1), 1, rtol=1e-6)


def test_importing_needs_neither_onnx_nor_numpy():
    code = "import sys; sys.modules.update(onnx=None, numpy=None); import tensorlint as t; "
    done = python("-c", code + f"p = {str(CLASSIFIER)!r}; t.assert_same(p, t.edit(p, opset=13)); print(t.check(p))")
    assert (done.stdout, done.stderr) == ("No faults in 1 file.\n", "")


def test_the_module_is_the_program():
    done = python("-m", "tensorlint", "check", "--deny-warnings", "-", input=HALVE.read_text())
    assert done.returncode == 1
    assert "truncating-division" in done.stdout


@pytest.mark.parametrize("command", ["check", "infer", "summary", "run"])
def test_a_result_prints_as_the_command_line_does(command):
    done = python("-m", "tensorlint", command, str(HALVE))
    assert str(getattr(tensorlint, command)(HALVE)) == (done.stdout + done.stderr).rstrip()


@pytest.mark.parametrize(
    "model", [CLASSIFIER, str(CLASSIFIER), CLASSIFIER.read_bytes(), proto(), proto().SerializeToString()], ids=type
)
def test_a_model_is_a_path_bytes_or_a_proto(model):
    assert tensorlint.infer(model)["features"].shape == [1, 4]
    assert tensorlint.diff(model, model).verdict == "same"
    assert tensorlint.summary(model).parameters == {"float": 8, "int64": 2}


def test_run_gives_what_onnx_runtime_does():
    (wanted,) = onnxruntime.InferenceSession(proto().SerializeToString()).run(None, {"pixels": PIXELS[:1]})
    result = tensorlint.run(proto(), {"pixels": PIXELS[:1]}, values="feat*")
    assert list(result.outputs) == ["scores", "features"]
    np.testing.assert_allclose(result["scores"], wanted, rtol=1e-5)


def test_any_name_and_any_layout_of_array_can_be_an_input():
    model = parse(
        'g (float[2,3] file, string[1] "a/b:0") => (float[2,3] y, string[1] s) { y = Neg (file) s = Identity ("a/b:0") }'
    )
    file = np.arange(6, dtype=np.float32).reshape(3, 2).T
    result = tensorlint.run(model, {"file": file, "a/b:0": np.array(["é"], object)})
    np.testing.assert_array_equal(result["y"], -file)
    assert result["s"].tolist() == ["é"]


def test_edit_gives_bytes_or_writes_a_file(tmp_path):
    in_memory = tensorlint.edit(proto(), dynamic="pixels:0=batch", rename={"scores": "y"}, expose="logits")
    session = onnxruntime.InferenceSession(in_memory.model)
    assert [it.shape for it in session.run(["y", "logits"], {"pixels": PIXELS})] == [(3, 2), (3, 2)]
    written = tensorlint.edit(CLASSIFIER, tmp_path / "part.onnx", extract="logits", from_="active")
    assert [node.op_type for node in written.to_proto().graph.node] == ["MatMul"]
    assert str(tmp_path) in str(written)


def test_weights_in_other_files_need_a_path(tmp_path):
    model = proto()
    model.graph.initializer[1].CopyFrom(onnx.numpy_helper.from_array(np.ones((4, 2), np.float32), "weights"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0, location="m.bin")
    with pytest.raises(tensorlint.TensorlintError, match="needs a path"):
        tensorlint.edit(tmp_path / "m.onnx", opset=13)


def test_a_difference_comes_with_its_input():
    a, b = (parse(f"g (float[N] x) => (float[N] y) {{ y = {op} (x) }}") for op in ("Relu", "Abs"))
    result = tensorlint.diff(a, b)
    assert (result.verdict, result.differences[0].suspects[0]) == ("differs", "y")
    assert result.witness["x"].min() < 0
    with pytest.raises(AssertionError, match="differs-from-reference"):
        tensorlint.assert_same(a, b)


def test_models_that_cannot_be_compared_are_not_the_same():
    other = parse("g (float[N] x, float[N] z) => (float[N] y) { y = Add (x, z) }")
    with pytest.raises(AssertionError, match="paired by position"):
        tensorlint.assert_same(proto(), other)


def test_assert_clean_fails_on_a_warning():
    tensorlint.assert_clean(proto())
    tensorlint.assert_clean(HALVE, ignore="truncating-division")
    with pytest.raises(AssertionError, match="3 / 2 is 1"):
        tensorlint.assert_clean(HALVE)


def test_precision_gives_a_model_that_survives():
    model = parse("g (float[N] x) => (float[N] y) { s = Mul (x, x) y = Sqrt (s) }")
    inputs = {"x": np.array([300, 1000], np.float32)}
    result = tensorlint.precision(model, inputs=inputs)
    assert result.verdict == "unsafe"
    np.testing.assert_allclose(onnxruntime.InferenceSession(result.model).run(None, inputs)[0], [300, 1000], rtol=1e-3)


def test_a_job_that_cannot_be_done_raises_with_the_cause(tmp_path):
    with pytest.raises(tensorlint.TensorlintError, match="cannot read .*missing.onnx"):
        tensorlint.check(tmp_path / "missing.onnx")
    with pytest.raises(tensorlint.TensorlintError, match="did you mean `logits`"):
        tensorlint.edit(proto(), expose="logit")
    with pytest.raises(tensorlint.TensorlintError, match="pixels"):
        tensorlint.run(proto(), {"pixels": PIXELS})
    with pytest.raises(TypeError, match="not int"):
        tensorlint.check(3)
