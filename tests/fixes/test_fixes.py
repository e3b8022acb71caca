"""Applies every fix of every fixture, and has onnx and ONNX Runtime judge the result."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from tool import BINARY

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = sorted((ROOT / "tests" / "fixtures").rglob("*.onnxtxt"))


def directive(text, name):
    return " ".join(re.findall(rf"^# {name}: (.*)$", text, re.MULTILINE))


def check(text, folder, *flags):
    """The diagnostics of `text`, and the file's text afterwards."""
    path = folder / "model.onnxtxt"
    path.write_text(text, encoding="utf-8")
    command = [BINARY, "check", path, "--format", "json", *shlex.split(directive(text, "args")), *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["diagnostics"], path.read_text(encoding="utf-8")


def apply(text, edits):
    starts = [0, *(match.end() for match in re.finditer("\n", text))]
    for edit in reversed(edits):
        start, end = starts[edit["line"] - 1] + edit["column"], starts[edit["end_line"] - 1] + edit["end_column"]
        text = text[: start - 1] + edit["text"] + text[end - 1 :]
    return text


def load(text):
    options = ort.SessionOptions()
    options.log_severity_level = 4
    return ort.InferenceSession(onnx.parser.parse_model(text).SerializeToString(), options)


def run(text, fill):
    """The outputs for inputs from `fill(position, shape)`, with 3 for every dynamic dim."""
    feeds = {}
    for position, value in enumerate(onnx.parser.parse_model(text).graph.input):
        tensor = value.type.tensor_type
        shape = [dim.dim_value or 3 for dim in tensor.shape.dim]
        feeds[value.name] = np.asarray(fill(position, shape)).astype(
            onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        )
    return load(text).run(None, feeds)


def seeded(position, shape):
    return np.random.default_rng(position).uniform(1, 9, shape)


def results_if_it_runs(text):
    try:
        return run(text, seeded)
    except Exception:  # noqa: BLE001 - ONNX Runtime's exceptions have no common base but this.
        return None


def errors(diagnostics):
    return sum(diagnostic["severity"] == "error" for diagnostic in diagnostics)


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_every_fix_gives_a_valid_model_and_safe_ones_the_same_results(fixture, tmp_path):
    text = fixture.read_text(encoding="utf-8")
    diagnostics, _ = check(text, tmp_path)
    fixes = [fix for diagnostic in diagnostics for fix in diagnostic["fixes"]]
    before = results_if_it_runs(text) if any(fix["safe"] for fix in fixes) else None
    for fix in fixes:
        fixed = apply(text, fix["edits"])
        left, _ = check(fixed, tmp_path)
        assert errors(left) <= errors(diagnostics), fix["title"]
        if errors(left):
            # The fixture has another fault, which this fix is not for.
            has_more = any(step["message"].startswith("also: ") for it in diagnostics for step in it["related"])
            assert len(diagnostics) > 1 or has_more, fix["title"]
            left, fixed = check(fixed, tmp_path, "--fix", "--unsafe-fixes")
            if errors(left):
                continue
        onnx.checker.check_model(onnx.parser.parse_model(fixed), full_check=True)
        load(fixed)
        if fix["safe"] and before is not None:
            for old, new in zip(before, run(fixed, seeded), strict=True):
                np.testing.assert_array_equal(old, new, err_msg=fix["title"], strict=True)


@pytest.mark.parametrize(
    "fixture", [it for it in FIXTURES if "# gives:" in it.read_text("utf-8")], ids=lambda it: it.stem
)
def test_a_fixed_division_keeps_its_fractions(fixture, tmp_path):
    text = fixture.read_text(encoding="utf-8")
    _, fixed = check(text, tmp_path, "--fix", "--unsafe-fixes")
    first, *_ = run(fixed, lambda position, shape: np.full(shape, 2) if position else [3, 4, 5])
    assert first.ravel().tolist() == [float(number) for number in directive(text, "gives").split(",")]
