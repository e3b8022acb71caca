//! When each value of a graph is no longer needed.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Graph, Name, Node};

/// All the names are in one list, so that a cancelled run of a huge graph has little to free.
pub(crate) struct Schedule {
    releases: Vec<Name>,
    /// For each node, where its part of `releases` starts. The last entry is where they all end.
    starts: Vec<usize>,
}

impl Schedule {
    pub fn new(graph: &Graph) -> Schedule {
        // By address, which spares a look at each name's text. A value is forgotten at the node that makes it, which
        // keeps the set small; outputs never are.
        let outputs: FxHashSet<usize> = graph.outputs.iter().map(|decl| decl.name.address()).collect();
        let mut needed_later = outputs.clone();
        let mut releases = Vec::new();
        let mut released_later = Vec::with_capacity(graph.nodes.len() + 1);
        for node in graph.nodes.iter().rev() {
            released_later.push(releases.len());
            for &name in node.outputs.iter().filter(|name| !outputs.contains(&name.address())) {
                if !needed_later.remove(&name.address()) {
                    releases.push(name);
                }
            }
            for name in reads(node) {
                // What a node both reads and makes is released by its later readers, if it has any.
                if needed_later.insert(name.address()) && !node.outputs.contains(&name) {
                    releases.push(name);
                }
            }
        }
        released_later.push(releases.len());
        releases.reverse();
        let starts = released_later.iter().rev().map(|later| releases.len() - later).collect();
        Schedule { releases, starts }
    }

    /// The values that nothing reads once the node at `position` has run.
    pub fn releases_after(&self, position: usize) -> &[Name] {
        &self.releases[self.starts[position]..self.starts[position + 1]]
    }
}

/// The operands of `node`, and what its subgraphs read from outside.
pub(crate) fn reads(node: &Node) -> impl Iterator<Item = Name> {
    node.inputs.iter().copied().chain(node.subgraphs().flat_map(|subgraph| subgraph.captures()))
}
