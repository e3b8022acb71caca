//! Skimming a node.

use super::{Skim, lookahead};
use crate::onnx_text::fault;
use crate::onnx_text::lexer::{Kind, Token};
use tensorlint_graph::code;

impl Skim<'_, '_> {
    pub(super) fn node(&mut self) {
        let (first, start) = (self.next, self.piece.end);
        if self.peek() == Kind::OpenBracket {
            self.guarded = true;
            self.take();
            self.guarded = false;
            self.eat_name();
            self.expect(Kind::CloseBracket, "`]` to close the node's label");
        }
        self.operands();
        if self.peek() != Kind::Equals {
            self.without_equals(first);
        } else {
            self.guarded = true;
            self.take();
            self.call();
        }
        if self.gave_up {
            if self.piece.end == start {
                self.skip_junk(true);
            }
            self.recover_node();
        }
    }

    fn operands(&mut self) {
        self.eat_name();
        while self.eat(Kind::Comma) {
            self.eat_name();
        }
    }

    /// From the operator on.
    fn call(&mut self) {
        if !matches!(self.peek(), Kind::OpenParen | Kind::OpenAngle) {
            self.operator = self.peek().is_name().then_some(self.next);
            if self.peek() == Kind::Dot {
                self.make_up(Kind::Word)
            } else {
                self.expect_name("an operator after `=`")
            }
            while self.eat(Kind::Dot) {
                self.operator = self.peek().is_name().then_some(self.next);
                self.expect_name("an operator after the domain");
            }
            if self.eat(Kind::Colon) {
                self.expect_name("the name of an overload after `:`");
            }
        }
        let has_attributes = self.attributes();
        self.expect(Kind::OpenParen, "`(` to open the inputs of {op}");
        self.operands();
        if matches!(self.peek(), Kind::Integer | Kind::Float) {
            let message = "an operand must be a name: define this number with a Constant node or an initializer";
            self.give_up(fault::error(code::SYNTAX_ERROR, self.next.range(), message));
        } else if self.peek() == Kind::Equals && self.next.indent.is_none() {
            let message = "attributes go between `<` and `>`, not among the inputs";
            self.give_up(fault::error(code::SYNTAX_ERROR, self.next.range(), message));
        }
        // Whatever follows the inputs is the next unit's, unless it is `<`, so there is no need to look further.
        self.guarded = false;
        self.expect(Kind::CloseParen, "`)` to close the inputs of {op}");
        if self.attributes_follow() {
            if has_attributes {
                let message = "a node's attributes go either before its inputs or after them, not both";
                return self.give_up(fault::error(code::SYNTAX_ERROR, self.next.range(), message));
            }
            self.guarded = true;
            self.attributes();
        }
    }

    /// Whether a `<` opens attributes, not the header of a function after a body left open.
    fn attributes_follow(&mut self) -> bool {
        self.peek() == Kind::OpenAngle
            && !(self.next.indent == Some(0) && lookahead::starts_header(&mut self.reader.lexer, self.next))
    }

    fn attributes(&mut self) -> bool {
        let open = self.next;
        if self.peek() != Kind::OpenAngle {
            return false;
        }
        self.in_attributes = true;
        self.take();
        if self.peek().is_name() {
            self.separated(Kind::CloseAngle, "`>` to close the attributes of {op}", &mut Self::attribute);
            self.in_attributes = false;
            return true;
        }
        if self.peek() == Kind::CloseAngle {
            let range = open.start as usize..self.next.end as usize;
            let fault = fault::error(code::SYNTAX_ERROR, range, "a list of attributes cannot be empty");
            self.piece.faults.push(fault.replacing("Remove the empty list", true, ""));
            self.skip();
        } else {
            self.fail("an attribute of {op}");
        }
        self.piece.tokens.pop();
        false
    }

    /// Mends a statement that goes wrong before its `=`, keeping the names that it seems to define.
    fn without_equals(&mut self, first: Token) {
        let line = self.reader.lexer.line(first.start as usize, 4096);
        let after_label = |text| str::rsplit(text, ']').next().unwrap_or_default();
        let could_name = first.kind.is_name()
            || matches!(first.kind, Kind::OpenBracket | Kind::UnclosedString | Kind::Integer | Kind::BadNumber);
        if let Some((left, _)) = line.split_once('=').filter(|(left, _)| could_name && !left.contains(['(', '<', '#']))
        {
            let last_word = |name| str::split_whitespace(name).last().map(|word| word.trim_matches('"').to_owned());
            self.piece.salvaged = after_label(left).split(',').filter_map(last_word).collect();
        }
        let is_type = first.kind == Kind::Word && tensorlint_graph::DType::from_name(self.text(&first)).is_some();
        if is_type && !self.piece.salvaged.is_empty() {
            let message = "a node's results take no type: declare it in the graph's outputs or between `<` and `>`";
            self.give_up(fault::error(code::SYNTAX_ERROR, first.range(), message));
        } else if self.piece.tokens.is_empty() {
            self.fail("a statement such as `y = Relu(x)`");
        } else if self.peek() == Kind::Dot {
            self.give_up(fault::error(
                code::SYNTAX_ERROR,
                self.next.range(),
                "a name with `.` in it needs double quotes",
            ));
        } else {
            self.fail("`=` after the names of the node's results");
        }
        if !self.piece.tokens.is_empty() || !self.piece.salvaged.is_empty() {
            [Kind::Equals, Kind::OpenParen, Kind::CloseParen].into_iter().for_each(|kind| self.make_up(kind));
        }
    }

    /// Skips the rest of a broken node.
    fn recover_node(&mut self) {
        self.guarded = false;
        let mut previous = self.piece.tokens.iter().rfind(|token| token.start < token.end).map(|token| token.kind);
        let mut bodies = 0_usize;
        loop {
            let token = self.next;
            let outdented = token.indent.zip(self.indent).is_some_and(|(own, unit)| own <= unit);
            let may_start = if token.indent.is_some() {
                bodies == 0 || outdented || self.indent.is_none()
            } else {
                bodies == 0 && self.piece.salvaged.is_empty()
            };
            match token.kind {
                Kind::End => break,
                Kind::CloseBrace if bodies > 0 => bodies -= 1,
                Kind::CloseBrace if self.depth > 0 || lookahead::ends_definition(&mut self.reader.lexer, token) => {
                    break;
                }
                _ if may_start && self.next_starts_statement() => break,
                _ if outdented && bodies == 0 && self.starts_half_statement(token) => break,
                _ => {}
            }
            let opens_body = matches!(previous, Some(Kind::CloseParen | Kind::CloseAngle));
            bodies += usize::from(token.kind == Kind::OpenBrace && opens_body);
            previous = Some(token.kind);
            self.skip_junk(!opens_body);
        }
    }

    /// Whether a line that is no further right than the broken node starts another half-typed one.
    fn starts_half_statement(&mut self, token: Token) -> bool {
        token.kind == Kind::OpenBracket
            || token.kind.is_name() && self.indent != Some(0) && self.after(token).kind == Kind::Equals
    }
}
