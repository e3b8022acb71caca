//! Spot-checks, which follow the keystroke's diagnostics when edits pause.

use serde_json::json;

use super::client::{Client, assert_has};
use super::model;

fn root_of_negative() -> String {
    let nodes = "  share = Sigmoid(x)\n  negative = Neg(share)\n  y = Sqrt(negative)\n";
    model(&format!("g (float[N] x) => (float[N] y) {{\n{nodes}}}\n"))
}

#[test]
fn findings_come_in_a_second_report_and_go_with_the_next_edit() {
    let mut client = Client::with(&root_of_negative());
    assert_eq!(client.faults(), [""; 0]);
    assert_eq!(client.faults(), ["non-finite"]);
    client.replace("Neg(", "Abs(");
    assert_eq!(client.faults(), [""; 0]);
    client.replace("Abs(", "Neg(");
    assert_eq!(client.faults(), [""; 0]);
    assert_eq!(client.faults(), ["non-finite"]);
}

#[test]
fn a_hover_marks_its_samples_as_samples() {
    let mut client = Client::with(&root_of_negative());
    while client.faults().is_empty() {}
    assert_has(&client.hover("|y = "), &["float[N] y", "Sample: `{NaN, NaN}`", "`float[2]` from made-up inputs"]);
}

#[test]
fn a_hover_gives_the_range() {
    let mut client = Client::with(&root_of_negative());
    while client.faults().is_empty() {}
    assert_has(&client.hover("|share = ").replace('\\', ""), &["Range: from 0 to 1."]);
}

#[test]
fn a_long_run_on_real_inputs_reports_its_progress_and_an_edit_is_answered_meanwhile() {
    let folder = tempfile::tempdir().unwrap();
    // A model with no inputs needs no files in the folder, and only real inputs lift the budget.
    let options = json!({"realInputs": folder.path()});
    let params = json!({"capabilities": {"window": {"workDoneProgress": true}}, "initializationOptions": options});
    let chain: String = (0..5000).map(|at| format!("  v{} = Tanh(v{at})\n", at + 1)).collect();
    let text =
        format!("g () => (float[2000,2000] v5000) {{\n  v0 = RandomUniform<shape = [2000, 2000]>()\n{chain}}}\n");
    let mut client = Client::start(params).opened(&model(&text));
    assert_eq!(client.faults(), [""; 0]);
    assert_eq!(client.expect("$/progress")["value"]["kind"], "begin");
    client.replace("Tanh(v0)", "Tanh()");
    assert_eq!(client.faults(), ["operand-count"]);
    client.wait(|message| message["params"]["value"]["kind"] == "end");
}

#[test]
fn a_typed_input_that_does_not_suit_is_refused_with_the_reason() {
    let mut client = Client::with(&model("g (int32[N] x) => (int32[N] y) {\n  y = Neg(x)\n}\n"));
    for (name, typed, said) in [
        ("x", "[1, 2", "no JSON"),
        ("x", "[[1], [2, 3]]", "not all of one length"),
        ("x", "[1.5]", "1.5"),
        ("x", "[[1]]", "int32[1,1]"),
        ("z", "[1]", "no such input"),
    ] {
        let arguments = json!([{"uri": client.uri, "inputs": {name: typed}}]);
        let error =
            client.error("workspace/executeCommand", json!({"command": "tensorlint.runGraph", "arguments": arguments}));
        assert_has(error["message"].as_str().unwrap(), &[said]);
    }
}
