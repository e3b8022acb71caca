//! The aten ops of `torch.export`, both as exported and after `run_decompositions()`.
//!
//! One adapter serves all of an op's overloads, and its in-place form too. Arguments are named and numbered as in
//! PyTorch's own signatures, whose trailing defaults a printed program leaves out.

mod arguments;
mod creation;
mod elementwise;
mod indexing;
mod layers;
mod movement;
mod normalization;
mod numbers;
mod pieces;
mod products;
mod promotion;
mod recurrent;
mod reductions;
mod resampling;

use tensorlint_graph::Dialect;

use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[&[Op]] = &[
    creation::OPS,
    elementwise::OPS,
    indexing::OPS,
    layers::OPS,
    movement::OPS,
    normalization::OPS,
    numbers::OPS,
    pieces::OPS,
    products::OPS,
    recurrent::OPS,
    reductions::OPS,
    resampling::OPS,
];

/// The adapter of an op such as `aten.add_.Tensor`, which the tables list as `add`.
pub(super) fn find(written: &str, listed: impl Fn(&str) -> Option<&'static Op>) -> Option<&'static Op> {
    static IN_PLACE: Op = Op::adapter("in place", in_place);
    let Some(name) = written.strip_prefix("aten.").and_then(|rest| rest.split('.').next()) else {
        // Python's own `max` is not aten's.
        return listed(written)
            .filter(|_| written.contains('.') || written.starts_with("math_") || written == "overwritten");
    };
    listed(without_copy(name)).or_else(|| listed(&out_of_place(name)?).map(|_| &IN_PLACE))
}

/// A view op such as `slice_copy` gives what `slice` does.
fn without_copy(name: &str) -> &str {
    name.strip_suffix("_copy").filter(|&op| !matches!(op, "_to" | "index")).unwrap_or(name)
}

fn out_of_place(name: &str) -> Option<String> {
    name.strip_prefix("__i").map(|rest| format!("__{rest}")).or_else(|| name.strip_suffix('_').map(String::from))
}

/// The op's name without its namespace, overload and mark of working in place.
fn base(cx: &Cx) -> &'static str {
    let name = without_copy(cx.op().split('.').nth(1).unwrap_or(cx.op()));
    name.strip_prefix("__i").unwrap_or(name).trim_matches('_')
}

fn overload(cx: &Cx) -> &'static str {
    cx.op().split('.').nth(2).unwrap_or("default")
}

/// The result is written into the first operand, so it must fit there.
fn in_place(cx: &mut Cx) -> Inferred {
    let name = out_of_place(cx.op().split('.').nth(1)?)?;
    (super::find(Dialect::Torch, &format!("aten.{name}"))?.rule)(cx);
    if matches!(base(cx), "squeeze" | "unsqueeze" | "transpose" | "t" | "as_strided") {
        return Some(());
    }
    let result = cx.output(0).clone();
    cx.set(0, cx.fact(0).ty.clone());
    let (own, to) = (result.dtype()?, cx.dtype(0)?);
    if !promotion::can_cast(own, to) {
        let what = format!("gives {}, which cannot be written in place: {}", cx.dtype_name(own), cx.show(0));
        return cx.fail(code::DTYPE_MISMATCH, At::Input(0), what);
    }
    cx.require_shape(0, result.shape()?, "cannot change the shape of what it writes in place");
    let result = cx.cast(&result, to).into_owned();
    if cx.has_failed() { None } else { cx.set(0, result) }
}
