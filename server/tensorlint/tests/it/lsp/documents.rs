//! Keeping the text in step: positions, edits, URIs and kinds of file.

use serde_json::{Value, json};

use super::client::{Client, assert_has, column, file_uri, list};
use super::{clean, faulty, model};

#[test]
fn columns_are_in_the_negotiated_units() {
    let text = model("g (float[2] x) => (float[2] y) {\n  [\"é😀\"] y = Relu(nope)\n}");
    // `  ["` and `"] y = Relu(` are 16 ASCII characters.
    for (offered, chosen, start) in [("utf-8", "utf-8", 22), ("utf-32", "utf-32", 18), ("utf-7", "utf-16", 19)] {
        let mut client = Client::able(json!({"general": {"positionEncodings": [offered]}})).opened(&text);
        assert_eq!(client.capabilities["positionEncoding"], chosen);
        let diagnostics = client.diagnostics();
        let undefined = diagnostics.iter().find(|found| found["code"] == "undefined-value").unwrap();
        assert_eq!(undefined["range"]["start"], json!({"line": 2, "character": start}));
        client.replace("nope", "x");
        assert!(client.faults().is_empty());
    }
}

#[test]
fn lines_end_only_where_the_protocol_says() {
    let text = format!("# a\u{2028}b\u{85}c\u{c}d\r\n{}", faulty().replace("{\n", "{\r").replace("(x)\n", "(x)\r\n"));
    let mut client = Client::with(&text);
    assert_eq!(client.diagnostics()[0]["range"]["start"]["line"], 4);
    client.replace("= 7", "= 1");
    assert!(client.faults().is_empty());
}

#[test]
fn positions_out_of_range_are_clamped() {
    let mut client = Client::with(&clean().replace('\n', "\r\n"));
    let at = |line: Value, character: Value| json!({"line": line, "character": character});
    let (line_end, file_end) = (at(2.into(), i32::MAX.into()), at(i32::MAX.into(), 7.into()));
    client.changed(vec![
        json!({"range": {"start": line_end, "end": line_end}, "text": " z = Neg(h)"}),
        json!({"range": {"start": file_end, "end": file_end}, "text": "# end"}),
    ]);
    client.text = client.text.replace("Relu(x)", "Relu(x) z = Neg(h)") + "# end";
    assert_has(&client.hover("|z = "), &["float[N,4] z"]);
    assert!(client.faults().is_empty());
}

#[test]
fn edits_apply_in_order_and_each_request_sees_its_own_version() {
    let mut client = Client::with(&clean());
    let mut asked = Vec::new();
    for size in 4..200 {
        client.replace(&format!("[N,{size}] x"), &format!("[N,{}] x", size + 1));
        asked.push((
            size + 1,
            client.ask("textDocument/hover", client.params(json!({"position": client.cursor("|h = ")}))),
        ));
    }
    for (size, id) in asked {
        assert_has(&client.response(id).to_string(), &[&format!("float[N,{size}] h")]);
    }
}

#[test]
fn a_change_may_hold_the_whole_text() {
    let mut client = Client::with(&clean());
    client.changed(vec![json!({"text": faulty()})]);
    assert_eq!(client.faults().len(), 1);
}

#[test]
fn uris_come_back_as_they_were_sent() {
    for uri in ["file:///C%3A/a%20b/m.onnxtxt", "file://localhost/no such/./é.onnxtxt", "UNTITLED:Untitled-1"] {
        let mut client = Client::able(json!({}));
        client.open(uri, "onnx", &faulty());
        assert_eq!(client.faults().len(), 1);
        assert_eq!(client.at("definition", "(|h)")["uri"], uri);
        let edit = client.about("rename", json!({"position": client.cursor("(|h)"), "newName": "k"}));
        assert_eq!(list(&edit["changes"][uri]).len(), 2);
    }
}

#[test]
fn the_view_of_a_binary_model_is_taken_as_sent_and_finds_its_weights() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.onnx"), [8, 10]).unwrap();
    std::fs::write(folder.path().join("w.bin"), [1.5f32, -2.0].map(f32::to_le_bytes).concat()).unwrap();
    let text = model("g () => (float[2] y) <float[2] w = [\"location\": \"w.bin\"]> {\n  y = Neg(w)\n}");
    let file = file_uri(&folder.path().join("m.onnx"));
    for uri in [file.replace("file://", "onnx:") + ".onnxtxt", file] {
        let mut client = Client::able(json!({}));
        client.open(&uri, "", &text);
        assert!(client.faults().is_empty());
        assert_has(&client.hover("(|w)"), &["{1.5, -2}"]);
    }
}

#[test]
fn in_python_only_the_embedded_graph_gets_answers() {
    let text = format!("import onnx\nh = Relu(x2)\nm = onnx.parser.parse_model('''\n{}''')\n", faulty());
    let mut client = Client::able(json!({}));
    client.open("untitled:test_m.py", "python", &text);
    let diagnostics = client.diagnostics();
    assert_eq!(diagnostics.len(), 1);
    assert_has(client.slice(&diagnostics[0]["range"]), &["7"]);
    assert_has(&client.hover("(|h)"), &["float[N,4] h"]);
    assert!(column(&client.at("completion", "(|h)")["items"], "label").contains(&"x".into()));
    for method in ["hover", "completion", "definition", "references", "prepareRename", "signatureHelp"] {
        assert_eq!(client.at(method, "Relu(x|2)"), Value::Null, "{method}");
    }
    assert!(client.actions("Relu(x|2)").is_empty());
    for method in ["semanticTokens/full", "foldingRange", "formatting"] {
        assert_eq!(
            client.about(method, json!({"options": {"tabSize": 4, "insertSpaces": true}})),
            Value::Null,
            "{method}"
        );
    }
}

#[test]
fn an_ordinary_file_of_a_host_language_gets_nothing() {
    for (name, language, text) in
        [("a.py", "python", "x = f('g')\n"), ("a.cc", "cpp", "int x;\n"), ("a.json", "json", "{}")]
    {
        let mut client = Client::able(json!({}));
        client.open(&format!("untitled:{name}"), language, text);
        assert!(client.diagnostics().is_empty());
        assert!(client.hints().is_empty());
        assert_eq!(client.about("documentSymbol", json!({})), Value::Null);
    }
}

#[test]
fn formatting_folds_and_tokens_are_offered_for_onnx_text_alone_if_the_client_allows() {
    let dynamic = json!({"dynamicRegistration": true});
    let tokens =
        json!({"dynamicRegistration": true, "requests": {}, "tokenTypes": [], "tokenModifiers": [], "formats": []});
    let mut client = Client::able(
        json!({"textDocument": {"formatting": dynamic, "foldingRange": dynamic, "semanticTokens": tokens}}),
    );
    let plain = Client::able(json!({}));
    for provider in ["documentFormattingProvider", "foldingRangeProvider", "semanticTokensProvider"] {
        assert!(
            client.capabilities.get(provider).is_none() && plain.capabilities.get(provider).is_some(),
            "{provider}"
        );
    }
    let registrations = list(&client.expect("client/registerCapability")["registrations"]);
    assert_eq!(registrations.len(), 3);
    assert!(registrations.iter().all(|it| it["registerOptions"]["documentSelector"][0]["language"] == "onnx"));
    assert_eq!(registrations[2]["registerOptions"]["legend"], plain.capabilities["semanticTokensProvider"]["legend"]);
}

#[test]
fn the_server_outlives_weights_that_are_rewritten_as_it_reads_them() {
    const COUNT: usize = 4_000_000;
    let folder = tempfile::tempdir().unwrap();
    let weights = folder.path().join("w.bin");
    let export = |value: f32| std::fs::write(&weights, value.to_le_bytes().repeat(COUNT)).unwrap();
    export(1.0);
    let graph =
        format!("g () => (float[1] y) <float[{COUNT}] w = [\"location\": \"w.bin\"]> {{\n  y = ReduceMax(w)\n}}");
    let mut client = Client::able(json!({}));
    client.open(&super::client::file_uri(&folder.path().join("m.onnxtxt")), "onnx", &super::model(&graph));
    let run = json!({"command": "tensorlint.runGraph", "arguments": [{"uri": client.uri}]});
    for value in 2..8 {
        let id = client.ask("workspace/executeCommand", run.clone());
        export(value as f32);
        client.response(id);
    }
    assert_eq!(client.result("workspace/executeCommand", run)["text"], "y: float[1] {7}\n");
}
