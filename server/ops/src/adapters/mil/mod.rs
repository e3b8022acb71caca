//! Core ML's MIL operators, as coremltools types them.
//!
//! The text leaves two things out. A constant of more than ten elements is only named, so nothing is known of it; and a
//! smaller one is written without its width. [`alike`] makes up for both.

mod elementwise;
mod indexing;
mod layers;
mod movement;
mod recurrent;
mod values;
mod windows;

use std::borrow::Cow;

use tensorlint_graph::{DType, Dialect, Fact, Type};

use crate::{Cx, Op};

pub(super) const OPS: &[&[Op]] =
    &[elementwise::OPS, indexing::OPS, layers::OPS, movement::OPS, recurrent::OPS, windows::OPS];

/// Whether the function has an opset tag. The versions of coremltools that print none promote dtypes and check less.
fn is_strict(cx: &Cx) -> bool {
    cx.version() > 0
}

/// The dtype that `operand` names, or else `default`.
fn dtype_or(cx: &Cx, operand: usize, default: &'static str) -> Option<DType> {
    Dialect::CoreMl.dtype_named(cx.text_or(operand, default)?)
}

fn is_literal(cx: &Cx, operand: usize) -> bool {
    cx.node().input(operand).is_some_and(|name| name.is_inline()) && cx.constant(operand).is_some()
}

/// The operands that share the result's dtype. A literal takes its width from the others, or else from the printed type.
fn alike<'a, const N: usize>(cx: &mut Cx<'a>, operands: [usize; N]) -> [Cow<'a, Fact>; N] {
    let mut facts = all_alike(cx, &operands).into_iter();
    std::array::from_fn(|_| facts.next().unwrap_or_default())
}

fn all_alike<'a>(cx: &mut Cx<'a>, operands: &[usize]) -> Vec<Cow<'a, Fact>> {
    let typed = operands.iter().copied().find(|&operand| !is_literal(cx, operand) && cx.dtype(operand).is_some());
    let shared = typed.and_then(|typed| cx.dtype(typed)).or_else(|| cx.printed()?.dtype());
    let is_complete = operands.iter().all(|&operand| cx.dtype(operand).is_some());
    let mut widened = |operand: usize| {
        let (fact, Some(own)) = (cx.fact(operand), cx.dtype(operand)) else { return Cow::Borrowed(cx.fact(operand)) };
        let holds = |dtype: DType| match cx.known_ints(operand) {
            Some(ints) => {
                dtype.is_integer() && own.is_integer() && ints.iter().all(|&int| dtype.wrap(int.into()) == int)
            }
            None => dtype.is_float() && own.is_float(),
        };
        let untyped = || Cow::Owned(Type::tensor(None, fact.shape().map(<[_]>::to_vec)).into());
        match (shared, typed) {
            (Some(shared), _) if is_literal(cx, operand) && holds(shared) => cx.cast(fact, shared),
            (None, _) if own.is_float() || !is_complete => untyped(),
            (_, Some(typed)) if is_strict(cx) && !cx.require_same_dtype(typed, operand) => untyped(),
            _ => Cow::Borrowed(fact),
        }
    };
    let mut facts: Vec<_> = operands.iter().map(|&operand| widened(operand)).collect();
    if facts.iter().any(|fact| facts.iter().take(2).any(|other| fact.ty.differs_in_kind(&other.ty))) {
        facts
            .iter_mut()
            .for_each(|fact| *fact = Cow::Owned(Type::tensor(None, fact.shape().map(<[_]>::to_vec)).into()));
    }
    facts
}

/// The operand `x`, for an op whose result has its dtype.
fn data<'a>(cx: &mut Cx<'a>, x: usize) -> Cow<'a, Fact> {
    let [fact] = alike(cx, [x]);
    fact
}
