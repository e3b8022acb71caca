//! Repairs for a Reshape whose constant target still holds the sizes that the model was traced with.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{AttrValue, Edit, Tensor};

use crate::fixes::Plan;
use crate::{ItemView, Repair};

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
    let is_frozen = |(dim, &written): (&Dim, &i64)| {
        dim.as_i64().is_none() && dim.evaluate(&|other| (other == symbol).then_some(size)) == Some(written)
    };
    let (index, freed) = match shape.iter().zip(&sizes).position(is_frozen) {
        Some(index) if can_copy(item) => (index, 0),
        _ if sizes.contains(&-1) => return None,
        found => (found.or(sizes.iter().position(|&written| written == size)).unwrap_or(0), -1),
    };
    let is_named = std::mem::replace(sizes.get_mut(index)?, freed) == size && symbol.axis().is_none();
    let declared = if is_named { symbol.clone().into() } else { Dim::UNKNOWN };
    rewrite(item, format!("Free `{}`: reshape to {sizes:?}", symbol.name()), &sizes, &[(index, declared)])
}

/// How many leading axes the target overrides, if it only regroups the others.
pub(super) fn leading_axes(item: &ItemView<'_>) -> Option<usize> {
    let (shape, sizes) = sides(item).filter(|(_, sizes)| sizes.iter().all(|&size| size > 0))?;
    let sizes: Vec<_> = sizes.into_iter().map(Dim::from).collect();
    (1..shape.len().min(sizes.len()).min(3)).find(|&axes| Dim::product(&shape[axes..]) == Dim::product(&sizes[axes..]))
}

/// The repair that lets the [`leading_axes`] follow the input.
pub(super) fn free_leading_axes(item: &ItemView<'_>) -> Option<Repair> {
    let ((shape, mut sizes), axes) = (sides(item)?, leading_axes(item).filter(|_| can_copy(item))?);
    sizes[..axes].fill(0);
    let declared = |axis: usize| (axis, shape[axis].as_symbol().map_or(Dim::UNKNOWN, |_| shape[axis].clone()));
    let what = if axes == 1 { "axis" } else { "axes" };
    let title = format!("Free the leading {what}: reshape to {sizes:?}");
    rewrite(item, title, &sizes, &(0..axes).map(declared).collect::<Vec<_>>())
}

/// Sets the target, and the `freed` dims in the result's declarations, which hold the frozen sizes too.
fn rewrite(item: &ItemView<'_>, title: String, sizes: &[i64], freed: &[(usize, Dim)]) -> Option<Repair> {
    let mut plan = Plan::default();
    plan.set_constant(item, 1, Tensor::int64s(sizes))?;
    for (_, decl) in item.output(0)?.declarations().iter().filter_map(ItemView::decl) {
        let mut ty = decl.ty.clone();
        for (axis, declared) in freed {
            let dim = ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut()?.get_mut(*axis));
            dim.into_iter().filter(|dim| dim.as_i64().is_some()).for_each(|dim| *dim = declared.clone());
        }
        if ty != decl.ty {
            plan.push(Edit::SetType(decl.id, ty));
        }
    }
    Some(Repair::risky(title, plan.finish()))
}
