//! One step upstream: what an aspect of an item's result was computed from.

use tensorlint_graph::{DType, Dialect, Node, Role, Value};
use tensorlint_ops::{Aspect, Blame, Reach};

use super::{Deed, Lead, Step};
use crate::{ItemView, ValueView};

/// The most sources followed from one node.
const MOST_SOURCES: usize = 16;

/// Ops whose attributes or operands choose which size lands on which axis.
const ARRANGING: &[&str] = &[
    "Concat",
    "Einsum",
    "Expand",
    "Flatten",
    "Gather",
    "GatherElements",
    "GatherND",
    "Gemm",
    "MatMul",
    "Pad",
    "Reshape",
    "Resize",
    "Slice",
    "Split",
    "Squeeze",
    "Tile",
    "Transpose",
    "Unsqueeze",
];

/// Ops that take their result's shape from the elements of the operand at this position.
const SHAPED_BY: &[(&str, usize)] = &[("ConstantOfShape", 0), ("Expand", 1), ("Reshape", 1)];

pub(super) fn step_back<'a>(lead: &Lead<'a>, item: &ItemView<'a>) -> (Deed, Vec<Lead<'a>>) {
    let Some(node) = item.node() else {
        return argument(lead, item).map_or((Deed::Wrote, Vec::new()), |outer| (Deed::Passed, vec![outer]));
    };
    let result = lead.value.result().unwrap_or(0);
    if node.is("Constant") {
        return (Deed::Wrote, Vec::new());
    } else if item.bodies().next().is_some() {
        let inner = body_outputs(lead, item, node, result);
        return (if inner.is_empty() { Deed::Made } else { Deed::Passed }, inner);
    }
    let blames = match lead.aspect {
        Aspect::DType => dtype_source(lead, item, result).into_iter().collect(),
        Aspect::Rank => rank_source(lead, item, node).into_iter().collect(),
        Aspect::Dim(axis) if is_plain(node) && same_shape(lead, item, 0) => vec![Aspect::Dim(axis).of(0)],
        _ => traced_sources(lead, item, result).unwrap_or_else(|| guessed_sources(lead, item, node)),
    };
    let source = |blame: &Blame| Some(Lead { value: item.input(blame.operand)?, aspect: blame.aspect });
    let sources: Vec<_> = blames.iter().filter_map(source).take(MOST_SOURCES).collect();
    (deed(lead, node, &sources), sources)
}

/// The constant that told the node of `step` which axes to work on.
pub(super) fn axes_operand<'a>(step: &Step<'a>) -> Option<Lead<'a>> {
    let is_shaping = step.deed != Deed::Passed && matches!(step.lead.aspect, Aspect::Dim(_) | Aspect::Rank);
    let schema = is_shaping.then(|| step.item.resolved())??.schema?;
    let value = step.item.input(schema.inputs.iter().position(|formal| formal.name == "axes")?)?;
    Some(Lead { value, aspect: Aspect::Value })
}

fn is_plain(node: &Node) -> bool {
    node.inputs.len() == 1 && node.attributes.is_empty() && !node.is("Transpose") && node.dialect() == Dialect::Onnx
}

fn same_shape(lead: &Lead<'_>, item: &ItemView<'_>, operand: usize) -> bool {
    item.input(operand).is_some_and(|input| input.fact().shape() == lead.value.fact().shape())
}

fn rank(value: &ValueView<'_>) -> Option<usize> {
    Some(value.fact().ty.innermost()?.shape.as_ref()?.len())
}

fn deed(lead: &Lead<'_>, node: &Node, sources: &[Lead<'_>]) -> Deed {
    let is_arranging = ARRANGING.contains(&node.op.as_str()) || node.op.starts_with("Reduce");
    let is_same = |source: &&Lead<'_>| match (lead.size(), source.size()) {
        (Some(size), Some(before)) => size == before,
        _ => lead.shown() == source.shown(),
    };
    let Some(source) = sources.iter().find(is_same) else { return Deed::Made };
    // Another framework's op is known by what it does to the shape.
    let dims = |lead: &Lead<'_>| lead.value.fact().ty.innermost().map(|tensor| tensor.shape.clone());
    let is_turned = matches!((lead.aspect, source.aspect), (Aspect::Dim(axis), Aspect::Dim(from)) if axis != from);
    let is_arranging = is_arranging || (node.dialect() != Dialect::Onnx && (is_turned || dims(lead) != dims(source)));
    match (lead.aspect, source.aspect) {
        (Aspect::Dim(axis), Aspect::Dim(from)) => {
            let is_windowed =
                axis >= 2 && ["kernel_shape", "strides", "pads"].iter().any(|a| node.attribute(a).is_some());
            let is_shifted = axis != from || rank(&lead.value) != rank(&source.value);
            let is_weight = node.op.contains("Conv") && node.input(0) != Some(source.value.name());
            match (is_arranging, is_shifted) {
                _ if is_weight => Deed::Moved,
                (true, true) => Deed::Moved,
                (true, false) if node.input(0) != Some(source.value.name()) => Deed::Moved,
                (true, false) => Deed::Kept,
                (false, _) if is_windowed => Deed::Kept,
                (false, _) => Deed::Passed,
            }
        }
        (Aspect::Dim(_), _) | (_, Aspect::Dim(_)) => Deed::Moved,
        (Aspect::Element(_), _) if is_arranging && lead.value.fact().count() != source.value.fact().count() => {
            Deed::Kept
        }
        (Aspect::Element(_) | Aspect::Value, _) if node.is("Transpose") || node.is("Concat") => Deed::Kept,
        (Aspect::Rank, _) if (is_arranging && !node.is("Transpose")) || node.op.starts_with("Global") => Deed::Kept,
        _ => Deed::Passed,
    }
}

/// The same aspect in `other`, which holds the same data or a slice or a stack of it.
fn counterpart<'a>(lead: &Lead<'_>, other: ValueView<'a>) -> Option<Lead<'a>> {
    let aspect = match lead.aspect {
        Aspect::Dim(_) if rank(&lead.value) != rank(&other) => {
            let size = lead.size()?;
            Aspect::Dim(other.fact().ty.innermost()?.shape.as_ref()?.iter().rposition(|dim| *dim == size)?)
        }
        aspect => aspect,
    };
    Some(Lead { value: other, aspect })
}

/// What the node around a body passes to the input `item`.
fn argument<'a>(lead: &Lead<'a>, item: &ItemView<'a>) -> Option<Lead<'a>> {
    let (Role::Input, decl) = item.decl()? else { return None };
    let (scope, parent) = (item.scope(), item.scope().parent()?);
    let index = scope.graph().inputs.iter().position(|input| input.id == decl.id)?;
    if parent.is("Loop") && index == 0 {
        return None;
    }
    // Scan at opset 8 has one operand that its body does not get.
    let skipped = parent.node()?.inputs.len().saturating_sub(scope.graph().inputs.len());
    counterpart(lead, parent.input(if parent.is("Scan") { index + skipped } else { index })?)
}

fn body_outputs<'a>(lead: &Lead<'a>, item: &ItemView<'a>, node: &Node, result: usize) -> Vec<Lead<'a>> {
    let index = result + usize::from(node.is("Loop"));
    let bodies = item.bodies().filter(|body| body.reach() != Reach::Never || item.scope().reach() == Reach::Never);
    bodies.filter_map(|body| counterpart(lead, body.value(body.graph().outputs.get(index)?.name)?)).collect()
}

fn dtype_source(lead: &Lead<'_>, item: &ItemView<'_>, result: usize) -> Option<Blame> {
    let dtype = |value: &ValueView<'_>| value.fact().ty.innermost().and_then(|tensor| tensor.dtype);
    let schema = item.resolved()?.schema;
    let is_tied = |operand: usize| match schema {
        Some(schema) if lead.value.fact().dtype().is_some() && item.input(operand)?.fact().dtype().is_some() => {
            Some(schema.input(operand)?.constraint == schema.output(result)?.constraint)
        }
        _ => Some(true),
    };
    let is_source = |&operand: &usize| {
        item.input(operand).is_some_and(|input| dtype(&input) == dtype(&lead.value)) && is_tied(operand) == Some(true)
    };
    (0..item.node()?.inputs.len().min(MOST_SOURCES)).find(is_source).map(|operand| Aspect::DType.of(operand))
}

fn rank_source(lead: &Lead<'_>, item: &ItemView<'_>, node: &Node) -> Option<Blame> {
    if let Some(&(_, operand)) = SHAPED_BY.iter().find(|(op, _)| node.is(op)) {
        return Some(Aspect::Dim(0).of(operand));
    }
    let has_it = |&operand: &usize| item.input(operand).is_some_and(|input| rank(&input) == rank(&lead.value));
    let operand = (0..node.inputs.len().min(MOST_SOURCES)).find(has_it).filter(|_| !node.is("Gather"));
    (!node.is("Shape")).then(|| Aspect::Rank.of(operand.unwrap_or(0)))
}

/// The sources that the node's own rule names. `None` if it does not follow this aspect.
fn traced_sources(lead: &Lead<'_>, item: &ItemView<'_>, result: usize) -> Option<Vec<Blame>> {
    let trace = item.trace()?;
    let fact = trace.outcome.outputs.get(result)?;
    let dims = match (lead.aspect, &fact.value) {
        (Aspect::Dim(axis), _) => return Some(trace.sources(fact.ty.innermost()?.shape.as_ref()?.get(axis)?)),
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
    (!sources.is_empty()).then_some(sources)
}

/// For elements that a kernel computed: every operand whose elements are known.
fn guessed_sources(lead: &Lead<'_>, item: &ItemView<'_>, node: &Node) -> Vec<Blame> {
    if matches!(lead.aspect, Aspect::Dim(_)) {
        return Vec::new();
    } else if node.is("Shape") || node.is("Size") {
        let axes = item.input(0).and_then(|input| rank(&input)).unwrap_or(0);
        let is_it = |blame: &Blame| {
            let size = item.input(0).and_then(|value| Lead { value, aspect: blame.aspect }.size());
            node.is("Size") || lead.size().is_none() || lead.size() == size
        };
        return (0..axes).map(|axis| Aspect::Dim(axis).of(0)).filter(is_it).collect();
    }
    let source = |operand: usize| {
        let fact = item.input(operand)?.fact();
        let aspect = match lead.aspect {
            _ if fact.value == Value::Unknown => return None,
            // Another framework's op takes its settings as operands.
            _ if fact.dtype() == Some(DType::String) && node.dialect() != Dialect::Onnx => return None,
            _ if fact.count() == Some(1) => Aspect::Element(0),
            Aspect::Element(at) if fact.count() == lead.value.fact().count() => Aspect::Element(at),
            _ => Aspect::Value,
        };
        Some(aspect.of(operand))
    };
    (0..node.inputs.len().min(MOST_SOURCES)).filter_map(source).collect()
}
