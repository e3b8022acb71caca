//! What a node needs to be true of two sizes.

use crate::{Comparison, Dim, Symbol};

/// A relation between two sizes that must hold for a graph to run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// The two are equal.
    Equal(Dim, Dim),
    /// The first is at most the second.
    AtMost(Dim, Dim),
    /// The two are equal, or either is 1.
    Broadcasts(Dim, Dim),
    /// The first is 1 or equals the second.
    BroadcastsTo(Dim, Dim),
}

impl Condition {
    /// `Some(true)` if it holds at every size, `Some(false)` if at none.
    pub fn holds(&self) -> Option<bool> {
        match self {
            Self::Equal(left, right) => any_equal(&[(left, right)]),
            Self::AtMost(left, right) => left.prove_le(right),
            Self::Broadcasts(left, right) => any_equal(&[(left, right), (left, &Dim::ONE), (right, &Dim::ONE)]),
            Self::BroadcastsTo(left, right) => any_equal(&[(left, right), (left, &Dim::ONE)]),
        }
    }

    /// For a broadcast of a size with itself plus a dim, as of `S` with `P+S`: the shorter size, and that dim.
    pub fn surplus(&self) -> Option<(&Dim, Dim)> {
        let (left, right) = self.sides();
        let pairs: &[(&Dim, &Dim)] = match self {
            Self::Broadcasts(..) => &[(left, right), (right, left)],
            Self::BroadcastsTo(..) => &[(left, right)],
            _ => &[],
        };
        let mut surpluses = pairs.iter().map(|&(shorter, longer)| (shorter, longer - shorter));
        surpluses.find(|(shorter, surplus)| shorter.as_i64().is_none() && surplus.name().is_some())
    }

    /// The two sizes.
    pub fn sides(&self) -> (&Dim, &Dim) {
        let (Self::Equal(left, right)
        | Self::AtMost(left, right)
        | Self::Broadcasts(left, right)
        | Self::BroadcastsTo(left, right)) = self;
        (left, right)
    }

    /// The same relation between the sizes that `change` makes of the two sides.
    #[must_use]
    pub fn map(&self, change: &dyn Fn(&Dim) -> Dim) -> Self {
        let (left, right) = self.sides();
        let relation = match self {
            Self::Equal(..) => Self::Equal,
            Self::AtMost(..) => Self::AtMost,
            Self::Broadcasts(..) => Self::Broadcasts,
            Self::BroadcastsTo(..) => Self::BroadcastsTo,
        };
        relation(change(left), change(right))
    }

    /// The symbols on either side, sorted, each once.
    pub fn symbols(&self) -> Vec<Symbol> {
        let (left, right) = self.sides();
        let mut symbols = [left.symbols(), right.symbols()].concat();
        symbols.sort();
        symbols.dedup();
        symbols
    }
}

fn any_equal(pairs: &[(&Dim, &Dim)]) -> Option<bool> {
    let mut answer = Some(false);
    for (left, right) in pairs {
        match left.compare(right) {
            Comparison::Equal => return Some(true),
            Comparison::CannotTell => answer = None,
            Comparison::Different => {}
        }
    }
    answer
}
