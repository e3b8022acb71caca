"""Programs of one call, made with coremltools' builder."""

import re

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import Function, Program, types
from mil_calls import INPUTS


def draw(name):
    (shape, dtype), random = INPUTS[name], np.random.default_rng(list(name.encode()))
    values = random.integers(0, 2, shape) if name == "k" else random.normal(size=shape) * (5 if name == "i" else 1.5)
    return values.astype(dtype)


def build(call, feeds, shapes=None):
    """The program that makes one call: on inputs of `shapes`, or else on the constants `feeds`."""
    dtypes = {name: types.numpy_type_to_builtin_type(array.dtype) for name, array in feeds.items()}
    inputs = {name: mb.placeholder(shape, dtypes[name]) for name, shape in (shapes or {}).items()}
    with Function(inputs, opset_version=ct.target.iOS18) as main:
        values = main.inputs or {name: mb.const(val=array) for name, array in feeds.items()}
        results = eval(f"mb.{call}", {"mb": mb, "np": np, "ones": lambda *shape: np.ones(shape, np.float32), **values})
        main.set_outputs(list(results) if isinstance(results, list | tuple) else [results])
    program = Program()
    program.add_function("main", main)
    return program


def feeds_of(call):
    return {name: draw(name) for name in INPUTS if re.search(rf"(?<![\w.]){name}\b(?!=)", call)}
