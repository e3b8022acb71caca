"""Compare tensorlint with ONNX Runtime on seeded random graphs with symbolic dims.

For each graph, `check` must find no error; the inferred types and requirements must hold at every size at which
ONNX Runtime ran it; and `run` must give ONNX Runtime's values. "Partial" means that some dim was left unknown.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import tool
from builder import Builder, Piece, Run, element_type
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from recipes import RECIPES
from shapes import data_dependent_sizes, evaluate, judge
from values import compare, run_and_compare, write_tensors
from verdicts import Tally, Verdict, worst

# The range that the pinned ONNX Runtime runs.
OPSETS = (*range(7, 28), 11, 13, 17, 18, 21)
MOST_STEPS = 8


@dataclass(frozen=True)
class Options:
    only: str = ""
    values: bool = True
    keep: Path | None = None


def grow(seed: int, only: str) -> Builder:
    recipes = [recipe for recipe in RECIPES if re.search(only, recipe.name)]
    builder = Builder(seed, OPSETS)
    remaining = builder.between(2, MOST_STEPS)
    for recipe in builder.random.choices(recipes, [recipe.weight for recipe in recipes], k=5 * remaining):
        remaining -= builder.attempt(recipe)
        if not remaining:
            break
    return builder


def tensors(builder: Builder, run: Run) -> dict[str, NodeProto]:
    """The node that makes each tensor."""
    nodes = builder.graph.nodes
    return {name: node for node in nodes for name in node.output if isinstance(run.values[name], np.ndarray)}


def whole_model(builder: Builder) -> ModelProto:
    """The graph, with each tensor that no node reads as an output."""
    read = {name for node in builder.graph.nodes for name in node.input}
    outputs = []
    for name in tensors(builder, builder.runs[0]):
        if name not in read:
            shape = [None] * builder.rank(name) if builder.has_one_rank(name) else None
            outputs.append(helper.make_tensor_value_info(name, element_type(builder.dtype(name)), shape))
    return builder.model(builder.graph, outputs)


def unchained_model(builder: Builder, run: Run) -> ModelProto:
    """The same nodes, each reading ONNX Runtime's values, so that a rounding difference cannot grow downstream."""

    def declare(name: str, suffix: str = "") -> ValueInfoProto:
        value = run.values[name]
        return helper.make_tensor_value_info(name + suffix, element_type(value.dtype), value.shape)

    made = tensors(builder, run)
    nodes = [NodeProto.FromString(node.SerializeToString()) for node in builder.graph.nodes]
    for node in nodes:
        node.output[:] = [f"{name}_ours" if name in made else name for name in node.output]
    inputs = [declare(name) for name in [*(value.name for value in builder.graph.inputs), *made]]
    return builder.model(Piece(nodes, inputs, builder.graph.initializers), [declare(name, "_ours") for name in made])


def shape_verdicts(builder: Builder, path: Path) -> Iterator[Verdict]:
    report = tool.infer(path)
    if isinstance(report, tool.Outcome):
        yield Verdict("error", report.complaint)
        return
    yield from (Verdict("error", error) for error in tool.errors([path])[path])
    for run in builder.runs:
        made = tensors(builder, run)
        sizes = data_dependent_sizes(report["values"], {name: run.values[name].shape for name in made}, run.sizes)
        for name, node in made.items():
            value = run.values[name]
            verdict = judge(name, report["values"].get(name), element_type(value.dtype), value.shape, sizes)
            yield Verdict(verdict.kind, f"{node.op_type}-{builder.opset} {verdict.detail} at {run.sizes}")
        for requirement in report["requirements"]:
            if evaluate(requirement, sizes) == {0}:
                yield Verdict("wrong", f"requires {requirement}, yet runs at {run.sizes}")


def value_verdict(builder: Builder, run: Run, folder: Path) -> Verdict:
    model, made = unchained_model(builder, run), tensors(builder, run)

    def close(got: TensorProto, expected: TensorProto) -> Verdict:
        value = run.values[expected.name]
        tolerance = 1e-2 if value.dtype == np.float16 else 5e-4
        scale = float(np.abs(value).max(initial=1)) if value.dtype.kind == "f" else 0
        verdict = compare(got, expected, tolerance, tolerance * scale)
        return Verdict(verdict.kind, f"{made[expected.name].op_type}-{builder.opset} {verdict.detail} at {run.sizes}")

    write_tensors(folder, "input", [numpy_helper.from_array(run.values[v.name], v.name) for v in model.graph.input])
    onnx.save(model, folder / "model.onnx")
    expected = [numpy_helper.from_array(run.values[name], name) for name in made]
    write_tensors(folder, "output", expected)
    return run_and_compare(folder / "model.onnx", folder, expected, close)


def is_out_of_scope(builder: Builder, run: Run) -> bool:
    """Whether, at these sizes, a node does what inference assumes away or the specification forbids."""
    for node in builder.graph.nodes:
        flags = {attribute.name for attribute in node.attribute if attribute.i}
        if node.op_type == "Reshape" and "allowzero" not in flags and node.input[-1] in run.values:
            # A computed size that happens to be 0 copies a dim.
            now, usual = (each.values[node.input[-1]] for each in (run, builder.runs[0]))
            if now.shape == usual.shape and ((now == 0) & (usual != 0)).any():
                return True
        # ONNX Runtime stacks an empty tensor with ones of another shape.
        is_stack = node.op_type == "ConcatFromSequence" and "new_axis" in flags
        if is_stack and len({item.shape for item in run.values[node.input[0]]}) > 1:
            return True
    return False


def examine(seed: int, options: Options) -> tuple[Verdict, Verdict | None] | None:
    """The verdicts on shapes and on values, unless the seed gives no graph."""
    builder = grow(seed, options.only)
    model = whole_model(builder)
    builder.runs = [run for run in builder.runs if not is_out_of_scope(builder, run)]
    if not model.graph.output or not builder.runs:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute() / str(seed)
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(model, folder / "model.onnx")
        if options.keep:
            (folder / "model.onnxtxt").write_text(onnx.printer.to_text(model))
        shapes = worst(list(shape_verdicts(builder, folder / "model.onnx")))
        if not options.values:
            return shapes, None
        ends = (builder.runs[0], builder.runs[-1])
        return shapes, worst([value_verdict(builder, run, folder / f"run{at}") for at, run in enumerate(ends)])


def tallies(seeds: range, options: Options) -> tuple[Tally, Tally]:
    """Graphs are made in a child process, since ONNX Runtime dies on a few; those seeds are passed over."""
    shapes, values = Tally("random graph shapes"), Tally("random graph values")
    remaining = iter(seeds)
    while True:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            for seed in remaining:
                try:
                    verdicts = child.submit(examine, seed, options).result()
                except BrokenProcessPool:
                    print(f"seed {seed}: passed over, as ONNX Runtime died")
                    break
                for tally, verdict in zip((shapes, values), verdicts or (), strict=False):
                    if verdict:
                        tally.verdicts[f"seed {seed}"] = verdict
            else:
                return shapes, values


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="how many graphs")
    parser.add_argument("--seed", type=int, default=0, help="the first graph's seed")
    parser.add_argument("--only", default="", metavar="REGEX", help="use only the recipes for these ops")
    parser.add_argument("--no-values", action="store_true", help="do not compare values")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each graph and its data here")
    parser.add_argument("--quiet", action="store_true", help="list only wrong results and errors")
    given = parser.parse_args()
    if not any(re.search(given.only, recipe.name) for recipe in RECIPES):
        parser.error(f"no recipe matches {given.only}")
    seeds = range(given.seed, given.seed + given.count)
    shapes, values = tallies(seeds, Options(given.only, not given.no_values, given.keep))
    return max(tally.report(given.quiet) for tally in ([shapes] if given.no_values else [shapes, values]))


if __name__ == "__main__":
    sys.exit(main())
