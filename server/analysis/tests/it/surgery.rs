//! Extracting part of a model, and declaring inferred types.

use tensorlint_analysis::surgery::{Change, Operation};
use tensorlint_analysis::{Analysis, Options};
use tensorlint_formats::{Context, Document, print};
use tensorlint_graph::Model;

/// The model after `operation`.
fn operated(text: &str, operation: Operation) -> Model {
    let analysis = Analysis::new(Document::open(text, &Context::default()), &Options::default());
    match analysis.operate(0, &operation).unwrap() {
        Change::NewModel(model) => model,
        Change::Edits(edits) => analysis.models().next().unwrap().0.model().apply(&edits).unwrap(),
    }
}

#[test]
fn extraction_follows_captures_and_calls() {
    let text = r#"
        g (bool c, float[2] x, float[2] unused) => (float[2] y) <float k = {2}, float other = {3}, float[2] z> {
          a = Mul (x, k)
          b = Mul (unused, other)
          z = If (c) <then_branch = t () => (r) { r = local.Outer (a) }, else_branch = e () => (x) {}>
          y = local.Spare (z, b)
        }
        <domain: "local"> Outer (p) => (q) { q = local.Inner (p) }
        <domain: "local"> Inner (p) => (q) { q = Abs (p) }
        <domain: "local"> Spare (p, o) => (q) { q = Add (p, o) }"#;
    let part = operated(text, Operation::Extract { values: vec!["z".into()], from: Vec::new() });
    let expected = r#"
        g (bool c, float[2] x) => (float[2] z) <float k = {2.0}> {
          a = Mul (x, k)
          z = If (c) <then_branch = t () => (r) { r = local.Outer (a) }, else_branch = e () => (x) {}>
        }
        <domain: "local"> Outer (p) => (q) { q = local.Inner (p) }
        <domain: "local"> Inner (p) => (q) { q = Abs (p) }"#;
    assert_eq!(print::model(&part).replace([' ', '\n'], ""), expected.replace([' ', '\n'], ""));
}

#[test]
fn annotation_adds_types_and_never_forgets_a_declared_dim() {
    let text = r#"<ir_version: 10, opset_import: ["" : 21, "odd" : 1]>
        g (float[?,4] x) => (float[rows,?] y, float[] z) { a = Abs (x) b = odd.Odd (a) z = Neg (b) y = odd.Odd (a) }"#;
    let model = operated(text, Operation::Annotate);
    let declared: Vec<_> =
        model.graph.outputs.iter().chain(model.graph.locals.iter()).map(|it| print::decl(it)).collect();
    assert_eq!(declared, ["float[rows,?] y", "float[] z", "float[?,4] a"]);
}

#[test]
fn an_operation_is_addressed_by_name() {
    let text = r#"<ir_version: 10, opset_import: ["" : 21]> g (float[N,4] x) => (float[N,4] y) { y = Abs (x) }"#;
    let model = operated(text, Operation::FixDim { name: "N".into(), size: 3 });
    assert_eq!(print::decl(model.graph.outputs.get(0).unwrap()), "float[3,4] y");
}
