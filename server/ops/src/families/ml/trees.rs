//! TreeEnsemble, TreeEnsembleRegressor and TreeEnsembleClassifier.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{DType, Tensor};

use super::forest::{Flaw, Forest, numbers};
use super::scores::{Transform, best, classified};
use super::{LABELS, malformed, one_of, require_one_of, rows, rows_and_features};
use crate::{At, Call, Computed, Cx, Fault, Inferred, Level, Refusal, Run, code};

#[derive(Clone, Copy, PartialEq)]
enum Aggregate {
    Average,
    Sum,
    Min,
    Max,
}

impl Aggregate {
    fn of(call: &Call) -> Aggregate {
        match (call.string("aggregate_function"), call.int("aggregate_function")) {
            (Some("AVERAGE"), _) | (_, Some(0)) => Aggregate::Average,
            (Some("MIN"), _) | (_, Some(2)) => Aggregate::Min,
            (Some("MAX"), _) | (_, Some(3)) => Aggregate::Max,
            _ => Aggregate::Sum,
        }
    }
}

fn check_forest(cx: &mut Cx, targets: usize, features: &Dim) -> Inferred {
    let last = match Forest::read(cx, targets) {
        Ok(forest) => forest.last_feature()?,
        Err(Flaw::Invalid(attribute, what)) => return cx.bad_attribute(&attribute, what),
        Err(Flaw::Unknown) => return None,
    };
    let what = |cx: &Cx| format!("splits on feature {last}, counting from 0, but {}", cx.show(0));
    let needed = &Dim::from(last) + &Dim::ONE;
    if cx.require(Condition::AtMost(needed, features.clone()), code::INDEX_OUT_OF_RANGE, what) {
        Some(())
    } else {
        None
    }
}

/// `[N, F] -> [N, n_targets]`
/// What TreeEnsemble asks for beyond its two forerunners.
pub(super) fn ensemble(cx: &mut Cx) -> Inferred {
    cx.shape_of_rank(0, 2)?;
    for name in ["nodes_splits", "leaf_weights", "membership_values", "nodes_hitrates", "nodes_modes"] {
        let Some(numbers) = cx.literal(name) else { continue };
        let wanted = if name == "nodes_modes" { Some(DType::Uint8) } else { cx.dtype(0) };
        let is_read_flat = name == "membership_values";
        if (numbers.shape.len() != 1 && !is_read_flat) || wanted.is_some_and(|wanted| wanted != numbers.dtype) {
            let wanted = wanted.map_or("its input's type", DType::name);
            return cx.bad_attribute(name, format!("needs a vector of {wanted} as `{name}`, not {}", numbers.ty()));
        }
    }
    for name in ["nodes_missing_value_tracks_true", "nodes_hitrates"] {
        let found = cx.ints(name).map(<[i64]>::len).or(cx.literal(name).map(|numbers| numbers.count()));
        if let Some((found, wanted)) = found.zip(cx.ints("nodes_featureids").map(<[i64]>::len)).filter(|(a, b)| a != b)
        {
            return cx.bad_attribute(
                name,
                format!("needs {wanted} entries in `{name}`, one for each node, but it has {found}"),
            );
        }
    }
    regressor(cx)
}

pub(super) fn regressor(cx: &mut Cx) -> Inferred {
    let (count, features) = rows_and_features(cx)?;
    let targets = cx.int("n_targets");
    if let Some(targets @ ..1) = targets {
        return cx.bad_attribute("n_targets", format!("needs 1 or more targets, not {targets}"));
    }
    cx.set_shape(0, vec![count, targets.map_or(Dim::UNKNOWN, Dim::from)]);
    for (name, codes) in [("aggregate_function", 4), ("post_transform", 5)] {
        if let Some(written) = cx.int(name).filter(|written| !(0..codes).contains(written)) {
            return cx.bad_attribute(name, format!("takes 0 to {} as its `{name}`, not {written}", codes - 1));
        }
    }
    check_forest(cx, targets.map_or(usize::MAX, |targets| targets as usize), &features)
}

/// `[N, F] -> [N], [N, classes]`
pub(super) fn classifier(cx: &mut Cx) -> Inferred {
    let labels = require_one_of(cx, LABELS)?;
    cx.set_dtype(0, labels.dtype());
    let (count, features) = rows_and_features(cx)?;
    cx.set_shape(0, vec![count.clone()]);
    cx.set_shape(1, vec![count, labels.len().into()]);
    check_forest(cx, labels.len(), &features)
}

/// Each target's combined votes for one row, plus its base value; `None` if it has neither.
fn tally(run: &Run, forest: &Forest, row: &[f64], base: &[f64], targets: usize) -> Result<Vec<Option<f64>>, Refusal> {
    let circular = || {
        let message = format!("{} has a tree whose branches lead back to an earlier node", run.op());
        Refusal::Fails(
            Fault::new(Level::Fails, code::INVALID_ATTRIBUTE, message).at(At::attribute("nodes_truenodeids")),
        )
    };
    let (aggregate, mut totals) = (Aggregate::of(run), vec![None::<f64>; targets]);
    for votes in forest.votes(row) {
        for &(target, weight) in votes.ok_or_else(circular)? {
            totals[target] = Some(totals[target].map_or(weight, |total| match aggregate {
                Aggregate::Min => total.min(weight),
                Aggregate::Max => total.max(weight),
                Aggregate::Sum | Aggregate::Average => total + weight,
            }));
        }
    }
    if aggregate == Aggregate::Average {
        totals.iter_mut().flatten().for_each(|total| *total /= forest.tree_count() as f64);
    }
    totals.iter_mut().zip(base).for_each(|(total, base)| *total = Some(total.unwrap_or(0.0) + base));
    Ok(totals)
}

fn transformed(transform: Transform, totals: &[Option<f64>]) -> Vec<f64> {
    let mut scores: Vec<f64> = totals.iter().map(|total| total.unwrap_or(0.0)).collect();
    transform.apply(&mut scores);
    scores
}

pub(super) fn regressor_kernel(run: &mut Run) -> Computed {
    let (x, shape, transform) = (run.input(0)?, run.shape(0)?, Transform::of(run));
    let forest = Forest::read(run, shape[1]).map_err(|_| malformed())?;
    let base = numbers(run, "base_values").map_err(|_| malformed())?;
    let mut scores = Vec::new();
    for row in rows(x, &x.to_f64()) {
        scores.extend(transformed(transform, &tally(run, &forest, row, &base, shape[1])?));
    }
    Ok(vec![Tensor::from_f64(run.dtype(0)?, &shape, scores)])
}

pub(super) fn classifier_kernel(run: &mut Run) -> Computed {
    let (x, transform, count) = (run.input(0)?, Transform::of(run), one_of(run, LABELS).ok_or_else(malformed)?.len());
    let forest = Forest::read(run, count).map_err(|_| malformed())?;
    let base = numbers(run, "base_values").map_err(|_| malformed())?;
    // Of two classes, often only one is scored, and the score then speaks for the second. It is a probability if no
    // weight is negative, and otherwise a margin.
    let first = forest.all_votes().next().map(|vote| vote.0);
    let only = first.filter(|&first| count == 2 && forest.all_votes().all(|vote| vote.0 == first));
    let is_probability = forest.all_votes().all(|vote| vote.1 >= 0.0);
    if only.is_some_and(|only| base.len() + only > 1) {
        return Err(Refusal::unsupported("these base values with one scored class of two are not supported"));
    }
    let (mut classes, mut scores) = (Vec::new(), Vec::new());
    for row in rows(x, &x.to_f64()) {
        let totals = tally(run, &forest, row, &base, count)?;
        let single = only.map(|class| f64::from(totals[class].unwrap_or(0.0) as f32));
        classes.push(match single {
            Some(score) => usize::from(score > if is_probability { 0.5 } else { 0.0 }),
            None => best(&totals.iter().map(|total| total.unwrap_or(f64::NEG_INFINITY)).collect::<Vec<_>>()),
        });
        match single.filter(|_| only == Some(0)) {
            Some(score) => scores.extend(transform.pair(score, if is_probability { 1.0 - score } else { -score })?),
            None => scores.extend(transformed(transform, &totals)),
        }
    }
    classified(run, &classes, scores)
}
