"""MIL text against coremltools' own types and constant evaluation. Needs coremltools, torch and torchvision."""

import re

import pytest

ct = pytest.importorskip("coremltools")
pytest.importorskip("torchvision")

import numpy as np
from converted_checks import assert_false_dims_are_named, assert_sound, converted, misses
from converted_models import SAMPLES
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import Function, Program, get_new_symbol, types
from dump_converted import mil_types
from mil_calls import INPUTS, SOUND, UNEVALUATED
from recorded import diagnostics, tensorlint

ELEMENTWISE = r"(?m)^ *%\S+: \((.*?)\w+\)\S+ = (?:relu|sigmoid|tanh|clip|silu|gelu|cast)\(x=%"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_converted_model_has_the_types_that_coremltools_gives(name, tmp_path_factory):
    for path in converted("mil", name, tmp_path_factory):
        assert_sound(path)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_false_dim_is_an_error_that_names_it(name, tmp_path, tmp_path_factory):
    for path in converted("mil", name, tmp_path_factory):
        assert_false_dims_are_named(path, ELEMENTWISE, tmp_path)


def draw(name):
    (shape, dtype), random = INPUTS[name], np.random.default_rng(list(name.encode()))
    values = random.integers(0, 2, shape) if name == "k" else random.normal(size=shape) * (5 if name == "i" else 1.5)
    return values.astype(dtype)


def build(call, feeds, shapes=None):
    """The program that makes one call: on inputs of `shapes`, or else on the constants `feeds`."""
    dtypes = {name: types.numpy_type_to_builtin_type(array.dtype) for name, array in feeds.items()}
    inputs = {name: mb.placeholder(shape, dtypes[name]) for name, shape in (shapes or {}).items()}
    with Function(inputs, opset_version=ct.target.iOS18) as main:
        values = main.inputs or {name: mb.const(val=array) for name, array in feeds.items()}
        results = eval(f"mb.{call}", {"mb": mb, "np": np, "ones": lambda *shape: np.ones(shape, np.float32), **values})
        main.set_outputs(list(results) if isinstance(results, list | tuple) else [results])
    program = Program()
    program.add_function("main", main)
    return program


def feeds_of(call):
    return {name: draw(name) for name in INPUTS if re.search(rf"(?<![\w.]){name}\b(?!=)", call)}


@pytest.mark.parametrize("is_dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("call", SOUND)
def test_a_call_has_the_types_that_coremltools_gives(call, is_dynamic, tmp_path):
    feeds, path, first = feeds_of(call), tmp_path / "call.mil", get_new_symbol()
    opened = {name for name in feeds if is_dynamic and name in ("x", "i", "image") and "output_shape" not in call}
    program = build(
        call, feeds, {name: (first, *x.shape[1:]) if name in opened else x.shape for name, x in feeds.items()}
    )
    path.write_text(str(program))
    assert [it["message"] for it in diagnostics(path, "--no-kernels") if it["code"] != "requirement"] == []
    assert misses(path, mil_types(program)) == ([], [])
    wrong, unknown = misses(path, mil_types(program), "--ignore-declared")
    assert wrong == []
    assert unknown == [] or re.search(r"ones\(|fill|dequantize|cond\(|one_hot|^reshape", call)


@pytest.mark.parametrize("call", SOUND)
def test_what_is_computed_of_a_call_is_what_coremltools_computes(call, tmp_path):
    feeds, path = feeds_of(call), tmp_path / "call.mil"
    if call in UNEVALUATED:
        pytest.skip("coremltools fails to evaluate it")
    expected = [result.val for result in build(call, feeds).functions["main"].outputs]
    path.write_text(str(build(call, feeds, {name: array.shape for name, array in feeds.items()})))
    np.savez(tmp_path / "in.npz", **feeds)
    ran = tensorlint("run", path, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    if "cannot compute" in ran.stderr or any(value is None for value in expected):
        pytest.skip("one of the two gives only its type")
    assert ran.returncode == 0, ran.stderr
    for ours, theirs in zip(np.load(tmp_path / "out.npz").values(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=2e-4)
