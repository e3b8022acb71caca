//! SVMClassifier and SVMRegressor. Without support vectors, each is a linear model.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Tensor};

use super::scores::{Transform, best, classified, logistic};
use super::{LABELS, dot, malformed, one_of, require_entries, require_one_of, rows, rows_and_features};
use crate::{Call, Computed, Cx, Inferred, Run};

fn floats<'a>(call: &Call<'a>, name: &str) -> &'a [f32] {
    call.floats(name).unwrap_or_default()
}

/// Requires that the attribute `name` holds `count` vectors as long as the input's rows.
fn check_vectors(cx: &mut Cx, name: &str, count: usize, features: &Dim) -> Inferred {
    let found = floats(cx, name).len();
    if found == 0 || !found.is_multiple_of(count) {
        return cx.bad_attribute(
            name,
            format!("needs {count} equally long vectors in `{name}`, but it has {found} numbers"),
        );
    }
    cx.require_equal(features, &(found / count).into(), &format!("needs as many features as each vector in `{name}`"));
    Some(())
}

/// The kernel function of `row` with each support vector.
fn similarities(call: &Call, row: &[f64]) -> Vec<f64> {
    let parameter = |at: usize| floats(call, "kernel_params").get(at).map_or(0.0, |&value| f64::from(value));
    let (gamma, constant, degree) = (parameter(0), parameter(1), parameter(2));
    let kernel = call.string("kernel_type");
    let similarity = |vector: &[f32]| match kernel {
        Some("POLY") => (gamma * dot(row, vector) + constant).powf(degree),
        Some("SIGMOID") => (gamma * dot(row, vector) + constant).tanh(),
        Some("RBF") => (-gamma * row.iter().zip(vector).map(|(x, &v)| (x - f64::from(v)).powi(2)).sum::<f64>()).exp(),
        _ => dot(row, vector),
    };
    floats(call, "support_vectors").chunks(row.len().max(1)).map(similarity).collect()
}

/// `[N, F] -> [N, 1]`
pub(super) fn regressor(cx: &mut Cx) -> Inferred {
    let (count, features) = rows_and_features(cx)?;
    cx.set_shape(0, vec![count, Dim::ONE]);
    match usize::try_from(cx.int("n_supports")?) {
        Ok(0) | Err(_) => check_vectors(cx, "coefficients", 1, &features),
        Ok(vectors) if floats(cx, "coefficients").len() < vectors => {
            require_entries(cx, "coefficients", vectors, "support vector")
        }
        Ok(vectors) => check_vectors(cx, "support_vectors", vectors, &features),
    }
}

pub(super) fn regressor_kernel(run: &mut Run) -> Computed {
    let (x, weights) = (run.input(0)?, floats(run, "coefficients"));
    let offset = floats(run, "rho").first().map_or(0.0, |&rho| f64::from(rho));
    let predict = |row: &[f64]| {
        let has_vectors = run.int("n_supports").is_some_and(|vectors| vectors > 0);
        let score = offset + if has_vectors { dot(&similarities(run, row), weights) } else { dot(row, weights) };
        match run.flag("one_class") {
            true if score > 0.0 => 1.0,
            true => -1.0,
            false => score,
        }
    };
    Ok(vec![Tensor::from_f64(DType::Float, &run.shape(0)?, rows(x, &x.to_f64()).map(predict).collect())])
}

/// Where each class's support vectors start, then their total.
fn class_starts(call: &Call) -> Option<Vec<usize>> {
    let mut starts = vec![0usize];
    for &count in call.ints("vectors_per_class").unwrap_or_default() {
        starts.push(starts.last()?.checked_add(count.try_into().ok()?)?);
    }
    Some(starts)
}

/// `[N, F] -> [N], [N, scores]`, with a score for each class, or for each pair of more than two uncalibrated classes.
pub(super) fn classifier(cx: &mut Cx) -> Inferred {
    let labels = require_one_of(cx, LABELS)?;
    cx.set_dtype(0, labels.dtype());
    let (count, features) = rows_and_features(cx)?;
    cx.set_shape(0, vec![count.clone()]);
    let Some(&vectors) = class_starts(cx).as_ref().and_then(|starts| starts.last()) else {
        return cx.bad_attribute("vectors_per_class", "needs counts of 0 or more in `vectors_per_class`");
    };
    let classes = labels.len();
    let (pairs, is_calibrated) = (classes * (classes - 1) / 2, !floats(cx, "prob_a").is_empty());
    let scores = if vectors == 0 || is_calibrated { classes } else { pairs.max(2) };
    cx.set_shape(1, vec![count, scores.into()]);
    if vectors == 0 {
        return check_vectors(cx, "coefficients", classes, &features);
    }
    require_entries(cx, "vectors_per_class", classes, "class")?;
    check_vectors(cx, "support_vectors", vectors, &features)?;
    let calibration = if is_calibrated { pairs } else { 0 };
    let lists = [
        ("coefficients", vectors.saturating_mul(classes - 1), "support vector and other class"),
        ("rho", pairs, "pair of classes"),
        ("prob_a", calibration, "pair of classes"),
        ("prob_b", calibration, "pair of classes"),
    ];
    let (name, wanted, unit) = lists.into_iter().find(|(name, wanted, _)| floats(cx, name).len() < *wanted)?;
    require_entries(cx, name, wanted, unit)
}

pub(super) fn classifier_kernel(run: &mut Run) -> Computed {
    let (x, transform, count) = (run.input(0)?, Transform::of(run), one_of(run, LABELS).ok_or_else(malformed)?.len());
    let starts = class_starts(run).filter(|_| count > 1).ok_or_else(malformed)?;
    let (mut classes, mut scores) = (Vec::new(), Vec::new());
    for row in rows(x, &x.to_f64()) {
        let (class, mut raw) =
            if starts.last() == Some(&0) { by_hyperplanes(run, row) } else { by_votes(run, row, &starts) };
        classes.push(class);
        if let [score] = raw[..] {
            raw = transform.pair(score, if transform == Transform::None { -score } else { 1.0 - score })?.into();
        } else {
            transform.apply(&mut raw);
        }
        scores.extend(raw);
    }
    classified(run, &classes, scores)
}

/// The class and the scores of a model with one weight vector for each class.
fn by_hyperplanes(call: &Call, row: &[f64]) -> (usize, Vec<f64>) {
    let (weights, offsets) = (floats(call, "coefficients"), floats(call, "rho"));
    let offset = offsets.first().map_or(0.0, |&rho| f64::from(rho));
    let scores: Vec<f64> = weights.chunks(row.len().max(1)).map(|weights| dot(row, weights) + offset).collect();
    let class = best(&scores);
    // Of two classes, ONNX Runtime takes the second whenever the best score passes a threshold.
    let passes = if weights.iter().all(|&weight| weight >= 0.0) { scores[class] >= 0.5 } else { scores[class] > 0.0 };
    (if scores.len() == 2 && offsets.len() == 1 && passes { 1 } else { class }, scores)
}

/// The class that wins most pairings, and each pairing's score or, if they are calibrated, each class's probability.
fn by_votes(call: &Call, row: &[f64], starts: &[usize]) -> (usize, Vec<f64>) {
    let (classes, similar, weights) = (starts.len() - 1, similarities(call, row), floats(call, "coefficients"));
    let pairs = || (0..classes).flat_map(|first| (first + 1..classes).map(move |second| (first, second)));
    let part = |class: usize, rival: usize| {
        let weights = &weights[(rival - usize::from(rival > class)) * starts[classes]..];
        dot(&similar[starts[class]..starts[class + 1]], &weights[starts[class]..])
    };
    let scored = pairs().zip(floats(call, "rho"));
    let scores: Vec<f64> =
        scored.map(|((first, second), &rho)| part(first, second) + part(second, first) + f64::from(rho)).collect();
    let mut votes = vec![0.0; classes];
    pairs().zip(&scores).for_each(|((first, second), &score)| votes[if score > 0.0 { first } else { second }] += 1.0);

    let calibration = floats(call, "prob_a").iter().zip(floats(call, "prob_b"));
    if calibration.len() == 0 {
        return (best(&votes), scores);
    }
    let mut wins = vec![vec![0.0; classes]; classes];
    for (((first, second), score), (&slope, &offset)) in pairs().zip(scores).zip(calibration) {
        wins[first][second] = logistic(-score * f64::from(slope) - f64::from(offset)).clamp(1e-7, 1.0 - 1e-7);
        wins[second][first] = 1.0 - wins[first][second];
    }
    (best(&votes), coupled(&wins))
}

/// Class probabilities from each class's chance against each other, by the second method of Wu, Lin and Weng (2004).
/// It stops where runtimes do, well short of convergence, so as to give their numbers.
fn coupled(wins: &[Vec<f64>]) -> Vec<f64> {
    let classes = wins.len();
    let entry = |i: usize, j: usize| match i == j {
        true => wins.iter().map(|rival| rival[i] * rival[i]).sum(),
        false => -wins[i][j] * wins[j][i],
    };
    let matrix: Vec<Vec<f64>> = (0..classes).map(|i| (0..classes).map(|j| entry(i, j)).collect()).collect();
    let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut estimate = vec![1.0 / classes as f64; classes];
    for _ in 0..100 {
        let mut image: Vec<f64> = matrix.iter().map(|row| inner(row, &estimate)).collect();
        let mut objective = inner(&estimate, &image);
        if image.iter().all(|value| (value - objective).abs() < 0.005 / classes as f64) {
            break;
        }
        for (class, row) in matrix.iter().enumerate() {
            let step = (objective - image[class]) / row[class];
            objective = (objective + step * (step * row[class] + 2.0 * image[class])) / (1.0 + step).powi(2);
            estimate[class] += step;
            estimate.iter_mut().for_each(|probability| *probability /= 1.0 + step);
            image.iter_mut().zip(row).for_each(|(value, entry)| *value = (*value + step * entry) / (1.0 + step));
        }
    }
    estimate
}
