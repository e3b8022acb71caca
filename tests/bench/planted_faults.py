"""Plants one-token faults in real models, and measures how many tensorlint reports, and how many it traces.

    python tests/bench/planted_faults.py FOLDER [--per-model 60] [--verdicts FILE]

FOLDER holds `NAME.onnx` or `NAME.onnx.gz` files. Absent weights are filled with random numbers. Dims are bound as in the
first run of `NAME.truth.json.gz` if there is one, and else to `--size`. A fault counts only if ONNX Runtime runs the model
without it and fails with it. It is *traced* if the first error, or one of that error's related locations, is on the planted
line. onnx's strict inference is measured on the same faults, with the same sizes.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper
from release import BINARY

COMMUTATIVE = {"Add", "Mul", "And", "Or", "Equal", "Max", "Min", "Sum"}
ATTRIBUTES = {"perm": "perm", "axis": "axis", "axes": "axis", "strides": "stride", "pads": "pad", "to": "cast"}
# Where newer opsets take the same things as constant operands.
OPERANDS = {"Unsqueeze": (1, "axis"), "Squeeze": (1, "axis"), "Slice": (3, "axis"), "Pad": (1, "pad")}
OPERANDS |= {f"Reduce{name}": (1, "axis") for name in ("Mean", "Sum", "Max", "Min")}
DTYPES = [onnx.TensorProto.FLOAT, onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.BOOL, 10, 11]


@dataclass(frozen=True)
class Site:
    """A place where a fault of one kind can be planted: an attribute of a node, or else its operands."""

    kind: str
    node: int
    attribute: str = ""


def sites(graph: onnx.GraphProto) -> Iterator[Site]:
    constants = {node.output[0]: at for at, node in enumerate(graph.node) if node.op_type == "Constant"}
    for at, node in enumerate(graph.node):
        yield from (Site(ATTRIBUTES[it.name], at, it.name) for it in node.attribute if it.name in ATTRIBUTES)
        operand, kind = OPERANDS.get(node.op_type, (0, ""))
        if kind and len(node.input) > operand and node.input[operand] in constants:
            yield Site(kind, constants[node.input[operand]], "value")
        if len(set(node.input[:2]) - {""}) == 2 and node.op_type not in COMMUTATIVE:
            yield Site("swap", at)


def changed(kind: str, values: list[int], rng: random.Random) -> list[int]:
    at = rng.randrange(len(values))
    if kind == "perm":
        other = rng.choice([index for index in range(len(values)) if index != at] or [at])
        values[at], values[other] = values[other], values[at]
    elif kind == "cast":
        values[at] = rng.choice([dtype for dtype in DTYPES if dtype != values[at]])
    elif kind == "stride":
        values[at] = 2 if values[at] == 1 else values[at] - 1
    else:
        values[at] += rng.choice([-1, 1]) if kind == "axis" or values[at] > 0 else 1
    return values


def plant(model: onnx.ModelProto, site: Site, rng: random.Random) -> onnx.ModelProto:
    faulty = onnx.ModelProto()
    faulty.CopyFrom(model)
    node = faulty.graph.node[site.node]
    if site.kind == "swap":
        node.input[0], node.input[1] = node.input[1], node.input[0]
    for attribute in (it for it in node.attribute if it.name == site.attribute):
        if attribute.type == onnx.AttributeProto.INT:
            attribute.i = changed(site.kind, [attribute.i], rng)[0]
        elif attribute.ints:
            attribute.ints[:] = changed(site.kind, list(attribute.ints), rng)
        elif attribute.type == onnx.AttributeProto.TENSOR and (old := numpy_helper.to_array(attribute.t)).size:
            new = np.array(changed(site.kind, old.ravel().tolist(), rng), old.dtype).reshape(old.shape)
            attribute.t.CopyFrom(numpy_helper.from_array(new, attribute.t.name))
    return faulty


def tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for attribute in (it for node in graph.node for it in node.attribute):
        yield attribute.t
        yield from tensors(attribute.g)


def fill_weights(model: onnx.ModelProto, folder: Path) -> None:
    """Points every external tensor at random numbers in one new file."""
    rng = np.random.default_rng(0)
    with (folder / "weights").open("wb") as file:
        for tensor in (it for it in tensors(model.graph) if it.data_location == onnx.TensorProto.EXTERNAL):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
            data = ((rng.random(tuple(tensor.dims), np.float32) - 0.5) / 20).astype(dtype).tobytes()
            del tensor.external_data[:]
            for key, value in [("location", "weights"), ("offset", file.tell()), ("length", len(data))]:
                tensor.external_data.add(key=key, value=str(value))
            file.write(data + bytes(-len(data) % 4096))


def feeds(model: onnx.ModelProto, dims: dict[str, int], size: int) -> dict[str, np.ndarray]:
    rng, given = np.random.default_rng(0), {}
    for value in (it for it in model.graph.input if it.name not in {init.name for init in model.graph.initializer}):
        tensor = value.type.tensor_type
        shape = [dims.setdefault(d.dim_param, size) if d.dim_param else d.dim_value or 1 for d in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        given[value.name] = rng.random(shape).astype(dtype) if dtype.kind == "f" else np.ones(shape, dtype)
        if dtype.kind == "O":
            given[value.name] = np.full(shape, "a", object)
    return given


def runs(model: onnx.ModelProto, folder: Path, inputs: dict[str, np.ndarray]) -> bool:
    """Whether ONNX Runtime runs the model. A child process tries, since some faults crash it."""
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    if (child := os.fork()) == 0:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.add_session_config_entry("session.disable_prepacking", "1")
        try:
            ort.InferenceSession(folder / "model.onnx", options).run(None, inputs)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def onnx_rejects(model: onnx.ModelProto, dims: dict[str, int]) -> bool:
    bound = onnx.ModelProto()
    bound.CopyFrom(model)
    for dim in (d for value in bound.graph.input for d in value.type.tensor_type.shape.dim if d.dim_param):
        dim.dim_value = dims[dim.dim_param]
    try:
        onnx.shape_inference.infer_shapes(bound, check_type=True, strict_mode=True, data_prop=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        return True
    return False


def errors(text: str, path: Path, dims: dict[str, int]) -> list[dict]:
    path.write_text(text)
    bindings = [word for name, size in dims.items() for word in ("--dim", f"{name}={size}")]
    done = subprocess.run(
        [BINARY, "check", path, "--format", "json", *bindings], capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 1):
        sys.exit(f"tensorlint failed on {path}: {done.stderr}")
    return [it for it in json.loads(done.stdout)["diagnostics"] if it["severity"] == "error"]


def measure(path: Path, folder: Path, options: argparse.Namespace, verdicts: dict[str, bool]) -> Iterator[Counter[str]]:
    """One count for each fault that is kept."""
    name = path.name.split(".onnx")[0]
    model = onnx.load_from_string(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    truth = path.with_name(f"{name}.truth.json.gz")
    dims = json.loads(gzip.decompress(truth.read_bytes()))["runs"][0]["dims"] if truth.exists() else {}
    fill_weights(model, folder)
    inputs = feeds(model, dims, options.size)
    if not runs(model, folder, inputs):
        print(f"{name}: skipped, since ONNX Runtime does not run it on made-up inputs")
        return
    lines = onnx.printer.to_text(model).split("\n")
    if false := errors("\n".join(lines), folder / "model.onnxtxt", dims):
        sys.exit(f"{name}: an error on the working model: {false[0]['message']}")
    by_kind, rng = defaultdict(list), random.Random(f"{options.seed} {name}")
    for site in sites(model.graph):
        by_kind[site.kind].append(site)
    for kind, found in sorted(by_kind.items()):
        for site in rng.sample(found, min(len(found), options.per_model // len(by_kind))):
            faulty = plant(model, site, rng)
            text = onnx.printer.to_text(faulty)
            planted = [
                (at, new) for at, (old, new) in enumerate(zip(lines, text.split("\n"), strict=True), 1) if old != new
            ]
            if not planted:
                continue
            line, key = planted[0][0], f"{name} {dims} {planted[0]}"
            if key not in verdicts:
                verdicts[key] = runs(faulty, folder, inputs)
            if verdicts[key]:
                continue
            said = errors(text, folder / "model.onnxtxt", dims)
            traced = bool(said) and any(it["line"] == line for it in (said[0], *said[0]["related"]))
            if options.keep and (not traced or len(said) > 1):
                (options.keep / f"{name}-{line}.onnxtxt").write_text(text)
            if not traced or (options.keep and len(said) > 1):
                outcome = "missed" if not said else f"{len(said)} errors" if traced else "not traced"
                print(f"  {name}:{line} {kind} in {faulty.graph.node[site.node].op_type}: {outcome}")
            peer = onnx_rejects(faulty, dims)
            yield Counter(
                faults=1, reported=int(bool(said)), traced=int(traced), single=int(len(said) == 1), onnx=int(peer)
            )


def summary(count: Counter[str]) -> str:
    share = {key: 100 * count[key] / max(1, count["faults"]) for key in ("reported", "traced", "single", "onnx")}
    return (
        f"{count['faults']} faults, {share['reported']:.1f}% reported, {share['traced']:.1f}% traced, "
        f"{share['single']:.1f}% as one error; onnx's inference rejects {share['onnx']:.1f}%"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--per-model", type=int, default=60, help="how many faults to try in each model")
    parser.add_argument("--only", default="", help="use only the models whose name holds this")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=32, help="for dims that nothing else binds")
    parser.add_argument("--verdicts", type=Path, help="a file that keeps ONNX Runtime's verdicts between runs")
    parser.add_argument("--keep", type=Path, help="a folder for the faults that are missed or reported twice")
    options = parser.parse_args()
    verdicts = json.loads(options.verdicts.read_text()) if options.verdicts and options.verdicts.exists() else {}
    total: Counter[str] = Counter()
    for path in sorted(
        it for it in options.folder.iterdir() if it.name.endswith((".onnx", ".onnx.gz")) and options.only in it.name
    ):
        with tempfile.TemporaryDirectory() as folder:
            count = sum(measure(path, Path(folder), options, verdicts), Counter[str]())
        if count:
            print(f"{path.name}: {summary(count)}", flush=True)
        total += count
        if options.verdicts:
            options.verdicts.write_text(json.dumps(verdicts))
    print(f"all: {summary(total)}")
    return int(not total or total["reported"] < 0.98 * total["faults"] or total["traced"] < 0.9 * total["faults"])


if __name__ == "__main__":
    sys.exit(main())
