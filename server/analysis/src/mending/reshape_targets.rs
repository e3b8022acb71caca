//! Fixes for a Reshape whose constant target still holds the sizes that the model was traced with.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{AttrValue, Tensor};

use super::declarations::following_sizes;
use crate::editing::carrier;
use crate::editing::{Fix, Plan};
use crate::engine::ItemView;

/// The shape of a Reshape's operand, and its constant target.
fn shape_and_target<'a>(item: &ItemView<'a>) -> Option<(&'a [Dim], Vec<i64>)> {
    if !item.is("Reshape") {
        return None;
    }
    Some((item.input(0)?.shape()?, item.input(1)?.constant()?.ints()?.to_vec()))
}

/// Whether a 0 in the target copies the operand's size.
pub(crate) fn can_copy(item: &ItemView<'_>) -> bool {
    item.attribute("allowzero").is_none_or(|value| *value == AttrValue::Int(0))
}

/// The fix that lets the element which holds `symbol` at `size` follow the input.
pub(crate) fn free_dim(item: &ItemView<'_>, symbol: &Symbol, size: i64) -> Option<Fix> {
    let (shape, mut target) = shape_and_target(item)?;
    let as_traced = |dims: &[Dim]| -> Vec<Dim> {
        dims.iter().map(|dim| dim.substitute(&|other| (other == symbol).then(|| size.into()))).collect()
    };
    let (from, to) = (as_traced(shape), as_traced(item.output(0)?.shape()?));
    let axis = shape.iter().position(|dim| dim.symbols().contains(symbol))?;
    let found = carrier(&from, axis, size, &to)?;
    let written = *target.get(found.axis)?;
    if written <= 0 || (found.is_guess && written != size) {
        return None;
    }
    if found.axis == axis && from[axis] == to[axis] && can_copy(item) {
        target[found.axis] = 0;
    } else if target.contains(&-1) {
        return None;
    } else {
        target[found.axis] = -1;
    }
    set_target(item, format!("Free `{}`: reshape to {target:?}", symbol.name()), &target)
}

/// How many leading axes the target overrides, if it only regroups the others.
pub(crate) fn leading_axes(item: &ItemView<'_>) -> Option<usize> {
    let (shape, target) = shape_and_target(item)?;
    if target.iter().any(|&size| size <= 0) {
        return None;
    }
    let target: Vec<_> = target.into_iter().map(Dim::from).collect();
    (1..shape.len().min(target.len()).min(3))
        .find(|&axes| Dim::product(&shape[axes..]) == Dim::product(&target[axes..]))
}

/// The fix that lets the [`leading_axes`] follow the input.
pub(crate) fn free_leading_axes(item: &ItemView<'_>) -> Option<Fix> {
    let (_, mut target) = shape_and_target(item)?;
    let axes = leading_axes(item)?;
    if !can_copy(item) {
        return None;
    }
    target[..axes].fill(0);
    let what = if axes == 1 { "axis" } else { "axes" };
    set_target(item, format!("Free the leading {what}: reshape to {target:?}"), &target)
}

/// The declarations after the Reshape hold the traced sizes too, so they follow.
fn set_target(item: &ItemView<'_>, title: String, target: &[i64]) -> Option<Fix> {
    let mut plan = Plan::default();
    plan.set_constant(item, 1, Tensor::int64s(target))?;
    let (id, edits) = (item.id(), plan.finish());
    Some(Fix::later(move |grounds| {
        // The target must be a constant without the bindings too, and every caller must give it the same shape.
        grounds.declared().agreed(id, shape_and_target)?;
        let declarations = following_sizes(grounds, &edits)?;
        Some(Fix::new_unsafe(title.clone(), [edits.clone(), declarations].concat()))
    }))
}
