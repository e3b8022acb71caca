"""Running the program, and passing models and arrays to it and back."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol


class Serializable(Protocol):
    """An `onnx.ModelProto`, said without importing onnx."""

    def SerializeToString(self) -> bytes: ...


FilePath = str | os.PathLike[str]
#: A path, the contents of a file, or an `onnx.ModelProto`.
Model = FilePath | bytes | bytearray | memoryview | Serializable
#: Arrays by the names of their inputs, or a path as `--inputs` takes it.
Inputs = Mapping[str, Any] | FilePath

FAILED = 2


class TensorlintError(Exception):
    """The job could not be done. The message says why."""


@cache
def find_program() -> str:
    """The program that `TENSORLINT` names, or else the one that was installed with this package."""
    if named := os.environ.get("TENSORLINT"):
        return named
    for file in metadata.files("tensorlint") or []:
        if file.name in ("tensorlint", "tensorlint.exe"):
            return str(file.locate())
    raise TensorlintError("the tensorlint program is not installed beside this package")


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str
    #: What `--format json` would have printed, if the command came as far as an answer.
    answer: Any

    def error(self) -> TensorlintError:
        said = self.stderr.strip().removeprefix("error: ")
        return TensorlintError(said or f"tensorlint ended with status {self.status}")


class Call:
    """One command line in the making, with a folder for the files that it needs."""

    def __init__(self, command: str, folder: Path) -> None:
        self.folder = folder
        self.words = [command]
        self.paths: list[str] = []
        self.piped: bytes | None = None

    def add_model(self, model: Model) -> None:
        if isinstance(model, str | os.PathLike):
            self.paths.append(os.fspath(model))
            return
        if isinstance(model, bytes | bytearray | memoryview):
            contents = bytes(model)
        elif hasattr(model, "SerializeToString"):
            contents = model.SerializeToString()
        else:
            raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")
        if self.piped is None:
            self.piped = contents
            self.paths.append("-")
        else:
            # With no extension, the contents tell what it is.
            path = self.folder / "reference"
            path.write_bytes(contents)
            self.paths.append(str(path))

    def add_flag(self, flag: str, is_given: bool) -> None:
        if is_given:
            self.words.append(flag)

    def add_option(self, flag: str, value: object) -> None:
        if value is not None:
            self.words.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")

    def add_each(self, flag: str, values: str | Iterable[str]) -> None:
        for value in [values] if isinstance(values, str) else values:
            self.add_option(flag, value)

    def add_pairs(self, flag: str, pairs: Mapping[str, object] | None) -> None:
        self.add_each(flag, [f"{name}={value}" for name, value in (pairs or {}).items()])

    def add_inputs(self, inputs: Inputs | None) -> None:
        if isinstance(inputs, Mapping):
            self.add_option("--inputs", write_arrays(self.folder / "inputs.npz", inputs))
        elif isinstance(inputs, str | os.PathLike | None):
            self.add_option("--inputs", inputs)
        else:
            raise TypeError(f"inputs are a dict of arrays by name, or a path, not {type(inputs).__name__}")

    def finish(self, wants_answer: bool = True) -> Finished:
        answer = self.folder / "answer.json"
        self.add_option("--json-file", answer if wants_answer else None)
        command = [find_program(), *self.words, "--", *self.paths]
        done = subprocess.run(command, input=self.piped or b"", capture_output=True, check=False)
        remarks = []
        for line in done.stderr.decode(errors="replace").splitlines(keepends=True):
            if line.startswith("warning: "):
                warnings.warn(line.removeprefix("warning: ").strip(), stacklevel=3)
            else:
                remarks.append(line)
        parsed = json.loads(answer.read_bytes()) if answer.exists() else None
        return Finished(done.returncode, done.stdout.decode(errors="replace"), "".join(remarks), parsed)


@contextmanager
def calling(command: str) -> Iterator[Call]:
    with tempfile.TemporaryDirectory(prefix="tensorlint-") as folder:
        yield Call(command, Path(folder))


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> Path:
    """As `numpy.savez`, which would take an input called `file` for its own argument."""
    import numpy

    with zipfile.ZipFile(path, "w") as archive:
        for name, value in arrays.items():
            array = numpy.asarray(value)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                numpy.save(member, array.astype(str) if array.dtype == object else array, allow_pickle=False)
    return path


def read_arrays(path: Path) -> dict[str, Any]:
    import numpy

    with numpy.load(path) as archive:
        return {name: archive[name] for name in archive.files}
