"""`diff` on ONNX models. ONNX Runtime replays each witness."""

import json

import numpy as np
import onnx
import pytest
from model_pairs import anonymous, block, diff, diff_files, first_suspect, replay, save
from narrow_models import HEADER, all_float16, error, features, halved, normed, run
from onnx import numpy_helper
from onnxruntime.quantization import quantize_dynamic
from tool import call

FAULTS = [
    ("epsilon = 1e-5", "epsilon = 1e-3", "normed", "epsilon"),
    ("alpha = 0.1", "alpha = 0.01", "active", "alpha"),
    ("Sub (mixed, X)", "Sub (X, mixed)", "centred", "swapped"),
    ("axis = 1", "axis = 0", "Y", "axis"),
    ("half = {0.5}", "half = {0.25}", "scaled", "0.25"),
]


def assert_witness_shows_it(folder):
    wanted, found = (replay(folder / f"{role}.onnx", folder / "witness.npz") for role in ("reference", "candidate"))
    assert wanted.shape != found.shape or not np.allclose(found, wanted, rtol=1e-5, atol=0)


@pytest.mark.parametrize(("old", "new", "culprit", "cause"), FAULTS)
def test_the_first_node_that_differs_is_named_with_no_names_in_common(old, new, culprit, cause, tmp_path):
    candidate, names = anonymous(block(old, new))
    answer = diff(tmp_path, block(), candidate, "--witness", tmp_path / "witness.npz")
    assert first_suspect(answer) == names[culprit]
    assert answer["differences"][0]["reference"] == culprit
    assert cause in answer["differences"][0]["message"]
    assert_witness_shows_it(tmp_path)


def test_a_changed_weight_is_named(tmp_path):
    candidate = block()
    second = candidate.graph.initializer[-1]
    second.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(second).T.copy(), "second"))
    answer = diff(tmp_path, block(), candidate)
    assert first_suspect(answer) == "mixed"
    assert "second" in answer["differences"][0]["message"]


def test_another_way_to_compute_it_is_the_same(tmp_path):
    spelt_out = "shrunk = Mul (normed, tenth)\n active = Max (normed, shrunk)"
    candidate = block("active = LeakyRelu <alpha = 0.1> (normed)", spelt_out)
    candidate.graph.initializer.append(numpy_helper.from_array(np.float32(0.1), "tenth"))
    answer = diff(tmp_path, block(), candidate, "--witness", tmp_path / "witness.npz")
    assert (answer["verdict"], answer["diagnostics"]) == ("same", [])
    assert answer["trials"] > 1
    assert any("N" in phrase for phrase in answer["tried"])
    assert not (tmp_path / "witness.npz").exists()


@pytest.mark.parametrize(
    ("signature", "right", "wrong"),
    [
        ("(float[N] X) => (float[N] Y) <float a = {0}, float b = {6}>", "Y = Clip (X, a, b)", "Y = Relu (X)"),
        ("(int64[N] X) => (int64[N] Y) <int64 k = {3}>", "Y = Mod (X, k)", "Y = Mod <fmod = 1> (X, k)"),
        (
            "(float[N] X) => (float[N] Y) <float h = {0.5}>",
            "Y = Round (X)",
            "up = Add (X, h) Y = Floor (up)",
        ),
        (
            "(float[1,1,H] X) => (float[1,1,?] Y)",
            "Y = MaxPool <kernel_shape = [2], strides = [2], ceil_mode = 1> (X)",
            "Y = MaxPool <kernel_shape = [2], strides = [2]> (X)",
        ),
    ],
    ids=["large values", "negative integers", "ties", "odd sizes"],
)
def test_a_fault_that_ordinary_inputs_hide_is_found(signature, right, wrong, tmp_path):
    reference, candidate = (f"g {signature} {{ {body} }}" for body in (right, wrong))
    assert diff(tmp_path, reference, candidate, "--witness", tmp_path / "witness.npz")["verdict"] == "differs"
    assert_witness_shows_it(tmp_path)


def test_the_witness_is_shrunk_and_can_be_given_back(tmp_path):
    witness = tmp_path / "witness.npz"
    diff(tmp_path, block(), block("axis = 1", "axis = 0"), "--witness", witness)
    assert np.load(witness)["X"].shape == (1, 64)
    again = diff(tmp_path, block(), block("axis = 1", "axis = 0"), "--inputs", witness)
    assert (again["verdict"], again["trials"]) == ("differs", 1)


def test_given_inputs_and_sizes_are_kept_to(tmp_path):
    signature = "g (float[N] X) => (float[N] Y)"
    reference, candidate = f"{signature} {{ Y = Abs (X) }}", f"{signature} {{ Y = Relu (X) }}"
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    assert diff(tmp_path, reference, candidate, "--inputs", tmp_path / "x.npy")["verdict"] == "same"
    assert diff(tmp_path, reference, candidate, "--dim", "N=7")["witness"][0]["type"] == "float[7]"


def test_a_tolerance_decides_alone(tmp_path):
    reference, candidate = (
        f"g (float[N] X) => (float[N] Y) <float k = {{{k}}}> {{ Y = Mul (X, k) }}" for k in (1, 1.001)
    )
    assert diff(tmp_path, reference, candidate)["verdict"] == "differs"
    assert diff(tmp_path, reference, candidate, "--tolerance", 0.01)["verdict"] == "same"


def test_a_candidate_that_fails_where_the_reference_runs_differs(tmp_path):
    reference, candidate = (
        f"g (float[N,2,3] X) => (float[N,6] Y) <int64[2] to = {{{rows}, 6}}> {{ Y = Reshape (X, to) }}"
        for rows in (-1, 1)
    )
    answer = diff(tmp_path, reference, candidate)
    assert (first_suspect(answer), answer["witness"][0]["type"]) == ("Y", "float[2,2,3]")


def test_the_witness_never_replaces_a_model_or_its_inputs(tmp_path):
    np.savez(tmp_path / "x.npz", **features())
    before = (tmp_path / "x.npz").read_bytes()
    flags = ["--inputs", tmp_path / "x.npz", "--witness", tmp_path / "x.npz"]
    assert diff(tmp_path, block(), block("axis = 1", "axis = 0"), *flags)["verdict"] == "unknown"
    assert (tmp_path / "x.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("candidate", "said"),
    [
        ("g (float[N] X) => (float[N] Y) { Y = local.Mystery (X) }", "Mystery"),
        ("g (float[N] X, float[N] Z) => (float[N] Y) { Y = Add (X, Z) }", "paired by position"),
    ],
)
def test_what_cannot_be_compared_is_unknown(candidate, said, tmp_path):
    answer = diff(tmp_path, "g (float[N] X) => (float[N] Y) { Y = Relu (X) }", candidate)
    assert answer["verdict"] == "unknown"
    assert said in answer["reason"]


def test_a_missing_file_is_unknown_in_json_too(tmp_path):
    assert "gone.onnx" in diff_files(tmp_path / "gone.onnx", save(block(), tmp_path / "m.onnx"))["reason"]


def test_a_float16_candidate_gets_its_error_and_the_nodes_that_add_it(tmp_path):
    half = all_float16(normed(1))
    np.savez(tmp_path / "x.npz", **features())
    answer = diff(tmp_path, normed(1), half, "--inputs", tmp_path / "x.npz")
    assert (answer["verdict"], answer["arithmetic"]) == ("same", "float16")
    wanted = run(normed(1), features())
    measured = np.linalg.norm(run(half, halved(features())) - wanted) / np.linalg.norm(wanted)
    assert measured / 3 < answer["outputs"][0]["error"] < measured * 3
    assert answer["added_errors"]


def test_a_float16_candidate_that_overflows_differs_where_it_does(tmp_path):
    assert first_suspect(diff(tmp_path, normed(1000), all_float16(normed(1000)))) == "squares"


def test_the_coarsest_layer_of_a_quantized_candidate_is_ranked_first(tmp_path):
    model = normed(1)
    second = numpy_helper.to_array(model.graph.initializer[-1]).copy()
    # One outlier leaves few steps for the other weights.
    second[0, 0] = 6
    model.graph.initializer[-1].CopyFrom(numpy_helper.from_array(second, "second"))
    quantize_dynamic(save(model, tmp_path / "float.onnx"), tmp_path / "int8.onnx")
    np.savez(tmp_path / "x.npz", **features())
    answer = diff_files(tmp_path / "float.onnx", tmp_path / "int8.onnx", "--inputs", tmp_path / "x.npz")
    assert (answer["verdict"], answer["arithmetic"]) == ("same", "quantized")
    measured = error(onnx.load(tmp_path / "int8.onnx"), model, features())
    assert answer["outputs"][0]["error"] == pytest.approx(measured, rel=0.05)
    assert answer["added_errors"][0]["value"] == "Y"


def test_each_format_of_check_gives_the_diagnostic_on_the_candidate(tmp_path):
    for name, op in [("reference", "Abs"), ("candidate", "Relu")]:
        (tmp_path / f"{name}.onnxtxt").write_text(f"{HEADER}g (float[N] X) => (float[N] Y) {{\n  Y = {op} (X)\n}}\n")

    def said(form):
        return call("diff", tmp_path / "reference.onnxtxt", tmp_path / "candidate.onnxtxt", "--format", form).stdout

    (diagnostic,) = json.loads(said("json"))["diagnostics"]
    assert (diagnostic["code"], diagnostic["line"]) == ("differs-from-reference", 3)
    assert diagnostic["file"].endswith("candidate.onnxtxt")
    (result,) = json.loads(said("sarif"))["runs"][0]["results"]
    places = [it["physicalLocation"]["artifactLocation"]["uri"] for it in result["relatedLocations"]]
    assert any(place.endswith("reference.onnxtxt") for place in places)
    assert said("github").startswith("::warning file=")
    assert "candidate.onnxtxt:3" in said("text")


def test_run_prints_and_saves_the_inner_values_that_match(tmp_path):
    path, x = save(block(), tmp_path / "m.onnx"), features()
    np.savez(tmp_path / "x.npz", **x)
    done = call("run", path, "--inputs", tmp_path / "x.npz", "--values", "*ed", "--outputs", tmp_path / "out.npz")
    assert done.status == 0, done.complaint
    saved = np.load(tmp_path / "out.npz")
    assert set(saved) == {"Y", "projected", "normed", "mixed", "centred", "scaled"}
    first = numpy_helper.to_array(block().graph.initializer[-2])
    np.testing.assert_allclose(saved["projected"], x["X"] @ first, atol=1e-5)
    assert "centred" in call("run", path, "--values", "centred").stdout
    misspelt = call("run", path, "--values", "centered")
    assert misspelt.status == 2
    assert "centered" in misspelt.stderr


def test_an_epsilon_that_moves_the_output_no_more_than_rounding_could_is_still_found(tmp_path):
    reference, candidate = block("epsilon = 1e-5", "epsilon = 1e-12"), block()
    np.savez(tmp_path / "x.npz", **features())
    answer = diff(tmp_path, reference, candidate, "--inputs", tmp_path / "x.npz", "--witness", tmp_path / "witness.npz")
    assert first_suspect(answer) == "normed"
    wanted, found = (replay(tmp_path / f"{role}.onnx", tmp_path / "witness.npz") for role in ("reference", "candidate"))
    assert 0 < np.abs(found - wanted).max() < 2e-5 * wanted.max()


def test_one_activation_is_set_beside_another(tmp_path):
    signature = "g (float[N,4] X) => (float[N,4] Y)"
    reference = f"{signature} <float a = {{0}}, float b = {{6}}> {{ clipped = Clip (X, a, b) Y = Softmax (clipped) }}"
    answer = diff(tmp_path, reference, f"{signature} {{ v = Relu (X) Y = Softmax (v) }}")
    assert (first_suspect(answer), answer["differences"][0]["reference"]) == ("v", "clipped")


def test_a_norm_is_blamed_and_not_the_convolution_that_the_reference_has_folded_it_into(tmp_path):
    signature = "g (float[N,2,5] X) => (float[N,2,5] Y)"
    # Each variance and the right epsilon, 0.25, add up to 16, so the norm divides by 4.
    folded = f"{signature} <float[2,2,1] W = {{0.25, 0.5, 0.75, -1}}> {{ n = Conv (X, W) Y = Tanh (n) }}"
    weights = (
        "float[2,2,1] W = {1, 2, 3, -4}, float[2] one = {1, 1}, float[2] zero = {0, 0}, float[2] v = {15.75, 15.75}"
    )
    nodes = "c = Conv (X, W) n = BatchNormalization <epsilon = EPSILON> (c, one, zero, zero, v) Y = Tanh (n)"
    right, wrong = (f"{signature} <{weights}> {{ {nodes.replace('EPSILON', it)} }}" for it in ("0.25", "0.7"))
    assert diff(tmp_path, folded, right)["verdict"] == "same"
    assert first_suspect(diff(tmp_path, folded, wrong)) == "n"
