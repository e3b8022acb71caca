//! Finds the C++ raw strings that may be ONNX text, and leaves out templates.

use tree_sitter::Node;

use super::judge::{Candidate, Evidence};
use super::literal::{Literal, Quoting};
use super::{around_markers, is_followed_by, offsets_of};

pub(super) fn candidates(text: &str, root: Node<'_>) -> Vec<Candidate> {
    let strings = around_markers(text, root, &["R\""], &|mut path| {
        let string =
            path.iter().position(|node| matches!(node.kind(), "raw_string_literal" | "concatenated_string"))?;
        path.truncate(string + 1);
        Some(path)
    });
    let additions = offsets_of(text, &["add_initializer("]);
    strings
        .iter()
        .filter(|path| !is_template(text, path))
        .filter_map(|path| {
            let gets_initializers = is_followed_by(path, &additions);
            Some(Candidate { gets_initializers, ..candidate(text, *path.last()?)? })
        })
        .collect()
}

/// Whether the code builds another string from the one at the end of `path`.
fn is_template(text: &str, path: &[Node<'_>]) -> bool {
    for node in path.iter().rev().skip(1) {
        match node.kind() {
            "binary_expression" => return true,
            "assignment_expression" => return node.child_by_field_name("operator").is_some_and(|it| it.kind() == "+="),
            "call_expression" => {
                let called = node.child_by_field_name("function").and_then(|name| text.get(name.byte_range()));
                let called =
                    called.unwrap_or_default().rsplit([':', '.']).next().unwrap_or_default().to_ascii_lowercase();
                if ["format", "printf", "substitute", "replace", "strcat", "makestring", "append"]
                    .iter()
                    .any(|word| called.contains(word))
                {
                    return true;
                } else if called != "string" {
                    return false;
                }
            }
            "argument_list" | "parenthesized_expression" => {}
            _ => return false,
        }
    }
    false
}

/// The string, if all its pieces are raw.
fn candidate(text: &str, node: Node<'_>) -> Option<Candidate> {
    let pieces =
        if node.kind() == "concatenated_string" { node.named_children(&mut node.walk()).collect() } else { vec![node] };
    let (mut literal, mut evidence) = (Literal::default(), Evidence::None);
    for piece in pieces.into_iter().filter(|piece| piece.kind() != "comment") {
        let source = text.get(piece.byte_range()).filter(|_| piece.kind() == "raw_string_literal")?;
        let (opener, rest) = source.split_once('(')?;
        let delimiter = opener.split_once('"')?.1;
        let closer = format!("){delimiter}\"");
        let start = piece.start_byte() + opener.len() + 1;
        let contents = start..start + rest.strip_suffix(&closer)?.len();
        literal.push(text, contents, Quoting { closer, is_raw: true, is_multiline: true })?;
        if delimiter.eq_ignore_ascii_case("onnx") {
            evidence = Evidence::Marked;
        }
    }
    Some(Candidate { literal, evidence, gets_initializers: false })
}
