//! Normalizations over any axes, put together from ONNX's elementwise ops and reductions.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type, Value};

use super::facts::{ints, number, type_of};
use super::steps::{converted, reshaped};
use crate::{At, Cx, Inferred};

/// A normalization of one operand, with weights that vary along some of its axes.
pub(crate) struct Normalizing<'a> {
    dims: &'a [Dim],
    axes: Vec<usize>,
    dtype: Option<DType>,
    /// In float32 at least, in which sums of squares do not overflow.
    pub value: Fact,
}

impl<'a> Normalizing<'a> {
    /// Starts from the operand `x`, whose type the node's result has whatever else is unknown.
    pub fn new(cx: &mut Cx<'a>, x: usize, weighted: Option<&[i64]>, written: usize) -> Option<Normalizing<'a>> {
        cx.set(0, type_of(cx.fact(x)));
        let (dims, dtype) = (cx.shape(x)?, cx.dtype(x));
        let axes = cx.axes(weighted?, dims.len(), if cx.has(written) { At::Input(written) } else { At::Op })?;
        let value = converted(cx, cx.fact(x), dtype.filter(|&dtype| dtype != DType::Double).map(|_| DType::Float));
        Some(Normalizing { dims, axes, dtype, value: value.into_owned() })
    }

    /// An operand with an element for each index of the weighted axes, shaped to broadcast.
    pub fn weights(&self, cx: &mut Cx, operand: usize) -> Fact {
        let wanted: Vec<_> = self.axes.iter().map(|&axis| self.dims[axis].clone()).collect();
        cx.require_shape(operand, &wanted, "needs a weight for each element of the axes that it scales");
        if self.value.value == Value::Unknown || !self.axes.is_sorted() {
            return Type::tensor(self.value.dtype(), Vec::new()).into();
        }
        let size = |axis| if self.axes.contains(&axis) { self.dims[axis].clone() } else { Dim::ONE };
        let weights = converted(cx, cx.fact(operand), self.value.dtype());
        reshaped(cx, &weights, (0..self.dims.len()).map(size).collect())
    }

    /// Applies `op` with the weights in `operand`, if it is given.
    pub fn combine(&mut self, cx: &mut Cx, op: &str, operand: usize) {
        if cx.has(operand) {
            let weights = self.weights(cx, operand);
            self.value = cx.apply(op, &[&self.value, &weights], &[]);
        }
    }

    pub fn center(&mut self, cx: &mut Cx, axes: &[i64]) {
        let mean = cx.apply("ReduceMean", &[&self.value, &ints(axes)], &[]);
        self.value = cx.apply("Sub", &[&self.value, &mean], &[]);
    }

    /// Divides by the root of the mean square over `axes`.
    pub fn rescale(&mut self, cx: &mut Cx, axes: &[i64], epsilon: Option<f64>) {
        let squares = cx.apply("Mul", &[&self.value, &self.value], &[]);
        let variance = cx.apply("ReduceMean", &[&squares, &ints(axes)], &[]);
        self.divide_by_root(cx, &variance, epsilon);
    }

    pub fn divide_by_root(&mut self, cx: &mut Cx, variance: &Fact, epsilon: Option<f64>) {
        let padded = cx.apply("Add", &[variance, &number(variance, epsilon.unwrap_or(0.0))], &[]);
        let root = cx.apply("Sqrt", &[&padded], &[]);
        self.value = epsilon.map_or_else(|| type_of(&self.value), |_| cx.apply("Div", &[&self.value, &root], &[]));
    }

    /// Scales and shifts, and gives the node the elements if they could be computed.
    pub fn finish(mut self, cx: &mut Cx, scale: Option<usize>, shift: Option<usize>) -> Inferred {
        scale.into_iter().for_each(|scale| self.combine(cx, "Mul", scale));
        shift.into_iter().for_each(|shift| self.combine(cx, "Add", shift));
        let result = converted(cx, &self.value, self.dtype).into_owned();
        match result.value {
            Value::Const(_) | Value::Within(_) => cx.set_value(0, result.value),
            _ => None,
        }
    }
}
