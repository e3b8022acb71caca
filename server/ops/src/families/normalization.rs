//! Normalizations: by batch, instance, layer and group, by root mean square and by norm, and local response.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Data, Tensor, parallel};

use crate::Trait::*;
use crate::numeric::{fast, walk};
use crate::{At, Call, Computed, Cx, Inferred, Op, Run, batching, code, opsets, ranges};

pub(super) const OPS: &[Op] = &[
    Op::new("BatchNormalization", batch)
        .converts(opsets::layers::batch_normalization)
        .range(ranges::layers::batch_norm)
        .with(&[HasLearnedWeights])
        .kernel(batch_kernel),
    Op::new("InstanceNormalization", instance)
        .range(ranges::layers::group_norm)
        .with(&[HasLearnedWeights])
        .kernel(group_kernel),
    Op::new("GroupNormalization", group)
        .converts(opsets::layers::group_normalization)
        .range(ranges::layers::group_norm)
        .with(&[HasLearnedWeights])
        .kernel(group_kernel),
    Op::new("LayerNormalization", layer)
        .converts(opsets::layers::layer_normalization)
        .batches(batching::computing::from_axis)
        .range(ranges::layers::layer_norm)
        .with(&[HasLearnedWeights])
        .kernel(layer_kernel),
    Op::new("RMSNormalization", layer)
        .converts(opsets::layers::rms_normalization)
        .batches(batching::computing::from_axis)
        .range(ranges::layers::layer_norm)
        .with(&[HasLearnedWeights])
        .kernel(layer_kernel),
    Op::new("SimplifiedLayerNormalization", layer)
        .batches(batching::computing::from_axis)
        .range(ranges::layers::layer_norm)
        .kernel(layer_kernel),
    Op::new("LpNormalization", lp)
        .batches(batching::computing::along_axis)
        .range(ranges::layers::unit_norm)
        .kernel(lp_kernel),
    Op::new("MeanVarianceNormalization", mean_variance).kernel(mean_variance_kernel),
    Op::new("LRN", local_response).kernel(local_response_kernel),
];

fn epsilon(call: &Call) -> f64 {
    call.float("epsilon").unwrap_or(1e-5).into()
}

/// The mean, or 0 unless `centered`, and the mean square distance from it.
fn moments<'a>(values: impl Iterator<Item = &'a f64> + Clone, count: usize, centered: bool) -> (f64, f64) {
    let mean = if centered { values.clone().sum::<f64>() / count as f64 } else { 0.0 };
    (mean, values.map(|x| (x - mean) * (x - mean)).sum::<f64>() / count as f64)
}

/// The mean and the inverse deviation of each of `rows` equal runs of `x`.
fn row_statistics(x: &Tensor, rows: usize, epsilon: f64, centered: bool) -> Vec<(f64, f64)> {
    let inverse = |variance: f64| (variance + epsilon).sqrt().recip();
    let Data::F32(items) = x.data() else {
        return walk::summarise_runs(&x.to_f64(), rows, |row| {
            let (mean, variance) = moments(row.iter(), row.len(), centered);
            (mean, inverse(variance))
        });
    };
    walk::summarise_runs(
        items,
        rows,
        #[inline(always)]
        |row| {
            let mean = if centered { fast::sum(row) / row.len() as f64 } else { 0.0 };
            (mean, inverse(fast::sum_of(row, |x| (x - mean) * (x - mean)) / row.len() as f64))
        },
    )
}

/// `x` as `dtype`, with `change(run, position in the run, element)` made in each run of `length` elements.
///
/// `change` is asked for once in each run, so that it can look up what belongs to that.
fn change_runs<F: Fn(usize, f64) -> f64>(
    x: &Tensor,
    dtype: DType,
    length: usize,
    change: impl Fn(usize) -> F + Sync,
) -> Tensor {
    let length = length.max(1);
    let Data::F32(items) = x.data() else {
        let elements = x.to_f64();
        let changed = elements.iter().enumerate().map(|(at, &element)| change(at / length)(at % length, element));
        return Tensor::from_f64(dtype, x.shape(), changed.collect());
    };
    let changed = parallel::filled(
        items.len(),
        length,
        #[inline(always)]
        |start, piece: &mut [f32]| {
            for (run, results) in (start / length..).zip(piece.chunks_exact_mut(length)) {
                let (change, elements) = (change(run), &items[run * length..][..length]);
                for at in 0..length {
                    results[at] = change(at, elements[at].into()) as f32;
                }
            }
        },
    );
    Tensor::from_f32(dtype, x.shape(), changed)
}

/// Whether statistics are kept for each channel, rather than for each element of a sample as `spatial = 0` asked.
fn is_per_channel(call: &Call) -> bool {
    call.version() < 7 || call.int("spatial") != Some(0)
}

fn batch(cx: &mut Cx) -> Inferred {
    let shape = cx.shape_of_rank_at_least(0, 1)?;
    let statistics = match shape {
        [_, sample @ ..] if !is_per_channel(cx) && !sample.is_empty() => sample.to_vec(),
        _ => vec![shape.get(1).cloned().unwrap_or(Dim::ONE)],
    };
    for operand in 1..5 {
        cx.require_shape(operand, &statistics, "needs a scale, bias, mean and variance for each channel");
        cx.set_shape(operand, statistics.clone());
    }
    cx.set_shape(0, shape.to_vec());
    if cx.version() >= 14 && !cx.flag("training_mode") && (cx.wants(1) || cx.wants(2)) {
        return cx.fail(code::OPERAND_COUNT, At::Output(1), "gives running statistics only with `training_mode = 1`");
    }
    Some(())
}

fn batch_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let (scale, bias) = (run.input(1)?.to_f64(), run.input(2)?.to_f64());
    let (mut means, mut variances) = (run.input(3)?.to_f64().into_owned(), run.input(4)?.to_f64().into_owned());
    let channels = scale.len();
    let inner = (x.len() / x.shape()[0].saturating_mul(channels).max(1)).max(1);
    let mut statistics = Vec::new();
    if run.flag("training_mode") || (run.version() < 14 && (1..5).any(|result| run.wants(result))) {
        let values = x.to_f64();
        let momentum = f64::from(run.float("momentum").unwrap_or(0.9));
        let channel = |channel| values.chunks(inner).skip(channel).step_by(channels).flatten();
        let current: (Vec<_>, Vec<_>) =
            (0..channels).map(|at| moments(channel(at), values.len() / channels, true)).unzip();
        let running =
            |old: &[f64], new: &[f64]| old.iter().zip(new).map(|(a, b)| a * momentum + b * (1.0 - momentum)).collect();
        // ONNX Runtime saves the inverse deviation as `saved_var`.
        let saved = current.1.iter().map(|variance| (variance + epsilon(run)).sqrt().recip()).collect();
        statistics = vec![running(&means, &current.0), running(&variances, &current.1), current.0.clone(), saved];
        (means, variances) = current;
    }
    let factors: Vec<_> =
        scale.iter().zip(&variances).map(|(s, variance)| s / (variance + epsilon(run)).sqrt()).collect();
    let y = change_runs(x, x.dtype(), inner, |plane| {
        let (mean, factor, bias) = (means[plane % channels], factors[plane % channels], bias[plane % channels]);
        move |_, x| (x - mean) * factor + bias
    });
    let like = run.input(3)?;
    let statistics = statistics.into_iter().map(|values| Tensor::from_f64(like.dtype(), like.shape(), values));
    Ok([y].into_iter().chain(statistics).collect())
}

fn instance(cx: &mut Cx) -> Inferred {
    let shape = cx.shape_of_rank_at_least(0, 3)?;
    (1..3).for_each(|operand| cx.require_shape(operand, &shape[1..2], "needs a scale and a bias for each channel"));
    cx.set_shape(0, shape.to_vec())
}

fn group(cx: &mut Cx) -> Inferred {
    let (shape, groups) = (cx.shape_of_rank_at_least(0, 2)?, cx.int("num_groups")?);
    cx.set_shape(0, shape.to_vec());
    if groups < 1 {
        return cx.bad_attribute("num_groups", format!("needs at least one group, not {groups}"));
    }
    cx.require_multiple(&shape[1], &groups.into(), "needs groups of equally many channels");
    let (count, why) = match cx.version() {
        ..21 => (groups.into(), "needs a scale and a bias for each group before opset 21"),
        _ => (shape[1].clone(), "needs a scale and a bias for each channel"),
    };
    (1..3).for_each(|operand| cx.require_shape(operand, std::slice::from_ref(&count), why));
    Some(())
}

/// Instance normalization is group normalization with a group for each channel.
fn group_kernel(run: &mut Run) -> Computed {
    let (x, scale, bias) = (run.input(0)?, run.input(1)?.to_f64(), run.input(2)?.to_f64());
    if x.is_empty() {
        return Ok(vec![x.clone()]);
    }
    let (samples, parts) = (x.shape()[0], scale.len());
    let groups = run.int("num_groups").map_or(x.shape()[1], |groups| groups as usize);
    let statistics = row_statistics(x, samples * groups, epsilon(run), true);
    Ok(vec![change_runs(x, x.dtype(), x.len() / samples / parts, |part| {
        let ((mean, inverse), scale, bias) =
            (statistics[part / (parts / groups)], scale[part % parts], bias[part % parts]);
        move |_, x| (x - mean) * inverse * scale + bias
    })])
}

/// Normalizes over the axes from `axis` on. The further results are statistics, with those axes kept as 1.
fn layer(cx: &mut Cx) -> Inferred {
    let stash = cx.dtype_attribute("stash_type").unwrap_or(DType::Float);
    (1..3).for_each(|result| _ = cx.set_dtype(result, stash));
    let shape = cx.shape(0)?;
    cx.set_shape(0, shape.to_vec());
    let axis = cx.axis(cx.int("axis").unwrap_or(-1), shape.len(), At::attribute("axis"))?;
    let mut statistics = shape.to_vec();
    statistics[axis..].fill(Dim::ONE);
    for operand in 1..3 {
        cx.require_broadcasts_to(operand, shape);
        cx.set_shape(operand, statistics.clone());
    }
    Some(())
}

fn layer_kernel(run: &mut Run) -> Computed {
    let (x, centered) = (run.input(0)?, run.op() == "LayerNormalization");
    let axis = run.int("axis").unwrap_or(-1).rem_euclid(x.rank() as i64) as usize;
    let rows = if x.is_empty() { run.allow(&x.shape()[..axis])? } else { x.shape()[..axis].iter().product() };
    let (statistics, length) = (row_statistics(x, rows, epsilon(run), centered), x.len() / rows.max(1));
    // The scale and the bias nearly always have one row, which serves for all.
    let as_rows = |operand: &Tensor| {
        let is_one_row = operand.shape().iter().rev().skip(x.rank() - axis).all(|&size| size == 1);
        let shape = if is_one_row && !x.is_empty() { &x.shape()[axis..] } else { x.shape() };
        walk::expand(&operand.to_f64(), operand.shape(), shape).into_owned()
    };
    let (scales, biases) =
        (as_rows(run.input(1)?), as_rows(run.optional(2).unwrap_or(&Tensor::scalar(DType::Float, -0.0))));
    let y = change_runs(x, run.dtype(0)?, length, |row| {
        let [scales, biases] = [&scales, &biases].map(|all| &all[row * length % all.len()..][..length]);
        let (mean, inverse) = statistics[row];
        move |at, x| (x - mean) * inverse * scales[at] + biases[at]
    });
    let (mut results, (means, inverses)): (_, (Vec<_>, Vec<_>)) = (vec![y], statistics.into_iter().unzip());
    let statistics = centered.then_some(means).into_iter().chain([inverses]);
    for (result, values) in (1..run.output_count()).zip(statistics) {
        results.push(Tensor::from_f64(run.dtype(result)?, &run.shape(result)?, values));
    }
    Ok(results)
}

fn lp(cx: &mut Cx) -> Inferred {
    let shape = cx.shape(0)?;
    cx.set_shape(0, shape.to_vec());
    cx.axis_attribute("axis", shape.len())?;
    let p = cx.int("p").filter(|p| !matches!(p, 1 | 2))?;
    cx.bad_attribute("p", format!("takes a `p` of 1 or 2, not {p}"))
}

/// For each element of a tensor of `shape`, which of the sums over `axes` it falls in; and how many sums there are.
fn groups_along(shape: &[usize], axes: &[i64]) -> (Vec<usize>, usize) {
    let mut kept = shape.to_vec();
    axes.iter().for_each(|axis| kept[axis.rem_euclid(shape.len() as i64) as usize] = 1);
    let groups = if shape.contains(&0) { Vec::new() } else { walk::sources(&kept, shape) };
    let count = groups.last().map_or(0, |last| last + 1);
    (groups, count)
}

fn sums(groups: &[usize], count: usize, terms: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    groups.iter().zip(terms).for_each(|(&group, term)| sums[group] += term);
    sums
}

fn lp_kernel(run: &mut Run) -> Computed {
    let (x, is_euclidean) = (run.input(0)?, run.int("p") != Some(1));
    let (values, (groups, count)) = (x.to_f64(), groups_along(x.shape(), &[run.int("axis").unwrap_or(-1)]));
    let totals = sums(&groups, count, values.iter().map(|x| if is_euclidean { x * x } else { x.abs() }));
    let normalized = values.iter().zip(&groups).map(|(x, &group)| match totals[group] {
        0.0 => 0.0,
        total => x / if is_euclidean { total.sqrt() } else { total },
    });
    Ok(vec![Tensor::from_f64(x.dtype(), x.shape(), normalized.collect())])
}

/// The experimental op from before opset 9 had `across_channels` in place of `axes`.
fn mean_variance_axes<'a>(call: &Call<'a>) -> &'a [i64] {
    call.ints("axes").unwrap_or(if call.flag("across_channels") { &[0, 1, 2, 3] } else { &[0, 2, 3] })
}

fn mean_variance(cx: &mut Cx) -> Inferred {
    let shape = cx.shape(0)?;
    cx.set_shape(0, shape.to_vec());
    for &axis in mean_variance_axes(cx) {
        cx.axis(axis, shape.len(), At::attribute("axes"))?;
    }
    Some(())
}

fn mean_variance_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let all: Vec<i64> = (0..x.rank() as i64).collect();
    let axes = Some(mean_variance_axes(run)).filter(|axes| !axes.is_empty()).unwrap_or(&all);
    let (mut values, (groups, count)) = (x.to_f64().into_owned(), groups_along(x.shape(), axes));
    let size = (values.len() / count.max(1)) as f64;
    let totals = sums(&groups, count, values.iter().copied());
    values.iter_mut().zip(&groups).for_each(|(x, &group)| *x -= totals[group] / size);
    if run.int("normalize_variance") != Some(0) {
        let squares = sums(&groups, count, values.iter().map(|x| x * x));
        let epsilon = f64::from(run.float("epsilon").unwrap_or(1e-9));
        values.iter_mut().zip(&groups).for_each(|(x, &group)| *x /= (squares[group] / size).sqrt() + epsilon);
    }
    Ok(vec![Tensor::from_f64(x.dtype(), x.shape(), values)])
}

fn local_response(cx: &mut Cx) -> Inferred {
    let shape = cx.shape_of_rank_at_least(0, 2)?;
    cx.set_shape(0, shape.to_vec());
    let size = cx.int("size").filter(|&size| size < 1)?;
    cx.bad_attribute("size", format!("needs a `size` of 1 or more, not {size}"))
}

fn local_response_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    if x.is_empty() {
        return Ok(vec![x.clone()]);
    }
    let [alpha, beta, bias] = ["alpha", "beta", "bias"].map(|name| f64::from(run.float(name).unwrap_or(0.0)));
    let (values, size, channels) = (x.to_f64(), run.int("size").unwrap_or(1) as usize, x.shape()[1]);
    let inner: usize = x.shape()[2..].iter().product();
    let normalized = values.iter().enumerate().map(|(at, x)| {
        let channel = at / inner % channels;
        let neighbours = channel.saturating_sub((size - 1) / 2)..channels.min(channel + size / 2 + 1);
        let squares: f64 = neighbours.map(|other| values[at - channel * inner + other * inner].powi(2)).sum();
        x / (bias + alpha / size as f64 * squares).powf(beta)
    });
    Ok(vec![Tensor::from_f64(x.dtype(), x.shape(), normalized.collect())])
}
