//! One step upstream: what an aspect of an item's result was computed from.

use tensorlint_graph::{DType, Dialect, Node, Role, Value};
use tensorlint_ops::{Aspect, Blame, Reach, Trait};

use super::lead::Lead;
use super::step::{Effect, Step};
use crate::engine::{ItemView, ValueView};

/// The most sources followed from one node.
const MOST_SOURCES: usize = 16;

/// The step at `item`, which defines the value of `lead`.
pub(super) fn step_back<'a>(lead: Lead<'a>, item: ItemView<'a>, depth: usize) -> Step<'a> {
    let (effect, sources) = match item.node() {
        None => match argument(&lead, &item) {
            Some(outer) => (Effect::Passed, vec![outer]),
            None => (Effect::Wrote, Vec::new()),
        },
        Some(node) if node.is("Constant") => (Effect::Wrote, Vec::new()),
        Some(_) if item.bodies().next().is_some() => {
            let inner = body_outputs(&lead, &item);
            (if inner.is_empty() { Effect::Made } else { Effect::Passed }, inner)
        }
        Some(node)
            if matches!(lead.aspect, Aspect::Dim(_)) && (node.is("SequenceInsert") || node.is("SequenceConstruct")) =>
        {
            let operands = item.reads().into_iter().take(MOST_SOURCES).filter(|it| rank(it) == rank(&lead.value));
            (Effect::Passed, operands.map(|value| Lead { value, aspect: lead.aspect }).collect())
        }
        Some(node) => {
            let sources = operand_sources(&lead, &item, node);
            (effect(&lead, &item, node, &sources), sources)
        }
    };
    Step { lead, item, effect, sources, depth }
}

/// The constant that told the node of `step` which axes to work on.
pub(super) fn axes_operand<'a>(step: &Step<'a>) -> Option<Lead<'a>> {
    if step.effect == Effect::Passed || !matches!(step.lead.aspect, Aspect::Dim(_) | Aspect::Rank) {
        return None;
    }
    let position = step.item.resolved()?.schema?.inputs.iter().position(|formal| formal.name == "axes")?;
    Some(Lead { value: step.item.input(position)?, aspect: Aspect::Value })
}

fn rank(value: &ValueView<'_>) -> Option<usize> {
    Some(value.fact().ty.dims()?.len())
}

fn operand_sources<'a>(lead: &Lead<'a>, item: &ItemView<'a>, node: &Node) -> Vec<Lead<'a>> {
    let result = lead.value.result().unwrap_or(0);
    let blames = match lead.aspect {
        Aspect::DType => Vec::from_iter(dtype_source(lead, item, node, result)),
        Aspect::Rank => Vec::from_iter(rank_source(lead, item, node)),
        Aspect::Dim(axis) if keeps_its_shape(lead, item, node) => vec![Aspect::Dim(axis).of(0)],
        _ => traced_sources(lead, item, result).unwrap_or_else(|| guessed_sources(lead, item, node)),
    };
    let source = |blame: &Blame| Some(Lead { value: item.input(blame.operand)?, aspect: blame.aspect });
    blames.iter().filter_map(source).take(MOST_SOURCES).collect()
}

/// Whether the node plainly gives the shape of its one operand, which spares tracing it.
fn keeps_its_shape(lead: &Lead<'_>, item: &ItemView<'_>, node: &Node) -> bool {
    let is_plain = node.inputs.len() == 1 && node.attributes.is_empty() && item.dialect() == Dialect::Onnx;
    is_plain && !node.is("Transpose") && item.input(0).is_some_and(|operand| operand.shape() == lead.value.shape())
}

fn effect(lead: &Lead<'_>, item: &ItemView<'_>, node: &Node, sources: &[Lead<'_>]) -> Effect {
    let is_same = |source: &&Lead<'_>| match (lead.size(), source.size()) {
        (Some(size), Some(before)) => size == before,
        _ => lead.observed() == source.observed(),
    };
    let Some(source) = sources.iter().find(is_same) else { return Effect::Made };
    let arranges = arranges(lead, item, source);
    match (lead.aspect, source.aspect) {
        (Aspect::Dim(axis), Aspect::Dim(from)) => {
            let is_first_operand = node.input(0) == Some(source.value.name());
            let is_shifted = axis != from || rank(&lead.value) != rank(&source.value);
            let has_window = ["kernel_shape", "strides", "pads"].iter().any(|name| node.attribute(name).is_some());
            let is_weights = item.has(Trait::Convolves) && !item.has_operand(0, &source.value) && !is_first_operand;
            if is_weights || (arranges && (is_shifted || !is_first_operand)) {
                Effect::Moved
            } else if arranges || (has_window && axis >= 2) {
                Effect::Kept
            } else {
                Effect::Passed
            }
        }
        (Aspect::Dim(_), _) | (_, Aspect::Dim(_)) => Effect::Moved,
        (Aspect::Element(_), _) if arranges && lead.value.fact().count() != source.value.fact().count() => Effect::Kept,
        (Aspect::Element(_) | Aspect::Value, _) if node.is("Transpose") || node.is("Concat") => Effect::Kept,
        (Aspect::Rank, _) if (arranges && !item.acts_as("Transpose")) || item.has(Trait::Reduces) => Effect::Kept,
        _ => Effect::Passed,
    }
}

/// Whether the node chooses where sizes go. Another framework's op of several steps is known by what it does to the shape.
fn arranges(lead: &Lead<'_>, item: &ItemView<'_>, source: &Lead<'_>) -> bool {
    if item.dialect() == Dialect::Onnx {
        return item.has(Trait::Arranges);
    }
    let is_turned = matches!((lead.aspect, source.aspect), (Aspect::Dim(axis), Aspect::Dim(from)) if axis != from);
    item.has(Trait::Arranges) || is_turned || lead.value.fact().ty.dims() != source.value.fact().ty.dims()
}

/// The same aspect in `other`, which holds the same data or a slice or a stack of it.
fn counterpart<'a>(lead: &Lead<'_>, other: ValueView<'a>) -> Option<Lead<'a>> {
    let mut aspect = lead.aspect;
    if matches!(aspect, Aspect::Dim(_)) && rank(&lead.value) != rank(&other) {
        let size = lead.size()?;
        aspect = Aspect::Dim(other.fact().ty.dims()?.iter().rposition(|dim| *dim == size)?);
    }
    Some(Lead { value: other, aspect })
}

/// What the node around a body passes to the input `item`.
fn argument<'a>(lead: &Lead<'a>, item: &ItemView<'a>) -> Option<Lead<'a>> {
    let (Role::Input, decl) = item.decl()? else { return None };
    let parent = item.scope().parent()?;
    let inputs = &item.scope().graph().inputs;
    let mut index = inputs.iter().position(|input| input.id == decl.id)?;
    if parent.is("Loop") && index == 0 {
        return None;
    }
    if parent.is("Scan") {
        // Scan at opset 8 has one operand that its body does not get.
        index += parent.node()?.inputs.len().saturating_sub(inputs.len());
    }
    counterpart(lead, parent.input(index)?)
}

fn body_outputs<'a>(lead: &Lead<'a>, item: &ItemView<'a>) -> Vec<Lead<'a>> {
    // A Loop's body first gives its condition.
    let index = lead.value.result().unwrap_or(0) + usize::from(item.is("Loop"));
    let bodies = item.bodies().filter(|body| body.reach() != Reach::Never || item.scope().reach() == Reach::Never);
    bodies.filter_map(|body| counterpart(lead, body.value(body.graph().outputs.get(index)?.name)?)).collect()
}

/// The first operand that has the result's dtype, and that the schema ties to it.
fn dtype_source(lead: &Lead<'_>, item: &ItemView<'_>, node: &Node, result: usize) -> Option<Blame> {
    let element_dtype = |value: &ValueView<'_>| value.fact().ty.innermost().and_then(|tensor| tensor.dtype);
    let schema = item.resolved()?.schema;
    for position in 0..node.inputs.len().min(MOST_SOURCES) {
        let Some(operand) = item.input(position) else { continue };
        let is_tied = match schema {
            Some(schema) if lead.value.dtype().is_some() && operand.dtype().is_some() => {
                let formals = schema.input(position).zip(schema.output(result));
                formals.is_some_and(|(input, output)| input.constraint == output.constraint)
            }
            _ => true,
        };
        if is_tied && element_dtype(&operand) == element_dtype(&lead.value) {
            return Some(Aspect::DType.of(position));
        }
    }
    None
}

fn rank_source(lead: &Lead<'_>, item: &ItemView<'_>, node: &Node) -> Option<Blame> {
    if let Some(operand) = item.resolved()?.op.and_then(|op| op.shape_operand) {
        return Some(Aspect::Dim(0).of(operand));
    } else if node.is("Shape") {
        return None;
    } else if node.is("Gather") {
        return Some(Aspect::Rank.of(0));
    }
    let has_that_rank = |&operand: &usize| item.input(operand).is_some_and(|input| rank(&input) == rank(&lead.value));
    let operand = (0..node.inputs.len().min(MOST_SOURCES)).find(has_that_rank);
    Some(Aspect::Rank.of(operand.unwrap_or(0)))
}

/// The sources that the node's own rule names. `None` if it does not follow this aspect.
fn traced_sources(lead: &Lead<'_>, item: &ItemView<'_>, result: usize) -> Option<Vec<Blame>> {
    let trace = item.trace()?;
    let fact = trace.outcome.outputs.get(result)?;
    let dims = match (lead.aspect, &fact.value) {
        (Aspect::Dim(axis), _) => return Some(trace.sources(fact.ty.dims()?.get(axis)?)),
        (Aspect::Element(at), Value::Sizes(dims)) => vec![dims.get(at)?],
        (Aspect::Element(at), Value::Ratios(ratios)) => vec![&ratios.get(at)?.numerator],
        (_, Value::Sizes(dims)) => dims.iter().collect(),
        (_, Value::Span { least, greatest }) => vec![greatest, least],
        _ => return None,
    };
    let mut sources = Vec::new();
    for blame in dims.into_iter().take(MOST_SOURCES).flat_map(|dim| trace.sources(dim)) {
        if !sources.contains(&blame) {
            sources.push(blame);
        }
    }
    if sources.is_empty() { None } else { Some(sources) }
}

/// For elements that a kernel computed: every operand whose elements are known.
fn guessed_sources(lead: &Lead<'_>, item: &ItemView<'_>, node: &Node) -> Vec<Blame> {
    let mut sources = Vec::new();
    if matches!(lead.aspect, Aspect::Dim(_)) {
        return sources;
    }
    if item.dialect() == Dialect::Onnx && item.has(Trait::Measures) {
        let dims = item.input(0).and_then(|operand| operand.fact().ty.dims()).unwrap_or_default();
        for (axis, dim) in dims.iter().enumerate() {
            if node.is("Size") || lead.size().is_none_or(|size| size == *dim) {
                sources.push(Aspect::Dim(axis).of(0));
            }
        }
        return sources;
    }
    for position in 0..node.inputs.len().min(MOST_SOURCES) {
        let Some(fact) = item.input(position).map(|operand| operand.fact()) else { continue };
        // Another framework's op takes its settings as operands.
        let is_setting = fact.dtype() == Some(DType::String) && item.dialect() != Dialect::Onnx;
        let aspect = match lead.aspect {
            _ if fact.value == Value::Unknown || is_setting => continue,
            _ if fact.count() == Some(1) => Aspect::Element(0),
            Aspect::Element(at) if fact.count() == lead.value.fact().count() => Aspect::Element(at),
            _ => Aspect::Value,
        };
        sources.push(aspect.of(position));
    }
    sources
}
