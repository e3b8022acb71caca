//! What no fix may do, whichever check thought of it.

use rustc_hash::FxHashSet;
use tensorlint_graph::{AttrValue, Edit, ItemId, Name, Part};

use super::Grounds;
use super::functions::Involved;

/// The node or declaration that `edit` changes, or adds something beside.
fn item_of(edit: &Edit) -> Option<ItemId> {
    match edit {
        Edit::InsertBefore(id, _)
        | Edit::InsertAfter(id, _)
        | Edit::Remove(id)
        | Edit::MoveBefore { node: id, .. }
        | Edit::SetOp { node: id, .. }
        | Edit::SetInput { node: id, .. }
        | Edit::TruncateInputs { node: id, .. }
        | Edit::SetAttribute(id, _)
        | Edit::RemoveAttribute(id, _)
        | Edit::SetType(id, _)
        | Edit::SetData(id, _) => Some(*id),
        Edit::Rename(place, _) | Edit::Replace(place, _) => Some(place.item),
        Edit::AddDecl { .. } | Edit::SetOpset { .. } | Edit::SetIrVersion { .. } => None,
    }
}

/// Whether the edits change a function for a caller that has nothing wrong with it.
pub(super) fn reach_other_callers(grounds: Grounds<'_>, edits: &[Edit], involved: &Involved) -> bool {
    let functions = grounds.analysis.function_index(grounds.source);
    edits.iter().filter_map(item_of).any(|item| functions.has_other_callers(item, involved))
}

/// Whether the edits replace or remove an `@attribute`, which is the caller's to choose.
pub(super) fn override_a_reference(grounds: Grounds<'_>, edits: &[Edit]) -> bool {
    let functions = grounds.analysis.function_index(grounds.source);
    edits.iter().any(|edit| match edit {
        Edit::SetAttribute(_, attribute) if matches!(attribute.value, AttrValue::Reference(..)) => false,
        Edit::SetAttribute(node, attribute) => functions.is_reference(*node, attribute.name),
        Edit::RemoveAttribute(node, name) => functions.is_reference(*node, *name),
        _ => false,
    })
}

/// Whether the edits put a constant in the place of an operand that only a binding, or one caller, made constant.
pub(super) fn freeze_an_operand(grounds: Grounds<'_>, edits: &[Edit]) -> bool {
    let mut new_constants = FxHashSet::default();
    for edit in edits {
        match edit {
            Edit::InsertBefore(_, node) if node.is("Constant") => new_constants.extend(node.output(0)),
            Edit::AddDecl { decl, .. } => new_constants.extend([decl.name]),
            _ => {}
        }
    }
    edits.iter().any(|edit| match edit {
        Edit::SetInput { node, index, name } if new_constants.contains(name) => {
            !is_constant_or_absent(grounds, *node, *index)
        }
        _ => false,
    })
}

fn is_constant_or_absent(grounds: Grounds<'_>, node: ItemId, operand: usize) -> bool {
    let written = grounds.analysis.inference(grounds.source).item(node);
    let Some(value) = written.and_then(|item| item.input(operand)) else { return true };
    super::is_written(&value)
        || grounds.declared().agreed(node, |item| item.input(operand)?.fact().constant()).is_some()
}

/// Whether the edits remove, rename or change a value that a part of the model which the text cannot show names.
pub(super) fn touch_a_hidden_name(grounds: Grounds<'_>, edits: &[Edit]) -> bool {
    let hidden = grounds.analysis.document().hidden_names();
    if hidden.is_empty() {
        return false;
    }
    let inference = grounds.analysis.inference(grounds.source);
    let defined_by = |id: ItemId| -> Vec<Name> {
        inference.item(id).map_or(Vec::new(), |item| item.outputs().iter().map(|value| value.name()).collect())
    };
    let (mut lost, mut defined_again) = (Vec::new(), FxHashSet::default());
    for edit in edits {
        match edit {
            Edit::Remove(id) | Edit::SetData(id, _) => lost.extend(defined_by(*id)),
            Edit::SetAttribute(id, _) if inference.item(*id).is_some_and(|item| item.is("Constant")) => {
                lost.extend(defined_by(*id));
            }
            Edit::Rename(place, name) if matches!(place.part, Part::Output(_)) => {
                lost.extend(defined_by(place.item));
                defined_again.insert(*name);
            }
            Edit::InsertBefore(_, node) | Edit::InsertAfter(_, node) => {
                defined_again.extend(node.outputs.iter().copied())
            }
            _ => {}
        }
    }
    lost.iter().any(|name| hidden.contains(*name) && !defined_again.contains(name))
}
