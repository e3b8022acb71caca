//! Element types, and what each can hold.

use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};

use crate::minifloat::{self, Minifloat};

/// An element type. The discriminants are ONNX's `TensorProto.DataType` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DType {
    Float = 1,
    Uint8,
    Int8,
    Uint16,
    Int16,
    Int32,
    Int64,
    String,
    Bool,
    Float16,
    Double,
    Uint32,
    Uint64,
    Complex64,
    Complex128,
    Bfloat16,
    Float8E4M3Fn,
    Float8E4M3Fnuz,
    Float8E5M2,
    Float8E5M2Fnuz,
    Uint4,
    Int4,
    Float4E2M1,
    Float8E8M0,
    Uint2,
    Int2,
    Float6E2M3,
    Float6E3M2,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    Float,
    Other,
}

/// Each dtype's spelling, width in bits and class, in the order of the codes.
const TABLE: [(DType, &str, u32, Class); 28] = [
    (DType::Float, "float", 32, Class::Float),
    (DType::Uint8, "uint8", 8, Class::Unsigned),
    (DType::Int8, "int8", 8, Class::Signed),
    (DType::Uint16, "uint16", 16, Class::Unsigned),
    (DType::Int16, "int16", 16, Class::Signed),
    (DType::Int32, "int32", 32, Class::Signed),
    (DType::Int64, "int64", 64, Class::Signed),
    (DType::String, "string", 0, Class::Other),
    (DType::Bool, "bool", 8, Class::Other),
    (DType::Float16, "float16", 16, Class::Float),
    (DType::Double, "double", 64, Class::Float),
    (DType::Uint32, "uint32", 32, Class::Unsigned),
    (DType::Uint64, "uint64", 64, Class::Unsigned),
    (DType::Complex64, "complex64", 64, Class::Other),
    (DType::Complex128, "complex128", 128, Class::Other),
    (DType::Bfloat16, "bfloat16", 16, Class::Float),
    (DType::Float8E4M3Fn, "float8e4m3fn", 8, Class::Float),
    (DType::Float8E4M3Fnuz, "float8e4m3fnuz", 8, Class::Float),
    (DType::Float8E5M2, "float8e5m2", 8, Class::Float),
    (DType::Float8E5M2Fnuz, "float8e5m2fnuz", 8, Class::Float),
    (DType::Uint4, "uint4", 4, Class::Unsigned),
    (DType::Int4, "int4", 4, Class::Signed),
    (DType::Float4E2M1, "float4e2m1", 4, Class::Float),
    (DType::Float8E8M0, "float8e8m0", 8, Class::Float),
    (DType::Uint2, "uint2", 2, Class::Unsigned),
    (DType::Int2, "int2", 2, Class::Signed),
    (DType::Float6E2M3, "float6e2m3", 6, Class::Float),
    (DType::Float6E3M2, "float6e3m2", 6, Class::Float),
];

impl DType {
    /// Every dtype, in the order of the codes.
    pub fn all() -> impl Iterator<Item = DType> {
        TABLE.iter().map(|row| row.0)
    }

    /// The dtype with this `TensorProto.DataType` code. 0, "undefined", is none.
    pub fn from_code(code: i64) -> Option<DType> {
        TABLE.get(usize::try_from(code).ok()?.checked_sub(1)?).map(|row| row.0)
    }

    /// The dtype that ONNX text spells so.
    pub fn from_name(name: &str) -> Option<DType> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The `TensorProto.DataType` code.
    pub fn code(self) -> i64 {
        self as i64
    }

    /// The spelling in ONNX text.
    pub fn name(self) -> &'static str {
        TABLE[self as usize - 1].1
    }

    /// The bits that one element takes in raw data: 8 for bool, 0 for string.
    pub fn bits(self) -> u32 {
        TABLE[self as usize - 1].2
    }

    /// Whether this is a real floating-point type of any width.
    pub fn is_float(self) -> bool {
        TABLE[self as usize - 1].3 == Class::Float
    }

    /// Whether this is an integer type. Bool is not.
    pub fn is_integer(self) -> bool {
        matches!(TABLE[self as usize - 1].3, Class::Signed | Class::Unsigned)
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        TABLE[self as usize - 1].3 == Class::Signed
    }

    /// Whether this is complex64 or complex128.
    pub fn is_complex(self) -> bool {
        matches!(self, DType::Complex64 | DType::Complex128)
    }

    /// Whether ONNX text and `int32_data` hold elements of this type as bit patterns rather than numbers.
    pub fn is_spelled_as_bits(self) -> bool {
        self.is_float() && self.bits() < 32
    }

    /// The values that an integer type or bool can hold.
    pub fn integer_range(self) -> Option<RangeInclusive<i128>> {
        match self {
            DType::Bool => Some(0..=1),
            _ if self.is_signed() => Some(-(1 << (self.bits() - 1))..=(1 << (self.bits() - 1)) - 1),
            _ if self.is_integer() => Some(0..=(1 << self.bits()) - 1),
            _ => None,
        }
    }

    /// `value` wrapped to this integer type's width, as [`crate::Tensor::ints`] gives it. For bool, non-zero is 1.
    #[inline]
    pub fn wrap(self, value: i128) -> i64 {
        if self == DType::Bool {
            return i64::from(value != 0);
        }
        let spare = 64 - self.bits().clamp(1, 64);
        let shifted = (value as i64) << spare;
        if self.is_signed() { shifted >> spare } else { ((shifted as u64) >> spare) as i64 }
    }

    /// The number that an element of [`crate::Tensor::ints`] stands for. Only that of a uint64 differs.
    #[inline]
    pub fn widen(self, stored: i64) -> i128 {
        if self == DType::Uint64 { i128::from(stored as u64) } else { i128::from(stored) }
    }

    /// The largest finite value of a float type.
    pub fn largest(self) -> Option<f64> {
        match self {
            DType::Double => Some(f64::MAX),
            DType::Float => Some(f32::MAX.into()),
            DType::Float16 => Some(f16::MAX.into()),
            DType::Bfloat16 => Some(bf16::MAX.into()),
            DType::Float8E8M0 => Some(2f64.powi(127)),
            _ => Minifloat::of(self).map(Minifloat::largest),
        }
    }

    /// Whether this is float16 or bfloat16.
    pub fn is_half(self) -> bool {
        matches!(self, DType::Float16 | DType::Bfloat16)
    }

    /// For float16 and bfloat16, the number up to which they hold every whole number.
    pub fn last_exact_integer(self) -> Option<f64> {
        match self {
            DType::Float16 => Some(2048.0),
            DType::Bfloat16 => Some(256.0),
            _ => None,
        }
    }

    /// The bit pattern of the value of this float type nearest to `value`, ties to even.
    ///
    /// Out of range it gives infinity where the type has one, else NaN, else the largest value.
    /// To saturate, clamp to [`DType::largest`] first.
    pub fn encode(self, value: f64) -> u64 {
        match self {
            DType::Double => value.to_bits(),
            DType::Float16 => f16::from_f64(value).to_bits().into(),
            DType::Bfloat16 => bf16::from_f64(value).to_bits().into(),
            DType::Float8E8M0 => minifloat::encode_e8m0(value).into(),
            _ => Minifloat::of(self).map_or((value as f32).to_bits().into(), |format| format.encode(value).into()),
        }
    }

    /// The value of a bit pattern of this float type.
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            DType::Double => f64::from_bits(bits),
            DType::Float16 => f16::from_bits(bits as u16).into(),
            DType::Bfloat16 => bf16::from_bits(bits as u16).into(),
            DType::Float8E8M0 => minifloat::decode_e8m0(bits as u8),
            _ => Minifloat::of(self).map_or(f32::from_bits(bits as u32).into(), |format| format.decode(bits as u8)),
        }
    }

    /// `value` rounded to this float type, as by [`DType::encode`].
    #[inline]
    pub fn round(self, value: f64) -> f64 {
        match self {
            DType::Double => value,
            DType::Float => f64::from(value as f32),
            _ => self.decode(self.encode(value)),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of dtypes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DTypeSet(u32);

impl DTypeSet {
    /// The set whose bit `n` stands for the dtype with code `n`.
    pub const fn from_bits(bits: u32) -> DTypeSet {
        DTypeSet(bits)
    }

    /// This set and `dtype`.
    pub const fn with(self, dtype: DType) -> DTypeSet {
        DTypeSet(self.0 | 1 << dtype as u32)
    }

    /// Whether `dtype` is a member.
    pub const fn contains(self, dtype: DType) -> bool {
        self.0 & 1 << dtype as u32 != 0
    }

    /// Whether it has no member.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The member, if there is exactly one.
    pub fn only(self) -> Option<DType> {
        DType::from_code(self.0.trailing_zeros().into()).filter(|_| self.0.is_power_of_two())
    }

    /// The members, in the order of their codes.
    pub fn iter(self) -> impl Iterator<Item = DType> {
        DType::all().filter(move |&dtype| self.contains(dtype))
    }
}

impl FromIterator<DType> for DTypeSet {
    fn from_iter<I: IntoIterator<Item = DType>>(dtypes: I) -> DTypeSet {
        dtypes.into_iter().fold(DTypeSet::default(), DTypeSet::with)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_codes() {
        for dtype in DType::all() {
            assert_eq!(DType::from_code(dtype.code()), Some(dtype));
        }
        assert_eq!(DType::from_code(0), None);
    }

    #[test]
    fn integers_wrap_in_their_true_width() {
        assert_eq!(DType::Int8.wrap(128), -128);
        assert_eq!(DType::Uint8.wrap(300), 44);
        assert_eq!(DType::Int4.wrap(9), -7);
        assert_eq!(DType::Uint64.widen(DType::Uint64.wrap(-1)), u64::MAX.into());
    }

    #[test]
    fn float16_is_spelled_by_its_bits() {
        assert_eq!(DType::Float16.encode(1.0), 15360);
        assert_eq!(DType::Float16.round(65520.0), f64::INFINITY);
    }
}
