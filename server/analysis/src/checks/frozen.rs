//! Repairs for a Reshape whose constant target still holds the sizes that the model was traced with.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{AttrValue, Tensor};

use super::redeclare::following_sizes;
use crate::fixes::Plan;
use crate::{ItemView, Repair, carrier};

/// The shape of a Reshape's operand, and its constant target.
fn sides<'a>(item: &ItemView<'a>) -> Option<(&'a [Dim], Vec<i64>)> {
    let shape = item.input(0).filter(|_| item.is("Reshape"))?.fact().shape()?;
    Some((shape, item.input(1)?.fact().constant()?.ints()?.to_vec()))
}

fn can_copy(item: &ItemView<'_>) -> bool {
    item.node().and_then(|node| node.attribute("allowzero")).is_none_or(|value| *value == AttrValue::Int(0))
}

/// The repair that lets the element which holds `symbol` at `size` follow the input.
pub(super) fn free_dim(item: &ItemView<'_>, symbol: &Symbol, size: i64) -> Option<Repair> {
    let (shape, mut sizes) = sides(item)?;
    let as_traced = |dims: &[Dim]| -> Vec<Dim> {
        dims.iter().map(|dim| dim.substitute(&|other| (other == symbol).then(|| size.into()))).collect()
    };
    let (from, to) = (as_traced(shape), as_traced(item.output(0)?.fact().shape()?));
    let axis = shape.iter().position(|dim| dim.symbols().contains(symbol))?;
    let found = carrier(&from, axis, size, &to)?;
    let written = *sizes.get(found.axis)?;
    if written <= 0 || (found.is_guess && written != size) {
        return None;
    }
    sizes[found.axis] = if found.axis == axis && from[axis] == to[axis] && can_copy(item) {
        0
    } else if sizes.contains(&-1) {
        return None;
    } else {
        -1
    };
    rewrite(item, format!("Free `{}`: reshape to {sizes:?}", symbol.name()), &sizes)
}

/// How many leading axes the target overrides, if it only regroups the others.
pub(super) fn leading_axes(item: &ItemView<'_>) -> Option<usize> {
    let (shape, sizes) = sides(item).filter(|(_, sizes)| sizes.iter().all(|&size| size > 0))?;
    let sizes: Vec<_> = sizes.into_iter().map(Dim::from).collect();
    (1..shape.len().min(sizes.len()).min(3)).find(|&axes| Dim::product(&shape[axes..]) == Dim::product(&sizes[axes..]))
}

/// The repair that lets the [`leading_axes`] follow the input.
pub(super) fn free_leading_axes(item: &ItemView<'_>) -> Option<Repair> {
    let ((_, mut sizes), axes) = (sides(item)?, leading_axes(item).filter(|_| can_copy(item))?);
    sizes[..axes].fill(0);
    let what = if axes == 1 { "axis" } else { "axes" };
    rewrite(item, format!("Free the leading {what}: reshape to {sizes:?}"), &sizes)
}

/// Sets the target. The declarations after it hold the frozen sizes too, so they follow.
fn rewrite(item: &ItemView<'_>, title: String, sizes: &[i64]) -> Option<Repair> {
    let mut plan = Plan::default();
    plan.set_constant(item, 1, Tensor::int64s(sizes))?;
    let (id, edits) = (item.id(), plan.finish());
    Some(Repair::later(move |grounds| {
        // The target must be a constant without the bindings too, and every caller must give it the same shape.
        grounds.declared().agreed(id, sides)?;
        let declarations = following_sizes(grounds, &edits)?;
        Some(Repair::risky(title.clone(), [edits.clone(), declarations].concat()))
    }))
}
