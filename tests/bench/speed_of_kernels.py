"""Whole `tensorlint run` processes beside ONNX Runtime, on the same cores. The results must agree."""

import os
import time

import numpy as np
import onnx
import onnxruntime
from timing import command, heading, median_seconds, row, side_by_side

TOKENS, SIDE, BATCH = 128, 224, 8


def export(folder):
    """Needs torch, torchvision, transformers and timm. MiniLM and ResNet-18 have their published weights."""
    import architectures
    import torch
    import torchvision

    torch.manual_seed(0)
    images = {"pixel_values": torch.randn(2, 3, SIDE, SIDE)}
    tokens = {
        "input_ids": torch.randint(3, 90, (2, TOKENS)),
        "attention_mask": torch.ones(2, TOKENS, dtype=torch.int64),
    }
    networks = {
        "minilm": (architectures.minilm(), tokens),
        "resnet18": (architectures.resnet18(), images),
        "lraspp": (architectures.ARCHITECTURES["lraspp"](), images),
        "mobilenet": (architectures.vision(torchvision.models.mobilenet_v2()), images),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, (network, inputs) in networks.items():
        options = {"input_names": list(inputs), "dynamic_axes": {key: {0: "batch"} for key in inputs}, "dynamo": False}
        torch.onnx.export(network.module, tuple(inputs.values()), folder / f"{name}.onnx", **options)


def narrow(folder):
    """MiniLM and ResNet-18 in float16, and MiniLM in int8, by ONNX Runtime's own converters."""
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.float16 import convert_float_to_float16

    for name in ("minilm", "resnet18"):
        half = convert_float_to_float16(onnx.load(folder / f"{name}.onnx"), keep_io_types=True)
        onnx.save(half, folder / f"{name}.float16.onnx")
    quantize_dynamic(folder / "minilm.onnx", folder / "minilm.int8.onnx")


def session_for(path):
    """Its threads must not spin after a run, when it is our turn on the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = len(os.sched_getaffinity(0)), 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options)


def prepare(path, batch, tolerance=1e-3):
    """A session, inputs for it, and our run on the same."""
    session, random = session_for(path), np.random.default_rng(0)
    feed = {"pixel_values": random.standard_normal((batch, 3, SIDE, SIDE), np.float32)}
    if "minilm" in path.name:
        shape = (batch, TOKENS)
        feed = {"input_ids": random.integers(1000, 20000, shape), "attention_mask": np.ones(shape, np.int64)}
    np.savez("inputs.npz", **feed)
    command("run", path, "--inputs", "inputs.npz", "--outputs", "outputs.npz")
    (found,), (wanted,) = np.load("outputs.npz").values(), session.run(None, feed)
    assert np.linalg.norm(found - wanted) < tolerance * np.linalg.norm(wanted), path.name
    time.sleep(0.2)
    return session, feed, lambda: command("run", path, "--inputs", "inputs.npz")


def warm(label, path, runs, tolerance=1e-3):
    session, feed, ours = prepare(path, BATCH, tolerance)
    row(label, *side_by_side(ours, lambda: session.run(None, feed), runs))


def main(folder, runs):
    if not (folder / "mobilenet.onnx").exists():
        export(folder)
    if not (folder / "minilm.int8.onnx").exists():
        narrow(folder)
    heading(f"Whole `run` at a batch of {BATCH}, beside a warm session", "ONNX Runtime")
    warm(f"MiniLM, {TOKENS} tokens", folder / "minilm.onnx", runs)
    warm(f"ResNet-18, {SIDE}x{SIDE}", folder / "resnet18.onnx", runs)
    warm("LR-ASPP on MobileNetV3", folder / "lraspp.onnx", runs)
    warm("MiniLM in float16", folder / "minilm.float16.onnx", runs, 0.02)
    warm("ResNet-18 in float16", folder / "resnet18.float16.onnx", runs, 0.02)
    warm("MiniLM in int8", folder / "minilm.int8.onnx", runs, 0.3)

    heading("At a batch of 1 on one core, beside loading and running", "ONNX Runtime")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    path = folder / "mobilenet.onnx"
    _, feed, ours = prepare(path, 1)
    row("MobileNetV2", *side_by_side(ours, lambda: session_for(path).run(None, feed), runs))
    os.sched_setaffinity(0, cores)
    row("Starting the program, for comparison", median_seconds(lambda: command("--version"), 21))
