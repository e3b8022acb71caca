"""Single ops on the sample inputs of PyTorch's own test suite: no false report, and no type that differs from PyTorch's.

Each printed type is checked as a claim, so one `check` does both. Needs torch and expecttest.
"""

import itertools
import json
import os
import subprocess
import warnings
from pathlib import Path

import pytest

pytest.importorskip("torch")
pytest.importorskip("expecttest")

import torch
from tool import BINARY
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten

ROOT = Path(__file__).parents[2]
FOLDER = os.environ.get("TORCH_DUMPS")
ADAPTERS = "".join(path.read_text() for path in (ROOT / "server/ops/src/adapters/torch").glob("*.rs"))
COMPOSITE = ["interpolate", "cross_entropy", "fold", "vector_norm", "__getitem__", "logsigmoid", "grid_sample"]
OPS = [op for op in op_db if f'("{op.name.split(".")[-1]}"' in ADAPTERS or op.name.split(".")[-1] in COMPOSITE]
MOST_SAMPLES = 24


def printed(op):
    """One program that makes every sample call that PyTorch accepts."""
    calls = []
    for dtype in {torch.float32, torch.int32, torch.bool} & op.supported_dtypes("cpu"):
        samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 400))
        most = MOST_SAMPLES if dtype == torch.float32 else MOST_SAMPLES // 6
        calls += [(it.input, it.args, it.kwargs) for it in samples[:: len(samples) // most + 1]]
    leaves, structure = tree_flatten(calls)
    places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def program(*tensors):
        filled = dict(zip(places, tensors, strict=True))
        calls = tree_unflatten([filled.get(at, leaf) for at, leaf in enumerate(leaves)], structure)
        return tree_flatten([op.op(first, *rest, **keywords) for first, rest, keywords in calls])[0]

    module = make_fx(program, pre_dispatch=True)(*(leaves[at].clone() for at in places))
    module.graph.set_codegen(torch.fx.graph.CodeGen())
    module.recompile()
    return "ExportedProgram:\n" + module.print_readable(print_output=False)


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)
def test_valid_calls_get_their_types_and_no_report(op, tmp_path):
    path = Path(FOLDER or tmp_path) / f"op_{op.full_name}.txt"
    if not path.exists():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                path.write_text(printed(op))
            except (RuntimeError, AssertionError, TypeError) as error:
                pytest.skip(f"PyTorch cannot trace it: {error}")
    done = subprocess.run([BINARY, "check", path, "--format", "json"], capture_output=True, text=True, check=False)
    lines = path.read_text().splitlines()
    found = [it for it in json.loads(done.stdout)["diagnostics"] if it["severity"] in ("error", "warning")]
    # The variance of no elements is NaN in PyTorch too.
    found = [it for it in found if it["code"] != "non-finite" or op.name not in ("var", "std")]
    assert not found, "\n".join(f"{it['message']}\n{lines[it['line'] - 1].strip()}" for it in found)
