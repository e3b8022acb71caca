//! Ops on strings.

mod ngrams;
mod pattern;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::{DType, Data, Tensor};

use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run};

pub(super) const OPS: &[Op] = &[
    Op::new("StringConcat", concat).kernel(concat_kernel),
    Op::new("StringNormalizer", normalizer).kernel(normalizer_kernel),
    Op::new("StringSplit", split).kernel(split_kernel),
    Op::new("RegexFullMatch", pattern::full_match).kernel(pattern::full_match_kernel),
    Op::new("TfIdfVectorizer", ngrams::vectorizer).kernel(ngrams::vectorizer_kernel),
];

fn strings(tensor: &Tensor) -> Result<&[Arc<str>], Refusal> {
    tensor.strings().ok_or_else(|| Refusal::unsupported("its operand holds no strings"))
}

fn of_strings(shape: &[usize], strings: Vec<Arc<str>>) -> Tensor {
    Tensor::new(DType::String, shape, Data::Str(strings))
}

fn concat(cx: &mut Cx) -> Inferred {
    let shape = cx.broadcast(cx.shape(0)?, cx.shape(1)?);
    cx.set_shape(0, shape)
}

fn concat_kernel(run: &mut Run) -> Computed {
    let (left, right, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let (heads, tails) = (strings(left)?, strings(right)?);
    let pairs = (0..run.allow(&shape)?)
        .map(|at| (&heads[source(at, &shape, left.shape())], &tails[source(at, &shape, right.shape())]));
    // A chain of these doubles a string at each node, so its bytes count as elements.
    run.allow(&[pairs.clone().map(|(head, tail)| head.len() + tail.len()).fold(0, usize::saturating_add)])?;
    Ok(vec![of_strings(&shape, pairs.map(|(head, tail)| format!("{head}{tail}").into()).collect())])
}

/// The flat position in a tensor of shape `from` that broadcasting takes to position `at` of `shape`.
fn source(mut at: usize, shape: &[usize], from: &[usize]) -> usize {
    let (mut position, mut stride) = (0, 1);
    for (&size, &own) in shape.iter().rev().zip(from.iter().rev()) {
        position += at % size % own * stride;
        stride *= own;
        at /= size;
    }
    position
}

/// `[C] -> [kept]` or `[1, C] -> [1, kept]`; one empty string stands for none.
fn normalizer(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape(0)?.to_vec();
    match &shape[..] {
        [_] => {}
        [rows, _] => shape[0] = cx.require_equal(&Dim::ONE, rows, "takes a single row of strings"),
        _ => return cx.wrong_rank(0, "1 or 2"),
    }
    let axis = shape.len() - 1;
    shape[axis] = shape[axis].max(&Dim::ONE);
    if cx.strings("stopwords").is_some_and(|words| !words.is_empty()) && shape[axis] != Dim::ONE {
        shape[axis] = cx.data_size(0, axis, Bounds { lo: Some(1), hi: shape[axis].bounds().hi });
    }
    cx.set_shape(0, shape)
}

fn normalizer_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let key = |word: &str| if run.flag("is_case_sensitive") { word.to_owned() } else { word.to_lowercase() };
    let dropped: FxHashSet<String> =
        run.strings("stopwords").unwrap_or_default().iter().map(|word| key(word)).collect();
    // Each character maps to one, as with the C library: `ß` does not become `SS`.
    let recase = |word: &Arc<str>| -> Arc<str> {
        let single = |letter: char, changed: String| changed.parse::<char>().unwrap_or(letter);
        match run.string("case_change_action") {
            Some("LOWER") => word.chars().map(|c| single(c, c.to_lowercase().collect())).collect::<String>().into(),
            Some("UPPER") => word.chars().map(|c| single(c, c.to_uppercase().collect())).collect::<String>().into(),
            _ => word.clone(),
        }
    };
    let mut kept: Vec<_> = strings(x)?.iter().filter(|word| !dropped.contains(&key(word))).map(recase).collect();
    if kept.is_empty() {
        kept.push("".into());
    }
    let shape = if x.rank() == 2 { vec![1, kept.len()] } else { vec![kept.len()] };
    Ok(vec![of_strings(&shape, kept)])
}

/// `[..] -> [.., most pieces], [..]`
fn split(cx: &mut Cx) -> Inferred {
    let shape = cx.shape(0)?;
    let most = cx.int("maxsplit").filter(|&most| most >= 0).and_then(|most| most.checked_add(1));
    let pieces = cx.data_size(0, shape.len(), Bounds { lo: Some(0), hi: most });
    cx.set_shape(0, [shape, &[pieces]].concat());
    cx.set_shape(1, shape.to_vec())
}

fn pieces<'a>(call: &Call, text: &'a str) -> Vec<&'a str> {
    let most = call.int("maxsplit").and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
    match call.string("delimiter").filter(|delimiter| !delimiter.is_empty()) {
        _ if text.is_empty() => Vec::new(),
        Some(delimiter) => text.splitn(most.saturating_add(1), delimiter).collect(),
        None => {
            let (mut found, mut rest) = (Vec::new(), text.trim());
            while !rest.is_empty() {
                let (piece, after) =
                    rest.split_once(char::is_whitespace).filter(|_| found.len() < most).unwrap_or((rest, ""));
                found.push(piece);
                rest = after.trim_start();
            }
            found
        }
    }
}

fn split_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let counts: Vec<i64> = strings(x)?.iter().map(|text| pieces(run, text).len() as i64).collect();
    let width = counts.iter().max().map_or(0, |&most| most as usize);
    let shape = [x.shape(), &[width]].concat();
    let (mut padded, blank) = (Vec::with_capacity(run.allow(&shape)?), Arc::<str>::from(""));
    for (row, text) in strings(x)?.iter().enumerate() {
        padded.extend(pieces(run, text).into_iter().map(Arc::from));
        padded.resize((row + 1) * width, blank.clone());
    }
    Ok(vec![of_strings(&shape, padded), Tensor::from_i64(DType::Int64, x.shape(), counts)])
}
