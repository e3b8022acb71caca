//! Renaming a value or a dim everywhere, unless that would change what the model means.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::HiddenNames;
use tensorlint_graph::{Edit, Graph, Model, Name, Part, Role};

use super::Patient;
use super::error::SurgeryError;
use crate::engine::ValueView;

const ROLES: [Role; 3] = [Role::Input, Role::Output, Role::Local];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RenameError {
    #[error("a name cannot be empty")]
    Empty,
    #[error("{} already names a value here", .0.quoted())]
    ValueTaken(Name),
    #[error("{} already names a dim, and the two would become one", .0.quoted())]
    DimTaken(Name),
    #[error("{} already names an operator of this domain", .0.quoted())]
    OpTaken(Name),
    #[error("{} is also read by the model's training_info or by a list of graphs, which the text cannot show", .0.quoted())]
    Hidden(Name),
    #[error("this change cannot be written in this file's syntax")]
    Unwritable,
}

/// Each old name is that of a value of the main graph or, failing that, of a dim.
pub(super) fn rename_all(patient: &Patient<'_>, names: &[(String, String)]) -> Result<Model, SurgeryError> {
    let mut inference = patient.analysis.as_written(0).clone();
    for (old, new) in names.iter().map(|(old, new)| (Name::new(old), Name::new(new))) {
        let edits = match inference.main().own_value(old) {
            _ if new.is_empty() => Err(RenameError::Empty),
            Some(_) if new == old => continue,
            Some(value) => rename_value(&value, new, patient.hidden),
            None => rename_dim(inference.model(), old, new),
        };
        let edits = edits.map_err(|cause| SurgeryError::NotRenamed { old, cause })?;
        let renamed = inference.model().apply(&edits).filter(|_| !edits.is_empty());
        let missing = || patient.value(old).err().unwrap_or(SurgeryError::NoSuchValue { name: old, meant: None });
        inference = inference.of_edited(&renamed.ok_or_else(missing)?);
    }
    Ok(inference.model().clone())
}

pub fn rename_value(value: &ValueView<'_>, new: Name, hidden: &HiddenNames) -> Result<Vec<Edit>, RenameError> {
    if is_taken(value, new) {
        return Err(RenameError::ValueTaken(new));
    } else if hidden.is_read(value.name()) {
        return Err(RenameError::Hidden(value.name()));
    }
    Ok(value.mentions().into_iter().map(|(place, _)| Edit::Rename(place, new)).collect())
}

/// Whether `name` is in use in the value's graph, one around it or one inside it. ONNX lets no name shadow another.
fn is_taken(value: &ValueView<'_>, name: Name) -> bool {
    let mut scope = value.scope();
    let mut is_found = false;
    scope.graph().walk(&mut |graph| is_found |= mentions(graph, name));
    while let Some(parent) = scope.parent().filter(|_| scope.function().is_none()) {
        scope = parent.scope();
        is_found |= mentions(scope.graph(), name);
    }
    is_found
}

fn mentions(graph: &Graph, name: Name) -> bool {
    ROLES.iter().any(|&role| graph.decls(role).iter().any(|decl| decl.name == name))
        || graph.nodes.iter().any(|node| node.inputs.contains(&name) || node.outputs.contains(&name))
}

/// Dim names are model-wide, and may stand inside expressions.
pub fn rename_dim(model: &Model, old: Name, new: Name) -> Result<Vec<Edit>, RenameError> {
    let (symbol, mut edits, mut is_taken) = (Symbol::named(&old), Vec::new(), false);
    let renamed = |written: &str| {
        if written == old.as_str() {
            return Some(new);
        }
        let expression = Dim::named(written).named_expression().filter(|it| it.symbols().contains(&symbol))?;
        Some(Name::new(&expression.substitute(&|found| (*found == symbol).then(|| Dim::named(&new))).to_string()))
    };
    model.walk(&mut |graph| {
        for decl in ROLES.iter().flat_map(|&role| graph.decls(role).iter()) {
            let dims = decl.ty.dims().unwrap_or_default().iter().enumerate();
            for (axis, written) in dims.filter_map(|(axis, dim)| Some((axis, dim.name()?))) {
                is_taken |= written == new.as_str();
                edits.extend(renamed(written).map(|name| Edit::Rename(decl.id.at(Part::Dim(axis)), name)));
            }
        }
    });
    if is_taken && !edits.is_empty() { Err(RenameError::DimTaken(new)) } else { Ok(edits) }
}
