//! Symbolic elements through ops that only move elements about.

use smallvec::SmallVec;
use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Ratio, Tensor, Type, Value, limits};

use super::Cx;
use crate::{Inferred, Moved, Op, Refusal};

impl Cx<'_> {
    /// Runs the kernel on the positions of the moved operands' elements, and puts the elements where those land.
    pub(crate) fn move_elements(&mut self, op: &Op) -> Inferred {
        let moved = |operand: &usize| self.has(*operand) && op.moved.includes(*operand);
        let has_elements =
            |operand| matches!(self.fact(operand).value, Value::Const(_) | Value::Sizes(_) | Value::Ratios(_));
        if op.moved == Moved::None || !(0..self.input_count()).filter(moved).any(has_elements) {
            return None;
        }
        let dtype = self.output(0).dtype()?;
        // Position 0 is for what a kernel fills in by itself.
        let mut elements = vec![whole(0i64.into())];
        let mut operands = SmallVec::<[Option<Tensor>; 4]>::new();
        for operand in 0..self.input_count() {
            operands.push(if !self.has(operand) {
                None
            } else if op.moved.includes(operand) {
                let start = elements.len() as i64;
                elements.extend(self.ratios(operand)?);
                let positions = (start..elements.len() as i64).collect();
                Some(Tensor::from_i64(DType::Int64, &self.fact(operand).ty.sizes()?, positions))
            } else {
                Some(self.constant(operand)?.clone())
            });
        }
        let as_positions = |fact: &Fact| Some(Type::tensor(DType::Int64, fact.shape()?.to_vec()).into());
        let inferred: Vec<Fact> = self.outputs.iter().map(as_positions).collect::<Option<_>>()?;
        let inputs: SmallVec<[_; 4]> = operands.iter().map(Option::as_ref).collect();
        let landed = match self.call_kernel(op, &inputs, &inferred) {
            Ok(landed) => landed,
            Err(Refusal::Fails(fault)) => {
                self.report(fault);
                return None;
            }
            Err(Refusal::Unsupported(_)) => return None,
        };
        for (result, positions) in landed.iter().enumerate() {
            let element = |&position: &i64| elements.get(usize::try_from(position).ok()?).cloned();
            let ratios: Vec<Ratio> = positions.ints()?.iter().map(element).collect::<Option<_>>()?;
            if !ratios.is_empty() && ratios.iter().all(|ratio| ratio.numerator.is_unknown()) {
                continue;
            } else if dtype.is_float() {
                self.set_ratios(result, ratios);
            } else {
                self.set_sizes(result, ratios.into_iter().map(|ratio| ratio.numerator).collect());
            }
        }
        Some(())
    }

    /// The elements of a small numeric operand as exact fractions, if at least their number is known.
    pub fn ratios(&self, operand: usize) -> Option<Vec<Ratio>> {
        let fact = self.fact(operand);
        if !fact.dtype()?.is_float() {
            return Some(self.sizes(operand)?.into_iter().map(whole).collect());
        }
        let count = fact.count().filter(|&count| count <= limits::FOLDED_ELEMENTS)?;
        Some(match &fact.value {
            Value::Ratios(ratios) => ratios.to_vec(),
            Value::Const(tensor) => {
                let marked = |(at, &value): (usize, &f64)| {
                    let ratio = exactly(value);
                    Ratio { numerator: ratio.numerator.with_origin(self.origin_of(operand, at)), ..ratio }
                };
                tensor.to_f64().iter().enumerate().map(marked).collect()
            }
            _ => vec![whole(Dim::UNKNOWN); count],
        })
    }

    /// Gives a float result its elements, which its dtype must hold exactly. Its shape must be set, and hold as many.
    pub fn set_ratios(&mut self, result: usize, elements: Vec<Ratio>) -> Inferred {
        let ty = &self.output(result).ty;
        let (dtype, shape) = (ty.dtype()?, ty.sizes().filter(|shape| Tensor::count(shape) == Some(elements.len()))?);
        let number = |ratio: &Ratio| Some(ratio.numerator.as_i64()? as f64 / ratio.denominator as f64);
        match elements.iter().map(number).collect() {
            Some(numbers) => self.set_value(result, Value::Const(Tensor::from_f64(dtype, &shape, numbers))),
            None => self.set_value(result, Value::Ratios(elements.into())),
        }
    }
}

fn whole(numerator: Dim) -> Ratio {
    Ratio { numerator, denominator: 1 }
}

/// A float as a fraction over a power of two; unknown if that would not fit.
fn exactly(value: f64) -> Ratio {
    let scaled = (0..48).map(|shift| (value * (1i64 << shift) as f64, 1i64 << shift));
    let mut fitting = scaled.filter(|(numerator, _)| numerator.fract() == 0.0 && numerator.abs() < 9e15);
    fitting.next().map_or(whole(Dim::UNKNOWN), |(numerator, denominator)| Ratio {
        numerator: (numerator as i64).into(),
        denominator,
    })
}
