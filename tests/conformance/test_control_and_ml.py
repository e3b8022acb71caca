"""Control flow, sequences, strings and ai.onnx.ml on small graphs. ONNX Runtime confirms each expectation."""

import json

import numpy as np
import onnx
import pytest
import tool
from builder import element_type, session
from onnx import numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidGraph, RuntimeException
from shapes import judge
from values import compare, run_and_compare, write_tensors
from verdicts import EXACT

TEMPLATE = """
<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
g (float[N,3] x, float[M,3] w, bool flag) => (y)
  <int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] first = {0}, bool yes = {1}, float half = {0.5}> {
  shape = Shape (w)
  m = Gather (shape, zero)
  BODY
}
"""
LOOP = "body = b (int64 i, bool going, {}) => (bool again, {}) {{ again = Identity (going) {} }}"
STUMP = """nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_values = [0.0, 0.0, 0.0],
    nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_falsenodeids = [2, 0, 0], n_targets = 1,
    target_treeids = [0, 0], target_nodeids = [1, 2], target_ids = [0, 0], target_weights = [1.0, 2.0]"""


def loop(inputs, outputs, nodes):
    return "<" + LOOP.format(inputs, outputs, nodes) + ">"


def branches(then, otherwise):
    return f"<then_branch = t () => (a) {{ a = {then} }}, else_branch = e () => (b) {{ b = {otherwise} }}>"


VALID = {
    "branches keep the dims they agree on": (
        "y = If (flag) " + branches("Neg (x)", "Neg (w)"),
        "float[?,3]",
    ),
    "a condition proved from sizes picks its branch": (
        "c = Less (m, zero) y = If (c) " + branches("Transpose (x)", "Neg (w)"),
        "float[M,3]",
    ),
    "a branch that may not run may fail": (
        "no = Not (flag) y = If (no) " + branches("MatMul (x, x)", "Neg (x)"),
        "float[N,3]",
    ),
    "a carried dim grows once for each iteration": (
        "y = Loop (m, yes, x) " + loop("so_far", "more", "more = Concat <axis = 0> (so_far, x)"),
        "float[N*(M+1),3]",
    ),
    "a dim that doubles is unknown": (
        "y = Loop (m, yes, x) " + loop("so_far", "more", "more = Concat <axis = 0> (so_far, so_far)"),
        "float[?,3]",
    ),
    "a short loop is followed step by step": (
        "y = Loop (two, yes, x) " + loop("so_far", "more", "more = Concat <axis = 0> (so_far, so_far)"),
        "float[4*N,3]",
    ),
    "a loop that never runs gives its inputs back": (
        "y = Loop (zero, yes, x) " + loop("so_far", "more", "more = Transpose (so_far)"),
        "float[N,3]",
    ),
    "stacked results are as many as the trip count": (
        "s, y = Loop (m, yes, x) " + loop("so_far", "more, row", "more = Neg (so_far) row = Gather (w, i)"),
        "float[M,3]",
    ),
    "a loop that stops on its data names its count": (
        (
            "s, y = Loop (, flag, x) <body = b (int64 i, bool going, v) => (bool again, more, shown) {"
            " again = Less (i, two) more = Neg (v) shown = Abs (v) }>"
        ),
        "float[`y.0`,N,3]",
    ),
    "a sequence filled in a loop knows its length": (
        "empty = SequenceEmpty () all = Loop (m, yes, empty) "
        + loop("so_far", "more", "more = SequenceInsert (so_far, x)")
        + " y = ConcatFromSequence <axis = 0, new_axis = 1> (all)",
        "float[M,N,3]",
    ),
    "a size made in the body does not describe every element": (
        "empty = SequenceEmpty () all = Loop (m, yes, empty) "
        + loop(
            "so_far",
            "more",
            "j = Add (i, one) r = Range (zero, j, one) f = Cast <to = 1> (r) more = SequenceInsert (so_far, f)",
        )
        + " y = ConcatFromSequence <axis = 0> (all)",
        "float[?]",
    ),
    "rows split off and stacked again keep their number": (
        "rows = SplitToSequence <keepdims = 0> (x) y = ConcatFromSequence <axis = 1, new_axis = 1> (rows)",
        "float[3,N]",
    ),
    "the last piece of an uneven split is shorter": (
        "parts = SplitToSequence <axis = 1> (x, two) y = SequenceAt (parts, one)",
        "float[N,1]",
    ),
    "an optional gives back what it holds": ("o = Optional (x) y = OptionalGetElement (o)", "float[N,3]"),
    "two classes that share a score get a column each": (
        (
            "label, y = ai.onnx.ml.LinearClassifier"
            " <coefficients = [1.0, -2.0, 0.5], intercepts = [0.1], classlabels_ints = [4, 7]> (x)"
        ),
        "float[N,2]",
    ),
}

REFUSED = {
    "branches of two dtypes": ("y = If (flag) " + branches("Neg (x)", "Shape (x)"), "dtype-mismatch"),
    "a condition of several elements": (
        "c = Greater (shape, zero) y = If (c) " + branches("Neg (x)", "Abs (x)"),
        "shape-mismatch",
    ),
    "a body with an input too many": ("y = Loop (m, yes, x) " + loop("a, b", "c", "c = Neg (a)"), "operand-count"),
    "a carried value that changes dtype": (
        "y = Loop (m, yes, x) " + loop("a", "c", "c = Cast <to = 7> (a)"),
        "dtype-mismatch",
    ),
    "a fault in a body that always runs": (
        "y = Loop (two, yes, x) " + loop("a", "c", "f = Cast <to = 1> (shape) c = Add (a, f)"),
        "shape-mismatch",
    ),
    "a fault in a later iteration": (
        "y = Loop (two, yes, x) " + loop("a", "c", "d = Concat <axis = 1> (a, a) e = Add (a, x) c = Neg (d)"),
        "shape-mismatch",
    ),
    "scanned inputs of two lengths": (
        "y = Scan (x, shape) <num_scan_inputs = 2, scan_input_axes = [1, 0], body = b (p, q) => (r) { r = Neg (p) }>",
        "shape-mismatch",
    ),
    "a position past a sequence's end": ("s = SequenceConstruct (x, w) y = SequenceAt (s, two)", "index-out-of-range"),
    "an element of another dtype": ("s = SequenceConstruct (x) y = SequenceInsert (s, shape)", "dtype-mismatch"),
    "joining an empty sequence": ("s = SequenceEmpty () y = ConcatFromSequence <axis = 0> (s)", "invalid-operand"),
    "split sizes that fall short": ("y = SplitToSequence <axis = 1> (x, first)", "shape-mismatch"),
    "a pattern that looks ahead": (
        's = Cast <to = 8> (x) y = RegexFullMatch <pattern = "a(?=b)"> (s)',
        "invalid-attribute",
    ),
    "too few coefficients": ("y = ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0]> (x)", "shape-mismatch"),
    "scales for other features": (
        "y = ai.onnx.ml.Scaler <scale = [1.0, 2.0], offset = [0.0, 0.0]> (x)",
        "shape-mismatch",
    ),
    "labels for other classes": ("y = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (x)", "shape-mismatch"),
    "keys of another dtype": (
        "y = ai.onnx.ml.LabelEncoder <keys_int64s = [1], values_int64s = [2]> (x)",
        "dtype-mismatch",
    ),
    "a split on a feature that is not there": (
        f"y = ai.onnx.ml.TreeEnsembleRegressor <{STUMP}, nodes_truenodeids = [1, 0, 0], nodes_featureids = [3, 0, 0]> (x)",
        "index-out-of-range",
    ),
    "a branch to a node that is not there": (
        f"y = ai.onnx.ml.TreeEnsembleRegressor <{STUMP}, nodes_truenodeids = [9, 0, 0], nodes_featureids = [0, 0, 0]> (x)",
        "invalid-attribute",
    ),
}


def saved(body, folder):
    model = onnx.parser.parse_model(TEMPLATE.replace("BODY", body))
    onnx.save(model, folder / "model.onnx")
    return model, folder / "model.onnx"


def feeds(sizes):
    rows = np.random.default_rng(0).normal(size=(sizes["N"] + sizes["M"], 3)).astype("float32")
    return {"x": rows[: sizes["N"]], "w": rows[sizes["N"] :], "flag": np.array(True)}


@pytest.mark.parametrize("name", VALID)
def test_infers_and_computes(name, tmp_path):
    body, wanted = VALID[name]
    model, path = saved(body, tmp_path)
    inferred = tool.infer(path)["values"]["y"]
    assert inferred["type"] == wanted
    assert tool.errors([path]) == {path: []}
    for sizes in ({"N": 2, "M": 4}, {"N": 1, "M": 1}):
        [y] = session(model).run(None, feeds(sizes))
        assert judge("y", inferred, element_type(y.dtype), y.shape, sizes).kind in ("exact", "partial")
        write_tensors(tmp_path, "input", [numpy_helper.from_array(value, key) for key, value in feeds(sizes).items()])
        expected = [numpy_helper.from_array(y, "y")]
        assert run_and_compare(path, tmp_path, expected, lambda a, b: compare(a, b, 1e-5, 1e-6)) == EXACT


@pytest.mark.parametrize("name", REFUSED)
def test_refuses(name, tmp_path):
    body, code = REFUSED[name]
    model, path = saved(body, tmp_path)
    with pytest.raises((Fail, InvalidArgument, InvalidGraph, RuntimeException)):
        session(model).run(None, feeds({"N": 2, "M": 4}))
    diagnostics = json.loads(tool.call("check", path, "--format", "json").stdout)["diagnostics"]
    assert [found["code"] for found in diagnostics if found["severity"] == "error"] == [code]
