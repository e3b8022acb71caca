//! What inference can show of an axis that has been made dynamic. Each error names the node in the way.

use rustc_hash::FxHashSet;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::Severity;
use tensorlint_graph::Name;
use tensorlint_ops::Trait;

use super::error::Obstacle;
use super::fork::{Fork, FreedAxis};
use crate::analysis::Analysis;
use crate::diagnostics::pinned_dim;
use crate::engine::{Inference, ItemView, Options, ValueView};
use crate::publishing::Diagnostic;

/// Fails if `changed` has an error, or a dim that is held to a few sizes, which `original` does not have.
pub(super) fn refuse_new_faults(original: &Analysis, changed: &Analysis) -> Result<(), Obstacle> {
    let faults = |analysis: &Analysis| {
        let mut all = analysis.diagnostics();
        all.retain(|it| it.severity == Severity::Error || it.code == pinned_dim::CODE);
        all
    };
    let known: FxHashSet<_> = faults(original).iter().map(|fault| (fault.code, fault.node)).collect();
    match faults(changed).into_iter().find(|fault| !known.contains(&(fault.code, fault.node))) {
        Some(fault) => Err(Obstacle::NewFault(Box::new(fault))),
        None => Ok(()),
    }
}

/// Fails if `changed` has an error, and `original` none of that kind. Nodes may have other names by now.
pub(super) fn refuse_new_errors(original: &Analysis, changed: &Analysis) -> Result<(), Obstacle> {
    let codes: Vec<_> =
        original.diagnostics().iter().filter(|it| it.severity == Severity::Error).map(|it| it.code).collect();
    let is_new = |it: &Diagnostic| it.severity == Severity::Error && !codes.contains(&it.code);
    changed.diagnostics().into_iter().find(is_new).map_or(Ok(()), |error| Err(Obstacle::NewFault(Box::new(error))))
}

/// Fails if the model does not work at twice and at three times the old size.
pub(super) fn refuse_other_sizes_failing(fork: &Fork, freed: &FreedAxis) -> Result<(), Obstacle> {
    for factor in [2, 3] {
        let size = freed.old_size.saturating_mul(factor);
        let options = Options { dims: [(freed.dim.name().to_owned(), size)].into(), ..fork.changed.options().clone() };
        refuse_new_faults(&fork.original, &fork.changed.with_options(&options))
            .map_err(|obstacle| Obstacle::AtSize(size, Box::new(obstacle)))?;
    }
    Ok(())
}

/// Fails if a node that the outputs depend on drops the new dim, cuts it short, or gives a shape that is not known.
pub(super) fn refuse_lost_dim(inference: &Inference, freed: &FreedAxis) -> Result<(), Obstacle> {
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
        for result in &results {
            let ty = inference.solved().shown(&result.fact().ty);
            let Some(dims) = ty.dims() else {
                return Err(Obstacle::UnknownShape(node.clone()));
            };
            if let Some(dim) = dims.iter().find(|dim| stops_growing(dim, freed)) {
                return Err(Obstacle::CutShort(node.clone(), dim.clone()));
            }
        }
        let is_lost = !results.is_empty() && !results.iter().any(|value| has_dim(value, &freed.dim));
        if is_lost && !is_meant_to_drop_axes(&item) {
            return Err(Obstacle::Lost(node.clone()));
        }
    }
    Ok(())
}

fn is_meant_to_drop_axes(item: &ItemView<'_>) -> bool {
    [Trait::Reduces, Trait::MultipliesMatrices, Trait::Measures, Trait::Gathers].into_iter().any(|it| item.has(it))
}

fn has_dim(value: &ValueView<'_>, symbol: &Symbol) -> bool {
    let dims = value.fact().ty.dims();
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
