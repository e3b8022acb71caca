//! What a reader hands to the builder: names, types and statements, each with where it is written.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_graph::{AttrValue, Attribute, Name, Node, Type};

/// Something, and where it is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Spanned<T> {
    pub value: T,
    pub range: Range<usize>,
}

impl<T> Spanned<T> {
    pub fn new(value: impl Into<T>, range: Range<usize>) -> Spanned<T> {
        Spanned { value: value.into(), range }
    }
}

/// A type as the file prints it.
#[derive(Clone, Debug, Default)]
pub(super) struct Printed {
    pub ty: Type,
    pub range: Range<usize>,
    /// The range of each dim; may be empty.
    pub dims: Vec<Range<usize>>,
}

/// An argument that is a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Operand {
    /// Empty if it is given by position.
    pub keyword: Name,
    /// An empty name if it is left out.
    pub value: Spanned<Name>,
}

impl From<Spanned<Name>> for Operand {
    fn from(value: Spanned<Name>) -> Operand {
        Operand { keyword: Name::EMPTY, value }
    }
}

/// An attribute, and where it, its name and its value are written. An empty `whole` is one that is not in the text.
#[derive(Clone, Debug)]
pub(super) struct Written {
    pub attribute: Attribute,
    pub whole: Range<usize>,
    pub name: Range<usize>,
    pub value: Range<usize>,
}

impl From<Attribute> for Written {
    fn from(attribute: Attribute) -> Written {
        Written { attribute, whole: 0..0, name: 0..0, value: 0..0 }
    }
}

/// A node as it is written.
#[derive(Clone, Debug, Default)]
pub(super) struct Statement {
    pub whole: Range<usize>,
    /// As the file spells it.
    pub op: Spanned<Name>,
    pub label: Option<Spanned<Name>>,
    pub operands: Vec<Operand>,
    pub results: Vec<Spanned<Name>>,
    pub attributes: Vec<Written>,
    /// It has a syntax error, which the reader reports.
    pub broken: bool,
}

impl Statement {
    /// Lets its adapter see the type that is printed for its first result.
    pub fn print(&mut self, ty: &Type) {
        self.attributes.push(Attribute::new(Node::PRINTED, AttrValue::Type(Arc::new(ty.clone()))).into());
    }
}
