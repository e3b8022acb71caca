"""`summary`, and what `infer` marks and filters. The expected figures are worked out by hand."""

import json

import pytest
import tool
from edited import text

MODEL = text(
    """g (float[N,T,4] x) => (float[N,T,2] y)
<float[4,8] w = {ONES32}, float16[8,2] v = {ONES16}, int64[4] pairs = {0,-1,2,4}> {
  ["/up/MatMul"] a = MatMul (x, w)
  ["/up/Relu"] b = Relu (a)
  ["/down/Cast"] u = Cast <to = 1> (v)
  ["/down/MatMul"] y = MatMul (b, u)
}""".replace("ONES32", ",".join("1" * 32)).replace("ONES16", ",".join(["15360"] * 16))
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(MODEL)
    return tmp_path / "m.onnxtxt"


def test_the_costs_are_in_terms_of_the_input_dims(path):
    summary = json.loads(tool.call("summary", path, "--format=json").stdout)
    assert summary["inputs"] == [{"name": "x", "type": "float[N,T,4]", "dtype": "float", "shape": ["N", "T", 4]}]
    assert (summary["opsets"]["ai.onnx"], summary["ops"]) == (17, {"MatMul": 2, "Relu": 1, "Cast": 1})
    assert (summary["parameters"], summary["parameter_bytes"]) == ({"float": 32, "float16": 16, "int64": 4}, 192)
    # 4*8 + 8*2 for each token; and at the Relu, `a` and `b` with 8 floats each.
    assert (summary["multiply_adds"], summary["peak_activation_bytes"]) == ("48*N*T", "64*N*T")
    assert summary["modules"] == [
        {"name": "up", "multiply_adds": "32*N*T", "parameters": 32},
        {"name": "down", "multiply_adds": "16*N*T", "parameters": 16},
    ]


def test_bound_dims_give_numbers(path):
    shown = tool.call("summary", path, "--dim=N=2", "--dim=T=1024").stdout
    assert "Multiply-adds  98,304\n" in shown
    assert "128.0 KiB at the peak" in shown


def test_infer_marks_inputs_and_outputs_and_takes_a_filter(path):
    shown = tool.call("infer", path, "--values=x", "--values=[by]").stdout
    assert shown.splitlines() == ["x  float[N,T,4]  (input)", "b  float[N,T,8]", "y  float[N,T,2]  (output)"]
    answer = json.loads(tool.call("infer", path, "--values=b", "--format=json").stdout)
    assert (answer["inputs"], answer["outputs"], list(answer["values"])) == (["x"], ["y"], ["b"])
    assert "did you mean `pairs`" in tool.call("infer", path, "--values=pair").stderr
