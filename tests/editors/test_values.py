"""Real inputs, the fix for float16 and mixed precision, in each real editor."""

import numpy as np
import onnx
from editor import until
from editor_samples import HEADER, write
from narrow_models import all_float16, error, features, halved, normed, run


def test_a_float16_norm_that_overflows_is_mended_and_saved(editor, folder):
    path = folder / "half.onnx"
    onnx.save(all_float16(normed(1000)), path)
    editor.open(path)
    assert "leaves zeros" in editor.expect("non-finite")[0].message
    editor.point("P|ow")
    editor.act("Compute this in float32")
    editor.save()
    np.testing.assert_allclose(run(onnx.load(path), halved(features())), run(normed(1000), features()), atol=0.01)
    editor.expect()


def test_chosen_inputs_give_real_values_and_faults_and_are_followed(editor, folder):
    body = "g (float[N] X) => (float[N] Y) {\n  share = Tanh (X)\n  Y = Log (share)\n}\n"
    inputs = folder / f"{folder.name}.npz"
    np.savez(inputs, X=np.array([20, 0.5, -20], np.float32))
    editor.open(write(folder / "model.onnxtxt", HEADER + body))
    until(editor.visible_hints)
    editor.choose_inputs(inputs.name)
    assert "on the given inputs" in editor.expect("non-finite")[0].message
    until(editor.visible_hints, lambda hints: "{1, 0.4621, …} min -1, max 1" in hints)
    editor.point("sh|are =")
    hover = editor.hover()
    assert "Range: from -1 to 1" in hover.replace("\\", "")
    assert "from your inputs" in hover
    np.savez(inputs, X=np.array([1, 2, 3, 4], np.float32))
    editor.expect()


def test_a_float32_model_is_converted_to_a_file_beside_it(editor, folder):
    onnx.save(normed(1000), folder / "model.onnx")
    editor.open(folder / "model.onnx")
    until(editor.visible_hints)
    assert "Unsafe" in editor.convert_precision()
    assert 0 < error(onnx.load(folder / "model.float16.onnx"), normed(1000), features()) < 0.01
