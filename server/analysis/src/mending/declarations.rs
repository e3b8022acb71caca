//! Correcting declarations that the graph contradicts.

use std::collections::BTreeMap;

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::{Edit, ItemId, Name, Role, Type};

use crate::drafting::{Draft, Merging};
use crate::editing::{Fix, Grounds};
use crate::engine::ItemView;

/// A declaration that is false.
#[derive(Clone)]
struct Stale {
    name: Name,
    declared: Type,
    /// What the value is found to be, perhaps only under bindings or in one call. It tells which parts are false.
    found: Type,
    is_model_output: bool,
}

/// The false declarations of one fault.
#[derive(Clone)]
pub(crate) struct Corrections(BTreeMap<ItemId, Stale>);

impl Corrections {
    /// Those of `draft`, and of the drafts that are merged into it.
    pub fn of(draft: &Draft<'_>) -> Corrections {
        let mut stale = BTreeMap::new();
        let mismatches = draft.with_merged().filter(|draft| draft.merging == Merging::Declaration);
        for lead in mismatches.filter_map(|draft| draft.leads.first()) {
            let (value, found) = (&lead.value, &lead.value.fact().ty);
            for (role, decl) in value.declarations().iter().filter_map(ItemView::decl) {
                if corrected(&decl.ty, found) != *decl.ty {
                    let is_model_output = role == Role::Output && value.scope().is_main();
                    let (declared, found) = (decl.ty.as_ref().clone(), found.clone());
                    stale.insert(decl.id, Stale { name: decl.name, declared, found, is_model_output });
                }
            }
        }
        Corrections(stale)
    }

    /// An output's type is a promise to the model's callers, so it may be the graph that is wrong.
    pub fn are_safe(&self) -> bool {
        self.0.values().all(|stale| !stale.is_model_output)
    }

    /// The edits that replace each false part with what holds for every input and in every call.
    pub fn edits(&self, grounds: &dyn Grounds) -> Option<Vec<Edit>> {
        let mut edits = Vec::new();
        for (&id, stale) in &self.0 {
            let mut truth = grounds.declared().type_at(id, stale.name)?;
            if !stale.is_model_output {
                let guaranteed = grounds.guaranteed().type_at(id, stale.name)?;
                forget_unguaranteed_sizes(&mut truth, &guaranteed);
            }
            edits.push(Edit::SetType(id, stale.mended(&truth)));
        }
        Some(edits)
    }

    /// The fix that makes the declarations true.
    pub fn into_fix(self, safe: bool) -> Fix {
        Fix::later(move |grounds| {
            let edits = self.edits(grounds)?;
            let title = match &edits[..] {
                [Edit::SetType(id, ty)] => format!("Declare {} as {ty}", self.0.get(id)?.name.quoted()),
                _ => format!("Correct the {} declarations", edits.len()),
            };
            Some(Fix::Graph { title, safe, edits })
        })
    }
}

impl Stale {
    fn mended(&self, truth: &Type) -> Type {
        let mut ty = corrected(&self.declared, truth);
        // A size that is false at the bound sizes is not contradicted by the dim's name, which is what it should be.
        let false_parts = corrected(&self.declared, &self.found);
        if let Some(dims) = ty.dims_mut()
            && let (Some(declared), Some(found)) = (self.declared.dims(), false_parts.dims())
            && declared.len() == dims.len()
            && found.len() == dims.len()
        {
            for axis in (0..dims.len()).filter(|&axis| declared[axis] != found[axis]) {
                dims[axis] = truth.dims().map_or(Dim::UNKNOWN, |truth| declarable(&truth[axis]));
            }
        }
        ty
    }
}

/// The edits that free each declared number which `edits` turn into a size that follows the inputs.
pub(super) fn following_sizes(grounds: &dyn Grounds, edits: &[Edit]) -> Option<Vec<Edit>> {
    let before = grounds.declared().inference;
    let after = before.of_edited(&before.model().apply(edits)?);
    let mut freed = BTreeMap::new();
    for (old, new) in before.scopes().iter().zip(after.scopes()).filter(|(old, _)| old.is_under_main()) {
        let graph = old.graph();
        for decl in graph.outputs.iter().chain(graph.locals.iter()).filter(|decl| decl.data.is_none()) {
            let (Some(was), Some(now)) = (old.value(decl.name), new.value(decl.name)) else { continue };
            let ty = with_freed_sizes(&decl.ty, &was.fact().ty, &after.solved().shown(&now.fact().ty));
            if ty != *decl.ty {
                freed.insert(decl.id, Edit::SetType(decl.id, ty));
            }
        }
    }
    Some(freed.into_values().collect())
}

fn with_freed_sizes(declared: &Type, was: &Type, now: &Type) -> Type {
    let mut ty = declared.clone();
    if let (Some(dims), Some(was), Some(now)) = (ty.dims_mut(), was.dims(), now.dims()) {
        for ((dim, was), now) in dims.iter_mut().zip(was).zip(now) {
            if dim.as_i64().is_some() && now.as_i64().is_none() && now != was {
                *dim = declarable(now);
            }
        }
    }
    ty
}

fn forget_unguaranteed_sizes(ty: &mut Type, guaranteed: &Type) {
    let Some(dims) = ty.dims_mut() else { return };
    match guaranteed.dims() {
        Some(sure) if sure.len() == dims.len() => dims.clone_from_slice(sure),
        _ => dims.fill(Dim::UNKNOWN),
    }
}

/// `declared` with what contradicts `inferred` replaced. The user's own dim names stay.
pub(crate) fn corrected(declared: &Type, inferred: &Type) -> Type {
    let is_same_kind = std::mem::discriminant(declared) == std::mem::discriminant(inferred);
    let mut ty = if is_same_kind || *inferred == Type::Unknown { declared.clone() } else { inferred.without_shape() };
    let (Some(tensor), Some(truth)) = (ty.innermost_mut(), inferred.innermost()) else { return ty };
    tensor.dtype = truth.dtype.or(tensor.dtype);
    match (&mut tensor.shape, &truth.shape) {
        (Some(dims), Some(truth)) if dims.len() == truth.len() => {
            for (dim, truth) in dims.iter_mut().zip(truth) {
                if dim.as_i64().is_some_and(|size| size >= 0) && dim.compare(truth) == Comparison::Different {
                    *dim = declarable(truth);
                }
            }
        }
        (dims, Some(truth)) if dims.is_some() || !is_same_kind => *dims = Some(truth.iter().map(declarable).collect()),
        _ => {}
    }
    ty
}

/// `dim` if it is a number or a name, which is all that a declaration can hold.
fn declarable(dim: &Dim) -> Dim {
    if dim.name().is_some() || dim.as_i64().is_some() { dim.clone() } else { Dim::UNKNOWN }
}
