"""Records what a real framework makes of small graphs, in `recordings/FRAMEWORK.jsonl.xz`, for `test_recordings.py`.

    python record.py mil|mxnet|openvino|relax|torch

Run it with an interpreter that has the framework. Each line is one graph, with the types and the results that the
framework gives. Nothing in it comes from tensorlint.
"""

from __future__ import annotations

import base64
import json
import lzma
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

Case = dict[str, Any]

os.environ.setdefault("CALLS_PER_RECIPE", "4")


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def arrays(named: Any) -> dict[str, Any]:
    named = {name: np.asarray(value) for name, value in named.items()}
    return {name: [str(it.dtype), list(it.shape), encoded(it.tobytes())] for name, it in named.items()}


def case(name: str, file: str, text: str, types: Any, inputs: Any = None, outputs: Any = None, **more: Any) -> Case:
    """`outputs` are by name, or a list in the order of the graph's outputs. Without them it is not run."""
    recorded = {"name": name, "file": file, "text": text, "types": types, **more}
    if outputs is not None:
        recorded["is_named"] = isinstance(outputs, dict)
        recorded["inputs"] = arrays(inputs)
        recorded["outputs"] = arrays(outputs if recorded["is_named"] else dict(enumerate(outputs)))
    return recorded


def mil(_: Path) -> Iterator[Case]:
    from dump_converted import mil_types
    from mil_calls import SOUND, UNEVALUATED
    from mil_programs import build, feeds_of

    for call in SOUND:
        feeds = feeds_of(call)
        program = build(call, feeds, {name: array.shape for name, array in feeds.items()})
        outputs = [None] if call in UNEVALUATED else [it.val for it in build(call, feeds).functions["main"].outputs]
        is_evaluated = all(value is not None for value in outputs)
        yield case(call, "call.mil", str(program), mil_types(program), feeds, outputs if is_evaluated else None)


def mxnet(folder: Path) -> Iterator[Case]:
    import mxnet_dumps

    mxnet_dumps.layers(folder, os.environ["CALLS_PER_RECIPE"])
    for truth_file in sorted(folder.glob("*.truth.json")):
        path, truth = Path(str(truth_file).removesuffix(".truth.json")), json.loads(truth_file.read_text())
        has_run = Path(f"{path}.out.npz").exists()
        # MXNet's inference accepts any axis for argmax. A bad one fails only when it runs.
        if truth["faulty"] or "resized" in path.name or (path.name.startswith("argmax") and not has_run):
            continue
        run = [dict(np.load(f"{path}.in.npz")), list(np.load(f"{path}.out.npz").values())] if has_run else []
        yield case(path.stem, "layer.json", path.read_text(), truth["values"], *run, flags=truth["args"])


def openvino(folder: Path) -> Iterator[Case]:
    from openvino_dumps import types_of
    from openvino_layers import RECIPES
    from openvino_programs import CORE, execute, layers

    for recipe in RECIPES:
        for path, feeds in layers(recipe, folder):
            try:
                outputs = execute(path, feeds)
            except RuntimeError:
                print(f"OpenVINO's CPU plugin cannot run {recipe}.{path.stem}", file=sys.stderr)
                outputs = None
            types, inputs = types_of(CORE.read_model(path)), {f"{name}:0": value for name, value in feeds.items()}
            weights = encoded(path.with_suffix(".bin").read_bytes())
            yield case(f"{recipe}.{path.stem}", "layer.xml", path.read_text(), types, inputs, outputs, weights=weights)


def relax(_: Path) -> Iterator[Case]:
    import tvm
    from dump_converted import relax_types
    from relax_calls import SOUND, UNCOMPILED
    from relax_programs import draw, execute, script

    for call in SOUND:
        text, names = script(call)
        module, feeds = tvm.script.from_source(text), {name: draw(name) for name in names}
        try:
            outputs = None if any(word in call for word in UNCOMPILED) else execute(module, feeds.values())
        except ValueError as error:
            print(f"TVM cannot run {call}: {type(error).__name__}", file=sys.stderr)
            outputs = None
        yield case(call, "call.py", text, {"out": relax_types(module)["out"]}, feeds, outputs)


def torch(_: Path) -> Iterator[Case]:
    from torch_dumps import FORMS, dump, without_uncomputed
    from torch_expressions import FAMILIES

    for family in FAMILIES:
        for form in FORMS:
            path = dump(f"{family}_fixed", form)
            text, types = path.read_text(), json.loads(path.with_suffix(".json").read_text())["values"]
            inputs, outputs = (dict(np.load(path.with_suffix(ending))) for ending in (".in.npz", ".out.npz"))
            yield case(f"{family}.{form}", "program.txt", text, types)
            yield case(f"{family}.{form}.run", "program.txt", without_uncomputed(text), {}, inputs, outputs)


if __name__ == "__main__":
    framework = sys.argv[1]
    record = {"mil": mil, "mxnet": mxnet, "openvino": openvino, "relax": relax, "torch": torch}[framework]
    with tempfile.TemporaryDirectory() as scratch:
        lines = "".join(json.dumps(recorded) + "\n" for recorded in record(Path(scratch)))
    Path(__file__).with_name("recordings").joinpath(f"{framework}.jsonl.xz").write_bytes(lzma.compress(lines.encode()))
