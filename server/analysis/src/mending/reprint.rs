//! Keeping the sizes that another framework's file prints true, through a fix that changes them.

use std::collections::BTreeMap;

use tensorlint_formats::TextEdit;
use tensorlint_graph::{Edit, Part};

use crate::drafting::Checked;
use crate::engine::{Inference, ItemFault, ScopeView};

pub(crate) struct Reprinted {
    pub edits: Vec<TextEdit>,
    /// Of the model after the fix.
    pub inference: Inference,
}

/// `edits`, and those that correct each printed size which is false after them. They must add and remove no item, so
/// that ids mean the same before and after.
pub(crate) fn reprinted(checked: Checked<'_>, mut edits: Vec<Edit>) -> Option<Reprinted> {
    let mut document = checked.document.clone();
    document.apply(&checked.source.spell(&edits)?);
    let inference = checked.inference.of_edited(document.source(checked.index)?.model());
    let mut sizes = BTreeMap::new();
    for item in inference.scopes().iter().flat_map(ScopeView::noted) {
        for fault in item.faults() {
            let ItemFault::Declared { name, declaration, .. } = *fault else { continue };
            let inferred = item.scope().value(name)?.shape().unwrap_or_default();
            let printed = item.scope().item(declaration)?.decl()?.1.ty.shape().unwrap_or_default();
            for axis in (0..printed.len()).filter(|_| inferred.len() == printed.len()) {
                if let (Some(size), Some(old)) = (inferred[axis].as_i64(), printed[axis].as_i64())
                    && size != old
                {
                    sizes.insert(declaration.at(Part::Dim(axis)), size.to_string());
                }
            }
        }
    }
    edits.extend(sizes.into_iter().map(|(place, size)| Edit::Replace(place, size)));
    Some(Reprinted { edits: checked.source.spell(&edits)?, inference })
}
