"""What the commands give. The fields are the keys of their JSON, which docs/command-line.md describes."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:
    import onnx
    from numpy.typing import NDArray

#: A number, an expression over the input dims such as `384*batch*seq`, or `None` if it is not known.
Size = int | str | None
T = TypeVar("T")


def from_json(kind: type[T], answer: dict[str, Any], **more: Any) -> T:
    """A dataclass with each field from `more`, or else from the key of that name."""
    names = [it.name for it in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: more[name] if name in more else answer.get(name) for name in names})


@dataclass(frozen=True)
class Printed:
    #: What the command line prints.
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text.rstrip("\n")


@dataclass(frozen=True)
class Diagnostic:
    code: str
    severity: Literal["error", "warning", "info", "hint"]
    message: str
    file: str
    line: int
    column: int
    #: The label or first result of the node that it is on.
    node: str | None
    #: The Python line that the node was exported from, the steps of its trail, and its fixes, each as in the JSON.
    source: dict[str, Any] | None = field(repr=False)
    related: list[dict[str, Any]] = field(repr=False)
    fixes: list[dict[str, Any]] = field(repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.severity}[{self.code}]: {self.message}"


@dataclass(frozen=True)
class CheckResult(Printed):
    diagnostics: list[Diagnostic]
    #: Why some values were not checked, if any were not.
    unchecked: list[str]

    @property
    def errors(self) -> list[Diagnostic]:
        return [it for it in self.diagnostics if it.severity == "error"]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [it for it in self.diagnostics if it.severity == "warning"]

    @property
    def ok(self) -> bool:
        """Whether it has no errors."""
        return not self.errors


@dataclass(frozen=True)
class Value:
    name: str
    #: As ONNX text spells it: `float[batch,384]`.
    type: str
    dtype: str | None
    shape: list[Size] | None
    range: dict[str, Any] | None = field(repr=False)


@dataclass(frozen=True)
class InferResult(Printed):
    values: dict[str, Value]
    inputs: list[str]
    outputs: list[str]
    requirements: list[str]
    #: False if the model has errors, which then are in the text.
    ok: bool

    def __getitem__(self, name: str) -> Value:
        return self.values[name]


@dataclass(frozen=True)
class Module:
    name: str
    multiply_adds: Size
    parameters: int


@dataclass(frozen=True)
class Summary(Printed):
    name: str
    ir_version: int | None
    opsets: dict[str, int]
    inputs: list[Value]
    outputs: list[Value]
    requirements: list[str]
    nodes: int
    ops: dict[str, int]
    #: How many of each dtype.
    parameters: dict[str, int]
    parameter_bytes: int
    multiply_adds: Size
    uncounted_nodes: int
    peak_activation_bytes: Size
    uncounted_values: int
    modules: list[Module]


@dataclass(frozen=True)
class RunResult(Printed):
    #: The model's outputs in order, and then the inner values that were asked for.
    outputs: dict[str, NDArray[Any]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.outputs[name]


@dataclass(frozen=True)
class Difference:
    #: Values of the candidate, the likeliest first.
    suspects: list[str]
    reference: str | None
    message: str


@dataclass(frozen=True)
class DiffResult(Printed):
    verdict: Literal["same", "differs", "unknown"]
    #: Why the verdict is unknown.
    reason: str | None
    differences: list[Difference]
    diagnostics: list[Diagnostic]
    #: The input that shows the difference. It is empty if there is none, or if NumPy is not installed.
    witness: dict[str, NDArray[Any]] = field(repr=False)
    trials: int
    outputs: list[dict[str, Any]]
    remarks: list[str]


@dataclass(frozen=True)
class WithModel(Printed):
    #: Where the new model was written, if a path was given for it.
    path: Path | None
    #: Otherwise its bytes.
    model: bytes | None = field(repr=False)

    def to_proto(self) -> onnx.ModelProto:
        """The new model. This needs onnx."""
        import onnx

        if self.model is not None:
            return onnx.load_from_string(self.model)
        if self.path is None:
            raise ValueError("no model was written")
        return onnx.load(self.path)


@dataclass(frozen=True)
class EditResult(WithModel):
    #: Each has a `change` and its `proof`, in words.
    steps: list[dict[str, str]]
    nodes_before: int
    nodes_after: int

    def SerializeToString(self) -> bytes:
        """Lets the result stand for its model in a further call."""
        return self.model if self.model is not None else self.to_proto().SerializeToString()


@dataclass(frozen=True)
class PrecisionResult(WithModel):
    verdict: Literal["safe", "unsafe"]
    to: str
    tolerance: float
    #: With every node in the narrow dtype. `None` if it is infinite.
    error: float | None
    mixed_error: float | None
    narrowed: int
    kept: list[str]
    unconvertible: list[str]
    diagnostics: list[Diagnostic]
