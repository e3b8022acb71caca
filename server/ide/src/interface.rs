//! A model as its user sees it: its inputs, its outputs and the dims that can be bound.

use tensorlint_dims::{Dim, SymbolKind};
use tensorlint_graph::{Decl, List};

use crate::Snapshot;
use crate::subject::declared_dims;

/// What a model takes and gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: String,
    pub dims: Vec<NamedDim>,
    /// Names and inferred types.
    pub inputs: Vec<(String, String)>,
    pub outputs: Vec<(String, String)>,
}

/// A dim that an input names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedDim {
    pub name: String,
    /// The size that it is bound to.
    pub size: Option<i64>,
    /// What the graph asks of it, in words.
    pub requirements: Vec<String>,
}

impl Snapshot<'_> {
    /// The interface of the model at `offset`, or of the first.
    pub fn interface(self, offset: Option<usize>) -> Option<Interface> {
        let view = self.chosen_view(offset)?;
        let (main, described) = (view.inference.main(), view.inference.solved().described().to_vec());
        let typed = |decls: &List<Decl>| {
            let ty = |decl: &Decl| main.value(decl.name).map(|value| view.shown(&value.fact().ty)).unwrap_or_default();
            decls.iter().map(|decl| (decl.name.to_string(), view.type_name(&ty(decl)))).collect()
        };
        let mut seen = rustc_hash::FxHashSet::default();
        let symbols = main.graph().inputs.iter().flat_map(|decl| declared_dims(decl)).flat_map(Dim::symbols);
        let dims = symbols.filter(|symbol| symbol.kind() == SymbolKind::Named && seen.insert(symbol.clone()));
        let dims = dims.map(|symbol| NamedDim {
            name: symbol.name().into(),
            size: view.inference.options().dims.get(symbol.name()).copied(),
            requirements: described
                .iter()
                .filter(|it| it.symbols.contains(&symbol))
                .map(|it| it.words.clone())
                .collect(),
        });
        let graph = main.graph();
        let (inputs, outputs) = (typed(&graph.inputs), typed(&graph.outputs));
        Some(Interface { name: graph.name.to_string(), dims: dims.collect(), inputs, outputs })
    }
}
