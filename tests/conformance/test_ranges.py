"""Every value that ONNX Runtime computes, and every result of ONNX's node tests, lies in its range."""

import os
import shutil

import node_cases
import numpy as np
import onnx
import pytest
import random_graphs
from onnx import numpy_helper
from ranges import Findings, compare

SEEDS = int(os.environ.get("RANGE_SEEDS", "300"))


def test_the_values_of_random_graphs_lie_in_their_ranges(tmp_path):
    findings = Findings()
    for seed in range(SEEDS):
        builder = random_graphs.grow(seed, "")
        model = random_graphs.whole_model(builder)
        runs = [run for run in builder.runs if not random_graphs.is_out_of_scope(builder, run)]
        if not model.graph.output or not runs:
            continue
        onnx.save(model, tmp_path / "model.onnx")
        run = runs[seed % len(runs)]
        inputs = {value.name: run.values[value.name] for value in model.graph.input}
        made = {name: run.values[name] for name in random_graphs.tensors(builder, run)}
        dims = [f"--dim={name}={size}" for name, size in run.sizes.items() if seed % 2 and is_input_dim(model, name)]
        compare(tmp_path / "model.onnx", inputs, made, findings, f"seed {seed}", *dims)
    assert not findings.outside, "\n".join(findings.outside)
    print(f"{findings.bounded} of {findings.floats} float values have finite bounds")
    # A range of everything would hold too.
    assert findings.bounded > 0.7 * findings.floats > 0


def is_input_dim(model, name):
    return any(dim.dim_param == name for value in model.graph.input for dim in value.type.tensor_type.shape.dim)


def arrays(folder, kind, declared):
    tensors = [(value, folder / "data" / f"{kind}_{at}.pb") for at, value in enumerate(declared)]
    tensors = [(value, path) for value, path in tensors if value.type.HasField("tensor_type") and path.exists()]
    read = {value.name: numpy_helper.to_array(onnx.load_tensor(path)) for value, path in tensors}
    # The narrow types of ml_dtypes.
    return {name: it.astype(np.float64) if it.dtype.kind == "V" else it for name, it in read.items()}


@pytest.mark.parametrize("part", range(2))
def test_the_results_of_the_node_tests_lie_in_their_ranges(part, tmp_path):
    findings = Findings(slack=1e-6)
    for case in node_cases.load()[part::2]:
        model = shutil.copy(case.folder / "model.onnx", tmp_path)
        graph = onnx.load(model).graph
        inputs, outputs = arrays(case.folder, "input", graph.input), arrays(case.folder, "output", graph.output)
        compare(tmp_path / "model.onnx", inputs, outputs, findings, case.name)
    assert not findings.outside, "\n".join(findings.outside)
    print(f"{findings.bounded} of {findings.floats} float values have finite bounds")
    assert findings.bounded > 0.55 * findings.floats > 0
