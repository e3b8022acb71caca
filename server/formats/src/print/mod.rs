//! Graph items as ONNX text that `onnx.parser` reads.

mod graph;
mod tensor;
mod words;

use tensorlint_graph::{Attribute, Decl, Literal, Model, Node, Type};

pub use words::{is_bare, is_type_word};

/// `external_data` entries: keys and values.
pub type Entries = Vec<(String, String)>;

/// A name, in quotes unless it is an identifier.
pub fn name(name: &str) -> String {
    printed(|printer| printer.name(name))
}

/// A string literal.
pub fn string(text: &str) -> String {
    printed(|printer| printer.string(text))
}

/// A type. A dim that is an expression becomes a quoted name; [`Type::Unknown`] is empty.
pub fn ty(ty: &Type) -> String {
    printed(|printer| printer.ty(ty))
}

/// A tensor as an attribute's value: `float[2] {1.0, 2.0}`.
pub fn literal(literal: &Literal) -> String {
    printed(|printer| printer.literal(literal))
}

/// A tensor's elements alone, as after an initializer's `=`: `{1.0, 2.0}` or `["location": "w.bin"]`.
pub fn data(literal: &Literal) -> String {
    printed(|printer| printer.data(literal))
}

/// An attribute: `to = 1`.
pub fn attribute(attribute: &Attribute) -> String {
    printed(|printer| printer.attribute(attribute.name, &attribute.value))
}

/// A node: `y = Cast <to = 1> (x)`. Subgraphs take several lines, indented as if the node were not.
pub fn node(node: &Node) -> String {
    printed(|printer| printer.node(node))
}

/// A declaration: `float[N] x` or `float[2] w = {1.0, 2.0}`.
pub fn decl(decl: &Decl) -> String {
    printed(|printer| printer.decl(decl))
}

/// A whole model, one initializer or node to a line.
pub fn model(model: &Model) -> String {
    let producer = model.header.producer.iter().map(|name| format!("producer_name: {}", string(name)));
    model_with(model, &producer.collect::<Vec<_>>(), &|_| None)
}

/// As [`model`], with further header fields, and with the entries that `refer` gives in place of a tensor's elements.
pub(crate) fn model_with(model: &Model, header: &[String], refer: &dyn Fn(&Literal) -> Option<Entries>) -> String {
    let mut printer = Printer { text: String::new(), depth: 0, refer };
    printer.model(model, header);
    printer.text
}

struct Printer<'a> {
    text: String,
    /// The levels of indentation.
    depth: usize,
    refer: &'a dyn Fn(&Literal) -> Option<Entries>,
}

fn printed(print: impl FnOnce(&mut Printer<'_>)) -> String {
    let mut printer = Printer { text: String::new(), depth: 0, refer: &|_| None };
    print(&mut printer);
    printer.text
}

impl Printer<'_> {
    fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn show(&mut self, value: impl std::fmt::Display) {
        use std::fmt::Write;
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{value}");
    }

    fn new_line(&mut self) {
        self.text.push('\n');
        (0..self.depth).for_each(|_| self.text.push_str("  "));
    }

    fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, separator: &str, print: impl Fn(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            self.push(if index == 0 { "" } else { separator });
            print(self, item);
        }
    }

    /// Each item on an indented line of its own, and then a line for the closing bracket.
    fn lines<T>(&mut self, items: impl IntoIterator<Item = T>, separator: &str, print: impl Fn(&mut Self, T)) {
        self.depth += 1;
        self.separated(items, separator, |printer, item| {
            printer.new_line();
            print(printer, item);
        });
        self.depth -= 1;
        self.new_line();
    }
}

#[cfg(test)]
mod tests {
    use tensorlint_dims::Dim;
    use tensorlint_graph::{AttrValue, DType, Tensor};

    use super::*;

    #[test]
    fn names_are_quoted_only_when_they_must_be() {
        let spelled = ["x_1", "0", "a.b", "", "say \"a\\b\""].map(name);
        assert_eq!(spelled, ["x_1", "\"0\"", "\"a.b\"", "\"\"", r#""say \"a\\b\"""#]);
    }

    #[test]
    fn an_untyped_value_named_like_a_type_is_quoted() {
        assert_eq!(decl(&Decl { name: "seq".into(), ..Decl::default() }), "\"seq\"");
    }

    #[test]
    fn a_scalar_differs_from_unknown_rank_and_expressions_are_quoted() {
        assert_eq!(ty(&Type::tensor(DType::Float, Vec::new())), "float");
        assert_eq!(ty(&Type::tensor(None, None)), "undefined[]");
        let dims = vec![Dim::named("N"), Dim::named("N") + Dim::from(1), Dim::UNKNOWN, Dim::from(3)];
        assert_eq!(ty(&Type::tensor(DType::Bool, dims)), "bool[N,\"N+1\",?,3]");
    }

    #[test]
    fn narrow_elements_are_bit_patterns_or_packed_bytes() {
        let spelled = |dtype| literal(&Literal::of(Tensor::from_f64(dtype, &[2], vec![1.0, 2.0])));
        assert_eq!(spelled(DType::Float16), "float16[2] {15360, 16384}");
        assert_eq!(spelled(DType::Int4), "int4[2] {33}");
    }

    #[test]
    fn only_an_empty_list_is_annotated() {
        let cast = Node::new("Op", &["x".into(), "".into()], &["y".into()]).with("alpha", 1.0);
        let cast = cast.with("axes", AttrValue::Ints([].into()));
        assert_eq!(node(&cast), "y = Op <alpha = 1.0, axes: ints = []> (x, \"\")");
    }
}
