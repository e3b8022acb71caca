"""`edit`: names, outputs, parts, sizes and folding; what is kept; and standard input."""

import json
import subprocess

import numpy as np
import onnx
import pytest
import tool
from edited import assert_close, draw, edit, load, ops, refusal, run, text
from onnx import numpy_helper

CHAIN = text(
    """g (float[N,4] x, float[N,4] z) => (float[N,2] y) <float[1] k = {2.0}> {
  a = Mul (x, k)  # Doubled.
  b, c = Split <axis = 1> (a)
  d = Gelu (b)
  e = ReduceMax (z)
  y = Sum (d, c, e)
}""",
    20,
).replace("<axis = 1>", "<axis = 1, num_outputs = 2>")


def names(values):
    return [value.name for value in values]


def test_values_and_dims_are_renamed(tmp_path):
    before, after = edit(tmp_path, CHAIN, "--rename=x=input:0", "--rename=y=x", "--rename=N=rows")
    feed = draw(before, N=3)
    assert (names(after.graph.input), names(after.graph.output)) == (["input:0", "z"], ["x"])
    assert after.graph.output[0].type.tensor_type.shape.dim[0].dim_param == "rows"
    assert_close(run(after, {"input:0": feed["x"], "z": feed["z"]}), run(before, feed))


def test_a_value_is_exposed_and_a_dim_made_static(tmp_path):
    before, after = edit(tmp_path, CHAIN, "--expose=a", "--static=N=3")
    feed = draw(before, N=3)
    assert [dim.dim_value for dim in after.graph.output[1].type.tensor_type.shape.dim] == [3, 4]
    assert_close(run(after, feed), [*run(before, feed), 2 * feed["x"]])
    assert "# Doubled." in (tmp_path / "out.onnxtxt").read_text()


def test_a_part_is_cut_out_between_values(tmp_path):
    _, after = edit(tmp_path, CHAIN, "--extract=d", "--extract=c", "--from=b")
    assert (names(after.graph.input), names(after.graph.output)) == (["x", "b"], ["d", "c"])
    feed = {"x": np.ones((1, 4), np.float32), "b": np.zeros((1, 2), np.float32)}
    assert_close(run(after, feed), [feed["b"], feed["b"] + 2])


def test_the_part_before_an_unknown_op_can_be_cut_out(tmp_path):
    source = text("g (float[2] x) => (float[2] y) { a = Abs (x) y = odd.Odd (a) }")
    assert ops(edit(tmp_path, source, "--extract=a")[1]) == ["Abs"]


def test_size_arithmetic_and_a_known_if_are_folded(tmp_path):
    source = text("""g (float[N,2,3] x, float[1] given = {1}) => (float[N,6] y) <int64[1] rest = {-1}, int64[1] six = {6}> {
      s = Shape <start = 1> (x)  n = ReduceProd (s)  t = Concat <axis = 0> (rest, n)  r = Reshape (x, t)
      c = Equal (n, six)  twice = Add (given, given)
      y = If (c) <then_branch = a () => (p) <float k = {3}> { m = Mul (r, k) p = Add (m, twice) },
                  else_branch = b () => (q) { m = Neg (r) q = Abs (m) }> }""")
    before, after = edit(tmp_path, source, "--fold")
    assert ops(after) == ["Reshape", "Add", "Mul", "Add"]
    assert names(after.graph.initializer) == ["given"]
    assert_close(run(after, draw(before, N=3)), run(before, draw(before, N=3)))


def test_weights_are_folded_unless_they_are_quantized_or_would_grow(tmp_path):
    numbers = "{" + ",".join(str(index % 7) for index in range(2048)) + "}"
    source = text(f"""g (float[64,32] x) => (float[64,32] y)
      <float[32,64] w = {numbers}, int8[64,32] q = {numbers}, float scale = {{0.5}}, int64[2] shape = {{64,32}}> {{
      t = Transpose (w) d = DequantizeLinear (q, scale) e = Expand (scale, shape) y = Sum (x, t, d, e) }}""")
    before, after = edit(tmp_path, source, "--fold")
    assert ops(after) == ["DequantizeLinear", "Expand", "Sum"]
    assert_close(run(after, draw(before)), run(before, draw(before)))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--rename=x=z", "`z` already names a value"),
        ("--rename=w=v", "no value of the main graph is called `w`"),
        ("--extract=d --from=e", "nothing that is extracted depends on `e`"),
        ("--static=M=2", "no dim is called `M`"),
        ("--dynamic=x:0=3", "starts with a letter"),
        ("", "required"),
    ],
)
def test_a_wrong_request_writes_nothing(tmp_path, flags, words):
    assert words in refusal(tmp_path, CHAIN, *flags.split())


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ("g (float[2] x) => (float[2] y) { y = odd.Odd (x) }", "Odd"),
        ('g (float[2] x) => (float[2] y) <float[2] w = ["location": "gone.bin"]> { y = Add (x, w) }', "gone.bin"),
        ("g (float[2] x) => (float[2] y) <float[3] w = {1,2,3}> { y = Add (x, w) }", "at `y`"),
        ("g (float[2] x) => (float[2] y) { y = Abs (x }", "in.onnxtxt:2"),
    ],
)
def test_a_model_that_cannot_be_run_is_not_written(tmp_path, graph, words):
    assert words in refusal(tmp_path, text(graph), "--rename=x=input")


def annotated_model():
    model = onnx.parser.parse_model(CHAIN)
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.array([2], np.float32), "k"))
    model.doc_string = "About the model."
    model.metadata_props.add(key="licence", value="none")
    for index, node in enumerate(model.graph.node):
        node.name, node.doc_string = f"node{index}", f"About {node.output[0]}."
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=f"line {index}")
    return model


@pytest.mark.parametrize("by_way_of", [[], ["m.onnxtxt"]])
def test_metadata_traces_and_external_weights_are_kept(tmp_path, by_way_of):
    path, output = tmp_path / "m.onnx", tmp_path / "elsewhere" / "out.onnx"
    output.parent.mkdir()
    onnx.save(annotated_model(), path, save_as_external_data=True, size_threshold=0, location="weights.bin")
    for name in by_way_of:
        assert tool.call("convert", path, tmp_path / name).status == 0
        path = tmp_path / name
    outcome = tool.call("edit", path, "--opset=13", "--rename=d=activated", "--static=N=2", "-o", output)
    assert outcome.status == 0, outcome.complaint
    after = onnx.load(output, load_external_data=False)
    assert (after.doc_string, after.metadata_props[0].value) == ("About the model.", "none")
    assert after.graph.initializer[0].external_data[0].value == "weights.bin"
    (gelu,) = (node for node in after.graph.node if node.output == ["activated"])
    assert (gelu.name, gelu.doc_string, gelu.metadata_props[0].value) == ("node2", "About d.", "line 2")
    feed = draw(annotated_model(), N=2)
    assert_close(run(onnx.load(output), feed), run(annotated_model(), feed))


@pytest.mark.parametrize("name", ["m.onnx", "m.onnxtxt"])
def test_a_file_is_edited_in_place(tmp_path, name):
    binary = onnx.parser.parse_model(CHAIN).SerializeToString()
    (tmp_path / name).write_bytes(CHAIN.encode() if name.endswith("txt") else binary)
    outcome = tool.call("edit", tmp_path / name, "--extract=a", "--in-place", "--format=json")
    assert json.loads(outcome.stdout)["nodes_after"] == 1
    assert ops(load(tmp_path / name)) == ["Mul"]


def piped(contents, *words, folder=None):
    return subprocess.run([tool.BINARY, *words], input=contents, capture_output=True, check=False, cwd=folder)


@pytest.mark.parametrize("contents", [CHAIN.encode(), onnx.parser.parse_model(CHAIN).SerializeToString()], ids=len)
def test_a_dash_reads_standard_input(tmp_path, contents):
    for command in ("check", "infer", "summary", "run", "graph", "precision"):
        done = piped(contents, command, "-")
        assert done.returncode == 0, (command, done.stderr)
    assert piped(contents, "edit", "-", "--expose=a", "-o", "out.onnx", folder=tmp_path).returncode == 0
    assert names(onnx.load(tmp_path / "out.onnx").graph.output) == ["y", "a"]
    assert piped(contents, "convert", "-", "copy.onnx", folder=tmp_path).returncode == 0
    assert piped(contents, "diff", "copy.onnx", "-", folder=tmp_path).returncode == 0
    for words in (["edit", "-", "--fold", "--in-place"], ["check", "--fix", "-"]):
        assert b"standard input is no file" in piped(contents, *words, folder=tmp_path).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy.onnx", "out.onnx"]
