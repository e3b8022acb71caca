//! What every framework's text can say without an op: tuples, lists, indexing and weights that are only named.

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Node, Type};

use crate::adapters::toolkit::facts::tuple;
use crate::{At, Cx, Inferred, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::adapter("alias", |cx| cx.set(0, cx.whole(0))),
    Op::adapter("tuple", pack),
    Op::adapter("list", list),
    Op::adapter("getitem", item),
    Op::adapter("given", |cx| cx.set(0, written_type(cx)?.clone())),
    Op::adapter(Node::SIZES, |cx| set_vector(cx, written_type(cx)?.shape()?.to_vec())),
];

fn written_type<'a>(cx: &Cx<'a>) -> Option<&'a Type> {
    if let AttrValue::Type(ty) = cx.attribute("type")? { Some(ty) } else { None }
}

fn set_vector(cx: &mut Cx, sizes: Vec<Dim>) -> Inferred {
    cx.set(0, Type::tensor(DType::Int64, vec![Dim::from(sizes.len())]));
    cx.set_sizes(0, sizes)
}

fn pack(cx: &mut Cx) -> Inferred {
    cx.set(0, tuple((0..cx.input_count()).map(|operand| cx.whole(operand)).collect()))
}

/// Whole numbers make a vector, and anything else a tuple.
fn list(cx: &mut Cx) -> Inferred {
    let is_number = |operand| cx.rank(operand) == Some(0) && cx.dtype(operand).is_some_and(DType::is_integer);
    if !(0..cx.input_count()).all(is_number) {
        return pack(cx);
    }
    set_vector(cx, (0..cx.input_count()).map(|operand| cx.size(operand)).collect())
}

fn item(cx: &mut Cx) -> Inferred {
    let Some(items) = cx.fact(0).items() else {
        return match &cx.fact(0).ty {
            Type::Sequence(element) => cx.set(0, (**element).clone()),
            _ => None,
        };
    };
    let (index, count) = (cx.int_of(1)?, items.len() as i64);
    if !(-count..count).contains(&index) {
        let what = format!("takes item {index} of {}, which has {count}", cx.name(0));
        return cx.fail(code::INDEX_OUT_OF_RANGE, At::Input(1), what);
    }
    let mut item = Fact::clone(&items[index.rem_euclid(count) as usize]);
    // A trail can follow only the dims that all the items share.
    let shared = cx.fact(0).ty.element().and_then(Type::shape).unwrap_or_default();
    let own = item.ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut());
    for (dim, shared) in own.into_iter().flatten().zip(shared).filter(|(dim, shared)| *dim == *shared) {
        *dim = shared.clone();
    }
    cx.set(0, item)
}
