//! A tree-sitter grammar for ONNX's textual syntax.
