//! Looking ahead to tell where lists end. On valid text every answer is exact; on broken text it is a good guess.

use tensorlint_graph::{Role, limits};

use crate::onnx_text::lexer::{Kind, Lexer, Token};
use crate::onnx_text::units::{Holds, Scope};

/// The most tokens looked at for a guess.
const PATIENCE: usize = 128;

fn advance(lexer: &mut Lexer<'_>, token: &mut Token) {
    lexer.read_token(token.end as usize, token);
}

/// Whether `token` starts `[label] names = Op<` or `[label] names = Op(names)`, which nothing inside a valid unit can.
pub(crate) fn starts_statement(lexer: &mut Lexer<'_>, mut token: Token) -> bool {
    if token.kind == Kind::OpenBracket {
        advance(lexer, &mut token);
        if token.kind.is_name() {
            advance(lexer, &mut token);
        }
        if token.kind != Kind::CloseBracket {
            return false;
        }
        advance(lexer, &mut token);
    }
    for _ in 0..PATIENCE {
        if !token.kind.is_name() {
            return false;
        }
        advance(lexer, &mut token);
        if token.kind != Kind::Comma {
            break;
        }
        while token.kind == Kind::Comma {
            advance(lexer, &mut token);
        }
    }
    if token.kind != Kind::Equals {
        return false;
    }
    loop {
        advance(lexer, &mut token);
        if !token.kind.is_name() || token.kind.is_constructor() {
            return false;
        }
        advance(lexer, &mut token);
        if !matches!(token.kind, Kind::Dot | Kind::Colon) {
            break;
        }
    }
    if token.kind != Kind::OpenParen {
        return token.kind == Kind::OpenAngle;
    }
    advance(lexer, &mut token);
    while token.kind.is_name() || token.kind == Kind::Comma {
        advance(lexer, &mut token);
    }
    token.kind == Kind::CloseParen && lexer.token(token.end as usize).kind != Kind::Arrow
}

/// Whether `token` starts the name and signature of a graph or function.
pub(super) fn starts_definition(lexer: &mut Lexer<'_>, token: Token) -> bool {
    token.kind.is_name()
        && matches!(lexer.token(token.end as usize).kind, Kind::OpenParen | Kind::OpenAngle | Kind::Arrow)
}

/// Whether the `(` at `token` opens a graph's inputs rather than a type's arguments.
pub(super) fn opens_signature(lexer: &mut Lexer<'_>, mut token: Token) -> bool {
    let mut depth = 0_usize;
    loop {
        match token.kind {
            Kind::OpenParen => depth += 1,
            Kind::CloseParen if depth <= 1 => return lexer.token(token.end as usize).kind == Kind::Arrow,
            Kind::CloseParen => depth -= 1,
            Kind::End | Kind::OpenAngle | Kind::CloseAngle | Kind::Arrow => return false,
            _ if token.indent.is_some() && starts_statement(lexer, token) => return false,
            _ => {}
        }
        advance(lexer, &mut token);
    }
}

/// Whether the `}` at `token` ends a definition, rather than having strayed among its statements.
pub(super) fn ends_definition(lexer: &mut Lexer<'_>, mut token: Token) -> bool {
    for _ in 0..PATIENCE {
        advance(lexer, &mut token);
        match token.kind {
            Kind::End | Kind::Arrow | Kind::OpenBrace => break,
            _ if starts_header(lexer, token) => break,
            // A function's attribute defaults look like statements only up to their values.
            _ if starts_statement(lexer, token) => return false,
            _ => {}
        }
    }
    true
}

pub(super) fn starts_header(lexer: &mut Lexer<'_>, token: Token) -> bool {
    token.kind == Kind::OpenAngle && {
        let key = lexer.token(token.end as usize);
        matches!(lexer.text(&key), "domain" | "opset_import" | "doc_string" | "overload")
            && lexer.token(key.end as usize).kind == Kind::Colon
    }
}

/// The end of the `}` that closes the subgraph around `token`, if one does and the node goes on after it.
fn subgraph_closer(lexer: &mut Lexer<'_>, mut token: Token) -> Option<usize> {
    let mut depth = 0_usize;
    loop {
        match token.kind {
            Kind::End => return None,
            // What nests this deep is taken to be closed, so that the reader goes in and reports the limit.
            Kind::OpenBrace if depth > limits::NESTING => return Some(token.end as usize),
            Kind::OpenBrace => depth += 1,
            Kind::CloseBrace if depth > 0 => depth -= 1,
            Kind::CloseBrace => {
                let next = lexer.token(token.end as usize).kind;
                return matches!(next, Kind::Comma | Kind::CloseAngle | Kind::CloseBracket)
                    .then_some(token.end as usize);
            }
            _ => {}
        }
        advance(lexer, &mut token);
    }
}

/// Whether each brace from `token` up to the offset `end` has its partner there.
pub(crate) fn has_paired_braces(lexer: &mut Lexer<'_>, mut token: Token, end: usize) -> bool {
    let mut depth = 0_usize;
    while (token.start as usize) < end && token.kind != Kind::End {
        match token.kind {
            Kind::OpenBrace => depth += 1,
            Kind::CloseBrace if depth == 0 => return false,
            Kind::CloseBrace => depth -= 1,
            _ => {}
        }
        advance(lexer, &mut token);
    }
    depth == 0
}

/// Whether a run ends before `token`. `closer` remembers, within one run, how far a search for its `}` has looked.
pub(crate) fn ends_run(lexer: &mut Lexer<'_>, scope: Scope, token: Token, closer: &mut usize) -> bool {
    match (scope.holds, token.kind) {
        (_, Kind::End) => true,
        (Holds::Root | Holds::Functions, _) => false,
        (Holds::Declarations { role, .. }, _) => ends_declarations(lexer, role, token),
        (Holds::Nodes { .. }, Kind::CloseBrace) => scope.depth > 0 || ends_definition(lexer, token),
        (Holds::Nodes { .. }, Kind::CloseAngle) => scope.depth > 0,
        (Holds::Nodes { .. }, Kind::OpenAngle) => starts_header(lexer, token),
        // At the limit of nesting every further subgraph is an error, after which the search would start again.
        (Holds::Nodes { .. }, _) if usize::from(scope.depth) + 1 >= limits::NESTING => false,
        // A statement as far left as the subgraph's own node belongs outside, if the subgraph is never closed.
        (Holds::Nodes { owner_indent: Some(owner) }, _) if token.indent.is_some_and(|indent| indent <= owner) => {
            if *closer <= token.start as usize {
                if subgraph_closer(lexer, token).is_none() {
                    return true;
                }
                *closer = lexer.reach;
            }
            lexer.reach = lexer.reach.max(*closer);
            false
        }
        (Holds::Nodes { .. }, _) => false,
    }
}

/// Whether a list of declarations ends before `token`. A bracket with more of a declaration right after it has strayed.
pub(super) fn ends_declarations(lexer: &mut Lexer<'_>, role: Role, token: Token) -> bool {
    use Kind::{CloseAngle, CloseBrace, CloseBracket, CloseParen, Comma, Integer, OpenAngle, OpenBrace, OpenBracket};
    match token.kind {
        Kind::End | Kind::Arrow => true,
        OpenAngle if role == Role::Output => true,
        CloseParen | CloseAngle | OpenBrace | CloseBrace | OpenAngle => {
            let next = lexer.token(token.end as usize);
            let goes_on = next.kind.is_name() || matches!(next.kind, Comma | Integer | OpenBracket | CloseBracket);
            let closes_outputs = role == Role::Output && token.kind == CloseParen;
            !goes_on || next.indent.is_some() || closes_outputs || starts_statement(lexer, next)
        }
        _ => token.indent.is_some() && starts_statement(lexer, token),
    }
}
