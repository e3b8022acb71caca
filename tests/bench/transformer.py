"""A transformer stack as ONNX text, shaped like an export: long names, a label on each node, Constant nodes, distinct
weights, symbolic dims and a declaration for every value.

Usage: python tests/bench/transformer.py NODES
"""

import random
import sys

WIDTH, HEADS = 16, 4
HIDDEN, WIDE = f"float[batch,seq,{WIDTH}]", f"float[batch,seq,{2 * WIDTH}]"
STATISTIC, SCORES = "float[batch,seq,1]", f"float[batch,{HEADS},seq,seq]"
BY_HEAD = f"float[batch,{HEADS},seq,{WIDTH // HEADS}]"


class Stack:
    def __init__(self):
        self.nodes, self.declarations = [], []
        self.layer, self.module = 0, ""
        self.random = random.Random(0)

    def add(self, result_type, op, *inputs, attributes=""):
        label = f"/encoder/layer.{self.layer}/{self.module}/{op}_{len(self.nodes)}"
        name = f'"{label}_output_0"'
        self.nodes.append(
            f'  ["{label}"] {name} = {op} {f"<{attributes}> " if attributes else ""}({", ".join(inputs)})'
        )
        self.declarations.append(f"  {result_type} {name}")
        return name

    def constant(self, result_type, element):
        return self.add(result_type, "Constant", attributes=f"value = {result_type} {{{element}}}")

    def weight(self, role, *shape):
        name = f'"encoder.layer.{self.layer}.{self.module.replace("/", ".")}.{role}"'
        count = shape[0] * (shape[1] if len(shape) > 1 else 1)
        elements = ",".join(f"{self.random.gauss(0, 0.25):.4f}" for _ in range(count))
        self.declarations.append(f"  float[{','.join(map(str, shape))}] {name} = {{{elements}}}")
        return name

    def reshape_keeping_two(self, x, rank, *rest):
        pieces = []
        for axis in (0, 1):
            shape = self.add(f"int64[{rank}]", "Shape", x)
            size = self.add("int64", "Gather", shape, self.constant("int64", axis), attributes="axis = 0")
            pieces.append(self.add("int64[1]", "Unsqueeze", size, self.constant("int64[1]", 0)))
        pieces += [self.constant("int64[1]", size) for size in rest]
        target = self.add(f"int64[{len(pieces)}]", "Concat", *pieces, attributes="axis = 0")
        return self.add(f"float[batch,seq,{','.join(map(str, rest))}]", "Reshape", x, target)

    def dense(self, module, x, rows, columns):
        self.module, result_type = module, f"float[batch,seq,{columns}]"
        product = self.add(result_type, "MatMul", x, self.weight("weight", rows, columns))
        return self.add(result_type, "Add", self.weight("bias", columns), product)

    def heads(self, module, x, perm, result_type):
        split = self.reshape_keeping_two(self.dense(module, x, WIDTH, WIDTH), 3, HEADS, WIDTH // HEADS)
        return self.add(result_type, "Transpose", split, attributes=f"perm = {perm}")

    def normalize(self, module, x):
        self.module = f"{module}/LayerNorm"
        centred = self.add(HIDDEN, "Sub", x, self.add(STATISTIC, "ReduceMean", x, attributes="axes = [-1]"))
        squares = self.add(HIDDEN, "Pow", centred, self.constant("float", 2))
        variance = self.add(STATISTIC, "ReduceMean", squares, attributes="axes = [-1]")
        deviation = self.add(STATISTIC, "Sqrt", self.add(STATISTIC, "Add", variance, self.constant("float", 1e-5)))
        scaled = self.add(HIDDEN, "Mul", self.add(HIDDEN, "Div", centred, deviation), self.weight("weight", WIDTH))
        return self.add(HIDDEN, "Add", scaled, self.weight("bias", WIDTH))

    def attend(self, x):
        query = self.heads("attention/self/query", x, [0, 2, 1, 3], BY_HEAD)
        key = self.heads("attention/self/key", x, [0, 2, 3, 1], f"float[batch,{HEADS},{WIDTH // HEADS},seq]")
        value = self.heads("attention/self/value", x, [0, 2, 1, 3], BY_HEAD)
        self.module = "attention/self"
        scores = self.add(SCORES, "Div", self.add(SCORES, "MatMul", query, key), self.constant("float", 2))
        weights = self.add(SCORES, "Softmax", self.add(SCORES, "Add", scores, "mask"), attributes="axis = 3")
        mixed = self.add(BY_HEAD, "MatMul", weights, value)
        by_token = f"float[batch,seq,{HEADS},{WIDTH // HEADS}]"
        return self.reshape_keeping_two(
            self.add(by_token, "Transpose", mixed, attributes="perm = [0, 2, 1, 3]"), 4, WIDTH
        )

    def block(self, x):
        attended = self.dense("attention/output/dense", self.attend(x), WIDTH, WIDTH)
        x = self.normalize("attention/output", self.add(HIDDEN, "Add", attended, x))
        wide = self.dense("intermediate/dense", x, WIDTH, 2 * WIDTH)
        gate = self.add(WIDE, "Add", self.add(WIDE, "Erf", wide), self.constant("float", 1))
        narrow = self.dense("output/dense", self.add(WIDE, "Mul", wide, gate), 2 * WIDTH, WIDTH)
        result = self.normalize("output", self.add(HIDDEN, "Add", narrow, x))
        self.layer += 1
        return result


def text(nodes):
    """A model of whole layers, with at least `nodes` nodes."""
    stack, x = Stack(), "hidden"
    while len(stack.nodes) < nodes:
        x = stack.block(x)
    return "\n".join(
        [
            '<ir_version: 8, opset_import: ["" : 17]>',
            f"stack ({HIDDEN} hidden, float[1,1,1,seq] mask) => ({HIDDEN} result) <",
            ",\n".join(stack.declarations),
            "> {",
            *stack.nodes,
            f"  result = Identity ({x})",
            "}\n",
        ]
    )


if __name__ == "__main__":
    sys.stdout.write(text(int(sys.argv[1])))
