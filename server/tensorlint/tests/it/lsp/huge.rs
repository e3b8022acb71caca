//! A file too large to send whole.

use serde_json::{Value, json};

use super::client::{Client, assert_has, list};
use super::model;

const NODES: usize = 12_000;

fn huge(capabilities: Value) -> Client {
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

/// A huge graph whose first hundred nodes have an error each.
fn faulty() -> Client {
    let alpha = |at: usize| if at < 100 && at != 50 { "1" } else { "0.5" };
    let node = |at: usize| format!("  v{} = LeakyRelu<alpha = {}>(v{at})\n", at + 1, alpha(at));
    let nodes: String = (0..NODES).map(node).collect();
    Client::with(&model(&format!("g (float[N] v0) => (float[?] v{NODES}) {{\n{nodes}}}")))
}

#[test]
fn among_many_faults_each_keystroke_shows_what_a_fresh_analysis_does() {
    let mut client = faulty();
    assert_eq!(client.diagnostics().len(), 99);
    let keystrokes = [
        ("g (float[N]", "\n# A note.\ng (float[N]", 99),
        ("0.5>(v50)", "5>(v50)", 100),
        ("1>(v3)", "1.5>(v3)", 99),
        ("  v11 =", "      v11 =", 99),
    ];
    for (old, new, count) in keystrokes {
        client.replace(old, new);
        let said =
            |found: Vec<Value>| Vec::from_iter(found.iter().map(|it| format!("{} {}", it["range"], it["message"])));
        let (shown, fresh) = (said(client.diagnostics()), said(Client::with(&client.text).diagnostics()));
        assert_eq!((shown.len(), shown), (count, fresh), "{new}");
    }
}

#[test]
fn among_many_faults_a_new_one_has_its_fix_at_once() {
    let mut client = faulty();
    client.diagnostics();
    client.replace("LeakyRelu<alpha = 0.5>(v50)", "LekyRelu<alpha = 0.5>(v50)");
    assert!(client.faults().contains(&"unknown-op".into()));
    client.act("Le|kyRelu", "Write `LeakyRelu`");
    assert_has(&client.text, &["LeakyRelu<alpha = 0.5>(v50)"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_with_no_graph_has_no_thread_until_it_gets_one() {
    let mut client = Client::able(json!({}));
    for index in 0..200 {
        client.open(&format!("untitled:module_{index}.py"), "python", "import onnx\n");
        assert!(client.faults().is_empty());
    }
    let threads = std::fs::read_dir(format!("/proc/{}/task", client.child.id())).unwrap().count();
    assert!(threads < 100, "{threads}");
    client.replace("onnx\n", "onnx\nonnx.parser.parse_graph('g (float[2] x) => (float[3] y) { y = Neg(x) }')\n");
    assert_eq!(client.faults(), ["declaration-mismatch"]);
}
