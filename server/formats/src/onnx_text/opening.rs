//! Telling from its first tokens whether a text is ONNX text.

use super::lexer::{Kind, Lexer};
use super::skim::starts_statement;

/// How a text begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Header,
    /// `typed` if any of its inputs or outputs has a type.
    Signature {
        typed: bool,
    },
    Statement,
}

/// How `text` begins, if it does so as ONNX text can.
pub(crate) fn opening(text: &str) -> Option<Opening> {
    let mut lexer = Lexer::of_str(text);
    let first = lexer.token(0);
    let second = lexer.token(first.end as usize);
    if first.kind == Kind::OpenAngle {
        let is_key = matches!(
            lexer.text(&second),
            "ir_version"
                | "opset_import"
                | "domain"
                | "producer_name"
                | "producer_version"
                | "model_version"
                | "metadata_props"
                | "doc_string"
                | "overload"
        );
        return (is_key && lexer.token(second.end as usize).kind == Kind::Colon).then_some(Opening::Header);
    }
    if starts_statement(&mut lexer, if first.kind == Kind::OpenBrace { second } else { first }) {
        return Some(Opening::Statement);
    }
    if !first.kind.is_name() || !matches!(second.kind, Kind::OpenParen | Kind::OpenAngle | Kind::Arrow) {
        return None;
    }
    let (mut token, mut typed, mut has_arrow) = (second, false, false);
    while token.kind != Kind::End && !(has_arrow && token.kind == Kind::OpenBrace) {
        let next = lexer.token(token.end as usize);
        typed |=
            crate::print::is_type_word(lexer.text(&token)) && (next.kind.is_name() || next.kind == Kind::OpenBracket);
        has_arrow |= token.kind == Kind::Arrow && next.kind == Kind::OpenParen;
        token = next;
    }
    has_arrow.then_some(Opening::Signature { typed })
}
