//! The fix for a Squeeze with no axes, which also drops a dynamic dim whenever that happens to be 1.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use tensorlint_dims::Dim;
use tensorlint_graph::{Attribute, Edit, Name, Tensor};

use crate::drafting::Draft;
use crate::editing::{Fix, Plan};
use crate::engine::ItemView;

/// The most nodes looked at before the fault.
const MOST_NODES: usize = 48;

/// Puts first the fix of the nearest such Squeeze before the node of `draft`, since any other would hide it.
pub(crate) fn offer(draft: &mut Draft<'_>) {
    if let Some(squeeze) = draft.item.clone().and_then(nearest_without_axes) {
        draft.prefer(Fix::if_declared(squeeze.id(), with_axes));
    }
}

fn nearest_without_axes(start: ItemView<'_>) -> Option<ItemView<'_>> {
    let mut waiting = VecDeque::from([start]);
    let mut seen = FxHashSet::default();
    for _ in 0..MOST_NODES {
        let item = waiting.pop_front()?;
        if item.is("Squeeze") && item.input(1).is_none() && item.attribute("axes").is_none() {
            return Some(item);
        }
        let definers = (0..2).filter_map(|operand| item.input(operand)?.definer());
        waiting.extend(definers.filter(|definer| definer.node().is_some() && seen.insert(definer.key())));
    }
    None
}

/// Names the axes that are 1 at every size.
fn with_axes(item: &ItemView<'_>) -> Option<Fix> {
    let (shape, result) = (item.input(0)?.shape()?, item.output(0)?.name());
    let axes: Vec<i64> = (0..).zip(shape).filter(|(_, dim)| **dim == Dim::ONE).map(|(axis, _)| axis).collect();
    if axes.is_empty() || shape.iter().all(|dim| dim.as_i64().is_some()) {
        return None;
    }
    let mut plan = Plan::default();
    if item.scope().header().opset(Name::EMPTY)? < 13 {
        plan.push(Edit::SetAttribute(item.id(), Attribute::new("axes", axes.clone())));
    } else {
        let name = plan.constant(item, &format!("{result}_axes"), Tensor::int64s(&axes));
        plan.push(Edit::SetInput { node: item.id(), index: 1, name });
    }
    Some(Fix::new_unsafe(format!("Squeeze only the axes {axes:?} to make {}", result.quoted()), plan.finish()))
}
