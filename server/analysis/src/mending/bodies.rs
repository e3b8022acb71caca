//! Mismatches between the results of an If's branches, or between what a Loop or Scan carries in and out.

use tensorlint_dims::Comparison;
use tensorlint_graph::{AttrValue, Attribute, Edit};
use tensorlint_ops::Aspect;

use crate::editing::{Fix, Plan};
use crate::engine::{ItemView, ScopeView, ValueView};
use crate::trail::Lead;

/// A value that a body gives, and the declaration by which it does.
struct BodyOutput<'a> {
    declaration: ItemView<'a>,
    value: ValueView<'a>,
}

fn output_of<'a>(body: &ScopeView<'a>, index: usize) -> Option<BodyOutput<'a>> {
    let declaration = body.item(body.graph().outputs.get(index)?.id)?;
    Some(BodyOutput { value: declaration.input(0)?, declaration })
}

/// The two values behind a result that must have one dtype: the one to keep, and a body's output to change.
fn sides_of<'a>(item: &ItemView<'a>, result: usize) -> Option<(ValueView<'a>, BodyOutput<'a>)> {
    match &item.bodies().collect::<Vec<_>>()[..] {
        [body] if item.is("Loop") => Some((item.input(result + 2)?, output_of(body, result + 1)?)),
        [then, otherwise] if item.is("If") => {
            let (then, otherwise) = (output_of(then, result)?, output_of(otherwise, result)?);
            if item.output(result)?.declared_dtype() == otherwise.value.dtype() {
                Some((otherwise.value, then))
            } else {
                Some((then.value, otherwise))
            }
        }
        _ => None,
    }
}

fn first_clash<'a>(item: &ItemView<'a>) -> Option<(ValueView<'a>, BodyOutput<'a>)> {
    let mut all = (0..item.node()?.outputs.len()).filter_map(|result| sides_of(item, result));
    all.find(|(kept, other)| kept.dtype().zip(other.value.dtype()).is_some_and(|(a, b)| a != b))
}

/// Where the trails start for the first two such values whose dtypes differ.
pub(crate) fn dtype_leads<'a>(item: &ItemView<'a>) -> Vec<Lead<'a>> {
    match first_clash(item) {
        Some((kept, other)) => vec![Lead::new(&other.value, Aspect::DType), Lead::new(&kept, Aspect::DType)],
        None => Vec::new(),
    }
}

/// Where the trails start for a state that the body of a Scan gives back with another shape.
pub(crate) fn state_leads<'a>(item: &ItemView<'a>) -> Vec<Lead<'a>> {
    let (Some(body), Some(AttrValue::Int(scanned))) = (item.bodies().next(), item.attribute("num_scan_inputs")) else {
        return Vec::new();
    };
    let states = body.graph().inputs.len().saturating_sub(usize::try_from(*scanned).unwrap_or(usize::MAX));
    for state in 0..states {
        let (Some(before), Some(after)) = (item.input(state), output_of(&body, state)) else { continue };
        if let Some(aspect) = first_difference(&before, &after.value) {
            return vec![Lead::new(&after.value, aspect), Lead::new(&before, aspect)];
        }
    }
    Vec::new()
}

fn first_difference(a: &ValueView<'_>, b: &ValueView<'_>) -> Option<Aspect> {
    let (a, b) = (a.shape()?, b.shape()?);
    if a.len() != b.len() {
        return Some(Aspect::Rank);
    }
    a.iter().zip(b).position(|(a, b)| a.compare(b) == Comparison::Different).map(Aspect::Dim)
}

/// The fix that casts a body's output to the dtype of the value that it clashes with.
pub(crate) fn cast_output(item: &ItemView<'_>) -> Option<Fix> {
    let (kept, BodyOutput { declaration, value }) = first_clash(item)?;
    let (to, maker) = (kept.dtype()?, value.definer()?);
    if maker.node().is_none() || !value.is_only_read_by(&declaration) {
        return None;
    }
    let mut plan = Plan::default();
    let mut ty = declaration.decl()?.1.ty.as_ref().clone();
    if let Some(tensor) = ty.innermost_mut() {
        tensor.dtype = Some(to);
        plan.push(Edit::SetType(declaration.id(), ty));
    }
    if maker.cast_target().is_some() {
        plan.push(Edit::SetAttribute(maker.id(), Attribute::new("to", to)));
    } else {
        plan.cast_result(&value, value.dtype()?, to)?;
    }
    Some(Fix::new_unsafe(format!("Cast {} to {to}", value.quoted()), plan.finish()))
}
