//! Ops that select, join and rescale features.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{DType, Tensor};

use super::{malformed, one_of, require_entries, require_one_of, rows, rows_and_features};
use crate::families::keys::{listed, positions};
use crate::{At, Computed, Cx, Inferred, Run, code};

pub(super) fn same_shape(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, cx.shape(0)?.to_vec())
}

/// The size of the axis along which a list of one number for each feature is laid.
fn feature_axis<'a>(cx: &mut Cx<'a>) -> Option<&'a Dim> {
    let shape = cx.shape_of_rank_at_least(0, 1)?;
    shape.get(1).or(shape.first())
}

/// `[.., F], indices -> [.., count of indices]`; a vector gives one row.
pub(super) fn extractor(cx: &mut Cx) -> Inferred {
    let (features, leading) = cx.shape_of_rank_at_least(0, 1)?.split_last()?;
    let picked = cx.shape(1).map_or(Dim::UNKNOWN, Dim::product);
    cx.set_shape(0, if leading.is_empty() { vec![Dim::ONE, picked] } else { [leading, &[picked]].concat() });
    let indices = cx.known_ints(1)?;
    let (least, greatest) = (*indices.iter().min()?, *indices.iter().max()?);
    if least < 0 {
        let what = format!("needs indices of 0 or more, but {} holds {least}", cx.name(1));
        return cx.fail(code::INDEX_OUT_OF_RANGE, At::Input(1), what);
    }
    let needed =
        (&Dim::from(greatest) + &Dim::ONE).with_origin(cx.origin_of(1, indices.iter().position(|&at| at == greatest)?));
    let what = |cx: &Cx| format!("has no feature {greatest} to pick: {}", cx.show(0));
    if cx.require(Condition::AtMost(needed, features.clone()), code::INDEX_OUT_OF_RANGE, what) {
        Some(())
    } else {
        None
    }
}

pub(super) fn extractor_kernel(run: &mut Run) -> Computed {
    let (x, indices) = (run.input(0)?, run.input(1)?.ints().ok_or_else(malformed)?);
    let starts = (0..x.len()).step_by(x.shape()[x.rank() - 1].max(1));
    let picked: Vec<usize> =
        starts.flat_map(|start| indices.iter().map(move |&index| start + index as usize)).collect();
    Ok(vec![x.pick(&run.shape(0)?, &picked)])
}

pub(super) fn binarizer_kernel(run: &mut Run) -> Computed {
    let (x, threshold) = (run.input(0)?, f64::from(run.float("threshold").unwrap_or(0.0)));
    let flags = x.to_f64().iter().map(|&value| i64::from(value > threshold)).collect();
    Ok(vec![Tensor::from_i64(x.dtype(), x.shape(), flags)])
}

/// `[N, ..] each -> [N, sum of inputdimensions]`. Each input's rows are cut or filled up to its stated width.
pub(super) fn vectorizer(cx: &mut Cx) -> Inferred {
    cx.set_rank(0, 2);
    require_entries(cx, "inputdimensions", cx.input_count(), "input")?;
    let widths: Vec<Dim> = cx.ints("inputdimensions")?.iter().map(|&width| cx.require_size(&width.into())).collect();
    let mut count = Dim::UNKNOWN;
    for operand in 0..cx.input_count() {
        if let Some(shape) = cx.shape_of_rank_at_least(operand, 1) {
            let own = if shape.len() == 1 { &Dim::ONE } else { &shape[0] };
            count = cx.require_equal(&count, own, "needs as many rows in each input");
        }
    }
    cx.set_shape(0, vec![count, Dim::sum(&widths)])
}

pub(super) fn vectorizer_kernel(run: &mut Run) -> Computed {
    let shape = run.shape(0)?;
    let (mut result, mut start) = (vec![0.0; run.allow(&shape)?], 0);
    for (x, &width) in run.inputs().zip(run.ints("inputdimensions").unwrap_or_default()) {
        for (joined, row) in result.chunks_mut(shape[1].max(1)).zip(rows(x, &x.to_f64())) {
            let copied = row.len().min(width as usize);
            joined[start..start + copied].copy_from_slice(&row[..copied]);
        }
        start += width as usize;
    }
    Ok(vec![Tensor::from_f64(DType::Float, &shape, result)])
}

/// The attributes that hold the marker and its replacements.
fn imputer_attributes(dtype: DType) -> [&'static str; 2] {
    if dtype.is_float() {
        ["replaced_value_float", "imputed_value_floats"]
    } else {
        ["replaced_value_int64", "imputed_value_int64s"]
    }
}

pub(super) fn imputer(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    let [_, name] = imputer_attributes(cx.dtype(0)?);
    let count = require_one_of(cx, &[name])?.len();
    if count > 1 && feature_axis(cx)?.as_i64()? != count as i64 {
        let what = format!("has {count} entries in `{name}`, but {}, so only the first is used", cx.show(0));
        cx.warn(code::SHAPE_MISMATCH, At::attribute(name), what);
    }
    Some(())
}

pub(super) fn imputer_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let like_x = |list: Tensor| match list.ints() {
        Some(values) => Tensor::from_i64(x.dtype(), list.shape(), values.to_vec()),
        None => Tensor::from_f64(x.dtype(), list.shape(), list.to_f64().into()),
    };
    let [marker, replacements] = imputer_attributes(x.dtype());
    let marker = listed(run, marker).map(like_x).ok_or_else(malformed)?;
    let replacements = one_of(run, &[replacements]).map(like_x).ok_or_else(malformed)?;
    let per_feature = x.shape().get(1).or(x.shape().first()) == Some(&replacements.len());
    let period = if per_feature { replacements.len() } else { 1 };

    let mut both = x.data().clone();
    both.append(replacements.data(), 0..period).ok_or_else(malformed)?;
    let source = |(at, found): (usize, Option<usize>)| found.map_or(at, |_| x.len() + at % period);
    let sources: Vec<usize> = positions(x, &marker).into_iter().enumerate().map(source).collect();
    Ok(vec![Tensor::new(x.dtype(), &[x.len() + period], both).pick(x.shape(), &sources)])
}

pub(super) fn normalizer(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    rows_and_features(cx).map(|_| ())
}

pub(super) fn normalizer_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let mut result = Vec::with_capacity(x.len());
    for row in rows(x, &x.to_f64()).take(x.len()) {
        let norm = match run.string("norm") {
            Some("L1") => row.iter().map(|value| value.abs()).sum(),
            Some("L2") => row.iter().map(|value| value * value).sum::<f64>().sqrt(),
            _ => row.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        };
        result.extend(row.iter().map(|&value| if norm == 0.0 { value } else { value / norm }));
    }
    Ok(vec![Tensor::from_f64(DType::Float, x.shape(), result)])
}

pub(super) fn scaler(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    let count = require_one_of(cx, &["scale"])?.len();
    require_entries(cx, "offset", count, "entry of `scale`")?;
    let features = feature_axis(cx)?;
    if count > 1 {
        cx.require_equal(features, &count.into(), "needs as many features as entries in `scale`");
    }
    Some(())
}

pub(super) fn scaler_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let (scales, offsets) = run.floats("scale").zip(run.floats("offset")).ok_or_else(malformed)?;
    let scale = |(x, (&scale, &offset)): (&f64, (&f32, &f32))| (x - f64::from(offset)) * f64::from(scale);
    let scaled = x.to_f64().iter().zip(scales.iter().zip(offsets).cycle()).map(scale).collect();
    Ok(vec![Tensor::from_f64(DType::Float, x.shape(), scaled)])
}
