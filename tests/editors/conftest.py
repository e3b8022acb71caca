"""One VS Code serves every test, since it is slow to start. Each test has a Neovim of its own."""

import sys
import tempfile
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))

from neovim_driver import Neovim
from tool import BINARY, ROOT
from vscode_driver import launch, package


def pytest_collection_modifyitems(items):
    """VS Code's tests go last: once Playwright's event loop runs, pynvim cannot start its own."""
    items.sort(key=lambda item: "vscode" in item.nodeid)


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture
def folder(workspace):
    return Path(tempfile.mkdtemp(dir=workspace))


@pytest.fixture(scope="session")
def neovim_home(tmp_path_factory):
    """As after a first use, with the parser built."""
    home = tmp_path_factory.mktemp("neovim")
    first = Neovim(home)
    first.health()
    first.quit()
    return home


@pytest.fixture
def neovim(neovim_home):
    editor = Neovim(neovim_home)
    yield editor
    editor.quit()


@pytest.fixture(scope="session")
def running_vscode(tmp_path_factory, workspace):
    home = tmp_path_factory.mktemp("vscode")
    with launch(home, workspace, package(home / "tensorlint.vsix"), {"tensorlint.path": str(BINARY)}) as editor:
        yield editor


@pytest.fixture
def vscode(running_vscode, request):
    failures = request.session.testsfailed
    yield running_vscode
    if request.session.testsfailed > failures:
        running_vscode.page.screenshot(path=ROOT / "target" / "screenshots" / f"{request.node.name}.png")
    running_vscode.tidy()


@pytest.fixture(params=["neovim", "vscode"])
def editor(request):
    return request.getfixturevalue(request.param)
