//! From what went wrong in a run, or in the ranges, to faults of the model.

use rustc_hash::FxHashMap;
use tensorlint_execute::ScopeKey;
use tensorlint_graph::{Code, ItemId, code};
use tensorlint_ops::{Reach, Trait, Witness};

use super::discard::{is_discarded, may_be_discarded};
use super::harm::{Harm, harm_of};
use super::inputs::Fill;
use super::log::{Mishap, RunLog};
use super::origin::{Origin, is_narrowing, origin};
use super::ranges::Ranges;
use crate::engine::{Inference, ItemView, ScopeView};

const MOST_SUSPECTS: usize = 64;
/// The failures of a kernel that are about values. A shape that fails at sample sizes is a matter for inference.
const VALUE_FAILURES: [Code; 4] =
    [code::DIVISION_BY_ZERO, code::INDEX_OUT_OF_RANGE, code::NEGATIVE_SIZE, code::INTERNAL_ERROR];

/// The further runs: how each fills the inputs, and the size that it aims at for each dim.
pub(super) const TRIALS: [(Fill, i64); 11] = [
    (Fill::Normal(1.0), 3),
    (Fill::Normal(1000.0), 9),
    (Fill::Same(1.0), 3),
    (Fill::Same(0.0), 1),
    (Fill::Counting, 5),
    (Fill::Same(0.5), 2),
    (Fill::Same(-1.0), 4),
    (Fill::Stepped(1.0), 2),
    (Fill::Stepped(-1.0), 3),
    (Fill::Same(1e15), 2),
    (Fill::Same(-1e15), 2),
];

/// Something that goes wrong at a node.
#[derive(Clone, Debug)]
pub(crate) struct RunFault {
    pub item: ItemId,
    pub code: Code,
    pub evidence: Evidence,
    pub origin: Origin,
    /// What comes of it, if it is NaN or infinity.
    pub harm: Option<Harm>,
}

#[derive(Clone, Debug)]
pub(crate) enum Evidence {
    /// An element that the kernel gave, or that the op's range is sure to hold.
    Witness(Witness),
    /// The message with which the kernel refused.
    Failure(String),
    /// A whole message about what the node gave.
    Remark(String),
}

impl RunFault {
    pub(super) fn new(item: &ItemView<'_>, code: Code, evidence: Evidence, origin: Origin) -> RunFault {
        RunFault { item: item.id(), code, evidence, origin, harm: None }
    }

    pub fn is_overflow(&self) -> bool {
        matches!(&self.evidence, Evidence::Witness(witness) if witness.is_overflow)
    }
}

/// A fault of the first run, while it is being tried.
pub(super) struct Suspect<'a> {
    pub fault: RunFault,
    item: ItemView<'a>,
    confirmations: usize,
}

impl Suspect<'_> {
    pub fn needs_no_trial(&self) -> bool {
        let RunFault { code, origin, .. } = self.fault;
        matches!(origin, Origin::Constant | Origin::Given)
            || code == code::INTERNAL_ERROR
            || (is_narrowing(code) && origin == Origin::Bounded)
    }

    /// Plain ops are tried on extremes. A trained model is meant for no such thing, and is tried on likelier inputs.
    pub fn is_tried_on(&self, fill: Fill) -> bool {
        match self.fault.origin {
            Origin::Learned if self.fault.is_overflow() => fill == Fill::Normal(1.0),
            Origin::Learned | Origin::Sizes => matches!(fill, Fill::Normal(_)),
            _ => !matches!(fill, Fill::Normal(_)),
        }
    }

    /// Whether enough of its trials have reached its node. `is_finished` says that none was left out.
    pub fn is_confirmed(&self, is_finished: bool) -> bool {
        match self.fault.origin {
            Origin::Learned if self.fault.is_overflow() => self.confirmations >= 1,
            Origin::Learned | Origin::Sizes => self.confirmations >= 2,
            _ => is_finished && self.confirmations >= 3,
        }
    }

    /// False if `run` computes the node and nothing goes wrong. A run that does not get that far says nothing.
    pub fn survives(&mut self, run: &RunLog) -> bool {
        let (item, code) = (&self.item, self.fault.code);
        if run.witness(item, code).is_some()
            || run.mishap(item).is_some_and(|it| it.faults.iter().any(|it| it.code == code))
        {
            self.confirmations += 1;
            return !self.needs_a_spoilt_output() || has_an_output_of_nan(item, run);
        }
        // The root of 0 is 0, which says nothing of an operand that is otherwise always negative.
        let operand = item.operand(0).and_then(|operand| run.range(&operand));
        let is_root_of_zero = item.acts_as("Sqrt") && operand.is_some_and(|range| range.single() == Some(0.0));
        is_root_of_zero || !item.outputs().iter().any(|value| run.is_computed(value))
    }

    /// Behind weights, some NaN on made-up inputs may be their fault. An output with nothing else is the model's.
    fn needs_a_spoilt_output(&self) -> bool {
        self.fault.origin == Origin::Learned && self.fault.code == code::NON_FINITE && !self.fault.is_overflow()
    }
}

fn has_an_output_of_nan(item: &ItemView<'_>, run: &RunLog) -> bool {
    let main = item.scope().outermost();
    let mut outputs = main.graph().outputs.iter().filter_map(|decl| run.range(&main.value(decl.name)?));
    outputs.any(|range| range.must_be_nan())
}

fn running_scopes(inference: &Inference) -> FxHashMap<ScopeKey, ScopeView<'_>> {
    let running = inference.scopes().into_iter().filter(ScopeView::is_under_main);
    running.map(|scope| (scope.run_key(), scope)).collect()
}

/// What the ranges prove, or reach, and that matters.
pub(super) fn faults_in_ranges(inference: &Inference, ranges: &Ranges) -> Vec<RunFault> {
    let mut faults = Vec::new();
    if ranges.witnesses.is_empty() {
        return faults;
    }
    let scopes = running_scopes(inference);
    for (scope, node, witness) in &ranges.witnesses {
        let Some(item) = scopes.get(scope).and_then(|scope| scope.item(*node)) else { continue };
        let harm = makes_non_finite(witness).then(|| harm_of(&item, witness, None));
        let is_guarded = is_narrowing(witness.code) && may_be_discarded(&item);
        if harm != Some(None) && !is_guarded {
            let fault = RunFault::new(&item, witness.code, Evidence::Witness(witness.clone()), Origin::Range);
            faults.push(RunFault { harm: harm.flatten(), ..fault });
        }
    }
    faults
}

fn makes_non_finite(witness: &Witness) -> bool {
    witness.code == code::NON_FINITE || witness.is_overflow
}

/// What went wrong with values in `run` and matters, but for what the right input might clear.
pub(super) fn suspects<'a>(inference: &'a Inference, run: &RunLog, is_given: bool) -> Vec<Suspect<'a>> {
    let mut suspects = Vec::new();
    if run.mishaps.is_empty() {
        return suspects;
    }
    let scopes = running_scopes(inference);
    for mishap in run.mishaps.iter().filter(|mishap| mishap.reach == Reach::Always).take(16 * MOST_SUSPECTS) {
        let Some(item) = scopes.get(&mishap.scope).and_then(|scope| scope.item(mishap.node)) else { continue };
        for mut fault in faults_of(mishap, &item, run, is_given) {
            if fault.code != code::INTERNAL_ERROR {
                fault.origin = origin(&item, fault.code, run);
            }
            if is_given && fault.origin != Origin::Constant && !is_usual_on_real_inputs(&fault) {
                fault.origin = Origin::Given;
            }
            let suspect = Suspect { fault, item: item.clone(), confirmations: 0 };
            let is_open = if is_given { suspect.needs_no_trial() } else { suspect.fault.origin != Origin::RightInput };
            if is_open && (!suspect.needs_a_spoilt_output() || has_an_output_of_nan(&item, run)) {
                suspects.push(suspect);
            }
        }
        if suspects.len() >= MOST_SUSPECTS {
            break;
        }
    }
    suspects
}

/// Rows of padding are masked entirely, and the odd activation saturates.
fn is_usual_on_real_inputs(fault: &RunFault) -> bool {
    fault.code == code::QUANTIZATION_SATURATES || (fault.code == code::MASKED_ROW && fault.origin != Origin::Sizes)
}

fn faults_of(mishap: &Mishap, item: &ItemView<'_>, run: &RunLog, is_given: bool) -> Vec<RunFault> {
    let mut found = Vec::new();
    for witness in &mishap.witnesses {
        let harm = makes_non_finite(witness).then(|| harm_of(item, witness, Some(run)));
        let matters = match witness.code {
            _ if harm.is_some() => harm != Some(None),
            code::LOSSY_CAST | code::INTEGER_OVERFLOW => !is_discarded(item, witness, Some(run)),
            // If the row is NaN, that is the witness that counts.
            code::MASKED_ROW => run.witness(item, code::NON_FINITE).is_none() && !is_masked_again(item),
            // Most divisions of integers have a remainder, and an axis may be 1 in this run alone.
            code::TRUNCATING_DIVISION | code::CONSTANT_SOFTMAX => false,
            _ => true,
        };
        if matters {
            let fault = RunFault::new(item, witness.code, Evidence::Witness(witness.clone()), Origin::AnyInput);
            found.push(RunFault { harm: harm.flatten(), ..fault });
        }
    }
    for fault in &mishap.faults {
        if VALUE_FAILURES.contains(&fault.code) || (is_given && fault.level.is_error()) {
            found.push(RunFault::new(item, fault.code, Evidence::Failure(fault.message.clone()), Origin::AnyInput));
        }
    }
    found
}

/// Whether the weights of a Softmax go only to nodes that can set a hidden row to 0, as an author who means it does.
fn is_masked_again(item: &ItemView<'_>) -> bool {
    let users = item.output(0).map(|result| result.users()).unwrap_or_default();
    item.acts_as("Softmax") && users.iter().all(|user| user.has(Trait::Selects) || user.acts_as("Mul"))
}
