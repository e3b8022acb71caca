//! Hovers and inlay hints.

use serde_json::json;

use super::client::{Client, assert_has, column, list};
use super::{clean, model};

fn network() -> Client {
    let inputs = "float[N,3,H,8] x, float[16,3,3,3] k";
    let nodes = "  c = Conv(x, k)\n  t = Transpose<perm = [0, 2, 1, 3]>(c)\n  y = MatMul(t, w)\n  s = Shape(y)\n";
    let weights = "float[6,3] w = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, -16, nan, inf}";
    Client::with(&model(&format!("net ({inputs}) => (float[N,rows,16,3] y, int64[4] s) <{weights}> {{\n{nodes}}}")))
}

#[test]
fn a_value_shows_its_type_size_elements_maker_and_users() {
    let mut client = network();
    assert_has(
        &client.hover("(|c)"),
        &["float[N,16,H-2,6] c", "Made by `Conv` on line 3", "Used by `Transpose` on line 4"],
    );
    assert_has(&client.hover("|s = "), &["{N, H-2, 16, 3}", "32 bytes"]);
    assert_has(&client.hover("t, |w)"), &["72 bytes", "min -16, max 15, 1 NaN, 1 infinite", "an initializer"]);
}

#[test]
fn a_dim_shows_where_it_comes_from_and_what_is_required_of_it() {
    let mut client = network();
    assert_has(&client.hover("ro|ws"), &["rows = H-2", "line 3: Conv", "line 4: Transpose"]);
    assert_has(&client.hover("3,|H,8"), &["H must be at least", "`Conv` on line 3"]);
}

#[test]
fn an_op_shows_its_signature_at_this_opset_its_cost_and_a_link() {
    let mut client = Client::with(&model("g (float[2,3] a, float[3,5] b) => (float[2,5] y) {\n  y = Gemm(a, b)\n}"));
    let pieces = ["alpha: float = 1.0", "(A, B, C?) => (Y)", "Multiply-adds: `30`", "(https://onnx.ai/onnx/operators/"];
    assert_has(&client.hover("Ge|mm"), &pieces);
    client.replace("21]", "9]");
    assert_has(&client.hover("Ge|mm"), &["(A, B, C) => (Y)"]);
}

#[test]
fn the_graph_shows_parameters_cost_and_requirements() {
    let mut client = network();
    assert_has(&client.hover("n|et ("), &["4 nodes, 18 parameters (72 bytes)", "H must be at least"]);
    client.replace("[N,3,H,8]", "[1,3,4,8]");
    // 16 * 2 * 6 results of 27 each, then 2 * 16 * 3 of 6 each.
    assert_has(&client.hover("n|et ("), &["Multiply-adds: `5,760`"]);
}

#[test]
fn a_half_typed_statement_leaves_the_other_hovers() {
    let mut client = Client::with(&clean());
    client.replace("  y = ", "  k = MatMul(h, \n  y = ");
    assert_eq!(client.faults(), ["syntax-error"]);
    assert_has(&client.hover("|y = Soft"), &["float[N,4] y"]);
}

#[test]
fn names_stay_text_in_markdown_and_plain_text_has_no_markup() {
    let text = model("g (float[\"<b>`[a](b)\"] \"```\n# x\") => () {\n}");
    assert_has(&Client::with(&text).hover("<|b>"), &["```` ```\\n# x ````"]);
    assert!(Client::with(&text).hover("\"`|``").starts_with("````onnx\n"));
    let mut client =
        Client::able(json!({"textDocument": {"hover": {"contentFormat": ["plaintext"]}}})).opened(&clean());
    assert!(client.hover("|h = ").starts_with("float[N,4] h\n"));
}

/// The text after the header, with its hints in `«»`.
fn hinted(graph: &str) -> String {
    let mut client = Client::with(&model(graph));
    let mut text = client.text.clone();
    for hint in client.hints().iter().rev() {
        text.insert_str(client.offset(&hint["position"]), &format!("«{}»", hint["label"].as_str().unwrap()));
    }
    text.split_off(super::HEADER.len())
}

#[test]
fn hints_give_types_and_decode_dtypes_and_bit_patterns() {
    let graph =
        "g (float[N] x) => (int64[?] y) <float16[2] h = {15360, 49152}> {\n y = Cast<to = 7>(x)\n s = Shape(x)\n}";
    let pieces =
        ["int64[?] y«: int64[N]»)", "49152}«= {1, -2}»", "y«: int64[N]» = Cast<to = 7«int64»>", "s«: int64[1] {N}» ="];
    assert_has(&hinted(graph), &pieces);
}

#[test]
fn on_a_long_line_the_hint_leads_and_names_the_operator() {
    let name = "/encoder/layer.0/attention/self/query/Relu";
    let graph = format!("g (float[N] x) => () {{\n  [\"{name}\"] \"{name}_output_0\" = Relu(x)\n}}");
    assert_has(&hinted(&graph), &["\n  «Relu: float[N]»[\"/encoder"]);
}

#[test]
fn only_the_range_asked_for_gets_hints() {
    let mut client = Client::with(&clean());
    let range = json!({"start": client.cursor("|  y = "), "end": client.cursor("(h)|")});
    assert_eq!(column(&client.about("inlayHint", json!({"range": range})), "label"), [": float[N,4]"]);
}

#[test]
fn short_names_hide_what_the_node_makes_obvious_and_bring_the_hint_back() {
    let graph = model(
        r#"g (float[N] "/encoder/layer.0/é/Mul_output_0", float[N] "/other/x") => () {
  ["/encoder/layer.1/attention/self/Add"] "/encoder/layer.1/attention/self/Add_output_0" = Add("/encoder/layer.0/é/Mul_output_0", "/other/x")
  ["/encoder/layer.1/named"] "/encoder/layer.1/y" = Neg("/encoder/layer.1/attention/self/Add_output_0")
}"#,
    );
    let shortened = |client: &mut Client| {
        let params = client.params(json!({"range": client.range(0..client.text.len())}));
        let mut text = client.text.clone();
        for name in list(&client.result("tensorlint/shortNames", params)).iter().rev() {
            if !name["tail"].is_null() {
                text.replace_range(client.offsets(&name["tail"]), "");
            }
            text.replace_range(client.offsets(&name["head"]), "…");
        }
        text
    };
    assert_eq!(shortened(&mut Client::with(&graph)), graph);
    let options = json!({"hints": {"shortNames": true}});
    let mut client = Client::start(json!({"capabilities": {}, "initializationOptions": options})).opened(&graph);
    let lines =
        [r#"[…] "…Add" = Add("…layer.0/é/Mul", "/other/x")"#, r#"["…named"] "…y" = Neg("…attention/self/Add")"#];
    assert_has(&shortened(&mut client), &lines);
    assert_eq!(column(&client.hints().into(), "label"), [": float[N]"; 2]);
}

#[test]
fn an_attribute_says_what_it_means_and_in_what_order() {
    let nodes = "  y = MaxPool<kernel_shape = [2, 2], pads = [0, 1, 0, 1]>(x)\n";
    let mut client = Client::with(&model(&format!("g (float[1,1,4,4] x) => (float[1,1,3,5] y) {{\n{nodes}}}")));
    assert_has(&client.hover("|pads"), &["at the start of every spatial axis", "[top, left, bottom, right]"]);
}

#[test]
fn hints_can_go_at_the_end_of_the_line() {
    let options = json!({"capabilities": {}, "initializationOptions": {"hints": {"atLineEnd": true}}});
    let text = model("g (float[4] x) => (float[2] a, float[2] b) {\n  a, b = Split<num_outputs = 2>(x) # halves\n}");
    let mut client = Client::start(options).opened(&text);
    let hints = client.hints();
    assert_eq!(column(&hints.clone().into(), "label"), ["float[2], float[2]"]);
    assert_eq!(hints[0]["position"], client.cursor("(x)| #"));
}
