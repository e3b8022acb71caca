//! Running a model before and after an axis was made dynamic: a batch must give what its rows give.

use tensorlint_graph::{DType, Fact, Name, Tensor};

use super::error::Obstacle;
use super::fork::{Fork, FreedAxis};
use crate::analysis::Analysis;
use crate::engine::Control;
use crate::run::RunRequest;

/// How many runs of the original are joined into one batch.
const ROWS: u64 = 3;

/// How a batch's result stands to those of its rows.
#[derive(PartialEq)]
enum Agreement {
    Shown,
    /// They agree, but so do the rows with each other, so mixing them would not show.
    Untelling,
    Differs,
}

/// `guessed` is the result of a Reshape whose target is a guess, which takes telling results to confirm.
pub(super) fn compare(fork: &Fork, freed: &FreedAxis, guessed: Option<Name>) -> Result<(), Obstacle> {
    let run = |analysis: &Analysis, inputs, seed| {
        analysis.run(&RunRequest { inputs, seed, ..RunRequest::default() }, &Control::default())
    };
    let first = run(&fork.original, Vec::new(), 0)?;
    let mut shared = first.seeded.clone();
    shared.retain(|(name, _)| !freed.inputs.contains(name));
    let mut rows = vec![first];
    for seed in 1..ROWS {
        rows.push(run(&fork.original, shared.clone(), seed)?);
    }

    let mut inputs = shared;
    for &name in &freed.inputs {
        let parts: Option<Vec<_>> = rows.iter().map(|row| tensor_of(&row.seeded, name)).collect();
        let batch = parts.and_then(|parts| joined(&parts, freed.axis));
        inputs.push((name, batch.ok_or(Obstacle::NoSample(name))?.into()));
    }
    let batch = run(&fork.changed, inputs, 0)?;

    let mut is_shown = false;
    for (name, _) in &batch.outputs {
        let parts: Option<Vec<_>> = rows.iter().map(|row| tensor_of(&row.outputs, *name)).collect();
        let (Some(whole), Some(parts)) = (tensor_of(&batch.outputs, *name), parts) else {
            return Err(Obstacle::NotATensor(*name));
        };
        match agreement(whole, &parts) {
            Agreement::Shown => is_shown = true,
            Agreement::Untelling => {}
            Agreement::Differs => {
                return Err(Obstacle::Differs { output: *name, guessed });
            }
        }
    }
    if guessed.is_some() && !is_shown {
        return Err(Obstacle::TooAlike { guessed });
    }
    Ok(())
}

fn tensor_of(values: &[(Name, Fact)], name: Name) -> Option<&Tensor> {
    values.iter().find(|(other, _)| *other == name)?.1.constant()
}

/// The elements of `parts`, which have one shape, joined along `axis`. `None` for strings.
fn joined(parts: &[&Tensor], axis: usize) -> Option<Tensor> {
    let first = parts.first()?;
    if first.dtype() == DType::String || first.is_empty() || parts.iter().any(|part| part.shape() != first.shape()) {
        return None;
    }
    let run_length: usize = first.shape().get(axis..)?.iter().product();
    let elements: Vec<_> = parts.iter().map(|part| part.to_f64()).collect();
    let mut all = Vec::new();
    for start in (0..first.len()).step_by(run_length) {
        for part in &elements {
            all.extend_from_slice(&part[start..start + run_length]);
        }
    }
    let mut shape = first.shape().to_vec();
    *shape.get_mut(axis)? *= parts.len();
    Some(Tensor::from_f64(first.dtype(), &shape, all))
}

fn agreement(whole: &Tensor, parts: &[&Tensor]) -> Agreement {
    let spread = parts[1..].iter().map(|part| distance(part, parts[0])).fold(0.0, f64::max);
    let grown_axis = whole.shape().iter().zip(parts[0].shape()).position(|(all, one)| all != one);
    let error = match grown_axis {
        Some(axis) => joined(parts, axis).map_or(f64::INFINITY, |expected| distance(whole, &expected)),
        // An output without the dim must not depend on the samples at all.
        None => parts.iter().map(|part| distance(whole, part)).fold(0.0, f64::max),
    };
    let largest = whole.to_f64().iter().filter(|x| x.is_finite()).fold(0.0, |largest, x| x.abs().max(largest));
    let rounding = match whole.dtype() {
        dtype if !dtype.is_float() => 0.0,
        dtype if dtype.bits() <= 16 => 1e-2 * largest,
        _ => 1e-4 * largest,
    };
    if error > rounding {
        Agreement::Differs
    } else if spread > 10.0 * error && spread > rounding {
        Agreement::Shown
    } else {
        Agreement::Untelling
    }
}

/// The largest difference between two tensors' elements. It is infinite if their shapes or their NaNs differ.
fn distance(a: &Tensor, b: &Tensor) -> f64 {
    if a.shape() != b.shape() || a.strings() != b.strings() {
        return f64::INFINITY;
    }
    let mut largest: f64 = 0.0;
    for (&x, &y) in a.to_f64().iter().zip(b.to_f64().iter()) {
        if x.is_nan() != y.is_nan() {
            return f64::INFINITY;
        } else if x != y && !x.is_nan() {
            largest = largest.max((x - y).abs());
        }
    }
    largest
}
