"""The checks that every Relax or MIL dump of a sound model must pass."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from dump_converted import dumps
from recorded import diagnostics, misses

# PyTorch's TorchScript exporter writes the example's length into this graph.
TRUE_WARNINGS = [("cross_attention_dynamic_onnx.relax.py", "pinned-dim")]


def converted(form, name, tmp_path_factory):
    """`CONVERTED_DUMPS` names a folder in which the dumps are kept from run to run."""
    paths = list(dumps(form, name, Path(os.environ.get("CONVERTED_DUMPS") or tmp_path_factory.getbasetemp(), form)))
    if not paths:
        pytest.skip("the framework does not convert this model")
    return paths


def assert_sound(path):
    """No report and no unknown op; every type right; and none wrong without the printed types."""
    values = json.loads(Path(f"{path}.truth.json").read_text())["values"]
    found = [it for it in diagnostics(path) if it["severity"] in ("error", "warning") or it["code"] == "unknown-op"]
    found = [it for it in found if (path.name, it["code"]) not in TRUE_WARNINGS]
    assert [f"{path.name}:{it['line']}: {it['message']}" for it in found] == []
    assert misses(path, values) == ([], [])
    wrong, unknown = misses(path, values, "--ignore-declared")
    assert wrong == []
    return unknown


def assert_false_dims_are_named(path, elementwise, folder):
    """`elementwise` finds the printed dims of elementwise results, as its first group."""
    text, copy = path.read_text(), folder / path.name
    sizes = [
        (found.start(1) + size.start(), found.start(1) + size.end())
        for found in re.finditer(elementwise, text)
        for size in re.finditer(r"(?:^|(?<=, ))\d+(?=,|$)", found[1])
    ]
    for start, end in random.Random(path.name).sample(sizes, min(2, len(sizes))):
        copy.write_text(f"{text[:start]}7919{text[end:]}")
        errors = [it for it in diagnostics(copy, "--no-kernels") if it["severity"] == "error"]
        line = text.count("\n", 0, start) + 1
        assert [(it["line"], "7919" in it["message"]) for it in errors] == [(line, True)], f"{path.name}:{line}"
