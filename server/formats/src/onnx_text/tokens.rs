//! The tokens of a stretch of text, comments included, for features that work on text rather than on the model.

use std::ops::Range;

use super::TextModel;
use super::lexer::{DataEnd, Kind, Lexer};
use super::locate::Spot;
use crate::{Token, TokenKind};

impl TextModel {
    /// A point at or before `offset` from which lexing is sound: the start of a unit, or the end of a list.
    fn boundary_before(&self, offset: usize) -> usize {
        let (mut spot, mut boundary) = (self.root_spot(), 0);
        loop {
            let ends = spot.runs().map(|(run, start)| start + run.totals().len);
            boundary = ends.filter(|&end| end <= offset).fold(boundary, usize::max);
            let holds = |child: &Spot<'_>| child.start <= offset;
            let Some(child) = spot.children_after(offset).next().filter(holds) else { return boundary };
            (spot, boundary) = (child, child.start);
        }
    }

    pub(crate) fn tokens_in(&self, range: Range<usize>) -> Vec<Token> {
        let mut lexer = Lexer::of_rope(&self.rope);
        let (mut at, mut previous, mut found) =
            (self.boundary_before(range.start.saturating_sub(1)), Kind::CloseParen, Vec::new());
        while at <= range.end {
            let mut token = lexer.token(at);
            if token.kind == Kind::OpenBrace
                && (previous.is_name() || matches!(previous, Kind::Equals | Kind::CloseBracket))
            {
                let (data, end) = lexer.data(token.start as usize);
                if end != DataEnd::Unclosed {
                    token = data;
                }
            }
            if token.start as usize > at {
                found
                    .extend(lexer.comments(at).into_iter().map(|(range, _)| Token { kind: TokenKind::Comment, range }));
            }
            let kind = match token.kind {
                Kind::End => break,
                Kind::String | Kind::UnclosedString => TokenKind::String,
                Kind::Integer | Kind::Float | Kind::BadNumber => TokenKind::Number,
                Kind::Data | Kind::Ellipsis => TokenKind::Elements,
                Kind::Arrow => TokenKind::Arrow,
                Kind::Unknown => TokenKind::Unknown,
                kind if kind.is_word() => TokenKind::Word,
                kind => kind.sample().chars().next().map_or(TokenKind::Unknown, TokenKind::Punctuation),
            };
            found.push(Token { kind, range: token.range() });
            (at, previous) = (token.end as usize, token.kind);
        }
        found.retain(|token| token.range.end >= range.start && token.range.start <= range.end);
        found
    }
}
