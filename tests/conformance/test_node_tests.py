"""ONNX's own node tests, through `infer`, `check` and `run`."""

import broken_graphs
import node_cases
import node_shapes
import node_values


def test_shapes_are_exact_and_never_wrong():
    tally = node_shapes.tally(node_cases.load())
    print(tally.summary())
    assert tally.lines() == []
    assert tally.exact_percent >= 98.7


def test_values_match_or_are_declined():
    tally = node_values.tally(node_cases.load())
    print(tally.summary())
    assert tally.lines() == []
    assert tally.exact_percent >= 98.8


def test_broken_models_cause_no_crash():
    tally = broken_graphs.tally(range(500))
    assert len(tally.verdicts) == 500
    assert tally.lines() == []
