//! Reading once what a file spells alike again and again. An export declares thousands of values with a few dozen
//! types, and its Constant nodes hold the same few numbers.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_graph::{Literal, Type};

/// A longer table would not stay in the cache.
const MOST_ENTRIES: usize = 1024;
/// A tensor that is spelt at greater length seldom comes twice.
pub(crate) const LONGEST_TENSOR: usize = 64;

#[derive(Default)]
pub(crate) struct Repeats {
    /// Those of declarations.
    pub types: BySpelling<Type>,
    /// Those of attributes.
    pub tensors: BySpelling<Literal>,
}

/// What was read lately, by its bytes in the file.
pub(crate) struct BySpelling<T>(FxHashMap<Box<[u8]>, Arc<T>>);

impl<T> BySpelling<T> {
    pub fn get(&self, spelling: &[u8]) -> Option<Arc<T>> {
        self.0.get(spelling).cloned()
    }

    pub fn remember(&mut self, spelling: &[u8], read: &Arc<T>) {
        if self.0.len() == MOST_ENTRIES {
            self.0.clear();
        }
        self.0.insert(spelling.into(), read.clone());
    }
}

impl<T> Default for BySpelling<T> {
    fn default() -> Self {
        BySpelling(FxHashMap::default())
    }
}
