//! Importing another opset, with each node rewritten so that it means what it did.

use rustc_hash::FxHashSet;
use tensorlint_formats::HiddenNames;
use tensorlint_graph::{Edit, Header, Model, Name, Opset};
use tensorlint_ops::convert_opset;
use tensorlint_ops::schema::{self, Schema};

use super::fix::Fix;
use super::plan::Plan;
use super::prune::pruned;
use super::rewrites::{Hindered, rewritten};
use crate::engine::{Inference, ItemView};

/// The fix that imports a later opset.
pub(crate) fn upgrading(opset: Opset) -> Fix {
    Fix::later(move |grounds| {
        let inference = grounds.declared().inference;
        let is_earlier = |header: &Header| header.opset(opset.domain).is_some_and(|now| now < opset.version);
        let upgraded = with_opset(inference, opset, is_earlier).ok()?;
        Some(fix_of(format!("Import opset {}", opset.version), inference.model(), upgraded))
    })
}

/// The fix that writes each node of an op that is newer than its opset in terms of the ops that this has.
pub(crate) fn decomposing(op: Name, opset: i64) -> Fix {
    Fix::later(move |grounds| {
        let inference = grounds.declared().inference;
        let first = schema::versions("", &op).iter().find(|it| !it.runtime_only && !it.deprecated)?.since;
        let versions =
            |item: &ItemView<'_>| Some((first, item.resolved()?.opset?)).filter(|it| item.is(&op) && it.1 < first);
        let lowered = convert_nodes(inference, versions).ok()?;
        Some(fix_of(format!("Write {op} with the operators of opset {opset}"), inference.model(), lowered))
    })
}

fn fix_of(title: String, before: &Model, after: Model) -> Fix {
    Fix::new_unsafe(title, before.edits_to(&pruned(before, after, &HiddenNames::default())))
}

/// The model with `opset` in each header that `is_changed`. Only the default domain's nodes differ between opsets.
pub(crate) fn with_opset(
    inference: &Inference,
    opset: Opset,
    is_changed: impl Fn(&Header) -> bool,
) -> Result<Model, Hindered> {
    let model = convert_nodes(inference, |item| {
        let header = item.scope().header();
        Some((header.opset(Name::EMPTY)?, opset.version)).filter(|_| opset.domain.is_empty() && is_changed(header))
    })?;
    let headers = [&*model.header].into_iter().chain(model.functions.iter().map(|function| &function.header));
    let edits: Vec<_> = headers.filter(|it| is_changed(it)).map(|it| Edit::SetOpset { header: it.id, opset }).collect();
    Ok(model.apply(&edits).unwrap_or(model))
}

/// Converts each node between the two opsets that `versions` gives for it.
fn convert_nodes(
    inference: &Inference,
    versions: impl Fn(&ItemView<'_>) -> Option<(i64, i64)>,
) -> Result<Model, Hindered> {
    rewritten(inference, |inference, rewrites| {
        // A function is converted for its calls, which know more than it does alone.
        let scopes = inference.scopes();
        let in_calls = scopes.iter().filter(|scope| scope.is_under_main() && scope.function().is_some());
        let called: FxHashSet<_> = in_calls.map(|scope| scope.graph().id).collect();
        for scope in scopes.iter().filter(|scope| !called.contains(&scope.outermost().graph().id)) {
            for item in scope.nodes().filter(|item| item.bodies().all(|body| body.function().is_none())) {
                if let Some((from, to)) = versions(&item) {
                    rewrites.rewrite(&item, |original| Ok((convert_opset(original, from, to)?, ())))?;
                }
            }
        }
        Ok(())
    })
}

/// Turns into inputs the attributes that are inputs in `schema`, and gives their names.
pub(crate) fn move_to_inputs(plan: &mut Plan, item: &ItemView<'_>, schema: &Schema) -> Option<Vec<Name>> {
    let (node, mut moved) = (item.node()?, Vec::new());
    for attribute in node.attributes.iter().filter(|attribute| schema.attribute(&attribute.name).is_none()) {
        let Some(index) = schema.input_for(&attribute.name) else { continue };
        if node.input(index).is_some() {
            return None;
        }
        let tensor = schema.as_input(attribute, item.input(0).and_then(|data| data.dtype()))?;
        let name = plan.constant(item, &format!("{}_{}", node.output(0)?, attribute.name), tensor);
        plan.push(Edit::RemoveAttribute(node.id, attribute.name));
        plan.push(Edit::SetInput { node: node.id, index, name });
        moved.push(attribute.name);
    }
    Some(moved)
}
