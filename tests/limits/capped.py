"""Gives a file to each command, and to the server, with 2 GiB of address space. Linux only.

Run as a script, it prints how long the slowest command takes on each hostile file, and fails past 5 seconds.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from hostile import CASES

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))
sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))
from stdio_client import Client, position
from tool import BINARY

MEMORY_CAP = 2 << 30
SECONDS_CAP = 5
COMMANDS = ["check", "infer", "run", "graph", "convert", "fmt", "server"]


@dataclass(frozen=True)
class Ended:
    status: int
    said: str
    seconds: float


def limit(cpu_seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def write(contents: str | bytes, folder: Path) -> Path:
    path = folder / ("m.onnx" if isinstance(contents, bytes) else "m.onnxtxt")
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def serve(path: Path, cpu_seconds: int) -> tuple[int, str]:
    """Opens the file's text, asks what an editor asks at once, and makes an edit."""
    if path.suffix == ".onnx":
        viewed = attempt("view", path, cpu_seconds)
        if viewed.status != 0:
            return viewed.status, viewed.said
    text = viewed.said if path.suffix == ".onnx" else path.read_text()
    client = Client(BINARY, path.with_suffix(".onnxtxt"), kernels=True, preexec_fn=lambda: limit(cpu_seconds))
    try:
        found = client.open(text)
        whole = {"start": position(0, 0), "end": position(text.count("\n"), 0)}
        params = {"textDocument": client.document, "range": whole, "position": position(2, 3)}
        for method in ("inlayHint", "semanticTokens/full", "documentSymbol", "foldingRange", "hover", "completion"):
            client.request(f"textDocument/{method}", params)
        client.keystroke((0, 0), (0, 0), "\n")
        client.close()
    except (EOFError, BrokenPipeError):
        found = []
    return client.process.wait(), "\n".join(f"{it['code']}: {it['message']}" for it in found)


def attempt(command: str, path: Path, cpu_seconds: int) -> Ended:
    began = time.perf_counter()
    if command == "server":
        return Ended(*serve(path, cpu_seconds), time.perf_counter() - began)
    other_form = path.with_name("out.onnxtxt" if path.suffix == ".onnx" else "out.onnx")
    words = [BINARY, command, str(path), *{"convert": [str(other_form)], "fmt": ["--check"]}.get(command, [])]
    done = subprocess.run(words, capture_output=True, check=False, preexec_fn=lambda: limit(cpu_seconds))
    return Ended(done.returncode, (done.stdout + done.stderr).decode(errors="replace"), time.perf_counter() - began)


def fault(name: str, command: str, ended: Ended) -> str | None:
    """What is wrong with the way a command ended on a hostile file."""
    wanted = {"check": CASES[name].check_says, "run": CASES[name].run_says}.get(command, "")
    if ended.status not in (0, 1, 2) or re.search("panicked|internal-error|bug in tensorlint", ended.said):
        return f"{command} crashed with status {ended.status}: {ended.said[-300:]}"
    if not re.search(wanted, ended.said):
        return f"{command} did not say {wanted!r}: {ended.said[:300]}"
    if command in ("check", "server") and any(len(line) > 1000 for line in ended.said.splitlines()):
        return f"{command} quoted more than an excerpt"
    return None


def main() -> int:
    passed = True
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            path = write(CASES[name].make(), Path(folder))
            ends = {command: attempt(command, path, 2 * SECONDS_CAP) for command in COMMANDS}
        slowest = max(ends, key=lambda command: ends[command].seconds)
        faults = [found for command, ended in ends.items() if (found := fault(name, command, ended))]
        print(f"{name:36}{ends[slowest].seconds:6.2f} s  {slowest}", *faults, sep="\n    ", flush=True)
        passed &= ends[slowest].seconds < SECONDS_CAP and not faults
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
