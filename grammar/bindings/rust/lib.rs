//! The tree-sitter grammar for ONNX's textual syntax. Pass `LANGUAGE.into()` to `tree_sitter::Parser::set_language`.

use tree_sitter_language::LanguageFn;

unsafe extern "C" {
    fn tree_sitter_onnx() -> *const ();
}

/// The grammar.
// SAFETY: the function is the one that the tree-sitter CLI generates, and returns a static language.
pub const LANGUAGE: LanguageFn = unsafe { LanguageFn::from_raw(tree_sitter_onnx) };

/// The grammar's node kinds and their fields, as JSON.
pub const NODE_TYPES: &str = include_str!("../../src/node-types.json");

/// The query for syntax highlighting.
pub const HIGHLIGHTS_QUERY: &str = include_str!("../../queries/highlights.scm");
