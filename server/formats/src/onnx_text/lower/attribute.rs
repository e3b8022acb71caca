//! Lowering attributes. As in onnx's parser, the literal and its annotation decide the type, never the schema.

use std::sync::Arc;

use tensorlint_graph::{AttrKind, AttrValue, Attribute};
use tensorlint_graph::{closest, code};

use super::Lower;
use super::types::meant_dtype;
use crate::external;
use crate::onnx_text::fault::{self, excerpt};
use crate::onnx_text::lexer::{Kind, is_number_word, is_word_byte};
use crate::onnx_text::syntax::{Field, Rule, Syntax};
use crate::print::is_type_word;
use crate::repeats::LONGEST_TENSOR;

/// The kind of each element of a list of this kind.
fn element_kind(kind: AttrKind) -> AttrKind {
    match kind {
        AttrKind::Floats => AttrKind::Float,
        AttrKind::Ints => AttrKind::Int,
        AttrKind::Strings => AttrKind::String,
        AttrKind::Tensors => AttrKind::Tensor,
        AttrKind::Graphs => AttrKind::Graph,
        AttrKind::SparseTensors => AttrKind::SparseTensor,
        AttrKind::Types => AttrKind::Type,
        single => single,
    }
}

/// Whether onnx's parser reads this as a subgraph's name: it tries types and numbers first.
fn can_name_subgraph(text: &str) -> bool {
    let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    let like_number =
        is_number_word(&text.as_bytes()[..letters]) && !text.as_bytes().get(letters).is_some_and(u8::is_ascii_digit);
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(is_word_byte)
        && !is_type_word(text)
        && !like_number
}

impl Lower<'_, '_> {
    pub(super) fn attribute(&mut self, syntax: Syntax<'_>) -> Attribute {
        let kind = syntax.get(Field::Type).and_then(|word| self.attribute_kind(word));
        let value = match syntax.get(Field::Value) {
            None => AttrValue::Unread(kind),
            Some(list) if list.rule() == Rule::List => self.list(list, kind),
            Some(value) => self.value(value, kind),
        };
        Attribute { name: self.name(syntax.get(Field::Name)), value }
    }

    fn attribute_kind(&mut self, syntax: Syntax<'_>) -> Option<AttrKind> {
        let word = self.text(syntax);
        let kind = AttrKind::from_name(word);
        if kind.is_none() {
            let message = format!("{} is not an attribute type such as `int`, `floats` or `tensor`", excerpt(word));
            let fault = fault::error(code::SYNTAX_ERROR, self.range(syntax), message);
            let kinds = (1..).map_while(AttrKind::from_code).map(AttrKind::name);
            let stem = word.trim_end_matches(|last: char| last.is_ascii_digit());
            self.error(match AttrKind::from_name(stem).map(AttrKind::name).or_else(|| closest(stem, kinds)) {
                Some(meant) => fault.write(false, meant),
                None => fault,
            });
        }
        kind
    }

    fn value(&mut self, syntax: Syntax<'_>, expected: Option<AttrKind>) -> AttrValue {
        let value = match syntax.rule() {
            Rule::Integer if expected != Some(AttrKind::Float) => AttrValue::Int(self.integer(syntax)),
            Rule::Integer | Rule::Float => AttrValue::Float(self.float(syntax)),
            Rule::String => AttrValue::String(self.string(syntax).into()),
            Rule::Reference => AttrValue::Reference(self.name(syntax.get(Field::Name)), expected),
            Rule::Graph => self.subgraph(syntax),
            Rule::Tensor => self.shared_tensor(syntax),
            Rule::TensorType if syntax.first() == syntax.last() && !is_type_word(self.text(syntax)) => {
                self.bare_word(syntax)
            }
            _ => AttrValue::Type(Arc::new(self.ty(syntax))),
        };
        if let Some((expected, found)) = expected.zip(value.kind()).filter(|&(expected, found)| {
            expected != found && (expected, found) != (AttrKind::Tensor, AttrKind::SparseTensor)
        }) {
            self.syntax_error(
                syntax,
                format!("expected a value of type `{}`, not `{}`", expected.name(), found.name()),
            );
        }
        value
    }

    fn float(&mut self, syntax: Syntax<'_>) -> f32 {
        let text = self.text(syntax);
        let value = text.parse::<f32>().unwrap_or_default();
        if value.is_infinite() && text.ends_with(|last: char| !last.is_ascii_alphabetic()) {
            let message = format!("{} is too large for a float, whose largest value is 3.4e38", excerpt(text));
            self.error(fault::error(code::INVALID_LITERAL, self.range(syntax), message));
        }
        value
    }

    /// Reports a word that is no value, such as `true` or a string without its quotes.
    fn bare_word(&mut self, syntax: Syntax<'_>) -> AttrValue {
        let (word, range) = (self.text(syntax), self.range(syntax));
        let dtype = meant_dtype(word).and_then(tensorlint_graph::DType::from_name);
        self.error(if matches!(word, "true" | "True" | "false" | "False") {
            fault::bad_number(range, word)
        } else if let Some(dtype) = dtype {
            let message =
                format!("{} is not a value; the code of `{}` is {}", excerpt(word), dtype.name(), dtype.code());
            fault::error(code::SYNTAX_ERROR, range, message).write(false, &dtype.code().to_string())
        } else {
            let message = format!("{} is not a value; a string needs double quotes", excerpt(word));
            fault::error(code::SYNTAX_ERROR, range, message).write(false, &format!("\"{word}\""))
        });
        AttrValue::Unread(None)
    }

    fn subgraph(&mut self, syntax: Syntax<'_>) -> AttrValue {
        let name = syntax.get(Field::Name);
        if !name.is_some_and(|name| can_name_subgraph(self.text(name))) {
            let bare = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
            let mut standard: String = self.name(name).chars().map(bare).collect();
            if !can_name_subgraph(&standard) {
                standard = format!("graph_{standard}").trim_end_matches('_').into();
            }
            let what = "a subgraph whose name is quoted, missing or reserved";
            self.error(match name {
                Some(name) => fault::nonstandard(self.range(name), what, Some(&standard)),
                None => {
                    let first = self.token(syntax).range();
                    fault::nonstandard(first.clone(), what, None).fixed_by("", true, first.start..first.start, "graph ")
                }
            });
        }
        AttrValue::Graph(self.graph(syntax))
    }

    fn shared_tensor(&mut self, syntax: Syntax<'_>) -> AttrValue {
        let Some(spelling) = self.spelling(syntax, LONGEST_TENSOR) else { return self.tensor(syntax) };
        if let Some(known) = self.reader.repeats.tensors.get(&spelling) {
            return AttrValue::Tensor(known);
        }
        let value = self.tensor(syntax);
        if let AttrValue::Tensor(literal) = &value
            && self.piece.faults.is_empty()
        {
            self.reader.repeats.tensors.remember(&spelling, literal);
        }
        value
    }

    fn tensor(&mut self, syntax: Syntax<'_>) -> AttrValue {
        let Some(ty_syntax) = syntax.get(Field::Type) else { return AttrValue::Unread(None) };
        let (name, data) = (syntax.get(Field::Name), syntax.get(Field::Data));
        let has_equals =
            self.piece.tokens[syntax.first()..=syntax.last()].iter().any(|token| token.kind == Kind::Equals);
        let needs_equals = !has_equals && data.is_none_or(|data| data.rule() == Rule::ExternalData);
        match (name, data) {
            (Some(name), _) if self.token(name).kind == Kind::String => {
                let range = self.range(name);
                let fault = fault::nonstandard(range.clone(), "a quoted name on a tensor attribute", None);
                let gap = self.range(ty_syntax).end;
                let from = if range.start == gap + 1 && !needs_equals { gap } else { range.start };
                self.error(fault.fixed_by("", true, from..range.end, if needs_equals { "= " } else { "" }));
            }
            (None, Some(data)) if needs_equals => {
                let open = self.token(data).range();
                let standard = if open.start == self.range(ty_syntax).end { " = [" } else { "= [" };
                self.error(fault::nonstandard(open, "external data with no `=` before it", Some(standard)));
            }
            _ => {}
        }
        let ty = self.ty(ty_syntax);
        match self.literal(syntax, self.name(name), &ty) {
            Some(literal) if literal.payload.external().is_some_and(external::is_sparse) => {
                AttrValue::SparseTensor(literal)
            }
            Some(literal) => AttrValue::Tensor(literal),
            None => AttrValue::Unread(Some(AttrKind::Tensor)),
        }
    }

    fn list(&mut self, syntax: Syntax<'_>, annotated: Option<AttrKind>) -> AttrValue {
        let mut expected = annotated.map(element_kind);
        if syntax.children().next().is_none() && expected == annotated {
            self.syntax_error(syntax, "an empty list needs a list type before its `=`, as in `axes: ints = []`");
        }
        let (mut ints, mut floats, mut strings, mut others) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for element in syntax.children() {
            let first = syntax.children().next().filter(|first| first.rule() == Rule::Integer);
            if let (Some(first), None, Rule::Float) = (first, annotated, element.rule()) {
                let message = "a list that starts with a whole number holds only whole numbers";
                let (fault, text) = (fault::error(code::SYNTAX_ERROR, self.range(element), message), self.text(first));
                self.error(fault.fixed_by(
                    format!("Start the list with {text}.0"),
                    true,
                    self.range(first),
                    &format!("{text}.0"),
                ));
            }
            match self.value(element, expected) {
                AttrValue::Int(value) => ints.push(value),
                AttrValue::Float(value) => floats.push(value),
                AttrValue::String(value) => strings.push(value),
                AttrValue::Reference(..) if expected.is_some() => {
                    self.syntax_error(element, "a list cannot hold a reference")
                }
                other => others.push(other),
            }
            let kinds =
                [(ints.len(), AttrKind::Int), (floats.len(), AttrKind::Float), (strings.len(), AttrKind::String)];
            expected = expected.or(kinds.iter().find(|(count, _)| *count > 0).map(|(_, kind)| *kind));
        }
        if !others.is_empty() {
            let message = "onnx.parser silently drops the tensors, graphs, types and references in a list";
            let open = self.token(syntax).range();
            self.error(fault::warning(code::INVALID_LITERAL, open, message));
        }
        match expected {
            Some(AttrKind::Int) => AttrValue::Ints(ints.into()),
            Some(AttrKind::Float) => AttrValue::Floats(floats.into()),
            Some(AttrKind::String) => AttrValue::Strings(strings.into()),
            _ => {
                let mut kinds = (1..).map_while(AttrKind::from_code).filter(|&kind| element_kind(kind) != kind);
                let first = others.first().and_then(AttrValue::kind);
                match kinds.find(|&kind| Some(element_kind(kind)) == first) {
                    Some(kind) => AttrValue::List(kind, others.into()),
                    None => AttrValue::Unread(annotated),
                }
            }
        }
    }
}
