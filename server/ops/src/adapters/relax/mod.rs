//! TVM Relax's operators. They never promote: operands of two dtypes are an error, and integers divide as integers.

mod control;
mod creation;
mod elementwise;
mod indexing;
mod layers;
mod movement;
mod reduction;
mod windows;

use tensorlint_graph::{DType, Dialect, Fact};

use crate::{Cx, Op};

pub(super) const OPS: &[&[Op]] = &[
    control::OPS,
    creation::OPS,
    elementwise::OPS,
    indexing::OPS,
    layers::OPS,
    movement::OPS,
    reduction::OPS,
    windows::OPS,
];

/// The dtype that `operand` names, or else `default`. Older versions print `"void"` for none.
fn dtype_or(cx: &Cx, operand: usize, default: Option<DType>) -> Option<DType> {
    match cx.text_or(operand, "")? {
        "" | "void" => default,
        name => Dialect::Relax.dtype_named(name),
    }
}

/// The members of the tuple that is an op's first argument, which must share a dtype.
fn members<'a>(cx: &mut Cx<'a>) -> Option<Vec<&'a Fact>> {
    let operands = cx.operands_under("tensors");
    let whole = cx.fact(operands.first().copied().unwrap_or(0));
    if operands.is_empty() || whole.items().is_some() {
        return Some(whole.items().filter(|items| !items.is_empty())?.iter().collect());
    }
    operands.iter().all(|&operand| cx.require_same_dtype(operands[0], operand));
    Some(operands.into_iter().map(|operand| cx.fact(operand)).collect())
}
