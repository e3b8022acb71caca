//! Settings from the editor and from `tensorlint.toml`.

use serde_json::json;

use super::clean;
use super::client::{Client, assert_has, column, file_uri};

#[test]
fn initialization_options_bind_dims_and_later_settings_override_them() {
    let mut client =
        Client::start(json!({"capabilities": {}, "initializationOptions": {"dims": {"N": 2}}})).opened(&clean());
    assert_has(&client.hover("|h = "), &["float[2,4] h"]);
    let settings = json!({"tensorlint": {"dims": [], "inputs": {"x": "float[B,4]"}, "targets": ["openvino"]}});
    client.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
    assert_has(&client.hover("|h = "), &["float[B,4] h"]);
    assert_eq!(client.result("tensorlint/model", client.document())["targets"], json!(["openvino"]));
}

#[test]
fn a_client_that_can_be_asked_is_asked_and_its_hints_are_refreshed() {
    let mut client = Client::able(json!({"workspace": {"configuration": true, "inlayHint": {"refreshSupport": true}}}));
    assert_eq!(client.expect("workspace/configuration")["items"][0]["section"], "tensorlint");
    let mut client = client.opened(&clean());
    assert_eq!(client.hints().len(), 2);
    client.configuration = json!({"hints": {"types": false}});
    client.notify("workspace/didChangeConfiguration", json!({"settings": null}));
    client.expect("workspace/inlayHint/refresh");
    assert!(client.hints().is_empty());
}

#[test]
fn a_wrong_setting_is_named_and_the_others_apply() {
    let options = json!({"targets": ["tflite"], "dims": {"N": 3}});
    let mut client = Client::start(json!({"capabilities": {}, "initializationOptions": options})).opened(&clean());
    assert_has(client.expect("window/showMessage")["message"].as_str().unwrap(), &["tensorlint.targets", "tflite"]);
    assert_has(&client.hover("|h = "), &["float[3,4] h"]);
}

#[test]
fn the_configuration_file_is_reloaded_without_a_watcher_and_yields_to_the_editor() {
    let folder = tempfile::tempdir().unwrap();
    let configure = |text: &str| {
        std::fs::write(folder.path().join("next"), text).unwrap();
        std::fs::rename(folder.path().join("next"), folder.path().join("tensorlint.toml")).unwrap();
    };
    let mut client = Client::able(json!({}));
    client.open(&file_uri(&folder.path().join("m.onnxtxt")), "onnx", &clean());
    client.diagnostics();
    configure("[dims]\nN = 5\n");
    client.diagnostics();
    assert_has(&client.hover("|h = "), &["float[5,4] h"]);
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"dims": {"N": 6}}}));
    assert_has(&client.hover("|h = "), &["float[6,4] h"]);
    configure("dims = 1\n");
    assert_has(client.expect("window/showMessage")["message"].as_str().unwrap(), &["tensorlint.toml:1:"]);
}

#[test]
fn the_model_request_lists_what_can_be_bound() {
    let mut client = Client::with(&clean());
    let model = client.result("tensorlint/model", client.document());
    assert_eq!(column(&model["dims"], "name"), ["N"]);
    assert_eq!(model["inputs"], json!([{"name": "x", "type": "float[N,4]"}]));
    assert_eq!(model["knownTargets"][0], "onnxruntime");
}

#[test]
fn fix_all_does_not_write_a_bound_size() {
    let options = json!({"dims": {"S": 4}, "targets": ["mxnet"]});
    let graph = "g (float[S,2] x) => (float[2] y) <int64 last = {-1}> {\n  y = Gather(x, last)\n  dead = Neg(x)\n}";
    let mut client =
        Client::start(json!({"capabilities": {}, "initializationOptions": options})).opened(&super::model(graph));
    assert_eq!(client.faults(), ["differs-on-target"]);
    let context = json!({"diagnostics": [], "only": ["source.fixAll"]});
    let actions = client.about("codeAction", json!({"range": client.range(0..0), "context": context}));
    client.apply(&actions[0]["edit"]);
    assert_eq!(client.text, super::model(&graph.replace("  dead = Neg(x)\n", "")));
}
