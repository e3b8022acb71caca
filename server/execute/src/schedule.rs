//! When each value of a graph is no longer needed.

use std::ops::Range;

use rustc_hash::FxHashSet;
use tensorlint_graph::{Graph, Name, Node};

/// All the names are in one list, so that a cancelled run of a huge graph has little to free.
pub(crate) struct Schedule {
    releases: Vec<Name>,
    /// For each node, its part of `releases`.
    parts: Vec<Range<usize>>,
}

impl Schedule {
    pub fn new(graph: &Graph) -> Schedule {
        // By address, which spares a look at each name's text. A value is forgotten at the node that makes it, which
        // keeps the set small; outputs never are.
        let outputs: FxHashSet<usize> = graph.outputs.iter().map(|decl| decl.name.address()).collect();
        let mut needed_later = outputs.clone();
        let mut releases = Vec::new();
        let mut parts = Vec::with_capacity(graph.nodes.len());
        for node in graph.nodes.iter().rev() {
            let start = releases.len();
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
            parts.push(start..releases.len());
        }
        parts.reverse();
        Schedule { releases, parts }
    }

    /// The values that nothing reads once the node at `position` has run.
    pub fn releases_after(&self, position: usize) -> &[Name] {
        &self.releases[self.parts[position].clone()]
    }
}

/// The operands of `node`, and what its subgraphs read from outside.
pub(crate) fn reads(node: &Node) -> impl Iterator<Item = Name> {
    node.inputs.iter().copied().chain(node.subgraphs().flat_map(|subgraph| subgraph.captures()))
}
