//! Making an input's dim static or dynamic, with Reshape targets and declarations following.
//!
//! What must follow is found by comparing a fork with the model as it was. Declarations follow last, once the change is
//! shown to be right, so that they never cover up a fault.

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Decl, Edit, ItemId, Model, Name, closest};

use super::error::{Obstacle, SurgeryError};
use super::fork::{Fork, FreedAxis};
use super::proof::{self, Pairing, Proof};
use super::{Patient, batch, reach, reshapes, rows};
use crate::editing::pruned;
use crate::engine::{Inference, ScopeView};

pub(super) fn fix_dim(patient: &Patient<'_>, name: Name, size: i64) -> Result<Model, SurgeryError> {
    let symbol = Symbol::named(&name);
    let fixed = |_, dim: &Dim| {
        let written = dim.name()?;
        if written == name.as_str() {
            return Some(Dim::from(size));
        }
        let expression = dim.named_expression().filter(|it| it.symbols().contains(&symbol))?;
        Some(expression.substitute(&|found| (*found == symbol).then(|| Dim::from(size))))
    };
    let mut edits = Vec::new();
    patient.model().walk(&mut |graph| {
        let decls = graph.inputs.iter().chain(graph.outputs.iter()).chain(graph.locals.iter());
        edits.extend(decls.filter_map(|decl| retyped(decl, fixed)));
    });
    if edits.is_empty() {
        return Err(SurgeryError::NoSuchDim(name));
    }
    make_static(patient, &edits).map_err(SurgeryError::UnfitSize)
}

pub(super) fn fix_axis(patient: &Patient<'_>, input: Name, axis: usize, size: i64) -> Result<Model, SurgeryError> {
    let edits = set_axes(patient.model(), &[(input, axis)], &size.into())?;
    make_static(patient, &edits).map_err(SurgeryError::UnfitSize)
}

pub(super) fn free_axes(
    patient: &Patient<'_>,
    axes: &[(String, usize)],
    name: &str,
) -> Result<(Model, Proof), SurgeryError> {
    let (model, dim) = (patient.model(), Dim::named(name));
    let mut axes: Vec<(Name, usize)> = axes.iter().map(|(input, axis)| (Name::new(input), *axis)).collect();
    let edits = set_axes(model, &axes, &dim)?;
    let size_of =
        |&(input, axis): &(Name, usize)| input_dims(model, input).ok()?.get(axis)?.as_i64().filter(|&it| it >= 0);
    let Some((axis, old_size)) = axes.iter().find_map(|it| Some((it.1, size_of(it)?))) else {
        // They are dynamic already, and only get the name.
        let named = make_static(patient, &edits).map_err(SurgeryError::WouldBreak)?;
        let proof = proof::by_one_run(patient, &named, Pairing::ByName).map_err(SurgeryError::Unproved)?;
        return Ok((named, proof));
    };
    if let Some((input, size)) = axes.iter().find_map(|it| Some((it.0, size_of(it).filter(|&size| size != old_size)?)))
    {
        return Err(SurgeryError::UnequalAxes { name: name.into(), input, size, other: old_size });
    }
    // Axes that are dynamic already, under that name or among those asked for, first get the size of the others.
    for decl in model.graph.inputs.iter() {
        let named = decl.ty.dims().unwrap_or_default().iter().enumerate().filter(|(_, written)| **written == dim);
        axes.extend(named.map(|(axis, _)| (decl.name, axis)).filter(|it| !axes.contains(it)).collect::<Vec<_>>());
    }
    let fixed = patient.edited(&set_axes(model, &axes, &old_size.into())?)?;
    let patient = Patient { analysis: patient.analysis.of_model_alone(fixed), ..*patient };
    let edits = set_axes(patient.model(), &axes, &dim)?;
    make_dynamic(&patient, &edits, &FreedAxis { axes, old_size, dim: Symbol::named(name) })
        .map_err(|obstacle| SurgeryError::NotDynamic { axis, obstacle })
}

fn input_dims(model: &Model, name: Name) -> Result<&[Dim], SurgeryError> {
    let inputs = model.graph.inputs.iter();
    match inputs.clone().find(|decl| decl.name == name) {
        Some(decl) => Ok(decl.ty.dims().filter(|_| decl.data.is_none()).unwrap_or_default()),
        None => Err(SurgeryError::NoSuchInput {
            name,
            meant: closest(&name, inputs.map(|it| it.name.as_str())).map(Name::new),
        }),
    }
}

fn set_axes(model: &Model, axes: &[(Name, usize)], to: &Dim) -> Result<Vec<Edit>, SurgeryError> {
    for &(input, axis) in axes {
        if axis >= input_dims(model, input)?.len() {
            return Err(SurgeryError::NoSuchAxis { input, axis });
        }
    }
    let changed = |decl: &Decl| retyped(decl, |axis, _| axes.contains(&(decl.name, axis)).then(|| to.clone()));
    Ok(model.graph.inputs.iter().filter_map(|decl| changed(decl)).collect())
}

fn make_static(patient: &Patient<'_>, edits: &[Edit]) -> Result<Model, Obstacle> {
    let mut fork = Fork::new(patient);
    fork.apply(edits)?;
    reshapes::follow(&mut fork, None)?;
    reach::refuse_new_faults(&fork.original, &fork.changed)?;
    with_declarations(&fork)
}

fn make_dynamic(patient: &Patient<'_>, edits: &[Edit], freed: &FreedAxis) -> Result<(Model, Proof), Obstacle> {
    if freed.old_size != 1 {
        return follow_the_size(patient, edits, freed);
    }
    // The batch cannot be followed into a loop, or past a shape that is not known. Its size may be.
    follow_the_batch(patient, edits, freed)
        .or_else(|obstacle| follow_the_size(patient, edits, freed).map_err(|_| obstacle))
}

/// Rewrites every node that a batch of 1 reaches.
fn follow_the_batch(patient: &Patient<'_>, edits: &[Edit], freed: &FreedAxis) -> Result<(Model, Proof), Obstacle> {
    let mut fork = Fork::new(patient);
    let batched = batch::batched(patient.guaranteed().inference(0), &freed.axes)?;
    fork.go_on_with(pruned(patient.model(), batched.apply(edits).ok_or(Obstacle::Inapplicable)?, patient.hidden));
    reach::refuse_new_faults(&fork.original, &fork.changed)?;
    let proof = rows::compare(patient, &fork, freed, None)?;
    Ok((with_declarations(&fork)?, proof))
}

/// Changes only the constant targets of Reshape nodes.
fn follow_the_size(patient: &Patient<'_>, edits: &[Edit], freed: &FreedAxis) -> Result<(Model, Proof), Obstacle> {
    let mut fork = Fork::new(patient);
    fork.apply(edits)?;
    let guessed = reshapes::follow(&mut fork, Some(freed.old_size))?;
    reach::refuse_new_faults(&fork.original, &fork.changed)?;
    reach::refuse_other_sizes_failing(&fork, freed)?;
    reach::refuse_lost_dim(fork.after(), freed)?;
    // A size of 1 leaves no trace in the shapes, so only running the model shows where it went.
    let needs_rows = freed.old_size == 1 || guessed.is_some();
    let is_a_batch = freed.dim.name().to_lowercase().contains("batch");
    let proof = if needs_rows || (patient.always_runs && is_a_batch) {
        rows::compare(patient, &fork, freed, guessed)?
    } else if patient.always_runs {
        proof::by_one_run(patient, fork.model(), Pairing::ByName).map(|_| Proof::AtOldSize)?
    } else {
        Proof::None
    };
    Ok((with_declarations(&fork)?, proof))
}

/// The edit that gives each axis of a declaration the dim that `change` has for it, if that changes anything.
fn retyped(decl: &Decl, change: impl Fn(usize, &Dim) -> Option<Dim>) -> Option<Edit> {
    let mut ty = decl.ty.as_ref().clone();
    for (axis, dim) in ty.dims_mut()?.iter_mut().enumerate() {
        if let Some(changed) = change(axis, dim) {
            *dim = changed;
        }
    }
    (decl.data.is_none() && ty != *decl.ty).then_some(Edit::SetType(decl.id, ty))
}

/// The changed model, with each declared dim whose inferred size has changed brought into line.
fn with_declarations(fork: &Fork) -> Result<Model, Obstacle> {
    let by_graph = |inference| {
        let mut scopes: FxHashMap<ItemId, Vec<ScopeView<'_>>> = FxHashMap::default();
        for scope in Inference::scopes(inference).into_iter().filter(ScopeView::is_under_main) {
            scopes.entry(scope.graph().id).or_default().push(scope);
        }
        scopes
    };
    let (before, after, mut edits) = (by_graph(fork.before()), by_graph(fork.after()), Vec::new());
    fork.model().walk(&mut |graph| {
        let Some(scopes) = after.get(&graph.id) else { return };
        let inputs = graph.inputs.iter().filter(|_| !scopes[0].is_main());
        for decl in inputs.chain(graph.outputs.iter()).chain(graph.locals.iter()) {
            let old = before.get(&graph.id).and_then(|scopes| inferred_dims(fork.before(), &scopes[0], decl));
            let in_each: Vec<_> = scopes.iter().filter_map(|scope| inferred_dims(fork.after(), scope, decl)).collect();
            let Some(new) = in_each.first() else { continue };
            edits.extend(retyped(decl, |axis, declared| match &new[axis] {
                // A function's declarations must hold for all its calls.
                dim if in_each.iter().any(|other| other[axis] != *dim) => Some(Dim::UNKNOWN),
                dim if old.as_ref().is_some_and(|old| old[axis] == *dim) => None,
                dim if dim.is_printable() => Some(dim.clone()),
                _ => declared.as_i64().map(|_| Dim::UNKNOWN),
            }));
        }
    });
    fork.model().apply(&edits).ok_or(Obstacle::Inapplicable)
}

/// The dims of the value that `decl` declares, if they are as many as it has.
fn inferred_dims(inference: &Inference, scope: &ScopeView<'_>, decl: &Decl) -> Option<Vec<Dim>> {
    let dims = inference.solved().shown(&scope.value(decl.name)?.fact().ty).dims()?.to_vec();
    (dims.len() == decl.ty.dims()?.len()).then_some(dims)
}
