//! Giving an operand the layout that an ONNX op wants, and a result the layout that a framework gives.

use std::borrow::Cow;

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Fact, Node, Shape, Type, Value};

use crate::{Cx, Inferred};

/// A vector of sizes that keeps their origins, also those of numbers.
pub(crate) fn size_vector(cx: &Cx, dims: Vec<Dim>) -> Fact {
    if !cx.is_tracing() {
        return Fact::sizes(dims);
    }
    Fact { ty: Type::tensor(DType::Int64, vec![Dim::from(dims.len())]), value: Value::Sizes(dims.into()) }
}

/// The elements of `fact` in another shape, which is known to hold as many.
pub(crate) fn viewed(cx: &Cx, fact: &Fact, shape: Shape) -> Fact {
    let mut view = Fact::from(Type::tensor(fact.dtype(), shape));
    let sizes = view.ty.sizes().filter(|_| view.count() == fact.count());
    let tensor = if cx.settings().executing { fact.load() } else { fact.constant() };
    view.value = match (&fact.value, tensor, sizes) {
        (_, Some(tensor), Some(sizes)) => Value::Const(tensor.reshaped(&sizes)),
        (Value::Sizes(_) | Value::Ratios(_) | Value::Quotients(_), _, Some(_))
        | (Value::Span { .. } | Value::Within(_), ..) => fact.value.clone(),
        _ => Value::Unknown,
    };
    view
}

/// `fact` with the axis `from` moved to `to`, both being axes that it has.
pub(crate) fn axis_moved<'f>(cx: &mut Cx, fact: &'f Fact, from: usize, to: usize) -> Cow<'f, Fact> {
    let Some(rank) = fact.shape().map(<[Dim]>::len).filter(|&rank| from != to && from.max(to) < rank) else {
        return Cow::Borrowed(fact);
    };
    let mut order: Vec<i64> = (0..rank as i64).filter(|&axis| axis != from as i64).collect();
    order.insert(to, from as i64);
    Cow::Owned(cx.apply("Transpose", &[fact], &[("perm", order.into())]))
}

/// The product of two operands, each with its last two axes swapped if it is so marked and has them.
pub(crate) fn turned_product(cx: &mut Cx, [a, b]: [(&Fact, bool); 2]) -> Fact {
    let [a, b] = [a, b].map(|(fact, is_turned)| match fact.shape().map(<[Dim]>::len) {
        Some(rank @ 2..) if is_turned => axis_moved(cx, fact, rank - 1, rank - 2),
        _ => Cow::Borrowed(fact),
    });
    cx.apply("MatMul", &[&a, &b], &[])
}

impl Cx<'_> {
    /// Sets every result from the ONNX op `op`.
    pub(crate) fn give(&mut self, op: &str, inputs: &[&Fact], attributes: &[(&str, AttrValue)]) -> Inferred {
        let node =
            attributes.iter().fold(Node::new(op, &[], &[]), |node, (name, value)| node.with(name, value.clone()));
        let inputs: Vec<_> = inputs.iter().copied().map(Some).collect();
        let results = self.apply_node(node, None, &inputs, self.output_count().max(1));
        results.into_iter().enumerate().try_for_each(|(result, fact)| self.set(result, fact))
    }

    /// Gives the first result a type and no elements, for an op that no kernel computes.
    pub(crate) fn give_type(&mut self, dtype: Option<DType>, shape: impl Into<Option<Shape>>) -> Inferred {
        self.leave_uncomputed("only its type is inferred");
        self.set(0, Type::tensor(dtype, shape))
    }

    /// As [`Cx::give_type`], with the type of the first operand.
    pub(crate) fn give_same_type(&mut self) -> Inferred {
        self.give_type(self.dtype(0), self.shape(0).map(<[Dim]>::to_vec))
    }
}

/// NumPy's `tile` of the first operand: whichever of its shape and `repeats` is shorter gets leading ones.
pub(crate) fn tile(cx: &mut Cx, repeats: &[Dim]) -> Inferred {
    let dims = cx.shape(0)?;
    let padded = |list: &[Dim]| [&vec![Dim::ONE; dims.len().max(repeats.len()) - list.len()], list].concat();
    cx.give("Tile", &[&viewed(cx, cx.fact(0), padded(dims)), &size_vector(cx, padded(repeats))], &[])
}
