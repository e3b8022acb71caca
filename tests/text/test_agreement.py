"""The text reader and onnx.parser accept and reject the same texts, and the formatter and fixes satisfy onnx.parser."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, helper
from tool import BINARY

ROOT = Path(__file__).resolve().parents[2]
EVERYTHING = (ROOT / "server/formats/tests/it/text/everything.onnxtxt").read_text(encoding="utf-8")
MUTANTS = int(os.environ.get("TENSORLINT_TEST_ROUNDS", "1200"))

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|#[^\n]*\n|=>|-?\d+\.?\d*|\w+|\s+|.', re.DOTALL)
PIECES = [
    *"()[]{}<>,=:.@?",
    *["=>", "a", '"a"', '""', "1", "-1", "1.", "1e5", "1e", ".5", "+1", "inf", "-NaN", "inf_x", "1e39", "2147483648"],
    *[
        "float",
        "int64",
        "undefined",
        "seq",
        "map",
        "opaque",
        "ints",
        "graph",
        "float[2]",
        "{1}",
        "[]",
        "domain",
        "// c\n",
    ],
]
# A finding with one of these codes means that onnx.parser rejects the text.
REJECTIONS = {"syntax-error", "nonstandard-syntax", "unreadable-file"}


def tensorlint(*words):
    return subprocess.run([BINARY, *map(str, words)], check=False, capture_output=True, encoding="utf-8")


def findings(folder):
    done = tensorlint("check", folder, "--format", "json", "--no-kernels")
    assert done.returncode in (0, 1), done.stderr
    by_file = {path.name: [] for path in folder.iterdir()}
    for finding in json.loads(done.stdout)["diagnostics"]:
        by_file[Path(finding["file"]).name].append(finding)
    return by_file


def parsed(text):
    try:
        return onnx.parser.parse_model(text)
    except onnx.parser.ParseError:
        return None


def mutant(seed):
    chance = random.Random(seed)
    tokens = TOKEN.findall(EVERYTHING)
    at = chance.choice([index for index, token in enumerate(tokens) if not token.isspace()])
    piece = f" {chance.choice(PIECES)} "
    tokens[at] = chance.choice([" ", piece, piece + tokens[at], f"{tokens[at]} {tokens[at]}"])
    return "".join(tokens)


def test_mutated_texts_are_accepted_and_rejected_as_by_onnx(tmp_path):
    texts = {f"{seed}.onnxtxt": mutant(seed) for seed in range(MUTANTS)}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    wrong, accepted = [], 0
    for name, found in findings(tmp_path).items():
        valid = parsed(texts[name]) is not None
        accepted += valid
        rejections = [each["message"] for each in found if each["code"] in REJECTIONS]
        # We check elements more strictly than onnx.parser, so such an error may stand on a text that it accepts.
        bad_literal = any(each["code"] == "invalid-literal" and each["severity"] == "error" for each in found)
        crashed = any(each["code"] == "internal-error" for each in found)
        if crashed or (rejections if valid else not rejections and not bad_literal):
            changed = set(texts[name].splitlines()) - set(EVERYTHING.splitlines())
            wrong.append(f"{name}: onnx {'accepts' if valid else 'rejects'} {changed}: {rejections}")
    assert not wrong, "\n".join(wrong)
    assert MUTANTS / 20 < accepted < MUTANTS / 2


def test_formatting_never_changes_the_model(tmp_path):
    models = {}
    for seed in range(MUTANTS // 3):
        text = mutant(seed)
        if (model := parsed(text)) is not None:
            models[tmp_path / f"{seed}.onnxtxt"] = model.SerializeToString()
            (tmp_path / f"{seed}.onnxtxt").write_text(text, encoding="utf-8")
    assert tensorlint("fmt", "--check", tmp_path).returncode == 1
    done = tensorlint("fmt", tmp_path)
    assert done.returncode == 0, done.stderr
    for path, model in models.items():
        assert parsed(path.read_text(encoding="utf-8")).SerializeToString() == model
    assert tensorlint("fmt", "--check", tmp_path).returncode == 0


def test_what_onnx_prints_but_cannot_parse_gets_one_warning_and_a_fix(tmp_path):
    def info(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1])

    def branch(name, result):
        value = helper.make_tensor("a.b", TensorProto.FLOAT, [1], [1.5])
        return helper.make_graph([helper.make_node("Constant", [], [result], value=value)], name, [], [info(result)])

    node = helper.make_node("If", ["c"], ["y"], then_branch=branch("torch-jit", "t"), else_branch=branch("", "e"))
    graph = helper.make_graph([node], "g", [helper.make_tensor_value_info("c", TensorProto.BOOL, [])], [info("y")])
    path = tmp_path / "printed.onnxtxt"
    path.write_text(onnx.printer.to_text(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])))
    assert parsed(path.read_text()) is None
    serious = [each for each in findings(tmp_path)[path.name] if each["severity"] in ("error", "warning")]
    assert [each["code"] for each in serious] == ["nonstandard-syntax"]
    assert tensorlint("check", path, "--fix").returncode == 0
    onnx.checker.check_model(parsed(path.read_text()), full_check=True)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fix_and_fmt_save_a_file_as_it_was_saved(tmp_path, encoding, newline):
    header = '<ir_version: 10, opset_import: ["" : 21]>\n'
    before = header + "g (float x) => (float y) { // café\ny=Relu(x)}"
    after = header + "g (float x) => (float y) { # café\n  y = Relu (x)\n}\n"
    path = tmp_path / "MODEL.ONNXTXT"
    path.write_bytes(before.replace("\n", newline).encode(encoding))
    assert tensorlint("check", "--fix", tmp_path).returncode == 0
    assert tensorlint("fmt", tmp_path).returncode == 0
    assert path.read_bytes() == after.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize("command", [["check", "--fix"], ["fmt"]])
def test_a_file_that_is_not_utf_8_is_checked_and_never_rewritten(tmp_path, command):
    saved = '<ir_version: 10, opset_import: ["" : 21]>\ng (float x) => (float y) { // café\ny=Relu(x)}'.encode("cp1252")
    path = tmp_path / "model.onnxtxt"
    path.write_bytes(saved)
    assert [each["code"] for each in findings(tmp_path)[path.name]] == ["nonstandard-syntax"]
    done = tensorlint(*command, path)
    assert (done.returncode, path.read_bytes()) == (2, saved)
    assert "not valid UTF-8" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("start", ["", "# a comment\n"])
def test_utf_16_without_a_byte_order_mark_gets_one_message_that_says_so(tmp_path, encoding, start):
    text = start + '<ir_version: 10, opset_import: ["" : 21]>\ng (float x) => (float y) { y = Relu (x) }'
    (tmp_path / "model.onnxtxt").write_bytes(text.encode(encoding))
    [found] = json.loads(tensorlint("check", tmp_path, "--format", "json").stdout)["diagnostics"]
    assert "without a byte order mark" in found["message"]


def test_fmt_leaves_a_file_with_a_syntax_error_alone(tmp_path):
    path = tmp_path / "broken.onnxtxt"
    path.write_text("g (x)=>(y) {\ny = Relu(x\n}")
    done = tensorlint("fmt", path)
    assert (done.returncode, path.read_text()) == (2, "g (x)=>(y) {\ny = Relu(x\n}")
    assert "broken.onnxtxt:2" in done.stderr
    assert "expected `)` to close the inputs of Relu" in done.stderr
