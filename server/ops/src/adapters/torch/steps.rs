//! Short ways to apply the ONNX ops that adapters need most.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Node, Type};

use super::super::common::{ints, scalar};
use super::super::steps::number;
pub(super) use super::super::steps::reshaped as reshape;
pub(super) use super::super::views::size_vector as vector;
use crate::{Cx, Inferred};

const BINARY: &str = "Add Sub Mul Div Pow Mod Fmod Min Max Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor \
    BitwiseAnd BitwiseOr BitwiseXor";

/// Evaluates elementwise ops written in postfix, such as `a 1 Add Log`. The letters from `a` on are the `operands`, and
/// a number has the dtype of the first.
pub(super) fn formula(cx: &mut Cx, postfix: &str, operands: &[&Fact]) -> Option<Fact> {
    let mut stack: Vec<Cow<Fact>> = Vec::new();
    for word in postfix.split(' ') {
        let next = if let &[letter @ b'a'..=b'z'] = word.as_bytes() {
            Cow::Borrowed(*operands.get(usize::from(letter - b'a'))?)
        } else if let Ok(value) = word.parse() {
            Cow::Owned(number(operands.first()?, value))
        } else {
            let count = if word == "Where" { 3 } else { 1 + usize::from(BINARY.split(' ').any(|op| op == word)) };
            let taken = stack.split_off(stack.len().checked_sub(count)?);
            let inputs: Vec<&Fact> = taken.iter().map(|fact| &**fact).collect();
            Cow::Owned(match word {
                "Fmod" => cx.apply("Mod", &inputs, &[("fmod", 1.into())]),
                _ => cx.apply(word, &inputs, &[]),
            })
        };
        stack.push(next);
    }
    stack.pop().map(Cow::into_owned)
}

/// The first `count` results of an op, some of whose operands may be left out.
pub(super) fn several(cx: &mut Cx, node: Node, inputs: &[Option<&Fact>], count: usize) -> Vec<Fact> {
    cx.apply_node(node, None, inputs, count)
}

pub(super) fn op(name: &str) -> Node {
    Node::new(name, &[], &[])
}

pub(super) fn numbers(axes: &[usize]) -> Vec<i64> {
    axes.iter().map(|&axis| axis as i64).collect()
}

pub(super) fn flat(cx: &mut Cx, x: &Fact) -> Fact {
    reshape(cx, x, vec![x.shape().map_or(Dim::UNKNOWN, Dim::product)])
}

pub(super) fn expand(cx: &mut Cx, x: &Fact, shape: Vec<Dim>) -> Fact {
    cx.apply("Expand", &[x, &vector(cx, shape)], &[])
}

pub(super) fn permute(cx: &mut Cx, x: &Fact, order: &[usize]) -> Fact {
    cx.apply("Transpose", &[x], &[("perm", numbers(order).into())])
}

/// `x` with two axes exchanged.
pub(super) fn swap(cx: &mut Cx, x: &Fact, a: usize, b: usize) -> Option<Fact> {
    let mut order: Vec<usize> = (0..x.shape()?.len()).collect();
    if a.max(b) < order.len() {
        order.swap(a, b);
    }
    Some(permute(cx, x, &order))
}

pub(super) fn unsqueeze(cx: &mut Cx, x: &Fact, axis: i64) -> Fact {
    cx.apply("Unsqueeze", &[x, &ints(&[axis])], &[])
}

pub(super) fn squeeze(cx: &mut Cx, x: &Fact, axis: i64) -> Fact {
    cx.apply("Squeeze", &[x, &ints(&[axis])], &[])
}

pub(super) fn slice(cx: &mut Cx, x: &Fact, axis: usize, [start, end, step]: [Dim; 3]) -> Fact {
    let [start, end, step] = [start, end, step].map(|bound| vector(cx, vec![bound]));
    cx.apply("Slice", &[x, &start, &end, &ints(&[axis as i64]), &step], &[])
}

/// The elements from `start` to `end` along `axis`.
pub(super) fn part(cx: &mut Cx, x: &Fact, axis: usize, start: i64, end: i64) -> Fact {
    slice(cx, x, axis, [start.into(), end.into(), Dim::ONE])
}

pub(super) fn gather(cx: &mut Cx, x: &Fact, axis: usize, indices: &Fact) -> Fact {
    cx.apply("Gather", &[x, indices], &[("axis", (axis as i64).into())])
}

pub(super) fn concat(cx: &mut Cx, parts: &[Fact], axis: i64) -> Fact {
    cx.apply("Concat", &parts.iter().collect::<Vec<_>>(), &[("axis", axis.into())])
}

/// `x` reduced along `axes`, which may be none.
pub(super) fn reduce(cx: &mut Cx, op: &str, x: &Fact, axes: &[usize], keep: bool) -> Fact {
    let attributes = [("keepdims", i64::from(keep).into()), ("noop_with_empty_axes", 1.into())];
    cx.apply(op, &[x, &ints(&numbers(axes))], &attributes)
}

/// The int64s from 0 up to `end`.
pub(super) fn count_to(cx: &mut Cx, end: Dim) -> Fact {
    let [start, end, step] = [Dim::ZERO, end, Dim::ONE].map(|size| Fact::of_sizes(DType::Int64, &[], vec![size]));
    cx.apply("Range", &[&start, &end, &step], &[])
}

/// A tensor of `shape` that is `value` everywhere.
pub(super) fn filled(cx: &mut Cx, dtype: DType, value: f64, shape: Vec<Dim>) -> Fact {
    expand(cx, &scalar(dtype, value), shape)
}

/// A value of this type, for a case that no ONNX op computes.
pub(super) fn uncomputed(cx: &mut Cx, dtype: impl Into<Option<DType>>, shape: Vec<Dim>) -> Fact {
    cx.leave_uncomputed("only its type is inferred");
    Type::tensor(dtype, shape).into()
}

/// Makes the result what `steps` give.
pub(super) fn give<'a>(cx: &mut Cx<'a>, steps: impl FnOnce(&mut Cx<'a>) -> Option<Fact>) -> Inferred {
    let result = steps(cx)?;
    cx.set(0, result)
}
