"""Installs tensorlint by each route of docs/install.md, outside the checkout, and does the main job with each.

The routes from git take what is committed. Each of cargo, wheel and pre-commit compiles the program.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import numpy as np
import onnx

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))

from editor import Editor
from editor_samples import BROKEN_LAYER, HALVE, LAYER, run_on_3_4_5, write
from neovim_driver import PLUGIN, Neovim
from tool import BINARY, ROOT
from vscode_driver import launch, package

URL = ROOT.as_uri()


def run(*words: object, status: int = 0, **options: object) -> str:
    done = subprocess.run(list(map(str, words)), check=False, stdout=subprocess.PIPE, text=True, **options)
    assert done.returncode == status, f"{words} ended with {done.returncode}:\n{done.stdout}"
    return done.stdout


def assert_fixed(path: Path) -> None:
    np.testing.assert_equal(run_on_3_4_5(onnx.parser.parse_model(path.read_text())), [1.5, 2, 2.5])


def main_job_on_the_command_line(program: Path) -> None:
    path = write(Path("halve.onnxtxt"), HALVE)
    assert "truncating-division" in run(program, "check", "--deny-warnings", path, status=1)
    run(program, "check", "--fix", "--unsafe-fixes", path)
    assert_fixed(path)
    asking = 'source <("$0" completions bash); COMP_WORDS=(tensorlint che) COMP_CWORD=1; _tensorlint tensorlint che tensorlint'
    assert run("bash", "-c", asking + '; echo "${COMPREPLY[@]}"', program) == "check\n"


def main_job_in(editor: Editor) -> None:
    path = write(Path("halve.onnxtxt").resolve(), HALVE)
    editor.open(path)
    editor.expect("truncating-division")
    editor.point("D|iv")
    editor.act("Cast")
    editor.expect()
    editor.save()
    assert_fixed(path)


class Routes:
    """Each route runs in a fresh working folder. The editors use the program of the last route that made one."""

    def __init__(self, building: list[str]) -> None:
        self.building, self.program = building, BINARY

    def cargo(self) -> None:
        run("cargo", "install", "--locked", "--git", URL, "tensorlint", "--root", Path.cwd(), *self.building)
        self.program = Path("bin/tensorlint").resolve()
        main_job_on_the_command_line(self.program)

    def wheel(self) -> None:
        run(sys.executable, "-m", "maturin", "build", "--out", Path.cwd(), *self.building, cwd=ROOT)
        run(sys.executable, "-m", "venv", "venv")
        run("venv/bin/pip", "install", "--no-index", *Path().glob("*.whl"))
        self.program = Path("venv/bin/tensorlint").resolve()
        main_job_on_the_command_line(self.program)
        # The package's tests, with nothing of the checkout on the path, and no hint of where the program is.
        run("venv/bin/pip", "install", "--quiet", "pytest", "onnx", "onnxruntime")
        environment = {name: value for name, value in os.environ.items() if name not in ("TENSORLINT", "PYTHONPATH")}
        tests = ["-c", os.devnull, "-p", "no:cacheprovider", "-q", ROOT / "tests/package"]
        print(run("venv/bin/python", "-m", "pytest", *tests, env=environment))

    def vsix(self) -> None:
        """In Restricted Mode, in a workspace that names a program of its own."""
        here = Path.cwd()
        Path(".vscode").mkdir()
        write(here / "impostor", f"#!/bin/sh\ntouch {here}/was-run\n").chmod(0o755)
        write(Path(".vscode/settings.json"), json.dumps({"tensorlint.path": str(here / "impostor")}))
        vsix = package(here / "tensorlint.vsix", self.program)
        with launch(
            here.with_suffix(".home"), here, vsix, {"security.workspace.trust.startupPrompt": "never"}, False
        ) as editor:
            editor.find('[id^="status.workspaceTrust"]', has_text="Restricted Mode").wait_for()
            main_job_in(editor)
            assert "bundled with the extension" in editor.log()
        assert not Path("was-run").exists()

    def vim_pack(self) -> None:
        """With the very lines of the help file."""
        lines = (PLUGIN / "doc/tensorlint.txt").read_text().split("With vim.pack")[1].split(">lua")[1].split("\n<")[0]
        agreeing = f"vim.fn.confirm = function() return 1 end vim.env.PATH = [[{self.program.parent}:]] .. vim.env.PATH"
        editor = Neovim(Path("home").resolve(), setup=agreeing + textwrap.dedent(lines).replace("URL", URL))
        main_job_in(editor)
        assert "parser is loaded" in editor.health()
        editor.quit()

    def pre_commit(self) -> None:
        revision = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
        hooks = "[{id: tensorlint}, {id: tensorlint-fmt}]"
        write(Path(".pre-commit-config.yaml"), f"repos: [{{repo: '{URL}', rev: '{revision}', hooks: {hooks}}}]\n")
        write(Path("plain.py"), "x = 1\n")
        path = write(Path("layer.onnxtxt"), BROKEN_LAYER.replace("Y = Tanh", "Y   =   Tanh"))
        run("git", "init", "--quiet")
        run("git", "add", ".")
        more = {"PRE_COMMIT_HOME": str(Path(".git/cache").resolve()), "MATURIN_PEP517_ARGS": shlex.join(self.building)}
        words = [sys.executable, "-m", "pre_commit", "run", "--all-files"]
        assert "shape-mismatch" in run(*words, status=1, env=os.environ | more)
        assert "Y = Tanh" in path.read_text()
        write(path, LAYER)
        run(*words, "tensorlint", env=os.environ | more)


def main() -> None:
    names = ["cargo", "wheel", "vsix", "vim-pack", "pre-commit"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--route", action="append", choices=names, help="only this route (repeatable)")
    parser.add_argument("--profile", default="release", help="cargo's profile; dev builds much sooner")
    parser.add_argument("--cargo-config", type=Path, help="a cargo configuration file, to share a build folder")
    arguments = parser.parse_args()
    sharing = ["--config", str(arguments.cargo_config.resolve())] if arguments.cargo_config else []
    routes = Routes(["--profile", arguments.profile, *sharing])
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.route or names:
            start = time.monotonic()
            os.chdir(tempfile.mkdtemp(dir=scratch))
            getattr(routes, name.replace("-", "_"))()
            print(f"{name}: installed and did the main job, in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
