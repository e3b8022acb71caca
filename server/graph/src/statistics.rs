//! The range of a tensor's elements.

use crate::{Data, Scalar, Tensor, ValueRange, parallel};

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// The least and the greatest of the finite elements, if there are any.
    pub range: Option<(Scalar, Scalar)>,
    /// Of the finite elements.
    pub mean: f64,
    pub zeros: usize,
    pub nans: usize,
    /// Of either sign.
    pub infinities: usize,
    pub negative_infinities: usize,
}

impl Statistics {
    /// The least and the greatest of the finite elements, as numbers.
    pub fn finite_bounds(&self) -> Option<(f64, f64)> {
        self.range.as_ref().map(|(least, greatest)| (least.as_number(), greatest.as_number()))
    }

    pub fn value_range(&self) -> ValueRange {
        let mut extremes = Vec::from_iter(self.finite_bounds().map(<[f64; 2]>::from).into_iter().flatten());
        if self.negative_infinities > 0 {
            extremes.push(f64::NEG_INFINITY);
        }
        if self.infinities > self.negative_infinities {
            extremes.push(f64::INFINITY);
        }
        ValueRange { can_be_nan: self.nans > 0, can_be_zero: self.zeros > 0, ..ValueRange::spanning(extremes) }
    }
}

impl Tensor {
    /// For a tensor of real numbers. It copies nothing, however large the tensor is.
    pub fn statistics(&self) -> Statistics {
        let scalar = |number: f32| Scalar::Float(number.into(), self.dtype());
        match self.data() {
            Data::F32(items) if !items.is_empty() => {
                let (mut found, least, greatest) = of_floats(items);
                found.range = (least <= greatest).then(|| (scalar(least), scalar(greatest)));
                found
            }
            Data::I8(items) if self.dtype().is_integer() => self.statistics_of_bytes(items),
            _ => self.statistics_one_by_one(),
        }
    }

    fn statistics_of_bytes(&self, items: &[i8]) -> Statistics {
        let mut counts = [0usize; 256];
        items.iter().for_each(|&bits| counts[usize::from(bits as u8)] += 1);
        let held = (0..256)
            .filter(|&bits| counts[bits] > 0)
            .map(|bits| (i128::from(self.dtype().wrap(bits as i128)), counts[bits]));
        let sum: f64 = held.clone().map(|(number, count)| number as f64 * count as f64).sum();
        let range =
            held.clone().min().zip(held.max()).map(|(least, greatest)| (Scalar::Int(least.0), Scalar::Int(greatest.0)));
        Statistics { range, mean: sum / items.len() as f64, zeros: counts[0], ..Statistics::default() }
    }

    fn statistics_one_by_one(&self) -> Statistics {
        let mut found = Statistics::default();
        let mut sum = 0.0;
        for element in (0..self.len()).filter_map(|position| self.get(position)) {
            let number = element.as_number();
            found.count(number);
            if number.is_finite() {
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

impl Statistics {
    fn count(&mut self, number: f64) {
        self.zeros += usize::from(number == 0.0);
        self.nans += usize::from(number.is_nan());
        self.infinities += usize::from(number.is_infinite());
        self.negative_infinities += usize::from(number == f64::NEG_INFINITY);
    }
}

/// The counts and the mean, with the least and the greatest finite element.
fn of_floats(items: &[f32]) -> (Statistics, f32, f32) {
    let (mut all, mut least, mut greatest) = (Statistics::default(), f32::INFINITY, f32::NEG_INFINITY);
    #[expect(clippy::redundant_closure, reason = "only a closure can be marked for inlining into the vectorised loop")]
    let pieces = parallel::summarise_pieces(
        items,
        #[inline(always)]
        |piece| of_piece(piece),
    );
    for (found, low, high) in pieces {
        all.zeros += found.zeros;
        all.nans += found.nans;
        all.infinities += found.infinities;
        all.negative_infinities += found.negative_infinities;
        all.mean += found.mean;
        (least, greatest) = (least.min(low), greatest.max(high));
    }
    all.mean /= (items.len() - all.nans - all.infinities) as f64;
    (all, least, greatest)
}

/// The same, with the sum in place of the mean.
#[inline(always)]
fn of_piece(items: &[f32]) -> (Statistics, f32, f32) {
    const LANES: usize = 16;
    let mut found = Statistics::default();
    let (mut least, mut greatest, mut sum) = (f32::INFINITY, f32::NEG_INFINITY, 0.0);
    for block in items.chunks(1024) {
        // Separate lanes and no branches let the compiler use vector instructions.
        let (mut lows, mut highs) = ([least; LANES], [greatest; LANES]);
        let (mut sums, mut zeros) = ([0f64; LANES], [0u32; LANES]);
        let (rows, mut left_over) = block.as_chunks::<LANES>();
        for row in rows {
            for lane in 0..LANES {
                lows[lane] = if row[lane] < lows[lane] { row[lane] } else { lows[lane] };
                highs[lane] = if row[lane] > highs[lane] { row[lane] } else { highs[lane] };
                sums[lane] += f64::from(row[lane]);
                zeros[lane] += u32::from(row[lane] == 0.0);
            }
        }
        let total: f64 = sums.iter().sum();
        if total.is_finite() {
            (least, greatest) = (lows.into_iter().fold(least, f32::min), highs.into_iter().fold(greatest, f32::max));
            sum += total;
            found.zeros += zeros.iter().sum::<u32>() as usize;
        } else {
            left_over = block;
        }
        for &item in left_over {
            found.count(item.into());
            if item.is_finite() {
                (least, greatest) = (least.min(item), greatest.max(item));
                sum += f64::from(item);
            }
        }
    }
    found.mean = sum;
    (found, least, greatest)
}

impl Scalar {
    /// NaN for a string or a complex number.
    pub fn as_number(&self) -> f64 {
        match *self {
            Scalar::Int(number) => number as f64,
            Scalar::Float(number, _) => number,
            Scalar::Bool(truth) => f64::from(truth),
            _ => f64::NAN,
        }
    }
}

/// Integers are compared exactly.
fn is_less(a: &Scalar, b: &Scalar) -> bool {
    match (a, b) {
        (Scalar::Int(a), Scalar::Int(b)) => a < b,
        _ => a.as_number().total_cmp(&b.as_number()).is_lt(),
    }
}

#[cfg(test)]
mod tests {
    use crate::{DType, Tensor};

    #[test]
    fn elements_that_are_not_finite_are_counted_apart() {
        let mut values: Vec<f64> = (0..3001).map(|at| f64::from(at) - 1000.0).collect();
        values.splice(1500..1500, [f64::NAN, f64::NEG_INFINITY, f64::INFINITY]);
        for dtype in [DType::Float, DType::Double] {
            let found = Tensor::from_f64(dtype, &[values.len()], values.clone()).statistics();
            assert_eq!((found.finite_bounds(), found.mean), (Some((-1000.0, 2000.0)), 500.0));
            assert_eq!([found.zeros, found.nans, found.infinities, found.negative_infinities], [1, 1, 2, 1]);
        }
    }
}
