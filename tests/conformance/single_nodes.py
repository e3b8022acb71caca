"""Compares one node at a time with ONNX Runtime: its values, and its shapes with every input dim left symbolic."""

import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import onnxruntime
import tool
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper
from shapes import data_dependent_sizes, evaluate, judge
from values import compare, run_and_compare, write_tensors
from verdicts import Tally, Verdict, worst

onnxruntime.set_default_logger_severity(4)

Array = NDArray[Any]
T = TypeVar("T")
MICROSOFT = "com.microsoft"
PASSING = ("exact", "partial")


@dataclass(frozen=True)
class Fixed:
    """An operand that is an initializer rather than an input."""

    array: Array


@dataclass
class Call:
    """A node with its operands. An attribute that is None is left out."""

    op: str
    operands: list[Array | Fixed | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    results: int = 1
    opset: int = 21
    domain: str = ""
    tolerance: float = 2e-4
    # By how much an integer result may differ.
    steps: int = 0
    # For an op that ONNX Runtime runs only on a GPU: its results, worked out from its documentation.
    expected: list[Array] | None = None

    def feeds(self) -> dict[str, Array]:
        return {f"x{at}": array for at, array in enumerate(self.operands) if isinstance(array, np.ndarray)}

    def model(self, symbolic: bool = False) -> ModelProto:
        names = ["" if operand is None else f"x{at}" for at, operand in enumerate(self.operands)]
        while not names[-1]:
            names.pop()
        results = [f"y{at}" for at in range(self.results)]
        written = {name: value for name, value in self.attributes.items() if value is not None}
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                [f"{name}_{axis}" if symbolic else size for axis, size in enumerate(array.shape)],
            )
            for name, array in self.feeds().items()
        ]
        graph = helper.make_graph(
            [helper.make_node(self.op, names, results, domain=self.domain, **written)],
            "single",
            inputs,
            [helper.make_empty_tensor_value_info(name) for name in results],
            [numpy_helper.from_array(x.array, f"x{at}") for at, x in enumerate(self.operands) if isinstance(x, Fixed)],
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def __str__(self) -> str:
        shapes = [getattr(getattr(operand, "array", operand), "shape", None) for operand in self.operands]
        return f"{self.op}-{self.opset} {shapes} { {k: v for k, v in self.attributes.items() if v is not None} }"


class Draw(random.Random):
    """Seeded choices and arrays."""

    def floats(self, *shape: int, low: float = -1, high: float = 1) -> Array:
        return np.asarray(np.random.default_rng(self.getrandbits(32)).uniform(low, high, shape), np.float32)

    def integers(self, *shape: int, low: int = 0, high: int = 256, dtype: Any = np.uint8) -> Array:
        return np.asarray(np.random.default_rng(self.getrandbits(32)).integers(low, high, shape), dtype)

    def sizes(self, count: int, low: int = 1, high: int = 4) -> list[int]:
        return [self.randint(low, high) for _ in range(count)]

    def maybe(self, value: T) -> T | None:
        return value if self.random() < 0.5 else None


def reference(call: Call) -> list[Array] | None:
    """What ONNX Runtime gives, or None if it refuses."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(call.model().SerializeToString(), options)
        return list(session.run(None, call.feeds()))
    except Exception:  # noqa: BLE001 - its errors share no narrower base class.
        return None


def judge_shapes(call: Call, expected: list[Array], path: Path) -> Verdict:
    onnx.save(call.model(symbolic=True), path)
    report = tool.infer(path)
    if isinstance(report, tool.Outcome) or report["status"] != 0:
        return Verdict("error", f"with symbolic dims: {report}")
    sizes = {f"{name}_{axis}": size for name, array in call.feeds().items() for axis, size in enumerate(array.shape)}
    shapes = {f"y{at}": array.shape for at, array in enumerate(expected)}
    sizes = data_dependent_sizes(report["values"], dict(shapes), sizes)
    if unmet := [text for text in report["requirements"] if evaluate(text, sizes) == 0]:
        # ONNX Runtime alone pools an axis that is shorter than the window.
        return Verdict("partial" if "Pool" in call.op else "wrong", f"{unmet} does not hold")
    dtypes = [helper.np_dtype_to_tensor_dtype(array.dtype) for array in expected]
    results = zip(shapes.items(), dtypes, strict=True)
    return worst([judge(name, report["values"].get(name), dtype, shape, sizes) for (name, shape), dtype in results])


def compare_within(call: Call, got: TensorProto, expected: TensorProto) -> Verdict:
    ours, theirs = numpy_helper.to_array(got), numpy_helper.to_array(expected)
    if call.steps and (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape) and ours.dtype == np.uint8:
        near = np.abs(ours.astype(int) - theirs) <= call.steps
        got = numpy_helper.from_array(np.where(near, theirs, ours))
    return compare(got, expected, call.tolerance, call.tolerance)


def judge_call(call: Call, expected: list[Array]) -> Verdict:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(call.model(), folder / "model.onnx")
        write_tensors(folder / "data", "input", [numpy_helper.from_array(x, n) for n, x in call.feeds().items()])
        tensors = [numpy_helper.from_array(array, f"y{at}") for at, array in enumerate(expected)]
        values = run_and_compare(folder / "model.onnx", folder / "data", tensors, partial(compare_within, call))
        return worst([values, judge_shapes(call, expected, folder / "symbolic.onnx")])


def tally(recipe: Callable[[Draw], Call], count: int) -> Tally:
    """Judge those of `count` seeded calls that ONNX Runtime runs."""
    result = Tally(recipe.__name__)
    for seed in range(count):
        call = recipe(Draw(seed))
        if (expected := call.expected or reference(call)) is not None:
            result.verdicts[f"seed {seed}: {call}"] = judge_call(call, expected)
    return result


def assert_agrees(recipe: Callable[[Draw], Call], count: int) -> None:
    result = tally(recipe, count)
    failures = [f"{name}: {verdict}" for name, verdict in result.verdicts.items() if verdict.kind not in PASSING]
    assert not failures, "\n".join(failures)
    assert len(result.verdicts) >= count / 3, "ONNX Runtime refused most of the calls"
