"""PyTorch's `.pt2` archives. The expected results are PyTorch's own: see torch_archive_sample.py."""

import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from recorded import diagnostics, tensorlint
from torch_archive_sample import TEXT, VISION

GRAPH = "models/model.json"
WEIGHTS = "data/weights/model_weights_config.json"


def members_of(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name.split("/", 1)[1]: opened.read(name) for name in opened.namelist()}


def zipped(path, members, root="model/", compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as opened:
        for name, data in members.items():
            opened.writestr(root + name, data)
    return path


def changed(path, member, change):
    """A copy of the vision archive, with `change` applied to the JSON of one member."""
    members = members_of(VISION)
    tree = json.loads(members[member])
    change(tree)
    return zipped(path, members | {member: json.dumps(tree)})


def assert_runs_as(sample, path, tmp_path):
    done = tensorlint("run", path, "--inputs", sample.with_suffix(".inputs.npz"), "--outputs", tmp_path / "out.npz")
    assert done.returncode == 0, done.stderr
    expected = np.load(sample.with_suffix(".outputs.npz")).values()
    for found, wanted in zip(np.load(tmp_path / "out.npz").values(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-6, strict=True)


def refusal(path):
    done = tensorlint("check", path, "--format", "json")
    assert done.returncode == 2
    return json.loads(done.stdout)["diagnostics"][0]["message"]


@pytest.mark.parametrize("sample", [VISION, TEXT], ids=["vision", "text"])
def test_an_archive_is_clean_and_runs_with_its_weights(sample, tmp_path):
    assert diagnostics(sample) == []
    assert_runs_as(sample, sample, tmp_path)


def test_types_are_inferred_from_the_inputs():
    done = tensorlint("infer", VISION, "--ignore-declared", "--input", "image=float[B,3,9,9]", "--format", "json")
    assert json.loads(done.stdout)["values"]["max_pool2d"]["shape"] == ["B", 4, 4, 4]


@pytest.mark.parametrize("name", ["renamed.pt2", 'mo"dèle \\ (1).PT2'])
def test_the_name_of_the_file_does_not_matter(name, tmp_path):
    assert_runs_as(VISION, shutil.copy(VISION, tmp_path / name), tmp_path)


@pytest.mark.parametrize("root", ["", "outer/inner/"])
def test_an_archive_that_was_unpacked_and_zipped_again_runs(root, tmp_path):
    assert_runs_as(TEXT, zipped(tmp_path / "m.pt2", members_of(TEXT), root, zipfile.ZIP_DEFLATED), tmp_path)


def test_an_archive_in_a_folder_is_checked_and_never_written(tmp_path):
    copy = shutil.copy(VISION, tmp_path / "m.pt2")
    zipped(tmp_path / "compiled.pt2", {"archive_format": "pt2", "data/aotinductor/model/m.so": ""})
    assert "No faults in 1 file" in tensorlint("check", tmp_path, "--fix", "--unsafe-fixes").stderr
    assert copy.read_bytes() == VISION.read_bytes()


def test_a_pickled_weight_is_not_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    path = changed(tmp_path / "m.pt2", WEIGHTS, lambda tree: tree["config"]["conv.weight"].update(use_pickle=True))
    zipped(path, members_of(path) | {"data/weights/weight_0": pickle.dumps(Trap())})
    done = tensorlint("diff", path, VISION)
    assert done.returncode == 2
    assert "pickle" in done.stdout
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(("data", "said"), [(b"1234", "fewer bytes"), (b"", "fake tensors")])
def test_a_weight_without_its_elements_is_named(data, said, tmp_path):
    path = zipped(tmp_path / "m.pt2", members_of(VISION) | {"data/weights/weight_0": data})
    for command in ("check", "run"):
        complaint = tensorlint(command, path).stderr
        assert "p_conv_weight" in complaint
        assert said in complaint


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"serialized_exported_program.json": "{}", "version": "7"}, "PyTorch 2.7 or earlier"),
        ({"archive_format": "pt2", "data/aotinductor/model/m.so": ""}, "only compiled code"),
        ({"data.pkl": ""}, "checkpoint or TorchScript"),
        ({"archive_format": "pt2", GRAPH: '{"graph_module": '}, "model.json is damaged"),
        ({"archive_format": "pt2", GRAPH: "[" * 100_000}, "model.json is damaged"),
        ({"archive_format": "pt2", GRAPH: "{}", "byteorder": "big"}, "big-endian"),
    ],
)
def test_an_archive_that_cannot_be_read_says_why(members, said, tmp_path):
    assert said in refusal(zipped(tmp_path / "m.pt2", members))


def test_a_truncated_archive_says_so(tmp_path):
    (tmp_path / "m.pt2").write_bytes(VISION.read_bytes()[:9000])
    assert "truncated" in refusal(tmp_path / "m.pt2")


def test_a_later_schema_is_refused(tmp_path):
    path = changed(tmp_path / "m.pt2", GRAPH, lambda tree: tree["schema_version"].update(major=99))
    assert "schema version 99" in refusal(path)


def test_json_past_the_limit_is_not_unpacked(tmp_path):
    members = {"archive_format": "pt2", GRAPH: b" " * (257 << 20)}
    assert "256 MiB" in refusal(zipped(tmp_path / "m.pt2", members, compression=zipfile.ZIP_DEFLATED))


def test_a_name_cannot_add_a_statement(tmp_path):
    def rename(tree):
        tree["graph_module"]["graph"]["nodes"][0]["target"] = "torch.ops.aten.relu.default(image)\nx = f"

    assert "not one that PyTorch gives" in refusal(changed(tmp_path / "m.pt2", GRAPH, rename))
