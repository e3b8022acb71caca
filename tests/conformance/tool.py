"""Runs the tensorlint binary through its documented command line."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def find_binary(profile: str) -> Path:
    """The program that `TENSORLINT` names, or else cargo's build of that profile."""
    return Path(os.environ.get("TENSORLINT", ROOT / "target" / profile / "tensorlint")).resolve()


BINARY = find_binary("debug")
TIMEOUT_SECONDS = 300
CHECK_BATCH = 64

Json = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """What one command did. A status other than 0, 1 or 2 is a crash."""

    status: int
    stdout: str
    stderr: str

    @property
    def crashed(self) -> bool:
        said = self.stdout + self.stderr
        return self.status not in (0, 1, 2) or "panicked at" in said or "internal-error" in said

    @property
    def complaint(self) -> str:
        """The start of what it said, on one line."""
        return f"exit {self.status}: " + " ".join((self.stderr or self.stdout).split())[:300]


def call(*words: object, timeout: int = TIMEOUT_SECONDS) -> Outcome:
    command = [str(BINARY), *map(str, words)]
    try:
        done = subprocess.run(command, check=False, capture_output=True, text=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        return Outcome(-1, "", f"no answer in {timeout} s")
    return Outcome(done.returncode, done.stdout, done.stderr)


def infer(path: Path, *flags: str) -> Json | Outcome:
    """The inferred types with declared ones ignored, or the outcome if there are none."""
    outcome = call("infer", path, "--ignore-declared", "--format", "json", *flags)
    if outcome.crashed or outcome.status == 2:
        return outcome
    report: Json = json.loads(outcome.stdout)
    return report | {"status": outcome.status}


def errors(paths: list[Path]) -> dict[Path, list[str]]:
    """The errors that `check` finds in each file, and our own bugs at any severity."""
    found: dict[Path, list[str]] = {path: [] for path in paths}
    for start in range(0, len(paths), CHECK_BATCH):
        batch = paths[start : start + CHECK_BATCH]
        outcome = call("check", *batch, "--format", "json")
        if outcome.status in (0, 1):
            for diagnostic in json.loads(outcome.stdout)["diagnostics"]:
                if diagnostic["severity"] == "error" or diagnostic["code"] == "internal-error":
                    found[Path(diagnostic["file"]).absolute()].append(f"{diagnostic['code']}: {diagnostic['message']}")
        elif len(batch) == 1:
            found[batch[0]].append(outcome.complaint)
        else:
            for path in batch:
                found |= errors([path])
    return found
