"""Infer the output types of ONNX's node tests, and check that none of these valid models gets an error."""

import sys

import node_cases
import tool
from node_cases import Case
from shapes import judge
from verdicts import EXACT, Tally, Verdict, worst

# onnx and ONNX Runtime refuse int32 axes once they are a constant.
INVALID_WITH_CONSTANTS = ["test_negative_pad_axes"]


def inferred(case: Case, file: str) -> Verdict:
    report = tool.infer(case.folder / file)
    if isinstance(report, tool.Outcome):
        return Verdict("error", f"infer {file}: {report.complaint}")
    expected = case.expected() if case.tensor_outputs else []
    verdict = worst([judge(t.name, report["values"].get(t.name), t.data_type, t.dims, {}) for t in expected])
    return worst([verdict, Verdict("error", f"infer {file}: exit 1") if report["status"] else EXACT])


def tally(cases: list[Case]) -> Tally:
    """The score is that of the models with constant small inputs; the originals only must not go wrong."""
    files = ("constants.onnx", "model.onnx")
    cases = [case for case in cases if case.name not in INVALID_WITH_CONSTANTS]
    errors = tool.errors([case.folder / file for case in cases for file in files])
    result = Tally("node test shapes")
    for case in cases:
        verdicts = [Verdict("error", f"{file}: {error}") for file in files for error in errors[case.folder / file]]
        scored, original = (inferred(case, file) for file in files)
        verdict = worst([*verdicts, scored, EXACT if original.kind == "partial" else original])
        if case.tensor_outputs or verdict != EXACT:
            result.verdicts[case.name] = verdict
    return result


if __name__ == "__main__":
    selected, quiet = node_cases.from_command_line(__doc__)
    sys.exit(tally(selected).report(quiet))
