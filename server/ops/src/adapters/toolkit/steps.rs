//! Computations that several frameworks have, each made of ONNX ops.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Node, Type, Value};

use super::facts::{ints, scalar, type_of};
use super::layouts::size_vector;
use crate::{At, Cx, Inferred};

pub(crate) type Attributes<'a> = &'a [(&'a str, AttrValue)];

/// The results of an ONNX op that has several, or operands that are left out.
pub(crate) fn results<const N: usize>(
    cx: &mut Cx,
    op: &str,
    inputs: &[Option<&Fact>],
    attributes: Attributes,
) -> [Fact; N] {
    let node = attributes.iter().fold(Node::new(op, &[], &[]), |node, (name, value)| node.with(name, value.clone()));
    let mut results = cx.apply_node(node, None, inputs, N).into_iter();
    std::array::from_fn(|_| results.next().unwrap_or_default())
}

/// `fact` in `dtype`, if both that and its own are known.
pub(crate) fn converted<'f>(cx: &mut Cx, fact: &'f Fact, dtype: Option<DType>) -> Cow<'f, Fact> {
    dtype.map_or(Cow::Borrowed(fact), |dtype| cx.cast(fact, dtype))
}

/// `fact` with its axes in `order`. If that changes nothing it is `fact` itself, so that messages can still name it.
pub(crate) fn permuted<'f>(cx: &mut Cx, fact: &'f Fact, order: &[i64]) -> Cow<'f, Fact> {
    if order.iter().copied().eq(0..order.len() as i64) {
        return Cow::Borrowed(fact);
    }
    Cow::Owned(cx.apply("Transpose", &[fact], &[("perm", order.to_vec().into())]))
}

/// Transposes by the axes in `order`, which may count from the end.
pub(crate) fn transpose(cx: &mut Cx, x: usize, order: usize) -> Inferred {
    let written = cx.ints_of(order)?;
    let rank = cx.shape_of_rank(x, written.len())?.len();
    let axes = cx.axes(&written, rank, At::Input(order))?;
    cx.give("Transpose", &[cx.fact(x)], &[("perm", axes.iter().map(|&axis| axis as i64).collect::<Vec<_>>().into())])
}

/// `fact` with its last two axes swapped.
pub(crate) fn swapped(cx: &mut Cx, fact: &Fact) -> Fact {
    let Some(rank @ 2..) = fact.shape().map(|dims| dims.len() as i64) else { return fact.clone() };
    permuted(cx, fact, &(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Vec<_>>()).into_owned()
}

pub(crate) fn reshaped(cx: &mut Cx, fact: &Fact, shape: Vec<Dim>) -> Fact {
    cx.apply("Reshape", &[fact, &size_vector(cx, shape)], &[("allowzero", 1.into())])
}

pub(crate) fn squeezed(cx: &mut Cx, fact: &Fact, axes: &[i64]) -> Fact {
    if axes.is_empty() { fact.clone() } else { cx.apply("Squeeze", &[fact, &ints(axes)], &[]) }
}

/// `fact` in reverse order along `axes`.
pub(crate) fn reversed(cx: &mut Cx, fact: &Fact, axes: &[i64]) -> Fact {
    let [last, before_first] = [-1, i64::MIN].map(|bound| ints(&vec![bound; axes.len()]));
    cx.apply("Slice", &[fact, &last, &before_first, &ints(axes), &last], &[])
}

pub(crate) fn stacked(cx: &mut Cx, members: &[&Fact], axis: i64) -> Fact {
    let layers: Vec<_> = members.iter().map(|member| cx.apply("Unsqueeze", &[member, &ints(&[axis])], &[])).collect();
    cx.apply("Concat", &layers.iter().collect::<Vec<_>>(), &[("axis", axis.into())])
}

/// A reduction over the axes in the operand `axes`: over all if it is left out, and over none if it is empty.
pub(crate) fn reduced(cx: &mut Cx, op: &str, x: &Fact, axes: usize, keeps: bool) -> Option<Fact> {
    let attributes = [("keepdims", i64::from(keeps).into()), ("noop_with_empty_axes", i64::from(cx.has(axes)).into())];
    Some(match cx.has(axes) {
        true => cx.apply(op, &[x, &ints(&cx.ints_of(axes)?)], &attributes),
        false => cx.apply(op, &[x], &attributes),
    })
}

/// A quotient that is rounded down, in integers as in floats.
pub(crate) fn floor_quotient(cx: &mut Cx, x: &Fact, y: &Fact) -> Fact {
    if x.dtype().is_some_and(DType::is_integer) && x.value != Value::Unknown && y.value != Value::Unknown {
        let remainder = cx.apply("Mod", &[x, y], &[]);
        let multiple = cx.apply("Sub", &[x, &remainder], &[]);
        return cx.apply("Div", &[&multiple, y], &[]);
    }
    let quotient = cx.apply("Div", &[x, y], &[]);
    if x.dtype().is_some_and(DType::is_float) { cx.apply("Floor", &[&quotient], &[]) } else { type_of(&quotient) }
}

pub(crate) fn unequal(cx: &mut Cx, x: &Fact, y: &Fact) -> Fact {
    let equal = cx.apply("Equal", &[x, y], &[]);
    cx.apply("Not", &[&equal], &[])
}

/// `Floor`, `Ceil` or `Round`, which leave integers as they are.
pub(crate) fn rounding(cx: &mut Cx, op: &str) -> Inferred {
    if cx.dtype(0).is_some_and(DType::is_integer) { cx.set(0, cx.whole(0)) } else { cx.give(op, &[cx.fact(0)], &[]) }
}

/// `ops` applied one after another.
pub(crate) fn chained(cx: &mut Cx, x: &Fact, ops: &[&str]) -> Fact {
    ops.iter().fold(x.clone(), |value, op| cx.apply(op, &[&value], &[]))
}

/// A unary op on `x` whose float attributes are in these operands. An unknown one leaves the type.
pub(crate) fn activation(cx: &mut Cx, op: &str, x: usize, parameters: &[(&str, usize, f64)]) -> Inferred {
    let read = |&(name, operand, default)| Some((name, AttrValue::Float(cx.float_or(operand, default)? as f32)));
    match parameters.iter().map(read).collect::<Option<Vec<_>>>() {
        Some(attributes) => cx.give(op, &[cx.fact(x)], &attributes),
        None => cx.set(0, type_of(cx.fact(x))),
    }
}

/// Gives the node `x` with the operand `slopes` applied to its negative elements, one for each index of `axis` or one for all.
pub(crate) fn leaky_by_channel(cx: &mut Cx, x: usize, slopes: usize, axis: i64) -> Inferred {
    cx.set(0, type_of(cx.fact(x)));
    let rank = cx.rank(x)?;
    let axis = cx.axis(axis, rank, At::Op)?;
    let mut shape = vec![Dim::ONE; rank - axis];
    shape[0] = Dim::product(cx.shape(slopes)?);
    let slopes = reshaped(cx, cx.fact(slopes), shape);
    cx.give("PRelu", &[cx.fact(x), &slopes], &[])
}

/// Pads of the form `[before, after, before, after, ..]`, in ONNX's order.
pub(crate) fn befores_then_afters<T: Clone>(pairs: &[T]) -> Vec<T> {
    pairs.iter().step_by(2).chain(pairs.iter().skip(1).step_by(2)).cloned().collect()
}

/// Moves channels into the last two axes, as PyTorch's `pixel_shuffle` does.
pub(crate) fn shuffle_pixels(cx: &mut Cx, x: usize, factor: usize) -> Inferred {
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

pub(crate) fn op(name: &str) -> Node {
    Node::new(name, &[], &[])
}

pub(crate) fn numbers(axes: &[usize]) -> Vec<i64> {
    axes.iter().map(|&axis| axis as i64).collect()
}

pub(crate) fn flattened(cx: &mut Cx, x: &Fact) -> Fact {
    reshaped(cx, x, vec![x.shape().map_or(Dim::UNKNOWN, Dim::product)])
}

pub(crate) fn expand(cx: &mut Cx, x: &Fact, shape: Vec<Dim>) -> Fact {
    cx.apply("Expand", &[x, &size_vector(cx, shape)], &[])
}

pub(crate) fn permute(cx: &mut Cx, x: &Fact, order: &[usize]) -> Fact {
    cx.apply("Transpose", &[x], &[("perm", numbers(order).into())])
}

/// `x` with two axes exchanged.
pub(crate) fn swap(cx: &mut Cx, x: &Fact, a: usize, b: usize) -> Option<Fact> {
    let mut order: Vec<usize> = (0..x.shape()?.len()).collect();
    if a.max(b) < order.len() {
        order.swap(a, b);
    }
    Some(permute(cx, x, &order))
}

pub(crate) fn unsqueeze(cx: &mut Cx, x: &Fact, axis: i64) -> Fact {
    cx.apply("Unsqueeze", &[x, &ints(&[axis])], &[])
}

pub(crate) fn slice(cx: &mut Cx, x: &Fact, axis: usize, [start, end, step]: [Dim; 3]) -> Fact {
    let [start, end, step] = [start, end, step].map(|bound| size_vector(cx, vec![bound]));
    cx.apply("Slice", &[x, &start, &end, &ints(&[axis as i64]), &step], &[])
}

/// The elements from `start` to `end` along `axis`.
pub(crate) fn part(cx: &mut Cx, x: &Fact, axis: usize, start: i64, end: i64) -> Fact {
    slice(cx, x, axis, [start.into(), end.into(), Dim::ONE])
}

pub(crate) fn gather(cx: &mut Cx, x: &Fact, axis: usize, indices: &Fact) -> Fact {
    cx.apply("Gather", &[x, indices], &[("axis", (axis as i64).into())])
}

pub(crate) fn concat(cx: &mut Cx, parts: &[Fact], axis: i64) -> Fact {
    cx.apply("Concat", &parts.iter().collect::<Vec<_>>(), &[("axis", axis.into())])
}

/// `x` reduced along `axes`, which may be none.
pub(crate) fn reduce(cx: &mut Cx, op: &str, x: &Fact, axes: &[usize], keep: bool) -> Fact {
    let attributes = [("keepdims", i64::from(keep).into()), ("noop_with_empty_axes", 1.into())];
    cx.apply(op, &[x, &ints(&numbers(axes))], &attributes)
}

/// The int64s from 0 up to `end`.
pub(crate) fn count_to(cx: &mut Cx, end: Dim) -> Fact {
    let [start, end, step] = [Dim::ZERO, end, Dim::ONE].map(|size| Fact::of_sizes(DType::Int64, &[], vec![size]));
    cx.apply("Range", &[&start, &end, &step], &[])
}

/// A tensor of `shape` that is `value` everywhere.
pub(crate) fn filled(cx: &mut Cx, dtype: DType, value: f64, shape: Vec<Dim>) -> Fact {
    expand(cx, &scalar(dtype, value), shape)
}

/// A value of this type, for a case that no ONNX op computes.
pub(crate) fn uncomputed(cx: &mut Cx, dtype: impl Into<Option<DType>>, shape: Vec<Dim>) -> Fact {
    cx.leave_uncomputed("only its type is inferred");
    Type::tensor(dtype, shape).into()
}

/// Makes the result what `steps` give.
pub(crate) fn give<'a>(cx: &mut Cx<'a>, steps: impl FnOnce(&mut Cx<'a>) -> Option<Fact>) -> Inferred {
    let result = steps(cx)?;
    cx.set(0, result)
}

/// `x` pooled to the sizes `shape` from the axis `first` on, in PyTorch's windows. `None` unless its elements are known.
pub(crate) fn pooled_adaptively(cx: &mut Cx, op: &str, x: &Fact, first: usize, shape: &[Dim]) -> Option<Fact> {
    let sizes = x.constant()?.shape();
    let mut x = x.clone();
    for axis in first..sizes.len() {
        let (size, count) = (sizes[axis] as i64, shape[axis].as_i64().filter(|count| (1..=1024).contains(count))?);
        let mut windows = Vec::new();
        for at in 0..count {
            let window = part(cx, &x, axis, at * size / count, ((at + 1) * size + count - 1) / count);
            windows.push(reduce(cx, op, &window, &[axis], true));
        }
        x = concat(cx, &windows, axis as i64);
    }
    Some(x)
}
