"""Every adapter against what its framework gave, as `record.py` wrote it down. No framework is needed.

`recordings/shortfalls.json` lists the graphs that tensorlint cannot type or run in full. It is exact: a graph that is
listed and now works fails too, until it is taken off.
"""

import base64
import json
import lzma
from pathlib import Path

import numpy as np
import pytest
import ranges
from recorded import DRAWN_FAULTS, SAMPLES, faults, misses, tensorlint

FOLDER = Path(__file__).with_name("recordings")
FRAMEWORKS = ["mil", "mxnet", "openvino", "relax", "torch"]
SHORTFALLS = json.loads((FOLDER / "shortfalls.json").read_text())


def cases(framework, folder):
    """Each recorded case, with the path at which its graph is written."""
    for line in lzma.decompress((FOLDER / f"{framework}.jsonl.xz").read_bytes()).splitlines():
        case = json.loads(line)
        path = folder / case["file"]
        path.write_text(case["text"])
        if "weights" in case:
            path.with_suffix(".bin").write_bytes(base64.b64decode(case["weights"]))
        yield case, path


def decoded(arrays):
    return {
        name: np.frombuffer(base64.b64decode(data), dtype).reshape(shape)
        for name, (dtype, shape, data) in arrays.items()
    }


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_types_are_those_of_the_framework(framework, tmp_path):
    partly_unknown = []
    for case, path in cases(framework, tmp_path):
        flags = case.get("flags", [])
        assert [it for it in faults(path, "--no-kernels", *flags) if it[0] not in DRAWN_FAULTS] == [], case["name"]
        wrong, unknown = misses(path, case["types"], "--ignore-declared", *flags)
        assert wrong == [], case["name"]
        if unknown:
            partly_unknown.append(case["name"])
    assert partly_unknown == SHORTFALLS[framework]["partly_unknown"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_results_are_those_of_the_framework(framework, tmp_path):
    inputs, outputs, not_run = tmp_path / "in.npz", tmp_path / "out.npz", []
    for case, path in cases(framework, tmp_path):
        if "outputs" not in case:
            continue
        np.savez(inputs, **decoded(case["inputs"]))
        ran = tensorlint("run", path, "--inputs", inputs, "--outputs", outputs)
        if ran.returncode == 2 and "cannot compute" in ran.stderr:
            not_run.append(case["name"])
            continue
        assert ran.returncode == 0, (case["name"], ran.stderr)
        ours, theirs = dict(np.load(outputs)), decoded(case["outputs"])
        if case["is_named"]:
            pairs = [(ours[name], theirs[name]) for name in ours if name in theirs]
        else:
            pairs = list(zip(ours.values(), theirs.values(), strict=True))
        assert pairs, case["name"]
        for own, recorded in pairs:
            assert own.shape == recorded.shape, case["name"]
            np.testing.assert_allclose(
                own, recorded, rtol=2e-3, atol=2e-3 if own.dtype == np.float16 else 2e-4, err_msg=case["name"]
            )
    assert not_run == SHORTFALLS[framework]["not_run"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_results_of_the_framework_lie_in_their_ranges(framework, tmp_path):
    findings = ranges.Findings()
    for case, path in cases(framework, tmp_path):
        if "outputs" not in case:
            continue
        inputs, results = decoded(case["inputs"]), decoded(case["outputs"])
        if not case["is_named"]:
            np.savez(tmp_path / "in.npz", **inputs)
            if tensorlint("run", path, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz").returncode:
                continue
            results = dict(zip(np.load(tmp_path / "out.npz"), results.values(), strict=True))
        ranges.compare(path, inputs, results, findings, case["name"], *case.get("flags", []))
    assert not findings.outside, "\n".join(findings.outside)
    print(f"{findings.bounded} of {findings.floats} float values have finite bounds")
    assert findings.bounded > 0.5 * findings.floats > 0


def test_a_sound_openvino_model_stays_sound_at_another_size():
    path, flags = SAMPLES / "openvino/batch-changed-on-a-sound-model.xml", ["--input", "x:0=float[2,8,4,4]"]
    assert faults(path, *flags) == []
    assert misses(path, {"probs:1": ["float", [2, 2, 4, 16]]}, *flags) == ([], [])


def test_an_openvino_slice_to_the_largest_integer_steps_backwards_to_nothing():
    assert faults(SAMPLES / "openvino/slice-backwards.xml") == []
