"""The hints in the source of real networks, beside the shapes that their names take while PyTorch exports them.

It fails on any wrong hint. The exports and those shapes are made once, in DIR (1 GB).
Usage: pip install torch torchvision transformers timm onnxscript
       python tests/bench/source_hints.py DIR [NAME ...]
"""

import ast
import json
import re
import shutil
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import onnx
from release import BINARY
from stdio_client import Client, position

EXPORTS = ["model.onnx", "model.pt2"]
NO_TENSOR = "no tensor"
LOCAL_FOLDERS = r'(?<=File ")[^"]*/(?=site-packages/|tests/)'


@cache
def assignments(file: str) -> dict[int, tuple[ast.stmt, list[ast.Name]]]:
    """For each line of an assignment: the statement, and the names that it assigns."""
    found = {}
    for statement in ast.walk(ast.parse(Path(file).read_text())):
        if isinstance(statement, ast.Assign | ast.AugAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            parts = [part for target in targets for part in getattr(target, "elts", [target])]
            names = [part for part in parts if isinstance(part, ast.Name)]
            found |= dict.fromkeys(range(statement.lineno, statement.end_lineno + 1), (statement, names))
    return found


class Recorder:
    """A trace function that notes what each name in a `forward` holds after it is assigned."""

    def __init__(self) -> None:
        self.shapes: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.pending: dict[int, tuple[ast.stmt, list[ast.Name]]] = {}

    def __call__(self, frame: FrameType, event: str, _: object) -> Any:
        file = frame.f_code.co_filename
        is_wanted = frame.f_code.co_name == "forward" or "/samples/" in file
        if not is_wanted or "/torch/" in file or not file.endswith(".py"):
            return None
        before, now = self.pending.pop(id(frame), None), assignments(file).get(frame.f_lineno)
        if before and (event == "return" or not now or now[0] is not before[0]):
            for name in before[1]:
                self.shapes[file][f"{name.lineno}:{name.end_col_offset}"].add(shape_of(frame.f_locals.get(name.id)))
        if now and event == "line":
            self.pending[id(frame)] = now
        return self


def shape_of(value: Any) -> str:
    import torch

    if not isinstance(value, torch.Tensor):
        return NO_TENSOR
    # Taking a symbolic size as a number would make it static.
    return str([size if isinstance(size, int) else int(size.node.hint) for size in value.shape])


def export_architecture(name: str, folder: Path) -> None:
    from architectures import ARCHITECTURES, AUTO

    network = ARCHITECTURES[name]()
    arguments = tuple(network.inputs.values())
    free = (tuple(dict.fromkeys(network.free_axes, AUTO) for _ in arguments),) if network.free_axes else None
    export(network.module, arguments, free, folder)


def export(module: Any, arguments: tuple[Any, ...], free: object, folder: Path) -> None:
    """Writes both exports, with no folder of this machine in their traces, and `truth.json`."""
    import torch

    recorder = Recorder()
    sys.settrace(recorder)
    program = torch.export.export(module, arguments, dynamic_shapes=free)
    sys.settrace(None)
    for graph in [inner.graph for inner in program.graph_module.modules()]:
        for node in [node for node in graph.nodes if node.meta.get("stack_trace")]:
            node.meta["stack_trace"] = re.sub(LOCAL_FOLDERS, "", node.meta["stack_trace"])
    folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, folder / "model.pt2")
    torch.onnx.export(program, f=folder / "model.onnx", external_data=False, verbose=False)
    sizes = {}
    for declared, argument in zip(onnx.load(folder / "model.onnx").graph.input, arguments, strict=True):
        sizes |= {
            dim.dim_param: size for dim, size in zip(declared.type.tensor_type.shape.dim, argument.shape, strict=True)
        }
    truth = {"sizes": sizes, "files": recorder.shapes}
    (folder / "truth.json").write_text(json.dumps(truth, default=sorted))


def hints(binary: Path, module: Path, model: str) -> dict[str, str]:
    """Each label, by the line and the column that it stands at."""
    client = Client(binary, module, kernels=False, settings={"exports": model})
    client.open(module.read_text(), "python")
    client.next_export()
    whole = {"start": position(0, 0), "end": position(100_000, 0)}
    found = client.request("textDocument/inlayHint", {"textDocument": client.document, "range": whole})
    client.close()
    return {f"{it['position']['line'] + 1}:{it['position']['character']}": it["label"] for it in found}


def judge(label: str, shapes: list[str], sizes: dict[str, int]) -> str:
    try:
        shown = {str(eval(shape, dict(sizes))) for shape in re.findall(r"\[[^\]]*\]", label)}
    except (NameError, SyntaxError):
        return "missing"
    return "missing" if not shown else "right" if shown == set(shapes) else "wrong"


def score(folder: Path, model: str) -> Counter[str]:
    truth, counts = json.loads((folder / "truth.json").read_text()), Counter[str]()
    traces = " ".join(str(node.metadata_props) for node in onnx.load(folder / "model.onnx").graph.node)
    for file, names in truth["files"].items():
        labels = (
            hints(BINARY, Path(shutil.copy(file, folder)), model)
            if file.rpartition("site-packages/")[2].rpartition("/tests/")[2] in traces
            else {}
        )
        for place, shapes in names.items():
            verdict = judge(labels.get(place, ""), shapes, truth["sizes"])
            if verdict == "wrong" or shapes != [NO_TENSOR]:
                counts[verdict] += 1
            if verdict == "wrong":
                print(f"  {file}:{place} is {shapes}, not{labels[place]}")
    return counts


def all_names() -> list[str]:
    from architectures import ARCHITECTURES

    return list(ARCHITECTURES)


def main() -> int:
    totals = {model: Counter[str]() for model in EXPORTS}
    for name in sys.argv[2:] or all_names():
        folder = Path(sys.argv[1]).resolve() / name
        if not (folder / "truth.json").exists():
            export_architecture(name, folder)
        for model in EXPORTS:
            counts = score(folder, model)
            totals[model] += counts
            print(f"{name:13} {model:11} {dict(counts)}", flush=True)
    for model, counts in totals.items():
        print(f"{model}: {counts['right']} of {counts.total()} names shown, {counts['wrong']} wrong")
    return int(any(counts["wrong"] for counts in totals.values()))


if __name__ == "__main__":
    sys.exit(main())
