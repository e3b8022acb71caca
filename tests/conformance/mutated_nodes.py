"""Change valid nodes at random, and compare the verdict of `check` with those of onnx and ONNX Runtime.

What both refuse must be an error, and what both accept must be none. Where they disagree, either verdict passes.
"""

import argparse
import os
import random
import resource
import signal
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import node_cases
import onnx
import onnxruntime
import test_layers
import test_microsoft_ops
import tool
from mutations import Sample, mutate
from onnx import ModelProto, numpy_helper
from single_nodes import Call, Draw
from verdicts import EXACT, Tally, Verdict

LARGEST_FILE = 200_000
# ONNX Runtime reads only the first element of this op's scales, though its schema asks for scalars.
KNOWN_EXCEPTIONS = ["QLinearSoftmax needs a single value as its scale"]
RECIPES: list[Callable[[Draw], Call]] = [*test_layers.RECIPES, *test_microsoft_ops.RECIPES]


@cache
def node_tests() -> list[list[node_cases.Case]]:
    """The node tests of one node on tensors, by op, so that each op is as likely as any other."""
    by_op: dict[str, list[node_cases.Case]] = {}
    for case in node_cases.load():
        size = sum(path.stat().st_size for path in (case.folder / "data").iterdir())
        if "_expanded" in case.name or size > LARGEST_FILE:
            continue
        graph = onnx.load(case.folder / "model.onnx").graph
        if len(graph.node) == 1 and all(value.type.HasField("tensor_type") for value in graph.input):
            by_op.setdefault(case.ops[0], []).append(case)
    return [by_op[op] for op in sorted(by_op)]


def valid_sample(dice: random.Random) -> Sample:
    if dice.random() < 0.2:
        call = dice.choice(RECIPES)(Draw(dice.getrandbits(32)))
        return Sample(call.op, call.model(), call.feeds())
    case = dice.choice(dice.choice(node_tests()))
    model = onnx.load(case.folder / "constants.onnx")
    given = map(onnx.load_tensor, sorted((case.folder / "data").glob("input_*.pb")))
    inputs = {value.name for value in model.graph.input}
    return Sample(case.name, model, {it.name: numpy_helper.to_array(it) for it in given if it.name in inputs})


def check_with_onnx(sample: Sample) -> None:
    # The checker wants a type on each output, and we do not know those.
    model = ModelProto.FromString(sample.model.SerializeToString())
    model.graph.ClearField("output")
    onnx.checker.check_model(model, full_check=True)


def run_with_runtime(sample: Sample) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    onnxruntime.InferenceSession(sample.model.SerializeToString(), options).run(None, sample.feeds)


def refusal(judge: Callable[[], None]) -> str | None:
    """Why `judge` refuses, if it does. It runs in a process of its own, since either peer may crash on a bad node."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        signal.alarm(20)
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        try:
            judge()
        except Exception as error:  # noqa: BLE001 - their errors share no narrower base class.
            os.write(writer, " ".join(f"{error}.".split())[-300:].encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, errors="replace") as pipe:
        said = pipe.read()
    return "it crashed" if os.waitpid(child, 0)[1] != 0 else said or None


def mutated(seed: int) -> Sample:
    dice = random.Random(seed)
    sample = valid_sample(dice)
    mutate(sample, dice)
    return sample


def refusals(sample: Sample) -> tuple[str | None, str | None]:
    """Those of onnx and of ONNX Runtime."""
    return refusal(partial(check_with_onnx, sample)), refusal(partial(run_with_runtime, sample))


def judge(by_onnx: str | None, by_runtime: str | None, errors: list[str]) -> Verdict:
    errors = [error for error in errors if not error.startswith("missing-type")]
    if any(error.startswith(("internal-error", "exit")) for error in errors):
        return Verdict("error", errors[0])
    if by_onnx and by_runtime and not errors:
        return Verdict("wrong", f"passed, though onnx says: {by_onnx}")
    is_known = any(known in error for known in KNOWN_EXCEPTIONS for error in errors)
    if not by_onnx and not by_runtime and errors and not is_known:
        return Verdict("error", f"both accept it, and we say: {errors[0]}")
    return EXACT


def tally(seeds: range, folder: Path) -> Tally:
    peers = {}
    for seed in seeds:
        sample, path = mutated(seed), folder.absolute() / f"{seed}.onnx"
        path.write_bytes(sample.model.SerializeToString())
        peers[path] = f"seed {seed} ({sample.name})", refusals(sample)
    result = Tally("mutated nodes")
    for path, errors in tool.errors(list(peers)).items():
        name, said = peers[path]
        result.verdicts[name] = judge(*said, errors)
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="how many nodes")
    parser.add_argument("--seed", type=int, default=0, help="the first node's seed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each model in this folder")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seeds = range(given.seed, given.seed + given.count)
        sys.exit(tally(seeds, given.keep or Path(scratch)).report(failures_only=True))
