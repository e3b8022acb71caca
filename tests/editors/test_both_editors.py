"""What a user does, done in each real editor."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from editor import until
from editor_samples import (
    CORE_ML_PACKAGE,
    HALVE,
    HEADER,
    LAYER,
    WEIGHTS,
    assert_projects,
    chain,
    run_on_3_4_5,
    write,
    write_binary,
)
from tool import ROOT


def test_a_division_is_underlined_explained_and_fixed(editor, folder):
    path = write(folder / "halve.onnxtxt", HALVE)
    editor.open(path)
    assert editor.expect("truncating-division")[0].line == 3
    until(editor.visible_hints, lambda hints: "int64[N]" in hints)
    editor.point("(ha|lf)")
    assert "int64[N]" in editor.hover()
    editor.point("D|iv")
    editor.act("Cast")
    editor.expect()
    editor.save()
    np.testing.assert_equal(run_on_3_4_5(onnx.parser.parse_model(path.read_text())), [1.5, 2, 2.5])


def test_a_fault_is_found_as_it_is_typed_and_a_completion_mends_it(editor, folder):
    path = write(folder / "layer.onnxtxt", LAYER.replace("Tanh (product)", "Tanh ()"))
    editor.open(path)
    editor.expect("operand-count")
    editor.point("Tanh (|)")
    editor.complete("prod", "product")
    editor.expect()
    editor.save()
    assert path.read_text() == LAYER
    editor.point("[0, |1, 2]")
    editor.overtype(4, "2, 1")
    assert editor.expect("shape-mismatch")[0].line == 5


def test_a_binary_model_is_fixed_and_saved_with_its_weights(editor, folder):
    path = write_binary(folder / "model.onnx")
    editor.open(path)
    assert len(editor.opened) < 1000
    editor.expect("truncating-division")
    editor.point("D|iv")
    editor.act("Cast")
    editor.expect()
    editor.save()
    assert_projects(path, [1.5, 2, 2.5])


def test_a_binary_model_is_edited_saved_undone_and_saved_and_a_weight_renamed(editor, folder):
    path = write_binary(folder / "model.onnx")
    original = onnx.load(path)
    editor.open(path)
    editor.point("{|2}")
    editor.overtype(1, "3")
    editor.save()
    assert_projects(path, [1, 1, 1])
    editor.undo()
    editor.save()
    assert onnx.load(path) == original

    editor.point("real, wei|ghts")
    editor.rename("projection")
    editor.save()
    assert [tensor.name for tensor in onnx.load(path).graph.initializer] == ["two", "projection"]
    assert_projects(path, [1, 2, 2])


def test_a_part_of_a_binary_model_is_extracted_with_its_weights(editor, folder):
    editor.open(write_binary(folder / "model.onnx"))
    editor.point("|Y = MatMul")
    editor.choose_action("Extract")
    until(editor.file_name, lambda name: name == "model.Y.onnxtxt")
    editor.save()
    until(lambda: (folder / "model.Y.onnxtxt").read_text())
    editor.save_as_model(folder / "part.onnx")
    until((folder / "part.onnx").exists)
    np.testing.assert_allclose(run_on_3_4_5(onnx.load(folder / "part.onnx")), [1, 2, 2] @ WEIGHTS, atol=1e-5)


def test_a_save_with_a_syntax_error_is_refused(editor, folder):
    path = write_binary(folder / "model.onnx")
    before = path.read_bytes()
    editor.open(path)
    editor.point("(X, two|)")
    editor.overtype(1, " ")
    assert "expected `)`" in editor.refused_save()
    assert path.read_bytes() == before


def test_a_save_over_somebody_elses_is_refused(editor, folder):
    path = write_binary(folder / "model.onnx")
    editor.open(path)
    editor.point("{|2}")
    editor.overtype(1, "3")
    theirs = onnx.load(path)
    theirs.producer_name = "somebody else"
    onnx.save(theirs, path)
    reason = editor.refused_save()
    assert "changed on disk" in reason or "is newer" in reason
    assert onnx.load(path) == theirs


def test_text_in_a_python_string_is_checked_and_fixed(editor, folder):
    indented = HALVE.replace("\n", "\n    ")
    path = write(folder / "model.py", f'import onnx\n\nmodel = onnx.parser.parse_model("""\n    {indented}""")\n')
    editor.open(path)
    assert editor.expect("truncating-division")[0].line == 6
    editor.point("(ha|lf)")
    assert "int64[N]" in editor.hover()
    editor.point("D|iv")
    editor.act("Cast")
    editor.expect()
    editor.save()
    names = runpy.run_path(str(path))
    np.testing.assert_equal(run_on_3_4_5(names["model"]), [1.5, 2, 2.5])


def test_text_in_a_cpp_string_is_checked(editor, folder):
    editor.open(write(folder / "model.cc", f'const char* code = R"ONNX(\n{HALVE})ONNX";\n'))
    assert editor.expect("truncating-division")[0].line == 4


@pytest.mark.parametrize(
    ("sample", "code", "cursor", "said"),
    [
        ("torch/size_through_int8.export.txt", "lossy-cast", "floor.default(t|o)", "i8[1]"),
        ("relax/integer_division.relax.py", "truncating-division", "R.divide(|x", "int64"),
        ("mil/size_through_int8.mil", "negative-size", "x=%narr|owed", "int8"),
        ("openvino/pool-keeps-padding.xml", "pooling-window", 'name="po|ol"', "1,3,4,4"),
        ("mxnet/pool-keeps-padding-symbol.json", "pooling-window", '"name": "po|ol"', "1,3,4,4"),
    ],
    ids=["torch", "relax", "mil", "openvino", "mxnet"],
)
def test_another_frameworks_file_is_checked(editor, folder, sample, code, cursor, said):
    write(folder / "tensorlint.toml", '[inputs]\ndata = "float[1,3,5,5]"\n')
    editor.open(Path(shutil.copy(ROOT / "tests/frameworks/samples" / sample, folder)))
    editor.expect(code)
    editor.point(cursor)
    assert said in editor.hover()


def test_a_core_ml_model_opens_as_text_that_is_checked_and_cannot_be_changed(editor, folder):
    package = shutil.copytree(CORE_ML_PACKAGE, folder / "small.mlpackage")
    model = package / "Data/com.apple.CoreML/model.mlmodel"
    before = model.read_bytes()
    editor.open(model)
    editor.expect("lossy-cast")
    editor.point("linear(x=%|x")
    assert "1,200" in editor.hover().replace(" ", "")
    assert model.read_bytes() == before


def test_a_program_in_a_log_is_checked(editor, folder):
    editor.open(Path(shutil.copy(ROOT / "tests/frameworks/samples/torch/size_through_int8.log", folder)))
    editor.expect("lossy-cast")


def test_dims_and_targets_are_chosen_and_outlast_a_restart(editor, folder):
    pool = "Y = MaxPool <kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (X)"
    text = f"{HEADER.replace('21', '22')}pool (float[1,3,H,H] X) => (float[1,3,?,?] Y) {{\n  {pool}\n}}\n"
    editor.open(write(folder / "pool.onnxtxt", text))
    until(editor.visible_hints)
    editor.bind_dim("H", 5)
    until(editor.visible_hints, lambda hints: "float[1,3,3,3]" in hints)
    editor.expect()
    editor.choose_target("openvino")
    editor.expect("differs-on-target")
    editor.restart()
    editor.expect("differs-on-target")
    editor.choose_target("openvino")
    editor.expect()
    editor.bind_dim("H", None)
    until(editor.visible_hints, lambda hints: "H" in hints)
    assert "tensorlint" in editor.log()


def test_an_exporters_names_are_shown_short(editor, folder):
    editor.open(write(folder / "long.onnxtxt", LAYER.replace("product", '"/encoder/layer/MatMul_output_0"')))
    until(editor.hidden_text, lambda pieces: pieces == ["/encoder/layer/", "_output_0"])


def test_the_graph_runs(editor, folder):
    text = f"{HEADER}square () => (float[2] Y) <float[2] x = {{1.5, -3}}> {{\n  Y = Mul (x, x)\n}}\n"
    editor.open(write(folder / "square.onnxtxt", text))
    assert "2.25, 9" in editor.run_graph()


def test_a_run_shows_its_inputs_and_takes_typed_ones(editor, folder):
    editor.open(write(folder / "halve.onnxtxt", HALVE))
    assert "seeded X: int64[2] {" in until(editor.run_graph, lambda text: "seeded" in text)
    shown = editor.run_graph_with("X", "[3, 4, 5]")
    assert "given X: int64[3] {3, 4, 5}" in shown
    assert "{1, 2, 2}" in shown


def test_a_flood_of_errors_in_a_long_file_leaves_hints_and_hovers_working(editor, folder):
    editor.open(write(folder / "flood.onnxtxt", chain(6000).replace("Relu (", "Softmax <axis = 7> (", 5000)))
    assert until(editor.problems)[0].code == "invalid-axis"
    editor.point("v59|00 =")
    until(editor.visible_hints, lambda hints: "float[N,8]" in hints)
    assert "v5900" in editor.hover()
