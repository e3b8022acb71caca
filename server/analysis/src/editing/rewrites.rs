//! Rewriting the nodes of a whole model with their ops' hooks.
//!
//! All calls of a function share its body. Where they would rewrite it differently, each gets a copy in its place.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{AttrValue, Edit, Fact, ItemId, Model, Name, Node, Tensor, limits};
use tensorlint_ops::{Hindrance, Original};

use super::inline::{Definitions, inline, sole_body};
use super::plan::Plan;
use super::prune::without_uncalled_functions;
use crate::engine::{Inference, ItemView, ScopeView};

static UNKNOWN: Fact = Fact::UNKNOWN;

/// A node that cannot be rewritten.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the {} {} {}", .node.op, .node.label().quoted_whole(), .why.0)]
pub struct Hindered {
    pub node: Arc<Node>,
    pub why: Hindrance,
}

/// One attempt at rewriting a model.
pub(crate) struct Rewrites {
    names: Definitions,
    /// What each node that has been looked at becomes. `None` if it stays.
    by_node: FxHashMap<ItemId, Option<Vec<Node>>>,
    /// The bodies, of functions and branches, that must take their node's place before the next attempt.
    to_inline: FxHashSet<ItemId>,
}

/// Has `walk` rewrite the nodes of a model, and gives the result. What that leaves unused is still in it.
pub(crate) fn rewritten(
    inference: &Inference,
    walk: impl Fn(&Inference, &mut Rewrites) -> Result<(), Hindered>,
) -> Result<Model, Hindered> {
    let mut inference = inference.clone();
    loop {
        let names = Definitions::of(inference.model());
        let mut rewrites = Rewrites { names, by_node: FxHashMap::default(), to_inline: FxHashSet::default() };
        let walked = walk(&inference, &mut rewrites);
        if rewrites.to_inline.is_empty() {
            walked?;
            return Ok(rewrites.apply(&inference));
        }
        inference = inference.of_edited(&without_uncalled_functions(inference.model(), rewrites.inline(&inference)?));
    }
}

impl Rewrites {
    /// Lets `rewrite` say what a node becomes here. Beside those nodes, it may give something else.
    pub fn rewrite<T>(
        &mut self,
        item: &ItemView<'_>,
        rewrite: impl FnOnce(Original<'_>) -> Result<(Vec<Node>, T), Hindrance>,
    ) -> Result<Option<T>, Hindered> {
        let Some(written) = item.node() else { return Ok(None) };
        let results: Vec<&Fact> =
            (0..written.outputs.len()).map(|index| item.output(index).map_or(&UNKNOWN, |it| it.fact())).collect();
        let is_taken = |name: Name| self.names.contains(name);
        let outcome = item.with_site(|site| {
            let (nodes, more) =
                rewrite(Original { node: site.node, operands: site.inputs, results: &results, is_taken: &is_taken })?;
            let is_changed = nodes != std::slice::from_ref(site.node);
            let depends_on_call = written.has_references() || site.node.inputs != written.inputs;
            Ok((is_changed.then_some(nodes), depends_on_call, more))
        });
        let outcome = outcome.unwrap_or_else(|| Err("has a syntax error".into()));
        let (nodes, depends_on_call, more) = outcome.map_err(|why| Hindered { node: written.clone(), why })?;
        if nodes.is_some() && depends_on_call && !self.inline_call_of(item.scope()) {
            return Err(Hindered { node: written.clone(), why: "takes an attribute from a call, and has none".into() });
        }
        self.record(item, nodes);
        Ok(Some(more))
    }

    /// Says that a node stays as it is here.
    pub fn keep(&mut self, item: &ItemView<'_>) {
        self.record(item, None);
    }

    fn record(&mut self, item: &ItemView<'_>, nodes: Option<Vec<Node>>) {
        match self.by_node.get(&item.id()) {
            Some(earlier) if *earlier != nodes => _ = self.inline_call_of(item.scope()),
            Some(_) => {}
            None => _ = self.by_node.insert(item.id(), nodes),
        }
    }

    /// Asks for another attempt, without the function that `scope` is in. False if it is in no call.
    pub fn inline_call_of(&mut self, scope: &ScopeView<'_>) -> bool {
        scope.call().is_some_and(|call| self.inline_body_of(call))
    }

    /// Asks for another attempt, with a node's one body in its place. False if it has none.
    pub fn inline_body_of(&mut self, item: &ItemView<'_>) -> bool {
        let Some(body) = sole_body(item) else { return false };
        // Another call may take the other branch.
        if body.function().is_some() || !self.inline_call_of(item.scope()) {
            self.to_inline.insert(body.graph().id);
        }
        true
    }

    fn inline(mut self, inference: &Inference) -> Result<Model, Hindered> {
        let (mut edits, mut seen, mut last) = (Vec::new(), FxHashSet::default(), None);
        for item in inference.scopes().iter().flat_map(ScopeView::nesting) {
            let is_inside_one =
                item.scope().enclosing_nodes().any(|outer| outer.is("If") && seen.contains(&outer.id()));
            let is_wanted = sole_body(&item).is_some_and(|body| self.to_inline.contains(&body.graph().id));
            if is_wanted && !is_inside_one && seen.insert(item.id()) {
                edits.extend(inline(&item, &mut self.names).unwrap_or_default());
                last = item.node().cloned();
            }
            if edits.len() + self.by_node.len() > limits::NODES {
                break;
            }
        }
        let is_within_limit = edits.len() + self.by_node.len() <= limits::NODES;
        let model = inference.model().apply(&edits).filter(|_| is_within_limit && !edits.is_empty());
        model.ok_or_else(|| Hindered { node: last.unwrap_or_default(), why: "cannot be replaced by its body".into() })
    }

    fn apply(mut self, inference: &Inference) -> Model {
        let (mut plan, mut seen) = (Plan::default(), FxHashSet::default());
        for scope in inference.scopes().iter().filter(|scope| seen.insert(scope.graph().id)) {
            self.change_constants_in_place(scope, &mut plan);
            for node in scope.graph().nodes.iter() {
                if let Some(Some(nodes)) = self.by_node.get(&node.id) {
                    node.edits_to(nodes).into_iter().for_each(|edit: Edit| plan.push(edit));
                }
            }
        }
        inference.model().apply(&plan.finish()).unwrap_or_else(|| inference.model().clone())
    }

    /// Where every reader of a written constant gets the same new one in its stead, changes the written one.
    fn change_constants_in_place(&mut self, scope: &ScopeView<'_>, plan: &mut Plan) {
        let mut swaps: FxHashMap<Name, Vec<(ItemId, usize, Tensor)>> = FxHashMap::default();
        let mut order = Vec::new();
        for node in scope.graph().nodes.iter() {
            if let Some(Some(nodes)) = self.by_node.get(&node.id)
                && let Some((index, tensor)) = swapped_constant(node, nodes)
            {
                order.push(node.inputs[index]);
                swaps.entry(node.inputs[index]).or_default().push((node.id, index, tensor));
            }
        }
        for name in order {
            let (Some(readers), Some(value)) = (swaps.remove(&name), scope.own_value(name)) else { continue };
            let tensor = &readers[0].2;
            let suits_all = readers.len() == value.use_count() && readers.iter().all(|reader| reader.2 == *tensor);
            let is_kept = value.definer().is_some_and(|it| self.by_node.get(&it.id()).is_none_or(Option::is_none));
            if value.is_written()
                && suits_all
                && is_kept
                && value.fact().ty == tensor.ty()
                && value.definers().len() == 1
            {
                plan.rewrite_constant(&value, tensor.clone());
                for (id, index, _) in &readers {
                    if let Some(Some(nodes)) = self.by_node.get_mut(id) {
                        nodes.remove(0);
                        nodes[0].inputs[*index] = name;
                    }
                }
            }
        }
    }
}

/// The position and the elements of the operand, if all that `nodes` do is give `old` a new constant for one.
fn swapped_constant(old: &Node, nodes: &[Node]) -> Option<(usize, Tensor)> {
    let [constant, new] = nodes else { return None };
    let index = new.inputs.iter().position(|&name| Some(name) == constant.output(0))?;
    let AttrValue::Tensor(literal) = constant.attribute("value").filter(|_| constant.is("Constant"))? else {
        return None;
    };
    let is_read_otherwise = new.inputs.contains(&old.input(index)?);
    Some((index, literal.tensor().ok()?.clone())).filter(|_| new.op == old.op && !is_read_otherwise)
}
