//! One mistake costs one plain message, and the rest of the file is still read.

use tensorlint_formats::Severity;

use super::{EVERYTHING, faults, graph, only_fault, open, source};

#[track_caller]
fn check_message(text: &str, expected: &str) {
    let message = only_fault(text).message;
    assert!(message.contains(expected), "{text}\n{message}");
}

/// The text after the fix of its one fault, which must leave none.
#[track_caller]
fn fixed(text: &str) -> String {
    let mut document = open(text);
    document.apply(&only_fault(text).fixes.first().expect("a fix").edits);
    assert_eq!(source(&document).faults(), [], "{}", document.text());
    document.text().to_string()
}

#[test]
fn a_half_typed_statement_costs_one_message_and_defines_its_results() {
    for (statement, message) in [
        ("y = MatMul(a, b", "expected `)` to close the inputs of MatMul"),
        ("y = MatMul(a,", "expected `)` to close the inputs of MatMul"),
        ("y = MatMul(a b)", "expected `)` to close the inputs of MatMul, not `b`"),
        ("y = MatMul(}a, b)", "expected `)`"),
        ("y = MatMul", "expected `(` to open the inputs of MatMul"),
        ("y =", "expected an operator after `=`"),
        ("y", "expected `=` after the names"),
        ("y = Concat <axis = 1 (a, b)", "expected `>` to close the attributes of Concat"),
        ("y = Concat <axis =", "expected a value"),
        ("y = Concat <", "expected an attribute of Concat"),
        ("y = Transpose <perm = [1, 0> (a)", "expected `]` to close the list"),
        ("y = Pad <mode = \"edge> (a)", "expected `\"` to close this string"),
        ("\"y = Relu(a)", "expected `\"` to close this string"),
        ("[\"label] y = Relu(a)", "expected `\"` to close this string"),
        ("[label y = Relu(a)", "expected `]`"),
        ("y = Constant <value = float[2] {1, 2", "expected `}` to close the tensor's elements"),
        ("y = Constant <value = float[2] {1, 2> ()", "expected `}` to close the tensor's elements"),
        ("y = If (a) <then_branch = t () => (r) {", "expected `}` to close this graph"),
        ("y = If (a) <then_branch = t () => (r) {\n    r = Neg(a)", "expected `}` to close this graph"),
        ("y = If (a) <then_branch = t (", "expected `)` to close the inputs"),
        ("float[2] y = Relu(a)", "results take no type"),
        ("y = Add(a, 1)", "an operand must be a name"),
        ("y = Softmax(a, axis=1)", "attributes go between `<` and `>`"),
        ("y = Op <i = 1> (a) <j = 2>", "not both"),
    ] {
        let text = graph(statement);
        check_message(&text, message);
        let document = open(&text);
        let nodes = source(&document).model().graph.nodes.iter();
        let read: Vec<_> = nodes.map(|node| (node.outputs.to_vec(), node.broken)).collect();
        assert_eq!(read, [(vec!["y".into()], true), (vec!["z".into()], false)], "{statement}");
    }
}

#[test]
fn a_broken_signature_keeps_its_names_and_its_body() {
    let whole = "<ir_version: 10>\ng (float[2] a, float[2] b) => (float[2] z)\n<float w = {1}, float[1] v = {2}>\n{\n  z = Relu(a)\n}\n";
    for (from, to) in [
        ("10>", "10"),
        ("10>", ">"),
        ("g (", "g "),
        ("g (", "("),
        ("[2] a", "[2 a"),
        ("a, ", "a "),
        ("b)", "b"),
        ("=>", ""),
        ("=>", "->"),
        ("z)", "z"),
        ("{1}", "{1"),
        ("{2}>", "{2}"),
        ("\n{", "\n"),
        ("\n}", "\n"),
        ("\n}", "\n}}"),
    ] {
        let text = whole.replacen(from, to, 1);
        only_fault(&text);
        let document = open(&text);
        let graph = &source(&document).model().graph;
        let decls = graph.inputs.iter().chain(graph.outputs.iter()).chain(graph.locals.iter());
        assert_eq!(decls.map(|decl| decl.name.as_str()).collect::<String>(), "abzwv", "{text}");
        assert_eq!(graph.nodes.len(), 1, "{text}");
    }
}

#[test]
fn the_traps_of_the_syntax_have_fixes() {
    for (wrong, right) in [
        ("y = Op <f = .5> (a)", "y = Op <f = 0.5> (a)"),
        ("y = Op <f = 1.0f> (a)", "y = Op <f = 1.0> (a)"),
        ("y = Op <i = 0x10> (a)", "y = Op <i = 16> (a)"),
        ("y = Op <i = true> (a)", "y = Op <i = 1> (a)"),
        ("y = Op <s = edge> (a)", "y = Op <s = \"edge\"> (a)"),
        ("y = Op <l = [1, 2.5]> (a)", "y = Op <l = [1.0, 2.5]> (a)"),
        ("y = Op <l = [1, 2,]> (a)", "y = Op <l = [1, 2]> (a)"),
        ("y = Op <i = 1,> (a)", "y = Op <i = 1> (a)"),
        ("y = Op <i: int64 = 1> (a)", "y = Op <i: int = 1> (a)"),
        ("y = Op<>(a)", "y = Op(a)"),
        ("y = Op(a);", "y = Op(a)"),
        ("y = Op <t = float32[1] {1}> ()", "y = Op <t = float[1] {1}> ()"),
        ("y = Op <t = flaot {1}> ()", "y = Op <t = float {1}> ()"),
        ("y = Op <t = int {1}> ()", "y = Op <t = int64 {1}> ()"),
        ("y = Op <t = float[N+1]> ()", "y = Op <t = float[\"N+1\"]> ()"),
        ("y = Op <t = float16[2] {1.0, -2}> ()", "y = Op <t = float16[2] {15360, 49152}> ()"),
        ("y = Op <t = bool[2] {true, false}> ()", "y = Op <t = bool[2] {1, 0}> ()"),
        ("y = Op <t = int64[2] {1.0, 2}> ()", "y = Op <t = int64[2] {1, 2}> ()"),
        ("y = Op <t = float[2] {1, 2,}> ()", "y = Op <t = float[2] {1, 2}> ()"),
        ("y = Op <t = float[2,1] {{1}, {2}}> ()", "y = Op <t = float[2,1] {1, 2}> ()"),
    ] {
        assert_eq!(fixed(&graph(wrong)), graph(right));
    }
    assert_eq!(fixed("g (a, b,) => () {}"), "g (a, b) => () {}");
    assert_eq!(fixed("g () = > () {}"), "g () => () {}");
}

#[test]
fn elements_are_checked_against_their_type() {
    for (tensor, severity, message) in [
        ("float[3] {1}", Severity::Error, "`float[3]` needs 3 elements, but 1 is given"),
        ("int4[2] {1, 2}", Severity::Error, "needs 1 byte of 2 packed elements, but 2 are given"),
        ("complex64 {1}", Severity::Error, "a real and an imaginary part"),
        ("float {1e39}", Severity::Error, "too large for a float"),
        ("int32 {2147483648}", Severity::Error, "does not fit in int32"),
        ("uint8 {300}", Severity::Warning, "`300` does not fit in uint8, which holds 0 to 255: it is read as 44"),
        ("float[N] {1}", Severity::Error, "needs a whole number"),
        ("[float {1}]", Severity::Warning, "silently drops"),
    ] {
        let text = graph(&format!("y = Op <t = {tensor}> ()"));
        check_message(&text, message);
        assert_eq!(only_fault(&text).severity, severity, "{tensor}");
    }
}

#[test]
fn what_only_the_printer_writes_gets_one_warning_whose_fix_mends_it_all() {
    let text = graph(
        "// note\n  y = Op <t = float[1] \"a.b\" {1}, u = float[1] [\"location\": \"w\"], s: strings = ], \
         n = string[0] }, g = \"torch-jit\" (seq) => () {}, h = map () => () {}> () // more",
    );
    let fault = only_fault(&text);
    assert_eq!((fault.code.name(), fault.severity), ("nonstandard-syntax", Severity::Warning));
    let standard = "# note\n  y = Op <t = float[1] {1}, u = float[1] = [\"location\": \"w\"], s: strings = [], \
         n = string[0] {}, g = torch_jit (\"seq\") => () {}, h = graph_map () => () {}> () # more";
    assert_eq!(fixed(&text), graph(standard));
}

#[test]
fn limits_are_named() {
    let nested =
        |depth: usize| graph(&format!("{}{}", "y = If (a) <g = g () => () { ".repeat(depth), "}> ".repeat(depth)));
    assert_eq!(faults(&nested(99)), []);
    for text in [nested(100), nested(5000), format!("g ({}float x) => () {{}}", "seq(".repeat(5000))] {
        assert!(faults(&text).iter().any(|fault| fault.message.contains("more than 100 deep")));
    }
    check_message(&format!("g (float[{}1] x) => () {{}}", "1,".repeat(64)), "65 axes, and the limit is 64");
}

#[test]
fn a_truncated_file_gets_one_error() {
    let start = EVERYTHING.find('<').unwrap() + 1;
    let whole = EVERYTHING.replace("two\nlines", "one line");
    let cuts = whole.char_indices().filter(|&(end, _)| end >= start).map(|(end, _)| &whole[..end]);
    // Cut just after the main graph, it is a whole model again.
    let cuts = cuts.filter(|text| !text.trim_end().ends_with("\n}"));
    let wrong: Vec<_> = cuts
        .filter(|text| faults(text).len() != 1)
        .map(|text| (text.lines().last(), faults(text).into_iter().map(|fault| fault.message).collect::<Vec<_>>()))
        .collect();
    assert_eq!(wrong, []);
}

#[test]
fn other_kinds_of_file_are_named() {
    for (text, message) in [
        ("", "empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n", "Git LFS pointer"),
        ("ir_version: 7\ngraph {\n  node {\n", "protobuf's text format"),
        ("\u{8}\u{a}\u{12}\u{7}pytorch", "binary ONNX model"),
    ] {
        check_message(text, message);
    }
}
