//! Noticing the node at which NaN or infinity first appears.

use tensorlint_graph::{Fact, Scalar, Tensor, code};

use crate::{Moved, Op, Outcome, Site, Trait, Witness};

/// The witness for a node that computes NaN from operands that have none, or infinity from finite ones.
pub(crate) fn witness(site: &Site<'_>, outcome: &Outcome) -> Option<Witness> {
    let op = site.resolved.op?;
    // What only copies elements makes nothing new, and a literal -inf is meant.
    if site.inputs.is_empty() || op.moved != Moved::None || op.has(Trait::Literal) || op.has(Trait::StaysFinite) {
        return None;
    }
    let result =
        outcome.outputs.iter().filter_map(Fact::constant).find(|tensor| tensor.first_non_finite().is_some())?;
    let operands: Vec<&Tensor> = site.inputs.iter().flatten().map(|fact| fact.load()).collect::<Option<_>>()?;
    let position = if operands.iter().all(|operand| operand.first_nan().is_none()) && result.first_nan().is_some() {
        result.first_nan()?
    } else if operands.iter().all(|operand| operand.first_non_finite().is_none()) {
        result.first_non_finite()?
    } else {
        return None;
    };

    let (name, made) = (site.node.op, result.get(position)?);
    let principal = outcome.principal().map_or(op, |step| step.op);
    let behind = elements_behind(&operands, result, position).filter(|_| principal.has(Trait::Elementwise));
    let is_overflow = !made.is_nan() && !is_pole(principal, behind.as_deref(), &made);
    let wording = if let Some(elements) = behind {
        format!("{name}({}) is {made}", elements.iter().map(Scalar::to_string).collect::<Vec<_>>().join(", "))
    } else if (site.node.is("Softmax") || site.node.is("LogSoftmax")) && result.first_nan().is_some() {
        let has_infinity = operands.first()?.to_f64().contains(&f64::INFINITY);
        let row = if has_infinity { "holds inf" } else { "is all -inf" };
        format!("{name} of a row that {row} is {made}")
    } else {
        format!("element {position} is {made}")
    };
    Some(Witness { is_overflow, ..Witness::new(code::NON_FINITE, position, made, wording) })
}

/// Whether `op` is truly infinite at these `elements`, as a logarithm is at 0.
fn is_pole(op: &Op, elements: Option<&[Scalar]>, made: &Scalar) -> bool {
    match elements {
        Some(_) if op.has(Trait::NeedsUnitRange) || op.has(Trait::Logarithmic) => true,
        Some(elements) => elements.iter().any(|element| element.as_number() == 0.0),
        // The other ops that give -inf from finite operands end in a logarithm.
        None => made.as_number() < 0.0 && !op.has(Trait::MultipliesMatrices) && !op.has(Trait::Accumulates),
    }
}

/// The element of each operand that the result's element at `position` was computed from.
fn elements_behind(operands: &[&Tensor], result: &Tensor, position: usize) -> Option<Vec<Scalar>> {
    operands.iter().map(|operand| broadcast_element(operand, result, position)).collect()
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
