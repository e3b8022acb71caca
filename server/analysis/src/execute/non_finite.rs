//! Noticing the node at which NaN or infinity first appears.

use tensorlint_graph::{Data, Fact, Tensor};
use tensorlint_ops::{Event, Moved, Site};

use crate::code;

/// Elements are tested a block at a time without branching, which the compiler vectorises.
fn position<T: Copy>(items: &[T], is_wanted: impl Fn(T) -> bool) -> Option<usize> {
    const BLOCK: usize = 256;
    let block = items.chunks(BLOCK).position(|block| block.iter().fold(false, |any, &item| any | is_wanted(item)))?;
    Some(block * BLOCK + items[block * BLOCK..].iter().position(|&item| is_wanted(item))?)
}

fn first_nan(tensor: &Tensor) -> Option<usize> {
    match tensor.data() {
        Data::F32(items) => position(items, f32::is_nan),
        Data::F64(items) => position(items, f64::is_nan),
        _ => None,
    }
}

/// The flat position of the first NaN or infinity.
pub(super) fn first_not_finite(tensor: &Tensor) -> Option<usize> {
    match tensor.data() {
        Data::F32(items) => position(items, |item| !item.is_finite()),
        Data::F64(items) => position(items, |item| !item.is_finite()),
        _ => None,
    }
}

/// The event of a node that computes NaN from operands that have none, or infinity from finite ones.
pub(crate) fn first_non_finite(site: &Site<'_>, outputs: &[Fact]) -> Option<Event> {
    // What only copies elements makes nothing new, and nor does a Constant: a literal -inf is meant.
    if site.inputs.is_empty()
        || site.resolved.op.is_none_or(|op| op.moved != Moved::None)
        || site.node.is("ConstantOfShape")
    {
        return None;
    }
    let (result, found) =
        outputs.iter().filter_map(Fact::constant).find_map(|tensor| Some((tensor, first_not_finite(tensor)?)))?;
    let operands: Vec<_> = site.inputs.iter().flatten().map(|fact| fact.load()).collect::<Option<_>>()?;
    let position = match first_nan(result) {
        Some(nan) if operands.iter().all(|operand| first_nan(operand).is_none()) => nan,
        _ if operands.iter().all(|operand| first_not_finite(operand).is_none()) => found,
        _ => return None,
    };
    let made = result.get(position)?;
    let elements: Option<Vec<_>> =
        operands.iter().map(|operand| Some(broadcast_element(operand, result, position)?.to_string())).collect();
    let witness = match elements.filter(|_| ELEMENTWISE.contains(&site.node.op.as_str())) {
        Some(elements) => format!("{}({}) is {made}", site.node.op, elements.join(", ")),
        None if (site.node.is("Softmax") || site.node.is("LogSoftmax")) && first_nan(result).is_some() => {
            let has_infinity = operands.first()?.to_f64().contains(&f64::INFINITY);
            let row = if has_infinity { "holds inf" } else { "is all -inf" };
            format!("{} of a row that {row} is {made}", site.node.op)
        }
        None => format!("element {position} is {made}"),
    };
    Some(Event { code: code::NON_FINITE, witness, position })
}

/// The ops for which one element of each operand explains a NaN or an infinity.
const ELEMENTWISE: &[&str] = &[
    "Acos",
    "Acosh",
    "Add",
    "Asin",
    "Atanh",
    "Cast",
    "Cos",
    "Cosh",
    "Div",
    "Exp",
    "Log",
    "Mod",
    "Mul",
    "Pow",
    "Reciprocal",
    "Sin",
    "Sinh",
    "Softplus",
    "Sqrt",
    "Sub",
    "Sum",
    "Tan",
];

/// The element of `operand` that broadcasts to flat `position` of `result`.
fn broadcast_element(operand: &Tensor, result: &Tensor, mut position: usize) -> Option<tensorlint_graph::Scalar> {
    let (mut at, mut stride) = (0, 1);
    for (&size, &full) in operand.shape().iter().rev().zip(result.shape().iter().rev()) {
        at += position.checked_rem(full)?.checked_rem(size)? * stride;
        (position, stride) = (position / full, stride * size);
    }
    operand.get(at)
}
