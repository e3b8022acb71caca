//! Model surgery, and the commands.

use serde_json::{Value, json};

use super::client::{Client, assert_has, column, file_uri};
use super::{clean, faulty, model};

/// The text after an action, which must leave no fault.
fn after(graph: &str, cursor: &str, title: &str) -> String {
    let mut client = Client::with(&model(graph));
    client.act(cursor, title);
    assert_eq!(client.faults(), [""; 0], "{}", client.text);
    client.text.clone()
}

const ATTENTION: &str = "g (float[1,6,8] x, float[1,6,8] z) => (float[6,8] y)
<int64[4] heads = {1, 6, 2, 4}, int64[2] flat = {6, -1}, float[1,2,6,4] t> {
  a = Reshape(x, heads)
  b = Reshape(z, heads)
  s = Add(a, b)
  t = Transpose<perm = [0, 2, 1, 3]>(s)
  y = Reshape(t, flat)
}";

#[test]
fn a_dim_made_dynamic_takes_reshapes_and_declarations_along() {
    let text = after(ATTENTION, "[|1,6,8] x", "Make axis 0 dynamic in the 2 inputs");
    let pieces = [
        "[batch,6,8] x",
        "[batch,6,8] z",
        "heads = {-1, 6, 2, 4}",
        "flat = {-1, 8}",
        "[batch,2,6,4] t",
        "[\"6*batch\",8] y",
    ];
    assert_has(&text, &pieces);
}

#[test]
fn a_target_that_another_node_needs_is_not_changed() {
    let text = after(ATTENTION, "[|1,6,8] x", "Make axis 0 of `x` dynamic");
    assert_has(&text, &["heads = {1, 6, 2, 4}", "{-1, 6, 2, 4}", "Reshape(x, a_shape", "Reshape(z, heads)"]);
}

#[test]
fn a_second_dynamic_dim_is_copied() {
    let graph = "g (float[B,6,8] x) => (float[B,6,2,4] y) {\n s = Constant<value_ints = [-1, 6, 2, 4]>()\n y = Reshape(x, s)\n}";
    assert_has(&after(graph, "B,|6,8", "Make axis 1"), &["[B,dim1,8] x", "[-1, 0, 2, 4]", "[B,dim1,2,4] y"]);
}

/// Why an action is refused.
fn refusal(graph: &str, cursor: &str, title: &str) -> String {
    let mut client = Client::with(&model(graph));
    let action = client.action(cursor, title);
    client.error("workspace/executeCommand", action["command"].clone()).to_string()
}

#[test]
fn an_axis_is_not_made_dynamic_if_the_samples_would_mix() {
    let graph = "g (float[1,3] x) => (float[1,3] y) {\n  y = Softmax<axis = 0>(x)\n}";
    assert_has(&refusal(graph, "[|1,3] x", "Make axis 0"), &["the Softmax `y` works across the batch"]);
}

#[test]
fn an_axis_is_not_made_dynamic_if_a_node_holds_it_to_the_old_size() {
    let concat = "g (float[2,1,2] x) => (float[2,2,2] y) <float[2,1,2] token = {1, 2, 3, 4}> {
  y = Concat<axis = 1>(token, x)
}";
    assert_has(&refusal(concat, "[|2,1,2] x", "Make axis 0"), &["at `y`", "only 2 works"]);
    let resize = "g (float[2,1,2,2] x) => (float[2,1,4,4] y) <int64[4] sizes = {2, 1, 4, 4}> {
  y = Resize(x, , , sizes)
}";
    assert_has(&refusal(resize, "[|2,1,2,2] x", "Make axis 0"), &["does not reach the result of the Resize `y`"]);
    let slice = "g (float[2,3] x) => (float[2,3] y) <int64[1] start = {0}, int64[1] end = {2}> {
  y = Slice(x, start, end)
}";
    assert_has(&refusal(slice, "[|2,3] x", "Make axis 0"), &["the Slice `y` cuts it"]);
}

#[test]
fn an_axis_that_is_split_is_not_made_dynamic() {
    let graph = "g (float[6,4] x) => (float[2,3,4] y) <int64[3] s = {2, 3, 4}> {\n y = Reshape(x, s)\n}";
    assert_has(&refusal(graph, "[|6,4] x", "Make axis 0"), &["the Reshape `y`"]);
}

#[test]
fn a_dim_is_not_made_a_size_at_which_the_model_fails() {
    let graph = "g (float[N] x) => (float[?,3] y) <int64[2] s = {-1, 3}> {\n y = Reshape(x, s)\n}";
    let mut client = Client::with(&model(graph));
    let arguments = json!([{"uri": super::client::URI, "dim": "N", "size": 4}]);
    let command = json!({"command": "tensorlint.makeDimStatic", "arguments": arguments});
    assert_has(&client.error("workspace/executeCommand", command).to_string(), &["does not work at that size", "`y`"]);
}

const DYNAMIC: &str = "g (float[N,6] x) => (float[rows,3] y, float[\"N + N\",6] c) <int64[2] s = {-1, 3}> {
  y = Reshape(x, s)
  c = Concat<axis = 0>(x, x)
}";

#[test]
fn a_dim_made_static_leaves_no_name_behind() {
    assert_has(&after(DYNAMIC, "[|N,6] x", "Make `N` static: 1"), &["[1,6] x", "[2,3] y", "[2,6] c", "{2, 3}"]);
    assert_has(
        &after(&DYNAMIC.replace("[N,", "[?,"), "[|?,6] x", "Make axis 0 of `x` static"),
        &["[1,6] x", "[2,3] y"],
    );
}

#[test]
fn the_command_makes_a_dim_any_size() {
    let mut client = Client::with(&model(DYNAMIC));
    let command = |dim| json!({"command": "tensorlint.makeDimStatic", "arguments": [{"uri": super::client::URI, "dim": dim, "size": 8}]});
    assert_has(&client.error("workspace/executeCommand", command("M")).to_string(), &["no dim is called `M`"]);
    client.result("workspace/executeCommand", command("N"));
    let request = client.expect("workspace/applyEdit");
    client.apply(&request["edit"]);
    assert_has(&client.text, &["[8,6] x", "[16,3] y", "[16,6] c"]);
}

#[test]
fn a_value_is_exposed_with_its_own_type_whatever_is_bound() {
    let mut client =
        Client::start(json!({"capabilities": {}, "initializationOptions": {"dims": {"N": 2}}})).opened(&clean());
    client.act("|h = ", "Expose `h`");
    assert_has(&client.text, &["(float[N,4] y, float[N,4] h)"]);
    assert!(client.actions("|h = ").is_empty());
}

#[test]
fn the_header_offers_other_opsets_and_the_name_offers_folding() {
    let graph =
        "g (float[N,4] x) => (float[N,4] y) <float two = {2}> {\n  k = Sqrt(two)\n  a = Gelu(x)\n  y = Mul(a, k)\n}";
    let lowered = after(graph, "opset_|import", "Convert the model to opset 13");
    assert!(lowered.contains("\"\" : 13") && lowered.contains("Erf") && !lowered.contains("Gelu"), "{lowered}");
    let folded = after(graph, "|g (float", "Fold what is constant");
    assert!(folded.contains("{1.4142135}") && !folded.contains("two"), "{folded}");
}

#[test]
fn inferred_types_are_written_into_the_declarations() {
    let graph = "g (float[N,4] x) => (float[?,?] y) {\n  t = Transpose(x)\n  y = Neg(t)\n}";
    assert_has(&after(graph, "|g (float", "Write inferred types"), &["(float[4,N] y)", "float[4,N] t"]);
}

#[test]
fn what_a_value_depends_on_goes_to_a_new_file_that_overwrites_none() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.h.onnxtxt"), "taken").unwrap();
    let mut client = Client::able(json!({"workspace": {"workspaceEdit": {"resourceOperations": ["create"]}}}));
    client.open(&file_uri(&folder.path().join("m.onnxtxt")), "onnx", &clean());
    let changes = client.action("|h = ", "Extract")["edit"]["documentChanges"].take();
    assert_eq!(changes[0], json!({"kind": "create", "uri": file_uri(&folder.path().join("m.h-2.onnxtxt"))}));
    let text = changes[1]["edits"][0]["newText"].as_str().unwrap();
    assert!(text.contains("float[N,4] h") && text.contains("Relu") && !text.contains("Softmax"), "{text}");
    assert!(client.opened(text).faults().is_empty());
}

#[test]
fn every_integer_div_offers_the_cast() {
    let mut client = Client::with(&model("g (int64[N] a, int64[N] b) => (int64[N] y) {\n  y = Div(a, b)\n}"));
    assert!(client.faults().is_empty());
    client.act("D|iv", "Cast");
    assert!(client.faults().is_empty());
    assert_has(&client.hover("D|iv"), &["(float[N], float[N])"]);
}

#[test]
fn an_edit_is_worked_out_on_resolve_and_only_for_its_version() {
    let capabilities = json!({
        "textDocument": {"codeAction": {"resolveSupport": {"properties": ["edit"]}}},
        "workspace": {"workspaceEdit": {"documentChanges": true}},
    });
    let mut client = Client::able(capabilities).opened(&clean());
    let action = client.action("|h = ", "Expose");
    assert_eq!(action["edit"], Value::Null);
    let edit = client.result("codeAction/resolve", action.clone())["edit"].take();
    assert_eq!(edit["documentChanges"][0]["textDocument"]["version"], client.version);
    client.apply(&edit);
    assert_eq!(client.error("codeAction/resolve", action)["code"], -32801);
}

#[test]
fn the_graph_runs_or_says_why_not() {
    let mut client = Client::with(&model("g () => (float[2] y) <float[2] w = {1.5, -2}> {\n  y = Abs(w)\n}"));
    let run = json!({"command": "tensorlint.runGraph", "arguments": [{"uri": client.uri}]});
    let ran = client.result("workspace/executeCommand", run.clone());
    assert_eq!(ran["text"], "y: float[2] {1.5, 2}\n");
    assert_eq!(column(&ran["outputs"], "summary"), ["{1.5, 2}"]);
    assert_has(&client.opened(&faulty()).error("workspace/executeCommand", run).to_string(), &["fails on line 4"]);
}

#[test]
fn an_extracted_model_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    let edits = json!({"documentChanges": true, "resourceOperations": ["create"]});
    let mut client =
        Client::able(json!({"workspace": {"workspaceEdit": edits}, "window": {"showDocument": {"support": true}}}));
    client.open(&file_uri(&folder.path().join("m.onnxtxt")), "onnx", &super::clean());
    assert!(client.action("|h = ", "Expose").get("command").is_none());
    let command = client.action("|h = ", "Extract")["command"].take();
    client.result("workspace/executeCommand", command);
    assert_eq!(client.expect("window/showDocument")["uri"], file_uri(&folder.path().join("m.h.onnxtxt")));
}

#[test]
fn the_editor_and_infer_write_the_same_types() {
    let text = model(
        "g (float[seq,8] x) => (float[?,8] y) <float[512,8] table = {...}, int64[1] zero = {0}> {\n  \
         n = Shape <end = 1> (x)\n  rows = Slice (table, zero, n, zero)\n  y = Add (x, rows)\n}\n"
            .replace("{...}", &format!("{{{}}}", vec!["0"; 4096].join(",")))
            .as_str(),
    );
    let mut client = Client::with(&text);
    client.act("|g (", "Write inferred types into the declarations");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.onnxtxt"), &text).unwrap();
    let mut infer = std::process::Command::new(env!("CARGO_BIN_EXE_tensorlint"));
    assert!(
        infer.current_dir(&folder).args(["infer", "m.onnxtxt", "-o", "n.onnxtxt"]).output().unwrap().status.success()
    );
    assert_eq!(std::fs::read_to_string(folder.path().join("n.onnxtxt")).unwrap(), client.text);
    assert_has(&client.text, &["float[seq,8] rows"]);
}
