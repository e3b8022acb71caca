"""Times tensorlint, with default settings, beside onnx and ONNX Runtime in one run. Linux only; use a quiet machine.

Every timed command also has its result checked, so a fast wrong answer cannot pass for a good figure.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import onnx
import speed_of_kernels
import speed_of_typing
import speed_with_size
import transformer
from timing import command, figure, heading, median_seconds, row, seconds_and_mib, side_by_side

PARTS = ["check", "typing", "frameworks", "kernels", "growth", "small"]
EXAMPLE = Path(__file__).resolve().parents[2] / "examples/classifier.onnxtxt"


def infer_strictly(model):
    onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)


def peer_on_text(path):
    infer_strictly(onnx.parser.parse_model(Path(path).read_text()))


def peer_on_binary(path):
    model = onnx.load(path)
    onnx.checker.check_model(model)
    infer_strictly(model)


def check(path):
    """It must find nothing, and leave nothing unchecked."""
    assert json.loads(command("check", path, "--format", "json").stdout) == {"diagnostics": []}


def after_a_pause(work):
    time.sleep(3)
    return median_seconds(work, 1)


def cold_checks(runs):
    for label, path, peer in (("binary", "stack.onnx", peer_on_binary), ("text", "stack.onnxtxt", peer_on_text)):
        row(f"Default `check` on {label}", *side_by_side(partial(check, path), partial(peer, path), runs))
        row("  its first run after a pause", statistics.median(after_a_pause(partial(check, path)) for _ in range(3)))
        figure("  its peak memory", seconds_and_mib("check", path)[1], "MiB")


def of_the_stack(nodes, parts, runs):
    text = transformer.text(nodes)
    Path("stack.onnxtxt").write_text(text)
    onnx.save(onnx.parser.parse_model(text), "stack.onnx")
    heading(f"{nodes} export-like nodes, {len(text) / 1e6:.0f} MB of text", "onnx")
    if "check" in parts:
        cold_checks(runs)
    if "typing" in parts:
        speed_of_typing.in_onnx(text, median_seconds(partial(peer_on_text, "stack.onnxtxt"), 3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path, help="a folder for four exported networks, which torch makes once")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--nodes", type=int, default=100_000, help="the size of the export-like graph")
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    networks = options.networks.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = folder
        if {"check", "typing"} & set(options.only):
            of_the_stack(options.nodes, options.only, options.runs)
        if "frameworks" in options.only:
            speed_of_typing.in_other_frameworks(options.runs)
        if "kernels" in options.only:
            speed_of_kernels.main(networks, options.runs)
        if "small" in options.only:
            speed_of_typing.idle_files()
            heading("A small model")
            row("Default `check`", median_seconds(partial(check, EXAMPLE), 101))
        if "growth" in options.only:
            speed_with_size.main()


if __name__ == "__main__":
    main()
