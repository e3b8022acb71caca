//! The ops of object detection: pooling over regions, and non-maximum suppression.

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::{DType, Tensor};

use super::window::check_list;
use crate::Trait::*;
use crate::{At, Computed, Cx, Inferred, Op, Refusal, Run, code, opsets};

pub(super) const OPS: &[Op] = &[
    Op::new("RoiAlign", roi_align).converts(opsets::layers::roi_align).kernel(roi_align_kernel),
    Op::new("MaxRoiPool", roi_pool).kernel(roi_pool_kernel),
    Op::new("NonMaxSuppression", suppression).with(&[Counts]).kernel(suppression_kernel),
];

fn roi_align(cx: &mut Cx) -> Inferred {
    let (input, regions, samples) = (cx.shape_of_rank(0, 4)?, cx.shape_of_rank(1, 2)?, cx.shape_of_rank(2, 1)?);
    cx.require_equal(&regions[1], &4.into(), "needs four coordinates for each region");
    let mut shape =
        vec![cx.require_equal(&regions[0], &samples[0], "needs a batch index for each region"), input[1].clone()];
    for name in ["output_height", "output_width", "sampling_ratio"] {
        match cx.int(name)? {
            size @ ..0 => return cx.bad_attribute(name, format!("needs `{name}` of 0 or more, not {size}")),
            size if name != "sampling_ratio" => shape.push(size.into()),
            _ => {}
        }
    }
    cx.set_shape(0, shape)
}

/// The planes of the sample that a region lies in. `operand` holds the index.
fn sample_of<'a>(run: &Run, values: &'a [f64], index: f64, operand: usize) -> Result<&'a [f64], Refusal> {
    let samples = run.input(0)?.shape()[0];
    if !(0.0..samples as f64).contains(&index) {
        let what = format!("is given the batch index {index}, but the batch has {samples} samples");
        return Err(run.fails(code::INDEX_OUT_OF_RANGE, operand, what));
    }
    let size = values.len() / samples;
    Ok(&values[index as usize * size..][..size])
}

/// The two pixels around `at` on an axis of `size`, with their weights: 0 if it lies more than a pixel outside.
fn neighbours(at: f64, size: usize) -> [(usize, f64); 2] {
    if !(-1.0..=size as f64).contains(&at) {
        return [(0, 0.0); 2];
    }
    let at = at.clamp(0.0, size as f64 - 1.0);
    [(at as usize, 1.0 - at.fract()), ((at as usize + 1).min(size - 1), at.fract())]
}

fn roi_align_kernel(run: &mut Run) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let mut result = Vec::with_capacity(run.allow(&shape)?);
    if shape.contains(&0) {
        return Ok(vec![Tensor::from_f64(x.dtype(), &shape, result)]);
    } else if x.is_empty() {
        return Err(Refusal::unsupported("its input is empty"));
    }
    let (values, height, width) = (x.to_f64(), x.shape()[2], x.shape()[3]);
    let (scale, is_max) = (run.float("spatial_scale").unwrap_or(1.0), run.string("mode") == Some("max"));
    let is_shifted = run.string("coordinate_transformation_mode") == Some("half_pixel");
    // The sample points along one axis, bin by bin.
    let points = |start: f32, end: f32, bins: usize, size: usize| {
        let [start, end] = [start, end].map(|x| x * scale - if is_shifted { 0.5 } else { 0.0 });
        let bin = if is_shifted { end - start } else { (end - start).max(1.0) } / bins as f32;
        let each =
            run.int("sampling_ratio").filter(|&ratio| ratio > 0).map_or(bin.ceil() as usize, |ratio| ratio as usize);
        let point = |at: usize| start + (at / each) as f32 * bin + ((at % each) as f32 + 0.5) * bin / each as f32;
        let points: Vec<_> = (0..run.allow(&[bins, each])?).map(|at| neighbours(point(at).into(), size)).collect();
        Ok::<_, Refusal>((points, each))
    };
    for (region, &index) in run.input(1)?.to_f32().chunks(4).zip(run.input(2)?.to_f64().iter()) {
        let (rows, down) = points(region[1], region[3], shape[2], height)?;
        let (columns, across) = points(region[0], region[2], shape[3], width)?;
        // A region far larger than the image would otherwise take unbounded time.
        run.allow(&[(shape[0] * shape[1]).div_ceil(16), rows.len(), columns.len()])?;
        for plane in sample_of(run, &values, index, 2)?.chunks(height * width) {
            result.extend((0..shape[2] * shape[3]).map(|bin| {
                let (rows, columns) =
                    (&rows[bin / shape[3] * down..][..down], &columns[bin % shape[3] * across..][..across]);
                let terms = rows
                    .as_flattened()
                    .iter()
                    .flat_map(|&(y, a)| columns.as_flattened().iter().map(move |&(x, b)| plane[y * width + x] * a * b));
                // The maximum is over weighted pixels rather than over samples, as in ONNX's tests and ONNX Runtime.
                if is_max {
                    terms.reduce(f64::max).unwrap_or(0.0)
                } else {
                    terms.sum::<f64>() / (down * across).max(1) as f64
                }
            }));
        }
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, result)])
}

fn roi_pool(cx: &mut Cx) -> Inferred {
    let (input, regions) = (cx.shape_of_rank(0, 4)?, cx.shape_of_rank(1, 2)?);
    cx.require_equal(&regions[1], &5.into(), "needs a batch index and four coordinates for each region");
    check_list(cx, "pooled_shape", 2, 1, 1)?;
    let &[height, width] = cx.ints("pooled_shape")? else { return None };
    cx.set_shape(0, vec![regions[0].clone(), input[1].clone(), height.into(), width.into()])
}

fn roi_pool_kernel(run: &mut Run) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let mut result = vec![0.0; run.allow(&shape)?];
    let (values, height, width) = (x.to_f64(), x.shape()[2], x.shape()[3]);
    let scale = run.float("spatial_scale").unwrap_or(1.0);
    let pixels = |start: f32, end: f32, bin: usize, bins: usize, size: usize| {
        let start = (start * scale).round();
        let step = ((end * scale).round() - start + 1.0).max(1.0) / bins as f32;
        let clipped = |offset: f32| ((start + offset) as usize).min(size);
        clipped((bin as f32 * step).floor())..clipped(((bin + 1) as f32 * step).ceil())
    };
    let each = (result.len() / shape[0].max(1)).max(1);
    for (region, result) in run.input(1)?.to_f32().chunks(5).zip(result.chunks_mut(each)) {
        let sample = sample_of(run, &values, region[0].into(), 1)?;
        for (at, pooled) in result.iter_mut().enumerate() {
            let rows = pixels(region[2], region[4], at / shape[3] % shape[2], shape[2], height);
            let columns = pixels(region[1], region[3], at % shape[3], shape[3], width);
            let first = at / shape[3] / shape[2] * height;
            let elements = rows.flat_map(|y| columns.clone().map(move |x| sample[(first + y) * width + x]));
            *pooled = elements.reduce(f64::max).unwrap_or(0.0);
        }
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, result)])
}

/// `[N, boxes, 4], [N, classes, boxes] -> [selected, 3]`
fn suppression(cx: &mut Cx) -> Inferred {
    let (boxes, scores) = (cx.shape_of_rank(0, 3)?, cx.shape_of_rank(1, 3)?);
    let batch = cx.require_equal(&boxes[0], &scores[0], "needs boxes and scores for the same batch");
    let count = cx.require_equal(&boxes[1], &scores[2], "needs a score for each box");
    cx.require_equal(&boxes[2], &4.into(), "needs four coordinates for each box");
    let asked = if cx.has(2) { cx.size(2).as_i64() } else { Some(0) };
    let each = [asked.map(|asked| asked.max(0)), count.bounds().hi].into_iter().flatten().min();
    let most = each.and_then(|each| (batch * &scores[1] * each).bounds().hi);
    let selected = if most == Some(0) { Dim::ZERO } else { cx.data_size(0, 0, Bounds { lo: Some(0), hi: most }) };
    cx.set_shape(0, vec![selected, 3.into()]);
    let threshold = *cx.constant(3)?.to_f32().first().filter(|threshold| !(0.0..=1.0).contains(*threshold))?;
    cx.fail(code::INVALID_OPERAND, At::Input(3), format!("needs an overlap threshold from 0 to 1, not {threshold}"))
}

/// The intersection over the union of two boxes, each given as its two spans.
fn overlap(a: &[[f32; 2]; 2], b: &[[f32; 2]; 2]) -> f32 {
    let shared = |axis: usize| (a[axis][1].min(b[axis][1]) - a[axis][0].max(b[axis][0])).max(0.0);
    let area = |spans: &[[f32; 2]; 2]| (spans[0][1] - spans[0][0]) * (spans[1][1] - spans[1][0]);
    let intersection = shared(0) * shared(1);
    if intersection > 0.0 { intersection / (area(a) + area(b) - intersection) } else { 0.0 }
}

fn suppression_kernel(run: &mut Run) -> Computed {
    let (scores, is_centered) = (run.input(1)?, run.flag("center_point_box"));
    let number = |operand| run.optional(operand)?.to_f32().first().copied();
    let (most, threshold, least_score) = (number(2).unwrap_or(0.0) as usize, number(3).unwrap_or(0.0), number(4));
    let span = |a: f32, b: f32| if is_centered { [a - b / 2.0, a + b / 2.0] } else { [a.min(b), a.max(b)] };
    let boxes: Vec<_> = run.input(0)?.to_f32().chunks(4).map(|c| [span(c[0], c[2]), span(c[1], c[3])]).collect();
    let (classes, count) = (scores.shape()[1], scores.shape()[2]);
    let mut selected = Vec::new();
    for (row, scores) in scores.to_f32().chunks(count.max(1)).enumerate() {
        let boxes = &boxes[row / classes * count..][..count];
        let mut order: Vec<usize> =
            (0..count).filter(|&at| least_score.is_none_or(|least| scores[at] > least)).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut kept: Vec<usize> = Vec::new();
        for at in order {
            if kept.len() < most && kept.iter().all(|&other| overlap(&boxes[at], &boxes[other]) <= threshold) {
                kept.push(at);
            }
        }
        selected.extend(kept.iter().flat_map(|&at| [row / classes, row % classes, at].map(|index| index as i64)));
    }
    Ok(vec![Tensor::from_i64(DType::Int64, &[selected.len() / 3, 3], selected)])
}
