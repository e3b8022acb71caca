"""Grows a random graph step by step, with ONNX Runtime as the judge of what is valid.

The graph has symbolic input dims and is executed at several sizes as it grows. A recipe adds a few nodes; they stay
if ONNX Runtime runs them. A size at which they fail is given up, so every remaining size is one at which the whole
graph is known to work.
"""

import os
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

SYMBOLS = ("N", "C", "H", "W")
MOST_ELEMENTS = 20_000
LARGEST_VALUE = 1e4
FLOAT = ("float32",)
FLOATS = ("float32",) * 6 + ("float64", "float16")
INTEGERS = ("int64", "int32", "int8", "uint8")
NUMBERS = FLOATS + INTEGERS
ANY = (*NUMBERS, "bool")
ML = "ai.onnx.ml"

# One dim's size in each run.
Dim = tuple[int, ...]


class Inapplicable(Exception):
    """The recipe has nothing valid to add here."""


@dataclass
class Run:
    """One choice of the symbolic sizes, and every value that ONNX Runtime computed with it."""

    sizes: dict[str, int]
    values: dict[str, Any] = field(default_factory=dict)


@dataclass
class Piece:
    """Part of a graph."""

    nodes: list[NodeProto] = field(default_factory=list)
    inputs: list[ValueInfoProto] = field(default_factory=list)
    initializers: list[TensorProto] = field(default_factory=list)


def element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def session(model: ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def is_tame(value: Any) -> bool:
    """Whether a result is small enough, in size and magnitude, to build on."""
    if not isinstance(value, np.ndarray):
        return True
    bounded = value.dtype.kind not in "fiu" or bool(np.all(np.abs(value.astype(np.float64)) <= LARGEST_VALUE))
    return bounded and value.size <= MOST_ELEMENTS and value.ndim <= 6


class Builder:
    def __init__(self, seed: int, opsets: Sequence[int]) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opsets = {"": self.random.choice(opsets), ML: self.random.choice([1, 2, 3, 4]), "com.microsoft": 1}
        pools = ([5, 6, 7, 8, 9], [2, 3, 4, 10, 11, 12], [1, 1, 1, 4, 7], [0, 0, 1, 3, 8])
        self.runs = [Run({symbol: self.random.choice(pool) for symbol in SYMBOLS}) for pool in pools]
        self.graph, self.step = Piece(), Piece()
        self.pool: list[str] = []
        self.counter = 0
        self.excluded: set[int] = set()
        self.read: list[str] = []

    @property
    def opset(self) -> int:
        return self.opsets[""]

    # What is known of the values made by earlier steps, and of inputs.

    def dims(self, name: str) -> list[Dim]:
        return list(zip(*(run.values[name].shape for run in self.runs), strict=True))

    def rank(self, name: str) -> int:
        return int(self.runs[0].values[name].ndim)

    def dtype(self, name: str) -> str:
        return str(self.runs[0].values[name].dtype)

    def fixed(self, size: int) -> Dim:
        return (size,) * len(self.runs)

    def static(self, dim: Dim) -> int:
        """The size of a dim that must be the same, and not 0, in every run."""
        self.need(len(set(dim)) == 1 and dim[0] > 0)
        return dim[0]

    def need(self, condition: bool) -> None:
        if not condition:
            raise Inapplicable

    def assume(self, holds: Callable[..., bool], *dims: Dim) -> None:
        """Give up the runs in which `holds` is false of the dims' sizes."""
        self.excluded |= {at for at in range(len(self.runs)) if not holds(*(dim[at] for dim in dims))}

    def assume_filled(self, name: str) -> None:
        self.assume(lambda *sizes: 0 not in sizes, *self.dims(name))

    # Random choices.

    def choice(self, *options: Any) -> Any:
        return self.random.choice(options)

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def between(self, least: int, most: int) -> int:
        self.need(least <= most)
        return self.random.randint(least, most)

    def several(self, count: int, least: int, most: int) -> list[int]:
        return [self.between(least, most) for _ in range(count)]

    def maybe(self, *options: Any) -> Any:
        """One of the options, or None, which leaves an attribute or operand out."""
        return self.choice(None, *options)

    def signed(self, axis: int, rank: int) -> int:
        """The axis, at times counted from the back where the opset allows it."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axis(self, rank: int) -> int:
        return self.signed(self.between(0, rank - 1), rank)

    def axes(self, rank: int) -> list[int]:
        return [self.signed(axis, rank) for axis in self.random.sample(range(rank), self.between(1, rank))]

    def dim(self) -> Dim:
        symbol = self.choice(*SYMBOLS)
        return tuple(run.sizes[symbol] for run in self.runs) if self.chance(0.6) else self.fixed(self.between(1, 6))

    def array(self, dtype: str, shape: Sequence[int], least: float = -3, most: float = 3) -> Any:
        if dtype == "object":
            return self.numbers.choice(np.array(["a", "B c", "d", "", "a,b,,c", " Ee "], object), tuple(shape))
        if dtype == "bool":
            return np.asarray(self.numbers.random(shape) < 0.5)
        if dtype.startswith("float"):
            return np.asarray(self.numbers.uniform(least, most, shape), dtype)
        least = max(least, 0) if dtype.startswith("u") else least
        return np.asarray(self.numbers.integers(int(least), int(most), shape, endpoint=True), dtype)

    # Operands.

    def name(self, prefix: str) -> str:
        self.counter += 1
        return f"{prefix}{self.counter}"

    def input(self, dtype: str, dims: Sequence[Dim | int], least: float = -3, most: float = 3) -> str:
        """A new graph input. A dim that no symbol matches gets a symbol of its own."""
        name = self.name("x")
        sized = [self.fixed(dim) if isinstance(dim, int) else dim for dim in dims]
        self.need(all(np.prod([dim[at] for dim in sized]) <= MOST_ELEMENTS for at in range(len(self.runs))))
        self.step.inputs.append(helper.make_tensor_value_info(name, element_type(dtype), [*map(self.spell, sized)]))
        for at, run in enumerate(self.runs):
            run.values[name] = self.array(dtype, [dim[at] for dim in sized], least, most)
        self.read.append(name)
        return name

    def spell(self, dim: Dim) -> int | str:
        if len(set(dim)) == 1:
            return dim[0]
        for symbol in self.runs[0].sizes:
            if dim == tuple(run.sizes[symbol] for run in self.runs):
                return symbol
        symbol = self.name("D")
        for run, size in zip(self.runs, dim, strict=True):
            run.sizes[symbol] = size
        return symbol

    def pick(
        self,
        dtypes: Sequence[str] = ANY,
        ranks: Sequence[int] = range(5),
        static_axis: int | None = None,
    ) -> str:
        """An existing value, the newer the likelier, or else a new input."""
        fitting = [
            name
            for name in self.pool
            if self.dtype(name) in dtypes
            and self.rank(name) in ranks
            and (static_axis is None or len(set(self.dims(name)[static_axis])) == 1)
        ]
        if fitting and self.chance(0.9):
            self.read.append(fitting[-1] if self.chance() else self.choice(*fitting))
            return self.read[-1]
        dims = [self.dim() for _ in range(self.choice(*ranks))]
        if static_axis is not None:
            dims[static_axis] = self.fixed(self.choice(1, 2, 3, 4, 4, 6, 8))
        return self.input(self.choice(*dtypes), dims)

    def broadcastable(self, dims: Sequence[Dim]) -> list[Dim]:
        """Dims that broadcast to `dims`, at times only because a symbol is 1 in some runs."""
        kept = dims[self.between(0, len(dims)) if self.chance() else 0 :]
        return [self.choice(dim, dim, dim, self.fixed(1), tuple(self.choice(1, size) for size in dim)) for dim in kept]

    def constant(self, value: Any, dtype: str = "int64") -> str:
        """An initializer or a Constant node; `dtype` is for plain Python numbers."""
        array = np.asarray(value) if isinstance(value, np.ndarray | np.generic) else np.asarray(value, dtype)
        name = self.name("c")
        if self.opset >= 9 and self.chance(0.3):
            self.step.nodes.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array)))
        else:
            self.step.initializers.append(numpy_helper.from_array(array, name))
        return name

    def weights(self, dtype: str, shape: Sequence[int], least: float = -1, most: float = 1) -> str:
        return self.constant(self.array(dtype, shape, least, most))

    # Nodes.

    def ops(self, op: str, count: int, *inputs: str, domain: str = "", **named: Any) -> list[str]:
        """Add a node with `count` results.

        Each keyword becomes an attribute or an operand, whichever the op has by that name in this opset; it is left
        out if the op has neither or if it is None.
        """
        operands, attributes = list(inputs), {key: value for key, value in named.items() if value is not None}
        if domain != "com.microsoft":
            self.need(onnx.defs.has(op, self.opsets[domain], domain))
            schema = onnx.defs.get_schema(op, self.opsets[domain], domain)
            for index, formal in enumerate(schema.inputs):
                if (value := attributes.get(formal.name)) is not None:
                    operands += [""] * (index + 1 - len(operands))
                    operands[index] = value if isinstance(value, str) else self.constant(value)
            attributes = {key: value for key, value in attributes.items() if key in schema.attributes}
        plain = {key: v.tolist() if isinstance(v, np.ndarray | np.generic) else v for key, v in attributes.items()}
        self.need(all(value != [] for value in plain.values()))
        outputs = [self.name("v") for _ in range(count)]
        self.step.nodes.append(helper.make_node(op, operands, outputs, domain=domain, **plain))
        return outputs

    def op(self, op: str, *inputs: str, domain: str = "", **named: Any) -> str:
        return self.ops(op, 1, *inputs, domain=domain, **named)[0]

    def subgraph(self, inputs: Sequence[tuple[str, int | None]], body: Callable[..., list[str]]) -> GraphProto:
        """A graph attribute. Each input is a dtype and a rank; `body` adds the nodes and returns the outputs."""
        declared = [
            helper.make_tensor_value_info(self.name("b"), element_type(dtype), None if rank is None else [None] * rank)
            for dtype, rank in inputs
        ]
        outer, self.step.nodes = self.step.nodes, []
        outputs = [ValueInfoProto(name=self.op("Identity", name)) for name in body(*(v.name for v in declared))]
        nodes, self.step.nodes = self.step.nodes, outer
        return helper.make_graph(nodes, self.name("g"), declared, outputs)

    def model(self, piece: Piece, outputs: list[ValueInfoProto]) -> ModelProto:
        graph = helper.make_graph(piece.nodes, "random", piece.inputs, outputs, piece.initializers)
        opsets = [helper.make_opsetid(domain, version) for domain, version in self.opsets.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def attempt(self, recipe: Callable[["Builder"], object]) -> bool:
        """Add the recipe's nodes, if they work in the first run and in at least one other."""
        self.step, self.excluded, self.read = Piece(), set(), []
        try:
            recipe(self)
        except Inapplicable:
            return False
        results = self.execute()
        if 0 not in results or len(results) < 2:
            return False
        names = [value.name for value in self.step.inputs] + list(results[0])
        for at, values in results.items():
            self.runs[at].values |= values
        self.runs = [self.runs[at] for at in results]
        constants = {node.output[0] for node in self.step.nodes if node.op_type == "Constant"}
        self.pool += [name for name in names if name not in constants and self.has_one_rank(name)]
        self.graph.nodes += self.step.nodes
        self.graph.inputs += self.step.inputs
        self.graph.initializers += self.step.initializers
        return True

    def has_one_rank(self, name: str) -> bool:
        values = [run.values[name] for run in self.runs]
        return all(isinstance(value, np.ndarray) and value.ndim == values[0].ndim for value in values)

    def execute(self) -> dict[int, dict[str, Any]]:
        """The results of the step's nodes, for each run in which they work."""
        read = list(dict.fromkeys(self.read))
        shapes = {name: [dim[0] if len(set(dim)) == 1 else None for dim in self.dims(name)] for name in read}
        inputs = [helper.make_tensor_value_info(name, element_type(self.dtype(name)), shapes[name]) for name in read]
        names = [name for node in self.step.nodes for name in node.output]
        checked = [name for node in self.step.nodes if node.op_type != "Constant" for name in node.output]
        model = self.model(
            Piece(self.step.nodes, inputs, self.step.initializers), [ValueInfoProto(name=n) for n in names]
        )
        results = {}
        try:
            runner = session(model)
        except Exception:  # noqa: BLE001 ONNX Runtime's errors share no narrower class.
            return {}
        for at, run in enumerate(self.runs):
            if at in self.excluded:
                continue
            try:
                values = dict(zip(names, runner.run(None, {name: run.values[name] for name in read}), strict=True))
            except Exception:  # noqa: BLE001, S112
                continue
            # An optional comes back as its bare content, which would pass for a tensor.
            values |= {node.output[0]: None for node in self.step.nodes if node.op_type == "Optional"}
            if all(is_tame(values[name]) for name in checked):
                results[at] = values
        return results
