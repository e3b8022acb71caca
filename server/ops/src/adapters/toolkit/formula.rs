//! Arithmetic on whole tensors, written as Rust: `(A * A + B * B).then("Sqrt")`.

use std::borrow::Cow;
use std::ops::{Add, Div, Mul, Sub};

use tensorlint_graph::{Fact, Tensor};

use super::facts::number;
use crate::Cx;

pub(crate) enum Formula {
    Operand(usize),
    /// It gets the dtype of the first operand.
    Number(f64),
    /// An elementwise ONNX op. `Fmod` is `Mod` with `fmod = 1`.
    Op(&'static str, Vec<Formula>),
    /// The logarithm of the first operand that this function takes. As a quotient of two, log2(8192) would be under 13.
    Logarithm(fn(f64) -> f64),
}

/// The operands, in the order in which [`formula`] is given them.
pub(crate) const A: Formula = Formula::Operand(0);
pub(crate) const B: Formula = Formula::Operand(1);
pub(crate) const C: Formula = Formula::Operand(2);
pub(crate) const D: Formula = Formula::Operand(3);

pub(crate) fn constant(value: f64) -> Formula {
    Formula::Number(value)
}

impl From<f64> for Formula {
    fn from(value: f64) -> Formula {
        Formula::Number(value)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Into<Formula>> $operator<T> for Formula {
            type Output = Formula;
            fn $method(self, other: T) -> Formula {
                self.with(stringify!($operator), other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

macro_rules! methods {
    ($($method:ident $op:literal),*) => {$(
        pub(crate) fn $method(self, other: impl Into<Formula>) -> Formula {
            self.with($op, other)
        }
    )*};
}

impl Formula {
    methods!(pow "Pow", modulo "Mod", fmod "Fmod", min "Min", max "Max", and "And", or "Or", xor "Xor");
    methods!(equals "Equal", less "Less", at_most "LessOrEqual", greater "Greater", at_least "GreaterOrEqual");

    /// Applies an op of one operand.
    pub(crate) fn then(self, op: &'static str) -> Formula {
        Formula::Op(op, vec![self])
    }

    /// Applies an op of two operands.
    pub(crate) fn with(self, op: &'static str, other: impl Into<Formula>) -> Formula {
        Formula::Op(op, vec![self, other.into()])
    }

    pub(crate) fn select(self, if_true: impl Into<Formula>, if_false: impl Into<Formula>) -> Formula {
        Formula::Op("Where", vec![self, if_true.into(), if_false.into()])
    }

    pub(crate) fn uses(&self, wanted: &str) -> bool {
        matches!(self, Formula::Op(op, parts) if *op == wanted || parts.iter().any(|part| part.uses(wanted)))
    }

    fn evaluate<'f>(&self, cx: &mut Cx, operands: &[&'f Fact]) -> Option<Cow<'f, Fact>> {
        let (op, parts) = match self {
            Formula::Operand(index) => return Some(Cow::Borrowed(operands.get(*index)?)),
            Formula::Number(value) => return Some(Cow::Owned(number(operands.first()?, *value))),
            Formula::Logarithm(logarithm) => {
                let natural = cx.apply("Log", &[operands.first()?], &[]);
                let Some(x) = natural.constant().and(operands[0].load()) else {
                    return Some(Cow::Owned(natural.ty.into()));
                };
                let values = x.to_f64().iter().map(|&x| logarithm(x)).collect();
                return Some(Cow::Owned(Tensor::from_f64(x.dtype(), x.shape(), values).into()));
            }
            Formula::Op(op, parts) => (*op, parts),
        };
        let values: Vec<_> = parts.iter().map(|part| part.evaluate(cx, operands)).collect::<Option<_>>()?;
        let inputs: Vec<&Fact> = values.iter().map(|value| &**value).collect();
        Some(Cow::Owned(if op == "Fmod" {
            cx.apply("Mod", &inputs, &[("fmod", 1.into())])
        } else {
            cx.apply(op, &inputs, &[])
        }))
    }
}

pub(crate) fn formula(cx: &mut Cx, formula: Formula, operands: &[&Fact]) -> Option<Fact> {
    formula.evaluate(cx, operands).map(Cow::into_owned)
}
