"""Working models with trained weights, on which `check` must be silent: as published or exported, and quantised.

Each is checked without inputs and on real ones. It fails on any warning, and if the spot-checks leave out a node of
ResNet-18 or MiniLM. The models are made once, in DIR (2 GB).
Usage: pip install torch transformers timm; TENSORLINT=target/release/tensorlint python tests/bench/trained_models.py DIR
"""

import json
import logging
import os
import shutil
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from release import BINARY

Feed = dict[str, Any]
SENTENCES = ["A kettle of water boils sooner on a mountain than it does at the coast.", "Please close the window."]
COVERED = ("resnet18", "minilm")


def tokens(repository: str, names: tuple[str, ...] = ("input_ids", "attention_mask")) -> Feed:
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer(SENTENCES, padding=True, return_tensors="np", return_token_type_ids="token_type_ids" in names)
    return {name: batch[name] for name in names}


def picture() -> Feed:
    """Soft blobs of colour, in the range of a normalised photograph."""
    coarse = torch.from_numpy(np.random.default_rng(0).normal(size=(1, 3, 14, 14)).astype(np.float32))
    return {"pixel_values": torch.nn.functional.interpolate(coarse, size=224, mode="bicubic").numpy()}


def vowel() -> Any:
    """One second of a sung note at 16 kHz."""
    seconds = np.arange(16000) / 16000
    note = sum(np.sin(2 * np.pi * 140 * overtone * seconds) / overtone for overtone in range(1, 20))
    return (0.2 * np.hanning(16000) * note).astype(np.float32)


class FirstOutput(torch.nn.Module):
    def __init__(self, network: Any, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs: torch.Tensor) -> Any:
        result = self.network(**dict(zip(self.names, inputs, strict=True)))
        return result if isinstance(result, torch.Tensor) else result[0]


def exported(load: Callable[[], Any], feed: Callable[[], Feed], axes: dict[int, str]) -> Callable[[Path], Feed]:
    def make(path: Path) -> Feed:
        inputs = feed()
        model, arguments = FirstOutput(load(), list(inputs)).eval(), tuple(map(torch.from_numpy, inputs.values()))
        dynamic = dict.fromkeys([*inputs, "output"], axes)
        names = {"input_names": list(inputs), "output_names": ["output"]}
        torch.onnx.export(model, arguments, path, dynamic_axes=dynamic, opset_version=17, dynamo=False, **names)
        return inputs

    return make


def published(repository: str, name: str, feed: Callable[[], Feed]) -> Callable[[Path], Feed]:
    def make(path: Path) -> Feed:
        shutil.copyfile(hf_hub_download(repository, name), path)
        return feed()

    return make


def network(repository: str, kind: Any = transformers.AutoModel, **options: Any) -> Callable[[], Any]:
    return lambda: kind.from_pretrained(repository, dtype=torch.float32, **options)


def text(repository: str, kind: Any = transformers.AutoModel, **options: Any) -> Callable[[Path], Feed]:
    return exported(network(repository, kind, **options), lambda: tokens(repository), {0: "batch", 1: "tokens"})


def resnet18() -> Any:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True)


def mel() -> Feed:
    extractor = transformers.AutoFeatureExtractor.from_pretrained("openai/whisper-tiny")
    return {"input_features": extractor(vowel(), sampling_rate=16000, return_tensors="np")["input_features"]}


def phonemes() -> Feed:
    ids = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 2]])
    return {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.array([0.667, 1, 0.8], np.float32)}


def minilm_tokens() -> Feed:
    return tokens("sentence-transformers/all-MiniLM-L6-v2", ("input_ids", "attention_mask", "token_type_ids"))


BATCH = {0: "batch"}
PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
MODELS: dict[str, Callable[[Path], Feed]] = {
    "resnet18": exported(resnet18, lambda: {"x": picture()["pixel_values"]}, BATCH),
    "resnet50": exported(network("microsoft/resnet-50", transformers.AutoModelForImageClassification), picture, BATCH),
    "dinov2_small": exported(network("facebook/dinov2-small"), picture, BATCH),
    "minilm": published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", minilm_tokens),
    "minilm_quantized": published("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", minilm_tokens),
    "ms_marco_minilm": text("cross-encoder/ms-marco-MiniLM-L6-v2"),
    "distilbert": text("distilbert/distilbert-base-uncased"),
    "distilgpt2": text("distilbert/distilgpt2", use_cache=False),
    "t5_small_encoder": text("google-t5/t5-small", transformers.T5EncoderModel),
    "whisper_tiny_encoder": exported(lambda: network("openai/whisper-tiny")().encoder, mel, BATCH),
    "wav2vec2_base": exported(
        network("facebook/wav2vec2-base-960h"), lambda: {"input_values": vowel()[None]}, {0: "batch", 1: "samples"}
    ),
    "piper": published("rhasspy/piper-voices", PIPER, phonemes),
}


class OneFeed(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feed: Feed) -> None:
        self.feeds = iter([feed])

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def quantise(source: Path, path: Path, how: str, feed: Feed) -> None:
    if how == "dynamic":
        quantization.quantize_dynamic(source, path, op_types_to_quantize=["MatMul", "Gather"])
    else:
        form = quantization.QuantFormat.QDQ if how == "qdq" else quantization.QuantFormat.QOperator
        # The scores of an attention stay as they are: with their mask, they would get a scale that wipes them out.
        ops = None if source.stem.startswith("resnet") else ["MatMul", "Conv"]
        kind = quantization.QuantType.QInt8 if how == "qdq" else quantization.QuantType.QUInt8
        options = {"per_channel": how == "qdq", "op_types_to_quantize": ops, "activation_type": kind}
        quantization.quantize_static(source, path, OneFeed(feed), quant_format=form, **options)


QUANTISED = {
    "resnet18": ("qdq", "qoperator"),
    "resnet50": ("qdq",),
    "ms_marco_minilm": ("qdq", "dynamic"),
    "distilgpt2": ("dynamic",),
    "t5_small_encoder": ("dynamic",),
    "whisper_tiny_encoder": ("dynamic",),
}


def models(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each model, with a file of its inputs."""
    for name, make in MODELS.items():
        path, inputs = folder / f"{name}.onnx", folder / f"{name}.npz"
        if not inputs.exists():
            np.savez(inputs, **make(path))
        yield path, inputs
        for how in QUANTISED.get(name, ()):
            twin = folder / f"{name}_{how}.onnx"
            if not twin.exists():
                quantise(path, twin, how, dict(np.load(inputs)))
            yield twin, inputs


def is_silent(model: Path, *words: object) -> bool:
    start = time.perf_counter()
    command = [BINARY, "check", model, "--format", "json", *words]
    answer = json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=False).stdout)
    found = [it for it in answer["diagnostics"] if it["severity"] in ("error", "warning")]
    gaps = [gap["message"] for gap in answer.get("unchecked", [])]
    print(f"{model.stem}{' on real inputs' * bool(words)}: {len(found)} warnings, {time.perf_counter() - start:.2f} s")
    for message in [it["message"] for it in found] + gaps:
        print(f"  {message}")
    return not found and not (gaps and model.stem.startswith(COVERED))


def main() -> int:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    verdicts = [is_silent(model, *words) for model, inputs in models(folder) for words in [(), ("--inputs", inputs)]]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
