//! Valid text gives the right model and the right places.

use tensorlint_formats::{TokenKind, parse_type};
use tensorlint_graph::{AttrValue, ItemId, Name, Part, TextKind};

use super::{EVERYTHING, faults, graph, open, source};

fn names(names: &[Name]) -> Vec<&str> {
    names.iter().map(|name| name.as_str()).collect()
}

#[test]
fn every_construct_is_read() {
    assert_eq!(faults(EVERYTHING), []);
    let document = open(EVERYTHING);
    let model = source(&document).model();
    assert_eq!((model.header.ir_version, model.header.opset("local.dom".into())), (Some(10), Some(1)));
    let types: Vec<_> = model.graph.inputs.iter().map(|input| input.ty.to_string()).collect();
    assert_eq!(types[1..], ["seq(int64[])", "bool", "?"]);
    let data = |index| model.graph.locals.get(index).unwrap().data.as_ref().unwrap();
    assert_eq!(*data(0).tensor().unwrap().to_f32(), [1.5, f32::NEG_INFINITY]);
    assert_eq!(&*data(1).tensor().unwrap().strings().unwrap()[0], "a}");

    let node = model.graph.nodes.get(0).unwrap();
    assert_eq!(names(&[node.label(), node.domain, node.op, node.overload]), ["first/label", "local.dom", "Op", "v2"]);
    assert_eq!((names(&node.outputs), names(&node.inputs)), (vec!["a.b", "", "c"], vec!["x", "", "w"]));
    assert_eq!(node.attribute("f"), Some(&AttrValue::Float(2.0)));
    assert_eq!(node.attribute("fs"), Some(&AttrValue::Floats([1.0, 2.0].into())));
    assert_eq!(node.attribute("e"), Some(&AttrValue::Ints([].into())));

    let mut graphs = Vec::new();
    model.walk(&mut |graph| graphs.push((graph.name.as_str(), graph.inputs.len(), graph.nodes.len())));
    assert_eq!(graphs, [("main graph", 4, 5), ("yes", 0, 2), ("step", 2, 1), ("no", 0, 1), ("Op", 3, 2)]);
    let function = model.functions.get(0).unwrap();
    assert_eq!(function.attributes, [("i".into(), None), ("f".into(), Some(AttrValue::Float(1.0)))]);
}

#[test]
fn omitted_operands_are_counted_as_onnx_counts_them() {
    for (inputs, expected) in
        [("a,", &["a"][..]), ("a,,", &["a", ""]), (",", &[""]), ("\"\", b", &["", "b"]), ("", &[])]
    {
        let document = open(&graph(&format!("y = Op({inputs})")));
        assert_eq!(names(&source(&document).model().graph.nodes.get(0).unwrap().inputs), expected, "{inputs}");
    }
}

#[test]
fn narrow_elements_are_bit_patterns_and_packed_bytes() {
    for (tensor, expected) in [("float16[2] {15360, 49152}", [1.0, -2.0]), ("int4[2] {33}", [1.0, 2.0])] {
        let document = open(&graph(&format!("y = Constant <value = {tensor}> ()")));
        let node = source(&document).model().graph.nodes.get(0).unwrap();
        let Some(AttrValue::Tensor(literal)) = node.attribute("value") else { panic!("{node:?}") };
        assert_eq!(*literal.tensor().unwrap().to_f64(), expected);
    }
}

#[test]
fn places_and_offsets_lead_to_each_other() {
    let document = open(EVERYTHING);
    let source = source(&document);
    let model = source.model();
    let (node, input) = (model.graph.nodes.get(0).unwrap().id, model.graph.inputs.get(0).unwrap().id);
    let branch = model.graph.nodes.get(3).unwrap().subgraphs().next().unwrap();
    for (place, text) in [
        (node.at(Part::Name), "\"first/label\""),
        (node.at(Part::Op), "local.dom.Op:v2"),
        (node.at(Part::Output(2)), "c"),
        (node.at(Part::Input(2)), "w"),
        (node.at(Part::AttributeName(3)), "is"),
        (node.at(Part::AttributeValue(3)), "[1, 2]"),
        (input.at(Part::Dim(3)), "\"H+1\""),
        (input.at(Part::Type), "float[N,3,?,\"H+1\"]"),
        (model.graph.locals.get(0).unwrap().id.at(Part::Data), "{1.5, -inf}"),
        (model.header.id.at(Part::Opset(1)), "\"local.dom\" : 1"),
        (model.graph.id.at(Part::Name), "\"main graph\""),
        (branch.id.at(Part::Name), "yes"),
        (branch.nodes.get(0).unwrap().id.at(Part::Op), "Relu"),
        (model.functions.get(0).unwrap().body.id.at(Part::AttributeName(1)), "f"),
    ] {
        let range = source.locate(place).unwrap();
        assert_eq!(&EVERYTHING[range.clone()], text);
        assert_eq!(source.place_at(range.start), Some(place), "{text}");
    }
    assert_eq!(&EVERYTHING[source.locate(input.at(Part::Whole)).unwrap()], "float[N,3,?,\"H+1\"] x");
    assert_eq!(source.locate(ItemId(9999).at(Part::Whole)), None);
    let relu = EVERYTHING.find("Relu").unwrap();
    assert_eq!(
        source.items_in(relu..relu + 1),
        [model.graph.nodes.get(3).unwrap().id, branch.nodes.get(0).unwrap().id]
    );
}

#[test]
fn tokens_of_a_range_include_comments() {
    let document = open(EVERYTHING);
    let start = EVERYTHING.find("-inf").unwrap();
    let tokens = source(&document).tokens(start..start + 10);
    let found: Vec<_> = tokens.into_iter().map(|token| (token.kind, &EVERYTHING[token.range])).collect();
    let comment = (TokenKind::Comment, "# a comment after a comma");
    assert_eq!(found, [(TokenKind::Elements, "{1.5, -inf}"), (TokenKind::Punctuation(','), ","), comment]);
}

#[test]
fn a_text_may_be_a_function_or_bare_nodes() {
    for (text, kind) in [
        ("f <a> (x) => (y) { y = Relu(x) }", TextKind::Function),
        ("<domain: \"d\"> f (x) => (y) { y = Relu(x) }", TextKind::Function),
        ("y = Relu(x)\nz = Neg(y)", TextKind::Nodes),
        ("g (x) => (y) { y = Relu(x) }", TextKind::Model),
    ] {
        assert_eq!((source(&open(text)).model().kind, faults(text)), (kind, Vec::new()), "{text}");
    }
}

#[test]
fn a_type_is_read_alone() {
    assert_eq!(parse_type("float[1,N]").unwrap().to_string(), "float[1,N]");
    assert_eq!(parse_type("float32[1]").unwrap_err(), "`float32` is not an element type: write `float`");
    assert!(parse_type("").is_err() && parse_type("float a, float").is_err());
}

#[test]
fn tensors_and_types_that_are_spelt_almost_alike_stay_apart() {
    let values = ["int8[1] {1}", "int8 {1}", "int8[1] {1}", "int8[1] {11}", "uint8[1] {1}", "int8[1] k {1}"];
    let nodes: String = (0..).zip(values).map(|(at, it)| format!("c{at} = Constant <value = {it}> ()\n")).collect();
    let document =
        open(&format!("g (float[N] a, float[N] b, float[M] c, float[N,N] d, float[NN] e) => (y) {{{nodes}}}"));
    let graph = &source(&document).model().graph;

    let types: Vec<_> = graph.inputs.iter().map(|input| input.ty.to_string()).collect();
    assert_eq!(types, ["float[N]", "float[N]", "float[M]", "float[N,N]", "float[NN]"]);
    let described = graph.nodes.iter().map(|node| {
        let Some(AttrValue::Tensor(literal)) = node.attribute("value") else { panic!("{node:?}") };
        format!("{} {}{}", literal.ty(), literal.name, literal.tensor().unwrap().excerpt(1))
    });
    let wanted = ["int8[1] 1", "int8 1", "int8[1] 1", "int8[1] 11", "uint8[1] 1", "int8[1] k1"];
    assert_eq!(described.collect::<Vec<_>>(), wanted);
}

#[test]
fn a_faulty_tensor_or_type_is_reported_each_time_that_it_is_written() {
    let twice = |written: &str| faults(&graph(&format!("a = Constant <value = {written}> ()\n").repeat(2))).len();
    assert_eq!((twice("int8 {1}"), twice("int8 {300}"), twice("int8[2] {1}")), (0, 2, 2));
    assert_eq!(faults("g (float32[N] a, float32[N] b) => (y) { y = Add (a, b) }").len(), 2);
}
