"""Control flow, sequences and optionals."""

from builder import FLOAT, Builder
from onnx import TensorProto

from recipes.registry import recipe
from recipes.sizes import computed_size, scalar


def changed(b: Builder, x: str, rank: int) -> str:
    """`x` after an op that may change its shape."""
    form = b.between(0, 4)
    if form == 0:
        return b.op("Concat", x, x, axis=b.axis(rank))
    if form == 1:
        return b.op("Slice", x, starts=[1], ends=[99], axes=[b.axis(rank)])
    return b.op("Transpose" if form == 2 else "Tanh", x)


def condition(b: Builder) -> str:
    form = b.between(0, 2)
    if form == 0:
        return b.op(b.choice("Less", "Equal", "Greater"), computed_size(b), b.constant([b.choice(1, 4, -1)]))
    return b.constant(b.chance(), "bool") if form == 1 else b.input("bool", [])


@recipe("If", 2)
def branch(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(1, 4))
    then, otherwise = (b.subgraph([], lambda: [changed(b, x, b.rank(x))]) for _ in range(2))
    b.op(op, condition(b), then_branch=then, else_branch=otherwise)


@recipe("Loop", 2)
def loop(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(1, 3))
    rank, stops = b.rank(x), b.chance(0.3)

    def body(iteration: str, going: str, carried: str) -> list[str]:
        step = b.op("Cast", iteration, to=TensorProto.FLOAT)
        going = b.op("Less", step, b.constant(1.5, "float32")) if stops else going
        grown = b.op("Concat", carried, x, axis=0) if b.chance(0.3) else changed(b, carried, rank)
        return [going, grown, b.op("Add", x, step)]

    # Without an iteration, the shape of a scan output is up to the runtime.
    sized = b.op("Add", b.op("Mod", scalar(b, computed_size(b)), b.constant(3)), b.constant(1)) if b.chance() else None
    trips = sized or b.constant(b.between(1, 3))
    going = b.constant(True, "bool") if stops or b.chance() else ""
    b.ops(op, 2, trips, going, x, body=b.subgraph([("int64", 0), ("bool", 0), ("float32", rank)], body))


@recipe("Scan", 1.5)
def scan(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(2, 5))
    b.assume_filled(x)
    dims, batched = b.dims(x), b.opset < 9
    axis = 1 if batched else b.axis(len(dims))
    del dims[axis]
    rank, backwards = len(dims) - batched, b.maybe([0], [1])
    body = b.subgraph([("float32", rank)] * 2, lambda state, item: [b.op("Add", state, item), b.op("Tanh", state)])
    b.ops(
        op,
        2,
        *([""] if batched else []),
        b.input("float32", dims),
        x,
        body=body,
        num_scan_inputs=1,
        directions=backwards,
        scan_input_axes=[axis],
        scan_input_directions=backwards,
        scan_output_axes=b.maybe([b.axis(rank + 1)]),
        scan_output_directions=b.maybe([1]),
    )


def take_apart(b: Builder, sequence: str, rank: int, axis: int) -> None:
    form = b.between(0, 3)
    if form == 0:
        b.op("SequenceAt", sequence, b.constant(b.choice(0, 1, -1)))
    elif form == 1:
        b.op("ConstantOfShape", b.op("Unsqueeze", b.op("SequenceLength", sequence), axes=[0]))
    else:
        stacked = form == 2
        b.op("ConcatFromSequence", sequence, axis=b.axis(rank + 1) if stacked else axis, new_axis=int(stacked))


@recipe("SplitToSequence", 1.5)
def split(b: Builder, op: str) -> None:
    x = b.pick(("float32", "int64"), range(2, 5))
    b.assume_filled(x)
    axis, size = b.between(0, b.rank(x) - 2), b.maybe(1, 2, 3)
    keep = 1 if size else b.between(0, 1)
    take_apart(b, b.op(op, x, split=size, axis=axis, keepdims=keep), b.rank(x) - 1 + keep, axis)


@recipe("SequenceConstruct SequenceInsert SequenceErase SequenceMap", 2)
def sequence(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(1, 4))
    b.assume_filled(x)
    other = b.input("float32", [b.dim(), *b.dims(x)[1:]])
    b.assume_filled(other)
    items = b.op("SequenceConstruct", x, b.choice(x, other))
    if op == "SequenceInsert":
        items = b.op(op, b.op("SequenceEmpty") if b.chance(0.3) else items, other, position=b.maybe(0, -1, 2))
    elif op == "SequenceErase":
        items = b.op(op, items, position=b.maybe(0, -1))
    elif op == "SequenceMap":
        body = b.subgraph([("float32", b.rank(x))], lambda item: [changed(b, item, b.rank(x))])
        body.output[0].type.CopyFrom(body.input[0].type)  # ONNX Runtime expands the op, and needs the type for that.
        items = b.op(op, items, body=body)
    take_apart(b, items, b.rank(x), 0)


@recipe("OptionalGetElement OptionalHasElement", 0.4)
def optional(b: Builder, op: str) -> None:
    b.op(op, b.op("Optional", b.pick(FLOAT)))
