"""Generates grammar/src from grammar/grammar.js. Needs the tree-sitter CLI and Node.js on PATH.

With --check, changes nothing: fails if the committed files are out of date, then runs the grammar's own tests.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

GRAMMAR = Path(__file__).resolve().parents[1] / "grammar"
# The oldest ABI that the CLI writes, so that as many editors as possible can load the parser.
ABI = "14"
# These follow from grammar.js alone, whereas the C files also differ between releases of the CLI.
COMPARED = ("grammar.json", "node-types.json")


def tree_sitter(folder: Path, *words: str) -> int:
    return subprocess.run(["tree-sitter", *words], cwd=folder, check=False).returncode


def check() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(GRAMMAR, Path(scratch) / "grammar"))
        if status := tree_sitter(copy, "generate", "--abi", ABI):
            return status
        for name in COMPARED:
            if (copy / "src" / name).read_bytes() != (GRAMMAR / "src" / name).read_bytes():
                print(f"grammar/src/{name} is out of date: run tools/generate_grammar.py", file=sys.stderr)
                return 1
    return tree_sitter(GRAMMAR, "test", "--overview-only")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if shutil.which("tree-sitter") is None:
        parser.error("the tree-sitter CLI is not on PATH: `cargo install tree-sitter-cli` installs it")
    return check() if parser.parse_args().check else tree_sitter(GRAMMAR, "generate", "--abi", ABI)


if __name__ == "__main__":
    sys.exit(main())
