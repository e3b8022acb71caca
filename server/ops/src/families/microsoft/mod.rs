//! ONNX Runtime's own ops, in the domain `com.microsoft`. Most are written as the ONNX ops that they fuse.
//!
//! Its attention ops are in [`super::attention`].

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Node, Tensor, Type};

use crate::{Cx, Inferred, Op};

pub(super) mod blocked_layout;
pub(super) mod blocks;
pub(super) mod classical;
pub(super) mod experts;
pub(super) mod fused;
pub(super) mod generation;
pub(super) mod normalized;
pub(super) mod quantized;

const DOMAIN: &str = "com.microsoft";

/// An op whose rule applies ONNX ops, and so computes its values too.
const fn composed(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
    Op::new(name, rule).domain(DOMAIN).computed_by_rule()
}

/// The results of the ONNX op `op` with this node's attributes.
fn forward_all(cx: &mut Cx, op: &str, inputs: &[Option<&Fact>], results: usize) -> Vec<Fact> {
    let node = Node { attributes: cx.node().attributes.clone(), ..Node::new(op, &[], &[]) };
    cx.apply_node(node, None, inputs, results)
}

/// The first result of the ONNX op `op` with this node's attributes.
fn forward(cx: &mut Cx, op: &str, inputs: &[Option<&Fact>]) -> Fact {
    forward_all(cx, op, inputs, 1).pop().unwrap_or_default()
}

/// `x` plus an operand that must not change its shape, if that is given.
fn plus(cx: &mut Cx, x: &Fact, operand: usize) -> Fact {
    let Some(added) = cx.optional(operand) else { return x.clone() };
    x.shape().into_iter().for_each(|shape| cx.require_broadcasts_to(operand, shape));
    Fact { ty: x.ty.clone(), value: cx.apply("Add", &[x, added], &[]).value }
}

/// `x` plus an operand with one element for each position of its last axis, if that is given.
fn plus_bias(cx: &mut Cx, x: &Fact, operand: usize) -> Fact {
    let last = x.shape().and_then(<[_]>::last).cloned().unwrap_or_default();
    cx.require_shape(operand, &[last], "needs a bias for each element of the last axis");
    plus(cx, x, operand)
}

/// As [`plus_bias`], for an op that reads the elements of its bias in order, whatever its shape.
fn plus_flat_bias(cx: &mut Cx, x: &Fact, operand: usize) -> Fact {
    if cx.rank(operand).is_none_or(|rank| rank <= 1) {
        return plus_bias(cx, x, operand);
    }
    let last = x.shape().and_then(<[_]>::last).cloned().unwrap_or_default();
    let bias = cx.apply("Reshape", &[cx.fact(operand), &Tensor::int64s(&[-1]).into()], &[]);
    let count = bias.shape().map_or(Dim::UNKNOWN, Dim::product);
    cx.require_equal(&count, &last, "needs a bias for each element of the last axis");
    Fact { ty: x.ty.clone(), value: cx.apply("Add", &[x, &bias], &[]).value }
}

fn scalar(dtype: Option<DType>, value: f32) -> Fact {
    dtype.map_or(Fact::UNKNOWN, |dtype| Tensor::scalar(dtype, value.into()).into())
}

fn scaled(cx: &mut Cx, x: &Fact, factor: f32) -> Fact {
    if factor == 1.0 { x.clone() } else { cx.apply("Mul", &[x, &scalar(x.dtype(), factor)], &[]) }
}

fn cast(cx: &mut Cx, x: &Fact, to: Option<DType>) -> Fact {
    match to {
        Some(to) if x.dtype() != Some(to) => cx.apply("Cast", &[x], &[("to", to.into())]),
        Some(_) => x.clone(),
        None => Type::tensor(None, x.shape().map(<[_]>::to_vec)).into(),
    }
}

/// `x` with the axis `from` moved to `to`, both counted from the end if negative. Too low a rank is left as it is.
fn moved_axis(cx: &mut Cx, x: &Fact, from: i64, to: i64) -> Fact {
    let Some(rank) = x.shape().map(|shape| shape.len() as i64).filter(|&rank| rank >= 2) else { return x.clone() };
    let mut order: Vec<i64> = (0..rank).collect();
    let axis = order.remove(from.rem_euclid(rank) as usize);
    order.insert(to.rem_euclid(rank) as usize, axis);
    cx.apply("Transpose", &[x], &[("perm", order.into())])
}

/// `step`, which takes channels first, on an `x` that may have them last.
fn with_layout(cx: &mut Cx, x: &Fact, channels_last: bool, step: impl FnOnce(&mut Cx, &Fact) -> Fact) -> Fact {
    if !channels_last {
        return step(cx, x);
    }
    let planes = moved_axis(cx, x, -1, 1);
    let result = step(cx, &planes);
    moved_axis(cx, &result, 1, -1)
}
