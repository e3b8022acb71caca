//! The picture of a graph, over the protocol and as DOT.

use std::process::{Command, Output};

use serde_json::{Value, json};

use super::client::{Client, assert_has, column, list};
use super::model;

/// A Transpose that breaks a MatMul two nodes later, then a chain of 100 nodes.
fn chain() -> String {
    let start = "  t = Transpose<perm = [1, 0]>(x)\n  r = Relu(t)\n  v0 = MatMul(r, w)\n";
    let rest: String = (0..100).map(|at| format!("  v{} = Neg(v{at})\n", at + 1)).collect();
    model(&format!("g (float[3,4] x, float[4,5] w) => (float[?,?] v100) {{\n{start}{rest}}}"))
}

fn picture(client: &mut Client, cursor: &str, limit: usize) -> Value {
    client.result("tensorlint/graph", client.params(json!({"position": client.cursor(cursor), "limit": limit})))
}

#[test]
fn a_neighbourhood_is_centred_on_the_cursor_and_says_what_it_leaves_out() {
    let mut client = Client::with(&chain());
    let drawn = picture(&mut client, "|  v50 = ", 5);
    assert_eq!(column(&drawn["nodes"], "name"), ["v48", "v49", "v50", "v51", "v52"]);
    assert_eq!(column(&drawn["edges"], "type"), ["float[4,5]"; 4]);
    assert_eq!((&drawn["total"], &drawn["truncated"], &drawn["fault"]), (&json!(103), &json!(true), &Value::Null));
    assert_eq!((&drawn["nodes"][0]["hidden"], &drawn["nodes"][2]["focus"]), (&json!(1), &json!(true)));
    assert_eq!(drawn["nodes"][2]["range"]["start"], client.cursor("v50 = |Neg"));
}

#[test]
fn other_readers_of_a_shared_value_are_left_out() {
    let layers: String = (0..20).map(|at| format!("  v{} = Add(v{at}, mask)\n", at + 1)).collect();
    let mut client = Client::with(&model(&format!("g (float[4] v0, float[4] mask) => (float[4] v20) {{\n{layers}}}")));
    let drawn = picture(&mut client, "|  v10 = ", 6);
    assert_eq!(column(&drawn["nodes"], "name"), ["mask", "v8", "v9", "v10", "v11", "v12"]);
}

#[test]
fn a_faults_trail_is_marked_without_gaps() {
    let drawn = picture(&mut Client::with(&chain()), "Mat|Mul", 8);
    let marked =
        |key: &str| column(&list(&drawn[key]).into_iter().filter(|it| it["onTrail"] == true).collect(), "name");
    assert_eq!(marked("nodes"), ["x", "w", "t", "r", "v0"]);
    assert_eq!(marked("edges"), ["x", "t", "r", "w"]);
    assert_eq!(drawn["fault"]["code"], "shape-mismatch");
}

fn dot(text: &str, arguments: &[&str]) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.onnxtxt");
    std::fs::write(&path, text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tensorlint"));
    let Output { status, stdout, .. } = command.arg("graph").arg(path).args(arguments).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap())
}

#[test]
fn dot_holds_the_whole_graph_or_the_part_around_a_value() {
    let (status, whole) = dot(&chain(), &[]);
    assert_eq!((status, whole.matches(" -> ").count()), (Some(1), 105));
    let (_, part) = dot(&chain(), &["--around", "v50", "--limit", "3"]);
    assert_eq!(part.matches(" -> ").count(), 2);
    assert_has(&part, &["Neg\\nv49", "Neg\\nv51", "label=\"float[4,5]\""]);
    assert_eq!(dot(&chain(), &["--around", "nope"]), (Some(2), String::new()));
}

#[test]
fn names_stay_text_in_dot() {
    let (status, text) =
        dot(&model(r#"g (float[2] "a\"]; \\N &lt;") => (float[2] y) { y = Neg("a\"]; \\N &lt;") }"#), &[]);
    assert_eq!(status, Some(0));
    assert_has(&text, &[r#"label="a\"]; \\N &amp;lt;""#]);
}
