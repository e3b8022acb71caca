"""The program that the benchmarks measure."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))
from tool import find_binary

BINARY = str(find_binary("release"))
