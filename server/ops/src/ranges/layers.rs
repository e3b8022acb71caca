//! The ranges of normalizations, attention and recurrent layers.

use tensorlint_graph::{DType, Scalar, ValueRange, brief};

use super::arithmetic::{any_count, count_of, loosened, mapped, plus, times};
use crate::{Cx, Inferred, Witness, code};

/// Covers the rounding of a layer that is computed in several steps.
const ERROR: f64 = 1e-3;

/// Elements over their own deviation. Among `count` of them, none is further out than the root of that.
fn standardized(cx: &mut Cx, count: ValueRange, is_centred: bool) -> ValueRange {
    let x = cx.range(0);
    if x.must_be_nan() {
        return x;
    }
    let most = count.greatest.sqrt();
    let least = if is_centred || x.least < 0.0 { -most } else { 0.0 };
    let greatest = if is_centred || x.greatest > 0.0 { most } else { 0.0 };
    let squares_overflow = x.magnitude().powi(2) * count.greatest > f32::MAX.into();
    let has_no_epsilon = cx.float("epsilon").is_some_and(|epsilon| epsilon <= 0.0);
    ValueRange::between(least, greatest).or_nan(x.can_be_nan || squares_overflow || has_no_epsilon)
}

/// `x` times operand 1, plus operand 2.
fn set_scaled(cx: &mut Cx, x: ValueRange) -> Inferred {
    let scaled = loosened(times(x, cx.range_or(1, 1.0)), ERROR, 0.0);
    let range = plus(scaled, cx.range_or(2, 0.0));
    cx.set_range(0, loosened(range, ERROR, 0.0))
}

pub(crate) fn layer_norm(cx: &mut Cx) -> Inferred {
    let normalized = |shape: &[_]| {
        let axis = cx.int("axis").unwrap_or(-1).checked_rem_euclid(shape.len() as i64)?;
        Some(count_of(&shape[axis as usize..]))
    };
    let count = cx.shape(0).and_then(normalized).unwrap_or(any_count());
    let x = standardized(cx, count, cx.op() == "LayerNormalization");
    set_scaled(cx, x)
}

pub(crate) fn group_norm(cx: &mut Cx) -> Inferred {
    let first = if cx.op() == "InstanceNormalization" { 2 } else { 1 };
    let count = cx.shape(0).and_then(|shape| shape.get(first..)).map_or(any_count(), count_of);
    let x = standardized(cx, count, true);
    set_scaled(cx, x)
}

pub(crate) fn unit_norm(cx: &mut Cx) -> Inferred {
    let range = standardized(cx, ValueRange::exactly(1.0), false);
    cx.set_range(0, loosened(range, ERROR, 0.0))
}

/// Each channel has its own factor and shift, unless the layer is in training.
pub(crate) fn batch_norm(cx: &mut Cx) -> Inferred {
    if cx.flag("training_mode") || cx.output_count() > 1 {
        return None;
    }
    let (x, epsilon) = (cx.range(0), f64::from(cx.float("epsilon").unwrap_or(1e-5)));
    let [scales, biases, means, variances] = [1, 2, 3, 4].map(|it| Some(cx.weights(it)?.to_f64().into_owned()));
    let (scales, biases, means, variances) = (scales?, biases?, means?, variances?);
    let mut range = ValueRange::NOTHING;
    for (channel, variance) in variances.into_iter().enumerate() {
        if variance + epsilon < 0.0 {
            let wording =
                format!("element {channel} of {} is a variance of {}, whose root is NaN", cx.name(4), brief(variance));
            cx.note(Witness::new(code::NON_FINITE, 0, Scalar::Float(f64::NAN, DType::Float), wording));
        }
        let factor = scales.get(channel)? / (variance + epsilon).sqrt();
        let (mean, bias) = (*means.get(channel)?, *biases.get(channel)?);
        let own = mapped(x, |x| (x - mean) * factor + bias);
        range = range.join(loosened(own, ERROR, ERROR * ((mean * factor).abs() + bias.abs())));
    }
    cx.set_range(0, range)
}

/// A blend of the values, or zeros where every key is masked.
pub(crate) fn attention(cx: &mut Cx) -> Inferred {
    const VALUES: usize = 2;
    const PAST_VALUES: usize = 5;
    let values = cx.range(VALUES).join(cx.range_or(PAST_VALUES, 0.0)).join(ValueRange::exactly(0.0));
    cx.set_range(0, loosened(values, 10.0 * ERROR, 0.0).or_nan(true))
}

/// With the usual activations, a hidden state is a Tanh's result, or a blend of those and the first state.
pub(crate) fn recurrent(cx: &mut Cx) -> Inferred {
    const FIRST_STATE: usize = 5;
    let is_usual = |name: &std::sync::Arc<str>| ["sigmoid", "tanh"].contains(&name.to_lowercase().as_str());
    let activations = cx.strings("activations").unwrap_or_default();
    let has_usual_gate = cx.op() != "GRU" || activations.iter().step_by(2).all(|it| it.eq_ignore_ascii_case("sigmoid"));
    if !activations.iter().all(is_usual) || !has_usual_gate {
        return None;
    }
    let range = loosened(ValueRange::between(-1.0, 1.0).join(cx.range_or(FIRST_STATE, 0.0)), ERROR, 0.0).or_nan(true);
    (0..2).try_for_each(|result| cx.set_range(result, range))
}
