//! Making a declared shape true, by mending the node that most likely went wrong.

use rustc_hash::FxHashSet;
use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::{AttrValue, Attribute, Edit, Node, Tensor, Type, show_shape};
use tensorlint_ops::Trait;

use super::layouts::fits_within;
use crate::drafting::Draft;
use crate::editing::{Fix, Plan};
use crate::engine::ItemView;

/// For each node on the trails that stretches both its operands, the fixes that line one up with the other.
pub(crate) fn realignments(draft: &Draft<'_>) -> Vec<Fix> {
    let mut seen = FxHashSet::default();
    let mut fixes = Vec::new();
    for item in draft.item.iter().chain(draft.steps().map(|step| &step.item)) {
        if item.has(Trait::Broadcasts) && seen.insert(item.key()) {
            fixes.extend(realign(item, 1, 0));
            fixes.extend(realign(item, 0, 1));
        }
    }
    fixes
}

/// The one shape in which the elements of `shape` lie along an axis of `other`.
fn aligned_shape(shape: &[Dim], other: &[Dim]) -> Option<Vec<Dim>> {
    if fits_within(shape, other) || fits_within(other, shape) {
        return None;
    }
    let long_axes: Vec<_> = shape.iter().filter(|dim| **dim != Dim::ONE).collect();
    let [length] = long_axes[..] else { return None };
    let matching: Vec<usize> = (0..other.len()).filter(|&axis| other[axis] == *length).collect();
    let [axis] = matching[..] else { return None };
    let mut aligned = vec![Dim::ONE; other.len() - axis];
    aligned[0] = length.clone();
    Some(aligned)
}

/// The fix that gives the operand `moved` the one shape in which it fits within the operand `kept`.
fn realign(item: &ItemView<'_>, moved: usize, kept: usize) -> Option<Fix> {
    if item.node()?.inputs.len() != 2 {
        return None;
    }
    let (value, other) = (item.input(moved)?, item.input(kept)?);
    let wanted = aligned_shape(value.shape()?, other.shape()?)?;
    let mut plan = Plan::default();
    if let Some(unsqueeze) = value.definer().filter(|maker| maker.is("Unsqueeze"))
        && let Some(source) = unsqueeze.input(0)
        && source.shape() == Some(&wanted)
        && value.scope().is_same_graph(item.scope())
    {
        plan.push(Edit::SetInput { node: item.id(), index: moved, name: source.name() });
        if value.is_only_read_by(item) {
            plan.remove(&unsqueeze);
        }
    } else if value.is_own_constant_of(item) {
        let sizes = Type::tensor(None, wanted.clone()).sizes()?;
        plan.rewrite_constant(&value, value.constant()?.reshaped(&sizes))?;
    } else {
        let mut target = vec![1; wanted.len()];
        target[0] = -1;
        let target = plan.constant(item, &format!("{}_shape", value.name()), Tensor::int64s(&target));
        let name = plan.fresh(item.scope(), &format!("{}_aligned", value.name()));
        plan.push(Edit::InsertBefore(item.id(), Node::new("Reshape", &[value.name(), target], &[name])));
        plan.push(Edit::SetInput { node: item.id(), index: moved, name });
    }
    let title =
        format!("Line {} up with {}: give it the shape {}", value.quoted(), other.quoted(), show_shape(&wanted));
    Some(Fix::new_unsafe(title, plan.finish()))
}

/// The `perm` or `keepdims` with which `item` would give the shape `declared`.
pub(crate) fn other_attribute(item: &ItemView<'_>, declared: &[Dim]) -> Option<Fix> {
    let operand = item.input(0)?.shape()?;
    let attribute = if item.is("Transpose") {
        Attribute::new("perm", only_permutation(operand, declared)?)
    } else if item.schema()?.attribute("keepdims").is_some() {
        let keeps = item.attribute("keepdims").is_none_or(|value| *value != AttrValue::Int(0));
        Attribute::new("keepdims", i64::from(!keeps))
    } else {
        return None;
    };
    let title = format!("Write `{}`, as declared", tensorlint_formats::print::attribute(&attribute));
    Some(Fix::new_unsafe(title, vec![Edit::SetAttribute(item.id(), attribute)]))
}

fn only_permutation(from: &[Dim], to: &[Dim]) -> Option<Vec<i64>> {
    let mut permutation = Vec::new();
    for dim in to {
        let sources: Vec<_> = (0..from.len()).filter(|&axis| from[axis].compare(dim) == Comparison::Equal).collect();
        let [axis] = sources[..] else { return None };
        permutation.push(axis as i64);
    }
    Some(permutation)
}
