//! LinearClassifier and LinearRegressor.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Tensor};

use super::scores::{Transform, best, classified};
use super::{LABELS, dot, malformed, one_of, require_one_of, rows, rows_and_features};
use crate::{At, Call, Computed, Cx, Inferred, Run, code};

/// Requires that the coefficients make `outputs` rows as long as the input's.
fn check_coefficients(cx: &mut Cx, features: &Dim, outputs: usize) -> Inferred {
    let weighted = Dim::from(cx.floats("coefficients").map_or(0, <[f32]>::len).checked_div(outputs)?);
    let fits = cx.require_at_most(features, &weighted, "needs a coefficient for each feature");
    // ONNX Runtime takes too few features, and then reads the wrong coefficients.
    if fits && features.as_i64().is_some() && *features != weighted {
        cx.warn(
            code::SHAPE_MISMATCH,
            At::Input(0),
            format!("has coefficients for {weighted} features, but {}", cx.show(0)),
        );
    }
    Some(())
}

fn raw_scores(call: &Call, row: &[f64], outputs: usize) -> Vec<f64> {
    let (weights, intercepts) = (call.floats("coefficients").unwrap_or_default(), call.floats("intercepts"));
    let intercept =
        |output| intercepts.filter(|all| all.len() == outputs).map_or(0.0, |all: &[f32]| f64::from(all[output]));
    (0..outputs)
        .map(|output| dot(row, weights.get(output * row.len()..).unwrap_or_default()) + intercept(output))
        .collect()
}

/// How many scores the coefficients give. Two classes may share one.
fn scored_classes(call: &Call, labels: usize, features: Option<usize>) -> Option<usize> {
    match call.floats("intercepts").map_or(0, <[f32]>::len) {
        0 if labels == 2 => Some(if call.floats("coefficients")?.len() == features? { 1 } else { 2 }),
        0 => Some(labels),
        intercepts => Some(intercepts),
    }
}

/// `[N, F] -> [N], [N, classes]`
pub(super) fn classifier(cx: &mut Cx) -> Inferred {
    let labels = require_one_of(cx, LABELS)?;
    cx.set_dtype(0, labels.dtype());
    let (count, features) = rows_and_features(cx)?;
    cx.set_shape(0, vec![count.clone()]);
    cx.set_shape(1, vec![count.clone(), labels.len().into()]);
    let scored = scored_classes(cx, labels.len(), features.as_i64().map(|size| size as usize))?;
    if scored > labels.len() {
        let what = format!("has {scored} intercepts, but labels for only {} classes", labels.len());
        return cx.bad_attribute("intercepts", what);
    }
    if labels.len() > 2 {
        cx.set_shape(1, vec![count, scored.into()]);
    }
    check_coefficients(cx, &features, scored)
}

pub(super) fn classifier_kernel(run: &mut Run) -> Computed {
    let (x, transform, labels) = (run.input(0)?, Transform::of(run), one_of(run, LABELS).ok_or_else(malformed)?.len());
    let scored = scored_classes(run, labels, x.shape().last().copied()).ok_or_else(malformed)?;
    let (mut classes, mut scores) = (Vec::new(), Vec::new());
    for row in rows(x, &x.to_f64()) {
        let mut raw = raw_scores(run, row, scored);
        if let (&[score], 2) = (&raw[..], labels) {
            classes.push(usize::from(score > 0.0));
            scores.extend(transform.pair(score, 1.0 - score)?);
        } else {
            classes.push(best(&raw));
            transform.apply(&mut raw);
            scores.extend(raw);
        }
    }
    classified(run, &classes, scores)
}

/// `[N, F] -> [N, targets]`
pub(super) fn regressor(cx: &mut Cx) -> Inferred {
    let targets = cx.int("targets")?;
    if targets < 1 {
        return cx.bad_attribute("targets", format!("needs 1 or more targets, not {targets}"));
    }
    let (count, features) = rows_and_features(cx)?;
    cx.set_shape(0, vec![count, targets.into()]);
    check_coefficients(cx, &features, targets as usize)
}

pub(super) fn regressor_kernel(run: &mut Run) -> Computed {
    let (x, shape, mut scores) = (run.input(0)?, run.shape(0)?, Vec::new());
    for row in rows(x, &x.to_f64()) {
        let mut raw = raw_scores(run, row, shape[1]);
        Transform::of(run).apply(&mut raw);
        scores.extend(raw);
    }
    Ok(vec![Tensor::from_f64(DType::Float, &shape, scores)])
}
