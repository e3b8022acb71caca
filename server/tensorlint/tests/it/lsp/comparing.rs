//! Comparing the open model with a reference.

use std::path::Path;

use serde_json::{Value, json};

use super::client::{Client, assert_has, file_uri};
use super::model;

fn subtraction(operands: &str) -> String {
    model(&format!("g (float[N] x) => (float[N] y) {{\n  t = Tanh(x)\n  d = Sub({operands})\n  y = Exp(d)\n}}\n"))
}

/// A client with `text` open, and `reference` chosen for it.
fn comparing(text: &str, reference: &Path) -> Client {
    Client::start(json!({"capabilities": {}, "initializationOptions": {"references": reference}})).opened(text)
}

fn compare(client: &mut Client) -> Value {
    let arguments = json!([{"uri": client.uri}]);
    client.result(
        "workspace/executeCommand",
        json!({"command": "tensorlint.compareWithReference", "arguments": arguments}),
    )
}

fn diagnostic(client: &mut Client, code: &str) -> Value {
    loop {
        if let Some(found) = client.diagnostics().into_iter().find(|it| it["code"] == code) {
            return found;
        }
    }
}

#[test]
fn the_first_difference_links_to_the_reference_and_its_fix_makes_the_two_agree() {
    let folder = tempfile::tempdir().unwrap();
    let reference = folder.path().join("reference.onnxtxt");
    std::fs::write(&reference, subtraction("x, t")).unwrap();
    let mut client = comparing(&subtraction("t, x"), &reference);
    let difference = diagnostic(&mut client, "differs-from-reference");
    assert_eq!(client.slice(&difference["range"]), "Sub");
    let related = difference["relatedInformation"].as_array().unwrap();
    assert!(related.iter().any(|step| step["location"]["uri"] == file_uri(&reference)));
    assert_eq!(compare(&mut client)["verdict"], "differs");
    assert_has(&client.hover("|t = "), &["reference", "`t`"]);
    client.act("|Sub", "Swap");
    assert_eq!(compare(&mut client)["verdict"], "same");
}

#[test]
fn a_reference_that_cannot_be_read_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = comparing(&subtraction("t, x"), &folder.path().join("gone.onnx"));
    assert_has(diagnostic(&mut client, "not-compared")["message"].as_str().unwrap(), &["gone.onnx"]);
    assert_eq!(compare(&mut client)["verdict"], "unknown");
}
