//! Completion and signature help, in text that is half typed.

use serde_json::{Value, json};

use super::client::{Client, column, list};
use super::model;

/// Asks `method` at the `|` in `text`.
fn ask(method: &str, text: &str) -> (Client, Value) {
    let capabilities = json!({"textDocument": {"completion": {"completionItem": {"snippetSupport": true}}}});
    let mut client = Client::able(capabilities).opened(&text.replace('|', ""));
    let answer = client.about(method, json!({"position": client.position(text.find('|').unwrap())}));
    (client, answer)
}

fn in_body(statement: &str) -> String {
    let before = "g (float[N,4] x) => (float[N,4] y) <int64 w = {1}> {\n  \"a/b\" = Relu(x)";
    model(&format!("{before}\n  {statement}\n  y = Neg(x)\n}}\n"))
}

fn labels(text: &str) -> Vec<String> {
    column(&ask("completion", text).1["items"], "label")
}

fn item(text: &str, label: &str) -> (Client, Value) {
    let (client, answer) = ask("completion", text);
    (client, list(&answer["items"]).into_iter().find(|item| item["label"] == label).expect(label))
}

#[test]
fn ops_are_those_of_this_opset_with_snippets() {
    let has = |text: &str, op: &str| labels(text).contains(&op.into());
    assert!(has(&in_body("z = |"), "Gelu") && !has(&in_body("z = Up|"), "Upsample"));
    assert!(!has(&in_body("z = G|").replace("21]", "19]"), "Gelu"));
    assert_eq!(item(&in_body("z = Co|"), "Concat").1["textEdit"]["newText"], "Concat<axis = $1>(${2:inputs})");
    assert_eq!(item(&in_body("z = Co|(x)"), "Concat").1["textEdit"]["newText"], "Concat");
}

#[test]
fn domains_and_functions_are_offered() {
    let function = "<domain: \"my.ops\", opset_import: [\"\" : 21]>\nTwice <by> (a) => (b) { b = Add(a, a) }";
    assert!(labels(&(in_body("z = m|") + function)).contains(&"my.ops".into()));
    assert_eq!(labels(&(in_body("z = my.ops.|") + function)), ["Twice"]);
    assert_eq!(labels(&(in_body("") + &function.replace("Add(a, a)", "Elu<alpha: float = @|>(a)"))), ["by"]);
    assert!(labels(&in_body("z = com.microsoft.Fa|")).contains(&"FastGelu".into()));
}

#[test]
fn attributes_are_those_not_yet_given_and_their_values_those_allowed() {
    assert_eq!(labels(&in_body("z = Gemm<alpha = 1.0, |")), ["beta", "transA", "transB"]);
    assert_eq!(labels(&in_body("z = Softmax(x) <|")), ["axis"]);
    assert_eq!(labels(&in_body("z = Pad<mode = |")), ["constant", "reflect", "edge", "wrap"]);
    let (client, edge) = item(&in_body("z = Pad<mode = \"e|\">(x)"), "edge");
    assert_eq!((client.slice(&edge["textEdit"]["range"]), &edge["textEdit"]["newText"]), ("\"e\"", &json!("\"edge\"")));
    assert_eq!(item(&in_body("z = Cast<to = |>(x)"), "int64").1["textEdit"]["newText"], "7");
}

#[test]
fn operands_are_the_values_above_with_their_types() {
    for statement in ["z = Add(|", "z = Add(x, |)", "z = Concat<axis = 0>(x,\n |)"] {
        assert_eq!(labels(&in_body(statement)), ["a/b", "x", "w"], "{statement}");
    }
    let (_, quoted) = item(&in_body("z = Add(\"a|"), "a/b");
    assert_eq!((&quoted["detail"], &quoted["textEdit"]["newText"]), (&json!("float[N,4]"), &json!("\"a/b\"")));
    let nested = in_body("z = If<then_branch = t () => (r) {\n q = Abs(x)\n r = Neg(|)\n }>(c)");
    assert_eq!(labels(&nested), ["q", "a/b", "x", "w"]);
}

#[test]
fn declarations_take_dtypes_dims_and_names() {
    assert!(labels(&model("g (float[N] x, fl|) => () {}")).contains(&"float16".into()));
    assert_eq!(labels(&model("g (float[batch,seq] x) => (float[b|] y) { y = Neg(x) }")), ["batch", "seq"]);
    assert_eq!(labels(&model("g (float[N] x) => (float[N] |) { y = Neg(x) }")), ["y", "x"]);
    assert!(labels("<ir_version: 10, |>\ng () => () {}").contains(&"opset_import".into()));
}

#[test]
fn comments_and_tensor_data_get_nothing() {
    assert_eq!(ask("completion", &in_body("# z = |")).1, Value::Null);
    assert_eq!(ask("completion", &in_body("z = Constant<value = float[2] {1, |2}>()")).1, Value::Null);
}

#[test]
fn signature_help_follows_the_operand_or_attribute() {
    let cases =
        [("z = Gemm(x, |", "B"), ("z = Gemm<beta = |>(x)", "beta: float = 1.0"), ("z = Sum(x, x, |x)", "data_0…")];
    for (statement, expected) in cases {
        let help = ask("signatureHelp", &in_body(statement)).1;
        let signature = &help["signatures"][0];
        let span = &signature["parameters"][help["activeParameter"].as_u64().unwrap() as usize]["label"];
        let units: Vec<_> = signature["label"].as_str().unwrap().encode_utf16().collect();
        let active = &units[span[0].as_u64().unwrap() as usize..span[1].as_u64().unwrap() as usize];
        assert_eq!(String::from_utf16(active).unwrap(), expected);
    }
    assert_eq!(ask("signatureHelp", &in_body("z = Gemm(x)|")).1, Value::Null);
}

#[test]
fn an_empty_file_offers_a_model_that_has_no_faults() {
    for (text, cursor) in [("", "|"), ("\nmo", "mo|")] {
        let offered = Client::with(text).at("completion", cursor);
        assert_eq!(column(&offered["items"], "label"), ["model"]);
        let mut written = Client::with(offered["items"][0]["textEdit"]["newText"].as_str().unwrap());
        assert_eq!(written.diagnostics(), Vec::<Value>::new());
        assert_eq!(column(&written.hints().into(), "label"), [": float[N,3]"]);
    }
}
