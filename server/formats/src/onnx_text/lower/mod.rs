//! Turns a unit's syntax tree into a node, a declaration or a definition, and checks what the grammar cannot.

mod attribute;
mod definition;
mod types;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use tensorlint_graph::code;
use tensorlint_graph::{DType, Decl, ItemId, Name, Names, Node, Role};

use super::fault::{self, excerpt};
use super::lexer::{Kind, Token, unquote};
use super::reader::Reader;
use super::skim::Piece;
use super::syntax::{self, Field, Goal, Syntax};
use super::units::{Holds, Item, Scope};
use crate::{Severity, TextFault, print};

/// Lowers a piece, adding to its faults. `old` is what the same unit was before the edit.
pub(crate) fn lower(reader: &mut Reader<'_>, scope: Scope, id: ItemId, piece: &mut Piece, old: Option<&Item>) -> Item {
    let tree = if piece.tokens.is_empty() { None } else { syntax::parse(goal(scope), &piece.tokens) };
    let mut lower = Lower { reader, piece };
    if let (None, Some(first)) = (&tree, lower.piece.tokens.first()) {
        lower.error(fault::error(code::SYNTAX_ERROR, first.range(), "this is not valid ONNX text"));
    }
    match (scope.holds, tree.as_ref().map(|tree| tree.root())) {
        (Holds::Root, root) => Item::Model(Arc::new(lower.model(root, id, old))),
        (_, None) => Item::Junk,
        (Holds::Functions, Some(root)) => Item::Function(Arc::new(lower.function(root, id))),
        (Holds::Nodes { .. }, Some(root)) => Item::Node(Arc::new(lower.node(root, id))),
        (Holds::Declarations { role, of_function }, Some(root)) => {
            let decl = lower.declaration(root, id, role, of_function);
            if decl.name.is_empty() && lower.piece.broken { Item::Junk } else { Item::Decl(Arc::new(decl)) }
        }
    }
}

/// The part of the grammar that the units of a scope belong to.
pub(crate) fn goal(scope: Scope) -> Goal {
    match scope.holds {
        Holds::Root | Holds::Functions => Goal::Definition,
        Holds::Declarations { .. } => Goal::Declaration,
        Holds::Nodes { .. } => Goal::Node,
    }
}

/// The index of each operand's token among `tokens[range]`. One that is left out has the comma after it.
pub(crate) fn operand_tokens(tokens: &[Token], list: Syntax<'_>) -> impl Iterator<Item = usize> {
    let first = list.first();
    (first..=list.last()).filter(move |&index| match tokens[index].kind {
        Kind::Comma => index == first || !tokens[index - 1].kind.is_name(),
        kind => kind.is_name(),
    })
}

struct Lower<'a, 't> {
    reader: &'a mut Reader<'t>,
    piece: &'a mut Piece,
}

impl Lower<'_, '_> {
    fn token(&self, syntax: Syntax<'_>) -> &Token {
        &self.piece.tokens[syntax.first()]
    }

    /// The text of the first token.
    fn text(&self, syntax: Syntax<'_>) -> &str {
        self.reader.lexer.text(self.token(syntax))
    }

    fn string(&self, syntax: Syntax<'_>) -> Cow<'_, str> {
        unquote(self.text(syntax))
    }

    fn name(&self, syntax: Option<Syntax<'_>>) -> Name {
        syntax.map_or(Name::EMPTY, |syntax| Name::new(&self.string(syntax)))
    }

    fn range(&self, syntax: Syntax<'_>) -> Range<usize> {
        self.token(syntax).start as usize..self.piece.tokens[syntax.last()].end as usize
    }

    /// The text of its tokens with a space after each, unless that is longer than `longest` or the unit is broken.
    fn spelling(&self, syntax: Syntax<'_>, longest: usize) -> Option<SmallVec<[u8; 128]>> {
        let mut spelling = SmallVec::new();
        for token in &self.piece.tokens[syntax.first()..=syntax.last()] {
            if self.piece.broken || spelling.len() + token.range().len() > longest {
                return None;
            }
            spelling.extend_from_slice(self.reader.lexer.text(token).as_bytes());
            spelling.push(b' ');
        }
        Some(spelling)
    }

    /// Records a fault. A unit gets one error, as later ones may follow from it.
    fn error(&mut self, fault: TextFault) {
        if !self.piece.broken {
            self.piece.broken = fault.severity == Severity::Error;
            self.piece.faults.push(fault);
        }
    }

    fn syntax_error(&mut self, syntax: Syntax<'_>, message: impl Into<String>) {
        self.error(fault::error(code::SYNTAX_ERROR, self.range(syntax), message));
    }

    fn integer(&mut self, syntax: Syntax<'_>) -> i64 {
        self.text(syntax).parse().unwrap_or_else(|_| {
            let message = format!("{} does not fit in 64 bits", excerpt(self.text(syntax)));
            self.error(fault::error(code::INVALID_LITERAL, self.range(syntax), message));
            0
        })
    }

    fn operands(&self, list: Option<Syntax<'_>>) -> Names {
        let name = |index: usize| match &self.piece.tokens[index] {
            token if token.kind == Kind::Comma => Name::EMPTY,
            token => Name::new(&unquote(self.reader.lexer.text(token))),
        };
        list.map_or_else(Names::new, |list| operand_tokens(&self.piece.tokens, list).map(name).collect())
    }

    fn node(&mut self, root: Syntax<'_>, id: ItemId) -> Node {
        let mut node = Node { id, ..Node::default() };
        if let Some(label) = root.get(Field::Label).and_then(|label| label.get(Field::Name)) {
            node.name = self.string(label).into();
        }
        node.inputs = self.operands(root.get(Field::Inputs));
        node.outputs = match self.piece.salvaged.as_slice() {
            [] => self.operands(root.get(Field::Outputs)),
            names => names.iter().map(|name| Name::new(name)).collect(),
        };
        if let Some(operator) = root.get(Field::Operator) {
            node.op = self.name(operator.get(Field::Name));
            node.overload = self.name(operator.get(Field::Overload));
            let parts = operator.all(Field::Domain).map(|part| self.string(part)).skip_while(|part| part.is_empty());
            node.domain = Name::new(&parts.collect::<Vec<_>>().join("."));
        }
        if let Some(attributes) = root.get(Field::Attributes) {
            node.attributes.reserve_exact(attributes.children().count());
            node.attributes.extend(attributes.children().map(|attribute| self.attribute(attribute)));
        }
        node.broken = self.piece.broken;
        node
    }

    fn declaration(&mut self, root: Syntax<'_>, id: ItemId, role: Role, of_function: bool) -> Decl {
        let (ty_syntax, name_syntax) = (root.get(Field::Type), root.get(Field::Name));
        let name = self.piece.salvaged.first().map_or_else(|| self.name(name_syntax), |name| Name::new(name));
        let mut ty = ty_syntax.map(|ty| self.declared_type(ty)).unwrap_or_default();
        if self.piece.broken && self.piece.tokens.iter().all(|token| token.kind != Kind::Equals) {
            ty = Arc::default();
        }
        if let (None, Some(word)) = (ty_syntax, name_syntax.filter(|_| !of_function || role == Role::Local)) {
            let text = self.text(word);
            if DType::from_name(text).is_some() || text == "undefined" {
                self.syntax_error(word, format!("expected a name after the type {}", excerpt(text)));
                return Decl::default();
            } else if print::is_type_word(text) {
                let quoted = format!("\"{text}\"");
                self.error(fault::nonstandard(self.range(word), "a type word as a bare name", Some(&quoted)));
            }
        }
        let equals = self.piece.tokens.iter().find(|token| token.kind == Kind::Equals).map(Token::range);
        let data = equals.and_then(|equals| {
            if of_function {
                let message = "a function cannot have initializers: use a Constant node";
                self.error(fault::error(code::SYNTAX_ERROR, equals, message));
            } else if role == Role::Output {
                self.error(fault::error(code::SYNTAX_ERROR, equals, "an output cannot have a value here"));
                return None;
            }
            self.literal(root, Name::EMPTY, &ty)
        });
        let lost_data = self.piece.broken && data.is_none() && role == Role::Local;
        if lost_data
            && (self.piece.tokens.iter().any(|token| token.kind == Kind::Equals) || !self.piece.salvaged.is_empty())
        {
            return Decl { id, name, ty: Arc::default(), data: Some(types::stand_in()) };
        }
        Decl { id, name, ty, data }
    }
}
