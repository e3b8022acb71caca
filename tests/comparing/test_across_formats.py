"""`diff` between the files of different frameworks."""

import zipfile
from pathlib import Path

import numpy as np
import onnx
from model_pairs import diff_files, first_suspect, save
from narrow_models import HEADER
from onnx import numpy_helper

FRAMEWORKS = Path(__file__).parents[1] / "frameworks"
SAMPLES = FRAMEWORKS / "samples"
TORCH_POOL = SAMPLES / "torch/ceil_mode_pool.export.txt"
TEXT = FRAMEWORKS / "packages/text.pt2"
TEXT_AS_ONNX = """
text (int64[2,L] ids) => (float[2,L,11] Y)
  <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}, float[11] hidden = {-inf, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}> {
  sizes = Shape (ids)
  length = Gather (sizes, one)
  steps = Range (zero, length, one)
  real = Cast <to = 1> (steps)
  column = Unsqueeze (real, last)
  angles = Mul (column, rates)
  positions = Sin (angles)
  words = Gather (table, ids)
  placed = Add (words, positions)
  turned = Transpose (table)
  scores = MatMul (placed, turned)
  masked = Add (scores, hidden)
  Y = Softmax (masked)
}"""


def converted_text(path, old="", new=""):
    model = onnx.parser.parse_model(HEADER + TEXT_AS_ONNX.replace(old, new))
    with zipfile.ZipFile(TEXT) as archive:
        table = np.frombuffer(archive.read("text/data/weights/weight_0"), np.float32).reshape(11, 6)
        rates = np.frombuffer(archive.read("text/data/constants/tensor_0"), np.float32).reshape(4, 6)[2]
    model.graph.initializer.extend([numpy_helper.from_array(table, "table"), numpy_helper.from_array(rates, "rates")])
    return save(model, path)


def test_an_archive_is_the_same_as_its_conversion_either_way(tmp_path):
    converted = converted_text(tmp_path / "m.onnx")
    assert diff_files(TEXT, converted)["verdict"] == diff_files(converted, TEXT)["verdict"] == "same"


def test_a_fault_in_a_conversion_is_linked_to_the_archives_node(tmp_path):
    answer = diff_files(TEXT, converted_text(tmp_path / "m.onnx", "Sin", "Cos"))
    assert first_suspect(answer) == "positions"
    assert answer["differences"][0]["reference"] in ("sin", "getitem")


def test_the_sizes_that_an_archive_allows_are_kept_to(tmp_path):
    answer = diff_files(TEXT, converted_text(tmp_path / "m.onnx", "Sin", "Cos"))
    assert answer["witness"][0]["type"] == "int64[2,3]"


def test_a_pool_that_keeps_a_window_in_the_padding_differs_from_pytorchs():
    answer = diff_files(TORCH_POOL, SAMPLES / "openvino/pool-keeps-padding.xml")
    assert "MaxPool" in answer["differences"][0]["message"]
    assert diff_files(TORCH_POOL, SAMPLES / "openvino/pool-rounds-as-pytorch.xml")["verdict"] == "same"


def test_a_division_that_loses_its_fraction_differs(tmp_path):
    text = "g (int64[3] X) => (float[3] Y) <float two = {2}> { real = Cast <to = 1> (X) Y = Div (real, two) }"
    answer = diff_files(save(text, tmp_path / "m.onnx"), SAMPLES / "relax/integer_division.relax.py")
    assert first_suspect(answer) == "lv"
    assert "fraction" in answer["differences"][0]["message"]


def test_a_program_without_its_weights_says_so():
    printed = SAMPLES / "torch/small_network.export.txt"
    answer = diff_files(printed, printed)
    assert answer["verdict"] == "unknown"
    assert "lacks its weights" in answer["reason"]
