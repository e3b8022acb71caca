"""The idioms with which exporters compute sizes inside a graph."""

import numpy as np
from builder import ANY, FLOAT, Builder
from onnx import TensorProto, numpy_helper

from recipes.registry import recipe


def size_of(b: Builder, x: str, axis: int) -> str:
    """One dim of `x`, as a vector of one element."""
    axis %= b.rank(x)
    form = b.between(0, 3)
    if form == 0 and b.opset >= 15:
        return b.op("Shape", x, start=axis, end=axis + 1)
    if form == 1:
        return b.op("Slice", b.op("Shape", x), starts=[axis], ends=[axis + 1])
    if form == 2:
        return b.op("Gather", b.op("Shape", x), indices=[axis])
    return b.op("Unsqueeze", b.op("Gather", b.op("Shape", x), indices=axis), axes=[0])


def computed_size(b: Builder) -> str:
    """A vector of one size that is not negative, made by arithmetic on dims."""
    x = b.pick(ANY, range(1, 5))
    size = size_of(b, x, b.axis(b.rank(x)))
    for _ in range(b.between(0, 3)):
        op = b.choice("Add", "Mul", "Div", "Mod", "Min", "Max", "Sub", "Cast")
        if op == "Cast":
            real = b.op("Cast", size, to=TensorProto.FLOAT)
            real = b.op(b.choice("Mul", "Div"), real, b.constant(b.choice(0.5, 2, 3, 1.5, 0.7), "float32"))
            size = b.op("Cast", b.op(b.choice("Floor", "Ceil", "Identity"), real), to=TensorProto.INT64)
        elif op == "Sub":
            # A negative dividend tells truncation from flooring.
            below = b.op("Sub", size, b.constant([b.between(1, 6)]))
            size = b.op("Abs", b.op(b.choice("Div", "Mod"), below, b.constant([b.choice(2, 3, -2)])))
        elif op in ("Add", "Min", "Max") and b.chance():
            size = b.op(op, size, size_of(b, x, b.axis(b.rank(x))))
        else:
            size = b.op(op, size, b.constant([b.between(1, 3)]))
    return size


def scalar(b: Builder, vector: str) -> str:
    return b.op("Squeeze", vector, axes=[0])


@recipe("Shape Size")
def shape(b: Builder, op: str) -> None:
    b.op(op, b.pick(), start=b.maybe(-9, -2, 1), end=b.maybe(-1, 2, 9))


@recipe("ConstantOfShape", 2)
def filled(b: Builder, op: str) -> None:
    sizes = b.op("Concat", *(computed_size(b) for _ in range(b.between(1, 2))), axis=0)
    b.op(op, sizes, value=b.maybe(numpy_helper.from_array(np.array([3], b.choice("int64", "float32")))))


@recipe("Range", 2)
def range_(b: Builder, op: str) -> None:
    ends = [b.constant(b.between(0, 3)) if b.chance(0.7) else scalar(b, computed_size(b)), scalar(b, computed_size(b))]
    step = b.choice(1, 1, 2, 3, -1, -2)
    b.op(op, *ends[:: 1 if step > 0 else -1], b.constant(step))


@recipe("Reshape", 3)
def regroup(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 5))
    allow_zero = b.opset >= 14 and b.chance(0.3)
    sizes = [size_of(b, x, axis) for axis in b.random.sample(range(b.rank(x)), b.rank(x))]
    if len(sizes) > 1 and b.chance():
        sizes[:2] = [b.op("Mul", *sizes[:2])]
    if b.chance(0.3):
        sizes[-1:] = [b.op("Div", sizes[-1], b.constant([2])), b.constant([2])]
    if not allow_zero:
        b.assume_filled(x)  # A symbolic target is taken not to be the 0 that copies a dim.
        if b.chance():
            sizes[b.between(0, len(sizes) - 1)] = b.constant([-1])
    b.op(op, x, b.op("Concat", *sizes, axis=0), allowzero=int(allow_zero))


@recipe("Expand", 1.5)
def expand_as_pytorch_does(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(1, 4))
    b.assume_filled(x)
    target = b.op("Concat", computed_size(b), b.constant([-1] * b.rank(x)), axis=0)
    ones = b.op("ConstantOfShape", b.op("Shape", target), value=numpy_helper.from_array(np.array([1])))
    b.op(op, x, b.op("Where", b.op("Equal", target, b.op("Mul", ones, b.constant(-1))), ones, target))


@recipe("Slice", 2)
def slice_to_a_size(b: Builder, op: str) -> None:
    b.need(b.opset >= 10)
    x = b.pick(ANY, range(1, 5))
    size = b.op("Neg", computed_size(b)) if b.chance(0.3) else computed_size(b)
    starts, ends = b.choice(([0], size), (size, [2**63 - 1]), ([1], size), (size, computed_size(b)))
    b.op(op, x, starts=starts, ends=ends, axes=[b.axis(b.rank(x))], steps=b.maybe([1], [2]))


@recipe("Pad")
def pad_to_a_multiple(b: Builder, op: str) -> None:
    b.need(b.opset >= 11)
    x = b.pick(FLOAT, range(1, 4))
    b.assume_filled(x)
    window = b.constant([b.between(2, 5)])
    missing = b.op("Mod", b.op("Sub", window, b.op("Mod", size_of(b, x, -1), window)), window)
    b.op(op, x, b.op("Concat", b.constant([0] * (2 * b.rank(x) - 1)), missing, axis=0))


@recipe("Tile", 0.5)
def tile_by_a_size(b: Builder, op: str) -> None:
    b.op(op, b.pick(FLOAT, [2]), b.op("Concat", b.constant([1]), computed_size(b), axis=0))


@recipe("Split", 0.5)
def split_at_a_size(b: Builder, op: str) -> None:
    b.need(b.opset >= 13)
    x = b.pick(FLOAT, range(1, 4))
    axis = b.axis(b.rank(x))
    whole = size_of(b, x, axis)
    part = b.op("Div", whole, b.constant([b.between(2, 3)]))
    b.ops(op, 2, x, b.op("Concat", part, b.op("Sub", whole, part), axis=0), axis=axis)


@recipe("ReduceProd", 0.5)
def flatten_by_a_product(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 5))
    b.assume_filled(x)
    b.op("Reshape", x, b.op(op, b.op("Shape", x), keepdims=1))
