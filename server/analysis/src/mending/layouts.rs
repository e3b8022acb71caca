//! Transposing, unsqueezing or squeezing an operand, where exactly one way fits.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{AttrValue, Attribute, Edit, Fact, Name, Node, Tensor, Type, code, show_shape};
use tensorlint_ops::evaluate;
use tensorlint_ops::{Aspect, NoBodies, Site, Trait};

use crate::drafting::Draft;
use crate::editing::{Fix, Plan};
use crate::engine::ItemView;

/// The highest rank for which other layouts are tried.
const HIGHEST_RANK: usize = 5;
const MOST_OPERANDS: usize = 8;

enum Change {
    /// The permutation.
    Transpose(Vec<usize>),
    /// The new axes.
    Unsqueeze(Vec<usize>),
    /// The axes that go.
    Squeeze(Vec<usize>),
}

/// Another layout for one operand.
struct Choice {
    operand: usize,
    change: Change,
    shape: Vec<Dim>,
}

/// Adds the fixes that give an operand of `item` another layout, or that make the node expect the one it has.
pub(crate) fn offer(draft: &mut Draft<'_>, item: &ItemView<'_>) {
    let Some(node) = item.node() else { return };
    if node.subgraphs().next().is_some() || node.inputs.len() > MOST_OPERANDS {
        return;
    }
    let shapes: Vec<_> = (0..node.inputs.len()).filter_map(|at| Some((at, item.input(at)?.shape()?))).collect();
    let highest = shapes.iter().map(|(_, shape)| shape.len()).max().unwrap_or(0);
    if highest > HIGHEST_RANK {
        return;
    }
    let mut choices = Vec::new();
    if draft.code == code::RANK_MISMATCH {
        choices.extend(shapes.iter().flat_map(|&(operand, shape)| other_ranks(operand, shape)));
    } else if has_scale_axis(item) {
        draft.fixes.extend(other_axis(item, highest));
    } else {
        draft.fixes.extend(other_group(item));
        if blames_two_operands(draft) {
            choices = other_layouts(item, &shapes, highest);
        }
    }
    choices.retain(|choice| fits(item, choice) && is_plausible(item, choice));
    // Two neighbours in the wrong order are a likelier slip than an axis that is further off.
    if !choices.iter().all(moves_an_axis_far) {
        choices.retain(|choice| !moves_an_axis_far(choice));
    }
    if let [choice] = &choices[..] {
        draft.fixes.extend(in_place(item, choice).or_else(|| with_new_node(item, choice)));
    }
}

fn has_scale_axis(item: &ItemView<'_>) -> bool {
    item.has(Trait::Quantizes) && item.schema().is_some_and(|schema| schema.attribute("axis").is_some())
}

/// A size that is at odds with an attribute or a count is no matter of layout.
fn blames_two_operands(draft: &Draft<'_>) -> bool {
    let Some((first, others)) = draft.leads.split_first() else { return false };
    others.iter().any(|lead| lead.value.name() != first.value.name())
        && draft.leads.iter().all(|lead| matches!(lead.aspect, Aspect::Dim(_)))
}

fn other_layouts(item: &ItemView<'_>, shapes: &[(usize, &[Dim])], highest: usize) -> Vec<Choice> {
    // Of operands that broadcast, the one with fewer axes is there to fit the other.
    let is_lopsided = item.has(Trait::Broadcasts) && shapes.iter().any(|(_, shape)| shape.len() < highest);
    let mut choices = Vec::new();
    for &(operand, shape) in shapes.iter().filter(|(_, shape)| !is_lopsided || shape.len() < highest) {
        choices.extend(transposes(operand, shape, is_transposed_for(item, operand)));
        choices.extend(with_axes_of_one(operand, shape, highest));
    }
    choices
}

fn moves_an_axis_far(choice: &Choice) -> bool {
    let Change::Transpose(permutation) = &choice.change else { return false };
    permutation.iter().enumerate().any(|(to, from)| to.abs_diff(*from) > 1)
}

/// Whether `small` broadcasts to `large` without making it any larger.
pub(super) fn fits_within(small: &[Dim], large: &[Dim]) -> bool {
    let padded = large.iter().rev().chain(std::iter::repeat(&Dim::ONE));
    small.iter().rev().zip(padded).all(|(dim, size)| *dim == Dim::ONE || *size != Dim::ONE)
}

/// Which operand of a convolution holds its weights.
fn weights_operand(item: &ItemView<'_>) -> Option<usize> {
    if item.has(Trait::Convolves) { item.op()?.weights_operand } else { None }
}

/// Whether a change is one that a person might have meant. Many shapes merely happen to fit.
fn is_plausible(item: &ItemView<'_>, choice: &Choice) -> bool {
    if item.has(Trait::Broadcasts) {
        // If each operand stretches the other, the fault has become a much larger result.
        let mut others = (0..3).filter(|&at| at != choice.operand).filter_map(|at| item.input(at)?.shape());
        return others.any(|other| fits_within(&choice.shape, other) || fits_within(other, &choice.shape));
    }
    let (Some(weights), Change::Transpose(permutation)) = (weights_operand(item), &choice.change) else { return true };
    if choice.operand != weights && is_transposed_for(item, choice.operand) {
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
    let is_square = rank > 3 && kernel.iter().all(|size| *size == kernel[0]);
    is_from_channels_last && (item.attribute("kernel_shape").is_some() || is_square)
}

/// The `group` with which a convolution's weights fit its channels.
fn other_group(item: &ItemView<'_>) -> Option<Fix> {
    let channels_of = |operand| item.input(operand)?.shape()?.get(1)?.as_i64();
    let (channels, per_group) = (channels_of(0)?, channels_of(weights_operand(item)?)?);
    if item.is("ConvTranspose") || channels.checked_rem(per_group)? != 0 {
        return None;
    }
    Some(Fix::writing(item.id(), Attribute::new("group", channels / per_group), false))
}

/// Each other shape that moving one axis gives, as from NHWC to NCHW. In a `perm`, a slip swaps two instead.
fn transposes(operand: usize, shape: &[Dim], swaps: bool) -> Vec<Choice> {
    let mut choices = Vec::new();
    for from in 0..shape.len() {
        for to in 0..shape.len() {
            let mut permutation: Vec<_> = (0..shape.len()).collect();
            if from < to && swaps {
                permutation.swap(from, to);
            } else if from < to {
                permutation[from..=to].rotate_left(1);
            } else if from > to + 1 && !swaps {
                permutation[to..=from].rotate_right(1);
            }
            let moved: Vec<_> = permutation.iter().map(|&axis| shape[axis].clone()).collect();
            if moved != shape {
                choices.push(Choice { operand, change: Change::Transpose(permutation), shape: moved });
            }
        }
    }
    choices
}

/// Adds the choice that puts in axes of 1, unless another gives the same shape.
fn add_unsqueezed(choices: &mut Vec<Choice>, operand: usize, shape: &[Dim], axes: Vec<usize>) {
    let mut longer = shape.to_vec();
    for &axis in &axes {
        longer.insert(axis, Dim::ONE);
    }
    if choices.iter().all(|other| other.shape != longer) {
        choices.push(Choice { operand, change: Change::Unsqueeze(axes), shape: longer });
    }
}

/// Each shape of up to `highest` axes that axes of 1 after the first give.
fn with_axes_of_one(operand: usize, shape: &[Dim], highest: usize) -> Vec<Choice> {
    let mut choices = Vec::new();
    for subset in 1..1_usize << highest.saturating_sub(1) {
        let axes: Vec<_> = (1..highest).filter(|axis| subset >> (axis - 1) & 1 == 1).collect();
        let rank = shape.len() + axes.len();
        if !shape.is_empty() && rank <= highest && axes.iter().all(|&axis| axis < rank) {
            add_unsqueezed(&mut choices, operand, shape, axes);
        }
    }
    choices
}

/// Each shape with one more axis of 1, and the one without those at the end.
fn other_ranks(operand: usize, shape: &[Dim]) -> Vec<Choice> {
    let mut choices = Vec::new();
    for axis in 0..=shape.len() {
        add_unsqueezed(&mut choices, operand, shape, vec![axis]);
    }
    let kept = shape.iter().rposition(|dim| *dim != Dim::ONE).map_or(0, |last| last + 1);
    // A scalar beside a list of one is meant as a list too, so one axis always stays.
    if (1..shape.len()).contains(&kept) {
        let change = Change::Squeeze((kept..shape.len()).collect());
        choices.push(Choice { operand, change, shape: shape[..kept].to_vec() });
    }
    choices
}

/// Whether the node works, without asking any dynamic dim to equal something else.
fn works(site: &Site<'_>) -> bool {
    let outcome = evaluate(site, &mut NoBodies);
    !outcome.has_error() && outcome.requirements.iter().all(|it| matches!(it.condition, Condition::AtMost(..)))
}

fn fits(item: &ItemView<'_>, choice: &Choice) -> bool {
    let dtype = item.input(choice.operand).and_then(|value| value.dtype());
    let changed: Fact = Type::tensor(dtype, choice.shape.clone()).into();
    let works_changed = |site: Site<'_>| {
        let mut inputs = site.inputs.to_vec();
        inputs[choice.operand] = Some(&changed);
        works(&Site { inputs: &inputs, ..site })
    };
    item.with_site(works_changed) == Some(true)
}

/// The one `axis` along which the scales fit.
fn other_axis(item: &ItemView<'_>, rank: usize) -> Option<Fix> {
    let works_along = |axis: i64, site: Site<'_>| {
        let mut node = site.node.clone();
        node.attributes.retain(|attribute| attribute.name != "axis");
        works(&Site { node: &node.with("axis", axis), ..site })
    };
    let axes: Vec<_> =
        (0..rank as i64).filter(|&axis| item.with_site(|site| works_along(axis, site)) == Some(true)).collect();
    let [axis] = axes[..] else { return None };
    Some(Fix::writing(item.id(), Attribute::new("axis", axis), false))
}

/// What makes an operand for `item` alone.
fn own_maker<'a>(item: &ItemView<'a>, operand: usize) -> Option<ItemView<'a>> {
    let value = item.input(operand)?;
    if value.is_only_read_by(item) && value.declarations().is_empty() { value.definer() } else { None }
}

fn is_transposed_for(item: &ItemView<'_>, operand: usize) -> bool {
    own_maker(item, operand).is_some_and(|maker| maker.is("Transpose"))
}

/// The change as an edit of what is already there: an attribute of the node or of the one before, or a constant.
fn in_place(item: &ItemView<'_>, choice: &Choice) -> Option<Fix> {
    if matches!(choice.change, Change::Transpose(_)) && item.is("Gemm") && choice.operand < 2 {
        let flag = ["transA", "transB"][choice.operand];
        let is_off = item.attribute(flag).is_none_or(|value| *value == AttrValue::Int(0));
        return Some(Fix::writing(item.id(), Attribute::new(flag, i64::from(is_off)), false));
    }
    let (value, maker) = (item.input(choice.operand)?, own_maker(item, choice.operand)?);
    let name = value.quoted();
    match &choice.change {
        Change::Transpose(permutation) if maker.is("Transpose") => {
            let AttrValue::Ints(perm) = maker.attribute("perm")? else { return None };
            let perm: Vec<i64> = permutation.iter().map(|&axis| perm.get(axis).copied()).collect::<Option<_>>()?;
            let title = format!("Change the perm that makes {name} to {perm:?}");
            Some(Fix::new_unsafe(title, vec![Edit::SetAttribute(maker.id(), Attribute::new("perm", perm))]))
        }
        Change::Unsqueeze(_) if maker.has(Trait::Reduces) => {
            let before = maker.input(0)?.shape()?;
            let is_kept = |(old, new): (&Dim, &Dim)| old == new || *new == Dim::ONE;
            if before.len() != choice.shape.len() || !before.iter().zip(&choice.shape).all(is_kept) {
                return None;
            }
            let edit = Edit::SetAttribute(maker.id(), Attribute::new("keepdims", 1i64));
            Some(Fix::new_unsafe(format!("Keep the reduced axes in {name}"), vec![edit]))
        }
        Change::Unsqueeze(_) | Change::Squeeze(_) if value.is_written() => {
            let sizes = Type::tensor(None, choice.shape.clone()).sizes()?;
            let mut plan = Plan::default();
            plan.rewrite_constant(&value, value.constant()?.reshaped(&sizes))?;
            Some(Fix::new_unsafe(format!("Give {name} the shape {}", show_shape(&choice.shape)), plan.finish()))
        }
        _ => None,
    }
}

fn with_new_node(item: &ItemView<'_>, choice: &Choice) -> Option<Fix> {
    let (op, list) = match &choice.change {
        Change::Transpose(permutation) => ("Transpose", permutation),
        Change::Unsqueeze(axes) => ("Unsqueeze", axes),
        Change::Squeeze(axes) => ("Squeeze", axes),
    };
    let list: Vec<_> = list.iter().map(|&axis| axis as i64).collect();
    let name = item.input(choice.operand)?.name();
    let mut plan = Plan::default();
    let result = plan.fresh(item.scope(), &format!("{name}_{}d", op.to_lowercase()));
    let node = match (op, item.scope().header().opset(Name::EMPTY)) {
        ("Transpose", _) => Node::new(op, &[name], &[result]).with("perm", list),
        (_, Some(..13)) => Node::new(op, &[name], &[result]).with("axes", list),
        _ => Node::new(op, &[name, plan.constant(item, &format!("{name}_axes"), Tensor::int64s(&list))], &[result]),
    };
    plan.push(Edit::SetInput { node: item.id(), index: choice.operand, name: result });
    plan.push(Edit::InsertBefore(item.id(), node));
    Some(Fix::new_unsafe(format!("{op} {} to {}", name.quoted(), show_shape(&choice.shape)), plan.finish()))
}
