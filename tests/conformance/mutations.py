"""Small changes to a model of one node, of the kinds that exporters and people get wrong."""

import contextlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

INTEGERS = (0, 0, -1, -1, 1, 1, 2, 3, 4, 7, -2, -5, 100)
FLOATS = (0.0, -1.0, 0.5, 2.0)
WORDS = (b"", b"NONE", b"none", b"nonsense", b"linear", b"SAME_UPPER", b"VALID", b"reflect", b"mean", b"reverse")
DTYPES = (np.float32, np.float64, np.float16, np.int64, np.int32, np.uint8, np.int8, np.bool_)


@dataclass
class Sample:
    """A model of one node, and the values of its inputs."""

    name: str
    model: ModelProto
    feeds: dict[str, NDArray[Any]]

    @property
    def node(self) -> NodeProto:
        node: NodeProto = self.model.graph.node[0]
        return node


def changed_list(values: list[Any], choices: tuple[Any, ...], dice: random.Random) -> list[Any]:
    at = dice.randrange(len(values) + 1)
    return values[:at] + dice.choices(choices, k=dice.choice((0, 1, 1, 1, 2))) + values[at + 1 :]


def changed_array(array: NDArray[Any], dice: random.Random) -> NDArray[Any]:
    """With another shape or another dtype."""
    if dice.random() < 0.2 and array.dtype != object:
        return array.astype(np.float32).astype(dice.choice(DTYPES))
    shape = changed_list(list(array.shape), (1, 1, 2, 3, 5), dice)
    return np.resize(array, shape) if array.size or array.dtype != object else np.full(shape, "", object)


def change_attribute(sample: Sample, dice: random.Random) -> None:
    """Gives one of the op's attributes another value, whether or not the node has it."""
    node = sample.node
    kinds = {attribute.name: attribute.type for attribute in node.attribute}
    with contextlib.suppress(onnx.defs.SchemaError):
        version = next(it.version for it in sample.model.opset_import if it.domain == node.domain)
        declared = onnx.defs.get_schema(node.op_type, version, node.domain).attributes
        kinds |= {name: attribute.type.value for name, attribute in declared.items()}
    if not kinds:
        return
    name = dice.choice(sorted(kinds))
    attribute = next((it for it in node.attribute if it.name == name), None) or node.attribute.add(name=name)
    attribute.type = kinds[name]
    if attribute.type == AttributeProto.INT:
        attribute.i = dice.choice(INTEGERS)
    elif attribute.type == AttributeProto.FLOAT:
        attribute.f = dice.choice(FLOATS)
    elif attribute.type == AttributeProto.STRING:
        attribute.s = dice.choice(WORDS)
    elif attribute.type == AttributeProto.INTS:
        attribute.ints[:] = changed_list(list(attribute.ints), INTEGERS, dice)
    elif attribute.type == AttributeProto.FLOATS:
        attribute.floats[:] = changed_list(list(attribute.floats), FLOATS, dice)
    elif attribute.type == AttributeProto.STRINGS:
        attribute.strings[:] = changed_list(list(attribute.strings), WORDS, dice)
    elif attribute.HasField("t"):
        attribute.t.CopyFrom(numpy_helper.from_array(changed_array(numpy_helper.to_array(attribute.t), dice)))
    else:
        node.attribute.remove(attribute)


def drop_attribute(sample: Sample, dice: random.Random) -> None:
    if sample.node.attribute:
        del sample.node.attribute[dice.randrange(len(sample.node.attribute))]


def change_operands(sample: Sample, dice: random.Random) -> None:
    names = list(sample.node.input)
    sample.node.input[:] = changed_list(names, ("", *names), dice)


def change_results(sample: Sample, dice: random.Random) -> None:
    names = list(sample.node.output)
    sample.node.output[:] = dice.choice((names[:-1] or names, [*names, f"extra{len(names)}"]))


def change_input(sample: Sample, dice: random.Random) -> None:
    if sample.feeds:
        name = dice.choice(sorted(sample.feeds))
        sample.feeds[name] = changed_array(sample.feeds[name], dice)


def change_constant(sample: Sample, dice: random.Random) -> None:
    if not sample.model.graph.initializer:
        return
    tensor = dice.choice(sample.model.graph.initializer)
    array = numpy_helper.to_array(tensor).copy()
    if dice.random() < 0.5 and array.size and array.dtype in (np.int64, np.int32, np.float32):
        array.flat[dice.randrange(array.size)] = dice.choice(FLOATS if array.dtype == np.float32 else INTEGERS)
    else:
        array = changed_array(array, dice)
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def change_opset(sample: Sample, dice: random.Random) -> None:
    for opset in sample.model.opset_import:
        if opset.domain == sample.node.domain == "":
            opset.version = dice.randint(7, 24)


def damage_attribute(sample: Sample, dice: random.Random) -> None:
    """What only a binary can hold: an attribute whose fields do not go together."""
    if not sample.node.attribute:
        return
    attribute = dice.choice(sample.node.attribute)
    kind = dice.randrange(5)
    if kind == 0:
        attribute.ClearField(dice.choice(("type", "name")))
    elif kind == 1:
        attribute.type = dice.choice((AttributeProto.INT, AttributeProto.FLOAT, AttributeProto.INTS))
    elif kind == 2:
        attribute.floats.append(1)
    elif kind == 3:
        attribute.ref_attr_name = "outer"
    else:
        attribute.CopyFrom(AttributeProto(name=attribute.name, type=attribute.type))


def damage_tensor(sample: Sample, dice: random.Random) -> None:
    """The same for a tensor."""
    tensors = [*sample.model.graph.initializer, *(it.t for it in sample.node.attribute if it.HasField("t"))]
    if not tensors:
        return
    tensor = dice.choice(tensors)
    kind = dice.randrange(6)
    if kind == 0:
        tensor.raw_data = dice.choice((tensor.raw_data[:-1], tensor.raw_data * 2, b""))
    elif kind == 1:
        tensor.dims[:] = changed_list(list(tensor.dims), (-1, 0, 2), dice)
    elif kind == 2:
        tensor.data_type = dice.choice((TensorProto.UNDEFINED, TensorProto.STRING, TensorProto.DOUBLE, 99))
    elif kind == 3:
        tensor.data_location = TensorProto.EXTERNAL
    else:
        if kind == 4:
            tensor.ClearField("raw_data")
        getattr(tensor, dice.choice(("float_data", "int32_data", "int64_data"))).extend([1] * int(np.prod(tensor.dims)))


WEIGHTS: dict[Callable[[Sample, random.Random], None], int] = {
    change_attribute: 8,
    drop_attribute: 1,
    change_operands: 2,
    change_results: 1,
    change_input: 5,
    change_constant: 4,
    change_opset: 1,
    damage_attribute: 1,
    damage_tensor: 1,
}


def mutate(sample: Sample, dice: random.Random) -> None:
    """Makes one change, and declares the inputs as they now are."""

    def state() -> tuple[bytes, list[Any]]:
        return sample.model.SerializeToString(), [(it.dtype, it.shape) for it in sample.feeds.values()]

    before = state()
    while state() == before:
        [change] = dice.choices(list(WEIGHTS), list(WEIGHTS.values()))
        change(sample, dice)
    graph = sample.model.graph
    graph.ClearField("input")
    for name, array in sample.feeds.items():
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        )
    graph.ClearField("output")
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in sample.node.output if name)
