"""MXNet symbol files against MXNet's own types and results.

MXNet needs an older Python than PyTorch, so it runs in the interpreter that `MXNET_PYTHON` names.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from recorded import DRAWN_FAULTS, SAMPLES, by_symbols, compare, diagnostics, faults, tensorlint

PYTHON = os.environ.get("MXNET_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="MXNET_PYTHON is not set")

# MXNet's inference lets these through, though they cannot work.
UNCHECKED = re.compile(r"argmax has no axis|stack needs equal sizes|\w+ cannot scale a size of 1 to 0")


def mxnet(*words):
    script = Path(__file__).with_name("mxnet_dumps.py")
    subprocess.run([PYTHON, "-W", "ignore", script, *map(str, words)], check=True)


def recorded(folder):
    """Each symbol file with its truth."""
    truths = sorted(folder.glob("*.truth.json"))
    assert truths
    return [(Path(str(path).removesuffix(".truth.json")), json.loads(path.read_text())) for path in truths]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    mxnet("models", folder := tmp_path_factory.mktemp("models"))
    return recorded(folder)


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    mxnet("layers", folder := tmp_path_factory.mktemp("layers"), os.environ.get("CALLS_PER_RECIPE", "12"))
    return recorded(folder)


def test_models_have_the_types_that_mxnet_gives(models):
    for path, truth in models:
        inputs = by_symbols({"data": truth["values"]["data"]})
        for flags, symbols in ((truth["args"], {}), inputs):
            wrong, unknown = compare(path, truth["values"], *flags, symbols=symbols)
            assert wrong == [], path
            assert symbols or unknown == [], path


def test_sound_models_have_no_fault_with_or_without_an_input_shape(models):
    for path, truth in models:
        assert (faults(path, *truth["args"]), faults(path)) == ([], []), path


def test_layers_are_refused_or_typed_as_in_mxnet(layers):
    misses = []
    for path, truth in layers:
        errors = [message for code, message in faults(path, *truth["args"]) if code not in DRAWN_FAULTS]
        if truth["faulty"] != bool(errors) and not any(map(UNCHECKED.match, errors)):
            misses.append(f"{path.name}: {errors or 'accepted'}")
        elif not errors:
            misses += [
                f"{path.name}: {miss}" for kind in compare(path, truth["values"], *truth["args"]) for miss in kind
            ]
    assert not misses, "\n".join(misses)


@pytest.mark.parametrize("kind", ["max", "avg"])
def test_a_fixed_pool_loads_and_gives_the_result_of_pytorch(kind, tmp_path):
    torch = pytest.importorskip("torch")
    path, inputs, outputs = tmp_path / "pool-symbol.json", tmp_path / "in.npz", tmp_path / "out.npz"
    path.write_text((SAMPLES / "mxnet" / "pool-keeps-padding-symbol.json").read_text().replace('"max"', f'"{kind}"'))
    x = torch.randn(1, 3, 5, 5, generator=torch.manual_seed(0))
    np.savez(inputs, data=x.numpy())
    expected = getattr(torch.nn.functional, f"{kind}_pool2d")(x, 2, 2, 1, ceil_mode=True).numpy()
    mxnet("run", path, inputs, outputs)
    assert np.load(outputs)["arr_0"].shape != expected.shape

    flags = ["--input", "data=float[1,3,5,5]"]
    assert tensorlint("check", path, "--fix", "--unsafe-fixes", *flags).returncode == 0
    assert diagnostics(path, *flags) == []
    mxnet("run", path, inputs, outputs)
    np.testing.assert_allclose(np.load(outputs)["arr_0"], expected, atol=1e-6)
