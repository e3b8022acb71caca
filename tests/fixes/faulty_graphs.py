"""Random graphs with symbolic dims, functions and bodies, and faults that have safe fixes.

Each graph is written twice: with its faults, and as it was meant. ONNX Runtime refuses some faults, so it is the graph
as it was meant that gives the expected results.
"""

import itertools
import random
from dataclasses import dataclass, field

OPSET = 17


@dataclass
class Lines:
    """Statements with the faults, and without them."""

    faulty: list = field(default_factory=list)
    meant: list = field(default_factory=list)

    def add(self, faulty, meant=None):
        self.faulty.append(faulty)
        self.meant.append(faulty if meant is None else meant)

    def joined(self):
        return "\n".join(self.faulty), "\n".join(self.meant)


class Maker:
    """Every step takes an image `[N,2,H,W]` of floats, and gives another with the same batch and channels."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.functions = Lines()
        self.callable = []
        self.bindings = {
            "N": self.random.choice([1, 2]),
            "H": self.random.randint(4, 8),
            "W": self.random.randint(4, 8),
        }

    def name(self, stem="v"):
        return f"{stem}{next(self.numbers)}"

    def ints(self, lines, values):
        name = self.name("c")
        lines.add(f"{name} = Constant <value_ints = {list(values)}> ()")
        return name

    def pool(self, lines, x, pads=None):
        kernel, stride = self.random.choice([(2, 2), (3, 2), (3, 3), (2, 3)])
        op = self.random.choice(["MaxPool", "AveragePool"])
        pads = pads or f"pads = {[self.random.choice([0, 1, 1])] * 4 if kernel == 2 else [1] * 4}"
        y, padded = self.name(), self.name()
        # Repeated pooling would leave less than one window.
        lines.add(f"{padded} = Pad ({x}, {self.ints(lines, [0, 0, 1, 0, 0, 0, 0, 1])})")
        lines.add(
            f"{y} = {op} <kernel_shape = {[kernel] * 2}, strides = {[stride] * 2}, {pads}, ceil_mode = 1> ({padded})"
        )
        return y

    def flatten_and_back(self, lines, x):
        shape, flat, y = self.name(), self.name(), self.name()
        target = self.ints(lines, [0, -1])
        if self.random.random() < 0.5:
            batch, target = self.name(), self.name()
            lines.add(f"{batch} = Shape <end = 1> ({x})")
            lines.add(f"{target} = Concat <axis = 0> ({batch}, {self.ints(lines, [0, -1])})")
        lines.add(f"{shape} = Shape ({x})")
        lines.add(f"{flat} = Reshape ({x}, {target})")
        lines.add(f"{y} = Reshape ({flat}, {shape})")
        return y

    def add_last_row(self, lines, x):
        last, y = self.name(), self.name()
        lines.add(f"{last} = Gather <axis = 2> ({x}, {self.ints(lines, [-1])})")
        lines.add(f"{y} = Add ({x}, {last})")
        return y

    def subtract_column_sums(self, lines, x):
        sums, y, axes = self.name(), self.name(), self.name("c")
        lines.add(
            f"{sums} = ReduceSum <axes = [2]> ({x})",
            f"{axes} = Constant <value_ints = [2]> ()\n{sums} = ReduceSum ({x}, {axes})",
        )
        lines.add(f"{y} = Sub ({x}, {sums})")
        return y

    def subtract_row_means(self, lines, x):
        means, y = self.name(), self.name()
        lines.add(f"{means} = ReduceMean ({x}, {self.ints(lines, [3])})", f"{means} = ReduceMean <axes = [3]> ({x})")
        lines.add(f"{y} = Sub ({x}, {means})")
        return y

    def round_integers(self, lines, x):
        """A needless Floor, whose result a body may read while it has an input named as the Floor's operand."""
        whole, floored, y = self.name(), self.name(), self.name()
        lines.add(f"{whole} = Cast <to = 7> ({x})")
        lines.add(f"{floored} = Floor ({whole})", f"{floored} = Identity ({whole})")
        if self.random.random() < 0.5:
            count, total, step, go, more, out = (self.name() for _ in range(6))
            lines.add(f"{count} = Constant <value_int = 2> ()")
            lines.add(
                f"{total} = Loop ({count}, , {whole}) <body = {self.name('b')} "
                f"(int64 {step}, bool {go}, int64[?,?,?,?] {whole}) => (bool {more}, int64[?,?,?,?] {out}) {{\n"
                f"{more} = Identity ({go})\n{out} = Add ({whole}, {floored})\n}}>"
            )
            floored = total
        lines.add(f"{y} = Cast <to = 1> ({floored})")
        return y

    def dead_end(self, lines, x):
        lines.add(f"{self.name()} = Neg ({x})")
        return self.leaky(lines, x)

    def leaky(self, lines, x):
        y = self.name()
        lines.add(f"{y} = LeakyRelu <alpha = 2> ({x})", f"{y} = LeakyRelu <alpha = 2.0> ({x})")
        return y

    def branch(self, lines, x, depth):
        y, batch, is_one, bodies = self.name(), self.name(), self.name(), []
        lines.add(f"{batch} = Shape <end = 1> ({x})")
        lines.add(f"{is_one} = Equal ({batch}, {self.ints(lines, [1])})")
        for side in ["then", "else"]:
            inner = Lines()
            result = self.steps(inner, x, depth + 1)
            head = f"{side}_branch = {self.name('b')} () => (float[?,?,?,?] {result})"
            bodies.append([f"{head} {{\n{text}\n}}" for text in inner.joined()])
        lines.add(*(f"{y} = If ({is_one}) <{then}, {otherwise}>" for then, otherwise in zip(*bodies, strict=True)))
        return y

    def loop(self, lines, x, depth):
        y, count, step, go, more, carried = (self.name() for _ in range(6))
        inner = Lines()
        result = self.steps(inner, carried, depth + 1)
        inner.add(f"{more} = Identity ({go})")
        lines.add(f"{count} = Constant <value_int = {self.random.randint(1, 3)}> ()")
        head = (
            f"{self.name('b')} (int64 {step}, bool {go}, float[?,?,?,?] {carried}) "
            f"=> (bool {more}, float[?,?,?,?] {result})"
        )
        lines.add(*(f"{y} = Loop ({count}, , {x}) <body = {head} {{\n{text}\n}}>" for text in inner.joined()))
        return y

    def call(self, lines, x, depth):
        if not self.callable or self.random.random() < 0.3:
            self.define_function(depth)
        function, takes_pads = self.random.choice(self.callable)
        y = self.name()
        attributes = f"<margins = {[self.random.choice([0, 1])] * 4}> " if takes_pads else ""
        lines.add(f"{y} = local.{function} {attributes}({x})")
        return y

    def define_function(self, depth):
        name, x, inner, takes_pads = self.name("F"), self.name(), Lines(), self.random.random() < 0.3
        first = x
        if takes_pads:
            first, padded = self.name(), self.name()
            inner.add(f"{padded} = Pad ({x}, {self.ints(inner, [0, 0, 1, 1, 0, 0, 1, 1])})")
            inner.add(
                f"{first} = MaxPool <kernel_shape = [3, 3], strides = [3, 3], pads: ints = @margins, ceil_mode = 1> "
                f"({padded})"
            )
        result = self.steps(inner, first, depth + 1)
        head = f'<domain: "local", opset_import: ["" : {OPSET}, "local" : 1]>\n{name} {"<margins> " * takes_pads}'
        self.functions.add(*(f"{head}({x}) => ({result}) {{\n{text}\n}}" for text in inner.joined()))
        self.callable.append((name, takes_pads))

    def steps(self, lines, x, depth):
        plain = [self.pool] * 3 + [self.flatten_and_back, self.add_last_row, self.round_integers, self.dead_end]
        plain += [self.subtract_column_sums, self.subtract_row_means, self.leaky]
        for _ in range(self.random.randint(1, 3 - depth)):
            if depth < 2 and self.random.random() < 0.35:
                x = self.random.choice([self.branch, self.loop, self.call, self.call])(lines, x, depth)
            else:
                x = self.random.choice(plain)(lines, x)
        return x

    def model(self):
        """The text with its faults, and as it was meant."""
        lines = Lines()
        lines.add("traced = Relu (X)")
        first, second = self.steps(lines, "traced", 0), self.steps(lines, "Z", 0)
        lines.add(f"Y = Identity ({first})\nV = Identity ({second})")
        head = (
            f'<ir_version: 8, opset_import: ["" : {OPSET}, "local" : 1]>\n'
            "g (float[N,2,H,W] X, float[2,2,5,6] Z) => (float[?,?,?,?] Y, float[?,?,?,?] V)"
        )
        # A value info that is left from tracing with another batch.
        stale = " <float[7,2,H,W] traced>" if self.random.random() < 0.3 else ""
        parts = zip([stale, ""], lines.joined(), self.functions.joined(), strict=True)
        return [f"{head}{infos} {{\n{body}\n}}\n{functions}\n" for infos, body, functions in parts]

    def settings(self):
        """Flags and a `tensorlint.toml` that bind the dims in one of the four ways, and name some targets."""
        sizes, way = self.bindings, self.random.choice(["--dim", "--input", "[dims]", "[inputs]"])
        ty = f"float[{sizes['N']},2,{sizes['H']},{sizes['W']}]"
        targets = self.random.sample(["coreml", "mxnet", "pytorch", "tvm", "openvino"], self.random.randint(0, 2))
        flags, toml = [word for target in targets for word in ("--target", target)], ""
        if way == "--dim":
            flags += [word for name, size in sizes.items() for word in ("--dim", f"{name}={size}")]
        elif way == "--input":
            flags += ["--input", f"X={ty}"]
        elif way == "[dims]":
            toml = "[dims]\n" + "".join(f"{name} = {size}\n" for name, size in sizes.items())
        else:
            toml = f'[inputs]\nX = "{ty}"\n'
        return flags, toml
