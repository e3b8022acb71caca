"""An export's shapes and faults in the Python module that it came from. The expected shapes are PyTorch's."""

import json
import os
import shutil
import time
from collections import Counter

import pytest
from exported_encoder import SAMPLES, copy_encoder, export_again
from source_hints import hints, judge
from stdio_client import Client, position
from tool import BINARY, TIMEOUT_SECONDS

WHOLE = {"start": position(0, 0), "end": position(1000, 0)}


class Module(Client):
    """A Python file that is open in a workspace."""

    def __init__(self, path, folder, **settings):
        super().__init__(BINARY, path, kernels=True, settings=settings, folder=folder)
        self.text = path.read_bytes().decode()
        self.open(self.text, "python")

    def faults(self):
        """Waits until there are any."""
        if not self.latest:
            self.wait(lambda _: self.latest)
        return self.latest

    def hints(self):
        found = self.request("textDocument/inlayHint", {"textDocument": self.document, "range": WHOLE})
        return {it["position"]["line"] + 1: it["label"] for it in found}

    def hover(self, line, column):
        place = {"textDocument": self.document, "position": position(line - 1, column)}
        return self.request("textDocument/hover", place)["contents"]["value"]

    def exports(self):
        return self.request("tensorlint/exports", {"textDocument": self.document})

    def replace(self, old, new):
        assert old in self.text
        self.text = self.text.replace(old, new, 1)
        self.change((0, 0), (1000, 0), self.text)
        return self.diagnostics()


@pytest.fixture
def project(tmp_path):
    return copy_encoder(tmp_path / "project")


@pytest.fixture
def opened(project):
    modules = []

    def open_module(name="net.py", folder=project, **settings):
        modules.append(Module(project / name, folder, **settings))
        return modules[-1]

    yield open_module
    for module in modules:
        module.close()


@pytest.mark.parametrize(("model", "least"), [("model.onnx", 20), ("model.pt2", 32), ("traced.onnx", 3)])
def test_no_hint_is_wrong_on_lines_that_the_exporter_merges_drops_or_repeats(model, least, tmp_path):
    shutil.copy(SAMPLES / "traps/traps.py", tmp_path)
    shutil.copy(SAMPLES / "traps" / model, tmp_path)
    truth = json.loads((SAMPLES / "traps/truth.json").read_text())
    shown = hints(BINARY, tmp_path / "traps.py", model)
    verdicts = {place: judge(label, truth[place], {}) for place, label in shown.items()}
    assert [place for place, verdict in verdicts.items() if verdict == "wrong"] == []
    assert Counter(verdicts.values())["right"] >= least


def test_a_module_shows_its_exports_fault_shapes_and_ranges(opened, project):
    net = opened()
    (fault,) = net.faults()
    assert (fault["code"], fault["range"]["start"]) == ("non-finite", position(26, 8))
    assert fault["relatedInformation"][0]["location"]["uri"] == (project / "model.onnx").as_uri()
    assert net.hints()[29] == ": float[batch,seq,16]"
    # The ranges come later, with the spot-checks.
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while "from 0" not in (hover := net.hover(14, 9)):
        assert time.monotonic() < deadline, hover
    assert "blocks.1" in hover
    assert f"({(project / 'model.onnx').as_uri()}#L" in hover


def test_a_merged_transpose_gets_no_hint_and_an_untraced_split_does(opened):
    attention = opened("layers/attention.py")
    attention.next_export()
    shown = attention.hints()
    assert (shown[14], shown[15], shown.get(16)) == (": float[batch,seq,16]", ": float[batch,4,seq,4]", None)


def test_lines_are_followed_and_a_changed_one_shows_nothing(opened):
    net = opened()
    net.faults()
    before = net.hints()
    (fault,) = net.replace("class Net", "# A note.\n\nclass Net")
    assert fault["range"]["start"]["line"] == 28
    assert net.hints() == {line + 2 * (line > 18): label for line, label in before.items()}
    assert net.replace('float("-inf")', "-1e4") == []
    assert set(before) - {line - 2 * (line > 18) for line in net.hints()} == {27}
    # Only the first line of this statement is recorded.
    net.replace("dim=1,", "dim=2,")
    assert 32 not in net.hints()


def test_a_changed_line_does_not_move_to_its_double_in_another_class(opened):
    net = opened()
    net.faults()
    double = "\n\nclass Other(nn.Module):\n    def forward(self, total, count):\n        pooled = total / count\n"
    net.replace("        pooled = total / count\n        return pooled\n", "        return total / count\n" + double)
    assert max(net.hints()) == 33


@pytest.mark.parametrize(
    "as_saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("    ", "\t"),
        lambda text: text.replace("\n", "  \n"),
    ],
    ids=["crlf", "byte order mark", "tabs", "trailing blanks"],
)
def test_a_module_as_people_save_it_shows_the_same(as_saved, opened, project):
    clean = opened()
    clean.next_export()
    (project / "net.py").write_bytes(as_saved(clean.text).encode())
    saved = opened()
    saved.next_export()
    assert saved.hints() == clean.hints() != {}


def test_the_newest_export_is_shown_unless_a_setting_picks_another(opened, project):
    (project / "out").mkdir()
    export_again(project / "model.onnx", project / "out/later.onnx")
    os.utime(project / "model.onnx", (1e9, 1e9))
    net = opened()
    assert net.next_export() == str(project / "out/later.onnx")
    assert net.hints()[25] == ": float[batch,tokens,16]"
    assert net.exports()["all"] == [str(project / "out/later.onnx"), str(project / "model.onnx")]
    assert opened(exports={"net.py": "model.onnx"}).next_export() == str(project / "model.onnx")


def test_an_export_that_comes_and_goes_is_followed(opened, project):
    (project / "model.onnx").unlink()
    net = opened()
    assert net.hints() == {}
    export_again(SAMPLES / "encoder/model.onnx", project / "new.onnx")
    net.next_export()
    assert net.hints()[25] == ": float[batch,tokens,16]"
    (project / "new.onnx").unlink()
    while net.next_export():
        pass
    assert net.hints() == {}


def test_of_two_projects_with_one_module_each_shows_its_own_export(opened, project, tmp_path):
    other = copy_encoder(tmp_path / "other")
    export_again(other / "model.onnx", other / "model.onnx")
    net = opened(folder=tmp_path)
    assert net.next_export() == str(project / "model.onnx")
    assert net.exports()["all"] == [str(project / "model.onnx")]
