//! Removing what a change has left unused. What was unused before stays, since nobody asked for it to go.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::HiddenNames;
use tensorlint_graph::{Edit, Function, Graph, ItemId, Model, Name};

use super::inline::defined_by;

/// `after` without the nodes, weights, value infos and functions that only `before` needed.
pub(crate) fn pruned(before: &Model, after: Model, hidden: &HiddenNames) -> Model {
    let mut earlier: FxHashMap<ItemId, &Graph> = FxHashMap::default();
    before.walk(&mut |graph| _ = earlier.insert(graph.id, graph));
    let mut pruner = Pruner { earlier, hidden, edits: Vec::new() };
    pruner.graph(&after.graph);
    for function in after.functions.iter() {
        pruner.graph(&function.body);
    }
    without_uncalled_functions(before, after.apply(&pruner.edits).unwrap_or(after))
}

/// `after` without the functions that only `before` calls.
pub(super) fn without_uncalled_functions(before: &Model, mut after: Model) -> Model {
    let (called_before, called_now) = (called_functions(before), called_functions(&after));
    let is_left_over = |function: &Function| {
        let key = (function.domain, function.body.name);
        called_before.contains(&key) && !called_now.contains(&key)
    };
    if after.functions.iter().any(|function| is_left_over(function)) {
        after.functions = after.functions.iter().filter(|function| !is_left_over(function)).cloned().collect();
    }
    after
}

struct Pruner<'a> {
    earlier: FxHashMap<ItemId, &'a Graph>,
    hidden: &'a HiddenNames,
    edits: Vec<Edit>,
}

impl Pruner<'_> {
    /// Gives the names that what is left of `graph` reads.
    fn graph(&mut self, graph: &Graph) -> FxHashSet<Name> {
        let earlier = self.earlier.get(&graph.id).copied();
        let unread = earlier.map(never_read).unwrap_or_default();
        let mut needed: FxHashSet<Name> = graph.outputs.iter().map(|decl| decl.name).collect();
        let mut gone: FxHashSet<Name> = earlier.into_iter().flat_map(defined_by).collect();
        // The nodes may be unsorted, so they are reached through their results.
        let makers = graph.nodes.iter().flat_map(|node| node.outputs.iter().map(move |&name| (name, node)));
        let makers: FxHashMap<Name, _> = makers.filter(|(name, _)| !name.is_empty()).collect();
        let is_kept_anyway = |name: &Name| name.is_empty() || unread.contains(name);
        let mut waiting: Vec<_> = graph.nodes.iter().filter(|node| node.outputs.iter().all(is_kept_anyway)).collect();
        let wanted = makers.iter().filter(|(name, _)| needed.contains(name) || self.hidden.contains(**name));
        waiting.extend(wanted.map(|(_, node)| *node));
        let mut kept = FxHashSet::default();
        while let Some(node) = waiting.pop() {
            if !kept.insert(node.id) {
                continue;
            }
            let captured: Vec<Name> = node.subgraphs().flat_map(|body| self.graph(body)).collect();
            for name in node.inputs.iter().copied().chain(captured).filter(|&name| needed.insert(name)) {
                waiting.extend(makers.get(&name));
            }
        }
        for node in graph.nodes.iter() {
            if kept.contains(&node.id) {
                node.outputs.iter().for_each(|name| _ = gone.remove(name));
            } else {
                self.edits.push(Edit::Remove(node.id));
            }
        }
        let inputs: FxHashSet<Name> = graph.inputs.iter().map(|decl| decl.name).collect();
        let stays = |name: Name| needed.contains(&name) || inputs.contains(&name) || self.hidden.contains(name);
        let weights = graph.locals.iter().filter(|decl| decl.data.is_some());
        let kept_weights: FxHashSet<Name> =
            weights.map(|it| it.name).filter(|&it| stays(it) || unread.contains(&it)).collect();
        for decl in graph.locals.iter().filter(|decl| !stays(decl.name) && !kept_weights.contains(&decl.name)) {
            if decl.data.is_some() || gone.contains(&decl.name) {
                self.edits.push(Edit::Remove(decl.id));
            }
        }
        needed
    }
}

fn never_read(graph: &Graph) -> FxHashSet<Name> {
    let mut names: FxHashSet<Name> = defined_by(graph).collect();
    graph.walk(&mut |inner| {
        let read = inner.nodes.iter().flat_map(|node| node.inputs.iter().copied());
        read.chain(inner.outputs.iter().map(|decl| decl.name)).for_each(|name| _ = names.remove(&name));
    });
    names
}

/// The domain and name of every operator that the main graph uses, directly or through the model's functions.
pub(crate) fn called_functions(model: &Model) -> FxHashSet<(Name, Name)> {
    let mut bodies = FxHashMap::<_, Vec<&Graph>>::default();
    for function in model.functions.iter() {
        bodies.entry((function.domain, function.body.name)).or_default().push(&function.body);
    }
    let (mut called, mut pending) = (FxHashSet::default(), vec![&*model.graph]);
    while let Some(graph) = pending.pop() {
        graph.walk(&mut |graph| {
            for operator in graph.nodes.iter().map(|node| (node.domain, node.op)) {
                called.insert(operator);
                pending.extend(bodies.remove(&operator).into_iter().flatten());
            }
        });
    }
    called
}
