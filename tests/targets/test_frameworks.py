"""The cases against the real frameworks. Opt in by naming an interpreter that has one:

TENSORLINT_PYTHON_OPENVINO=~/openvino/bin/python pytest tests/targets
"""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from target_cases import HERE, check, load, tensorlint

CASES = load()
IMPORTERS = ("onnxruntime", "openvino", "tvm")


def fixed_text(case, folder):
    path = folder / "fixed.onnxtxt"
    path.write_text(case.text)
    tensorlint("check", path, "--target", case.target, "--fix", "--unsafe-fixes")
    return path.read_text()


@cache
def measure(target):
    """The framework's version, and its result for each case's name, before and after the fix."""
    python = os.environ.get(f"TENSORLINT_PYTHON_{target.upper()}")
    if not python:
        pytest.skip(f"TENSORLINT_PYTHON_{target.upper()} is not set")
    jobs = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case in (case for case in CASES if case.target == target):
            for is_fixed in (False, True)[: 2 if case.fix and target in IMPORTERS else 1]:
                model, inputs = folder / f"{len(jobs)}.onnx", folder / f"{len(jobs)}.npz"
                onnx.save(onnx.parser.parse_model(fixed_text(case, folder) if is_fixed else case.text), model)
                np.savez(inputs, **case.feed())
                jobs[case.name, is_fixed] = {"model": str(model), "inputs": str(inputs), "native": case.native}
        command = [python, HERE / "frameworks.py", target]
        done = subprocess.run(
            command, input=json.dumps([*jobs.values()]), stdout=subprocess.PIPE, text=True, check=True
        )
    answer = json.loads(done.stdout)
    return answer["version"], dict(zip(jobs, answer["results"], strict=True))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_framework_gives_what_the_case_records(case):
    result = measure(case.target)[1][case.name, False]
    if case.gives == "refusal":
        assert "refusal" in result
    elif isinstance(case.gives, str):
        assert f"{result['dtype']}{result['shape']}".replace(" ", "") == case.gives
    elif result["dtype"].startswith("float"):
        np.testing.assert_allclose(result["values"], case.gives, rtol=1e-6 if result["dtype"] == "float32" else 0)
    else:
        assert result["values"] == case.gives


@pytest.mark.parametrize("case", [case for case in CASES if case.fix and case.target in IMPORTERS], ids=str)
def test_after_the_fix_the_framework_agrees_with_us(case, tmp_path):
    result = measure(case.target)[1][case.name, True]
    fixed_text(case, tmp_path)
    np.savez(tmp_path / "in.npz", **case.feed())
    tensorlint("run", tmp_path / "fixed.onnxtxt", "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    ours = np.load(tmp_path / "out.npz")["Y"]
    theirs = np.array(result["values"], result["dtype"]).reshape(result["shape"])
    np.testing.assert_allclose(theirs, ours, rtol=1e-6, strict=True)


@pytest.mark.parametrize("target", sorted({case.target for case in CASES}))
def test_messages_name_the_installed_version(target, tmp_path):
    version = measure(target)[0].split("-")[0].split("+")[0]
    path = tmp_path / "case.onnxtxt"
    path.write_text(next(case for case in CASES if case.target == target).text)
    assert version in check(path, "--target", target)[0]["message"]
