"""MIL text against coremltools' own types and constant evaluation. Needs coremltools, torch and torchvision."""

import re

import pytest

pytest.importorskip("coremltools")
pytest.importorskip("torchvision")

from converted_checks import assert_false_dims_are_named, assert_sound, converted
from converted_models import SAMPLES
from coremltools.converters.mil.mil import get_new_symbol
from dump_converted import mil_types
from mil_calls import SOUND
from mil_programs import build, feeds_of
from recorded import diagnostics, misses

ELEMENTWISE = r"(?m)^ *%\S+: \((.*?)\w+\)\S+ = (?:relu|sigmoid|tanh|clip|silu|gelu|cast)\(x=%"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_converted_model_has_the_types_that_coremltools_gives(name, tmp_path_factory):
    for path in converted("mil", name, tmp_path_factory):
        assert_sound(path)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_false_dim_is_an_error_that_names_it(name, tmp_path, tmp_path_factory):
    for path in converted("mil", name, tmp_path_factory):
        assert_false_dims_are_named(path, ELEMENTWISE, tmp_path)


@pytest.mark.parametrize("is_dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("call", SOUND)
def test_a_call_has_the_types_that_coremltools_gives(call, is_dynamic, tmp_path):
    feeds, path, first = feeds_of(call), tmp_path / "call.mil", get_new_symbol()
    opened = {name for name in feeds if is_dynamic and name in ("x", "i", "image") and "output_shape" not in call}
    program = build(
        call, feeds, {name: (first, *x.shape[1:]) if name in opened else x.shape for name, x in feeds.items()}
    )
    path.write_text(str(program))
    assert [it["message"] for it in diagnostics(path, "--no-kernels")] == []
    assert misses(path, mil_types(program)) == ([], [])
    wrong, unknown = misses(path, mil_types(program), "--ignore-declared")
    assert wrong == []
    assert unknown == [] or re.search(r"ones\(|fill|dequantize|cond\(|one_hot|^reshape", call)
