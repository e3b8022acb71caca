//! Which items are no part of the flow of data: weights, what is made of them alone, and arithmetic on sizes.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_analysis::{ItemView, ValueView};
use tensorlint_graph::{ItemId, Role, Value};
use tensorlint_ops::Trait;

use super::Drawn;
use super::faults::Faults;

/// How many nodes back a value is followed. One that goes further counts as data.
const DEEPEST: usize = 48;
/// The most elements of a list of sizes.
const MOST_SIZES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    Constants,
    Sizes,
    Data,
}

pub(super) struct Flow {
    pub drawn: Drawn,
    /// These are drawn whatever they are.
    faulty: FxHashSet<ItemId>,
    known: RefCell<FxHashMap<ItemId, Basis>>,
}

/// Whether it is written where it is used, as `[2, 2]` and `device('cpu')` are in another framework's call.
pub(super) fn is_an_argument(item: &ItemView<'_>) -> bool {
    match (item.decl(), item.node()) {
        (Some((role, decl)), _) => role == Role::Local && decl.name.is_inline(),
        (_, node) => node.is_some_and(|node| node.inputs.is_empty() && node.outputs.iter().any(|it| it.is_inline())),
    }
}

impl Flow {
    pub fn new(drawn: Drawn, faults: &Faults<'_, '_>) -> Flow {
        let faulty = faults.by_item.keys().copied().filter(|&id| faults.is_serious(id)).collect();
        Flow { drawn, faulty, known: RefCell::default() }
    }

    /// Whether it is written inside its readers.
    pub fn is_inside(&self, item: &ItemView<'_>) -> bool {
        self.drawn == Drawn::FlowOfData
            && !self.faulty.contains(&item.id())
            && self.basis(item, 0) < Basis::Data
            && !item.outputs().iter().any(ValueView::is_output)
    }

    fn basis(&self, item: &ItemView<'_>, depth: usize) -> Basis {
        if let Some((role, _)) = item.decl() {
            return if role == Role::Local { Basis::Constants } else { Basis::Data };
        } else if let Some(&known) = self.known.borrow().get(&item.id()) {
            return known;
        } else if item.has(Trait::Measures) {
            return Basis::Sizes;
        } else if depth == DEEPEST || item.bodies().next().is_some() {
            return Basis::Data;
        }
        let (results, mut basis) = (item.outputs(), Basis::Constants);
        let is_worked_out = |value: &ValueView<'_>| matches!(value.fact().value, Value::Sizes(_) | Value::Ratios(_));
        if !results.is_empty() && results.iter().all(is_worked_out) {
            return Basis::Sizes;
        }
        for value in item.reads() {
            basis = basis.max(value.definer().map_or(Basis::Data, |maker| self.basis(&maker, depth + 1)));
            if basis == Basis::Data {
                break;
            }
        }
        // Positions and masks are made from sizes too, but are tensors like any other.
        let is_short = |value: &ValueView<'_>| value.fact().count().is_some_and(|count| count <= MOST_SIZES);
        if basis == Basis::Sizes && !results.iter().all(is_short) {
            basis = Basis::Data;
        }
        self.known.borrow_mut().insert(item.id(), basis);
        basis
    }
}
