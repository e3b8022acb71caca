//! Recurrent layers and their cells. One ONNX op runs one layer in one direction.

use std::sync::Arc;

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, Fact, Type};

use super::arguments::{flag, float, int, members};
use super::{base, overload};
use crate::adapters::toolkit::facts::tuple;
use crate::adapters::toolkit::rearranging::parts_in_order;
use crate::adapters::toolkit::steps::{concat, give, op, part, squeezed, swap, unsqueeze};
use crate::{At, Cx, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("lstm", stack), Op::adapter("gru", stack), Op::adapter("rnn_tanh", stack), Op::adapter("rnn_relu", stack),
    Op::adapter("lstm_cell", cell), Op::adapter("gru_cell", cell), Op::adapter("rnn_tanh_cell", cell),
    Op::adapter("rnn_relu_cell", cell),
];

/// The operands that hold one layer's parameters for one direction.
struct Parameters {
    weights: [usize; 2],
    biases: Option<[usize; 2]>,
    projection: Option<usize>,
}

/// The ONNX op, and which of PyTorch's gates each of its gates is.
fn kind(cx: &Cx) -> (&'static str, &'static [i64]) {
    match base(cx).split('_').next() {
        Some("lstm") => ("LSTM", &[0, 3, 1, 2]),
        Some("gru") => ("GRU", &[1, 0, 2]),
        _ => ("RNN", &[0]),
    }
}

/// A parameter with its gates in ONNX's order, and an axis for the direction.
fn reordered(cx: &mut Cx, operand: usize, hidden: i64) -> Fact {
    let joined = parts_in_order(cx, cx.fact(operand), 0, hidden, kind(cx).1);
    unsqueeze(cx, &joined, 0)
}

/// Runs `x`, of shape `[steps, batch, features]`, from `states`, each `[1, batch, size]`. Gives the output at each step,
/// then the last states.
fn layer(cx: &mut Cx, x: &Fact, states: &[Fact], parameters: &Parameters, is_reversed: bool) -> Option<Vec<Fact>> {
    let ([steps, batch, features], [_, own_batch, width]) = (x.shape()?, states.first()?.shape()?) else { return None };
    let ((name, gates), hidden) = (kind(cx), states.last()?.shape()?.get(2)?);
    let rows = hidden * gates.len() as i64;
    cx.require_equal(batch, own_batch, "needs an initial state for each sequence of the batch");
    for (operand, columns) in parameters.weights.into_iter().zip([features, width]) {
        cx.require_same_dtype(0, operand);
        let why = "needs weights with a row for each unit of each gate, and a column for each feature that they read";
        cx.require_shape(operand, &[rows.clone(), columns.clone()], why);
    }
    for operand in parameters.biases.into_iter().flatten() {
        cx.require_same_dtype(0, operand);
        cx.require_shape(operand, std::slice::from_ref(&rows), "needs a bias for each unit of each gate");
    }
    let size = hidden.as_i64().filter(|size| (1..1 << 30).contains(size) && !cx.has_failed());
    let Some(size) =
        size.filter(|_| parameters.projection.is_none() && states.iter().all(|it| it.dtype() == x.dtype()))
    else {
        if let Some(projection) = parameters.projection {
            cx.require_shape(
                projection,
                &[width.clone(), hidden.clone()],
                "needs a projection from its cells to its state",
            );
            cx.leave_uncomputed("ONNX's LSTM has no projection");
        }
        let output = Type::tensor(x.dtype(), vec![steps.clone(), batch.clone(), width.clone()]);
        return Some([output].into_iter().chain(states.iter().map(|state| state.ty.clone())).map(Fact::from).collect());
    };
    let [input, recurrent] = parameters.weights.map(|operand| reordered(cx, operand, size));
    let biases = parameters.biases.map(|biases| biases.map(|operand| reordered(cx, operand, size)));
    let biases = biases.map(|biases| concat(cx, &biases, 1));
    let mut node =
        op(name).with("hidden_size", size).with("direction", if is_reversed { "reverse" } else { "forward" });
    if name == "GRU" {
        node = node.with("linear_before_reset", 1);
    } else if base(cx).contains("relu") {
        node = node.with("activations", AttrValue::Strings([Arc::from("Relu")].into()));
    }
    let mut inputs = vec![Some(x), Some(&input), Some(&recurrent), biases.as_ref(), None];
    inputs.extend(states.iter().map(Some));
    let mut results = cx.apply_node(node, None, &inputs, 1 + states.len());
    results[0] = squeezed(cx, &results[0], &[1]);
    Some(results)
}

/// The operands that hold the initial states, which have `rank`: the hidden one, and for an LSTM the cells.
fn states(cx: &mut Cx, rank: usize) -> Option<Vec<usize>> {
    let (states, wanted) = (members(cx, 1), 1 + usize::from(kind(cx).0 == "LSTM"));
    if states.len() != wanted {
        return cx.fail(
            code::OPERAND_COUNT,
            At::Input(1),
            format!("needs {wanted} initial states, but has {}", states.len()),
        );
    }
    [0].iter().chain(&states).try_for_each(|&operand| cx.shape_of_rank(operand, rank).map(drop))?;
    Some(states)
}

fn cell(cx: &mut Cx) -> Inferred {
    let states: Vec<_> = states(cx, 2)?.into_iter().map(|state| unsqueeze(cx, cx.fact(state), 0)).collect();
    let biases = cx.argument(4, "b_ih").zip(cx.argument(5, "b_hh")).map(<[usize; 2]>::from);
    let x = unsqueeze(cx, cx.fact(0), 0);
    let results = layer(cx, &x, &states, &Parameters { weights: [2, 3], biases, projection: None }, false)?;
    let mut last: Vec<_> = results[1..].iter().map(|state| squeezed(cx, state, &[0])).collect();
    give(cx, |_| if last.len() == 1 { last.pop() } else { Some(tuple(last)) })
}

fn stack(cx: &mut Cx) -> Inferred {
    if overload(cx) != "input" {
        return None;
    }
    let (states, parameters) = (states(cx, 3)?, members(cx, 2));
    let (has_biases, layers) = (flag(cx, 3, "has_biases", true)?, usize::try_from(int(cx, 4, "num_layers", 1)?).ok()?);
    let (directions, is_batch_first) =
        (1 + usize::from(flag(cx, 7, "bidirectional", false)?), flag(cx, 8, "batch_first", false)?);
    let (runs, plain) = (layers.checked_mul(directions).filter(|&runs| runs > 0)?, 2 + 2 * usize::from(has_biases));
    let each = parameters.len() / runs;
    if parameters.len() % runs != 0 || (each != plain && (each != plain + 1 || states.len() == 1)) {
        let what =
            format!("needs {plain} parameters for each of {runs} layers and directions, but has {}", parameters.len());
        return cx.fail(code::OPERAND_COUNT, At::Input(2), what);
    }
    for &state in &states {
        cx.require_equal(&cx.shape(state)?[0], &Dim::from(runs), "needs an initial state for each layer and direction");
    }
    let mut x = swap(cx, cx.fact(0), 0, is_batch_first.into())?;
    let (mut outputs, mut last) = (Vec::new(), vec![Vec::new(); states.len()]);
    for (run, own) in parameters.chunks(each).enumerate() {
        let own = Parameters {
            weights: [own[0], own[1]],
            biases: has_biases.then(|| [own[2], own[3]]),
            projection: own.get(plain).copied(),
        };
        let initial: Vec<_> =
            states.iter().map(|&state| part(cx, cx.fact(state), 0, run as i64, run as i64 + 1)).collect();
        let mut results = layer(cx, &x, &initial, &own, run % directions == 1)?.into_iter();
        outputs.extend(results.next());
        last.iter_mut().zip(results).for_each(|(last, state)| last.push(state));
        if outputs.len() == directions {
            x = concat(cx, &std::mem::take(&mut outputs), 2);
        }
    }
    let output = swap(cx, &x, 0, is_batch_first.into())?;
    let mut results: Vec<_> = [output].into_iter().chain(last.iter().map(|states| concat(cx, states, 0))).collect();
    if flag(cx, 6, "train", false) != Some(false) && float(cx, 5, "dropout", 0.0) != Some(0.0) {
        results.iter_mut().for_each(|result| *result = result.ty.clone().into());
    }
    cx.set(0, tuple(results))
}
