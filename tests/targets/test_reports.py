"""What `--target` reports on each case, and what its fixes do. These need only onnx and onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from target_cases import check, load, tensorlint

CASES = load()


def written(case, folder):
    path = folder / "case.onnxtxt"
    path.write_text(case.text)
    return path


@pytest.mark.parametrize("case", CASES, ids=str)
def test_one_diagnostic_says_what_the_framework_does(case, tmp_path):
    found = check(written(case, tmp_path), "--target", case.target)
    if case.severity == "none":
        assert [each["message"] for each in found if each["severity"] != "info"] == []
        return
    assert [each["severity"] for each in found] == [case.severity], found
    assert found[0]["code"] == (
        case.code or ("unsupported-on-target" if case.severity == "error" else "differs-on-target")
    )
    assert case.says in found[0]["message"]
    assert [("safe" if fix["safe"] else "unsafe") for fix in found[0]["fixes"]] == ([case.fix] if case.fix else [])


@pytest.mark.parametrize("case", CASES[::8], ids=str)
def test_a_target_changes_no_type(case, tmp_path):
    words = ("infer", written(case, tmp_path), "--format", "json")
    assert tensorlint(*words, "--target", case.target) == tensorlint(*words)


@pytest.mark.parametrize("case", [case for case in CASES if case.fix], ids=str)
def test_a_fix_gives_a_clean_model_and_a_safe_one_the_same_values(case, tmp_path):
    path = written(case, tmp_path)
    tensorlint("check", path, "--target", case.target, "--fix", *(["--unsafe-fixes"] if case.fix == "unsafe" else []))
    assert [each for each in check(path, "--target", case.target) if each["severity"] != "info"] == []
    fixed = onnx.parser.parse_model(path.read_text())
    onnx.checker.check_model(fixed, full_check=True)
    after = onnxruntime.InferenceSession(fixed.SerializeToString()).run(None, case.feed())
    if case.fix == "safe":
        before = ReferenceEvaluator(onnx.parser.parse_model(case.text)).run(None, case.feed())
        np.testing.assert_allclose(after[0], before[0], rtol=1e-6, strict=True)


def test_several_targets_share_one_diagnostic(tmp_path):
    case = next(case for case in CASES if case.name == "ceil mode keeps a window of padding")
    [found] = check(written(case, tmp_path), "--target", "openvino", "--target", "mxnet", "--target", "pytorch")
    assert "OpenVINO" in found["message"] and "MXNet" in found["message"] and "PyTorch" not in found["message"]
