//! MXNet's ops, under the names that a symbol file gives them.
//!
//! MXNet has no tensors of rank 0, and takes the type of a weight from its use.

mod elementwise;
mod indexing;
mod layers;
mod products;
mod shaping;
mod spatial;
mod values;

use std::borrow::Cow;
use std::ops::RangeInclusive;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, TensorType, Type, show_shape};

pub use self::spatial::valid_pool_is_pytorchs;
use crate::adapters::toolkit::layouts::viewed;
use crate::{At, Cx, Inferred, Op, Target};

pub(super) const OPS: &[&[Op]] =
    &[elementwise::OPS, shaping::OPS, indexing::OPS, products::OPS, layers::OPS, spatial::OPS];

/// What the reader makes of a `None` in a list.
const NONE: i64 = i64::MIN;

/// What every rule starts with: checks the operands, and gives each result the dtype of the first.
fn begin(cx: &mut Cx, operands: RangeInclusive<usize>, results: usize) -> Inferred {
    cx.follow(Target::MxNet);
    cx.takes(operands, results)?;
    (0..cx.output_count()).try_for_each(|result| cx.set(result, Type::tensor(cx.dtype(0), None)))
}

/// The dtype that all operands must have. It goes to the first result, and to the variables that lack one.
fn common_dtype(cx: &mut Cx) -> Option<DType> {
    let first = (0..cx.input_count()).find(|&operand| cx.dtype(operand).is_some())?;
    let dtype = cx.dtype(first);
    for operand in 0..cx.input_count() {
        cx.require_same_dtype(first, operand);
        cx.deduce(operand, TensorType { dtype, shape: None });
    }
    cx.set_dtype(0, dtype);
    dtype
}

/// Requires that `operand`, which the op calls `role`, has `shape`, and gives it that shape if it is a variable.
/// Returns the operand as it should be.
fn parameter<'a>(cx: &mut Cx<'a>, operand: usize, role: &str, shape: &[Dim]) -> Cow<'a, Fact> {
    let fact = cx.fact(operand);
    if fact.shape() == Some(shape) && fact.dtype().is_some() {
        return Cow::Borrowed(fact);
    }
    cx.require_shape(operand, shape, &format!("needs {role} of shape {}", show_shape(shape)));
    cx.deduce(operand, TensorType { dtype: None, shape: Some(shape.to_vec()) });
    Cow::Owned(Type::tensor(cx.output(0).dtype(), shape.to_vec()).into())
}

/// Sets the first result, a scalar becoming a vector of one element.
fn set_ranked(cx: &mut Cx, fact: Fact) -> Inferred {
    cx.set(0, if fact.shape().is_some_and(<[Dim]>::is_empty) { viewed(cx, &fact, vec![Dim::ONE]) } else { fact })
}

/// The axis of the first operand that an attribute gives.
fn axis_setting(cx: &mut Cx, name: &str, default: Option<i64>) -> Option<usize> {
    let axis = if let Some(default) = default { cx.setting_or(name, default)? } else { cx.setting(name)? };
    cx.axis(axis, cx.rank(0)?, At::attribute(name))
}

/// The first operand and the op's `axis` of it; with no `axis`, the operand flattened.
fn along_axis_or_flat<'a>(cx: &mut Cx<'a>) -> Option<(Cow<'a, Fact>, usize)> {
    if cx.attribute("axis").is_some() {
        return Some((Cow::Borrowed(cx.fact(0)), axis_setting(cx, "axis", None)?));
    }
    Some((Cow::Owned(viewed(cx, cx.fact(0), vec![cx.shape(0).map_or(Dim::UNKNOWN, Dim::product)])), 0))
}
