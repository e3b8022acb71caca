"""`diff` on networks beside their right conversions: a `.pt2` archive, both ONNX exports, onnxslim's and OpenVINO's.

It fails on any verdict but `same`. The files are made once, in DIR (1 GB).
Usage: pip install torch torchvision transformers timm onnxscript onnxslim openvino
       python tests/bench/converted_pairs.py DIR [NAME ...]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from release import BINARY

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

PAIRS = [
    ("program.pt2", "dynamo.onnx"),
    ("program.pt2", "traced.onnx"),
    ("traced.onnx", "slim.onnx"),
    ("program.pt2", "openvino.xml"),
    ("dynamo.onnx", "program.pt2"),
]


def convert(name: str, folder: Path) -> None:
    import onnxslim
    import openvino
    import torch
    from architectures import ARCHITECTURES, AUTO

    torch.manual_seed(0)
    network = ARCHITECTURES[name]()
    names, arguments = list(network.inputs), tuple(network.inputs.values())
    free = (tuple(dict.fromkeys(network.free_axes, AUTO) for _ in arguments),) if network.free_axes else None
    program = torch.export.export(network.module, arguments, dynamic_shapes=free)
    folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, folder / "program.pt2")
    torch.onnx.export(program, f=folder / "dynamo.onnx", input_names=names, external_data=False, verbose=False)
    axes = {name: {axis: f"axis{axis}" for axis in network.free_axes} for name in names}
    traced = folder / "traced.onnx"
    torch.onnx.export(network.module, arguments, traced, input_names=names, dynamic_axes=axes, dynamo=False)
    onnxslim.slim(str(traced), str(folder / "slim.onnx"))
    openvino.save_model(openvino.convert_model(traced), folder / "openvino.xml", compress_to_fp16=False)


def all_names() -> list[str]:
    from architectures import ARCHITECTURES

    return list(ARCHITECTURES)


def main() -> int:
    misses = 0
    for name in sys.argv[2:] or all_names():
        folder = Path(sys.argv[1]) / name
        if not (folder / "openvino.xml").exists():
            convert(name, folder)
        for reference, candidate in PAIRS:
            start = time.perf_counter()
            words = [BINARY, "diff", folder / reference, folder / candidate, "--format", "json"]
            answer = json.loads(subprocess.run(words, capture_output=True, check=False).stdout)
            remarks = [answer.get("reason") or "", *(it["message"] for it in answer["diagnostics"])]
            seconds = time.perf_counter() - start
            print(
                f"{name:13} {reference:12} {candidate:13} {answer['verdict']:8} {seconds:5.1f} s", *remarks, flush=True
            )
            misses += answer["verdict"] != "same"
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
