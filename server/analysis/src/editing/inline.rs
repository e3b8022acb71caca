//! Putting the body of a call, or the branch that an If takes, in that node's place.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_graph::{AttrValue, Decl, Edit, Graph, List, Model, Name, Node};
use tensorlint_ops::{CallArguments, Reach};

use crate::engine::{ItemView, ScopeView};

/// How often each name is defined in a model, in whichever graph.
pub(crate) struct Definitions(FxHashMap<Name, usize>);

impl Definitions {
    pub fn of(model: &Model) -> Definitions {
        let mut counts = FxHashMap::default();
        model.walk(&mut |graph| defined_by(graph).for_each(|name| *counts.entry(name).or_default() += 1));
        Definitions(counts)
    }

    pub fn contains(&self, name: Name) -> bool {
        self.0.contains_key(&name)
    }

    /// Takes `stem` or, if that is in use, `stem` with a number.
    pub fn take(&mut self, stem: &str) -> Name {
        let numbered = (2..).map(|number| Name::new(&format!("{stem}_{number}")));
        let name = [Name::new(stem)].into_iter().chain(numbered).find(|name| !self.contains(*name)).unwrap_or_default();
        self.0.insert(name, 1);
        name
    }
}

/// The values of this very graph.
pub(crate) fn defined_by(graph: &Graph) -> impl Iterator<Item = Name> {
    let declared = graph.inputs.iter().chain(graph.locals.iter().filter(|decl| decl.data.is_some()));
    let made = graph.nodes.iter().flat_map(|node| node.outputs.iter().copied());
    declared.map(|decl| decl.name).chain(made).filter(|name| !name.is_empty())
}

/// The body that could take a node's place: the function that it calls, or the one branch that an If can take.
pub(crate) fn sole_body<'a>(item: &ItemView<'a>) -> Option<ScopeView<'a>> {
    let is_decided = item.is("If") && item.input(0).is_some_and(|condition| condition.constant().is_some());
    item.bodies().find(|body| body.function().is_some() || (is_decided && body.reach() != Reach::Never))
}

/// The edits that replace a node by its [`sole_body`].
pub(crate) fn inline(item: &ItemView<'_>, names: &mut Definitions) -> Option<Vec<Edit>> {
    let (node, body) = (item.node()?, sole_body(item)?);
    let graph = body.graph();
    let arguments = body.function().map(|function| CallArguments::of(node, function));
    let mut renamed: FxHashMap<Name, Name> = FxHashMap::default();
    for (index, input) in graph.inputs.iter().enumerate() {
        renamed.insert(input.name, node.input(index).unwrap_or_default());
    }
    let mut copies = Vec::new();
    for (output, &result) in graph.outputs.iter().zip(&node.outputs).filter(|(_, result)| !result.is_empty()) {
        if body.own_value(output.name).is_some() && !renamed.contains_key(&output.name) {
            renamed.insert(output.name, result);
        } else {
            copies.push((output.name, result));
        }
    }
    graph.walk(&mut |inner| {
        for name in defined_by(inner) {
            if arguments.is_some() {
                renamed.entry(name).or_insert_with(|| names.take(&format!("{}_{name}", node.label())));
            } else if names.0.get(&name) > Some(&1) {
                renamed.entry(name).or_insert_with(|| names.take(&name));
            }
        }
    });

    let copier = Copier { renamed, label: node.label() };
    let mut nodes = Vec::new();
    for (name, literal) in graph.locals.iter().filter_map(|decl| Some((decl.name, decl.data.clone()?))) {
        nodes.push(Node::new("Constant", &[], &[copier.name(name)]).with("value", AttrValue::Tensor(literal)));
    }
    nodes.extend(graph.nodes.iter().map(|inner| copier.node(inner, arguments.as_ref())));
    nodes.extend(copies.into_iter().map(|(from, to)| Node::new("Identity", &[copier.name(from)], &[to])));
    let mut edits: Vec<_> = nodes.into_iter().map(|new| Edit::InsertBefore(node.id, new)).collect();
    edits.push(Edit::Remove(node.id));
    let header = item.scope().header();
    let lacking = body.header().opsets.iter().filter(|opset| header.opset(opset.domain).is_none());
    edits.extend(lacking.map(|&opset| Edit::SetOpset { header: header.id, opset }));
    Some(edits)
}

struct Copier {
    renamed: FxHashMap<Name, Name>,
    /// The replaced node's. A function's labels start with it, since two calls must not give two nodes one label.
    label: Name,
}

impl Copier {
    fn name(&self, name: Name) -> Name {
        self.renamed.get(&name).copied().unwrap_or(name)
    }

    fn node(&self, written: &Node, call: Option<&CallArguments>) -> Node {
        let mut node = call.map_or_else(|| written.clone(), |call| call.bind(written).into_owned());
        if call.is_some() && !node.name.is_empty() {
            node.name = format!("{}_{}", self.label, node.name).into();
        }
        node.inputs.iter_mut().chain(&mut node.outputs).for_each(|name| *name = self.name(*name));
        for attribute in &mut node.attributes {
            if let AttrValue::Graph(graph) = &mut attribute.value {
                *graph = Arc::new(self.graph(graph, call.map(|call| call.within(graph)).as_ref()));
            }
        }
        node
    }

    fn graph(&self, graph: &Graph, call: Option<&CallArguments>) -> Graph {
        let decls = |decls: &List<Decl>| {
            decls.iter().map(|decl| Arc::new(Decl { name: self.name(decl.name), ..Decl::clone(decl) })).collect()
        };
        Graph {
            inputs: decls(&graph.inputs),
            outputs: decls(&graph.outputs),
            locals: decls(&graph.locals),
            nodes: graph.nodes.iter().map(|node| Arc::new(self.node(node, call))).collect(),
            ..*graph
        }
    }
}
