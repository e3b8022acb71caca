"""Published models as downloaded from Hugging Face, beside ONNX Runtime.

Fails if `check` warns of any of them, if `run` on MiniLM departs from ONNX Runtime by 1e-4 or takes five times as
long, if its quantised twin departs twice as far as ONNX Runtime does from itself, or if `check` misses
the mask or the epsilon once MiniLM is turned to float16.
Usage: pip install huggingface_hub; TENSORLINT=target/release/tensorlint python tests/bench/published_models.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import TensorProto, numpy_helper
from release import BINARY

MODELS = [
    ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
]
TOKENS, RUNS = 128, 7


def milliseconds(*jobs: Callable[[], object]) -> list[float]:
    """The median time of each job. They take turns, so that a busy moment costs them all."""

    def once(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return (time.perf_counter() - start) * 1000

    return [statistics.median(times) for times in zip(*([once(job) for job in jobs] for _ in range(RUNS)), strict=True)]


def warnings(model: Path, *words: str) -> list[dict[str, Any]]:
    ran = subprocess.run([BINARY, "check", model, "--format", "json", *words], capture_output=True, check=False)
    return [it for it in json.loads(ran.stdout)["diagnostics"] if it["severity"] in ("error", "warning")]


def is_clean(model: Path) -> bool:
    found = warnings(model)
    probed, bare = milliseconds(lambda: warnings(model), lambda: warnings(model, "--no-kernels"))
    print(f"check {model.name}: {len(found)} warnings, {probed:.0f} ms, {bare:.0f} ms with --no-kernels")
    return not found


def runs_alike(model: Path, folder: Path) -> bool:
    ids = np.random.default_rng(0).integers(1000, 30000, (1, TOKENS))
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    np.savez(folder / "in.npz", **feeds)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    command = [BINARY, "run", model, "--inputs", folder / "in.npz", "--outputs", folder / "out.npz"]
    session = onnxruntime.InferenceSession(model, options)
    ours, loaded, warm = milliseconds(
        lambda: subprocess.run(command, check=True, capture_output=True, env={**os.environ, "RAYON_NUM_THREADS": "1"}),
        lambda: onnxruntime.InferenceSession(model, options).run(None, feeds),
        lambda: session.run(None, feeds),
    )
    gap = np.abs(np.load(folder / "out.npz")["last_hidden_state"] - session.run(None, feeds)[0]).max()
    print(f"run at {TOKENS} tokens on one thread: {ours:.0f} ms for the whole process, largest difference {gap:.1e}")
    print(f"ONNX Runtime {onnxruntime.__version__}: {loaded:.0f} ms to load and run, {warm:.0f} ms to run again")
    print(f"ratios: {ours / loaded:.2f} and {ours / warm:.2f}")
    return bool(gap < 1e-4 and ours < 5 * warm)


def quantised_runs_alike(model: Path, folder: Path) -> bool:
    """A last bit can move a number to the next step of a quantiser, so ONNX Runtime even differs from itself."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    plain, optimised = onnxruntime.InferenceSession(model, options), onnxruntime.InferenceSession(model)
    ours, its_own = [], []
    for seed in range(20):
        ids = np.random.default_rng(seed).integers(1000, 30000, (1, TOKENS))
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        np.savez(folder / "in.npz", **feeds)
        command = [BINARY, "run", model, "--inputs", folder / "in.npz", "--outputs", folder / "out.npz"]
        subprocess.run(command, check=True, capture_output=True)
        expected = plain.run(None, feeds)[0]
        ours.append(np.abs(np.load(folder / "out.npz")["last_hidden_state"] - expected).max())
        its_own.append(np.abs(optimised.run(None, feeds)[0] - expected).max())
    for who, gaps in [("tensorlint", ours), ("ONNX Runtime, optimised", its_own)]:
        alike = sum(gap < 1e-4 for gap in gaps)
        print(f"quantised, {who}: {alike} of 20 inputs as unoptimised ONNX Runtime, largest difference {max(gaps):.2f}")
    return bool(max(ours) < 2 * max(its_own))


def write_float16(source: Path, path: Path) -> None:
    """Turns every float tensor, declaration and Cast to float16, without clamping."""
    model = onnx.load(source)
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == TensorProto.FLOAT:
            with np.errstate(over="ignore"):
                tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.FLOAT16
    for value in [*graph.input, *graph.output, *graph.value_info]:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT:
            value.type.tensor_type.elem_type = TensorProto.FLOAT16
    onnx.save(model, path)


def finds_float16_faults(model: Path, folder: Path) -> bool:
    write_float16(model, folder / "float16.onnx")
    found = warnings(folder / "float16.onnx")
    for code, message in {it["code"]: it["message"] for it in reversed(found)}.items():
        print(f"float16, {sum(it['code'] == code for it in found)} of {code}: {message}")
    return {it["code"] for it in found} == {"non-finite", "zero-epsilon"}


def main() -> int:
    models = [Path(hf_hub_download(repository, name)) for repository, name in MODELS]
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = [is_clean(model) for model in models]
        verdicts += [runs_alike(models[0], Path(scratch)), finds_float16_faults(models[0], Path(scratch))]
        verdicts.append(quantised_runs_alike(models[1], Path(scratch)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
