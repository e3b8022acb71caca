"""Writes packages/small.mlpackage with coremltools: a layer with weights, and a size that wraps in int8."""

from pathlib import Path

import numpy as np

PACKAGE = Path(__file__).parent / "packages/small.mlpackage"
WEIGHT = (np.arange(600, dtype=np.float32).reshape(3, 200) % 7 - 3) / 8
BIAS = np.array([1, -2, 3], np.float32)


def write() -> None:
    import coremltools as ct
    from coremltools.converters.mil import Builder as mb

    @mb.program(input_specs=[mb.TensorSpec(shape=(1, 200))], opset_version=ct.target.iOS17)
    def program(x):
        narrowed = mb.cast(x=mb.shape(x=x), dtype="int8", name="narrowed")
        return mb.linear(x=x, weight=WEIGHT, bias=BIAS, name="y"), mb.cast(x=narrowed, dtype="int32", name="size")

    options = {"pass_pipeline": ct.PassPipeline.EMPTY, "compute_precision": ct.precision.FLOAT32}
    ct.convert(program, minimum_deployment_target=ct.target.iOS17, skip_model_load=True, **options).save(str(PACKAGE))


if __name__ == "__main__":
    write()
