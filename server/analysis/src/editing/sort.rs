//! Sorting a graph's nodes: each one that comes too late moves to just before the first that needs it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_graph::{Edit, Graph, ItemId, Model, Name, Node};

use super::fix::Fix;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// What it reads is being placed.
    Open,
    Placed,
}

/// The fix that puts the nodes of the graph `id` in order.
pub(crate) fn sorting(id: ItemId) -> Fix {
    Fix::later(move |grounds| Some(Fix::new_safe("Sort the nodes", edits(grounds.model(), id)?)))
}

/// The moves that sort the graph `id`. `None` if it has a cycle.
fn edits(model: &Model, id: ItemId) -> Option<Vec<Edit>> {
    let mut found: Option<&Graph> = None;
    model.walk(&mut |graph| {
        if graph.id == id {
            found = Some(graph);
        }
    });
    let late = order(found?)?.into_iter().filter(|(node, before)| node.id != *before);
    Some(late.map(|(node, before)| Edit::MoveBefore { node: node.id, before }).collect())
}

/// `model` with its main graph sorted. `None` if that has a cycle.
pub(crate) fn sorted(model: &Model) -> Option<Model> {
    let mut graph = Graph::clone(&model.graph);
    graph.nodes.splice(0..model.graph.nodes.len(), order(&model.graph)?.into_iter().map(|(node, _)| node.clone()));
    Some(Model { graph: Arc::new(graph), ..model.clone() })
}

/// The nodes in sorted order, each with the node that it must move before, or else with its own id.
fn order(graph: &Graph) -> Option<Vec<(&Arc<Node>, ItemId)>> {
    let nodes: Vec<_> = graph.nodes.iter().collect();
    let made = nodes.iter().enumerate().rev().flat_map(|(at, node)| node.outputs.iter().map(move |&name| (name, at)));
    let definers: FxHashMap<Name, usize> = made.filter(|(name, _)| !name.is_empty()).collect();
    let needs = |at: usize| -> Vec<usize> {
        let reads = nodes[at].inputs.iter().copied().chain(nodes[at].subgraphs().flat_map(|graph| graph.captures()));
        let mut needed: Vec<_> = reads.filter_map(|name| definers.get(&name).copied()).collect();
        needed.sort_unstable_by(|a, b| b.cmp(a));
        needed
    };
    let (mut states, mut placed) = (vec![State::Waiting; nodes.len()], Vec::new());
    for first in 0..nodes.len() {
        if states[first] != State::Waiting {
            continue;
        }
        let mut path = vec![(first, needs(first))];
        while let Some((at, needed)) = path.last_mut() {
            states[*at] = State::Open;
            match needed.pop().map(|next| (next, states[next])) {
                Some((_, State::Open)) => return None,
                Some((next, State::Waiting)) => path.push((next, needs(next))),
                Some((_, State::Placed)) => {}
                None => {
                    states[*at] = State::Placed;
                    placed.push((nodes[*at], nodes[first].id));
                    path.pop();
                }
            }
        }
    }
    Some(placed)
}
