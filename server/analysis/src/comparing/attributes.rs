//! The attributes in which two nodes of one op differ.

use tensorlint_graph::{AttrValue, Attribute, Name};

use super::trace::Making;

/// An attribute as each of two nodes has it, written or by default.
pub(super) struct Disagreement {
    pub name: Name,
    pub found: Option<AttrValue>,
    pub wanted: Option<AttrValue>,
}

fn value_of(making: &Making, name: &str) -> Option<AttrValue> {
    making.node.attribute(name).or_else(|| making.resolved.schema?.attribute(name)?.default.as_ref()).cloned()
}

/// Those that both ops take. The ops may differ, as a fused one does from its parts. `rank` is that of the result.
pub(super) fn disagreements(own: &Making, theirs: &Making, rank: usize) -> Vec<Disagreement> {
    let Some((schema, their_schema)) = own.resolved.schema.zip(theirs.resolved.schema) else { return Vec::new() };
    let mut all = Vec::new();
    for name in schema.attributes.iter().map(|it| it.name).filter(|name| their_schema.attribute(name).is_some()) {
        let (found, wanted) = (value_of(own, name), value_of(theirs, name));
        let is_same = match (&found, &wanted) {
            (Some(AttrValue::Int(a)), Some(AttrValue::Int(b))) if name == "axis" => {
                a == b || a.abs_diff(*b) == rank as u64
            }
            (Some(AttrValue::Graph(_) | AttrValue::Tensor(_)), _) => true,
            _ => found == wanted,
        };
        if !is_same {
            all.push(Disagreement { name: name.into(), found, wanted });
        }
    }
    all
}

/// `epsilon = 1e-05`, in backquotes.
pub(super) fn quoted(name: Name, value: &AttrValue) -> String {
    Name::new(&tensorlint_formats::print::attribute(&Attribute { name, value: value.clone() })).quoted()
}
