//! Trying a fix before it is offered: it must remove its diagnostic and add no error.

use std::borrow::Cow;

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
        let (basis, diagnostic) = narrowed(self, diagnostic);
        for alternatives in candidates(basis, &diagnostic) {
            let is_new = |fix: &TextFix| offered.iter().all(|other| other.edits != fix.edits);
            let works = |fix: &TextFix| {
                attempt(basis, &fix.edits, &[&diagnostic]).is_some()
                    && hold_at_other_sizes(basis, &[(&diagnostic, fix)])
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

/// The least of `analysis` that the fixes of `diagnostic` can be tried on, and that diagnostic as it is known there.
pub(super) fn narrowed<'a>(analysis: &'a Analysis, diagnostic: &'a Diagnostic) -> (&'a Analysis, Cow<'a, Diagnostic>) {
    let holds_it = |alone: &&Analysis| alone.models().all(|(it, _)| it.extent().contains(&diagnostic.range.start));
    match analysis.alone(diagnostic.source).filter(holds_it) {
        Some(alone) => (alone, Cow::Owned(Diagnostic { source: 0, ..diagnostic.clone() })),
        None => (analysis, Cow::Borrowed(diagnostic)),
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

/// Whether `fixes`, each for its diagnostic, keep the promise of their kind at other sizes.
pub(super) fn hold_at_other_sizes(analysis: &Analysis, fixes: &[(&Diagnostic, &TextFix)]) -> bool {
    let mut fixes: Vec<_> =
        fixes.iter().filter(|(_, fix)| !fix.safe).map(|(it, fix)| (narrowed(analysis, it), *fix)).collect();
    let model_of =
        |(basis, diagnostic): &(&Analysis, Cow<'_, Diagnostic>)| (std::ptr::from_ref(*basis).addr(), diagnostic.source);
    fixes.sort_by_key(|(narrowed, _)| model_of(narrowed));
    fixes.chunk_by(|a, b| model_of(&a.0) == model_of(&b.0)).all(|own| {
        let ((basis, first), _) = &own[0];
        !break_other_sizes(basis, first.source, &Vec::from_iter(own.iter().map(|((_, it), fix)| (&**it, *fix))))
    })
}
