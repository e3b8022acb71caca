//! Recurrent layers: RNN, GRU and LSTM, and ONNX Runtime's LSTM with quantized weights.

use tensorlint_dims::Dim;
use tensorlint_graph::{Name, Tensor};

use crate::Trait::*;
use crate::numeric::gemm::{Matrix, product};
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run, batching, code, opsets, ranges};

pub(super) const OPS: &[Op] = &[
    Op::new("RNN", recurrent)
        .converts(opsets::layers::recurrent)
        .batches(batching::computing::recurrent)
        .range(ranges::layers::recurrent)
        .with(&[MultipliesMatrices, HasLearnedWeights])
        .kernel(recurrent_kernel),
    Op::new("GRU", recurrent)
        .converts(opsets::layers::recurrent)
        .batches(batching::computing::recurrent)
        .range(ranges::layers::recurrent)
        .with(&[MultipliesMatrices, HasLearnedWeights])
        .kernel(recurrent_kernel),
    Op::new("LSTM", recurrent)
        .converts(opsets::layers::recurrent)
        .batches(batching::computing::recurrent)
        .range(ranges::layers::recurrent)
        .with(&[MultipliesMatrices, HasLearnedWeights])
        .kernel(recurrent_kernel),
    Op::new("DynamicQuantizeLSTM", recurrent)
        .range(ranges::layers::recurrent)
        .with(&[MultipliesMatrices, Quantizes])
        .kernel(recurrent_kernel)
        .domain("com.microsoft"),
];

const BIAS: usize = 3;
const LENGTHS: usize = 4;
const HIDDEN: usize = 5;
const CELL: usize = 6;
const PEEPHOLES: usize = 7;
/// The first of the scale and zero point of W, then of R.
const QUANTIZATION: usize = 8;

/// The number of gates, and the default activations of one direction.
fn cell_of(call: &Call) -> (usize, &'static [&'static str]) {
    match call.op() {
        "RNN" => (1, &["Tanh"]),
        "GRU" => (3, &["Sigmoid", "Tanh"]),
        _ => (4, &["Sigmoid", "Tanh", "Tanh"]),
    }
}

fn directions(call: &Call) -> usize {
    if call.string("direction") == Some("bidirectional") { 2 } else { 1 }
}

/// Whether the weights are quantized, and so also transposed.
fn is_quantized(call: &Call) -> bool {
    call.op() == "DynamicQuantizeLSTM"
}

/// A function of an element, `alpha` and `beta`, with the defaults of those of the two that it takes.
type Activation = (fn(f64, f64, f64) -> f64, Option<f32>, Option<f32>);

fn activation(name: &str) -> Option<Activation> {
    Some(match name.to_ascii_lowercase().as_str() {
        "relu" => (|x, _, _| if x < 0.0 { 0.0 } else { x }, None, None),
        "tanh" => (|x, _, _| x.tanh(), None, None),
        "sigmoid" => (|x, _, _| 1.0 / (1.0 + (-x).exp()), None, None),
        "affine" => (|x, a, b| a * x + b, Some(1.0), Some(0.0)),
        "leakyrelu" => (|x, a, _| if x < 0.0 { a * x } else { x }, Some(0.01), None),
        "thresholdedrelu" => (|x, a, _| if x > a { x } else { 0.0 }, Some(1.0), None),
        "scaledtanh" => (|x, a, b| a * (b * x).tanh(), Some(1.0), Some(1.0)),
        "hardsigmoid" => (|x, a, b| (a * x + b).clamp(0.0, 1.0), Some(0.2), Some(0.5)),
        "elu" => (|x, a, _| if x < 0.0 { a * x.exp_m1() } else { x }, Some(1.0), None),
        "softsign" => (|x, _, _| x / (1.0 + x.abs()), None, None),
        "softplus" => (|x, _, _| x.max(0.0) + (-x.abs()).exp().ln_1p(), None, None),
        _ => return None,
    })
}

/// The activations of all directions in order. Each takes the next `alpha` and `beta` only if it has a use for them.
fn activations(call: &Call) -> Vec<impl Fn(f64) -> f64 + use<>> {
    let names: Vec<&str> = match call.strings("activations").filter(|names| !names.is_empty()) {
        Some(names) => names.iter().map(|name| &**name).collect(),
        None => cell_of(call).1.repeat(2),
    };
    let [mut alphas, mut betas] =
        ["activation_alpha", "activation_beta"].map(|name| call.floats(name).unwrap_or_default().iter().copied());
    let bound = |(function, alpha, beta): Activation| {
        let alpha = alpha.map_or(0.0, |default| alphas.next().unwrap_or(default));
        let beta = beta.map_or(0.0, |default| betas.next().unwrap_or(default));
        move |x| function(x, alpha.into(), beta.into())
    };
    names.into_iter().filter_map(activation).map(bound).collect()
}

fn check_activations(cx: &mut Cx) -> Inferred {
    let names = cx.strings("activations").unwrap_or_default();
    let wanted = cell_of(cx).1.len() * directions(cx);
    if let Some(unknown) = names.iter().find(|name| activation(name).is_none()) {
        return cx
            .bad_attribute("activations", format!("does not know the activation {}", Name::new(unknown).quoted()));
    }
    // RNN's default lists two, whatever the direction.
    if !names.is_empty() && names.len() != wanted && (cx.op(), names.len()) != ("RNN", 2) {
        return cx.bad_attribute("activations", format!("needs {wanted} activations, but has {}", names.len()));
    }
    Some(())
}

fn recurrent(cx: &mut Cx) -> Inferred {
    let (gates, directions, batch_first) = (cell_of(cx).0 as i64, Dim::from(directions(cx)), cx.flag("layout"));
    let [x, w, r] = [cx.shape_of_rank(0, 3)?, cx.shape_of_rank(1, 3)?, cx.shape_of_rank(2, 3)?];
    let (steps, mut batch) = if batch_first { (&x[1], x[0].clone()) } else { (&x[0], x[1].clone()) };
    let (rows, columns) = if is_quantized(cx) { (2, 1) } else { (1, 2) };
    let hidden = cx.int("hidden_size").map_or(r[columns].clone(), Dim::from);
    if let Some(size @ ..1) = cx.int("hidden_size") {
        return cx.bad_attribute("hidden_size", format!("needs a `hidden_size` of 1 or more, not {size}"));
    }
    let all = &hidden * gates;
    cx.require_equal(&x[2], &w[columns], "needs input weights for each input feature");
    cx.require_equal(&r[columns], &hidden, "needs recurrent weights for each hidden unit");
    for weights in [&w, &r] {
        cx.require_equal(&weights[0], &directions, "needs weights for each direction");
        cx.require_equal(&weights[rows], &all, "needs weights for each hidden unit of each gate");
    }
    cx.require_shape(BIAS, &[directions.clone(), &all * 2], "needs two biases for each hidden unit of each gate");
    cx.require_shape(LENGTHS, &[batch.clone()], "needs a length for each sequence of the batch");
    cx.require_shape(PEEPHOLES, &[directions.clone(), &hidden * 3], "needs three peepholes for each hidden unit");
    if batch.is_unknown() {
        batch = cx.shape(HIDDEN).and_then(|state| state.get(usize::from(!batch_first)).cloned()).unwrap_or(batch);
    }
    let mut state = vec![directions, batch, hidden];
    state.swap(0, usize::from(batch_first));
    for (operand, result) in [(HIDDEN, 1), (CELL, 2)] {
        cx.require_shape(operand, &state, "needs an initial state for each direction, sequence and hidden unit");
        cx.set_shape(result, state.clone());
    }
    for operand in QUANTIZATION..cx.input_count() {
        let shape = [w[0].clone(), all.clone()];
        let rank = if cx.rank(operand) == Some(2) { 2 } else { 1 };
        cx.require_shape(operand, &shape[..rank], "needs a scale and zero point for each direction, or each column");
    }
    cx.multiply_adds(|| steps * Dim::product(&state) * (&x[2] + &state[2]) * gates);
    state.insert(usize::from(batch_first), steps.clone());
    cx.set_shape(0, state);
    check_activations(cx)
}

/// `values` as they are after quantization to uint8 over their own range, and back.
pub(super) fn through_uint8(values: &[f64]) -> Vec<f64> {
    let (least, most) = values.iter().fold((0f32, 0f32), |(least, most), &x| (least.min(x as f32), most.max(x as f32)));
    let scale = if most > least { (most - least) / 255.0 } else { 1.0 };
    let zero = (-least / scale).clamp(0.0, 255.0).round_ties_even();
    let steps = |x: f64| ((x as f32 / scale).round_ties_even() + zero).clamp(0.0, 255.0) - zero;
    values.iter().map(|&x| f64::from(steps(x)) * f64::from(scale)).collect()
}

/// W or R of one direction as `[gates * hidden, features]`.
fn weights(run: &Run, operand: usize, direction: usize) -> Result<Vec<f64>, Refusal> {
    let part = |tensor: &Tensor| {
        let size = tensor.len() / directions(run);
        tensor.to_f64()[direction * size..][..size].to_vec()
    };
    let tensor = run.input(operand)?;
    let stored = part(tensor);
    if !is_quantized(run) {
        return Ok(stored);
    }
    let first = QUANTIZATION + 2 * (operand - 1);
    let (scales, zeros) = (part(run.input(first)?), part(run.input(first + 1)?));
    let (features, rows) = (tensor.shape()[1], tensor.shape()[2]);
    let element = |row: usize, feature: usize| {
        (stored[feature * rows + row] - zeros[row % zeros.len()]) * scales[row % scales.len()]
    };
    Ok((0..stored.len()).map(|at| element(at / features, at % features)).collect())
}

/// One direction's parameters.
struct Cell<'a, F> {
    hidden: usize,
    recurrence: Vec<f64>,
    /// The input biases, then the recurrent ones.
    biases: &'a [f64],
    peepholes: &'a [f64],
    activations: &'a [F],
    clip: f64,
}

impl<F: Fn(f64) -> f64> Cell<'_, F> {
    /// Advances one sequence by a step. `inputs` and `recurred` are the products with W and with R.
    fn advance(&self, run: &Run, inputs: &[f64], recurred: &[f64], state: &mut [f64], memory: &mut [f64]) {
        let (size, all) = (self.hidden, inputs.len());
        let from_input = |gate: usize, unit: usize| inputs[gate * size + unit] + self.biases[gate * size + unit];
        let from_state =
            |gate: usize, unit: usize| recurred[gate * size + unit] + self.biases[all + gate * size + unit];
        let sum = |gate, unit| from_input(gate, unit) + from_state(gate, unit);
        let activate =
            |which: usize, x: f64| self.activations[which](if x.abs() > self.clip { self.clip.copysign(x) } else { x });
        match all / size {
            1 => (0..size).for_each(|unit| state[unit] = activate(0, sum(0, unit))),
            3 => {
                let resets = (0..size).map(|unit| activate(0, sum(1, unit)));
                let recalled: Vec<f64> = if run.flag("linear_before_reset") {
                    resets.enumerate().map(|(unit, reset)| reset * from_state(2, unit)).collect()
                } else {
                    let kept: Vec<f64> = resets.zip(&*state).map(|(reset, old)| reset * old).collect();
                    let rows = self.recurrence[2 * size * size..].chunks(size).zip(&self.biases[all + 2 * size..]);
                    rows.map(|(row, bias)| row.iter().zip(&kept).fold(*bias, |sum, (a, b)| sum + a * b)).collect()
                };
                for (unit, state) in state.iter_mut().enumerate() {
                    let update = activate(0, sum(0, unit));
                    *state = (1.0 - update) * activate(1, from_input(2, unit) + recalled[unit]) + update * *state;
                }
            }
            _ => {
                let is_coupled = run.flag("input_forget");
                for (unit, (state, memory)) in state.iter_mut().zip(memory).enumerate() {
                    let gate =
                        |gate, memory: f64| activate(0, sum(gate, unit) + self.peepholes[gate * size + unit] * memory);
                    let input = gate(0, *memory);
                    let forget = if is_coupled { 1.0 - input } else { gate(2, *memory) };
                    *memory = forget * *memory + input * activate(1, sum(3, unit));
                    *state = gate(1, *memory) * self.activations[2](*memory);
                }
            }
        }
    }
}

fn sequence_lengths(run: &Run, batch: usize, steps: usize) -> Result<Vec<usize>, Refusal> {
    let Some(lengths) = run.optional(LENGTHS).and_then(Tensor::ints) else { return Ok(vec![steps; batch]) };
    let checked = |&length: &i64| {
        let what = || format!("is given a sequence length of {length}, but its input has {steps} steps");
        let fitting = usize::try_from(length).ok().filter(|&length| length <= steps);
        fitting.ok_or_else(|| run.fails(code::INVALID_OPERAND, LENGTHS, what()))
    };
    lengths.iter().map(checked).collect()
}

fn recurrent_kernel(run: &mut Run) -> Computed {
    let (x, (gates, defaults), directions) = (run.input(0)?, cell_of(run), directions(run));
    let (first, features) = (usize::from(run.flag("layout")), x.shape()[2]);
    let (steps, batch) = (x.shape()[first], x.shape()[1 - first]);
    let hidden = run.input(2)?.shape()[if is_quantized(run) { 1 } else { 2 }];
    let (all, mut state_shape) = (gates * hidden, vec![directions, batch, hidden]);
    state_shape.swap(0, first);
    let mut shape = state_shape.clone();
    shape.insert(first, steps);
    let or_zeros = |operand, shape: &[usize]| match run.optional(operand) {
        Some(tensor) => Ok::<_, Refusal>(tensor.to_f64().into_owned()),
        None => Ok(vec![0.0; run.allow(shape)?]),
    };
    let (mut states, mut memories) = (or_zeros(HIDDEN, &state_shape)?, or_zeros(CELL, &state_shape)?);
    let (biases, peepholes) = (or_zeros(BIAS, &[directions, 2, all])?, or_zeros(PEEPHOLES, &[directions, 3, hidden])?);
    let (mut outputs, activations) = (vec![0.0; run.allow(&shape)?], activations(run));
    let prepared = |values: &[f64]| if is_quantized(run) { through_uint8(values) } else { values.to_vec() };
    let input = prepared(&x.to_f64());
    for direction in (0..directions).filter(|_| !shape.contains(&0)) {
        let lengths = sequence_lengths(run, batch, steps)?;
        let cell = Cell {
            hidden,
            recurrence: weights(run, 2, direction)?,
            biases: &biases[direction * 2 * all..],
            peepholes: &peepholes[direction * 3 * hidden..],
            activations: &activations[direction * defaults.len()..],
            clip: run.float("clip").map_or(f64::INFINITY, f64::from),
        };
        run.allow(&[steps, batch, all])?;
        let inputs = product(
            Matrix::new(&input, steps * batch, features),
            Matrix::new(&weights(run, 1, direction)?, all, features).transposed(),
        );
        let is_reversed = direction == 1 || run.string("direction") == Some("reverse");
        let state_at = |sample: usize| hidden * [direction * batch + sample, sample * directions + direction][first];
        for step in 0..lengths.iter().copied().max().unwrap_or(0) {
            let previous: Vec<f64> =
                (0..batch).flat_map(|sample| &states[state_at(sample)..][..hidden]).copied().collect();
            let recurred = product(
                Matrix::new(&prepared(&previous), batch, hidden),
                Matrix::new(&cell.recurrence, all, hidden).transposed(),
            );
            for (sample, &length) in lengths.iter().enumerate().filter(|&(_, &length)| step < length) {
                let time = if is_reversed { length - 1 - step } else { step };
                let row = [time * batch + sample, sample * steps + time][first];
                let (state, memory) =
                    (&mut states[state_at(sample)..][..hidden], &mut memories[state_at(sample)..][..hidden]);
                cell.advance(run, &inputs[row * all..][..all], &recurred[sample * all..][..all], state, memory);
                let at = [(time * directions + direction) * batch + sample, row * directions + direction][first];
                outputs[at * hidden..][..hidden].copy_from_slice(state);
            }
        }
        // ONNX Runtime gives an empty sequence a state of zeros, not its initial one.
        for sample in (0..batch).filter(|&sample| lengths[sample] == 0) {
            states[state_at(sample)..][..hidden].fill(0.0);
            memories[state_at(sample)..][..hidden].fill(0.0);
        }
    }
    let results = [(outputs, &shape), (states, &state_shape), (memories, &state_shape)];
    Ok(results.map(|(values, shape)| Tensor::from_f64(x.dtype(), shape, values)).into())
}
