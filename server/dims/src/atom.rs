//! The factors of a polynomial's terms: symbols, and the operations that polynomials cannot express.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::{Bounds, Dim, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Function {
    /// Floor division of the first argument by the second. A constant divisor is at least 2.
    Quotient,
    /// The remainder by a symbolic divisor. By a constant it is written `x - c*(x//c)`, which keeps one normal form.
    Remainder,
    Min,
    Max,
    /// Whichever argument is not 1. The arguments that are not 1 are taken to be equal.
    Broadcast,
}

impl Function {
    /// Whether its value is always one of its arguments.
    pub fn is_choice(self) -> bool {
        matches!(self, Self::Min | Self::Max | Self::Broadcast)
    }
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Atom {
    Symbol(Symbol),
    Call(Arc<Call>),
}

/// A function applied to arguments that carry no origin.
pub(crate) struct Call {
    pub function: Function,
    pub arguments: Vec<Dim>,
    bounds: Bounds,
    weight: usize,
    hash: u64,
}

impl Atom {
    /// Builds the call as given: the caller has simplified it.
    pub fn call(function: Function, arguments: Vec<Dim>, bounds: Bounds) -> Self {
        let arguments: Vec<Dim> = arguments.into_iter().map(Dim::bare).collect();
        let weight = 1 + arguments.iter().map(Dim::weight).sum::<usize>();
        let hash = FxBuildHasher.hash_one((function, &arguments));
        Self::Call(Arc::new(Call { function, arguments, bounds, weight, hash }))
    }

    pub fn as_call(&self) -> Option<&Call> {
        match self {
            Self::Symbol(_) => None,
            Self::Call(call) => Some(call),
        }
    }

    /// The dividend and divisor of a floor division by a constant.
    pub fn as_constant_quotient(&self) -> Option<(&Dim, i64)> {
        let call = self.as_call().filter(|call| call.function == Function::Quotient)?;
        Some((call.arguments.first()?, call.arguments.get(1)?.as_i64()?))
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Symbol(symbol) => symbol.bounds(),
            Self::Call(call) => call.bounds,
        }
    }

    /// The size of the expression written out as a tree.
    pub fn weight(&self) -> usize {
        self.as_call().map_or(1, |call| call.weight)
    }
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.function == other.function && self.arguments == other.arguments
    }
}

impl Eq for Call {}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// Lighter calls come first, so a call sorts after every call inside it.
impl Ord for Call {
    fn cmp(&self, other: &Self) -> Ordering {
        let head = |call: &Self| (call.weight, call.function, call.arguments.len());
        head(self).cmp(&head(other)).then_with(|| {
            let mut orders =
                self.arguments.iter().zip(&other.arguments).map(|(left, right)| left.structural_order(right));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        })
    }
}

impl PartialOrd for Call {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
