//! Repairs that make a declared shape true, by mending the node that most likely went wrong.

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::{AttrValue, Attribute, Edit, Node, Tensor, Type, show_shape};

use super::Report;
use super::arrange::{fits_within, is_broadcasting};
use crate::fixes::{Plan, is_only_read_by, is_own_constant};
use crate::{ItemView, Repair};

/// For each node on the trails that stretches both its operands, the repairs that line one up with the other.
pub(super) fn realignments(report: &Report<'_>) -> Vec<Repair> {
    let on_trails = report.trails.iter().flatten().map(|step| &step.item);
    let mut nodes: Vec<&ItemView<'_>> = Vec::new();
    for item in report.item.iter().chain(on_trails) {
        if is_broadcasting(item) && nodes.iter().all(|other| other.key() != item.key()) {
            nodes.push(item);
        }
    }
    nodes.iter().flat_map(|item| [realign(item, 1, 0), realign(item, 0, 1)]).flatten().collect()
}

/// The repair that gives the operand `moved` the one shape in which it fits within the operand `kept`.
fn realign(item: &ItemView<'_>, moved: usize, kept: usize) -> Option<Repair> {
    let value = item.input(moved)?;
    let (shape, other) = (value.fact().shape()?, item.input(kept)?.fact().shape()?);
    if item.node()?.inputs.len() != 2 || fits_within(shape, other) || fits_within(other, shape) {
        return None;
    }
    let mut long_axes = shape.iter().filter(|dim| **dim != Dim::ONE);
    let (Some(length), None) = (long_axes.next(), long_axes.next()) else { return None };
    let matching: Vec<usize> = (0..other.len()).filter(|&axis| other[axis] == *length).collect();
    let [axis] = matching[..] else { return None };
    let mut wanted = vec![Dim::ONE; other.len() - axis];
    wanted[0] = length.clone();

    let mut plan = Plan::default();
    let unsqueeze = value.definer().filter(|maker| maker.is("Unsqueeze"));
    let before_unsqueeze = unsqueeze.as_ref().and_then(|maker| maker.input(0));
    if let Some(source) = before_unsqueeze.filter(|source| source.fact().shape() == Some(&wanted))
        && value.scope().graph().id == item.scope().graph().id
    {
        plan.push(Edit::SetInput { node: item.id(), index: moved, name: source.name() });
        if is_only_read_by(item, &value) {
            plan.remove(&unsqueeze?);
        }
    } else if is_own_constant(item, &value) {
        let sizes = Type::tensor(None, wanted.clone()).sizes()?;
        plan.rewrite_constant(&value, value.fact().constant()?.reshaped(&sizes))?;
    } else {
        let mut target = vec![1; wanted.len()];
        target[0] = -1;
        let target = plan.constant(item, &format!("{}_shape", value.name()), Tensor::int64s(&target));
        let name = plan.fresh(item.scope(), &format!("{}_aligned", value.name()));
        plan.push(Edit::InsertBefore(item.id(), Node::new("Reshape", &[value.name(), target], &[name])));
        plan.push(Edit::SetInput { node: item.id(), index: moved, name });
    }
    let (name, other_name) = (value.name().quoted(), item.input(kept)?.name().quoted());
    let title = format!("Line {name} up with {other_name}: give it the shape {}", show_shape(&wanted));
    Some(Repair::risky(title, plan.finish()))
}

/// The `perm` or `keepdims` with which `item` would give the shape `declared`.
pub(super) fn other_attribute(item: &ItemView<'_>, declared: &[Dim]) -> Option<Repair> {
    let (node, operand) = (item.node()?, item.input(0)?.fact().shape()?);
    let attribute = if node.is("Transpose") {
        Attribute::new("perm", only_permutation(operand, declared)?)
    } else if item.resolved()?.schema?.attribute("keepdims").is_some() {
        let keeps = node.attribute("keepdims").is_none_or(|value| *value != AttrValue::Int(0));
        Attribute::new("keepdims", i64::from(!keeps))
    } else {
        return None;
    };
    let title = format!("Write `{}`, as declared", tensorlint_formats::print::attribute(&attribute));
    Some(Repair::risky(title, vec![Edit::SetAttribute(node.id, attribute)]))
}

fn only_permutation(from: &[Dim], to: &[Dim]) -> Option<Vec<i64>> {
    let mut permutation = Vec::new();
    for dim in to {
        let mut sources = (0..).zip(from).filter(|(_, source)| source.compare(dim) == Comparison::Equal);
        let (Some((axis, _)), None) = (sources.next(), sources.next()) else { return None };
        permutation.push(axis);
    }
    Some(permutation)
}
