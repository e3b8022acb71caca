//! What a trail follows: one aspect of one value.

use tensorlint_dims::Dim;
use tensorlint_graph::{Dialect, Ratio, Scalar, Type, Value, show_shape};
use tensorlint_ops::Aspect;

use crate::engine::ValueView;

const SHOWN_ELEMENTS: usize = 6;

#[derive(Clone)]
pub(crate) struct Lead<'a> {
    pub value: ValueView<'a>,
    pub aspect: Aspect,
}

/// What a [`Lead`] is found to be. A node that gives the same as one of its operands has passed that on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Observed {
    /// A dim, a rank, or an element that is a whole number.
    Size(Dim),
    Element(Element),
    Ratio(Ratio),
    /// The first elements of a constant, and whether it has more.
    Elements(Vec<Observed>, bool),
    Sizes(Vec<Dim>),
    /// The least and the greatest element.
    Span(Dim, Dim),
    /// A type without its shape.
    Kind(Type),
    Unknown,
}

/// An element that equals the same number in another dtype.
#[derive(Clone, Debug)]
pub(crate) struct Element(Scalar);

impl PartialEq for Element {
    fn eq(&self, other: &Element) -> bool {
        match (&self.0, &other.0) {
            (Scalar::Float(a, a_dtype), Scalar::Float(b, b_dtype)) => {
                a_dtype.round(*b).total_cmp(a).is_eq() || b_dtype.round(*a).total_cmp(b).is_eq()
            }
            (a, b) => a == b,
        }
    }
}

impl<'a> Lead<'a> {
    pub fn new(value: &ValueView<'a>, aspect: Aspect) -> Lead<'a> {
        Lead { value: value.clone(), aspect }
    }

    /// The size that it stands for, if it is a dim or an integer element.
    pub fn size(&self) -> Option<Dim> {
        let fact = self.value.fact();
        match (self.aspect, &fact.value) {
            (Aspect::Dim(axis), _) => fact.ty.dims()?.get(axis).cloned(),
            (Aspect::Element(at), Value::Sizes(dims)) => dims.get(at).cloned(),
            (Aspect::Element(at), Value::Const(tensor)) => Some(Dim::from(tensor.int(at)? as i64)),
            _ => None,
        }
    }

    pub fn observed(&self) -> Observed {
        if let Some(size) = self.size() {
            return Observed::of_size(size);
        }
        let fact = self.value.fact();
        match (self.aspect, &fact.value) {
            (Aspect::DType, _) => Observed::Kind(fact.ty.without_shape()),
            (Aspect::Rank, _) => fact.ty.dims().map_or(Observed::Unknown, |dims| Observed::Size(dims.len().into())),
            (Aspect::Dim(_), _) => Observed::Unknown,
            (Aspect::Element(at), Value::Const(tensor)) => Observed::of_element(tensor.get(at)),
            (Aspect::Element(at), Value::Ratios(ratios)) => match ratios.get(at) {
                Some(ratio) if ratio.denominator == 1 => Observed::of_size(ratio.numerator.clone()),
                Some(ratio) => Observed::Ratio(ratio.clone()),
                None => Observed::Unknown,
            },
            (_, Value::Const(tensor)) if tensor.len() == 1 => Observed::of_element(tensor.get(0)),
            (_, Value::Const(tensor)) => {
                let first = (0..tensor.len().min(SHOWN_ELEMENTS)).map(|at| Observed::of_element(tensor.get(at)));
                Observed::Elements(first.collect(), tensor.len() > SHOWN_ELEMENTS)
            }
            (_, Value::Sizes(dims)) if dims.len() <= SHOWN_ELEMENTS => Observed::Sizes(dims.to_vec()),
            (_, Value::Span { least, greatest }) => Observed::Span(least.clone(), greatest.clone()),
            _ => Observed::Unknown,
        }
    }

    /// What it is, for a message.
    pub fn shown(&self) -> String {
        self.observed().shown(self.value.scope().dialect())
    }
}

impl Observed {
    fn of_size(size: Dim) -> Observed {
        if size.is_printable() { Observed::Size(size) } else { Observed::Unknown }
    }

    fn of_element(element: Option<Scalar>) -> Observed {
        match element {
            Some(Scalar::Int(number)) if i64::try_from(number).is_ok() => Observed::Size(Dim::from(number as i64)),
            Some(Scalar::Float(number, _)) if number.fract() == 0.0 && number.abs() < 1e7 => {
                Observed::Size(Dim::from(number as i64))
            }
            Some(element) => Observed::Element(Element(element)),
            None => Observed::Unknown,
        }
    }

    fn shown(&self, dialect: Dialect) -> String {
        match self {
            Observed::Size(size) => size.to_string(),
            Observed::Element(Element(element)) => element.to_string(),
            Observed::Ratio(ratio) => format!("({})/{}", ratio.numerator, ratio.denominator),
            Observed::Elements(first, has_more) => {
                let first: Vec<_> = first.iter().map(|element| element.shown(dialect)).collect();
                format!("[{}{}]", first.join(", "), if *has_more { ", …" } else { "" })
            }
            Observed::Sizes(dims) => show_shape(dims),
            Observed::Span(least, greatest) => format!("{least} to {greatest}"),
            Observed::Kind(ty) => dialect.type_name(ty).replace("[]", ""),
            Observed::Unknown => "?".into(),
        }
    }
}
