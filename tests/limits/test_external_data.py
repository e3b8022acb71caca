"""No command reads or writes weights outside the model's folder, however their location is spelt."""

import struct
import subprocess
from pathlib import Path

import pytest
from capped import BINARY
from hostile import model

SECRET = struct.pack("<i", 1_234_567)
ESCAPES = ["../secret.bin", "sub/../../secret.bin", "{root}/from/secret.bin", "file-link", "folder-link/secret.bin"]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for folder in ("from/model/sub", "to/model"):
        Path(folder).mkdir(parents=True)
    Path("from/secret.bin").write_bytes(SECRET)
    Path("from/model/file-link").symlink_to("../secret.bin")
    Path("from/model/folder-link").symlink_to("..")


def tensorlint(*words):
    done = subprocess.run([BINARY, *words], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def write_model(location):
    data = f'int32[1] w = ["location": "{location}"]'
    Path("from/model/m.onnxtxt").write_text(model(["y = Identity(w)"], "", data, "int32[1] y"))
    return "from/model/m.onnxtxt"


def test_weights_inside_the_folder_are_read():
    Path("from/model/sub/w.bin").write_bytes(SECRET)
    status, said = tensorlint("run", write_model("sub/../sub/w.bin"))
    assert status == 0 and "1234567" in said


@pytest.mark.parametrize("location", ESCAPES)
def test_weights_outside_the_folder_are_not_read(location, tmp_path):
    path = write_model(location.format(root=tmp_path))
    for command in ("check", "infer", "run", "graph"):
        status, said = tensorlint(command, path)
        assert status == 1 and "outside the model's folder" in said and "1234567" not in said, command


@pytest.mark.parametrize("location", ESCAPES)
def test_weights_outside_the_folder_are_not_copied(location, tmp_path):
    path = write_model(location.format(root=tmp_path))
    for output in ("to/model/m.onnx", "to/model/m.onnxtxt"):
        assert "outside the model's folder" in tensorlint("convert", path, output)[1]
    assert not [file for file in Path("to").rglob("*") if file.is_file() and SECRET in file.read_bytes()]


@pytest.mark.parametrize(("link", "target"), [("sub", "../elsewhere"), ("sub/w.bin", "../../elsewhere/w.bin")])
def test_weights_are_not_written_through_a_link(link, target):
    Path("from/model/sub/w.bin").write_bytes(SECRET)
    Path("to/elsewhere").mkdir()
    Path("to/model", link).parent.mkdir(exist_ok=True)
    Path("to/model", link).symlink_to(target)
    status, said = tensorlint("convert", write_model("sub/w.bin"), "to/model/m.onnx")
    assert status == 2 and "through a link" in said
    assert not list(Path("to/elsewhere").iterdir()) and not Path("to/model/m.onnx").exists()


def test_a_sidecar_is_not_written_through_a_link():
    Path("from/model/w.bin").write_bytes(SECRET)
    assert tensorlint("convert", write_model("w.bin"), "from/model/m.onnx")[0] == 0
    Path("to/model/m.onnxtxt.data").symlink_to("../../from/secret.bin")
    status, said = tensorlint("convert", "from/model/m.onnx", "to/model/m.onnxtxt")
    assert status == 2 and "through a link" in said
    assert Path("from/secret.bin").read_bytes() == SECRET
