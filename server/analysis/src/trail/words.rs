//! What each step of a trail says.

use tensorlint_graph::{Part, Value, show_shape};
use tensorlint_ops::Aspect;

use super::{Deed, Lead, Note, Step};

const SHOWN_ELEMENTS: usize = 6;

pub(super) fn shown(lead: &Lead<'_>) -> String {
    let fact = lead.value.fact();
    if let Some(size) = lead.size() {
        return size.to_string();
    }
    let shown = match (lead.aspect, &fact.value) {
        (Aspect::DType, _) => Some(fact.ty.without_shape().to_string().replace("[]", "")),
        (Aspect::Rank, _) => fact.ty.innermost().and_then(|tensor| Some(tensor.shape.as_ref()?.len().to_string())),
        (Aspect::Dim(_), _) => None,
        (Aspect::Element(at), Value::Const(tensor)) => tensor.get(at).map(|element| element.to_string()),
        (Aspect::Element(at), Value::Ratios(ratios)) => ratios.get(at).map(|ratio| match ratio.denominator {
            1 => ratio.numerator.to_string(),
            denominator => format!("({})/{denominator}", ratio.numerator),
        }),
        (_, Value::Const(tensor)) if tensor.len() == 1 => Some(tensor.excerpt(1)),
        (_, Value::Const(tensor)) => Some(format!("[{}]", tensor.excerpt(SHOWN_ELEMENTS))),
        (_, Value::Sizes(dims)) if dims.len() <= SHOWN_ELEMENTS => Some(show_shape(dims)),
        (_, Value::Span { least, greatest }) => Some(format!("{least} to {greatest}")),
        _ => None,
    };
    shown.unwrap_or_else(|| "?".into())
}

/// The lead as a noun: ``axis 1 of `h` ``.
fn subject(lead: &Lead<'_>) -> String {
    let name = lead.value.name().quoted();
    match lead.aspect {
        Aspect::Dim(axis) => format!("axis {axis} of {name}"),
        Aspect::Element(at) if lead.value.fact().count() != Some(1) => format!("element {at} of {name}"),
        Aspect::Rank => format!("the rank of {name}"),
        _ => name,
    }
}

pub(super) fn note(step: &Step<'_>) -> Note {
    let Step { lead, item, .. } = step;
    let (name, ty, it) = (lead.value.name().quoted(), &lead.value.fact().ty, shown(lead));
    let Some(node) = item.node().filter(|_| step.deed != Deed::Wrote) else {
        let (part, message) = match lead.aspect {
            Aspect::Dim(axis) => (Part::Dim(axis), format!("{name} is {ty}, so its axis {axis} is {it}")),
            Aspect::DType | Aspect::Rank => (Part::Type, format!("{name} is {ty}")),
            _ if it == "?" => (Part::Name, format!("{name} comes from here")),
            _ if lead.value.name().shown() == it => (Part::Data, format!("the {it} is written here")),
            _ => (Part::Data, format!("{} is {it}", subject(lead))),
        };
        let part = if item.node().is_some() { Part::AttributeValue(0) } else { part };
        return Note { place: item.id().at(part), message };
    };
    let op = node.op.quoted();
    let op = op.trim_matches('`');
    let same = step.sources.iter().find(|source| shown(source) == it);
    let message = match (lead.aspect, step.deed, same) {
        (Aspect::DType, ..) => format!("{op} makes {name} {it}"),
        (Aspect::Rank, ..) => format!("{op} makes {name} {ty}, of rank {it}"),
        (Aspect::Dim(axis), Deed::Kept | Deed::Passed, _) => format!("{op} leaves {it} on axis {axis}: {name} is {ty}"),
        (Aspect::Dim(axis), _, Some(source)) if source.aspect == lead.aspect => {
            format!("{op} puts {it} from {} on axis {axis}: {name} is {ty}", source.value.name().quoted())
        }
        (Aspect::Dim(axis), _, Some(source)) => {
            format!("{op} puts {it} on axis {axis}, from {}: {name} is {ty}", subject(source))
        }
        (Aspect::Dim(axis), ..) => format!("{op} makes axis {axis} {it}{}: {name} is {ty}", made_from(step)),
        (_, _, Some(source)) => format!("{op} takes {it} from {} into {}", subject(source), subject(lead)),
        _ if it == "?" => format!("{op} makes {name}"),
        _ => format!("{op} makes {} {it}{}", subject(lead), made_from(step)),
    };
    Note { place: item.id().at(Part::Op), message }
}

fn made_from(step: &Step<'_>) -> String {
    match &step.sources.iter().map(shown).filter(|shown| shown != "?").collect::<Vec<_>>()[..] {
        [only] => format!(", from {only}"),
        [rest @ .., last] if rest.len() < 3 => format!(", from {} and {last}", rest.join(", ")),
        _ => String::new(),
    }
}
