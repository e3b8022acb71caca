"""Times tensorlint beside onnx's own parser, checker and strict inference, in one run. Linux only.

Every timed check also asserts its diagnostics, so a fast wrong answer cannot pass for a good figure.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import onnx
import onnx.parser
import transformer
from release import BINARY
from stdio_client import Client, position

ROOT = Path(__file__).resolve().parents[2]


def median_seconds(work, runs):
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def p95(times):
    return sorted(times)[int(0.95 * len(times))]


def peer_infer(model):
    onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)


def peer(model):
    onnx.checker.check_model(model)
    peer_infer(model)


def check(path, *flags):
    done = subprocess.run([BINARY, "check", path, "--format", "json", *flags], capture_output=True, check=False)
    assert done.returncode == 0, (done.stdout[:400], done.stderr[:400])
    return json.loads(done.stdout)["diagnostics"]


def peak_mib(*command):
    """GNU time forks from a small process; a child of this one would start with all that onnx has allocated."""
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


def row(label, ours, theirs=None):
    against = f"{theirs * 1e3:10.1f} ms {theirs / ours:8.1f}x" if theirs else ""
    print(f"  {label:52}{ours * 1e3:10.2f} ms {against}", flush=True)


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


def keystrokes(client, lines, line, whole_peer, edits):
    axis, end = (line, lines[line].index("axis = 3") + 7), len(lines[line])
    local = [
        ("break and mend a Softmax axis", axis, "3", "7", 1),
        ("add a line at the top", (0, 0), "", "# note\n", 0),
        ("leave a bracket open", (line, end - 1), ")", "", 1),
        ("leave a quote open", (line, end - 2), '"', "", 1),
        ("misspell an operand", (line, end - 2), "", "x", 1),
    ]
    for label, *edit in local:
        row(f"keystroke p95: {label}", p95(toggle(client, *edit, rounds=200)), whole_peer)
    before = client.memory("VmRSS")
    toggle(client, *local[0][1:], rounds=edits // 2)
    print(f"  server memory: {before:.0f} MiB, and {client.memory('VmRSS'):.0f} MiB after {edits} more edits")


def global_edits(client, lines, line, inference_peer):
    dim = (1, lines[1].index("batch"))
    whole = statistics.median(toggle(client, dim, "batch", "2", 0, 5))
    row("an edit that changes every type (peer: inference)", whole, inference_peer)

    def start(old, new):
        client.change(dim, (1, dim[1] + len(old)), new)
        time.sleep(whole / 4)

    interrupted = []
    for old, new in [("batch", "2"), ("2", "batch")] * 3:
        start(old, new)
        outdated = client.version
        seconds, errors = client.keystroke((1, 0), (1, 0), "")
        interrupted.append((seconds, outdated not in client.published))
        assert errors == 0
    cancelled = f"{sum(was for _, was in interrupted)} of {len(interrupted)} cancelled"
    row(f"a keystroke a quarter through that ({cancelled})", statistics.median(seconds for seconds, _ in interrupted))

    where = {"textDocument": client.document, "position": position(line, 5)}
    visible = {"textDocument": client.document, "range": {"start": position(line, 0), "end": position(line + 50, 0)}}
    operand = {**where, "position": position(line, len(lines[line]) - 3)}
    for name, params in {"hover": where, "completion": operand, "inlayHint": visible}.items():
        ask = partial(client.request, f"textDocument/{name}", params)
        assert ask(), name
        row(f"{name}, idle", median_seconds(ask, 21))
        busy = []
        for old, new in [("batch", "2"), ("2", "batch")] * 3:
            start(old, new)
            busy.append(median_seconds(ask, 1))
            client.keystroke((1, 0), (1, 0), "")
        row(f"{name}, while every type changes", statistics.median(busy))


def floods(client, lines, line):
    everything = {"start": position(0, 0), "end": position(len(lines), 0)}
    for name in ("inlayHint", "semanticTokens/full"):
        ask = partial(client.request, f"textDocument/{name}", {"textDocument": client.document, "range": everything})
        assert ask(), name
        row(f"{name} for the whole buffer", median_seconds(ask, 5))
    faulty = "\n".join(lines).replace("axis = 3", "axis = 7").replace("axes = [-1]", "axes = [-9]")
    client.keystroke((0, 0), (len(lines), 0), faulty)
    times = [client.keystroke((line, 0), (line, 0), " ") for _ in range(40)]
    planted = faulty.count("axis = 7") + faulty.count("axes = [-9]")
    row(f"keystroke p95 among {planted} faults ({times[0][1]} sent)", p95([seconds for seconds, _ in times]))


def editing(path, text, whole_peer, inference_peer, edits):
    lines = text.split("\n")
    line = next(index for index in range(len(lines) // 2, len(lines)) if "Softmax <" in lines[index])
    client = Client(BINARY, path, kernels=False)
    assert not client.open(text)
    keystrokes(client, lines, line, whole_peer, edits)
    global_edits(client, lines, line, inference_peer)
    print(f"  server memory at its peak: {client.memory('VmHWM'):.0f} MiB")
    floods(client, lines, line)
    client.close()

    client = Client(BINARY, path, kernels=True)
    client.open(text)
    axis, times = (line, lines[line].index("axis = 3") + 7), []
    for _ in range(10):
        time.sleep(0.4)
        times += toggle(client, axis, "3", "7", 1, rounds=4)
    row("keystroke p95 with pauses, spot-checks on", p95(times), whole_peer)
    print(f"  server memory at its peak, spot-checks on: {client.memory('VmHWM'):.0f} MiB")
    client.close()


def generated(nodes, runs, edits):
    text = transformer.text(nodes)
    model = onnx.parser.parse_model(text)
    Path("stack.onnxtxt").write_text(text)
    Path("stack.onnx").write_bytes(model.SerializeToString())
    print(f"{f'{len(model.graph.node)} nodes, {len(text) / 1e6:.1f} MB of text':54}{'ours':>13}{'onnx':>14}")
    on_text = median_seconds(lambda: peer(onnx.parser.parse_model(text)), runs)
    on_binary = median_seconds(lambda: peer(onnx.load("stack.onnx")), runs)
    for name, theirs in (("stack.onnxtxt", on_text), ("stack.onnx", on_binary)):
        assert not check(name, "--no-kernels")
        row(f"cold check --no-kernels {name}", median_seconds(partial(check, name, "--no-kernels"), runs), theirs)
        print(f"    peak memory: {peak_mib(BINARY, 'check', '--no-kernels', name):.0f} MiB")
    if edits:
        editing("stack.onnxtxt", text, on_text, median_seconds(lambda: peer_infer(model), runs), edits)


def real(path, runs):
    """The checker would refuse a model whose weights are absent, so here the peer only reads and infers."""
    name = path.name.removesuffix(".gz")
    Path(name).write_bytes(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    theirs = median_seconds(
        lambda: onnx.shape_inference.infer_shapes(onnx.load(name, load_external_data=False), data_prop=True), runs
    )
    row(f"{name}: check --no-kernels", median_seconds(lambda: check(name, "--no-kernels"), runs), theirs)
    row(f"{name}: check", median_seconds(lambda: check(name), runs))


def printed(path):
    text = onnx.printer.to_text(onnx.load(path))
    Path("printed.onnxtxt").write_text(text)
    theirs = median_seconds(lambda: onnx.parser.parse_model(text), 3)
    for flags in (["--no-kernels"], []):
        ours = median_seconds(partial(check, "printed.onnxtxt", *flags), 3)
        row(f"{len(text) / 1e6:.0f} MB (peer: parser): check {' '.join(flags)}", ours, theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="*", default=[10_000, 100_000], help="sizes of the generated stack")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--edits", type=int, default=10_000, help="0 skips the language server")
    parser.add_argument(
        "--models", type=lambda text: Path(text).resolve(), nargs="*", default=[], help=".onnx[.gz] files"
    )
    parser.add_argument("--printed", type=lambda text: Path(text).resolve(), help="a model to print with its weights")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for nodes in options.nodes:
            generated(nodes, options.runs, options.edits)
        for path in options.models:
            real(path, options.runs)
        if options.printed:
            printed(options.printed)


if __name__ == "__main__":
    main()
