//! How far one tensor is from another.

use tensorlint_graph::{Data, Tensor};

use super::pair::Arithmetic;
use crate::running::distance::between_tensors;

/// Masks hold numbers beyond this. Which one does not matter, and beside it any error would look small.
const HUGE: f64 = 1e30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    /// The largest difference, as a share of the largest wanted element.
    Worst,
    /// The relative L2 distance, for arithmetic in which single elements stray.
    Overall,
}

impl Measure {
    pub fn for_arithmetic(arithmetic: Arithmetic) -> Measure {
        if arithmetic.is_approximate() { Measure::Overall } else { Measure::Worst }
    }

    /// For tensors of one count. For what is no float, it is the share of elements that differ. Where `wanted` is NaN,
    /// anything will do.
    pub fn error(self, found: &Tensor, wanted: &Tensor) -> f64 {
        if found.strings().is_some() || wanted.strings().is_some() || !(is_fractional(found) || is_fractional(wanted)) {
            let differing = (0..wanted.len()).filter(|&at| !is_same_element(found, wanted, at)).count();
            return differing as f64 / wanted.len().max(1) as f64;
        }
        match (self, found.data(), wanted.data()) {
            (_, Data::Complex(found), Data::Complex(wanted)) => worst(found.as_flattened(), wanted.as_flattened()).0,
            (Measure::Overall, ..) => between_tensors(found, wanted),
            (_, Data::F32(found), Data::F32(wanted)) => worst(found, wanted).0,
            _ => worst(&found.to_f64(), &wanted.to_f64()).0,
        }
    }
}

fn is_fractional(tensor: &Tensor) -> bool {
    tensor.dtype().is_float() || tensor.dtype().is_complex()
}

fn is_same_element(found: &Tensor, wanted: &Tensor, at: usize) -> bool {
    match found.int(at).zip(wanted.int(at)) {
        Some((found, wanted)) => found == wanted,
        None => found.get(at) == wanted.get(at),
    }
}

/// The flat position of the element that is furthest off.
pub(super) fn worst_position(found: &Tensor, wanted: &Tensor) -> usize {
    if is_fractional(found) || is_fractional(wanted) {
        return worst(&found.to_f64(), &wanted.to_f64()).1;
    }
    (0..wanted.len()).find(|&at| !is_same_element(found, wanted, at)).unwrap_or(0)
}

/// The largest difference over the largest wanted element, and where it is.
fn worst<T: Copy + Into<f64>>(found: &[T], wanted: &[T]) -> (f64, usize) {
    let (mut largest, mut off, mut position) = (0.0f64, 0.0, 0);
    for (at, (&found, &wanted)) in found.iter().zip(wanted).enumerate() {
        let (found, wanted): (f64, f64) = (found.into(), wanted.into());
        if wanted.abs() < HUGE && found.is_finite() {
            largest = largest.max(wanted.abs());
            if (found - wanted).abs() > off {
                (off, position) = ((found - wanted).abs(), at);
            }
        } else if !wanted.is_nan() && !are_equally_huge(found, wanted) {
            return (f64::INFINITY, at);
        }
    }
    (if off == 0.0 { 0.0 } else { off / largest.max(f64::MIN_POSITIVE) }, position)
}

fn are_equally_huge(found: f64, wanted: f64) -> bool {
    found == wanted || (found / wanted - 1.0).abs() < 1e-3
}

/// The mean size of the ordinary elements. It is the same in every layout.
pub(super) fn mean_size(tensor: &Tensor) -> f64 {
    let total = match tensor.data() {
        Data::F32(items) => items.iter().map(|&it| f64::from(it).abs()).filter(|it| *it < HUGE).sum::<f64>(),
        _ => tensor.to_f64().iter().map(|it| it.abs()).filter(|it| *it < HUGE).sum(),
    };
    total / tensor.len().max(1) as f64
}

/// A shape without its axes of size 1.
pub(super) fn squeezed(tensor: &Tensor) -> Vec<usize> {
    tensor.shape().iter().copied().filter(|&size| size != 1).collect()
}

/// The index of the element at a flat position: `[0,3,1]`.
pub(super) fn index_text(shape: &[usize], mut position: usize) -> String {
    let mut index = vec![0; shape.len()];
    for (entry, &size) in index.iter_mut().zip(shape).rev() {
        (*entry, position) = (position % size.max(1), position / size.max(1));
    }
    tensorlint_graph::show_shape(&index)
}
