//! Whole-model changes that need inferred types, which the caller supplies.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Decl, Edit, Graph, List, Model, Name, Node, Role, TextKind, Type};

/// The edits that declare the type of every value that a node makes, in the main graph and its subgraphs.
///
/// `type_of` gives the inferred type of a value as seen from a graph. Spell the edits with the model's source.
pub fn annotate(model: &Model, type_of: &dyn Fn(&Graph, Name) -> Option<Type>) -> Vec<Edit> {
    let mut edits = Vec::new();
    model.graph.walk(&mut |graph| {
        let known = |name| type_of(graph, name).filter(|ty| *ty != Type::Unknown);
        let mut declared = FxHashSet::from_iter([Name::EMPTY]);
        // The main inputs change only where a dim was bound or deduced, which the other types then rest on.
        let defaults: FxHashSet<_> =
            graph.locals.iter().filter(|decl| decl.data.is_some()).map(|decl| decl.name).collect();
        let inputs = graph.inputs.iter().filter(|decl| graph.id == model.graph.id && !defaults.contains(&decl.name));
        for decl in inputs.chain(graph.outputs.iter()).chain(graph.locals.iter()) {
            declared.insert(decl.name);
            let inferred = known(decl.name).filter(|_| decl.data.is_none()).map(|ty| completed(ty, &decl.ty));
            edits.extend(inferred.filter(|ty| *ty != decl.ty).map(|ty| Edit::SetType(decl.id, ty)));
        }
        for &name in graph.nodes.iter().flat_map(|node| &node.outputs).filter(|&&name| declared.insert(name)) {
            // ONNX Runtime refuses a tensor type that has no dtype.
            let typed = known(name).filter(|ty| ty.innermost().is_none_or(|tensor| tensor.dtype.is_some()));
            let decl = typed.map(|ty| Decl { name, ty, ..Decl::default() });
            edits.extend(decl.map(|decl| Edit::AddDecl { graph: graph.id, role: Role::Local, decl }));
        }
    });
    edits
}

/// `inferred`, with whatever it leaves unknown taken from `declared`.
fn completed(mut inferred: Type, declared: &Type) -> Type {
    if let (Some(tensor), Some(declared)) = (inferred.innermost_mut(), declared.innermost()) {
        tensor.dtype = tensor.dtype.or(declared.dtype);
        match (&mut tensor.shape, &declared.shape) {
            (Some(dims), Some(declared)) if dims.len() == declared.len() => {
                let unknown = dims.iter_mut().zip(declared).filter(|(dim, _)| dim.to_string().contains('?'));
                unknown.for_each(|(dim, declared)| *dim = declared.clone());
            }
            (None, shape) => tensor.shape = shape.clone(),
            _ => {}
        }
    }
    inferred
}

/// A model of all that `outputs`, which are values of the main graph with their types, depend on.
///
/// Print it with [`crate::print::model`]. Its weights stay references, so its text belongs in the same folder.
pub fn extract(model: &Model, outputs: &[(Name, Type)]) -> Model {
    let graph = &model.graph;
    let makers = graph.nodes.iter().flat_map(|node| node.outputs.iter().map(move |&name| (name, node)));
    let makers: FxHashMap<Name, &Arc<Node>> = makers.collect();
    let (mut needed, mut kept) = (FxHashSet::default(), FxHashSet::default());
    let mut pending: Vec<Name> = outputs.iter().map(|output| output.0).collect();
    while let Some(name) = pending.pop() {
        if !name.is_empty()
            && needed.insert(name)
            && let Some(node) = makers.get(&name).filter(|node| kept.insert(Arc::as_ptr(node)))
        {
            pending.extend(node.inputs.iter().copied().chain(node.subgraphs().flat_map(|graph| graph.captures())));
        }
    }
    let is_output = |name| outputs.iter().any(|output| output.0 == name);
    let needed_decls = |decls: &List<Decl>, keep: &dyn Fn(&Decl) -> bool| {
        decls.iter().filter(|decl| needed.contains(&decl.name) && keep(decl)).cloned().collect()
    };
    let graph = Graph {
        inputs: needed_decls(&graph.inputs, &|_| true),
        locals: needed_decls(&graph.locals, &|decl| decl.data.is_some() || !is_output(decl.name)),
        outputs: outputs
            .iter()
            .map(|(name, ty)| Arc::new(Decl { name: *name, ty: ty.clone(), ..Decl::default() }))
            .collect(),
        nodes: graph.nodes.iter().filter(|node| kept.contains(&Arc::as_ptr(node))).cloned().collect(),
        ..Graph::clone(graph)
    };
    let called = called_functions(model, &graph);
    let functions = model.functions.iter().filter(|function| called.contains(&(function.domain, function.body.name)));
    Model { kind: TextKind::Model, graph: Arc::new(graph), functions: functions.cloned().collect(), ..model.clone() }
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
