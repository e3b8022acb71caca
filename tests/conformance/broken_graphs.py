"""Break ONNX's node tests at random, and require that `check` and `run` answer without a crash or a hang.

A broken model may get any diagnostic but `internal-error`.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import node_cases
import numpy as np
import onnx
import tool
from node_cases import Case
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper
from verdicts import EXACT, Tally, Verdict

INTEGERS = (0, 0, -1, 1, 2, 3, 7, -5, 2**31, 2**62, 2**63 - 1, -(2**63))
FLOATS = (0.0, -1.0, 0.5, 1e30, float("inf"), float("nan"))
LARGEST_FILE = 200_000


def break_list(values: list[int], dice: random.Random) -> list[int]:
    at = dice.randrange(len(values) + 1)
    return values[:at] + dice.choices(INTEGERS, k=dice.choice((0, 1, 1, 1, 2))) + values[at + 1 :]


def break_attribute(node: NodeProto, dice: random.Random) -> None:
    """Give one of the op's attributes an extreme value, whether or not the node has it."""
    declared = (
        onnx.defs.get_schema(node.op_type, node.domain).attributes if onnx.defs.has(node.op_type, node.domain) else {}
    )
    if not declared:
        return
    name = dice.choice(sorted(declared))
    attribute = next((it for it in node.attribute if it.name == name), None) or node.attribute.add(name=name)
    attribute.type = declared[name].type.value
    if attribute.type == AttributeProto.INT:
        attribute.i = dice.choice(INTEGERS)
    elif attribute.type == AttributeProto.FLOAT:
        attribute.f = dice.choice(FLOATS)
    elif attribute.type == AttributeProto.INTS:
        attribute.ints[:] = break_list(list(attribute.ints), dice)
    elif attribute.type == AttributeProto.FLOATS:
        attribute.floats[:] = [*attribute.floats[2:], dice.choice(FLOATS)]
    elif attribute.type == AttributeProto.GRAPH and attribute.g.node:
        break_operands(dice.choice(attribute.g.node), dice)
    else:
        node.attribute.remove(attribute)


def break_operands(node: NodeProto, dice: random.Random) -> None:
    names = list(node.input)
    if names:
        at = dice.randrange(len(names))
        names[at : at + 1] = dice.choice(([], [""], [dice.choice(names)], [names[at]] * 2))
    node.input[:] = names


def break_tensor(graph: GraphProto, dice: random.Random) -> None:
    """Give an initializer another shape, or an extreme element."""
    if not graph.initializer:
        return
    tensor = dice.choice(graph.initializer)
    array = numpy_helper.to_array(tensor).copy()
    if dice.random() < 0.5 and array.size and tensor.data_type in (TensorProto.INT64, TensorProto.FLOAT):
        array.flat[dice.randrange(array.size)] = dice.choice(INTEGERS if array.dtype == np.int64 else FLOATS)
    else:
        shape, at = list(array.shape), dice.randrange(array.ndim + 1)
        shape[at : at + 1] = dice.choices((0, 0, 1, 2, 5), k=dice.choice((0, 1, 1, 1, 2)))
        array = np.resize(array, shape) if array.size or array.dtype != object else np.full(shape, "", object)
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def broken(case: Case, dice: random.Random) -> ModelProto:
    """The case with its tensor inputs as constants, so that kernels run, and with one or two faults."""
    model = onnx.load(case.folder / "model.onnx")
    graph = model.graph
    if all(value.type.HasField("tensor_type") for value in graph.input):
        paths = (case.folder / "data" / f"input_{index}.pb" for index in range(len(graph.input)))
        graph.initializer.extend(onnx.load_tensor(path) for path in paths if path.exists())
        graph.ClearField("input")
    for output in graph.output:
        output.CopyFrom(helper.make_empty_tensor_value_info(output.name))
    model.ir_version = max(model.ir_version, 4)
    for _ in range(dice.randint(1, 2)):
        kind = dice.random()
        if kind < 0.5:
            break_tensor(graph, dice)
        else:
            (break_attribute if kind < 0.9 else break_operands)(dice.choice(graph.node), dice)
    return model


def survives(path: Path) -> Verdict:
    for command in ("check", "run"):
        outcome = tool.call(command, path, timeout=30)
        if outcome.crashed:
            return Verdict("error", f"{command}: {outcome.complaint}")
    return EXACT


def tally(seeds: range, only: str = "", keep: Path | None = None) -> Tally:
    # Each op is as likely as any other, however many cases it has.
    by_op: dict[str, list[Case]] = {}
    for case in node_cases.load(only):
        size = sum(path.stat().st_size for path in (case.folder / "data").iterdir())
        if "_expanded" not in case.name and size < LARGEST_FILE:
            by_op.setdefault(" ".join(case.ops), []).append(case)
    result = Tally("broken graphs")
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            dice = random.Random(seed)
            case = dice.choice(by_op[dice.choice(sorted(by_op))])
            path = keep / f"{seed}.onnx" if keep else Path(scratch) / "model.onnx"
            path.parent.mkdir(parents=True, exist_ok=True)
            onnx.save(broken(case, dice), path)
            result.verdicts[f"seed {seed} ({case.name})"] = survives(path)
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="how many models")
    parser.add_argument("--seed", type=int, default=0, help="the first model's seed")
    parser.add_argument("--only", default="", metavar="REGEX", help="a case's name or op")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each model here")
    given = parser.parse_args()
    sys.exit(tally(range(given.seed, given.seed + given.count), given.only, given.keep).report(failures_only=True))
