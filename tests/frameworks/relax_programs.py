"""Relax modules of one call, and running a module with TVM."""

import re

import numpy as np
import tvm
from relax_calls import INPUTS
from tvm import relax


def execute(module, arrays):
    machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    result = machine["main"](*map(tvm.runtime.tensor, arrays))
    return [result.numpy()] if hasattr(result, "numpy") else [item.numpy() for item in result]


def script(call):
    """A module that makes one call, and the names of its inputs."""
    names = [name for name in INPUTS if re.search(rf"(?<![\w.]){name}\b(?!=)", call)] or ["x"]
    inputs = ", ".join(f'{name}: R.Tensor({INPUTS[name][0]}, "{INPUTS[name][1]}")' for name in names)
    lines = [
        "@I.ir_module",
        "class Module:",
        "  @R.function",
        f"  def main({inputs}):",
        f"    out = {call}",
        "    return out",
    ]
    return "\n".join(lines) + "\n", names


def draw(name):
    (shape, dtype), random = INPUTS[name], np.random.default_rng(list(name.encode()))
    if dtype in ("int64", "bool"):
        return random.integers(0, 2, shape).astype(dtype)
    return (random.normal(size=shape) * (5 if dtype == "int32" else 1.5)).astype(dtype)
