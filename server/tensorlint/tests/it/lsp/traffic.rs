//! Seeded random traffic. The server must answer every request, never panic, and end with the right diagnostics.
//!
//! `TRAFFIC_SEEDS=500 cargo test traffic` tries more.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::client::{Client, URI, list};

const TEXT: &str = r#"<ir_version: 10, opset_import: ["" : 21, "my" : 1]>
# 😀 a comment
g (float[1,N,4] x, bool c, int64[3] i) => (float[?,?] y, float[3] f) <int64[2] s = {-1, 4}, float16 k = {15360}> {
  ["/a/é😀/Relu"] "h😀" = my.Twice<by = 2.0>(x)
  r = Reshape("h😀", s)
  q = Div(i, i)
  f = Cast<to = 1>(q)
  y = If<then_branch = a () => (t) { t = Transpose<perm = [1, 0]>(r) },
         else_branch = b () => (u) { u = MatMul(r, r) }>(c)
}
<domain: "my", opset_import: ["" : 21]>
Twice <by> (x) => (h) { h = Elu<alpha: float = @by>(x) }
"#;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "", "(", ")", "[", "]", "{", "}", "<", ">", "\"", "#", ",", "=", " ", "\n", "\r\n", "\r", "\u{2028}", "😀", "é", ".",
    "@", ":", "7", "-1", "N", "x", "r", "float", "seq(", "\n z = Add(r, x)\n", "//", "\\", "=>", "?",
];

#[rustfmt::skip]
const METHODS: &[&str] = &[
    "hover", "completion", "signatureHelp", "definition", "references", "documentHighlight", "prepareRename", "rename",
    "inlayHint", "codeAction", "documentSymbol", "foldingRange", "selectionRange", "semanticTokens/full",
    "semanticTokens/range", "formatting", "diagnostic",
];

/// An offset that a position can stand for.
fn offset(text: &str, near: usize) -> usize {
    let is_valid =
        |&at: &usize| text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'));
    (0..=near.min(text.len())).rev().find(is_valid).unwrap()
}

fn edit(client: &mut Client, rng: &mut Rng) {
    let change = |client: &mut Client, rng: &mut Rng| {
        let start = offset(&client.text, rng.usize(..=client.text.len()));
        let end = offset(&client.text, start + [0, 0, 1, 3, 20][rng.usize(..5)]);
        client.splice(start..end, PIECES[rng.usize(..PIECES.len())])
    };
    let changes = (0..rng.usize(1..3)).map(|_| change(client, rng)).collect();
    client.changed(changes);
}

fn request(client: &mut Client, rng: &mut Rng) -> i64 {
    let mut position = || match rng.u8(..5) {
        0 => json!({"line": rng.u32(..20), "character": rng.u32(..200)}),
        _ => client.position(offset(&client.text, rng.usize(..=client.text.len()))),
    };
    let params = client.params(json!({
        "position": position(), "positions": [position(), position()], "range": {"start": position(), "end": position()},
        "newName": "n😀", "options": {"tabSize": 2, "insertSpaces": true},
        "context": {"diagnostics": [], "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false},
    }));
    match METHODS.get(rng.usize(..METHODS.len() + 2)) {
        Some(method) => client.ask(&format!("textDocument/{method}"), params),
        None => client.ask(if rng.u8(..4) > 0 { "tensorlint/graph" } else { "tensorlint/model" }, params),
    }
}

fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let encoding = ["utf-8", "utf-16", "utf-32"][seed as usize % 3];
    let params = json!({"capabilities": {"general": {"positionEncodings": [encoding]}}, "initializationOptions": {"kernels": false}});
    let (language, text) = match seed % 4 {
        3 => ("python", format!("import onnx\nm = onnx.parser.parse_model('''\n{TEXT}''')\n")),
        _ => ("onnx", TEXT.into()),
    };
    let mut client = Client::start(params.clone());
    client.open(URI, language, &text);
    let mut asked = HashMap::new();
    for _ in 0..400 {
        match rng.u8(..40) {
            0..=9 => edit(&mut client, &mut rng),
            10 | 11 => {
                client.text.clone_from(&text);
                client.changed(vec![json!({"text": text})]);
            }
            12 => {
                client.notify("textDocument/didClose", client.document());
                client.open(URI, language, &client.text.clone());
            }
            13 => client.frame(&(0..rng.usize(..40)).map(|_| rng.u8(..)).collect::<Vec<_>>()),
            14 => client.notify("textDocument/didChange", json!({"textDocument": 1})),
            15 => {
                client.notify("workspace/didChangeConfiguration", json!({"settings": {"dims": {"N": rng.i64(0..5)}}}))
            }
            16 | 17 => client.notify("$/cancelRequest", json!({"id": asked.len() + 1})),
            _ => {
                let id = request(&mut client, &mut rng);
                asked.insert(id, client.text.clone());
                // Now and then the server gets to catch up.
                if rng.u8(..4) == 0 {
                    let response = client.response(id);
                    client.unread.push_back(response);
                }
            }
        }
    }
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"dims": {}}}));
    edit(&mut client, &mut rng);
    for (id, text) in asked {
        let response = client.response(id);
        assert!(
            ![-32603, -32602].contains(&response["error"]["code"].as_i64().unwrap_or(0)),
            "seed {seed}: {response} on\n{text}"
        );
    }

    let mut fresh = Client::start(params);
    fresh.open(URI, language, &client.text);
    assert_eq!(client.diagnostics(), fresh.diagnostics(), "seed {seed}:\n{}", client.text);
    assert_eq!(client.hints(), fresh.hints(), "seed {seed}:\n{}", client.text);
    client.result("shutdown", Value::Null);
    let published =
        client.unread.iter().map(|message| &message["params"]).filter(|params| params.get("version").is_some());
    let versions: Vec<_> = published.clone().map(|params| params["version"].as_i64().unwrap()).collect();
    assert!(versions.is_sorted() && versions.iter().all(|&version| version < client.version), "seed {seed}");
    let panicked =
        published.flat_map(|params| list(&params["diagnostics"])).find(|found| found["code"] == "internal-error");
    assert_eq!(panicked, None, "seed {seed}");
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_status(), Some(0));
}

#[test]
fn random_traffic_never_stops_the_server_or_leaves_a_stale_diagnostic() {
    (0..std::env::var("TRAFFIC_SEEDS").map_or(12, |count| count.parse().unwrap())).for_each(play);
}
