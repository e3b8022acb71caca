//! The range of a tensor's elements.

use crate::{Scalar, Tensor};

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// The least and the greatest of the finite elements, if there are any.
    pub range: Option<(Scalar, Scalar)>,
    /// Of the finite elements.
    pub mean: f64,
    pub nans: usize,
    pub infinities: usize,
}

impl Tensor {
    /// For a tensor of real numbers. It copies nothing, however large the tensor is.
    pub fn statistics(&self) -> Statistics {
        let mut found = Statistics::default();
        let mut sum = 0.0;
        for element in (0..self.len()).filter_map(|position| self.get(position)) {
            let number = as_number(&element);
            if number.is_nan() {
                found.nans += 1;
            } else if number.is_infinite() {
                found.infinities += 1;
            } else {
                sum += number;
                let (least, greatest) = found.range.get_or_insert_with(|| (element.clone(), element.clone()));
                if is_less(&element, least) {
                    *least = element;
                } else if is_less(greatest, &element) {
                    *greatest = element;
                }
            }
        }
        found.mean = sum / (self.len() - found.nans - found.infinities) as f64;
        found
    }
}

fn as_number(element: &Scalar) -> f64 {
    match *element {
        Scalar::Int(number) => number as f64,
        Scalar::Float(number, _) => number,
        Scalar::Bool(truth) => f64::from(truth),
        _ => f64::NAN,
    }
}

/// Integers are compared exactly.
fn is_less(a: &Scalar, b: &Scalar) -> bool {
    match (a, b) {
        (Scalar::Int(a), Scalar::Int(b)) => a < b,
        _ => as_number(a).total_cmp(&as_number(b)).is_lt(),
    }
}
