//! The float formats of eight bits and fewer.

use crate::DType;

/// Which bit patterns of a format are not finite numbers.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// The top exponent holds the infinities and NaNs.
    Ieee,
    /// Only all ones is NaN.
    TopIsNan,
    /// What would be negative zero is NaN.
    NegativeZeroIsNan,
    /// Every pattern is a number.
    None,
}

/// A signed format with subnormals.
#[derive(Clone, Copy)]
pub(crate) struct Minifloat {
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: i32,
    specials: Specials,
}

impl Minifloat {
    pub(crate) fn of(dtype: DType) -> Option<Minifloat> {
        let (exponent_bits, mantissa_bits, bias, specials) = match dtype {
            DType::Float8E4M3Fn => (4, 3, 7, Specials::TopIsNan),
            DType::Float8E4M3Fnuz => (4, 3, 8, Specials::NegativeZeroIsNan),
            DType::Float8E5M2 => (5, 2, 15, Specials::Ieee),
            DType::Float8E5M2Fnuz => (5, 2, 16, Specials::NegativeZeroIsNan),
            DType::Float6E2M3 => (2, 3, 1, Specials::None),
            DType::Float6E3M2 => (3, 2, 3, Specials::None),
            DType::Float4E2M1 => (2, 1, 1, Specials::None),
            _ => return None,
        };
        Some(Minifloat { exponent_bits, mantissa_bits, bias, specials })
    }

    fn sign_bit(self) -> u8 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    fn largest_pattern(self) -> u8 {
        let ones = self.sign_bit() - 1;
        match self.specials {
            Specials::Ieee => ones - (1 << self.mantissa_bits),
            Specials::TopIsNan => ones - 1,
            Specials::NegativeZeroIsNan | Specials::None => ones,
        }
    }

    pub(crate) fn largest(self) -> f64 {
        self.decode(self.largest_pattern())
    }

    pub(crate) fn decode(self, bits: u8) -> f64 {
        let (negative, magnitude) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let (exponent, mantissa) = (magnitude >> self.mantissa_bits, magnitude & ((1 << self.mantissa_bits) - 1));
        let value = if self.specials == Specials::NegativeZeroIsNan && negative && magnitude == 0 {
            f64::NAN
        } else if magnitude > self.largest_pattern() {
            if self.specials == Specials::Ieee && mantissa == 0 { f64::INFINITY } else { f64::NAN }
        } else {
            let significand = mantissa + if exponent == 0 { 0 } else { 1 << self.mantissa_bits };
            f64::from(significand) * 2f64.powi(i32::from(exponent.max(1)) - self.bias - self.mantissa_bits as i32)
        };
        if negative { -value } else { value }
    }

    pub(crate) fn encode(self, value: f64) -> u8 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        let nan = match self.specials {
            Specials::Ieee => sign | (self.sign_bit() - 2),
            Specials::TopIsNan => sign | (self.sign_bit() - 1),
            Specials::NegativeZeroIsNan | Specials::None => self.sign_bit(),
        };
        if value.is_nan() {
            return nan;
        }
        // Patterns count up in steps of one unit in the last place, so a carry out of the mantissa needs no care.
        let magnitude = value.abs().min(1e30);
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(1 - self.bias);
        let steps = (magnitude * 2f64.powi(self.mantissa_bits as i32 - exponent)).round_ties_even() as i32;
        let pattern = ((exponent + self.bias - 1) << self.mantissa_bits) + steps;
        match self.specials {
            Specials::NegativeZeroIsNan if pattern == 0 => 0,
            _ if pattern <= self.largest_pattern().into() => sign | pattern as u8,
            Specials::Ieee => sign | (self.largest_pattern() + 1),
            Specials::None => sign | self.largest_pattern(),
            Specials::TopIsNan | Specials::NegativeZeroIsNan => nan,
        }
    }
}

/// float8e8m0 is a bare power of two, with no sign and no zero.
pub(crate) fn decode_e8m0(bits: u8) -> f64 {
    if bits == u8::MAX { f64::NAN } else { 2f64.powi(i32::from(bits) - 127) }
}

/// The nearest power of two, ties upward; NaN for what is out of range.
pub(crate) fn encode_e8m0(value: f64) -> u8 {
    if value.is_nan() || value <= 0.0 {
        return u8::MAX;
    }
    let exponent = ((value.to_bits() + (1 << 51)) >> 52) as i32 - 1023;
    u8::try_from((exponent + 127).max(0)).unwrap_or(u8::MAX)
}

#[cfg(test)]
mod tests {
    use crate::DType;

    #[test]
    fn the_largest_values_are_those_of_the_specifications() {
        let expected = [
            (DType::Float8E4M3Fn, 448.0),
            (DType::Float8E4M3Fnuz, 240.0),
            (DType::Float8E5M2, 57344.0),
            (DType::Float8E5M2Fnuz, 57344.0),
            (DType::Float6E2M3, 7.5),
            (DType::Float6E3M2, 28.0),
            (DType::Float4E2M1, 6.0),
        ];
        for (dtype, largest) in expected {
            assert_eq!(dtype.largest(), Some(largest), "{dtype}");
        }
    }

    #[test]
    fn every_number_encodes_to_the_pattern_it_came_from() {
        for dtype in DType::all().filter(|dtype| dtype.is_float() && dtype.bits() <= 8) {
            for bits in (0..1 << dtype.bits()).filter(|&bits| !dtype.decode(bits).is_nan()) {
                assert_eq!(dtype.encode(dtype.decode(bits)), bits, "{dtype}");
            }
        }
    }

    #[test]
    fn ties_go_to_the_even_pattern() {
        assert_eq!(DType::Float4E2M1.round(2.5), 2.0);
        assert_eq!(DType::Float4E2M1.round(3.5), 4.0);
        assert_eq!(DType::Float8E4M3Fn.round(464.0), 448.0);
        assert!(DType::Float8E4M3Fn.round(465.0).is_nan());
    }
}
