use serde_json::json;

use super::{Folder, MISMATCH, TRUNCATING};

/// A name that would end an annotation, start another, and clear a terminal.
const HOSTILE: &str = "g (float[2] X) => (float[2] Y) {\n  Y = Relu (\"a%\n::error::\u{1b}[2J{0}\")\n}\n";

#[test]
fn text_shows_the_fault_its_cause_and_its_fix() {
    let ran = Folder::with(&[("m.onnxtxt", MISMATCH)]).run("check m.onnxtxt");
    for piece in ["error[shape-mismatch]: MatMul", "--> m.onnxtxt:4:", "3 |   t = Transpose", "help: Change the perm"] {
        assert!(ran.out.contains(piece), "no {piece:?} in {}", ran.out);
    }
    assert!(ran.err.starts_with("1 error and 0 warnings in 1 file."));
}

#[test]
fn json_has_the_keys_of_the_contract_and_counts_columns_in_characters() {
    let folder =
        Folder::with(&[("m.onnxtxt", &TRUNCATING.replace("(half)", "(\"é😀\")").replace("half =", "\"é😀\" ="))]);
    let json = folder.run("check m.onnxtxt --format json").json();
    let found = &json["diagnostics"][0];
    let keys = ["file", "code", "severity", "line", "column", "end_line", "end_column", "node"];
    assert_eq!(
        json!(keys.map(|key| &found[key])),
        json!(["m.onnxtxt", "truncating-division", "warning", 3, 10, 3, 13, "é😀"])
    );
    assert_eq!(json!([found["related"][0]["line"], found["related"][0]["column"]]), json!([4, 7]));
    assert_eq!(found["fixes"][0]["safe"], false);
    assert!(found["fixes"][0]["edits"][0]["text"].is_string());
}

#[test]
fn sarif_describes_each_rule_that_it_reports() {
    let log = Folder::with(&[("a b.onnxtxt", MISMATCH)]).run("check . --format sarif").json();
    let (rule, result) = (&log["runs"][0]["tool"]["driver"]["rules"][0], &log["runs"][0]["results"][0]);
    assert_eq!(
        json!([log["version"], rule["id"], result["ruleId"]]),
        json!(["2.1.0", "shape-mismatch", "shape-mismatch"])
    );
    assert!(rule["shortDescription"]["text"].as_str().is_some_and(|text| text.ends_with('.')));
    assert!(rule["help"]["markdown"].as_str().unwrap().contains("## Mended"));
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(json!([place["artifactLocation"]["uri"], place["region"]["startLine"]]), json!(["a%20b.onnxtxt", 4]));
    assert_eq!(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 3);
}

#[test]
fn a_name_stays_text_in_every_format() {
    let folder = Folder::with(&[("a,b.onnxtxt", HOSTILE)]);
    let annotations = folder.run("check . --format github").out;
    assert_eq!(annotations.lines().count(), 1);
    assert!(annotations.starts_with("::error file=a%2Cb.onnxtxt,line=3,") && annotations.contains("a%25"));
    assert!(!folder.run("check .").out.contains('\u{1b}'));
    let log = folder.run("check . --format sarif").json();
    assert!(log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().contains("{{0}}"));
}

#[test]
fn concise_is_one_line_for_each_diagnostic() {
    let ran = Folder::with(&[("m.onnxtxt", MISMATCH)]).run("check m.onnxtxt --format concise");
    assert!(ran.out.starts_with("m.onnxtxt:4:7: error[shape-mismatch]: MatMul"), "{}", ran.out);
    assert_eq!(ran.out.lines().count(), 1);
}

#[test]
fn a_long_trail_through_exported_names_fits_a_screen_in_graph_order() {
    let name = |layer: usize| format!("\"/model/encoder/layers.{layer}/self_attn/Transpose_output_0\"");
    let mut text = format!("g (float[2,3] {}, float[4,4] W) => (float[?,?] Y) {{\n", name(0));
    for layer in 0..20 {
        text += &format!("  {} = Transpose ({})\n", name(layer + 1), name(layer));
    }
    text += &format!("  Y = MatMul ({}, W)\n}}\n", name(20));
    let out = Folder::with(&[("m.onnxtxt", &text)]).run("check m.onnxtxt").out;
    let numbers: Vec<usize> = out.lines().filter_map(|line| line.split(" |").next()?.trim().parse().ok()).collect();
    assert!(numbers.len() > 2 && numbers.is_sorted() && out.trim_end().lines().count() <= 25, "{out}");
    assert!(!out.contains("/model/encoder"), "{out}");
}

#[test]
fn too_old_an_opset_is_one_diagnostic() {
    let nodes: String = (0..36).map(|at| format!("  v{} = Gelu (v{at})\n", at + 1)).collect();
    let folder = Folder::with(&[]);
    let text = format!("<ir_version: 8, opset_import: [\"\" : 17]>\ng (float[2] v0) => (float[2] v36) {{\n{nodes}}}\n");
    std::fs::write(folder.path("m.onnxtxt"), text).unwrap();
    assert_eq!(folder.run("check m.onnxtxt --format json").listed().len(), 1);
}
