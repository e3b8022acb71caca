//! An edit costs little, and gives what a fresh read gives.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use tensorlint_formats::Document;
use tensorlint_graph::{Changed, ItemId, Part};

use super::{EVERYTHING, open, source};

fn chain(nodes: usize, indent: &str) -> String {
    (0..nodes).fold(String::new(), |mut text, index| {
        writeln!(text, "{indent}v{} = Softmax <axis = 1> (v{index})", index + 1).unwrap();
        text
    })
}

fn long_graph(nodes: usize) -> String {
    format!("<ir_version: 10>\ng (float[N,4] v0) => (float[N,4] v{nodes}) {{\n{}}}\n", chain(nodes, "  "))
}

/// The model and its faults, with each id replaced by where its item is.
fn snapshot(document: &Document) -> String {
    let source = source(document);
    let mut seen = HashSet::new();
    let debug = format!("{:#?}", source.model());
    let mut pieces = debug.split("ItemId(");
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (id, rest) = piece.split_once(',').unwrap();
        let id = ItemId(id.trim().parse().unwrap());
        assert!(id == ItemId::NONE || seen.insert(id), "{id:?} is used twice");
        write!(text, "{:?}{rest}", source.locate(id.at(Part::Whole)).expect("a place for every id")).unwrap();
    }
    format!("{text}\n{:#?}", source.faults())
}

#[test]
fn a_one_line_edit_in_ten_thousand_nodes_reads_a_handful_and_changes_one() {
    let text = long_graph(10_000);
    let before = open(&text);
    let at = text.find("1> (v5000)").unwrap();
    let mut after = before.clone();
    after.edit(at..at + 1, "-1");
    assert!(after.effort().unwrap().units <= 3, "{:?}", after.effort());
    let (old, new) = (source(&before).model(), source(&after).model());
    assert_eq!(old.graph.nodes.diff(&new.graph.nodes), Some(Changed { old: 5000..5001, new: 5000..5001 }));
    assert_eq!(old.graph.nodes.get(5000).unwrap().id, new.graph.nodes.get(5000).unwrap().id);
    assert!(Arc::ptr_eq(&old.header, &new.header) && old.graph.inputs.is(&new.graph.inputs));
}

#[test]
fn no_keystroke_reads_the_rest_of_the_file() {
    let text = long_graph(10_000);
    let before = open(&text);
    let (top, middle) = (text.find("  v1 =").unwrap(), text.find("v5000)").unwrap());
    let mut edits = vec![(0, "# a comment\n"), (top, "  w = Relu(v0)\n"), (text.find("10>").unwrap(), "1")];
    for typed in ["\"", "(", "[", "<", "{", "}", ")", ">", "#", "=", "\n"] {
        edits.extend([top, middle, text.find("float").unwrap(), text.find("axis").unwrap() + 7].map(|at| (at, typed)));
    }
    for (at, typed) in edits {
        let mut after = before.clone();
        after.edit(at..at, typed);
        let effort = after.effort().unwrap();
        assert!(effort.units <= 8 && effort.bytes < 64 * 1024, "{typed:?} at {at}: {effort:?}");
        assert!(source(&after).model().graph.nodes.len() >= 9_999, "{typed:?} at {at}");
        after.edit(at..at + typed.len(), "");
        assert!(after.effort().unwrap().units <= 8, "removing {typed:?} at {at}: {:?}", after.effort());
    }
}

#[test]
fn an_edit_in_a_subgraph_keeps_the_ids_around_it() {
    let text = format!("g () => () {{\n  y = Loop () <body = b () => () {{\n{}  }}>\n}}", chain(1000, "    "));
    let before = open(&text);
    let mut after = before.clone();
    let at = text.find("v500)").unwrap();
    after.edit(at..at + 1, "w");
    assert!(after.effort().unwrap().units <= 4, "{:?}", after.effort());
    let [old, new] = [&before, &after].map(|document| source(document).model().graph.nodes.get(0).unwrap());
    let [old_body, new_body] = [old, new].map(|node| node.subgraphs().next().unwrap());
    assert_eq!((old.id, old_body.id), (new.id, new_body.id));
    assert_eq!(old_body.nodes.diff(&new_body.nodes), Some(Changed { old: 500..501, new: 500..501 }));
}

#[test]
fn random_edits_give_what_a_fresh_read_gives() {
    const PIECES: &[&str] = &[
        "\"",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "<",
        ">",
        ",",
        "=",
        "=>",
        ":",
        ".",
        "#",
        "//",
        "\n",
        "\n  ",
        " ",
        "a",
        "1",
        "-",
        "\\",
        "é",
        "@",
        "?",
        "float",
        "seq",
        "inf",
        "float[2] ",
        "\n  n = Relu(x)\n",
        "<g = h () => () {",
        "}>",
        "...",
    ];
    let rounds = std::env::var("TENSORLINT_TEST_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let unindented = EVERYTHING.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let starts = [EVERYTHING, &unindented, EVERYTHING, &long_graph(300), &EVERYTHING.replace('\n', "\r\n")];
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = starts[seed as usize % starts.len()].to_owned();
        let mut document = open(&text);
        for _ in 0..20 {
            let boundary = |at: usize| (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap();
            let start = boundary(random.usize(..=text.len()));
            let end = boundary(start + random.choice([0, 0, 0, 1, 1, 5, 60]).unwrap());
            let copied = random.usize(..=text.len());
            let typed = match random.u8(..6) {
                0 => String::new(),
                1 => text[boundary(copied)..boundary(copied + 80)].to_owned(),
                _ => PIECES[random.usize(..PIECES.len())].to_owned(),
            };
            text.replace_range(start..end, &typed);
            document.edit(start..end, &typed);
            let (edited, fresh) = (snapshot(&document), snapshot(&open(&text)));
            let difference = edited.lines().zip(fresh.lines()).find(|(a, b)| a != b);
            assert!(edited == fresh, "seed {seed}, {typed:?} for {start}..{end}: {difference:?}\n{text}");
            assert!(!fresh.contains("this is not valid ONNX text"), "the grammar rejects a mended unit:\n{text}");
            source(&document).place_at(start);
            source(&document).tokens(start..end);
        }
    }
}

#[test]
fn a_broken_unit_that_swallows_a_brace_reads_the_same_after_an_edit() {
    let text = include_str!("swallowed-brace.txt");
    let (start, end) = (text.find(" i, bool go").unwrap(), text.find("y hand").unwrap());
    let mut retyped = open(&[&text[..start], &text[end..]].concat());
    retyped.edit(start..start, &text[start..end]);
    assert_eq!(snapshot(&retyped), snapshot(&open(text)));
}

#[test]
fn nodes_after_long_declarations_read_the_same_on_a_second_thread() {
    let declarations: Vec<_> = (1..300).map(|at| format!("  float[N,4] v{at} # {}\n", "x".repeat(1000))).collect();
    let head = format!("<ir_version: 10>\ng (float[N,4] v0) => (float[N,4] v300) <\n{}>", declarations.join(","));
    let nodes = chain(300, "  ");
    // The first brace to end a line is the graph's, a subgraph's, or in a comment.
    for rest in [
        format!(" {{\n{nodes}}}"),
        format!(" {{ y = If (c) <then_branch = t () => () {{\n{nodes}}}> }}"),
        format!("# {{\n{{{nodes}(}}"),
    ] {
        let (mut at_once, mut typed) = (open(&format!("{head}{rest}")), open(&head));
        typed.edit(head.len()..head.len(), &rest);
        assert_eq!(snapshot(&at_once), snapshot(&typed));
        let at = head.len() + rest.find("v150)").unwrap();
        for document in [&mut at_once, &mut typed] {
            document.edit(at..at, "w) u = Neg (");
        }
        assert_eq!(snapshot(&at_once), snapshot(&typed));
    }
}
