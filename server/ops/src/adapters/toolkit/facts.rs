//! Making the operands of a step.

use tensorlint_graph::{DType, Fact, Tensor, Type, Value, limits};

/// A constant vector of int64.
pub(crate) fn ints(values: &[i64]) -> Fact {
    Tensor::int64s(values).into()
}

/// A constant of rank 0.
pub(crate) fn scalar(dtype: DType, value: f64) -> Fact {
    Tensor::scalar(dtype, value).into()
}

/// Several values as one. A tuple that would nest too deep or hold too much is unknown, since tuples of tuples could
/// double in size with each line.
pub(crate) fn tuple(items: Vec<Fact>) -> Fact {
    fn weight(fact: &Fact) -> usize {
        1 + fact.items().map_or(0, |items| items.iter().map(weight).sum())
    }
    let depth = |fact: &Fact| std::iter::successors(Some(&fact.ty), |ty| ty.element()).count();
    fn nesting(fact: &Fact) -> usize {
        1 + fact.items().and_then(|items| items.iter().map(nesting).max()).unwrap_or(0)
    }
    let mut total = 0;
    let is_too_much = |item: &Fact| {
        total += weight(item);
        total > 1 << 16 || depth(item).max(nesting(item)) >= limits::NESTING
    };
    if items.iter().any(is_too_much) {
        return Fact::UNKNOWN;
    }
    let element = items.iter().map(|item| item.ty.clone()).reduce(|a, b| a.join(&b)).unwrap_or_default();
    Fact { ty: Type::Sequence(Box::new(element)), value: Value::Items(items.into()) }
}

/// A fact without its elements, for a result that we can type and not compute.
pub(crate) fn type_of(fact: &Fact) -> Fact {
    fact.ty.clone().into()
}

/// A scalar of the dtype of `like`; unknown if that is.
pub(crate) fn number(like: &Fact, value: f64) -> Fact {
    like.dtype().map_or_else(|| Type::tensor(None, Vec::new()).into(), |dtype| scalar(dtype, value))
}
