//! Edits of the model become small edits of the text.

use tensorlint_formats::print;
use tensorlint_graph::{
    Attribute, DType, Decl, Edit, Graph, ItemId, Literal, Model, Node, Opset, Part, Role, Tensor, Type,
};

use super::{open, source};

#[track_caller]
fn check(before: &str, edits: impl Fn(&Model) -> Vec<Edit>, after: &str) {
    for newline in ["\n", "\r\n"].into_iter().take(if before.contains('\n') { 2 } else { 1 }) {
        let mut document = open(&before.replace('\n', newline));
        let edits = edits(source(&document).model());
        let applied = source(&document).model().apply(&edits).unwrap();
        let spelled = source(&document).spell(&edits).unwrap();
        assert!(spelled.windows(2).all(|pair| pair[0].range.end < pair[1].range.start), "{spelled:?}");
        document.apply(&spelled);
        assert_eq!(document.text().to_string(), after.replace('\n', newline));
        assert_eq!(source(&document).faults(), []);
        assert_eq!(print::model(&applied), print::model(source(&document).model()), "`Model::apply` disagrees");
    }
}

fn node(model: &Model, index: usize) -> ItemId {
    model.graph.nodes.get(index).unwrap().id
}

fn decl(graph: &Graph, role: Role, index: usize) -> ItemId {
    graph.decls(role).get(index).unwrap().id
}

fn add(model: &Model, role: Role, name: &str) -> Edit {
    let tensor = Tensor::int64s(&[1]);
    let decl = Decl {
        name: name.into(),
        ty: tensor.ty().into(),
        data: (role == Role::Local).then(|| Literal::of(tensor)),
        ..Decl::default()
    };
    Edit::AddDecl { graph: model.graph.id, role, decl }
}

#[test]
fn nodes_come_and_go_around_their_comments() {
    let new = |name: &str| Node::new("Neg", &["x".into()], &[name.into()]);
    let edits = |model: &Model| {
        vec![
            Edit::InsertBefore(node(model, 1), new("q")),
            Edit::InsertAfter(node(model, 0), new("p")),
            Edit::Remove(node(model, 1)),
        ]
    };
    check(
        "g () => () {\n\ta = A() # one\n\t# two\n\tb = B()\n}",
        edits,
        "g () => () {\n\ta = A() # one\n\tp = Neg (x)\n\tq = Neg (x)\n\t# two\n}",
    );
    check("g () => () { a = A() b = B() }", edits, "g () => () { a = A() p = Neg (x) q = Neg (x) }");
}

#[test]
fn a_moved_node_takes_its_comments_and_edits() {
    check(
        "g () => () {\n  a = A(b)\n  # about b\n  b = B(x) # here\n}",
        |model| {
            vec![
                Edit::MoveBefore { node: node(model, 1), before: node(model, 0) },
                Edit::SetInput { node: node(model, 1), index: 0, name: "x.1".into() },
            ]
        },
        "g () => () {\n  # about b\n  b = B(\"x.1\") # here\n  a = A(b)\n}",
    );
}

#[test]
fn operands_are_set_added_and_dropped() {
    let set = |index| move |model: &Model| vec![Edit::SetInput { node: node(model, 0), index, name: "n".into() }];
    let truncate = |index| move |model: &Model| vec![Edit::TruncateInputs { node: node(model, 0), index }];
    check("y = Op(a, , c)", set(1), "y = Op(a, n, c)");
    check("y = Op(a)", set(2), "y = Op(a, \"\", n)");
    check("y = Op()", set(0), "y = Op(n)");
    check("y = Op(a, b, c)", truncate(1), "y = Op(a)");
    check("y = Op(a, , c)", truncate(2), "y = Op(a, \"\")");
    check(
        "y = Op(a)",
        |model| vec![Edit::SetOp { node: node(model, 0), domain: "com.x".into(), op: "New".into() }],
        "y = com.x.New(a)",
    );
}

#[test]
fn attributes_keep_their_spelling() {
    let set = |model: &Model| vec![Edit::SetAttribute(node(model, 0), Attribute::new("k", 7))];
    let remove = |names: &'static str| {
        move |model: &Model| names.split(' ').map(|name| Edit::RemoveAttribute(node(model, 0), name.into())).collect()
    };
    check("y = Op<k:int=1>(a)", set, "y = Op<k:int=7>(a)");
    check("y = Op<k: float = 1>(a)", set, "y = Op<k = 7>(a)");
    check("y = Op(a)", set, "y = Op<k = 7>(a)");
    check("y = Op (a)", set, "y = Op <k = 7> (a)");
    check("y = Op(a) <i = 1>", set, "y = Op(a) <i = 1, k = 7>");
    check("y = Op <i = 1, j = 2, k = 3> (a)", remove("i"), "y = Op <j = 2, k = 3> (a)");
    check("y = Op <i = 1, j = 2, k = 3> (a)", remove("j k"), "y = Op <i = 1> (a)");
    check("y = Op <i = 1, j = 2> (a)", remove("i j"), "y = Op (a)");
    check("y = Op <i = 1> (a)", |model| [remove("i")(model), set(model)].concat(), "y = Op <k = 7> (a)");
}

#[test]
fn declarations_follow_the_layout_of_their_list() {
    let lines = "g () => ()\n<\n  float a, # one\n  float b # two\n>\n{}";
    let remove = |index| move |model: &Model| vec![Edit::Remove(decl(&model.graph, Role::Local, index))];
    check(
        lines,
        |model| vec![add(model, Role::Local, "c")],
        "g () => ()\n<\n  float a, # one\n  float b, # two\n  int64[1] c = {1}\n>\n{}",
    );
    check(lines, remove(1), "g () => ()\n<\n  float a # one\n  # two\n>\n{}");
    check("g () => ()\n  <float a>\n{}", remove(0), "g () => ()\n{}");
    check("g () => () <float a, float b> {}", remove(0), "g () => () <float b> {}");
    check(
        "g => () {}",
        |model| {
            vec![
                add(model, Role::Local, "a"),
                add(model, Role::Local, "b"),
                add(model, Role::Input, "i"),
                add(model, Role::Output, "o"),
            ]
        },
        "g (int64[1] i) => (int64[1] o) <int64[1] a = {1}, int64[1] b = {1}> {}",
    );
}

#[test]
fn types_data_and_names_are_replaced_in_place() {
    check(
        "g (x, float[N,3] y) => (float z) <float w = {1}> {}",
        |model| {
            let input = |index| decl(&model.graph, Role::Input, index);
            vec![
                Edit::SetType(input(0), Type::tensor(DType::Bool, None)),
                Edit::Rename(input(0).at(Part::Name), "a".into()),
                Edit::Rename(input(1).at(Part::Dim(0)), "batch size".into()),
                Edit::SetType(decl(&model.graph, Role::Output, 0), Type::Unknown),
                Edit::SetData(
                    decl(&model.graph, Role::Local, 0),
                    tensorlint_graph::Literal::of(Tensor::int64s(&[2, 3])),
                ),
            ]
        },
        "g (bool[] a, float[\"batch size\",3] y) => (z) <int64[2] w = {2, 3}> {}",
    );
}

#[test]
fn a_header_is_changed_or_added() {
    let edits = |model: &Model| {
        let header = model.header.id;
        let set = |domain: &str, version| Edit::SetOpset { header, opset: Opset { domain: domain.into(), version } };
        vec![set("", 21), set("d", 1), Edit::SetIrVersion { header, version: 10 }]
    };
    check(
        "<ir_version: 7, opset_import: [\"\": 13]> g => () {}",
        edits,
        "<ir_version: 10, opset_import: [\"\": 21, \"d\" : 1]> g => () {}",
    );
    check("# note\ng => () {}", edits, "# note\n<ir_version: 10, opset_import: [\"\" : 21, \"d\" : 1]>\ng => () {}");
}
