"""No command loses weights, widens access, or changes bytes that something else refers to."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from binary_samples import (
    FLOAT,
    Editor,
    load,
    replaced,
    run_in_onnxruntime,
    runnable,
    save_with_external_data,
    tensorlint,
    weight,
)
from onnx import helper
from tool import BINARY

HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'


def stderr_of(*words, text=None):
    done = subprocess.run([BINARY, *map(str, words)], input=text, capture_output=True, text=True, check=False)
    return done.stderr


def kept_copy(notes):
    return Path(re.search(r"kept for a week as (.*)", notes)[1])


def with_unused_head():
    model = runnable()
    model.graph.initializer.append(weight("head", 4, 100, seed=1))
    model.graph.node.append(helper.make_node("MatMul", ["z", "head"], ["unused"]))
    return model


def with_fixable_fault():
    model = runnable()
    model.graph.node.append(helper.make_node("Neg", ["z"], ["unused"]))
    return model


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize(
    "text",
    [
        "Notes for Monday\nloss = mean(x) looks wrong (see the log)\n",
        "epoch 1 loss = 0.5\nepoch 2 loss = 0.25\n",
        "y = Relu(x)\nand then we add the bias\nz = Add(y, b\n",
    ],
)
def test_prose_is_never_written(text):
    Path("notes.txt").write_text(text)
    report = subprocess.run(
        [BINARY, "check", "notes.txt", "--fix", "--unsafe-fixes", "--format", "json"], capture_output=True, check=False
    )
    assert [found["code"] for found in json.loads(report.stdout)["diagnostics"]] == ["unreadable-file"]
    assert Path("notes.txt").read_text() == text


def test_unused_weights_go_only_with_unsafe_fixes_and_leave_a_copy():
    model = with_unused_head()
    onnx.save(model, "m.onnx")
    tensorlint("check", "m.onnx", "--fix")
    assert load("m.onnx") == model
    notes = stderr_of("check", "m.onnx", "--fix", "--unsafe-fixes")
    assert "head" not in [tensor.name for tensor in load("m.onnx").graph.initializer]
    assert load(kept_copy(notes)) == model


def test_a_save_without_a_token_keeps_what_it_removes():
    model = with_unused_head()
    onnx.save(model, "m.onnx")
    text = re.sub(r",\n.*\] head = .*|.*unused = .*\n", "", tensorlint("view", "m.onnx"))
    assert load(kept_copy(stderr_of("save", "m.onnx", text=text))) == model
    assert len(load("m.onnx").graph.initializer) == 2


def name_in_an_annotation(model):
    annotation = model.graph.quantization_annotation.add(tensor_name="h")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="hidden")


def reader_of_hidden():
    output = helper.make_tensor_value_info("copy", FLOAT, None)
    return helper.make_graph([helper.make_node("Identity", ["hidden"], ["copy"])], "reader", [], [output])


def name_in_training_info(model):
    model.training_info.add().algorithm.CopyFrom(reader_of_hidden())


def name_in_a_list_of_graphs(model):
    model.opset_import.add(domain="custom", version=1)
    model.graph.node.append(helper.make_node("Switch", ["y"], ["s"], domain="custom", branches=[reader_of_hidden()]))
    model.graph.output.append(helper.make_tensor_value_info("s", FLOAT, [1]))


@pytest.mark.parametrize("name_it", [name_in_an_annotation, name_in_training_info, name_in_a_list_of_graphs])
@pytest.mark.parametrize("is_node", [False, True])
def test_a_value_that_only_a_hidden_part_names_stays(name_it, is_node):
    model = runnable()
    if is_node:
        model.graph.node.append(helper.make_node("Neg", ["b"], ["hidden"]))
    else:
        model.graph.initializer.append(weight("hidden", 1))
    name_it(model)
    onnx.save(model, "m.onnx")
    assert "hidden" not in tensorlint("check", "m.onnx", "--fix", "--unsafe-fixes", "--format", "json")
    assert load("m.onnx") == model


def test_a_blob_of_the_hugging_face_cache_is_not_written():
    blob, link = Path("models--a--b/blobs/0123abcd"), Path("models--a--b/snapshots/main/model.onnx")
    for path in (blob, link):
        path.parent.mkdir(parents=True)
    onnx.save(with_fixable_fault(), blob)
    link.symlink_to("../../blobs/0123abcd")
    before = blob.read_bytes()
    assert "copy" in tensorlint("check", link, "--fix", status=2)
    assert blob.read_bytes() == before
    tensorlint("convert", link, "copy.onnx")
    tensorlint("check", "copy.onnx", "--fix")
    assert len(load("copy.onnx").graph.node) == 3


def test_converting_again_leaves_the_bytes_that_an_earlier_text_refers_to():
    onnx.save(runnable(), "m.onnx")
    expected = run_in_onnxruntime("m.onnx")
    tensorlint("convert", "m.onnx", "m.onnxtxt")
    earlier = Path("m.onnxtxt").read_bytes()
    Path("parsed.onnx").write_bytes(onnx.parser.parse_model(earlier.decode()).SerializeToString())

    other = runnable()
    other.graph.initializer.insert(0, weight("first", 300, seed=2))
    onnx.save(other, "m.onnx")
    tensorlint("convert", "m.onnx", "m.onnxtxt")
    np.testing.assert_array_equal(run_in_onnxruntime("parsed.onnx"), expected)
    Path("earlier.onnxtxt").write_bytes(earlier)
    for text, model in [("earlier.onnxtxt", runnable()), ("m.onnxtxt", other)]:
        tensorlint("convert", text, "back.onnx")
        assert load("back.onnx") == model


def test_a_sidecar_never_replaces_another_models_weights():
    save_with_external_data(runnable(), "other.onnx", "m.onnxtxt.data")
    expected = run_in_onnxruntime("other.onnx")
    onnx.save(with_unused_head(), "m.onnx")
    tensorlint("convert", "m.onnx", "m.onnxtxt")
    np.testing.assert_array_equal(run_in_onnxruntime("other.onnx"), expected)


@pytest.mark.parametrize("outputs", ["a.npz", "./a.npz", "link.npz"])
def test_a_run_does_not_overwrite_its_inputs(outputs):
    onnx.save(runnable(), "m.onnx")
    np.savez("a.npz", x=np.ones((2, 32), np.float32))
    Path("link.npz").symlink_to("a.npz")
    assert "which this run reads" in tensorlint("run", "m.onnx", "--inputs", "a.npz", "--outputs", outputs, status=2)
    assert list(np.load("a.npz")) == ["x"]


def test_what_is_made_of_a_private_model_is_private():
    save_with_external_data(with_unused_head(), "m.onnx")
    for name in ("m.onnx", "weights.bin"):
        os.chmod(name, 0o600)
    Path("out").mkdir()
    tensorlint("convert", "m.onnx", "out/m.onnxtxt")
    tensorlint("infer", "m.onnx", "-o", "out/typed.onnx")
    tensorlint("run", "m.onnx", "--outputs", "out/results.npz")
    assert {mode(path) for path in Path("out").iterdir()} == {0o600}
    copy = kept_copy(stderr_of("check", "m.onnx", "--fix", "--unsafe-fixes"))
    assert (mode("m.onnx"), mode(copy), mode(copy.parent)) == (0o600, 0o600, 0o700)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write a file for another owner")
def test_a_fix_by_root_keeps_the_owner():
    onnx.save(with_fixable_fault(), "m.onnx")
    os.chown("m.onnx", 1234, 4321)
    tensorlint("check", "m.onnx", "--fix")
    assert len(load("m.onnx").graph.node) == 3
    assert (os.stat("m.onnx").st_uid, os.stat("m.onnx").st_gid) == (1234, 4321)


def large_model():
    model = runnable()
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(40_000_000, np.float32), "large"))
    model.graph.node.append(helper.make_node("ReduceSum", ["large"], ["total"]))
    model.graph.output.append(helper.make_tensor_value_info("total", FLOAT, [1]))
    return model


def stop_when(process, has_happened):
    """Pauses the process as soon as it has got so far."""
    while not has_happened():
        assert process.poll() is None, "it ended too soon"
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)


def test_ctrl_c_leaves_no_temporary_file():
    onnx.save(large_model(), "m.onnx")
    process = subprocess.Popen([BINARY, "convert", "m.onnx", "m.onnxtxt"])
    stop_when(process, lambda: len(os.listdir()) > 1)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert process.wait() in (-signal.SIGINT, 128 + signal.SIGINT)
    assert os.listdir() == ["m.onnx"]


@pytest.mark.parametrize("command", ["check", "run", "view"])
def test_a_model_that_is_rewritten_while_it_is_mapped_is_reported(command):
    onnx.save(large_model(), "m.onnx")
    process = subprocess.Popen([BINARY, command, "m.onnx"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    stop_when(process, lambda: "m.onnx" in Path(f"/proc/{process.pid}/maps").read_text())
    onnx.save(runnable(), "m.onnx")
    process.send_signal(signal.SIGCONT)
    _, errors = process.communicate()
    assert process.returncode == 2
    assert "changed while it was being read" in errors


@pytest.mark.parametrize(
    "words",
    [["check"], ["check", "--format", "github"], ["check", "--fix", "--unsafe-fixes"], ["infer"], ["run"], ["graph"]],
    ids=" ".join,
)
@pytest.mark.parametrize("declared", [2, 3])
def test_a_name_in_a_model_stays_text(words, declared):
    evil = "\x1b[2J\x9b\n::warning::x ##[error]y"
    graph = helper.make_graph(
        [helper.make_node("Relu", ["::error::x"], [f"y{evil}"])],
        "g",
        [helper.make_tensor_value_info("::error::x", FLOAT, [f"N{evil}", 2])],
        [helper.make_tensor_value_info(f"y{evil}", FLOAT, [f"N{evil}", declared])],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), "m.onnx")
    done = subprocess.run([BINARY, *words, "m.onnx"], capture_output=True, text=True, check=False)
    printed = done.stdout + done.stderr
    assert done.returncode in (0, 1), printed
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]|##\[", printed)
    commands = [line for line in printed.splitlines() if line.lstrip().startswith("::")]
    assert all(line.startswith("::error file=m.onnx,") for line in commands)


def test_infer_writes_a_size_only_if_a_flag_gives_it():
    Path("tensorlint.toml").write_text("[dims]\nN = 1\nS = 4\n")
    Path("m.onnxtxt").write_text(HEADER + "g (float[N,S,?] X) => (float[?,?,5] Y) { t = Relu (X) Y = Neg (t) }")
    tensorlint("infer", "m.onnxtxt", "-o", "out.onnxtxt")
    assert "(float[N,S,?] X)" in Path("out.onnxtxt").read_text()
    tensorlint("infer", "m.onnxtxt", "--dim", "N=2", "-o", "out.onnxtxt")
    assert "(float[2,S,?] X)" in Path("out.onnxtxt").read_text()


def test_a_revision_survives_a_rename_and_the_same_bytes():
    save_with_external_data(runnable(), "m.onnx")
    editor = Editor("m.onnx")
    Path("weights.bin").write_bytes(Path("weights.bin").read_bytes())
    editor.path = Path("m.onnx").rename("n.onnx")
    assert tensorlint("revision", "status", "n.onnx", editor.revision) == "current\n"
    assert editor.save(replaced(editor.text, "axis = 1", "axis = 0")).graph.node[2].attribute[0].i == 0


@pytest.mark.parametrize("output", ["mine.onnx", "mine.onnxtxt"])
def test_an_edit_of_a_kept_revision_is_saved_after_its_model_is_gone(output):
    save_with_external_data(runnable(), "m.onnx")
    expected, editor = run_in_onnxruntime("m.onnx"), Editor("m.onnx")
    tensorlint("revision", "keep", "m.onnx", editor.revision)
    Path("m.onnx").unlink()
    Path("weights.bin").write_bytes(b"another export")
    assert tensorlint("revision", "status", "m.onnx", editor.revision) == "changed\n"
    words = ["save", "m.onnx", "--revision", editor.revision, "-o", output]
    tensorlint(*words, text=replaced(editor.text, "axis = 1", "axis = -1"))
    tensorlint("convert", output, "result.onnx")
    np.testing.assert_array_equal(run_in_onnxruntime("result.onnx"), expected)
    assert Path("weights.bin").read_bytes() == b"another export"

    tensorlint("revision", "release", "m.onnx", editor.revision)
    assert "no copy" in tensorlint(*words, text=editor.text, status=2)
