//! Tests of the binary.

mod cli;
mod lsp;
