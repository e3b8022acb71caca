//! Walking tensors a row at a time, so that inner loops do no index arithmetic.

use std::borrow::Cow;

use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};
use tensorlint_graph::parallel;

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
fn broadcast_strides(from: &[usize], rank: usize) -> SmallVec<[usize; 6]> {
    let (mut strides, mut step): (SmallVec<_>, usize) = (smallvec![0; rank], 1);
    for (stride, &size) in strides.iter_mut().rev().zip(from.iter().rev()) {
        *stride = if size == 1 { 0 } else { step };
        step = step.saturating_mul(size);
    }
    strides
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

/// A tensor's elements as rows, with where each row starts in two other tensors. Axes that are contiguous in both of
/// those are merged, so that rows are as long as they can be.
struct Rows {
    outer: SmallVec<[Step; 4]>,
    length: usize,
    /// The step along a row in each tensor.
    strides: [usize; 2],
}

impl Rows {
    fn of(shape: &[usize], a: &[usize], b: &[usize]) -> Rows {
        let mut outer: SmallVec<[Step; 4]> = SmallVec::new();
        for ((&size, &a), &b) in shape.iter().zip(a).zip(b).filter(|((size, _), _)| **size != 1 && !shape.contains(&0))
        {
            match outer.last_mut() {
                Some(last) if last.1 == [a * size, b * size] => *last = (last.0 * size, [a, b]),
                _ => outer.push((size, [a, b])),
            }
        }
        let (length, strides) = outer.pop().unwrap_or((1, [0, 0]));
        Rows { outer, length, strides }
    }

    /// Calls `visit` with each row's part of `piece`, which starts at flat position `first`, and where that part
    /// starts in both tensors.
    #[inline(always)]
    fn visit<R>(&self, first: usize, mut piece: &mut [R], mut visit: impl FnMut(&mut [R], [usize; 2])) {
        let (mut row, mut skipped) = (first / self.length, first % self.length);
        let (mut index, mut start): (SmallVec<[usize; 4]>, _) = (smallvec![0; self.outer.len()], [0, 0]);
        for (index, &(size, [a, b])) in index.iter_mut().zip(&self.outer).rev() {
            (*index, row) = (row % size, row / size);
            start = [start[0] + *index * a, start[1] + *index * b];
        }
        while !piece.is_empty() {
            let (part, rest) = piece.split_at_mut(piece.len().min(self.length - skipped));
            visit(part, [start[0] + skipped * self.strides[0], start[1] + skipped * self.strides[1]]);
            (piece, skipped) = (rest, 0);
            for (index, &(size, [a, b])) in index.iter_mut().zip(&self.outer).rev() {
                *index += 1;
                if *index < size {
                    start = [start[0] + a, start[1] + b];
                    break;
                }
                (*index, start) = (0, [start[0] - a * (size - 1), start[1] - b * (size - 1)]);
            }
        }
    }
}

/// What threads can fill a tensor with.
pub(crate) trait Item: Clone + Default + Send + Sync {}

impl<T: Clone + Default + Send + Sync> Item for T {}

fn capacity(shape: &[usize]) -> usize {
    tensorlint_graph::Tensor::count(shape).unwrap_or(0)
}

/// The elements of a tensor of `shape` that is read from `items` with `strides`.
pub(crate) fn strided<T: Item>(items: &[T], shape: &[usize], strides: &[usize]) -> Vec<T> {
    let rows = Rows::of(shape, strides, strides);
    parallel::filled(capacity(shape), 1, |first, piece| {
        rows.visit(first, piece, |part, [start, _]| match rows.strides[0] {
            0 => part.fill(items[start].clone()),
            1 => part.clone_from_slice(&items[start..start + part.len()]),
            stride => {
                part.iter_mut().zip(items[start..].iter().step_by(stride)).for_each(|(to, from)| to.clone_from(from))
            }
        });
    })
}

/// `items`, of shape `from`, broadcast to `to`.
pub(crate) fn expand<'a, T: Item>(items: &'a [T], from: &[usize], to: &[usize]) -> Cow<'a, [T]> {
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
pub(crate) fn permute<'a, T: Item>(items: &'a [T], shape: &[usize], order: &[usize]) -> Cow<'a, [T]> {
    if order.iter().filter(|&&axis| shape[axis] != 1).is_sorted() {
        return items.into();
    }
    let strides = strides(shape);
    let (sizes, strides): (Vec<_>, Vec<_>) = order.iter().map(|&axis| (shape[axis], strides[axis])).unzip();
    strided(items, &sizes, &strides).into()
}

/// `combine` of each pair of elements of two tensors that broadcast to `shape`, in row-major order.
pub(crate) fn zip<A: Copy + Sync, B: Copy + Sync, R: Item>(
    shape: &[usize],
    (a, a_shape): (&[A], &[usize]),
    (b, b_shape): (&[B], &[usize]),
    combine: impl Fn(A, B) -> R + Sync,
) -> Vec<R> {
    let rows = Rows::of(shape, &broadcast_strides(a_shape, shape.len()), &broadcast_strides(b_shape, shape.len()));
    parallel::filled(
        capacity(shape),
        1,
        #[inline(always)]
        |first, piece| {
            rows.visit(
                first,
                piece,
                #[inline(always)]
                |part, [i, j]| {
                    let (x, y) = (a[i], b[j]);
                    match rows.strides {
                        [0, 0] => part.fill(combine(x, y)),
                        [_, 0] => part.iter_mut().zip(&a[i..]).for_each(|(to, &x)| *to = combine(x, y)),
                        [0, _] => part.iter_mut().zip(&b[j..]).for_each(|(to, &y)| *to = combine(x, y)),
                        _ => part
                            .iter_mut()
                            .zip(a[i..].iter().zip(&b[j..]))
                            .for_each(|(to, (&x, &y))| *to = combine(x, y)),
                    }
                },
            );
        },
    )
}

/// What `summary` makes of each of the `count` equal runs of `items`. It is vectorised.
pub(crate) fn summarise_runs<T: Sync, R: Item>(
    items: &[T],
    count: usize,
    summary: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    let length = items.len().checked_div(count).unwrap_or(0);
    let runs_at_once = (parallel::PIECE / length.max(1)).max(1);
    let mut results = vec![R::default(); count];
    let fill = |(index, results): (usize, &mut [R])| {
        parallel::vectorised(
            #[inline(always)]
            || {
                for (run, result) in (index * runs_at_once..).zip(results) {
                    *result = summary(&items[run * length..][..length]);
                }
            },
        );
    };
    if count > 2 * runs_at_once {
        results.par_chunks_mut(runs_at_once).enumerate().for_each(fill);
    } else {
        fill((0, &mut results));
    }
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
