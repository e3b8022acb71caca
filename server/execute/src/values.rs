//! The values of a graph while it runs.

use rustc_hash::FxHashMap;
use tensorlint_graph::{Fact, Name};

/// Both tables go by a name's address, which spares a look at its text.
#[derive(Default)]
pub(crate) struct Values {
    /// Inputs and weights, in the order in which they were given. `None` once released.
    given: Vec<(Name, Option<Fact>)>,
    positions: FxHashMap<usize, usize>,
    /// Few of these are alive at once. Kept apart from the many weights, they stay in the cache.
    computed: FxHashMap<usize, Fact>,
}

impl Values {
    /// Adds an input or a weight, unless it has been given already.
    pub fn give(&mut self, name: Name, fact: impl FnOnce() -> Fact) {
        self.positions.entry(name.address()).or_insert_with(|| {
            self.given.push((name, Some(fact())));
            self.given.len() - 1
        });
    }

    pub fn given(&self) -> impl Iterator<Item = (Name, &Fact)> {
        self.given.iter().filter_map(|(name, fact)| Some((*name, fact.as_ref()?)))
    }

    /// Stores a node's result.
    pub fn set(&mut self, name: Name, fact: Fact) {
        self.computed.insert(name.address(), fact);
    }

    pub fn get(&self, name: Name) -> Option<&Fact> {
        let given = || self.given[*self.positions.get(&name.address())?].1.as_ref();
        self.computed.get(&name.address()).or_else(given)
    }

    pub fn get_mut(&mut self, name: Name) -> Option<&mut Fact> {
        match self.computed.get_mut(&name.address()) {
            Some(fact) => Some(fact),
            None => self.given[*self.positions.get(&name.address())?].1.as_mut(),
        }
    }

    /// Frees a value that nothing will read again.
    pub fn release(&mut self, name: Name) {
        if self.computed.remove(&name.address()).is_none()
            && let Some(&position) = self.positions.get(&name.address())
        {
            self.given[position].1 = None;
        }
    }
}

impl FromIterator<(Name, Fact)> for Values {
    fn from_iter<I: IntoIterator<Item = (Name, Fact)>>(given: I) -> Values {
        let mut values = Values::default();
        for (name, fact) in given {
            values.give(name, || fact);
        }
        values
    }
}
