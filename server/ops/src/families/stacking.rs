//! Cutting tensors along an axis and stacking them, for sequences and control flow.

use std::ops::Range;

use tensorlint_dims::Dim;
use tensorlint_graph::{Data, Fact, Tensor, Type, with_data};

/// The part of `tensor` at `range` along `axis`, both of which must exist.
pub(super) fn slab(tensor: &Tensor, axis: usize, range: Range<usize>) -> Tensor {
    let mut shape = tensor.shape().to_vec();
    let length = std::mem::replace(&mut shape[axis], range.len());
    if tensor.is_empty() {
        return tensor.reshaped(&shape);
    }
    let inner: usize = shape[axis + 1..].iter().product();
    let data = with_data!(tensor.data(), |items, wrap| {
        let rows = items.chunks(length * inner).map(|row| &row[range.start * inner..range.end * inner]);
        wrap(rows.collect::<Vec<_>>().concat())
    });
    Tensor::new(tensor.dtype(), &shape, data)
}

/// The slice of `tensor` at `position` along `axis`, without that axis.
pub(super) fn slice_at(tensor: &Tensor, axis: usize, position: usize) -> Tensor {
    let mut shape = tensor.shape().to_vec();
    shape.remove(axis);
    slab(tensor, axis, position..position + 1).reshaped(&shape)
}

/// `parts`, which have one shape, side by side along a new `axis`.
pub(super) fn stacked(parts: &[Fact], axis: usize) -> Fact {
    let Some(first) = parts.first() else { return Fact::UNKNOWN };
    let tensors: Option<Vec<&Tensor>> = parts.iter().map(Fact::load).collect();
    if let Some(tensor) = tensors.and_then(|tensors| stack_tensors(&tensors, axis)) {
        return tensor.into();
    }
    let shape = first.shape().and_then(|dims| dims.split_at_checked(axis));
    Type::tensor(first.dtype(), shape.map(|(before, after)| [before, &[Dim::from(parts.len())], after].concat())).into()
}

fn stack_tensors(parts: &[&Tensor], axis: usize) -> Option<Tensor> {
    let first = parts.first()?;
    let (before, after) = first.shape().split_at_checked(axis)?;
    if parts.iter().any(|part| part.dtype() != first.dtype() || part.shape() != first.shape()) {
        return None;
    }
    let mut data = Data::zeros(first.dtype(), 0);
    let inner = Tensor::count(after)?.max(1);
    for start in (0..first.len()).step_by(inner) {
        parts.iter().try_for_each(|part| data.append(part.data(), start..start + inner))?;
    }
    Some(Tensor::new(first.dtype(), &[before, &[parts.len()], after].concat(), data))
}
