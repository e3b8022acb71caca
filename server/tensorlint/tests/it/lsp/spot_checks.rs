//! Spot-checks, which follow the keystroke's diagnostics when edits pause.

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
