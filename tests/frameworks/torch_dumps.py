"""Exports programs, and records beside each printed one what PyTorch itself says of its values.

Set TORCH_DUMPS to a folder to keep them between runs.
"""

import json
import math
import os
import re
import tempfile
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
import torch_expressions
from torch_models import MODELS

FOLDER = Path(os.environ.get("TORCH_DUMPS") or tempfile.mkdtemp())
FORMS = ["default", "core_aten"]
PROGRAMS = [*MODELS, *(f"{family}_{sizes}" for family in torch_expressions.FAMILIES for sizes in ("fixed", "dynamic"))]
DTYPES = {"float32": "float", "float64": "double"}
# Programs with more elements than this in their inputs and weights are not run.
MOST_ELEMENTS = 200_000
# Of what these give, only the type is inferred.
UNCOMPUTED = re.compile(
    r"aten\.(rand|as_strided)|aten\.(fill|masked_fill|copy)_\.\w+\((slice|select)|adaptive_max_pool2d\w*\[1\]"
)


class Expressions(torch.nn.Module):
    def __init__(self, sources, names):
        super().__init__()
        self.sources, self.names = sources, names

    def forward(self, *tensors):
        scope = {"torch": torch, "F": torch.nn.functional, "math": math, **dict(zip(self.names, tensors, strict=True))}
        return [eval(source, scope) for source in self.sources]


@lru_cache(maxsize=1)
def export(name):
    if name in MODELS:
        model, inputs, dynamic = MODELS[name]()
        return torch.export.export(model.eval(), tuple(inputs), dynamic_shapes=dynamic), inputs
    family, sizes = name.rsplit("_", 1)
    inputs = torch_expressions.inputs()
    dynamic = tuple(torch_expressions.DYNAMIC.get(key) if sizes == "dynamic" else None for key in inputs)
    model = Expressions(torch_expressions.expressions(family), list(inputs))
    return torch.export.export(model, tuple(inputs.values()), dynamic_shapes=(dynamic,)), list(inputs.values())


def size(dim):
    """A number, the size in the example, or None for a size that depends on the data."""
    return dim if isinstance(dim, int) else dim.node.hint


def types(program):
    """Each tensor's dtype and shape, and the size that each symbol has in the example."""
    values, symbols = {}, {}
    for node in program.graph.nodes:
        value = node.meta.get("val")
        if node.op != "output" and isinstance(value, torch.Tensor):
            dtype = str(value.dtype).removeprefix("torch.")
            values[node.name] = [DTYPES.get(dtype, dtype), [size(dim) for dim in value.shape]]
            for dim in value.shape:
                if node.op == "placeholder" and not isinstance(dim, int):
                    env = dim.node.shape_env
                    symbols |= {str(it): int(env.size_hint(it)) for it in dim.node.expr.free_symbols}
    return {"values": values, "symbols": symbols}


def arrays(program, inputs):
    """The operands and results of one run, by their names in the printed program."""
    stored, given = {**program.state_dict, **program.constants}, iter(inputs)
    specs = program.graph_signature.input_specs
    operands = {spec.arg.name: stored[spec.target] if spec.target else next(given) for spec in specs}
    if sum(tensor.numel() for tensor in operands.values()) > MOST_ELEMENTS:
        return None
    results = program.graph_module(*(tensor.detach().clone() for tensor in operands.values()))
    names = [spec.arg.name for spec in program.graph_signature.output_specs]
    return [
        {
            name: tensor.detach().numpy()
            for name, tensor in pairs
            if getattr(tensor, "dtype", None) not in (None, torch.bfloat16)
        }
        for pairs in (operands.items(), zip(names, results, strict=True))
    ]


def dump(name, form):
    """The path of the printed program. Beside it are `.json`, and for a small one `.in.npz` and `.out.npz`."""
    path = FOLDER / f"{name}_{form}.txt"
    if not path.exists():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            program, inputs = export(name)
            program = program.run_decompositions() if form == "core_aten" else program
            for ending, tensors in zip([".in.npz", ".out.npz"], arrays(program, inputs) or [], strict=False):
                np.savez(path.with_suffix(ending), **tensors)
        path.with_suffix(".json").write_text(json.dumps(types(program)))
        path.write_text(str(program))
    return path


def without_uncomputed(text):
    """The program without what depends on an op whose elements are not computed."""
    dropped, kept = set(), []
    for line in text.splitlines():
        result, _, call = line.split(";")[0].strip().partition(" = ")
        if line.strip().startswith("return ("):
            line = "return (" + ", ".join(sorted(set(re.findall(r"\w+", line)[1:]) - dropped)) + ",)"
        elif UNCOMPUTED.search(call) or dropped & set(re.findall(r"(?<![.\w])\w+", call)):
            dropped.add(result.split(":")[0])
            continue
        kept.append(line)
    return "\n".join(kept)
