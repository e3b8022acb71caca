"""`edit --dynamic` on networks that were exported at a batch of 1, by both of PyTorch's exporters.

ONNX Runtime judges: a batch of three must give what its rows give. It fails if a model is written that does not.
The exports are made once, in DIR.
Usage: pip install torch torchvision transformers timm onnxscript onnxruntime
       python tests/bench/dynamic_batch.py DIR [NAME ...]
"""

import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from release import BINARY

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

ROWS = 3
EXPORTS = ["dynamo.onnx", "traced.onnx"]


def export(name: str, folder: Path) -> None:
    import torch
    from architectures import ARCHITECTURES

    torch.manual_seed(0)
    network = ARCHITECTURES[name]()
    names, row = list(network.inputs), tuple(value[:1] for value in network.inputs.values())
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(network.module, row, folder / "dynamo.onnx", input_names=names, verbose=False)
    torch.onnx.export(network.module, row, folder / "traced.onnx", input_names=names, dynamo=False)


def batch_for(session: Any) -> dict[str, Any]:
    random, feed = np.random.default_rng(0), {}
    for value in session.get_inputs():
        shape = [ROWS, *value.shape[1:]]
        if "mask" in value.name:
            feed[value.name] = (np.arange(shape[1]) < shape[1] - np.arange(ROWS)[:, None]).astype(np.int64)
        elif "int64" in value.type:
            feed[value.name] = random.integers(3, 90, shape)
        else:
            feed[value.name] = random.standard_normal(shape).astype(np.float32)
    return feed


def judge(model: Path) -> str:
    original = onnxruntime.InferenceSession(model)
    feed, freed = batch_for(original), model.with_suffix(".batch.onnx")
    freed.unlink(missing_ok=True)
    flags = [word for name in feed for word in ("--dynamic", f"{name}:0=batch")]
    done = subprocess.run([BINARY, "edit", model, *flags, "-o", freed], capture_output=True, text=True, check=False)
    if done.returncode:
        return f"refused: {done.stderr.strip()}"
    rows = [original.run(None, {name: data[row : row + 1] for name, data in feed.items()}) for row in range(ROWS)]
    found = onnxruntime.InferenceSession(freed).run(None, feed)
    for whole, parts in zip(found, zip(*rows, strict=True), strict=True):
        wanted = np.concatenate(parts)
        if whole.shape != wanted.shape or np.abs(whole - wanted).max() > 1e-3 * np.abs(wanted).max():
            return "wrong"
    return "right"


def all_names() -> list[str]:
    from architectures import ARCHITECTURES

    return list(ARCHITECTURES)


def main() -> int:
    total: Counter[str] = Counter()
    for name in sys.argv[2:] or all_names():
        folder = Path(sys.argv[1]) / name
        if not (folder / EXPORTS[-1]).exists():
            export(name, folder)
        for file in EXPORTS:
            start = time.perf_counter()
            verdict = judge(folder / file)
            print(f"{name:13} {file:12} {time.perf_counter() - start:5.1f} s {verdict}", flush=True)
            total[verdict.split(":")[0]] += 1
    print(f"{total['right']} right, {total['refused']} refused, {total['wrong']} wrong")
    return int(total["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
