"""Spot-checks on real inputs, bounds, what goes unchecked, and the fix for float16."""

import json

import numpy as np
import onnx
import pytest
from narrow_models import HEADER, all_float16, features, halved, normed, run
from tool import call

LOGARITHM = HEADER + "g (float[N] X) => (float[N] Y) {\n  Y = Log (X)\n}\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def warnings(*words):
    outcome = call("check", *words, "--format", "json")
    assert outcome.status == 0, outcome.complaint
    return [it["message"] for it in json.loads(outcome.stdout)["diagnostics"] if it["severity"] == "warning"]


def test_a_fault_on_real_inputs_is_reported_from_the_flag_or_the_setting(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(LOGARITHM)
    np.savez("bad.npz", X=np.array([1, -2], np.float32))
    np.savez("good.npz", X=np.array([1, 2], np.float32))
    said = ["NaN first appears in `Y`: Log(-2) is NaN, on the given inputs"]
    assert warnings("m.onnxtxt") == []
    assert warnings("m.onnxtxt", "--inputs", "bad.npz") == said
    (tmp_path / "tensorlint.toml").write_text('real_inputs = "bad.npz"')
    assert warnings("m.onnxtxt") == said
    assert warnings("m.onnxtxt", "--inputs", "good.npz") == []


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"X": np.ones((2, 2), np.float32)}, "the value given is float[2,2]"),
        ({}, "no value is given for the input `X`"),
    ],
)
def test_inputs_that_do_not_suit_the_model_are_refused(arrays, reason, tmp_path):
    (tmp_path / "m.onnxtxt").write_text(LOGARITHM)
    np.savez("in.npz", **arrays)
    outcome = call("check", "m.onnxtxt", "--inputs", "in.npz")
    assert (outcome.status, reason in outcome.stderr) == (2, True), outcome.complaint


def test_bounds_on_an_input_show_a_fault_and_give_ranges(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(HEADER + "g (float[N] X) => (int8[N] Y) { Y = Cast <to = 3> (X) }")
    assert warnings("m.onnxtxt") == []
    (tmp_path / "tensorlint.toml").write_text("bounds = { X = [0, 255] }")
    assert "its operand is from 0 to 255, but int8 ends at 127" in warnings("m.onnxtxt")[0]
    (tmp_path / "tensorlint.toml").write_text("bounds = { X = [-1.5, 100] }")
    assert warnings("m.onnxtxt") == []
    assert "Y  int8[N]  from -1 to 100" in call("infer", "m.onnxtxt", "--ranges").stdout
    (tmp_path / "tensorlint.toml").write_text("bounds = { X = [1, 0] }")
    assert "tensorlint.toml:1:16: bounds are the least" in call("check", "m.onnxtxt").stderr


def test_the_summary_says_what_went_unchecked(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(LOGARITHM)
    assert call("check", "m.onnxtxt").stderr == "No faults in 1 file.\n"
    outcome = call("check", "m.onnxtxt", "--dim", "N=1000000000")
    assert "No faults" not in outcome.stderr
    assert "left out 1 of 1 nodes: an input is too large to make up; give real inputs with --inputs" in outcome.stderr
    assert "left the values unchecked" in call("check", "m.onnxtxt", "--no-kernels").stderr

    onnx.save(normed(1), "absent.onnx", save_as_external_data=True, location="weights.bin")
    (tmp_path / "weights.bin").unlink()
    (gap,) = json.loads(call("check", "absent.onnx", "--format", "json").stdout)["unchecked"]
    assert "left out 7 of 7 nodes: the elements of `first` are not at hand" in gap["message"]


def test_run_names_the_infinity_that_mattered_and_not_the_first(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(
        HEADER
        + """g (float16[2] X) => (float16[2] Y) {
          harmless = Exp (X)
          gate = Tanh (harmless)
          squares = Mul (X, X)
          root = Sqrt (squares)
          Y = Div (gate, root)
        }"""
    )
    np.savez("large.npz", X=np.array([300, 1], np.float16))
    np.savez("modest.npz", X=np.array([20, 1], np.float16))
    said = "infinity first appears at the Mul `squares`: Mul(300, 300) is inf; the Div `Y` divides by it"
    assert said in call("run", "m.onnxtxt", "--inputs", "large.npz").stdout
    assert "infinity" not in call("run", "m.onnxtxt", "--inputs", "modest.npz").stdout


def test_the_fix_for_float16_mends_a_norm_behind_weights_and_leaves_the_products_narrow():
    exact, feeds = run(normed(1000), features()), halved(features())
    onnx.save(all_float16(normed(1000)), "half.onnx")
    assert not run(onnx.load("half.onnx"), feeds).any()
    assert "Div divides by it, which leaves zeros" in warnings("half.onnx")[0]
    assert warnings("half.onnx", "--fix", "--unsafe-fixes") == []
    mended = onnx.load("half.onnx")
    onnx.checker.check_model(mended, full_check=True)
    assert sum(node.op_type == "Cast" for node in mended.graph.node) == 2
    np.testing.assert_allclose(run(mended, feeds), exact, atol=0.01)
