//! Noticing the node at which NaN or infinity first appears.

use tensorlint_graph::{Fact, Scalar, Tensor, code};

use crate::{Moved, Site, Trait, Witness};

/// The witness for a node that computes NaN from operands that have none, or infinity from finite ones.
pub(crate) fn witness(site: &Site<'_>, outputs: &[Fact]) -> Option<Witness> {
    let op = site.resolved.op?;
    // What only copies elements makes nothing new, and a literal -inf is meant.
    if site.inputs.is_empty() || op.moved != Moved::None || op.has(Trait::Literal) {
        return None;
    }
    let result = outputs.iter().filter_map(Fact::constant).find(|tensor| tensor.first_non_finite().is_some())?;
    let operands: Vec<&Tensor> = site.inputs.iter().flatten().map(|fact| fact.load()).collect::<Option<_>>()?;
    let position = if operands.iter().all(|operand| operand.first_nan().is_none()) && result.first_nan().is_some() {
        result.first_nan()?
    } else if operands.iter().all(|operand| operand.first_non_finite().is_none()) {
        result.first_non_finite()?
    } else {
        return None;
    };

    let (name, made) = (site.node.op, result.get(position)?);
    let wording = if op.has(Trait::Elementwise)
        && let Some(elements) = elements_behind(&operands, result, position)
    {
        format!("{name}({elements}) is {made}")
    } else if (site.node.is("Softmax") || site.node.is("LogSoftmax")) && result.first_nan().is_some() {
        let has_infinity = operands.first()?.to_f64().contains(&f64::INFINITY);
        let row = if has_infinity { "holds inf" } else { "is all -inf" };
        format!("{name} of a row that {row} is {made}")
    } else {
        format!("element {position} is {made}")
    };
    Some(Witness { code: code::NON_FINITE, position, result: made, wording })
}

/// The element of each operand that the result's element at `position` was computed from, as a list.
fn elements_behind(operands: &[&Tensor], result: &Tensor, position: usize) -> Option<String> {
    let mut elements = Vec::new();
    for operand in operands {
        elements.push(broadcast_element(operand, result, position)?.to_string());
    }
    Some(elements.join(", "))
}

/// The element of `operand` that broadcasts to flat `position` of `result`.
fn broadcast_element(operand: &Tensor, result: &Tensor, mut position: usize) -> Option<Scalar> {
    let (mut at, mut stride) = (0, 1);
    for (&size, &full) in operand.shape().iter().rev().zip(result.shape().iter().rev()) {
        at += position.checked_rem(full)?.checked_rem(size)? * stride;
        position /= full;
        stride *= size;
    }
    operand.get(at)
}
