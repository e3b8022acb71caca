//! Making values outputs, and cutting out the part between some values and others.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Decl, Edit, Model, Name, Node, Part, Role, TextKind, closest};

use super::Patient;
use super::error::SurgeryError;
use crate::editing::{Definitions, called_functions, defined_by};
use crate::engine::ValueView;

impl Patient<'_> {
    /// The value of the main graph that the user has named.
    pub(super) fn value(&self, name: Name) -> Result<ValueView<'_>, SurgeryError> {
        self.analysis.inference(0).main().own_value(name).ok_or_else(|| {
            let meant = closest(&name, defined_by(&self.model().graph).map(Name::as_str)).map(Name::new);
            SurgeryError::NoSuchValue { name, meant }
        })
    }

    /// The edit that declares a value, with its inferred type, as an input or an output.
    fn declaring(&self, name: Name, role: Role) -> Result<Edit, SurgeryError> {
        let ty = &self.value(name)?.fact().ty;
        if ty.innermost().is_none_or(|tensor| tensor.dtype.is_none()) {
            return Err(SurgeryError::Untyped(name));
        }
        let ty = self.analysis.inference(0).solved().shown(ty);
        let ty = ty.map_dims(|dim| if dim.is_printable() { dim.clone() } else { tensorlint_dims::Dim::UNKNOWN });
        Ok(Edit::AddDecl { graph: self.model().graph.id, role, decl: Decl { name, ty: ty.into(), ..Decl::default() } })
    }
}

fn distinct(names: &[Name]) -> impl Iterator<Item = Name> {
    let mut seen = FxHashSet::default();
    names.iter().copied().filter(move |&name| seen.insert(name))
}

pub(super) fn expose(patient: &Patient<'_>, values: &[Name]) -> Result<Model, SurgeryError> {
    let mut edits = Vec::new();
    for name in distinct(values) {
        if !patient.value(name)?.is_output() {
            edits.push(patient.declaring(name, Role::Output)?);
        }
    }
    patient.edited(&edits)
}

/// A model of all that `outputs` depend on, back to the values of `from` or to the inputs.
pub(super) fn extract(patient: &Patient<'_>, outputs: &[Name], from: &[Name]) -> Result<Model, SurgeryError> {
    let graph = &patient.model().graph;
    let makers = graph.nodes.iter().flat_map(|node| node.outputs.iter().map(move |&name| (name, node)));
    let makers: FxHashMap<Name, &Arc<Node>> = makers.filter(|(name, _)| !from.contains(name)).collect();
    let (mut needed, mut kept, mut pending) = (FxHashSet::default(), FxHashSet::default(), outputs.to_vec());
    while let Some(name) = pending.pop() {
        if !name.is_empty()
            && needed.insert(name)
            && let Some(node) = makers.get(&name).filter(|node| kept.insert(node.id))
        {
            pending.extend(node.inputs.iter().copied().chain(node.subgraphs().flat_map(|graph| graph.captures())));
        }
    }

    let mut edits: Vec<Edit> = graph.outputs.iter().map(|decl| Edit::Remove(decl.id)).collect();
    for name in distinct(outputs) {
        edits.push(patient.declaring(name, Role::Output)?);
    }
    for name in distinct(from) {
        let is_input = patient.value(name)?.definers().iter().any(|item| item.has_role(Role::Input));
        if !needed.contains(&name) {
            return Err(SurgeryError::NotOnTheWay(name));
        } else if !is_input {
            edits.push(patient.declaring(name, Role::Input)?);
        }
    }
    let is_left_out = |decl: &Decl, role: Role| {
        let is_declared_anew = from.contains(&decl.name) || (decl.data.is_none() && outputs.contains(&decl.name));
        !needed.contains(&decl.name) || (role == Role::Local && is_declared_anew)
    };
    for role in [Role::Input, Role::Local] {
        edits.extend(graph.decls(role).iter().filter(|decl| is_left_out(decl, role)).map(|decl| Edit::Remove(decl.id)));
    }
    let mut names = Definitions::of(patient.model());
    for node in graph.nodes.iter() {
        if !kept.contains(&node.id) {
            edits.push(Edit::Remove(node.id));
            continue;
        }
        // It stays for another of its results, and must not give the new input as well.
        for (index, name) in node.outputs.iter().enumerate().filter(|(_, name)| from.contains(name)) {
            edits.push(Edit::Rename(node.id.at(Part::Output(index)), names.take(&format!("{name}_unused"))));
        }
    }

    let mut part = Model { kind: TextKind::Model, ..patient.edited(&edits)? };
    let called = called_functions(&part);
    part.functions = part.functions.iter().filter(|it| called.contains(&(it.domain, it.body.name))).cloned().collect();
    let mut is_broken = part.header.broken;
    part.walk(&mut |graph| is_broken |= graph.nodes.iter().any(|node| node.broken));
    if is_broken { Err(SurgeryError::Unreadable(outputs.first().copied().unwrap_or_default())) } else { Ok(part) }
}
