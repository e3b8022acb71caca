"""Judges an inferred type against the dtype and shape of a real tensor."""

import ast
import re
from collections.abc import Sequence

from onnx import TensorProto
from tool import Json
from verdicts import EXACT, Verdict

QUOTED_NAME = re.compile(r"`([^`]*)`")
FUNCTIONS = {"min": min, "max": max}


def dtype_name(code: int) -> str:
    return str(TensorProto.DataType.Name(code)).lower()


def evaluate(expression: str, sizes: dict[str, int]) -> int | None:
    """The value of a dim or a requirement; None if it has a name that `sizes` lacks or divides by zero."""
    names = dict(sizes)

    def unquote(match: re.Match[str]) -> str:
        alias = f"quoted_{match.start()}"
        if match[1] in sizes:
            names[alias] = sizes[match[1]]
        return alias

    tree = ast.parse(QUOTED_NAME.sub(unquote, expression), mode="eval")
    try:
        return int(eval(compile(tree, "<dim>", "eval"), {"__builtins__": FUNCTIONS}, names))
    except (NameError, ZeroDivisionError):
        return None


def bare_name(dim: str) -> str | None:
    quoted = QUOTED_NAME.fullmatch(dim)
    return quoted[1] if quoted else dim if dim.isidentifier() else None


def judge(name: str, inferred: Json | None, dtype: int, shape: Sequence[int], sizes: dict[str, int]) -> Verdict:
    """Compare one value. A symbol that `sizes` lacks makes it partial."""
    if inferred is None:
        return Verdict("wrong", f"`{name}` is not listed")
    detail = f"`{name}` is {dtype_name(dtype)}{list(shape)}, inferred {inferred['type']}"
    if "dtype" not in inferred:
        return Verdict("partial" if inferred["type"] in (None, "?") else "wrong", detail)
    if inferred["dtype"] not in (None, dtype_name(dtype)):
        return Verdict("wrong", detail)
    if inferred["shape"] is None:
        return Verdict("partial", detail)
    dims = [evaluate(dim, sizes) if isinstance(dim, str) else dim for dim in inferred["shape"]]
    if len(dims) != len(shape) or any(dim not in (None, size) for dim, size in zip(dims, shape, strict=True)):
        return Verdict("wrong", detail)
    return Verdict("partial", detail) if None in dims or inferred["dtype"] is None else EXACT


def data_dependent_sizes(values: Json, shapes: dict[str, Sequence[int]], sizes: dict[str, int]) -> dict[str, int]:
    """`sizes`, plus each symbol that inference made up, bound where it first stands alone."""
    bound = dict(sizes)
    for name, shape in shapes.items():
        for dim, size in zip(values.get(name, {}).get("shape") or [], shape, strict=False):
            if isinstance(dim, str) and (symbol := bare_name(dim)):
                bound.setdefault(symbol, size)
    return bound
