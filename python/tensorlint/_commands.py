"""One function for each command. A keyword is the flag of the same name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from tensorlint._program import FAILED, Call, FilePath, Finished, Inputs, Model, TensorlintError, calling, read_arrays
from tensorlint._results import (
    CheckResult,
    Diagnostic,
    Difference,
    DiffResult,
    EditResult,
    InferResult,
    Module,
    PrecisionResult,
    RunResult,
    Summary,
    Value,
    from_json,
)

Names = str | Iterable[str]
Dims = Mapping[str, int] | None


def check(
    model: Model, *, inputs: Inputs | None = None, dims: Dims = None, targets: Names = (), kernels: bool = True
) -> CheckResult:
    """The faults of a model. With `inputs`, also what overflows or gives NaN on them."""
    with calling("check") as call:
        call.add_model(model)
        call.add_inputs(inputs)
        call.add_pairs("--dim", dims)
        call.add_each("--target", targets)
        call.add_flag("--no-kernels", not kernels)
        done = call.finish()
    if done.status == FAILED and done.answer and done.answer["diagnostics"]:
        raise TensorlintError(done.answer["diagnostics"][0]["message"])
    answer = _answer_of(done)
    unchecked = [gap["message"] for gap in answer.get("unchecked", [])]
    return CheckResult(done.stdout + done.stderr, _diagnostics_of(answer), unchecked)


def infer(
    model: Model, *, dims: Dims = None, values: Names = (), ranges: bool = False, ignore_declared: bool = False
) -> InferResult:
    """The type of every value, or of those that the names and globs in `values` match."""
    with calling("infer") as call:
        call.add_model(model)
        call.add_pairs("--dim", dims)
        call.add_each("--values", values)
        call.add_flag("--ranges", ranges)
        call.add_flag("--ignore-declared", ignore_declared)
        done = call.finish()
    answer = _answer_of(done)
    typed = {name: from_json(Value, value, name=name) for name, value in answer["values"].items()}
    return from_json(InferResult, answer, text=done.stderr + done.stdout, values=typed, ok=done.status == 0)


def summary(model: Model, *, dims: Dims = None) -> Summary:
    """A model's inputs, outputs, ops, parameters and cost."""
    with calling("summary") as call:
        call.add_model(model)
        call.add_pairs("--dim", dims)
        done = call.finish()
    answer = _answer_of(done)
    inputs, outputs = ([from_json(Value, value) for value in answer[key]] for key in ("inputs", "outputs"))
    modules = [from_json(Module, module) for module in answer["modules"]]
    return from_json(Summary, answer, text=done.stderr + done.stdout, inputs=inputs, outputs=outputs, modules=modules)


def run(
    model: Model, inputs: Inputs | None = None, *, values: Names = (), dims: Dims = None, seed: int = 0
) -> RunResult:
    """A model's outputs, and the inner `values`. An input that is not given is seeded. This needs NumPy."""
    with calling("run") as call:
        outputs = call.folder / "outputs.npz"
        call.add_model(model)
        call.add_inputs(inputs)
        call.add_each("--values", values)
        call.add_pairs("--dim", dims)
        call.add_option("--seed", seed)
        call.add_option("--outputs", outputs)
        done = call.finish(wants_answer=False)
        if done.status != 0:
            raise done.error()
        return RunResult(done.stdout, read_arrays(outputs))


def diff(
    reference: Model,
    candidate: Model,
    *,
    inputs: Inputs | None = None,
    tolerance: float | None = None,
    dims: Dims = None,
) -> DiffResult:
    """Whether `candidate` computes what `reference` does, and where it first does not."""
    with calling("diff") as call:
        witness = call.folder / "witness.npz"
        # Only one model can be piped, and messages name the candidate.
        call.add_model(candidate)
        call.add_model(reference)
        call.paths.reverse()
        call.add_inputs(inputs)
        call.add_option("--tolerance", tolerance)
        call.add_pairs("--dim", dims)
        call.add_option("--witness", witness if find_spec("numpy") else None)
        done = call.finish()
        if done.answer is None:
            raise done.error()
        arrays = read_arrays(witness) if witness.exists() else {}
    differences = [from_json(Difference, difference) for difference in done.answer["differences"]]
    found = _diagnostics_of(done.answer)
    return from_json(
        DiffResult, done.answer, text=done.stdout, differences=differences, diagnostics=found, witness=arrays
    )


def edit(
    model: Model,
    output: FilePath | None = None,
    *,
    dynamic: Names | Mapping[str, Mapping[int, str]] = (),
    static: Mapping[str, int] | None = None,
    rename: Mapping[str, str] | None = None,
    expose: Names = (),
    extract: Names = (),
    from_: Names = (),
    opset: int | None = None,
    fold: bool = False,
    inputs: Inputs | None = None,
) -> EditResult:
    """A changed model that has been run and compared with the original. It raises if that cannot be done, or fails.

    `dynamic` is as `dynamic_axes` of `torch.onnx.export`: `{"pixels": {0: "batch"}}`.
    The result is written to `output`. Without one, it is in the result's `model`.
    """
    if isinstance(dynamic, Mapping):
        dynamic = [f"{name}:{axis}={dim}" for name, axes in dynamic.items() for axis, dim in axes.items()]
    with calling("edit") as call:
        call.add_model(model)
        call.add_each("--dynamic", dynamic)
        call.add_pairs("--static", static)
        call.add_pairs("--rename", rename)
        call.add_each("--expose", expose)
        call.add_each("--extract", extract)
        call.add_each("--from", from_)
        call.add_option("--opset", opset)
        call.add_flag("--fold", fold)
        call.add_inputs(inputs)
        return from_json(EditResult, _write_model(call, output))


def precision(
    model: Model,
    output: FilePath | None = None,
    *,
    inputs: Inputs | None = None,
    to: Literal["float16", "bfloat16"] = "float16",
    tolerance: float | None = None,
    dims: Dims = None,
) -> PrecisionResult:
    """Whether a model survives float16, and a mixed one that does: in `output`, or else in the result's `model`."""
    with calling("precision") as call:
        call.add_model(model)
        call.add_inputs(inputs)
        call.add_option("--to", to)
        call.add_option("--tolerance", tolerance)
        call.add_pairs("--dim", dims)
        answer = _write_model(call, output)
    return from_json(PrecisionResult, answer, diagnostics=_diagnostics_of(answer))


def assert_clean(
    model: Model, *, inputs: Inputs | None = None, dims: Dims = None, targets: Names = (), ignore: Names = ()
) -> None:
    """Fails with the report if `check` finds an error or a warning whose code is not in `ignore`."""
    __tracebackhide__ = True  # pytest then shows the caller's line.
    result = check(model, inputs=inputs, dims=dims, targets=targets)
    ignored = [ignore] if isinstance(ignore, str) else list(ignore)
    if any(found.code not in ignored for found in result.errors + result.warnings):
        raise AssertionError(str(result))


def assert_same(
    reference: Model,
    candidate: Model,
    *,
    inputs: Inputs | None = None,
    tolerance: float | None = None,
    dims: Dims = None,
) -> None:
    """Fails with the report unless `diff` finds the two the same. That they cannot be compared is a failure too."""
    __tracebackhide__ = True
    result = diff(reference, candidate, inputs=inputs, tolerance=tolerance, dims=dims)
    if result.verdict != "same":
        raise AssertionError(str(result))


def _answer_of(done: Finished) -> dict[str, Any]:
    if done.status == FAILED or done.answer is None:
        raise done.error()
    return dict(done.answer)


def _diagnostics_of(answer: dict[str, Any]) -> list[Diagnostic]:
    return [from_json(Diagnostic, found) for found in answer["diagnostics"]]


def _write_model(call: Call, output: FilePath | None) -> dict[str, Any]:
    """Runs a command that writes a model, and gives its answer with `text`, `path` and `model`."""
    folder = call.folder / "result"
    folder.mkdir()
    path = folder / "model.onnx" if output is None else Path(output)
    call.add_option("--output", path)
    done = call.finish()
    answer = _answer_of(done)
    if output is not None:
        return answer | {"text": done.stdout, "path": path}
    if len(list(folder.iterdir())) > 1:
        raise TensorlintError("the model keeps its weights in other files, so it needs a path for `output`")
    text = done.stdout.replace(str(path), "the model to memory")
    return answer | {"text": text, "model": path.read_bytes()}
