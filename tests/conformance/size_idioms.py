"""The ways in which exporters compute sizes, as small graphs over `X`, a float[N,H,W].

Each may use `n`, `h` and `w` (the dims as int64 vectors of one element) and `hf` (`h` as a float). An operand written
as a literal becomes a constant: `3` and `2.0` are scalars, `[3]` and `[2.0]` vectors.
"""

import re

import onnx

HEADER = """<ir_version: 10, opset_import: ["" : 21]>
idiom (float[N,H,W] X) => (float[N,H,W] same) {
  same = Identity (X)
  n = Shape <end = 1> (X)
  h = Shape <start = 1, end = 2> (X)
  w = Shape <start = -1> (X)
  hf = Cast <to = 1> (h)
"""
LITERAL = re.compile(r"(?<=[( ])(\[[-\d., ]+\]|-?\d[\d.]*)(?=[,)])")
END = 2**63 - 1

IDIOMS = {
    "expand with -1 swapped by Where": """
        a = Concat <axis = 0> ([2], n, [-1], w); keep = Equal (a, -1); t = Where (keep, 1, a); Y = Expand (X, t)""",
    "expand to the size of a convolution": """
        k = ConstantOfShape ([1, 1, 1]); rows = Reshape (X, [0, 1, -1]); wide = Pad (rows, [0, 0, 1, 0, 0, 1])
        small = MaxPool <kernel_shape = [3], strides = [2]> (wide); s = Shape (small)
        keep = Equal (s, -1); t = Where (keep, 1, s); Y = Expand (k, t)""",
    "pads reversed and transposed, as TorchScript writes them": """
        r = Mod (h, 4); gap = Sub (4, r); p = Mod (gap, 4); list = Concat <axis = 0> ([0, 0, 0], p, [0, 0])
        pairs = Reshape (list, [-1, 2]); back = Slice (pairs, [-1], [-9223372036854775807], [0], [-1])
        sides = Transpose (back); pads = Reshape (sides, [-1]); padded = Pad (X, pads)
        t = Concat <axis = 0> (n, [-1, 4], w); Y = Reshape (padded, t)""",
    "same padding through floats": """
        q = Div (hf, 3.0); up = Ceil (q); steps = Sub (up, 1.0); reach = Mul (steps, 3.0); end = Add (reach, 5.0)
        lack = Sub (end, hf); total = Max (lack, 0.0); p = Cast <to = 7> (total); before = Div (p, 2)
        after = Sub (p, before); pads = Concat <axis = 0> (before, after); Y = Pad (X, pads, "", [1])""",
    "a scale factor through floats": """
        scaled = Mul (hf, 1.5); low = Floor (scaled); size = Cast <to = 7> (low)
        t = Concat <axis = 0> (n, size, w); Y = Resize (X, "", "", t)""",
    "true division of two sizes": """
        wf = Cast <to = 1> (w); q = Div (hf, wf); half = Div (q, 2.0); size = Cast <to = 7> (half)
        Y = ConstantOfShape (size)""",
    "rounding half to even": "q = Div (hf, 2.0); r = Round (q); size = Cast <to = 7> (r); Y = ConstantOfShape (size)",
    "the side of a square": """
        area = Mul (h, h); real = Cast <to = 1> (area); root = Sqrt (real); side = Cast <to = 7> (root)
        Y = ConstantOfShape (side)""",
    "sizes in int32, as tf2onnx writes them": """
        s = Shape (X); narrow = Cast <to = 6> (s); lead = Slice (narrow, [0], [2]); rows = ReduceProd (lead)
        last = Gather (narrow, [2]); pair = Concat <axis = 0> (rows, last); t = Cast <to = 7> (pair)
        Y = Reshape (X, t)""",
    "a shape split into scalars": """
        s = Shape (X); a, b, c = Split <num_outputs = 3> (s); t = Concat <axis = 0> (c, a, b); Y = Reshape (X, t)""",
    "a shape edited in place": """
        s = Shape (X); twice = Mul (h, 2); t = ScatterElements (s, [1], twice); Y = ConstantOfShape (t)""",
    "floor division of a negative size": """
        minus = Neg (h); q = Div (minus, 3); r = Mod (minus, 3); exact = Equal (r, 0); inexact = Not (exact)
        below = Less (minus, 0); fix = And (inexact, below); one = Cast <to = 7> (fix); low = Sub (q, one)
        size = Neg (low); Y = ConstantOfShape (size)""",
    "the smaller size chosen by Where": "c = Less (h, w); size = Where (c, h, w); Y = ConstantOfShape (size)",
    "the larger size by reduction": "s = Shape (X); size = ReduceMax (s); Y = ConstantOfShape (size)",
    "a clipped size": "size = Clip (h, 2, 6); Y = ConstantOfShape (size)",
    "a roll": f"""
        a = Slice (X, [3], [{END}], [1]); b = Slice (X, [0], [3], [1]); rolled = Concat <axis = 1> (a, b)
        Y = Add (rolled, X)""",
    "the last rows, counted by another size": f"back = Neg (w); Y = Slice (X, back, [{END}], [1])",
    "a slice that provably takes everything": """
        end = Add (h, 3); all = Slice ([2, 0, 5], [0], end); Y = ConstantOfShape (all)""",
    "every other row": "Y = Slice (X, [1], [1000000000], [1], [2])",
    "chunks": "up = Add (h, 1); a = Div (up, 2); b = Sub (h, a); s = Concat <axis = 0> (a, b); Y, Z = Split <axis = 1> (X, s)",
    "positions after a cache": "a = Squeeze (h); total = Add (h, w); b = Squeeze (total); Y = Range (a, b, 1)",
    "a float range with a stride": "limit = Squeeze (hf); Y = Range (0.5, limit, 2.0)",
    "a range as the NonZero of ones": "ones = ConstantOfShape <value = int64[1] {1}> (h); Y = NonZero (ones)",
    "tiling by a size": "t = Concat <axis = 0> ([1], w, [2]); Y = Tile (X, t)",
    "top k of at most the axis": "k = Min (w, 4); Y, I = TopK (X, k)",
    "one-hot of a symbolic depth": "Y = OneHot ([0, 1], h, [0.0, 1.0])",
    "all elements by Size": "count = Size (X); t = Unsqueeze (count, [0]); Y = Reshape (X, t)",
}


def model(body: str) -> onnx.ModelProto:
    """The graph of one idiom."""
    constants: list[str] = []

    def hoist(match: re.Match[str]) -> str:
        literal = match[1]
        dtype = "float" if "." in literal else "int64"
        shape = f"[{literal.count(',') + 1}]" if literal.startswith("[") else ""
        constants.append(f"k{len(constants)} = Constant <value = {dtype}{shape} {{{literal.strip('[]')}}}> ()")
        return f"k{len(constants) - 1}"

    nodes = re.sub(r"\([^()]*\)", lambda operands: LITERAL.sub(hoist, operands[0]), body).replace(";", "\n")
    return onnx.parser.parse_model(HEADER + "\n".join([*constants, nodes, "}"]))
