//! Ops of other frameworks whose types are simple, though it takes many steps to compute them.

use tensorlint_graph::Fact;

use super::Cx;
use crate::{Inferred, code};

impl Cx<'_> {
    /// Runs `rule`, which gives the types. In a run, `values` then gives the elements that the rule has left out, unless
    /// this is a case that it does not know. Its results are cast and reshaped to those types.
    ///
    /// So a keystroke pays nothing for the steps, and `values` may take every size for a number.
    pub(crate) fn typed_then_computed(
        &mut self,
        rule: impl FnOnce(&mut Cx) -> Inferred,
        values: fn(&mut Cx) -> Option<Vec<Fact>>,
    ) -> Inferred {
        let typed = rule(self);
        let is_at_hand = |operand| self.optional(operand).is_none_or(|fact| fact.load().is_some());
        let fits = self.output(0).count().is_none_or(|count| count <= self.settings().most_elements);
        let is_wanted = self.settings().executing && !self.has_failed() && self.output(0).is_open();
        if !is_wanted || !fits || !(0..self.input_count()).all(is_at_hand) {
            return typed;
        }
        let Some(results) = values(self) else {
            self.leave_uncomputed("only its type is inferred");
            return typed;
        };
        for (result, fact) in results.iter().enumerate().take(self.output_count()) {
            let ty = self.output(result).ty.clone();
            let fact = ty.dtype().map_or(fact.clone(), |dtype| self.cast(fact, dtype).into_owned());
            let tensor = fact.load()?;
            let shape = ty.sizes().unwrap_or_else(|| tensor.shape().to_vec());
            if shape.iter().product::<usize>() != tensor.len() {
                return typed;
            }
            self.set(result, tensor.reshaped(&shape));
        }
        self.outcome.faults.retain(|fault| fault.code != code::NO_KERNEL);
        Some(())
    }
}
