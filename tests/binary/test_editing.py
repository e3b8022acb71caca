"""`view` and `save`, as an editor uses them, and `check --fix` on a binary model."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from binary_samples import (
    Editor,
    awkward,
    diagnostics,
    load,
    replaced,
    run_in_onnxruntime,
    runnable,
    save_with_external_data,
    tensorlint,
    weight,
)


def opened(model):
    onnx.save(model, "m.onnx")
    return Editor("m.onnx")


def rename(text, old, new):
    return re.sub(rf"\b{old}\b", new, text)


def test_saving_after_a_change_of_layout_alone_gives_the_same_bytes():
    model = awkward()
    editor = opened(model)
    onnx.parser.parse_model(editor.text)
    editor.save("# a comment\n" + editor.text.replace(" (", "  ("))
    assert Path("m.onnx").read_bytes() == model.SerializeToString()


def test_edit_save_undo_save_restores_the_model():
    model = runnable()
    editor = opened(model)
    assert editor.save(replaced(editor.text, "axis = 1", "axis = 0")).graph.node[2].attribute[0].i == 0
    assert editor.save(editor.text) == model


def test_undo_brings_back_a_deleted_weight_and_a_deleted_nodes_metadata():
    model = runnable()
    editor = opened(model)
    without = re.sub(r".*\] w = .*\n|.*MatMul.*\n", "", editor.text)
    assert [tensor.name for tensor in editor.save(without).graph.initializer] == ["b"]
    editor.save(replaced(without, "axis = 1", "axis = 0"))
    assert editor.save(editor.text) == model


def test_a_renamed_weight_keeps_its_data_and_annotation_over_two_saves():
    model = runnable()
    editor = opened(model)
    editor.save(rename(editor.text, "w", "kernel"))
    graph = model.graph
    graph.initializer[0].name = graph.node[0].input[1] = graph.quantization_annotation[0].tensor_name = "k"
    assert editor.save(rename(editor.text, "w", "k")) == model


def test_weights_that_swap_names_keep_their_own_data():
    model = runnable()
    model.graph.initializer.append(weight("v", 32, 4, seed=5))
    editor = opened(model)
    saved = editor.save(rename(rename(rename(editor.text, "w", "old"), "v", "w"), "old", "v"))
    data = {tensor.name: tensor.raw_data for tensor in saved.graph.initializer}
    assert (data["v"], data["w"]) == (weight("", 32, 4).raw_data, weight("", 32, 4, seed=5).raw_data)


def test_an_inserted_node_takes_no_other_nodes_metadata():
    editor = opened(runnable())
    saved = editor.save(replaced(editor.text, "z = Add (h, b)", "sum = Add (h, b)\n  z = Relu (sum)"))
    documented = [node.op_type for node in saved.graph.node if node.doc_string]
    assert documented == ["MatMul", "Add", "Softmax"]


@pytest.mark.parametrize("damage", [lambda text: text[:-3], lambda text: text + "oops"])
def test_a_syntax_error_is_refused(damage):
    editor = opened(runnable())
    assert "syntax error at line" in editor.refusal(damage(editor.text))


def test_a_model_that_changed_on_disk_is_not_overwritten():
    model = runnable()
    editor = opened(model)
    model.graph.initializer[0].CopyFrom(weight("w", 32, 4, seed=1))
    onnx.save(model, "m.onnx")
    assert "changed on disk" in editor.refusal(editor.text + "\n")
    assert "changed or moved" in tensorlint("save", "m.onnx", text=editor.text, status=2)


def test_external_weights_that_changed_on_disk_are_noticed():
    save_with_external_data(runnable(), "m.onnx")
    editor = Editor("m.onnx")
    editor.save(replaced(editor.text, "axis = 1", "axis = -1"))
    Path("weights.bin").write_bytes(Path("weights.bin").read_bytes()[::-1])
    assert "changed on disk" in editor.refusal(editor.text)


def test_save_as_leaves_the_model_and_takes_its_weights_along():
    save_with_external_data(runnable(), "a/m.onnx")
    editor, before = Editor("a/m.onnx"), Path("a/m.onnx").read_bytes()
    tensorlint("save", "a/m.onnx", "-o", "copy.onnx", text=replaced(editor.text, "axis = 1", "axis = -1"))
    assert Path("a/m.onnx").read_bytes() == before
    assert np.array_equal(run_in_onnxruntime("copy.onnx"), run_in_onnxruntime("a/m.onnx"))


def test_a_view_kept_beside_its_model_has_the_weights():
    Path("kept.onnxtxt").write_bytes(opened(runnable()).text.encode())
    tensorlint("convert", "kept.onnxtxt", "back.onnx")
    expected = run_in_onnxruntime("m.onnx")
    assert np.array_equal(run_in_onnxruntime("back.onnx"), expected)
    np.savez("in.npz", x=np.linspace(-1, 1, 64, dtype=np.float32).reshape(2, 32))
    tensorlint("run", "kept.onnxtxt", "--inputs", "in.npz", "--outputs", "out.npz")
    np.testing.assert_allclose(np.load("out.npz")["y"], expected, rtol=1e-4)


def test_positions_in_a_binary_model_are_those_of_its_view():
    model = runnable()
    model.graph.node[2].attribute[0].i = 5
    lines = opened(model).text.split("\n")
    [found] = diagnostics("m.onnx", status=1)
    assert "5" in lines[found["line"] - 1][found["column"] - 1 : found["end_column"] - 1]


def test_a_fix_is_written_to_the_binary_model():
    model = runnable()
    model.graph.initializer[0].dims[:] = [4, 32]
    onnx.save(model, "m.onnx")
    tensorlint("check", "m.onnx", "--fix", "--unsafe-fixes")
    fixed = load("m.onnx")
    assert fixed.graph.initializer == model.graph.initializer
    assert fixed.graph.node[-1] == model.graph.node[-1]
    assert run_in_onnxruntime("m.onnx").shape == (2, 4)


def test_an_empty_text_is_refused():
    assert "the file is empty" in opened(runnable()).refusal("\n")


def test_a_text_that_is_one_comment_for_want_of_line_feeds_is_refused():
    assert "carriage return alone" in opened(runnable()).refusal("# A note.\rg (float x) => (float x) {\r}\r")
