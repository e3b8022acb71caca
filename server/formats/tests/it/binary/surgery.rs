//! Extracting part of a model, and declaring inferred types.

use std::path::Path;

use tensorlint_formats::{parse_type, print, surgery};

use super::{model_of, open_in};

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
    let part =
        surgery::extract(model_of(&open_in(text, Path::new("."))), &[("z".into(), parse_type("float[2]").unwrap())]);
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
    let mut document = open_in("g (x) => (float[rows,?] y) { a = Abs (x) b = Odd (a) y = Neg (b) }", Path::new("."));
    let source = document.sources().next().unwrap();
    let edits = surgery::annotate(source.model(), &|_, name| parse_type("float[?,4]").ok().filter(|_| name != "b"));
    let edits = source.spell(&edits).unwrap();
    document.apply(&edits);
    let graph = &model_of(&document).graph;
    let declared: Vec<_> = graph.outputs.iter().chain(graph.locals.iter()).map(|decl| print::decl(decl)).collect();
    assert_eq!(declared, ["float[rows,4] y", "float[?,4] a"]);
}
