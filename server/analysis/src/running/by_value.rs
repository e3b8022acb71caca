//! What a run notes of each value.

use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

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

/// Names that were made one after another get neighbouring places in a table, which then seldom leaves the cache.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        const NEIGHBOURS: usize = 8;
        let (group, member) = (self.1.serial() / NEIGHBOURS, (self.1.serial() % NEIGHBOURS) as u64);
        // The low bits choose the place, and the high ones tell its neighbours apart.
        state.write_u64(FxBuildHasher.hash_one((self.0, group)) ^ member ^ member.reverse_bits());
    }
}

/// Takes a key's hash as it is.
#[derive(Default)]
pub(super) struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = FxBuildHasher.hash_one((self.0, bytes));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Keeps the order of the run, so that filling it and reading it through go straight through memory.
pub(super) type ByValue<T> = IndexMap<Key, T, BuildHasherDefault<KeyHasher>>;

/// A table with room for a value from each node of `graph`.
pub(super) fn with_room_for<T>(graph: &Graph) -> ByValue<T> {
    // Counting the initializers would take a pass over all the declarations.
    let initializers = graph.locals.len().min(graph.nodes.len() / 4);
    let values = graph.inputs.len() + initializers + graph.nodes.len();
    ByValue::with_capacity_and_hasher(values, BuildHasherDefault::default())
}
