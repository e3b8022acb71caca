"""Run ONNX's node tests through `tensorlint run` and compare the outputs within each test's tolerances."""

import sys
from functools import partial

import node_cases
from node_cases import Case
from values import compare, run_and_compare
from verdicts import Tally

RANDOM_OPS = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


def is_comparable(case: Case) -> bool:
    """Random values are up to each implementation, and images are not decoded."""
    drops_at_random = case.name.startswith("test_training_dropout") and "zero_ratio" not in case.name
    return case.tensor_outputs and not drops_at_random and not (RANDOM_OPS | {"ImageDecoder"}) & set(case.ops)


def tally(cases: list[Case]) -> Tally:
    result = Tally("node test values")
    for case in filter(is_comparable, cases):
        judge = partial(compare, rtol=case.rtol, atol=case.atol)
        model, data = case.folder / "model.onnx", case.folder / "data"
        result.verdicts[case.name] = run_and_compare(model, data, case.expected(), judge)
    return result


if __name__ == "__main__":
    selected, quiet = node_cases.from_command_line(__doc__)
    sys.exit(tally(selected).report(quiet))
