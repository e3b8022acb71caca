//! A file too large to send whole.

use serde_json::json;

use super::client::{Client, assert_has, list};
use super::model;

const NODES: usize = 12_000;

fn huge(capabilities: serde_json::Value) -> Client {
    let nodes: String = (0..NODES).map(|at| format!("  [\"/m{}/n{at}\"] v{} = Neg(v{at})\n", at / 2, at + 1)).collect();
    let mut client =
        Client::able(capabilities).opened(&model(&format!("g (float[N] v0) => (float[?] v{NODES}) {{\n{nodes}}}")));
    assert!(client.faults().is_empty());
    client
}

#[test]
fn whole_buffer_requests_are_bounded_and_follow_the_focus() {
    let mut client = huge(json!({"workspace": {"inlayHint": {"refreshSupport": true}}}));
    let lines = |client: &mut Client| -> Vec<_> {
        client.hints().iter().map(|hint| hint["position"]["line"].as_u64().unwrap()).collect()
    };
    let top = lines(&mut client);
    assert!(top.len() <= 2000 && top.contains(&2) && !top.contains(&9000));
    client.notify("tensorlint/focus", client.params(json!({"position": {"line": 9000, "character": 0}})));
    client.expect("workspace/inlayHint/refresh");
    let middle = lines(&mut client);
    assert!(middle.len() <= 2000 && middle.contains(&9000));

    assert!((1000..=2001 * 4).contains(&(list(&client.about("semanticTokens/full", json!({}))["data"]).len() / 5)));
    for method in ["documentSymbol", "foldingRange"] {
        assert!((1000..=5000).contains(&list(&client.about(method, json!({}))).len()), "{method}");
    }
    let completions = client.at("completion", "(|v9000)");
    assert_eq!((list(&completions["items"]).len(), &completions["isIncomplete"]), (200, &json!(true)));
    assert_eq!(completions["items"][0]["label"], "v9000");
}

#[test]
fn an_answer_during_analysis_is_at_the_new_positions_and_says_if_its_facts_are_old() {
    let mut client = huge(json!({}));
    client.replace("g (float[N]", "\n\n\ng (float[M]");
    let hover = client.at("hover", "(v|9000)");
    assert_eq!(client.slice(&hover["range"]), "v9000");
    let text = hover["contents"]["value"].as_str().unwrap();
    assert_has(text, &["on line 9005", if text.contains("float[N]") { "still being analysed" } else { "float[M]" }]);
    client.diagnostics();
    assert_has(&client.hover("(v|9000)"), &["float[M]"]);
}

#[test]
fn without_resolve_a_costly_action_is_a_command() {
    let mut client = huge(json!({}));
    let action = client.action("|v7 = ", "Expose");
    client.result("workspace/executeCommand", action["command"].clone());
    let request = client.expect("workspace/applyEdit");
    client.apply(&request["edit"]);
    assert_has(&client.text[..200], &["float[N] v7)"]);
}
