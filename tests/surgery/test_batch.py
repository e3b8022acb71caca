"""`edit --dynamic`: in ONNX Runtime, a batch gives what the original gives for each row."""

import numpy as np
import onnx
import pytest
from edited import assert_close, draw, edit, ops, refusal, run, text

LOCAL = '<domain: "local", opset_import: ["" : 17]>'
W8 = "{" + ",".join(str(number / 10) for number in range(-4, 4)) + "}"

GRAPHS = {
    "merged with the heads": """(float[1,3,4] x) => (float[1,3,4] y) <int64[3] a = {3,2,2}, int64[3] b = {3,1,4}> {
        t = Transpose <perm = [1,0,2]> (x) r = Reshape (t, a) s = Softmax <axis = 0> (r)
        q = Reshape (s, b) y = Transpose <perm = [1,0,2]> (q) }""",
    "merged where a softmax then works": """(float[1,4,6] x) => (float[4,6] y) <int64[2] a = {4,6}> {
        r = Reshape (x, a) y = Softmax <axis = 0> (r) }""",
    "interleaved in an output": """(float[1,3,4] x) => (float[3,4] y) <int64[2] a = {3,4}> {
        t = Transpose <perm = [1,0,2]> (x) y = Reshape (t, a) }""",
    "inside a size that is split otherwise": """(float[1,3,4] x) => (float[1,12] y) <int64[2] a = {2,6}, int64[2] b = {1,12}> {
        t = Transpose <perm = [1,0,2]> (x) r = Reshape (t, a) s = Softmax (r) y = Reshape (s, b) }""",
    "a class token": """(float[1,2,2] x) => (float[1,3,2] y) <float[1,1,2] token = {1,2}> { y = Concat <axis = 1> (token, x) }""",
    "a bias for each head": f"""(float[1,2,4] x) => (float[2,4] y) <int64[2] a = {{2,4}}, float[2,4] bias = {W8}> {{
        r = Reshape (x, a) y = Add (r, bias) }}""",
    "a mask that the heads share": """(float[1,2,3,4] x, float[1,1,4] m) => (float[2,3,4] y) <int64[3] a = {2,3,4}> {
        r = Reshape (x, a) y = Mul (r, m) }""",
    "expanded along the batch's axis": """(float[1,1,4] x) => (float[3,2,4] y) <int64[3] a = {3,2,4}> { y = Expand (x, a) }""",
    "sizes of a resize": """(float[1,1,2,2] x) => (float[1,1,4,4] y) <int64[4] sizes = {1,1,4,4}> { y = Resize (x, , , sizes) }""",
    "a slice up to the old size": """(float[1,4] x) => (float[1,2] y) <int64[2] a = {0,1}, int64[2] b = {1,3}> { y = Slice (x, a, b) }""",
    "a squeeze with no axes": """(float[1,1,4] x) => (float[1,4] y) <int64[1] a = {0}> { s = Squeeze (x) y = Unsqueeze (s, a) }""",
    "a size in arithmetic": """(float[1,4] x) => (float[1,4] y) { n = Size (x) f = Cast <to = 1> (n) y = Div (x, f) }""",
    "constant tuples": """(float[1,4] x) => (float[1,2] y) <int64[1,2,2] at = {0,3,-1,-4}> { y = GatherND (x, at) }""",
    "rows by each sample's indices": """(float[1,3,2] x, int64[1,2] at) => (float[1,2,2] y) <int64[2] a = {3,2}> {
        r = Reshape (x, a) y = Gather (r, at) }""",
    "elements of a shared table": """(int64[1,3] at) => (float[1,3] y) <float[1,3] table = {1,2,3}> {
        y = GatherElements <axis = 1> (table, at) }""",
    "scattered into zeros": """(float[1,2] x) => (float[1,3] y) <float[1,3] zeros = {0,0,0}, int64[1,2,2] at = {0,2,0,0}> {
        y = ScatterND (zeros, at, x) }""",
    "an initial state": f"""(float[1,3,4] x) => (float[1,2] y)
        <float[1,2,4] w = {W8}, float[1,2,2] r = {{1,0,0,1}}, float[1,1,2] h = {{1,2}}, int64[1] a = {{0}}> {{
        t = Transpose <perm = [1,0,2]> (x) all, last = RNN <hidden_size = 2> (t, w, r, , , h) y = Squeeze (last, a) }}""",
    "an einsum": """(float[1,2,4] x) => (float[1,2,2] y) { y = Einsum <equation = "bid,bjd->bij"> (x, x) }""",
    "an If on the size": """(float[1,4] x) => (float[1,4] y) <int64 four = {4}> { n = Size (x) c = Equal (n, four)
        y = If (c) <then_branch = a () => (float[1,4] p) { p = Abs (x) }, else_branch = b () => (float[1,4] q) { q = Neg (x) }> }""",
    "a loop": """(float[1,4] x) => (float[1,4] y) <int64 n = {2}> {
        y = Loop (n, , x) <body = b (int64 i, bool go, float[1,4] p) => (bool on, float[1,4] q) { on = Identity (go) q = Sin (p) }> }""",
    "a function for the batch and for a weight": f"""(float[1,2,4] x) => (float[1,8] y) <float[1,2,4] w = {W8}> {{
        a = local.Flat (x) b = local.Flat (w) y = Add (a, b) }}
        {LOCAL} Flat (p) => (q) {{ s = Constant <value = int64[2] {{1,8}}> () q = Reshape (p, s) }}""",
    "a function that is told its target": f"""(float[1,2,4] x) => (float[1,8] y) {{ y = local.Flat <to = [1,8]> (x) }}
        {LOCAL} Flat <to> (p) => (q) {{ s = Constant <value_ints: ints = @to> () q = Reshape (p, s) }}""",
    "another dynamic dim": """(float[1,T,4] x) => (float[1,T,4] y) <int64[2] a = {-1,4}> {
        s = Shape (x) r = Reshape (x, a) m = Softmax (r) y = Reshape (m, s) }""",
}


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_a_batch_gives_what_its_rows_give(tmp_path, graph):
    source = text("g " + graph)
    flags = [f"--dynamic={value.name}:0=batch" for value in onnx.parser.parse_model(source).graph.input]
    before, after = edit(tmp_path, source, *flags)
    for count in (1, 5):
        feed = draw(before, rows=count, T=3)
        rows = [run(before, {name: data[row : row + 1] for name, data in feed.items()}) for row in range(count)]
        assert_close(run(after, feed), [np.concatenate(parts) for parts in zip(*rows, strict=True)])


def test_a_function_stays_one_if_its_calls_agree(tmp_path):
    graph = f"""g (float[1,2,4] x, float[1,3,2] z) => (float[1,8] a, float[1,6] b) {{ a = local.Flat (x) b = local.Flat (z) }}
        {LOCAL} Flat (p) => (q) {{ s = Constant <value = int64[2] {{1,-1}}> () q = Reshape (p, s) }}"""
    before, after = edit(tmp_path, text(graph), "--dynamic=x:0=n", "--dynamic=z:0=n")
    assert ops(after) == ["Flat", "Flat"]
    assert [result.shape for result in run(after, draw(before, rows=4))] == [(4, 8), (4, 6)]


def test_an_input_that_has_the_name_already_joins_the_batch(tmp_path):
    graph = "g (float[n,4] x, float[1,4] z) => (float[n,4] y) { y = Add (x, z) }"
    before, after = edit(tmp_path, text(graph), "--dynamic=z:0=n")
    feed = draw(before, rows=3)
    assert_close(run(after, feed), [feed["x"] + feed["z"]])


@pytest.mark.parametrize(
    ("graph", "flag", "words"),
    [
        ("(float[1,4] x) => (float[1,4] y) { y = Softmax <axis = 0> (x) }", "x:0=n", "Softmax `y` works across"),
        ("(float[1,4] x) => (float y) { y = ReduceSum <keepdims = 0> (x) }", "x:0=n", "ReduceSum `y` works across"),
        (
            "(float[1,4] x) => (float[1,1] y) { t = Transpose (x) y = MatMul (x, t) }",
            "x:0=n",
            "MatMul `y` works across",
        ),
        (
            "(float[1,4] x) => (uint8[1,4] y) { y, s, z = DynamicQuantizeLinear (x) }",
            "x:0=n",
            "Linear `y` works across",
        ),
        ("(float[1,4] x) => (float[1,4] y) { y = odd.Odd (x) }", "x:0=n", "Odd `y`"),
        ("(float[2,4] x) => (float[2,4] y) { y = Softmax <axis = 0> (x) }", "x:0=batch", "Softmax `y`"),
        ("(float[1,4] pixels) => (float[1,4] y) { y = Abs (pixels) }", "pixel:0=n", "did you mean `pixels`"),
        ("(float[1,4] x) => (float[1,4] y) { y = Abs (x) }", "x:2=n", "no axis 2"),
    ],
)
def test_a_refusal_names_what_is_in_the_way(tmp_path, graph, flag, words):
    assert words in refusal(tmp_path, text("g " + graph), "--dynamic", flag)
