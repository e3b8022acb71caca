"""A small transformer beside its export, whose traces name a folder of another machine. Line 27 of net.py is faulty."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx

SAMPLES = Path(__file__).parent / "samples"
TRACE = "pkg.torch.onnx.stack_trace"


def copy_encoder(folder):
    return Path(shutil.copytree(SAMPLES / "encoder", folder, dirs_exist_ok=True))


def with_traces(model, change):
    for entry in [entry for node in model.graph.node for entry in node.metadata_props if entry.key == TRACE]:
        entry.value = change(entry.value)
    return model


def export_again(source, target, lines_inserted=0, from_line=1):
    """As an export would be with `seq` named `tokens`, a finite mask, and more lines in net.py."""

    def shifted(trace):
        return re.sub(
            r'(?<=net.py", line )\d+',
            lambda line: str(int(line[0]) + lines_inserted * (int(line[0]) >= from_line)),
            trace,
        )

    model = with_traces(onnx.load(source), shifted)
    for value in [*model.graph.input, *model.graph.value_info]:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param:
                dim.dim_param = dim.dim_param.replace("seq", "tokens")
    (mask,) = [tensor for tensor in model.graph.initializer if np.isinf(onnx.numpy_helper.to_array(tensor)).any()]
    mask.CopyFrom(onnx.numpy_helper.from_array(np.float32(-1e4), mask.name))
    onnx.save(model, target)
