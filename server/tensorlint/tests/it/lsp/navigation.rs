//! Definitions, references, highlights and rename.

use serde_json::{Value, json};

use super::client::{Client, assert_has, list};

const TEXT: &str = r#"<ir_version: 10, opset_import: ["" : 21, "my" : 1]>
g (float[N,4] x, bool c) => (float[N,4] y, float["N + 1",4] more) <float[N,4] h> {
  h = my.Twice(x)
  y = If<then_branch = a () => (float[N,4] t) { t = Neg(h) }, else_branch = b () => (float[N,4] t) { t = Abs(h) }>(c)
  one = Constant<value = float[1,4] {1, 2, 3, 4}>()
  more = Concat<axis = 0>(h, one)
}
<domain: "my", opset_import: ["" : 21]>
Twice (x) => (h) { h = Add(x, x) }
"#;

fn renamed(cursor: &str, name: &str) -> String {
    let mut client = Client::with(TEXT);
    let edit = client.about("rename", json!({"position": client.cursor(cursor), "newName": name}));
    client.apply(&edit);
    assert_eq!(client.faults(), [""; 0], "{}", client.text);
    client.text.clone()
}

#[test]
fn definitions_are_found_from_subgraphs_declarations_and_calls() {
    let mut client = Client::with(TEXT);
    let cases = [
        ("Neg(|h)", "|h = my"),
        ("4] |y", "|y = If"),
        ("my.Tw|ice", "|Twice (x)"),
        ("Add(|x", "Twice (|x)"),
        ("[|N,4] h", "[|N,4] x"),
    ];
    for (from, to) in cases {
        assert_eq!(client.at("definition", from)["range"]["start"], client.cursor(to), "{from}");
    }
    assert_eq!(client.at("definition", "Con|cat"), Value::Null);
}

#[test]
fn references_enter_subgraphs_but_not_functions() {
    let mut client = Client::with(TEXT);
    let starts = |found: Value| list(&found).iter().map(|it| it["range"]["start"].clone()).collect::<Vec<_>>();
    let expected = ["4] |h>", "|h = my", "Neg(|h)", "Abs(|h)", "(|h, one"].map(|cursor| client.cursor(cursor));
    assert_eq!(starts(client.at("references", "Abs(|h)")), expected);
    let params = json!({"position": client.cursor("Abs(|h)"), "context": {"includeDeclaration": false}});
    assert_eq!(starts(client.about("references", params)).len(), 4);
}

#[test]
fn highlights_tell_the_definition_from_the_uses() {
    let highlights = list(&Client::with(TEXT).at("documentHighlight", "h, |one)"));
    assert_eq!(highlights.iter().map(|it| it["kind"].as_i64().unwrap()).collect::<Vec<_>>(), [3, 2]);
}

#[test]
fn a_value_is_renamed_in_its_scope_alone_and_quoted_if_need_be() {
    assert_has(&renamed("Neg(|h)", "a.b"), &["4] \"a.b\">", "\"a.b\" = my", "Abs(\"a.b\")", "(h) { h = Add"]);
    assert_has(&renamed("|t = Neg", "u"), &["4] u) { u = Neg", "4] t) { t = Abs"]);
}

#[test]
fn a_dim_is_renamed_also_inside_expressions() {
    let text = renamed("[|N,4] x", "batch");
    assert_has(&text, &["float[batch,4] x", "float[\"batch+1\",4] more", "float[batch,4] t"]);
    assert!(!text.contains("[N"));
}

#[test]
fn a_function_is_renamed_with_its_calls() {
    assert_eq!(renamed("my.Tw|ice", "Double"), TEXT.replace("Twice", "Double"));
}

#[test]
fn a_rename_that_would_capture_another_name_is_refused() {
    let mut client = Client::with(TEXT);
    for (cursor, name) in [("|h = my", "t"), ("|t = Neg", "x"), ("|h = my", "one"), ("|h = my", "")] {
        let params = client.params(json!({"position": client.cursor(cursor), "newName": name}));
        assert_eq!(client.error("textDocument/rename", params)["code"], -32803, "{name}");
    }
    assert_eq!(client.at("prepareRename", "h, o|ne)")["placeholder"], "one");
    assert_eq!(client.at("prepareRename", "Con|cat"), Value::Null);
}
