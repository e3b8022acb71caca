//! The draft for what a comparison found.

use tensorlint_graph::Part;

use crate::comparing::{Comparison, FirstDifference, Role, Unknown, Verdict};
use crate::diagnostics::{differs_from_reference, not_compared};
use crate::drafting::{Checked, Draft, Elsewhere};

pub(crate) fn of_comparison<'a>(checked: Checked<'a>, comparison: &Comparison) -> Option<Draft<'a>> {
    match &comparison.verdict {
        // A syntax error has a diagnostic of its own.
        Verdict::Same | Verdict::Unknown(Unknown::Unreadable { role: Role::Candidate, .. }) => None,
        Verdict::Unknown(why) => {
            let message = format!("this model was not compared with its reference: {why}");
            Some(not_compared::DEFINITION.at(checked.model().graph.id.at(Part::Name), message))
        }
        Verdict::Differs { first, .. } => {
            let mut draft = differs_from_reference::DEFINITION.at(first.place, &first.message).fix(first.fix.clone());
            (draft.item, draft.elsewhere) = (checked.inference.item(first.place.item), counterpart(comparison, first));
            Some(match first.shown {
                Some((_, place)) if place != first.place => draft.note(place, "the difference shows here"),
                _ => draft,
            })
        }
    }
}

fn counterpart(comparison: &Comparison, first: &FirstDifference) -> Option<Elsewhere> {
    let (reference, (name, place)) = (comparison.reference.as_ref()?, first.counterpart?);
    Some(Elsewhere {
        path: reference.context().path.clone()?,
        text: reference.text().clone(),
        range: reference.sources().next()?.locate(place)?,
        message: format!("the reference computes {} here", name.quoted()),
    })
}
