"""Printed torch.export programs against PyTorch's own types and results. Needs torch and torchvision."""

import json
import random
import re

import pytest

pytest.importorskip("torchvision")

import numpy as np
import torch
from recorded import diagnostics, tensorlint
from torch_dumps import FORMS, PROGRAMS, dump, without_uncomputed
from torch_models import Regions

ELEMENTWISE = re.compile(r'(\w+): "\w+\[(.+?)\]" = torch\.ops\.aten\.(?:add|mul|div|sub|relu|gelu|tanh|sigmoid)_?\.')

each_program = pytest.mark.parametrize(("name", "form"), [(name, form) for name in PROGRAMS for form in FORMS])


@each_program
def test_types_are_inferred_without_the_printed_ones(name, form):
    path = dump(name, form)
    truth = json.loads(path.with_suffix(".json").read_text())
    inferred = json.loads(tensorlint("infer", path, "--ignore-declared", "--format", "json").stdout)["values"]
    misses = []
    for value, (dtype, shape) in truth["values"].items():
        own = inferred[value]
        sizes = own.get("shape") and [eval(str(dim), dict(truth["symbols"])) for dim in own["shape"]]
        if (own.get("dtype"), sizes) != (dtype, shape):
            misses.append(f"{value} is {dtype}{shape}, not {own['type']}")
    assert not misses, "\n".join(misses)


@each_program
def test_nothing_is_reported(name, form):
    found = diagnostics(dump(name, form))
    assert [(it["line"], it["message"]) for it in found if it["code"] != "probe-incomplete"] == []


@each_program
def test_a_false_dim_is_an_error_that_names_it(name, form, tmp_path):
    text = dump(name, form).read_text()
    sizes = [
        (match.start(2) + dim.start(), match.start(2) + dim.end())
        for match in ELEMENTWISE.finditer(text)
        if "(" not in match[2]
        for dim in re.finditer(r"[^, ][^,]*", match[2])
    ]
    if not sizes:
        pytest.skip("it has no elementwise result with an axis")
    for start, end in random.Random(name).sample(sizes, min(3, len(sizes))):
        path = tmp_path / "false.txt"
        path.write_text(f"{text[:start]}7919{text[end:]}")
        [found] = diagnostics(path, "--no-kernels")
        assert (found["code"], found["severity"]) == ("declaration-mismatch", "error")
        assert "not 7919" in found["message"]


@each_program
def test_a_run_gives_the_results_of_pytorch(name, form, tmp_path):
    path = dump(name, form)
    if not path.with_suffix(".in.npz").exists():
        pytest.skip("it is too large to run in a test")
    if name.startswith("swin") or (name, form) == ("lstm_projected", "default"):
        pytest.skip("Swin's masks and projected LSTMs are inferred, but not computed")
    program, outputs = tmp_path / "program.txt", tmp_path / "outputs.npz"
    program.write_text(without_uncomputed(path.read_text()))
    ran = tensorlint("run", program, "--inputs", path.with_suffix(".in.npz"), "--outputs", outputs)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    expected, actual = np.load(path.with_suffix(".out.npz")), np.load(outputs)
    assert len(actual) > 0
    misses = []
    for value in set(actual) & set(expected):
        ours, theirs = actual[value], expected[value]
        tolerance = 2e-3 if theirs.dtype == np.float16 else 2e-4
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape) or not np.allclose(
            ours, theirs, tolerance, tolerance, equal_nan=True
        ):
            misses.append(f"{value} is {theirs.ravel()[:6]}, not {ours.ravel()[:6]}")
    assert not misses, "\n".join(misses)


@pytest.mark.parametrize("form", [*FORMS, "readable"])
def test_subgraphs_are_read_without_a_false_report(form, tmp_path):
    program = torch.export.export(Regions(), (torch.randn(3, 4),), dynamic_shapes=[{0: torch.export.Dim.AUTO}])
    program = program.run_decompositions() if form == "core_aten" else program
    text = program.graph_module.print_readable(False, True, True) if form == "readable" else str(program)
    (tmp_path / "regions.py").write_text(text)
    assert {it["code"] for it in diagnostics(tmp_path / "regions.py")} == {"unknown-op"}
