"""Relax script against TVM's own types and results. Needs apache-tvm, torch, torchvision and onnx."""

import re

import pytest

tvm = pytest.importorskip("tvm")
pytest.importorskip("torchvision")

import numpy as np
import torch
from converted_checks import assert_false_dims_are_named, assert_sound, converted
from converted_models import SAMPLES, Applied
from dump_converted import relax_types
from recorded import diagnostics, faults, misses, tensorlint
from relax_calls import REFUSED, SOUND
from relax_programs import execute, script
from tvm.relax.frontend.torch import from_exported_program

ELEMENTWISE = r"R\.Tensor\(\((.*?)\), dtype=\S+ = R\.(?:add|multiply|sigmoid|tanh|clip|nn\.relu)\((?!.*metadata)"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_converted_model_has_the_types_that_tvm_gives(name, tmp_path_factory):
    for path in converted("relax", name, tmp_path_factory):
        # Only a constant that the text leaves out, or a size that is read at run time, may hide a type.
        hiding = r"= (?!R\.nn\.batch_norm).*(metadata\[|match_cast)"
        assert assert_sound(path) == [] or re.search(hiding, path.read_text())


@pytest.mark.parametrize("name", SAMPLES)
def test_a_false_dim_is_an_error_that_names_it(name, tmp_path, tmp_path_factory):
    for path in converted("relax", name, tmp_path_factory):
        assert_false_dims_are_named(path, ELEMENTWISE, tmp_path)


@pytest.mark.parametrize("call", SOUND)
def test_a_call_has_the_type_that_tvm_gives(call, tmp_path):
    (text, _), path = script(call), tmp_path / "call.py"
    module = tvm.script.from_source(text)
    path.write_text(module.script())
    assert faults(path, "--no-kernels") == []
    path.write_text(text)
    assert [it["message"] for it in diagnostics(path, "--no-kernels")] == []
    assert misses(path, {"out": relax_types(module)["out"]}) == ([], [])


@pytest.mark.parametrize("call", REFUSED)
def test_a_call_that_tvm_refuses_is_one_error(call, tmp_path):
    (text, _), path = script(call), tmp_path / "call.py"
    with pytest.raises(Exception, match="error"):
        tvm.script.from_source(text)
    path.write_text(text)
    assert [(it["severity"], it["line"]) for it in diagnostics(path)] == [("error", 5)]


DIVISIONS = {
    "by a number": lambda x: x / 2,
    "of a number": lambda x: 2 / x,
    "of tensors": lambda x: x / (x + 4),
    "twice": lambda x: x / 2 / 3,
    "then arithmetic": lambda x: (x / 2 + x) * 3 - 1,
    "then moved": lambda x: (torch.cat([x / 2, x]).reshape(2, 3).t(), x + 1),
    "then split": lambda x: (x / 2).split(2)[1] * x[:1],
    "then chosen": lambda x: torch.where(x / 2 > 2, x / 4, x),
    "then summed": lambda x: (x / 2).sum() / 3,
    "then summed alone": lambda x: (x / 2).sum(),
    "then accumulated": lambda x: (x / 2).cumsum(0),
    "then multiplied out": lambda x: (x / 2).prod(),
    "then cast": lambda x: (x / 2).float().sqrt(),
}


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32], ids=str)
@pytest.mark.parametrize("name", DIVISIONS)
def test_a_fixed_division_loads_and_gives_the_result_of_pytorch(name, dtype, tmp_path):
    x, path = torch.tensor([3, -7, 5], dtype=dtype), tmp_path / "division.relax.py"
    path.write_text(from_exported_program(torch.export.export(Applied(DIVISIONS[name]), (x,))).script())
    expected = [tensor.numpy() for tensor in torch.utils._pytree.tree_leaves(DIVISIONS[name](x))]
    assert not np.allclose(execute(tvm.script.from_source(path.read_text()), [x.numpy()])[0], expected[0])
    assert {code for code, _ in faults(path)} == {"truncating-division"}

    assert tensorlint("check", path, "--fix", "--unsafe-fixes").returncode == 0
    assert diagnostics(path) == []
    for ours, theirs in zip(execute(tvm.script.from_source(path.read_text()), [x.numpy()]), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)
