//! The discrete Fourier transform of any length, by Cooley and Tukey's splitting.

use std::f64::consts::TAU;

use tensorlint_graph::DType;

/// Real and imaginary parts.
pub(crate) type Complex = [f64; 2];

fn least_factor(length: usize) -> usize {
    (2..=length.isqrt()).find(|&factor| length.is_multiple_of(factor)).unwrap_or(length)
}

/// The complex multiply-adds that each element of a transform of `length` takes: the sum of its prime factors.
pub(crate) fn cost(mut length: u32) -> usize {
    let mut sum = 0;
    while length > 1 {
        let factor = least_factor(length as usize);
        (sum, length) = (sum + factor, length / factor as u32);
    }
    sum
}

/// A transform of one length and direction.
pub(crate) struct Fourier {
    roots: Vec<Complex>,
    scale: f64,
    /// What every step is rounded to.
    precision: DType,
}

impl Fourier {
    /// A transform of a signal of `dtype`, whose `length` must not be 0.
    ///
    /// It has the precision of ONNX's reference, to which the node tests hold even the bins that should be 0: double,
    /// but float for the inverse of anything narrower.
    pub(crate) fn new(length: usize, inverse: bool, dtype: DType) -> Fourier {
        let precision = if inverse && dtype != DType::Double { DType::Float } else { DType::Double };
        let turn = if inverse { TAU } else { -TAU } / length as f64;
        let root = |step: usize| [f64::cos, f64::sin].map(|part| precision.round(part(turn * step as f64)));
        Fourier {
            roots: (0..length).map(root).collect(),
            scale: if inverse { 1.0 / length as f64 } else { 1.0 },
            precision,
        }
    }

    /// The transform of `signal`, which must have this transform's length.
    pub(crate) fn apply(&self, signal: &[Complex]) -> Vec<Complex> {
        let (mut spectrum, mut scratch) = (signal.to_vec(), signal.to_vec());
        self.split(&mut spectrum, &mut scratch);
        spectrum.as_flattened_mut().iter_mut().for_each(|part| *part *= self.scale);
        spectrum
    }

    /// `sum + factor * term`
    fn add(&self, sum: Complex, factor: f64, term: Complex) -> Complex {
        [0, 1].map(|part| self.precision.round(sum[part] + self.precision.round(factor * term[part])))
    }

    /// Transforms `signal` in place, by decimation in frequency. Each level at least halves the length.
    fn split(&self, signal: &mut [Complex], scratch: &mut [Complex]) {
        if signal.len() == 1 {
            return;
        }
        let factor = least_factor(signal.len());
        let (part, stride) = (signal.len() / factor, self.roots.len() / signal.len());
        for (at, item) in scratch.iter_mut().enumerate() {
            let (bin, offset) = (at / part, at % part);
            let [real, imaginary] = self.prime_bin(&signal[offset..], part, factor, bin);
            let [cosine, sine] = self.roots[bin * offset * stride];
            *item = self.add(self.add([0.0; 2], cosine, [real, imaginary]), sine, [-imaginary, real]);
        }
        scratch
            .chunks_mut(part)
            .zip(signal.chunks_mut(part))
            .for_each(|(half_done, spare)| self.split(half_done, spare));
        signal.iter_mut().enumerate().for_each(|(bin, item)| *item = scratch[bin % factor * part + bin / factor]);
    }

    /// One bin of the transform of `prime` elements, `step` apart. Those that mirror each other share their products.
    fn prime_bin(&self, signal: &[Complex], step: usize, prime: usize, bin: usize) -> Complex {
        if prime == 2 {
            return self.add(signal[0], if bin == 0 { 1.0 } else { -1.0 }, signal[step]);
        }
        let (mut even, mut odd) = (signal[0], [0.0; 2]);
        for at in 1..=prime / 2 {
            let (near, far) = (signal[at * step], signal[(prime - at) * step]);
            let [cosine, sine] = self.roots[at * bin % prime * (self.roots.len() / prime)];
            even = self.add(even, cosine, self.add(near, 1.0, far));
            odd = self.add(odd, sine, self.add(near, -1.0, far));
        }
        self.add(even, 1.0, [-odd[1], odd[0]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_agrees_with_the_defining_sum() {
        for length in 1..=45 {
            let signal: Vec<Complex> = (0..length).map(|at| [(at * at % 7) as f64, (at % 3) as f64]).collect();
            for (bin, actual) in Fourier::new(length, false, DType::Double).apply(&signal).iter().enumerate() {
                let expected = signal.iter().enumerate().fold([0.0; 2], |sum, (at, [a, b])| {
                    let (sine, cosine) = (-TAU * (at * bin) as f64 / length as f64).sin_cos();
                    [sum[0] + a * cosine - b * sine, sum[1] + a * sine + b * cosine]
                });
                assert!((actual[0] - expected[0]).hypot(actual[1] - expected[1]) < 1e-9, "bin {bin} of {length}");
            }
        }
    }
}
