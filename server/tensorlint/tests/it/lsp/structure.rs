//! The outline, folding, selections, semantic tokens and formatting.

use serde_json::{Value, json};

use super::client::{Client, column, list};
use super::model;

fn exported() -> String {
    model(
        r#"# one
# two
net (float[N] x) => (float[N] y) {
  ["/enc/layer.0/Relu"] a = Relu(x)
  b = Abs(a)
  ["/enc/layer.0/Neg"] c = Neg(b)
  ["/enc/layer.1/Neg"] d = Neg(c)
  y = Softmax<axis = 0>(d)
}
"#,
    )
}

fn sketch(symbols: &Value) -> String {
    let each = |symbol: &Value| match sketch(&symbol["children"]) {
        inner if inner.is_empty() => symbol["name"].as_str().unwrap().to_owned(),
        inner => format!("{}({inner})", symbol["name"].as_str().unwrap()),
    };
    list(symbols).iter().map(each).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_outline_groups_nodes_by_module_path() {
    let capabilities = json!({"textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}}});
    let symbols = Client::able(capabilities).opened(&exported()).about("documentSymbol", json!({}));
    assert_eq!(sketch(&symbols), "net(inputs(x) outputs(y) enc(layer.0(Relu b Neg) layer.1(Neg)) y)");
    let flat = Client::with(&exported()).about("documentSymbol", json!({}));
    assert_eq!(column(&flat, "name")[..3], ["net", "inputs", "x"]);
}

#[test]
fn comments_graphs_and_modules_fold() {
    let folds = list(&Client::with(&exported()).about("foldingRange", json!({})));
    let lines: Vec<_> =
        folds.iter().map(|it| (it["startLine"].as_u64().unwrap(), it["endLine"].as_u64().unwrap())).collect();
    assert_eq!(lines, [(1, 2), (3, 8), (4, 7)]);
    assert_eq!(folds[0]["kind"], "comment");
}

#[test]
fn a_selection_grows_from_the_token_to_the_file() {
    let mut client = Client::with(&exported());
    let answer = client.about("selectionRange", json!({"positions": [client.cursor("ax|is")]}));
    let chain = std::iter::successors(answer.get(0), |selection| selection.get("parent"));
    let texts: Vec<_> = chain.map(|selection| client.slice(&selection["range"])).collect();
    assert_eq!(texts[..3], ["axis", "axis = 0", "y = Softmax<axis = 0>(d)"]);
    assert!(texts[3].starts_with("net (") && texts[4] == client.text);
}

#[test]
fn semantic_tokens_tell_each_role() {
    let graph = "g (float[N] seq) => (seq(float) y) <int64 w = {1}> { # 😀\n [\"😀\"] y = a.Op<mode = \"p\nq\", k: int = 2>(seq, w) }";
    let mut client = Client::with(graph);
    let data = list(&client.about("semanticTokens/full", json!({}))["data"]);
    let (mut line, mut start, mut shown) = (0, 0, Vec::new());
    for token in data.iter().map(|it| it.as_u64().unwrap()).collect::<Vec<_>>().chunks(5) {
        (line, start) = (line + token[0], if token[0] == 0 { start + token[1] } else { token[1] });
        let range =
            json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": start + token[2]}});
        let class =
            client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"][token[3] as usize].as_str().unwrap();
        shown.push(format!("{}:{class}{}", client.slice(&range), if token[4] == 1 { "!" } else { "" }));
    }
    let expected = "g:function float:type N:typeParameter seq:parameter seq:type float:type y:variable int64:type \
        w:variable! # 😀:comment \"😀\":decorator y:variable a:namespace Op:function mode:property \"p:string q\":string \
        k:property int:type 2:number seq:parameter w:variable!";
    assert_eq!(shown.join(" "), expected);
    let first = client.about("semanticTokens/range", json!({"range": client.range(0..1)}));
    assert_eq!(list(&first["data"]), data[..5]);
}

#[test]
fn formatting_tidies_once_and_leaves_broken_text_alone() {
    let mut client = Client::with(&model("g (float[N] x) => (float[N] y) {\n       y=Relu(  x ) # kept\n}\n"));
    let options = json!({"options": {"tabSize": 4, "insertSpaces": true}});
    let edits = client.about("formatting", options.clone());
    client.apply(&edits);
    assert!(client.text.contains("y = Relu") && client.text.contains("(x)") && client.text.contains("# kept"));
    assert_eq!(client.about("formatting", options.clone()), json!([]));
    client.replace("(x)", "(x");
    assert_eq!(client.about("formatting", options), Value::Null);
}
