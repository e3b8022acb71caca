"""What only the VS Code extension does."""

import json

import pytest
from editor import until
from editor_samples import BROKEN_LAYER, HALVE, assert_projects, stack_of_layers, write, write_binary
from tool import BINARY


def test_the_picture_marks_the_trail_follows_edits_and_jumps_on_a_click(vscode, folder):
    vscode.open(write(folder / "layer.onnxtxt", BROKEN_LAYER.replace("active", '"<b>active"')))
    vscode.expect("shape-mismatch")
    picture = vscode.picture()
    picture.locator(".box.error", has_text="MatMul").wait_for()
    assert picture.locator(".box.trail", has_text="Transpose").count() == 1
    assert picture.locator(".edge.trail", has_text="float[N,6,4]").count() == 2
    assert picture.locator(".box", has_text="<b>active").count() == 1

    picture.locator(".box", has_text="Transpose").click()
    vscode.find('[id="status.editor.selection"]', has_text="Ln 3,").wait_for()
    vscode.point("[0, |2, 1]")
    vscode.overtype(4, "1, 2")
    picture.locator(".edge", has_text="float[N,4,8]").first.wait_for()
    until(lambda: picture.locator(".trail").count() == 0)


def test_the_overview_opens_modules_marks_faults_and_finds_nodes(vscode, folder):
    vscode.open(write(folder / "stack.onnxtxt", stack_of_layers(faulty=30)))
    vscode.expect("invalid-axis")
    vscode.go(3, 1)
    picture = vscode.picture()
    assert "1 fault" in picture.locator(".box.module.error", has_text="layer.0–39 ×40").text_content()
    picture.locator(".box.module", has_text="×40").click()
    picture.locator(".box.module.error", has_text="layer.30").click()
    product = picture.locator(".box.layer", has_text="B {1, 2, 3, 4}")
    product.wait_for()
    assert picture.locator(".box.error", has_text="axis = 7").count() == 1

    middle = product.bounding_box()
    x, y = middle["x"] + middle["width"] / 2, middle["y"] + middle["height"] / 2
    vscode.page.mouse.move(x, y)
    vscode.page.mouse.down()
    vscode.page.mouse.move(x + 15, y + 5, steps=5)
    vscode.page.mouse.up()
    width = picture.locator("svg").get_attribute("width")
    picture.locator("#larger").click()
    until(lambda: picture.locator("svg").get_attribute("width") != width)
    vscode.command("View: Focus First Editor Group")
    assert vscode.cursor_line() == 3

    picture.locator("#search").fill("tanh layer.7/")
    picture.locator("#matches button", has_text="layer.7").click()
    picture.locator(".box.focus", has_text="layer.7/Tanh").wait_for()
    vscode.command("View: Close Editor")
    until(lambda: picture.locator(".box").count() == 0)


def test_a_model_is_saved_under_another_name_with_its_weights(vscode, folder):
    path = write_binary(folder / "model.onnx")
    vscode.open(path)
    vscode.point("{|2}")
    vscode.overtype(1, "3")
    vscode.press("Control+Shift+s")
    vscode.find(".quick-input-list .monaco-list-row:visible", has_text="model.onnx").wait_for()
    vscode.find(".quick-input-box input").fill(str(folder / "other.onnx"))
    vscode.press("Enter")
    until(vscode.file_name, lambda name: name == "other.onnx.onnxtxt")
    assert_projects(folder / "other.onnx", [1, 1, 1])
    assert_projects(path, [1, 2, 2])


def test_onnx_text_is_formatted_and_python_is_left_to_its_own_formatter(vscode, folder):
    path = write(folder / "halve.onnxtxt", HALVE.replace("half = Div", "half   =   Div"))
    vscode.open(path)
    vscode.expect("truncating-division")
    vscode.command("Format Document")
    until(vscode.is_dirty)
    vscode.save()
    assert "half = Div" in path.read_text()
    vscode.tidy()
    vscode.open(write(folder / "plain.py", "x   =   1\n"))
    vscode.command("Format Document")
    until(lambda: "no formatter" in vscode.shown(".monaco-dialog-box"))


def test_a_missing_program_is_explained_and_the_setting_takes_effect_at_once(vscode, folder, workspace):
    settings = workspace / ".vscode" / "settings.json"
    settings.parent.mkdir(exist_ok=True)
    vscode.open(write(folder / "halve.onnxtxt", HALVE))
    try:
        settings.write_text(json.dumps({"tensorlint.path": str(folder / "absent")}))
        assert "absent, which is not a program" in vscode.notes()
        vscode.expect()
    finally:
        settings.write_text(json.dumps({"tensorlint.path": str(BINARY)}))
    vscode.expect("truncating-division")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"\x08\x0a\x3a\xff\x01\x0a\x10", "truncated"),
    ],
    ids=["pointer", "truncated"],
)
def test_a_model_that_cannot_be_read_shows_why(vscode, folder, content, said):
    (folder / "model.onnx").write_bytes(content)
    assert said in vscode.refusal_to_open(folder / "model.onnx")
