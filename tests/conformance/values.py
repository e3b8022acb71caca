"""Runs a model through `tensorlint run` and compares its outputs with expected ones."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import tool
from onnx import TensorProto, numpy_helper
from shapes import dtype_name
from verdicts import EXACT, Verdict, worst

# How `run` says that it lacks a kernel or a case of one.
DECLINED = re.compile(r"not supported|unsupported|no kernel|cannot run .* yet", re.IGNORECASE)


def write_tensors(folder: Path, stem: str, tensors: list[TensorProto]) -> None:
    """Lay tensors out as ONNX's test data does."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, tensor in enumerate(tensors):
        (folder / f"{stem}_{index}.pb").write_bytes(tensor.SerializeToString())


def compare(got: TensorProto, expected: TensorProto, rtol: float, atol: float) -> Verdict:
    """Floats must be close, with NaN and infinity in the same places; all else must be equal."""
    types = [f"{dtype_name(tensor.data_type)}{list(tensor.dims)}" for tensor in (got, expected)]
    if types[0] != types[1]:
        return Verdict("wrong", f"`{expected.name}` is {types[0]}, expected {types[1]}")
    ours, theirs = (numpy_helper.to_array(tensor).ravel() for tensor in (got, expected))
    if expected.data_type == TensorProto.BFLOAT16:
        rtol = max(rtol, 2**-6)  # As ONNX's own runner does: two units in the last place.
    if re.search("float|double|complex", types[0]):
        wide = np.complex128 if "complex" in types[0] else np.float64
        with np.errstate(all="ignore"):
            same = np.isclose(ours.astype(wide), theirs.astype(wide), rtol, atol, equal_nan=True)
    else:
        same = ours == theirs
    if same.all():
        return EXACT
    at = int(np.argmin(same))
    differing = f"{np.count_nonzero(~same)} of {same.size} differ"
    return Verdict("wrong", f"`{expected.name}` {types[0]}: {differing}; [{at}] is {ours[at]}, expected {theirs[at]}")


def run_and_compare(
    model: Path, inputs: Path, expected: list[TensorProto], judge: Callable[[TensorProto, TensorProto], Verdict]
) -> Verdict:
    with tempfile.TemporaryDirectory() as folder:
        outcome = tool.call("run", model, "--inputs", inputs, "--outputs", folder)
        paths = [Path(folder) / f"output_{index}.pb" for index in range(len(expected))]
        if outcome.crashed or outcome.status != 0 or not all(path.exists() for path in paths):
            declined = not outcome.crashed and DECLINED.search(outcome.stderr + outcome.stdout)
            return Verdict("unsupported" if declined else "error", outcome.complaint)
        return worst([judge(onnx.load_tensor(path), tensor) for path, tensor in zip(paths, expected, strict=True)])
