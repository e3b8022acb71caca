"""Holding the ranges that `infer --ranges` gives to the values that a real runtime computed."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tool
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass
class Findings:
    # By what share a value may be off that is worked out from a formula, and not by a runtime.
    slack: float = 0
    outside: list[str] = field(default_factory=list)
    # How many float values were compared, and how many of them had finite bounds.
    floats: int = 0
    bounded: int = 0


def is_numeric(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and array.size > 0


def write_bounds(folder: Path, inputs: Arrays) -> None:
    """Bounds each input by its own least and greatest element, so that the ranges are as tight as they get."""
    lines = ["[bounds]"]
    for name, array in inputs.items():
        if is_numeric(array):
            lines.append(f"{json.dumps(name)} = [{float(array.min())!r}, {float(array.max())!r}]")
    (folder / "tensorlint.toml").write_text("\n".join(lines))


def complaint(array: NDArray[Any], claimed: tool.Json, slack: float) -> str | None:
    values = array.astype(np.float64)
    numbers = values[~np.isnan(values)]
    least, greatest = float(claimed["least"]), float(claimed["greatest"])
    if numbers.size < values.size and not claimed["can_be_nan"]:
        return "holds NaN"
    if not slack and not claimed["can_be_zero"] and (numbers == 0).any():
        return "holds 0"
    finite = numbers[np.isfinite(numbers)]
    room = slack * np.abs(finite).max(initial=1) if array.dtype.kind == "f" else 0
    if numbers.size and not least - room <= numbers.min() <= numbers.max() <= greatest + room:
        return f"is from {numbers.min()} to {numbers.max()}"
    return None


def compare(model: Path, inputs: Arrays, values: Arrays, findings: Findings, label: str, *flags: str) -> None:
    """Adds each of `values` that leaves its range to `findings`. Ranges take the inputs to be finite."""
    if not all(np.isfinite(array).all() for array in inputs.values() if is_numeric(array)):
        return
    write_bounds(model.parent, inputs)
    outcome = tool.call("infer", model, "--ranges", "--format", "json", *flags)
    assert not outcome.crashed and outcome.status != 2, (label, outcome.complaint)
    inferred = json.loads(outcome.stdout)["values"]
    for name, array in values.items():
        claimed = inferred.get(name, {}).get("range")
        if not claimed or not is_numeric(array):
            continue
        # The range of a folded constant is that of our own result, which may differ in its last digits.
        slack = (1e-2 if array.dtype == np.float16 else 5e-4) if claimed["is_exact"] else findings.slack
        if found := complaint(array, claimed, slack):
            findings.outside.append(f"{label}: {name} {found}, outside {claimed}")
        if array.dtype.kind == "f":
            findings.floats += 1
            findings.bounded += all(isinstance(claimed[end], float) for end in ("least", "greatest"))
