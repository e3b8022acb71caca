//! Trying a fix before it is offered: it must remove its diagnostic and add no error.

use tensorlint_formats::{TextEdit, TextFix};
use tensorlint_graph::ItemId;

use super::candidates::{candidates, refactorings};
use super::sizes::break_other_sizes;
use crate::analysis::Analysis;
use crate::mending::division;
use crate::publishing::Diagnostic;

impl Analysis {
    /// The fixes for one of [`Analysis::diagnostics`], the preferred one first. Each has been tried: it removes the
    /// diagnostic and adds no error, at these sizes or at others.
    pub fn fixes(&self, diagnostic: &Diagnostic) -> Vec<TextFix> {
        let mut offered: Vec<TextFix> = Vec::new();
        for alternatives in candidates(self, diagnostic) {
            let is_new = |fix: &TextFix| offered.iter().all(|other| other.edits != fix.edits);
            let works = |fix: &TextFix| {
                attempt(self, &fix.edits, &[diagnostic]).is_some() && holds_at_other_sizes(self, diagnostic, fix)
            };
            let found = alternatives.into_iter().filter(is_new).find(works);
            offered.extend(found);
        }
        offered
    }

    /// The changes on offer for a node that need no diagnostic: for an integer Div, casting its operands to a float.
    pub fn refactorings(&self, source: usize, item: ItemId) -> Vec<TextFix> {
        let item = self.unbound().inference(source).item(item);
        let Some(fix) = item.and_then(|item| division::cast_operands(&item, None)) else { return Vec::new() };
        let mut fixes = refactorings(self, source, &fix);
        fixes.retain(|fix| attempt(self, &fix.edits, &[]).is_some());
        fixes
    }
}

/// The analysis after `edits`, if they remove `mended` and add no error.
pub(super) fn attempt(analysis: &Analysis, edits: &[TextEdit], mended: &[&Diagnostic]) -> Option<Analysis> {
    if edits.is_empty() {
        return None;
    }
    let fork = analysis.edited(edits);
    fork.tally().has_mended(analysis.tally(), mended).then_some(fork)
}

/// Whether `fix` keeps the promise of its kind at other sizes. A safe fix was worked out for all of them.
pub(super) fn holds_at_other_sizes(analysis: &Analysis, diagnostic: &Diagnostic, fix: &TextFix) -> bool {
    fix.safe || !break_other_sizes(analysis, diagnostic, &fix.edits)
}
