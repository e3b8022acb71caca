//! Tensors of known elements.
//!
//! All dtypes share five kinds of storage, so that a kernel is written once: it computes in the storage type, and the
//! constructors here round or wrap the result to the dtype's true width.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use tensorlint_dims::Dim;

use crate::{DType, Type};

/// Elements in row-major order. Every element is exactly representable in the tensor's dtype.
#[derive(Clone, Debug)]
pub enum Data {
    /// float and every narrower float type.
    F32(Vec<f32>),
    F64(Vec<f64>),
    /// Every integer type, and bool as 0 or 1. uint64 keeps its bits: see [`DType::widen`].
    Int(Vec<i64>),
    Str(Vec<Arc<str>>),
    /// Real and imaginary parts.
    Complex(Vec<[f64; 2]>),
}

/// Evaluates `$body` with `$items` bound to the elements and `$wrap` to the constructor of the same kind of [`Data`].
#[macro_export]
macro_rules! with_data {
    ($data:expr, |$items:ident, $wrap:pat_param| $body:expr) => {
        match $data {
            $crate::Data::F32($items) => {
                let $wrap = $crate::Data::F32;
                $body
            }
            $crate::Data::F64($items) => {
                let $wrap = $crate::Data::F64;
                $body
            }
            $crate::Data::Int($items) => {
                let $wrap = $crate::Data::Int;
                $body
            }
            $crate::Data::Str($items) => {
                let $wrap = $crate::Data::Str;
                $body
            }
            $crate::Data::Complex($items) => {
                let $wrap = $crate::Data::Complex;
                $body
            }
        }
    };
}

impl Data {
    /// `count` zeros (or empty strings) in the storage that `dtype` uses.
    pub fn zeros(dtype: DType, count: usize) -> Data {
        match dtype {
            DType::Double => Data::F64(vec![0.0; count]),
            DType::String => Data::Str(vec![Arc::from(""); count]),
            _ if dtype.is_complex() => Data::Complex(vec![[0.0; 2]; count]),
            _ if dtype.is_float() => Data::F32(vec![0.0; count]),
            _ => Data::Int(vec![0; count]),
        }
    }
}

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
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    data: Arc<Data>,
}

impl Tensor {
    /// A tensor over `data`, which must be `dtype`'s storage, already rounded, and as long as `shape` says.
    pub fn new(dtype: DType, shape: &[usize], data: Data) -> Tensor {
        let tensor = Tensor { dtype, shape: shape.to_vec(), data: Arc::new(data) };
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
            DType::Bool => Data::Int(values_iter.map(|x| i64::from(x != 0.0)).collect()),
            DType::String => Data::Str(values_iter.map(|x| x.to_string().into()).collect()),
            _ if dtype.is_complex() => Data::Complex(values_iter.map(|x| [x, 0.0]).collect()),
            _ if dtype.is_float() => Data::F32(values_iter.map(|x| dtype.round(x) as f32).collect()),
            _ => Data::Int(values_iter.map(|x| dtype.wrap(x as i128)).collect()),
        };
        Tensor::new(dtype, shape, data)
    }

    /// As [`Tensor::from_f64`], without a copy for float.
    pub fn from_f32(dtype: DType, shape: &[usize], values: Vec<f32>) -> Tensor {
        match dtype {
            DType::Float => Tensor::new(dtype, shape, Data::F32(values)),
            _ => Tensor::from_f64(dtype, shape, values.into_iter().map(f64::from).collect()),
        }
    }

    /// Integers converted to any dtype: wrapped for integers, rounded for floats.
    pub fn from_i64(dtype: DType, shape: &[usize], mut values: Vec<i64>) -> Tensor {
        if dtype.integer_range().is_none() {
            return Tensor::from_f64(dtype, shape, values.into_iter().map(|x| x as f64).collect());
        }
        if dtype.bits() < 64 {
            values.iter_mut().for_each(|x| *x = dtype.wrap((*x).into()));
        }
        Tensor::new(dtype, shape, Data::Int(values))
    }

    /// An int64 vector.
    pub fn int64s(values: &[i64]) -> Tensor {
        Tensor::new(DType::Int64, &[values.len()], Data::Int(values.to_vec()))
    }

    /// A tensor of rank 0.
    pub fn scalar(dtype: DType, value: f64) -> Tensor {
        Tensor::from_f64(dtype, &[], vec![value])
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn data(&self) -> &Data {
        &self.data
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
        Type::tensor(self.dtype, self.shape.iter().map(|&size| Dim::from(size)).collect::<Vec<_>>())
    }

    /// The same elements in another shape of the same count.
    pub fn reshaped(&self, shape: &[usize]) -> Tensor {
        debug_assert_eq!(Some(self.len()), Tensor::count(shape), "the elements do not fill {shape:?}");
        Tensor { dtype: self.dtype, shape: shape.to_vec(), data: self.data.clone() }
    }

    /// The elements at the flat `positions`, which must be in range, as a tensor of `shape`.
    pub fn pick(&self, shape: &[usize], positions: &[usize]) -> Tensor {
        let data =
            with_data!(self.data(), |items, wrap| wrap(positions.iter().map(|&at| items[at].to_owned()).collect()));
        Tensor::new(self.dtype, shape, data)
    }

    /// The stored integers, for an integer or bool tensor.
    pub fn ints(&self) -> Option<&[i64]> {
        if let Data::Int(items) = self.data() { Some(items) } else { None }
    }

    /// The strings of a string tensor.
    pub fn strings(&self) -> Option<&[Arc<str>]> {
        if let Data::Str(items) = self.data() { Some(items) } else { None }
    }

    /// The elements as doubles. Strings give NaN, and complex numbers their real parts.
    pub fn to_f64(&self) -> Cow<'_, [f64]> {
        match self.data() {
            Data::F64(items) => Cow::Borrowed(items),
            Data::F32(items) => items.iter().map(|&x| f64::from(x)).collect(),
            Data::Int(items) if self.dtype == DType::Uint64 => items.iter().map(|&x| x as u64 as f64).collect(),
            Data::Int(items) => items.iter().map(|&x| x as f64).collect(),
            Data::Str(items) => items.iter().map(|_| f64::NAN).collect(),
            Data::Complex(items) => items.iter().map(|x| x[0]).collect(),
        }
    }

    /// As [`Tensor::to_f64`], without a copy for float and narrower floats.
    pub fn to_f32(&self) -> Cow<'_, [f32]> {
        match self.data() {
            Data::F32(items) => Cow::Borrowed(items),
            _ => self.to_f64().iter().map(|&x| x as f32).collect(),
        }
    }

    /// The element at a flat position.
    pub fn get(&self, at: usize) -> Option<Scalar> {
        Some(match self.data() {
            Data::F32(items) => Scalar::Float((*items.get(at)?).into(), self.dtype),
            Data::F64(items) => Scalar::Float(*items.get(at)?, self.dtype),
            Data::Int(items) if self.dtype == DType::Bool => Scalar::Bool(*items.get(at)? != 0),
            Data::Int(items) => Scalar::Int(self.dtype.widen(*items.get(at)?)),
            Data::Str(items) => Scalar::Str(items.get(at)?.clone()),
            Data::Complex(items) => Scalar::Complex(*items.get(at)?),
        })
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

/// Bitwise, so that a NaN equals itself and an unchanged constant stops re-inference.
impl PartialEq for Tensor {
    fn eq(&self, other: &Tensor) -> bool {
        let same_bits = |a: &[f64], b: &[f64]| a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits()));
        let same_data = || match (self.data(), other.data()) {
            (Data::F32(a), Data::F32(b)) => a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits())),
            (Data::F64(a), Data::F64(b)) => same_bits(a, b),
            (Data::Int(a), Data::Int(b)) => a == b,
            (Data::Str(a), Data::Str(b)) => a == b,
            (Data::Complex(a), Data::Complex(b)) => same_bits(a.as_flattened(), b.as_flattened()),
            _ => false,
        };
        self.dtype == other.dtype && self.shape == other.shape && (Arc::ptr_eq(&self.data, &other.data) || same_data())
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
        assert_eq!(Tensor::from_f64(DType::Int8, &[3], vec![127.9, 128.0, -2.7]).ints(), Some(&[127, -128, -2][..]));
        assert_eq!(*Tensor::from_f32(DType::Float16, &[2], vec![2049.0, 1e5]).to_f32(), [2048.0, f32::INFINITY]);
    }

    #[test]
    fn elements_are_shown_in_few_digits() {
        let tensor = Tensor::from_f64(DType::Float16, &[5], vec![0.1, 65504.0, 1.2e-7, f64::NEG_INFINITY, 0.0]);
        assert_eq!(tensor.excerpt(4), "0.1, 65504, 1e-7, -inf, …");
    }
}
