//! Semantic tokens. A name's role is told from its neighbours, so that half-typed text keeps its colours.

use std::ops::Range;

use tensorlint_formats::TokenKind::{self, Punctuation};
use tensorlint_formats::print;
use tensorlint_graph::{Name, Role};

use crate::Snapshot;
use crate::snapshot::{View, word};

/// The most tokens classified for one request. A file may be a single line.
const MOST_TOKENS: usize = 100_000;

/// What a token is, in the terms that colour themes know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenClass {
    Comment,
    String,
    Number,
    Type,
    /// A dim's name.
    Dim,
    /// An operator, a graph or a function.
    Function,
    Domain,
    /// An attribute or a header's key.
    Attribute,
    /// A node's label.
    Label,
    Value,
    /// An input of the main graph.
    Input,
}

impl TokenClass {
    /// Every class, in the order of their discriminants.
    pub const ALL: [TokenClass; 11] = {
        use TokenClass::*;
        [Comment, String, Number, Type, Dim, Function, Domain, Attribute, Label, Value, Input]
    };

    /// The standard name of the class.
    pub fn name(self) -> &'static str {
        match self {
            TokenClass::Comment => "comment",
            TokenClass::String => "string",
            TokenClass::Number => "number",
            TokenClass::Type => "type",
            TokenClass::Dim => "typeParameter",
            TokenClass::Function => "function",
            TokenClass::Domain => "namespace",
            TokenClass::Attribute => "property",
            TokenClass::Label => "decorator",
            TokenClass::Value => "variable",
            TokenClass::Input => "parameter",
        }
    }
}

/// A stretch of text and its class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SemanticToken {
    pub range: Range<usize>,
    pub class: TokenClass,
    /// Whether it names a value whose elements are fixed.
    pub is_constant: bool,
}

/// What an open bracket holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    Body,
    Parentheses,
    /// The arguments of `seq` and the like.
    Type,
    Angles,
    Dims,
    List,
    Label,
}

/// A name and the tokens around it.
struct Neighbourhood {
    inside: Inside,
    previous: Option<TokenKind>,
    next: Option<TokenKind>,
    is_quoted: bool,
    is_type_word: bool,
}

impl Snapshot<'_> {
    /// The tokens that overlap `range`, in order.
    pub fn tokens(self, range: Range<usize>) -> Vec<SemanticToken> {
        let mut found: Vec<_> = self.views().flat_map(|view| classify(&view, range.clone())).collect();
        found.retain(|token| token.range.end > range.start && token.range.start < range.end);
        found
    }
}

fn classify(view: &View<'_>, range: Range<usize>) -> Vec<SemanticToken> {
    // A little on either side gives the first and last names their neighbours.
    let mut tokens = view.source.tokens(range.start.saturating_sub(512)..range.end.saturating_add(64));
    tokens.truncate(MOST_TOKENS);
    let (mut found, mut open) = (Vec::new(), Vec::new());
    let (mut previous, mut was_type) = (None, false);
    for (index, token) in tokens.iter().enumerate() {
        let inside = open.last().copied().unwrap_or(Inside::Body);
        let (mut class, mut is_constant) = (None, false);
        match token.kind {
            TokenKind::Comment => class = Some(TokenClass::Comment),
            TokenKind::Number => class = Some(TokenClass::Number),
            TokenKind::Word | TokenKind::String => {
                let (spelled, is_quoted) = (word(view.text(), &token.range), token.kind == TokenKind::String);
                let next = tokens[index + 1..].iter().map(|it| it.kind).find(|&kind| kind != TokenKind::Comment);
                let is_type_word = print::is_type_word(&spelled);
                class = Some(role(&Neighbourhood { inside, previous, next, is_quoted, is_type_word }));
                if class == Some(TokenClass::Value)
                    && let Some(value) = view.inference.main().value(Name::new(&tensorlint_formats::unquote(&spelled)))
                {
                    is_constant = value.fact().is_constant();
                    let is_input =
                        value.definer().and_then(|it| it.decl()).is_some_and(|(role, _)| role == Role::Input);
                    class = if is_input { Some(TokenClass::Input) } else { class };
                }
            }
            Punctuation('{') => open.push(Inside::Body),
            Punctuation('<') => open.push(Inside::Angles),
            Punctuation('(') => open.push(if was_type { Inside::Type } else { Inside::Parentheses }),
            Punctuation('[') if was_type => open.push(Inside::Dims),
            Punctuation('[') if matches!(previous, Some(Punctuation('=' | ':'))) => open.push(Inside::List),
            Punctuation('[') => open.push(Inside::Label),
            Punctuation(')' | ']' | '}' | '>') => drop(open.pop()),
            _ => {}
        }
        if token.kind != TokenKind::Comment {
            (previous, was_type) = (Some(token.kind), class == Some(TokenClass::Type));
        }
        found.extend(class.map(|class| SemanticToken { range: token.range.clone(), class, is_constant }));
    }
    found
}

fn role(name: &Neighbourhood) -> TokenClass {
    let &Neighbourhood { inside, previous, next, is_quoted, is_type_word } = name;
    let is_entry_start = inside == Inside::Angles && matches!(previous, Some(Punctuation('<' | ',')));
    let is_setting = inside == Inside::Angles && matches!(previous, Some(Punctuation('=' | ':')));
    let literal = if is_quoted { TokenClass::String } else { TokenClass::Type };
    match (inside, next) {
        (Inside::Dims, _) => TokenClass::Dim,
        (Inside::Label, _) => TokenClass::Label,
        (Inside::List | Inside::Type, _) => literal,
        (_, Some(Punctuation('=' | ':'))) if is_entry_start => TokenClass::Attribute,
        _ if previous == Some(Punctuation('@')) => TokenClass::Attribute,
        (_, Some(Punctuation('[' | '(') | TokenKind::Word | TokenKind::String | TokenKind::Elements))
            if is_type_word =>
        {
            TokenClass::Type
        }
        (_, Some(Punctuation('.'))) => TokenClass::Domain,
        (_, Some(Punctuation('(' | '<' | ':') | TokenKind::Arrow)) => TokenClass::Function,
        _ if is_setting => literal,
        (Inside::Body, _) if matches!(previous, Some(Punctuation('=' | '.'))) => TokenClass::Function,
        _ => TokenClass::Value,
    }
}
