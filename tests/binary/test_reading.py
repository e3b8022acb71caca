"""Files that are not what they should be, external data, and the tensor files of `run`."""

import gzip
import io
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from binary_samples import diagnostics, runnable, save_with_external_data, tensorlint, weight
from onnx import TensorProto, helper, numpy_helper

WHOLE = runnable().SerializeToString()


def field(number, payload):
    length, prefix = len(payload), b""
    while length > 127:
        length, prefix = length >> 7, prefix + bytes([length & 127 | 128])
    return bytes([number << 3 | 2]) + prefix + bytes([length]) + payload


def nested_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, b"\x0a\x01g\xa0\x01\x05" + field(6, graph)))  # A node with a graph attribute named g.
    return b"\x08\x0a" + field(7, graph)


NOT_MODELS = {
    "is empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "truncated": WHOLE[: len(WHOLE) // 2],
    "gzip": gzip.compress(WHOLE),
    "web page": b"<!DOCTYPE html><html>",
    "it is text": b"<ir_version: 10> g () => () {}",
    "protobuf's text": b"ir_version: 7\ngraph {\n}",
    "holds no graph": b"\x08\x0a",
    "NodeProto.input claims 100 bytes": b"\x08\x0a" + field(7, field(1, b"\x0a\x64x")),
    "more than 100 deep": nested_graphs(2000),
    "more than 64 axes": b"\x08\x0a" + field(7, field(5, field(1, b"\x01" * 65))),
}


@pytest.mark.parametrize("said", NOT_MODELS)
def test_a_file_that_is_no_model_gets_one_message_that_says_what_it_is(said):
    Path("m.ONNX").write_bytes(NOT_MODELS[said])
    [line] = tensorlint("check", "m.ONNX", status=2).splitlines()
    assert said in line


def test_a_model_is_recognized_under_another_name():
    Path("model.bin").write_bytes(WHOLE)
    assert "float[N,4]" in tensorlint("infer", "model.bin")


def test_raw_data_of_the_wrong_length_is_an_error():
    model = runnable()
    model.graph.initializer[0].raw_data += b"\0"
    onnx.save(model, "m.onnx")
    [found] = diagnostics("m.onnx", status=1)
    assert "513 bytes" in found["message"]


def with_entries(path, **entries):
    model = runnable()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    Path(path).write_bytes(model.SerializeToString())


def test_an_absent_weights_file_is_one_warning_however_many_tensors_it_holds():
    model = runnable()
    model.graph.initializer[1].CopyFrom(weight("b", 100, 1, 4))
    model.graph.output[0].type.tensor_type.shape.dim.insert(0, onnx.TensorShapeProto.Dimension(dim_value=100))
    save_with_external_data(model, "m.onnx")
    Path("weights.bin").unlink()
    [found] = diagnostics("m.onnx")
    assert (found["code"], found["severity"]) == ("missing-external-data", "warning")


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "w.bin", "offset": 1}, "has only 512"),
        ({"location": "w.bin", "offset": 2**64 - 1}, "has only 512"),
        ({"location": "w.bin", "offset": -1}, "not a number of bytes"),
        ({"location": "w.bin", "length": 2**40}, "its type takes 512"),
        ({"offset": 0}, "no location"),
    ],
)
def test_external_data_that_cannot_be_used_is_an_error(entries, said):
    Path("model").mkdir()
    for path in ["outside.bin", "model/w.bin"]:
        Path(path).write_bytes(bytes(512))
    Path("model/link.bin").symlink_to("../outside.bin")
    os.mkfifo("model/pipe")
    with_entries("model/m.onnx", **entries)
    [found] = diagnostics("model/m.onnx", status=1)
    assert said in found["message"]


def test_convert_neither_reads_nor_writes_external_data_outside_the_folder():
    for folder in ["from/model", "to/model"]:
        Path(folder).mkdir(parents=True)
    Path("from/outside.bin").write_bytes(bytes(512))
    with_entries("from/model/m.onnx", location="../outside.bin")
    tensorlint("convert", "from/model/m.onnx", "to/model/m.onnx")
    assert [str(path) for path in Path("to").rglob("*.*")] == ["to/model/m.onnx"]


def test_the_links_of_a_huggingface_cache_are_followed():
    snapshot, blobs = Path("models--a--b/snapshots/0/onnx"), Path("models--a--b/blobs")
    for folder in (snapshot, blobs):
        folder.mkdir(parents=True)
    with_entries(blobs / "1", location="m.onnx_data")
    (blobs / "2").write_bytes(bytes(512))
    (snapshot / "m.onnx").symlink_to("../../../blobs/1")
    (snapshot / "m.onnx_data").symlink_to("../../../blobs/2")
    assert diagnostics(snapshot / "m.onnx") == []

    digest = "ab" * 32
    Path("blobs/ab").mkdir(parents=True)
    (blobs / "2").rename(f"blobs/ab/{digest}")
    (blobs / "2").symlink_to(f"../../blobs/ab/{digest}")
    assert diagnostics(snapshot / "m.onnx") == []

    (blobs / "2").unlink()
    Path("secret").write_bytes(bytes(512))
    (blobs / "2").symlink_to("../../secret")
    assert diagnostics(snapshot / "m.onnx", status=1) != []


def save_identity(declared):
    values = [[helper.make_value_info(name, declared)] for name in "xy"]
    onnx.save(
        helper.make_model(helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "g", *values)), "m.onnx"
    )


CUBE = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(CUBE.astype(np.float16)),
        CUBE.astype(">i4"),
        (CUBE * 1j + 1).astype(">c8"),
        CUBE > 5,
        np.array(2**64 - 1, np.uint64),
        np.zeros((0, 2)),
        np.array(["", "größer", "𝄞"]),
        CUBE.astype(ml_dtypes.bfloat16),
        np.arange(-3, 4).astype(ml_dtypes.int4),
    ],
    ids=lambda array: str(array.dtype),
)
def test_an_npz_array_passes_through_unchanged(array, save):
    dtype = helper.np_dtype_to_tensor_dtype(array.dtype if array.dtype.isnative else array.dtype.newbyteorder())
    save_identity(helper.make_tensor_type_proto(dtype, array.shape))
    save("in.npz", x=array)
    tensorlint("run", "m.onnx", "--inputs", "in.npz", "--outputs", "out.npz")
    assert np.load("out.npz")["y"].shape == array.shape
    assert np.load("out.npz")["y"].tolist() == array.tolist()


def test_pickled_and_damaged_archives_are_refused():
    save_identity(helper.make_tensor_type_proto(TensorProto.INT64, CUBE.shape))
    np.savez("in.npz", x=np.array([{}]))
    assert "pickled" in tensorlint("run", "m.onnx", "--inputs", "in.npz", status=2)
    archive = io.BytesIO()
    np.savez(archive, x=CUBE)
    Path("in.npz").write_bytes(archive.getvalue().replace(CUBE.tobytes(), (CUBE + 1).tobytes()))
    assert "damaged" in tensorlint("run", "m.onnx", "--inputs", "in.npz", status=2)


def test_an_optional_sequence_passes_through_pb_files():
    tensor = helper.make_tensor_type_proto(TensorProto.INT64, None)
    save_identity(helper.make_optional_type_proto(helper.make_sequence_type_proto(tensor)))
    Path("in").mkdir()
    Path("in/input_0.pb").write_bytes(numpy_helper.from_optional([CUBE, CUBE[0]], "x").SerializeToString())
    tensorlint("run", "m.onnx", "--inputs", "in", "--outputs", "out")
    read = numpy_helper.to_optional(onnx.OptionalProto.FromString(Path("out/output_0.pb").read_bytes()))
    assert [array.tolist() for array in read] == [CUBE.tolist(), CUBE[0].tolist()]
