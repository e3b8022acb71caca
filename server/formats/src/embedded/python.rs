//! Finds the Python strings that may be ONNX text, and leaves out templates.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use tensorlint_graph::TextKind;
use tree_sitter::Node;

use super::judge::{Candidate, Evidence};
use super::literal::{Literal, Quoting};
use super::{around_markers, is_followed_by, offsets_of};

/// The functions that parse ONNX text, and what each expects.
const PARSERS: [(&str, TextKind); 5] = [
    ("parse_model", TextKind::Model),
    ("from_onnx_text", TextKind::Model),
    ("parse_graph", TextKind::Graph),
    ("parse_function", TextKind::Function),
    ("parse_node", TextKind::Nodes),
];

/// Methods and functions whose result is the same ONNX text.
const HARMLESS: [&str; 5] = ["strip", "lstrip", "rstrip", "dedent", "cleandoc"];

/// How a test gives a graph the weights that are too large to spell.
const ADDS_INITIALIZERS: [&str; 7] = [
    "initializer.extend(",
    "initializer.append(",
    "initializer.add(",
    "initializers=",
    "initializers[",
    "initializers.add(",
    "register_initializer(",
];

/// What each string asks of the whole file, found once.
struct Module<'t> {
    text: &'t str,
    names_onnx: bool,
    /// Those of [`PARSERS`] whose names it gives to functions of its own.
    own_parsers: Vec<&'static str>,
    /// Where each word is, in order.
    words: OnceCell<FxHashMap<&'t str, Vec<usize>>>,
}

impl<'t> Module<'t> {
    fn of(text: &'t str) -> Module<'t> {
        let own_parsers =
            PARSERS.iter().map(|row| row.0).filter(|name| text.contains(&format!("def {name}("))).collect();
        Module { text, names_onnx: text.contains("onnx"), own_parsers, words: OnceCell::new() }
    }

    /// Where `word` is, from `start` on.
    fn uses(&self, word: &str, start: usize) -> &[usize] {
        let words = self.words.get_or_init(|| {
            let mut words = FxHashMap::<_, Vec<_>>::default();
            for word in self.text.split(|it: char| !it.is_alphanumeric() && it != '_') {
                if word.starts_with(|first: char| !first.is_ascii_digit()) {
                    words.entry(word).or_default().push(word.as_ptr().addr() - self.text.as_ptr().addr());
                }
            }
            words
        });
        words.get(word).map_or(&[], |all| &all[all.partition_point(|&at| at < start)..])
    }
}

pub(super) fn candidates(text: &str, root: Node<'_>) -> Vec<Candidate> {
    // Every graph has `=>`, and every node has an `=` and a `(`.
    let markers: &[&str] = if text.contains("parse_node") { &["=>", "("] } else { &["=>", "opset_import"] };
    let strings = around_markers(text, root, markers, &|mut path| {
        let string = path.iter().position(|node| matches!(node.kind(), "string" | "concatenated_string"))?;
        path.truncate(string + 1);
        Some(path)
    });
    let (module, additions) = (Module::of(text), offsets_of(text, &ADDS_INITIALIZERS));
    let candidate = |path: Vec<Node<'_>>| {
        let literal = literal(text, *path.last()?).filter(|literal| literal.value.contains('='))?;
        let gets_initializers = is_followed_by(&path, &additions);
        Some(Candidate { literal, evidence: evidence(&module, &path, true)?, gets_initializers })
    };
    strings.into_iter().filter_map(candidate).collect()
}

fn source<'a>(text: &'a str, node: Node<'_>) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The value of a string, unless it is an f-string, bytes or unfinished.
fn literal(text: &str, node: Node<'_>) -> Option<Literal> {
    let pieces = if node.kind() == "string" { vec![node] } else { node.named_children(&mut node.walk()).collect() };
    let mut literal = Literal::default();
    for piece in pieces.into_iter().filter(|piece| piece.kind() != "comment") {
        let (start, end) = (piece.child(0)?, piece.children(&mut piece.walk()).last()?);
        let opener = source(text, start);
        let (prefix, closer) = opener.split_at(opener.find(['"', '\''])?);
        if prefix.contains(|letter| !"rRuU".contains(letter))
            || end.kind() != "string_end"
            || !source(text, end).ends_with(closer)
        {
            return None;
        }
        let quoting =
            Quoting { closer: closer.into(), is_raw: prefix.contains(['r', 'R']), is_multiline: closer.len() == 3 };
        literal.push(text, start.end_byte()..end.end_byte() - closer.len(), quoting)?;
    }
    Some(literal)
}

/// What the code does with the value at the end of `path`. `None` if it builds another string from it.
fn evidence(module: &Module<'_>, mut path: &[Node<'_>], follow: bool) -> Option<Evidence> {
    let text = module.text;
    loop {
        let [outer @ .., parent, value] = path else { return Some(Evidence::None) };
        let called = |call: &Node<'_>| call.child_by_field_name("function").map_or("", |name| source(text, name));
        match (parent.kind(), outer.last()) {
            ("parenthesized_expression" | "keyword_argument", _) => path = &path[..path.len() - 1],
            ("attribute", _) => {
                let method = parent.child_by_field_name("attribute").map_or("", |name| source(text, name));
                if matches!(method, "format" | "format_map" | "replace" | "join" | "translate") {
                    return None;
                } else if !HARMLESS.contains(&method) {
                    return Some(Evidence::None);
                }
                path = outer;
            }
            ("argument_list", Some(call)) => {
                let (qualifier, name) = called(call).rsplit_once('.').unwrap_or(("", called(call)));
                if HARMLESS.contains(&name) {
                    path = outer;
                    continue;
                }
                // Other libraries have a `parse_node` too, so ours must be named as onnx's.
                let is_ours =
                    module.names_onnx && (matches!(qualifier, "" | "parser" | "ir") || qualifier.contains("onnx"));
                let is_first =
                    parent.named_children(&mut parent.walk()).find(|it| it.kind() != "comment") == Some(*value);
                return match PARSERS.iter().find(|row| row.0 == name && is_ours && is_first) {
                    Some(row) if !module.own_parsers.contains(&name) || !qualifier.is_empty() => {
                        Some(Evidence::Parsed(row.1))
                    }
                    _ if matches!(name, "Template" | "sub" | "replace" | "format") => None,
                    _ => Some(Evidence::None),
                };
            }
            ("binary_operator" | "augmented_assignment" | "interpolation", _) => return None,
            // A docstring.
            ("expression_statement", _) if value.kind().contains("string") => return None,
            ("assignment", _) if follow => {
                return variable_evidence(module, outer, parent.child_by_field_name("left")?);
            }
            _ => return Some(Evidence::None),
        }
    }
}

/// What the code does with `variable`, which is assigned at the end of `path`, up to its next assignment.
fn variable_evidence(module: &Module<'_>, path: &[Node<'_>], variable: Node<'_>) -> Option<Evidence> {
    const MOST_USES: usize = 64;
    let text = module.text;
    let function =
        path.iter().rfind(|node| node.kind() == "function_definition").filter(|_| variable.kind() == "identifier");
    let (scope, assigned) = (*function.or(path.first())?, path.last()?.end_byte());
    let name = source(text, variable).rsplit('.').next()?;
    let mut found = Evidence::None;
    for &at in module.uses(name, assigned).iter().take(MOST_USES).take_while(|&&at| at < scope.end_byte()) {
        let (mut cursor, mut usage) = (scope.walk(), Vec::new());
        while cursor.goto_first_child_for_byte(at).is_some() {
            usage.push(cursor.node());
        }
        let [.., parent, word] = usage[..] else { continue };
        if word.kind() != "identifier" || source(text, word) != name || parent.child_by_field_name("name") == Some(word)
        {
            continue;
        }
        if parent.child_by_field_name("attribute") == Some(word) {
            usage.pop();
        }
        if let [.., parent, target] = usage[..]
            && parent.kind() == "assignment"
            && parent.child_by_field_name("left") == Some(target)
            && !parent.child_by_field_name("right").is_some_and(|right| source(text, right).contains(name))
        {
            break;
        }
        if let parsed @ Evidence::Parsed(_) = evidence(module, &usage, false)? {
            found = parsed;
        }
    }
    Some(found)
}
