"""Write the operator schemas that the binary embeds, from the installed onnx and onnxruntime.

Only facts are taken: operands, attributes, type constraints and versions. The formats of the two
files are described in server/ops/src/schema/parse.rs, which reads them.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime
from onnx import AttributeProto, helper
from onnxruntime.capi import _pybind_state

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "server" / "ops" / "src" / "schema"
RUNTIME_DOMAINS = ("", "com.microsoft", "com.microsoft.nchwc")
UNBOUNDED = 2**31 - 1
ARITY_MARKS = {"Single": "1", "Optional": "?", "Variadic": "*"}
PROBE_ATTRIBUTE = "no_such_attribute"


@dataclass(frozen=True)
class Source:
    """One version of one operator, as either package describes it."""

    schema: Any
    runtime_only: bool

    @property
    def key(self) -> tuple[str, str, int]:
        return (self.schema.domain, self.schema.name, self.schema.since_version)


def sources() -> list[Source]:
    """All of onnx's schemas, and those that only ONNX Runtime has, in file order."""
    found = [Source(schema, False) for schema in onnx.defs.get_all_schemas_with_history()]
    known = {source.key for source in found}
    for schema in _pybind_state.get_all_operator_schema():
        source = Source(schema, True)
        if schema.domain in RUNTIME_DOMAINS and source.key not in known:
            found.append(source)
    return sorted(found, key=lambda source: source.key)


def takes_any_attribute(source: Source) -> bool:
    """Whether undeclared attributes are accepted. Neither package says so, hence the trial."""
    domain, name, since = source.key
    inputs = [f"x{index}" for index in range(source.schema.min_input)]
    outputs = [f"y{index}" for index in range(max(source.schema.min_output, 1))]
    node = helper.make_node(name, inputs, outputs, domain=domain)
    node.attribute.append(helper.make_attribute(PROBE_ATTRIBUTE, 1))
    try:
        if source.runtime_only:
            typed = [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1]) for x in inputs]
            graph = helper.make_graph([node], "g", typed, [onnx.ValueInfoProto(name=outputs[0])])
            opsets = [helper.make_opsetid(d, v) for d, v in ({"": 13} | {domain: since}).items()]
            model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
            onnxruntime.InferenceSession(model.SerializeToString())
        else:
            context = onnx.checker.C.CheckerContext()
            context.ir_version = onnx.IR_VERSION
            context.opset_imports = {domain: since}
            onnx.checker.check_node(node, context)
    except Exception as error:  # noqa: BLE001 Each package raises its own unrelated classes.
        return PROBE_ATTRIBUTE not in str(error) and not source.schema.deprecated
    return True


def word(text: str) -> str:
    """The text, once it is known to hold none of the format's separators."""
    if any(separator in text for separator in "\t\n;:"):
        raise ValueError(f"{text!r} holds a separator")
    return text


def default_of(attribute: Any) -> str | None:
    """An attribute's default, spelled for the data file."""
    proto = AttributeProto.FromString(attribute._default_value)
    if proto.type == AttributeProto.UNDEFINED:
        return None
    value = helper.get_attribute_value(proto)
    items = value if isinstance(value, list) else [value]
    if proto.type in (AttributeProto.FLOAT, AttributeProto.FLOATS):
        return ",".join(str(np.float32(item)) for item in items)
    if proto.type in (AttributeProto.INT, AttributeProto.INTS):
        return ",".join(str(item) for item in items)
    if proto.type in (AttributeProto.STRING, AttributeProto.STRINGS):
        return ",".join(word(item.decode()) for item in items)
    raise ValueError(f"no spelling for the default of {attribute.name}")


def attribute_fields(schema: Any) -> Iterator[str]:
    for name, attribute in sorted(schema.attributes.items()):
        parts = [word(name), attribute.type.name.lower(), "1" if attribute.required else "?"]
        default = default_of(attribute)
        yield ":".join(parts if default is None else [*parts, default])


def type_set(types: list[str]) -> str:
    """Tensor dtypes, a tab, then every other type."""
    tensors = sorted({t[len("tensor(") : -1] for t in types if t.startswith("tensor(")})
    others = sorted({t.replace(" ", "") for t in types if not t.startswith("tensor(")})
    return ";".join(tensors) + "\t" + ";".join(others)


def schema_line(source: Source, type_sets: dict[str, int]) -> str:
    """One line of schemas.tsv. Type sets not seen before are added to `type_sets`."""
    schema = source.schema
    constraints = [(c.type_param_str, c.allowed_type_strs) for c in schema.type_constraints]
    named = {name: index for index, (name, _) in enumerate(constraints)}

    def formal(parameter: Any) -> str:
        spelled = parameter.typeStr if source.runtime_only else parameter.type_str
        homogeneous = parameter.isHomogeneous if source.runtime_only else parameter.is_homogeneous
        index = named.get(spelled)
        if index is None:
            index = len(constraints)
            constraints.append((spelled, list(parameter.types)))
        mark = ARITY_MARKS[parameter.option.name] + ("" if homogeneous else "~")
        return f"{word(parameter.name)}:{mark}:{index}"

    inputs = ";".join(formal(parameter) for parameter in schema.inputs)
    outputs = ";".join(formal(parameter) for parameter in schema.outputs)
    function = not source.runtime_only and (schema.has_function or schema.has_context_dependent_function)
    flags = {
        "d": schema.deprecated,
        "r": source.runtime_only,
        "f": function,
        "a": takes_any_attribute(source),
    }
    counts = (schema.min_input, schema.max_input, schema.min_output, schema.max_output)
    return "\t".join(
        [
            *map(str, source.key),
            "".join(letter for letter, present in flags.items() if present),
            ";".join("*" if count == UNBOUNDED else str(count) for count in counts),
            inputs,
            outputs,
            ";".join(attribute_fields(schema)),
            ";".join(
                f"{word(name)}:{type_sets.setdefault(type_set(types), len(type_sets))}" for name, types in constraints
            ),
        ]
    )


def generate() -> dict[Path, str]:
    """The text of each generated file."""
    onnxruntime.set_default_logger_severity(4)
    header = (
        f"# Generated by tools/generate_schemas.py from onnx {onnx.__version__}"
        f" and onnxruntime {onnxruntime.__version__}. Do not edit."
    )
    type_sets: dict[str, int] = {}
    schemas = [schema_line(source, type_sets) for source in sources()]
    sets = [f"{index}\t{types}".rstrip("\t") for types, index in type_sets.items()]
    return {
        FOLDER / "schemas.tsv": "\n".join([header, *schemas, ""]),
        FOLDER / "type_sets.tsv": "\n".join([header, *sets, ""]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    check = parser.parse_args().check
    status = 0
    for path, text in generate().items():
        if not check:
            path.write_text(text, encoding="utf-8", newline="\n")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            print(f"{path.relative_to(ROOT)} is out of date: run tools/generate_schemas.py")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
