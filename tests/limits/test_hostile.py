"""No file crashes, hangs or exhausts a command. `capped.py` times the same files."""

import subprocess
import sys

import hostile
import pytest
from capped import BINARY, COMMANDS, attempt, fault, write
from hostile import CASES, chain, model

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")

# Only a hang uses this much processor time, even in a debug build.
HANG_SECONDS = 200
# These use up a whole budget, which takes a debug build minutes. Only `capped.py` runs them.
EXHAUSTING = {"nested_loops", "loop_that_only_its_data_makes_endless", "broadcast_of_many_symbols"}


@pytest.mark.parametrize("name", [name for name in CASES if name not in EXHAUSTING])
def test_every_command_ends_cleanly_within_two_gibibytes(name, tmp_path, monkeypatch):
    monkeypatch.setattr(hostile, "MANY", 3_000)  # A debug build is ten times slower.
    path = write(CASES[name].make(), tmp_path)
    assert not [found for command in COMMANDS if (found := fault(name, command, attempt(command, path, HANG_SECONDS)))]


def test_a_chain_of_a_million_nodes_overflows_no_stack(tmp_path):
    nodes = [*chain(1_000_000, "Neg($)"), "z = Add(y, w)"]
    path = write(model(nodes, "float[3] x, float[4] w", outputs="float[?] z"), tmp_path)
    done = subprocess.run([BINARY, "check", path], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.count("error[")) == (1, 1), done.stderr[-300:]
    assert "error[shape-mismatch]" in done.stdout
