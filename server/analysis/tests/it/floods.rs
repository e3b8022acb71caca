//! Many faults at once, and what the user turns off.

use tensorlint_analysis::{Analysis, Control, Options};
use tensorlint_formats::Severity;

use crate::support::{analyse, analyse_as, codes};

fn model(lines: impl Iterator<Item = String>) -> Analysis {
    let body: String = lines.map(|line| format!("  {line}\n")).collect();
    let header = "<ir_version: 10, opset_import: [\"\" : 21, \"local\" : 1]>";
    analyse(&format!("{header}\ng (float[4] x0, float[5] other) => (float[?] y) {{\n{body}}}\n"), "")
}

/// `count` nodes in a row from `x0` to `y`.
fn chain(count: usize, node: impl Fn(usize) -> String) -> impl Iterator<Item = String> {
    (0..count).map(move |at| format!("x{} = {} (x{at})", at + 1, node(at))).chain([format!("y = Neg (x{count})")])
}

#[test]
fn a_flood_is_cut_short_with_one_closing_info() {
    let found = model(chain(300, |at| format!("Nothing{at}"))).diagnostics();
    assert_eq!(found.len(), 201);
    assert_eq!((found[200].code.name(), found[200].severity), ("too-many-diagnostics", Severity::Info));
    assert!(found[200].message.contains("100 more"));
}

#[test]
fn thousands_of_unknown_ops_do_not_hide_an_error() {
    let lines = chain(6_000, |_| "local.Magic".into()).chain(["z = Add (x0, other)".into()]);
    assert!(codes(&model(lines).diagnostics()).contains(&"shape-mismatch"));
}

#[test]
fn fixing_goes_on_past_the_cap() {
    let (fixed, titles) = model(chain(450, |_| "LeakyRelu <alpha = 1>".into())).fix_all(false);
    assert_eq!((titles.len(), fixed.diagnostics()), (450, Vec::new()));
}

#[test]
fn thousands_of_dead_nodes_and_unused_initializers_all_go() {
    let weights: Vec<_> = (0..2_500).map(|at| format!("  float[2] w{at} = {{{at}, 1}}")).collect();
    let nodes: String = (0..2_500).map(|at| format!("  dead{at} = Neg (x)\n")).collect();
    let graph = |weights: &str, nodes: &str| {
        format!(
            "<ir_version: 10, opset_import: [\"\" : 21]>\ng (float[N] x) => (float[N] y) {weights}{{\n{nodes}  y = Abs (x)\n}}\n"
        )
    };
    let (fixed, titles) = analyse(&graph(&format!("<\n{}\n> ", weights.join(",\n")), &nodes), "").fix_all(true);
    assert_eq!((titles.len(), fixed.document().text().to_string()), (5_000, graph("", "")));
}

#[test]
fn each_graph_of_a_python_file_gets_its_own_fix() {
    let file = |alpha: &str| {
        let test = |at| {
            format!(
                "m{at} = parse_graph('g (float[N] x) => (float[N] y) {{' ' y = LeakyRelu <alpha = {alpha}> (x) }}')\n"
            )
        };
        format!("from onnx.parser import parse_graph\n{}", (0..30).map(test).collect::<String>())
    };
    let analysis = analyse_as("graphs.py".as_ref(), &file("1"), "");
    let (found, mut document) = (analysis.diagnostics(), analysis.document().clone());
    document.apply(&found.iter().flat_map(|it| analysis.fixes(it).remove(0).edits).collect::<Vec<_>>());
    assert_eq!(document.text().to_string(), file("1.0"));
    assert_eq!(analysis.fix_all(false).0.document().text().to_string(), file("1.0"));
}

#[test]
fn an_edit_of_one_function_among_many_evaluates_only_that_and_its_callers() {
    let function = |at| {
        format!(
            "<domain: \"local\", opset_import: [\"\" : 21, \"local\" : 1]>\nF{at} (x) => (y) {{ y = Softmax <axis = 0> (x) }}\n"
        )
    };
    let text = model(chain(300, |at| format!("local.F{at}"))).document().text().to_string()
        + &String::from_iter((0..300).map(function));
    let mut analysis = analyse(&text, "");
    let (mut document, at) = (analysis.document().clone(), text.find("F150 (x)").unwrap());
    let axis = at + text[at..].find("0>").unwrap();
    document.edit(axis..axis + 1, "7");
    analysis.update(document, &Options::default(), &Control::default()).unwrap();
    assert_eq!(codes(&analysis.diagnostics()), ["invalid-axis"]);
    assert!(analysis.model(0).unwrap().1.visits() < 20);
}

#[test]
fn a_trail_skips_a_thousand_nodes_that_pass_a_size_on() {
    let first = "x1 = Concat <axis = 0> (x0, x0)".to_owned();
    let middle = (1..1_000).map(|at| format!("x{} = Relu (x{at})", at + 1));
    let found = model([first].into_iter().chain(middle).chain(["y = Add (x1000, other)".into()])).diagnostics();
    assert_eq!(codes(&found), ["shape-mismatch"]);
    assert!(found[0].related[0].message.starts_with("Concat"), "{:?}", found[0].related);
    assert_eq!(found[0].related.len(), 3);
}

#[test]
fn severities_can_be_changed_and_codes_turned_off() {
    let analysis = model(["a = Neg (x0)", "y = Add (x0, other)"].map(String::from).into_iter());
    let mut options = analysis.options().clone();
    options.severities.extend([
        (tensorlint_graph::Code::new("dead-node"), Some(Severity::Error)),
        (tensorlint_graph::Code::new("shape-mismatch"), None),
    ]);
    let found = Analysis::new(analysis.document().clone(), &options).diagnostics();
    assert_eq!((codes(&found), found[0].severity), (vec!["dead-node"], Severity::Error));
}

#[test]
fn a_division_of_sizes_offers_the_cast_as_a_refactoring() {
    let lines = [
        "size = Shape (x0)",
        "two = Constant <value_int = 2> ()",
        "half = Div (size, two)",
        "y = ConstantOfShape (half)",
    ];
    let analysis = model(lines.map(String::from).into_iter());
    assert_eq!(analysis.diagnostics(), []);
    let division = analysis.models().next().unwrap().1.main().value("half".into()).unwrap().definer().unwrap().id();
    let mut document = analysis.document().clone();
    document.apply(&analysis.refactorings(0, division)[0].edits);
    let text = document.text().to_string();
    assert!(text.contains("half = Div (size_float, two)") && text.contains("ConstantOfShape (half_int64)"), "{text}");
}
