//! ONNX text in the strings of Python and C++ files.

use tensorlint_formats::{Context, Document};
use tensorlint_graph::{Attribute, Edit, Node, Part, TextKind};

use super::source;

fn python(text: &str) -> Document {
    Document::open(text, &Context::of("test.PY"))
}

fn cpp(text: &str) -> Document {
    Document::open(text, &Context::of("test.cc"))
}

/// The kind of each model, and how many faults it has.
fn found(document: &Document) -> Vec<(TextKind, usize)> {
    document.sources().map(|source| (source.model().kind, source.faults().len())).collect()
}

#[test]
fn models_graphs_functions_and_nodes_are_found() {
    let document = python(
        r#"
import onnx
MODEL = """
    <ir_version: 10, opset_import: ["" : 21]>
    g (float x) => (float y) { y = Relu(x }
"""
def test():
    helper('g (float x) => (float y) { y = Relu(x) }')
    text = "f (float x) => (y) { y = Relu(x) }"
    onnx.parser.parse_function(textwrap.dedent(text))
    onnx.parser.parse_node("y = Relu(x)")
    onnx.parser.parse_graph("g (float x) => (float y) { y = Relu(x) } ignored".strip())
    onnx.parser.parse_model("g (float x) => (float y) {")
"#,
    );
    use TextKind::{Function, Graph, Model, Nodes};
    assert_eq!(found(&document), [(Model, 1), (Graph, 0), (Function, 0), (Nodes, 0), (Graph, 0), (Graph, 1)]);
}

#[test]
fn templates_and_ordinary_strings_are_left_alone() {
    for code in [
        r#"parse_model(f"g ({t} x) => (float y) {{ y = Relu(x) }}")"#,
        r#"parse_model("g (float x) => (float y) " f"{body}")"#,
        r#"parse_model("g (float x) => (float y) { y = %s(x) }" % op)"#,
        r#"parse_model("g (float x) => (float y) {{ y = {}(x) }}".format(op))"#,
        r#"parse_model(dedent("g (float x) => (float y) { y = OP(x) }").replace("OP", op))"#,
        r#"parse_model(HEAD + "g (float x) => (float y) { y = F(x) }")"#,
        "T = 'g (TYPE x) => (float y) { y = Relu(x) }'\ndef f(): return T.replace('TYPE', 'float')",
        "class C:\n  T = 'g (float x) => (float y) { y = OP(x) }'\n  def f(self): self.T.replace('OP', 'Neg')",
        "CASES = ['g (float[{n}] x) => (float y) {{ y = Relu(x) }}', 'g (float x) => (%s y) { y = Relu(x) }']",
        "PARTS = ['g (float x) => (float y) {', 'y = Relu(x)', '}']",
        "def f():\n  '''g (float x) => (float y) { y = ... }'''",
        "JS = 'async (x) => (y) => { const z = f(x); }'",
        "TEXT = 'y = f(x) => done'",
        "yaml.parse_node('a = 1 ;')",
        "# 'g (float x) => (float y) { y = Relu(x }'",
    ] {
        assert_eq!(found(&python(&format!("import onnx\n{code}\n"))), [], "{code}");
    }
}

#[test]
fn positions_are_exact_through_escapes_and_concatenation() {
    let text =
        "m = ('g (float x) => (float y) {\\n'  # é\n  \"\\t\\\"\\u00e9\\\" = Re\\\nlu(x)\" r' y = Neg(\"é\") }')";
    let document = python(text);
    let source = source(&document);
    let [first, second] = [0, 1].map(|index| source.model().graph.nodes.get(index).unwrap());
    assert_eq!((first.op.as_str(), first.outputs[0], source.faults().len()), ("Relu", second.inputs[0], 0));
    for (place, spelled) in [
        (first.id.at(Part::Output(0)), "\\\"\\u00e9\\\""),
        (first.id.at(Part::Op), "Re\\\nlu"),
        (second.id.at(Part::Input(0)), "\"é\""),
    ] {
        let range = source.locate(place).unwrap();
        assert_eq!(&text[range.clone()], spelled);
        assert_eq!(source.place_at(range.start + 1), Some(place));
    }
    assert_eq!(source.place_at(0), None);
}

#[test]
fn edits_are_escaped_for_their_string() {
    let mut document = python("m = (\"g (float x) => (float y) {\\n\"\n     \"  y = Pad(x)\\n\"\n     \"}\")");
    let id = source(&document).model().graph.nodes.get(0).unwrap().id;
    let new = Node::new("Neg", &["x".into()], &["a.b".into()]);
    let edits = [Edit::InsertBefore(id, new), Edit::SetAttribute(id, Attribute::new("mode", "edge"))];
    document.apply(&source(&document).spell(&edits).unwrap());
    let line = r#""  \"a.b\" = Neg (x)\n  y = Pad<mode = \"edge\">(x)\n""#;
    assert_eq!(document.text().line(1).to_string().trim(), line);
    assert_eq!((source(&document).model().graph.nodes.len(), found(&document)[0].1), (2, 0));

    let raw = python("m = r\"g (float x) => (float y) { y = Pad(x) }\"");
    let id = source(&raw).model().graph.nodes.get(0).unwrap().id;
    assert_eq!(source(&raw).spell(&[Edit::SetAttribute(id, Attribute::new("mode", "edge"))]), None);
}

#[test]
fn an_edit_of_the_program_keeps_the_untouched_nodes() {
    let text = "a = 'g (float x) => (float y) { t = Neg(x)  y = Relu(t) }'\n";
    let before = python(text);
    let mut after = before.clone();
    let at = text.find("Relu").unwrap();
    after.edit(at..at + 4, "Tanh");
    after.edit(0..0, "import os\n");
    let [old, new] = [&before, &after].map(|document| &source(document).model().graph.nodes);
    assert_eq!(old.diff(new).map(|changed| changed.new), Some(1..2));
    assert_eq!(source(&after).locate(new.get(1).unwrap().id.at(Part::Op)), Some(at + 10..at + 14));
}

#[test]
fn raw_strings_are_found_in_cpp() {
    let document = cpp(r#"
TEST(A, B) {
  const char* model = R"ONNX(<ir_version: 10> g (float x) => (float y) { y = Relu(x })ONNX";
  Parse(R"(g (float x) => (float y) { y = Relu(x) })");
  schema.FunctionBody(R"ONNX( { y = Relu(x) } )ONNX");
  Parse(R"ONNX(float[2] x)ONNX");
  auto regex = R"(y = f(x))";
  auto joined = std::string(R"ONNX(g (float x) => (float y) { y = )ONNX") + op + "(x) }";
  absl::StrFormat(R"ONNX(g (float x) => (float y) { y = Op(x) })ONNX", 1);
  // R"ONNX(g (float x) => (float y) { })ONNX"
}"#);
    assert_eq!(found(&document), [(TextKind::Model, 1), (TextKind::Graph, 0), (TextKind::Nodes, 0)]);
}

#[test]
fn a_graph_that_the_program_gives_initializers_may_use_undefined_names() {
    let parse = "m = onnx.parser.parse_model('<ir_version: 10> g (float x) => (float y) { y = Add(x, w) }')";
    let text = format!("def a():\n  {parse}\ndef b():\n  {parse}\n  m.graph.initializer.extend([w])\n");
    assert_eq!(found(&python(&text)), [(TextKind::Model, 0), (TextKind::Nodes, 0)]);
}

#[test]
fn broken_python_that_is_typed_reads_as_it_does_when_opened() {
    let (before, typed, after) = ("{=u n:0,parse_('''<ir_version:0,", "'{_=>", "\0}'''");
    let mut edited = python(&format!("{before}{after}"));
    edited.edit(before.len()..before.len(), typed);
    let fresh = found(&python(&format!("{before}{typed}{after}")));
    assert_eq!((found(&edited), fresh.len()), (fresh, 1));
}
