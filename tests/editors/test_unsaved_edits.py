"""A binary model is exported again, renamed or saved half-typed while it is open. No edit and no export is lost."""

import pytest
from editor import until
from editor_samples import export, result_of


def change_two_to_three(editor):
    editor.point("{|2")
    editor.overtype(1, "3")


def test_a_new_export_is_run_and_hovered_with_its_new_weights(editor, folder):
    path = export(folder / "model.onnx", 10)
    editor.open(path)
    assert "12" in editor.run_graph()
    export(path, 50)
    until(editor.run_graph, lambda text: "52" in text)
    editor.focus()
    editor.point("t|op =")
    until(editor.hover, lambda text: "50" in text)

    export(path, 70, "Mul")
    editor.focus()
    until(editor.run_graph, lambda text: "140" in text)


def test_an_edit_is_saved_after_an_export_of_the_same_bytes(editor, folder):
    path = export(folder / "model.onnx", 10)
    editor.open(path)
    change_two_to_three(editor)
    export(path, 10)
    editor.save()
    assert result_of(path) == 13


@pytest.mark.parametrize("external", [True, False], ids=["external", "inside"])
def test_neovim_keeps_edits_under_another_name_after_a_new_export(neovim, folder, external):
    path = export(folder / "model.onnx", 11 + external, external=external)
    neovim.open(path)
    change_two_to_three(neovim)
    neovim.await_copy_of(path)
    export(path, 50, "Mul", external)
    neovim.focus()
    assert "changed on disk" in neovim.notes()

    neovim.nvim.command("Tensorlint compare")
    assert any("Mul" in "".join(window.buffer[:]) for window in neovim.nvim.windows)
    neovim.nvim.command("diffoff! | only")
    assert ":saveas" in neovim.refused_save()
    neovim.nvim.command(f"saveas {folder / 'mine.onnx'}")
    assert (result_of(folder / "mine.onnx"), result_of(path)) == (14 + external, 100)


def test_neovim_follows_a_rename(neovim, folder):
    path, renamed = export(folder / "model.onnx", 10, external=False), folder / "renamed.onnx"
    neovim.open(path)
    change_two_to_three(neovim)
    # What a file explorer does.
    path.rename(renamed)
    neovim.nvim.current.buffer.name = str(renamed)
    assert '"renamed.onnx"' in neovim.text()
    neovim.nvim.command("write!")
    assert result_of(renamed) == 13
    assert not path.exists()


def test_neovim_goes_on_saving_by_itself_after_a_half_typed_line(neovim, folder):
    path = export(folder / "model.onnx", 10)
    neovim.open(path)
    neovim.nvim.command("autocmd InsertLeave <buffer> ++nested silent update")
    neovim.point("{|2")
    neovim.overtype(1, "(")
    assert "syntax error" in neovim.notes()
    assert result_of(path) == 12
    change_two_to_three(neovim)
    assert result_of(path) == 13


@pytest.mark.parametrize("external", [True, False], ids=["external", "inside"])
def test_vscode_keeps_edits_under_another_name_after_a_new_export(vscode, folder, external):
    path = export(folder / "model.onnx", 11 + external, external=external)
    vscode.open(path)
    change_two_to_three(vscode)
    vscode.await_copy_of(path)
    export(path, 50, "Mul", external)
    assert "changed on disk" in vscode.notes()

    vscode.answer("Compare")
    until(lambda: vscode.shown(".monaco-diff-editor"), lambda text: "Mul" in text and "Add" in text)
    vscode.answer("Keep Edits As")
    vscode.save_dialog(folder / "mine.onnx")
    until(vscode.file_name, lambda name: name == "mine.onnx.onnxtxt")
    assert (result_of(folder / "mine.onnx"), result_of(path)) == (14 + external, 100)
    assert not vscode.is_dirty()


def test_vscode_discards_edits_and_reloads_after_a_new_export(vscode, folder):
    path = export(folder / "model.onnx", 10)
    vscode.open(path)
    change_two_to_three(vscode)
    export(path, 50, "Mul")
    vscode.answer("Discard Edits and Reload")
    until(lambda: "Mul" in vscode.shown(".editor-instance .view-line") and not vscode.is_dirty())
    change_two_to_three(vscode)
    vscode.save()
    assert result_of(path) == 150


def test_vscode_saves_with_its_own_save_as_after_a_new_export(vscode, folder):
    path = export(folder / "model.onnx", 21)
    vscode.open(path)
    change_two_to_three(vscode)
    vscode.await_copy_of(path)
    export(path, 50, "Mul")
    vscode.command("File: Save As...")
    vscode.save_dialog(folder / "mine.onnx.onnxtxt")
    until(vscode.file_name, lambda name: name == "mine.onnx.onnxtxt")
    until(lambda: vscode.shown(".editor-instance .view-line"), lambda text: "mine.onnx.data" in text)
    assert (result_of(folder / "mine.onnx"), result_of(path)) == (24, 100)


def test_vscode_saves_after_the_window_is_reloaded(vscode, folder):
    path = export(folder / "model.onnx", 10)
    vscode.open(path)
    change_two_to_three(vscode)
    vscode.reload_window(path)
    vscode.focus()
    vscode.save()
    assert result_of(path) == 13


def test_vscode_does_not_overwrite_a_new_export_after_a_reload_and_a_comparison(vscode, folder):
    path = export(folder / "model.onnx", 10)
    vscode.open(path)
    change_two_to_three(vscode)
    vscode.reload_window(path)
    export(path, 50, "Mul")
    vscode.command("File: Compare Active File with Saved")
    until(lambda: "Mul" in vscode.shown(".monaco-diff-editor"))
    vscode.command("View: Close Editor")
    vscode.focus()
    vscode.press("Control+s")
    until(vscode.notes, lambda text: "Failed to save" in text)
    assert vscode.is_dirty()
    assert result_of(path) == 100


def test_vscode_follows_a_rename_in_the_explorer(vscode, workspace):
    # The Explorer draws only the rows that fit, so this folder must sort first.
    folder = workspace / "0-renaming"
    folder.mkdir()
    path = export(folder / "before.onnx", 10, external=False)
    vscode.open(path)
    change_two_to_three(vscode)
    vscode.rename_in_explorer(path, "after.onnx")
    until(lambda: vscode.shown(".tab .label-name"), lambda names: names == "after.onnx.onnxtxt")
    until(lambda: "float {13}" in vscode.visible_hints())
    vscode.expect()
    vscode.save()
    assert result_of(folder / "after.onnx") == 13
    assert not path.exists()


def test_vscode_goes_on_saving_by_itself_after_a_half_typed_line(vscode, folder):
    path = export(folder / "model.onnx", 10)
    vscode.open(path)
    vscode.command("File: Toggle Auto Save")
    try:
        vscode.point("{|2")
        vscode.page.keyboard.type("(")
        vscode.find(".statusbar-item", has_text="Model not written yet").wait_for()
        assert vscode.shown(".notification-list-item-message") == ""
        assert result_of(path) == 12

        # The tab looks saved, so closing it must not lose the text.
        vscode.command("View: Close Editor")
        vscode.answer("Open")
        until(lambda: "{(" in vscode.shown(".editor-instance .view-line"))
        vscode.focus()
        vscode.point("{|2")
        vscode.press("Delete")
        vscode.press("Delete")
        vscode.page.keyboard.type("3")
        until(lambda: result_of(path) == 13)
        until(lambda: "Model not written yet" not in vscode.shown(".statusbar-item"))
    finally:
        vscode.command("File: Toggle Auto Save")
