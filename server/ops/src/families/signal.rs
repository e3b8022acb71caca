//! Signal processing: Fourier transforms, windows and the mel filter bank.

use std::f64::consts::TAU;

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::Tensor;

use super::cast::set_dtype_from;
use super::lanes::from_start;
use crate::numeric::fourier::{self, Complex, Fourier};
use crate::numeric::{first_or, require_single, walk};
use crate::{At, Computed, Cx, Given, Inferred, Op, Refusal, Run, code, opsets};

pub(super) const OPS: &[Op] = &[
    Op::new("DFT", dft).converts(opsets::elementwise::dft).kernel(dft_kernel),
    Op::new("STFT", stft).kernel(stft_kernel),
    Op::new("HannWindow", window).kernel(window_kernel),
    Op::new("HammingWindow", window).kernel(window_kernel),
    Op::new("BlackmanWindow", window).kernel(window_kernel),
    Op::new("MelWeightMatrix", mel).kernel(mel_kernel),
];

/// The bins that are not mirror images of others.
fn half(length: &Dim) -> Dim {
    length.floor_div(&2.into()) + Dim::ONE
}

/// The one element of an operand, which must be 1 or more.
fn positive(cx: &mut Cx, operand: usize, role: &str) -> Dim {
    require_single(cx, operand, role);
    let size = cx.size(operand);
    let what = |cx: &Cx| format!("needs a {role} of 1 or more, but {} is {size}", cx.name(operand));
    let fits = cx.require(Condition::AtMost(Dim::ONE, size.clone()), code::INVALID_OPERAND, what);
    if fits { size } else { Dim::UNKNOWN }
}

fn require_parts(cx: &mut Cx, parts: &Dim) {
    cx.require_at_most(parts, &2.into(), "needs a last axis of 1 for real numbers or 2 for complex ones");
    if *parts == Dim::ZERO {
        cx.require_at_most(&Dim::ONE, parts, "needs a last axis of 1 for real numbers or 2 for complex ones");
    }
}

fn count_transforms(cx: &mut Cx, transforms: Dim, length: &Dim) {
    let each = || length.as_i64().and_then(|length| u32::try_from(length).ok()).map(|length| 4 * fourier::cost(length));
    cx.multiply_adds(|| transforms * length.clone() * each().map_or(Dim::UNKNOWN, Dim::from));
}

fn dft(cx: &mut Cx) -> Inferred {
    let x = cx.shape_of_rank_at_least(0, 2)?;
    let (parts, signal) = x.split_last()?;
    let (inverse, onesided) = (cx.flag("inverse"), cx.flag("onesided"));
    match (onesided, inverse) {
        (true, true) => drop(cx.require_equal(parts, &2.into(), "needs complex numbers for a one-sided inverse")),
        (true, false) => drop(cx.require_equal(parts, &Dim::ONE, "needs real numbers for a one-sided transform")),
        _ => require_parts(cx, parts),
    }
    let result_parts = Dim::from(if onesided && inverse { 1 } else { 2 });
    let mut shape = if onesided || cx.has(1) { vec![Dim::UNKNOWN; signal.len()] } else { signal.to_vec() };
    shape.push(result_parts);
    cx.set_shape(0, shape.clone());
    let (written, at) = match cx.list("axis", 2) {
        Given::Known(axes) => (*axes.first()?, if cx.has(2) { At::Input(2) } else { At::attribute("axis") }),
        Given::Absent => (-2, At::Op),
        Given::Unknown => return None,
    };
    let axis = cx.axis(written, x.len(), at)?;
    if axis == signal.len() {
        return cx.fail(code::INVALID_AXIS, at, "cannot work on the last axis, which holds real and imaginary parts");
    }
    let length = match cx.has(1) {
        true => positive(cx, 1, "length"),
        false if onesided && inverse => (x[axis].clone() - Dim::ONE) * Dim::from(2),
        false => x[axis].clone(),
    };
    shape[..signal.len()].clone_from_slice(signal);
    shape[axis] = Dim::ONE;
    count_transforms(cx, Dim::product(&shape[..signal.len()]), &length);
    shape[axis] = if onesided && !inverse { half(&length) } else { length };
    cx.set_shape(0, shape)
}

/// The elements of a tensor whose last axis holds `parts` parts of each.
fn complex(tensor: &Tensor, parts: usize) -> Vec<Complex> {
    tensor.to_f64().chunks_exact(parts.max(1)).map(|parts| [parts[0], parts.get(1).copied().unwrap_or(0.0)]).collect()
}

fn dft_kernel(run: &mut Run) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let mut results = vec![0.0; run.allow(&shape)?];
    if results.is_empty() || x.is_empty() {
        return Ok(vec![Tensor::from_f64(x.dtype(), &shape, results)]);
    }
    let (last, inverse) = (x.rank() - 1, run.flag("inverse"));
    let axis = from_start(run.int("axis").unwrap_or(first_or(run.optional(2), -2.0) as i64), x.rank());
    let (given, bins, parts, inner) = (x.shape()[axis], shape[axis], shape[last], walk::strides(&shape[..last])[axis]);
    let length = if inverse { bins } else { first_or(run.optional(1), given as f64) as usize };
    let mut lane = vec![[0.0; 2]; run.allow(&[length])?];
    let (signal, transform) = (complex(x, x.shape()[last]), Fourier::new(length, inverse, x.dtype()));
    for (block, results) in signal.chunks_exact(given * inner).zip(results.chunks_exact_mut(bins * inner * parts)) {
        for start in 0..inner {
            for (at, item) in lane.iter_mut().enumerate() {
                // The upper half of a real signal's spectrum mirrors the lower.
                let mirrored = parts == 1 && at > length / 2;
                let source = if mirrored { length - at } else { at };
                let [real, imaginary] = if source < given { block[source * inner + start] } else { [0.0; 2] };
                *item = [real, if mirrored { -imaginary } else { imaginary }];
            }
            for (bin, value) in transform.apply(&lane).iter().take(bins).enumerate() {
                results[(bin * inner + start) * parts..][..parts].copy_from_slice(&value[..parts]);
            }
        }
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, results)])
}

/// `[batch, samples, 1 or 2] -> [batch, frames, bins, 2]`
fn stft(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, vec![Dim::UNKNOWN, Dim::UNKNOWN, Dim::UNKNOWN, 2.into()]);
    let signal = if cx.rank(0) == Some(2) {
        let what =
            format!("takes a signal of rank 3, but {}; only ONNX Runtime reads that as real samples", cx.show(0));
        cx.warn(code::NONSTANDARD_OP, At::Input(0), what);
        cx.shape(0)?.into()
    } else {
        cx.shape_of_rank(0, 3)?
    };
    if let Some(parts) = signal.get(2) {
        require_parts(cx, parts);
    }
    let (step, window) = (positive(cx, 1, "frame step"), cx.shape_of_rank(2, 1)?[0].clone());
    let length = match (cx.has(2), cx.has(3)) {
        (_, true) => {
            let length = positive(cx, 3, "frame length");
            cx.require_equal(&length, &window, "needs a window as long as a frame")
        }
        (true, false) => window,
        (false, false) => signal[1].clone(),
    };
    let fits = cx.require_at_most(&length, &signal[1], "needs a signal of at least one frame");
    let frames = if fits { (signal[1].clone() - length.clone()).floor_div(&step) + Dim::ONE } else { Dim::UNKNOWN };
    count_transforms(cx, signal[0].clone() * frames.clone(), &length);
    cx.set_shape(0, vec![signal[0].clone(), frames, if cx.flag("onesided") { half(&length) } else { length }, 2.into()])
}

fn stft_kernel(run: &mut Run) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let (samples, step) = (x.shape()[1], first_or(run.optional(1), 1.0) as usize);
    let window = run.optional(2).map(|window| window.to_f64().into_owned());
    let length = window.as_ref().map_or(first_or(run.optional(3), samples as f64) as usize, Vec::len);
    let count = run.allow(&shape)?;
    if length == 0 || x.is_empty() {
        return Ok(vec![Tensor::from_f64(x.dtype(), &shape, vec![0.0; count])]);
    }
    let (window, transform) = (window.unwrap_or_else(|| vec![1.0; length]), Fourier::new(length, false, x.dtype()));
    let mut results = Vec::with_capacity(count);
    for signal in complex(x, x.shape().get(2).copied().unwrap_or(1)).chunks_exact(samples) {
        for frame in signal.windows(length).step_by(step.max(1)) {
            let frame: Vec<_> = frame.iter().zip(&window).map(|(sample, weight)| sample.map(|x| x * weight)).collect();
            results.extend_from_slice(transform.apply(&frame)[..shape[2]].as_flattened());
        }
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, results)])
}

fn window(cx: &mut Cx) -> Inferred {
    require_single(cx, 0, "size");
    cx.set_shape(0, vec![cx.size(0)]);
    set_dtype_from(cx, "output_datatype").map(drop)
}

fn window_kernel(run: &mut Run) -> Computed {
    let shape = run.shape(0)?;
    let size = run.allow(&shape)?;
    let period = size as f64 - if run.flag("periodic") { 0.0 } else { 1.0 };
    let coefficient = |name, older| run.float(name).map_or(older, f64::from);
    let (level, first, second) = match run.op() {
        "HannWindow" => (0.5, 0.5, 0.0),
        "HammingWindow" => (coefficient("alpha", 25.0 / 46.0), coefficient("beta", 21.0 / 46.0), 0.0),
        _ => (0.42, 0.5, 0.08),
    };
    let angles = (0..size).map(|at| TAU * at as f64 / period);
    let values = angles.map(|angle| level - first * angle.cos() + second * (2.0 * angle).cos()).collect();
    Ok(vec![Tensor::from_f64(run.dtype(0)?, &shape, values)])
}

fn mel(cx: &mut Cx) -> Inferred {
    let roles = ["number of bands", "length", "sample rate", "lower edge", "upper edge"];
    roles.iter().enumerate().for_each(|(operand, role)| require_single(cx, operand, role));
    cx.set_shape(0, vec![half(&cx.size(1)), cx.size(0)]);
    set_dtype_from(cx, "output_datatype").map(drop)
}

fn mel_kernel(run: &mut Run) -> Computed {
    let shape = run.shape(0)?;
    let (bins, bands) = (shape[0], shape[1]);
    let [length, rate, lower, upper] = [1, 2, 3, 4].map(|operand| first_or(run.optional(operand), 0.0));
    let bin_of = |hertz: f64| ((length + 1.0) * hertz / rate).floor();
    if length < 1.0 {
        return Err(Refusal::unsupported("its length is less than 1"));
    }
    for (operand, edge) in [(3, lower), (4, upper)] {
        if !(0.0..bins as f64).contains(&bin_of(edge)) {
            let what = format!("has no bin for {edge} Hz at a sample rate of {rate}");
            return Err(run.fails(code::INVALID_OPERAND, operand, what));
        }
    }
    let mel_of = |hertz: f64| 2595.0 * (1.0 + hertz / 700.0).log10();
    let step = (mel_of(upper) - mel_of(lower)) / (bands + 2) as f64;
    let corner = |at: usize| bin_of(700.0 * (10f64.powf((mel_of(lower) + step * at as f64) / 2595.0) - 1.0)) as usize;
    let mut weights = vec![0.0; run.allow(&shape)?];
    for band in 0..bands {
        let [left, peak, right] = [band, band + 1, band + 2].map(|at| corner(at).min(bins - 1));
        (left..peak).for_each(|bin| weights[bin * bands + band] = (bin - left) as f64 / (peak - left) as f64);
        (peak..right).for_each(|bin| weights[bin * bands + band] = (right - bin) as f64 / (right - peak) as f64);
        weights[peak * bands + band] = 1.0;
    }
    Ok(vec![Tensor::from_f64(run.dtype(0)?, &shape, weights)])
}
