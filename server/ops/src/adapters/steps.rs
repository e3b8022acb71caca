//! Computations that several frameworks have, each made of ONNX ops.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Node, Type, Value};

use super::common::{ints, scalar};
use super::views::size_vector;
use crate::{At, Cx, Inferred};

pub(super) type Attributes<'a> = &'a [(&'a str, AttrValue)];

/// The results of an ONNX op that has several, or operands that are left out.
pub(super) fn results<const N: usize>(
    cx: &mut Cx,
    op: &str,
    inputs: &[Option<&Fact>],
    attributes: Attributes,
) -> [Fact; N] {
    let node = attributes.iter().fold(Node::new(op, &[], &[]), |node, (name, value)| node.with(name, value.clone()));
    let mut results = cx.apply_node(node, None, inputs, N).into_iter();
    std::array::from_fn(|_| results.next().unwrap_or_default())
}

/// An operand's fact, if it is given.
pub(super) fn optional<'a>(cx: &Cx<'a>, operand: usize) -> Option<&'a Fact> {
    cx.has(operand).then(|| cx.fact(operand))
}

/// A fact without its elements, for a result that we can type and not compute.
pub(super) fn type_of(fact: &Fact) -> Fact {
    fact.ty.clone().into()
}

/// A scalar of the dtype of `like`; unknown if that is.
pub(super) fn number(like: &Fact, value: f64) -> Fact {
    like.dtype().map_or_else(|| Type::tensor(None, Vec::new()).into(), |dtype| scalar(dtype, value))
}

/// `fact` in `dtype`, if both that and its own are known.
pub(super) fn converted<'f>(cx: &mut Cx, fact: &'f Fact, dtype: Option<DType>) -> Cow<'f, Fact> {
    dtype.map_or(Cow::Borrowed(fact), |dtype| cx.cast(fact, dtype))
}

/// `fact` with its axes in `order`. If that changes nothing it is `fact` itself, so that messages can still name it.
pub(super) fn permuted<'f>(cx: &mut Cx, fact: &'f Fact, order: &[i64]) -> Cow<'f, Fact> {
    if order.iter().copied().eq(0..order.len() as i64) {
        return Cow::Borrowed(fact);
    }
    Cow::Owned(cx.apply("Transpose", &[fact], &[("perm", order.to_vec().into())]))
}

/// Transposes by the axes in `order`, which may count from the end.
pub(super) fn transpose(cx: &mut Cx, x: usize, order: usize) -> Inferred {
    let written = cx.ints_of(order)?;
    let rank = cx.shape_of_rank(x, written.len())?.len();
    let axes = cx.axes(&written, rank, At::Input(order))?;
    cx.give("Transpose", &[cx.fact(x)], &[("perm", axes.iter().map(|&axis| axis as i64).collect::<Vec<_>>().into())])
}

/// `fact` with its last two axes swapped.
pub(super) fn swapped(cx: &mut Cx, fact: &Fact) -> Fact {
    let Some(rank @ 2..) = fact.shape().map(|dims| dims.len() as i64) else { return fact.clone() };
    permuted(cx, fact, &(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Vec<_>>()).into_owned()
}

pub(super) fn reshaped(cx: &mut Cx, fact: &Fact, shape: Vec<Dim>) -> Fact {
    cx.apply("Reshape", &[fact, &size_vector(cx, shape)], &[("allowzero", 1.into())])
}

pub(super) fn flattened(cx: &mut Cx, fact: &Fact) -> Fact {
    cx.apply("Reshape", &[fact, &ints(&[-1])], &[])
}

pub(super) fn squeezed(cx: &mut Cx, fact: &Fact, axes: &[i64]) -> Fact {
    if axes.is_empty() { fact.clone() } else { cx.apply("Squeeze", &[fact, &ints(axes)], &[]) }
}

/// `fact` in reverse order along `axes`.
pub(super) fn reversed(cx: &mut Cx, fact: &Fact, axes: &[i64]) -> Fact {
    let [last, before_first] = [-1, i64::MIN].map(|bound| ints(&vec![bound; axes.len()]));
    cx.apply("Slice", &[fact, &last, &before_first, &ints(axes), &last], &[])
}

pub(super) fn stacked(cx: &mut Cx, members: &[&Fact], axis: i64) -> Fact {
    let layers: Vec<_> = members.iter().map(|member| cx.apply("Unsqueeze", &[member, &ints(&[axis])], &[])).collect();
    cx.apply("Concat", &layers.iter().collect::<Vec<_>>(), &[("axis", axis.into())])
}

/// A reduction over the axes in the operand `axes`: over all if it is left out, and over none if it is empty.
pub(super) fn reduced(cx: &mut Cx, op: &str, x: &Fact, axes: usize, keeps: bool) -> Option<Fact> {
    let attributes = [("keepdims", i64::from(keeps).into()), ("noop_with_empty_axes", i64::from(cx.has(axes)).into())];
    Some(match cx.has(axes) {
        true => cx.apply(op, &[x, &ints(&cx.ints_of(axes)?)], &attributes),
        false => cx.apply(op, &[x], &attributes),
    })
}

/// A quotient that is rounded down, in integers as in floats.
pub(super) fn floor_quotient(cx: &mut Cx, x: &Fact, y: &Fact) -> Fact {
    if x.dtype().is_some_and(DType::is_integer) && x.value != Value::Unknown && y.value != Value::Unknown {
        let remainder = cx.apply("Mod", &[x, y], &[]);
        let multiple = cx.apply("Sub", &[x, &remainder], &[]);
        return cx.apply("Div", &[&multiple, y], &[]);
    }
    let quotient = cx.apply("Div", &[x, y], &[]);
    if x.dtype().is_some_and(DType::is_float) { cx.apply("Floor", &[&quotient], &[]) } else { type_of(&quotient) }
}

pub(super) fn unequal(cx: &mut Cx, x: &Fact, y: &Fact) -> Fact {
    let equal = cx.apply("Equal", &[x, y], &[]);
    cx.apply("Not", &[&equal], &[])
}

/// `Floor`, `Ceil` or `Round`, which leave integers as they are.
pub(super) fn rounding(cx: &mut Cx, op: &str) -> Inferred {
    if cx.dtype(0).is_some_and(DType::is_integer) { cx.set(0, cx.whole(0)) } else { cx.give(op, &[cx.fact(0)], &[]) }
}

/// `ops` applied one after another.
pub(super) fn chained(cx: &mut Cx, x: &Fact, ops: &[&str]) -> Fact {
    ops.iter().fold(x.clone(), |value, op| cx.apply(op, &[&value], &[]))
}

/// A unary op on `x` whose float attributes are in these operands. An unknown one leaves the type.
pub(super) fn activation(cx: &mut Cx, op: &str, x: usize, parameters: &[(&str, usize, f64)]) -> Inferred {
    let read = |&(name, operand, default)| Some((name, AttrValue::Float(cx.float_or(operand, default)? as f32)));
    match parameters.iter().map(read).collect::<Option<Vec<_>>>() {
        Some(attributes) => cx.give(op, &[cx.fact(x)], &attributes),
        None => cx.set(0, type_of(cx.fact(x))),
    }
}

/// Gives the node `x` with the operand `slopes` applied to its negative elements, one for each index of `axis` or one for all.
pub(super) fn leaky_by_channel(cx: &mut Cx, x: usize, slopes: usize, axis: i64) -> Inferred {
    cx.set(0, type_of(cx.fact(x)));
    let rank = cx.rank(x)?;
    let axis = cx.axis(axis, rank, At::Op)?;
    let mut shape = vec![Dim::ONE; rank - axis];
    shape[0] = Dim::product(cx.shape(slopes)?);
    let slopes = reshaped(cx, cx.fact(slopes), shape);
    cx.give("PRelu", &[cx.fact(x), &slopes], &[])
}

/// Pads of the form `[before, after, before, after, ..]`, in ONNX's order.
pub(super) fn befores_then_afters<T: Clone>(pairs: &[T]) -> Vec<T> {
    pairs.iter().step_by(2).chain(pairs.iter().skip(1).step_by(2)).cloned().collect()
}

/// Moves channels into the last two axes, as PyTorch's `pixel_shuffle` does.
pub(super) fn shuffle_pixels(cx: &mut Cx, x: usize, factor: usize) -> Inferred {
    let attributes = [("blocksize", cx.int_of(factor)?.into()), ("mode", "CRD".into())];
    let dims = cx.shape_of_rank_at_least(x, 3)?;
    if dims.len() == 4 {
        return cx.give("DepthToSpace", &[cx.fact(x)], &attributes);
    }
    let (leading, image) = dims.split_at(dims.len() - 3);
    let batch = reshaped(cx, cx.fact(x), [&[Dim::product(leading)], image].concat());
    let shuffled = cx.apply("DepthToSpace", &[&batch], &attributes);
    let result = reshaped(cx, &shuffled, [leading, shuffled.shape()?.get(1..)?].concat());
    cx.set(0, result)
}
