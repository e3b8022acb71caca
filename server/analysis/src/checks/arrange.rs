//! Repairs for shapes: transposing or unsqueezing an operand where exactly one way fits, and freeing a frozen dim.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{AttrValue, Attribute, Edit, Fact, Node, Tensor, Type, show_shape};
use tensorlint_ops::{NoBodies, Site, evaluate};

use super::Report;
use crate::fixes::{Plan, is_only_read_by, is_own_constant};
use crate::{ItemView, Repair};

/// The highest rank for which rearrangements are tried.
const HIGHEST_RANK: usize = 5;

enum Change {
    /// The permutation.
    Transpose(Vec<usize>),
    /// The new axes.
    Unsqueeze(Vec<i64>),
}

struct Choice {
    operand: usize,
    change: Change,
    shape: Vec<Dim>,
}

pub(super) fn rearrange(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let node = item.node().filter(|node| node.subgraphs().next().is_none() && node.inputs.len() <= 8)?;
    let shapes: Vec<_> = (0..node.inputs.len()).map(|operand| item.input(operand)?.fact().shape()).collect();
    let highest = shapes.iter().flatten().map(|shape| shape.len()).max().filter(|&rank| rank <= HIGHEST_RANK)?;
    let operands = shapes.iter().enumerate().filter_map(|(operand, shape)| Some((operand, (*shape)?)));
    let mut fitting: Vec<_> = operands.flat_map(|(operand, shape)| choices(operand, shape, highest)).collect();
    fitting.retain(|choice| fits(item, choice));
    let [choice] = &fitting[..] else { return None };
    report.repairs.push(repair(item, choice)?);
    Some(())
}

/// Each other shape that swapping two axes, or adding axes of 1 at the end, gives.
fn choices(operand: usize, shape: &[Dim], highest: usize) -> Vec<Choice> {
    let mut choices: Vec<Choice> = Vec::new();
    for (first, second) in (0..shape.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
        let mut permutation: Vec<_> = (0..shape.len()).collect();
        permutation.swap(first, second);
        let swapped: Vec<_> = permutation.iter().map(|&axis| shape[axis].clone()).collect();
        if swapped != shape {
            choices.push(Choice { operand, change: Change::Transpose(permutation), shape: swapped });
        }
    }
    for rank in (shape.len() + 1..=highest).filter(|_| !shape.is_empty()) {
        let longer = shape.iter().cloned().chain(std::iter::repeat(Dim::ONE)).take(rank).collect();
        choices.push(Choice {
            operand,
            change: Change::Unsqueeze((shape.len() as i64..rank as i64).collect()),
            shape: longer,
        });
    }
    choices
}

/// Whether the node works with that operand so changed, without asking any dynamic dim to equal something else.
fn fits(item: &ItemView<'_>, choice: &Choice) -> bool {
    let fits = |site: Site<'_>| {
        let changed: Fact =
            Type::tensor(site.inputs.get(choice.operand)?.as_ref()?.dtype(), choice.shape.clone()).into();
        let mut inputs = site.inputs.to_vec();
        inputs[choice.operand] = Some(&changed);
        let outcome = evaluate(&Site { inputs: &inputs, ..site }, &mut NoBodies);
        let is_limit =
            |it: &tensorlint_ops::Requirement| matches!(it.condition, tensorlint_dims::Condition::AtMost(..));
        Some(!outcome.has_error() && outcome.requirements.iter().all(is_limit))
    };
    item.with_site(fits).flatten().unwrap_or(false)
}

fn repair(item: &ItemView<'_>, choice: &Choice) -> Option<Repair> {
    let (value, mut plan) = (item.input(choice.operand)?, Plan::default());
    let (name, shape) = (value.name(), show_shape(&choice.shape));
    let (node, title) = match &choice.change {
        Change::Transpose(permutation) => {
            let own = value.definer().filter(|it| it.is("Transpose") && is_only_read_by(item, &value));
            let earlier = own.as_ref().filter(|_| value.declarations().is_empty()).and_then(ItemView::node);
            if let Some((node, AttrValue::Ints(perm))) = earlier.and_then(|node| Some((node, node.attribute("perm")?)))
            {
                let perm: Vec<i64> = permutation.iter().map(|&axis| perm.get(axis).copied()).collect::<Option<_>>()?;
                let title = format!("Change the perm that makes {} to {perm:?}", name.quoted());
                return Some(Repair::risky(title, vec![Edit::SetAttribute(node.id, Attribute::new("perm", perm))]));
            }
            let result = plan.fresh(item.scope(), &format!("{name}_transposed"));
            let perm: Vec<_> = permutation.iter().map(|&axis| axis as i64).collect();
            (
                Node::new("Transpose", &[name], &[result]).with("perm", perm),
                format!("Transpose {} to {shape}", name.quoted()),
            )
        }
        Change::Unsqueeze(axes) => {
            if let Some(tensor) =
                value.fact().constant().filter(|_| is_own_constant(item, &value) && value.declarations().is_empty())
            {
                plan.rewrite_constant(&value, tensor.reshaped(&Type::tensor(None, choice.shape.clone()).sizes()?))?;
                return Some(Repair::risky(format!("Give {} the shape {shape}", name.quoted()), plan.finish()));
            }
            let result = plan.fresh(item.scope(), &format!("{name}_unsqueezed"));
            let node = match item.scope().header().opset(tensorlint_graph::Name::EMPTY) {
                Some(..13) => Node::new("Unsqueeze", &[name], &[result]).with("axes", axes.clone()),
                _ => Node::new(
                    "Unsqueeze",
                    &[name, plan.constant(item, &format!("{name}_axes"), Tensor::int64s(axes))],
                    &[result],
                ),
            };
            (node, format!("Unsqueeze {} to {shape}", name.quoted()))
        }
    };
    plan.push(Edit::SetInput { node: item.id(), index: choice.operand, name: node.output(0)? });
    plan.push(Edit::InsertBefore(item.id(), node));
    Some(Repair::risky(title, plan.finish()))
}

/// For a Reshape whose constant target holds `symbol` at `size`, the repair that lets that element follow the input.
pub(super) fn free_dim(item: &ItemView<'_>, symbol: &Symbol, size: i64) -> Option<Repair> {
    let node = item.node().filter(|node| node.is("Reshape"))?;
    let (shape, target) = (item.input(0)?.fact().shape()?, item.input(1)?);
    let mut sizes = target.fact().constant()?.ints()?.to_vec();
    let is_frozen = |(dim, &written): (&Dim, &i64)| {
        dim.as_i64().is_none() && dim.evaluate(&|other| (other == symbol).then_some(size)) == Some(written)
    };
    let can_copy = node.attribute("allowzero").is_none_or(|value| *value == AttrValue::Int(0));
    let (index, freed) = match shape.iter().zip(&sizes).position(is_frozen) {
        Some(index) if can_copy => (index, 0),
        _ if sizes.contains(&-1) => return None,
        found => (found.or(sizes.iter().position(|&written| written == size)).unwrap_or(0), -1),
    };
    *sizes.get_mut(index)? = freed;
    let (title, mut plan) = (format!("Free `{}`: reshape to {sizes:?}", symbol.name()), Plan::default());
    plan.set_constant(item, 1, Tensor::int64s(&sizes))?;
    // The result's declarations hold the frozen size too.
    for (_, decl) in item.output(0)?.declarations().iter().filter_map(ItemView::decl) {
        let mut ty = decl.ty.clone();
        let dim = ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut()?.get_mut(index));
        if let Some(dim) = dim.filter(|dim| dim.as_i64().is_some()) {
            *dim = if dim.as_i64() == Some(size) && symbol.axis().is_none() {
                symbol.clone().into()
            } else {
                Dim::UNKNOWN
            };
            plan.push(Edit::SetType(decl.id, ty));
        }
    }
    Some(Repair::risky(title, plan.finish()))
}
