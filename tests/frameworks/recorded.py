"""Running tensorlint on a file, and comparing what it infers with the types that a framework recorded."""

import json
import subprocess
from pathlib import Path

from tool import BINARY

SAMPLES = Path(__file__).parent / "samples"
# Seeded calls really have these, when they draw an odd window or an axis of size 1.
DRAWN_FAULTS = ("pooling-window", "constant-softmax")


def tensorlint(*words):
    done = subprocess.run([BINARY, *map(str, words)], capture_output=True, text=True, check=False)
    assert "bug in tensorlint" not in done.stdout + done.stderr
    return done


def diagnostics(path, *flags):
    return json.loads(tensorlint("check", path, "--format", "json", *flags).stdout)["diagnostics"]


def faults(path, *flags):
    """The code and message of each error and warning."""
    found = diagnostics(path, *flags)
    return [(it["code"], it["message"]) for it in found if it["severity"] in ("error", "warning")]


def compare(path, values, *flags, symbols=None):
    """Infers without the printed types. Gives the values that are wrong, and those that are not known in full."""
    done = tensorlint("infer", path, "--ignore-declared", "--format", "json", *flags)
    assert done.returncode == 0, done.stderr
    inferred, wrong, unknown = json.loads(done.stdout)["values"], [], []
    for name, (dtype, shape) in values.items():
        own = inferred[name]
        dims = [None] * len(shape) if own["shape"] is None else own["shape"]
        sizes = [None if "`" in str(dim) else eval(str(dim), dict(symbols or {})) for dim in dims]
        pairs = [(own["dtype"], dtype), (own["shape"] and len(dims), shape and len(shape))]
        pairs += [pair for pair in zip(sizes, shape, strict=False) if pair[1] is not None]
        if any(ours != theirs for ours, theirs in pairs):
            is_wrong = any(ours not in (None, theirs) for ours, theirs in pairs)
            (wrong if is_wrong else unknown).append(f"{name} is {dtype}{shape}, not {own['type']}")
    return wrong, unknown


def by_symbols(inputs):
    """The flags that give each axis of some inputs, `{name: (dtype, shape)}`, a name; and each name's size."""
    flags, symbols = [], {}
    for position, (name, (dtype, shape)) in enumerate(inputs.items()):
        names = [f"d{position}_{axis}" for axis in range(len(shape))]
        symbols |= dict(zip(names, shape, strict=True))
        flags += ["--input", f"{name}={dtype}[{','.join(names)}]" if names else f"{name}={dtype}"]
    return flags, symbols


def misses(path, values, *flags):
    """The values that are inferred wrongly, and those that are not known in full."""
    inferred, wrong, unknown = (
        json.loads(tensorlint("infer", path, "--format", "json", *flags).stdout)["values"],
        [],
        [],
    )
    for name, (dtype, shape) in values.items():
        own = inferred[name]
        pairs = [(own["dtype"], dtype), (own["shape"] if own["shape"] is None else len(own["shape"]), len(shape))]
        sizes = [size if isinstance(size, int) else None for size in own["shape"] or []]
        pairs += [pair for pair in zip(sizes, shape, strict=False) if pair[1] is not None]
        if any(ours != theirs for ours, theirs in pairs):
            is_wrong = any(ours not in (None, theirs) for ours, theirs in pairs)
            (wrong if is_wrong else unknown).append(f"{path.name}: {name} is {dtype}{shape}, not {own['type']}")
    return wrong, unknown
