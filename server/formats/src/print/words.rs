//! Names, strings and types.

use tensorlint_dims::{Dim, SymbolKind};
use tensorlint_graph::{DType, TensorType, Type};

use super::Printer;

/// Whether `name` is an identifier, which needs no quotes.
pub fn is_bare(name: &str) -> bool {
    name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether `word` begins a type.
pub fn is_type_word(word: &str) -> bool {
    matches!(word, "undefined" | "seq" | "map" | "optional" | "sparse_tensor" | "opaque")
        || DType::from_name(word).is_some()
}

impl Printer<'_> {
    pub(super) fn name(&mut self, name: &str) {
        if is_bare(name) { self.push(name) } else { self.string(name) }
    }

    /// A backslash only keeps the next character, so line breaks stand as they are.
    pub(super) fn string(&mut self, text: &str) {
        self.push("\"");
        let mut start = 0;
        for at in memchr::memchr2_iter(b'"', b'\\', text.as_bytes()) {
            self.push(&text[start..at]);
            self.push("\\");
            start = at;
        }
        self.push(&text[start..]);
        self.push("\"");
    }

    pub(super) fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Unknown => return,
            Type::Tensor(tensor) => return self.tensor_type(tensor),
            Type::Sparse(tensor) => {
                self.push("sparse_tensor(");
                self.tensor_type(tensor);
            }
            Type::Sequence(_) => self.push("seq("),
            Type::Optional(_) => self.push("optional("),
            Type::Map(key, _) => self.show(format_args!("map({}, ", key.map_or("undefined", DType::name))),
            Type::Opaque(domain, name) => {
                self.push("opaque(");
                self.separated([domain, name], ", ", |printer, part| printer.name(part));
            }
        }
        self.ty(ty.element().unwrap_or(&Type::Unknown));
        self.push(")");
    }

    fn tensor_type(&mut self, tensor: &TensorType) {
        self.push(tensor.dtype.map_or("undefined", DType::name));
        if tensor.shape.as_ref().is_none_or(|dims| !dims.is_empty()) {
            self.push("[");
            self.separated(tensor.shape.iter().flatten(), ",", Self::dim);
            self.push("]");
        }
    }

    fn dim(&mut self, dim: &Dim) {
        match (dim.as_i64(), dim.as_symbol()) {
            (Some(size), _) => self.show(size),
            (_, Some(symbol)) if symbol.kind() == SymbolKind::Named => self.name(symbol.name()),
            _ => match dim.to_string() {
                shown if shown.contains('?') => self.push("?"),
                shown => self.name(&shown),
            },
        }
    }
}
