//! Other frameworks' files in an editor.

use serde_json::{Value, json};

use super::client::{Client, assert_has, column, file_uri, list};

/// A client that has a file of `tests/frameworks/samples` open.
fn sample(name: &str, language: &str) -> Client {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frameworks/samples").join(name);
    let mut client = Client::able(json!({}));
    client.open(&file_uri(&path.canonicalize().unwrap()), language, &std::fs::read_to_string(path).unwrap());
    client
}

fn network() -> Client {
    let mut client = sample("torch/small_network.export.txt", "plaintext");
    assert_eq!(client.faults(), [""; 0]);
    client
}

#[test]
fn a_false_dim_is_underlined_until_it_is_corrected() {
    let mut client = network();
    client.replace("[s0, 4, 16, 8]", "[s0, 4, 17, 8]");
    let found = client.diagnostics();
    assert_eq!((found.len(), client.slice(&found[0]["range"])), (1, "17"));
    client.replace("17", "16");
    assert_eq!(client.faults(), [""; 0]);
}

#[test]
fn hovers_use_the_files_own_words() {
    let mut client = network();
    assert_has(&client.hover("(lin|ear, torch"), &["f32[128*s0,10] linear", "aten.linear.default"]);
    assert_has(&client.hover("aten.c|at"), &["An op of PyTorch", "=> (f32[s0,4,16,8])"]);
    assert_has(&client.hover("[mul, -1]|"), &["{128*s0, -1}"]);
    assert!(!client.hover("[0, |2, 3, 1]").contains('\u{FFFF}'));
}

#[test]
fn hints_say_what_the_line_does_not() {
    let mut client = network();
    let hints = client.hints();
    let at = |cursor| {
        column(&hints.iter().filter(|hint| hint["position"] == client.cursor(cursor)).cloned().collect(), "label")
    };
    assert_eq!(at("p_conv_weight|, None"), [": f32[8,3,3,3]"]);
    assert_eq!(at("mul|: "), [": i64[] {128*s0}"]);
    assert_eq!(at("conv2d|: "), [""; 0]);
}

#[test]
fn definitions_and_references_are_found() {
    let mut client = network();
    for (from, to) in [("reshape, p_head|_weight)", "|p_head_weight: "), ("[m|ul, -1]", "|mul: "), ("(t|o,)", "|to: ")]
    {
        assert_eq!(client.at("definition", from)["range"]["start"], client.cursor(to), "{from}");
    }
    let starts: Vec<_> =
        list(&client.at("references", "ch|unk = ")).iter().map(|it| it["range"]["start"].clone()).collect();
    assert_eq!(starts, ["|chunk = ", "|chunk[0]", "|chunk[1]"].map(|cursor| client.cursor(cursor)));
}

#[test]
fn what_is_only_for_onnx_text_stays_silent() {
    let mut client = network();
    assert_eq!(client.at("prepareRename", "conv|2d: "), Value::Null);
    assert_eq!(client.actions("aten.re|shape"), [Value::Null; 0]);
    assert!(!client.about("documentSymbol", json!({})).to_string().contains('\u{FFFF}'));
}

#[test]
fn every_sample_has_hints_with_a_hover_beside_them() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frameworks/samples");
    for folder in std::fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let mut count = 0;
        for path in std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            let language = match path.extension().and_then(|extension| extension.to_str()) {
                Some("bin" | "md") => continue,
                Some("py") => "python",
                Some(language @ ("json" | "xml")) => language,
                _ => "plaintext",
            };
            let mut client = sample(path.to_str().unwrap(), language);
            client.diagnostics();
            for hint in client.hints().iter().filter(|hint| hint["label"].as_str().unwrap().starts_with(':')).take(5) {
                assert_ne!(
                    client.about("hover", json!({"position": hint["position"]})),
                    Value::Null,
                    "{hint} in {path:?}"
                );
                count += 1;
            }
        }
        assert!(count > 0, "{folder:?}");
    }
}

#[test]
fn a_pytorch_product_has_its_multiply_adds() {
    let text = "ExportedProgram:\n    def forward(self, x: \"f32[2, 3]\", w: \"f32[5, 3]\"):\n        \
        y: \"f32[2, 5]\" = torch.ops.aten.linear.default(x, w)\n        return (y,)\n";
    let mut client = Client::able(json!({}));
    client.open("untitled:m.txt", "plaintext", text);
    assert_has(&client.hover("aten.li|near"), &["Multiply-adds", "30"]);
}

#[test]
fn a_dtype_and_a_device_are_settings_and_no_tensors_or_nodes() {
    let mut client = sample("torch/size_through_int8.export.txt", "plaintext");
    assert_has(&client.hover("|torch.int8"), &["is a setting of the call"]);
    assert_has(&client.hover("aten.|to.dtype"), &[", torch.int8)"]);
    let drawn = client.result("tensorlint/graph", client.document());
    let titles = column(&drawn["nodes"], "title");
    assert!(client.text.contains("device(") && !titles.contains(&"given".to_owned()), "{titles:?}");
}
