//! A model that edits are tried on, one round after another.

use rustc_hash::FxHashSet;
use tensorlint_dims::Symbol;
use tensorlint_graph::{Edit, Model, Name};

use super::error::Obstacle;
use crate::analysis::Analysis;
use crate::engine::{Inference, Options, ScopeView};

/// Both analyses are made without the declarations, which still tell of the old sizes.
pub(super) struct Fork {
    pub original: Analysis,
    pub changed: Analysis,
    edits: Vec<Edit>,
}

impl Fork {
    pub fn new(analysis: &Analysis, model: &Model) -> Fork {
        let options = Options { ignore_declared: true, ..Options::default() };
        let original = Analysis::new(analysis.document().with_model(model.clone()), &options);
        Fork { changed: original.clone(), original, edits: Vec::new() }
    }

    pub fn before(&self) -> &Inference {
        self.original.inference(0)
    }

    pub fn after(&self) -> &Inference {
        self.changed.inference(0)
    }

    /// The edits must be about items of the original.
    pub fn apply(&mut self, edits: Vec<Edit>) -> Result<(), Obstacle> {
        let model = self.changed.as_written(0).model().apply(&edits).ok_or(Obstacle::Inapplicable)?;
        self.changed = self.changed.fork(self.changed.document().with_model(model), self.changed.options());
        self.edits.extend(edits);
        Ok(())
    }

    /// The edits so far, and then `retyping`, as edits of the original.
    pub fn finish(mut self, retyping: Vec<Edit>) -> Vec<Edit> {
        let retyped: FxHashSet<_> = retyping.iter().map(Edit::item).collect();
        self.edits.retain(|edit| !matches!(edit, Edit::SetType(id, _) if retyped.contains(id)));
        self.edits.extend(retyping);
        self.edits
    }
}

/// The main graph and its subgraphs. A function's body is shared by all its calls, so it cannot follow one.
pub(super) fn own_scopes(inference: &Inference) -> Vec<ScopeView<'_>> {
    let mut scopes = inference.scopes();
    scopes.retain(|scope| scope.is_under_main() && scope.call().is_none());
    scopes
}

/// An axis of some inputs that had a fixed size, and now has a name.
pub(super) struct FreedAxis {
    pub inputs: Vec<Name>,
    pub axis: usize,
    pub old_size: i64,
    pub dim: Symbol,
}
