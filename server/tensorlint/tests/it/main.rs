//! Tests of the binary.

mod lsp;
