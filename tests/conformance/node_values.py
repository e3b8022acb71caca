"""Run ONNX's node tests through `tensorlint run` and compare the outputs within each test's tolerances."""

import re
import sys
from functools import partial

import node_cases
import onnx
from node_cases import Case
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator
from values import compare, run_and_compare
from verdicts import Tally

RANDOM_OPS = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
# These expect log(1 + x) to keep an x that the Add in their own graph rounds away. onnx.reference misses them too.
UNREACHABLE = re.compile(r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?")


def expected(case: Case) -> list[TensorProto]:
    """The stated outputs, or onnx.reference's where no evaluation node by node can give those."""
    if not UNREACHABLE.fullmatch(case.name):
        return case.expected()
    model = onnx.load(case.folder / "model.onnx")
    feeds = {model.graph.input[0].name: numpy_helper.to_array(onnx.load_tensor(case.folder / "data" / "input_0.pb"))}
    result = numpy_helper.from_array(ReferenceEvaluator(model).run(None, feeds)[0], case.expected()[0].name)
    assert compare(result, case.expected()[0], case.rtol, case.atol).kind == "wrong", (
        f"{case.name} can be met after all"
    )
    return [result]


def is_comparable(case: Case) -> bool:
    """Random values are up to each implementation, and images are not decoded."""
    drops_at_random = case.name.startswith("test_training_dropout") and "zero_ratio" not in case.name
    return case.tensor_outputs and not drops_at_random and not (RANDOM_OPS | {"ImageDecoder"}) & set(case.ops)


def tally(cases: list[Case]) -> Tally:
    result = Tally("node test values")
    for case in filter(is_comparable, cases):
        judge = partial(compare, rtol=case.rtol, atol=case.atol)
        model, data = case.folder / "model.onnx", case.folder / "data"
        result.verdicts[case.name] = run_and_compare(model, data, expected(case), judge)
    return result


if __name__ == "__main__":
    selected, quiet = node_cases.from_command_line(__doc__)
    sys.exit(tally(selected).report(quiet))
