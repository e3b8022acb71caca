//! What is being typed, told from the tokens before the cursor. Half-typed text has no syntax tree to ask.

use std::ops::Range;

use ropey::Rope;
use tensorlint_formats::TokenKind::{self, Punctuation};
use tensorlint_formats::{Source, Token, print};
use tensorlint_graph::{Name, Part};

use crate::snapshot::word;

/// How far back tokens are read from a point that is in no node.
const LOOK_BACK: usize = 2048;

/// A node's operator as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operator {
    /// Empty for the default one.
    pub domain: Name,
    pub op: Name,
}

/// What belongs at the cursor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Spot {
    /// An operator, after as much of its domain as is written.
    Operator {
        domain: String,
        has_operands: bool,
    },
    Operand {
        operator: Operator,
        index: usize,
    },
    AttributeName {
        operator: Operator,
        given: Vec<String>,
        has_value: bool,
    },
    AttributeValue {
        operator: Operator,
        attribute: String,
    },
    /// An attribute of the enclosing function, after `@`.
    Reference,
    Type,
    Dim,
    /// The name in a declaration.
    Declared,
    HeaderKey,
}

/// The cursor's surroundings.
pub(crate) struct Context {
    pub spot: Spot,
    /// The word or string that the cursor is in; empty between tokens.
    pub range: Range<usize>,
    /// What of it comes before the cursor, without quotes.
    pub typed: String,
    pub is_quoted: bool,
}

/// The tokens before the word at the cursor.
struct Before<'a> {
    text: &'a Rope,
    tokens: Vec<Token>,
    /// Whether they start at the start of the model.
    is_whole: bool,
}

impl Context {
    pub fn at(source: &dyn Source, text: &Rope, offset: usize) -> Option<Context> {
        // An unclosed bracket further up belongs to another statement, so reading starts at this one if it can be told.
        let near = offset.saturating_sub(LOOK_BACK).max(source.extent().start);
        let node = crate::structure::Nesting::at(source, offset).levels.pop().and_then(|level| level.node());
        let node = node.and_then(|node| source.locate(node.id.at(Part::Whole)));
        let start = node.as_ref().map_or(near, |node| node.start.max(offset.saturating_sub(64 * LOOK_BACK)));
        let mut tokens = source.tokens(start..offset.saturating_add(64));
        tokens.retain(|token| token.range.end > start);
        let mut after = tokens.split_off(tokens.partition_point(|token| token.range.start < offset));

        let (mut range, mut is_quoted) = (offset..offset, false);
        if let Some(last) = tokens.last().filter(|last| last.range.end >= offset) {
            is_quoted = last.kind == TokenKind::String;
            let is_closed = is_quoted && last.range.len() > 1 && text.get_byte(last.range.end - 1) == Some(b'"');
            let is_one_line = !word(text, &last.range).contains(['\n', '\r']);
            match last.kind {
                TokenKind::Comment => return None,
                TokenKind::Elements if last.range.end > offset => return None,
                TokenKind::String if !is_closed || !is_one_line => range = last.range.start..offset,
                TokenKind::Word | TokenKind::String | TokenKind::Number => range = last.range.clone(),
                _ => {}
            }
            tokens.truncate(tokens.len() - usize::from(!range.is_empty()));
        }
        let typed = word(text, &(range.start..offset));
        if typed.contains(['\n', '\r']) {
            return None;
        }
        tokens.retain(|token| token.kind != TokenKind::Comment);
        after.retain(|token| token.kind != TokenKind::Comment);
        let before = Before { text, tokens, is_whole: node.is_none() && near == source.extent().start };
        let spot = before.spot(after.first().map(|token| token.kind), node.is_some(), || {
            source.place_at(offset).is_some_and(|place| matches!(place.part, Part::Type | Part::Name))
        })?;
        Some(Context { spot, range, typed: tensorlint_formats::unquote(&typed).into(), is_quoted })
    }
}

impl Before<'_> {
    fn kind(&self, index: usize) -> Option<TokenKind> {
        Some(self.tokens.get(index)?.kind)
    }

    /// The kind of the token before the one at `index`.
    fn previous(&self, index: usize) -> Option<TokenKind> {
        self.kind(index.checked_sub(1)?)
    }

    fn name(&self, index: usize) -> Option<String> {
        let token = self.tokens.get(index).filter(|token| matches!(token.kind, TokenKind::Word | TokenKind::String))?;
        Some(tensorlint_formats::unquote(&word(self.text, &token.range)).into())
    }

    fn is_type_word(&self, index: usize) -> bool {
        self.kind(index) == Some(TokenKind::Word) && self.name(index).is_some_and(|name| print::is_type_word(&name))
    }

    /// The innermost bracket that is open before the token at `end`, and the commas directly in it.
    fn opener(&self, end: usize) -> Option<(usize, char, Vec<usize>)> {
        let (mut depth, mut commas) = (0usize, Vec::new());
        for index in (0..end).rev() {
            match self.kind(index)? {
                Punctuation(')' | ']' | '}' | '>') => depth += 1,
                Punctuation(bracket @ ('(' | '[' | '{' | '<')) if depth == 0 => return Some((index, bracket, commas)),
                Punctuation('(' | '[' | '{' | '<') => depth -= 1,
                Punctuation(',') if depth == 0 => commas.push(index),
                _ => {}
            }
        }
        None
    }

    /// The dotted names that end with a dot before `end`, if an `=` that is not an attribute's comes before them.
    fn domain(&self, mut end: usize) -> Option<String> {
        let mut parts = Vec::new();
        while self.previous(end) == Some(Punctuation('.')) {
            end = end.checked_sub(2)?;
            parts.insert(0, self.name(end)?);
        }
        let is_statement = self.opener(end).is_none_or(|(_, bracket, _)| bracket == '{');
        (self.previous(end) == Some(Punctuation('=')) && is_statement).then(|| parts.join("."))
    }

    /// The operator whose attributes or operands the bracket at `opener` opens.
    fn operator(&self, opener: usize) -> Option<Operator> {
        let mut end = opener;
        if let Some(Punctuation('>' | ')')) = self.previous(end) {
            end = self.opener(end - 1)?.0;
        }
        if end >= 2 && self.previous(end - 1) == Some(Punctuation(':')) {
            end -= 2;
        }
        let index = end.checked_sub(1)?;
        let domain = self.domain(index).map(|domain| if domain == "ai.onnx" { String::new() } else { domain })?;
        Some(Operator { domain: Name::new(&domain), op: Name::new(&self.name(index)?) })
    }

    fn spot(&self, next: Option<TokenKind>, is_in_body: bool, is_in_declaration: impl Fn() -> bool) -> Option<Spot> {
        let end = self.tokens.len();
        let last = self.previous(end);
        let declaration = || match last? {
            Punctuation('(' | '<' | ',') => Some(Spot::Type),
            Punctuation(']' | ')') => Some(Spot::Declared),
            _ => self.is_type_word(end - 1).then_some(Spot::Declared),
        };
        if last == Some(Punctuation('@')) {
            return Some(Spot::Reference);
        }
        let Some((opener, bracket, commas)) = self.opener(end).filter(|&(_, bracket, _)| bracket != '{') else {
            return match self.domain(end) {
                Some(domain) => {
                    Some(Spot::Operator { domain, has_operands: matches!(next, Some(Punctuation('(' | '<'))) })
                }
                // The bracket of a long list of declarations is out of sight.
                None => declaration().filter(|_| {
                    !is_in_body && !self.is_whole && (last == Some(Punctuation(',')) || is_in_declaration())
                }),
            };
        };
        let entry = commas.first().map_or(opener, |&comma| comma) + 1;
        match (bracket, self.operator(opener)) {
            ('(', Some(operator)) => Some(Spot::Operand { operator, index: commas.len() }),
            ('<', Some(operator)) if entry == end => {
                let given = commas.iter().chain([&opener]).filter_map(|&before| self.name(before + 1)).collect();
                Some(Spot::AttributeName { operator, given, has_value: matches!(next, Some(Punctuation('=' | ':'))) })
            }
            ('<', Some(operator)) => Some(Spot::AttributeValue { operator, attribute: self.name(entry)? }),
            ('[', _) if opener > 0 && self.is_type_word(opener - 1) => Some(Spot::Dim),
            ('[', _) => {
                let (outer, _, commas) = self.opener(opener).filter(|&(_, bracket, _)| bracket == '<')?;
                let attribute = self.name(commas.first().map_or(outer, |&comma| comma) + 1)?;
                Some(Spot::AttributeValue { operator: self.operator(outer)?, attribute })
            }
            ('<', None)
                if self.previous(opener).is_none_or(|it| matches!(it, Punctuation('}') | TokenKind::Elements)) =>
            {
                (entry == end).then_some(Spot::HeaderKey)
            }
            _ => declaration(),
        }
    }
}
