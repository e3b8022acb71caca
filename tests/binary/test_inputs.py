"""`run --inputs` takes arrays as people save them."""

from pathlib import Path

import numpy as np
import pytest
from tool import call

HEADER = '<ir_version: 10, opset_import: ["" : 21]>\n'
PICK = f"{HEADER}g (float[N] x, int64[K] at) => (float[K] y) {{\n  y = Gather (x, at)\n}}\n"
NEGATE = f"{HEADER}g (float[N] x) => (float[N] y) {{\n  y = Neg (x)\n}}\n"


def run(model, inputs, status=0):
    """What the command says on standard error."""
    Path("m.onnxtxt").write_text(model)
    done = call("run", "m.onnxtxt", "--inputs", inputs, "--outputs", "out.npz")
    assert done.status == status, done.complaint
    return done.stderr


def result():
    return np.load("out.npz")["y"].tolist()


def test_a_lone_array_goes_to_the_only_input():
    np.save("in.npy", np.array([1, 2], np.float32))
    run(NEGATE, "in.npy")
    assert result() == [-1, -2]
    assert "`x`, `at`" in run(PICK, "in.npy", status=2)


def test_arrays_without_names_go_by_position_and_the_dtypes_of_numpy_are_converted():
    np.savez("in.npz", np.array([0.1, 0.2, 0.3]), np.array([2, 0], np.int32))
    assert "given as double, and read as float" in run(PICK, "in.npz")
    assert result() == np.array([0.3, 0.1], np.float32).tolist()


def test_an_extra_array_is_left_alone_even_if_it_is_pickled():
    np.savez("in.npz", x=np.ones(1, np.float32), labels=np.array([{}], object))
    assert "no input takes: `labels`" in run(NEGATE, "in.npz")
    assert result() == [-1]


def test_a_misnamed_array_is_not_replaced_by_a_seeded_one():
    np.savez("in.npz", x=np.ones(3, np.float32), index=np.array([0]))
    said = run(PICK, "in.npz", status=2)
    assert "`at`" in said and "`index`" in said


@pytest.mark.parametrize(("x", "at", "element"), [([1e300], [0], "1e300"), ([1.0], [0.5], "0.5")])
def test_a_value_that_would_change_is_refused(x, at, element):
    np.savez("in.npz", x=np.array(x), at=np.array(at))
    assert element in run(PICK, "in.npz", status=2)


def test_a_given_value_replaces_a_default_that_would_fail():
    np.savez("in.npz", x=np.array([6]), count=np.array(2))
    run(f"{HEADER}g (int64[1] x, int64 count = {{0}}) => (int64[1] y) {{\n  y = Div (x, count)\n}}\n", "in.npz")
    assert result() == [3]


@pytest.mark.parametrize("name", ["?", "None", "-1", "*"])
def test_dims_with_a_placeholder_for_a_name_may_differ(name):
    np.savez("in.npz", x=np.ones((1, 2), np.float32))
    run(f'{HEADER}g (float["{name}","{name}"] x) => (float[?,?] y) {{\n  y = Neg (x)\n}}\n', "in.npz")
    assert result() == [[-1, -1]]
