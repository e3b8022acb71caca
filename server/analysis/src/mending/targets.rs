//! What a `--target` makes of a node in its graph, and the form of the node that all agree on.

use rustc_hash::FxHashMap;
use tensorlint_graph::{DType, Edit, Fact, ItemId, Name, Node, Role, Value};
use tensorlint_ops::targets::{Change, Precondition, Rewrite, TargetFault, target_faults};
use tensorlint_ops::{Target, Trait};

use crate::editing::{Fix, Plan};
use crate::engine::{ItemView, ValueView};

/// The most nodes looked at for one precondition.
const MOST_STEPS: usize = 32;

/// The gravest way in which `target` departs from ONNX at a node.
pub(crate) fn gravest_fault(item: &ItemView<'_>, target: Target) -> Option<TargetFault> {
    let fact = |result| item.output(result).map_or(Fact::UNKNOWN, |value| value.fact().clone());
    let outputs: Vec<Fact> = (0..item.node()?.outputs.len()).map(fact).collect();
    let faults = item.with_site(|site| target_faults(&site, &outputs, target))?;
    faults.into_iter().find(|fault| fault.preconditions.iter().all(|&precondition| holds(item, precondition)))
}

fn holds(item: &ItemView<'_>, precondition: Precondition) -> bool {
    match precondition {
        Precondition::Free(operand) => item.input(operand).is_some_and(is_free),
        Precondition::Written(operand) => item.input(operand).is_some_and(|value| value.is_written()),
        Precondition::IsOutput => item.scope().is_main() && item.output(0).is_some_and(|value| value.is_output()),
        Precondition::IsData => !comes_from_sizes(item) && !is_cast_to_integers(item),
        Precondition::FirstPastRank(rank) => !item.reads().iter().any(|value| is_past_rank(value, rank)),
    }
}

/// Whether the value holds elements of an input of the model, at most rearranged, shifted or converted.
fn is_free(mut value: ValueView<'_>) -> bool {
    let bits = |value: &ValueView<'_>| value.dtype().filter(|&dtype| dtype != DType::Bool).map(DType::bits);
    for _ in 0..MOST_STEPS {
        let Some(definer) = value.definer() else { break };
        if let Some((role, _)) = definer.decl() {
            return role == Role::Input && definer.scope().is_main();
        }
        let Some(source) = definer.input(0) else { break };
        let moves = definer.has(Trait::Copies) || definer.op().is_some_and(|op| op.moved.includes(0));
        let fills_its_range = definer.has(Trait::Converts) && bits(&source) >= bits(&value);
        if !moves && !fills_its_range && !definer.has(Trait::Shifts) && !definer.is("Neg") {
            break;
        }
        value = source;
    }
    false
}

/// Whether the first operand is a size, or is computed from one.
fn comes_from_sizes(item: &ItemView<'_>) -> bool {
    let mut waiting = Vec::from_iter(item.input(0));
    for _ in 0..MOST_STEPS {
        let Some(value) = waiting.pop() else { break };
        let Some(definer) = value.definer() else { continue };
        if definer.has(Trait::Measures) || matches!(value.fact().value, Value::Sizes(_) | Value::Span { .. }) {
            return true;
        }
        waiting.extend(definer.reads().into_iter().filter(|read| read.constant().is_some()).take(4));
    }
    false
}

/// Whether all that is done with the result is to truncate it, as exporters do after a division of integers.
fn is_cast_to_integers(item: &ItemView<'_>) -> bool {
    let truncates = |user: &ItemView<'_>| user.cast_target().is_some_and(DType::is_integer);
    item.output(0).is_some_and(|result| result.use_count() > 0 && result.users().iter().all(truncates))
}

/// Whether a value that is computed at run time has more axes than `rank`.
pub(crate) fn is_past_rank(value: &ValueView<'_>, rank: usize) -> bool {
    !value.fact().is_constant() && value.shape().is_some_and(|it| it.len() > rank)
}

/// The portable form of a node. It may hold sizes, so it is offered only if it is the same for every input.
pub(crate) fn portable_form(node: ItemId, target: Target) -> Fix {
    Fix::later(move |grounds| {
        grounds.guaranteed().agreed(node, |item| rewriting(item, &gravest_fault(item, target)?.rewrite?))
    })
}

fn rewriting(item: &ItemView<'_>, rewrite: &Rewrite) -> Option<Fix> {
    let node = item.node()?;
    let mut plan = Plan::default();
    for change in &rewrite.changes {
        match change {
            Change::SetAttribute(attribute) if node.attribute(&attribute.name) == Some(&attribute.value) => {}
            Change::SetAttribute(attribute) => plan.push(Edit::SetAttribute(node.id, attribute.clone())),
            Change::RemoveAttribute(name) => plan.push(Edit::RemoveAttribute(node.id, Name::new(name))),
            Change::SetOperand(index, tensor) if node.input(*index).is_some() => {
                plan.set_constant(item, *index, tensor.clone())?;
            }
            Change::SetOperand(index, tensor) => {
                let stem = format!("{}_{}", node.output(0)?, item.schema()?.input(*index)?.name);
                let name = plan.constant(item, &stem, tensor.clone());
                plan.push(Edit::SetInput { node: node.id, index: *index, name });
            }
            Change::LeaveOut(index) => plan.leave_out(item, *index),
            Change::ComputeIn { dtype, operands, results } => {
                cast_operands(&mut plan, item, *dtype, operands);
                for &index in results {
                    let result = item.output(index)?;
                    plan.cast_result(&result, *dtype, result.dtype()?)?;
                }
            }
        }
    }
    Some(Fix::Graph { title: rewrite.title.clone(), safe: rewrite.safe, edits: plan.finish() })
}

fn cast_operands(plan: &mut Plan, item: &ItemView<'_>, dtype: DType, operands: &[usize]) {
    let mut cast_names = FxHashMap::default();
    for &index in operands {
        let Some(operand) = item.input(index).map(|value| value.name()) else { continue };
        let name = *cast_names.entry(operand).or_insert_with(|| {
            let name = plan.fresh(item.scope(), &format!("{operand}_{dtype}"));
            plan.push(Edit::InsertBefore(item.id(), Node::new("Cast", &[operand], &[name]).with("to", dtype)));
            name
        });
        plan.push(Edit::SetInput { node: item.id(), index, name });
    }
}
