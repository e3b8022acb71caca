//! Repairs for `pooling-window` and `resize-length`: forms whose length every runtime agrees on.

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, DType, Edit, Name, Node, Tensor};
use tensorlint_ops::{agreeing_pool, agreeing_resize_sizes};

use super::Report;
use super::redeclare::Corrections;
use crate::fixes::{Facts, Plan, is_own_constant};
use crate::{ItemView, Repair};

/// The edits that give a pool with `ceil_mode` the windows that ONNX Runtime gives it, on every runtime.
fn agreeing_pool_edits(facts: Facts<'_>, node: &Node) -> Option<Vec<Edit>> {
    let AttrValue::Ints(kernel) = node.attribute("kernel_shape")? else { return None };
    let operand = facts.type_at(node.id, node.input(0)?)?;
    // Where the size is not always the same, the pads are those that suit every size.
    let any_size = vec![Dim::UNKNOWN; kernel.len() + 2];
    let shape = operand.shape().unwrap_or(&any_size);
    let attributes =
        facts.agreed(node.id, |item| item.with_site(|site| agreeing_pool(site.node, site.resolved, shape))?)?;
    let changed = attributes.into_iter().filter(|attribute| node.attribute(&attribute.name) != Some(&attribute.value));
    Some(changed.map(|attribute| Edit::SetAttribute(node.id, attribute)).collect())
}

pub(super) fn pooling(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let (node, corrections) = (item.node()?.clone(), Corrections::of(report));
    report.repairs.push(Repair::later(move |grounds| {
        let mut edits = agreeing_pool_edits(grounds.guaranteed(), &node)?;
        edits.extend(corrections.edits(grounds)?);
        let title = "Use explicit pads in place of ceil_mode, on which all runtimes agree".into();
        Some(Repair::Graph { title, safe: corrections.are_safe(), edits })
    }));
    Some(())
}

/// The edits that give a Resize its sizes in place of its scales.
fn agreeing_resize_edits(item: &ItemView<'_>) -> Option<Vec<Edit>> {
    let (node, result, resolved) = (item.node()?, item.output(0)?, item.resolved()?);
    let (sizes, mut plan) = (agreeing_resize_sizes(node, resolved, result.fact())?, Plan::default());
    let scales = item.input(2)?;
    // Before opset 13 the scales cannot be left out, only empty.
    if resolved.schema?.since < 13 {
        plan.set_constant(item, 2, Tensor::from_f32(scales.fact().dtype()?, &[0], Vec::new()))?;
    } else {
        plan.push(Edit::SetInput { node: node.id, index: 2, name: Name::EMPTY });
        if is_own_constant(item, &scales) {
            plan.remove(&scales.definer()?);
        }
    }
    let name = plan.constant(item, &format!("{}_sizes", result.name()), sizes);
    plan.push(Edit::SetInput { node: node.id, index: 3, name });
    Some(plan.finish())
}

pub(super) fn resize(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let (id, nudged, corrections) = (item.id(), nudged_scales(item), Corrections::of(report));
    report.repairs.push(Repair::later(move |grounds| {
        let facts = grounds.declared();
        let (title, mut edits) = match facts.agreed(id, agreeing_resize_edits) {
            Some(edits) => ("Give the sizes in place of the scales", edits),
            None => {
                // Scales that are computed from a bound size must not become a constant.
                facts.agreed(id, |item| scales_of(item).map(|(_, scales)| scales))?;
                ("Raise the scales just past the edge", nudged.clone()?)
            }
        };
        edits.extend(corrections.edits(grounds)?);
        Some(Repair::risky(title, edits))
    }));
    Some(())
}

/// Which operand of a Resize holds the scales, and those, if they are constant.
fn scales_of<'a>(item: &ItemView<'a>) -> Option<(usize, &'a Tensor)> {
    let operand = if item.resolved()?.schema?.since < 11 { 1 } else { 2 };
    Some((operand, item.input(operand)?.fact().constant()?))
}

/// Where a size is dynamic, the least larger scales whose exact products reach the lengths that ONNX Runtime gives.
fn nudged_scales(item: &ItemView<'_>) -> Option<Vec<Edit>> {
    let (from, to) = (item.input(0)?.fact().shape()?, item.output(0)?.fact().shape()?);
    let (operand, scales) = scales_of(item).filter(|(_, scales)| scales.len() == from.len())?;
    let nudge = |((&scale, from), to): ((&f32, &Dim), &Dim)| match from.as_i64().zip(to.as_i64()) {
        Some((from, to)) if f64::from(scale) * (from as f64) < to as f64 => scale.next_up(),
        _ => scale,
    };
    let (nudged, mut plan) = (scales.to_f32().iter().zip(from).zip(to).map(nudge).collect(), Plan::default());
    plan.set_constant(item, operand, Tensor::from_f32(DType::Float, scales.shape(), nudged))?;
    Some(plan.finish())
}
