"""`tensorlint precision`, with each model that it writes run on inputs that it has not seen."""

import json

import numpy as np
import onnx
import pytest
from narrow_models import CONSTANTS, HEADER, NORM, WIDTH, all_float16, error, features, normed, with_weights
from onnx import TensorProto
from tool import call

SIGNATURE = f"(float[N,{WIDTH}] X) => (float[N,{WIDTH}] Y)"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def convert(model, *words, feeds=None):
    """The answer and the model that is written, which must be valid and take and give what `model` does."""
    onnx.save(model, "model.onnx")
    np.savez("in.npz", **(feeds or features()))
    outcome = call("precision", "model.onnx", "--inputs", "in.npz", "-o", "out.onnx", "--format", "json", *words)
    assert outcome.status == 0, outcome.complaint
    onnx.checker.check_model("out.onnx", full_check=True)
    mixed = onnx.load("out.onnx")
    assert (mixed.graph.input, mixed.graph.output) == (model.graph.input, model.graph.output)
    return json.loads(outcome.stdout), mixed


def warned(answer):
    return {it["node"]: it["message"] for it in answer["diagnostics"] if it["severity"] == "warning"}


def dtypes(model):
    return {it.name: it.data_type for it in model.graph.initializer}


def count(model, op):
    return sum(node.op_type == op for node in model.graph.node)


def test_a_model_that_survives_is_narrowed_whole():
    answer, mixed = convert(normed(1))
    assert (answer["verdict"], answer["kept"], answer["diagnostics"]) == ("safe", [], [])
    assert count(mixed, "Cast") == 2
    assert set(dtypes(mixed).values()) == {TensorProto.FLOAT16, TensorProto.INT64}
    assert 0 < error(mixed, normed(1), features(seed=1)) < 0.01


def test_a_norm_that_overflows_is_named_and_kept_and_the_products_are_not():
    answer, mixed = convert(normed(1000))
    assert answer["verdict"] == "unsafe"
    assert list(warned(answer)) == ["squares"]
    assert "but float16 ends at 65504" in warned(answer)["squares"]
    assert answer["kept"] == ["squares", "mean", "safe", "root"]
    assert dtypes(mixed)["first"] == dtypes(mixed)["second"] == TensorProto.FLOAT16
    assert error(mixed, normed(1000), features(seed=1)) < 0.01


def test_a_power_that_underflows_before_its_logarithm_is_found_by_the_search():
    body = "power = Mul (X, X)  floored = Max (power, least)  level = Log (floored)  Y = MatMul (level, w)"
    model = with_weights(f"g {SIGNATURE} <float least = {{1e-14}}> {{ {body} }}", w=1)
    quiet = [{"X": features(seed=seed)["X"] * 1e-4} for seed in (0, 1)]
    answer, mixed = convert(model, feeds=quiet[0])
    assert (answer["verdict"], answer["kept"]) == ("unsafe", ["power", "floored", "level"])
    assert "below 5.96e-8" in warned(answer)["power"]
    assert error(mixed, model, quiet[1]) < 0.01


def test_a_mask_and_an_overflow_that_tanh_absorbs_need_no_float32():
    body = """h = MatMul (X, w)  cube = Pow (h, three)  gate = Tanh (cube)  hidden = Less (X, zero)
              masked = Where (hidden, low, gate)  Y = Softmax (masked)"""
    constants = "<float three = {3}, float zero = {0}, float low = {-3.4e38}>"
    model = with_weights(f"g {SIGNATURE} {constants} {{ {body} }}", w=1000)
    answer, _ = convert(model, "--tolerance", "0.1")
    assert (answer["verdict"], answer["kept"]) == ("safe", [])


def test_positions_stay_in_float32_though_the_sample_is_short():
    body = """rows = Shape <end = 1> (X)  count = Squeeze (rows)  ids = Range (zero, count, one)
              positions = Cast <to = 1> (ids)  column = Unsqueeze (positions, last)  wave = Sin (column)
              h = MatMul (X, w)  Y = Add (h, wave)"""
    constants = "<int64 zero = {0}, int64 one = {1}, int64[1] last = {-1}>"
    model = with_weights(f"g {SIGNATURE} {constants} {{ {body} }}", w=1)
    answer, mixed = convert(model)
    assert (answer["verdict"], warned(answer)) == ("safe", {})
    assert error(mixed, model, features(rows=5000)) < 0.01


def test_an_operand_that_must_be_float32_stays_so():
    text = """g (float[N,1,4,4] X) => (float[N,1,8,8] Y) <float[4] scales = {1, 1, 2, 2}> {
        larger = Resize (X, , scales)  Y = Relu (larger) }"""
    model, feeds = onnx.parser.parse_model(HEADER + text), {"X": features()["X"].reshape(-1, 1, 4, 4)}
    _, mixed = convert(model, feeds=feeds)
    assert dtypes(mixed) == {"scales": TensorProto.FLOAT}
    assert error(mixed, model, feeds) < 0.01


def test_functions_and_branches_are_converted_inside():
    text = f"""g (float[N,{WIDTH}] X, bool go) => (float[N,{WIDTH}] Y) {CONSTANTS} {{
      h = MatMul (X, w)
      n = local.Norm (h, two, eps, last)
      Y = If (go) <then_branch = a () => (float[N,{WIDTH}] t) {{ t = Tanh (n) }},
                   else_branch = b () => (float[N,{WIDTH}] e) {{ e = Relu (n) }}>
    }}
    <domain: "local", opset_import: ["" : 21]> Norm (h, two, eps, last) => (normed) {{ {NORM} }}"""
    model, feeds = with_weights(text, w=1000), features() | {"go": np.array(True)}
    answer, mixed = convert(model, feeds=feeds)
    assert list(warned(answer)) == ["squares"]
    assert answer["unconvertible"] == ["e"]
    assert error(mixed, model, feeds) < 0.01


def test_bfloat16_has_the_range_for_the_norm():
    answer, mixed = convert(normed(1000), "--to", "bfloat16")
    assert (answer["verdict"], dtypes(mixed)["first"]) == ("safe", TensorProto.BFLOAT16)


def test_without_inputs_it_seeds_them_and_says_so():
    onnx.save(normed(1000), "model.onnx")
    outcome = call("precision", "model.onnx")
    assert outcome.status == 0
    assert f"Seeded inputs were used for `X` (float[2,{WIDTH}])" in outcome.stdout
    assert "Unsafe" in outcome.stdout


@pytest.mark.parametrize("source", ["external", "text"])
def test_weights_in_another_file_are_converted_and_what_the_text_hides_is_kept(source, tmp_path):
    model = normed(1000)
    model.graph.node[0].doc_string = "first product"
    onnx.save(model, "model.onnx", save_as_external_data=source == "external", location="weights.bin")
    if source == "text":
        assert call("convert", "model.onnx", "model.onnxtxt").status == 0
    (tmp_path / "elsewhere").mkdir()
    outcome = call("precision", f"model.onnx{'txt' * (source == 'text')}", "-o", "elsewhere/out.onnx")
    assert outcome.status == 0, outcome.complaint
    assert [path.name for path in (tmp_path / "elsewhere").iterdir()] == ["out.onnx"]
    mixed = onnx.load("elsewhere/out.onnx")
    assert [node.doc_string for node in mixed.graph.node if node.doc_string] == ["first product"]
    assert error(mixed, normed(1000), features()) < 0.01


def test_a_plain_text_keeps_its_comments(tmp_path):
    text = HEADER + "g (float[N] X) => (float[N] Y) <float half = {0.5}> {\n  Y = Mul (X, half)  # halve it\n}\n"
    (tmp_path / "model.onnxtxt").write_text(text)
    assert call("precision", "model.onnxtxt", "-o", "out.onnxtxt").status == 0
    written = (tmp_path / "out.onnxtxt").read_text()
    assert "# halve it" in written
    assert 0 < error(onnx.parser.parse_model(written), onnx.parser.parse_model(text), {"X": features()["X"][0]}) < 0.01


def test_what_it_cannot_do_is_refused_and_nothing_is_written(tmp_path):
    onnx.save(normed(1), "model.onnx")
    onnx.save(all_float16(normed(1)), "half.onnx")
    onnx.save(normed(1), "absent.onnx", save_as_external_data=True, location="weights.bin")
    (tmp_path / "weights.bin").unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words, reason in [
        (["model.onnx", "-o", "model.onnx"], "would overwrite"),
        (["model.onnx", "-o", "out.bin"], "must end in .onnx"),
        (["half.onnx", "-o", "out.onnx"], "narrow already"),
        (["absent.onnx", "-o", "out.onnx"], "are not at hand"),
    ]:
        outcome = call("precision", *words)
        assert (outcome.status, reason in outcome.stderr) == (2, True), outcome.complaint
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
