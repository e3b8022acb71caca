//! The reader never gives tree-sitter the user's text, so this holds the two to the same verdict on it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use super::{EVERYTHING, faults, open, source};

/// What the reader refuses in a text that is grammatical, since it knows what the words mean.
const BEYOND_THE_GRAMMAR: &[&str] = &[
    "is not an element type",
    "is not an attribute type",
    "is not a value",
    "header has no entry",
    "` takes ",
    "expected a value of type",
    "an empty list needs",
    "expected a name after the type",
    "must be in double quotes",
    "an opset's version is",
    "holds only whole numbers",
    "cannot hold a reference",
    "cannot have",
    // onnx's printer leaves out a subgraph's name and a sparse attribute's value, so the grammar lets any go.
    "expected the graph's name",
    "expected a value, not",
];

fn is_grammatical(parser: &mut tree_sitter::Parser, text: &str) -> bool {
    !parser.parse(text, None).unwrap().root_node().has_error()
}

#[test]
fn the_grammar_and_the_reader_agree_on_texts_with_a_token_changed() {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_onnx::LANGUAGE.into()).unwrap();
    let tokens = source(&open(EVERYTHING)).tokens(0..EVERYTHING.len());
    let (mut accepted, mut refused, mut disagreements) = (0, 0, Vec::new());
    for seed in 0..2_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut pick = || tokens[random.usize(..tokens.len())].range.clone();
        let (place, other) = (pick(), &EVERYTHING[pick()]);
        let written = match seed % 3 {
            0 => " ".to_owned(),
            1 => format!(" {other} "),
            _ => format!(" {other} {} ", &EVERYTHING[place.clone()]),
        };
        let text = format!("{}{written}{}", &EVERYTHING[..place.start], &EVERYTHING[place.end..]);
        let mut errors = faults(&text);
        errors.retain(|fault| fault.severity == Severity::Error);
        let is_about_meaning = |message: &str| BEYOND_THE_GRAMMAR.iter().any(|words| message.contains(words));
        let has_syntax_error =
            errors.iter().any(|it| it.code != code::INVALID_LITERAL && !is_about_meaning(&it.message));
        match is_grammatical(&mut parser, &text) {
            true if !has_syntax_error => accepted += 1,
            false if !errors.is_empty() => refused += 1,
            _ => {
                let line = text.lines().nth(EVERYTHING[..place.start].matches('\n').count()).unwrap_or_default();
                disagreements.push(format!("{:?}: {line}", errors.first().map(|it| &it.message)));
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
