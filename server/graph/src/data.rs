//! The storage of a tensor's elements.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::DType;

/// Elements in row-major order. Every element is exactly representable in the tensor's dtype.
///
/// An integer is stored as its bits, in the narrowest variant that holds them, so only the dtype says whether it is
/// signed. Read integers with [`crate::Tensor::ints`].
#[derive(Clone, Debug)]
pub enum Data {
    /// float and every narrower float type.
    F32(Vec<f32>),
    F64(Vec<f64>),
    /// Also bool, and the integers of fewer than 8 bits.
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    Str(Vec<Arc<str>>),
    /// Real and imaginary parts.
    Complex(Vec<[f64; 2]>),
}

/// Evaluates `$body` with `$items` bound to the elements and `$wrap` to the constructor of the same kind of [`Data`].
#[macro_export]
macro_rules! with_data {
    ($data:expr, |$items:ident, $wrap:pat_param| $body:expr) => {
        $crate::with_data!(@each $data, $items, $wrap, $body, F32 F64 I8 I16 I32 I64 Str Complex)
    };
    (@each $data:expr, $items:ident, $wrap:pat_param, $body:expr, $($variant:ident)*) => {
        match $data {
            $($crate::Data::$variant($items) => {
                let $wrap = $crate::Data::$variant;
                $body
            })*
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
            _ => Data::of_integers(dtype, std::iter::repeat_n(0, count)),
        }
    }

    /// Integers that fit `dtype`, in the storage that it uses.
    pub(crate) fn of_integers(dtype: DType, values: impl Iterator<Item = i64>) -> Data {
        match dtype.bits() {
            ..=8 => Data::I8(values.map(|value| value as i8).collect()),
            16 => Data::I16(values.map(|value| value as i16).collect()),
            32 => Data::I32(values.map(|value| value as i32).collect()),
            _ => Data::I64(values.collect()),
        }
    }

    /// The integers of `dtype` that are stored here.
    pub(crate) fn integers(&self, dtype: DType) -> Option<Cow<'_, [i64]>> {
        Some(match self {
            Data::I8(items) => items.iter().map(|&bits| dtype.wrap(bits.into())).collect(),
            Data::I16(items) => items.iter().map(|&bits| dtype.wrap(bits.into())).collect(),
            Data::I32(items) => items.iter().map(|&bits| dtype.wrap(bits.into())).collect(),
            Data::I64(items) => Cow::Borrowed(items),
            _ => return None,
        })
    }

    /// The integer of `dtype` at a flat position.
    pub(crate) fn integer(&self, dtype: DType, at: usize) -> Option<i128> {
        let bits = match self {
            Data::I8(items) => i128::from(*items.get(at)?),
            Data::I16(items) => i128::from(*items.get(at)?),
            Data::I32(items) => i128::from(*items.get(at)?),
            Data::I64(items) => i128::from(*items.get(at)?),
            _ => return None,
        };
        Some(dtype.widen(dtype.wrap(bits)))
    }

    /// The elements if they are stored like `_sample`, and else none.
    pub fn items_like<T: 'static>(&self, _sample: &[T]) -> &[T] {
        let stored: &dyn Any = with_data!(self, |items, _| items);
        stored.downcast_ref::<Vec<T>>().map_or(&[], Vec::as_slice)
    }

    /// Adds the elements of `from` in `range`. `None` if it has no such elements, or stores them differently.
    pub fn append(&mut self, from: &Data, range: Range<usize>) -> Option<()> {
        with_data!(self, |items, _| {
            let added = from.items_like(items).get(range)?;
            items.extend_from_slice(added);
        });
        Some(())
    }
}
