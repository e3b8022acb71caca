"""Generates a transformer stack as ONNX text, spelled as the TorchScript exporter would, with symbolic dims."""

import sys

# The weights are inputs, since onnx's checker takes no external data from a model in memory.
HEADER = """<ir_version: 8, opset_import: ["" : 17]>
stack (float[batch,seq,64] hidden, float[1,1,1,seq] mask,
  float[64,64] square, float[64,256] widen, float[256,64] narrow, float[64] bias) => (float[?,?,?] result)
{
"""


class Stack:
    def __init__(self):
        self.lines = []
        self.layer = 0

    def add(self, op, *inputs, attributes=""):
        name = f'"/layers.{self.layer}/{op}_{len(self.lines)}_output_0"'
        self.lines.append(f"  {name} = {op} {f'<{attributes}> ' if attributes else ''}({', '.join(inputs)})\n")
        return name

    def constant(self, literal):
        return self.add("Constant", attributes=f"value = {literal}")

    def reshape_keeping_two(self, x, *rest):
        pieces = []
        for axis in (0, 1):
            size = self.add("Gather", self.add("Shape", x), self.constant(f"int64 {{{axis}}}"), attributes="axis = 0")
            pieces.append(self.add("Unsqueeze", size, self.constant("int64[1] {0}")))
        pieces += [self.constant(f"int64[1] {{{size}}}") for size in rest]
        return self.add("Reshape", x, self.add("Concat", *pieces, attributes="axis = 0"))

    def heads(self, x, perm):
        projected = self.add("Add", self.add("MatMul", x, "square"), "bias")
        return self.add("Transpose", self.reshape_keeping_two(projected, 4, 16), attributes=f"perm = {perm}")

    def normalize(self, x):
        centred = self.add("Sub", x, self.add("ReduceMean", x, attributes="axes = [-1]"))
        variance = self.add(
            "ReduceMean", self.add("Pow", centred, self.constant("float {2}")), attributes="axes = [-1]"
        )
        deviation = self.add("Sqrt", self.add("Add", variance, self.constant("float {1e-5}")))
        return self.add("Add", self.add("Mul", self.add("Div", centred, deviation), "bias"), "bias")

    def block(self, x):
        query, key, value = (self.heads(x, perm) for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]))
        scores = self.add("Div", self.add("MatMul", query, key), self.constant("float {4}"))
        weights = self.add("Softmax", self.add("Add", scores, "mask"), attributes="axis = 3")
        mixed = self.add("Transpose", self.add("MatMul", weights, value), attributes="perm = [0, 2, 1, 3]")
        x = self.normalize(self.add("Add", self.add("MatMul", self.reshape_keeping_two(mixed, 64), "square"), x))
        wide = self.add("MatMul", x, "widen")
        active = self.add("Mul", wide, self.add("Add", self.add("Erf", wide), self.constant("float {1}")))
        self.layer += 1
        return self.normalize(self.add("Add", self.add("MatMul", active, "narrow"), x))


def text(nodes):
    """A model of whole layers, with at least `nodes` nodes."""
    stack, x = Stack(), "hidden"
    while len(stack.lines) < nodes:
        x = stack.block(x)
    return f"{HEADER}{''.join(stack.lines)}  result = Identity ({x})\n}}\n"


if __name__ == "__main__":
    sys.stdout.write(text(int(sys.argv[1])))
