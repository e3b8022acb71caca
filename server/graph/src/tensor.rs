//! Tensors of known elements.
//!
//! A kernel is written once for all dtypes: it computes in `f32`, `f64` or `i64`, and the constructors here round or wrap
//! the result to the dtype's true width.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use half::bf16;
use smallvec::SmallVec;
use tensorlint_dims::Dim;
// It has one count where the standard one has two, and a run makes and frees a great many small tensors.
use triomphe::Arc as Shared;

use crate::parallel::{self, position};
use crate::{DType, Data, Type, with_data};

/// One element, in its true meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    /// The value and its dtype, which decides how many digits to show.
    Float(f64, DType),
    Int(i128),
    Bool(bool),
    Str(Arc<str>),
    Complex([f64; 2]),
}

/// A tensor. Cloning and reshaping share the elements.
#[derive(Clone, Debug)]
pub struct Tensor(Shared<Parts>);

#[derive(Debug)]
struct Parts {
    dtype: DType,
    shape: SmallVec<[usize; 4]>,
    elements: Elements,
}

#[derive(Debug)]
enum Elements {
    Own(Data),
    /// Those of the tensor that this one is a reshaping of. That has its own.
    Of(Tensor),
}

impl Tensor {
    /// A tensor over `data`, which must be already rounded or wrapped, and as long as `shape` says. It must be `dtype`'s
    /// storage, or [`Data::I64`] for any integers.
    pub fn new(dtype: DType, shape: &[usize], data: Data) -> Tensor {
        let data = match data {
            Data::I64(wide) if dtype.bits() < 64 => Data::of_integers(dtype, wide.into_iter()),
            data => data,
        };
        let tensor =
            Tensor(Shared::new(Parts { dtype, shape: SmallVec::from_slice(shape), elements: Elements::Own(data) }));
        debug_assert_eq!(Some(tensor.len()), Tensor::count(shape), "the elements do not fill {shape:?}");
        tensor
    }

    /// The number of elements in `shape`, unless it overflows.
    pub fn count(shape: &[usize]) -> Option<usize> {
        if shape.contains(&0) { Some(0) } else { shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size)) }
    }

    /// Numbers converted to any dtype: rounded for floats; truncated and wrapped for integers.
    pub fn from_f64(dtype: DType, shape: &[usize], values: Vec<f64>) -> Tensor {
        let values_iter = values.iter().copied();
        let data = match dtype {
            DType::Double => Data::F64(values),
            DType::Float => Data::F32(parallel::map(&values, |x| x as f32)),
            DType::Bool => Data::of_integers(dtype, values_iter.map(|x| i64::from(x != 0.0))),
            DType::String => Data::Str(values_iter.map(|x| x.to_string().into()).collect()),
            _ if dtype.is_complex() => Data::Complex(values_iter.map(|x| [x, 0.0]).collect()),
            _ if dtype.is_float() => Data::F32(values_iter.map(|x| dtype.round(x) as f32).collect()),
            _ => Data::of_integers(dtype, values_iter.map(|x| dtype.wrap(x as i128))),
        };
        Tensor::new(dtype, shape, data)
    }

    /// As [`Tensor::from_f64`], without a copy for float, float16 and bfloat16.
    pub fn from_f32(dtype: DType, shape: &[usize], mut values: Vec<f32>) -> Tensor {
        match dtype {
            DType::Float => {}
            DType::Float16 => round_each(&mut values, round_to_float16),
            DType::Bfloat16 => round_each(&mut values, |value| bf16::from_f32(value).to_f32()),
            _ => return Tensor::from_f64(dtype, shape, values.into_iter().map(f64::from).collect()),
        }
        Tensor::new(dtype, shape, Data::F32(values))
    }

    /// Integers converted to any dtype: wrapped for integers, rounded for floats.
    pub fn from_i64(dtype: DType, shape: &[usize], mut values: Vec<i64>) -> Tensor {
        if dtype.integer_range().is_none() {
            return Tensor::from_f64(dtype, shape, values.into_iter().map(|x| x as f64).collect());
        }
        if dtype.bits() < 64 {
            values.iter_mut().for_each(|x| *x = dtype.wrap((*x).into()));
        }
        Tensor::new(dtype, shape, Data::I64(values))
    }

    /// An int64 vector.
    pub fn int64s(values: &[i64]) -> Tensor {
        Tensor::new(DType::Int64, &[values.len()], Data::I64(values.to_vec()))
    }

    /// A tensor of rank 0.
    pub fn scalar(dtype: DType, value: f64) -> Tensor {
        Tensor::from_f64(dtype, &[], vec![value])
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    pub fn rank(&self) -> usize {
        self.0.shape.len()
    }

    #[inline]
    pub fn data(&self) -> &Data {
        let mut owner = self;
        loop {
            match &owner.0.elements {
                Elements::Own(data) => return data,
                Elements::Of(other) => owner = other,
            }
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        with_data!(self.data(), |items, _| items.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The tensor's type.
    pub fn ty(&self) -> Type {
        Type::tensor(self.0.dtype, self.0.shape.iter().map(|&size| Dim::from(size)).collect::<Vec<_>>())
    }

    /// Whether `ty` is exactly [`Tensor::ty`].
    pub fn has_type(&self, ty: &Type) -> bool {
        let sizes = self.shape().iter().map(|&size| Some(size as i64));
        ty.dtype() == Some(self.dtype()) && ty.shape().is_some_and(|dims| dims.iter().map(Dim::as_i64).eq(sizes))
    }

    /// The same elements in another shape of the same count.
    pub fn reshaped(&self, shape: &[usize]) -> Tensor {
        debug_assert_eq!(Some(self.len()), Tensor::count(shape), "the elements do not fill {shape:?}");
        let owner = if let Elements::Of(owner) = &self.0.elements { owner } else { self };
        let elements = Elements::Of(owner.clone());
        Tensor(Shared::new(Parts { dtype: self.0.dtype, shape: SmallVec::from_slice(shape), elements }))
    }

    /// The elements at the flat `positions`, which must be in range, as a tensor of `shape`.
    pub fn pick(&self, shape: &[usize], positions: &[usize]) -> Tensor {
        let data =
            with_data!(self.data(), |items, wrap| wrap(positions.iter().map(|&at| items[at].to_owned()).collect()));
        Tensor::new(self.0.dtype, shape, data)
    }

    /// The elements of an integer or bool tensor. Those of a uint64 keep their bits: see [`DType::widen`].
    pub fn ints(&self) -> Option<Cow<'_, [i64]>> {
        self.data().integers(self.0.dtype)
    }

    /// The bits of each element of a tensor of 8-bit integers, without a copy.
    pub fn bytes(&self) -> Option<&[i8]> {
        if let Data::I8(items) = self.data() { Some(items) } else { None }
    }

    /// The element of an integer or bool tensor at a flat position.
    pub fn int(&self, at: usize) -> Option<i128> {
        self.data().integer(self.0.dtype, at)
    }

    /// The strings of a string tensor.
    pub fn strings(&self) -> Option<&[Arc<str>]> {
        if let Data::Str(items) = self.data() { Some(items) } else { None }
    }

    /// The elements as doubles. Strings give NaN, and complex numbers their real parts.
    pub fn to_f64(&self) -> Cow<'_, [f64]> {
        match self.data() {
            Data::F64(items) => Cow::Borrowed(items),
            Data::F32(items) => parallel::map(items, f64::from).into(),
            Data::I8(items) => items.iter().map(|&bits| self.0.dtype.wrap(bits.into()) as f64).collect(),
            Data::I16(items) => items.iter().map(|&bits| self.0.dtype.wrap(bits.into()) as f64).collect(),
            Data::I32(items) => items.iter().map(|&bits| self.0.dtype.wrap(bits.into()) as f64).collect(),
            Data::I64(items) if self.0.dtype == DType::Uint64 => items.iter().map(|&x| x as u64 as f64).collect(),
            Data::I64(items) => items.iter().map(|&x| x as f64).collect(),
            Data::Str(items) => items.iter().map(|_| f64::NAN).collect(),
            Data::Complex(items) => items.iter().map(|x| x[0]).collect(),
        }
    }

    /// As [`Tensor::to_f64`], without a copy for float and narrower floats.
    pub fn to_f32(&self) -> Cow<'_, [f32]> {
        match self.data() {
            Data::F32(items) => Cow::Borrowed(items),
            Data::I8(items) if self.0.dtype == DType::Int8 => parallel::map(items, f32::from).into(),
            Data::I8(items) if self.0.dtype == DType::Uint8 => {
                parallel::map(items, |bits| f32::from(bits as u8)).into()
            }
            Data::I32(items) if self.0.dtype == DType::Int32 => parallel::map(items, |x| x as f32).into(),
            _ => parallel::map(&self.to_f64(), |x| x as f32).into(),
        }
    }

    /// The element at a flat position.
    pub fn get(&self, at: usize) -> Option<Scalar> {
        Some(match self.data() {
            Data::F32(items) => Scalar::Float((*items.get(at)?).into(), self.0.dtype),
            Data::F64(items) => Scalar::Float(*items.get(at)?, self.0.dtype),
            Data::Str(items) => Scalar::Str(items.get(at)?.clone()),
            Data::Complex(items) => Scalar::Complex(*items.get(at)?),
            _ if self.0.dtype == DType::Bool => Scalar::Bool(self.int(at)? != 0),
            _ => Scalar::Int(self.int(at)?),
        })
    }

    /// The flat position of the first NaN.
    pub fn first_nan(&self) -> Option<usize> {
        match self.data() {
            Data::F32(items) => position(items, f32::is_nan),
            Data::F64(items) => position(items, f64::is_nan),
            _ => None,
        }
    }

    /// The flat position of the first NaN or infinity.
    pub fn first_non_finite(&self) -> Option<usize> {
        match self.data() {
            Data::F32(items) => position(items, |item| !item.is_finite()),
            Data::F64(items) => position(items, |item| !item.is_finite()),
            _ => None,
        }
    }

    /// The first `most` elements for a message: `1.5, 2, 2.5, …`.
    pub fn excerpt(&self, most: usize) -> String {
        let mut shown: Vec<_> = (0..most).map_while(|at| self.get(at)).map(|element| element.to_string()).collect();
        if self.len() > most {
            shown.push("…".into());
        }
        shown.join(", ")
    }
}

/// The nearest float16, without a branch so that a loop of it can be vectorised.
#[inline(always)]
pub fn round_to_float16(x: f32) -> f32 {
    const EXPONENT: u32 = 0xff << 23;
    // Adding a number that is 2^13 times as large rounds away the 13 bits that a float16 lacks.
    let exponent = (x.to_bits() & EXPONENT).clamp((127 - 14) << 23, (127 + 16) << 23);
    let rounder = f32::from_bits(exponent + (13 << 23));
    let rounded = (x.abs() + rounder) - rounder;
    (if rounded > 65504.0 { f32::INFINITY } else { rounded }).copysign(x)
}

#[inline(always)]
fn round_each(values: &mut [f32], round: impl Fn(f32) -> f32 + Sync) {
    parallel::change_pieces(
        values,
        1,
        #[inline(always)]
        |_, piece| piece.iter_mut().for_each(|value| *value = round(*value)),
    );
}

impl Scalar {
    pub fn is_nan(&self) -> bool {
        matches!(self, Scalar::Float(value, _) if value.is_nan())
    }
}

/// Bitwise, so that a NaN equals itself and an unchanged constant stops re-inference.
impl PartialEq for Tensor {
    fn eq(&self, other: &Tensor) -> bool {
        let same_bits = |a: &[f64], b: &[f64]| a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits()));
        let same_data = || match (self.data(), other.data()) {
            (Data::F32(a), Data::F32(b)) => a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits())),
            (Data::F64(a), Data::F64(b)) => same_bits(a, b),
            (Data::I8(a), Data::I8(b)) => a == b,
            (Data::I16(a), Data::I16(b)) => a == b,
            (Data::I32(a), Data::I32(b)) => a == b,
            (Data::I64(a), Data::I64(b)) => a == b,
            (Data::Str(a), Data::Str(b)) => a == b,
            (Data::Complex(a), Data::Complex(b)) => same_bits(a.as_flattened(), b.as_flattened()),
            _ => false,
        };
        self.0.dtype == other.0.dtype
            && self.0.shape == other.0.shape
            && (std::ptr::eq(self.data(), other.data()) || same_data())
    }
}

/// The fewest digits that give the same element back; long strings are cut short.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Float(value, dtype) => {
                let shorter = (0..17).filter_map(|digits| format!("{value:.digits$e}").parse::<f64>().ok());
                let whole = value.fract() == 0.0 && value.abs() < 1e7;
                let shown = shorter.take_while(|_| !whole).find(|&near| dtype.round(near) == *value).unwrap_or(*value);
                let plain = shown == 0.0 || (1e-4..1e7).contains(&shown.abs());
                if plain { write!(f, "{shown}") } else { write!(f, "{shown:e}") }
            }
            Scalar::Int(value) => value.fmt(f),
            Scalar::Bool(value) => value.fmt(f),
            Scalar::Str(text) => match text.char_indices().nth(40) {
                Some((end, _)) => write!(f, "{:?}…", &text[..end]),
                None => write!(f, "{text:?}"),
            },
            Scalar::Complex([real, imaginary]) => write!(f, "{real}{imaginary:+}i"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constructors_round_and_wrap_to_the_dtype() {
        assert_eq!(
            Tensor::from_f64(DType::Int8, &[3], vec![127.9, 128.0, -2.7]).ints().as_deref(),
            Some(&[127, -128, -2][..])
        );
        assert_eq!(*Tensor::from_f32(DType::Float16, &[2], vec![2049.0, 1e5]).to_f32(), [2048.0, f32::INFINITY]);
    }

    #[test]
    fn rounding_to_float16_agrees_with_the_half_crate() {
        let ties = (0..=u16::MAX).map(|bits| half::f16::from_bits(bits).to_f32().to_bits() | 0x1000);
        for x in (0..=u32::MAX).step_by(4099).chain(ties).map(f32::from_bits) {
            let (found, wanted) = (round_to_float16(x), half::f16::from_f32(x).to_f32());
            assert!(found.to_bits() == wanted.to_bits() || (found.is_nan() && wanted.is_nan()), "{x}: {found}");
        }
    }

    #[test]
    fn elements_are_shown_in_few_digits() {
        let tensor = Tensor::from_f64(DType::Float16, &[5], vec![0.1, 65504.0, 1.2e-7, f64::NEG_INFINITY, 0.0]);
        assert_eq!(tensor.excerpt(4), "0.1, 65504, 1e-7, -inf, …");
    }
}
