//! Correcting declarations that the graph contradicts.

use std::collections::BTreeMap;

use tensorlint_dims::{Comparison, Dim, SymbolKind};
use tensorlint_graph::{Edit, ItemId, Name, Role, Type};

use super::{Kind, Report};
use crate::fixes::Grounds;
use crate::{ItemView, Repair, ScopeView};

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
pub(super) struct Corrections(BTreeMap<ItemId, Stale>);

impl Corrections {
    /// Those of `report`, and of the reports that are merged into it.
    pub fn of(report: &Report<'_>) -> Corrections {
        let mut stale = BTreeMap::new();
        let mismatches = [report].into_iter().chain(&report.merged).filter(|report| report.kind == Kind::Declaration);
        for lead in mismatches.filter_map(|report| report.leads.first()) {
            let (value, found) = (&lead.value, &lead.value.fact().ty);
            for (role, decl) in value.declarations().iter().filter_map(ItemView::decl) {
                if corrected(&decl.ty, found) != decl.ty {
                    let is_model_output = role == Role::Output && value.scope().is_main();
                    let (declared, found) = (decl.ty.clone(), found.clone());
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
    pub fn edits(&self, grounds: Grounds<'_>) -> Option<Vec<Edit>> {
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

    /// The repair that makes the declarations true.
    pub fn into_repair(self, safe: bool) -> Repair {
        Repair::later(move |grounds| {
            let edits = self.edits(grounds)?;
            let title = match &edits[..] {
                [Edit::SetType(id, ty)] => format!("Declare {} as {ty}", self.0.get(id)?.name.quoted()),
                _ => format!("Correct the {} declarations", edits.len()),
            };
            Some(Repair::Graph { title, safe, edits })
        })
    }
}

impl Stale {
    fn mended(&self, truth: &Type) -> Type {
        let mut ty = corrected(&self.declared, truth);
        // A size that is false at the bound sizes is not contradicted by the dim's name, which is what it should be.
        let false_parts = corrected(&self.declared, &self.found);
        if let Some(dims) = ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut())
            && let (Some(declared), Some(found)) = (dims_of(&self.declared), dims_of(&false_parts))
            && declared.len() == dims.len()
            && found.len() == dims.len()
        {
            for axis in (0..dims.len()).filter(|&axis| declared[axis] != found[axis]) {
                dims[axis] = dims_of(truth).map_or(Dim::UNKNOWN, |truth| spellable(&truth[axis]));
            }
        }
        ty
    }
}

/// The edits that free each declared number which `edits` turn into a size that follows the inputs.
pub(super) fn following_sizes(grounds: Grounds<'_>, edits: &[Edit]) -> Option<Vec<Edit>> {
    let unbound = grounds.analysis.unbound();
    let (source, before) = unbound.models().nth(grounds.source)?;
    let edited = unbound.edited(&source.spell(edits)?);
    let after = edited.inference(grounds.source);
    let mut freed = BTreeMap::new();
    for (old, new) in before.scopes().iter().zip(after.scopes()).filter(|(old, _)| old.is_under_main()) {
        let graph = old.graph();
        for decl in graph.outputs.iter().chain(graph.locals.iter()).filter(|decl| decl.data.is_none()) {
            let found = |scope: &ScopeView<'_>| Some(scope.value(decl.name)?.fact().ty.clone());
            let (Some(was), Some(now)) = (found(old), found(&new)) else { continue };
            let ty = with_freed_sizes(&decl.ty, &was, &after.solved().shown(&now));
            if ty != decl.ty {
                freed.insert(decl.id, Edit::SetType(decl.id, ty));
            }
        }
    }
    Some(freed.into_values().collect())
}

fn with_freed_sizes(declared: &Type, was: &Type, now: &Type) -> Type {
    let mut ty = declared.clone();
    if let Some(dims) = ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut())
        && let (Some(was), Some(now)) = (dims_of(was), dims_of(now))
    {
        for ((dim, was), now) in dims.iter_mut().zip(was).zip(now) {
            if dim.as_i64().is_some() && now.as_i64().is_none() && now != was {
                *dim = spellable(now);
            }
        }
    }
    ty
}

fn dims_of(ty: &Type) -> Option<&[Dim]> {
    ty.innermost()?.shape.as_deref()
}

fn forget_unguaranteed_sizes(ty: &mut Type, guaranteed: &Type) {
    let Some(dims) = ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut()) else { return };
    match dims_of(guaranteed) {
        Some(sure) if sure.len() == dims.len() => dims.clone_from_slice(sure),
        _ => dims.fill(Dim::UNKNOWN),
    }
}

/// `declared` with what contradicts `inferred` replaced. The user's own dim names stay.
pub(super) fn corrected(declared: &Type, inferred: &Type) -> Type {
    let is_same_kind = std::mem::discriminant(declared) == std::mem::discriminant(inferred);
    let mut ty = if is_same_kind || *inferred == Type::Unknown { declared.clone() } else { inferred.without_shape() };
    let (Some(tensor), Some(truth)) = (ty.innermost_mut(), inferred.innermost()) else { return ty };
    tensor.dtype = truth.dtype.or(tensor.dtype);
    match (&mut tensor.shape, &truth.shape) {
        (Some(dims), Some(truth)) if dims.len() == truth.len() => {
            for (dim, truth) in dims.iter_mut().zip(truth) {
                if dim.as_i64().is_some_and(|size| size >= 0) && dim.compare(truth) == Comparison::Different {
                    *dim = spellable(truth);
                }
            }
        }
        (dims, Some(truth)) if dims.is_some() || !is_same_kind => *dims = Some(truth.iter().map(spellable).collect()),
        _ => {}
    }
    ty
}

/// `inferred` as a declaration can spell it.
pub(super) fn spelled(inferred: &Type) -> Type {
    corrected(&Type::Unknown, inferred)
}

fn spellable(dim: &Dim) -> Dim {
    let is_name = dim.as_symbol().is_some_and(|symbol| symbol.kind() == SymbolKind::Named);
    if is_name || dim.as_i64().is_some() { dim.clone() } else { Dim::UNKNOWN }
}
