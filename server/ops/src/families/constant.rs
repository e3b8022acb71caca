//! Constant and Identity.

use tensorlint_graph::{AttrValue, DType, Data, Fact, Tensor};

use crate::Trait::*;
use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::new("Constant", constant).with(&[Literal]).computed_by_rule(),
    Op::new("Identity", identity).with(&[Copies, Regular]).computed_by_rule(),
];

fn constant(cx: &mut Cx) -> Inferred {
    let [attribute] = &cx.node().attributes[..] else {
        let count = cx.node().attributes.len();
        return cx.fail(code::INVALID_ATTRIBUTE, At::Op, format!("takes exactly one attribute, but has {count}"));
    };
    let fact = match &attribute.value {
        AttrValue::Tensor(literal) | AttrValue::SparseTensor(literal) => Fact::of_literal(literal),
        AttrValue::Int(value) => Tensor::from_i64(DType::Int64, &[], vec![*value]).into(),
        AttrValue::Ints(values) => Tensor::int64s(values).into(),
        AttrValue::Float(value) => Tensor::from_f32(DType::Float, &[], vec![*value]).into(),
        AttrValue::Floats(values) => Tensor::from_f32(DType::Float, &[values.len()], values.to_vec()).into(),
        AttrValue::String(value) => Tensor::new(DType::String, &[], Data::Str(vec![value.clone()])).into(),
        AttrValue::Strings(values) => Tensor::new(DType::String, &[values.len()], Data::Str(values.to_vec())).into(),
        _ => return None,
    };
    cx.set(0, fact)
}

fn identity(cx: &mut Cx) -> Inferred {
    cx.set(0, cx.whole(0))
}
