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

/// Three layers of a transformer's kind, with the size arithmetic and the labels that an exporter writes.
fn layers() -> String {
    let layer = |at: usize| {
        let (next, path) = (at + 1, format!("/encoder/layer.{at}"));
        format!(
            r#"  ["{path}/Shape"] size{at} = Shape<end = 1>(h{at})
  ["{path}/Concat"] to{at} = Concat<axis = 0>(size{at}, rest)
  ["{path}/dense/Transpose"] turned{at} = Transpose(w)
  ["{path}/dense/MatMul"] p{at} = MatMul(h{at}, turned{at})
  ["{path}/Softmax"] s{at} = Softmax<axis = 1>(p{at})
  ["{path}/Reshape"] h{next} = Reshape<allowzero = 0>(s{at}, to{at})
"#
        )
    };
    let declared = "<float[3,3] w = {1, 2, 3, 4, 5, 6, 7, 8, 9}, int64[1] rest = {3}>";
    let nodes: String = (0..3).map(layer).collect();
    model(&format!("g (float[N,3] x) => (float[N,3] h3) {declared} {{\n  [\"/Relu\"] h0 = Relu(x)\n{nodes}}}"))
}

fn flow(client: &mut Client, more: Value) -> Value {
    let mut params = client.params(more);
    params["flow"] = true.into();
    client.result("tensorlint/graph", params)
}

#[test]
fn weights_and_size_arithmetic_are_written_inside_their_readers() {
    let drawn = flow(&mut Client::with(&layers()), json!({}));
    assert_eq!(column(&drawn["nodes"], "title")[..6], ["x", "h3", "Relu", "MatMul", "Softmax", "Reshape"]);
    assert_eq!((list(&drawn["nodes"]).len(), &drawn["truncated"]), (12, &json!(false)));
    let details: Vec<Value> = list(&drawn["nodes"])[3..6].iter().map(|node| node["details"].clone()).collect();
    assert_eq!(details, [json!(["B float[3,3]"]), json!(["axis = 1"]), json!(["shape {N, 3}"])]);
    assert_eq!(
        column(&list(&drawn["nodes"])[2..6].into(), "family"),
        ["activation", "layer", "normalization", "layout"]
    );
}

#[test]
fn size_arithmetic_is_drawn_where_a_trail_passes_through_it() {
    let mut client = Client::with(&layers().replace("rest = {3}", "rest = {4}"));
    let position = client.cursor("h1 = |Reshape");
    let drawn = flow(&mut client, json!({"position": position}));
    let on_trail = list(&drawn["nodes"]).into_iter().filter(|node| node["onTrail"] == true).collect();
    assert_has(&column(&on_trail, "title").join(" "), &["rest", "Concat", "Reshape"]);
}

#[test]
fn an_overview_goes_from_modules_to_layers_to_nodes_and_marks_the_way_to_a_fault() {
    let mut client = Client::with(&layers().replace("s1 = Softmax<axis = 1>", "s1 = Softmax<axis = 5>"));
    let mut path = json!([]);
    for (titles, faulty) in [
        (&["Relu", "encoder", "x", "h3"][..], 1),
        (&["layer.0", "layer.1", "layer.2", "h0", "h3"], 1),
        (&["MatMul", "Softmax", "Reshape", "h1", "h2"], 1),
    ] {
        let drawn = flow(&mut client, json!({"path": path}));
        assert_eq!(column(&drawn["nodes"], "title"), titles);
        assert_eq!((&drawn["nodes"][faulty]["severity"], &drawn["fault"]["node"]), (&json!("error"), &json!(faulty)));
        path = drawn["nodes"][faulty]["opens"].clone();
    }
}

#[test]
fn a_search_finds_nodes_by_op_and_by_module() {
    let mut client = Client::with(&layers());
    let found = client.result("tensorlint/search", client.params(json!({"query": "SOFTMAX layer.2"})));
    assert_eq!(
        (column(&found["matches"], "name"), &found["total"]),
        (vec!["/encoder/layer.2/Softmax".into()], &json!(1))
    );
    assert_eq!(client.slice(&found["matches"][0]["range"]), "Softmax");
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
