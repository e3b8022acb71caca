//! Who is to blame for what went wrong in a run: the graph, or the inputs that were made up for it.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Code, DType, Dialect, Role, Value, code};
use tensorlint_ops::{MASKED, Trait};

use super::harm::MOST_VISITED;
use super::log::RunLog;
use crate::engine::{ItemView, ValueView};

/// What decides a value, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// Constants and static sizes alone.
    Constant,
    /// The ranges of its operands, which hold for all inputs.
    Range,
    /// The inputs that the user gave.
    Given,
    /// Dynamic sizes, and no element of any input. Only a mask is judged so.
    Sizes,
    /// Inputs too, but only through ops whose range the graph fixes, such as Sigmoid.
    Bounded,
    /// Inputs, through ops so plain that a few samples of each sign and size stand for all.
    AnyInput,
    /// Inputs, through trained weights, which make much the same of all likely ones.
    Learned,
    /// Inputs or dynamic sizes, in such a way that only the right ones may work: `Log (X - 1e6)`, `Equal (ids, 103)`.
    RightInput,
}

/// Whether `code` is of a value that does not fit its dtype. One bad sample is enough to show that.
pub(super) fn is_narrowing(code: Code) -> bool {
    code == code::LOSSY_CAST || code == code::INTEGER_OVERFLOW
}

/// What decides the operands that make `item` raise `code` in `run`.
pub(super) fn origin(item: &ItemView<'_>, code: Code, run: &RunLog) -> Origin {
    if matches!(code, code::MASKED_ROW | code::NON_FINITE) && run.witness(item, code::MASKED_ROW).is_some() {
        return origin_of_mask(item, run);
    }
    let found = origin_without_weights(item, code, run);
    let is_overflow = run.witness(item, code).is_some_and(|witness| witness.is_overflow);
    match code {
        code::QUANTIZATION_SATURATES | code::MERGED_POSITIONS if found != Origin::Constant => Origin::RightInput,
        _ if found != Origin::RightInput => found,
        _ if is_overflow || code == code::QUANTIZATION_SCALE => learned_origin(item, |_| false),
        // A count or a size may be 0 only because the inputs are made up.
        code::NON_FINITE if item.reads().iter().all(|value| run.fact(value).count() != Some(0)) => {
            learned_origin(item, is_made_up_count)
        }
        _ => found,
    }
}

fn is_made_up_count(value: &ValueView<'_>) -> bool {
    value.dtype().is_none_or(|dtype| !dtype.is_float()) && value.constant().is_none()
}

/// Whether `value` is a constant, or one that is only dequantized or rearranged.
fn is_weight(value: &ValueView<'_>) -> bool {
    let is_constant = |value: &ValueView<'_>| value.fact().is_constant();
    is_constant(value) || value.definer().is_some_and(|it| it.node().is_some() && it.reads().iter().all(is_constant))
}

fn applies_weights(item: &ItemView<'_>) -> bool {
    if item.has(Trait::Gathers) {
        return item.operand(0).is_some_and(|table| is_weight(&table) && table.shape().is_some_and(|it| it.len() > 1));
    }
    (item.has(Trait::HasLearnedWeights) || item.has(Trait::MultipliesMatrices)) && item.reads().iter().any(is_weight)
}

/// [`Origin::Learned`] if trained weights lie behind `item`, and no value between the two `is_doubtful`.
fn learned_origin(item: &ItemView<'_>, is_doubtful: impl Fn(&ValueView<'_>) -> bool) -> Origin {
    let (mut waiting, mut seen) = (vec![item.clone()], FxHashSet::default());
    let mut origin = Origin::RightInput;
    while let Some(item) = waiting.pop().filter(|_| seen.len() < MOST_VISITED) {
        if applies_weights(&item) {
            origin = Origin::Learned;
            continue;
        }
        let mut reads = item.reads();
        // The operands that say where elements go have no part in their sizes.
        if item.carries_first_operand() {
            reads.truncate(1);
        }
        for value in reads {
            if is_doubtful(&value) {
                return Origin::RightInput;
            }
            waiting.extend(value.definer().filter(|definer| seen.insert(definer.key())));
        }
    }
    origin
}

/// What decides which scores of a Softmax or an attention are masked.
fn origin_of_mask(item: &ItemView<'_>, run: &RunLog) -> Origin {
    let is_mask = |value: &ValueView<'_>| {
        value.dtype() == Some(DType::Bool) || run.range(value).is_some_and(|range| range.least <= MASKED)
    };
    // Beside each value: whether all of it counts, or only its masked elements.
    let mut waiting: Vec<_> = item.reads().into_iter().filter(is_mask).map(|value| (value, false)).collect();
    let mut origin = if waiting.is_empty() { Origin::RightInput } else { Origin::Constant };
    let mut seen = FxHashSet::default();
    while let Some((value, counts_whole)) = waiting.pop() {
        if value.fact().is_constant() {
            continue;
        }
        let Some(definer) = value.definer().filter(|it| it.node().is_some() && seen.len() < MOST_VISITED) else {
            return Origin::RightInput;
        };
        if !seen.insert((definer.key(), counts_whole)) {
            continue;
        } else if definer.has(Trait::Measures) {
            origin = Origin::Sizes;
            continue;
        }
        let mut reads = definer.reads();
        let adds_a_mask = !counts_whole && (definer.has(Trait::Shifts) || definer.has(Trait::Selects));
        let passes_it_on = !counts_whole && (definer.carries_first_operand() || definer.has(Trait::Converts));
        let has_masks = reads.iter().any(is_mask);
        if adds_a_mask && has_masks {
            reads.retain(is_mask);
        }
        for read in reads {
            let is_scores = (adds_a_mask || passes_it_on) && read.dtype().is_some_and(DType::is_float) && has_masks;
            waiting.push((read, !is_scores));
        }
    }
    origin
}

fn origin_without_weights(item: &ItemView<'_>, code: Code, run: &RunLog) -> Origin {
    let has_window = code == code::INDEX_OUT_OF_RANGE || item.has(Trait::NeedsUnitRange);
    let walk = Walk { run, is_narrowing: is_narrowing(code), has_window };
    let is_infinite_constant =
        |value: &ValueView<'_>| run.holds_non_finite(value) && walk.back(vec![value.clone()]) == Origin::Constant;
    let has_static_operand = item.input(0).is_some_and(|operand| operand.fact().count().is_some());
    match code {
        // Another framework's op may take its divisor or its indices at any position.
        code::DIVISION_BY_ZERO | code::INDEX_OUT_OF_RANGE if item.dialect() != Dialect::Onnx => {
            if walk.back(item.reads()) == Origin::Constant { Origin::Constant } else { Origin::RightInput }
        }
        code::POOLING_WINDOW | code::INDEX_OUT_OF_RANGE if !has_static_operand => Origin::RightInput,
        code::POOLING_WINDOW => Origin::Constant,
        code::QUANTIZATION_SCALE if item.input(1).is_some_and(|scale| scale.constant().is_none()) => Origin::RightInput,
        code::DIVISION_BY_ZERO | code::INDEX_OUT_OF_RANGE => walk.back(Vec::from_iter(item.input(1))),
        // An infinite constant is to blame for its product with 0, wherever the 0 comes from.
        code::NON_FINITE if item.acts_as("Mul") && item.reads().iter().any(is_infinite_constant) => Origin::Constant,
        _ => walk.back(item.reads()),
    }
}

struct Walk<'a> {
    run: &'a RunLog,
    is_narrowing: bool,
    /// Whether the node works only between two bounds, which the samples could all step over.
    has_window: bool,
}

impl Walk<'_> {
    fn back(&self, values: Vec<ValueView<'_>>) -> Origin {
        // Beside each value: whether something is added to it on the way to the node.
        let mut waiting: Vec<_> = values.into_iter().map(|value| (value, false)).collect();
        let mut origin = Origin::Constant;
        let mut seen = FxHashSet::default();
        let mut has_irregular_op = false;
        while let Some((value, mut is_shifted)) = waiting.pop() {
            let Some(item) = value.definer() else { return Origin::RightInput };
            if seen.len() >= MOST_VISITED {
                return Origin::RightInput;
            }
            let is_folded = item.outputs().iter().all(|result| result.constant().is_some());
            if !seen.insert((item.id(), is_shifted)) || is_folded {
                continue;
            }
            if item.node().is_none() {
                let is_made_up = item.has_role(Role::Input) && !matches!(self.run.fact(&value).value, Value::Stored(_));
                if is_made_up {
                    origin = origin.max(if is_shifted { Origin::RightInput } else { Origin::AnyInput });
                }
                continue;
            }
            if self.bounds_its_result(&item) {
                origin = origin.max(Origin::Bounded);
                continue;
            }
            if item.op().is_none_or(|op| op.is_random) || item.has(Trait::Measures) {
                return Origin::RightInput;
            }
            let has_one_operand_twice = item.operand(0).is_some_and(|first| item.has_operand(1, &first));
            if item.has(Trait::Shifts) {
                let adds_infinity = item.reads().iter().any(|read| self.run.holds_non_finite(read));
                is_shifted |= !has_one_operand_twice && !adds_infinity;
            } else if item.has(Trait::OneSided) || (item.acts_as("Mul") && has_one_operand_twice) {
                // These cover all their range as their operand runs through the samples, so a shift hides nothing.
                is_shifted &= self.has_window;
            } else if !item.has(Trait::Regular) {
                has_irregular_op = true;
            }
            waiting.extend(item.reads().into_iter().map(|value| (value, is_shifted)));
        }
        let is_sure = origin == Origin::Constant || (origin == Origin::Bounded && self.is_narrowing);
        if has_irregular_op && !is_sure { Origin::RightInput } else { origin }
    }

    fn bounds_its_result(&self, item: &ItemView<'_>) -> bool {
        let is_clipped = item.is("Clip") && item.input(1).is_some() && item.input(2).is_some();
        is_clipped || item.has(Trait::Bounded) || (self.is_narrowing && item.has(Trait::Compares))
    }
}
