"""Ops that move, select or repeat elements."""

import numpy as np
from builder import ANY, FLOAT, Builder

from recipes.registry import recipe

INT64_MAX = 2**63 - 1
COMMON = ("float32", "float32", "int64", "int32")


@recipe("Transpose", 2)
def transpose(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 6))
    b.op(op, x, perm=b.maybe(b.random.sample(range(b.rank(x)), b.rank(x))))


@recipe("Reshape", 2)
def reshape(b: Builder, op: str) -> None:
    x = b.pick()
    b.assume_filled(x)
    copied = [0] * b.between(0, max(b.rank(x) - 1, 0))
    rest = [-1, *b.several(b.between(0, 2), 1, 2)]
    b.op(op, x, shape=copied + b.random.sample(rest, len(rest)))


@recipe("Flatten")
def flatten(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 6))
    b.op(op, x, axis=b.maybe(b.axis(b.rank(x)), b.rank(x)))


@recipe("Unsqueeze")
def unsqueeze(b: Builder, op: str) -> None:
    x, added = b.pick(), b.between(1, 2)
    rank = b.rank(x) + added
    b.op(op, x, axes=[b.signed(axis, rank) for axis in b.random.sample(range(rank), added)])


@recipe("Squeeze")
def squeeze(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 7))
    if all(dim[0] != 1 for dim in b.dims(x)):
        x = b.input(b.dtype(x), b.random.sample([*b.dims(x), 1], b.rank(x) + 1))
    ones = [b.signed(axis, b.rank(x)) for axis, dim in enumerate(b.dims(x)) if dim[0] == 1]
    b.op(op, x, axes=b.random.sample(ones, b.between(1, len(ones))) if b.chance(0.8) else None)


@recipe("Concat", 2)
def concat(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 5))
    axis, parts = b.axis(b.rank(x)), [x]
    for _ in range(b.between(0, 2)):
        dims = b.dims(x)
        dims[axis] = b.dim()
        parts.append(x if b.chance(0.3) else b.input(b.dtype(x), dims))
    b.op(op, *b.random.sample(parts, len(parts)), axis=axis)


@recipe("Split", 1.5)
def split(b: Builder, op: str) -> None:
    x, count = b.pick(COMMON, range(1, 5)), b.between(1, 3)
    axis = b.axis(b.rank(x))
    if b.chance():
        b.assume(lambda size: size >= count, b.dims(x)[axis])
        b.ops(op, count, x, axis=axis, num_outputs=count)
    else:
        size = b.static(b.dims(x)[axis])
        cuts = sorted(b.several(count - 1, 0, size))
        b.ops(op, count, x, axis=axis, split=np.diff([0, *cuts, size]))


@recipe("Slice", 4)
def slice_(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 5))
    axes = b.axes(b.rank(x))
    steps = [b.choice(1, 1, 2, 3, -1, -2) for _ in axes] if b.opset >= 10 and b.chance(0.7) else None
    starts = [b.choice(0, 0, 1, 2, -1, -3, 6, -9) for _ in axes]
    # Going backwards, ONNX Runtime takes an end of INT64_MAX to mean "to the start".
    ends = [b.choice(-1, -2, 3, 5, *[INT64_MAX if step > 0 else -INT64_MAX] * 3) for step in steps or [1] * len(axes)]
    b.op(op, x, starts=starts, ends=ends, axes=axes, steps=steps)


@recipe("Gather", 2)
def gather(b: Builder, op: str) -> None:
    x = b.pick(ANY, range(1, 4))
    axis, shape = b.axis(b.rank(x)), [b.dim() for _ in range(b.between(0, 2))]
    b.assume(lambda size: size > 1, b.dims(x)[axis])
    least = -2 if b.opset >= 11 else 0
    indices = b.input(b.choice("int64", "int32"), shape, least, 1) if b.chance() else b.constant(b.between(least, 1))
    b.op(op, x, indices, axis=axis)


@recipe("GatherElements ScatterElements Scatter")
def elements(b: Builder, op: str) -> None:
    x = b.pick(COMMON, range(1, 4))
    axis, dims = b.axis(b.rank(x)), b.dims(x)
    b.assume_filled(x)
    reduction = b.maybe("add", "mul", *(("max", "min") if b.opset >= 18 else ())) if b.opset >= 16 else None
    dims[axis] = b.dim() if op == "GatherElements" or reduction else b.fixed(1)
    indices = b.input("int64", dims, -1 if b.opset >= 11 else 0, 0)
    updates = [] if op == "GatherElements" else [b.input(b.dtype(x), dims)]
    b.op(op, x, indices, *updates, axis=axis, reduction=reduction)


@recipe("GatherND")
def gather_nd(b: Builder, op: str) -> None:
    x = b.pick(COMMON, range(1, 5))
    b.assume_filled(x)
    batch = b.between(0, b.rank(x) - 1) if b.opset >= 12 else 0
    indices = b.input("int64", [*b.dims(x)[:batch], b.dim(), b.between(1, b.rank(x) - batch)], -1, 0)
    b.op(op, x, indices, batch_dims=batch)


@recipe("ScatterND", 0.5)
def scatter_nd(b: Builder, op: str) -> None:
    x = b.pick(COMMON, range(1, 4))
    b.assume_filled(x)
    depth, reduction = b.between(1, b.rank(x)), b.maybe("add", "mul") if b.opset >= 16 else None
    count = b.dim() if reduction else b.fixed(1)
    updates = b.input(b.dtype(x), [count, *b.dims(x)[depth:]])
    b.op(op, x, b.input("int64", [count, depth], -1, 0), updates, reduction=reduction)


@recipe("Tile")
def tile(b: Builder, op: str) -> None:
    x = b.pick(COMMON, range(1, 4))
    b.op(op, x, repeats=b.several(b.rank(x), 1, 3))


@recipe("Expand")
def expand(b: Builder, op: str) -> None:
    x = b.pick(COMMON, range(4))
    b.assume_filled(x)  # ONNX Runtime expands a 0 against a 1 wrongly.
    shape = [b.between(1, 3) if set(dim) == {1} else 1 for dim in b.dims(x)]
    b.op(op, x, shape=b.choice(shape, [2, *shape], shape[1:]))


@recipe("Pad", 2)
def pad(b: Builder, op: str) -> None:
    x = b.pick(COMMON, range(1, 5))
    b.assume_filled(x)
    mode = b.maybe("constant", "reflect", "edge", *(("wrap",) if b.opset >= 19 else ()))
    axes = b.axes(b.rank(x)) if b.opset >= 18 and b.chance() else None
    pads = b.several(2 * len(axes or b.dims(x)), -1 if mode in (None, "constant") else 0, 2)
    if mode in ("reflect", "wrap") or min(pads) < 0:
        b.assume(lambda *sizes: min(sizes) > 2, *(b.dims(x)[axis] for axis in axes or range(b.rank(x))))
    value = b.maybe(np.array(2, b.dtype(x)))
    b.op(op, x, pads=pads, mode=mode, axes=axes, constant_value=value, value=b.maybe(1.5))


@recipe("CenterCropPad", 0.3)
def center(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(1, 4))
    b.assume_filled(x)
    axes = b.axes(b.rank(x))
    b.op(op, x, shape=b.several(len(axes), 1, 8), axes=axes)


@recipe("DepthToSpace SpaceToDepth")
def blocks(b: Builder, op: str) -> None:
    doubled = [tuple(2 * size for size in b.dim()) for _ in range(2)]
    x = b.pick(FLOAT, [4]) if b.chance() else b.input("float32", [b.dim(), b.choice(4, 8), *doubled])
    b.op(op, x, blocksize=2, mode=b.maybe("DCR", "CRD"))


@recipe("Trilu EyeLike", 0.6)
def diagonal(b: Builder, op: str) -> None:
    b.op(op, b.pick(COMMON, [2] if op == "EyeLike" else range(2, 5)), k=b.maybe(-2, 0, 1), upper=b.maybe(0, 1))


@recipe("OneHot", 0.5)
def one_hot(b: Builder, op: str) -> None:
    indices = b.input("int64", [b.dim() for _ in range(b.between(1, 2))], -3 if b.opset >= 11 else 0, 5)
    values = np.array([0.5, 2], "float32")
    b.op(op, indices, depth=b.choice(4, [3]), values=values, axis=b.maybe(b.axis(b.rank(indices) + 1)))


@recipe("ReverseSequence", 0.3)
def reverse(b: Builder, op: str) -> None:
    x, batch = b.pick(COMMON, range(2, 5)), b.between(0, 1)
    b.assume_filled(x)
    b.op(op, x, b.input("int64", [b.dims(x)[batch]], 1, 2), batch_axis=batch, time_axis=1 - batch)


@recipe("NonZero Unique Compress", 1.5)
def data_dependent(b: Builder, op: str) -> None:
    x = b.pick(("float32", "int64"), range(1, 4))
    b.assume_filled(x)
    axis = b.maybe(b.axis(b.rank(x)))
    if op == "Compress":
        b.op(op, x, b.input("bool", [b.dims(x)[axis or 0]]), axis=axis)
    else:
        b.ops(op, b.between(1, 4) if op == "Unique" else 1, x, axis=axis, sorted=b.maybe(0, 1))


@recipe("NonMaxSuppression", 0.2)
def suppression(b: Builder, op: str) -> None:
    batch, count = b.dim(), b.dim()
    boxes, scores = b.input("float32", [batch, count, 4], 0, 3), b.input("float32", [batch, 2, count])
    threshold = np.array([0.3], "float32")
    b.op(op, boxes, scores, max_output_boxes_per_class=[3], iou_threshold=threshold, center_point_box=b.maybe(1))
