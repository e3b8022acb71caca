"""Write the table of ONNX Runtime's CPU kernels that `--target onnxruntime` reads, from the installed package.

The format is described in server/ops/src/targets/runtime_kernels.rs, which reads it.
"""

import argparse
import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnx
import onnxruntime
from onnx import TensorProto, helper
from onnxruntime.capi import _pybind_state

ROOT = Path(__file__).resolve().parent.parent
TABLE = ROOT / "server" / "ops" / "src" / "targets" / "runtime_kernels.tsv"
DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
UNBOUNDED = 2**31 - 1
FIRST_OPSET = 7
CODES = {f"tensor({name.lower()})": code for name, code in TensorProto.DataType.items()}


def mask(types: Iterable[str]) -> int:
    """Bit `n` stands for plain tensors of the data type with code `n`."""
    return sum(1 << CODES[name] for name in set(types) if name in CODES)


def cpu_kernels() -> list[Any]:
    kernels = _pybind_state.get_all_opkernel_def()
    return [kernel for kernel in kernels if kernel.provider == "CPUExecutionProvider" and kernel.domain in DOMAINS]


def kernel_rows() -> Iterator[str]:
    """One row for each kernel. Kernels that differ only in their first type variable share a row."""
    merged: dict[tuple[str, str, int, int, str, str], int] = defaultdict(int)
    for kernel in cpu_kernels():
        (name, types), *others = sorted(kernel.type_constraints.items()) or [("-", [])]
        rest = "".join(f"\t{other}={mask(allowed):x}" for other, allowed in others)
        first, last = kernel.version_range
        # A kernel with no last version serves its first one alone.
        merged[kernel.domain, kernel.op_name, first, first if last == UNBOUNDED else last, name, rest] |= mask(types)
    for (domain, op, first, last, name, rest), dtypes in sorted(merged.items()):
        yield f"kernel\t{domain}\t{op}\t{first}\t{last}\t{name}={dtypes:x}{rest}"


def loads(nodes: list[Any], inputs: list[Any], opsets: dict[str, int], ir_version: int = 10) -> bool:
    graph = helper.make_graph(nodes, "trial", inputs, [helper.make_empty_tensor_value_info(nodes[0].output[0])])
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        model = helper.make_model(graph, opset_imports=imports, ir_version=ir_version)
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except Exception:  # noqa: BLE001 - its error types have no other base in common
        return False
    return True


def loads_op(schema: Any, opsets: dict[str, int], dtype: str) -> bool:
    """Whether the op loads with its required inputs alone, the first of them being of `dtype`."""
    inputs = []
    for index, formal in enumerate(schema.inputs[: schema.min_input]):
        usual = [name for name in ("tensor(int64)", "tensor(float)", *sorted(formal.types)) if name in formal.types]
        name = dtype if formal.typeStr == schema.inputs[0].typeStr else usual[0]
        inputs.append(helper.make_tensor_value_info(f"x{index}", CODES.get(name, TensorProto.FLOAT), [2, 2]))
    outputs = [f"y{index}" for index in range(max(schema.min_output, 1))]
    node = helper.make_node(schema.name, [value.name for value in inputs], outputs, domain=schema.domain)
    return loads([node], inputs, opsets)


def is_function(schema: Any) -> bool:
    if not onnx.defs.has(schema.name, schema.since_version, schema.domain):
        return False
    standard: Any = onnx.defs.get_schema(schema.name, schema.since_version, schema.domain)
    return bool(standard.has_function or standard.has_context_dependent_function)


def expansion_rows(latest: int) -> Iterator[str]:
    """The ops that are expanded where they lack a kernel, and the types at which a trial of that failed."""
    versions = defaultdict(list)
    for schema in _pybind_state.get_all_operator_schema():
        # Of ONNX Runtime's own ops only the activations are tried: a bare node of some others aborts the process.
        if schema.inputs and (not schema.domain or (schema.domain == "com.microsoft" and "Gelu" in schema.name)):
            versions[schema.domain, schema.name].append(schema)
    covered = defaultdict(set)
    for kernel in cpu_kernels():
        for name, types in kernel.type_constraints.items():
            covered[kernel.domain, kernel.op_name, name].update([*types, "tensor(float16)"])

    def refused(domain: str, op: str, opset: int) -> int | None:
        in_force = [schema for schema in versions[domain, op] if schema.since_version <= opset]
        schema = max(in_force, key=lambda schema: schema.since_version, default=None)
        if schema is None or not (domain or is_function(schema)):
            return None
        opsets, first = {"": 21} | {domain: opset}, schema.inputs[0]
        dtypes = {name for name in first.types if name in CODES}
        working = {name for name in dtypes if loads_op(schema, opsets, name)}
        # The package does not say which of its own ops are functions; one that loads without a kernel is.
        if domain and not working - covered[domain, op, first.typeStr]:
            return None
        # If nothing loads, it is the trial that is at fault, unless that loaded at the opset which brought this version.
        at_first = opsets | {domain: max(schema.since_version, FIRST_OPSET)}
        is_fair = bool(working) or (not domain and any(loads_op(schema, at_first, name) for name in dtypes))
        return mask(dtypes - working) if is_fair else 0

    for domain, op in sorted(versions):
        trials = [(refused(domain, op, opset), opset) for opset in ([1] if domain else range(FIRST_OPSET, latest + 1))]
        for dtypes, group in itertools.groupby(trials, key=lambda trial: trial[0]):
            opsets = [opset for _, opset in group]
            if dtypes is not None:
                yield f"expansion\t{domain}\t{op}\t{opsets[0]}\t{opsets[-1]}\trefused={dtypes:x}"


def generate() -> str:
    onnxruntime.set_default_logger_severity(4)
    relu = [helper.make_node("Relu", ["x"], ["y"])], [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1])]
    opset = max(version for version in range(FIRST_OPSET, 64) if loads(*relu, {"": version}))
    ir_version = max(version for version in range(3, 64) if loads(*relu, {"": FIRST_OPSET}, version))
    rows = [
        "# Generated by tools/generate_runtime_kernels.py; do not edit.",
        f"release\t{onnxruntime.__version__}\t{opset}\t{ir_version}",
        *kernel_rows(),
        *expansion_rows(opset),
    ]
    return "\n".join(rows) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the table is out of date")
    check, text = parser.parse_args().check, generate()
    if not check:
        TABLE.write_text(text, encoding="utf-8", newline="\n")
    elif not TABLE.exists() or TABLE.read_text(encoding="utf-8") != text:
        print(f"{TABLE.relative_to(ROOT)} is out of date: run tools/generate_runtime_kernels.py")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
