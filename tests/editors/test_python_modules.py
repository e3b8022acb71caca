"""A Python module beside its export, in each real editor."""

import os

from editor import until
from exported_encoder import copy_encoder, export_again


def own_encoder(folder):
    """Tests share a workspace, and each export goes with the module that is nearest to it."""
    return copy_encoder(folder) / "net.py"


def test_hints_and_faults_follow_inserted_lines_and_a_new_export(editor, folder):
    editor.open(own_encoder(folder))
    assert editor.expect("non-finite")[0].line == 27
    editor.point("|hidden = self.words")
    until(editor.visible_hints, lambda hints: "float[batch,1,1,seq]" in hints)

    editor.point("|class Net")
    editor.overtype(5, "# One.\n# Two.\nclass")
    until(editor.problems, lambda found: [problem.line for problem in found] == [29])
    editor.go(27, 9)
    until(editor.visible_hints, lambda hints: "float[batch,1,1,seq]" in hints)
    editor.save()

    export_again(folder / "model.onnx", folder / "model.onnx", lines_inserted=2, from_line=18)
    editor.expect()
    until(editor.visible_hints, lambda hints: "float[batch,1,1,tokens]" in hints)


def test_another_export_is_chosen(editor, folder):
    module = own_encoder(folder)
    export_again(folder / "model.onnx", folder / f"{folder.name}.onnx")
    os.utime(folder / f"{folder.name}.onnx", (1e9, 1e9))
    editor.open(module)
    editor.expect("non-finite")
    editor.choose_export(f"{folder.name}.onnx")
    editor.expect()


def test_a_name_leads_to_its_node_and_the_node_back_to_its_line(editor, folder):
    editor.open(own_encoder(folder))
    editor.expect("non-finite")
    editor.point("ke|ep = mask")
    assert "Cast" in editor.hover()
    editor.go_to_node()
    until(editor.file_name, lambda name: name.startswith("model.onnx"))
    until(lambda: editor.is_in_sight("= Cast"))
    until(editor.visible_hints)
    editor.go_to_source()
    until(editor.file_name, lambda name: name == "net.py")
    until(lambda: editor.cursor_line() == 26)


def test_a_model_opens_at_its_first_node_with_its_declarations_folded(editor, folder):
    editor.open(own_encoder(folder).with_name("model.onnx"))
    first = next(number for number, line in enumerate(editor.opened.split("\n"), 1) if "= Shape" in line)
    until(lambda: editor.cursor_line() == first)
    until(lambda: editor.is_in_sight("main_graph") and not editor.is_in_sight("int64[1] val_0,"))
