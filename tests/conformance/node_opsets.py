"""ONNX's node tests, taken to another opset by `tensorlint edit` and judged by onnx's checker and ONNX Runtime.

Cases count if they have plain tensor types, draw no random numbers and give the expected values in ONNX Runtime.
Their small int64 inputs are made constant, as they are in exported models.
Usage: python tests/conformance/node_opsets.py [--only REGEX] [--quiet]
"""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import node_cases
import onnx
import onnxruntime
import tool
import values
from onnx import TensorProto, numpy_helper
from verdicts import EXACT, Verdict, worst

PLAIN_DTYPES = {*range(1, 8), *range(9, 14)}
RANDOM = ("training_dropout", "bernoulli", "random", "multinomial")


def with_constant_sizes(case: node_cases.Case) -> tuple[onnx.ModelProto, dict]:
    model, feed = onnx.load(case.folder / "model.onnx"), {}
    for index, declared in enumerate(list(model.graph.input)):
        tensor = onnx.load_tensor(case.folder / "data" / f"input_{index}.pb")
        if tensor.data_type == TensorProto.INT64 and len(tensor.dims) <= 1 and sum(tensor.dims) <= 16:
            model.graph.initializer.append(tensor)
            model.graph.input.remove(declared)
            model.ir_version = max(model.ir_version, 4)
        else:
            feed[declared.name] = numpy_helper.to_array(tensor)
    return model, feed


def judge(model: onnx.ModelProto, feed: dict, case: node_cases.Case) -> Verdict:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        onnx.checker.check_model(model, full_check=True)
        found = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
    except Exception as error:  # noqa: BLE001 - their errors share no narrower class.
        return Verdict("unsupported" if "NOT_IMPLEMENTED" in str(error) else "wrong", str(error)[:200])
    pairs = zip(found, case.expected(), strict=True)
    return worst([values.compare(numpy_helper.from_array(got), wanted, case.rtol, case.atol) for got, wanted in pairs])


def convert(case: node_cases.Case, opset: int) -> Verdict | None:
    """`None` if the case does not count, or is at that opset or on the other side of it."""
    model = onnx.load(case.folder / "model.onnx")
    own = next((it.version for it in model.opset_import if not it.domain), opset)
    is_plain = all(it.type.tensor_type.elem_type in PLAIN_DTYPES for it in [*model.graph.input, *model.graph.output])
    is_left_out = "expanded" in case.name or any(word in case.name for word in RANDOM)
    if not is_plain or is_left_out or not (own > opset if opset <= 13 else own < opset):
        return None
    model, feed = with_constant_sizes(case)
    if judge(model, feed, case) != EXACT:
        return None
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        onnx.save(model, source)
        outcome = tool.call("edit", source, "--opset", opset, "-o", output)
        if outcome.crashed or (outcome.status != 0 and output.exists()):
            return Verdict("wrong", outcome.complaint)
        if outcome.status != 0:
            return Verdict("unknown", outcome.complaint)
        converted = onnx.load(output)
    assert next(it.version for it in converted.opset_import if not it.domain) == opset
    return judge(converted, feed, case)


def main() -> int:
    cases, quiet = node_cases.from_command_line(__doc__)
    wrong = 0
    for opset in (13, 11, 28):
        with ThreadPoolExecutor(2) as pool:
            verdicts = list(pool.map(convert, cases, [opset] * len(cases)))
        total = Counter(verdict.kind for verdict in verdicts if verdict)
        for case, verdict in zip(cases, verdicts, strict=True):
            if verdict and verdict != EXACT and (verdict.kind == "wrong" or not quiet):
                print(f"{opset} {case.name}: {verdict.kind}: {verdict.detail}")
        print(
            f"To opset {opset}: {total['exact']} of {total.total()} right, {total['unknown']} refused, "
            f"{total['unsupported']} that ONNX Runtime has no kernel for, {total['wrong']} wrong"
        )
        wrong += total["wrong"]
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
