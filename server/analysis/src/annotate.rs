//! Writing inferred types into a model's declarations.

use rustc_hash::FxHashMap;
use tensorlint_formats::{TextEdit, surgery};
use tensorlint_graph::Edit;

use crate::{Analysis, Inference, Options};

impl Analysis {
    /// The edits that declare the type of every value in the model at position `source`.
    ///
    /// The inputs change only as `written` binds them. This analysis's own bindings are questions about the model, and
    /// have no part in it.
    pub fn annotation(&self, source: usize, written: &Options) -> Option<Vec<TextEdit>> {
        let (dims, inputs) = (written.dims.clone(), written.inputs.clone());
        let options = Options { dims, inputs, ignore_defaults: true, ..self.options().clone() };
        let analysis = self.with_options(&options);
        let (text, inference) = analysis.models().nth(source)?;
        // What the graph's nodes need of an input's `?` may be written. What a declaration says of it may be stale.
        let undeclared = analysis.with_options(&Options { ignore_declared: true, ..options });
        let trusted = undeclared.inference(source);
        let has_same_inputs = text.model().graph.inputs.iter().all(|input| {
            let fact_in = |inference: &Inference| Some(inference.main().value(input.name)?.fact().ty.clone());
            fact_in(inference) == fact_in(trusted)
        });
        let inference = if has_same_inputs { inference } else { trusted };

        // A subgraph is inferred once for each use. What is declared must hold for all of them.
        let mut scopes = FxHashMap::<_, Vec<_>>::default();
        for scope in inference.scopes() {
            scopes.entry(scope.graph().id).or_default().push(scope);
        }
        let edits: Vec<Edit> = surgery::annotate(text.model(), &|graph, name| {
            let types = scopes.get(&graph.id)?.iter().filter_map(|scope| Some(scope.value(name)?.fact().ty.clone()));
            let joined = types.reduce(|a, b| a.join(&b))?;
            Some(inference.solved().shown(&joined).into_owned())
        });
        text.spell(&edits)
    }
}
