"""Seeded random graphs against ONNX Runtime. For a longer run: python random_graphs.py --count 10000."""

import random_graphs


def test_shapes_and_values_agree_with_onnx_runtime():
    shapes, values = random_graphs.tallies(range(300), random_graphs.Options())
    print(shapes.summary(), values.summary(), sep="\n")
    assert shapes.lines() + values.lines() == []
    # Answering "unknown" or "not supported" to everything would also be free of faults.
    assert len(shapes.verdicts) == 300
    assert shapes.exact_percent >= 93
    assert values.exact_percent == 100


def test_a_graph_that_once_made_an_internal_error():
    shapes, values = random_graphs.tallies(range(20736, 20737), random_graphs.Options())
    assert shapes.lines() + values.lines() == []
