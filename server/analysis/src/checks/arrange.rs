//! Repairs for shapes: transposing, unsqueezing or squeezing an operand, where exactly one way fits.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{AttrValue, Attribute, Edit, Fact, Name, Node, Tensor, Type, show_shape};
use tensorlint_ops::{Aspect, NoBodies, Requirement, Site, evaluate};

use super::Report;
use crate::fixes::{Plan, is_only_read_by, is_own_constant};
use crate::{ItemView, Repair, ValueView, code};

/// The highest rank for which rearrangements are tried.
const HIGHEST_RANK: usize = 5;

enum Change {
    /// The permutation.
    Transpose(Vec<usize>),
    /// The new axes.
    Unsqueeze(Vec<usize>),
    /// The axes that go.
    Squeeze(Vec<usize>),
}

struct Choice {
    operand: usize,
    change: Change,
    shape: Vec<Dim>,
}

pub(super) fn rearrange(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let node = item.node().filter(|node| node.subgraphs().next().is_none() && node.inputs.len() <= 8)?;
    let shape = |operand| Some((operand, item.input(operand)?.fact().shape()?));
    let operands: Vec<_> = (0..node.inputs.len()).filter_map(shape).collect();
    let highest = operands.iter().map(|(_, shape)| shape.len()).max().filter(|&rank| rank <= HIGHEST_RANK)?;
    if node.op.ends_with("uantizeLinear") && report.code != code::RANK_MISMATCH {
        report.repairs.push(other_axis(item, highest)?);
        return Some(());
    }
    if report.code != code::RANK_MISMATCH {
        report.repairs.extend(groups(item));
    }
    let mut choices = Vec::new();
    if report.code == code::RANK_MISMATCH {
        choices.extend(operands.iter().flat_map(|&(operand, shape)| other_ranks(operand, shape)));
    } else if let [first, rest @ ..] = &report.leads[..]
        // A size that is at odds with an attribute or a count is no matter of layout.
        && rest.iter().any(|lead| lead.value.name() != first.value.name())
        && report.leads.iter().all(|lead| matches!(lead.aspect, Aspect::Dim(_)))
    {
        // Of operands that broadcast, the one with fewer axes is there to fit the other.
        let is_lopsided = is_broadcasting(item) && operands.iter().any(|(_, shape)| shape.len() < highest);
        for &(operand, shape) in operands.iter().filter(|(_, shape)| !is_lopsided || shape.len() < highest) {
            let is_transposed = own_maker(item, &item.input(operand)?).is_some_and(|maker| maker.is("Transpose"));
            choices.extend(transposes(operand, shape, is_transposed));
            choices.extend(spread(operand, shape, highest));
        }
    }
    choices.retain(|choice| fits(item, choice) && is_plausible(item, choice));
    // Two neighbours in the wrong order are a likelier slip than an axis that is further off.
    let is_far = |choice: &Choice| match &choice.change {
        Change::Transpose(permutation) => permutation.iter().enumerate().any(|(to, from)| to.abs_diff(*from) > 1),
        _ => false,
    };
    if !choices.iter().all(is_far) {
        choices.retain(|choice| !is_far(choice));
    }
    let [choice] = &choices[..] else { return None };
    report.repairs.push(in_place(item, choice).or_else(|| with_node(item, choice))?);
    Some(())
}

/// Whether the result has the shape that the operands broadcast to.
pub(super) fn is_broadcasting(item: &ItemView<'_>) -> bool {
    const OPS: &[&str] = &[
        "Add", "And", "Div", "Equal", "Greater", "Less", "Max", "Min", "Mul", "Or", "PRelu", "Pow", "Sub", "Sum",
        "Where",
    ];
    OPS.iter().any(|op| item.is(op))
}

/// Whether `small` broadcasts to `large` without making it any larger.
pub(super) fn fits_within(small: &[Dim], large: &[Dim]) -> bool {
    let mut sizes = large.iter().rev().chain(std::iter::repeat(&Dim::ONE));
    small.iter().rev().all(|dim| sizes.next().is_some_and(|size| *dim == Dim::ONE || *size != Dim::ONE))
}

/// Which operand of a convolution holds its weights.
fn weights_operand(item: &ItemView<'_>) -> Option<usize> {
    match item.node()?.op.as_str() {
        "Conv" | "ConvInteger" | "ConvTranspose" => Some(1),
        "QLinearConv" => Some(3),
        _ => None,
    }
}

/// Whether a change is one that a person might have meant. Many shapes merely happen to fit.
fn is_plausible(item: &ItemView<'_>, choice: &Choice) -> bool {
    if is_broadcasting(item) {
        // If each operand stretches the other, the fault has become a much larger result.
        let others = (0..3).filter(|&operand| operand != choice.operand);
        let mut others = others.filter_map(|operand| item.input(operand)?.fact().shape());
        return others.any(|other| fits_within(&choice.shape, other) || fits_within(other, &choice.shape));
    }
    let (Some(weights), Change::Transpose(permutation)) = (weights_operand(item), &choice.change) else { return true };
    let maker = item.input(choice.operand).and_then(|value| own_maker(item, &value));
    if choice.operand != weights && maker.is_some_and(|maker| maker.is("Transpose")) {
        return true;
    }
    let rank = permutation.len();
    let is_from_channels_last = rank > 2 && permutation[..2] == [0, rank - 1] && permutation[2..].is_sorted();
    if choice.operand != weights || rank < 3 {
        return is_from_channels_last;
    }
    let (channels, kernel) = choice.shape.split_at(2);
    if permutation[..2] == [1, 0] {
        // A 1 there is the mark of a depthwise convolution, whose fault is its `group`.
        return !channels.contains(&Dim::ONE);
    }
    let has_kernel_shape = item.node().is_some_and(|node| node.attribute("kernel_shape").is_some());
    is_from_channels_last && (has_kernel_shape || (rank > 3 && kernel.iter().all(|size| *size == kernel[0])))
}

/// The `group` with which a convolution's weights fit its channels.
fn groups(item: &ItemView<'_>) -> Option<Repair> {
    let channels_of = |operand| item.input(operand)?.fact().shape()?.get(1)?.as_i64();
    let (channels, per_group) = (channels_of(0)?, channels_of(weights_operand(item)?)?);
    if item.is("ConvTranspose") || channels.checked_rem(per_group)? != 0 {
        return None;
    }
    let group = channels / per_group;
    Some(Repair::risky(
        format!("Write `group = {group}`"),
        vec![Edit::SetAttribute(item.id(), Attribute::new("group", group))],
    ))
}

/// Each other shape that moving one axis gives, as from NHWC to NCHW. In a `perm`, a slip swaps two instead.
fn transposes(operand: usize, shape: &[Dim], swaps: bool) -> Vec<Choice> {
    let pairs = (0..shape.len()).flat_map(|from| (0..shape.len()).map(move |to| (from, to)));
    let choice = |(from, to): (usize, usize)| {
        let mut permutation: Vec<_> = (0..shape.len()).collect();
        match (from < to, swaps) {
            (true, true) => permutation.swap(from, to),
            (true, false) => permutation[from..=to].rotate_left(1),
            (false, false) if from > to + 1 => permutation[to..=from].rotate_right(1),
            (false, _) => return None,
        }
        let moved: Vec<_> = permutation.iter().map(|&axis| shape[axis].clone()).collect();
        (moved != shape).then_some(Choice { operand, change: Change::Transpose(permutation), shape: moved })
    };
    pairs.filter_map(choice).collect()
}

fn unsqueezed(operand: usize, shape: &[Dim], axes: Vec<usize>) -> Choice {
    let mut longer = shape.to_vec();
    axes.iter().for_each(|&axis| longer.insert(axis, Dim::ONE));
    Choice { operand, change: Change::Unsqueeze(axes), shape: longer }
}

/// Each shape of up to `highest` axes that axes of 1 after the first give.
fn spread(operand: usize, shape: &[Dim], highest: usize) -> Vec<Choice> {
    let axes = |bits: usize| (1..highest).filter(|axis| bits >> (axis - 1) & 1 == 1).collect::<Vec<_>>();
    let is_possible = |axes: &Vec<usize>| {
        let rank = shape.len() + axes.len();
        !shape.is_empty() && rank <= highest && axes.iter().all(|&axis| axis < rank)
    };
    let all = (1..1 << highest.saturating_sub(1)).map(axes).filter(is_possible);
    distinct(all.map(|axes| unsqueezed(operand, shape, axes)))
}

/// Each shape with one more axis of 1, and the one without those at the end.
fn other_ranks(operand: usize, shape: &[Dim]) -> Vec<Choice> {
    let mut choices = distinct((0..=shape.len()).map(|axis| unsqueezed(operand, shape, vec![axis])));
    let kept = shape.iter().rposition(|dim| *dim != Dim::ONE).map_or(0, |last| last + 1);
    // A scalar beside a list of one is meant as a list too, so one axis always stays.
    if (1..shape.len()).contains(&kept) {
        let change = Change::Squeeze((kept..shape.len()).collect());
        choices.push(Choice { operand, change, shape: shape[..kept].to_vec() });
    }
    choices
}

fn distinct(all: impl Iterator<Item = Choice>) -> Vec<Choice> {
    let mut choices: Vec<Choice> = Vec::new();
    for choice in all {
        if choices.iter().all(|other| other.shape != choice.shape) {
            choices.push(choice);
        }
    }
    choices
}

/// Whether the node works, without asking any dynamic dim to equal something else.
fn works(site: &Site<'_>) -> bool {
    let outcome = evaluate(site, &mut NoBodies);
    !outcome.has_error()
        && outcome.requirements.iter().all(|it: &Requirement| matches!(it.condition, Condition::AtMost(..)))
}

fn fits(item: &ItemView<'_>, choice: &Choice) -> bool {
    let fits = |site: Site<'_>| {
        let changed: Fact =
            Type::tensor(site.inputs.get(choice.operand)?.as_ref()?.dtype(), choice.shape.clone()).into();
        let mut inputs = site.inputs.to_vec();
        inputs[choice.operand] = Some(&changed);
        Some(works(&Site { inputs: &inputs, ..site }))
    };
    item.with_site(fits).flatten().unwrap_or(false)
}

/// The one `axis` along which the scales fit.
fn other_axis(item: &ItemView<'_>, rank: usize) -> Option<Repair> {
    let fits = |&axis: &i64| {
        item.with_site(|site| {
            let mut node = site.node.clone();
            node.attributes.retain(|attribute| attribute.name != "axis");
            works(&Site { node: &node.with("axis", axis), ..site })
        }) == Some(true)
    };
    let [axis] = (0..rank as i64).filter(fits).collect::<Vec<_>>()[..] else { return None };
    let edit = Edit::SetAttribute(item.id(), Attribute::new("axis", axis));
    Some(Repair::risky(format!("Write `axis = {axis}`"), vec![edit]))
}

/// The node that makes `value` for `item` alone.
fn own_maker<'a>(item: &ItemView<'a>, value: &ValueView<'a>) -> Option<ItemView<'a>> {
    value.definer().filter(|_| is_only_read_by(item, value) && value.declarations().is_empty())
}

/// The change as an edit of what is already there: an attribute of the node or of the one before, or a constant.
fn in_place(item: &ItemView<'_>, choice: &Choice) -> Option<Repair> {
    let value = item.input(choice.operand)?;
    let (name, maker) = (value.name().quoted(), own_maker(item, &value));
    let is_made_by = |op: &str| maker.as_ref().and_then(ItemView::node).is_some_and(|node| node.op.starts_with(op));
    let (title, node, attribute) = match &choice.change {
        Change::Transpose(_) if item.is("Gemm") && choice.operand < 2 => {
            let flag = ["transA", "transB"][choice.operand];
            let value = i64::from(item.node()?.attribute(flag).is_none_or(|value| *value == AttrValue::Int(0)));
            (format!("Write `{flag} = {value}`"), item.id(), Attribute::new(flag, value))
        }
        Change::Transpose(permutation) if is_made_by("Transpose") => {
            let node = maker.as_ref()?.node()?;
            let AttrValue::Ints(perm) = node.attribute("perm")? else { return None };
            let perm: Vec<i64> = permutation.iter().map(|&axis| perm.get(axis).copied()).collect::<Option<_>>()?;
            (format!("Change the perm that makes {name} to {perm:?}"), node.id, Attribute::new("perm", perm))
        }
        Change::Transpose(_) => return None,
        Change::Unsqueeze(_) if is_made_by("Reduce") => {
            let before = maker.as_ref()?.input(0)?.fact().shape().filter(|it| it.len() == choice.shape.len())?;
            before.iter().zip(&choice.shape).all(|(old, new)| old == new || *new == Dim::ONE).then_some(())?;
            (format!("Keep the reduced axes in {name}"), maker?.id(), Attribute::new("keepdims", 1i64))
        }
        Change::Unsqueeze(_) | Change::Squeeze(_) => {
            let tensor = value.fact().constant().filter(|_| maker.is_some() && is_own_constant(item, &value))?;
            let mut plan = Plan::default();
            plan.rewrite_constant(&value, tensor.reshaped(&Type::tensor(None, choice.shape.clone()).sizes()?))?;
            return Some(Repair::risky(format!("Give {name} the shape {}", show_shape(&choice.shape)), plan.finish()));
        }
    };
    Some(Repair::risky(title, vec![Edit::SetAttribute(node, attribute)]))
}

fn with_node(item: &ItemView<'_>, choice: &Choice) -> Option<Repair> {
    let (name, mut plan) = (item.input(choice.operand)?.name(), Plan::default());
    let (op, list) = match &choice.change {
        Change::Transpose(permutation) => ("Transpose", permutation),
        Change::Unsqueeze(axes) => ("Unsqueeze", axes),
        Change::Squeeze(axes) => ("Squeeze", axes),
    };
    let list: Vec<_> = list.iter().map(|&axis| axis as i64).collect();
    let result = plan.fresh(item.scope(), &format!("{name}_{}d", op.to_lowercase()));
    let node = match (op, item.scope().header().opset(Name::EMPTY)) {
        ("Transpose", _) => Node::new(op, &[name], &[result]).with("perm", list),
        (_, Some(..13)) => Node::new(op, &[name], &[result]).with("axes", list),
        _ => Node::new(op, &[name, plan.constant(item, &format!("{name}_axes"), Tensor::int64s(&list))], &[result]),
    };
    plan.push(Edit::SetInput { node: item.id(), index: choice.operand, name: result });
    plan.push(Edit::InsertBefore(item.id(), node));
    Some(Repair::risky(format!("{op} {} to {}", name.quoted(), show_shape(&choice.shape)), plan.finish()))
}
