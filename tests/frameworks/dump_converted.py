"""Converts the sample models with TVM or coremltools, and writes each one's text with the framework's own types.

python dump_converted.py relax|mil FOLDER [NAME...]
"""

import io
import json
import sys
from pathlib import Path

import torch
from converted_models import SAMPLES

LARGEST = 256
DTYPES = {"float32": "float", "fp32": "float", "fp16": "float16", "float64": "double", "fp64": "double"}


def export(sample, is_dynamic):
    axes = {axis: torch.export.Dim.DYNAMIC(min=least, max=LARGEST) for axis, least in sample.open_axes.items()}
    shapes = [axes] if is_dynamic else None
    return torch.export.export(sample.build().eval(), (sample.example(),), dynamic_shapes=shapes)


def relax_types(module):
    """The dtype and dims of each tensor of `main` whose name the printer keeps."""
    from tvm import relax
    from tvm.tirx import IntImm

    main = module["main"]
    variables = [*main.params, *(binding.var for block in main.body.blocks for binding in block.bindings)]
    names, types = [variable.name for variable in variables], {}
    for variable in variables:
        ty, is_kept = variable.ty, variable.name.isidentifier() and names.count(variable.name) == 1
        if is_kept and isinstance(ty, relax.TensorType) and hasattr(ty.shape, "values"):
            dims = [int(dim) if isinstance(dim, IntImm) else None for dim in ty.shape.values]
            types[variable.name] = [DTYPES.get(str(ty.dtype), str(ty.dtype)), dims]
    return types


def relax_dump(sample, is_dynamic, route):
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    if route == "onnx":
        import onnx
        from tvm.relax.frontend.onnx import from_onnx

        axes, saved = {axis: f"size{axis}" for axis in sample.open_axes if is_dynamic}, io.BytesIO()
        options = {"input_names": ["x"], "dynamic_axes": {"x": axes}, "dynamo": False, "opset_version": 17}
        torch.onnx.export(sample.build().eval(), (sample.example(),), saved, **options)
        module = from_onnx(onnx.load_from_string(saved.getvalue()), keep_params_in_input=True)
    else:
        program = export(sample, is_dynamic)
        module = from_exported_program(program, keep_params_as_input=True, run_ep_decomposition=route == "decomposed")
    module, _ = relax.frontend.detach_params(module)
    return module.script(), relax_types(module)


def mil_types(program):
    from coremltools.converters.mil.mil import types

    main = program.functions["main"]
    results = [result for op in main.operations if op.op_type != "const" for result in op.outputs]
    found = {}
    for value in [*main.inputs.values(), *results]:
        if types.is_tensor(value.sym_type) or types.is_scalar(value.sym_type):
            dtype = types.builtin_to_string(value.dtype)
            dims = [int(dim) if str(dim).isdigit() else None for dim in value.shape]
            if not any(str(dim).startswith("*") for dim in value.shape):
                found[value.name] = [DTYPES.get(dtype, dtype), dims]
    return found


def mil_dump(sample, is_dynamic, route):
    import coremltools as ct
    import numpy as np

    options = {"minimum_deployment_target": ct.target.iOS17, "convert_to": "milinternal"}
    if route == "exported":
        model = export(sample, is_dynamic).run_decompositions({})
        options["compute_precision"] = ct.precision.FLOAT32
    else:
        shape = list(sample.shape)
        for axis, least in sample.open_axes.items() if is_dynamic else ():
            shape[axis] = ct.RangeDim(least, LARGEST, default=shape[axis])
        dtype = np.float32 if sample.dtype.is_floating_point else np.int32
        model = torch.jit.trace(sample.build().eval(), sample.example(), check_trace=False)
        options |= {
            "inputs": [ct.TensorType("x", ct.Shape(shape), dtype)],
            "minimum_deployment_target": ct.target[route],
        }
    program = ct.convert(model, **options)
    return str(program), mil_types(program)


FORMS = {
    "relax": (relax_dump, ".relax.py", ["decomposed", "whole", "onnx"]),
    "mil": (mil_dump, ".mil", ["iOS17", "iOS15", "iOS18", "exported"]),
}


def dumps(form, name, folder):
    """The files of one model: static and dynamic, by each route on which the framework converts it.

    Images take only the first route, to save time. Files that are in `folder` already are kept.
    """
    (convert, suffix, routes), sample = FORMS[form], SAMPLES[name]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for is_dynamic in [False, True] if sample.open_axes else [False]:
        for route in routes[: 1 if sample.shape[-1] == 64 and not sample.open_axes else None]:
            path = Path(folder, f"{name}{'_dynamic' * is_dynamic}_{route}{suffix}")
            refusal = Path(f"{path}.refused")
            if not path.exists() and not refusal.exists():
                torch.manual_seed(0)
                try:
                    text, values = convert(sample, is_dynamic, route)
                except Exception as error:  # noqa: BLE001 (converters raise any kind)
                    refusal.write_text(repr(error))
                    continue
                Path(f"{path}.truth.json").write_text(json.dumps({"args": [], "faulty": False, "values": values}))
                path.write_text(text + "\n")
            if path.exists():
                yield path


if __name__ == "__main__":
    for name in sys.argv[3:] or SAMPLES:
        print(*dumps(sys.argv[1], name, sys.argv[2]), flush=True)
