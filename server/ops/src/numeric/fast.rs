//! Single-precision functions without branches or calls, so that loops over them vectorise.
//!
//! Each is within a few units in the last place, and treats NaN and the infinities as its exact form does.

/// Evaluates a polynomial whose coefficients are given from the highest power down.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// `e^x`, as `2^n * e^r` with `|r| <= ln(2) / 2`.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // ln(2) in two parts, of which the first has so few bits that its product with `n` is exact.
    const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
    // Subnormal intermediates are very slow, and masked attention scores would make one for each element.
    let vanishes = x < -104.0;
    let x = if vanishes { 0.0 } else { x };
    let x = if x > 89.0 { 89.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let whole = shifted - ROUNDER;
    let r = x - whole * LN_2.0 - whole * LN_2.1;
    let series = polynomial(r, [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    // Two factors, since 2^n alone may be out of range where the result is not.
    let n = (shifted.to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32);
    let power = |n: i32| f32::from_bits((n.wrapping_add(127) << 23) as u32);
    let result = series * power(n >> 1) * power(n.wrapping_sub(n >> 1));
    if vanishes { 0.0 } else { result }
}

/// The logistic function.
#[inline(always)]
pub(crate) fn sigmoid(x: f32) -> f32 {
    let decay = exp(-x.abs());
    (if x < 0.0 { decay } else { 1.0 }) / (1.0 + decay)
}

/// The hyperbolic tangent: its series near zero, where the exponential form cancels.
#[inline(always)]
pub(crate) fn tanh(x: f32) -> f32 {
    let near = x * polynomial(x * x, [62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0]);
    let decay = exp(-2.0 * x.abs());
    if x.abs() < 0.3 { near } else { ((1.0 - decay) / (1.0 + decay)).copysign(x) }
}

/// The error function: its series near zero, and elsewhere formula 7.1.26 of Abramowitz and Stegun.
#[inline(always)]
pub(crate) fn erf(x: f32) -> f32 {
    let series = polynomial(x * x, [-1.0 / 1320.0, 1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0]);
    let t = 1.0 / (1.0 + 0.327_591_1 * x.abs());
    let tail = t * polynomial(t, [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6]);
    let far = (1.0 - tail * exp(-x * x)).copysign(x);
    if x.abs() < 0.5 { std::f32::consts::FRAC_2_SQRT_PI * x * series } else { far }
}

/// The sum of `term` of each of `items`, kept in several accumulators for speed and in double precision for accuracy.
#[inline(always)]
pub(crate) fn sum_of(items: &[f32], term: impl Fn(f64) -> f64) -> f64 {
    let (blocks, rest) = items.as_chunks::<16>();
    let mut sums = [0f64; 16];
    for block in blocks {
        for lane in 0..16 {
            sums[lane] += term(block[lane].into());
        }
    }
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            sums[lane] += sums[lane + width];
        }
    }
    sums[0] + rest.iter().map(|&item| term(item.into())).sum::<f64>()
}

#[inline(always)]
pub(crate) fn sum(items: &[f32]) -> f64 {
    sum_of(items, |item| item)
}

/// The greatest of `items` that is not NaN.
#[inline(always)]
pub(crate) fn greatest(items: &[f32]) -> f32 {
    extreme(items, f32::NEG_INFINITY, |best, item| if item > best { item } else { best })
}

/// The least of `items` that is not NaN.
#[inline(always)]
pub(crate) fn least(items: &[f32]) -> f32 {
    extreme(items, f32::INFINITY, |best, item| if item < best { item } else { best })
}

#[inline(always)]
fn extreme(items: &[f32], start: f32, better: impl Fn(f32, f32) -> f32) -> f32 {
    let (blocks, rest) = items.as_chunks::<16>();
    let mut best = [start; 16];
    for block in blocks {
        for lane in 0..16 {
            best[lane] = better(best[lane], block[lane]);
        }
    }
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            best[lane] = better(best[lane], best[lane + width]);
        }
    }
    rest.iter().copied().fold(best[0], better)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_functions_agree_with_libm() {
        let specials = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 1e-20, 88.7, 88.8];
        for x in (-11_000..9_000).map(|step| step as f32 * 0.01).chain(specials) {
            let wide = f64::from(x);
            let logistic = 1.0 / (1.0 + (-wide).exp());
            let pairs =
                [(exp(x), wide.exp()), (tanh(x), wide.tanh()), (erf(x), libm::erf(wide)), (sigmoid(x), logistic)];
            for (index, (fast, exact)) in pairs.into_iter().enumerate() {
                let exact = exact as f32;
                let close = (fast - exact).abs() <= 1e-6 * exact.abs() + 1e-44 && exact.is_finite();
                assert!(close || fast == exact || (fast.is_nan() && exact.is_nan()), "{index}: {x}: {fast}, {exact}");
            }
        }
    }
}
