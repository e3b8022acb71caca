//! What no fix may do, whichever check thought of it.

use rustc_hash::FxHashSet;
use tensorlint_graph::{AttrValue, Edit, ItemId, Name, Part};

use super::grounds::ModelGrounds;
use crate::editing::Grounds;
use crate::editing::InvolvedCalls;

/// Whether the edits change a function for a caller that has nothing wrong with it.
pub(super) fn reach_other_callers(grounds: ModelGrounds<'_>, edits: &[Edit], involved: &InvolvedCalls) -> bool {
    let functions = grounds.analysis.function_index(grounds.source);
    edits.iter().any(|edit| functions.has_other_callers(edit.item(), involved))
}

/// Whether the edits replace or remove an `@attribute`, which is the caller's to choose.
pub(super) fn override_a_reference(grounds: ModelGrounds<'_>, edits: &[Edit]) -> bool {
    let functions = grounds.analysis.function_index(grounds.source);
    edits.iter().any(|edit| match edit {
        Edit::SetAttribute(_, attribute) if matches!(attribute.value, AttrValue::Reference(..)) => false,
        Edit::SetAttribute(node, attribute) => functions.is_reference(*node, attribute.name),
        Edit::RemoveAttribute(node, name) => functions.is_reference(*node, *name),
        _ => false,
    })
}

/// Whether the edits put a constant in the place of an operand that only a binding, or one caller, made constant.
pub(super) fn freeze_an_operand(grounds: ModelGrounds<'_>, edits: &[Edit]) -> bool {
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

fn is_constant_or_absent(grounds: ModelGrounds<'_>, node: ItemId, operand: usize) -> bool {
    let written = grounds.analysis.inference(grounds.source).item(node);
    let Some(value) = written.and_then(|item| item.input(operand)) else { return true };
    value.is_written() || grounds.declared().agreed(node, |item| item.input(operand)?.fact().constant()).is_some()
}

/// Whether the edits remove, rename or change a value that a part of the model which the text cannot show names.
pub(super) fn touch_a_hidden_name(grounds: ModelGrounds<'_>, edits: &[Edit]) -> bool {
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
