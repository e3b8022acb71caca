//! What inference can show of an axis that has been made dynamic. Each error names the node in the way.

use rustc_hash::FxHashSet;
use tensorlint_analysis::{Analysis, Diagnostic, Inference, ItemView, Options, ValueView, code};
use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::Severity;
use tensorlint_graph::Name;

use super::resize::FreedAxis;

/// Ops that are meant to leave an axis out of their result, whatever its size.
const SUMMARISING: &[&str] = &["Reduce", "Global", "ArgM", "MatMul", "Gemm", "Einsum", "Gather", "Shape", "Size"];

fn at_node(diagnostic: &Diagnostic) -> String {
    match diagnostic.node {
        Some(node) => format!("at {}, {}", node.quoted(), diagnostic.message),
        None => diagnostic.message.clone(),
    }
}

/// Fails if `changed` has an error, or a dim that is held to a few sizes, which `original` does not have.
pub(super) fn refuse_new_faults(original: &Analysis, changed: &Analysis, source: usize) -> Result<(), String> {
    let faults = |analysis: &Analysis| {
        let mut all = analysis.diagnostics();
        all.retain(|it| it.source == source && (it.severity == Severity::Error || it.code == code::PINNED_DIM));
        all
    };
    let known: FxHashSet<_> = faults(original).iter().map(|fault| (fault.code, fault.node)).collect();
    match faults(changed).iter().find(|fault| !known.contains(&(fault.code, fault.node))) {
        Some(fault) => Err(at_node(fault)),
        None => Ok(()),
    }
}

/// Fails if the model does not work at twice and at three times the old size.
pub(super) fn refuse_other_sizes_failing(
    original: &Analysis,
    changed: &Analysis,
    source: usize,
    freed: &FreedAxis,
) -> Result<(), String> {
    for factor in [2, 3] {
        let size = freed.old_size.saturating_mul(factor);
        let options = Options { dims: [(freed.dim.name().to_owned(), size)].into(), ..changed.options().clone() };
        refuse_new_faults(original, &changed.with_options(&options), source)
            .map_err(|reason| format!("with a size of {size}, {reason}"))?;
    }
    Ok(())
}

/// Fails if a node that the outputs depend on drops the new dim, cuts it short, or gives a shape that is not known.
pub(super) fn refuse_lost_dim(inference: &Inference, freed: &FreedAxis) -> Result<(), String> {
    let main = inference.main();
    let mut waiting: Vec<ValueView<'_>> =
        main.graph().outputs.iter().filter_map(|decl| main.value(decl.name)).collect();
    let mut needed: FxHashSet<Name> = FxHashSet::default();
    while let Some(value) = waiting.pop() {
        if needed.insert(value.name()) {
            waiting.extend(value.definer().iter().flat_map(ItemView::reads));
        }
    }
    for item in main.nodes() {
        let Some(node) = item.node() else { continue };
        if !item.reads().iter().any(|value| has_dim(value, &freed.dim)) {
            continue;
        }
        let results: Vec<_> = item.outputs().into_iter().filter(|value| needed.contains(&value.name())).collect();
        let named = format!("the {} {}", node.op, node.label().quoted());
        for result in &results {
            let ty = inference.solved().shown(&result.fact().ty);
            let Some(dims) = ty.innermost().and_then(|tensor| tensor.shape.as_ref()) else {
                return Err(format!("the shape that {named} gives is not known"));
            };
            if let Some(dim) = dims.iter().find(|dim| stops_growing(dim, freed)) {
                return Err(format!("{named} cuts it to {dim}"));
            }
        }
        let is_lost = !results.is_empty() && !results.iter().any(|value| has_dim(value, &freed.dim));
        let is_recurrent = ["LSTM", "GRU", "RNN"].iter().any(|op| node.is(op));
        let is_meant = is_recurrent || SUMMARISING.iter().any(|start| node.op.starts_with(start));
        if is_lost && !is_meant {
            return Err(format!("it does not reach the result of {named}"));
        }
    }
    Ok(())
}

fn has_dim(value: &ValueView<'_>, symbol: &Symbol) -> bool {
    let dims = value.fact().ty.innermost().and_then(|tensor| tensor.shape.as_ref());
    dims.is_some_and(|dims| dims.iter().any(|dim| dim.symbols().contains(symbol)))
}

/// Whether `dim` follows the new dim at first, but not for ever, as after a slice that ends at the old size.
fn stops_growing(dim: &Dim, freed: &FreedAxis) -> bool {
    const LARGE: i64 = 1 << 20;
    let at = |size: i64| dim.evaluate(&|symbol| (*symbol == freed.dim).then_some(size));
    let is_its_function = dim.symbols().contains(&freed.dim) && at(LARGE).is_some();
    // `min(1, length)`, from taking the first element, is the same at every size but 0.
    is_its_function && at(LARGE) == at(2 * LARGE) && (at(1) != at(LARGE) || freed.old_size == 1)
}
