//! Collecting the nodes that stand for one node, and what is known of their results.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{AttrValue, Fact, Label, Name, Node, Tensor};

use super::{Hindrance, Original, Rewritten, Val};
use crate::{NoBodies, Outcome, Resolved, Settings, Site, evaluate, opsets};

/// Rewrites spell their nodes as this opset does. Each is converted to the model's opset as it is added.
const WRITTEN_IN: i64 = 18;
/// A result with more elements than this is left to be computed, though it is known.
const MOST_SPELLED_OUT: usize = 16;

pub(crate) struct Builder<'a> {
    /// The opset that the nodes end up in.
    pub opset: i64,
    original: Original<'a>,
    nodes: RefCell<Vec<Node>>,
    facts: RefCell<FxHashMap<Name, Fact>>,
    /// The first thing that went wrong. Keeping it here lets a formula be written without a check at each step.
    hindrance: RefCell<Option<Hindrance>>,
}

impl<'a> Builder<'a> {
    pub fn new(original: Original<'a>, opset: i64) -> Builder<'a> {
        let operands = original.node.inputs.iter().zip(original.operands);
        let mut facts: FxHashMap<_, _> = operands.filter_map(|(&name, &fact)| Some((name, fact?.clone()))).collect();
        facts.extend(original.node.outputs.iter().zip(original.results).map(|(&name, &fact)| (name, fact.clone())));
        Builder {
            opset,
            original,
            nodes: RefCell::default(),
            facts: RefCell::new(facts),
            hindrance: RefCell::default(),
        }
    }

    pub fn value(&'a self, name: Name) -> Val<'a> {
        Val { builder: self, name }
    }

    pub fn fact(&self, name: Name) -> Fact {
        self.facts.borrow().get(&name).cloned().unwrap_or_default()
    }

    pub fn set_fact(&self, name: Name, fact: Fact) {
        self.facts.borrow_mut().insert(name, fact);
    }

    pub fn hinder(&self, hindrance: Hindrance) {
        self.hindrance.borrow_mut().get_or_insert(hindrance);
    }

    /// A new value, named after the original's first result.
    pub fn fresh(&self, what: &str, fact: Fact) -> Name {
        let outputs = &self.original.node.outputs;
        let stem =
            format!("{}_{}", outputs.iter().find(|it| !it.is_empty()).unwrap_or(&Name::EMPTY), what.to_lowercase());
        let (mut name, mut count) = (Name::new(&stem), 1);
        while (self.original.is_taken)(name) || self.facts.borrow().contains_key(&name) {
            count += 1;
            name = Name::new(&format!("{stem}{count}"));
        }
        self.set_fact(name, fact);
        name
    }

    pub fn constant(&'a self, tensor: Tensor) -> Val<'a> {
        self.named_constant("constant", tensor)
    }

    pub fn named_constant(&'a self, what: &str, tensor: Tensor) -> Val<'a> {
        let name = self.fresh(what, tensor.clone().into());
        self.push(Node::new("Constant", &[], &[name]).with("value", tensor));
        self.value(name)
    }

    /// An int64 vector.
    pub fn ints(&'a self, values: &[i64]) -> Val<'a> {
        self.constant(Tensor::int64s(values))
    }

    /// Adds a node of one result, and gives that.
    pub fn apply(&'a self, op: &str, operands: &[Val<'a>], attributes: &[(&str, AttrValue)]) -> Val<'a> {
        let mut node = Node::new(op, &operands.iter().map(|it| it.name).collect::<Vec<_>>(), &[]);
        for (name, value) in attributes {
            node = node.with(name, value.clone());
        }
        self.add(node, 1, WRITTEN_IN)[0]
    }

    /// Adds `node`, which is spelled as in `opset`, with `count` new results.
    pub fn add(&'a self, mut node: Node, count: usize, opset: i64) -> Vec<Val<'a>> {
        node.outputs = (0..count).map(|_| self.fresh(&node.op, Fact::UNKNOWN)).collect();
        let outcome = self.evaluate(&node, opset);
        if let [only] = &outcome.outputs[..]
            && let Some(tensor) = only.constant().filter(|tensor| tensor.len() <= MOST_SPELLED_OUT)
        {
            return vec![self.constant(tensor.clone())];
        }
        for (&name, fact) in node.outputs.iter().zip(outcome.outputs) {
            self.set_fact(name, fact);
        }
        let results = node.outputs.iter().map(|&name| self.value(name)).collect();
        if let Err(hindrance) = opsets::add_converted(self, node, opset) {
            self.hinder(hindrance);
        }
        results
    }

    /// Adds a node as it is.
    pub fn push(&self, node: Node) {
        self.nodes.borrow_mut().push(node);
    }

    /// Lets the nodes so far give and read `new` in place of `old`.
    pub fn rename(&self, old: Name, new: Name) {
        rename_in(&mut self.nodes.borrow_mut(), old, new);
    }

    /// What `node` gives at `opset` of its domain.
    pub fn evaluate(&self, node: &Node, opset: i64) -> Outcome {
        let facts = self.facts.borrow();
        let inputs: Vec<_> = (0..node.inputs.len()).map(|index| facts.get(&node.input(index)?)).collect();
        let resolved = Resolved::at(node.canonical_domain(), node.op, Some(opset));
        evaluate(&Site { node, resolved, inputs: &inputs, scope: "", settings: Settings::INFER }, &mut NoBodies)
    }

    /// The nodes that the original's results need. The one that gives its first result has its label.
    pub fn finish(&self) -> Rewritten<Vec<Node>> {
        if let Some(hindrance) = self.hindrance.take() {
            return Err(hindrance);
        }
        let original = self.original.node;
        let mut needed: FxHashSet<Name> = original.outputs.iter().copied().collect();
        let mut kept = Vec::new();
        for node in without_copies(self.nodes.take(), original).into_iter().rev() {
            if node.outputs.is_empty() || node.outputs.iter().any(|name| !name.is_empty() && needed.contains(name)) {
                needed.extend(node.inputs.iter().copied());
                kept.push(Node { name: Label::new(), ..node });
            }
        }
        kept.reverse();
        let heir = kept.iter().rposition(|node| original.output(0).is_none_or(|first| node.outputs.contains(&first)));
        if let Some(heir) = heir {
            (kept[heir].id, kept[heir].name) = (original.id, original.name.clone());
        }
        Ok(kept)
    }
}

/// Where an Identity only gives a new value its final name, that value has the name from the start.
fn without_copies(nodes: Vec<Node>, original: &Node) -> Vec<Node> {
    let mut kept: Vec<Node> = Vec::new();
    let mut renamed: FxHashMap<Name, Name> = FxHashMap::default();
    for mut node in nodes {
        for name in &mut node.inputs {
            while let Some(&later) = renamed.get(name) {
                *name = later;
            }
        }
        let is_new = |name: &Name| !original.outputs.contains(name) && kept.iter().any(|it| it.outputs.contains(name));
        let copied = node.input(0).filter(|name| node.is("Identity") && is_new(name));
        let Some((old, new)) = copied.zip(node.output(0)) else {
            kept.push(node);
            continue;
        };
        rename_in(&mut kept, old, new);
        renamed.insert(old, new);
    }
    kept
}

fn rename_in(nodes: &mut [Node], old: Name, new: Name) {
    let names = nodes.iter_mut().flat_map(|node| node.inputs.iter_mut().chain(&mut node.outputs));
    names.filter(|name| **name == old).for_each(|name| *name = new);
}
