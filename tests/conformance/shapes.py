"""Judges an inferred type against the dtype and shape of a real tensor."""

import itertools
import re
from collections.abc import Iterator, Sequence

from onnx import TensorProto
from tool import Json
from verdicts import EXACT, Verdict

QUOTED_NAME = re.compile(r"`([^`]*)`")


def dtype_name(code: int) -> str:
    return str(TensorProto.DataType.Name(code)).lower()


def evaluate(expression: str, sizes: dict[str, int]) -> set[int] | None:
    """What a dim or a requirement may stand for; None if it has a name that `sizes` lacks or divides by zero.

    There are several answers only where 0 meets 1 in a `max`, which is also how a broadcast is printed: that gives 0.
    """
    names = dict(sizes)

    def unquote(match: re.Match[str]) -> str:
        alias = f"quoted_{match.start()}"
        if match[1] in sizes:
            names[alias] = sizes[match[1]]
        return alias

    code = compile(QUOTED_NAME.sub(unquote, expression), "<dim>", "eval")

    def reading(broadcasts: Iterator[bool]) -> int:
        def larger(*values: int) -> int:
            return 0 if set(values) == {0, 1} and next(broadcasts, False) else max(values)

        return int(eval(code, {"__builtins__": {"min": min, "max": larger}}, names))

    try:
        choices = itertools.product((False, True), repeat=min(expression.count("max("), 8))
        return {reading(iter(choice)) for choice in choices}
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
    dims = [evaluate(str(dim), sizes) if dim is not None else None for dim in inferred["shape"]]
    if len(dims) != len(shape) or any(dim and size not in dim for dim, size in zip(dims, shape, strict=True)):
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
