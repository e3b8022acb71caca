//! Writing inferred types into a model's declarations.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Decl, Edit, Graph, Model, Name, Role, Type};

use crate::analysis::Analysis;
use crate::engine::Options;

impl Analysis {
    /// The edits that declare the type of every value in the model at position `source`.
    ///
    /// The inputs change only as `written` binds them. This analysis's own bindings are questions about the model, and
    /// have no part in it.
    pub fn annotation(&self, source: usize, written: &Options) -> Vec<Edit> {
        let (dims, inputs) = (written.dims.clone(), written.inputs.clone());
        let options = Options { dims, inputs, ignore_defaults: true, ..self.options().clone() };
        let declared = self.with_options(&options);
        // What the graph's nodes need of an input's `?` may be written. What a declaration says of it may be stale.
        let undeclared = declared.with_options(&Options { ignore_declared: true, ..options });
        let model = self.as_written(source).model();
        let type_of =
            |analysis: &Analysis, name| Some(analysis.inference(source).main().value(name)?.fact().ty.clone());
        let has_same_inputs =
            model.graph.inputs.iter().all(|it| type_of(&declared, it.name) == type_of(&undeclared, it.name));
        let inference = if has_same_inputs { declared.inference(source) } else { undeclared.inference(source) };

        // A subgraph is inferred once for each use. What is declared must hold for all of them.
        let mut scopes = FxHashMap::<_, Vec<_>>::default();
        for scope in inference.scopes() {
            scopes.entry(scope.graph().id).or_default().push(scope);
        }
        declare_all(model, &|graph, name| {
            let types = scopes.get(&graph.id)?.iter().filter_map(|scope| Some(scope.value(name)?.fact().ty.clone()));
            let joined = types.reduce(|a, b| a.join(&b))?;
            Some(inference.solved().shown(&joined).into_owned())
        })
    }
}

/// The edits that declare the type of every value that a node makes, in the main graph and its subgraphs.
///
/// `type_of` gives the inferred type of a value as seen from a graph.
fn declare_all(model: &Model, type_of: &dyn Fn(&Graph, Name) -> Option<Type>) -> Vec<Edit> {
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
            edits.extend(inferred.filter(|ty| *ty != *decl.ty).map(|ty| Edit::SetType(decl.id, ty)));
        }
        for &name in graph.nodes.iter().flat_map(|node| &node.outputs).filter(|&&name| declared.insert(name)) {
            // ONNX Runtime refuses a tensor type that has no dtype.
            let typed = known(name).filter(|ty| ty.innermost().is_none_or(|tensor| tensor.dtype.is_some()));
            let decl = typed.map(|ty| Decl { name, ty: ty.into(), ..Decl::default() });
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
                let unknown = dims.iter_mut().zip(declared).filter(|(dim, _)| !dim.is_printable());
                for (dim, declared) in unknown {
                    *dim = declared.clone();
                }
            }
            (None, shape) => tensor.shape = shape.clone(),
            _ => {}
        }
    }
    inferred
}
