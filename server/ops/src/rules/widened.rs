//! Ops that take float16 or bfloat16, and yet compute in float32 and round only their results.
//!
//! PyTorch's ops and ONNX Runtime's fused ones do so. Their rules are written as several ONNX ops, each of which would
//! round, so the rule gives the types as it stands, and the values in a second run on widened operands.

use smallvec::SmallVec;
use tensorlint_graph::{DType, Dialect, Fact, Tensor, Type, Value};

use super::Cx;
use crate::{Moved, Op, Outcome, Settings, Trait};

fn is_narrow(dtype: Option<DType>) -> bool {
    dtype.is_some_and(DType::is_half)
}

fn holds_narrow_floats(fact: &Fact) -> bool {
    is_narrow(fact.dtype()) || fact.items().is_some_and(|items| items.iter().any(holds_narrow_floats))
}

fn converted(tensor: &Tensor, dtype: DType) -> Fact {
    Tensor::from_f64(dtype, tensor.shape(), tensor.to_f64().into_owned()).into()
}

/// `wide` with its floats rounded to the dtypes that `like` has in their places.
fn narrowed(wide: &Fact, like: &Fact) -> Fact {
    match (wide.constant(), like.dtype(), wide.items().zip(like.items())) {
        (Some(tensor), Some(dtype), _) if is_narrow(Some(dtype)) => converted(tensor, dtype),
        (Some(tensor), Some(dtype), _) if tensor.dtype() == dtype => wide.clone(),
        (_, _, Some((wide, likes))) if wide.len() == likes.len() => {
            let items = wide.iter().zip(likes).map(|(wide, like)| narrowed(wide, like));
            Fact { ty: like.ty.clone(), value: Value::Items(items.collect()) }
        }
        (_, Some(dtype), _) if matches!(wide.value, Value::Within(_)) => {
            let range = wide.range().and_then(|range| range.stored_as(dtype));
            Fact { ty: like.ty.clone(), value: range.map_or(Value::Unknown, Value::from) }
        }
        _ => like.ty.clone().into(),
    }
}

impl Cx<'_> {
    /// The operands with their narrow floats as float32, if `op` computes so and their elements or ranges are known.
    pub(super) fn widened_operands(&self, op: &Op) -> Option<Vec<Option<Fact>>> {
        let is_fused = op.domain == "com.microsoft" && op.is_computed_by_rule();
        let computes_wide = is_fused || self.dialect() == Dialect::Torch;
        let is_any_narrow = || (0..self.input_count()).any(|operand| is_narrow(self.dtype(operand)));
        if !computes_wide || self.has_failed() || self.frame.is_nested() || self.is_tracing() || !is_any_narrow() {
            return None;
        }
        let widen = |operand: usize| match self.optional(operand) {
            Some(fact) if is_narrow(fact.dtype()) && self.settings().finds_ranges && fact.constant().is_none() => {
                let ty = Type::tensor(DType::Float, fact.shape().map(<[_]>::to_vec));
                Some(Some(Fact { ty, value: fact.range()?.into() }))
            }
            Some(fact) if is_narrow(fact.dtype()) => Some(Some(converted(self.constant(operand)?, DType::Float))),
            other => Some(other.cloned()),
        };
        (0..self.input_count()).map(widen).collect()
    }

    /// Runs `op`'s rule for the types, and again on `widened` for the values.
    pub(super) fn run_widened(&mut self, op: &Op, widened: &[Option<Fact>]) {
        let (settings, blank) = (self.call.settings, self.outputs.clone());
        self.call.settings = Settings { target: settings.target, ..Settings::INFER };
        (op.rule)(self);
        self.call.settings = settings;
        if self.has_failed() {
            return;
        }
        let only_moves = |step: &Op| step.moved != Moved::None || step.has(Trait::Converts) || step.has(Trait::Copies);
        let computes = self.outcome.applied.iter().any(|step| !only_moves(step.op));
        if !computes || !self.outputs.iter().any(holds_narrow_floats) {
            // Nothing is rounded on the way, so the rule is right as it stands.
            (self.outputs, *self.outcome) = (blank, Outcome::default());
            (op.rule)(self);
            return;
        }
        let inputs: SmallVec<[_; 4]> = widened.iter().map(Option::as_ref).collect();
        let mut outcome = Outcome::default();
        let widen =
            |blank: Fact| if is_narrow(blank.dtype()) { Type::tensor(DType::Float, None).into() } else { blank };
        let mut wide = Cx {
            call: self.call,
            inputs: &inputs,
            outputs: blank.into_iter().map(widen).collect(),
            frame: self.frame,
            outcome: &mut outcome,
            host: self.host,
        };
        (op.rule)(&mut wide);
        let results = wide.outputs;
        for (output, wide) in self.outputs.iter_mut().zip(&results) {
            *output = narrowed(wide, output);
        }
        self.outcome.witnesses = outcome.witnesses;
        self.outcome.multiply_adds = outcome.multiply_adds;
        if self.outcome.faults.is_empty() {
            self.outcome.faults = outcome.faults;
        }
    }
}
