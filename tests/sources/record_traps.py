"""Exports samples/traps/traps.py in each way, and records the shapes that its names take. Needs torch and onnxscript."""

import json
import re
import sys
from pathlib import Path

import onnx
import torch

FOLDER = Path(__file__).resolve().parent / "samples/traps"
sys.path += [str(FOLDER), str(FOLDER.parents[2] / "bench")]


def main() -> None:
    from source_hints import export
    from traps import Net

    torch.manual_seed(0)
    net, arguments = Net().eval(), (torch.randn(2, 4, 640),)
    export(net, arguments, None, FOLDER)
    (names,) = json.loads((FOLDER / "truth.json").read_text())["files"].values()
    (FOLDER / "truth.json").write_text(json.dumps(names, indent=0))

    # The TorchScript exporter writes its traces in doc strings, and only if it is verbose.
    torch.onnx.export(net, arguments, FOLDER / "traced.onnx", dynamo=False, verbose=True)
    traced = onnx.load(FOLDER / "traced.onnx")
    for node in traced.graph.node:
        inside = node.doc_string.partition("jit/_trace.py")
        node.doc_string = re.sub(r"(?m)^.*/(?=site-packages/|tests/)", "", inside[0] + inside[1] + "(1): wrapper")
    onnx.save(traced, FOLDER / "traced.onnx")


if __name__ == "__main__":
    main()
