"""Fills fuzz/corpus/ with starting inputs: the project's own test files, and ONNX's node tests as text and binary."""

import hashlib
import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "conformance"))
import node_cases

LONGEST = 16384


def add(target: str, data: bytes) -> None:
    if len(data) <= LONGEST:
        folder = ROOT / "fuzz" / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


def add_archive(path: Path) -> None:
    """Its JSON members on a line each, and the whole of it compressed. Both leave out the stack traces, which are long."""
    with zipfile.ZipFile(path) as archive:
        members = {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}
    program = json.loads(members["models/model.json"])
    for node in program["graph_module"]["graph"]["nodes"]:
        node["metadata"] = {}
    program["graph_module"]["module_call_graph"] = []
    members["models/model.json"] = json.dumps(program, separators=(",", ":")).encode()
    lists = [f"data/{kind}/model_{kind}_config.json" for kind in ("weights", "constants")]
    add("archive", b"\n".join(members[name] for name in ["models/model.json", *lists]))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(f"m/{name}", data)
    add("archive", packed.getvalue())


def main() -> None:
    for path in [*(ROOT / "tests").rglob("*"), *(ROOT / "server").rglob("*")]:
        if path.suffix == ".onnxtxt":
            text = path.read_bytes()
            add("analysis", text)
            add("text", text)
            if len(text) < 400:
                add("text", b"import onnx\nm = onnx.parser.parse_model('''\n" + text + b"''')\n")
                add("text", b'#include "onnx/defs/parser.h"\nconst char* code = R"ONNX(\n' + text + b')ONNX";\n')
        elif path.suffix in (".onnx", ".mlmodel"):
            add("protobuf", path.read_bytes())
        elif path.suffix == ".py" and "samples" in path.parts and "sources" in path.parts:
            add("text", path.read_bytes())
        elif path.suffix == ".pt2":
            add_archive(path)
        elif path.is_file() and path.is_relative_to(ROOT / "tests" / "frameworks" / "samples"):
            add("frameworks", path.read_bytes())
    for case in node_cases.load():
        if "_expanded" not in case.name:
            model = onnx.load(case.folder / "constants.onnx")
            add("analysis", onnx.printer.to_text(model).encode())
            add("protobuf", model.SerializeToString())
    for save in (np.savez, np.savez_compressed):
        archive = io.BytesIO()
        save(archive, a=np.eye(2, dtype=np.float32), b=np.array(["x", "yz"]))
        add("protobuf", archive.getvalue())
    array = io.BytesIO()
    np.save(array, np.eye(2))
    add("protobuf", array.getvalue())


if __name__ == "__main__":
    main()
