"""Safe fixes, worked out under bindings, must leave ONNX Runtime's results as they were at every other size."""

import os
import subprocess

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from faulty_graphs import Maker
from onnxruntime.capi import onnxruntime_pybind11_state as state
from test_fixes import BINARY

GRAPHS = int(os.environ.get("SAFE_FIX_GRAPHS", "240"))
GROUPS = 8
SIZES = [(1, 4, 9), (3, 5, 5), (2, 6, 7), (1, 7, 4), (4, 11, 8)]


def results(text):
    """The outputs at each of the sizes, or None if ONNX Runtime refuses the model."""
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    # Some optimisations trust onnx's shape inference, which is wrong about the very pools that are tested here.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    random = np.random.default_rng(0)
    feeds = [{"X": random.uniform(-9, 9, (n, 2, h, w)), "Z": random.uniform(-9, 9, (2, 2, 5, 6))} for n, h, w in SIZES]
    try:
        session = ort.InferenceSession(onnx.parser.parse_model(text).SerializeToString(), options)
        return [session.run(None, {name: data.astype(np.float32) for name, data in feed.items()}) for feed in feeds]
    except (state.Fail, state.InvalidGraph, state.InvalidArgument):
        return None


def fix(maker, text, folder):
    """The text after `check --fix`, and how many fixes that applied."""
    flags, toml = maker.settings()
    (folder / "tensorlint.toml").write_text(toml)
    path = folder / "model.onnxtxt"
    path.write_text(text)
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder)}
    command = [BINARY, "check", path, "--fix", "--no-kernels", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    assert done.returncode in (0, 1), done.stderr
    return path.read_text(), sum(line.startswith("fixed ") for line in done.stderr.splitlines())


@pytest.mark.parametrize("group", range(GROUPS))
def test_safe_fixes_change_no_result_at_other_sizes(group, tmp_path):
    seeds = range(group, GRAPHS, GROUPS)
    compared = 0
    for seed in seeds:
        maker = Maker(seed)
        faulty, meant = maker.model()
        expected = results(meant)
        fixed, applied = fix(maker, faulty, tmp_path)
        got = results(fixed)
        if got is None:
            assert results(faulty) is None, f"seed {seed}: the fixes broke\n{fixed}"
        if expected is None or got is None:
            continue
        for sizes, wanted, found in zip(SIZES, expected, got, strict=True):
            for old, new in zip(wanted, found, strict=True):
                np.testing.assert_array_equal(old, new, err_msg=f"seed {seed} at {sizes}:\n{fixed}", strict=True)
        compared += applied > 0
    # A tool that fixed nothing would pass the comparison.
    assert compared >= 0.93 * len(seeds)
