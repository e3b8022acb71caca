//! The ops that generate a whole text by running a decoder, which they hold as a subgraph. Only shapes are inferred.

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::{DType, Fact};

use super::DOMAIN;
use crate::numeric::require_single;
use crate::{Cx, Inferred, Op, Reach};

pub(crate) const OPS: &[Op] = &[
    Op::new("BeamSearch", beam_search).domain(DOMAIN),
    Op::new("WhisperBeamSearch", beam_search).domain(DOMAIN),
    Op::new("GreedySearch", single_search).domain(DOMAIN),
    Op::new("Sampling", single_search).domain(DOMAIN),
];

const MAX_LENGTH: usize = 1;
const BEAMS: usize = 3;
const RETURNED: usize = 4;
/// The `model_type` of a decoder that goes on from the prompt, with no encoder.
const DECODER_ONLY: i64 = 0;
/// The `model_type` whose input is sound, `[batch, features, frames]`.
const WHISPER: i64 = 2;

/// The number in `operand`, which is the size of `axis` of `result`. The caller mostly gives it at run time.
fn count(cx: &mut Cx, operand: usize, role: &str, result: usize, axis: usize) -> Dim {
    require_single(cx, operand, role);
    let size = cx.size(operand);
    if size.is_unknown() { cx.data_size(result, axis, Bounds { lo: Some(1), hi: None }) } else { size }
}

/// Looks into the subgraphs, and gives the batch size, the prompt's length and the size of the vocabulary.
fn prepare(cx: &mut Cx) -> Option<(Dim, Dim, Dim)> {
    let mut vocabulary = cx.int("vocab_size").filter(|&size| size > 0).map_or(Dim::UNKNOWN, Dim::from);
    for attribute in ["encoder", "init_decoder", "decoder"] {
        let Some(graph) = cx.graph(attribute) else { continue };
        // The op itself makes what a subgraph is given, so its declared types are all that there is to go on.
        let numbers = |dim: &Dim| dim.as_i64().filter(|&size| size >= 0).map_or(Dim::UNKNOWN, Dim::from);
        let inputs: Vec<Fact> = graph.inputs.iter().map(|input| input.ty.map_dims(numbers).into()).collect();
        let outputs = cx.body(attribute, &inputs, Reach::Maybe)?;
        let logits = outputs.first().and_then(|logits| logits.shape()?.last()?.as_i64());
        if let Some(size) = logits.filter(|_| attribute == "decoder" && vocabulary.is_unknown()) {
            vocabulary = size.into();
        }
    }
    let model_type = cx.int("model_type").unwrap_or(DECODER_ONLY);
    let input = cx.shape_of_rank(0, if model_type == WHISPER { 3 } else { 2 })?;
    let prompt = if model_type == DECODER_ONLY { input[1].clone() } else { Dim::UNKNOWN };
    cx.require_at_most(&(&prompt + 1), &cx.size(MAX_LENGTH), "needs a `max_length` that is longer than its prompt");
    Some((input[0].clone(), prompt, vocabulary))
}

fn beam_search(cx: &mut Cx) -> Inferred {
    let (batch, prompt, vocabulary) = prepare(cx)?;
    let (length, returned) =
        (count(cx, MAX_LENGTH, "max_length", 0, 2), count(cx, RETURNED, "count of sequences", 0, 1));
    let beams = count(cx, BEAMS, "count of beams", 2, 2);
    cx.require_at_most(&cx.size(RETURNED), &cx.size(BEAMS), "cannot return more sequences than it has beams");
    cx.set_dtype(0, DType::Int32);
    cx.set_shape(0, vec![batch.clone(), returned.clone(), length.clone()]);
    cx.set_shape(1, vec![batch.clone(), returned.clone()]);
    cx.set_shape(2, vec![length - prompt, batch.clone(), beams, vocabulary]);
    cx.set_shape(3, vec![batch.clone(), returned, Dim::UNKNOWN, Dim::UNKNOWN, Dim::UNKNOWN]);
    cx.set_shape(4, vec![batch])
}

fn single_search(cx: &mut Cx) -> Inferred {
    let (batch, _, vocabulary) = prepare(cx)?;
    let length = count(cx, MAX_LENGTH, "max_length", 0, 1);
    cx.set_shape(0, vec![batch.clone(), length]);
    cx.set_shape(1, vec![batch, vocabulary])
}
