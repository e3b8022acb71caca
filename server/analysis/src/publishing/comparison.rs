//! The draft for what a comparison found.

use crate::comparing::{Comparison, Verdict};
use crate::diagnostics::differs_from_reference;
use crate::drafting::{Checked, Draft, Elsewhere};

pub(crate) fn first_difference<'a>(checked: Checked<'a>, comparison: &Comparison) -> Option<Draft<'a>> {
    let Verdict::Differs { first, .. } = &comparison.verdict else { return None };
    let mut draft = differs_from_reference::DEFINITION.at(first.place, &first.message).fix(first.fix.clone());
    draft.item = checked.inference.item(first.place.item);
    if let Some(place) = first.shown_at {
        draft = draft.note(place, "the difference shows here");
    }
    let reference = &comparison.reference;
    draft.elsewhere = first.counterpart.and_then(|(name, place)| {
        Some(Elsewhere {
            path: reference.context().path.clone()?,
            text: reference.text().clone(),
            range: reference.sources().next()?.locate(place)?,
            message: format!("the reference computes {} here", name.quoted()),
        })
    });
    Some(draft)
}
