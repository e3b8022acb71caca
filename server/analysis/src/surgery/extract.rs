//! Cutting out what one value depends on.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Decl, Graph, List, Model, Name, Node, TextKind};

use super::error::SurgeryError;

/// A model of all that `output`, a value of the main graph, depends on.
pub(super) fn extract(model: &Model, output: Decl) -> Result<Model, SurgeryError> {
    let output_name = output.name;
    let graph = &model.graph;
    let makers = graph.nodes.iter().flat_map(|node| node.outputs.iter().map(move |&name| (name, node)));
    let makers: FxHashMap<Name, &Arc<Node>> = makers.collect();
    let (mut needed, mut kept) = (FxHashSet::default(), FxHashSet::default());
    let mut pending = vec![output_name];
    while let Some(name) = pending.pop() {
        if !name.is_empty()
            && needed.insert(name)
            && let Some(node) = makers.get(&name).filter(|node| kept.insert(Arc::as_ptr(node)))
        {
            pending.extend(node.inputs.iter().copied().chain(node.subgraphs().flat_map(|graph| graph.captures())));
        }
    }
    let needed_decls = |decls: &List<Decl>, keep: &dyn Fn(&Decl) -> bool| {
        decls.iter().filter(|decl| needed.contains(&decl.name) && keep(decl)).cloned().collect()
    };
    let graph = Graph {
        inputs: needed_decls(&graph.inputs, &|_| true),
        locals: needed_decls(&graph.locals, &|decl| decl.data.is_some() || decl.name != output_name),
        outputs: [Arc::new(output)].into_iter().collect(),
        nodes: graph.nodes.iter().filter(|node| kept.contains(&Arc::as_ptr(node))).cloned().collect(),
        ..Graph::clone(graph)
    };
    let called = called_functions(model, &graph);
    let functions = model.functions.iter().filter(|function| called.contains(&(function.domain, function.body.name)));
    let part = Model {
        kind: TextKind::Model,
        graph: Arc::new(graph),
        functions: functions.cloned().collect(),
        ..model.clone()
    };
    let mut is_broken = part.header.broken;
    part.walk(&mut |graph| is_broken |= graph.nodes.iter().any(|node| node.broken));
    if is_broken { Err(SurgeryError::Unreadable(output_name)) } else { Ok(part) }
}

/// The domain and name of every operator that `graph` uses, directly or through the model's functions.
fn called_functions(model: &Model, graph: &Graph) -> FxHashSet<(Name, Name)> {
    let mut bodies = FxHashMap::<_, Vec<&Graph>>::default();
    for function in model.functions.iter() {
        bodies.entry((function.domain, function.body.name)).or_default().push(&function.body);
    }
    let (mut called, mut pending) = (FxHashSet::default(), vec![graph]);
    while let Some(graph) = pending.pop() {
        graph.walk(&mut |graph| {
            for operator in graph.nodes.iter().map(|node| (node.domain, node.op)) {
                called.insert(operator);
                pending.extend(bodies.remove(&operator).into_iter().flatten());
            }
        });
    }
    called
}
