//! The life cycle, and messages that are wrong.

use serde_json::{Value, json};

use super::client::{Client, assert_has};
use super::{clean, faulty};

#[test]
fn exit_ends_the_process_though_its_input_is_open() {
    let mut client = Client::with(&clean());
    assert_eq!(client.result("shutdown", Value::Null), Value::Null);
    assert_eq!(client.error("textDocument/foldingRange", client.document())["code"], -32600);
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_status(), Some(0));
}

#[test]
fn leaving_without_a_shutdown_is_a_failure() {
    let mut client = Client::with(&clean());
    client.notify("exit", json!({}));
    assert_eq!(client.exit_status(), Some(1));
    let mut client = Client::with(&clean());
    client.child.stdin = None;
    assert_eq!(client.exit_status(), Some(1));
}

#[cfg(unix)]
#[test]
fn the_server_ends_when_its_editor_is_gone() {
    let mut editor = Client::spawn();
    let mut client = Client::start(json!({"capabilities": {}, "processId": editor.child.id()})).opened(&clean());
    assert!(client.faults().is_empty());
    editor.child.stdin = None;
    editor.exit_status();
    assert_eq!(client.exit_status(), Some(1));
}

#[test]
fn messages_may_be_sent_without_waiting_for_any_answer() {
    let mut client = Client::spawn();
    assert_eq!(client.error("textDocument/foldingRange", client.document())["code"], -32002);
    client.ask("initialize", json!({"capabilities": {}}));
    client.notify("initialized", Value::Null);
    let mut client = client.opened(&clean());
    let hover = client.ask("textDocument/hover", client.params(json!({"position": client.cursor("|h = ")})));
    client.ask("shutdown", Value::Null);
    client.notify("exit", Value::Null);
    assert_has(&client.response(hover).to_string(), &["float[N,4] h"]);
    assert_eq!(client.exit_status(), Some(0));
}

#[test]
fn a_malformed_message_gets_an_error_and_the_server_reads_on() {
    let mut client = Client::with(&clean());
    let deep = "[".repeat(100_000);
    for (body, code) in [("{nope", -32700), ("", -32700), (&deep, -32700), ("[1]", -32600), ("{}", -32600)] {
        client.frame(body.as_bytes());
        assert_eq!(client.response(Value::Null)["error"]["code"], code);
    }
    assert_has(&client.hover("|h = "), &["float[N,4]"]);
}

#[test]
fn a_message_without_a_length_gets_an_error() {
    for headers in ["Content-Type: x", "Content-Length: -1", "Content-Length: 99999999999999"] {
        let mut client = Client::with(&clean());
        client.write(format!("{headers}\r\n\r\n").as_bytes());
        assert_eq!(client.response(Value::Null)["error"]["code"], -32700);
    }
}

#[test]
fn every_request_gets_an_answer() {
    let mut client = Client::with(&clean());
    assert_eq!(client.error("no/such", json!({}))["code"], -32601);
    assert_eq!(client.error("$/noSuch", json!({}))["code"], -32601);
    assert_eq!(client.error("textDocument/hover", Value::Null)["code"], -32602);
    assert_eq!(client.error("workspace/executeCommand", json!({"command": "no.such"}))["code"], -32602);
    client.send(json!({"id": 999, "result": "an answer to nothing"}));
    client.uri = "untitled:never-opened".into();
    assert_eq!(client.at("hover", "|h = "), Value::Null);
}

#[test]
fn a_lone_surrogate_does_not_lose_the_edit() {
    let mut client = Client::with(&clean());
    let change = client.splice(0..client.text.len(), &format!("# HALF \\ud83d\n{}", faulty()));
    client.version += 1;
    let params = json!({"textDocument": {"uri": client.uri, "version": client.version}, "contentChanges": [change]});
    let message = json!({"jsonrpc": "2.0", "method": "textDocument/didChange", "params": params});
    client.frame(message.to_string().replace("HALF", "\\ud83d").as_bytes());
    assert_eq!(client.faults().len(), 1);
}

#[cfg(debug_assertions)]
#[test]
fn a_panic_is_one_diagnostic_until_the_next_edit() {
    let mut client = Client::with(&faulty());
    let faults = client.faults();
    for stage in ["reader", "analysis"] {
        let marker = format!("#panic {stage}\n");
        client.replace("", &marker);
        assert_eq!(client.faults(), ["internal-error"]);
        assert_eq!(client.hover("|h = "), "");
        client.replace(&marker, "");
        assert_eq!(client.faults(), faults);
    }
}

#[cfg(debug_assertions)]
#[test]
fn a_panic_in_a_request_costs_that_request() {
    let mut client = Client::with(&format!("#panic request\n{}", clean()));
    let error = client.error("textDocument/hover", client.params(json!({"position": client.cursor("|h = ")})));
    assert_eq!(error["code"], -32603);
    client.replace("#panic request\n", "");
    assert_has(&client.hover("|h = "), &["float[N,4]"]);
}

#[test]
fn values_of_a_newer_protocol_are_ignored_in_initialize() {
    let capabilities = json!({
        "textDocument": {"hover": {"contentFormat": ["asciidoc", "markdown"]}},
        "workspace": {"workspaceEdit": {"resourceOperations": ["copy", "create"], "failureHandling": "retry"}},
    });
    let mut client = Client::start(json!({"capabilities": capabilities, "trace": "compact"})).opened(&clean());
    assert_has(&client.hover("|h = "), &["float[N,4]"]);
}
