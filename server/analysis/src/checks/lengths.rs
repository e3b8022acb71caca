//! Repairs for `pooling-window` and `resize-length`: forms whose length every runtime agrees on.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Edit, Name, Tensor};
use tensorlint_ops::{agreeing_pool, agreeing_resize_sizes};

use super::{Report, declarations};
use crate::fixes::{Plan, is_own_constant};
use crate::{ItemView, Repair};

/// The edits that give a pool with `ceil_mode` the windows that ONNX Runtime gives it, on every runtime.
pub(crate) fn agreeing_pool_edits(item: &ItemView<'_>) -> Option<Vec<Edit>> {
    let node = item.node()?;
    let attributes = agreeing_pool(node, item.resolved()?, item.input(0)?.fact().shape()?)?;
    let changed = attributes.into_iter().filter(|attribute| node.attribute(&attribute.name) != Some(&attribute.value));
    Some(changed.map(|attribute| Edit::SetAttribute(node.id, attribute)).collect())
}

pub(super) fn pooling(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let mut edits = agreeing_pool_edits(item)?;
    let (corrections, changes_outputs) = declarations::corrections(report.merged.iter());
    edits.extend(corrections);
    let title = "Use explicit pads in place of ceil_mode, on which all runtimes agree".into();
    report.repairs.push(Repair::Graph { title, safe: !changes_outputs, edits });
    Some(())
}

/// The edits that give a Resize its sizes in place of its scales.
pub(crate) fn agreeing_resize_edits(item: &ItemView<'_>) -> Option<Vec<Edit>> {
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
    let by_sizes = agreeing_resize_edits(item).map(|edits| ("Give the sizes in place of the scales", edits));
    let (title, mut edits) =
        by_sizes.or_else(|| Some(("Raise the scales just past the edge", nudged_scales(item)?)))?;
    edits.extend(declarations::corrections(report.merged.iter()).0);
    report.repairs.push(Repair::risky(title, edits));
    Some(())
}

/// Where a size is dynamic, the least larger scales whose exact products reach the lengths that ONNX Runtime gives.
fn nudged_scales(item: &ItemView<'_>) -> Option<Vec<Edit>> {
    let operand = if item.resolved()?.schema?.since < 11 { 1 } else { 2 };
    let (from, to) = (item.input(0)?.fact().shape()?, item.output(0)?.fact().shape()?);
    let scales = item.input(operand)?.fact().constant().filter(|scales| scales.len() == from.len())?;
    let nudge = |((&scale, from), to): ((&f32, &Dim), &Dim)| match from.as_i64().zip(to.as_i64()) {
        Some((from, to)) if f64::from(scale) * (from as f64) < to as f64 => scale.next_up(),
        _ => scale,
    };
    let (nudged, mut plan) = (scales.to_f32().iter().zip(from).zip(to).map(nudge).collect(), Plan::default());
    plan.set_constant(item, operand, Tensor::from_f32(DType::Float, scales.shape(), nudged))?;
    Some(plan.finish())
}
