//! What a run notes of each value.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use tensorlint_execute::ScopeKey;
use tensorlint_graph::{Graph, Name};

use crate::engine::ValueView;

/// A value in one place where its graph runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(pub ScopeKey, pub Name);

impl Key {
    pub fn of(value: &ValueView<'_>) -> Key {
        Key(value.scope().run_key(), value.name())
    }
}

/// The name's address spares a look at its text, which in a large graph is seldom in the cache.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0, self.1.address()).hash(state);
    }
}

/// Keeps the order of the run, so that filling it and reading it through go straight through memory.
pub(super) type ByValue<T> = IndexMap<Key, T, FxBuildHasher>;

/// A table with room for a value from each node and each initializer of `graph`.
pub(super) fn with_room_for<T>(graph: &Graph) -> ByValue<T> {
    let initializers = graph.locals.iter().filter(|decl| decl.data.is_some()).count();
    ByValue::with_capacity_and_hasher(graph.inputs.len() + initializers + graph.nodes.len(), FxBuildHasher)
}
