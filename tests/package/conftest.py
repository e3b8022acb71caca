"""In the checkout, the package has no program beside it, so it is given cargo's."""

import os
from pathlib import Path

import tensorlint

ROOT = Path(__file__).resolve().parents[2]

if Path(tensorlint.__file__).is_relative_to(ROOT / "python"):
    os.environ["TENSORLINT"] = str(Path(os.environ.get("TENSORLINT", ROOT / "target/debug/tensorlint")).resolve())
