//! Finds where a unit ends and where its holes are, and mends it if it is half typed.
//!
//! Statements have no terminator, so finding the end means following the syntax. At the first token that does not
//! fit, the skimmer reports what it expected and *gives up*: from then on it sees no more tokens and makes up the
//! closing ones, so that tree-sitter always gets a whole unit. Then it skips to where the next unit seems to start.

mod definition;
mod lookahead;
mod node;
mod value;

pub(crate) use lookahead::{ends_run, has_paired_braces, starts_statement};

use super::fault::{self, excerpt};
use super::lexer::{Kind, Token};
use super::reader::{Old, Reader};
use super::units::{Holds, Hole, Item, Scope, Unit};
use crate::TextFault;
use tensorlint_graph::code;

/// A unit as tokens, with offsets in the whole text.
#[derive(Debug, Default)]
pub(crate) struct Piece {
    /// Its own tokens, mended: those outside its holes. None if the unit is junk.
    pub tokens: Vec<Token>,
    pub holes: Vec<Hole>,
    pub faults: Vec<TextFault>,
    pub end: usize,
    /// It has a syntax error, and what was made up to mend it is not to be trusted.
    pub broken: bool,
    pub header_broken: bool,
    /// It is a function's definition.
    pub is_function: bool,
    /// The names that a broken unit seems to define, if its tokens do not show them.
    pub salvaged: Vec<String>,
}

/// Skims the unit that starts at `start`, and whose first token is `first`.
pub(crate) fn skim(reader: &mut Reader<'_>, scope: Scope, start: usize, first: Token, old: Old<'_, Unit>) -> Piece {
    let piece = Piece { tokens: reader.spare.pop().unwrap_or_default(), end: start, ..Piece::default() };
    let mut skim = Skim {
        reader,
        old,
        piece,
        next: first,
        indent: first.indent,
        depth: usize::from(scope.depth),
        gave_up: false,
        guarded: false,
        at_statement: false,
        in_attributes: false,
        operator: None,
    };
    match scope.holds {
        Holds::Root => skim.root(),
        Holds::Functions => skim.function(),
        Holds::Declarations { role, .. } => skim.declaration(role),
        Holds::Nodes { .. } => skim.node(),
    }
    skim.piece
}

fn ends_in_error(holes: &[Hole]) -> bool {
    let last = holes.iter().rev().find_map(|hole| hole.run.after(hole.run.totals().len.saturating_sub(1)).next());
    last.is_some_and(|found| {
        found.unit.faults().iter().any(|fault| fault.code == code::SYNTAX_ERROR) || ends_in_error(found.unit.holes())
    })
}

struct Skim<'s, 't> {
    reader: &'s mut Reader<'t>,
    old: Old<'s, Unit>,
    piece: Piece,
    next: Token,
    /// The unit's column.
    indent: Option<u16>,
    /// How many subgraphs and types lie around the next token.
    depth: usize,
    gave_up: bool,
    /// Whether a line that starts a statement ends the unit.
    guarded: bool,
    /// Whether the next token starts such a line.
    at_statement: bool,
    in_attributes: bool,
    /// The operator's name, for messages.
    operator: Option<Token>,
}

impl Skim<'_, '_> {
    fn peek(&self) -> Kind {
        if self.gave_up || self.at_statement { Kind::End } else { self.next.kind }
    }

    fn after(&mut self, token: Token) -> Token {
        self.reader.lexer.token(token.end as usize)
    }

    fn text(&self, token: &Token) -> &str {
        self.reader.lexer.text(token)
    }

    /// Goes on from `offset`.
    fn seek(&mut self, offset: usize) {
        self.piece.end = offset;
        self.reader.lexer.read_token(offset, &mut self.next);
        // A subgraph typed as far as `name = graph (inputs)` looks like a statement, but stands further right.
        let is_attribute = self.in_attributes && self.next.indent > self.indent && self.indent.is_some();
        self.at_statement = self.guarded
            && !is_attribute
            && self.next.indent.is_some()
            && starts_statement(&mut self.reader.lexer, self.next);
    }

    /// Passes the next token without keeping it.
    fn skip(&mut self) {
        if self.next.after_slashes {
            for (comment, _) in self.reader.lexer.comments(self.piece.end).into_iter().filter(|comment| comment.1) {
                let at = comment.start;
                self.piece.faults.push(fault::nonstandard(at..at + 2, "`//` comments", Some("#")));
            }
        }
        self.seek(self.next.end as usize);
    }

    fn take(&mut self) {
        self.take_as(self.next.kind);
    }

    fn take_as(&mut self, kind: Kind) {
        let mut token = self.next;
        token.kind = kind;
        self.piece.tokens.push(token);
        self.skip();
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek() == kind;
        if found {
            self.take();
        }
        found
    }

    fn eat_name(&mut self) -> bool {
        let kind = self.peek();
        if kind.is_name() {
            self.take_as(if kind == Kind::String { kind } else { Kind::Word });
        }
        kind.is_name()
    }

    fn make_up(&mut self, kind: Kind) {
        self.piece.tokens.push(Token::empty(kind, self.piece.end));
    }

    /// Records an error, unless the unit already has one, or the text ends in an error that was reported further in.
    fn report(&mut self, fault: TextFault) {
        let is_cut_short = self.next.kind == Kind::End && ends_in_error(&self.piece.holes);
        if !std::mem::replace(&mut self.piece.broken, true) && !is_cut_short {
            self.piece.faults.push(fault);
        }
    }

    fn give_up(&mut self, fault: TextFault) {
        self.report(fault);
        self.gave_up = true;
    }

    /// The error for a next token that is not `wanted`. `{op}` in that stands for the operator.
    fn expected(&self, wanted: &str) -> TextFault {
        let (next, text) = (self.next, self.text(&self.next));
        let operator = self.operator.map_or("the node".into(), |name| excerpt(self.text(&name)).replace('`', ""));
        let wanted = wanted.replace("{op}", &operator);
        let last = self.piece.tokens.iter().rfind(|token| token.start < token.end);
        let error = |message: String| fault::error(code::SYNTAX_ERROR, next.range(), message);
        match (next.kind, last) {
            (Kind::UnclosedString, _) => error("expected `\"` to close this string".into()),
            (Kind::BadNumber, _) if next.indent.is_none() => error(format!("expected {wanted}, not {}", excerpt(text))),
            (Kind::Unknown, _) if text == ";" => {
                error("ONNX text has no `;`".into()).replacing("Remove the semicolon", true, "")
            }
            (Kind::Unknown, _) if text == "'" => error("strings and names take double quotes in ONNX text".into()),
            (Kind::Unknown, _) if !text.is_ascii() => {
                let code = text.chars().next().map_or(0, u32::from);
                error(format!("{} (U+{code:04X}) can only stand in quotes or a comment", excerpt(text)))
            }
            (Kind::End, Some(last)) => self.at_end(last, &format!("{wanted}, but the text ends here")),
            (Kind::CloseBrace, Some(last)) => self.at_end(last, &wanted),
            (_, Some(last)) if next.indent.is_some() => self.at_end(last, &wanted),
            (Kind::End, None) => error(format!("expected {wanted}")),
            _ => error(format!("expected {wanted}, not {}", excerpt(text))),
        }
    }

    /// An error for something missing at the end of a line, shown there and not on whatever comes next.
    fn at_end(&self, last: &Token, wanted: &str) -> TextFault {
        let range = if last.kind == Kind::Data { last.end as usize - 1..last.end as usize } else { last.range() };
        fault::error(code::SYNTAX_ERROR, range, format!("expected {wanted}"))
    }

    fn fail(&mut self, wanted: &str) {
        if !self.gave_up {
            self.give_up(self.expected(wanted));
        }
    }

    fn expect(&mut self, kind: Kind, wanted: &str) {
        if !self.eat(kind) {
            self.fail(wanted);
            self.make_up(kind);
        }
    }

    fn expect_name(&mut self, wanted: &str) {
        if !self.eat_name() {
            self.fail(wanted);
            self.make_up(Kind::Word);
        }
    }

    fn expect_word(&mut self, wanted: &str) {
        if self.peek() == Kind::String {
            self.fail(wanted);
        }
        self.expect_name(wanted);
    }

    /// Reports the comma that was just passed. The unit means what it would without it.
    fn trailing_comma(&mut self, comma: Token) {
        let fault =
            fault::error(code::SYNTAX_ERROR, comma.range(), "ONNX text allows no comma after the last item of a list");
        self.piece.faults.push(fault.replacing("Remove the comma", true, ""));
    }

    /// One or more items between commas, then `closer`. An item that cannot start fails and keeps no token.
    fn separated(&mut self, closer: Kind, wanted: &str, item: &mut dyn FnMut(&mut Self)) {
        item(self);
        while self.peek() == Kind::Comma {
            let comma = self.next;
            self.take();
            let count = self.piece.tokens.len();
            match self.peek() {
                Kind::End => {}
                kind if kind == closer => self.trailing_comma(comma),
                _ => item(self),
            }
            if self.piece.tokens.len() == count {
                self.piece.tokens.pop();
                break;
            }
        }
        self.expect(closer, wanted);
    }

    /// Reads the list that the last token opens.
    fn hole(&mut self, holds: Holds, depth: usize) {
        let (scope, start) = (Scope { holds, depth: depth as u8 }, self.piece.end);
        let change = self.reader.change;
        let old = self.old.and_then(|(unit, at)| {
            let same = |hole: &&Hole| hole.run.scope == scope && change.keeps(at + hole.offset, start);
            let taken = |hole: &Hole| {
                self.piece.holes.iter().any(|new| change.keeps(at + hole.offset, new.offset) && new.run.scope == scope)
            };
            // The root has one list of each kind, so it finds the old one even if the opening bracket has come or gone.
            let sole = |hole: &&Hole| hole.run.scope == scope && depth == 0 && matches!(unit.item, Item::Model(_));
            unit.holes()
                .iter()
                .find(|hole| sole(hole) || same(hole) && !taken(hole))
                .map(|hole| (hole, at + hole.offset))
        });
        let run = self.reader.run(scope, start, old.map(|(hole, at)| (&hole.run, at)));
        let end = start + run.totals().len;
        let graph = old.and_then(|(hole, _)| hole.graph.clone());
        self.piece.holes.push(Hole { offset: start, opener: self.piece.tokens.len().wrapping_sub(1), run, graph });
        self.seek(end);
    }

    /// Skips one token of a broken unit, or all the elements of a tensor.
    fn skip_junk(&mut self, is_data: bool) {
        if is_data && self.next.kind == Kind::OpenBrace {
            self.next.end = self.reader.lexer.data(self.next.start as usize).0.end;
        }
        self.skip();
    }

    fn next_starts_statement(&mut self) -> bool {
        starts_statement(&mut self.reader.lexer, self.next)
    }
}
