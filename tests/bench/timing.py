"""What the speed benchmarks share: timing, memory, and the rows that they print."""

import statistics
import subprocess
import time

from release import BINARY


def median_seconds(work, runs):
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def side_by_side(ours, theirs, runs):
    """The median time of each. They take turns, so that whatever else the machine does is shared between them.

    Each is timed on the second of two runs. A virtual machine takes back idle memory, and the first run pays for that.
    """

    def second_run(work):
        work()
        return median_seconds(work, 1)

    pairs = [(second_run(ours), second_run(theirs)) for _ in range(runs)]
    return [statistics.median(times) for times in zip(*pairs, strict=True)]


def p95(times):
    return sorted(times)[int(0.95 * len(times))]


def command(*words, status=0, prefix=()):
    done = subprocess.run([*prefix, BINARY, *map(str, words)], capture_output=True, check=False)
    assert done.returncode == status, (words, done.stdout[:400], done.stderr[:400])
    return done


def seconds_and_mib(*words, status=0):
    """GNU time forks from a small process; a child of this one would start with all that onnx has allocated."""
    began = time.perf_counter()
    done = command(*words, status=status, prefix=["/usr/bin/time", "-f", "%M"])
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024


def heading(title, peer=""):
    print(f"\n{title:64}{'tensorlint':>12}{peer:>15}", flush=True)


def row(label, ours, theirs=None):
    against = ""
    if theirs is not None:
        ratio = f"{theirs / ours:.1f}x as fast" if ours < theirs else f"{ours / theirs:.2f}x its time"
        against = f"{theirs * 1e3:12.1f} ms   {ratio}"
    print(f"  {label:62}{ours * 1e3:9.2f} ms{against}", flush=True)


def figure(label, amount, unit):
    print(f"  {label:62}{amount:9.1f} {unit}", flush=True)
