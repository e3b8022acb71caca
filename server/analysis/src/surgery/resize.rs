//! Making an input's dim static or dynamic, with Reshape targets and declarations following.
//!
//! What must follow is found by comparing a fork with the model as it was. Declarations follow last, once the change is
//! shown to be right, so that they never cover up a fault.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Decl, Edit, Model, Name};

use super::error::{Obstacle, SurgeryError};
use super::fork::{Fork, FreedAxis, own_scopes};
use super::{reach, reshapes, rows};
use crate::analysis::Analysis;
use crate::engine::{Inference, ScopeView};

pub(super) fn fix_dim(analysis: &Analysis, model: &Model, name: Name, size: i64) -> Result<Vec<Edit>, SurgeryError> {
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
    model.walk(&mut |graph| {
        let decls = graph.inputs.iter().chain(graph.outputs.iter()).chain(graph.locals.iter());
        edits.extend(decls.filter_map(|decl| retyped(decl, fixed)));
    });
    if edits.is_empty() {
        return Err(SurgeryError::NoSuchDim(name));
    }
    make_static(Fork::new(analysis, model), edits).map_err(SurgeryError::UnfitSize)
}

pub(super) fn fix_axis(
    analysis: &Analysis,
    model: &Model,
    input: Name,
    axis: usize,
    size: i64,
) -> Result<Vec<Edit>, SurgeryError> {
    let edit = set_axis(model, input, axis, &size.into())?;
    make_static(Fork::new(analysis, model), vec![edit]).map_err(SurgeryError::UnfitSize)
}

pub(super) fn free_axis(
    analysis: &Analysis,
    model: &Model,
    inputs: Vec<Name>,
    axis: usize,
    dim: Symbol,
) -> Result<Vec<Edit>, SurgeryError> {
    let mut edits = Vec::new();
    for &input in &inputs {
        edits.push(set_axis(model, input, axis, &dim.clone().into())?);
    }
    let first = inputs.first().copied().unwrap_or_default();
    let declared = model.graph.inputs.iter().find(|decl| decl.name == first);
    let old_size = declared.and_then(|decl| decl.ty.dims()?.get(axis)?.as_i64());
    let old_size = old_size.ok_or(SurgeryError::NoSuchAxis { input: first, axis })?;
    make_dynamic(Fork::new(analysis, model), edits, &FreedAxis { inputs, axis, old_size, dim })
        .map_err(|obstacle| SurgeryError::NotDynamic { axis, obstacle })
}

fn set_axis(model: &Model, input: Name, axis: usize, to: &Dim) -> Result<Edit, SurgeryError> {
    let decl = model.graph.inputs.iter().find(|decl| decl.name == input);
    let edit = decl.and_then(|decl| retyped(decl, |at, _| (at == axis).then(|| to.clone())));
    edit.ok_or(SurgeryError::NoSuchAxis { input, axis })
}

fn make_static(mut fork: Fork, edits: Vec<Edit>) -> Result<Vec<Edit>, Obstacle> {
    fork.apply(edits)?;
    reshapes::follow(&mut fork, None)?;
    reach::refuse_new_faults(&fork.original, &fork.changed)?;
    let declarations = declarations(&fork);
    Ok(fork.finish(declarations))
}

fn make_dynamic(mut fork: Fork, edits: Vec<Edit>, freed: &FreedAxis) -> Result<Vec<Edit>, Obstacle> {
    fork.apply(edits)?;
    let guessed = reshapes::follow(&mut fork, Some(freed.old_size))?;
    reach::refuse_new_faults(&fork.original, &fork.changed)?;
    reach::refuse_other_sizes_failing(&fork, freed)?;
    reach::refuse_lost_dim(fork.after(), freed)?;
    // A size of 1 leaves no trace in the shapes, so only running the model shows where it went.
    if freed.old_size == 1 || guessed.is_some() {
        rows::compare(&fork, freed, guessed)?;
    }
    let declarations = declarations(&fork);
    Ok(fork.finish(declarations))
}

/// The edit that gives each axis of a declaration the dim that `change` has for it, if that changes anything.
fn retyped(decl: &Decl, change: impl Fn(usize, &Dim) -> Option<Dim>) -> Option<Edit> {
    let mut ty = decl.ty.clone();
    for (axis, dim) in ty.dims_mut()?.iter_mut().enumerate() {
        if let Some(changed) = change(axis, dim) {
            *dim = changed;
        }
    }
    (decl.data.is_none() && ty != decl.ty).then_some(Edit::SetType(decl.id, ty))
}

/// The edits that bring each declared dim whose inferred size has changed into line.
fn declarations(fork: &Fork) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (old, new) in own_scopes(fork.before()).iter().zip(own_scopes(fork.after())) {
        let graph = new.graph();
        let inputs = graph.inputs.iter().filter(|_| !new.is_main());
        for decl in inputs.chain(graph.outputs.iter()).chain(graph.locals.iter()) {
            let (Some(old), Some(new)) =
                (inferred_dims(fork.before(), old, decl), inferred_dims(fork.after(), &new, decl))
            else {
                continue;
            };
            edits.extend(retyped(decl, |axis, declared| match &new[axis] {
                dim if *dim == old[axis] => None,
                dim if dim.is_printable() => Some(dim.clone()),
                _ => declared.as_i64().map(|_| Dim::UNKNOWN),
            }));
        }
    }
    edits
}

/// The dims of the value that `decl` declares, if they are as many as it has.
fn inferred_dims(inference: &Inference, scope: &ScopeView<'_>, decl: &Decl) -> Option<Vec<Dim>> {
    let dims = inference.solved().shown(&scope.value(decl.name)?.fact().ty).dims()?.to_vec();
    (dims.len() == decl.ty.dims()?.len()).then_some(dims)
}
