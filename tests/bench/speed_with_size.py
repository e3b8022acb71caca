"""How time and memory grow when the input is made ten times as large."""

import statistics
from functools import partial
from pathlib import Path

import onnx
import programs
import transformer
from speed_of_typing import break_and_mend
from timing import seconds_and_mib

RUNS = 3


def of_command(make, name, words, status, count):
    """The best time and memory of a command. `FILE` among its words is the file, which is written anew for each run."""
    contents, results = make(count), []
    for _ in range(RUNS):
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        Path("out.onnx").unlink(missing_ok=True)
        results.append(seconds_and_mib(*words.replace("FILE", name).split(), status=status))
    return min(seconds for seconds, _ in results), min(mib for _, mib in results)


def of_keystroke(make, name, language, count):
    return statistics.median(break_and_mend(name, make(count), "axis = 1", language, rounds=50)), None


def stack(nodes):
    return onnx.parser.parse_model(transformer.text(nodes)).SerializeToString()


def cases():
    yield "Keystroke among functions", 2000, partial(of_keystroke, programs.functions, "m.onnxtxt", "onnx")
    yield (
        "Keystroke among graphs in a Python file",
        100,
        partial(of_keystroke, programs.python_graphs, "m.py", "python"),
    )
    commands = [
        ("Faulty graphs in a Python file", 100, partial(programs.python_graphs, axis=7), "m.py", "check FILE", 1),
        ("Dead nodes", 10_000, programs.dead_nodes, "m.onnxtxt", "check --fix FILE", 0),
        (
            "Unused initializers",
            10_000,
            programs.unused_initializers,
            "m.onnxtxt",
            "check --fix --unsafe-fixes FILE",
            0,
        ),
        ("Stale attributes", 10_000, programs.stale_attributes, "m.onnxtxt", "check --fix --unsafe-fixes FILE", 0),
    ]
    for batch in (1, 2):
        make, words = partial(programs.reshapes, batch=batch), "edit FILE --dynamic x0:0=batch -o out.onnx"
        commands.append((f"Reshapes at a batch of {batch}", 1000, make, "m.onnxtxt", words, 0))
    on_the_stack = ["check", "infer", "summary", "run", "diff FILE", "precision"]
    on_the_stack += [f"edit -o out.onnx {change}" for change in ("--opset 21", "--fold", "--static batch=1")]
    commands += [("Export-like nodes", 2000, stack, "m.onnx", f"{words} FILE", 0) for words in on_the_stack]
    for label, count, make, name, words, status in commands:
        shown = " ".join(word for word in words.split() if word not in ("FILE", "-o", "out.onnx"))
        yield f"{label}: {shown}", count, partial(of_command, make, name, words, status)


def main(only=""):
    print(f"\n{'At ten times the size':60}{'From':>7}{'Time':>29}{'Memory':>24}")
    for label, count, measure in cases():
        if only in label:
            (small, small_mib), (large, large_mib) = measure(count), measure(10 * count)
            times = f"{small * 1e3:9.1f} to {large * 1e3:7.1f} ms {large / small:5.1f}x"
            memory = f"{small_mib:7.0f} to {large_mib:4.0f} MiB {large_mib / small_mib:4.1f}x" if small_mib else ""
            print(f"  {label:58}{count:7}{times}{memory}", flush=True)
