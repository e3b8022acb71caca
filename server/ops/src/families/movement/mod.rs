//! The ops that move elements about, select them, or make a tensor of a computed size.

pub(super) mod concat;
pub(super) mod gather;
pub(super) mod generate;
pub(super) mod layout;
pub(super) mod pad;
pub(super) mod reshape;
pub(super) mod scatter;
pub(super) mod select;
pub(super) mod slice;

mod strided;

use tensorlint_dims::Dim;
use tensorlint_graph::limits;

use crate::{At, Cx, Inferred, code};

/// Where a list is written that older versions take as `attribute`, and newer ones as `operand`.
fn written_at(cx: &Cx, attribute: &str, operand: usize) -> At {
    if cx.has(operand) { At::Input(operand) } else { At::attribute(attribute) }
}

/// A list of sizes from `attribute` or else `operand`, if at least its length is known.
fn size_list(cx: &Cx, attribute: &str, operand: usize) -> Option<Vec<Dim>> {
    match cx.ints(attribute) {
        Some(values) => Some(values.iter().map(|&value| Dim::from(value)).collect()),
        None => cx.sizes(operand),
    }
}

/// Requires that no operand after the first is far too long to be a list with an entry or two for each axis.
fn require_short_lists(cx: &mut Cx) -> Inferred {
    let is_long = |&operand: &usize| cx.fact(operand).count().is_some_and(|count| count > limits::FOLDED_ELEMENTS);
    let Some(operand) = (1..cx.input_count()).find(is_long) else { return Some(()) };
    let what = format!("is given more entries than there are axes: {}", cx.show(operand));
    cx.fail(code::INVALID_OPERAND, At::Input(operand), what)
}

/// Requires that `operand` holds exactly one element, whatever its rank.
fn require_single(cx: &mut Cx, operand: usize, role: &str) -> Inferred {
    if cx.fact(operand).count().is_some_and(|count| count != 1) {
        let what = format!("needs a single number as its {role}, but {}", cx.show(operand));
        return cx.fail(code::INVALID_OPERAND, At::Input(operand), what);
    }
    Some(())
}

/// An axis of a tensor of `rank` that is already known to be in range.
fn from_front(axis: i64, rank: usize) -> usize {
    axis.rem_euclid(rank.max(1) as i64) as usize
}
