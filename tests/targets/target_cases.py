"""The cases in `cases/TARGET.toml`: what a framework does with a graph, and what we should say of it.

- `graph`: ONNX text from the inputs on, with one input `X`; `opset`, if not 21; `input`, X's elements, if not zeros.
- `native`: the same computation in a framework that has no ONNX importer.
- `gives`: what the framework really gives: its elements, its type, or "refusal".
- `severity`: that of our one diagnostic, or "none"; `says`: a part of its message; `fix`: "safe" or "unsafe".
- `code`: its code, where it is added to a warning that needs no target.
"""

import json
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from tool import BINARY

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    target: str
    name: str
    graph: str
    gives: str | list[float]
    severity: str
    opset: int = 21
    input: list[float] | None = None
    native: str = ""
    says: str = ""
    fix: str = ""
    code: str = ""

    def __str__(self) -> str:
        return f"{self.target}: {self.name}"

    @property
    def text(self) -> str:
        return f'<ir_version: 10, opset_import: ["" : {self.opset}]>\ng {self.graph}\n'

    def feed(self) -> dict[str, Any]:
        declared = onnx.parser.parse_model(self.text).graph.input[0].type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        shape = [dim.dim_value for dim in declared.shape.dim]
        return {"X": np.zeros(shape, dtype) if self.input is None else np.array(self.input, dtype).reshape(shape)}


def load() -> list[Case]:
    files = sorted((HERE / "cases").glob("*.toml"))
    return [Case(file.stem, **case) for file in files for case in tomllib.loads(file.read_text("utf-8"))["case"]]


def tensorlint(*words: object) -> str:
    done = subprocess.run([str(BINARY), *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr)
    return done.stdout


def check(path: Path, *words: str) -> list[dict[str, Any]]:
    """The diagnostics of one file, hints aside."""
    diagnostics = json.loads(tensorlint("check", path, "--format", "json", *words))["diagnostics"]
    return [diagnostic for diagnostic in diagnostics if diagnostic["severity"] != "hint"]
