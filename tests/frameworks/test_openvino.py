"""OpenVINO IR against OpenVINO's own types and results. Needs openvino, torch and torchvision.

`OPENVINO_DUMPS` names a folder in which the converted models are kept from run to run.
"""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

ov = pytest.importorskip("openvino")
pytest.importorskip("torchvision")

import numpy as np
import torch
from openvino_dumps import JOBS, dump, types_of
from openvino_layers import RECIPES, ops, v1, v8
from openvino_programs import CORE, execute, layers
from recorded import DRAWN_FAULTS, by_symbols, compare, diagnostics, faults, tensorlint

ELEMENTWISE = re.compile(r'<layer [^>]*type="(?:Add|Multiply|ReLU|Sigmoid|Tanh)".*?<output>(.*?)</output>', re.DOTALL)
# OpenVINO reads these at sizes that break their specification, and then fails to run them or reads past a tensor's end.
UNCHECKED = re.compile(r".*backprop_data|lstm|gru|rnn|prelu|reshape|variadic_split|topk|scatter_update|gather_nd")


@pytest.fixture(params=JOBS)
def model(request, tmp_path_factory):
    return dump(request.param, os.environ.get("OPENVINO_DUMPS") or tmp_path_factory.getbasetemp())


def test_types_are_inferred_without_the_printed_ones(model):
    for recorded in model.parent.glob(f"{model.name}.*.json"):
        truth = json.loads(recorded.read_text())
        assert compare(model, truth["values"], *truth["args"]) == ([], [])


def test_a_sound_model_has_no_fault(model):
    assert [it["message"] for it in diagnostics(model) if it["code"] != "probe-incomplete"] == []


def test_without_its_weights_a_model_has_one_warning_and_no_wrong_type(model, tmp_path):
    alone = shutil.copy(model, tmp_path)
    assert [code for code, _ in faults(alone)] == ["missing-external-data"]
    assert compare(alone, json.loads(Path(f"{model}.truth.json").read_text())["values"])[0] == []


def test_a_false_dim_is_an_error_that_names_it(model, tmp_path):
    text, path = model.read_text(), tmp_path / model.name
    shutil.copy(model.with_suffix(".bin"), tmp_path)
    sizes = [
        (layer.start(1) + dim.start(1), layer.start(1) + dim.end(1))
        for layer in ELEMENTWISE.finditer(text)
        for dim in re.finditer(r"<dim>(\d+)<", layer[1])
    ]
    for start, end in random.Random(model.name).choices(sizes, k=2):
        path.write_text(f"{text[:start]}7919{text[end:]}")
        [found] = diagnostics(path, "--no-kernels")
        assert (found["code"], found["severity"]) == ("declaration-mismatch", "error")
        assert "not 7919" in found["message"]
        assert found["line"] == text.count("\n", 0, start) + 1


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_layer_has_the_types_that_openvino_gives(recipe, tmp_path):
    for path, feeds in layers(recipe, tmp_path):
        values = types_of(CORE.read_model(path))
        assert compare(path, values) == ([], []), path
        assert [fault for fault in faults(path) if fault[0] not in DRAWN_FAULTS] == [], path
        # Squeeze takes a dynamic axis to be 1.
        if recipe != "squeeze":
            flags, symbols = by_symbols({f"{name}:0": values[f"{name}:0"] for name in feeds})
            assert compare(path, values, *flags, symbols=symbols)[0] == [], path


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_layer_is_refused_only_at_sizes_that_openvino_refuses(recipe, tmp_path):
    for path, _ in layers(recipe, tmp_path):
        text, draw = path.read_text(), random.Random(path.name)
        shapes = re.finditer(r'type="Parameter".*\s+<data shape="(.*?)"', text)
        sizes = [shape.start(1) + size.start() for shape in shapes for size in re.finditer(r"\b\d\b", shape[1])]
        for at in draw.sample(sizes, min(2, len(sizes))):
            path.write_text(f"{text[:at]}{draw.randint(1, 7)}{text[at + 1 :]}")
            try:
                values = types_of(CORE.read_model(path))
            except RuntimeError:
                assert tensorlint("infer", path, "--ignore-declared").returncode == 1, path
            else:
                if not UNCHECKED.fullmatch(recipe) or tensorlint("infer", path, "--ignore-declared").returncode == 0:
                    assert compare(path, values) == ([], []), path


POOLS = {
    "max-1": lambda x, **options: v1.max_pool(x, **options),
    "max-8": lambda x, **options: v8.max_pool(x, dilations=[1, 1], **options),
    "max-14": lambda x, **options: ops.max_pool(x, dilations=[1, 1], **options),
    "average-1": lambda x, **options: v1.avg_pool(x, exclude_pad=True, **options),
    "average-14": lambda x, **options: ops.avg_pool(x, exclude_pad=True, **options),
}


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize(("size", "kernel", "pad"), [((5, 5), (2, 2), (1, 1)), ((4, 6), (1, 3), (0, 0))])
def test_a_fixed_pool_loads_and_gives_the_result_of_pytorch(kind, size, kernel, pad, tmp_path):
    x, path = np.random.default_rng(0).normal(size=(1, 3, *size)).astype(np.float32), tmp_path / "pool.xml"
    parameter = ops.parameter(x.shape, np.float32)
    options = {"kernel_shape": kernel, "pads_begin": pad, "pads_end": pad, "auto_pad": "explicit"}
    pooled = POOLS[kind](parameter, strides=[2, 2], rounding_type="ceil", **options).output(0)
    ov.save_model(ov.Model([ops.reshape(ops.tanh(pooled), [0, -1], True)], [parameter]), path)
    if kind.startswith("max"):
        expected = torch.max_pool2d(torch.tensor(x), kernel, 2, pad, ceil_mode=True)
    else:
        expected = torch.nn.functional.avg_pool2d(torch.tensor(x), kernel, 2, pad, True, count_include_pad=False)
    expected = expected.tanh().flatten(1).numpy()
    assert execute(path, [x])[0].shape != expected.shape
    assert [code for code, _ in faults(path)] == ["pooling-window"]

    assert tensorlint("check", path, "--fix", "--unsafe-fixes").returncode == 0
    assert diagnostics(path) == []
    np.testing.assert_allclose(execute(path, [x])[0], expected, atol=1e-5)
