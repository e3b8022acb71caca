//! Watching a run, and steering it.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use tensorlint_graph::{DType, Fact, ItemId, Name, Node};
use tensorlint_ops::{Outcome, Reach, Resolved};

/// Names a graph in one place where it runs: the main graph, a subgraph, or a function's body in one call.
///
/// The iterations of a loop share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeKey(u64);

impl ScopeKey {
    pub const MAIN: ScopeKey = ScopeKey(0);

    /// The key of `graph`, which `node` of this scope holds or calls.
    pub fn enter(self, node: ItemId, graph: ItemId) -> ScopeKey {
        ScopeKey(FxBuildHasher.hash_one((self.0, node, graph)))
    }
}

impl fmt::Display for ScopeKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:x}/", self.0)
    }
}

/// A node that is about to run, or has just run.
pub struct NodeRun<'a> {
    pub scope: ScopeKey,
    /// [`Reach::Maybe`] in a body whose condition could not be computed.
    pub reach: Reach,
    /// The number, from 0, of the trip that the innermost Loop around it is on.
    pub trip: Option<i64>,
    pub node: &'a Arc<Node>,
    pub resolved: Resolved,
    /// `None` for one that is left out.
    pub operands: &'a [Option<&'a Fact>],
}

/// Each method does nothing by default.
pub trait Observer {
    /// A value has been given, read from the model or computed.
    fn value(&mut self, _scope: ScopeKey, _name: Name, _fact: &Fact) {}

    /// May change the results of a node that has run, before anything sees them.
    fn amend(&mut self, _run: &NodeRun<'_>, _results: &mut [Fact]) {}

    /// A node has run. Its bodies have run before it, and its results are shown as values after it.
    fn node(&mut self, _run: &NodeRun<'_>, _outcome: &Outcome) {}

    /// The outcome of a node without bodies, if it is known already, to spare running it.
    fn recall(&mut self, _run: &NodeRun<'_>) -> Option<Outcome> {
        None
    }

    /// The float dtype for a node without bodies to compute in, in place of its operands' own. They are cast to it, and
    /// the results are cast back.
    fn dtype_for(&mut self, _run: &NodeRun<'_>) -> Option<DType> {
        None
    }
}

/// For a run of which only the outputs matter.
pub struct NoObserver;

impl Observer for NoObserver {}
