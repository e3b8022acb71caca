//! Lowering types and tensors.

use std::sync::Arc;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Literal, Name, TensorType, Type, Unavailable, limits};
use tensorlint_graph::{closest, code};

use super::Lower;
use crate::external::External;
use crate::onnx_text::elements::{self, Elements};
use crate::onnx_text::fault::{self, excerpt};
use crate::onnx_text::lexer::Kind;
use crate::onnx_text::syntax::{Field, Rule, Syntax};

fn unread() -> Unavailable {
    Unavailable::Absent("its elements could not be read".into())
}

/// The data of an initializer whose type could not be read, so that it still defines its name.
pub(super) fn stand_in() -> Arc<Literal> {
    Literal::new(Name::EMPTY, DType::Float, Vec::new(), unread())
}

/// The dtype that other tools, or a slip of the fingers, spell so.
pub(super) fn meant_dtype(word: &str) -> Option<&'static str> {
    match word.to_ascii_lowercase().as_str() {
        "float32" | "f32" | "fp32" | "single" => Some("float"),
        "float64" | "f64" | "fp64" => Some("double"),
        "half" | "f16" | "fp16" => Some("float16"),
        "bf16" => Some("bfloat16"),
        "int" | "long" | "i64" => Some("int64"),
        "i32" => Some("int32"),
        "boolean" => Some("bool"),
        "str" => Some("string"),
        _ => closest(word, DType::all().map(DType::name)),
    }
}

impl Lower<'_, '_> {
    /// As [`Lower::ty`], but shared with the earlier declarations that spell it alike.
    pub(super) fn declared_type(&mut self, syntax: Syntax<'_>) -> Arc<Type> {
        const LONGEST: usize = 256;
        let Some(spelling) = self.spelling(syntax, LONGEST) else { return Arc::new(self.ty(syntax)) };
        if let Some(known) = self.reader.repeats.types.get(&spelling) {
            return known;
        }
        let ty = Arc::new(self.ty(syntax));
        if self.piece.faults.is_empty() {
            self.reader.repeats.types.remember(&spelling, &ty);
        }
        ty
    }

    pub(super) fn ty(&mut self, syntax: Syntax<'_>) -> Type {
        let mut inner = |field| Box::new(syntax.get(field).map_or(Type::Unknown, |inner| self.ty(inner)));
        match syntax.rule() {
            Rule::SequenceType => Type::Sequence(inner(Field::Element)),
            Rule::OptionalType => Type::Optional(inner(Field::Element)),
            Rule::MapType => {
                let value = inner(Field::Value);
                Type::Map(syntax.get(Field::Key).and_then(|key| self.dtype(key)), value)
            }
            Rule::SparseTensorType => {
                syntax.get(Field::Element).map_or(Type::Unknown, |it| Type::Sparse(self.tensor_type(it)))
            }
            Rule::OpaqueType => {
                let dotted = |field| {
                    let parts = syntax.get(field).into_iter().flat_map(Syntax::children);
                    Name::new(&parts.map(|part| self.string(part)).collect::<Vec<_>>().join("."))
                };
                Type::Opaque(dotted(Field::Domain), dotted(Field::Name))
            }
            _ => Type::Tensor(self.tensor_type(syntax)),
        }
    }

    fn dtype(&mut self, syntax: Syntax<'_>) -> Option<DType> {
        let word = self.text(syntax);
        let dtype = DType::from_name(word);
        if dtype.is_none() && word != "undefined" {
            let fault = |message| fault::error(code::SYNTAX_ERROR, self.range(syntax), message);
            self.error(match meant_dtype(word) {
                Some(meant) => {
                    let is_certain = matches!(word, "float32" | "float64") || word.eq_ignore_ascii_case(meant);
                    fault(format!("{} is not an element type: write `{meant}`", excerpt(word))).write(is_certain, meant)
                }
                None => fault(format!("{} is not an element type such as `float` or `int64`", excerpt(word))),
            });
        }
        dtype
    }

    fn tensor_type(&mut self, syntax: Syntax<'_>) -> TensorType {
        let dtype = syntax.get(Field::Element).and_then(|element| self.dtype(element));
        let Some(shape) = syntax.get(Field::Shape) else { return TensorType { dtype, shape: Some(Vec::new()) } };
        let rank = shape.children().count();
        if rank > limits::RANK {
            let message = format!("this shape has {rank} axes, and the limit is {}", limits::RANK);
            self.error(fault::error(code::LIMIT_EXCEEDED, self.range(shape), message));
        }
        let dim = |dim: Syntax<'_>| match dim.rule() {
            Rule::Integer if self.text(dim).parse::<i64>().is_ok() => Dim::from(self.integer(dim)),
            Rule::Integer => {
                self.integer(dim);
                Dim::UNKNOWN
            }
            Rule::UnknownDim => Dim::UNKNOWN,
            _ if self.string(dim).is_empty() => Dim::UNKNOWN,
            _ => Dim::named(&self.string(dim)),
        };
        TensorType { dtype, shape: (1..=limits::RANK).contains(&rank).then(|| shape.children().map(dim).collect()) }
    }

    /// The data of `owner`, a tensor or a declaration whose type is `ty`.
    pub(super) fn literal(&mut self, owner: Syntax<'_>, name: Name, ty: &Type) -> Option<Arc<Literal>> {
        let (Some(dtype), Some(shape)) = (ty.dtype(), ty.sizes()) else {
            let message = match ty.as_tensor() {
                None => "only a tensor can have elements: expected a type such as `float[2]`",
                Some(TensorType { dtype: None, .. }) => "a tensor with elements needs an element type",
                Some(TensorType { shape: None, .. }) => {
                    "`[]` is an unknown shape: give the sizes, or for a scalar no brackets"
                }
                Some(_) => "a tensor with elements needs a whole number, not negative, for every dim",
            };
            self.error(fault::error(
                code::INVALID_LITERAL,
                self.range(owner.get(Field::Type).unwrap_or(owner)),
                message,
            ));
            return None;
        };
        let data = owner.get(Field::Data);
        let absent = |reason| Some(Literal::new(name, dtype, shape.clone(), reason));
        if self.piece.broken {
            return absent(unread());
        }
        if let Some(entries) = data.filter(|data| data.rule() == Rule::ExternalData) {
            let entries = self.string_pairs(entries);
            return Some(Literal::new(
                name,
                dtype,
                shape,
                External::payload(entries, self.reader.options.folder.as_deref()),
            ));
        }
        let Some(data) = data else {
            if !shape.contains(&0) {
                let message = "this tensor has no elements: expected them between `{` and `}`";
                self.error(fault::error(code::INVALID_LITERAL, self.range(owner), message));
                return absent(unread());
            }
            return Some(Literal::new(name, dtype, shape, Elements::none()));
        };
        let token = *self.token(data);
        let text = self.text(data);
        if token.kind == Kind::Ellipsis || text.trim_matches(['{', '}', ' ']) == "..." {
            if token.kind == Kind::Data {
                self.error(fault::nonstandard(token.range(), "`...` in place of elements", None));
            }
            return absent(Unavailable::Absent("the text leaves its elements out".into()));
        }
        let faults = elements::check(text, token.start as usize, dtype, &shape);
        let elements = Elements::new(text, self.reader.rope, token.range());
        faults.into_iter().for_each(|fault| self.error(fault));
        if self.piece.broken { absent(unread()) } else { Some(Literal::new(name, dtype, shape, elements)) }
    }

    /// The entries of a dictionary of strings.
    pub(super) fn string_pairs(&mut self, dictionary: Syntax<'_>) -> Vec<(String, String)> {
        let mut pairs = Vec::new();
        for pair in dictionary.children() {
            let (Some(key), Some(value)) = (pair.get(Field::Key), pair.get(Field::Value)) else { continue };
            if value.rule() != Rule::String {
                let fault = fault::error(code::SYNTAX_ERROR, self.range(value), "this value must be in double quotes");
                self.error(fault.write(true, &format!("\"{}\"", self.text(value))));
            }
            pairs.push((self.string(key).into_owned(), self.string(value).into_owned()));
        }
        pairs
    }
}
