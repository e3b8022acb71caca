"""Run graphs on one real framework. Usage: `python frameworks.py TARGET < jobs.json > results.json`.

It runs under that framework's own interpreter, which may be as old as Python 3.9. ONNX Runtime, OpenVINO and TVM import
the ONNX model; the others evaluate the job's `native` expression. Each job has a process of its own, since some kill it.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]
Job = dict[str, Any]


def onnxruntime(job: Job, inputs: Arrays) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(job["model"], providers=["CPUExecutionProvider"]).run(None, inputs)[0]


def openvino(job: Job, inputs: Arrays) -> Any:
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    return openvino.Core().compile_model(job["model"], "CPU", settings)(inputs)[0]


def tvm(job: Job, inputs: Arrays) -> Any:
    import onnx
    import tvm
    from tvm.relax.frontend.onnx import from_onnx

    module = from_onnx(onnx.load(job["model"]), {name: list(array.shape) for name, array in inputs.items()})
    machine = tvm.relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    return machine["main"](*map(tvm.runtime.tensor, inputs.values())).numpy()


def coreml(job: Job, inputs: Arrays) -> Any:
    """Type inference and constant evaluation by the MIL builder; Core ML itself runs only on Apple's systems."""
    import coremltools
    from coremltools.converters.mil import Builder

    results = []

    def build(*specs: tuple[int, ...], body: Callable[..., Any]) -> Any:
        inputs = [Builder.TensorSpec(shape) for shape in specs]
        return Builder.program(input_specs=inputs, opset_version=coremltools.target.iOS17)(body)

    def convert(shape: tuple[int, ...], body: Callable[..., Any]) -> Any:
        options = {"convert_to": "milinternal", "minimum_deployment_target": coremltools.target.iOS17}
        return coremltools.convert(build(shape, body=body), **options).functions["main"]

    def body(unused: Any) -> Any:
        results.append(eval(job["native"], {"mb": Builder, "np": np, "convert": convert, **inputs}))
        return unused

    build((1,), body=body)
    result = results[0][0] if isinstance(results[0], (list, tuple)) else results[0]
    if not hasattr(result, "val"):
        return result
    return np.zeros(result.shape) if result.val is None else result.val


def mxnet(job: Job, inputs: Arrays) -> Any:
    from mxnet import nd

    arrays = {name: nd.array(array, dtype=array.dtype) for name, array in inputs.items()}
    return eval(job["native"], {"nd": nd, **arrays}).asnumpy()


def pytorch(job: Job, inputs: Arrays) -> Any:
    import torch

    tensors = {name: torch.from_numpy(array) for name, array in inputs.items()}
    return eval(job["native"], {"torch": torch, "F": torch.nn.functional, **tensors}).numpy()


RUNNERS = {runner.__name__: runner for runner in (onnxruntime, openvino, tvm, coreml, mxnet, pytorch)}
MODULES = {"coreml": "coremltools", "pytorch": "torch"}


def attempt(target: str, job: Job) -> Job:
    try:
        with np.load(job["inputs"]) as stored:
            result = np.asarray(RUNNERS[target](job, dict(stored)))
        return {"dtype": str(result.dtype), "shape": list(result.shape), "values": result.ravel().tolist()}
    except Exception as error:  # noqa: BLE001 - each framework refuses in its own way
        return {"refusal": " ".join(str(error).split())[:300]}


def isolated(target: str, job: Job) -> Job:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"
        child = os.fork()
        if child == 0:
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            answer.write_text(json.dumps(attempt(target, job)))
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        result: Job = json.loads(answer.read_text()) if status == 0 else {"refusal": f"the process died ({status})"}
        return result


def main() -> None:
    target = sys.argv[1]
    module = importlib.import_module(MODULES.get(target, target))
    results = [isolated(target, job) for job in json.load(sys.stdin)]
    json.dump({"version": module.__version__, "results": results}, sys.stdout)


if __name__ == "__main__":
    main()
