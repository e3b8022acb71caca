"""What only the Neovim plugin does."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from editor import until
from editor_samples import BROKEN_LAYER, CORE_ML_PACKAGE, HALVE, LAYER, assert_projects, write, write_binary
from neovim_driver import PLUGIN, Neovim
from tool import BINARY, ROOT

CAPTURES = """
local line, column = unpack(vim.api.nvim_win_get_cursor(0))
vim.treesitter.get_parser():parse(true)
return vim.tbl_map(function(it) return it.lang .. " " .. it.capture end,
  vim.treesitter.get_captures_at_pos(0, line - 1, column))
"""


def test_health_names_the_program_and_the_parser(neovim):
    report = neovim.health()
    assert f"at {BINARY}" in report
    assert "parser is loaded" in report
    assert "ERROR" not in report


def test_a_missing_program_is_explained_but_not_to_those_who_edit_python(neovim_home, folder):
    neovim = Neovim(neovim_home, program=folder / "absent")
    neovim.edit(write(folder / "model.py", f'"""{HALVE}"""'))
    assert neovim.lua("vim.wait(50) return #notes") == 0
    neovim.edit(write(folder / "halve.onnxtxt", HALVE))
    assert "cannot find the program" in neovim.notes()
    assert "ERROR cannot find the program" in neovim.health()
    neovim.quit()


def test_the_trail_leads_to_the_cause(neovim, folder):
    neovim.open(write(folder / "layer.onnxtxt", BROKEN_LAYER))
    neovim.go(neovim.expect("shape-mismatch")[0].line, 1)
    neovim.nvim.command("Tensorlint trail")
    assert 3 in [item["lnum"] for item in neovim.nvim.funcs.getloclist(0)]


def test_commands_complete_take_arguments_and_refuse_wrong_ones(neovim, folder):
    neovim.open(write(folder / "layer.onnxtxt", LAYER))
    for typed, offers in [("t", ["targets", "trail"]), ("targets op", ["openvino"]), ("dims ", ["N="])]:
        assert neovim.nvim.funcs.getcompletion(f"Tensorlint {typed}", "cmdline") == offers
    for words, answer in [
        ("targets openvino tvm", "checking with openvino tvm"),
        ("targets caffe", "caffe is no target"),
        ("dims N=2", "checking with openvino tvm N=2"),
        ("dims M=2", "its dims are: N"),
        ("dims N=two", "expected NAME=SIZE"),
        ("targets none", "checking with N=2"),
        ("dance", "dance is no command"),
    ]:
        neovim.nvim.command(f"Tensorlint {words}")
        assert answer in neovim.notes()
    neovim.changing(":Tensorlint static N=16<CR>")
    assert "float[16,4,6] features" in neovim.text()


def test_a_model_is_saved_under_other_names_and_in_either_form(neovim, folder):
    path = write_binary(folder / "my model.ONNX")
    original = path.read_bytes()
    neovim.open(path)
    neovim.point("{|2}")
    neovim.overtype(1, "3")
    neovim.nvim.command(f"write {folder / 'copy.onnxtxt'}")
    assert neovim.nvim.current.buffer.options["modified"]
    neovim.nvim.command(f"saveas {folder / 'other.onnx'}")
    assert_projects(folder / "other.onnx", [1, 1, 1])
    until(neovim.text, lambda text: '"other.onnx"' in text)
    neovim.point("{|2}")
    neovim.overtype(1, "1")
    neovim.save()
    assert_projects(folder / "other.onnx", [3, 4, 5])
    neovim.edit(folder / "copy.onnxtxt")
    neovim.nvim.command(f"write {folder / 'back.onnx'}")
    assert_projects(folder / "back.onnx", [1, 1, 1])
    assert path.read_bytes() == original


def test_a_model_follows_its_file_and_a_forced_save_goes_over_a_change(neovim, folder):
    path = write_binary(folder / "model.onnx")
    model = onnx.load(path)
    neovim.open(path)
    model.producer_name = "first"
    onnx.save(model, path)
    neovim.nvim.command("doautocmd FocusGained")
    assert "first" in neovim.text()
    neovim.edit(path)
    neovim.point("{|2}")
    neovim.overtype(1, "3")
    write_binary(path)
    neovim.nvim.command("write!")
    assert_projects(path, [1, 1, 1])


def test_a_model_is_never_replaced_by_text(neovim, folder):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    neovim.edit(write(folder / "pointer.onnx", pointer))
    assert "LFS" in neovim.notes()
    neovim.nvim.command("write!")
    assert "not written" in neovim.notes()
    assert (folder / "pointer.onnx").read_text() == pointer

    neovim.open(write_binary(folder / "model.onnx"))
    neovim.nvim.command("1,2write!")
    assert "whole" in neovim.notes()
    assert_projects(folder / "model.onnx", [1, 2, 2])


def test_it_joins_a_python_buffer_only_for_a_graph_and_beside_the_users_server(neovim, folder):
    ruff = [sys.executable, "-m", "ruff", "server"]
    neovim.lua("vim.lsp.config('ruff', {cmd = ..., filetypes = {'python'}}) vim.lsp.enable('ruff')", ruff)
    neovim.edit(write(folder / "model.py", "x   =   absent\n"))
    neovim.expect("F821")
    assert not neovim.servers()
    neovim.nvim.current.buffer.append(f'text = """{HALVE}"""'.split("\n"))
    neovim.save()
    until(neovim.problems, lambda found: {it.code for it in found} == {"F821", "truncating-division"})
    neovim.lua("vim.lsp.buf.format({timeout_ms = 60000})")
    assert "x = absent" in neovim.text()


def test_tree_sitter_highlights_and_folds(neovim, folder):
    neovim.open(write(folder / "layer.onnxtxt", LAYER))
    until(lambda: neovim.nvim.current.buffer.vars.get("ts_highlight"))
    neovim.point("Mat|Mul")
    assert "onnx function.call" in neovim.lua(CAPTURES)
    neovim.nvim.command("setlocal foldmethod=expr")
    until(lambda: [neovim.nvim.funcs.foldlevel(line) for line in (1, 4)] == [0, 1])


def test_without_the_parser_there_is_plain_syntax(neovim, folder):
    neovim.lua("require('tensorlint').setup({treesitter = false})")
    neovim.open(write(folder / "layer.onnxtxt", LAYER))
    neovim.point("Mat|Mul")
    assert neovim.nvim.eval("synIDattr(synID(line('.'), col('.'), 1), 'name')") == "onnxOperator"


def test_indentation_follows_the_brackets(neovim, folder):
    text = """g (bool c) => (float y)
<
  float "odd (" = {1},
  float two = {2}  # a ( comment
>
{
  y = If (c) <
    then_branch = yes () => (float a) {
      a = Identity (two)
    },
    else_branch = no () => (float b) { b = Neg (two) }
  >
  z = Neg (y)
}
"""
    neovim.edit(write(folder / "flat.onnxtxt", "".join(line.lstrip() for line in text.splitlines(keepends=True))))
    neovim.keys("gg=G")
    assert neovim.text() == text


@pytest.mark.parametrize(
    ("language", "name", "program"),
    [("python", "model.py", f'text = """{HALVE}"""\n'), ("cpp", "model.cc", f'auto text = R"ONNX({HALVE})ONNX";\n')],
    ids=["python", "cpp"],
)
def test_strings_are_highlighted_as_onnx(neovim, folder, language, name, program):
    """Neovim comes with neither host's parser, so they are built from the crates that the server uses."""
    words = ["cargo", "metadata", "--format-version", "1", "--locked", "--filter-platform", "host-tuple"]
    packages = json.loads(subprocess.check_output(words, cwd=ROOT))["packages"]
    crate = next(Path(it["manifest_path"]).parent for it in packages if it["name"] == f"tree-sitter-{language}")
    library = folder / f"{language}.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-I", crate / "src", *crate.glob("src/*.c"), "-o", library], check=True)
    neovim.lua(
        "local language, path = ... vim.treesitter.language.add(language, {path = path})", language, str(library)
    )
    neovim.edit(write(folder / name, program))
    neovim.lua("vim.treesitter.start()")
    neovim.point("D|iv")
    until(lambda: neovim.lua(CAPTURES), lambda captures: "onnx function.call" in captures)


def test_the_help_has_every_command_and_current_tags(neovim, folder):
    (folder / "tensorlint.txt").write_text((PLUGIN / "doc/tensorlint.txt").read_text())
    neovim.nvim.command(f"helptags {folder}")
    tags = (PLUGIN / "doc/tags").read_text()
    assert tags == (folder / "tags").read_text()
    for command in neovim.nvim.funcs.getcompletion("Tensorlint ", "cmdline"):
        assert f":Tensorlint-{command}\t" in tags


def test_a_core_ml_package_opens_as_text_and_is_never_written(neovim, folder):
    package = shutil.copytree(CORE_ML_PACKAGE, folder / "with space.mlpackage")
    neovim.open(package)
    assert "linear(x=%x" in neovim.text()
    neovim.expect("lossy-cast")
    neovim.nvim.command("edit")
    assert neovim.text() == neovim.opened
    assert not neovim.nvim.current.buffer.options["modifiable"]
    neovim.nvim.command("write")
    assert "can only be read" in neovim.notes()
