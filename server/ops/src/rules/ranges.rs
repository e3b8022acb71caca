//! What a range rule reads and writes, and the faults that any op's range can show.

use tensorlint_graph::{DType, Fact, Scalar, Tensor, Value, ValueRange, brief};

use super::Cx;
use crate::{Inferred, Moved, Op, Trait, Witness, code, ranges};

impl Cx<'_> {
    /// The elements of a constant operand. A large one is read only while the budget lasts, and is not kept.
    pub fn weights(&mut self, operand: usize) -> Option<Tensor> {
        match &self.fact(operand).value {
            Value::Const(tensor) => Some(tensor.clone()),
            Value::Stored(literal) if self.spend(literal.count() as u64) => literal.decode().ok(),
            _ => None,
        }
    }

    /// What the elements of an operand can be.
    pub fn range(&mut self, operand: usize) -> ValueRange {
        let known = self.fact(operand).range();
        match &self.fact(operand).value {
            Value::Stored(_) if known.is_some() => self.weights(operand).as_ref().map(ValueRange::of_tensor).or(known),
            _ => known,
        }
        .unwrap_or(ValueRange::ANYTHING)
    }

    /// The same for an optional operand, which is `default` if it is left out.
    pub fn range_or(&mut self, operand: usize, default: f64) -> ValueRange {
        if self.has(operand) { self.range(operand) } else { ValueRange::exactly(default) }
    }

    /// Bounds a result whose elements are not known. `exact` is before they are rounded or wrapped to its dtype.
    pub fn set_range(&mut self, result: usize, exact: ValueRange) -> Inferred {
        if !self.wants(result) || self.output(result).value != Value::Unknown {
            return Some(());
        }
        let dtype = self.output(result).dtype()?;
        let stored = exact.stored_as(dtype)?;
        if let Some(witness) = self.overflow(exact, dtype).or_else(|| self.never_finite(exact, stored, dtype)) {
            self.note(witness);
        }
        self.set_value(result, stored.into())
    }

    /// Gives a result the elements of `range` as they are, so that nothing is rounded and nothing new can go wrong.
    pub fn pass_range(&mut self, result: usize, range: ValueRange) -> Inferred {
        let is_open = self.output(result).value == Value::Unknown && self.output(result).range().is_some();
        if is_open { self.set_value(result, range.into()) } else { Some(()) }
    }

    pub(super) fn bound_results(&mut self, op: &Op) {
        if self.has_failed() || self.outputs.iter().all(|output| output.value != Value::Unknown) {
            return;
        }
        if let Some(rule) = op.range {
            rule(self);
        } else if op.moved != Moved::None {
            ranges::movement::moved(self, op.moved);
        }
    }

    fn own_op(&self) -> Option<&'static Op> {
        crate::find_op(self.node().canonical_domain(), self.node().op)
    }

    /// The first operand's range, to follow "is" in a message.
    fn operand_in_words(&self) -> Option<String> {
        let fact = self.inputs.iter().flatten().find(|fact| fact.constant().is_none())?;
        fact.range()?.bounds_in_words(fact.dtype()?)
    }

    /// A number that the result is sure to reach, and that `dtype` cannot hold.
    fn overflow(&self, exact: ValueRange, dtype: DType) -> Option<Witness> {
        let limits = ValueRange::finite(dtype).filter(|_| dtype != DType::Bool && dtype.bits() >= 8)?;
        let fits = |number: f64| match dtype.is_float() {
            true => dtype.bits() < 16 || dtype.round(number).is_finite(),
            false => limits.contains(number.trunc()),
        };
        let is_all_outside =
            !dtype.is_float() && (exact.least > limits.greatest + 1.0 || exact.greatest < limits.least - 1.0);
        let number = match exact.reached {
            Some((low, high)) => [high, low].into_iter().find(|&number| !fits(number))?,
            None if is_all_outside && exact.has_numbers() && exact.magnitude() > 0.0 => {
                exact.least.max(exact.greatest.min(0.0))
            }
            None => return None,
        };
        let (operand, name) = (self.operand_in_words()?, self.dtype_name(dtype));
        let limit = brief(if number < 0.0 { limits.least } else { limits.greatest });
        let result =
            Scalar::Float(if dtype.is_float() { f64::INFINITY.copysign(number) } else { number }, DType::Double);
        if self.own_op()?.has(Trait::Converts) {
            let wording = format!("its operand is {operand}, but {name} ends at {limit}");
            return Some(Witness::new(code::LOSSY_CAST, 0, result, wording));
        }
        let (op, number) = (self.title(), brief(number));
        let wording = format!("{op} of a value that is {operand} reaches {number}, but {name} ends at {limit}");
        let code = if dtype.is_float() { code::NON_FINITE } else { code::INTEGER_OVERFLOW };
        Some(Witness { is_overflow: dtype.is_float(), ..Witness::new(code, 0, result, wording) })
    }

    /// That every element is NaN or infinite, though that is not so of any operand.
    fn never_finite(&self, exact: ValueRange, stored: ValueRange, dtype: DType) -> Option<Witness> {
        if !stored.is_never_finite() || self.own_op()?.has(Trait::Literal) {
            return None;
        }
        if self.inputs.iter().flatten().copied().filter_map(Fact::range).any(ValueRange::is_never_finite) {
            return None;
        }
        let result = Scalar::Float(if stored.must_be_nan() { f64::NAN } else { stored.least }, dtype);
        let is_overflow = exact.has_numbers() && !exact.is_never_finite();
        let operand = self.operand_in_words().map_or(String::new(), |words| format!(" of a value that is {words}"));
        let mut wording = format!("{}{operand} is {result} for every input", self.title());
        if is_overflow {
            wording += &format!(", since {} ends at {}", self.dtype_name(dtype), brief(dtype.largest()?));
        }
        let code = if self.own_op()?.has(Trait::Converts) { code::LOSSY_CAST } else { code::NON_FINITE };
        Some(Witness { is_overflow, ..Witness::new(code, 0, result, wording) })
    }
}
