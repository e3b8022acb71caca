//! Values under construction, with a method for each common op so that a rewrite reads as its formula.

use std::ops::{Add, Div, Mul, Sub};

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Name, Tensor};

use super::{Builder, Rewritten};

#[derive(Clone, Copy)]
pub(crate) struct Val<'a> {
    pub builder: &'a Builder<'a>,
    pub name: Name,
}

/// What is known of it. Each error says what is not.
impl Val<'_> {
    pub fn fact(self) -> Fact {
        self.builder.fact(self.name)
    }

    pub fn dtype(self) -> Rewritten<DType> {
        Ok(self
            .fact()
            .dtype()
            .ok_or_else(|| format!("needs the dtype of {}, which is not known", self.name.quoted()))?)
    }

    pub fn dims(self) -> Rewritten<Vec<Dim>> {
        let dims = self.fact().shape().map(<[Dim]>::to_vec);
        Ok(dims.ok_or_else(|| format!("needs the rank of {}, which is not known", self.name.quoted()))?)
    }

    pub fn rank(self) -> Rewritten<usize> {
        Ok(self.dims()?.len())
    }

    /// The size of an axis, if that is a number.
    pub fn fixed_size(self, axis: usize) -> Rewritten<i64> {
        let size = self.dims()?.get(axis).and_then(Dim::as_i64);
        Ok(size.ok_or_else(|| format!("needs a fixed size for axis {axis} of {}", self.name.quoted()))?)
    }

    pub fn tensor(self) -> Rewritten<Tensor> {
        Ok(self.fact().load().cloned().ok_or_else(|| format!("needs {} to be a constant", self.name.quoted()))?)
    }

    pub fn ints(self) -> Rewritten<Vec<i64>> {
        let ints = self.tensor()?.ints().map(|ints| ints.to_vec());
        Ok(ints.ok_or_else(|| format!("needs {} to hold integers", self.name.quoted()))?)
    }

    /// `axis` counted from the front.
    pub fn axis(self, axis: i64) -> Rewritten<usize> {
        let rank = self.rank()?;
        let found = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&it| it < rank);
        Ok(found.ok_or_else(|| format!("has an axis, {axis}, that {} lacks", self.name.quoted()))?)
    }

    pub fn axes(self, axes: &[i64]) -> Rewritten<Vec<usize>> {
        axes.iter().map(|&axis| self.axis(axis)).collect()
    }
}

impl<'a> Val<'a> {
    /// An op of this value and `others`.
    pub fn apply(self, op: &str, others: &[Val<'a>]) -> Val<'a> {
        self.apply_with(op, others, &[])
    }

    pub fn apply_with(self, op: &str, others: &[Val<'a>], attributes: &[(&str, AttrValue)]) -> Val<'a> {
        self.builder.apply(op, &[&[self], others].concat(), attributes)
    }

    /// A scalar of this value's dtype.
    pub fn like(self, number: f64) -> Val<'a> {
        let dtype = self.dtype().unwrap_or_else(|hindrance| {
            self.builder.hinder(hindrance);
            DType::Float
        });
        self.builder.constant(Tensor::scalar(dtype, number))
    }

    pub fn cast(self, to: DType) -> Val<'a> {
        if self.dtype() == Ok(to) { self } else { self.apply_with("Cast", &[], &[("to", to.into())]) }
    }

    /// Of a condition: `chosen` where it holds, and `otherwise` elsewhere.
    pub fn select(self, chosen: Val<'a>, otherwise: Val<'a>) -> Val<'a> {
        self.apply("Where", &[chosen, otherwise])
    }

    pub fn shape(self) -> Val<'a> {
        self.apply("Shape", &[])
    }

    /// The size of an axis, as a vector of one element.
    pub fn size(self, axis: i64) -> Val<'a> {
        self.shape().apply("Gather", &[self.builder.ints(&[axis])])
    }

    /// Of a vector of one size: the numbers from 0 up to it.
    pub fn count_up(self) -> Val<'a> {
        self.like(0.0).apply("Range", &[self.squeeze(&[0]), self.like(1.0)])
    }

    pub fn reshape(self, target: &[i64]) -> Val<'a> {
        self.apply("Reshape", &[self.builder.ints(target)])
    }

    pub fn transpose(self, perm: &[i64]) -> Val<'a> {
        self.apply_with("Transpose", &[], &[("perm", perm.to_vec().into())])
    }

    pub fn swap_axes(self, a: usize, b: usize) -> Rewritten<Val<'a>> {
        let mut perm: Vec<i64> = (0..self.rank()? as i64).collect();
        perm.swap(a, b);
        Ok(self.transpose(&perm))
    }

    pub fn unsqueeze(self, axes: &[i64]) -> Val<'a> {
        if axes.is_empty() { self } else { self.apply("Unsqueeze", &[self.builder.ints(axes)]) }
    }

    pub fn squeeze(self, axes: &[i64]) -> Val<'a> {
        if axes.is_empty() { self } else { self.apply("Squeeze", &[self.builder.ints(axes)]) }
    }

    pub fn slice(self, axis: i64, start: i64, end: i64) -> Val<'a> {
        self.apply("Slice", &[start, end, axis].map(|it| self.builder.ints(&[it])))
    }

    /// This value with `others` after it.
    pub fn concat(self, axis: i64, others: &[Val<'a>]) -> Val<'a> {
        if others.is_empty() { self } else { self.apply_with("Concat", others, &[("axis", axis.into())]) }
    }

    /// A reduction that keeps the axes.
    pub fn reduce(self, op: &str, axes: &[i64]) -> Val<'a> {
        self.apply(op, &[self.builder.ints(axes)])
    }
}

macro_rules! arithmetic {
    ($($op:ident $method:ident),*) => {$(
        impl<'a> $op for Val<'a> {
            type Output = Val<'a>;

            fn $method(self, other: Val<'a>) -> Val<'a> {
                self.apply(stringify!($op), &[other])
            }
        }

        impl<'a> $op<f64> for Val<'a> {
            type Output = Val<'a>;

            fn $method(self, number: f64) -> Val<'a> {
                self.apply(stringify!($op), &[self.like(number)])
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);
