//! Fixes for nodes whose attributes and operands are written as another framework or opset would have them.

use tensorlint_graph::{AttrValue, Attribute, DType, Edit, Name, Tensor};

use crate::drafting::Draft;
use crate::editing::{Fix, Plan};
use crate::engine::ItemView;

pub(crate) fn removing(item: &ItemView<'_>, name: &str) -> Fix {
    Fix::new_unsafe(format!("Remove `{name}`"), vec![Edit::RemoveAttribute(item.id(), name.into())])
}

/// A Transpose's `perm` without negative axes, which PyTorch allows.
pub(crate) fn positive_perm(item: &ItemView<'_>) -> Option<Fix> {
    let AttrValue::Ints(perm) = item.attribute("perm")? else { return None };
    if !item.is("Transpose") || perm.iter().all(|&axis| axis >= 0) {
        return None;
    }
    let positive: Vec<_> = perm.iter().map(|&axis| if axis < 0 { axis + perm.len() as i64 } else { axis }).collect();
    Some(Fix::writing(item.id(), Attribute::new("perm", positive), false))
}

/// Offers to move a Resize's scales from the place of the region, as at opset 10, or its sizes from the place of either.
pub(crate) fn explain_misplaced_operand(draft: &mut Draft<'_>, item: &ItemView<'_>) {
    let (Some(node), Some(schema)) = (item.node(), item.schema()) else { return };
    if !item.is("Resize") || schema.since < 11 || !matches!(node.inputs.len(), 2 | 3) {
        return;
    }
    let from = node.inputs.len() - 1;
    let Some(value) = item.input(from).filter(|value| value.fact().count() != Some(0)) else { return };
    let (to, role) = match value.dtype() {
        Some(DType::Int64) => (3, "sizes"),
        Some(_) if from == 1 => (2, "scales"),
        _ => return,
    };
    let mut plan = Plan::default();
    // Before opset 13 an operand that is not wanted cannot be left out, only empty.
    let empty = Tensor::from_f32(DType::Float, &[0], Vec::new());
    let nothing = if schema.since < 13 { plan.constant(item, "empty", empty) } else { Name::EMPTY };
    for index in from..=to {
        plan.push(Edit::SetInput { node: node.id, index, name: if index == to { value.name() } else { nothing } });
    }
    let name = value.quoted();
    draft.message += &format!("; its inputs are X, roi, scales and sizes, so {name} is in the wrong place");
    draft.prefer(Fix::new_unsafe(format!("Pass {name} as the {role}"), plan.finish()));
}
