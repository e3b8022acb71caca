"""The user's own line in what `check` reports."""

import json
import shutil
import subprocess

import onnx
import pytest
from exported_encoder import SAMPLES, copy_encoder, with_traces
from stdio_client import Client, position
from tool import BINARY, ROOT, call

FAULTY = 'bias = (1 - keep) * float("-inf")'


@pytest.fixture
def project(tmp_path):
    return copy_encoder(tmp_path / "project")


def check(folder, model, form):
    words = [BINARY, "check", model, "--format", form]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False).stdout


def source_of(folder, model="model.onnx"):
    return json.loads(check(folder, model, "json"))["diagnostics"][0].get("source")


def retrace(project, change):
    onnx.save(with_traces(onnx.load(project / "model.onnx"), change), project / "model.onnx")


def test_each_format_names_the_line(project):
    expected = {"file": "net.py", "line": 27, "is_found": True, "function": "forward", "code": FAULTY, "module": None}
    assert source_of(project) == expected
    assert f"net.py:27: {FAULTY}" in check(project, "model.onnx", "text")
    assert check(project, "model.onnx", "concise").endswith("(from net.py:27)\n")
    assert check(project, "model.onnx", "github").startswith("::warning file=net.py,line=27,endLine=27,col=9,")
    place = json.loads(check(project, "model.onnx", "sarif"))["runs"][0]["results"][0]["locations"][0]
    assert place["physicalLocation"]["artifactLocation"]["uri"] == "net.py"
    assert place["physicalLocation"]["region"]["startLine"] == 27


def test_the_innermost_frame_of_the_users_is_named_with_its_module_and_so_are_the_steps(project):
    model = onnx.load(project / "model.onnx")
    del model.graph.value_info[:]
    merged = [node for node in model.graph.node if node.output == ["transpose_8"]]
    merged[0].attribute[0].ints[:] = [0, 2, 1, 3]
    onnx.save(model, project / "model.onnx")
    found = json.loads(check(project, "model.onnx", "json"))["diagnostics"]
    (fault,) = [it for it in found if it["code"] != "non-finite"]
    source = fault["source"]
    assert (source["file"], source["line"], source["module"]) == ("layers/attention.py", 18, "blocks.1.attention")
    assert 16 in [step["source"]["line"] for step in fault["related"] if "source" in step]


def test_a_line_that_has_moved_is_found_from_the_repositorys_root(project, tmp_path):
    (project / "net.py").write_text("# One.\n# Two.\n" + (project / "net.py").read_text())
    (tmp_path / "out").mkdir()
    shutil.move(project / "model.onnx", tmp_path / "out")
    assert check(tmp_path, "out/model.onnx", "github").startswith("::warning file=project/net.py,line=29,")


def test_a_line_that_has_changed_is_only_named(project):
    (project / "net.py").write_text((project / "net.py").read_text().replace('float("-inf")', "-1e4"))
    assert source_of(project) | {"file": "/build/app/net.py", "is_found": False} == source_of(project)
    annotation = check(project, "model.onnx", "github")
    assert annotation.startswith("::warning file=model.onnx,")
    assert "/build/app/net.py:27" in annotation


def test_a_path_from_windows_is_matched(project):
    retrace(project, lambda trace: trace.replace("/build/app/", "C:\\Users\\app\\").replace("/opt/env/", "C:\\env\\"))
    assert source_of(project)["file"] == "net.py"


@pytest.mark.parametrize("way", ["absolute", "relative", "link"])
def test_a_recorded_path_never_leads_out_of_the_project(way, project, tmp_path):
    shutil.move(project / "net.py", tmp_path / "net.py")
    if way == "link":
        (project / "net.py").symlink_to(tmp_path / "net.py")
    retrace(project, lambda trace: trace.replace("/build/app", ".." if way == "relative" else str(tmp_path)))
    assert not source_of(project)["is_found"]


def test_a_trace_stays_text(project):
    retrace(project, lambda trace: trace.replace("net.py", "\x1b[2J,line=1::x.py").replace("keep", "\x1b[31m"))
    for form in ("text", "concise", "github"):
        assert "\x1b" not in check(project, "model.onnx", form)


def test_text_with_its_sidecar_keeps_the_lines(project):
    assert call("convert", project / "model.onnx", project / "model.onnxtxt").status == 0
    assert source_of(project, "model.onnxtxt")["line"] == 27
    assert check(project, "model.onnxtxt", "github").startswith("::warning file=model.onnxtxt,")


def test_a_printed_program_names_the_line_in_its_comment(tmp_path):
    source = source_of(tmp_path, ROOT / "tests/frameworks/samples/torch/size_through_int8.export.txt")
    assert (source["file"], source["function"], source["is_found"]) == ("models.py", "forward", False)


@pytest.mark.parametrize("model", ["model.onnx", "model.pt2", "traced.onnx"])
def test_a_node_of_each_kind_of_export_hovers_with_its_line_and_leads_there(model, tmp_path):
    module = shutil.copy(SAMPLES / "traps/traps.py", tmp_path / "traps.py")
    path = shutil.copy(SAMPLES / "traps" / model, tmp_path / model)
    text = call("view", path).stdout
    line, written = next((at, it) for at, it in enumerate(text.splitlines()) if "= Exp" in it or "aten.exp." in it)
    client = Client(BINARY, path, kernels=False, folder=tmp_path)
    client.open(text, "torch-export" if model.endswith("pt2") else "onnx")
    place = {"textDocument": client.document, "position": position(line, written.rindex(" = ") + 3)}
    hover, found = (client.request(f"textDocument/{method}", place) for method in ("hover", "declaration"))
    client.close()
    assert found["uri"] == module.as_uri()
    assert "i.exp()" in module.read_text().splitlines()[found["range"]["start"]["line"]]
    assert f"traps.py:{found['range']['start']['line'] + 1}" in hover["contents"]["value"]
