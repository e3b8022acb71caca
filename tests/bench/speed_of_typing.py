"""Round trips through the language server, with default settings. Each asserts the number of errors that come back."""

import statistics
import time
from functools import partial
from pathlib import Path

import programs
from release import BINARY
from stdio_client import Client, position
from timing import command, figure, heading, median_seconds, p95, row


def opened(name, text, language="onnx"):
    Path(name).write_text(text)
    client = Client(BINARY, name, kernels=True)
    assert not [found for found in client.open(text, language) if found["severity"] < 3]
    return client


def middle(lines, marker):
    """The position of the last character of `marker`, in its first line from the middle on."""
    having = [index for index, line in enumerate(lines) if marker in line]
    line = having[len(having) // 2]
    return line, lines[line].index(marker) + len(marker) - 1


def toggle(client, at, old, new, errors, rounds):
    """Times making and undoing one edit, again and again."""
    times = []
    for _ in range(rounds):
        for before, after, expected in ((old, new, errors), (new, old, 0)):
            end = (at[0] + 1, 0) if before.endswith("\n") else (at[0], at[1] + len(before))
            seconds, found = client.keystroke(at, end, after)
            assert found == expected, f"{after!r} gave {found} errors, not {expected}"
            times.append(seconds)
    return times


def break_and_mend(name, text, marker, language="onnx", rounds=20):
    """The times of keystrokes that make the axis at the end of `marker` 7, and put it back."""
    client = opened(name, text, language)
    times = toggle(client, middle(text.split("\n"), marker), marker[-1], "7", 1, rounds)
    client.close()
    return times


def keystrokes(client, lines, peer):
    axis = middle(lines, "axis = 3")
    line, end = axis[0], len(lines[axis[0]])
    edits = [
        ("break and mend a Softmax axis", axis, "3", "7", 1),
        ("add a line at the top", (0, 0), "", "# note\n", 0),
        ("leave a bracket open", (line, end - 1), ")", "", 1),
        ("leave a quote open", (line, end - 2), '"', "", 1),
        ("misspell an operand", (line, end - 2), "", "x", 1),
    ]
    for label, *edit in edits:
        row(f"Keystroke, 95th percentile: {label}", p95(toggle(client, *edit, rounds=200)), peer)
    times = []
    for _ in range(10):
        time.sleep(0.4)
        times += toggle(client, axis, "3", "7", 1, rounds=4)
    row("The axis, with pauses in which spot-checks start", p95(times), peer)


def requests(client, lines):
    line, _ = middle(lines, "axis = 3")
    where = {"textDocument": client.document, "position": position(line, 5)}
    visible = {"textDocument": client.document, "range": {"start": position(line, 0), "end": position(line + 50, 0)}}
    operand = {**where, "position": position(line, len(lines[line]) - 3)}
    for name, params in {"hover": where, "completion": operand, "inlayHint": visible}.items():
        ask = partial(client.request, f"textDocument/{name}", params)
        assert ask(), name
        row(f"Request: {name}", median_seconds(ask, 21))


def among_faults(client, lines):
    line, _ = middle(lines, "axis = 3")
    faulty = "\n".join(lines).replace("axis = 3", "axis = 7").replace("axes = [-1]", "axes = [-9]")
    client.keystroke((0, 0), (len(lines), 0), faulty)
    times = [client.keystroke((line, 0), (line, 0), " ") for _ in range(40)]
    planted = faulty.count("axis = 7") + faulty.count("axes = [-9]")
    assert times[0][1] > 0
    row(f"Keystroke among {planted} faults, 95th percentile", p95([seconds for seconds, _ in times]))


def in_onnx(text, peer):
    lines, client = text.split("\n"), opened("stack.onnxtxt", text)
    time.sleep(5)
    figure("The server's memory, once its spot-checks are done", client.memory("VmRSS"), "MiB")
    keystrokes(client, lines, peer)
    requests(client, lines)
    figure("The server's memory at its peak", client.memory("VmHWM"), "MiB")
    among_faults(client, lines)
    client.close()


def in_other_frameworks(runs):
    heading("Median keystroke in other frameworks' files", "Fresh `check`")
    files = [
        ("A torch.export program of 10,000 lines", "m.export.txt", programs.torch_program(10_000), ", 3", "plaintext"),
        ("OpenVINO, 10,000 nodes", "m.xml", programs.openvino_network(10_000), 'axis="3', "xml"),
        ("MXNet, 10,000 nodes", "m-symbol.json", programs.mxnet_symbol(10_000), '"axis": "2', "json"),
    ]
    for label, name, text, marker, language in files:
        marker = "softmax.int(view_500, 3" if "torch" in label else marker
        ours = statistics.median(break_and_mend(name, text, marker, language))
        row(label, ours, median_seconds(partial(command, "check", name), runs))


def idle_files(count=1000):
    heading(f"{count} open Python files with no graph")
    client = opened("first.py", "import os\n", "python")
    before = client.memory("VmRSS")
    for index in range(count):
        client.document = {"uri": Path(f"module_{index}.py").resolve().as_uri()}
        client.open("import os\n\n\ndef main():\n    print(os.getcwd())\n" * 20, "python")
    time.sleep(3)
    figure("The server's memory grows by", client.memory("VmRSS") - before, "MiB")
    figure("It then has", client.memory("Threads") * 1024, "threads")
    client.close()
