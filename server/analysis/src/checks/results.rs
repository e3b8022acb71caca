//! Mismatches between the results of an If's branches, or between what a Loop or Scan carries in and out.

use tensorlint_dims::Comparison;
use tensorlint_graph::{AttrValue, Attribute, DType, Edit, Node, Part};
use tensorlint_ops::Aspect;

use super::Report;
use crate::fixes::{Plan, cast_target, is_only_read_by};
use crate::trail::Lead;
use crate::{ItemView, Repair, ScopeView, ValueView};

/// A value that a body gives, and the declaration by which it does.
fn given<'a>(body: &ScopeView<'a>, index: usize) -> Option<(ItemView<'a>, ValueView<'a>)> {
    let output = body.item(body.graph().outputs.get(index)?.id)?;
    Some((output.clone(), output.input(0)?))
}

/// The first two values that should have one dtype and do not: the one to keep, and a body's output to change.
fn clash<'a>(item: &ItemView<'a>) -> Option<(ValueView<'a>, ItemView<'a>, ValueView<'a>)> {
    let bodies: Vec<_> = item.bodies().collect();
    (0..item.node()?.outputs.len()).find_map(|result| {
        let (kept, (output, other)) = match &bodies[..] {
            [body] if item.is("Loop") => (item.input(result + 2)?, given(body, result + 1)?),
            [then, otherwise] if item.is("If") => {
                let (then, otherwise) = (given(then, result)?, given(otherwise, result)?);
                let declared = item.output(result)?.declarations().iter().find_map(|it| it.decl()?.1.ty.dtype());
                if declared == otherwise.1.fact().dtype() { (otherwise.1, then) } else { (then.1, otherwise) }
            }
            _ => return None,
        };
        (kept.fact().dtype()? != other.fact().dtype()?).then_some((kept, output, other))
    })
}

/// Where the trails start for a state that the body of a Scan gives back with another shape.
pub(super) fn state_leads<'a>(item: &ItemView<'a>) -> Option<Vec<Lead<'a>>> {
    let body = item.bodies().next().filter(|_| item.is("Scan"))?;
    let AttrValue::Int(scanned) = item.node()?.attribute("num_scan_inputs")? else { return None };
    (0..body.graph().inputs.len().saturating_sub(usize::try_from(*scanned).ok()?)).find_map(|state| {
        let (before, (_, after)) = (item.input(state)?, given(&body, state)?);
        let (old, new) = (before.fact().shape()?, after.fact().shape()?);
        let differing = || old.iter().zip(new).position(|(old, new)| old.compare(new) == Comparison::Different);
        let aspect = if old.len() == new.len() { Aspect::Dim(differing()?) } else { Aspect::Rank };
        Some(vec![Lead::new(&after, aspect), Lead::new(&before, aspect)])
    })
}

pub(super) fn leads<'a>(item: &ItemView<'a>) -> Vec<Lead<'a>> {
    let sides = clash(item).into_iter().flat_map(|(kept, _, other)| [other, kept]);
    sides.map(|value| Lead { value, aspect: Aspect::DType }).collect()
}

pub(super) fn detail(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let (kept, output, value) = clash(item)?;
    let (to, name, mut plan): (DType, _, _) = (kept.fact().dtype()?, value.name(), Plan::default());
    let maker = value.definer().filter(|maker| maker.node().is_some())?;
    let mut ty = output.decl()?.1.ty.clone();
    if let Some(tensor) = ty.innermost_mut() {
        tensor.dtype = Some(to);
        plan.push(Edit::SetType(output.id(), ty));
    }
    if cast_target(&maker).is_some() && is_only_read_by(&output, &value) {
        plan.push(Edit::SetAttribute(maker.id(), Attribute::new("to", to)));
    } else if is_only_read_by(&output, &value) {
        let before = plan.fresh(output.scope(), &format!("{name}_{}", value.fact().dtype()?));
        plan.push(Edit::Rename(maker.id().at(Part::Output(value.result()?)), before));
        plan.push(Edit::InsertAfter(maker.id(), Node::new("Cast", &[before], &[name]).with("to", to)));
    } else {
        return None;
    }
    report.repairs.push(Repair::risky(format!("Cast {} to {to}", name.quoted()), plan.finish()));
    Some(())
}
