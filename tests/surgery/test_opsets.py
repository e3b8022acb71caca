"""`edit --opset`: in ONNX Runtime, the results are those of the original."""

import json

import node_cases
import node_opsets
import onnx
import pytest
import tool
from edited import assert_close, draw, edit, ops, refusal, run, text

X = "g (float[N,4,6,6] x) => (float[?,?,?,?] y)"
LOCAL = '<domain: "local", opset_import: ["" : {}]>'

CHANGES = {
    "Softmax up": (11, 13, X + "{ y = Softmax (x) }"),
    "Softmax down": (13, 11, X + "{ y = LogSoftmax <axis = 1> (x) }"),
    "axes up": (
        11,
        18,
        X + "{ m = ReduceMean <axes = [1]> (x) s = Squeeze <axes = [1]> (m) y = Unsqueeze <axes = [0]> (s) }",
    ),
    "negative axes down": (
        18,
        10,
        X + "<int64[1] a = {-1}> { m = ReduceMax <keepdims = 0> (x, a) y = Unsqueeze (m, a) }",
    ),
    "Upsample up": (9, 19, X + "<float[4] s = {1,1,1.5,2.5}> { y = Upsample (x, s) }"),
    "shrinking Resize up": (10, 11, X + "<float[4] s = {1,1,0.6,0.7}> { y = Resize (x, s) }"),
    "linear Resize up": (10, 13, X + '<float[4] s = {1,1,2,0.5}> { y = Resize <mode = "linear"> (x, s) }'),
    "Resize down": (19, 11, X + "<int64[2] s = {9,4}> { y = Resize <axes = [3,2]> (x, , , s) }"),
    "Pad and Clip up": (9, 21, X + "{ p = Pad <pads = [0,0,1,0,0,0,0,2], value = 3.0> (x) y = Clip <max = 0.5> (p) }"),
    "Slice and TopK up": (
        9,
        13,
        X + "{ s = Slice <starts = [1], ends = [5], axes = [2]> (x) y, at = TopK <k = 2> (s) }",
    ),
    "Split up": (11, 18, X + "{ a, b = Split <axis = 1> (x) y = Sub (a, b) }"),
    "uneven Split down": (18, 13, X + "{ a, y = Split <num_outputs = 2> (x) }"),
    "Trilu down": (14, 13, "g (float[N,3] x) => (float[N,3] y) { y = Trilu <upper = 0> (x) }"),
    "GroupNormalization down": (
        21,
        13,
        X + "<float[4] s = {1,2,3,4}> { y = GroupNormalization <num_groups = 2> (x, s, s) }",
    ),
    "Attention down": (23, 13, X + "{ y = Attention <is_causal = 1> (x, x, x) }"),
    "GridSample up": (
        16,
        20,
        X + '<int64[4] s = {0,6,-1,2}> { g = Reshape (x, s) y = GridSample <mode = "bicubic"> (x, g) }',
    ),
    "in a branch": (
        20,
        13,
        X
        + "<bool c = {1}> { y = If (c) <then_branch = a () => (p) { p = Gelu (x) }, else_branch = b () => (q) { q = Mish (x) }> }",
    ),
    "in a function": (11, 13, X + "{ y = local.F (x) }" + LOCAL.format(11) + "F (p) => (q) { q = Softmax (p) }"),
    "in a function that is told its axis": (
        13,
        11,
        X
        + "{ a = local.F <at = 1> (x) y = local.F <at = -1> (a) }"
        + LOCAL.format(13)
        + "F <at> (p) => (q) { q = Softmax <axis: int = @at> (p) }",
    ),
}


@pytest.mark.parametrize(("old", "new", "graph"), CHANGES.values(), ids=CHANGES)
def test_the_results_stay_the_same(tmp_path, old, new, graph):
    before, after = edit(tmp_path, text(graph, old), "--opset", new)
    assert {it.version for holder in [after, *after.functions] for it in holder.opset_import if not it.domain} == {new}
    for size in (3, 5):
        assert_close(run(after, draw(before, N=size)), run(before, draw(before, N=size)))


def test_an_opset_at_which_onnx_runtime_lacks_a_kernel_is_pointed_out(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(text(X + "{ y = RandomNormalLike (x) }", 21))
    outcome = tool.call("edit", tmp_path / "m.onnxtxt", "--opset=28", "-o", tmp_path / "out.onnx")
    assert "warning: ONNX Runtime" in outcome.stderr
    with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
        run(onnx.load(tmp_path / "out.onnx"), {})


def test_the_ir_version_follows(tmp_path):
    assert edit(tmp_path, text(X + "{ y = Abs (x) }"), "--opset", 13)[1].ir_version == 7


@pytest.mark.parametrize(
    ("graph", "opset", "words"),
    [
        (X + "<int64[4] s = {0,6,-1,2}> { g = Reshape (x, s) y = GridSample (x, g) }", 13, "the GridSample `y` has no"),
        ("g (float[4,4] x, int64[1] a) => (float[?,?] y) { y = ReduceMean (x, a) }", 13, "needs `a` to be a constant"),
        # A caller may replace a default.
        ("g (float[4,4] x, int64[1] a = {0}) => (float[?,?] y) { y = ReduceMean (x, a) }", 13, "`a` to be a constant"),
        (X + "{ y = odd.Odd (x) }", 13, "Odd"),
        (X + "{ y = Abs (x) }", 99, "only opsets 9 to"),
    ],
)
def test_a_refusal_names_what_is_in_the_way(tmp_path, graph, opset, words):
    assert words in refusal(tmp_path, text(graph, 18), "--opset", opset)


def test_an_op_that_is_too_new_can_be_written_with_older_ones(tmp_path):
    graph, path = "g (float[N] x) => (float[N] y) {\n  a = Gelu (x)\n  y = Gelu (a)\n}", tmp_path / "m.onnxtxt"
    path.write_text(text(graph, 17))
    (found,) = json.loads(tool.call("check", path, "--format", "json").stdout)["diagnostics"]
    assert [fix["title"] for fix in found["fixes"]] == ["Import opset 20", "Write Gelu with the operators of opset 17"]
    lines = path.read_text().splitlines(keepends=True)
    source = "".join(lines)
    for change in reversed(found["fixes"][1]["edits"]):
        start, end = (
            sum(map(len, lines[: change[at + "line"] - 1])) + change[at + "column"] - 1 for at in ("", "end_")
        )
        source = source[:start] + change["text"] + source[end:]
    fixed, meant = onnx.parser.parse_model(source), onnx.parser.parse_model(text(graph, 20))
    assert "Gelu" not in ops(fixed)
    assert_close(run(fixed, draw(meant, N=9)), run(meant, draw(meant, N=9)))


def test_most_of_onnx_s_node_tests_go_down_to_opset_13_and_none_wrongly():
    verdicts = {case.name: verdict for case in node_cases.load() if (verdict := node_opsets.convert(case, 13))}
    assert {name: verdict.detail for name, verdict in verdicts.items() if verdict.kind == "wrong"} == {}
    assert sum(verdict.kind == "exact" for verdict in verdicts.values()) > 0.8 * len(verdicts)
