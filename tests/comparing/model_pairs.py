"""Writing small pairs of models, and comparing them."""

import json

import numpy as np
import onnx
import onnxruntime
from narrow_models import HEADER, with_weights
from tool import call

STATUSES = {"same": 0, "differs": 1, "unknown": 2}
BLOCK = """
block (float[N,64] X) => (float[N,64] Y) <float[64] gain = {ONES}, float half = {0.5}> {
  projected = MatMul (X, first)
  normed = LayerNormalization <epsilon = 1e-5> (projected, gain)
  active = LeakyRelu <alpha = 0.1> (normed)
  mixed = MatMul (active, second)
  centred = Sub (mixed, X)
  scaled = Mul (centred, half)
  Y = Softmax <axis = 1> (scaled)
}""".replace("ONES", ", ".join(["1"] * 64))


def block(old="", new=""):
    assert old in BLOCK
    return with_weights(BLOCK.replace(old, new), first=1, second=1)


def anonymous(model):
    """`model` with no name in common with what it was."""
    names = {}

    def renamed(name):
        return names.setdefault(name, f"v{len(names)}")

    graph = model.graph
    for value in [*graph.input, *graph.initializer, *graph.output]:
        value.name = renamed(value.name)
    for node in graph.node:
        node.input[:], node.output[:] = list(map(renamed, node.input)), list(map(renamed, node.output))
    return model, names


def save(model, path):
    onnx.save(onnx.parser.parse_model(HEADER + model) if isinstance(model, str) else model, path)
    return path


def diff_files(reference, candidate, *flags):
    done = call("diff", reference, candidate, "--format", "json", *flags)
    assert not done.crashed, done.complaint
    answer = json.loads(done.stdout)
    assert done.status == STATUSES[answer["verdict"]]
    return answer


def diff(folder, reference, candidate, *flags):
    return diff_files(save(reference, folder / "reference.onnx"), save(candidate, folder / "candidate.onnx"), *flags)


def first_suspect(answer):
    assert answer["verdict"] == "differs", answer
    return answer["differences"][0]["suspects"][0]


def replay(path, witness):
    """What ONNX Runtime gives for the first output."""
    session = onnxruntime.InferenceSession(path)
    arrays = np.load(witness).values()
    return session.run(None, {it.name: array for it, array in zip(session.get_inputs(), arrays, strict=True)})[0]
