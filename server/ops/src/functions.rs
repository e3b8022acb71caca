//! A model's own functions: which one a node calls, and what a call makes of the nodes inside it.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_graph::{AttrValue, Function, List, Name, Node};

use crate::Resolved;

/// A model's functions, by name.
#[derive(Default)]
pub struct Functions {
    pub list: List<Function>,
    /// By the addresses of the names, which spares a look at their text.
    by_name: FxHashMap<[usize; 3], Arc<Function>>,
}

impl Functions {
    pub fn new(list: &List<Function>) -> Functions {
        let by_name =
            list.iter().rev().map(|function| (Functions::key(function).map(Name::address), function.clone())).collect();
        Functions { list: list.clone(), by_name }
    }

    /// A function's domain, name and overload.
    pub fn key(function: &Function) -> [Name; 3] {
        [function.domain, function.body.name, function.overload]
    }

    /// Whether this very version of `function` is the one that its name stands for.
    pub fn has(&self, function: &Arc<Function>) -> bool {
        self.by_name.get(&Functions::key(function).map(Name::address)).is_some_and(|own| Arc::ptr_eq(own, function))
    }

    /// The function that `node` calls. A standard op that exists at this opset wins over a function of its name.
    pub fn callee(&self, node: &Node, resolved: Resolved) -> Option<&Arc<Function>> {
        let function = self.by_name.get(&[node.canonical_domain(), node.op, node.overload].map(Name::address))?;
        if let Some(schema) = resolved.schema
            && !schema.runtime_only
            && resolved.opset.is_none_or(|opset| schema.since <= opset)
        {
            return None;
        }
        Some(function)
    }
}

/// What one call gives the nodes of a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallArguments {
    attributes: Vec<(Name, AttrValue)>,
    /// The function's inputs that the call leaves out.
    pub omitted: Vec<Name>,
}

impl CallArguments {
    pub fn of(call: &Node, function: &Function) -> CallArguments {
        let mut arguments = CallArguments::default();
        for (name, default) in &function.attributes {
            if let Some(value) = call.attribute(name).or(default.as_ref()) {
                arguments.attributes.push((*name, value.clone()));
            }
        }
        for (index, input) in function.body.inputs.iter().enumerate() {
            if call.input(index).is_none() {
                arguments.omitted.push(input.name);
            }
        }
        arguments
    }

    /// The arguments as a subgraph sees them, whose own inputs and initializers hide omitted ones of the same name.
    pub fn within(&self, graph: &tensorlint_graph::Graph) -> CallArguments {
        let initializers = graph.locals.iter().filter(|decl| decl.data.is_some());
        let own = graph.inputs.iter().chain(initializers);
        let mut arguments = self.clone();
        arguments.omitted.retain(|&name| own.clone().all(|decl| decl.name != name));
        arguments
    }

    /// `node` with each `@attribute` replaced by what the call gives, or dropped if it gives nothing, and without the
    /// operands that the call leaves out.
    pub fn bind<'n>(&self, node: &'n Node) -> Cow<'n, Node> {
        if !node.has_references() && !node.inputs.iter().any(|name| self.omitted.contains(name)) {
            return Cow::Borrowed(node);
        }
        let mut bound = node.clone();
        for name in bound.inputs.iter_mut().filter(|name| self.omitted.contains(name)) {
            *name = Name::EMPTY;
        }
        bound.attributes.retain_mut(|attribute| {
            let AttrValue::Reference(name, _) = attribute.value else { return true };
            attribute.value = match self.attributes.iter().find(|(given, _)| *given == name) {
                None => return false,
                // A graph's names belong to the caller's scope.
                Some((_, AttrValue::Graph(_))) => AttrValue::Unread(None),
                Some((_, value)) => value.clone(),
            };
            true
        });
        Cow::Owned(bound)
    }
}
