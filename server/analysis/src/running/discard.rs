//! Whether the elements that a node gets wrong are thrown away, as by the other branch of a Where.

use tensorlint_graph::{Fact, Tensor};
use tensorlint_ops::{Moved, NoBodies, Settings, Site, Trait, Witness, evaluate};

use super::log::RunLog;
use crate::engine::{ItemView, ValueView};

/// How many nodes the wrong elements are followed through.
const MOST_STEPS: usize = 64;

/// Whether no output depends on the elements that `witness` stands for. The elements on the way are those of `run`, or
/// with none, those that are folded.
pub(crate) fn is_discarded(item: &ItemView<'_>, witness: &Witness, run: Option<&RunLog>) -> bool {
    let Some(result) = item.output(0) else { return false };
    let mut walk = Walk { run, steps_left: MOST_STEPS };
    let wrong = walk.wrong_elements(item, &result, witness);
    // In a run, a tensor may have been too large to keep. Then any choice on its way may discard it.
    if wrong.is_none() && run.is_none() {
        return false;
    }
    walk.is_discarded(&result, wrong)
}

/// The same where it is not known which elements are wrong: whether each way to an output leads through a choice.
pub(super) fn may_be_discarded(item: &ItemView<'_>) -> bool {
    item.output(0).is_some_and(|result| Walk { run: None, steps_left: MOST_STEPS }.is_discarded(&result, None))
}

struct Walk<'r> {
    run: Option<&'r RunLog>,
    steps_left: usize,
}

impl Walk<'_> {
    fn fact(&self, value: &ValueView<'_>) -> Fact {
        self.run.map_or_else(|| value.fact().clone(), |run| run.fact(value))
    }

    /// A mark for each element of `result`: 1 where it is wrong, and else 0.
    fn wrong_elements(&self, item: &ItemView<'_>, result: &ValueView<'_>, witness: &Witness) -> Option<Vec<f64>> {
        let after = self.fact(result).constant()?.clone();
        let mut wrong = vec![0.0; after.len()];
        *wrong.get_mut(witness.position)? = 1.0;
        let before =
            item.operand(0).filter(|_| item.has(Trait::Converts)).and_then(|it| self.fact(&it).load().cloned());
        if let Some(before) = before.filter(|before| before.len() == after.len()) {
            for (mark, (x, y)) in wrong.iter_mut().zip(before.to_f64().iter().zip(after.to_f64().iter())) {
                let is_lost = if after.dtype().is_float() { x.is_finite() && !y.is_finite() } else { x.trunc() != *y };
                if is_lost {
                    *mark = 1.0;
                }
            }
        }
        Some(wrong)
    }

    fn is_discarded(&mut self, value: &ValueView<'_>, wrong: Option<Vec<f64>>) -> bool {
        if wrong.as_ref().is_some_and(|wrong| !wrong.contains(&1.0)) {
            return true;
        }
        let users = value.users();
        !users.is_empty() && users.iter().all(|user| self.is_discarded_by(user, value, wrong.as_deref()))
    }

    fn is_discarded_by(&mut self, user: &ItemView<'_>, value: &ValueView<'_>, wrong: Option<&[f64]>) -> bool {
        let (Some(op), Some(result)) = (user.op(), user.output(0)) else { return false };
        if user.has(Trait::Measures) {
            return true;
        } else if self.steps_left == 0 || user.outputs().len() > 1 {
            return false;
        }
        self.steps_left -= 1;
        let reads_it_as =
            |is_moved: bool| (0..3).any(|at| user.has_operand(at, value) && op.moved.includes(at) == is_moved);
        let only_moves_it = op.moved != Moved::None && reads_it_as(true) && !reads_it_as(false);
        let passed_on = match wrong {
            None if only_moves_it && user.has(Trait::Selects) => return true,
            None if only_moves_it || user.has(Trait::Elementwise) => None,
            Some(wrong) if only_moves_it => match self.moved_by(user, value, wrong) {
                Some(moved) => Some(moved),
                None => return false,
            },
            Some(wrong) if user.has(Trait::Elementwise) && self.fact(&result).count() == Some(wrong.len()) => {
                Some(wrong.to_vec())
            }
            _ => return false,
        };
        self.is_discarded(&result, passed_on)
    }

    /// Where `user` puts the marks, if they stand in for `value` and zeros for whatever else it moves.
    fn moved_by(&self, user: &ItemView<'_>, value: &ValueView<'_>, wrong: &[f64]) -> Option<Vec<f64>> {
        let (node, moved) = (user.node()?, user.op()?.moved);
        let mut operands = Vec::new();
        for position in 0..node.inputs.len() {
            let Some(operand) = user.input(position) else {
                operands.push(None);
                continue;
            };
            let fact = self.fact(&operand);
            let is_moved = (0..node.inputs.len()).any(|at| moved.includes(at) && user.has_operand(at, &operand));
            operands.push(Some(if is_moved {
                let count = fact.count().filter(|&count| count <= wrong.len().max(1 << 16))?;
                let marks = if operand.name() == value.name() { wrong.to_vec() } else { vec![0.0; count] };
                Tensor::from_f64(fact.dtype()?, &fact.ty.sizes().filter(|_| marks.len() == count)?, marks).into()
            } else {
                fact
            }));
        }
        let inputs: Vec<Option<&Fact>> = operands.iter().map(Option::as_ref).collect();
        let settings = Settings { most_elements: 1 << 22, ..Settings::EXECUTE };
        let outcome = user.with_site(|site| evaluate(&Site { inputs: &inputs, settings, ..site }, &mut NoBodies))?;
        Some(outcome.outputs.first()?.constant()?.to_f64().into_owned())
    }
}
