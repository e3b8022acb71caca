"""IR files of one layer, and running a file with OpenVINO."""

import os

import openvino as ov
from openvino_layers import RECIPES, Draw

SEEDS = int(os.environ.get("CALLS_PER_RECIPE", "12"))
CORE = ov.Core()


def execute(path, feeds):
    return list(CORE.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feeds).values())


def layers(recipe, folder):
    """The path and the feeds of each draw of a recipe that OpenVINO accepts."""
    made = []
    for seed in range(SEEDS):
        draw, path = Draw(seed), folder / f"{seed}.xml"
        try:
            built = ov.Model(RECIPES[recipe](draw).outputs(), list(draw.feeds))
        except RuntimeError:
            continue
        ov.save_model(built, path, compress_to_fp16=False)
        made.append((path, {parameter.get_friendly_name(): value for parameter, value in draw.feeds.items()}))
    assert len(made) >= SEEDS / 3
    return made
