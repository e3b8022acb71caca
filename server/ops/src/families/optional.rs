//! Optionals. From opset 18 the ops that read one also take a plain value, which counts as present.

use tensorlint_graph::{AttrValue, DType, Fact, Tensor, Type, Value};

use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::new("Optional", optional).computed_by_rule(),
    Op::new("OptionalHasElement", has_element).computed_by_rule(),
    Op::new("OptionalGetElement", get_element).computed_by_rule(),
];

fn optional(cx: &mut Cx) -> Inferred {
    let (held, items) = match cx.attribute("type") {
        _ if cx.has(0) => (cx.fact(0).ty.clone(), vec![cx.fact(0).clone()]),
        // The dims of an element that is not there say nothing.
        Some(AttrValue::Type(ty)) => (ty.without_shape(), Vec::new()),
        _ => return cx.fail(code::MISSING_ATTRIBUTE, At::Op, "needs an input, or else the attribute `type`"),
    };
    cx.set(0, Fact { ty: Type::Optional(Box::new(held)), value: Value::Items(items.into()) })
}

fn has_element(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, Vec::new());
    let present = match &cx.fact(0).ty {
        _ if !cx.has(0) => false,
        Type::Optional(_) => !cx.fact(0).items()?.is_empty(),
        Type::Unknown => return None,
        _ => true,
    };
    cx.set(0, Tensor::from_i64(DType::Bool, &[], vec![present.into()]))
}

fn get_element(cx: &mut Cx) -> Inferred {
    let optional = cx.fact(0);
    let Type::Optional(held) = &optional.ty else { return cx.set(0, cx.whole(0)) };
    cx.set(0, (**held).clone());
    match optional.items()? {
        [item] => cx.set(0, item.clone()),
        _ => cx.fail(code::INVALID_OPERAND, At::Input(0), format!("needs a value, but {} is empty", cx.name(0))),
    }
}
