//! Skimming graphs, functions, their headers and their declarations.
//!
//! A mistake in a signature must not cost the body, so here the skimmer reports it and carries on.

use tensorlint_graph::code;
use tensorlint_graph::{Role, TextKind};

use super::{Skim, lookahead};
use crate::onnx_text::fault;
use crate::onnx_text::lexer::Kind;
use crate::onnx_text::units::Holds;

impl Skim<'_, '_> {
    pub(super) fn root(&mut self) {
        let expected = self.reader.options.kind;
        if expected == Some(TextKind::Nodes) || self.next_starts_statement() {
            return self.bare_nodes();
        }
        self.piece.is_function = expected == Some(TextKind::Function);
        self.definition(true);
        // onnx's `parse_graph` and `parse_function` ignore whatever follows.
        if !matches!(expected, Some(TextKind::Graph | TextKind::Function)) {
            self.hole(Holds::Functions, 0);
            self.skip();
        }
    }

    /// Statements with no graph around them; onnx's C++ tests put them in braces.
    fn bare_nodes(&mut self) {
        let braced = self.next.kind == Kind::OpenBrace;
        if braced {
            self.skip();
        }
        self.hole(Holds::Nodes { owner_indent: None }, 0);
        if braced && self.next.kind == Kind::CloseBrace {
            self.skip();
        }
        if self.next.kind == Kind::End { self.skip() } else { self.fail("a statement such as `y = Relu(x)`") }
    }

    pub(super) fn function(&mut self) {
        if self.next.kind == Kind::OpenAngle || lookahead::starts_definition(&mut self.reader.lexer, self.next) {
            self.piece.is_function = true;
            return self.definition(false);
        }
        self.fail("a function or the end of the file");
        loop {
            self.skip();
            let (token, lexer) = (self.next, &mut self.reader.lexer);
            let at_margin = token.indent == Some(0) && lookahead::starts_definition(lexer, token);
            if token.kind == Kind::End || at_margin || lookahead::starts_header(lexer, token) {
                break;
            }
        }
    }

    fn definition(&mut self, is_first: bool) {
        self.header(is_first);
        if !self.eat_name() {
            self.report(self.expected(if self.piece.is_function { "the function's name" } else { "the graph's name" }));
            self.make_up(Kind::Word);
        }
        if self.peek() == Kind::OpenAngle {
            self.piece.is_function = true;
            self.attribute_parameters();
        }
        self.signature_and_body(self.piece.is_function, None);
    }

    fn header(&mut self, is_first: bool) {
        if !self.eat(Kind::OpenAngle) {
            return;
        }
        let (mut has_domain, mut has_model_key) = (false, false);
        self.separated(Kind::CloseAngle, "`,` or `>` to close the header", &mut |skim| {
            if !skim.peek().is_word() || skim.after(skim.next).kind == Kind::OpenParen {
                return skim.fail("a header entry such as `ir_version: 10`");
            }
            let key = skim.text(&skim.next);
            has_domain |= matches!(key, "domain" | "overload");
            has_model_key |= !matches!(key, "domain" | "overload" | "opset_import" | "doc_string");
            skim.take_as(Kind::Word);
            skim.expect(Kind::Colon, "`:` after the key");
            if skim.eat(Kind::OpenBracket) {
                if !skim.eat(Kind::CloseBracket) {
                    skim.separated(Kind::CloseBracket, "`]` to close the list", &mut Self::pair);
                }
            } else if !skim.eat(Kind::Integer) {
                skim.expect(Kind::String, "a whole number, a string or a list after `:`");
            }
        });
        let is_model = self.reader.options.kind == Some(TextKind::Model);
        self.piece.is_function |= is_first && has_domain && !has_model_key && !is_model;
        self.piece.header_broken = self.gave_up;
        self.resume_after_angle();
    }

    fn attribute_parameters(&mut self) {
        self.take();
        if self.peek().is_name() {
            self.separated(Kind::CloseAngle, "`>` to close the function's attributes", &mut |skim| {
                if !skim.eat_name() {
                    skim.fail("the name of an attribute");
                } else if matches!(skim.peek(), Kind::Colon | Kind::Equals) {
                    skim.attribute_after_name();
                }
            });
        } else {
            self.fail("the name of an attribute");
            self.piece.tokens.pop();
        }
        self.resume_after_angle();
    }

    /// After giving up between `<` and `>`, skips to the `>` or to what should follow it.
    fn resume_after_angle(&mut self) {
        while self.gave_up {
            let kind = self.next.kind;
            self.gave_up = !matches!(kind, Kind::End | Kind::CloseAngle | Kind::OpenParen | Kind::Arrow)
                && !lookahead::starts_definition(&mut self.reader.lexer, self.next);
            if self.gave_up || kind == Kind::CloseAngle {
                self.skip();
            }
        }
    }

    /// A graph as the value of an attribute.
    pub(super) fn subgraph(&mut self) {
        if self.descend() {
            self.eat_name();
            self.signature_and_body(false, self.indent);
            self.depth -= 1;
        }
    }

    fn signature_and_body(&mut self, of_function: bool, owner_indent: Option<u16>) {
        let list = |role| Holds::Declarations { role, of_function };
        if self.peek() != Kind::Arrow || of_function {
            self.insist(Kind::OpenParen, "`(` to open the inputs");
            self.list(list(Role::Input));
            self.insist(Kind::CloseParen, "`)` to close the inputs");
        }
        if self.peek() == Kind::Equals && self.after(self.next).kind == Kind::CloseAngle {
            let range = self.next.start as usize..self.after(self.next).end as usize;
            self.report(fault::error(code::SYNTAX_ERROR, range, "`=>` cannot have a space in it").write(true, "=>"));
            self.skip();
            self.take_as(Kind::Arrow);
        } else {
            self.insist(Kind::Arrow, "`=>` and the outputs");
        }
        self.insist(Kind::OpenParen, "`(` to open the outputs");
        self.list(list(Role::Output));
        self.insist(Kind::CloseParen, "`)` to close the outputs");
        let lacks_opener = self.peek().is_word() && self.after(self.next).kind == Kind::OpenBracket;
        if self.peek() == Kind::OpenAngle || lacks_opener {
            self.insist(Kind::OpenAngle, "`<` to open the initializers");
            self.list(list(Role::Local));
            self.insist(Kind::CloseAngle, "`>` to close the initializers");
        }
        let opened = self.insist(Kind::OpenBrace, "`{` to open the body");
        if self.depth == 0 && !opened {
            while !matches!(self.next.kind, Kind::End | Kind::OpenBrace | Kind::CloseBrace)
                && !self.next_starts_statement()
            {
                self.skip();
            }
            if self.next.kind == Kind::OpenBrace {
                self.skip();
            }
        }
        let is_indented = self.next.indent.zip(owner_indent).is_some_and(|(own, owner)| own > owner);
        if opened || self.depth == 0 || is_indented && !self.gave_up {
            self.hole(Holds::Nodes { owner_indent }, self.depth);
        }
        if self.peek() != Kind::CloseBrace {
            let opener = self.piece.tokens.last().map_or(0..0, |token| token.range());
            let cut = if self.next.kind == Kind::End { ", but the text ends first" } else { "" };
            self.report(fault::error(code::SYNTAX_ERROR, opener, format!("expected `}}` to close this graph{cut}")));
            self.gave_up |= self.depth > 0 && !matches!(self.peek(), Kind::Comma | Kind::CloseAngle);
        }
        if !self.eat(Kind::CloseBrace) {
            self.make_up(Kind::CloseBrace);
        }
    }

    fn list(&mut self, holds: Holds) {
        if self.peek() != Kind::End {
            self.hole(holds, self.depth);
        }
    }

    /// Takes a `kind`, after a little junk if need be, or else makes one up. Returns whether there was one.
    fn insist(&mut self, kind: Kind, wanted: &str) -> bool {
        const JUNK: usize = 3;
        if self.eat(kind) {
            return true;
        }
        if !self.gave_up {
            self.report(self.expected(wanted));
        }
        let mut token = self.next;
        for junk in 1..=JUNK {
            let is_landmark = matches!(token.kind, Kind::OpenParen | Kind::Arrow | Kind::OpenBrace | Kind::OpenAngle);
            let starts_list = token.kind.is_word() && matches!(kind, Kind::OpenParen | Kind::OpenAngle) && junk == 1;
            if self.peek() == Kind::End || is_landmark || starts_list && self.after(token).kind != kind {
                break;
            }
            token = self.after(token);
            if token.kind == kind {
                (0..junk).for_each(|_| self.skip());
                self.take();
                return true;
            }
        }
        self.make_up(kind);
        false
    }

    /// One input, output, initializer or value info, with the comma after it.
    pub(super) fn declaration(&mut self, role: Role) {
        let start = self.piece.end;
        self.guarded = true;
        let kind = self.peek();
        if !kind.is_name() {
            self.fail("a declaration such as `float[N,3] x`");
        } else {
            let second = self.after(self.next).kind;
            let opens = if kind.is_constructor() { Kind::OpenParen } else { Kind::OpenBracket };
            if kind.is_word() && (second == opens || second.is_name()) {
                self.ty();
            }
            self.expect_name("a name after the type");
            if self.peek() == Kind::OpenBrace && role == Role::Local && self.next.indent.is_none() {
                let fault = fault::error(
                    code::SYNTAX_ERROR,
                    self.next.range(),
                    "expected `=` before an initializer's elements",
                );
                let at = self.next.start as usize;
                self.report(fault.fixed_by("Insert `=`", true, at..at, "= "));
                self.make_up(Kind::Equals);
                self.data();
            } else if self.eat(Kind::Equals) {
                self.data();
            }
        }
        if self.next.kind == Kind::End {
            self.fail(match role {
                Role::Input => "`)` to close the inputs",
                Role::Output => "`)` to close the outputs",
                Role::Local => "`>` to close the initializers",
            });
        }
        if !self.gave_up && self.next.kind != Kind::Comma {
            if lookahead::ends_declarations(&mut self.reader.lexer, role, self.next) {
                return;
            }
            let fault = self.expected("`,` after the declaration");
            if self.next.kind.is_name() {
                let at = self.piece.end;
                // Two bare words may just as well be one name with a space in it.
                let is_certain = crate::print::is_type_word(self.text(&self.next));
                return self.piece.faults.push(fault.fixed_by("Insert a comma", is_certain, at..at, ","));
            }
            self.give_up(fault);
        }
        if self.gave_up {
            self.recover_declaration(role, start);
        }
        if self.next.kind == Kind::Comma {
            let comma = self.next;
            self.skip();
            if matches!(self.next.kind, Kind::CloseParen | Kind::CloseAngle) && !self.gave_up {
                self.trailing_comma(comma);
            }
        }
    }

    /// Skips to the comma or bracket that ends a broken declaration, noting the name that it seems to declare.
    fn recover_declaration(&mut self, role: Role, start: usize) {
        let real = self.piece.tokens.iter().filter(|token| token.start < token.end);
        let count = |kind| real.clone().filter(|token| token.kind == kind).count();
        let mut parens = count(Kind::OpenParen).saturating_sub(count(Kind::CloseParen));
        let mut in_brackets = count(Kind::OpenBracket) > count(Kind::CloseBracket);
        let mut after_equals = false;
        let mut unnamed =
            self.piece.tokens.last().is_none_or(|token| token.start == token.end) && count(Kind::Equals) == 0;
        // In `float[2 x`, or `float[2, x)`, the name may already have been taken for a dim.
        let mut name = real.clone().skip(1).last().filter(|token| unnamed && token.kind.is_name()).copied();
        loop {
            let token = self.next;
            match token.kind {
                Kind::Comma if !in_brackets && parens == 0 => break,
                Kind::Comma if self.comma_starts_declaration() => break,
                Kind::OpenParen => parens += 1,
                Kind::CloseParen if parens > 0 => parens -= 1,
                Kind::OpenBracket | Kind::CloseBracket => in_brackets = token.kind == Kind::OpenBracket,
                Kind::Equals => unnamed = false,
                Kind::OpenBrace if after_equals => {}
                _ if self.piece.end > start && lookahead::ends_declarations(&mut self.reader.lexer, role, token) => {
                    break;
                }
                kind if kind.is_name() && unnamed => name = Some(token),
                _ => {}
            }
            self.skip_junk(token.kind == Kind::OpenBrace && after_equals);
            after_equals = token.kind == Kind::Equals;
        }
        if let Some(name) = name {
            self.piece.salvaged = vec![crate::onnx_text::lexer::unquote(self.text(&name)).into_owned()];
        }
    }

    fn comma_starts_declaration(&mut self) -> bool {
        let word = self.after(self.next);
        let second = self.after(word).kind;
        word.kind.is_word() && (matches!(second, Kind::OpenBracket | Kind::OpenParen) || second.is_name())
    }
}
