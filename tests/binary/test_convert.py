"""`convert`, with onnx and ONNX Runtime as the judges."""

import os
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import node_cases
import numpy as np
import onnx
import pytest
from binary_samples import (
    awkward,
    diagnostics,
    edit,
    load,
    run_in_onnxruntime,
    runnable,
    save_with_external_data,
    tensorlint,
    weight,
)
from onnx import numpy_helper
from tool import ROOT


def parse(path):
    return onnx.parser.parse_model(Path(path).read_bytes().decode())


def to_text(model):
    onnx.save(model, "m.onnx")
    tensorlint("convert", "m.onnx", "m.onnxtxt")


def back():
    tensorlint("convert", "m.onnxtxt", "back.onnx")
    return load("back.onnx")


def round_trip(numbered):
    number, original = numbered
    text, copy = f"{number}.onnxtxt", Path(f"{number}.onnx")
    tensorlint("convert", original, text)
    tensorlint("convert", text, copy)
    assert copy.read_bytes() == original.read_bytes(), original
    parsed, graph = parse(text).graph, load(original).graph
    assert (parsed.input, parsed.output) == (graph.input, graph.output), original
    operands = [[(node.op_type, node.input, node.output) for node in each.node] for each in (parsed, graph)]
    assert operands[0] == operands[1], original


def test_every_node_test_comes_back_equal_and_its_text_says_what_the_model_does():
    models = [case.folder / "model.onnx" for case in node_cases.load()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert len(list(pool.map(round_trip, enumerate(models)))) > 2000


def test_what_the_syntax_cannot_spell_comes_back_byte_for_byte():
    to_text(awkward())
    parse("m.onnxtxt")
    back()
    assert Path("back.onnx").read_bytes() == Path("m.onnx").read_bytes()


def test_onnx_reads_the_same_elements_from_the_text_and_its_sidecar():
    model = awkward()
    to_text(model)
    parsed = {tensor.name: tensor for tensor in parse("m.onnxtxt").graph.initializer}
    for tensor in [tensor for tensor in model.graph.initializer if tensor.name.startswith(("raw_", "typed_"))]:
        read = numpy_helper.to_array(parsed[tensor.name], base_dir=".")
        assert read.tobytes() == numpy_helper.to_array(tensor).tobytes(), tensor.name
    values = numpy_helper.to_array(weight("", 2))
    assert numpy_helper.to_array(parsed["thin"], base_dir=".").tolist() == [[0, values[0], 0], [0, values[1], 0]]


def test_onnxruntime_runs_the_parsed_text_on_its_sidecar():
    to_text(runnable())
    Path("parsed.onnx").write_bytes(parse("m.onnxtxt").SerializeToString())
    assert np.array_equal(run_in_onnxruntime("parsed.onnx"), run_in_onnxruntime("m.onnx"))


def test_an_edit_changes_only_what_was_edited():
    model = awkward()
    to_text(model)
    graph = model.graph
    for old, new in [
        ("axis = 1", "axis = -1"),
        ("float[N,32] x", "float[7,32] x"),
        ("] thin =", "] thinner ="),
        ('"ok"', '"changed"'),
        ('"fine"', '"finer"'),
        ("{1.0, 2.0, 3.0, 4.0}", "{1.0, 2.0, 3.0, 5.0}"),
        ("torch_jit_export () => (c)", "torch_jit_export () => (float[100] c)"),
        ("slope = 0.5", "slope = 0.25"),
    ]:
        edit("m.onnxtxt", old, new)
    graph.node[2].attribute[0].i = -1
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = 7
    graph.sparse_initializer[0].values.name = "thinner"
    next(tensor for tensor in graph.initializer if tensor.name == "strings").string_data[2] = b"changed"
    graph.node[-1].attribute[4].strings[1] = b"finer"
    graph.initializer[1].ClearField("raw_data")
    graph.initializer[1].float_data.extend([1, 2, 3, 5])
    graph.node[3].attribute[1].g.output[0].type.CopyFrom(onnx.helper.make_tensor_type_proto(1, [100]))
    model.functions[0].attribute_proto[0].f = 0.25
    assert back().SerializeToString() == model.SerializeToString()


def test_a_text_with_no_sidecar_gives_what_onnx_parser_does():
    source = ROOT / "tests" / "binary" / "forms.onnxtxt"
    tensorlint("convert", source, "m.onnx")
    expected = parse(source)
    # An empty label or dim name means none, and is written as none.
    expected.graph.node[1].ClearField("name")
    expected.graph.input[0].type.tensor_type.shape.dim[3].ClearField("dim_param")
    assert Path("m.onnx").read_bytes() == expected.SerializeToString()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_text_saved_on_windows_converts_back(encoding):
    model = runnable()
    to_text(model)
    Path("m.onnxtxt").write_text(Path("m.onnxtxt").read_text(), encoding=encoding, newline="\r\n")
    assert back() == model


def test_a_sidecar_of_format_version_1_is_still_read():
    stored = ROOT / "tests" / "binary" / "version-1"
    tensorlint("convert", stored / "model.onnxtxt", "back.onnx")
    assert Path("back.onnx").read_bytes() == (stored / "model.onnx").read_bytes()


def flip_a_weight(path):
    data = bytearray(Path(path).read_bytes())
    data[data.index(weight("w", 32, 4).raw_data) + 200] ^= 1
    Path(path).write_bytes(data)


def set_version_2():
    Path("m.onnxtxt.data").write_bytes(Path("m.onnxtxt.data").read_bytes().replace(b"sidecar 1", b"sidecar 2"))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda: flip_a_weight("m.onnxtxt.data"), "has changed"),
        (lambda: Path("m.onnxtxt.data").unlink(), "does not exist"),
        (set_version_2, "format version 2"),
        (lambda: edit("m.onnxtxt", '"offset": "', '"offset": "0", "was": "'), "changed or moved"),
        (lambda: edit("m.onnxtxt", "float[32,4] w", "int32[32,4] w"), "they are float[32,4]"),
        (lambda: edit("m.onnxtxt", "float[32,4] w", "float[32,5] w"), "they are float[32,4]"),
        (lambda: edit("m.onnxtxt", "(x, w)", "(x, w"), "syntax error at line"),
    ],
)
def test_weights_that_are_not_what_the_text_says_are_refused(damage, reason):
    to_text(runnable())
    damage()
    assert reason in tensorlint("convert", "m.onnxtxt", "back.onnx", status=2)
    assert not Path("back.onnx").exists()


def test_check_notices_changed_weights_in_a_sidecar():
    to_text(runnable())
    assert diagnostics("m.onnxtxt") == []
    flip_a_weight("m.onnxtxt.data")
    assert [found["code"] for found in diagnostics("m.onnxtxt", status=1)] == ["invalid-external-data"]


def test_external_data_goes_along_to_another_folder():
    save_with_external_data(runnable(), "a/m.onnx")
    for folder in "bc":
        Path(folder).mkdir()
    tensorlint("convert", "a/m.onnx", "b/m.onnxtxt")
    tensorlint("convert", "b/m.onnxtxt", "c/m.onnx")
    assert onnx.load("c/m.onnx") == onnx.load("a/m.onnx")


def test_changed_or_foreign_external_data_is_never_taken_for_the_models():
    save_with_external_data(runnable(), "a/m.onnx")
    tensorlint("convert", "a/m.onnx", "a/m.onnxtxt")
    shutil.copy("a/weights.bin", "weights.bin")
    flip_a_weight("weights.bin")
    assert "another file has that name" in tensorlint("convert", "a/m.onnx", "m.onnxtxt", status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["a", "weights.bin"]
    flip_a_weight("a/weights.bin")
    assert "has changed or moved" in tensorlint("convert", "a/m.onnxtxt", "a/back.onnx", status=2)


def test_a_write_that_runs_out_of_room_leaves_the_old_files():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    to_text(runnable())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for files in [("m.onnx", "m.onnxtxt"), ("m.onnxtxt", "m.onnx")]:
        assert "cannot write" in tensorlint("convert", *files, status=2, preexec_fn=limit_file_size)
        assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_infer_declares_a_bound_dim_on_the_inputs_too():
    onnx.save(runnable(), "m.onnx")
    tensorlint("infer", "m.onnx", "--dim", "N=2", "-o", "fixed.onnx")
    graph = load("fixed.onnx").graph
    values = [*graph.input, *graph.value_info, *graph.output]
    assert [value.type.tensor_type.shape.dim[0].dim_value for value in values] == [2, 2, 2, 2]


@pytest.mark.parametrize("source", ["m.onnx", "m.onnxtxt"])
@pytest.mark.parametrize("target", ["out/typed.onnx", "out/typed.onnxtxt"])
def test_infer_writes_the_types_and_changes_nothing_else(source, target):
    model = runnable()
    to_text(model)
    Path("out").mkdir()
    tensorlint("infer", source, "-o", target)
    tensorlint("convert", target, "back.onnx")
    expected = onnx.shape_inference.infer_shapes(model).graph.value_info
    for declared in expected:
        for dim in declared.type.tensor_type.shape.dim:
            dim.ClearField("denotation")
    model.graph.value_info.extend(expected)
    assert load("back.onnx") == model
