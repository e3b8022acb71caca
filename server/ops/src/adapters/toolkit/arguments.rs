//! Reading operands that may be given by position or by keyword, or be left to a default.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Name, Node, Type};

use crate::{Aspect, At, Cx, Fault, Level, code};

/// The operand of a parameter that is left out. Nothing is known of it.
const ABSENT: usize = usize::MAX;

impl<'a> Cx<'a> {
    /// The operand that is given under `keyword`, unless it is left out.
    pub(crate) fn keyword(&self, keyword: &str) -> Option<usize> {
        let operand = self.strings(Node::KEYWORDS)?.iter().position(|written| &**written == keyword)?;
        self.has(operand).then_some(operand)
    }

    /// The operand that is given at `position` or under `keyword`, unless it is left out.
    pub(crate) fn argument(&self, position: usize, keyword: &str) -> Option<usize> {
        let written = self.strings(Node::KEYWORDS).and_then(|keywords| keywords.get(position));
        let is_positional = written.is_none_or(|written| written.is_empty());
        if is_positional && self.has(position) { Some(position) } else { self.keyword(keyword) }
    }

    /// The one element of an integer or bool operand.
    pub(crate) fn int_of(&self, operand: usize) -> Option<i64> {
        if let [value] = *self.known_ints(operand)? { Some(value) } else { None }
    }

    /// The elements of an integer or bool operand.
    pub(crate) fn ints_of(&self, operand: usize) -> Option<Vec<i64>> {
        self.known_ints(operand).map(Cow::into_owned)
    }

    /// The one element of a numeric operand.
    pub(crate) fn float_of(&self, operand: usize) -> Option<f64> {
        let tensor = self.constant(operand).filter(|tensor| tensor.len() == 1 && tensor.strings().is_none())?;
        tensor.to_f64().first().copied()
    }

    /// The one element of a string operand.
    pub(crate) fn text_of(&self, operand: usize) -> Option<&'a str> {
        if let [text] = self.constant(operand)?.strings()? { Some(text) } else { None }
    }

    /// `fact` in `dtype`, as a conversion that the file does not ask for and that is not reported on. If there is nothing
    /// to convert it is `fact` itself, so that messages can still name the operand.
    pub(crate) fn cast<'f>(&mut self, fact: &'f Fact, dtype: DType) -> Cow<'f, Fact> {
        if fact.dtype() == Some(dtype) {
            return Cow::Borrowed(fact);
        }
        Cow::Owned(self.quietly(|cx| cx.apply("Cast", &[fact], &[("to", dtype.into())])))
    }

    /// Requires that two operands, as far as they are known, have one dtype.
    pub(crate) fn require_same_dtype(&mut self, first: usize, second: usize) -> bool {
        let Some((a, b)) = self.dtype(first).zip(self.dtype(second)).filter(|(a, b)| a != b) else { return true };
        let (title, x, y) = (self.title(), self.name(first), self.name(second));
        let (a, b) = (self.dtype_name(a), self.dtype_name(b));
        let message = format!("{title} needs operands of one type, but {x} is {a} and {y} is {b}");
        let fault = Fault::new(Level::Fails, code::DTYPE_MISMATCH, message).at(At::Input(second));
        self.report(fault.blaming([Aspect::DType.of(second), Aspect::DType.of(first)]));
        false
    }

    /// The operand of each parameter, of which the first `required` must be given.
    pub(crate) fn parameters<const N: usize>(&mut self, required: usize, names: [&str; N]) -> Option<[usize; N]> {
        let operands = self.parameters_from(0, names);
        match operands[..required].iter().position(|&operand| operand == ABSENT) {
            Some(at) => self.fail(code::OPERAND_COUNT, At::Op, format!("needs its argument `{}`", names[at])),
            None => Some(operands),
        }
    }

    /// The operands of optional parameters, the first of which has `position`.
    pub(crate) fn parameters_from<const N: usize>(&self, position: usize, names: [&str; N]) -> [usize; N] {
        std::array::from_fn(|at| self.parameter(position + at, names[at]))
    }

    /// The operand of one optional parameter.
    pub(crate) fn parameter(&self, position: usize, keyword: &str) -> usize {
        self.argument(position, keyword).unwrap_or(ABSENT)
    }

    /// The operands that are given under one `keyword`, as the members of a tuple are.
    pub(crate) fn operands_under(&self, keyword: &str) -> Vec<usize> {
        let keywords = self.strings(Node::KEYWORDS).unwrap_or_default();
        (0..keywords.len()).filter(|&operand| &*keywords[operand] == keyword && self.has(operand)).collect()
    }

    // Each of these is `None` if the argument is given but is not known.

    pub(crate) fn int_or(&self, operand: usize, default: i64) -> Option<i64> {
        if self.has(operand) { self.int_of(operand) } else { Some(default) }
    }

    pub(crate) fn flag_or(&self, operand: usize, default: bool) -> Option<bool> {
        Some(self.int_or(operand, default.into())? != 0)
    }

    pub(crate) fn ints_or(&self, operand: usize, default: &[i64]) -> Option<Vec<i64>> {
        if self.has(operand) { self.ints_of(operand) } else { Some(default.to_vec()) }
    }

    pub(crate) fn float_or(&self, operand: usize, default: f64) -> Option<f64> {
        if self.has(operand) { self.float_of(operand) } else { Some(default) }
    }

    pub(crate) fn text_or(&self, operand: usize, default: &'a str) -> Option<&'a str> {
        if self.has(operand) { self.text_of(operand) } else { Some(default) }
    }

    /// A list with a value for each of `count` axes, for which one number may stand.
    pub(crate) fn each_or(&self, operand: usize, count: usize, default: i64) -> Option<Vec<i64>> {
        let values = self.ints_or(operand, &[default])?;
        Some(if values.len() == 1 { vec![values[0]; count] } else { values })
    }

    /// What the word in `operand` stands for among `choices`, of which the first is the default.
    pub(crate) fn word_among<T: Copy>(&mut self, operand: usize, choices: &[(&'a str, T)]) -> Option<T> {
        let word = self.text_or(operand, choices.first()?.0)?;
        choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(word)).map(|choice| choice.1).or_else(|| {
            let listed: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            let what = format!("does not know {}; it takes {}", Name::new(word).quoted(), listed.join(", "));
            self.fail(code::INVALID_ATTRIBUTE, At::Input(operand), what)
        })
    }

    /// The type that the file prints for the first result, unless printed types are ignored. It is only for what the
    /// text says nowhere else, such as the rank of a constant that it leaves out.
    pub(crate) fn printed(&self) -> Option<&'a Type> {
        if let AttrValue::Type(ty) = self.attribute(Node::PRINTED)? { Some(ty) } else { None }
    }

    /// An operand that is broadcast. If its rank is unknown it has the result's, which changes no broadcast and lets the
    /// other operands' sizes through.
    pub(crate) fn broadcast_operand(&self, operand: usize) -> Cow<'a, Fact> {
        match self.printed().and_then(Type::shape).filter(|_| self.rank(operand).is_none()) {
            Some(dims) => Cow::Owned(Type::tensor(self.dtype(operand), vec![Dim::UNKNOWN; dims.len()]).into()),
            None => Cow::Borrowed(self.fact(operand)),
        }
    }

    pub(crate) fn require_float(&mut self, operand: usize) {
        self.require_dtype(operand, "floats", DType::is_float);
    }

    /// Requires that an operand's dtype, if it is known, is one that `wanted` names and `allows` tells.
    pub(crate) fn require_dtype(&mut self, operand: usize, wanted: &str, allows: fn(DType) -> bool) {
        if self.dtype(operand).is_some_and(|dtype| !allows(dtype)) {
            let message = format!("{} needs {wanted}, but {}", self.title(), self.show(operand));
            let fault = Fault::new(Level::Fails, code::UNSUPPORTED_DTYPE, message).at(At::Input(operand));
            self.report(fault.blaming([Aspect::DType.of(operand)]));
        }
    }
}
