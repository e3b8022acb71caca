//! Diagnostics, pushed and pulled, and their fixes.

use serde_json::json;

use super::client::{Client, assert_has, column, list};
use super::{clean, faulty, model};

#[test]
fn a_fault_comes_and_goes_with_its_version_and_is_cleared_on_close() {
    let mut client = Client::with(&clean());
    assert!(client.diagnostics().is_empty());
    client.replace("axis = 1", "axis = 7");
    let found = client.diagnostics();
    assert_eq!((found.len(), &found[0]["severity"], &found[0]["source"]), (1, &json!(1), &json!("tensorlint")));
    client.notify("textDocument/didClose", client.document());
    assert_eq!(client.expect("textDocument/publishDiagnostics"), json!({"uri": client.uri, "diagnostics": []}));
}

#[test]
fn related_locations_lead_back_to_the_cause() {
    let nodes = "  t = Transpose<perm = [1, 0]>(x)\n  r = Relu(t)\n  y = MatMul(r, w)\n";
    let mut client = Client::with(&model(&format!("g (float[3,4] x, float[4,5] w) => (float[?,?] y) {{\n{nodes}}}")));
    let found = client.diagnostics();
    assert_eq!(column(&found.clone().into(), "code"), ["shape-mismatch"]);
    assert!(list(&found[0]["relatedInformation"]).iter().any(|step| step["location"]["range"]["start"]["line"] == 2));
}

#[test]
fn a_client_that_pulls_is_not_pushed_to() {
    let capabilities =
        json!({"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": true}}});
    let mut client = Client::able(capabilities).opened(&clean());
    assert!(client.capabilities["diagnosticProvider"].is_object());
    client.replace("axis = 1", "axis = 7");
    assert_eq!(list(&client.about("diagnostic", json!({}))["items"]).len(), 1);
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"dims": {"N": 2}}}));
    client.expect("workspace/diagnostic/refresh");
    assert!(client.unread.iter().all(|message| message["method"] != "textDocument/publishDiagnostics"));
    assert!(Client::with(&faulty()).capabilities.get("diagnosticProvider").is_none());
}

#[test]
fn the_preferred_fix_casts_before_dividing() {
    let nodes = "  q = Div(a, two)\n  y = Cast<to = 1>(q)\n";
    let graph = format!("g () => (float[3] y) <int64[3] a = {{3, 4, 5}}, int64 two = {{2}}> {{\n{nodes}}}");
    let mut client = Client::with(&model(&graph));
    assert_eq!(client.faults(), ["truncating-division"]);
    let fix = client.actions("D|iv").into_iter().find(|action| action["isPreferred"] == true).unwrap();
    assert_eq!((&fix["kind"], &fix["diagnostics"][0]["code"]), (&json!("quickfix"), &json!("truncating-division")));
    client.apply(&fix["edit"]);
    assert!(client.faults().is_empty());
    assert_has(&client.hover("float[3] |y"), &["{1.5, 2, 2.5}"]);
}

#[test]
fn fix_all_applies_the_safe_fixes_and_no_other() {
    let nodes = "  // halve\n  q = Div(a, two)\n  y = Cast<to = 1>(q)\n";
    let text = model(&format!("g () => (float[3] y) <int64[3] a = {{3, 4, 5}}, int64 two = {{2}}> {{\n{nodes}}}"));
    let mut client = Client::with(&text);
    let context = json!({"diagnostics": [], "only": ["source.fixAll"]});
    let actions = client.about("codeAction", json!({"range": client.range(0..0), "context": context}));
    assert_eq!(column(&actions, "kind"), ["source.fixAll.tensorlint"]);
    client.apply(&actions[0]["edit"]);
    assert_eq!(client.text, text.replace("//", "#"));
}

#[test]
fn a_flood_of_errors_is_cut_and_says_so() {
    let nodes: String = (0..1500)
        .map(|at| format!("  a{at} = Softmax<axis = 9>(x)\n  b{at} = Relu(u{at})\n  c{at} = Neg(x, x)\n"))
        .collect();
    let mut client = Client::with(&model(&format!("g (float[2] x) => (float[2] a0) {{\n{nodes}}}")));
    let codes = column(&client.diagnostics().into(), "code");
    assert!((100..=500).contains(&codes.len()));
    assert_eq!(codes.iter().filter(|code| *code == "too-many-diagnostics").count(), 1);
}
