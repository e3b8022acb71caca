//! ONNX text to the `ModelProto` that `onnx.parser` makes of it.
//!
//! The editor's reader mends what it can and keeps only what analysis needs. Writing a model calls for the opposite:
//! stop at the first fault, and keep every header field and bit pattern. The two share their lexer.

mod graph;
mod value;

use std::borrow::Cow;

use tensorlint_graph::{DType, Name, limits};

use crate::onnx_text::lexer::{Kind, scan_token, unquote};
use crate::print::Entries;
use crate::protobuf::Message;
use crate::protobuf::schema::entry;

/// A tensor that the text gives as external data.
pub struct Referred<'a> {
    pub dtype: DType,
    pub shape: &'a [usize],
    pub entries: &'a Entries,
}

/// What to write for a [`Referred`].
pub enum Resolved {
    /// Its entries: it is external data in the model too.
    External,
    /// These fields of a `TensorProto`.
    Dense(Message),
    /// This `SparseTensorProto`, its values parsed.
    Sparse(Message),
}

/// Why the text is not a model, and at which byte.
#[derive(Debug)]
pub struct Fault {
    pub offset: usize,
    pub message: String,
    /// False if the text is well formed and one of its references is at fault.
    pub is_syntax: bool,
}

type Assembled<T> = Result<T, Box<Fault>>;
type Resolve<'a> = &'a dyn Fn(Referred<'_>) -> Result<Resolved, String>;

/// The `ModelProto` for `text`, with its fields in order.
pub fn assemble(text: &str, resolve: Resolve<'_>) -> Assembled<Message> {
    let mut parser = Parser { text, token: Token { kind: Kind::End, start: 0, end: 0 }, depth: 0, resolve };
    parser.advance();
    parser.model()
}

#[derive(Clone, Copy)]
struct Token {
    kind: Kind,
    start: usize,
    end: usize,
}

struct Parser<'a> {
    text: &'a str,
    token: Token,
    depth: usize,
    resolve: Resolve<'a>,
}

impl<'a> Parser<'a> {
    /// The token after `token`.
    fn after(&self, token: Token) -> Token {
        let bytes = self.text.as_bytes();
        let (next, _) = scan_token(&bytes[token.end..]);
        let (start, end) = (token.end + next.start as usize, token.end + next.end as usize);
        // The lexer gives up on a long string that looks like a slip of the hand. Here it is taken at its word.
        let mut at = start + 1;
        while next.kind == Kind::UnclosedString
            && let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
        {
            if bytes[at + found] == b'"' {
                return Token { kind: Kind::String, start, end: at + found + 1 };
            }
            at += found + 2;
        }
        Token { kind: next.kind, start, end }
    }

    /// The present token's text.
    fn spelling(&self) -> &'a str {
        self.text.get(self.token.start..self.token.end).unwrap_or_default()
    }

    /// Moves on, returning the text of the token that is left behind.
    fn advance(&mut self) -> &'a str {
        let spelling = self.spelling();
        self.token = self.after(self.token);
        spelling
    }

    fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    fn fault<T>(&self, message: impl Into<String>) -> Assembled<T> {
        Err(Box::new(Fault { offset: self.token.start, message: message.into(), is_syntax: true }))
    }

    fn expected<T>(&self, what: &str) -> Assembled<T> {
        let excerpt: String = self.spelling().chars().take(40).collect();
        let found = if self.at(Kind::End) { "the end of the text".into() } else { Name::new(&excerpt).quoted() };
        self.fault(format!("expected {what}, found {found}"))
    }

    fn expect(&mut self, kind: Kind) -> Assembled<()> {
        if self.eat(kind) { Ok(()) } else { self.expected(&format!("`{}`", kind.sample())) }
    }

    /// Items separated by commas up to `close`, whose opening bracket is already read.
    fn list(&mut self, close: Kind, item: &mut dyn FnMut(&mut Self) -> Assembled<()>) -> Assembled<()> {
        if self.eat(close) {
            return Ok(());
        }
        item(self)?;
        while self.eat(Kind::Comma) {
            item(self)?;
        }
        self.expect(close)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Assembled<T>) -> Assembled<T> {
        if self.depth >= limits::NESTING {
            return self.fault(format!("graphs and types nest more than {} deep, which is the limit", limits::NESTING));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn optional_name(&mut self) -> Option<Cow<'a, str>> {
        self.token.kind.is_name().then(|| unquote(self.advance()))
    }

    fn name(&mut self) -> Assembled<Cow<'a, str>> {
        self.optional_name().map_or_else(|| self.expected("a name"), Ok)
    }

    /// Names joined by dots.
    fn dotted_name(&mut self) -> Assembled<Vec<Cow<'a, str>>> {
        let mut parts = vec![self.name()?];
        while self.eat(Kind::Dot) {
            parts.push(self.name()?);
        }
        Ok(parts)
    }

    fn string(&mut self) -> Assembled<Cow<'a, str>> {
        if self.at(Kind::String) { Ok(unquote(self.advance())) } else { self.expected("a string") }
    }

    fn integer<T: std::str::FromStr>(&mut self) -> Assembled<T> {
        let Some(value) = self.spelling().parse().ok().filter(|_| self.at(Kind::Integer)) else {
            return self.expected(&format!("an integer that fits {}", std::any::type_name::<T>()));
        };
        self.advance();
        Ok(value)
    }

    /// A number that is infinite only if it says so.
    fn float<T: std::str::FromStr + Into<f64> + Copy>(&mut self) -> Assembled<T> {
        let is_number = matches!(self.token.kind, Kind::Integer | Kind::Float | Kind::NumberWord);
        let fits = |value: &T| is_number && ((*value).into().is_finite() || self.spelling().contains(['n', 'N']));
        let Some(value) = self.spelling().parse().ok().filter(fits) else {
            return self.expected(&format!("a number that fits {}", std::any::type_name::<T>()));
        };
        self.advance();
        Ok(value)
    }

    /// `["key": "value", ...]`
    fn entries(&mut self) -> Assembled<Entries> {
        let mut entries = Entries::new();
        self.expect(Kind::OpenBracket)?;
        self.list(Kind::CloseBracket, &mut |parser| {
            let key = parser.string()?.into_owned();
            parser.expect(Kind::Colon)?;
            entries.push((key, parser.string()?.into_owned()));
            Ok(())
        })?;
        Ok(entries)
    }
}

fn push_entries(message: &mut Message, number: u32, entries: &Entries) {
    for (key, value) in entries {
        message.push(number, Message::default().with(entry::KEY, &**key).with(entry::VALUE, &**value));
    }
}

fn sorted(mut message: Message) -> Message {
    message.sort();
    message
}
