//! MXNet symbol files. The expected types are those that MXNet 1.9.1 infers.

use std::path::Path;

use tensorlint_analysis::Analysis;

use crate::support::{analyse_as, codes, described, repository};

/// A symbol of nodes written as `name op input,input key=value ..`, whose last node is its result.
fn symbol(nodes: &[&str]) -> String {
    let node = |line: &&str| {
        let words: Vec<_> = line.split(' ').collect();
        let (attributes, inputs): (Vec<&str>, Vec<&str>) = words[2..].iter().partition(|word| word.contains('='));
        let attributes: Vec<_> = attributes.iter().map(|it| format!("\"{}\"", it.replace('=', "\": \""))).collect();
        let inputs = inputs.iter().flat_map(|list| list.split(','));
        let inputs: Vec<_> = inputs.map(|it| format!("[{}, 0]", format!("{it}.0")[..3].replace('.', ", "))).collect();
        let (name, op, attributes, inputs) = (words[0], words[1], attributes.join(", "), inputs.join(", "));
        format!(r#"{{"op": "{op}", "name": "{name}", "attrs": {{{attributes}}}, "inputs": [{inputs}]}}"#)
    };
    let (last, nodes) = (nodes.len() - 1, nodes.iter().map(node).collect::<Vec<_>>().join(",\n"));
    format!("{{\"nodes\": [\n{nodes}\n], \"heads\": [[{last}, 0, 0]]}}")
}

fn analyse(text: &str, arguments: &str) -> Analysis {
    analyse_as(Path::new("model-symbol.json"), text, arguments)
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/frameworks/samples/mxnet").join(name)).unwrap()
}

#[test]
fn reshape_reads_its_codes() {
    for (attributes, expected) in [
        ("shape=(0,-1)", "float[N,12]"),
        ("shape=(-3,-2)", "float[3*N,4]"),
        ("shape=(0,0,-4,2,-1)", "float[N,3,2,2]"),
        ("shape=(-2,1)", "float[N,3,4,1]"),
        ("shape=(-1,0) reverse=True", "float[3*N,4]"),
    ] {
        let analysis = analyse(&symbol(&["x null", &format!("y Reshape 0 {attributes}")]), "--input x=float[N,3,4]");
        assert_eq!(described(&analysis, "y"), expected, "{attributes}");
    }
    let analysis = analyse(&symbol(&["x null", "y Reshape 0 shape=(-3,-3)"]), "--input x=float[2,3,4]");
    assert_eq!(codes(&analysis.diagnostics()), ["invalid-attribute"]);
}

const NETWORK: &[&str] = &[
    "x null",
    "w null __shape__=(8,0,3,3)",
    "c Convolution 0,1 kernel=(3,3) num_filter=8 num_group=2 no_bias=True",
    "v null",
    "b null",
    "y FullyConnected 2,3,4 num_hidden=5",
];

#[test]
fn weights_take_their_types_from_their_use() {
    let analysis = analyse(&symbol(NETWORK), "--input x=float16[N,4,5,6]");
    let types = ["w", "v", "b", "y"].map(|name| described(&analysis, name));
    assert_eq!(types, ["float16[8,2,3,3]", "float16[5,96]", "float16[5]", "float16[N,5]"]);
    assert_eq!(analysis.diagnostics(), []);
}

#[test]
fn an_input_of_no_type_is_no_fault() {
    let analysis = analyse(&symbol(NETWORK), "");
    assert_eq!(described(&analysis, "y"), "?[?,5]");
    assert_eq!(analysis.diagnostics(), []);
}

#[test]
fn a_weight_cannot_be_used_at_two_shapes() {
    let nodes = [
        "x null",
        "w null",
        "h FullyConnected 0,1 num_hidden=5 no_bias=1",
        "y FullyConnected 2,1 num_hidden=5 no_bias=1",
    ];
    let found = analyse(&symbol(&nodes), "--input x=float[2,3]").diagnostics();
    assert_eq!(codes(&found), ["shape-mismatch"]);
    assert!(found[0].message.contains("shape [5,5], but axis 1 of `w` is 3"), "{}", found[0].message);
}

#[test]
fn a_first_state_takes_its_batch_from_the_data() {
    let nodes = ["x null", "p null", "h _zeros shape=(2,0,4)", "y RNN 0,1,2 mode=gru state_size=4 num_layers=2"];
    let analysis = analyse(&symbol(&nodes), "--input x=float[5,7,3]");
    assert_eq!(["p", "h", "y"].map(|name| described(&analysis, name)), ["float[228]", "float[2,7,4]", "float[5,7,4]"]);
}

#[test]
fn a_fraction_that_integer_data_drops_is_reported() {
    let text = symbol(&["x null", "y _mul_scalar 0 scalar=0.5"]);
    assert_eq!(codes(&analyse(&text, "--input x=int32[3]").diagnostics()), ["lossy-cast"]);
    assert_eq!(analyse(&text, "--input x=float[3]").diagnostics(), []);
}

#[test]
fn the_attention_fault_is_one_error_that_gives_the_size() {
    let inputs = "--input key=float[2,203,8] --input query=float[2,203,8] --input value=float[2,203,8]";
    assert_eq!(analyse(&sample("attention-symbol.json"), inputs).diagnostics(), []);
    let found = analyse(&sample("attention-expands-the-wrong-axis-symbol.json"), inputs).diagnostics();
    assert_eq!(codes(&found), ["shape-mismatch"]);
    assert!(found[0].message.contains("axis 1 of `key_row` is 203"), "{}", found[0].message);
}

#[test]
fn valid_replaces_full_only_where_it_gives_the_windows_of_pytorch() {
    let text = sample("pool-keeps-padding-symbol.json");
    let (fixed, _) = analyse(&text, "--input data=float[1,3,5,5]").fix_all(true);
    assert_eq!(fixed.document().text().to_string(), text.replace("full", "valid"));
    assert_eq!(described(&fixed, "pool"), "float[1,3,3,3]");
    // PyTorch rounds the width up here.
    let uneven = analyse(&text.replace("\"kernel\": \"(2, 2)", "\"kernel\": \"(2, 3)"), "--input data=float[1,3,5,6]");
    let found = uneven.diagnostics();
    assert_eq!((codes(&found), uneven.fixes(&found[0])), (vec!["pooling-window"], vec![]));
}

#[test]
fn a_faulty_file_gets_one_error_that_names_the_cause() {
    for (text, cause) in [
        (symbol(&["x null", "y relu 7"]), "there is no node 7"),
        (symbol(&["x null", "h relu 0", "y relu 1.2"]), "relu has no output 2"),
        (symbol(&["x null", "y relu 0,0"]), "takes 1 input, not 2"),
        (symbol(&["x null", "y Pooling 0 kernel=big"]), "a list of whole numbers as its `kernel`"),
        (symbol(&["x null", "y relu 0"]).replace("},\n", "}\n"), "not valid JSON"),
    ] {
        let found = analyse(&text, "").diagnostics();
        assert!(found.len() == 1 && found[0].message.contains(cause), "{cause}: {found:?}");
    }
}

#[test]
fn other_json_holds_no_graph() {
    for text in [r#"{"nodes": [{"op": "add", "inputs": []}]}"#.into(), symbol(&["x null", "y tvm_op 0"])] {
        assert_eq!(analyse(&text, "").models().count(), 0);
    }
}
