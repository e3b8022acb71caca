"""Core ML's `.mlpackage` and `.mlmodel` files. Converting real models needs coremltools, torch and torchvision."""

import json
import shutil

import numpy as np
import pytest
from core_ml_sample import BIAS, PACKAGE, WEIGHT
from recorded import diagnostics, faults, misses, tensorlint

MODEL = "Data/com.apple.CoreML/model.mlmodel"
WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "small.mlpackage")


@pytest.mark.parametrize("part", ["", MODEL])
def test_a_package_and_its_model_run_with_their_weights(part, package, tmp_path):
    x = np.random.default_rng(0).standard_normal((1, 200), np.float32)
    np.save(tmp_path / "x.npy", x)
    tensorlint("run", package / part, "--inputs", tmp_path / "x.npy", "--outputs", tmp_path / "out.npz")
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], x @ WEIGHT.T + BIAS, atol=1e-4)


def test_a_package_in_a_folder_is_checked_once_and_never_written(package):
    before = (package / MODEL).read_bytes()
    assert [code for code, _ in faults(package.parent, "--fix", "--unsafe-fixes")] == ["lossy-cast"]
    assert (package / MODEL).read_bytes() == before


def test_missing_weights_are_named(package):
    (package / WEIGHTS).unlink()
    assert any("weight.bin" in message for _, message in faults(package))


@pytest.mark.parametrize(
    ("part", "kept", "said"), [(MODEL, 300, "truncated"), ("Manifest.json", 20, "Manifest.json is damaged")]
)
def test_a_damaged_package_says_what_is_wrong(part, kept, said, package):
    (package / part).write_bytes((package / part).read_bytes()[:kept])
    done = tensorlint("check", package, "--format", "json")
    assert done.returncode == 2
    assert said in json.loads(done.stdout)["diagnostics"][0]["message"]


@pytest.mark.parametrize("name", ["resnet", "transformer", "transformer of any length"])
def test_a_converted_model_is_clean_and_has_the_types_that_coremltools_gives(name, tmp_path):
    ct, torch, vision = map(pytest.importorskip, ["coremltools", "torch", "torchvision"])
    from dump_converted import mil_types

    if name == "resnet":
        model, x = vision.models.resnet18(), torch.randn(1, 3, 64, 64)
    else:
        model, x = torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=True), torch.randn(2, 10, 32)
    shape = (2, ct.RangeDim(1, 64), 32) if "any length" in name else x.shape
    traced = torch.jit.trace(model.eval(), x, check_trace=False)
    options = {"minimum_deployment_target": ct.target.iOS17, "skip_model_load": True}
    converted, path = ct.convert(traced, inputs=[ct.TensorType("x", shape)], **options), tmp_path / "m.mlpackage"
    converted.save(str(path))
    assert diagnostics(path) == []
    assert misses(path, mil_types(converted._mil_program)) == ([], [])
    np.save(tmp_path / "x.npy", x.numpy())
    tensorlint("run", path, "--inputs", tmp_path / "x.npy", "--outputs", tmp_path / "out.npz")
    (result,) = np.load(tmp_path / "out.npz").values()
    np.testing.assert_allclose(result, model(x).detach().numpy(), atol=0.03)
