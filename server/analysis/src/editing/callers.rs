//! A model's functions, as far as they limit a fix: an edit of one reaches all its callers.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{AttrValue, ItemId, Name};

use crate::engine::{Inference, ItemView};

/// A function is known by the id of its body.
#[derive(Default)]
pub(crate) struct FunctionIndex {
    /// The function that each node and declaration is in.
    owners: FxHashMap<ItemId, ItemId>,
    /// How many calls of each function the main graph leads to.
    calls: FxHashMap<ItemId, usize>,
    /// The node and the name of each attribute that is written `@name`.
    references: FxHashSet<(ItemId, Name)>,
}

impl FunctionIndex {
    pub fn of(inference: &Inference) -> FunctionIndex {
        let mut index = FunctionIndex::default();
        for function in inference.model().functions.iter() {
            function.body.walk(&mut |graph| {
                for decl in graph.inputs.iter().chain(graph.locals.iter()).chain(graph.outputs.iter()) {
                    index.owners.insert(decl.id, function.body.id);
                }
                for node in graph.nodes.iter() {
                    index.owners.insert(node.id, function.body.id);
                    for attribute in &node.attributes {
                        if matches!(attribute.value, AttrValue::Reference(..)) {
                            index.references.insert((node.id, attribute.name));
                        }
                    }
                }
            });
        }
        for scope in inference.scopes() {
            if scope.function().is_some() && scope.is_under_main() {
                *index.calls.entry(scope.graph().id).or_default() += 1;
            }
        }
        index
    }

    /// Whether the node takes this attribute from the call.
    pub fn is_reference(&self, node: ItemId, attribute: Name) -> bool {
        self.references.contains(&(node, attribute))
    }

    /// Whether `item` is in a function that has a caller which the fault does not involve.
    pub fn has_other_callers(&self, item: ItemId, involved: &InvolvedCalls) -> bool {
        let Some(function) = self.owners.get(&item) else { return false };
        let calls = self.calls.get(function).copied().unwrap_or(0);
        let involved_calls = involved.calls.iter().filter(|(called, _)| called == function).count();
        calls > 1 && involved_calls < calls && !involved.whatever_the_call.contains(function)
    }
}

/// The calls in which a fault shows, or through which its trails lead.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InvolvedCalls {
    /// Each function, with the [`ItemView::key`] of a call of it.
    calls: FxHashSet<(ItemId, usize)>,
    /// The functions that have the fault even on their own.
    whatever_the_call: FxHashSet<ItemId>,
}

impl InvolvedCalls {
    pub fn add(&mut self, item: &ItemView<'_>) {
        let mut scope = item.scope();
        while let Some(parent) = scope.parent() {
            if scope.function().is_some() && scope.is_under_main() {
                self.calls.insert((scope.graph().id, parent.key()));
            }
            scope = parent.scope();
        }
        if scope.function().is_some() {
            self.whatever_the_call.insert(scope.graph().id);
        }
    }
}
