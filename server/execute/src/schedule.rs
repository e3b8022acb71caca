//! When each value of a graph is no longer needed.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Graph, Name};

/// What to do around one node.
#[derive(Default)]
pub(crate) struct Step {
    /// Its operands, and what its subgraphs read from outside.
    pub reads: Vec<Name>,
    /// The values that no later node and no output reads.
    pub releases: Vec<Name>,
}

/// One step for each node of `graph`.
pub(crate) fn schedule(graph: &Graph) -> Vec<Step> {
    let mut needed_later: FxHashSet<Name> = graph.outputs.iter().map(|decl| decl.name).collect();
    let mut steps = Vec::with_capacity(graph.nodes.len());
    for node in graph.nodes.iter().rev() {
        let mut step = Step { reads: node.inputs.to_vec(), releases: Vec::new() };
        step.reads.extend(node.subgraphs().flat_map(|subgraph| subgraph.captures()));
        for &name in node.outputs.iter().chain(&step.reads) {
            if needed_later.insert(name) {
                step.releases.push(name);
            }
        }
        steps.push(step);
    }
    steps.reverse();
    steps
}
