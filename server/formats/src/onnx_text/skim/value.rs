//! Skimming attributes, types and tensors.

use tensorlint_graph::code;
use tensorlint_graph::limits;

use super::{Skim, lookahead};
use crate::onnx_text::fault;
use crate::onnx_text::lexer::{DataEnd, Kind};

impl Skim<'_, '_> {
    pub(super) fn attribute(&mut self) {
        if self.eat_name() { self.attribute_after_name() } else { self.fail("the name of an attribute") }
    }

    pub(super) fn attribute_after_name(&mut self) {
        let mut sparse = false;
        if self.eat(Kind::Colon) {
            sparse = self.text(&self.next).starts_with("sparse_tensor");
            self.expect_word("an attribute type such as `int` or `floats` after `:`");
        }
        if self.peek() == Kind::Arrow {
            // `name=>`: an `=` with no value, and the list's closer.
            self.next.end -= 1;
            self.next.kind = Kind::Equals;
        }
        self.expect(Kind::Equals, "`=` and a value after the attribute's name");
        match self.peek() {
            Kind::OpenBracket => {
                self.take();
                if !self.eat(Kind::CloseBracket) {
                    self.separated(Kind::CloseBracket, "`]` to close the list", &mut Self::value);
                }
            }
            Kind::CloseBracket => {
                self.piece.faults.push(fault::nonstandard(self.next.range(), "a list with no `[`", Some("[]")));
                self.piece.tokens.push(super::Token::empty(Kind::OpenBracket, self.next.start as usize));
                self.take();
            }
            Kind::Comma | Kind::CloseAngle if sparse => {
                let range = self.piece.end - 1..self.piece.end;
                self.piece.faults.push(fault::nonstandard(range, "sparse tensors as attributes", None));
            }
            _ => self.value(),
        }
    }

    fn value(&mut self) {
        let kind = self.peek();
        let second = if kind.is_name() { self.after(self.next) } else { self.next };
        let is_graph = match second.kind {
            Kind::Arrow => true,
            Kind::OpenParen if kind == Kind::Word => true,
            Kind::OpenParen => lookahead::opens_signature(&mut self.reader.lexer, second),
            _ => false,
        };
        match kind {
            Kind::End => self.fail("a value"),
            _ if is_graph => self.subgraph(),
            Kind::Integer | Kind::Float | Kind::String => self.take(),
            Kind::NumberWord => self.take_as(Kind::Float),
            Kind::BadNumber => {
                self.report(fault::bad_number(self.next.range(), self.text(&self.next)));
                self.take_as(Kind::Float);
            }
            Kind::At => {
                self.take();
                self.expect_name("the name of a function's attribute after `@`");
            }
            _ if kind.is_word() => {
                self.ty();
                self.eat_name();
                self.eat(Kind::Equals);
                self.data();
            }
            _ => self.fail("a value"),
        }
    }

    /// Goes one level deeper, or gives up at the limit.
    pub(super) fn descend(&mut self) -> bool {
        // The main graph is the first level.
        let fits = self.depth + 1 < limits::NESTING;
        if fits {
            self.depth += 1;
        } else {
            let message = format!("subgraphs and types nest more than {} deep, the limit", limits::NESTING);
            self.give_up(fault::error(code::LIMIT_EXCEEDED, self.next.range(), message));
        }
        fits
    }

    /// A type; the next token is a word.
    pub(super) fn ty(&mut self) {
        if !self.descend() {
            return self.make_up(Kind::Word);
        }
        let kind = self.peek();
        if kind.is_constructor() {
            self.take();
            self.expect(Kind::OpenParen, "`(` and the type's arguments");
            match kind {
                Kind::Opaque => self.opaque_names(),
                Kind::SparseTensor => self.tensor_type(),
                _ => {
                    if kind == Kind::Map {
                        self.expect_word("the element type of the map's keys");
                        self.expect(Kind::Comma, "`,` and the type of the map's values");
                    }
                    if self.peek().is_word() {
                        self.ty();
                    }
                }
            }
            self.expect(Kind::CloseParen, "`)` to close the type");
        } else {
            self.tensor_type();
        }
        self.depth -= 1;
    }

    fn opaque_names(&mut self) {
        for part in 0..2 {
            if self.peek().is_word() {
                self.eat_name();
                while self.eat(Kind::Dot) {
                    self.expect_word("a name after `.`");
                }
            } else if !self.eat(Kind::String) {
                return;
            }
            if part == 1 || !self.eat(Kind::Comma) {
                return;
            }
        }
    }

    fn tensor_type(&mut self) {
        self.expect_word("an element type such as `float`");
        if self.peek() != Kind::OpenBracket {
            return;
        }
        let first = self.after(self.next);
        if first.kind == Kind::String && self.after(first).kind == Kind::Colon {
            return; // A scalar's external data.
        }
        self.take();
        if !self.eat(Kind::CloseBracket) {
            self.separated(Kind::CloseBracket, "`]` to close the shape", &mut Self::dim);
        }
    }

    fn dim(&mut self) {
        let first = self.next;
        if !(self.eat(Kind::Integer) || self.eat(Kind::Question) || self.eat_name() || first.kind == Kind::BadNumber) {
            return self.fail("a dim: a whole number, a name or `?`");
        }
        let is_operator = |text: &str| text.starts_with(['+', '-', '*', '/', '%']);
        if self.peek() == Kind::BadNumber || self.peek() != Kind::End && is_operator(self.text(&self.next)) {
            let line = self.reader.lexer.line(first.start as usize, 256);
            let expression = line.split([',', ']']).next().unwrap_or_default().trim_end();
            let range = first.start as usize..first.start as usize + expression.len();
            let mut fault = fault::error(code::SYNTAX_ERROR, range, "a dim that is an expression needs double quotes");
            if !expression.contains(['"', '\\', '\u{fffd}']) && line.contains(']') {
                fault = fault.write(true, &format!("\"{expression}\""));
            }
            self.give_up(fault);
        }
    }

    /// A tensor's elements, if they are there.
    pub(super) fn data(&mut self) {
        match self.peek() {
            Kind::OpenBrace => {
                let (mut token, end) = self.reader.lexer.data(self.next.start as usize);
                token.after_slashes = self.next.after_slashes;
                self.next = token;
                let open = token.start as usize..token.start as usize + 1;
                self.take();
                match end {
                    DataEnd::Closed => {}
                    DataEnd::Unclosed => self.give_up(fault::error(
                        code::SYNTAX_ERROR,
                        open,
                        "expected `}` to close the tensor's elements",
                    )),
                    DataEnd::Nested => {
                        let message = "a tensor's elements go in one flat list: braces do not nest";
                        let mut fault = fault::error(code::SYNTAX_ERROR, open, message);
                        let text = self.text(&token);
                        if !text.contains(['"', '#', '/']) && !text.contains("}{") {
                            let flat = format!("{{{}}}", text.replace(['{', '}'], ""));
                            fault = fault.fixed_by("Flatten the elements", true, token.range(), &flat);
                        }
                        self.report(fault);
                    }
                }
            }
            Kind::Ellipsis => {
                self.piece.faults.push(fault::nonstandard(self.next.range(), "`...` in place of elements", None));
                self.take();
            }
            Kind::CloseBrace if self.next.indent.is_none() && self.is_lone_closer() => {
                self.piece.faults.push(fault::nonstandard(self.next.range(), "elements with no `{`", Some("{}")));
                self.take_as(Kind::Data);
            }
            Kind::OpenBracket => {
                let first = self.after(self.next);
                if first.kind != Kind::String {
                    let message = "a tensor's elements go between `{` and `}`; `[` opens external data";
                    return self.give_up(fault::error(code::SYNTAX_ERROR, self.next.range(), message));
                }
                self.take();
                self.separated(Kind::CloseBracket, "`]` to close the external data", &mut Self::pair);
            }
            _ => {}
        }
    }

    /// Whether the next `}` is all that the printer writes for a tensor of no strings.
    fn is_lone_closer(&mut self) -> bool {
        matches!(self.after(self.next).kind, Kind::Comma | Kind::CloseAngle | Kind::CloseParen)
    }

    /// `"key" : value`
    pub(super) fn pair(&mut self) {
        if !self.eat(Kind::String) {
            return self.fail("a key in double quotes");
        }
        self.expect(Kind::Colon, "`:` after the key");
        if !self.eat(Kind::Integer) {
            self.expect(Kind::String, "a string or a whole number after `:`");
        }
    }
}
