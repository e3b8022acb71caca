"""Files that ask for too much, and what `check` must say of each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'
FUNCTION_HEADER = '<domain: "local", opset_import: ["" : 21, "local" : 1]>\n'
LARGEST = 2**63 - 1
# How many nodes, names or levels make a flood.
MANY = 50_000


@dataclass(frozen=True)
class Case:
    make: Callable[[], str | bytes]
    # A pattern for what `check` prints, and for what `run` prints.
    check_says: str
    run_says: str


CASES: dict[str, Case] = {}


def case(check: str = "", run: str = "") -> Callable[[Callable[[], str | bytes]], None]:
    def register(make: Callable[[], str | bytes]) -> None:
        CASES[make.__name__] = Case(make, check, run)

    return register


CLEAN = "No faults"
UNCHECKED = "some values went unchecked"


def model(nodes: Iterable[str], inputs: str = "float[N] x", data: str = "", outputs: str = "float[?] y") -> str:
    body = "".join(f"  {node}\n" for node in nodes)
    return f"{HEADER}g ({inputs}) => ({outputs}) {f'<{data}> ' if data else ''}{{\n{body}}}\n"


def chain(count: int, call: str, first: str = "x") -> list[str]:
    """Nodes from `first` to `y`. In `call`, `$` stands for the value before."""
    names = [first, *(f"v{index}" for index in range(count - 1)), "y"]
    return [f"{after} = {call.replace('$', before)}" for before, after in pairwise(names)]


def function(name: str, nodes: Iterable[str]) -> str:
    return f"{FUNCTION_HEADER}{name} (x) => (y) {{\n" + "".join(f"  {node}\n" for node in nodes) + "}\n"


def varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def nested(depth: int, innermost: bytes, levels: list[tuple[bytes, int]]) -> bytes:
    """Wraps `innermost` in each of `levels`, given as the fields before and a field number, `depth` times over."""
    heads, size = [], len(innermost)
    for before, number in levels * depth:
        heads.append(before + varint(number << 3 | 2) + varint(size))
        size += len(heads[-1])
    return b"".join(reversed(heads)) + innermost


def binary_model(graph: bytes) -> bytes:
    return field(1, 10) + field(8, field(2, 21)) + field(7, field(2, b"g") + graph)


def binary_with_weight(tensor: bytes, number: int = 5) -> bytes:
    node = field(1, b"w") + field(2, b"y") + field(4, b"Neg")
    output = field(1, b"y") + field(2, field(1, field(1, 1)))
    return binary_model(field(1, node) + field(number, tensor) + field(12, output))


def nested_ifs(depth: int) -> str:
    other = "else_branch = e () => (float[?] z) { z = Neg(x) }"
    opened = "".join(
        f"y{level or ''} = If(c) <then_branch = t () => (float[?] y{level + 1}) {{\n" for level in range(depth)
    )
    return model([opened + f"y{depth} = Neg(x)" + f"}}, {other}>\n" * depth], "float[N] x, bool c")


def loop(body: Iterable[str], trips: str = '""', start: str = "x", result: str = "y", level: int = 0) -> str:
    """`body` makes `b{level}` of `a{level}`."""
    signature = f"(int64 i{level}, bool c{level}, a{level}) => (bool d{level}, b{level})"
    nodes = "\n".join([f"d{level} = Identity(c{level})", *body])
    return f"{result} = Loop({trips}, yes, {start}) <body = step {signature} {{\n{nodes}\n}}>"


# Nesting.


@case(check="100 deep")
def deep_subgraphs() -> str:
    return nested_ifs(MANY)


@case(check=CLEAN, run="y: float")
def subgraphs_just_within_the_limit() -> str:
    return nested_ifs(95)


@case(check="100 deep")
def deep_types() -> str:
    return model(["y = Identity(x)"], "seq(" * 200_000 + "float" + ")" * 200_000 + " x")


@case(check="syntax-error")
def open_brackets() -> str:
    return model(["y = Neg" + "".join(bracket * 100_000 for bracket in "(<[{")])


@case(check="100 deep")
def open_subgraphs() -> str:
    return model(["y = If(c) <then_branch = t () => (y) {"] * MANY)


@case(check="100 deep")
def deep_subgraphs_in_protobuf() -> bytes:
    return binary_model(nested(MANY, b"", [(field(1, b"body") + field(20, 5), 6), (field(4, b"If"), 5), (b"", 1)]))


@case(check="100 deep")
def deep_types_in_protobuf() -> bytes:
    return binary_model(field(11, field(1, b"x") + field(2, nested(100_000, b"", [(b"", 1), (b"", 4)]))))


@case()
def deep_groups_in_protobuf() -> bytes:
    return binary_model(varint(99 << 3 | 3) * 500_000 + varint(99 << 3 | 4) * 500_000)


@case()
def deep_parentheses_in_a_dim() -> str:
    return model(["y = Neg(x)"], outputs=f'float["{"(" * 200_000}N{")" * 200_000}"] y')


@case()
def types_that_deepen_at_every_node() -> str:
    return model(chain(MANY, "Optional($)"), outputs="y")


# Sizes.


@case(check=UNCHECKED, run="limit")
def constant_of_shape() -> str:
    return model(["y = ConstantOfShape(s)"], "", "int64[2] s = {1000000000, 1000000000}", "float[?,?] y")


@case(check=UNCHECKED, run="limit")
def huge_expand() -> str:
    return model(["y = Expand(x, s)"], "float[1] x", "int64[1] s = {1000000000000000000}")


@case(check=CLEAN, run="limit")
def huge_range() -> str:
    return model(["y = Range(a, b, c)"], "", f"int64 a = {{0}}, int64 b = {{{LARGEST}}}, int64 c = {{1}}", "int64[?] y")


@case(check=UNCHECKED, run="limit")
def huge_input() -> str:
    return model(["y = Neg(x)"], "float[1000000000000000000] x")


@case(check=UNCHECKED)
def many_large_tensors() -> str:
    made = [f"c{index} = ConstantOfShape <value = int64[1] {{{index}}}> (s)" for index in range(40)]
    total = f"y = Max({', '.join(f'c{index}' for index in range(40))})"
    return model([*made, total], "", "int64[1] s = {250000000}", "int64[?] y")


@case()
def empty_tensor_with_huge_axes() -> str:
    nodes = ["e = ConstantOfShape(s)", "t = Transpose(e)", "m = MatMul(e, e)", "y = ReduceSum <keepdims = 0> (t)"]
    return model(nodes, "", "int64[3] s = {0, 1000000000, 1000000000}", "float y")


@case()
def dims_whose_product_overflows() -> str:
    return model(["y = Reshape(x, s)"], f"float[{LARGEST},{LARGEST},4] x", "int64[1] s = {-1}")


@case()
def dims_whose_sum_overflows() -> str:
    nodes = ["p = Pad(x, pads)", "t = Tile(x, twice)", "y = Concat <axis = 0> (x, p, t)"]
    return model(nodes, f"float[{LARGEST}] x", f"int64[2] pads = {{{LARGEST}, {LARGEST}}}, int64[1] twice = {{2}}")


@case(check="64 bits")
def dim_beyond_64_bits() -> str:
    return model(["y = Neg(x)"], f"float[{10**30}] x")


@case(check="limit")
def rank_beyond_the_limit() -> str:
    return model(["y = Neg(x)"], f"float[{','.join(['1'] * 100_000)}] x")


@case(check="limit")
def rank_that_grows() -> str:
    return model(chain(200, "Gather($, $)"), "int64[1,1] x", outputs="y")


@case(check="needs")
def literal_that_claims_too_much() -> str:
    return model(["y = Neg(w)"], "", "float[1000000000000] w = {1}")


@case()
def split_into_too_many() -> str:
    nodes = ["s = SplitToSequence(x)", "y = ConcatFromSequence <axis = 0> (s)"]
    return model([*nodes, f"a, b = Split <num_outputs = {LARGEST}> (x)"], "float[100000000000] x")


# Growth.


@case(check=UNCHECKED, run="limit")
def size_that_doubles() -> str:
    return model(chain(300, "Concat <axis = 0> ($, $)"))


@case(check=UNCHECKED, run="limit")
def constant_that_doubles() -> str:
    return model(chain(300, "Concat <axis = 0> ($, $)"), "", "int64[1] x = {1}", "int64[?] y")


@case(run="limit")
def string_that_doubles() -> str:
    return model(chain(100, "StringConcat($, $)"), "", 'string[1] x = {"ab"}', "string[?] y")


@case(check=CLEAN)
def expression_that_squares() -> str:
    sums = ["p = Shape(a)", "q = Shape(b)", "r = Shape(c)", "s = Add(p, q)", "x = Add(s, r)"]
    return model([*sums, *chain(2_000, "Mul($, $)")], "float[A] a, float[B] b, float[C] c", outputs="int64[1] y")


@case(check=CLEAN)
def expression_that_doubles() -> str:
    nodes = ["v0 = Shape(a)", "m = Shape(b)"]
    for at in range(2_000):
        nodes += [f"p{at} = Div(v{at}, three)", f"q{at} = Mod(v{at}, seven)", f"r{at} = Min(q{at}, m)"]
        nodes += [f"s{at} = Add(p{at}, r{at})", f"v{at + 1} = Max(s{at}, m)"]
    data = "int64[1] three = {3}, int64[1] seven = {7}"
    return model([*nodes, "y = ConstantOfShape(v2000)"], "float[A] a, float[B] b", data)


@case(check=CLEAN)
def broadcast_of_many_symbols() -> str:
    names = ["x", *(f"v{index}" for index in range(2_999)), "y"]
    nodes = [f"{names[index + 1]} = Add({names[index]}, x{index})" for index in range(3_000)]
    return model(nodes, ", ".join(["float[N] x", *(f"float[N{index}] x{index}" for index in range(3_000))]))


@case(check=CLEAN)
def sequence_that_grows() -> str:
    nodes = chain(3_000, "SequenceInsert($, x)", "s")
    return model(["s = SequenceConstruct(x)", *nodes], outputs="seq(float[?]) y")


# Loops and calls.


@case(run="limit")
def endless_loop() -> str:
    return model([loop(["b0 = Neg(a0)"])], data="bool yes = {1}")


@case(run="limit")
def endless_loop_of_much_work() -> str:
    return model([loop(["b0 = MatMul(a0, a0)"])], "float[200,200] x", "bool yes = {1}", "float[?,?] y")


@case(run="limit")
def loop_that_only_its_data_makes_endless() -> str:
    counting = loop(["b0 = Add(a0, one)", "more = Greater(b0, one)"]).replace("(bool d0,", "(bool more,")
    return model([counting], "", "bool yes = {1}, int64 x = {1}, int64 one = {1}", "int64 y")


@case(run="limit")
def loop_of_the_most_trips() -> str:
    return model([loop(["b0 = Neg(a0)"], "n")], "", f"bool yes = {{1}}, int64 n = {{{LARGEST}}}, float[1] x = {{1}}")


@case(run="limit")
def endless_loop_that_doubles() -> str:
    return model([loop(["b0 = Concat <axis = 0> (a0, a0)"])], data="bool yes = {1}")


@case(run="limit")
def nested_loops() -> str:
    body = ["b29 = Concat <axis = 0> (a29, x)"]
    for level in range(29, 0, -1):
        body = [loop(body, "n", f"a{level - 1}", f"b{level - 1}", level)]
    return model([loop(body, "n")], data="bool yes = {1}, int64 n = {30}")


@case(check="calls itself")
def function_that_calls_itself() -> str:
    return model(["y = local.F(x)"]) + function("F", chain(2, "local.F($)"))


@case(check="calls itself")
def functions_that_call_each_other() -> str:
    ring = [function(f"F{index}", chain(2, f"local.F{(index + 1) % 12}($)")) for index in range(12)]
    return model(["y = local.F0(x)"]) + "".join(ring)


@case(run="limit")
def calls_that_double() -> str:
    levels = [function(f"F{index}", chain(2, f"local.F{index + 1}($)")) for index in range(60)]
    return model(["y = local.F0(x)"]) + "".join(levels) + function("F60", ["y = Neg(x)"])


@case(run="limit")
def deep_calls() -> str:
    levels = [function(f"F{index}", [f"y = local.F{index + 1}(x)"]) for index in range(5_000)]
    return model(["y = local.F0(x)"]) + "".join(levels) + function("F5000", ["y = Neg(x)"])


# Length fields that lie.


@case(check="claims")
def graph_longer_than_the_file() -> bytes:
    return field(1, 10) + varint(7 << 3 | 2) + varint(2**62) + b"graph"


@case(check="claims")
def data_longer_than_its_tensor() -> bytes:
    return binary_with_weight(field(2, 1) + field(8, b"w") + varint(9 << 3 | 2) + varint(2**31 - 1) + bytes(4))


@case(check="holds 4 bytes")
def dims_beyond_the_data() -> bytes:
    return binary_with_weight(field(1, 2**40) + field(2, 1) + field(8, b"w") + field(9, bytes(4)))


@case(check="overflows")
def dims_that_overflow_in_protobuf() -> bytes:
    return binary_with_weight(field(1, LARGEST) * 3 + field(2, 1) + field(8, b"w") + field(9, bytes(4)))


@case(check="negative")
def negative_dim_in_protobuf() -> bytes:
    return binary_with_weight(field(1, -5) + field(2, 1) + field(8, b"w"))


@case(run="limit")
def sparse_tensor_of_huge_shape() -> bytes:
    values = field(1, 1) + field(2, 1) + field(8, b"w") + field(9, bytes(4))
    indices = field(1, 1) + field(2, 7) + field(9, bytes(8))
    return binary_with_weight(field(1, values) + field(2, indices) + field(3, 10**18), 15)


@case(check="limit")
def too_many_nodes_in_protobuf() -> bytes:
    return binary_model(field(1, b"") * 5_000_001)


# Floods.


@case(check="shape-mismatch")
def many_errors() -> str:
    nodes = [f"v{index} = Add(x, w)" for index in range(MANY)]
    return model([*nodes, "y = Neg(x)"], "float[3] x, float[4] w")


@case(check="not shown")
def many_misspelt_names() -> str:
    return model([*(f"value{index + 1} = Neg(valeu{index})" for index in range(MANY)), "y = Neg(x)"])


@case(check="syntax-error")
def many_syntax_errors() -> str:
    return model([f'v{index} = Neg(x "' for index in range(MANY)])


@case(check="duplicate-name")
def one_name_defined_many_times() -> str:
    return model(["y = Neg(x)", "z = Neg(y)"] * (MANY // 2))


@case(check="unsorted-nodes")
def nodes_in_reverse() -> str:
    return model(reversed(chain(MANY, "Neg($)")))


@case(check="cycle")
def long_cycle() -> str:
    return model(chain(5_000, "Neg($)", "y"))


@case(check=CLEAN, run="y: float")
def many_operands() -> str:
    return model([f"y = Concat <axis = 0> ({', '.join(['x'] * 100_000)})"])


@case(check=CLEAN, run="y: float")
def many_results() -> str:
    names = ", ".join(["y", *(f"v{index}" for index in range(MANY - 1))])
    return model([f"{names} = Split <num_outputs = {MANY}> (x)"], f"float[{MANY}] x")


@case(check=CLEAN, run="y: float")
def many_inputs() -> str:
    return model(["y = Neg(x0)"], ", ".join(f"float[?] x{index}" for index in range(MANY)))


@case(check="attribute")
def many_attributes() -> str:
    return model([f"y = Neg <{', '.join(f'a{index} = 1' for index in range(MANY))}> (x)"])


@case(check="undefined-value")
def long_name() -> str:
    return model([f"y = Neg({'n' * 10_000_000})"])


@case(check="syntax-error")
def long_line_with_an_error() -> str:
    return model(["y = Neg(w)"], "", f"float[3000001] w = {{{'0.25, ' * 3_000_000}oops}}")
