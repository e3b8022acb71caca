"""ONNX's node tests, generated from the installed onnx package and cached on disk.

Each case is a folder with `model.onnx` as ONNX wrote it, `constants.onnx` in which the small vector and
scalar inputs are initializers, and `data/` with the inputs and the expected outputs.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from filelock import FileLock
from onnx import ModelProto, TensorProto, ValueInfoProto, numpy_helper
from tool import ROOT, Json
from values import write_tensors

CACHE = Path(os.environ.get("TENSORLINT_NODE_TESTS", ROOT / "target" / "node-tests"))
SMALL_VECTOR = 16


@dataclass(frozen=True)
class Case:
    name: str
    folder: Path
    ops: list[str]
    outputs: int
    tensor_outputs: bool
    rtol: float
    atol: float

    def expected(self) -> list[TensorProto]:
        return [onnx.load_tensor(self.folder / "data" / f"output_{index}.pb") for index in range(self.outputs)]


def to_proto(value: Any, declared: ValueInfoProto) -> Any:
    if isinstance(value, TensorProto):
        value.name = declared.name
        return value
    if declared.type.HasField("sequence_type"):
        return numpy_helper.from_list(value, declared.name)
    if declared.type.HasField("optional_type"):
        return numpy_helper.from_optional(value, declared.name)
    return numpy_helper.from_array(np.asarray(value), declared.name)


def with_constants(model: ModelProto, inputs: list[Any]) -> ModelProto:
    copy: ModelProto = ModelProto.FromString(model.SerializeToString())
    small = [t for t in inputs if isinstance(t, TensorProto) and len(t.dims) <= 1 and sum(t.dims) <= SMALL_VECTOR]
    kept = [value for value in model.graph.input if all(value.name != tensor.name for tensor in small)]
    copy.graph.initializer.extend(small)
    copy.graph.ClearField("input")
    copy.graph.input.extend(kept)
    copy.ir_version = max(copy.ir_version, 4)  # Before this, every initializer had to be an input.
    return copy


def write_case(test: Any, folder: Path) -> Json:
    graph = test.model.graph
    given, expected = test.data_sets[0]
    inputs = [to_proto(value, declared) for value, declared in zip(given, graph.input, strict=False)]
    outputs = [to_proto(value, declared) for value, declared in zip(expected, graph.output, strict=True)]
    write_tensors(folder / "data", "input", inputs)
    write_tensors(folder / "data", "output", outputs)
    onnx.save(test.model, folder / "model.onnx")
    onnx.save(with_constants(test.model, inputs), folder / "constants.onnx")
    return {
        "name": test.name,
        "ops": sorted({node.op_type for node in graph.node}),
        "outputs": len(outputs),
        "tensor_outputs": all(isinstance(output, TensorProto) for output in outputs)
        and all(output.type.HasField("tensor_type") for output in graph.output),
        "rtol": test.rtol,
        "atol": test.atol,
    }


def generate(folder: Path) -> None:
    from onnx.backend.test.case.node import collect_testcases

    draft = Path(tempfile.mkdtemp(dir=folder.parent))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The cases overflow and divide by zero on purpose.
        index = [write_case(test, draft / test.name) for test in collect_testcases()]
    (draft / "index.json").write_text(json.dumps(sorted(index, key=lambda row: row["name"])))
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)


def load(only: str = "", cache: Path = CACHE) -> list[Case]:
    """The cases whose name, or the name of one of whose ops, has a match for `only`."""
    folder = cache.absolute() / f"onnx-{onnx.__version__}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"):
        if not (folder / "index.json").exists():
            generate(folder)
    cases = [Case(folder=folder / row["name"], **row) for row in json.loads((folder / "index.json").read_text())]
    return [case for case in cases if any(re.search(only, name) for name in [case.name, *case.ops])]


def from_command_line(description: str | None) -> tuple[list[Case], bool]:
    """The selected cases, and whether to print failures only."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", metavar="REGEX", help="a case's name (test_conv) or op (^Conv$)")
    parser.add_argument("--skip", metavar="REGEX", help="leave out cases by name, such as _expanded")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where the generated cases are kept")
    parser.add_argument("--quiet", action="store_true", help="list only wrong results and errors")
    options = parser.parse_args()
    cases = load(options.only, options.cache)
    return [case for case in cases if not (options.skip and re.search(options.skip, case.name))], options.quiet
