//! The analyses that a fix is worked out from.

use tensorlint_graph::Model;

use crate::analysis::Analysis;
use crate::editing::{Facts, FunctionIndex, Grounds};
use crate::engine::Options;
use crate::publishing::Diagnostic;

/// One model of an analysis.
#[derive(Clone, Copy)]
pub(super) struct ModelGrounds<'a> {
    pub analysis: &'a Analysis,
    pub source: usize,
}

impl Grounds for ModelGrounds<'_> {
    fn model(&self) -> &Model {
        self.analysis.as_written(self.source).model()
    }

    fn declared(&self) -> Facts<'_> {
        Facts { inference: self.analysis.unbound().inference(self.source) }
    }

    /// Declarations are often left from the sizes that the model was traced with, and a caller may replace a default.
    fn guaranteed(&self) -> Facts<'_> {
        let analysis = self.analysis.variants.guaranteed.get_or_init(|| {
            let unbound = self.analysis.options().without_bindings();
            self.analysis.with_options(&Options { ignore_declared: true, ignore_defaults: true, ..unbound })
        });
        Facts { inference: analysis.inference(self.source) }
    }
}

impl Analysis {
    /// The diagnostic that stands for the same fault when nothing is bound. `None` if it takes a binding to show it.
    pub(super) fn unbound_twin<'a>(&'a self, diagnostic: &'a Diagnostic) -> Option<&'a Diagnostic> {
        if !self.options().has_bindings() {
            return Some(diagnostic);
        }
        let all = self.variants.unbound_diagnostics.get_or_init(|| self.unbound().diagnostics());
        all.iter().find(|other| other.code == diagnostic.code && other.range == diagnostic.range)
    }

    pub(super) fn function_index(&self, source: usize) -> &FunctionIndex {
        let index_all = || self.models().map(|(_, inference)| FunctionIndex::of(inference)).collect();
        &self.variants.functions.get_or_init(index_all)[source]
    }
}
