//! What each step of a trail says.

use tensorlint_graph::{Part, Place};
use tensorlint_ops::Aspect;

use super::lead::{Lead, Observed};
use super::step::{Effect, Step};

/// A place and what happened there.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub place: Place,
    pub message: String,
}

pub(super) fn note(step: &Step<'_>) -> Note {
    if step.item.node().is_none() || step.effect == Effect::Wrote {
        return origin_note(step);
    }
    let lead = &step.lead;
    let (op, name, ty, it) = (step.item.op_name().plain(), lead.value.quoted(), lead.value.type_name(), lead.shown());
    let observed = lead.observed();
    let same_source = step.sources.iter().find(|source| source.observed() == observed);
    let message = match (lead.aspect, same_source) {
        (Aspect::DType, _) => format!("{op} makes {name} {it}"),
        (Aspect::Rank, _) => format!("{op} makes {name} {ty}, of rank {it}"),
        (Aspect::Dim(axis), _) if !step.is_change() => format!("{op} leaves {it} on axis {axis}: {name} is {ty}"),
        (Aspect::Dim(axis), Some(source)) if source.aspect == lead.aspect => {
            format!("{op} puts {it} from {} on axis {axis}: {name} is {ty}", source.value.quoted())
        }
        (Aspect::Dim(axis), Some(source)) => {
            format!("{op} puts {it} on axis {axis}, from {}: {name} is {ty}", noun(source))
        }
        (Aspect::Dim(axis), None) => format!("{op} makes axis {axis} {it}{}: {name} is {ty}", made_from(step)),
        (_, Some(source)) => format!("{op} takes {it} from {} into {}", noun(source), noun(lead)),
        _ if observed == Observed::Unknown => format!("{op} makes {name}"),
        _ => format!("{op} makes {} {it}{}", noun(lead), made_from(step)),
    };
    Note { place: step.item.id().at(Part::Op), message }
}

/// The note for an input, an initializer or a constant.
fn origin_note(step: &Step<'_>) -> Note {
    let lead = &step.lead;
    let (name, ty, it) = (lead.value.quoted(), lead.value.type_name(), lead.shown());
    let (part, message) = match lead.aspect {
        Aspect::Dim(axis) => (Part::Dim(axis), format!("{name} is {ty}, so its axis {axis} is {it}")),
        Aspect::DType | Aspect::Rank => (Part::Type, format!("{name} is {ty}")),
        _ if lead.observed() == Observed::Unknown => (Part::Name, format!("{name} comes from here")),
        // A number that another framework's call is given has no name but itself.
        _ if lead.value.name().shown() == it => (Part::Data, format!("the {it} is written here")),
        _ => (Part::Data, format!("{} is {it}", noun(lead))),
    };
    let part = if step.item.node().is_some() { Part::AttributeValue(0) } else { part };
    Note { place: step.item.id().at(part), message }
}

/// The lead as a noun: ``axis 1 of `h` ``.
fn noun(lead: &Lead<'_>) -> String {
    let name = lead.value.quoted();
    match lead.aspect {
        Aspect::Dim(axis) => format!("axis {axis} of {name}"),
        Aspect::Element(at) if lead.value.fact().count() != Some(1) => format!("element {at} of {name}"),
        Aspect::Rank => format!("the rank of {name}"),
        _ => name,
    }
}

fn made_from(step: &Step<'_>) -> String {
    let known = step.sources.iter().filter(|source| source.observed() != Observed::Unknown);
    match &known.map(Lead::shown).collect::<Vec<_>>()[..] {
        [only] => format!(", from {only}"),
        [rest @ .., last] if rest.len() < 3 => format!(", from {} and {last}", rest.join(", ")),
        _ => String::new(),
    }
}
