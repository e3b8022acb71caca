//! Tensors as little-endian bytes, laid out as ONNX's `raw_data`: narrow elements are packed low bits first.

use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;

use crate::{DType, Data, Tensor, parallel};

impl DType {
    /// The bytes that `count` elements take as raw data. `None` for strings, and on overflow.
    pub fn raw_length(self, count: usize) -> Option<usize> {
        (self != DType::String).then_some(count.checked_mul(self.bits() as usize)?.div_ceil(8))
    }
}

/// The bit pattern of each of the first `count` elements, `bits` wide.
fn patterns(bytes: &[u8], bits: usize, count: usize) -> impl Iterator<Item = u64> {
    (0..count).map(move |index| {
        let (start, shift) = (index * bits / 8, index * bits % 8);
        let piece = &bytes[start..start + (shift + bits).div_ceil(8)];
        let word = piece.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        word >> shift & u64::MAX >> (64 - bits)
    })
}

impl Tensor {
    /// Reads raw data. `None` if `bytes` is not exactly as long as the dtype and shape say.
    pub fn from_raw(dtype: DType, shape: &[usize], bytes: &[u8]) -> Option<Tensor> {
        let (count, bits) = (Tensor::count(shape)?, dtype.bits() as usize);
        if dtype.raw_length(count)? != bytes.len() {
            return None;
        }
        let data = match dtype {
            DType::Float => Data::F32(parallel::map(bytes.as_chunks().0, f32::from_le_bytes)),
            DType::Float16 => {
                let halves = parallel::map(bytes.as_chunks().0, f16::from_le_bytes);
                Data::F32(parallel::filled(count, 1, |start, piece| {
                    halves[start..][..piece.len()].convert_to_f32_slice(piece)
                }))
            }
            DType::Double => Data::F64(patterns(bytes, bits, count).map(f64::from_bits).collect()),
            _ if dtype.is_complex() => {
                let parts: Vec<_> = patterns(bytes, bits / 2, count * 2).map(|x| part(dtype).decode(x)).collect();
                Data::Complex(parts.as_chunks().0.to_vec())
            }
            _ if dtype.is_float() => Data::F32(patterns(bytes, bits, count).map(|x| dtype.decode(x) as f32).collect()),
            DType::Int64 => Data::I64(parallel::map(bytes.as_chunks().0, i64::from_le_bytes)),
            DType::Int8 | DType::Uint8 => Data::I8(parallel::map(bytes, |byte| byte as i8)),
            _ => Data::of_integers(dtype, patterns(bytes, bits, count).map(|x| dtype.wrap(x.into()))),
        };
        Some(Tensor::new(dtype, shape, data))
    }

    /// The tensor as raw data. `None` for strings.
    pub fn to_raw(&self) -> Option<Vec<u8>> {
        let dtype = self.dtype();
        match (dtype, self.data()) {
            (DType::Float, Data::F32(items)) => return Some(parallel::map(items, f32::to_le_bytes).into_flattened()),
            (DType::Float16, Data::F32(items)) => {
                return Some(parallel::map(&Vec::<f16>::from_f32_slice(items), f16::to_le_bytes).into_flattened());
            }
            _ => {}
        }
        let mut bytes = Vec::with_capacity(dtype.raw_length(self.len())?);
        let bits = if dtype.is_complex() { dtype.bits() / 2 } else { dtype.bits() };
        let (mut pending, mut filled) = (0u128, 0);
        let mut push = |pattern: u64| {
            pending |= u128::from(pattern & u64::MAX >> (64 - bits)) << filled;
            filled += bits;
            while filled >= 8 {
                bytes.push(pending as u8);
                (pending, filled) = (pending >> 8, filled - 8);
            }
        };
        match self.data() {
            Data::F32(items) => items.iter().for_each(|&x| push(dtype.encode(x.into()))),
            Data::F64(items) => items.iter().for_each(|x| push(x.to_bits())),
            Data::I8(items) => items.iter().for_each(|&x| push(x as u64)),
            Data::I16(items) => items.iter().for_each(|&x| push(x as u64)),
            Data::I32(items) => items.iter().for_each(|&x| push(x as u64)),
            Data::I64(items) => items.iter().for_each(|&x| push(x as u64)),
            Data::Complex(items) => items.iter().flatten().for_each(|&x| push(part(dtype).encode(x))),
            Data::Str(_) => return None,
        }
        if filled > 0 {
            bytes.push(pending as u8);
        }
        Some(bytes)
    }
}

/// The dtype of each part of a complex number.
fn part(complex: DType) -> DType {
    if complex == DType::Complex64 { DType::Float } else { DType::Double }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrow_integers_are_packed_low_bits_first() {
        let tensor = Tensor::from_raw(DType::Int4, &[3], &[0x21, 0x0f]).unwrap();
        assert_eq!(tensor.ints().as_deref(), Some(&[1, 2, -1][..]));
        assert_eq!(tensor.to_raw().unwrap(), [0x21, 0x0f]);
    }

    #[test]
    fn every_dtype_survives_a_round_trip() {
        for dtype in DType::all().filter(|&dtype| dtype != DType::String) {
            let tensor = Tensor::from_f64(dtype, &[5], vec![1.0, 2.0, 0.5, 4.0, 1.0]);
            assert_eq!(Tensor::from_raw(dtype, &[5], &tensor.to_raw().unwrap()), Some(tensor), "{dtype}");
        }
    }

    #[test]
    fn raw_data_of_the_wrong_length_is_refused() {
        assert_eq!(Tensor::from_raw(DType::Float, &[2], &[0; 7]), None);
    }
}
