//! A portable form of a node, as edits.

use tensorlint_graph::{DType, Edit, Name, Node, Part};
use tensorlint_ops::targets::{Change, Rewrite};

use crate::fixes::{Plan, is_own_constant};
use crate::{ItemView, Repair};

pub(super) fn of(item: &ItemView<'_>, rewrite: &Rewrite) -> Option<Repair> {
    let (node, mut plan) = (item.node()?, Plan::default());
    for change in &rewrite.changes {
        match change {
            Change::SetAttribute(attribute) if node.attribute(&attribute.name) == Some(&attribute.value) => {}
            Change::SetAttribute(attribute) => plan.push(Edit::SetAttribute(node.id, attribute.clone())),
            Change::RemoveAttribute(name) => plan.push(Edit::RemoveAttribute(node.id, Name::new(name))),
            Change::SetOperand(index, tensor) if node.input(*index).is_some() => {
                plan.set_constant(item, *index, tensor.clone())?;
            }
            Change::SetOperand(index, tensor) => {
                let stem = format!("{}_{}", node.output(0)?, item.resolved()?.schema?.input(*index)?.name);
                let name = plan.constant(item, &stem, tensor.clone());
                plan.push(Edit::SetInput { node: node.id, index: *index, name });
            }
            Change::LeaveOut(index) => {
                plan.push(Edit::SetInput { node: node.id, index: *index, name: Name::EMPTY });
                if let Some(value) = item.input(*index).filter(|value| is_own_constant(item, value)) {
                    plan.remove(&value.definer()?);
                }
            }
            Change::ComputeIn { dtype, operands, results } => compute_in(&mut plan, item, *dtype, operands, results)?,
        }
    }
    Some(Repair::Graph { title: rewrite.title.clone(), safe: rewrite.safe, edits: plan.finish() })
}

/// Casts around the node, so that every value that the graph names keeps its type.
fn compute_in(plan: &mut Plan, item: &ItemView<'_>, dtype: DType, operands: &[usize], results: &[usize]) -> Option<()> {
    let node = item.node()?;
    let cast = |from, to, dtype: DType| Node::new("Cast", &[from], &[to]).with("to", dtype);
    let mut converted: Vec<(Name, Name)> = Vec::new();
    for &index in operands {
        let operand = node.input(index)?;
        let earlier = converted.iter().find(|(from, _)| *from == operand).map(|(_, to)| *to);
        let name = earlier.unwrap_or_else(|| {
            let name = plan.fresh(item.scope(), &format!("{operand}_{dtype}"));
            plan.push(Edit::InsertBefore(node.id, cast(operand, name, dtype)));
            converted.push((operand, name));
            name
        });
        plan.push(Edit::SetInput { node: node.id, index, name });
    }
    for &index in results {
        let result = item.output(index)?;
        let name = plan.fresh(item.scope(), &format!("{}_{dtype}", result.name()));
        plan.push(Edit::Rename(node.id.at(Part::Output(index)), name));
        plan.push(Edit::InsertAfter(node.id, cast(name, result.name(), result.fact().dtype()?)));
    }
    Some(())
}
