"""Elementwise ops, reductions and products."""

import numpy as np
from builder import ANY, FLOAT, FLOATS, INTEGERS, NUMBERS, Builder, element_type

from recipes.registry import recipe

WIDE = ("float32", "float32", "float64", "int64", "int32")


@recipe("Abs Neg Relu Sign Identity Floor Ceil Round Exp Sigmoid Tanh Erf Sin Cos Atan Sinh Cosh Asinh", 2)
@recipe("Softplus Softsign HardSwish Mish IsNaN IsInf Dropout")
def unary(b: Builder, op: str) -> None:
    b.op(op, b.pick(NUMBERS if op in ("Abs", "Neg", "Relu", "Sign", "Identity") else FLOATS))


@recipe("Sqrt Log Reciprocal Acos Asin Atanh Tan", 0.5)
def unary_of_a_fraction(b: Builder, op: str) -> None:
    b.op(op, b.op("Sigmoid", b.pick(FLOAT)))


@recipe("Elu Selu Celu LeakyRelu ThresholdedRelu HardSigmoid Shrink Gelu Swish")
def activation(b: Builder, op: str) -> None:
    numbers = {name: b.maybe(0.25, 1.5) for name in ("alpha", "beta", "gamma", "lambd", "bias")}
    b.op(op, b.pick(FLOAT), approximate=b.maybe("tanh", "none"), **numbers)


@recipe("Add Sub Mul Equal Less Greater LessOrEqual GreaterOrEqual", 4)
@recipe("And Or Xor BitwiseAnd BitwiseOr BitwiseXor")
def binary(b: Builder, op: str) -> None:
    x = b.pick(("bool",) if op in ("And", "Or", "Xor") else INTEGERS if "Bitwise" in op else NUMBERS)
    y = b.pick((b.dtype(x),)) if b.chance(0.3) else b.input(b.dtype(x), b.broadcastable(b.dims(x)))
    b.op(op, *b.choice((x, y), (y, x)))


@recipe("Div Mod Pow PRelu")
def by_a_positive(b: Builder, op: str) -> None:
    x = b.pick(WIDE if op != "PRelu" else FLOAT)
    y = b.input(b.dtype(x), b.broadcastable(b.dims(x)), 1, 3)
    if op in ("Div", "Mod") and b.chance():
        y = b.op("Neg", y)
    b.op(op, b.op("Abs", x) if op == "Pow" else x, y, fmod=1 if "float" in b.dtype(x) else b.maybe(0, 1))


@recipe("Not BitwiseNot BitShift", 0.5)
def bits(b: Builder, op: str) -> None:
    x = b.pick({"Not": ("bool",), "BitwiseNot": INTEGERS, "BitShift": ("uint8",)}[op])
    amount = [b.input("uint8", b.broadcastable(b.dims(x)), 0, 7)] if op == "BitShift" else []
    b.op(op, x, *amount, direction=b.choice("LEFT", "RIGHT"))


@recipe("Min Max Sum Mean")
def variadic(b: Builder, op: str) -> None:
    x = b.pick(WIDE)
    shapes = [b.broadcastable(b.dims(x)) if b.opset >= 8 else b.dims(x) for _ in range(b.between(0, 2))]
    b.op(op, x, *(b.input(b.dtype(x), dims) for dims in shapes))


@recipe("Where")
def where(b: Builder, op: str) -> None:
    x = b.pick(WIDE)
    b.op(op, b.input("bool", b.broadcastable(b.dims(x))), x, b.input(b.dtype(x), b.broadcastable(b.dims(x))))


@recipe("Clip", 0.5)
def clip(b: Builder, op: str) -> None:
    x = b.pick(WIDE)
    b.op(op, x, min=b.maybe(np.array(-1, b.dtype(x))), max=b.maybe(np.array(2, b.dtype(x))))


@recipe("Cast CastLike", 2)
def cast(b: Builder, op: str) -> None:
    x = b.pick()
    # A float outside the range of an integer type has no defined conversion.
    to = b.choice(*(dtype for dtype in ANY if "float" not in b.dtype(x) or "int8" not in dtype))
    b.op(op, x, to=element_type(to), target_type=np.zeros(1, to))


@recipe("ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSumExp", 3)
def reduce(b: Builder, op: str) -> None:
    x = b.pick(WIDE if op in ("ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1") else FLOAT, range(1, 6))
    b.assume_filled(x)  # On empty input ONNX Runtime ignores negative axes and gives 0 for a mean.
    axes = b.axes(b.rank(x)) if b.chance(0.8) else None
    b.op(op, x, axes=axes, keepdims=b.maybe(0, 1), noop_with_empty_axes=b.maybe(0, 1))


@recipe("ArgMax ArgMin")
def position(b: Builder, op: str) -> None:
    x = b.pick(WIDE, range(1, 6))
    b.assume_filled(x)
    b.op(op, x, axis=b.maybe(b.axis(b.rank(x))), keepdims=b.maybe(0, 1), select_last_index=b.maybe(0, 1))


@recipe("Softmax LogSoftmax Hardmax LpNormalization")
def along_an_axis(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(2, 6))
    b.op(op, x, axis=b.maybe(b.axis(b.rank(x))), p=b.maybe(1, 2))


@recipe("CumSum CumProd", 0.5)
def running(b: Builder, op: str) -> None:
    x = b.pick(WIDE, range(1, 5))
    b.op(op, x, axis=b.axis(b.rank(x)), exclusive=b.maybe(0, 1), reverse=b.maybe(0, 1))


@recipe("TopK")
def top(b: Builder, op: str) -> None:
    x, k = b.pick(WIDE, range(1, 5)), b.between(1, 3)
    b.ops(op, 2, x, k=k, K=[k], axis=b.maybe(b.axis(b.rank(x))), largest=b.maybe(0, 1))


@recipe("MatMul", 2)
def matmul(b: Builder, op: str) -> None:
    x = b.pick(WIDE, range(1, 5))
    dims = b.dims(x)
    if b.chance():
        y = b.input(b.dtype(x), b.choice([dims[-1]], [*b.broadcastable(dims[:-2]), dims[-1], b.dim()]))
        b.op(op, x, y)
    else:
        inner = dims[-min(2, len(dims))]
        y = b.input(b.dtype(x), b.choice([inner], [*b.broadcastable(dims[:-2]), b.dim(), inner]))
        b.op(op, y, x)
    # ONNX Runtime leaves some products of empty operands unwritten.
    b.assume_filled(x)


@recipe("Gemm")
def gemm(b: Builder, op: str) -> None:
    x, flip_a, flip_b, columns = b.pick(FLOAT, [2]), b.between(0, 1), b.between(0, 1), b.dim()
    rows, inner = b.dims(x)[:: -1 if flip_a else 1]
    b.assume(lambda size: size > 0, inner)
    y = b.input("float32", [inner, columns][:: -1 if flip_b else 1])
    bias = [b.input("float32", b.broadcastable([rows, columns]))] if b.opset < 11 or b.chance() else []
    b.op(op, x, y, *bias, transA=flip_a, transB=flip_b, alpha=b.maybe(0.5), beta=b.maybe(2.0))


@recipe("Einsum")
def einsum(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(1, 5))
    sizes = dict(zip("ijkl", b.dims(x), strict=False))
    left = "".join(sizes)
    sizes["m"] = b.dim()
    right = "".join(b.random.sample(list(sizes), b.between(1, min(3, len(sizes)))))
    letters = sorted(set(left + right))
    result = "".join(b.random.sample(letters, b.between(0, len(letters))))
    y = b.input("float32", [sizes[letter] for letter in right])
    b.assume_filled(x)
    b.assume_filled(y)
    b.op(op, x, y, equation=f"{left},{right}" + b.choice("", f"->{result}", f" -> {result}"))


@recipe("Det", 0.2)
def determinant(b: Builder, op: str) -> None:
    side = b.between(1, 3)
    b.op(op, b.input("float32", [*(b.dim() for _ in range(b.between(0, 2))), side, side]))


@recipe("QuantizeLinear DynamicQuantizeLinear")
def quantize(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(2, 5), static_axis=1)
    b.assume_filled(x)
    if op == "DynamicQuantizeLinear":
        b.op("DequantizeLinear", *b.ops(op, 3, x))
        return
    shape = [b.static(b.dims(x)[1])] if b.opset >= 13 and b.chance() else []
    scale, zero = b.weights("float32", shape, 0.01, 0.1), b.weights(b.choice("int8", "uint8"), shape, 0, 9)
    b.op("DequantizeLinear", b.op(op, x, scale, zero), scale, zero)


@recipe("MatMulInteger", 0.3)
def integer_product(b: Builder, op: str) -> None:
    x = b.pick(("uint8",), range(2, 4))
    b.assume_filled(x)
    b.op(op, x, b.input("uint8", [b.dims(x)[-1], b.dim()]), a_zero_point=b.maybe(np.uint8(2)))


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", 0.4)
def loss(b: Builder, op: str) -> None:
    x = b.pick(FLOAT, range(2, 5), static_axis=1)
    b.assume_filled(x)
    batch, classes, *rest = b.dims(x)
    target = b.input("int64", [batch, *rest], 0, b.static(classes) - 1)
    weights = [b.weights("float32", [b.static(classes)], 0.5, 2)] if b.chance() else []
    b.op(op, x, target, *weights, reduction=b.maybe("none", "sum", "mean"))
