//! Keeping the sizes that a file prints true through a repair that changes them.

use std::collections::BTreeMap;

use tensorlint_dims::Dim;
use tensorlint_formats::TextEdit;
use tensorlint_graph::{Edit, Part};

use super::Subject;
use crate::{Control, Finding, Inference, ScopeView};

pub(super) struct Reprinted {
    pub edits: Vec<TextEdit>,
    /// Of the model after the repair.
    pub inference: Inference,
}

/// `edits`, and those that correct each printed size which is false after them. They must add and remove no item, so
/// that ids mean the same before and after.
pub(super) fn reprinted(subject: Subject<'_>, edits: Vec<Edit>) -> Option<Reprinted> {
    let (mut document, mut inference) = (subject.document.clone(), subject.inference.clone());
    document.apply(&subject.source.spell(&edits)?);
    let model = document.sources().nth(subject.index)?.model();
    inference.update(model, subject.inference.options(), &mut Control::default()).ok()?;
    let mut sizes = BTreeMap::new();
    for item in inference.scopes().iter().flat_map(ScopeView::noted) {
        for finding in item.findings() {
            let Finding::Declared { name, declaration, .. } = *finding else { continue };
            let (value, (_, claim)) = (item.scope().value(name)?, item.scope().item(declaration)?.decl()?);
            let pairs = value.fact().shape().zip(claim.ty.shape()).filter(|(a, b)| a.len() == b.len());
            let pairs = pairs.into_iter().flat_map(|(inferred, printed)| inferred.iter().map(Dim::as_i64).zip(printed));
            for (axis, (size, printed)) in pairs.enumerate() {
                let size = size.filter(|&size| printed.as_i64().is_some_and(|printed| printed != size));
                sizes.extend(size.map(|size| (declaration.at(Part::Dim(axis)), size.to_string())));
            }
        }
    }
    let all: Vec<_> = edits.into_iter().chain(sizes.into_iter().map(|(at, size)| Edit::Replace(at, size))).collect();
    Some(Reprinted { edits: subject.source.spell(&all)?, inference })
}
