"""Comparing a model with its reference, in each real editor."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from editor import until
from editor_samples import HEADER, write

ARCHIVE = Path(__file__).parents[1] / "frameworks/packages/vision.pt2"
LEAKY = f"""{HEADER}leaky (float[N,4] X) => (float[N,4] Y) {{
  squashed = Tanh (X)
  active = LeakyRelu <alpha = 0.25> (squashed)
  Y = Exp (active)
}}
"""
STEEPER = LEAKY.replace("0.25", "0.5").replace("active", "bent")


def test_a_difference_is_shown_and_goes_with_its_fix(editor, folder):
    reference = folder / f"{folder.name}.onnx"
    onnx.save(onnx.parser.parse_model(LEAKY), reference)
    candidate = write(folder / "model.onnxtxt", STEEPER)
    editor.open(candidate)
    until(editor.visible_hints)
    assert "Differs" in editor.compare_with(reference.name)
    editor.focus()
    (problem,) = editor.expect("differs-from-reference")
    assert problem.line == 4
    assert "alpha" in problem.message
    editor.point("be|nt =")
    assert "active" in editor.hover()
    editor.point("Leaky|Relu")
    editor.act("alpha")
    editor.expect()
    editor.save()
    assert "Same" in editor.compare_with(reference.name)
    mended = onnxruntime.InferenceSession(onnx.parser.parse_model(candidate.read_text()).SerializeToString())
    x = np.float32([[-2, -1, 0, 1]])
    np.testing.assert_array_equal(
        mended.run(None, {"X": x}), onnxruntime.InferenceSession(reference).run(None, {"X": x})
    )


def test_a_configured_reference_is_followed_and_linked_to(editor, folder):
    reference = folder / "source.onnx"
    onnx.save(onnx.parser.parse_model(STEEPER), reference)
    write(folder / "tensorlint.toml", '[[overrides]]\npaths = ["model.onnxtxt"]\nreference = "source.onnx"\n')
    editor.open(write(folder / "model.onnxtxt", STEEPER))
    until(editor.visible_hints)
    onnx.save(onnx.parser.parse_model(LEAKY), reference)
    editor.focus()
    editor.expect("differs-from-reference")
    editor.point("Leaky|Relu")
    editor.follow_problem("the reference computes")
    until(editor.file_name, lambda name: name.startswith("source.onnx"))
    until(editor.visible_hints)


def test_a_pytorch_archive_opens_as_text_with_its_weights(editor, folder):
    editor.open(Path(shutil.copy(ARCHIVE, folder / "model.pt2")))
    editor.point("re|lu: ")
    assert "Range: " in until(editor.hover, lambda text: "Range" in text)
