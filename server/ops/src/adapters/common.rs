//! What all adapters are written with.

use std::borrow::Cow;

use tensorlint_graph::{DType, Fact, Node, Tensor, Type, Value, limits};

use crate::{Aspect, At, Cx, Fault, Level, code};

/// A constant vector of int64.
pub(super) fn ints(values: &[i64]) -> Fact {
    Tensor::int64s(values).into()
}

/// A constant of rank 0.
pub(super) fn scalar(dtype: DType, value: f64) -> Fact {
    Tensor::scalar(dtype, value).into()
}

/// Several values as one. A tuple that would nest too deep or hold too much is unknown, since tuples of tuples could
/// double in size with each line.
pub(super) fn tuple(items: Vec<Fact>) -> Fact {
    fn weight(fact: &Fact) -> usize {
        1 + fact.items().map_or(0, |items| items.iter().map(weight).sum())
    }
    let depth = |fact: &Fact| std::iter::successors(Some(&fact.ty), |ty| ty.element()).count();
    fn nesting(fact: &Fact) -> usize {
        1 + fact.items().and_then(|items| items.iter().map(nesting).max()).unwrap_or(0)
    }
    let mut total = 0;
    let is_too_much = |item: &Fact| {
        total += weight(item);
        total > 1 << 16 || depth(item).max(nesting(item)) >= limits::NESTING
    };
    if items.iter().any(is_too_much) {
        return Fact::UNKNOWN;
    }
    let element = items.iter().map(|item| item.ty.clone()).reduce(|a, b| a.join(&b)).unwrap_or_default();
    Fact { ty: Type::Sequence(Box::new(element)), value: Value::Items(items.into()) }
}

impl<'a> Cx<'a> {
    /// The operand that is given under `keyword`, unless it is left out.
    pub(super) fn keyword(&self, keyword: &str) -> Option<usize> {
        let operand = self.strings(Node::KEYWORDS)?.iter().position(|written| &**written == keyword)?;
        self.has(operand).then_some(operand)
    }

    /// The operand that is given at `position` or under `keyword`, unless it is left out.
    pub(super) fn argument(&self, position: usize, keyword: &str) -> Option<usize> {
        let written = self.strings(Node::KEYWORDS).and_then(|keywords| keywords.get(position));
        let is_positional = written.is_none_or(|written| written.is_empty());
        if is_positional && self.has(position) { Some(position) } else { self.keyword(keyword) }
    }

    /// The one element of an integer or bool operand.
    pub(super) fn int_of(&self, operand: usize) -> Option<i64> {
        if let [value] = *self.known_ints(operand)? { Some(value) } else { None }
    }

    /// The elements of an integer or bool operand.
    pub(super) fn ints_of(&self, operand: usize) -> Option<Vec<i64>> {
        self.known_ints(operand).map(Cow::into_owned)
    }

    /// The one element of a numeric operand.
    pub(super) fn float_of(&self, operand: usize) -> Option<f64> {
        let tensor = self.constant(operand).filter(|tensor| tensor.len() == 1 && tensor.strings().is_none())?;
        tensor.to_f64().first().copied()
    }

    /// The one element of a string operand.
    pub(super) fn text_of(&self, operand: usize) -> Option<&'a str> {
        if let [text] = self.constant(operand)?.strings()? { Some(text) } else { None }
    }

    /// `fact` in `dtype`, as a conversion that the file does not ask for and that is not reported on. If there is nothing
    /// to convert it is `fact` itself, so that messages can still name the operand.
    pub(super) fn cast<'f>(&mut self, fact: &'f Fact, dtype: DType) -> Cow<'f, Fact> {
        if fact.dtype() == Some(dtype) {
            return Cow::Borrowed(fact);
        }
        Cow::Owned(self.quietly(|cx| cx.apply("Cast", &[fact], &[("to", dtype.into())])))
    }

    /// Requires that two operands, as far as they are known, have one dtype.
    pub(super) fn require_same_dtype(&mut self, first: usize, second: usize) -> bool {
        let Some((a, b)) = self.dtype(first).zip(self.dtype(second)).filter(|(a, b)| a != b) else { return true };
        let (title, x, y) = (self.title(), self.name(first), self.name(second));
        let (a, b) = (self.dtype_name(a), self.dtype_name(b));
        let message = format!("{title} needs operands of one type, but {x} is {a} and {y} is {b}");
        let fault = Fault::new(Level::Fails, code::DTYPE_MISMATCH, message).at(At::Input(second));
        self.report(fault.blaming([Aspect::DType.of(second), Aspect::DType.of(first)]));
        false
    }
}
