//! Who is to blame for what went wrong in a run: the graph, or the inputs that were made up for it.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Code, Dialect, Role, Value, code};
use tensorlint_ops::Trait;

use super::log::RunLog;
use super::non_finite::{MOST_VISITED, holds_non_finite};
use crate::engine::{ItemView, ValueView};

/// What decides a value, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// Constants and static sizes alone.
    Constant,
    /// Inputs too, but only through ops whose range the graph fixes, such as Sigmoid.
    Bounded,
    /// Inputs, through ops so plain that a few samples of each sign and size stand for all.
    AnyInput,
    /// Inputs or dynamic sizes, in such a way that only the right ones may work: `Log (X - 1e6)`, `Equal (ids, 103)`.
    RightInput,
}

/// Whether `code` is of a value that does not fit its dtype. One bad sample is enough to show that.
pub(super) fn is_narrowing(code: Code) -> bool {
    code == code::LOSSY_CAST || code == code::INTEGER_OVERFLOW
}

/// What decides the operands that make `item` raise `code` in `run`.
pub(super) fn origin(item: &ItemView<'_>, code: Code, run: &RunLog) -> Origin {
    let has_window = code == code::INDEX_OUT_OF_RANGE || item.has(Trait::NeedsUnitRange);
    let walk = Walk { run, is_narrowing: is_narrowing(code), has_window };
    let is_infinite_constant =
        |value: &ValueView<'_>| holds_non_finite(run.fact(value)) && walk.back(vec![value.clone()]) == Origin::Constant;
    let has_static_operand = item.input(0).is_some_and(|operand| operand.fact().count().is_some());
    match code {
        // Another framework's op may take its divisor or its indices at any position.
        code::DIVISION_BY_ZERO | code::INDEX_OUT_OF_RANGE if item.dialect() != Dialect::Onnx => {
            if walk.back(item.reads()) == Origin::Constant { Origin::Constant } else { Origin::RightInput }
        }
        code::POOLING_WINDOW | code::INDEX_OUT_OF_RANGE if !has_static_operand => Origin::RightInput,
        code::POOLING_WINDOW => Origin::Constant,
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
                let adds_infinity = item.reads().iter().any(|read| holds_non_finite(self.run.fact(read)));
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
