//! Evaluating a node as ONNX means it and as a framework reads it, and wording what differs.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Name, Scalar, Tensor, Type, show_shape};

use super::samples::{self, MOST_ELEMENTS, Rarity, Trial};
use super::translations::Translation;
use super::widths::is_elementwise;
use super::{Precondition, Subject, TargetFault};
use crate::numeric::walk;
use crate::{Aspect, Level, NoBodies, Outcome, Resolved, Settings, Site, evaluate};

/// Floats that differ by less than this share of their size only round differently.
const TOLERANCE: f64 = 1e-3;
/// The most elements of a row in a message.
const SHOWN: usize = 8;

/// Adds what `translation` changes about the node.
pub(super) fn compare(node: &Subject, translation: &Translation, found: &mut Vec<TargetFault>) {
    let worded = |level, what: &str| {
        let mut fault = node.says(level, format!("{}{what}", translation.habit));
        let constants = (0..node.input_count()).filter(|&operand| node.constant(operand).is_some());
        fault.fault.blames.extend(constants.map(|operand| Aspect::Value.of(operand)));
        fault.provided(translation.preconditions.iter().copied()).rewritten(translation.rewrite.clone())
    };
    if !is_elementwise(node.op()) {
        let own: Vec<_> = node.site.inputs.iter().map(|fact| fact.cloned()).collect();
        let theirs = as_read(node, translation, &own, &[]);
        if let Some(fault) = theirs.faults.iter().find(|fault| fault.level.is_error()) {
            let mut refusal = worded(Level::Invalid, &format!(", and fails: {}", fault.message));
            refusal.fault.at = fault.at;
            return found.push(refusal);
        }
        if let Some(what) = theirs.outputs.first().and_then(|theirs| other_shape(node, theirs)) {
            return found.push(worded(Level::Warning, &what));
        }
    }
    // An everyday difference needs no proof that its sample can occur, and has better witnesses than 1.
    let is_telling =
        |trial: &Trial| !translation.is_everyday || trial.rarity != Rarity::Certain || trial.sampled.is_empty();
    for trial in samples::trials(node).into_iter().filter(is_telling) {
        let Some(what) = difference(node, translation, &trial) else { continue };
        let free = || trial.sampled.iter().map(|&operand| Precondition::Free(operand));
        let remark = || TargetFault { topic: Some(translation.habit.clone()), ..worded(Level::Info, &what) };
        match trial.rarity {
            Rarity::Certain if translation.fails_at.is_some() => found.push(worded(Level::Fails, &what)),
            Rarity::Certain => found.push(worded(Level::Warning, &what)),
            Rarity::Ordinary if translation.is_everyday => found.push(worded(Level::Warning, &what)),
            Rarity::Ordinary => found.extend([worded(Level::Warning, &what).provided(free()), remark()]),
            Rarity::Extreme => found.push(remark().provided(free())),
        }
        return;
    }
}

fn evaluated(site: Site<'_>, inputs: &[Option<Fact>], settings: Settings) -> Outcome {
    let inputs: Vec<_> = inputs.iter().map(Option::as_ref).collect();
    let settings = Settings { most_elements: MOST_ELEMENTS, ..settings };
    evaluate(&Site { inputs: &inputs, settings, ..site }, &mut NoBodies)
}

/// The node as the framework runs it on `inputs`, of which the `sampled` ones arrive at run time.
fn as_read(node: &Subject, translation: &Translation, inputs: &[Option<Fact>], sampled: &[usize]) -> Outcome {
    let mut read = node.node().clone();
    read.attributes.retain(|own| translation.attributes.iter().all(|other| other.name != own.name));
    read.attributes.extend(translation.attributes.iter().cloned());
    let mut inputs = inputs.to_vec();
    for (operand, fact) in &translation.operands {
        inputs[*operand] = Some(fact.clone());
    }
    for (operand, fact) in inputs.iter_mut().enumerate() {
        if let Some((carrier, tensor)) = translation.carrier.zip(fact.as_ref().and_then(Fact::constant)) {
            let is_sampled = sampled.iter().any(|&other| read.input(other) == read.input(operand));
            *fact = Some(carrier.carry(tensor, !is_sampled).into());
        }
    }
    // Only the newest Mod is defined on floats with either sign rule.
    let resolved = if node.op() == "Mod" { Resolved::at(Name::EMPTY, read.op, None) } else { node.site.resolved };
    evaluated(
        Site { node: &read, resolved, ..*node.site },
        &inputs,
        Settings { target: Some(node.target), ..Settings::INFER },
    )
}

/// How the framework's result differs in shape, at known sizes or else at the first small size that shows it.
fn other_shape(node: &Subject, theirs: &Fact) -> Option<String> {
    let (op, dtype) = (node.op(), node.result().dtype());
    let (ours, theirs) =
        (node.result().shape()?, theirs.shape().filter(|&theirs| Some(theirs) != node.result().shape())?);
    let ty = |dims: &[Dim]| Type::tensor(dtype, dims.to_vec());
    let sentence = |ours: &[Dim], theirs: &[Dim]| format!("{op} gives {}, where ONNX gives {}", ty(theirs), ty(ours));
    let are_other_numbers = |(a, b): (&Dim, &Dim)| a.as_i64().zip(b.as_i64()).is_some_and(|(a, b)| a != b);
    if ours.len() != theirs.len() || ours.iter().zip(theirs).any(are_other_numbers) {
        return Some(format!(": {}", sentence(ours, theirs)));
    }
    (4..=128).find_map(|size| {
        let bound = |dims: &[Dim]| -> Option<Vec<Dim>> {
            dims.iter().map(|dim| dim.evaluate(&|_| Some(size)).filter(|&size| size >= 0).map(Dim::from)).collect()
        };
        let (input, ours, theirs) = (bound(node.shape(0)?)?, bound(ours)?, bound(theirs)?);
        let shows = ours != theirs && !ours.contains(&Dim::ZERO);
        shows.then(|| format!(": when {} is {}, {}", node.name(0), show_shape(&input), sentence(&ours, &theirs)))
    })
}

/// How the values differ in one trial.
fn difference(node: &Subject, translation: &Translation, trial: &Trial) -> Option<String> {
    let ours = evaluated(*node.site, &trial.inputs, Settings::INFER);
    let expected = ours.outputs.first()?.constant()?;
    let operands =
        |at| if is_elementwise(node.op()) { operands_at(node, trial, expected, at) } else { sample_of(node, trial) };
    if let Some(code) = translation.fails_at {
        let at = ours.witnesses.iter().find(|witness| witness.code == code)?.position;
        return Some(format!(
            " at this {}{}, whose quotient no {} holds",
            node.op(),
            operands(at).replacen(':', "", 1),
            expected.dtype()
        ));
    }
    let theirs = as_read(node, translation, &trial.inputs, &trial.sampled);
    let actual = theirs.outputs.first()?.constant().filter(|actual| actual.shape() == expected.shape())?;
    let actual = translation.carrier.map_or_else(|| actual.clone(), |carrier| carrier.bring_back(actual));
    let absorbs = translation.carrier.is_some() && matches!(node.op(), "Add" | "Sub");
    let differs = |&at: &usize| match expected.get(at).zip(actual.get(at)) {
        Some((ours, theirs)) => differ(&ours, &theirs) || (absorbs && is_absorbed(trial, expected, at, &ours, &theirs)),
        None => false,
    };
    let at = (0..expected.len()).find(differs)?;
    let row = expected
        .shape()
        .iter()
        .rev()
        .copied()
        .find(|&size| size > 1)
        .filter(|_| !is_elementwise(node.op()))
        .unwrap_or(1);
    let start = (at - at % row).max((at + 1).saturating_sub(SHOWN));
    let shown = start..(start + SHOWN).min(at - at % row + row);
    let list = |tensor: &Tensor| {
        let elements: Vec<_> =
            shown.clone().filter_map(|at| tensor.get(at)).map(|element| element.to_string()).collect();
        format!(
            "{}{}{}",
            if start % row > 0 { "…, " } else { "" },
            elements.join(", "),
            if shown.end % row > 0 { ", …" } else { "" }
        )
    };
    let context = Some(operands(at)).filter(|text| !text.is_empty()).map_or(":".into(), |text| text + ",");
    Some(format!("{context} {} gives {}, where ONNX gives {}", node.op(), list(&actual), list(expected)))
}

fn differ(ours: &Scalar, theirs: &Scalar) -> bool {
    let near = |a: f64, b: f64| {
        a == b || (a.is_nan() && b.is_nan()) || ((a - b).abs() <= TOLERANCE * a.abs() && a.is_finite())
    };
    match (ours, theirs) {
        // The ends of int64 stand for "no limit", as those of int32 do.
        (Scalar::Int(a), Scalar::Int(b)) => {
            a != b && !(a.abs() >= i64::MAX.into() && b.abs() >= i32::MAX.into() && a.signum() == b.signum())
        }
        (Scalar::Float(a, _), Scalar::Float(b, _)) => {
            !near(*a, *b) && (a - b).abs().partial_cmp(&1e-6).is_none_or(|order| order.is_gt() || *b == 0.0)
        }
        (Scalar::Int(a), Scalar::Float(b, dtype)) => dtype.round(*a as f64) != *b,
        _ => ours != theirs,
    }
}

/// Each operand's element at a position of the result.
fn elements_at<'t>(trial: &'t Trial, result: &'t Tensor, at: usize) -> impl Iterator<Item = (usize, Scalar)> + 't {
    trial.inputs.iter().enumerate().filter_map(move |(operand, fact)| {
        let tensor = fact.as_ref()?.constant()?;
        let (own, whole) = (walk::strides(tensor.shape()), walk::strides(result.shape()));
        let axes = own.iter().zip(tensor.shape()).rev().zip(whole.iter().rev());
        Some((operand, tensor.get(axes.map(|((stride, size), whole)| at / whole % size * stride).sum())?))
    })
}

/// Whether a sum in a narrower type has lost one of its terms altogether.
fn is_absorbed(trial: &Trial, result: &Tensor, at: usize, ours: &Scalar, theirs: &Scalar) -> bool {
    let (Scalar::Float(ours, DType::Double), Scalar::Float(theirs, _)) = (ours, theirs) else { return false };
    ours != theirs
        && elements_at(trial, result, at)
            .any(|(_, term)| matches!(term, Scalar::Float(term, _) if term.abs() == theirs.abs()))
}

fn operands_at(node: &Subject, trial: &Trial, result: &Tensor, at: usize) -> String {
    let mut named: Vec<_> =
        elements_at(trial, result, at).map(|(operand, value)| format!("{} = {value}", node.name(operand))).collect();
    named.dedup();
    format!(": for {}", named.join(" and "))
}

fn sample_of(node: &Subject, trial: &Trial) -> String {
    let sample = trial.sampled.first().and_then(|&operand| trial.inputs[operand].as_ref()?.constant());
    sample.map_or_else(String::new, |sample| match sample.is_empty() {
        true => format!(": for the empty {}", node.name(0)),
        false => format!(": if {} is {} and holds {}", node.name(0), show_shape(sample.shape()), sample.excerpt(SHOWN)),
    })
}
