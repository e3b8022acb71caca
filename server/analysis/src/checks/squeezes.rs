//! The repair for a Squeeze with no axes, which also drops a dynamic dim whenever that happens to be 1.

use rustc_hash::FxHashSet;
use tensorlint_dims::Dim;
use tensorlint_graph::{Attribute, Edit, Name, Tensor};

use super::Report;
use crate::fixes::Plan;
use crate::{ItemView, Repair};

/// The most nodes looked at before the fault.
const MOST_NODES: usize = 48;

/// Puts first the repair of the nearest such Squeeze before the node of `report`, since any other would hide it.
pub(super) fn offer_axes(report: &mut Report<'_>) -> Option<()> {
    let squeeze = nearest_without_axes(report.item.clone()?)?;
    report.repairs.insert(0, Repair::likely(squeeze.id(), with_axes));
    Some(())
}

fn nearest_without_axes(start: ItemView<'_>) -> Option<ItemView<'_>> {
    let (mut found, mut seen) = (vec![start], FxHashSet::default());
    for index in 0..MOST_NODES {
        let item = found.get(index)?.clone();
        if item.is("Squeeze") && item.input(1).is_none() && item.node()?.attribute("axes").is_none() {
            return Some(item);
        }
        let definers = (0..2).filter_map(|operand| item.input(operand)?.definer());
        found.extend(definers.filter(|definer| definer.node().is_some() && seen.insert(definer.key())));
    }
    None
}

/// Names the axes that are 1 at every size.
fn with_axes(item: &ItemView<'_>) -> Option<(String, Vec<Edit>)> {
    let (shape, result) = (item.input(0)?.fact().shape()?, item.output(0)?.name());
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
    Some((format!("Squeeze only the axes {axes:?} to make {}", result.quoted()), plan.finish()))
}
