//! A model that edits are tried on, one round after another.

use tensorlint_dims::Symbol;
use tensorlint_graph::{Edit, Model, Name};

use super::Patient;
use super::error::Obstacle;
use crate::analysis::Analysis;
use crate::engine::{Inference, ScopeView};

/// Both analyses are made without the declarations, which still tell of the old sizes.
pub(super) struct Fork {
    pub original: Analysis,
    pub changed: Analysis,
}

impl Fork {
    pub fn new(patient: &Patient<'_>) -> Fork {
        let original = patient.runnable(patient.model());
        Fork { changed: original.clone(), original }
    }

    pub fn before(&self) -> &Inference {
        self.original.inference(0)
    }

    pub fn after(&self) -> &Inference {
        self.changed.inference(0)
    }

    pub fn model(&self) -> &Model {
        self.changed.as_written(0).model()
    }

    pub fn apply(&mut self, edits: &[Edit]) -> Result<(), Obstacle> {
        self.go_on_with(self.model().apply(edits).ok_or(Obstacle::Inapplicable)?);
        Ok(())
    }

    pub fn go_on_with(&mut self, model: Model) {
        self.changed = self.changed.fork(self.changed.document().with_model(model), self.changed.options());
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
    /// Each input, with its axis.
    pub axes: Vec<(Name, usize)>,
    pub old_size: i64,
    pub dim: Symbol,
}
