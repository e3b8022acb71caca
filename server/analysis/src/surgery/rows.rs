//! Running a model before and after an axis was made dynamic: a batch must give what its rows give.

use tensorlint_graph::{DType, Fact, Name, Tensor};

use super::Patient;
use super::error::Obstacle;
use super::fork::{Fork, FreedAxis};
use super::proof::Proof;
use crate::analysis::Analysis;
use crate::run::{RunRequest, RunResult};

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
pub(super) fn compare(
    patient: &Patient<'_>,
    fork: &Fork,
    freed: &FreedAxis,
    guessed: Option<Name>,
) -> Result<Proof, Obstacle> {
    let (rows, batch) = run_both(patient, fork, freed, Vec::new())?;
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
                let value = first_to_mix(patient, fork, freed).unwrap_or(*name);
                let maker = fork.after().main().value(value).and_then(|it| it.definer()?.node().cloned());
                return Err(Obstacle::Differs { node: maker.unwrap_or_default(), guessed });
            }
        }
    }
    if guessed.is_some() && !is_shown {
        return Err(Obstacle::TooAlike { guessed });
    }
    Ok(Proof::Rows(ROWS as usize))
}

/// Runs the original on each row, and the changed model on all of them. Each result also holds `values`.
fn run_both(
    patient: &Patient<'_>,
    fork: &Fork,
    freed: &FreedAxis,
    values: Vec<Name>,
) -> Result<(Vec<RunResult>, RunResult), Obstacle> {
    let run = |analysis: &Analysis, inputs: &[(Name, Fact)], seed| {
        let request = RunRequest { inputs: inputs.to_vec(), values: values.clone(), seed, ..RunRequest::default() };
        let mut result = analysis.run(&request, patient.control)?;
        result.seeded.extend(request.inputs);
        result.stopped.take().map_or(Ok(result), Err)
    };
    let first = run(&fork.original, &patient.given(), 0)?;
    let mut inputs = first.seeded.clone();
    inputs.retain(|(name, _)| freed.axes.iter().all(|(input, _)| input != name));
    let mut rows = vec![first];
    for seed in 1..ROWS {
        rows.push(run(&fork.original, &inputs, seed)?);
    }
    for &(name, axis) in &freed.axes {
        let parts: Option<Vec<_>> = rows.iter().map(|row| tensor_of(&row.seeded, name)).collect();
        let batch = parts.and_then(|parts| joined(&parts, axis));
        inputs.push((name, batch.ok_or(Obstacle::NoSample(name))?.into()));
    }
    let batch = run(&fork.changed, &inputs, 0)?;
    Ok((rows, batch))
}

/// The first float value whose elements, in whatever order, are not those of the rows.
fn first_to_mix(patient: &Patient<'_>, fork: &Fork, freed: &FreedAxis) -> Option<Name> {
    let results = fork.model().graph.nodes.iter().flat_map(|node| node.outputs.iter().copied());
    let shared = results.filter(|&name| fork.before().main().own_value(name).is_some());
    let (rows, batch) = run_both(patient, fork, freed, shared.collect()).ok()?;
    let mean_square = |fact: &Fact| {
        let tensor = fact.constant().filter(|tensor| tensor.dtype().is_float())?;
        Some(tensor.to_f64().iter().filter(|x| x.abs() < 1e30).map(|x| x * x).sum::<f64>() / tensor.len() as f64)
    };
    let differs = |position: usize| {
        let wanted =
            rows.iter().map(|row| mean_square(&row.values.get(position)?.1)).sum::<Option<f64>>()? / ROWS as f64;
        Some((mean_square(&batch.values[position].1)? - wanted).abs() > 1e-4 * wanted)
    };
    Some(batch.values[(0..batch.values.len()).find(|&position| differs(position) == Some(true))?].0)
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
