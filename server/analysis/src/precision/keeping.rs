//! The nodes that stay in float32 for what they hold or for what they are, before any search.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{DType, ItemId, Name, Role, Value};
use tensorlint_ops::Trait;

use crate::editing::{Need, NodeChange, Rewidening};
use crate::engine::{ItemView, ValueView};
use crate::running::magnitudes::{Magnitude, Magnitudes};

/// A value, by its graph and its name.
type Key = (ItemId, Name);

fn key(value: &ValueView<'_>) -> Key {
    (value.scope().graph().id, value.name())
}

/// Whether an infinity in a value would do no harm: a negative one, and a positive one.
type Harmless = (bool, bool);

pub(super) struct Keeping<'a> {
    narrowing: &'a Rewidening<'a>,
    pub magnitudes: &'a Magnitudes,
    pub to: DType,
    /// The nodes that ran and can be narrowed, in order.
    pub movable: Vec<ItemView<'a>>,
    /// The values that depend on the elements of an input.
    activations: FxHashSet<Key>,
    /// The nodes that read or write a number near the limit of the narrow type, or past it.
    pub large: FxHashSet<ItemId>,
    /// The nodes that compute with sizes or positions. Those grow with the inputs, so no sample can clear them.
    pub counting: FxHashSet<ItemId>,
}

impl<'a> Keeping<'a> {
    pub fn new(narrowing: &'a Rewidening<'a>, magnitudes: &'a Magnitudes, to: DType) -> Keeping<'a> {
        let nodes: Vec<_> = narrowing.scopes.iter().flat_map(|scope| scope.nodes()).collect();
        let can_move = |item: &&ItemView<'_>| {
            magnitudes.has_run(item.id()) && narrowing.change(item.id()).is_some_and(is_real_change)
        };
        let movable = nodes.iter().filter(can_move).cloned().collect();
        let (activations, large, counting) = Default::default();
        let mut keeping = Keeping { narrowing, magnitudes, to, movable, activations, large, counting };
        keeping.find_activations(&nodes);
        keeping.find_large(&nodes);
        keeping.find_counting(&nodes);
        keeping
    }

    fn is_activation(&self, value: &ValueView<'_>) -> bool {
        let is_free_input =
            value.fact().value == Value::Unknown && value.definer().is_some_and(|it| it.has_role(Role::Input));
        is_free_input || self.activations.contains(&key(value))
    }

    fn find_activations(&mut self, nodes: &[ItemView<'_>]) {
        for item in nodes.iter().filter(|item| !item.has(Trait::Measures)) {
            if item.op().is_some_and(|op| op.is_random) || item.reads().iter().any(|it| self.is_activation(it)) {
                self.activations.extend(item.outputs().iter().map(key));
            }
        }
    }

    fn find_large(&mut self, nodes: &[ItemView<'_>]) {
        let mut harmless: FxHashMap<Key, Harmless> = FxHashMap::default();
        for item in nodes.iter().rev() {
            let of_value = |value: &ValueView<'_>| {
                harmless.get(&key(value)).copied().unwrap_or((!value.is_output(), !value.is_output()))
            };
            let of_results = item.outputs().iter().map(of_value).fold((true, true), |a, b| (a.0 && b.0, a.1 && b.1));
            let is_harmful = |magnitude: &Magnitude, (negative, positive): Harmless| {
                let (is_low, is_high) = magnitude.large_sides(self.to);
                (is_low && !negative) || (is_high && !positive)
            };
            let mut is_large = self.magnitudes.results(item.id()).iter().any(|it| is_harmful(it, of_results));
            for (operand, magnitude) in self.magnitudes.operands(item.id()).iter().enumerate() {
                let Some(value) = item.input(operand) else { continue };
                let here = harmless_in(item, &value, of_results);
                // A constant that is too large is clamped, which is all that a mask or an open bound needs.
                let is_clamped = value.constant().is_some() && (magnitude.greatest == 0.0 || item.has(Trait::Selects));
                is_large |= !is_clamped && is_harmful(magnitude, here);
                let known = harmless.entry(key(&value)).or_insert((!value.is_output(), !value.is_output()));
                *known = (known.0 && here.0, known.1 && here.1);
            }
            if is_large {
                self.large.insert(item.id());
            }
        }
    }

    /// From each Cast of integers that vary, through the nodes that read only its results and constants.
    fn find_counting(&mut self, nodes: &[ItemView<'_>]) {
        let is_float = |value: &ValueView<'_>| value.dtype() == Some(DType::Float);
        let mut group_of: FxHashMap<Key, usize> = FxHashMap::default();
        // Each group's nodes, and whether it needs all its digits.
        let mut groups: Vec<(Vec<ItemId>, bool)> = Vec::new();
        for item in nodes {
            let reads = item.reads();
            let mut varying = reads.iter().filter(|it| is_float(it) && !it.fact().is_constant());
            let source =
                reads.first().filter(|it| it.dtype().is_some_and(DType::is_integer) && it.constant().is_none());
            let group = if let Some(source) = source.filter(|_| item.has(Trait::Converts)) {
                groups.push((Vec::new(), !self.is_activation(source)));
                groups.len() - 1
            } else if varying.clone().all(|it| group_of.contains_key(&key(it)) || !self.is_activation(it))
                && let Some(&group) = varying.find_map(|it| group_of.get(&key(it)))
                && (!item.has(Trait::MultipliesMatrices) || is_outer_product(item))
            {
                group
            } else {
                continue;
            };
            groups[group].0.push(item.id());
            let is_whole_again = item.has(Trait::Converts)
                && reads.first().is_some_and(is_float)
                && !item.outputs().iter().any(is_float);
            groups[group].1 |= item.has(Trait::Periodic) || is_whole_again;
            if !item.has(Trait::Periodic) {
                group_of.extend(item.outputs().iter().filter(|it| is_float(it)).map(|it| (key(it), group)));
            }
        }
        self.counting = groups.into_iter().filter(|group| group.1).flat_map(|group| group.0).collect();
    }

    /// Whether `item` takes its type from its readers: it is a Cast, or no activation goes through it.
    pub fn follows_its_readers(&self, item: &ItemView<'_>) -> bool {
        item.has(Trait::Converts) || !item.outputs().iter().any(|value| self.is_activation(value))
    }

    /// The nodes to narrow if `kept` are not. A node that follows its readers stays too if any of them does.
    pub fn narrowed(&self, kept: &FxHashSet<ItemId>) -> FxHashSet<ItemId> {
        let mut narrowed = FxHashSet::default();
        for item in self.movable.iter().rev().filter(|item| !kept.contains(&item.id())) {
            let results = item.outputs();
            let needs: Vec<Need> = results.iter().flat_map(|value| self.needs_of(value, &narrowed)).collect();
            // A Cast between floats is free in either type, so a narrow reader is better served by a narrow one.
            let is_free = item.has(Trait::Converts) && item.input(0).and_then(|it| it.dtype()) == Some(DType::Float);
            if !self.follows_its_readers(item) || !needs.contains(&Need::Old) || (is_free && needs.contains(&Need::New))
            {
                narrowed.insert(item.id());
            }
        }
        narrowed
    }

    /// How each reader of `value` needs it, given those that are `narrowed`.
    fn needs_of(&self, value: &ValueView<'_>, narrowed: &FxHashSet<ItemId>) -> Vec<Need> {
        let mut needs = Vec::new();
        for reader in value.users() {
            let Some((node, change)) = reader.node().zip(self.narrowing.change(reader.id())) else {
                needs.push(Need::Old);
                continue;
            };
            for (_, &need) in node.inputs.iter().zip(&change.operands).filter(|(name, _)| **name == value.name()) {
                needs.push(if need == Need::New && !narrowed.contains(&node.id) { Need::Old } else { need });
            }
        }
        needs
    }

    /// The nodes that compute activations in float32, and cannot be moved.
    pub fn unconvertible(&self) -> Vec<Name> {
        let movable: FxHashSet<ItemId> = self.movable.iter().map(ItemView::id).collect();
        let gives_floats = |item: &ItemView<'_>| {
            item.outputs().iter().any(|value| value.dtype() == Some(DType::Float) && self.is_activation(value))
        };
        let nodes = self.narrowing.scopes.iter().flat_map(|scope| scope.nodes());
        let stuck =
            nodes.filter(|item| !movable.contains(&item.id()) && item.bodies().next().is_none() && gives_floats(item));
        stuck.filter_map(|item| Some(item.node()?.label())).collect()
    }
}

/// A Shape, or a Cast to integers, takes its operand as it comes and has nothing to move.
fn is_real_change(change: &NodeChange) -> bool {
    change.results.contains(&true) || change.operands.contains(&Need::New)
}

/// Whether a product has an inner size of 1, as that of positions and frequencies has.
fn is_outer_product(item: &ItemView<'_>) -> bool {
    item.is("Einsum") || item.input(0).and_then(|left| left.shape()?.last()?.as_i64()) == Some(1)
}

/// Whether an infinity in `value` would do no harm by way of `reader`, given the same of the reader's results.
fn harmless_in(reader: &ItemView<'_>, value: &ValueView<'_>, of_results: Harmless) -> Harmless {
    let levels_off = reader.has(Trait::Bounded) && reader.has(Trait::Elementwise) && reader.has(Trait::AbsorbsInfinity);
    let is_clipped = reader.is("Clip") && reader.input(1).is_some() && reader.input(2).is_some();
    let factors_are_positive = || {
        let mut others = reader.reads().into_iter().filter(|other| other.name() != value.name());
        others.all(|other| other.constant().and(other.fact().range()).is_some_and(|range| range.least > 0.0))
    };
    let keeps_signs =
        reader.is("Add") || reader.has(Trait::Selects) || reader.has(Trait::Converts) || reader.carries_first_operand();
    if levels_off || is_clipped || reader.has(Trait::Measures) {
        (true, true)
    } else if reader.has(Trait::IgnoresMasked) {
        (true, false)
    } else if reader.divides_by(value) || reader.outputs().iter().any(|it| it.dtype() != Some(DType::Float)) {
        (false, false)
    } else if keeps_signs || ((reader.is("Mul") || reader.is("Div")) && factors_are_positive()) {
        of_results
    } else {
        (false, false)
    }
}
