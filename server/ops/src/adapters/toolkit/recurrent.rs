//! One recurrent layer in one direction, from weights as other frameworks hold them.

use std::sync::Arc;

use tensorlint_graph::{AttrValue, Fact};

use super::facts::number;
use super::rearranging::{in_shape, parts_in_order, sizes_of};
use super::steps::{concat, expand, op, squeezed, unsqueeze};
use crate::Cx;

pub(crate) struct Layer<'a> {
    /// `LSTM`, `GRU` or `RNN`.
    pub op: &'a str,
    /// Which of the framework's gates each of ONNX's is.
    pub gates: &'a [i64],
    /// For the input and for the state, each `[gates * size, features]`.
    pub weights: [Fact; 2],
    /// The same two, each `[gates * size]`.
    pub biases: [Option<Fact>; 2],
    /// As ONNX names them.
    pub activations: Vec<&'a str>,
    pub is_reversed: bool,
    /// Whether a GRU's reset gate applies after the product with the state.
    pub resets_late: bool,
}

/// The name in ONNX of an activation that takes no parameters.
pub(crate) fn activation(name: &str) -> Option<&'static str> {
    ["Sigmoid", "Tanh", "Relu"].into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()))
}

impl Layer<'_> {
    /// Runs `x`, which is `[steps, batch, features]`, from `states`, each `[batch, size]`. Gives the output at each step,
    /// and then the last states.
    pub fn run(&self, cx: &mut Cx, x: &Fact, states: &[Fact], lengths: Option<&Fact>) -> Option<Vec<Fact>> {
        let size = *sizes_of(&self.weights[1])?.get(1)?;
        let ordered = |cx: &mut Cx, fact: &Fact| {
            let fact = parts_in_order(cx, fact, 0, size as i64, self.gates);
            unsqueeze(cx, &fact, 0)
        };
        let zeros = expand(cx, &number(x, 0.0), vec![(self.gates.len() * size).into()]);
        let [input, own] = self.weights.each_ref().map(|weights| ordered(cx, weights));
        let biases = self.biases.each_ref().map(|bias| ordered(cx, bias.as_ref().unwrap_or(&zeros)));
        let biases = concat(cx, &biases, 1);
        let states: Vec<Fact> = states.iter().map(|state| unsqueeze(cx, state, 0)).collect();
        let mut node = op(self.op)
            .with("hidden_size", size as i64)
            .with("direction", if self.is_reversed { "reverse" } else { "forward" })
            .with("activations", AttrValue::Strings(self.activations.iter().map(|&name| Arc::from(name)).collect()));
        if self.op == "GRU" {
            node = node.with("linear_before_reset", i64::from(self.resets_late));
        }
        let mut inputs = vec![Some(x), Some(&input), Some(&own), Some(&biases), lengths];
        inputs.extend(states.iter().map(Some));
        let results = cx.apply_node(node, None, &inputs, 1 + states.len());
        let mut last = Vec::new();
        for state in &results[1..] {
            last.push(in_shape(cx, state, sizes_of(state)?.get(1..)?));
        }
        Some([vec![squeezed(cx, &results[0], &[1])], last].concat())
    }
}
