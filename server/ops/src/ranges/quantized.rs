//! The ranges of quantizing and dequantizing.

use tensorlint_graph::{Scalar, ValueRange, brief};

use super::arithmetic::{combined, loosened, plus, times};
use crate::{Cx, Inferred, Witness, code};

pub(crate) fn quantize(cx: &mut Cx) -> Inferred {
    let dtype = cx.output(0).dtype().filter(|dtype| dtype.is_integer())?;
    let (x, scale, limits) = (cx.range(0), cx.range(1), ValueRange::finite(dtype)?);
    if let Some(scale) = scale.single().filter(|scale| x.least < x.greatest && x.magnitude() < scale / 2.0) {
        let bounds = x.bounds_in_words(cx.dtype(0)?)?;
        let wording = format!("its operand is {bounds}, and with a scale of {} all of that becomes 0", brief(scale));
        cx.note(Witness::new(code::QUANTIZATION_SCALE, 0, Scalar::Int(0), wording));
    }
    let steps = loosened(combined(x, scale, |x, scale| x / scale), 2e-3, 0.0);
    let codes =
        plus(ValueRange::between(steps.least.round_ties_even(), steps.greatest.round_ties_even()), cx.range_or(2, 0.0));
    let clamp = |code: f64| code.clamp(limits.least, limits.greatest);
    let is_bounded = !steps.can_be_nan && codes.has_numbers();
    cx.set_range(0, if is_bounded { ValueRange::between(clamp(codes.least), clamp(codes.greatest)) } else { limits })
}

pub(crate) fn dequantize(cx: &mut Cx) -> Inferred {
    let centred = combined(cx.range(0), cx.range_or(2, 0.0), |code, zero| code - zero);
    let range = times(centred, cx.range(1));
    cx.set_range(0, loosened(range, f32::EPSILON.into(), 0.0))
}

/// The scale spreads the operand, and 0, over 255 steps. It is 1 if the operand is all zeros.
pub(crate) fn dynamic_quantize(cx: &mut Cx) -> Inferred {
    let x = cx.range(0).join(ValueRange::exactly(0.0));
    let widest = (x.greatest - x.least).max(255.0);
    let most = if widest > f32::MAX.into() { f64::INFINITY } else { widest / 255.0 };
    cx.set_range(1, loosened(ValueRange::between(0.0, most), 1e-6, 0.0).or_nan(x.can_be_nan))
}
