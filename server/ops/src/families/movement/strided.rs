//! Index arithmetic on row-major tensors, shared by the kernels that move elements.

use tensorlint_graph::{Data, Tensor, with_data};

use crate::numeric::walk;
pub(super) use crate::numeric::walk::strides;

/// The number of elements in part of a shape. It saturates, which only an empty tensor can bring about.
pub(super) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, size| count.saturating_mul(*size))
}

/// Marks a position that has no source.
const HOLE: usize = usize::MAX;

/// For each element of `shape` in order, the sum over its axes of `offset(axis, index)`.
pub(super) fn positions(shape: &[usize], offset: impl Fn(usize, usize) -> usize) -> Vec<usize> {
    if shape.contains(&0) {
        return Vec::new();
    }
    shape.iter().enumerate().fold(vec![0], |outer: Vec<usize>, (axis, &size)| {
        let offsets: Vec<usize> = (0..size).map(|index| offset(axis, index)).collect();
        let mut next = Vec::with_capacity(outer.len() * size);
        for base in outer {
            next.extend(offsets.iter().map(|offset| base.saturating_add(*offset)));
        }
        next
    })
}

/// A tensor of `shape` whose index along each axis is mapped by `source` to an index of `input` along the same axis.
/// Where it gives none, the element is `fill`, or zero.
pub(super) fn remapped(
    input: &Tensor,
    shape: &[usize],
    fill: Option<&Tensor>,
    source: impl Fn(usize, usize) -> Option<usize>,
) -> Tensor {
    let strides = strides(input.shape());
    let sources =
        positions(shape, |axis, index| source(axis, index).map_or(HOLE, |index| index.saturating_mul(strides[axis])));
    filled(input, shape, fill, &sources)
}

/// The elements of `input` at `sources`; `fill`, or zero, for a position past its end.
pub(super) fn filled(input: &Tensor, shape: &[usize], fill: Option<&Tensor>, sources: &[usize]) -> Tensor {
    let zero = Data::zeros(input.dtype(), 1);
    let fill = fill.filter(|fill| fill.dtype() == input.dtype() && !fill.is_empty()).map_or(&zero, Tensor::data);
    let data = with_data!(input.data(), |items, wrap| {
        let fill = &fill.items_like(items)[0];
        wrap(sources.iter().map(|&at| items.get(at).unwrap_or(fill).to_owned()).collect())
    });
    Tensor::new(input.dtype(), shape, data)
}

/// The runs of `length` elements of `input` that begin at `starts`, one after another.
pub(super) fn blocks(input: &Tensor, shape: &[usize], length: usize, starts: impl Iterator<Item = usize>) -> Tensor {
    let total = count(shape);
    let data = with_data!(input.data(), |items, wrap| {
        let mut copied = Vec::with_capacity(total);
        if total > 0 {
            starts.for_each(|start| copied.extend_from_slice(&items[start..start + length]));
        }
        wrap(copied)
    });
    Tensor::new(input.dtype(), shape, data)
}

/// `input`, seen as a tensor of `view`, with its axes in the order `perm`, as a tensor of `shape`.
pub(super) fn permuted(input: &Tensor, view: &[usize], perm: &[usize], shape: &[usize]) -> Tensor {
    let strides = strides(view);
    let (sizes, strides): (Vec<_>, Vec<_>) = perm.iter().map(|&axis| (view[axis], strides[axis])).unzip();
    Tensor::new(
        input.dtype(),
        shape,
        with_data!(input.data(), |items, wrap| wrap(walk::strided(items, &sizes, &strides))),
    )
}
