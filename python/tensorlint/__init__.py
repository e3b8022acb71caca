"""Finds shape, dtype and value faults in tensor graphs, and edits and compares ONNX models.

Each function runs the `tensorlint` program, and takes a model as a path, as bytes or as an `onnx.ModelProto`.
Each result prints as the command line does.
"""

from tensorlint._commands import assert_clean, assert_same, check, diff, edit, infer, precision, run, summary
from tensorlint._program import Model, TensorlintError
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
)

__all__ = [
    "CheckResult",
    "Diagnostic",
    "DiffResult",
    "Difference",
    "EditResult",
    "InferResult",
    "Model",
    "Module",
    "PrecisionResult",
    "RunResult",
    "Summary",
    "TensorlintError",
    "Value",
    "assert_clean",
    "assert_same",
    "check",
    "diff",
    "edit",
    "infer",
    "precision",
    "run",
    "summary",
]
