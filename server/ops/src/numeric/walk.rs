//! Walking tensors a row at a time, so that inner loops do no index arithmetic.

use std::borrow::Cow;

/// An axis to walk: its size, and the stride along it in each of two tensors.
type Step = (usize, [usize; 2]);

/// The row-major strides of `shape`.
pub(crate) fn strides(shape: &[usize]) -> Vec<usize> {
    let mut strides = vec![1usize; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis]);
    }
    strides
}

/// The strides with which a tensor of shape `from` is read as one of `rank` axes that it broadcasts to.
fn broadcast_strides(from: &[usize], rank: usize) -> Vec<usize> {
    let own = strides(from).into_iter().zip(from).map(|(stride, &size)| if size == 1 { 0 } else { stride });
    std::iter::repeat_n(0, rank.saturating_sub(from.len())).chain(own.skip(from.len().saturating_sub(rank))).collect()
}

/// The shape that two shapes which fit broadcast to.
pub(crate) fn broadcast_shape(a: &[usize], b: &[usize]) -> Vec<usize> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()).filter(|(size, _)| **size == 1) {
        *size = other;
    }
    shape
}

/// Calls `visit` with the start of each row in both tensors, and the step along a row. Axes that are contiguous in both
/// are merged, so that rows are as long as they can be.
fn for_each_row(shape: &[usize], a: &[usize], b: &[usize], visit: &mut dyn FnMut([usize; 2], Step)) {
    if shape.contains(&0) {
        return;
    }
    let mut steps: Vec<Step> = Vec::new();
    for ((&size, &a), &b) in shape.iter().zip(a).zip(b).filter(|((size, _), _)| **size != 1) {
        match steps.last_mut() {
            Some(last) if last.1 == [a * size, b * size] => *last = (last.0 * size, [a, b]),
            _ => steps.push((size, [a, b])),
        }
    }
    let row = steps.pop().unwrap_or((1, [0, 0]));
    let (mut index, mut start) = (vec![0; steps.len()], [0, 0]);
    'rows: loop {
        visit(start, row);
        for (index, &(size, [a, b])) in index.iter_mut().zip(&steps).rev() {
            *index += 1;
            if *index < size {
                start = [start[0] + a, start[1] + b];
                continue 'rows;
            }
            (*index, start) = (0, [start[0] - a * (size - 1), start[1] - b * (size - 1)]);
        }
        return;
    }
}

fn capacity(shape: &[usize]) -> usize {
    tensorlint_graph::Tensor::count(shape).unwrap_or(0)
}

/// The elements of a tensor of `shape` that is read from `items` with `strides`.
pub(crate) fn strided<T: Clone>(items: &[T], shape: &[usize], strides: &[usize]) -> Vec<T> {
    let mut read = Vec::with_capacity(capacity(shape));
    for_each_row(shape, strides, strides, &mut |[start, _], (length, [stride, _])| match stride {
        1 => read.extend_from_slice(&items[start..start + length]),
        _ => read.extend((0..length).map(|at| items[start + at * stride].clone())),
    });
    read
}

/// `items`, of shape `from`, broadcast to `to`.
pub(crate) fn expand<'a, T: Clone>(items: &'a [T], from: &[usize], to: &[usize]) -> Cow<'a, [T]> {
    if items.len() == capacity(to) {
        items.into()
    } else {
        strided(items, to, &broadcast_strides(from, to.len())).into()
    }
}

/// For each element of `to`, the flat position in `from` that is broadcast to it.
pub(crate) fn sources(from: &[usize], to: &[usize]) -> Vec<usize> {
    expand(&(0..capacity(from)).collect::<Vec<_>>(), from, to).into_owned()
}

/// `items`, of `shape`, with their axes in `order`.
pub(crate) fn permute<'a, T: Clone>(items: &'a [T], shape: &[usize], order: &[usize]) -> Cow<'a, [T]> {
    if order.iter().filter(|&&axis| shape[axis] != 1).is_sorted() {
        return items.into();
    }
    let strides = strides(shape);
    let (sizes, strides): (Vec<_>, Vec<_>) = order.iter().map(|&axis| (shape[axis], strides[axis])).unzip();
    strided(items, &sizes, &strides).into()
}

/// `combine` of each pair of elements of two tensors that broadcast to `shape`, in row-major order.
pub(crate) fn zip<A: Copy, B: Copy, R>(
    shape: &[usize],
    (a, a_shape): (&[A], &[usize]),
    (b, b_shape): (&[B], &[usize]),
    mut combine: impl FnMut(A, B) -> R,
) -> Vec<R> {
    let mut results = Vec::with_capacity(capacity(shape));
    let (a_strides, b_strides) = (broadcast_strides(a_shape, shape.len()), broadcast_strides(b_shape, shape.len()));
    for_each_row(shape, &a_strides, &b_strides, &mut |[i, j], (length, strides)| {
        let (x, y) = (a[i], b[j]);
        match strides {
            [0, 0] => results.extend((0..length).map(|_| combine(x, y))),
            [_, 0] => results.extend(a[i..i + length].iter().map(|&x| combine(x, y))),
            [0, _] => results.extend(b[j..j + length].iter().map(|&y| combine(x, y))),
            _ => results.extend(a[i..i + length].iter().zip(&b[j..j + length]).map(|(&x, &y)| combine(x, y))),
        }
    });
    results
}

/// Calls `change` on each lane of `items` along `axis` of `shape`, as a contiguous slice.
pub(crate) fn change_lanes<T: Copy>(items: &mut [T], shape: &[usize], axis: usize, change: &mut dyn FnMut(&mut [T])) {
    if items.is_empty() {
        return;
    }
    let (length, inner) = (shape[axis], capacity(&shape[axis + 1..]));
    if inner == 1 {
        return items.chunks_exact_mut(length).for_each(change);
    }
    let mut lane = Vec::with_capacity(length);
    for block in items.chunks_exact_mut(length * inner) {
        for start in 0..inner {
            lane.clear();
            lane.extend(block[start..].iter().step_by(inner));
            change(&mut lane);
            block[start..].iter_mut().step_by(inner).zip(&lane).for_each(|(item, changed)| *item = *changed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_operands_of_a_zip_may_be_stretched() {
        let sums = zip(&[2, 1, 3], (&[10, 20], &[2, 1, 1]), (&[1, 2, 3], &[3]), |a, b| a + b);
        assert_eq!(sums, [11, 12, 13, 21, 22, 23]);
    }

    #[test]
    fn permuting_a_matrix_transposes_it() {
        assert_eq!(*permute(&[1, 2, 3, 4, 5, 6], &[2, 3], &[1, 0]), [1, 4, 2, 5, 3, 6]);
    }
}
