//! From raw scores to a model's results: `post_transform` and labels.

use tensorlint_graph::{DType, Tensor};

use super::{LABELS, malformed, one_of};
use crate::{Call, Computed, Refusal, Run};

/// The values of `post_transform`, in the order of TreeEnsemble's codes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transform {
    None,
    Softmax,
    Logistic,
    SoftmaxZero,
    Probit,
}

impl Transform {
    pub(super) fn of(call: &Call) -> Transform {
        match (call.string("post_transform"), call.int("post_transform")) {
            (Some("SOFTMAX"), _) | (_, Some(1)) => Transform::Softmax,
            (Some("LOGISTIC"), _) | (_, Some(2)) => Transform::Logistic,
            (Some("SOFTMAX_ZERO"), _) | (_, Some(3)) => Transform::SoftmaxZero,
            (Some("PROBIT"), _) | (_, Some(4)) => Transform::Probit,
            _ => Transform::None,
        }
    }

    /// Transforms one row. As in ONNX Runtime, only PROBIT changes a row of a single score.
    pub(super) fn apply(self, scores: &mut [f64]) {
        match self {
            Transform::Probit => scores.iter_mut().for_each(|score| *score = probit(*score)),
            _ if scores.len() == 1 => {}
            Transform::None => {}
            Transform::Logistic => scores.iter_mut().for_each(|score| *score = logistic(*score)),
            Transform::Softmax | Transform::SoftmaxZero => {
                let largest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let is_left_out = |score: f64| self == Transform::SoftmaxZero && score.abs() <= 1e-7;
                scores.iter_mut().for_each(|x| *x = if is_left_out(*x) { 0.0 } else { (*x - largest).exp() });
                let total: f64 = scores.iter().sum();
                scores.iter_mut().for_each(|score| *score /= total);
            }
        }
    }

    /// Both classes' scores, from that of the second alone. `other` is the first's, where no transform gives it.
    pub(super) fn pair(self, score: f64, other: f64) -> Result<[f64; 2], Refusal> {
        match self {
            Transform::Logistic => Ok([logistic(-score), logistic(score)]),
            Transform::Probit => Err(Refusal::unsupported("PROBIT on one score for two classes is not supported")),
            _ => Ok([other, score]),
        }
    }
}

pub(super) fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The normal quantile, by Winitzki's approximation of the inverse error function, which runtimes use here.
fn probit(probability: f64) -> f64 {
    const A: f64 = 0.147;
    let x = 2.0 * probability - 1.0;
    let log = (1.0 - x * x).ln();
    let term = 2.0 / (std::f64::consts::PI * A) + log / 2.0;
    (2.0 * ((term * term - log / A).sqrt() - term)).sqrt().copysign(x)
}

/// The position of the first largest score.
pub(super) fn best(scores: &[f64]) -> usize {
    (0..scores.len()).fold(0, |best, at| if scores[at] > scores[best] { at } else { best })
}

/// A classifier's two results, from the number of each row's class and all the scores.
pub(super) fn classified(run: &Run, classes: &[usize], scores: Vec<f64>) -> Computed {
    let labels = one_of(run, LABELS).filter(|labels| classes.iter().all(|&class| class < labels.len()));
    let shape = [classes.len(), scores.len().checked_div(classes.len()).unwrap_or(0)];
    let scores = Tensor::from_f64(DType::Float, &run.shape(1).unwrap_or(shape.into()), scores);
    Ok(vec![labels.ok_or_else(malformed)?.pick(&[classes.len()], classes), scores])
}
