//! The discrete Fourier transform of any length, by Cooley and Tukey's splitting.

use std::f64::consts::TAU;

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
}

impl Fourier {
    /// `length` must not be 0.
    pub(crate) fn new(length: usize, inverse: bool) -> Fourier {
        let turn = if inverse { TAU } else { -TAU } / length as f64;
        let roots = (0..length).map(|step| [(turn * step as f64).cos(), (turn * step as f64).sin()]).collect();
        Fourier { roots, scale: if inverse { 1.0 / length as f64 } else { 1.0 } }
    }

    /// The transform of `signal`, which must have this transform's length.
    pub(crate) fn apply(&self, signal: &[Complex]) -> Vec<Complex> {
        let (mut spectrum, mut scratch) = (signal.to_vec(), signal.to_vec());
        self.split(signal, 1, &mut spectrum, &mut scratch);
        spectrum.as_flattened_mut().iter_mut().for_each(|part| *part *= self.scale);
        spectrum
    }

    /// Transforms every `stride`th element of `signal`. Each level at least halves the length.
    fn split(&self, signal: &[Complex], stride: usize, spectrum: &mut [Complex], scratch: &mut [Complex]) {
        let length = spectrum.len();
        if length == 1 {
            spectrum[0] = signal[0];
            return;
        }
        let factor = least_factor(length);
        let part = length / factor;
        for (offset, (partial, spare)) in scratch.chunks_mut(part).zip(spectrum.chunks_mut(part)).enumerate() {
            self.split(&signal[offset * stride..], stride * factor, partial, spare);
        }
        for (bin, sum) in spectrum.iter_mut().enumerate() {
            *sum = (0..factor).fold([0.0; 2], |[real, imaginary], offset| {
                let ([a, b], [c, d]) =
                    (scratch[offset * part + bin % part], self.roots[offset * bin % length * stride]);
                [real + a * c - b * d, imaginary + a * d + b * c]
            });
        }
    }
}
